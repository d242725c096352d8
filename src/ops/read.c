/* Copying values out to the caller. */
#include "ops/ops.h"
#include "scalar/bodies/host.h"

static bool is_row_major(fr_array *a) {
    if (!a->strided) return true;
    int64_t dense[FR_MAX_RANK];
    dense_strides(node_shape(a), dense);
    for (int i = 0; i < a->rank; i++)
        if (fr_dim(a, i) > 1 && node_parameters(a)[1 + i] != dense[i]) return false;
    return true;
}

static size_t byte_offset(fr_array *a) {
    return a->strided ? (size_t)node_parameters(a)[0] * dtypes[a->dtype].size : 0;
}

const void *fr_host_data(fr_array *a) {
    if (!a || node_state_of(a) != NODE_READY || !fr_size(a)) return NULL;
    if (a->buffer->device->id != FR_CPU || !is_row_major(a)) return NULL;
    return (const char *)a->buffer->memory + byte_offset(a);
}

/* Copies out an evaluated array that lies in its buffer in row-major order. */
static fr_status download(fr_array *a, void *destination) {
    address from = {a->buffer->memory, byte_offset(a)};
    return a->buffer->device->download(destination, from, fr_nbytes(a));
}

fr_status fr_read(fr_array *a, void *destination, size_t bytes) {
    TRY(check_array("read", a));
    if (bytes != fr_nbytes(a))
        return fr_fail(FR_ERROR_VALUE, "read: %s of shape %s has %zu bytes, not %zu",
                       dtypes[a->dtype].name, shape_to_text(node_shape(a)).text, fr_nbytes(a),
                       bytes);
    if (bytes && !destination) return fr_fail(FR_ERROR_VALUE, "read: the destination is NULL");
    TRY(fr_eval(a));
    if (!bytes) return FR_OK;
    if (is_row_major(a)) return download(a, destination);

    fr_scope scope = fr_scope_open();
    fr_array *dense = fr_copy(a);
    if (!node_failed(dense)) dense->stream = a->stream; /* copy it where it lies */
    fr_status status = fr_eval(dense);
    if (status == FR_OK) status = download(dense, destination);
    fr_scope_close(scope, NULL);
    return status;
}

typedef union element {
    u8 u8;
    u16 u16;
    u32 u32;
    u64 u64;
    i8 i8;
    i16 i16;
    i32 i32;
    i64 i64;
    f32 f32;
    f64 f64;
} element;

static fr_status read_item(const char *name, fr_array *a, const void *value, element *e) {
    TRY(check_real(name, a));
    if (!value) return fr_fail(FR_ERROR_VALUE, "%s: the destination is NULL", name);
    if (node_size(a) != 1)
        return fr_fail(FR_ERROR_VALUE, "%s: shape %s does not have one element", name,
                       shape_to_text(node_shape(a)).text);
    return fr_read(a, e, fr_nbytes(a));
}

static f64 real_value(element e, fr_dtype dtype) {
    switch (dtype) {
    case FR_FLOAT16: return widen_f16(e.u16);
    case FR_BFLOAT16: return widen_bf16(e.u16);
    case FR_FLOAT32: return e.f32;
    default: return e.f64;
    }
}

static i64 integer_value(element e, fr_dtype dtype) {
    switch (dtype) {
    case FR_BOOL: return widen_b8(e.u8);
    case FR_UINT8: return e.u8;
    case FR_UINT16: return e.u16;
    case FR_UINT32: return e.u32;
    case FR_INT8: return widen_i8(e.i8);
    case FR_INT16: return e.i16;
    case FR_INT32: return e.i32;
    default: return e.i64;
    }
}

fr_status fr_item_float(fr_array *a, double *value) {
    element e = {.u64 = 0};
    TRY(read_item("item_float", a, value, &e));
    *value = dtype_is_inexact(a->dtype) ? real_value(e, a->dtype)
             : a->dtype == FR_UINT64    ? (f64)e.u64
                                        : (f64)integer_value(e, a->dtype);
    return FR_OK;
}

fr_status fr_item_int(fr_array *a, int64_t *value) {
    element e = {.u64 = 0};
    TRY(read_item("item_int", a, value, &e));
    *value = dtype_is_inexact(a->dtype) ? cast_f64_to_i64(real_value(e, a->dtype))
                                        : integer_value(e, a->dtype);
    return FR_OK;
}
