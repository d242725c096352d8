/* Typed reads from the JSON files of a model's folder.
 *
 * The first failure sticks in `*status` and later reads give their fallbacks, so a run of reads
 * needs one check, at its end. A key that is null counts as absent. */
#ifndef LIB_LLM_SETTINGS_H
#define LIB_LLM_SETTINGS_H

#include "../support.h"

typedef struct settings {
    json_t *json;
    fr_status *status;
} settings;

/* As a fallback: the key must be there. */
enum { REQUIRED = -1 };

/* Parses `name` in `folder`, and leaves its path in `path`. A file that is `optional` and missing
 * gives NULL, which reads as an empty object. */
fr_status load_settings(const char *folder, const char *name, bool optional, char path[PATH_MAX],
                        json_t **json);

/* NULL if absent. */
json_t *setting(settings s, const char *key);

/* The object under `key`; if absent, an empty one. */
settings setting_group(settings s, const char *key);

/* An integer from 1 to `limit`. */
int64_t setting_size(settings s, const char *key, int64_t fallback, int64_t limit);
double setting_positive(settings s, const char *key, double fallback);
bool setting_flag(settings s, const char *key, bool fallback);

/* A NULL fallback means that the key is required; the result is never NULL. */
const char *setting_text(settings s, const char *key, const char *fallback);

/* Fails with "unsupported KEY: VALUE" and then, unless it is NULL, "; supported: SUPPORTED". */
void refuse_setting(settings s, const char *key, const char *supported);

/* Refuses a key that switches something on: anything but absent, false, 0 or "". */
void refuse_if_set(settings s, const char *key);

void settings_fail(settings s, const char *format, ...) FR_PRINTF(2);

/* Whether `json` is an integer from 0 to `limit`. */
bool is_whole_number(const json_t *json, int64_t limit);

#endif
