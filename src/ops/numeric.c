/* Element-wise ops that are composed of the scalar functions. */
#include "ops/ops.h"

#include <float.h>
#include <math.h>

fr_array *fr_clip(fr_array *a, fr_array *low, fr_array *high) {
    REQUIRE(check_array("clip", a));
    if (!low && !high) return REFUSE("clip: there is neither a lower nor an upper bound");
    fr_scope scope = fr_scope_open();
    if (low) a = fr_maximum(a, low);
    return fr_scope_close(scope, high ? fr_minimum(a, high) : a);
}

fr_array *fr_reciprocal(fr_array *a) {
    REQUIRE(check_array("reciprocal", a));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_divide(fr_int(1), a));
}

static fr_array *times(const char *name, fr_array *a, double factor) {
    REQUIRE(check_array(name, a));
    fr_scope scope = fr_scope_open();
    fr_array *product = fr_multiply(fr_astype(a, working_type(a->dtype)), fr_float(factor));
    return fr_scope_close(scope, fr_astype(product, inexact_type(a->dtype)));
}

fr_array *fr_degrees(fr_array *a) {
    return times("degrees", a, 180 / M_PI);
}

fr_array *fr_radians(fr_array *a) {
    return times("radians", a, M_PI / 180);
}

fr_array *fr_trunc(fr_array *a) {
    REQUIRE(check_real("trunc", a));
    if (!dtype_is_inexact(a->dtype)) return pass_through(a);
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_where(fr_less(a, fr_int(0)), fr_ceil(a), fr_floor(a)));
}

/* In integers throughout, as float32 would lose digits. The caller has a scope open. */
static fr_array *round_integers(fr_array *a, int zeros) {
    if (zeros > 18) return fr_multiply(a, fr_zeros(FR_NONE, a->dtype));
    int64_t unit = 1;
    while (zeros--) unit *= 10;
    fr_array *below, *rest;
    fr_divmod(a->dtype == FR_UINT64 ? a : fr_astype(a, FR_INT64), fr_int(unit), &below, &rest);
    fr_array *odd = fr_bitwise_and(below, fr_int(1));
    fr_array *up = fr_greater(fr_add(rest, odd), fr_int(unit / 2));
    return fr_multiply(fr_add(below, up), fr_int(unit));
}

static fr_array *round_floats(fr_array *a, int decimals) {
    fr_array *x = fr_astype(a, working_type(a->dtype));
    fr_array *scale = fr_float(pow(10, fabs((double)decimals)));
    if (decimals < 0) {
        fr_array *units = fr_round(fr_divide(x, scale));
        return fr_where(fr_equal(units, fr_int(0)), units, fr_multiply(units, scale));
    }
    fr_array *scaled = fr_multiply(x, scale); /* if it overflows, there were no such digits */
    return fr_where(fr_isfinite(scaled), fr_divide(fr_round(scaled), scale), x);
}

fr_array *fr_round_to(fr_array *a, int decimals) {
    REQUIRE(check_array("round", a));
    bool is_exact = !dtype_is_inexact(a->dtype);
    if (!decimals || (is_exact && decimals > 0)) return fr_round(a);
    fr_scope scope = fr_scope_open();
    fr_array *result =
        is_exact ? round_integers(a, -MAX(decimals, -INT32_MAX)) : round_floats(a, decimals);
    return fr_scope_close(scope, fr_astype(result, a->dtype));
}

fr_array *fr_diff(fr_array *a, int64_t order, int axis) {
    REQUIRE(check_array("diff", a));
    REQUIRE(check_axis("diff", axis, a->rank, &axis));
    if (order < 0) return REFUSE("diff: the order %" PRId64 " is negative", order);
    if (order >= fr_dim(a, axis)) return fr_slice_axis(a, axis, 0, 0);
    fr_scope scope = fr_scope_open();
    while (order-- && !node_failed(a))
        a = fr_subtract(fr_slice_axis(a, axis, 1, INT64_MAX), fr_slice_axis(a, axis, 0, -1));
    return fr_scope_close(scope, a);
}

/* ---- Infinities ---- */

static fr_array *equals_infinity(const char *name, fr_array *a, double infinity) {
    REQUIRE(check_real(name, a));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_equal(a, fr_float(infinity)));
}

fr_array *fr_isposinf(fr_array *a) {
    return equals_infinity("isposinf", a, INFINITY);
}

fr_array *fr_isneginf(fr_array *a) {
    return equals_infinity("isneginf", a, -INFINITY);
}

fr_array *fr_isinf(fr_array *a) {
    REQUIRE(check_array("isinf", a));
    fr_scope scope = fr_scope_open();
    fr_array *infinite = fr_equal(fr_abs(a), fr_float(INFINITY));
    /* The magnitude of a finite complex number may overflow. */
    if (a->dtype == FR_COMPLEX64)
        infinite = fr_logical_and(infinite, fr_logical_not(fr_isfinite(a)));
    return fr_scope_close(scope, infinite);
}

fr_array *fr_isfinite(fr_array *a) {
    REQUIRE(check_array("isfinite", a));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_equal(fr_subtract(a, a), fr_int(0)));
}

static fr_array *finite_value(double value, fr_dtype dtype) {
    double largest = dtype == FR_FLOAT16    ? 0x1.ffcp15
                     : dtype == FR_BFLOAT16 ? 0x1.fep127
                     : dtype == FR_FLOAT32  ? FLT_MAX
                                            : DBL_MAX;
    return fr_float(isinf(value) ? copysign(largest, value) : value);
}

fr_array *fr_nan_to_num(fr_array *a, double nan, double posinf, double neginf) {
    REQUIRE(check_real("nan_to_num", a));
    if (!dtype_is_inexact(a->dtype)) return pass_through(a);
    fr_scope scope = fr_scope_open();
    fr_array *result = fr_where(fr_isnan(a), fr_float(nan), a);
    result = fr_where(fr_isposinf(a), finite_value(posinf, a->dtype), result);
    return fr_scope_close(scope, fr_where(fr_isneginf(a), finite_value(neginf, a->dtype), result));
}

/* ---- Comparing ---- */

fr_array *fr_isclose(fr_array *a, fr_array *b, double rtol, double atol, bool equal_nan) {
    REQUIRE(check_arrays("isclose", (fr_array *[]){a, b}, 2));
    dims shape = dims_of(node_shape(a));
    REQUIRE(broadcast_shapes("isclose", &shape, node_shape(b)));
    fr_dtype dtype = result_type(a, b), wide = working_type(dtype);
    fr_scope scope = fr_scope_open();
    fr_array *same = (equal_nan ? fr_nan_equal : fr_equal)(a, b);
    /* Integers are subtracted as such, as float32 may not tell them apart. */
    fr_array *distance = dtype_is_inexact(dtype)
                             ? fr_abs(fr_subtract(fr_astype(a, wide), fr_astype(b, wide)))
                             : fr_subtract(fr_astype(fr_maximum(a, b), FR_UINT64),
                                           fr_astype(fr_minimum(a, b), FR_UINT64));
    fr_array *allowed =
        fr_add(fr_multiply(fr_abs(fr_astype(b, wide)), fr_float(rtol)), fr_float(atol));
    fr_array *near = fr_logical_and(fr_less_equal(distance, allowed), fr_isfinite(distance));
    return fr_scope_close(scope, fr_logical_or(same, near));
}

fr_array *fr_allclose(fr_array *a, fr_array *b, double rtol, double atol, bool equal_nan) {
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_all(fr_isclose(a, b, rtol, atol, equal_nan), FR_NONE, false));
}

fr_array *fr_array_equal(fr_array *a, fr_array *b, bool equal_nan) {
    REQUIRE(check_arrays("array_equal", (fr_array *[]){a, b}, 2));
    if (!ints_equal(node_shape(a), node_shape(b))) return fr_zeros(FR_NONE, FR_BOOL);
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope,
                          fr_all((equal_nan ? fr_nan_equal : fr_equal)(a, b), FR_NONE, false));
}
