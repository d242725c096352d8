/* The reference for element-wise ops: the C library in long double, and the error each op may have.
 *
 * Integers, comparisons, + - * / and sqrt are exact. The other bounds tell one function or
 * precision from another; each function's own accuracy, and complex numbers at the extremes, are
 * tested with the scalar functions. */
#include "support/reference.h"

/* In units of epsilon. The first is the most that OpenCL allows any function of its own. */
enum { REAL_ERROR = 16, COMPLEX_ERROR = 32 };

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
} library[OP_COUNT] = {
    [OP_sqrt] = {sqrtl, csqrtl},
    [OP_rsqrt] = {real_rsqrt, NULL},
    [OP_exp] = {expl, cexpl},
    [OP_expm1] = {expm1l, NULL},
    [OP_log] = {logl, clogl},
    [OP_log2] = {log2l, NULL},
    [OP_log10] = {log10l, NULL},
    [OP_log1p] = {log1pl, NULL},
    [OP_sin] = {sinl, csinl},
    [OP_cos] = {cosl, ccosl},
    [OP_tan] = {tanl, ctanl},
    [OP_arcsin] = {asinl, casinl},
    [OP_arccos] = {acosl, cacosl},
    [OP_arctan] = {atanl, catanl},
    [OP_sinh] = {sinhl, csinhl},
    [OP_cosh] = {coshl, ccoshl},
    [OP_tanh] = {tanhl, ctanhl},
    [OP_arcsinh] = {asinhl, casinhl},
    [OP_arccosh] = {acoshl, cacoshl},
    [OP_arctanh] = {atanhl, catanhl},
    [OP_sigmoid] = {real_sigmoid, NULL},
    [OP_erf] = {erfl, NULL},
    [OP_erfinv] = {real_erfinv, NULL},
};

/* ---- Real numbers ---- */

/* Within some epsilons of `scale`. Results too small to be normal may be flushed. */
static estimate about(number value, real scale, int epsilons, fr_dtype dtype) {
    if (!is_finite(value)) return exactly(value);
    return (estimate){.value = value,
                      .error = epsilons * epsilon_of(dtype) * scale + tiny_of(dtype)};
}

static estimate real_about(real value, fr_dtype dtype) {
    return about(value, fabsl(value), REAL_ERROR, dtype);
}

static double python_remainder(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static estimate python_quotient(double a, double b, fr_dtype dtype) {
    if (b == 0) return exactly(a / b);
    real rest = fmod(a, b),
         quotient = roundl((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    if (fabsl(quotient) * epsilon_of(dtype) < 0.25) return exactly(quotient);
    return about(quotient, fabsl(quotient), 4, dtype);
}

static estimate log_add_exp(real a, real b, fr_dtype dtype) {
    if (isnan(a) || isnan(b)) return exactly(NAN);
    if (isinf(a) || isinf(b)) return exactly(fmaxl(a, b));
    real gap = fabsl(a - b), rest = log1pl(expl(-gap));
    return about(fmaxl(a, b) + rest, fabsl(fmaxl(a, b)) + rest * (1 + gap), REAL_ERROR, dtype);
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
    case OP_power: return real_about(powl(a, b), dtype);
    case OP_arctan2: return real_about(atan2l(a, b), dtype);
    case OP_logaddexp: return log_add_exp(a, b, dtype);
    default: return real_about(library[o].of_real(a), dtype);
    }
}

/* ---- Complex numbers ---- */

static bool is_moderate(number x) {
    return x == 0 || (cabsl(x) > 1e-9 && cabsl(x) < 1e9);
}

static estimate complex_about(number value, real scale) {
    return is_moderate(value) ? about(value, scale, COMPLEX_ERROR, FR_COMPLEX64) : anything;
}

static number complex_function(op o, number a, number b) {
    switch (o) {
    case OP_abs: return cabsl(a);
    case OP_sign: return a == 0 ? 0 : a / cabsl(a);
    case OP_square: return a * a;
    case OP_multiply: return a * b;
    case OP_divide: return a / b;
    case OP_rsqrt: return 1 / csqrtl(a);
    case OP_expm1: return cexpl(a) - 1;
    case OP_log2: return clogl(a) / M_LN2l;
    case OP_log10: return clogl(a) / M_LN10l;
    case OP_log1p: return clogl(CMPLXL(1 + creall(a), cimagl(a)));
    case OP_sigmoid: return 1 / (1 + cexpl(-a));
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
    if (!is_moderate(a) || !is_moderate(b)) return anything;
    if (o == OP_power) {
        if (a == 0) return anything;
        number exponent = b * clogl(a), power = cexpl(exponent);
        return complex_about(power, cabsl(power) * (1 + cabsl(b) + cabsl(exponent)));
    }
    number value = complex_function(o, a, b);
    real scale = cabsl(value);
    if (o == OP_sigmoid) scale *= 1 + scale; /* near a pole, 1 + exp(-a) cancels */
    if (o >= OP_log && o <= OP_log1p) scale += 1;
    return complex_about(value, scale);
}

/* ---- Any dtype ---- */

static bool compare(op o, number a, number b) {
    switch (o) {
    case OP_equal: return a == b;
    case OP_not_equal: return a != b;
    case OP_nan_equal: return a == b || (has_nan(a) && has_nan(b));
    case OP_less: return is_less(a, b);
    case OP_less_equal: return is_less(a, b) || a == b;
    case OP_greater: return is_less(b, a);
    default: return is_less(b, a) || a == b;
    }
}

estimate expected_scalar(op o, fr_dtype dtype, number a, number b) {
    bool unordered = has_nan(a) || has_nan(b);
    bool orders = o == OP_maximum || o == OP_minimum || (o >= OP_less && o <= OP_nan_equal);
    if (orders && unordered && dtype == FR_COMPLEX64) return anything;
    if (o == OP_isnan) return exactly(has_nan(a));
    if (o == OP_maximum) return exactly(unordered ? NAN : is_less(a, b) ? b : a);
    if (o == OP_minimum) return exactly(unordered ? NAN : is_less(a, b) ? a : b);
    if (o >= OP_equal && o <= OP_nan_equal) return exactly(compare(o, a, b));
    if (dtype == FR_COMPLEX64) return complex_op(o, a, b);
    if (is_inexact(dtype)) return real_op(o, dtype, (double)creall(a), (double)creall(b));
    return exactly(from_bits(integer_op(o, dtype, a, b), dtype));
}
