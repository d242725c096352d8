/* The reference for element-wise ops: the C library in long double, and the error each op may have.
 *
 * Integers, comparisons, + - * / and sqrt are exact. The other bounds are in units in the last
 * place and hold on every device: where OpenCL 1.2 has the function, the bound is OpenCL's. */
#include "support/reference.h"

/* Of the larger part of the result. */
enum { COMPLEX_ULPS = 8 };

static estimate exactly(number value) {
    return (estimate){.value = value};
}

static const estimate anything = {.error = INFINITY};

/* ---- Integers and bool ---- */

static uint64_t integer_power(number base, number exponent) {
    uint64_t result = 1, square = to_bits(base), n = to_bits(exponent);
    if (creall(exponent) < 0 && base != 1 && base != -1) return 0;
    for (; n; n >>= 1, square *= square)
        if (n & 1) result *= square;
    return result;
}

static uint64_t integer_op(op o, fr_dtype dtype, number a, number b) {
    __int128 x = (__int128)creall(a), y = (__int128)creall(b);
    __int128 quotient = y ? x / y - (x % y != 0 && (x < 0) != (y < 0)) : 0;
    int shift = y < 0 || y > 64 ? 64 : (int)y;
    switch (o) {
    case OP_abs: return (uint64_t)(x < 0 ? -x : x);
    case OP_negative: return (uint64_t)-x;
    case OP_sign: return (uint64_t)((x > 0) - (x < 0));
    case OP_square: return (uint64_t)x * (uint64_t)x;
    case OP_add: return (uint64_t)(x + y);
    case OP_subtract: return (uint64_t)(x - y);
    case OP_multiply: return (uint64_t)x * (uint64_t)y;
    case OP_power: return integer_power(a, b);
    case OP_floor_divide: return (uint64_t)quotient;
    case OP_remainder: return y ? (uint64_t)(x - quotient * y) : 0;
    case OP_logical_not: return !x;
    case OP_bitwise_invert: return dtype == FR_BOOL ? !x : ~(uint64_t)x;
    case OP_logical_and:
    case OP_bitwise_and: return (uint64_t)(x & y);
    case OP_logical_or:
    case OP_bitwise_or: return (uint64_t)(x | y);
    case OP_logical_xor:
    case OP_bitwise_xor: return (uint64_t)(x ^ y);
    case OP_left_shift: return shift == 64 ? 0 : (uint64_t)x << shift;
    case OP_right_shift: return (uint64_t)(x >> shift);
    default: return (uint64_t)x; /* floor, ceil, round */
    }
}

/* ---- Functions that the C library lacks ---- */

static real real_erfinv(real y) {
    if (!(fabsl(y) < 1)) return fabsl(y) == 1 ? y * INFINITY : NAN;
    real x = 0, size = fabsl(y);
    for (int i = 0; i < 64; i++) { /* Newton's method, from below */
        real residual = size < 0.5 ? size - erfl(x) : erfcl(x) - (1 - size);
        real change = residual * expl(x * x) * sqrtl(M_PIl) / 2;
        x += change;
        if (change <= x * DBL_EPSILON / 16) break;
    }
    return copysignl(x, y);
}

static real real_rsqrt(real x) {
    return 1 / sqrtl(x);
}

static real real_sigmoid(real x) {
    return 1 / (1 + expl(-x));
}

static const struct {
    real (*of_real)(real);
    number (*of_complex)(number);
    int ulps; /* of the real function */
} library[OP_COUNT] = {
    [OP_sqrt] = {sqrtl, csqrtl, 0},
    [OP_rsqrt] = {real_rsqrt, NULL, 2},
    [OP_exp] = {expl, cexpl, 3},
    [OP_expm1] = {expm1l, NULL, 3},
    [OP_log] = {logl, clogl, 3},
    [OP_log2] = {log2l, NULL, 3},
    [OP_log10] = {log10l, NULL, 3},
    [OP_log1p] = {log1pl, NULL, 2},
    [OP_sin] = {sinl, csinl, 4},
    [OP_cos] = {cosl, ccosl, 4},
    [OP_tan] = {tanl, ctanl, 5},
    [OP_arcsin] = {asinl, casinl, 4},
    [OP_arccos] = {acosl, cacosl, 4},
    [OP_arctan] = {atanl, catanl, 5},
    [OP_sinh] = {sinhl, csinhl, 4},
    [OP_cosh] = {coshl, ccoshl, 4},
    [OP_tanh] = {tanhl, ctanhl, 5},
    [OP_arcsinh] = {asinhl, casinhl, 4},
    [OP_arccosh] = {acoshl, cacoshl, 4},
    [OP_arctanh] = {atanhl, catanhl, 5},
    [OP_sigmoid] = {real_sigmoid, NULL, 5},
    [OP_erf] = {erfl, NULL, 16},
    [OP_erfinv] = {real_erfinv, NULL, 5},
};

/* ---- Real numbers ---- */

real last_place(real size, fr_dtype dtype) {
    return ldexpl(epsilon_of(dtype), ilogbl(fmaxl(fabsl(size), tiny_of(dtype))));
}

static estimate about(number value, real scale, real ulps, fr_dtype dtype) {
    if (!is_finite(value)) return exactly(value);
    return (estimate){.value = value, .error = ulps * last_place(scale, dtype)};
}

static estimate real_about(real value, int ulps, fr_dtype dtype) {
    return about(value, value, ulps, dtype);
}

static double python_remainder(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0) return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static estimate python_quotient(double a, double b, fr_dtype dtype) {
    if (b == 0) return exactly(a / b);
    real rest = fmod(a, b),
         quotient = roundl((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return exactly(copysign(0, a / b));
    if (fabsl(quotient) * epsilon_of(dtype) < 0.25) return exactly(quotient);
    return real_about(quotient, 2, dtype);
}

static estimate log_add_exp(real a, real b, fr_dtype dtype) {
    if (isnan(a) || isnan(b)) return exactly(NAN);
    if (isinf(a) || isinf(b)) return exactly(fmaxl(a, b) + 0); /* log(1) is +0 */
    real gap = fabsl(a - b), rest = log1pl(expl(-gap));
    return about(fmaxl(a, b) + rest, fabsl(fmaxl(a, b)) + rest * (1 + gap), 4, dtype);
}

/* A double has over twice a float's digits, so rounding these again to float does no harm. */
static estimate real_op(op o, fr_dtype dtype, double a, double b) {
    switch (o) {
    case OP_abs: return exactly(fabs(a));
    case OP_negative: return exactly(-a);
    case OP_sign: return exactly(isnan(a) ? a : (a > 0) - (a < 0));
    case OP_square: return exactly(a * a);
    case OP_floor: return exactly(floor(a));
    case OP_ceil: return exactly(ceil(a));
    case OP_round: return exactly(nearbyint(a));
    case OP_sqrt: return exactly(sqrt(a));
    case OP_add: return exactly(a + b);
    case OP_subtract: return exactly(a - b);
    case OP_multiply: return exactly(a * b);
    case OP_divide: return exactly(a / b);
    case OP_remainder: return exactly(python_remainder(a, b));
    case OP_floor_divide: return python_quotient(a, b, dtype);
    /* glibc's powl on x86 takes -inf to the power of -2^63 to be inf. */
    case OP_power: return real_about(isinf(a) ? pow(a, b) : powl(a, b), 16, dtype);
    case OP_arctan2: return real_about(atan2l(a, b), 6, dtype);
    case OP_logaddexp: return log_add_exp(a, b, dtype);
    default: return real_about(library[o].of_real(a), library[o].ulps, dtype);
    }
}

/* ---- Complex numbers ---- */

/* Where a part is infinite or NaN, C, NumPy and the devices differ on the other. */
static estimate complex_about(number value, real ulps) {
    if (!is_finite(rounded(value, FR_COMPLEX64))) return (estimate){value, .error = INFINITY};
    return about(value, fmaxl(fabsl(creall(value)), fabsl(cimagl(value))), ulps, FR_COMPLEX64);
}

/* exp(b * log(a)) magnifies the error of its argument, up to losing every digit. */
static estimate complex_power(number a, number b) {
    if (b == 0) return exactly(1);
    if (a == 0) return complex_about(creall(b) > 0 ? 0 : NAN, 0);
    real ulps = COMPLEX_ULPS * (1 + cabsl(b) * (1 + cabsl(clogl(a))));
    return ulps < 0x1p20 ? complex_about(cpowl(a, b), ulps) : anything;
}

static number complex_function(op o, number a, number b) {
    switch (o) {
    case OP_abs: return cabsl(a);
    case OP_sign: return a == 0 ? 0 : a / cabsl(a);
    case OP_square: return a * a;
    case OP_multiply: return a * b;
    case OP_divide: return a / b;
    case OP_rsqrt: return 1 / csqrtl(a);
    case OP_expm1: return cabsl(a) < 1e-6 ? a + a * a / 2 : cexpl(a) - 1;
    case OP_log2: return clogl(a) / M_LN2l;
    case OP_log10: return clogl(a) / M_LN10l;
    case OP_log1p: return cabsl(a) < 1e-6 ? a - a * a / 2 : clogl(CMPLXL(1 + creall(a), cimagl(a)));
    case OP_sigmoid: return creall(a) < 0 ? cexpl(a) / (1 + cexpl(a)) : 1 / (1 + cexpl(-a));
    default: return library[o].of_complex(a);
    }
}

static estimate complex_op(op o, number a, number b) {
    switch (o) {
    case OP_negative: return exactly(-a);
    case OP_round: return exactly(CMPLXL(nearbyintl(creall(a)), nearbyintl(cimagl(a))));
    case OP_add: return exactly((double complex)a + (double complex)b);
    case OP_subtract: return exactly((double complex)a - (double complex)b);
    default: break;
    }
    /* In arithmetic, C recovers infinities from NaN but NumPy does not. */
    bool is_binary = o >= FIRST_BINARY;
    bool is_arithmetic = is_binary || o == OP_square || o == OP_sign || o == OP_rsqrt;
    if (is_arithmetic && (!is_finite(a) || (is_binary && !is_finite(b)))) return anything;
    if (o == OP_power) return complex_power(a, b);
    number value = complex_function(o, a, b);
    /* As in NumPy, a term of a product may overflow though both parts would fit. */
    if ((o == OP_multiply || o == OP_square) && cabsl(value) > FLT_MAX) return anything;
    return complex_about(value, COMPLEX_ULPS);
}

/* ---- Any dtype ---- */

static bool compare(op o, number a, number b) {
    if (has_nan(a) || has_nan(b))
        return o == OP_not_equal || (o == OP_nan_equal && has_nan(a) && has_nan(b));
    switch (o) {
    case OP_equal:
    case OP_nan_equal: return a == b;
    case OP_not_equal: return a != b;
    case OP_less: return is_less(a, b);
    case OP_less_equal: return is_less(a, b) || a == b;
    case OP_greater: return is_less(b, a);
    default: return is_less(b, a) || a == b;
    }
}

estimate expected_scalar(op o, fr_dtype dtype, number a, number b) {
    if (o == OP_isnan) return exactly(has_nan(a));
    if (o == OP_maximum) return exactly(has_nan(a) || compare(OP_greater, a, b) ? a : b);
    if (o == OP_minimum) return exactly(has_nan(a) || compare(OP_less, a, b) ? a : b);
    if (o >= OP_equal && o <= OP_nan_equal) return exactly(compare(o, a, b));
    if (dtype == FR_COMPLEX64) return complex_op(o, a, b);
    if (is_inexact(dtype)) return real_op(o, dtype, (double)creall(a), (double)creall(b));
    return exactly(from_bits(integer_op(o, dtype, a, b), dtype));
}
