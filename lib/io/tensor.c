/* Stored bytes become elements as they are read: in this machine's byte order, and 0 or 1 for a
 * bool. Column-major data is loaded as it lies and then transposed, which is only a view. */
#include "tensor.h"

#include "../support.h"

#include <ferrule/shape.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the formats assume a little-endian host");

static origin retain_origin(origin from) {
    if (from.zip) return (origin){.zip = archive_retain(from.zip), .member = from.member};
    return (origin){.file = shared_file_retain(from.file)};
}

static void release_origin(origin from) {
    archive_release(from.zip);
    shared_file_release(from.file);
}

fr_status origin_read(origin from, int64_t offset, size_t bytes, void *destination) {
    return from.zip ? archive_read(from.zip, from.member, offset, bytes, destination)
                    : shared_file_read(from.file, offset, bytes, destination);
}

fr_status tensor_bytes(const stored_tensor *t, int64_t *bytes) {
    *bytes = (int64_t)fr_dtype_size(t->dtype);
    for (int i = 0; i < t->rank; i++)
        if (__builtin_mul_overflow(*bytes, t->shape[i], bytes) || *bytes > INT64_MAX / 2)
            return fr_fail(FR_ERROR_FORMAT, "its shape is too large");
    return FR_OK;
}

static void swap_bytes(void *data, size_t bytes, size_t width) {
    uint16_t *halves = data;
    uint32_t *words = data;
    uint64_t *doubles = data;
    for (size_t i = 0; width == 2 && i < bytes / 2; i++) halves[i] = __builtin_bswap16(halves[i]);
    for (size_t i = 0; width == 4 && i < bytes / 4; i++) words[i] = __builtin_bswap32(words[i]);
    for (size_t i = 0; width == 8 && i < bytes / 8; i++) doubles[i] = __builtin_bswap64(doubles[i]);
}

static fr_status read_tensor(void *context, size_t offset, size_t bytes, void *destination) {
    const stored_tensor *t = context;
    fr_status status = origin_read(t->from, t->begin + (int64_t)offset, bytes, destination);
    if (status == FR_ERROR_FORMAT) blame(archive_path(t->from.zip), status);
    TRY(status);
    if (t->big_endian)
        swap_bytes(destination, bytes,
                   fr_dtype_size(t->dtype == FR_COMPLEX64 ? FR_FLOAT32 : t->dtype));
    if (t->dtype == FR_BOOL) {
        uint8_t *flags = destination;
        for (size_t i = 0; i < bytes; i++) flags[i] = flags[i] != 0;
    }
    return FR_OK;
}

static void release_tensor(void *context) {
    release_origin(((stored_tensor *)context)->from);
    free(context);
}

fr_array *tensor_array(const stored_tensor *t) {
    stored_tensor *own = new_items(1, sizeof *own);
    if (!own) return fr_error_array();
    *own = *t;
    own->name = NULL;
    own->from = retain_origin(t->from);
    int64_t shape[FR_MAX_RANK];
    for (int i = 0; i < t->rank; i++) shape[i] = t->shape[t->column_major ? t->rank - 1 - i : i];

    fr_scope scope = fr_scope_open();
    fr_source source = {read_tensor, release_tensor, own};
    fr_array *a = fr_lazy_load(source, (fr_ints){shape, t->rank}, t->dtype);
    return fr_scope_close(scope, t->column_major ? fr_transpose(a) : a);
}

fr_status tensor_list_add(tensor_list *list, stored_tensor t, const char *name, size_t length) {
    stored_tensor *items = grow_items(list->items, &list->capacity, list->count + 1, sizeof t);
    if (!items) return FR_ERROR_MEMORY;
    list->items = items;
    t.name = strndup(name, length);
    if (!t.name) return out_of_memory();
    t.from = retain_origin(t.from);
    items[list->count++] = t;
    return FR_OK;
}

void tensor_list_free(tensor_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        release_origin(list->items[i].from);
    }
    free(list->items);
}
