/* Integer functions, for the type T, its unsigned twin UNSIGNED_T, and IS_SIGNED.
 *
 * Whatever can overflow is computed unsigned, where it wraps. */

SCALAR_FN i32 CAST_TO(i32)(T a) {
    return (i32)a;
}

SCALAR_FN u32 CAST_TO(u32)(T a) {
    return (u32)a;
}

SCALAR_FN i64 CAST_TO(i64)(T a) {
    return (i64)a;
}

SCALAR_FN u64 CAST_TO(u64)(T a) {
    return (u64)a;
}

SCALAR_FN i32 TYPED(is_nan)(T a) {
    (void)a;
    return 0;
}

SCALAR_FN T TYPED(add)(T a, T b) {
    return (T)((UNSIGNED_T)a + (UNSIGNED_T)b);
}

SCALAR_FN T TYPED(subtract)(T a, T b) {
    return (T)((UNSIGNED_T)a - (UNSIGNED_T)b);
}

SCALAR_FN T TYPED(multiply)(T a, T b) {
    return (T)((UNSIGNED_T)a * (UNSIGNED_T)b);
}

SCALAR_FN T TYPED(negative)(T a) {
    return TYPED(subtract)(0, a);
}

SCALAR_FN T TYPED(square)(T a) {
    return TYPED(multiply)(a, a);
}

SCALAR_FN T TYPED(bitwise_invert)(T a) {
    return ~a;
}

SCALAR_FN T TYPED(bitwise_and)(T a, T b) {
    return a & b;
}

SCALAR_FN T TYPED(bitwise_or)(T a, T b) {
    return a | b;
}

SCALAR_FN T TYPED(bitwise_xor)(T a, T b) {
    return a ^ b;
}

#define WIDTH ((UNSIGNED_T)(8 * sizeof(T)))

SCALAR_FN T TYPED(left_shift)(T a, T count) {
    UNSIGNED_T shifted = (UNSIGNED_T)a << ((UNSIGNED_T)count % WIDTH);
    return (UNSIGNED_T)count < WIDTH ? (T)shifted : 0;
}

SCALAR_FN T TYPED(wrapping_power)(T base, UNSIGNED_T exponent) {
    T result = 1;
    for (; exponent != 0; exponent >>= 1) {
        if (exponent & 1) result = TYPED(multiply)(result, base);
        base = TYPED(square)(base);
    }
    return result;
}

#if IS_SIGNED

SCALAR_FN T TYPED(abs)(T a) {
    return a < 0 ? TYPED(negative)(a) : a;
}

SCALAR_FN T TYPED(sign)(T a) {
    return (T)(a > 0) - (T)(a < 0);
}

SCALAR_FN T TYPED(right_shift)(T a, T count) {
    return a >> ((UNSIGNED_T)count < WIDTH ? (UNSIGNED_T)count : WIDTH - 1);
}

/* The most negative value over -1 would trap. */
SCALAR_FN T TYPED(floor_divide)(T a, T b) {
    if (b == 0) return 0;
    if (b == -1) return TYPED(negative)(a);
    return a / b - (a % b != 0 && (a ^ b) < 0);
}

SCALAR_FN T TYPED(remainder)(T a, T b) {
    if (b == 0 || b == -1) return 0;
    T rest = a % b;
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

SCALAR_FN T TYPED(power)(T a, T b) {
    if (b >= 0) return TYPED(wrapping_power)(a, (UNSIGNED_T)b);
    return TYPED(abs)(a) == 1 ? TYPED(wrapping_power)(a, (UNSIGNED_T)b & 1) : 0;
}

#else

SCALAR_FN T TYPED(abs)(T a) {
    return a;
}

SCALAR_FN T TYPED(sign)(T a) {
    return a != 0;
}

SCALAR_FN T TYPED(right_shift)(T a, T count) {
    T shifted = a >> (count % WIDTH);
    return count < WIDTH ? shifted : 0;
}

SCALAR_FN T TYPED(floor_divide)(T a, T b) {
    return b == 0 ? 0 : a / b;
}

SCALAR_FN T TYPED(remainder)(T a, T b) {
    return b == 0 ? 0 : a % b;
}

SCALAR_FN T TYPED(power)(T a, T b) {
    return TYPED(wrapping_power)(a, b);
}

#endif

#undef WIDTH
#undef UNSIGNED_T
#undef IS_SIGNED
