/* Floating-point functions, for the type T. LITERAL gives a constant that type, MATH and HOT name
 * its maths functions, and QUICK_DIVIDE divides by a number in [1, 2]. */

/* ---- To integers: truncated, saturating, with NaN as 0 ---- */

/* A value that converts without overflow to an integer type whose range is [low, end). It is 0 for
 * NaN, and for `end` or more, since the largest integer may not be a T. */
SCALAR_FN T TYPED(convertible)(T a, T low, T end) {
    T below_end = a < end ? a : 0;
    return below_end > low ? below_end : low;
}

SCALAR_FN i32 CAST_TO(i32)(T a) {
    i32 truncated = (i32)TYPED(convertible)(a, -LITERAL(0x1p31), LITERAL(0x1p31));
    return a >= LITERAL(0x1p31) ? 0x7fffffff : truncated;
}

SCALAR_FN u32 CAST_TO(u32)(T a) {
    u32 truncated = (u32)TYPED(convertible)(a, 0, LITERAL(0x1p32));
    return a >= LITERAL(0x1p32) ? 0xffffffff : truncated;
}

SCALAR_FN i64 CAST_TO(i64)(T a) {
    i64 truncated = (i64)TYPED(convertible)(a, -LITERAL(0x1p63), LITERAL(0x1p63));
    return a >= LITERAL(0x1p63) ? 0x7fffffffffffffff : truncated;
}

SCALAR_FN u64 CAST_TO(u64)(T a) {
    u64 truncated = (u64)TYPED(convertible)(a, 0, LITERAL(0x1p64));
    return a >= LITERAL(0x1p64) ? 0xffffffffffffffff : truncated;
}

/* ---- Arithmetic ---- */

SCALAR_FN i32 TYPED(is_nan)(T a) {
    return a != a;
}

SCALAR_FN T TYPED(add)(T a, T b) {
    return a + b;
}

SCALAR_FN T TYPED(subtract)(T a, T b) {
    return a - b;
}

SCALAR_FN T TYPED(multiply)(T a, T b) {
    return a * b;
}

SCALAR_FN T TYPED(divide)(T a, T b) {
    return a / b;
}

SCALAR_FN T TYPED(negative)(T a) {
    return -a;
}

SCALAR_FN T TYPED(square)(T a) {
    return a * a;
}

SCALAR_FN T TYPED(sign)(T a) {
    T sign = (T)((a > 0) - (a < 0));
    return a != a ? a : sign;
}

SCALAR_FN T TYPED(abs)(T a) {
    return MATH(fabs)(a);
}

SCALAR_FN T TYPED(floor)(T a) {
    return MATH(floor)(a);
}

SCALAR_FN T TYPED(ceil)(T a) {
    return MATH(ceil)(a);
}

SCALAR_FN T TYPED(round)(T a) {
    return MATH(rint)(a);
}

SCALAR_FN T TYPED(sqrt)(T a) {
    return MATH(sqrt)(a);
}

SCALAR_FN T TYPED(rsqrt)(T a) {
    return 1 / MATH(sqrt)(a);
}

SCALAR_FN T TYPED(remainder)(T a, T b) {
    T rest = MATH(fmod)(a, b);
    if (rest == 0) return MATH(copysign)((T)0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* floor(a / b) would disagree with the remainder where the quotient rounds up to an integer. */
SCALAR_FN T TYPED(floor_divide)(T a, T b) {
    if (b == 0) return a / b;
    T rest = MATH(fmod)(a, b);
    T quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
    if (quotient == 0) return MATH(copysign)((T)0, a / b);
    T whole = MATH(floor)(quotient);
    return quotient - whole > LITERAL(0.5) ? whole + 1 : whole;
}

/* ---- Transcendental functions ---- */

SCALAR_FN T TYPED(exp)(T a) {
    return HOT(exp)(a);
}

SCALAR_FN T TYPED(expm1)(T a) {
    return MATH(expm1)(a);
}

SCALAR_FN T TYPED(log)(T a) {
    return HOT(log)(a);
}

SCALAR_FN T TYPED(log2)(T a) {
    return MATH(log2)(a);
}

SCALAR_FN T TYPED(log10)(T a) {
    return MATH(log10)(a);
}

SCALAR_FN T TYPED(log1p)(T a) {
    return MATH(log1p)(a);
}

SCALAR_FN T TYPED(sin)(T a) {
    return MATH(sin)(a);
}

SCALAR_FN T TYPED(cos)(T a) {
    return MATH(cos)(a);
}

SCALAR_FN T TYPED(tan)(T a) {
    return MATH(tan)(a);
}

SCALAR_FN T TYPED(arcsin)(T a) {
    return MATH(asin)(a);
}

SCALAR_FN T TYPED(arccos)(T a) {
    return MATH(acos)(a);
}

SCALAR_FN T TYPED(arctan)(T a) {
    return MATH(atan)(a);
}

SCALAR_FN T TYPED(sinh)(T a) {
    return MATH(sinh)(a);
}

SCALAR_FN T TYPED(cosh)(T a) {
    return MATH(cosh)(a);
}

SCALAR_FN T TYPED(tanh)(T a) {
    return HOT(tanh)(a);
}

SCALAR_FN T TYPED(arcsinh)(T a) {
    return MATH(asinh)(a);
}

SCALAR_FN T TYPED(arccosh)(T a) {
    return MATH(acosh)(a);
}

SCALAR_FN T TYPED(arctanh)(T a) {
    return MATH(atanh)(a);
}

SCALAR_FN T TYPED(erf)(T a) {
    return HOT(erf)(a);
}

SCALAR_FN T TYPED(power)(T a, T b) {
    return MATH(pow)(a, b);
}

SCALAR_FN T TYPED(arctan2)(T a, T b) {
    return MATH(atan2)(a, b);
}

/* The exponential is at most 1, so it cannot overflow, and tiny results keep their digits. */
SCALAR_FN T TYPED(sigmoid)(T a) {
    T small = HOT(exp)(-MATH(fabs)(a));
    return QUICK_DIVIDE(a < 0 ? small : 1, 1 + small);
}

SCALAR_FN T TYPED(logaddexp)(T a, T b) {
    T gap = a == b ? 0 : MATH(fabs)(a - b); /* equal infinities have no difference */
    return (a > b ? a : b) + MATH(log1p)(HOT(exp)(-gap));
}

#undef LITERAL
#undef MATH
#undef HOT
#undef QUICK_DIVIDE
