/* Models by their Hugging Face names.
 *
 * A model's files, all from one commit, are gathered in OWNER--NAME.partial and checked. Only then
 * is that folder renamed to OWNER--NAME, so a folder with the final name is always whole. */
#include "cli.h"

#include <ferrule/io.h>

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

/* NULL if it is unset or empty. */
static const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && value[0] != '\0' ? value : NULL;
}

/* ---- Folders ---- */

fr_status models_folder(char folder[PATH_MAX]) {
    const char *root = environment("FERRULE_CACHE_DIR");
    if (root) return format_path(folder, "%s/models", root);
    root = environment("XDG_CACHE_HOME");
    if (root) return format_path(folder, "%s/ferrule/models", root);
    root = environment("HOME");
    if (root) return format_path(folder, "%s/.cache/ferrule/models", root);
    return fr_fail(FR_ERROR_IO, "there is no cache folder: set FERRULE_CACHE_DIR");
}

static fr_status make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        fr_status status = mkdir(path, 0777) == 0 || is_folder(path) ? FR_OK : system_error(path);
        *slash = '/';
        TRY(status);
    }
    return FR_OK;
}

/* Removes a folder that holds only files, if it is there. */
static void remove_folder(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

/* ---- Fetching ---- */

typedef struct repository {
    const char *name;
    char revision[41];
    char staging[PATH_MAX];
} repository;

static fr_status explain(const repository *r, const char *file, long code, fr_status status) {
    if (code == 401 || code == 403)
        return fr_fail(status,
                       "access is refused (HTTP %ld): the name may be wrong, or a private or gated "
                       "model may need a valid HF_TOKEN",
                       code);
    if (code == 404 && strcmp(file, "config.json") == 0)
        return fr_fail(status, "the hub has no %s with a config.json (HTTP 404)", r->name);
    return status;
}

/* With `found`, a file that the repository lacks is no failure. */
static fr_status fetch(repository *r, const char *file, bool *found) {
    if (file[strspn(file, NAME_CHARACTERS)] != '\0')
        return fr_fail(FR_ERROR_FORMAT, "unsupported file name \"%s\"", file);
    const char *endpoint = environment("HF_ENDPOINT");
    if (!endpoint) endpoint = "https://huggingface.co";
    char url[PATH_MAX], path[PATH_MAX];
    TRY(format_path(url, "%s%s%s/resolve/%s/%s", endpoint, ends_with(endpoint, "/") ? "" : "/",
                    r->name, r->revision, file));
    TRY(format_path(path, "%s/%s", r->staging, file));
    response answer;
    fr_status status = download(url, environment("HF_TOKEN"), path, file, &answer);
    if (answer.commit[0] != '\0' && strcmp(r->revision, "main") == 0)
        memcpy(r->revision, answer.commit, sizeof r->revision);
    if (found) *found = status == FR_OK;
    if (found && answer.code == 404) return FR_OK;
    if (status != FR_OK) return explain(r, file, answer.code, status);
    if (!ends_with(file, ".json")) return FR_OK;
    json_t *json; /* a server that states no length can break off unnoticed */
    status = load_json(path, &json);
    json_decref(json);
    return status;
}

static fr_status fetch_shards(repository *r) {
    char path[PATH_MAX];
    json_t *weight_map, *shard;
    TRY(format_path(path, "%s/" INDEX_FILE, r->staging));
    TRY(load_weight_map(path, &weight_map));
    fr_status status = FR_OK;
    const char *tensor;
    json_object_foreach(weight_map, tensor, shard) {
        status = format_path(path, "%s/%s", r->staging, json_string_value(shard));
        if (status == FR_OK && !path_exists(path))
            status = fetch(r, json_string_value(shard), NULL);
        if (status != FR_OK) break;
    }
    json_decref(weight_map);
    return status;
}

static fr_status fetch_weights(repository *r) {
    bool found = false;
    TRY(fetch(r, WEIGHTS_FILE, &found));
    if (!found) {
        TRY(fetch(r, INDEX_FILE, &found));
        if (!found) return fr_fail(FR_ERROR_FORMAT, "it has no safetensors weights");
        TRY(fetch_shards(r));
    }
    fr_checkpoint *checkpoint = fr_checkpoint_open(r->staging);
    if (!checkpoint) return fr_last_status();
    fr_checkpoint_close(checkpoint);
    return FR_OK;
}

static fr_status fetch_all(repository *r) {
    static const char *const optional[] = {"generation_config.json", "tokenizer.json",
                                           "tokenizer_config.json", "chat_template.jinja"};
    remove_folder(r->staging); /* left by a run that was killed */
    if (mkdir(r->staging, 0777) != 0) return system_error(r->staging);
    TRY(fetch(r, "config.json", NULL));
    TRY(fr_model_check(r->staging)); /* before gigabytes are spent on it */
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(optional); i++) TRY(fetch(r, optional[i], &found));
    return fetch_weights(r);
}

static fr_status install(const char *name, const char *folder) {
    repository r = {.name = name, .revision = "main"};
    TRY(format_path(r.staging, "%s.partial", folder));
    fprintf(stderr, "Downloading %s to %s\n", name, folder);
    fr_status status = fetch_all(&r);
    if (status == FR_OK && rename(r.staging, folder) != 0) status = system_error(folder);
    remove_folder(r.staging);
    return status;
}

/* Of several processes that want a model, one downloads it and the others wait. */
static fr_status install_once(const char *name, const char *folder) {
    char path[PATH_MAX];
    TRY(format_path(path, "%s.lock", folder));
    TRY(make_parents(path));
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0) return system_error(path);
    fr_status status = FR_OK;
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        fprintf(stderr, "Waiting for another download of %s\n", name);
        if (flock(lock, LOCK_EX) != 0) status = system_error(path);
    }
    if (status == FR_OK && !is_folder(folder)) status = install(name, folder);
    close(lock);
    return status;
}

/* ---- Names ---- */

/* NAME or OWNER/NAME, by the hub's rules. */
static bool is_hub_name(const char *name) {
    if (strstr(name, "--") || strstr(name, "..")) return false;
    for (int part = 0; part < 2; part++) {
        size_t length = strspn(name, NAME_CHARACTERS);
        if (length == 0 || length > 96 || strchr(".-", name[0])) return false;
        if (name[length] != '/') return name[length] == '\0';
        name += length + 1;
    }
    return false;
}

static fr_status find_by_name(const char *name, char folder[PATH_MAX]) {
    char models[PATH_MAX];
    TRY(models_folder(models));
    const char *slash = strchr(name, '/');
    int owner_length = slash ? (int)(slash - name) : 0;
    TRY(format_path(folder, "%s/%.*s--%s", models, owner_length, name, slash ? slash + 1 : name));
    fr_status status = is_folder(folder) ? FR_OK : install_once(name, folder);
    if (status == FR_OK) return FR_OK;
    return fr_fail(status, "%s is not a folder, and cannot be downloaded: %s", name,
                   fr_last_error());
}

fr_status find_model(const char *model, char folder[PATH_MAX]) {
    if (!fr_default_stream()) return fr_last_status();
    if (!model) {
        if (find_by_name(DEFAULT_MODEL, folder) == FR_OK) return FR_OK;
        fprintf(stderr, "ferrule: %s\nUsing " FALLBACK_MODEL " instead\n", fr_last_error());
        return find_by_name(FALLBACK_MODEL, folder);
    }
    if (is_folder(model)) return format_path(folder, "%s", model);
    if (path_exists(model))
        return fr_fail(FR_ERROR_VALUE, "%s is a file; --model needs the folder with config.json",
                       model);
    if (!is_hub_name(model))
        return fr_fail(FR_ERROR_IO, "'%s' is neither a folder nor a Hugging Face name", model);
    return find_by_name(model, folder);
}
