/* Arithmetic: element-wise functions, reductions and matrix products.
 *
 * Operands broadcast as in NumPy and combine in fr_promote_types' dtype. Integers wrap, and nothing
 * traps. A 16-bit float op computes in float32 and rounds its result once. Element-wise results
 * have the same bits whether or not they are fused. */
#ifndef FERRULE_MATH_H
#define FERRULE_MATH_H

#include <ferrule/array.h>

/* Anything nonzero is true. Integers wrap. A float becomes an integer by truncation, with NaN as 0,
 * saturating at the limits of a 32- or 64-bit target; smaller targets wrap from int32. A 16-bit
 * float is rounded from float32. Complex to real keeps the real part. */
FR_API fr_array *fr_astype(fr_array *a, fr_dtype dtype);

/* ---- One operand, of any dtype, which the result keeps ---- */

/* The absolute value of a complex number is float32. */
FR_API fr_array *fr_abs(fr_array *a);
/* Not for bool. */
FR_API fr_array *fr_negative(fr_array *a);
/* -1, 0, 1 or NaN; for complex numbers a / |a|. */
FR_API fr_array *fr_sign(fr_array *a);
FR_API fr_array *fr_square(fr_array *a);
/* Not for complex numbers. */
FR_API fr_array *fr_floor(fr_array *a);
FR_API fr_array *fr_ceil(fr_array *a);
/* To the nearest integer, with ties to even. */
FR_API fr_array *fr_round(fr_array *a);

/* ---- One operand; integers and bool give float32 ---- */

FR_API fr_array *fr_sqrt(fr_array *a);
FR_API fr_array *fr_rsqrt(fr_array *a);
FR_API fr_array *fr_exp(fr_array *a);
FR_API fr_array *fr_expm1(fr_array *a);
FR_API fr_array *fr_log(fr_array *a);
FR_API fr_array *fr_log2(fr_array *a);
FR_API fr_array *fr_log10(fr_array *a);
FR_API fr_array *fr_log1p(fr_array *a);
FR_API fr_array *fr_sin(fr_array *a);
FR_API fr_array *fr_cos(fr_array *a);
FR_API fr_array *fr_tan(fr_array *a);
FR_API fr_array *fr_arcsin(fr_array *a);
FR_API fr_array *fr_arccos(fr_array *a);
FR_API fr_array *fr_arctan(fr_array *a);
FR_API fr_array *fr_sinh(fr_array *a);
FR_API fr_array *fr_cosh(fr_array *a);
FR_API fr_array *fr_tanh(fr_array *a);
FR_API fr_array *fr_arcsinh(fr_array *a);
FR_API fr_array *fr_arccosh(fr_array *a);
FR_API fr_array *fr_arctanh(fr_array *a);
FR_API fr_array *fr_sigmoid(fr_array *a);
/* Not for complex numbers. */
FR_API fr_array *fr_erf(fr_array *a);
FR_API fr_array *fr_erfinv(fr_array *a);

/* ---- Two operands. On bool, they compute on 0 and 1 and the result is cast to bool. ---- */

FR_API fr_array *fr_add(fr_array *a, fr_array *b);
FR_API fr_array *fr_subtract(fr_array *a, fr_array *b);
FR_API fr_array *fr_multiply(fr_array *a, fr_array *b);
/* Integers and bool give float32. */
FR_API fr_array *fr_divide(fr_array *a, fr_array *b);
/* An integer to a negative power is 0, unless the base is 1 or -1. */
FR_API fr_array *fr_power(fr_array *a, fr_array *b);
/* NaN spreads. Complex numbers are ordered by real part, then by imaginary part. */
FR_API fr_array *fr_maximum(fr_array *a, fr_array *b);
FR_API fr_array *fr_minimum(fr_array *a, fr_array *b);

/* As Python's // and %, for real dtypes. An integer divisor of zero gives 0. */
FR_API fr_array *fr_floor_divide(fr_array *a, fr_array *b);
FR_API fr_array *fr_remainder(fr_array *a, fr_array *b);
FR_API void fr_divmod(fr_array *a, fr_array *b, fr_array **quotient, fr_array **remainder);

/* For real dtypes; integers and bool give float32. */
FR_API fr_array *fr_arctan2(fr_array *a, fr_array *b);
FR_API fr_array *fr_logaddexp(fr_array *a, fr_array *b);

/* ---- Comparisons and logic, which give bool ---- */

FR_API fr_array *fr_equal(fr_array *a, fr_array *b);
FR_API fr_array *fr_not_equal(fr_array *a, fr_array *b);
FR_API fr_array *fr_less(fr_array *a, fr_array *b);
FR_API fr_array *fr_less_equal(fr_array *a, fr_array *b);
FR_API fr_array *fr_greater(fr_array *a, fr_array *b);
FR_API fr_array *fr_greater_equal(fr_array *a, fr_array *b);
/* As fr_equal, but NaN equals NaN. */
FR_API fr_array *fr_nan_equal(fr_array *a, fr_array *b);
FR_API fr_array *fr_isnan(fr_array *a);
FR_API fr_array *fr_logical_not(fr_array *a);
FR_API fr_array *fr_logical_and(fr_array *a, fr_array *b);
FR_API fr_array *fr_logical_or(fr_array *a, fr_array *b);
FR_API fr_array *fr_logical_xor(fr_array *a, fr_array *b);

/* `a` where `condition` is nonzero, and `b` elsewhere. */
FR_API fr_array *fr_where(fr_array *condition, fr_array *a, fr_array *b);

FR_API fr_array *fr_isinf(fr_array *a);
FR_API fr_array *fr_isfinite(fr_array *a);
/* For real dtypes. */
FR_API fr_array *fr_isposinf(fr_array *a);
FR_API fr_array *fr_isneginf(fr_array *a);

/* Whether |a - b| <= atol + rtol * |b|, or they are equal infinities; fr_allclose for all at once.
 */
FR_API fr_array *fr_isclose(fr_array *a, fr_array *b, double rtol, double atol, bool equal_nan);
FR_API fr_array *fr_allclose(fr_array *a, fr_array *b, double rtol, double atol, bool equal_nan);

/* Whether the shapes and all the values are equal. */
FR_API fr_array *fr_array_equal(fr_array *a, fr_array *b, bool equal_nan);

/* ---- Composed of the above ---- */

/* Either bound may be NULL, but not both. */
FR_API fr_array *fr_clip(fr_array *a, fr_array *low, fr_array *high);
FR_API fr_array *fr_reciprocal(fr_array *a);
FR_API fr_array *fr_degrees(fr_array *a);
FR_API fr_array *fr_radians(fr_array *a);
FR_API fr_array *fr_trunc(fr_array *a);

/* To a multiple of 10^-decimals, with ties to even. */
FR_API fr_array *fr_round_to(fr_array *a, int decimals);

/* Replaces NaN and the infinities of a real array. An infinite replacement, such as INFINITY,
 * stands for the dtype's finite value that is nearest to it. */
FR_API fr_array *fr_nan_to_num(fr_array *a, double nan, double posinf, double neginf);

/* The differences of neighbours along `axis`, taken `order` times. */
FR_API fr_array *fr_diff(fr_array *a, int64_t order, int axis);

/* ---- Bits, for integers and bool ---- */

FR_API fr_array *fr_bitwise_invert(fr_array *a);
FR_API fr_array *fr_bitwise_and(fr_array *a, fr_array *b);
FR_API fr_array *fr_bitwise_or(fr_array *a, fr_array *b);
FR_API fr_array *fr_bitwise_xor(fr_array *a, fr_array *b);
/* A count that is negative, or the width or more, shifts every bit out. Signed values shift right
 * arithmetically. Two bool operands give uint8. */
FR_API fr_array *fr_left_shift(fr_array *a, fr_array *b);
FR_API fr_array *fr_right_shift(fr_array *a, fr_array *b);

/* ---- Reductions over `axes`, or over all axes for FR_NONE ---- */

/* 16-bit floats accumulate in float32. Bool and integers under 32 bits give int32, or uint32 if
 * they are unsigned. */
FR_API fr_array *fr_sum(fr_array *a, fr_ints axes, bool keepdims);
FR_API fr_array *fr_prod(fr_array *a, fr_ints axes, bool keepdims);
/* NaN spreads. An empty axis is an error. */
FR_API fr_array *fr_max(fr_array *a, fr_ints axes, bool keepdims);
FR_API fr_array *fr_min(fr_array *a, fr_ints axes, bool keepdims);
/* These give bool. */
FR_API fr_array *fr_all(fr_array *a, fr_ints axes, bool keepdims);
FR_API fr_array *fr_any(fr_array *a, fr_ints axes, bool keepdims);
/* Integers and bool give float32; 16-bit floats compute in float32 and round once. */
FR_API fr_array *fr_mean(fr_array *a, fr_ints axes, bool keepdims);
/* The same, for real dtypes. */
FR_API fr_array *fr_logsumexp(fr_array *a, fr_ints axes, bool keepdims);
FR_API fr_array *fr_softmax(fr_array *a, fr_ints axes);

/* The sum of squared distances from the mean, over the count less `ddof`; and its square root. The
 * dtype is as for fr_mean, or float32 for complex numbers. */
FR_API fr_array *fr_var(fr_array *a, fr_ints axes, bool keepdims, int64_t ddof);
FR_API fr_array *fr_std(fr_array *a, fr_ints axes, bool keepdims, int64_t ddof);
/* As int32. */
FR_API fr_array *fr_count_nonzero(fr_array *a, fr_ints axes, bool keepdims);

/* The uint32 position of the first extreme along `axis`, for real dtypes. NaN wins. */
FR_API fr_array *fr_argmax(fr_array *a, int axis, bool keepdims);
FR_API fr_array *fr_argmin(fr_array *a, int axis, bool keepdims);

/* ---- Matrix products ---- */

/* NumPy's matmul, for every dtype: batch axes broadcast, and a vector gains an axis for the
 * product. 16-bit floats accumulate in float32, and float32 is never narrowed. */
FR_API fr_array *fr_matmul(fr_array *a, fr_array *b);

/* alpha * (a @ b) + beta * c, rounded once to the promoted dtype, which must be a float or complex
 * one. `c` broadcasts to the product's shape. */
FR_API fr_array *fr_addmm(fr_array *c, fr_array *a, fr_array *b, double alpha, double beta);

/* NumPy's products of the same names. */
FR_API fr_array *fr_inner(fr_array *a, fr_array *b);
FR_API fr_array *fr_outer(fr_array *a, fr_array *b);
FR_API fr_array *fr_kron(fr_array *a, fr_array *b);
FR_API fr_array *fr_tensordot(fr_array *a, fr_array *b, fr_ints a_axes, fr_ints b_axes);

/* NumPy's einsum, for up to 64 operands. They are contracted two at a time, each time the pair that
 * leaves the least to be stored. */
FR_API fr_array *fr_einsum(const char *subscripts, fr_array *const *operands, size_t count);

/* The products of the matrices of `a` and `b` that the indices pick, by row-major position in their
 * batches. The indices broadcast together; NULL picks each matrix in turn. */
FR_API fr_array *fr_gather_mm(fr_array *a, fr_array *b, fr_array *a_indices, fr_array *b_indices);

#endif
