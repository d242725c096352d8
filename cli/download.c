/* One file over HTTP, with progress. A transfer that breaks after making headway is resumed. */
#include "cli.h"

#include <curl/curl.h>
#include <strings.h>
#include <unistd.h>

enum {
    CONNECT_SECONDS = 20,
    STALL_SECONDS = 120,
    MAX_RESUMES = 5,
    QUIET_BYTES = 1000000, /* smaller files are not worth a line */
};

typedef struct transfer {
    const char *label;
    response *answer;
    curl_off_t resumed_from;
    int shown_percent; /* -1 until something has been shown */
    bool terminal;
} transfer;

/* A terminal gets one line that is rewritten; a log gets a line for each tenth. */
static int show_progress(void *context, curl_off_t total, curl_off_t done, curl_off_t upload_total,
                         curl_off_t upload_done) {
    (void)upload_total, (void)upload_done;
    transfer *t = context;
    if (total == 0 || total + t->resumed_from < QUIET_BYTES) return 0;
    double bytes = (double)(total + t->resumed_from);
    int percent = (int)(100 * (double)(done + t->resumed_from) / bytes);
    if (!t->terminal) percent -= percent % 10;
    if (percent <= t->shown_percent) return 0;
    t->shown_percent = percent;
    fprintf(stderr, t->terminal ? "\r  %s: %d%% of %.1f MB" : "  %s: %d%% of %.1f MB\n", t->label,
            percent, bytes / 1e6);
    return 0;
}

static size_t read_header(char *line, size_t size, size_t count, void *context) {
    static const char name[] = "x-repo-commit: ";
    response *answer = context;
    size_t length = size * count, skip = sizeof name - 1, digits = sizeof answer->commit - 1;
    if (length >= skip + digits && strncasecmp(line, name, skip) == 0) {
        memcpy(answer->commit, line + skip, digits);
        if (strspn(answer->commit, "0123456789abcdef") != digits) answer->commit[0] = '\0';
    }
    return length;
}

static void configure(CURL *curl, const char *url, const char *token, FILE *file, transfer *t) {
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "ferrule/" FR_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, t->answer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, show_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, t);
    if (token) { /* libcurl keeps it from the other hosts that a redirect may name */
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    }
}

static fr_status perform(CURL *curl, const char *url, FILE *file, transfer *t) {
    char reason[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
    CURLcode result = curl_easy_perform(curl);
    bool resumed = false;
    for (int i = 0; result != CURLE_OK && !ferror(file) && i < MAX_RESUMES; i++) {
        if (ftello(file) <= t->resumed_from) break;
        t->resumed_from = ftello(file);
        curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, t->resumed_from);
        result = curl_easy_perform(curl);
        resumed = true;
    }
    int write_error = ferror(file) ? errno : 0;
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    if (!resumed) curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &t->answer->code);
    if (t->terminal && t->shown_percent >= 0) fputc('\n', stderr);
    if (result == CURLE_OK) return FR_OK;
    if (write_error) return fr_fail(FR_ERROR_IO, "cannot save %s: %s", url, strerror(write_error));
    return fr_fail(FR_ERROR_IO, "%s: %s%s", url,
                   resumed ? "the transfer broke off, and then: " : "",
                   reason[0] ? reason : curl_easy_strerror(result));
}

fr_status download(const char *url, const char *token, const char *path, const char *label,
                   response *answer) {
    *answer = (response){0};
    FILE *file = fopen(path, "wbe");
    if (!file) return system_error(path);
    transfer t = {label, answer, .shown_percent = -1, .terminal = isatty(STDERR_FILENO)};
    CURL *curl = curl_easy_init();
    if (curl) configure(curl, url, token, file, &t);
    fr_status status = curl ? perform(curl, url, file, &t) : out_of_memory();
    curl_easy_cleanup(curl);
    if (status == FR_OK && (fflush(file) != 0 || fsync(fileno(file)) != 0))
        status = system_error(path);
    fclose(file);
    if (status != FR_OK) unlink(path);
    return status;
}
