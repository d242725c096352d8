/* What is the same for every real register type T. This part ends the type, and undefines T. */

SCALAR_FN T TYPED(widen)(T a) {
    return a;
}

SCALAR_FN T TYPED(pack)(T a) {
    return a;
}

SCALAR_FN T TYPED(narrow)(T a) {
    return a;
}

SCALAR_FN f32 CAST_TO(f32)(T a) {
    return (f32)a;
}

#ifndef WITHOUT_F64
SCALAR_FN f64 CAST_TO(f64)(T a) {
    return (f64)a;
}
#endif

SCALAR_FN c64 CAST_TO(c64)(T a) {
    return make_c64((f32)a, 0);
}

SCALAR_FN i32 TYPED(equal)(T a, T b) {
    return a == b;
}

SCALAR_FN i32 TYPED(not_equal)(T a, T b) {
    return a != b;
}

SCALAR_FN i32 TYPED(less)(T a, T b) {
    return a < b;
}

SCALAR_FN i32 TYPED(less_equal)(T a, T b) {
    return a <= b;
}

SCALAR_FN i32 TYPED(nan_equal)(T a, T b) {
    return (a == b) | (TYPED(is_nan)(a) & TYPED(is_nan)(b));
}

SCALAR_FN T TYPED(where)(i32 condition, T a, T b) {
    return condition ? a : b;
}

SCALAR_FN T TYPED(maximum)(T a, T b) {
    T larger = a > b ? a : b;
    return TYPED(is_nan)(a) ? a : larger;
}

SCALAR_FN T TYPED(minimum)(T a, T b) {
    T smaller = a < b ? a : b;
    return TYPED(is_nan)(a) ? a : smaller;
}

#undef T
