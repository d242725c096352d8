/* Arrays from nothing: data, constants, ranges and lazy loads. */
#include "ops/ops.h"
#include "scalar/bodies/host.h"

fr_array *fr_from_data(const void *data, fr_ints shape, fr_dtype dtype) {
    int64_t size = 0;
    REQUIRE(check_dtype("from_data", dtype));
    REQUIRE(shape_size("from_data", shape, &size));
    if (size && !data) return REFUSE("from_data: the data is NULL");
    fr_scope scope = fr_scope_open();
    fr_array *a = node_record(&(node_spec){.op = OP_DATA, .dtype = dtype, .shape = shape});
    if (node_state_of(a) != NODE_LAZY) return fr_scope_close(scope, a);
    const device *d = a->stream->device;
    buffer *b = buffer_new(d, fr_nbytes(a));
    if (b && d->upload((address){b->memory, 0}, data, fr_nbytes(a)) == FR_OK) {
        node_set_buffer(a, b);
        node_set_state(a, NODE_READY);
    } else {
        a = fr_error_array();
    }
    buffer_release(b);
    return fr_scope_close(scope, a);
}

static fr_array *record_load(fr_source source, fr_ints shape, fr_dtype dtype) {
    int64_t size = 0, words[sizeof source / sizeof(int64_t) + 1] = {0};
    REQUIRE(check_dtype("lazy_load", dtype));
    REQUIRE(shape_size("lazy_load", shape, &size));
    if (!source.read) return REFUSE("lazy_load: the source's read function is NULL");
    memcpy(words, &source, sizeof source);
    return node_record(&(node_spec){
        .op = OP_DATA, .dtype = dtype, .shape = shape, .parameters = {words, COUNT_OF(words)}});
}

fr_array *fr_lazy_load(fr_source source, fr_ints shape, fr_dtype dtype) {
    fr_array *a = record_load(source, shape, dtype);
    if (node_state_of(a) == NODE_LAZY) {
        a->op = OP_LOAD; /* only now does it own the source */
    } else if (source.release) {
        source.release(source.context);
    }
    return a;
}

/* ---- Constants ---- */

static scalar float32_as(f32 value, fr_dtype dtype) {
    scalar result = {0};
    result.f32 = dtype == FR_FLOAT16    ? narrow_f16(value)
                 : dtype == FR_BFLOAT16 ? narrow_bf16(value)
                                        : value;
    return result;
}

static scalar integer_as(i64 value, fr_dtype dtype) {
    scalar result = {0};
    switch (dtype) {
    case FR_BOOL: result.i32 = value != 0; break;
    case FR_UINT8: result.u32 = narrow_u8((u32)value); break;
    case FR_UINT16: result.u32 = narrow_u16((u32)value); break;
    case FR_INT8: result.i32 = narrow_i8((i32)value); break;
    case FR_INT16: result.i32 = narrow_i16((i32)value); break;
    case FR_UINT32:
    case FR_INT32: result.u32 = (u32)value; break;
    case FR_UINT64:
    case FR_INT64: result.i64 = value; break;
    case FR_FLOAT64: result.f64 = (f64)value; break;
    default: return float32_as((f32)value, dtype);
    }
    return result;
}

static scalar real_as(f64 value, fr_dtype dtype) {
    if (dtype == FR_FLOAT64) return (scalar){.f64 = value};
    if (dtype_is_inexact(dtype)) return float32_as((f32)value, dtype);
    switch (dtype) {
    case FR_BOOL: return integer_as(value != 0, dtype);
    case FR_UINT32: return integer_as(cast_f64_to_u32(value), dtype);
    case FR_UINT64: return (scalar){.u64 = cast_f64_to_u64(value)};
    case FR_INT64: return integer_as(cast_f64_to_i64(value), dtype);
    default: return integer_as(cast_f64_to_i32(value), dtype);
    }
}

static fr_array *constant(scalar value, fr_dtype dtype, fr_ints shape) {
    return node_record(&(node_spec){
        .op = OP_CONSTANT, .dtype = dtype, .shape = shape, .parameters = {&value.i64, 1}});
}

static fr_array *weak_scalar(scalar value, scalar full, fr_dtype dtype) {
    fr_array *a = node_record(&(node_spec){
        .op = OP_CONSTANT, .dtype = dtype, .parameters = FR_INTS(value.i64, full.i64)});
    if (!node_failed(a)) a->weak = true;
    return a;
}

fr_array *fr_float(double value) {
    return weak_scalar(real_as(value, FR_FLOAT32), (scalar){.f64 = value}, FR_FLOAT32);
}

fr_array *fr_int(int64_t value) {
    fr_dtype dtype = value >= INT32_MIN && value <= INT32_MAX ? FR_INT32 : FR_INT64;
    return weak_scalar(integer_as(value, dtype), (scalar){.i64 = value}, dtype);
}

fr_array *weak_constant(fr_array *weak, fr_dtype dtype, fr_ints shape) {
    scalar full = {.i64 = node_parameters(weak)[1]};
    bool is_real = weak->dtype == FR_FLOAT32;
    return constant(is_real ? real_as(full.f64, dtype) : integer_as(full.i64, dtype), dtype, shape);
}

static fr_array *filled(const char *name, fr_ints shape, int64_t value, fr_dtype dtype) {
    int64_t size = 0;
    REQUIRE(check_dtype(name, dtype));
    REQUIRE(shape_size(name, shape, &size));
    return constant(integer_as(value, dtype), dtype, shape);
}

fr_array *fr_zeros(fr_ints shape, fr_dtype dtype) {
    return filled("zeros", shape, 0, dtype);
}

fr_array *fr_ones(fr_ints shape, fr_dtype dtype) {
    return filled("ones", shape, 1, dtype);
}

fr_array *fr_full(fr_ints shape, fr_array *value, fr_dtype dtype) {
    int64_t size = 0;
    REQUIRE(check_array("full", value));
    REQUIRE(check_dtype("full", dtype));
    REQUIRE(shape_size("full", shape, &size));
    REQUIRE(check_broadcast("full", node_shape(value), shape));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, conform(value, dtype, shape));
}

/* ---- Ranges ---- */

fr_array *iota(fr_ints shape) {
    return node_record(&(node_spec){.op = OP_IOTA, .dtype = FR_INT64, .shape = shape});
}

fr_array *positions_along(fr_ints shape, int axis) {
    int64_t strides[FR_MAX_RANK] = {0};
    strides[axis] = 1;
    return view(iota(FR_SHAPE(shape.data[axis])), shape, strides, 0);
}

fr_array *fr_arange_int64(int64_t start, int64_t stop, int64_t step) {
    if (step == 0) return REFUSE("arange: the step is zero");
    bool rises = step > 0, is_empty = rises ? stop <= start : stop >= start;
    u64 distance = rises ? (u64)stop - (u64)start : (u64)start - (u64)stop;
    u64 length = is_empty ? 0 : (distance - 1) / (rises ? (u64)step : -(u64)step) + 1;
    if (length > (u64)MAX_ELEMENTS)
        return REFUSE("arange: %" PRIu64 " elements are too many: the limit is 2^59", length);
    fr_scope scope = fr_scope_open();
    fr_array *steps = fr_multiply(iota(FR_SHAPE((int64_t)length)), fr_int(step));
    return fr_scope_close(scope, fr_add(fr_int(start), steps));
}

fr_array *fr_arange(double start, double stop, double step, fr_dtype dtype) {
    REQUIRE(check_dtype("arange", dtype));
    if (dtype == FR_BOOL) return REFUSE("arange: not defined for bool");
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step))
        return REFUSE("arange: start %g, stop %g and step %g must be finite", start, stop, step);
    if (step == 0) return REFUSE("arange: the step is zero");
    double length = fmax(ceil((stop - start) / step), 0);
    if (length > (double)MAX_ELEMENTS)
        return REFUSE("arange: %g elements are too many: the limit is 2^59", length);

    fr_dtype counting = dtype_is_integer(dtype) ? FR_INT64
                        : dtype == FR_FLOAT64   ? FR_FLOAT64
                                                : FR_FLOAT32;
    fr_scope scope = fr_scope_open();
    fr_array *values = fr_astype(iota(FR_SHAPE((int64_t)length)), counting);
    if (step != 1) values = fr_multiply(values, fr_astype(fr_float(step), counting));
    /* Added even if it is zero, so that a range that moves from call to call keeps its plan. */
    values = fr_add(fr_astype(fr_float(start), counting), values);
    return fr_scope_close(scope, fr_astype(values, dtype));
}
