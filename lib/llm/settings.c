/* Typed reads from JSON, with messages that name the key and its value. */
#include "settings.h"

#include <inttypes.h>
#include <math.h>

fr_status load_settings(const char *folder, const char *name, bool optional, char path[PATH_MAX],
                        json_t **json) {
    *json = NULL;
    if (!folder) return fr_fail(FR_ERROR_VALUE, "the folder of %s is NULL", name);
    TRY(format_path(path, "%s/%s", folder, name));
    return optional && !path_exists(path) ? FR_OK : load_json(path, json);
}

void settings_fail(settings s, const char *format, ...) {
    if (*s.status != FR_OK) return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    *s.status = fr_fail(FR_ERROR_FORMAT, "%s", message);
}

bool is_whole_number(const json_t *json, int64_t limit) {
    double value = json_number_value(json);
    return json_is_number(json) && value >= 0 && value <= (double)limit && value == floor(value);
}

json_t *setting(settings s, const char *key) {
    json_t *value = json_object_get(s.json, key);
    return json_is_null(value) ? NULL : value;
}

/* Fails with `before`, the key, its value, and `after`. */
static void complain(settings s, const char *before, const char *key, const char *after,
                     const char *detail) {
    const json_t *value = setting(s, key);
    if (!value) {
        settings_fail(s, "%s is missing", key);
    } else if (json_is_number(value)) {
        settings_fail(s, "%s %s: %.15g%s%s", before, key, json_number_value(value), after, detail);
    } else {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        settings_fail(s, "%s %s: %.300s%s%s", before, key, text ? text : "?", after, detail);
        free(text);
    }
}

static void expect(settings s, const char *key, const char *expected) {
    complain(s, "bad", key, "; expected ", expected);
}

void refuse_setting(settings s, const char *key, const char *supported) {
    complain(s, "unsupported", key, supported ? "; supported: " : "", supported ? supported : "");
}

void refuse_if_set(settings s, const char *key) {
    const json_t *value = setting(s, key);
    bool empty = json_is_string(value) && json_string_length(value) == 0;
    if (value && !json_is_false(value) && !is_whole_number(value, 0) && !empty)
        refuse_setting(s, key, NULL);
}

settings setting_group(settings s, const char *key) {
    json_t *value = setting(s, key);
    if (value && !json_is_object(value)) expect(s, key, "an object");
    return (settings){value, s.status};
}

int64_t setting_size(settings s, const char *key, int64_t fallback, int64_t limit) {
    const json_t *value = setting(s, key);
    if (is_whole_number(value, limit) && json_number_value(value) > 0)
        return (int64_t)json_number_value(value);
    if (value || fallback == REQUIRED) {
        char expected[64];
        snprintf(expected, sizeof expected, "an integer from 1 to %" PRId64, limit);
        expect(s, key, expected);
    }
    return MAX(fallback, 1);
}

double setting_positive(settings s, const char *key, double fallback) {
    const json_t *value = setting(s, key);
    if (json_number_value(value) > 0) return json_number_value(value);
    if (value || fallback == REQUIRED) expect(s, key, "a positive number");
    return fallback;
}

bool setting_flag(settings s, const char *key, bool fallback) {
    const json_t *value = setting(s, key);
    if (json_is_boolean(value)) return json_is_true(value);
    if (value) expect(s, key, "true or false");
    return fallback;
}

const char *setting_text(settings s, const char *key, const char *fallback) {
    const json_t *value = setting(s, key);
    if (json_is_string(value)) return json_string_value(value);
    if (value || !fallback) expect(s, key, "a string");
    return fallback ? fallback : "";
}
