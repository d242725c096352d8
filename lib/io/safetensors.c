/* A safetensors file is an 8-byte little-endian length, a JSON header of that length, and data:
 *
 *     {"name": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {...}}
 *
 * Offsets count from the end of the header, and the tensors must tile the data exactly. */
#include "safetensors.h"

#include "../support.h"

#include <inttypes.h>

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000 /* the format's own limit */ };

static const char *const dtype_codes[FR_DTYPE_COUNT] = {
    [FR_BOOL] = "BOOL",   [FR_UINT8] = "U8",      [FR_UINT16] = "U16",    [FR_UINT32] = "U32",
    [FR_UINT64] = "U64",  [FR_INT8] = "I8",       [FR_INT16] = "I16",     [FR_INT32] = "I32",
    [FR_INT64] = "I64",   [FR_FLOAT16] = "F16",   [FR_BFLOAT16] = "BF16", [FR_FLOAT32] = "F32",
    [FR_FLOAT64] = "F64", [FR_COMPLEX64] = "C64",
};

static fr_status truncated(const shared_file *file, int64_t needed) {
    return fr_fail(FR_ERROR_FORMAT,
                   "the file is truncated: it has %" PRId64 " bytes and needs %" PRId64,
                   shared_file_size(file), needed);
}

/* Says what a file that cannot be safetensors is instead. */
static fr_status refuse_other_format(const char *start) {
    TRY(refuse_lfs_pointer(start));
    const char *kind = "its header is not JSON of at most 100 MB";
    if (starts_with(start, "PK\3\4")) kind = "it is a zip archive, as PyTorch's checkpoints are";
    if (starts_with(start, "GGUF")) kind = "it is in the GGUF format";
    if (starts_with(start, "<")) kind = "it looks like a web page";
    return fr_fail(FR_ERROR_FORMAT, "not a safetensors file: %s", kind);
}

static fr_status read_header_length(const shared_file *file, int64_t *length) {
    int64_t size = shared_file_size(file);
    if (size <= LENGTH_BYTES) return truncated(file, LENGTH_BYTES + 2);
    char start[32] = "";
    TRY(shared_file_read(file, 0, MIN((size_t)size, sizeof start - 1), start));
    uint64_t stated = 0;
    for (int i = LENGTH_BYTES - 1; i >= 0; i--) stated = stated << 8 | (uint8_t)start[i];
    if (stated > MAX_HEADER_BYTES || start[LENGTH_BYTES] != '{') return refuse_other_format(start);
    *length = (int64_t)stated;
    return LENGTH_BYTES + *length <= size ? FR_OK : truncated(file, LENGTH_BYTES + *length);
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
    int64_t bytes = (int64_t)fr_dtype_size(t->dtype);
    for (int i = 0; i < t->rank; i++)
        if (__builtin_mul_overflow(bytes, t->shape[i], &bytes))
            return fr_fail(FR_ERROR_FORMAT, "its shape is too large");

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
    stored_tensor *items = grow_items(tensors->items, &tensors->capacity,
                                      tensors->count + json_object_size(header), sizeof *items);
    if (!items) return FR_ERROR_MEMORY;
    tensors->items = items;
    const char *name;
    json_t *entry;
    json_object_foreach(header, name, entry) {
        if (strcmp(name, "__metadata__") == 0) continue;
        stored_tensor tensor = {.file = file};
        fr_status status = parse_tensor(entry, data_start, &tensor);
        if (status != FR_OK) return fr_fail(status, "tensor %s: %s", name, fr_last_error());
        tensor.name = strdup(name);
        if (!tensor.name) return out_of_memory();
        items[tensors->count++] = tensor;
    }
    return FR_OK;
}

static int by_position(const void *first, const void *second) {
    const stored_tensor *a = first, *b = second;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static fr_status check_tiling(const shared_file *file, int64_t data_start, stored_tensor *tensors,
                              size_t count) {
    qsort(tensors, count, sizeof *tensors, by_position);
    int64_t end = data_start, size = shared_file_size(file);
    for (size_t i = 0; i < count; i++) {
        if (tensors[i].begin != end)
            return fr_fail(FR_ERROR_FORMAT, "tensor %s: its data %s", tensors[i].name,
                           tensors[i].begin < end ? "overlaps another's" : "follows a gap");
        end = tensors[i].end;
    }
    if (end > size) return truncated(file, end);
    if (end < size)
        return fr_fail(FR_ERROR_FORMAT, "%" PRId64 " stray bytes follow the last tensor",
                       size - end);
    return FR_OK;
}

fr_status safetensors_list(shared_file *file, tensor_list *tensors) {
    int64_t length = 0;
    json_t *header = NULL;
    TRY(read_header_length(file, &length));
    TRY(read_header(file, (size_t)length, &header));
    size_t first = tensors->count;
    fr_status status = parse_tensors(header, file, LENGTH_BYTES + length, tensors);
    json_decref(header);
    TRY(status);
    return check_tiling(file, LENGTH_BYTES + length, tensors->items + first,
                        tensors->count - first);
}
