/* The new file is written beside its target, since a rename cannot leave a file system. Whoever
 * has the old one open, as lazy arrays do, goes on reading the old one. */
#include "replace.h"

#include "../support.h"
#include "pieces.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MAX_LINKS = 40, WORTH_RESERVING = 1 << 20 };

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static fr_status follow_links(const char *path, char target[PATH_MAX]) {
    TRY(format_path(target, "%s", path));
    for (int i = 0; i < MAX_LINKS; i++) {
        char link[PATH_MAX], next[PATH_MAX];
        ssize_t length = readlink(target, link, sizeof link);
        if (length < 0) return FR_OK;
        TRY(format_path(next, "%.*s%.*s", link[0] == '/' ? 0 : folder_length(target), target,
                        (int)length, link));
        memcpy(target, next, PATH_MAX);
    }
    errno = ELOOP;
    return write_failure();
}

/* Not mkstemp, whose mode ignores the umask. */
static fr_status create_temporary(replacement *r, mode_t mode) {
    static atomic_uint serial;
    char path[PATH_MAX];
    int descriptor;
    do {
        TRY(format_path(path, "%.*s.ferrule-%d-%u.tmp", folder_length(r->target), r->target,
                        (int)getpid(), serial++));
        descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0) return write_failure();
    memcpy(r->temporary, path, PATH_MAX);
    r->file = fdopen(descriptor, "wb");
    if (!r->file) close(descriptor);
    if (!r->file || setvbuf(r->file, r->buffer, _IOFBF, sizeof r->buffer) != 0)
        return out_of_memory();
    return FR_OK;
}

/* As far as we may: only root gives files away, and some file systems have no owners or modes. A
 * group other than the old one gets no more than everyone had. */
static void inherit_access(int descriptor, const struct stat *old) {
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, old->st_gid) != 0)
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(descriptor, mode);
}

fr_status replacement_start(replacement *r, const char *path, size_t bytes) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        r->file = fopen(path, "wbe");
        return r->file ? FR_OK : write_failure();
    }
    /* A rename would take no notice that the file is read-only. */
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return write_failure();
    TRY(follow_links(path, r->target));
    TRY(create_temporary(r, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE));
    if (exists) inherit_access(fileno(r->file), &old);
    /* Only for speed: if there is no room, a write will say so. */
    if (bytes >= WORTH_RESERVING) fallocate(fileno(r->file), FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes);
    return FR_OK;
}

fr_status replacement_finish(replacement *r, fr_status status) {
    if (r->file && fclose(r->file) != 0 && status == FR_OK) status = write_failure();
    if (r->temporary[0] == '\0') return status;
    if (status == FR_OK && rename(r->temporary, r->target) != 0) status = write_failure();
    if (status != FR_OK) unlink(r->temporary);
    return status;
}
