/* Arrays that are a formula of their positions. */
#include "ops/ops.h"

#include <math.h>

fr_array *diagonal_numbers(fr_ints shape) {
    return fr_subtract(positions_along(shape, shape.count - 1),
                       positions_along(shape, shape.count - 2));
}

static fr_array *band(const char *name, function_id test, fr_ints shape, int64_t k,
                      fr_dtype dtype) {
    int64_t size = 0;
    REQUIRE(check_dtype(name, dtype));
    REQUIRE(shape_size(name, shape, &size));
    fr_scope scope = fr_scope_open();
    fr_array *diagonals = diagonal_numbers(shape);
    fr_array *inside = (test == FN_EQUAL ? fr_equal : fr_less_equal)(diagonals, fr_int(k));
    return fr_scope_close(scope, fr_astype(inside, dtype));
}

fr_array *fr_eye(int64_t rows, int64_t columns, int64_t k, fr_dtype dtype) {
    return band("eye", FN_EQUAL, FR_SHAPE(rows, columns), k, dtype);
}

fr_array *fr_tri(int64_t rows, int64_t columns, int64_t k, fr_dtype dtype) {
    return band("tri", FN_LESS_EQUAL, FR_SHAPE(rows, columns), k, dtype);
}

fr_array *fr_linspace(double start, double stop, int64_t count, bool endpoint, fr_dtype dtype) {
    int64_t size = 0;
    REQUIRE(check_dtype("linspace", dtype));
    REQUIRE(shape_size("linspace", FR_SHAPE(count), &size));
    int64_t steps = MAX(count - endpoint, 1);
    /* Truncation would turn float32's rounding into whole steps. */
    fr_dtype counting = dtype == FR_FLOAT64 || dtype_is_integer(dtype) ? FR_FLOAT64 : FR_FLOAT32;
    fr_scope scope = fr_scope_open();
    fr_array *i = iota(FR_SHAPE(count));
    fr_array *offsets =
        fr_multiply(fr_astype(i, counting), fr_float(stop / (double)steps - start / (double)steps));
    fr_array *values =
        fr_where(fr_equal(i, fr_int(steps)), fr_float(stop), fr_add(offsets, fr_float(start)));
    return fr_scope_close(scope, fr_astype(values, dtype));
}

/* From -1 to 1 across a window. The caller has a scope open. */
static fr_array *across(const char *name, int64_t length) {
    int64_t size = 0;
    REQUIRE(shape_size(name, FR_SHAPE(length), &size));
    fr_array *twice =
        fr_subtract(fr_multiply(iota(FR_SHAPE(length)), fr_int(2)), fr_int(length - 1));
    return fr_divide(twice, fr_int(MAX(length - 1, 1)));
}

fr_array *fr_bartlett(int64_t length) {
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_subtract(fr_int(1), fr_abs(across("bartlett", length))));
}

static fr_array *cosine_window(const char *name, int64_t length, double first, double second) {
    fr_scope scope = fr_scope_open();
    fr_array *angle = fr_multiply(across(name, length), fr_float(M_PI));
    fr_array *sum =
        fr_add(fr_float(1 - first - second), fr_multiply(fr_cos(angle), fr_float(first)));
    if (second != 0) sum = fr_add(sum, fr_multiply(fr_cos(fr_add(angle, angle)), fr_float(second)));
    return fr_scope_close(scope, sum);
}

fr_array *fr_blackman(int64_t length) {
    return cosine_window("blackman", length, 0.5, 0.08);
}

fr_array *fr_hamming(int64_t length) {
    return cosine_window("hamming", length, 0.46, 0);
}

fr_array *fr_hanning(int64_t length) {
    return cosine_window("hanning", length, 0.5, 0);
}
