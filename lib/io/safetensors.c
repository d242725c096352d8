/* A safetensors file is an 8-byte little-endian length, a JSON header of that length, and data:
 *
 *     {"name": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {...}}
 *
 * Offsets count from the end of the header, and the tensors must tile the data exactly. */
#include "formats.h"

#include "pieces.h"

#include <inttypes.h>

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000 /* the format's own limit */ };

#define METADATA_KEY "__metadata__"

static const char *const dtype_codes[FR_DTYPE_COUNT] = {
    [FR_BOOL] = "BOOL",   [FR_UINT8] = "U8",      [FR_UINT16] = "U16",    [FR_UINT32] = "U32",
    [FR_UINT64] = "U64",  [FR_INT8] = "I8",       [FR_INT16] = "I16",     [FR_INT32] = "I32",
    [FR_INT64] = "I64",   [FR_FLOAT16] = "F16",   [FR_BFLOAT16] = "BF16", [FR_FLOAT32] = "F32",
    [FR_FLOAT64] = "F64", [FR_COMPLEX64] = "C64",
};

/* ---- Reading ---- */

static fr_status read_header_length(const shared_file *file, int64_t *length) {
    int64_t size = shared_file_size(file);
    if (size <= LENGTH_BYTES) return truncated(size, LENGTH_BYTES + 2);
    char start[32] = "";
    TRY(shared_file_read(file, 0, MIN((size_t)size, sizeof start - 1), start));
    uint64_t stated = 0;
    for (int i = LENGTH_BYTES - 1; i >= 0; i--) stated = stated << 8 | (uint8_t)start[i];
    if (stated > MAX_HEADER_BYTES || start[LENGTH_BYTES] != '{') {
        TRY(refuse_known_format(start, "a safetensors"));
        return fr_fail(FR_ERROR_FORMAT,
                       "not a safetensors file: its header is not JSON of at most 100 MB");
    }
    *length = (int64_t)stated;
    return LENGTH_BYTES + *length <= size ? FR_OK : truncated(size, LENGTH_BYTES + *length);
}

static fr_status read_header(const shared_file *file, size_t length, json_t **header) {
    char *text = new_items(length, 1);
    if (!text) return FR_ERROR_MEMORY;
    fr_status status = shared_file_read(file, LENGTH_BYTES, length, text);
    if (status == FR_OK) {
        json_error_t error;
        errno = 0;
        *header = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
        if (!*header) status = blame("header", bad_json(&error));
    }
    free(text);
    return status;
}

static fr_status parse_dtype(const char *code, fr_dtype *dtype) {
    if (!code) return fr_fail(FR_ERROR_FORMAT, "its dtype is missing");
    for (*dtype = 0; *dtype < FR_DTYPE_COUNT; (*dtype)++)
        if (strcmp(code, dtype_codes[*dtype]) == 0) return FR_OK;
    return fr_fail(FR_ERROR_FORMAT, "unsupported dtype %s", code);
}

/* Whether `list` is an array of sizes small enough that adding two cannot overflow. */
static bool parse_sizes(const json_t *list, int64_t *sizes) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        sizes[i] = json_integer_value(item);
        if (!json_is_integer(item) || sizes[i] < 0 || sizes[i] > INT64_MAX / 2) return false;
    }
    return json_is_array(list);
}

static fr_status parse_tensor(const json_t *entry, int64_t data_start, stored_tensor *t) {
    TRY(parse_dtype(json_string_value(json_object_get(entry, "dtype")), &t->dtype));

    const json_t *shape = json_object_get(entry, "shape");
    if (json_array_size(shape) > FR_MAX_RANK)
        return fr_fail(FR_ERROR_FORMAT, "it has more than %d axes", FR_MAX_RANK);
    if (!parse_sizes(shape, t->shape))
        return fr_fail(FR_ERROR_FORMAT, "its shape is not a list of sizes");
    t->rank = (int)json_array_size(shape);
    int64_t bytes;
    TRY(tensor_bytes(t, &bytes));

    const json_t *offsets = json_object_get(entry, "data_offsets");
    int64_t range[2] = {0};
    if (json_array_size(offsets) != 2 || !parse_sizes(offsets, range))
        return fr_fail(FR_ERROR_FORMAT, "its data_offsets are not two positions");
    if (range[1] - range[0] != bytes)
        return fr_fail(FR_ERROR_FORMAT,
                       "its shape needs %" PRId64 " bytes, but its data_offsets span %" PRId64,
                       bytes, range[1] - range[0]);
    t->begin = data_start + range[0];
    t->end = data_start + range[1];
    return FR_OK;
}

static fr_status parse_tensors(json_t *header, shared_file *file, int64_t data_start,
                               tensor_list *tensors) {
    const char *name;
    json_t *entry;
    json_object_foreach(header, name, entry) {
        if (strcmp(name, METADATA_KEY) == 0) continue;
        stored_tensor tensor = {.from.file = file};
        fr_status status = parse_tensor(entry, data_start, &tensor);
        if (status != FR_OK) return fr_fail(status, "tensor %s: %s", name, fr_last_error());
        TRY(tensor_list_add(tensors, tensor, name, strlen(name)));
    }
    return FR_OK;
}

static int by_position(const void *first, const void *second) {
    const stored_tensor *a = first, *b = second;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static fr_status check_tiling(const shared_file *file, int64_t data_start, tensor_list *list,
                              size_t first) {
    size_t count = list->count - first;
    stored_tensor *tensors = count ? list->items + first : NULL;
    if (count > 1) qsort(tensors, count, sizeof *tensors, by_position);
    int64_t end = data_start, size = shared_file_size(file);
    for (size_t i = 0; i < count; i++) {
        if (tensors[i].begin != end)
            return fr_fail(FR_ERROR_FORMAT, "tensor %s: its data %s", tensors[i].name,
                           tensors[i].begin < end ? "overlaps another's" : "follows a gap");
        end = tensors[i].end;
    }
    if (end > size) return truncated(size, end);
    if (end < size)
        return fr_fail(FR_ERROR_FORMAT, "%" PRId64 " stray bytes follow the last tensor",
                       size - end);
    return FR_OK;
}

/* MLX writes null where there is no metadata. */
static fr_status take_metadata(json_t *found, json_t **metadata) {
    if (!found || json_is_null(found)) return FR_OK;
    bool valid = json_is_object(found);
    const char *key;
    json_t *value;
    json_object_foreach(found, key, value) valid = valid && json_is_string(value);
    if (!valid) return fr_fail(FR_ERROR_FORMAT, "its metadata is not a map of strings");
    if (!*metadata && json_object_size(found)) *metadata = json_incref(found);
    return FR_OK;
}

fr_status safetensors_list(shared_file *file, tensor_list *tensors, json_t **metadata) {
    int64_t length = 0;
    json_t *header = NULL;
    TRY(read_header_length(file, &length));
    TRY(read_header(file, (size_t)length, &header));
    size_t first = tensors->count;
    fr_status status = parse_tensors(header, file, LENGTH_BYTES + length, tensors);
    if (status == FR_OK) status = take_metadata(json_object_get(header, METADATA_KEY), metadata);
    json_decref(header);
    TRY(status);
    return check_tiling(file, LENGTH_BYTES + length, tensors, first);
}

/* ---- Writing ---- */

static fr_status describe_metadata(fr_contents c, json_t *header) {
    if (!c.metadata_count) return FR_OK;
    json_t *map = json_object();
    if (json_object_set_new(header, METADATA_KEY, map) != 0) return out_of_memory();
    for (const fr_metadata *m = c.metadata; m < c.metadata + c.metadata_count; m++) {
        if (!m->key || !m->value) return fr_fail(FR_ERROR_VALUE, "save: metadata is NULL");
        errno = 0;
        json_t *value = json_stringn(m->value, m->value_bytes ? m->value_bytes : strlen(m->value));
        TRY(add_unique(map, "metadata", m->key, value));
    }
    return FR_OK;
}

static fr_status describe_tensor(fr_named_array item, json_int_t *offset, json_t *header) {
    if (strcmp(item.name, METADATA_KEY) == 0)
        return fr_fail(FR_ERROR_VALUE, "save: safetensors reserves the name " METADATA_KEY);
    json_t *shape = json_array();
    json_int_t begin = *offset;
    *offset += (json_int_t)fr_nbytes(item.array);
    json_t *entry = json_pack("{s:s,s:o,s:[I,I]}", "dtype", dtype_codes[fr_dtype_of(item.array)],
                              "shape", shape, "data_offsets", begin, *offset);
    if (json_object_set_new(header, item.name, entry) != 0) return out_of_memory();
    for (int axis = 0; axis < fr_ndim(item.array); axis++)
        if (json_array_append_new(shape, json_integer(fr_dim(item.array, axis))) != 0)
            return out_of_memory();
    return FR_OK;
}

/* Padded with spaces, so that the data starts on a multiple of 8. */
static fr_status write_header(FILE *file, const json_t *header) {
    char *text = json_dumps(header, JSON_COMPACT);
    if (!text) return out_of_memory();
    uint64_t length = strlen(text), padded = (length + 7) / 8 * 8;
    fr_status status = padded <= MAX_HEADER_BYTES
                           ? write_bytes(file, &padded, LENGTH_BYTES)
                           : fr_fail(FR_ERROR_VALUE, "save: the names and metadata pass 100 MB");
    if (status == FR_OK) status = write_bytes(file, text, length);
    free(text);
    TRY(status);
    return write_bytes(file, "       ", padded - length);
}

static fr_status write_file(FILE *file, fr_contents c, json_t *header) {
    TRY(describe_metadata(c, header));
    json_int_t offset = 0;
    for (size_t i = 0; i < c.count; i++) TRY(describe_tensor(c.arrays[i], &offset, header));
    TRY(write_header(file, header));
    for (size_t i = 0; i < c.count; i++) TRY(write_elements(file, c.arrays[i].array));
    return FR_OK;
}

/* With the widest elements first every tensor is aligned, which readers that map the file need. */
static int by_width(const void *first, const void *second) {
    const fr_named_array *a = first, *b = second;
    int wider =
        (int)fr_dtype_size(fr_dtype_of(b->array)) - (int)fr_dtype_size(fr_dtype_of(a->array));
    return wider ? wider : strcmp(a->name, b->name);
}

fr_status safetensors_write(FILE *file, fr_contents c) {
    fr_named_array *sorted = new_items(c.count, sizeof *sorted);
    if (!sorted) return FR_ERROR_MEMORY;
    for (size_t i = 0; i < c.count; i++) sorted[i] = c.arrays[i];
    qsort(sorted, c.count, sizeof *sorted, by_width);
    c.arrays = sorted;
    json_t *header = json_object();
    fr_status status = header ? write_file(file, c, header) : out_of_memory();
    json_decref(header);
    free(sorted);
    return status;
}
