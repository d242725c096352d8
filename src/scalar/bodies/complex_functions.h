/* complex64: roots, exponentials and their inverses, in float32 alone.
 *
 * Branch cuts are C's and NumPy's: the sign of a zero picks the side. The formulas that keep this
 * and avoid cancellation follow Kahan, "Branch cuts for complex elementary functions" (1987). */

#define LN_2 0.693147181f
#define HALF_PI 1.57079633f
/* Past this, 1 is lost beside a number, and the number can still be squared. */
#define FAR_FROM_ONE 0x1p30f

SCALAR_FN f32 with_sign(f32 size, f32 sign) {
    return MATH_F32(copysign)(size, sign);
}

SCALAR_FN c64 sqrt_c64(c64 a) {
    if (is_infinite_f32(a.im)) return make_c64(abs_f32(a.im), a.im);
    if (a.re == 0 && a.im == 0) return make_c64(0, a.im);
    f32 scale = safe_scale_c64(a);
    c64 scaled = scale_c64(a, scale);
    f32 larger = sqrt_f32((abs_f32(scaled.re) + modulus_c64(scaled)) / 2) / sqrt_f32(scale);
    f32 smaller = abs_f32(a.im) / (2 * larger);
    if (a.re < 0) return make_c64(smaller, with_sign(larger, a.im));
    return make_c64(larger, with_sign(smaller, a.im));
}

SCALAR_FN c64 rsqrt_c64(c64 a) {
    return divide_c64(make_c64(1, 0), sqrt_c64(a));
}

/* ---- Exponentials and logarithms ---- */

/* factor * exp(x), which may be finite though exp(x) is not. A zero factor stays zero. */
SCALAR_FN f32 times_exp(f32 factor, f32 x) {
    if (factor == 0) return factor;
    if (x < 88) return factor * exp_f32(x);
    f32 rest = exp_f32((x - 64) / 2);
    return factor * 6.23514908e27f * rest * rest; /* exp(64) */
}

SCALAR_FN c64 exp_c64(c64 a) {
    if (a.re < 0 && is_infinite_f32(a.re) && is_nan_f32(a.im - a.im)) return make_c64(0, 0);
    return make_c64(times_exp(cos_f32(a.im), a.re), times_exp(sin_f32(a.im), a.re));
}

SCALAR_FN c64 expm1_c64(c64 a) {
    c64 power = exp_c64(a);
    if (abs_f32(a.re) > 1) return make_c64(power.re - 1, power.im);
    f32 versine = 2 * square_f32(sin_f32(a.im / 2));
    return make_c64(expm1_f32(a.re) * cos_f32(a.im) - versine, power.im);
}

SCALAR_FN f32 log_modulus(c64 a) {
    f32 larger = extent_c64(a), smaller = minimum_f32(abs_f32(a.re), abs_f32(a.im));
    if (larger > 0.5f && larger < 2)
        return log1p_f32((larger - 1) * (larger + 1) + smaller * smaller) / 2;
    f32 scale = safe_scale_c64(a);
    return log_f32(modulus_c64(scale_c64(a, scale))) - log_f32(scale);
}

SCALAR_FN c64 log_c64(c64 a) {
    return make_c64(log_modulus(a), arctan2_f32(a.im, a.re));
}

SCALAR_FN c64 log2_c64(c64 a) {
    return scale_c64(log_c64(a), 1.44269504f);
}

SCALAR_FN c64 log10_c64(c64 a) {
    return scale_c64(log_c64(a), 0.434294482f);
}

SCALAR_FN c64 log1p_c64(c64 a) {
    c64 result = log_c64(make_c64(1 + a.re, a.im));
    if (a.re > -0.5f && extent_c64(a) < 1)
        result.re = log1p_f32(a.re * (2 + a.re) + a.im * a.im) / 2;
    return result;
}

/* Small whole exponents multiply, so that i^2 is exactly -1. */
SCALAR_FN c64 power_c64(c64 a, c64 b) {
    c64 one = make_c64(1, 0);
    if (b.re == 0 && b.im == 0) return one;
    if (a.re == 0 && a.im == 0) return scale_c64(one, b.re > 0 ? 0 : f32_from_bits(0x7fc00000));
    if (b.im != 0 || b.re != round_f32(b.re) || abs_f32(b.re) >= 100)
        return exp_c64(multiply_c64(b, log_c64(a)));
    if (b.re < 0) a = divide_c64(one, a);
    c64 result = a;
    for (i32 rest = (i32)abs_f32(b.re) - 1; rest != 0; rest >>= 1) {
        if (rest & 1) result = multiply_c64(result, a);
        a = square_c64(a);
    }
    return result;
}

SCALAR_FN c64 sigmoid_c64(c64 a) {
    c64 left = a.re < 0 ? a : negative_c64(a);
    c64 small = exp_c64(left), sum = make_c64(1 + small.re, small.im);
    /* The sum cancels near the poles, at odd multiples of pi * i. */
    if (small.re < -0.5f)
        sum.re = 2 * square_f32(cos_f32(left.im / 2)) + expm1_f32(left.re) * cos_f32(left.im);
    return divide_c64(a.re < 0 ? small : make_c64(1, 0), sum);
}

/* ---- Hyperbolic functions; the circular ones are these, turned by a right angle ---- */

/* (p * sinh(x), q * cosh(x)), for p and q of at most 1. */
SCALAR_FN c64 times_sinh_cosh(f32 p, f32 q, f32 x) {
    if (abs_f32(x) < 88) return make_c64(p * sinh_f32(x), q * cosh_f32(x));
    return make_c64(times_exp(p * with_sign(0.5f, x), abs_f32(x)), times_exp(q / 2, abs_f32(x)));
}

SCALAR_FN c64 sinh_c64(c64 a) {
    return times_sinh_cosh(cos_f32(a.im), sin_f32(a.im), a.re);
}

SCALAR_FN c64 cosh_c64(c64 a) {
    c64 swapped = times_sinh_cosh(sin_f32(a.im), cos_f32(a.im), a.re);
    return make_c64(swapped.im, swapped.re);
}

SCALAR_FN c64 tanh_c64(c64 a) {
    if (is_infinite_f32(a.re)) return make_c64(with_sign(1, a.re), 0);
    if (a.im == 0) return make_c64(tanh_f32(a.re), a.im);
    f32 sine = sin_f32(a.im), cosine = cos_f32(a.im);
    if (abs_f32(a.re) > 11)
        return make_c64(with_sign(1, a.re), 4 * sine * cosine * exp_f32(-2 * abs_f32(a.re)));
    f32 s = sinh_f32(a.re), divisor = s * s + cosine * cosine;
    return make_c64(s * cosh_f32(a.re) / divisor, sine * cosine / divisor);
}

SCALAR_FN c64 sin_c64(c64 a) {
    return over_i(sinh_c64(times_i(a)));
}

SCALAR_FN c64 cos_c64(c64 a) {
    return cosh_c64(times_i(a));
}

SCALAR_FN c64 tan_c64(c64 a) {
    return over_i(tanh_c64(times_i(a)));
}

/* ---- Their inverses ---- */

/* What arcsin and arccos share: the cosine's part in the real angle, and the imaginary part. The
 * real part of arcsin(a) is arctan2(a.re, result.re). */
SCALAR_FN c64 arcsin_parts(c64 a) {
    if (extent_c64(a) > FAR_FROM_ONE)
        return make_c64(abs_f32(a.im), with_sign(log_modulus(a) + LN_2, a.im));
    c64 minus = sqrt_c64(make_c64(1 - a.re, -a.im)), plus = sqrt_c64(make_c64(1 + a.re, a.im));
    return make_c64(minus.re * plus.re - minus.im * plus.im,
                    arcsinh_f32(minus.re * plus.im - minus.im * plus.re));
}

SCALAR_FN c64 arcsin_c64(c64 a) {
    c64 parts = arcsin_parts(a);
    return make_c64(arctan2_f32(a.re, parts.re), parts.im);
}

SCALAR_FN c64 arccos_c64(c64 a) {
    c64 parts = arcsin_parts(a);
    return make_c64(arctan2_f32(parts.re, a.re), -parts.im);
}

SCALAR_FN c64 arcsinh_c64(c64 a) {
    return over_i(arcsin_c64(times_i(a)));
}

SCALAR_FN c64 arccosh_c64(c64 a) {
    c64 angle = arccos_c64(a);
    return make_c64(abs_f32(angle.im), with_sign(angle.re, a.im));
}

SCALAR_FN c64 arctanh_c64(c64 a) {
    f32 x = abs_f32(a.re), y = a.im;
    if (extent_c64(a) > FAR_FROM_ONE) {
        f32 modulus = modulus_c64(a);
        f32 re = is_infinite_f32(modulus) ? 0 : x / modulus / modulus;
        return make_c64(with_sign(re, a.re), is_nan_f32(y) ? y : with_sign(HALF_PI, y));
    }
    f32 to_pole = modulus_c64(make_c64(1 - x, y));
    f32 re = to_pole < 1 / FAR_FROM_ONE ? (LN_2 - log_f32(to_pole)) / 2
                                        : log1p_f32(4 * x / (square_f32(1 - x) + y * y)) / 4;
    return make_c64(with_sign(re, a.re), arctan2_f32(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}

SCALAR_FN c64 arctan_c64(c64 a) {
    return over_i(arctanh_c64(times_i(a)));
}

#undef LN_2
#undef HALF_PI
#undef FAR_FROM_ONE
