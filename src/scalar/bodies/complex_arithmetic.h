/* complex64: casts, arithmetic and order, which is by real part and then by imaginary part. */

SCALAR_FN c64 widen_c64(c64 a) {
    return a;
}

SCALAR_FN c64 pack_c64(c64 a) {
    return a;
}

SCALAR_FN c64 narrow_c64(c64 a) {
    return a;
}

SCALAR_FN c64 cast_c64_to_c64(c64 a) {
    return a;
}

SCALAR_FN i32 cast_c64_to_i32(c64 a) {
    return cast_f32_to_i32(a.re);
}

SCALAR_FN u32 cast_c64_to_u32(c64 a) {
    return cast_f32_to_u32(a.re);
}

SCALAR_FN i64 cast_c64_to_i64(c64 a) {
    return cast_f32_to_i64(a.re);
}

SCALAR_FN u64 cast_c64_to_u64(c64 a) {
    return cast_f32_to_u64(a.re);
}

SCALAR_FN f32 cast_c64_to_f32(c64 a) {
    return cast_f32_to_f32(a.re);
}

#ifndef WITHOUT_F64
SCALAR_FN f64 cast_c64_to_f64(c64 a) {
    return cast_f32_to_f64(a.re);
}
#endif

/* ---- Order ---- */

SCALAR_FN i32 is_nan_c64(c64 a) {
    return is_nan_f32(a.re) | is_nan_f32(a.im);
}

SCALAR_FN i32 equal_c64(c64 a, c64 b) {
    return (a.re == b.re) & (a.im == b.im);
}

SCALAR_FN i32 not_equal_c64(c64 a, c64 b) {
    return !equal_c64(a, b);
}

SCALAR_FN i32 nan_equal_c64(c64 a, c64 b) {
    return equal_c64(a, b) | (is_nan_c64(a) & is_nan_c64(b));
}

SCALAR_FN i32 less_c64(c64 a, c64 b) {
    i32 ordered = (a.im == a.im) & (b.im == b.im);
    return a.re == b.re ? a.im < b.im : (a.re < b.re) & ordered;
}

SCALAR_FN i32 less_equal_c64(c64 a, c64 b) {
    return less_c64(a, b) | equal_c64(a, b);
}

SCALAR_FN c64 where_c64(i32 condition, c64 a, c64 b) {
    return make_c64(condition ? a.re : b.re, condition ? a.im : b.im);
}

SCALAR_FN c64 maximum_c64(c64 a, c64 b) {
    return where_c64(less_c64(b, a) | is_nan_c64(a), a, b);
}

SCALAR_FN c64 minimum_c64(c64 a, c64 b) {
    return where_c64(less_c64(a, b) | is_nan_c64(a), a, b);
}

/* ---- Arithmetic ---- */

SCALAR_FN c64 add_c64(c64 a, c64 b) {
    return make_c64(a.re + b.re, a.im + b.im);
}

SCALAR_FN c64 subtract_c64(c64 a, c64 b) {
    return make_c64(a.re - b.re, a.im - b.im);
}

/* With a plain subtraction, gcc 12 contracts the vector loop despite -ffp-contract=off, and an
 * element's bits would depend on its place in the loop. */
SCALAR_FN c64 multiply_c64(c64 a, c64 b) {
    f32 negated = f32_from_bits(bits_of_f32(a.im * b.im) ^ 0x80000000U);
    return make_c64(a.re * b.re + negated, a.re * b.im + a.im * b.re);
}

SCALAR_FN c64 scale_c64(c64 a, f32 factor) {
    return make_c64(a.re * factor, a.im * factor);
}

SCALAR_FN c64 negative_c64(c64 a) {
    return make_c64(-a.re, -a.im);
}

SCALAR_FN c64 square_c64(c64 a) {
    return multiply_c64(a, a);
}

SCALAR_FN c64 round_c64(c64 a) {
    return make_c64(round_f32(a.re), round_f32(a.im));
}

SCALAR_FN c64 times_i(c64 a) {
    return make_c64(-a.im, a.re);
}

SCALAR_FN c64 over_i(c64 a) {
    return make_c64(a.im, -a.re);
}

SCALAR_FN i32 is_infinite_f32(f32 a) {
    return abs_f32(a) > 0x1.fffffep127f;
}

/* The size of the larger part, ignoring a NaN. */
SCALAR_FN f32 extent_c64(c64 a) {
    return MATH_F32(fmax)(abs_f32(a.re), abs_f32(a.im));
}

/* An even power of two that moves `a` away from overflow and from subnormal numbers. */
SCALAR_FN f32 safe_scale_c64(c64 a) {
    f32 extent = extent_c64(a);
    return extent > 0x1p125f ? 0x1p-2f : extent < 0x1p-100f ? 0x1p48f : 1.0f;
}

SCALAR_FN f32 modulus_c64(c64 a) {
    return MATH_F32(hypot)(a.re, a.im);
}

SCALAR_FN c64 abs_c64(c64 a) {
    return make_c64(modulus_c64(a), 0);
}

SCALAR_FN c64 sign_c64(c64 a) {
    if (a.re == 0 && a.im == 0) return make_c64(0, 0);
    if (is_infinite_f32(a.re) && !is_infinite_f32(a.im)) return make_c64(sign_f32(a.re), 0);
    if (is_infinite_f32(a.im) && !is_infinite_f32(a.re)) return make_c64(0, sign_f32(a.im));
    a = scale_c64(a, safe_scale_c64(a));
    f32 modulus = modulus_c64(a);
    return make_c64(a.re / modulus, a.im / modulus);
}

/* Smith's method, which never squares a part of the divisor. */
SCALAR_FN c64 divide_c64(c64 a, c64 b) {
    if (b.re == 0 && b.im == 0) return make_c64(a.re / abs_f32(b.re), a.im / abs_f32(b.re));
    f32 a_scale = safe_scale_c64(a), b_scale = safe_scale_c64(b);
    a = scale_c64(a, a_scale);
    b = scale_c64(b, b_scale);
    if (abs_f32(b.re) < abs_f32(b.im)) {
        a = over_i(a);
        b = over_i(b);
    }
    f32 ratio = b.im / b.re, divisor = b.re + b.im * ratio;
    c64 quotient = make_c64((a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor);
    return scale_c64(quotient, b_scale / a_scale);
}
