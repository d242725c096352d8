/* Reductions, and the functions that are composed of them. */
#include "ops/ops.h"

#include <math.h>

typedef struct reduced_axes {
    uint32_t mask;
    int64_t length; /* how many elements make one result */
    dims shape;     /* of the result */
} reduced_axes;

static fr_status parse_axes(const char *name, const fr_array *a, fr_ints axes, bool keepdims,
                            reduced_axes *r) {
    *r = (reduced_axes){.length = 1};
    TRY(check_array(name, a));
    TRY(check_axes(name, axes, a->rank, &r->mask, NULL));
    if (!axes.data) r->mask = (1U << a->rank) - 1;
    for (int i = 0; i < a->rank; i++) {
        bool reduced = r->mask >> i & 1;
        if (reduced) r->length *= fr_dim(a, i);
        if (!reduced || keepdims) r->shape.data[r->shape.count++] = reduced ? 1 : fr_dim(a, i);
    }
    return FR_OK;
}

static fr_dtype reduced_type(reduction kind, fr_dtype dtype) {
    if (kind == REDUCE_ARGMAX || kind == REDUCE_ARGMIN) return FR_UINT32;
    bool accumulates = kind == REDUCE_SUM || kind == REDUCE_PROD;
    return accumulates && !dtype_is_inexact(dtype) ? dtypes[dtype].register_type : dtype;
}

static fr_array *reduce(const char *name, reduction kind, fr_array *a, fr_ints axes,
                        bool keepdims) {
    reduced_axes r;
    REQUIRE(parse_axes(name, a, axes, keepdims, &r));
    fr_ints shape = ints_of(&r.shape);
    fr_dtype dtype = reduced_type(kind, a->dtype);
    if (r.length > 1)
        return node_record(&(node_spec){.op = OP_REDUCE,
                                        .dtype = dtype,
                                        .code = kind,
                                        .shape = shape,
                                        .parameters = FR_INTS(r.mask),
                                        .inputs = &a,
                                        .input_count = 1});
    if (!r.length && kind == REDUCE_SUM) return fr_zeros(shape, dtype);
    if (!r.length && kind == REDUCE_PROD) return fr_ones(shape, dtype);
    if (!r.length)
        return REFUSE("%s: cannot reduce over an empty axis of shape %s", name,
                      shape_to_text(node_shape(a)).text);
    fr_scope scope = fr_scope_open();
    fr_array *only = reshaped(a, shape);
    /* The position is 0, but computed from `a` so that an error met there reaches it. */
    if (kind == REDUCE_ARGMAX || kind == REDUCE_ARGMIN) only = fr_less(only, only);
    return fr_scope_close(scope, fr_astype(only, dtype));
}

fr_array *fr_sum(fr_array *a, fr_ints axes, bool keepdims) {
    return reduce("sum", REDUCE_SUM, a, axes, keepdims);
}

fr_array *fr_prod(fr_array *a, fr_ints axes, bool keepdims) {
    return reduce("prod", REDUCE_PROD, a, axes, keepdims);
}

fr_array *fr_max(fr_array *a, fr_ints axes, bool keepdims) {
    return reduce("max", REDUCE_MAX, a, axes, keepdims);
}

fr_array *fr_min(fr_array *a, fr_ints axes, bool keepdims) {
    return reduce("min", REDUCE_MIN, a, axes, keepdims);
}

static fr_array *truth(const char *name, reduction kind, fr_array *a, fr_ints axes, bool keepdims) {
    reduced_axes r;
    REQUIRE(parse_axes(name, a, axes, keepdims, &r));
    if (!r.length) return (kind == REDUCE_MIN ? fr_ones : fr_zeros)(ints_of(&r.shape), FR_BOOL);
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, reduce(name, kind, fr_astype(a, FR_BOOL), axes, keepdims));
}

fr_array *fr_all(fr_array *a, fr_ints axes, bool keepdims) {
    return truth("all", REDUCE_MIN, a, axes, keepdims);
}

fr_array *fr_any(fr_array *a, fr_ints axes, bool keepdims) {
    return truth("any", REDUCE_MAX, a, axes, keepdims);
}

static fr_array *position(const char *name, reduction kind, fr_array *a, int axis, bool keepdims) {
    REQUIRE(check_real(name, a));
    if (fr_dim(a, axis) > UINT32_MAX)
        return REFUSE("%s: positions along an axis of length %" PRId64 " do not fit in uint32",
                      name, fr_dim(a, axis));
    return reduce(name, kind, a, FR_AXES(axis), keepdims);
}

fr_array *fr_argmax(fr_array *a, int axis, bool keepdims) {
    return position("argmax", REDUCE_ARGMAX, a, axis, keepdims);
}

fr_array *fr_argmin(fr_array *a, int axis, bool keepdims) {
    return position("argmin", REDUCE_ARGMIN, a, axis, keepdims);
}

/* ---- Composites ---- */

fr_array *fr_mean(fr_array *a, fr_ints axes, bool keepdims) {
    reduced_axes r;
    REQUIRE(parse_axes("mean", a, axes, keepdims, &r));
    fr_scope scope = fr_scope_open();
    fr_array *total = fr_sum(fr_astype(a, working_type(a->dtype)), axes, keepdims);
    fr_array *mean = fr_divide(total, fr_int(r.length));
    return fr_scope_close(scope, fr_astype(mean, inexact_type(a->dtype)));
}

fr_array *fr_logsumexp(fr_array *a, fr_ints axes, bool keepdims) {
    reduced_axes r;
    REQUIRE(check_real("logsumexp", a));
    REQUIRE(parse_axes("logsumexp", a, axes, keepdims, &r));
    fr_dtype dtype = inexact_type(a->dtype);
    fr_scope scope = fr_scope_open();
    if (!r.length)
        return fr_scope_close(scope, fr_full(ints_of(&r.shape), fr_float(-INFINITY), dtype));
    fr_array *x = fr_astype(a, working_type(dtype));
    fr_array *top = fr_max(x, axes, true);
    /* Subtracting an infinite maximum would give NaN. */
    top = fr_where(fr_less(fr_abs(top), fr_float(INFINITY)), top, fr_int(0));
    fr_array *result = fr_add(fr_log(fr_sum(fr_exp(fr_subtract(x, top)), axes, true)), top);
    return fr_scope_close(scope, reshaped(fr_astype(result, dtype), ints_of(&r.shape)));
}

fr_array *fr_softmax(fr_array *a, fr_ints axes) {
    reduced_axes r;
    REQUIRE(check_real("softmax", a));
    REQUIRE(parse_axes("softmax", a, axes, true, &r));
    fr_dtype dtype = inexact_type(a->dtype);
    if (!r.length) return fr_astype(a, dtype);
    fr_scope scope = fr_scope_open();
    fr_array *x = fr_astype(a, working_type(dtype));
    fr_array *weights = fr_exp(fr_subtract(x, fr_max(x, axes, true)));
    fr_array *scale = fr_divide(fr_int(1), fr_sum(weights, axes, true));
    return fr_scope_close(scope, fr_astype(fr_multiply(weights, scale), dtype));
}

static fr_array *spread(const char *name, fr_array *a, fr_ints axes, bool keepdims, int64_t ddof,
                        bool root) {
    reduced_axes r;
    REQUIRE(parse_axes(name, a, axes, keepdims, &r));
    bool is_complex = a->dtype == FR_COMPLEX64;
    fr_scope scope = fr_scope_open();
    fr_array *x = fr_astype(a, working_type(a->dtype));
    fr_array *distance = fr_subtract(x, fr_mean(x, axes, true));
    fr_array *total = fr_sum(fr_square(is_complex ? fr_abs(distance) : distance), axes, keepdims);
    fr_array *result = fr_divide(total, fr_float(fmax((double)r.length - (double)ddof, 0)));
    if (root) result = fr_sqrt(result);
    return fr_scope_close(scope, is_complex ? result : fr_astype(result, inexact_type(a->dtype)));
}

fr_array *fr_var(fr_array *a, fr_ints axes, bool keepdims, int64_t ddof) {
    return spread("var", a, axes, keepdims, ddof, false);
}

fr_array *fr_std(fr_array *a, fr_ints axes, bool keepdims, int64_t ddof) {
    return spread("std", a, axes, keepdims, ddof, true);
}

fr_array *fr_count_nonzero(fr_array *a, fr_ints axes, bool keepdims) {
    REQUIRE(check_array("count_nonzero", a));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(
        scope, reduce("count_nonzero", REDUCE_SUM, fr_astype(a, FR_BOOL), axes, keepdims));
}
