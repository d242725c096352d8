/* Plumbing for the libraries and the command line, which see only the public API: allocation,
 * paths and JSON files. Every failure is recorded with fr_fail before it is returned. */
#ifndef LIB_SUPPORT_H
#define LIB_SUPPORT_H

#include <ferrule/types.h>

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        fr_status status_ = (call);                                                                \
        if (status_ != FR_OK) return status_;                                                      \
    } while (0)

/* The files of a Hugging Face folder that more than one part names. */
#define WEIGHTS_FILE "model.safetensors"
#define INDEX_FILE "model.safetensors.index.json"

static inline fr_status out_of_memory(void) {
    fr_fail(FR_ERROR_MEMORY, "out of host memory");
    return FR_ERROR_MEMORY;
}

/* Zeroed items, to be released with free(); NULL on failure. */
static inline void *new_items(size_t count, size_t size) {
    void *items = calloc(MAX(count, 1), size);
    if (!items) out_of_memory();
    return items;
}

/* `items`, moved if need be to have room for `needed`. On failure NULL, and `items` is intact. */
static inline void *grow_items(void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity) return items;
    size_t larger = MAX(MAX(needed, 2 * *capacity), 16);
    void *moved = larger <= SIZE_MAX / size ? realloc(items, larger * size) : NULL;
    if (moved) {
        *capacity = larger;
    } else {
        out_of_memory();
    }
    return moved;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* Puts `place` before the message of a failure. */
static inline fr_status blame(const char *place, fr_status status) {
    if (status != FR_OK) fr_fail(status, "%s: %s", place, fr_last_error());
    return status;
}

/* The failure in errno. */
static inline fr_status system_error(const char *path) {
    fr_fail(FR_ERROR_IO, "%s: %s", path, strerror(errno));
    return FR_ERROR_IO;
}

FR_PRINTF(2) static inline fr_status format_path(char path[PATH_MAX], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length < PATH_MAX) return FR_OK;
    return fr_fail(FR_ERROR_IO, "%.100s...: the path is too long", path);
}

static inline bool path_exists(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0;
}

static inline bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* A clone made without Git LFS leaves a short text in place of each large file. `start` is the
 * beginning of a file, as a string. */
static inline fr_status refuse_lfs_pointer(const char *start) {
    if (!starts_with(start, "version https://git-lfs")) return FR_OK;
    return fr_fail(FR_ERROR_FORMAT, "this is a Git LFS pointer, not the file; run `git lfs pull`");
}

/* Jansson reports a failed allocation as a syntax error, so clear errno before parsing. */
static inline fr_status bad_json(const json_error_t *error) {
    if (errno == ENOMEM) return out_of_memory();
    return fr_fail(FR_ERROR_FORMAT, "not valid JSON at line %d, column %d: %s", error->line,
                   error->column, error->text);
}

/* Parses a file that holds a JSON object. Every number is read as a real, because transformers
 * writes integers that pass 64 bits. */
static inline fr_status load_json(const char *path, json_t **object) {
    *object = NULL;
    FILE *file = fopen(path, "rbe");
    if (!file) return system_error(path);
    json_error_t error;
    errno = 0;
    json_t *json = json_loadf(file, JSON_DECODE_INT_AS_REAL, &error);
    fr_status status = FR_OK;
    if (ferror(file)) {
        status = fr_fail(FR_ERROR_IO, "%s", strerror(errno));
    } else if (!json) {
        char start[32] = "";
        if (fseek(file, 0, SEEK_SET) == 0 && fgets(start, sizeof start, file))
            status = refuse_lfs_pointer(start);
        if (status == FR_OK) status = bad_json(&error);
    } else if (!json_is_object(json)) {
        status = fr_fail(FR_ERROR_FORMAT, "not a JSON object");
    }
    fclose(file);
    if (status == FR_OK) {
        *object = json;
    } else {
        json_decref(json);
    }
    return blame(path, status);
}

/* The weight_map of an index of shards, which maps tensors to files beside the index. */
static inline fr_status load_weight_map(const char *path, json_t **map) {
    json_t *index;
    TRY(load_json(path, &index));
    *map = json_incref(json_object_get(index, "weight_map"));
    json_decref(index);
    fr_status status = FR_OK;
    if (json_object_size(*map) == 0)
        status = fr_fail(FR_ERROR_FORMAT, "%s: weight_map is missing or empty", path);
    const char *tensor;
    json_t *shard;
    json_object_foreach(*map, tensor, shard) {
        const char *name = json_string_value(shard);
        if (name && name[0] != '\0' && name[0] != '.' && !strchr(name, '/')) continue;
        status =
            fr_fail(FR_ERROR_FORMAT, "%s: the shard of %s is not a plain file name", path, tensor);
        break;
    }
    if (status != FR_OK) json_decref(*map);
    return status;
}

#endif
