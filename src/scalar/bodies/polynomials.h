/* exp, log, tanh and erf in float32 for the host, where a call to libm would keep a loop scalar.
 *
 * Each is a reduction of range and a minimax polynomial (for relative error, with its coefficients
 * rounded one at a time), then selects for the special values. tests/test_scalar.c bounds their
 * errors. Processors with and without fused multiply-add may differ in the last place. */

SCALAR_FN f32 multiply_add(f32 a, f32 b, f32 c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

/* exp(x) = 2^n * (1 + excess). */
typedef struct split_exp {
    u32 n; /* modulo 512 */
    f32 excess;
} split_exp;

SCALAR_FN split_exp exp_in_parts(f32 x) {
    /* Adding 1.5 * 2^23 rounds x / log(2) to an integer, and leaves that in the low bits. */
    f32 shifted = multiply_add(x, 1.44269504f, 0x1.8p23f), n = shifted - 0x1.8p23f;
    /* log(2) is in two pieces, the first so short that its product with n is exact. */
    f32 r = multiply_add(n, -1.42860677e-6f, multiply_add(n, -0x1.62e4p-1f, x));
    f32 p = multiply_add(0.00138706458f, r, 0.00836625881f);
    p = multiply_add(p, r, 0.0416674353f);
    p = multiply_add(p, r, 0.166665465f);
    p = multiply_add(p, r, 0.49999997f);
    return (split_exp){bits_of_f32(shifted), multiply_add(p, r * r, r)};
}

SCALAR_FN f32 power_of_two(u32 n) {
    return f32_from_bits((n + 127) << 23);
}

/* For |x| < 87. */
SCALAR_FN f32 moderate_expm1(f32 x) {
    split_exp e = exp_in_parts(x);
    return multiply_add(power_of_two(e.n), e.excess, power_of_two(e.n) - 1);
}

/* The scale is in two factors, so that overflow and subnormal results come out by themselves. */
SCALAR_FN f32 polynomial_exp(f32 x) {
    split_exp e = exp_in_parts(x > 89 ? 89 : x);
    f32 first = power_of_two(e.n >> 1), second = power_of_two(e.n - (e.n >> 1));
    f32 result = multiply_add(first, e.excess, first) * second;
    return x < -104 ? 0 : result;
}

SCALAR_FN f32 polynomial_tanh(f32 x) {
    f32 size = fabsf(x), t = moderate_expm1(2 * (size > 10 ? 10 : size));
    return copysignf(t / (t + 2), x);
}

/* The polynomial is 1 + log(erfc(x)) / x on [0, 4], past which erf rounds to 1. */
SCALAR_FN f32 polynomial_erf(f32 x) {
    f32 size = fabsf(x) > 4 ? 4 : fabsf(x);
    f32 p = multiply_add(9.38774701e-06f, size, -0.000118860022f);
    p = multiply_add(p, size, 0.000637360616f);
    p = multiply_add(p, size, -0.00167567388f);
    p = multiply_add(p, size, 0.000169503473f);
    p = multiply_add(p, size, 0.0191478226f);
    p = multiply_add(p, size, -0.102776304f);
    p = multiply_add(p, size, -0.636619568f);
    p = multiply_add(p, size, -0.128379166f);
    return copysignf(moderate_expm1(multiply_add(p, size, -size)), x);
}

/* x = 2^n * (1 + f), with |f| <= 1/3. */
SCALAR_FN f32 polynomial_log(f32 x) {
    u32 bits = bits_of_f32(x * (x < 0x1p-126f ? 0x1p23f : 1));
    u32 exponent = (bits - bits_of_f32(2.0f / 3)) & 0xff800000;
    f32 n = (f32)((i32)exponent >> 23) - (x < 0x1p-126f ? 23.0f : 0);
    f32 f = f32_from_bits(bits - exponent) - 1;
    f32 p = multiply_add(0.14020583f, f, -0.153835982f);
    p = multiply_add(p, f, 0.139971346f);
    p = multiply_add(p, f, -0.164170295f);
    p = multiply_add(p, f, 0.200110734f);
    p = multiply_add(p, f, -0.250077486f);
    p = multiply_add(p, f, 0.333332002f);
    p = multiply_add(p, f, -0.499999374f);
    f32 result = multiply_add(n, 0.693147181f, multiply_add(p, f * f, f));
    f32 special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return ((x > 0) & (x < INFINITY)) ? result : special;
}
