/* The inverse error function, which C lacks. Both forms work from w = -log(1 - a^2). */

/* The polynomials are from Giles, "Approximating the erfinv function" (2010). */
SCALAR_FN f32 erfinv_middle(f32 t) {
    f32 p = 2.81022636e-08f;
    p = p * t + 3.43273939e-07f;
    p = p * t - 3.5233877e-06f;
    p = p * t - 4.39150654e-06f;
    p = p * t + 0.00021858087f;
    p = p * t - 0.00125372503f;
    p = p * t - 0.00417768164f;
    p = p * t + 0.246640727f;
    return p * t + 1.50140941f;
}

SCALAR_FN f32 erfinv_tail(f32 t) {
    f32 p = -0.000200214257f;
    p = p * t + 0.000100950558f;
    p = p * t + 0.00134934322f;
    p = p * t - 0.00367342844f;
    p = p * t + 0.00573950773f;
    p = p * t - 0.0076224613f;
    p = p * t + 0.00943887047f;
    p = p * t + 1.00167406f;
    return p * t + 2.83297682f;
}

SCALAR_FN f32 erfinv_f32(f32 a) {
    f32 w = -log_f32((1 - a) * (1 + a));
    f32 ratio = w < 5 ? erfinv_middle(w - 2.5f) : erfinv_tail(sqrt_f32(w) - 3);
    return a * (abs_f32(a) == 1 ? w : ratio); /* there w is infinite */
}

#ifndef WITHOUT_F64
/* Winitzki's approximation is within 0.2%, and each of Halley's steps triples the digits. */
SCALAR_FN f64 erfinv_f64(f64 a) {
    f64 size = abs_f64(a), w = -log1p_f64(-size * size);
    if (size == 1) return a * w;
    f64 t = 4.330746750799873 - w / 2, u = w / 0.147;
    f64 x = sqrt_f64(u / (sqrt_f64(t * t + u) + t));
    for (i32 i = 0; i < 3; i++) {
        f64 excess = size < 0.5 ? erf_f64(x) - size : (1 - size) - MATH_F64(erfc)(x);
        f64 newton = excess * (0.88622692545275801 * exp_f64(x * x)); /* sqrt(pi) / 2 */
        x -= newton / (1 + x * newton);
    }
    return MATH_F64(copysign)(x, a);
}
#endif
