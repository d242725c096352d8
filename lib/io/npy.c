/* An npy file is a magic string, a version, a little-endian length, a Python dict of that length,
 * and the elements:
 *
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
 *
 * The length has two bytes in version 1, and four in versions 2 and 3. */
#include "formats.h"
#include "pieces.h"

#include <inttypes.h>

#define MAGIC "\x93NUMPY"

enum { VERSION_AT = 6, LENGTH_AT = 8, SHORT_PREFIX = 10, LONG_PREFIX = 12 };
enum { MAX_HEADER_BYTES = 1 << 20, ALIGNMENT = 64 };

/* NumPy has no bfloat16. MLX and ml_dtypes both store it as two opaque bytes. */
static const char *const dtype_codes[FR_DTYPE_COUNT] = {
    [FR_BOOL] = "b1",    [FR_UINT8] = "u1",     [FR_UINT16] = "u2",   [FR_UINT32] = "u4",
    [FR_UINT64] = "u8",  [FR_INT8] = "i1",      [FR_INT16] = "i2",    [FR_INT32] = "i4",
    [FR_INT64] = "i8",   [FR_FLOAT16] = "f2",   [FR_BFLOAT16] = "V2", [FR_FLOAT32] = "f4",
    [FR_FLOAT64] = "f8", [FR_COMPLEX64] = "c8",
};

/* ---- The dict. Each function moves `*at` past what it takes. ---- */

static void skip_spaces(char **at) {
    *at += strspn(*at, " \t\r\n");
}

static bool take(char **at, const char *token) {
    skip_spaces(at);
    if (!starts_with(*at, token)) return false;
    *at += strlen(token);
    return true;
}

/* A quoted string, ended in place; or NULL. */
static const char *take_string(char **at) {
    if (!take(at, "'") && !take(at, "\"")) return NULL;
    char *start = *at, *end = strchr(start, start[-1]);
    if (!end) return NULL;
    *end = '\0';
    *at = end + 1;
    return start;
}

static fr_status damaged(const char *part) {
    return fr_fail(FR_ERROR_FORMAT, "its header is damaged: expected %s", part);
}

static fr_status refuse_dtype(const char *code) {
    if (code[0] == 'O')
        return fr_fail(FR_ERROR_FORMAT, "it holds pickled Python objects, which are never loaded");
    const char *kind = "";
    if (code[0] == 'U' || code[0] == 'S') kind = " (strings)";
    if (code[0] == 'M' || code[0] == 'm') kind = " (dates or durations)";
    if (strcmp(code, "c16") == 0) kind = " (complex128)";
    if (strcmp(code, "f16") == 0) kind = " (long double)";
    return fr_fail(FR_ERROR_FORMAT, "unsupported dtype %.40s%s", code, kind);
}

static fr_status take_dtype(char **at, stored_tensor *t) {
    if (take(at, "[")) return fr_fail(FR_ERROR_FORMAT, "unsupported dtype: it is structured");
    const char *code = take_string(at);
    if (!code) return damaged("a dtype");
    t->big_endian = code[0] == '>';
    if (code[0] != '\0' && strchr("<>|=", code[0])) code++;
    for (t->dtype = 0; t->dtype < FR_DTYPE_COUNT; t->dtype++)
        if (strcmp(code, dtype_codes[t->dtype]) == 0) return FR_OK;
    return refuse_dtype(code);
}

static fr_status take_order(char **at, stored_tensor *t) {
    t->column_major = take(at, "True");
    return t->column_major || take(at, "False") ? FR_OK : damaged("True or False");
}

static fr_status take_shape(char **at, stored_tensor *t) {
    if (!take(at, "(")) return damaged("a shape");
    bool more = true;
    for (t->rank = 0; !take(at, ")"); t->rank++) {
        if (!more || **at < '0' || **at > '9') return damaged("a shape");
        if (t->rank == FR_MAX_RANK)
            return fr_fail(FR_ERROR_FORMAT, "it has more than %d axes", FR_MAX_RANK);
        t->shape[t->rank] = strtoll(*at, at, 10);
        if (t->shape[t->rank] == INT64_MAX) return damaged("a smaller shape");
        take(at, "L"); /* from Python 2 */
        more = take(at, ",");
    }
    return FR_OK;
}

static fr_status parse_dict(char *text, size_t length, stored_tensor *t) {
    static const struct {
        const char *key;
        fr_status (*take)(char **at, stored_tensor *t);
    } fields[] = {{"descr", take_dtype}, {"fortran_order", take_order}, {"shape", take_shape}};
    const char *keys = "the keys descr, fortran_order and shape";
    char *at = text;
    if (!take(&at, "{")) return damaged("a dict");
    unsigned seen = 0;
    for (bool more = true; !take(&at, "}"); more = take(&at, ",")) {
        const char *key = more ? take_string(&at) : NULL;
        if (!key || !take(&at, ":")) return damaged(keys);
        size_t i = 0;
        while (i < COUNT_OF(fields) && strcmp(key, fields[i].key) != 0) i++;
        if (i == COUNT_OF(fields)) return damaged(keys);
        TRY(fields[i].take(&at, t));
        seen |= 1U << i;
    }
    if (seen != (1U << COUNT_OF(fields)) - 1) return damaged(keys);
    skip_spaces(&at);
    return at == text + length ? FR_OK : damaged("only spaces after the dict");
}

/* ---- Reading ---- */

static fr_status refuse_other_format(origin from, int64_t size) {
    char start[32] = "";
    TRY(origin_read(from, 0, MIN((size_t)size, sizeof start - 1), start));
    TRY(refuse_known_format(start, "an npy"));
    return fr_fail(FR_ERROR_FORMAT, "not an npy file: it lacks the magic string");
}

/* Finds the dict, which lies between `*start` and t->begin. */
static fr_status read_prefix(stored_tensor *t, int64_t size, int64_t *start) {
    uint8_t prefix[LONG_PREFIX] = {0};
    TRY(origin_read(t->from, 0, MIN(size, SHORT_PREFIX), prefix));
    if (memcmp(prefix, MAGIC, MIN(size, VERSION_AT)) != 0)
        return refuse_other_format(t->from, size);
    if (size < LONG_PREFIX) return truncated(size, LONG_PREFIX);
    int major = prefix[VERSION_AT], minor = prefix[VERSION_AT + 1];
    if (major < 1 || major > 3 || minor != 0)
        return fr_fail(FR_ERROR_FORMAT, "unsupported npy version %d.%d", major, minor);
    if (major > 1)
        TRY(origin_read(t->from, SHORT_PREFIX, LONG_PREFIX - SHORT_PREFIX, prefix + SHORT_PREFIX));
    uint32_t length;
    memcpy(&length, prefix + LENGTH_AT, sizeof length);
    if (length > MAX_HEADER_BYTES) return fr_fail(FR_ERROR_FORMAT, "its header is over 1 MB");
    *start = major > 1 ? LONG_PREFIX : SHORT_PREFIX;
    t->begin = *start + length;
    return t->begin <= size ? FR_OK : truncated(size, t->begin);
}

static fr_status read_dict(stored_tensor *t, int64_t start) {
    size_t length = (size_t)(t->begin - start);
    char *text = new_items(length + 1, 1);
    if (!text) return FR_ERROR_MEMORY;
    fr_status status = origin_read(t->from, start, length, text);
    if (status == FR_OK) status = parse_dict(text, length, t);
    free(text);
    return status;
}

fr_status npy_list(origin from, int64_t size, const char *name, tensor_list *tensors) {
    stored_tensor t = {.from = from};
    int64_t start = 0, bytes;
    TRY(read_prefix(&t, size, &start));
    TRY(read_dict(&t, start));
    TRY(tensor_bytes(&t, &bytes));
    t.end = t.begin + bytes;
    if (t.end > size) return truncated(size, t.end);
    /* A file may hold further arrays, but a member's CRC counts only if it is read to its end. */
    if (t.end < size && from.zip)
        return fr_fail(FR_ERROR_FORMAT, "%" PRId64 " stray bytes follow the array", size - t.end);
    size_t suffix = ends_with(name, NPY_SUFFIX) ? strlen(NPY_SUFFIX) : 0;
    return tensor_list_add(tensors, t, name, strlen(name) - suffix);
}

/* ---- Writing ---- */

npy_header npy_header_of(const fr_array *a) {
    npy_header h = {MAGIC "\1", SHORT_PREFIX};
    _Static_assert(sizeof h.bytes >= 2 * ALIGNMENT + 21 * FR_MAX_RANK, "any shape fits");
    fr_dtype dtype = fr_dtype_of(a);
    char *at = h.bytes + h.length;
    at += sprintf(at, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                  fr_dtype_size(dtype) == 1 ? '|' : '<', dtype_codes[dtype]);
    for (int axis = 0; axis < fr_ndim(a); axis++)
        at += sprintf(at, "%s%" PRId64, axis ? ", " : "", fr_dim(a, axis));
    at += sprintf(at, "%s), }", fr_ndim(a) == 1 ? "," : "");
    while ((at + 1 - h.bytes) % ALIGNMENT) *at++ = ' ';
    *at++ = '\n';
    h.length = (size_t)(at - h.bytes);
    uint16_t length = (uint16_t)(h.length - SHORT_PREFIX);
    memcpy(h.bytes + LENGTH_AT, &length, sizeof length);
    return h;
}

fr_status npy_write(FILE *file, fr_array *a) {
    npy_header header = npy_header_of(a);
    TRY(write_bytes(file, header.bytes, header.length));
    return write_elements(file, a);
}
