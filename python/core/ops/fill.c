/* Rows for arrays that are filled with one value or with a range. */
#include "table.h"

OP("zeros(shape: Ints, dtype: Dtype | None = float32, *, stream)", "An array of zeros.",
   .aliases = "empty") {
    return fr_zeros(v[0].ints, v[1].dtype);
}

OP("ones(shape: Ints, dtype: Dtype | None = float32, *, stream)", "An array of ones.") {
    return fr_ones(v[0].ints, v[1].dtype);
}

OP("full(shape: Ints, vals: ArrayLike, dtype: Dtype | None = None, *, stream)",
   "`vals`, broadcast to `shape`.") {
    return fr_full(v[0].ints, v[1].array, dtype_or(v[2], fr_dtype_of(v[1].array)));
}

OP("zeros_like(a: array, /, dtype: Dtype | None = None, *, stream)",
   "Zeros in the shape, and by default the dtype, of `a`.", .aliases = "empty_like") {
    return fr_zeros(fr_shape(v[0].array), dtype_or(v[1], fr_dtype_of(v[0].array)));
}

OP("ones_like(a: array, /, dtype: Dtype | None = None, *, stream)",
   "Ones in the shape, and by default the dtype, of `a`.") {
    return fr_ones(fr_shape(v[0].array), dtype_or(v[1], fr_dtype_of(v[0].array)));
}

OP("full_like(a: array, vals: ArrayLike, dtype: Dtype | None = None, *, stream)",
   "`vals` in the shape, and by default the dtype, of `a`.") {
    return fr_full(fr_shape(v[0].array), v[1].array, dtype_or(v[2], fr_dtype_of(v[0].array)));
}

/* The dtype in which the bounds and the step combine as Python numbers. */
static fr_dtype range_dtype(const argument *v) {
    fr_dtype dtype = FR_INT32;
    for (int i = 0; i < 3; i++) {
        PyObject *number = v[i].object;
        if (!number) continue;
        if (is_array(number) ? dtype_in(fr_dtype_of(peek(number)), INEXACT_DTYPES)
                             : !PyIndex_Check(number))
            return FR_FLOAT32;
        if (v[i].real < INT32_MIN || v[i].real > INT32_MAX) dtype = FR_INT64;
    }
    return dtype;
}

/* For integers that a double may not hold. */
static fr_array *long_range(const argument *v, fr_dtype dtype) {
    int64_t numbers[] = {0, 0, 1};
    for (int i = 0; i < 3; i++)
        if (v[i].object && !integer_from(v[i].object, &numbers[i || v[1].object ? i : 1]))
            return NULL;
    return fr_astype(fr_arange_int64(numbers[0], numbers[1], numbers[2]), dtype);
}

OP("arange(start: float | None = None, stop: float | None = None, step: float | None = None, "
   "dtype: Dtype | None = None, *, stream)",
   "start, start + step and so on, short of `stop`. One bound alone is the stop.") {
    if (!v[0].object && !v[1].object)
        return (void *)PyErr_Format(PyExc_TypeError, "arange() is missing the argument 'stop'");
    fr_dtype natural = range_dtype(v), dtype = dtype_or(v[3], natural);
    if (natural == FR_INT64 && dtype_in(dtype, INTEGER_DTYPES)) return long_range(v, dtype);
    double start = v[1].object ? v[0].real : 0, stop = v[1].object ? v[1].real : v[0].real;
    return fr_arange(start, stop, v[2].object ? v[2].real : 1, dtype);
}
