/* Rows for casts and the primitive element-wise functions. */
#include "table.h"

#define POSITIONAL_BINARY "(a: ArrayLike, b: ArrayLike, /, *, stream)"

OP("astype(a: array, /, dtype: Dtype, *, stream)", "`a` converted to `dtype`.") {
    return fr_astype(v[0].array, v[1].dtype);
}

OP("array.astype(self, dtype: Dtype, stream)", "The array converted to `dtype`.") {
    return fr_astype(v[0].array, v[1].dtype);
}

OP("positive" UNARY, "`a` itself.") {
    return fr_astype(v[0].array, fr_dtype_of(v[0].array));
}

/* ---- One operand ---- */

ROW("abs" UNARY, "The absolute value.", .unary = fr_abs, .method = true);
ROW("negative" UNARY, "-a.", .unary = fr_negative);
ROW("sign" UNARY, "-1, 0 or 1; for a complex number, a / |a|.", .unary = fr_sign);
ROW("square" UNARY, "a * a.", .unary = fr_square, .method = true);
ROW("floor" UNARY, "The greatest integer that is not above `a`.", .unary = fr_floor);
ROW("ceil" UNARY, "The least integer that is not below `a`.", .unary = fr_ceil);
ROW("sqrt" UNARY, "The square root.", .unary = fr_sqrt, .method = true);
ROW("rsqrt" UNARY, "1 / sqrt(a).", .unary = fr_rsqrt, .method = true);
ROW("exp" UNARY, "e to the power of `a`.", .unary = fr_exp, .method = true);
ROW("expm1" UNARY, "exp(a) - 1, accurate near zero.", .unary = fr_expm1);
ROW("log" UNARY, "The natural logarithm.", .unary = fr_log, .method = true);
ROW("log2" UNARY, "The logarithm to base 2.", .unary = fr_log2, .method = true);
ROW("log10" UNARY, "The logarithm to base 10.", .unary = fr_log10, .method = true);
ROW("log1p" UNARY, "log(1 + a), accurate near zero.", .unary = fr_log1p, .method = true);
ROW("sin" UNARY, "The sine of radians.", .unary = fr_sin, .method = true);
ROW("cos" UNARY, "The cosine of radians.", .unary = fr_cos, .method = true);
ROW("tan" UNARY, "The tangent of radians.", .unary = fr_tan);
ROW("arcsin" UNARY, "The inverse of sin.", .unary = fr_arcsin, .aliases = "asin");
ROW("arccos" UNARY, "The inverse of cos.", .unary = fr_arccos, .aliases = "acos");
ROW("arctan" UNARY, "The inverse of tan.", .unary = fr_arctan, .aliases = "atan");
ROW("sinh" UNARY, "The hyperbolic sine.", .unary = fr_sinh);
ROW("cosh" UNARY, "The hyperbolic cosine.", .unary = fr_cosh);
ROW("tanh" UNARY, "The hyperbolic tangent.", .unary = fr_tanh);
ROW("arcsinh" UNARY, "The inverse of sinh.", .unary = fr_arcsinh, .aliases = "asinh");
ROW("arccosh" UNARY, "The inverse of cosh.", .unary = fr_arccosh, .aliases = "acosh");
ROW("arctanh" UNARY, "The inverse of tanh.", .unary = fr_arctanh, .aliases = "atanh");
ROW("sigmoid" UNARY, "1 / (1 + exp(-a)).", .unary = fr_sigmoid);
ROW("erf" UNARY, "The error function.", .unary = fr_erf);
ROW("erfinv" UNARY, "The inverse of erf.", .unary = fr_erfinv);

OP("round(a: ArrayLike, /, decimals: int = 0, *, stream)",
   "The nearest multiple of 10 ** -decimals, with ties to even.", .method = true) {
    return fr_round_to(v[0].array, v[1].axis);
}

/* ---- Two operands, which broadcast ---- */

ROW("add" BINARY, "a + b.", .binary = fr_add);
ROW("subtract" BINARY, "a - b.", .binary = fr_subtract);
ROW("multiply" BINARY, "a * b.", .binary = fr_multiply);
ROW("divide" BINARY, "a / b. Integers give float32.", .binary = fr_divide);
ROW("floor_divide" BINARY, "a // b, as in Python. An integer divisor of zero gives 0.",
    .binary = fr_floor_divide);
ROW("remainder" BINARY, "a % b, as in Python. An integer divisor of zero gives 0.",
    .binary = fr_remainder);
ROW("power" POSITIONAL_BINARY, "a ** b.", .binary = fr_power, .aliases = "pow");
ROW("maximum" POSITIONAL_BINARY, "The greater of each pair. NaN spreads.", .binary = fr_maximum);
ROW("minimum" POSITIONAL_BINARY, "The lesser of each pair. NaN spreads.", .binary = fr_minimum);
ROW("arctan2" POSITIONAL_BINARY, "The angle of the point (b, a), from -pi to pi.",
    .binary = fr_arctan2, .aliases = "atan2");
ROW("logaddexp" POSITIONAL_BINARY, "log(exp(a) + exp(b)), without overflow.",
    .binary = fr_logaddexp);

FUNCTION("divmod" BINARY " -> list[array]", "[a // b, a % b].") {
    fr_array *parts[2];
    fr_divmod(v[0].array, v[1].array, &parts[0], &parts[1]);
    return wrap_list(parts, 2);
}

/* ---- Comparisons and logic ---- */

ROW("equal" BINARY, "a == b.", .binary = fr_equal);
ROW("not_equal" BINARY, "a != b.", .binary = fr_not_equal);
ROW("less" BINARY, "a < b.", .binary = fr_less);
ROW("less_equal" BINARY, "a <= b.", .binary = fr_less_equal);
ROW("greater" BINARY, "a > b.", .binary = fr_greater);
ROW("greater_equal" BINARY, "a >= b.", .binary = fr_greater_equal);
ROW("isnan(a: ArrayLike, *, stream)", "Whether each element is NaN.", .unary = fr_isnan);
ROW("logical_not" UNARY, "Whether each element is zero.", .unary = fr_logical_not);
ROW("logical_and" POSITIONAL_BINARY, "Whether both are nonzero.", .binary = fr_logical_and);
ROW("logical_or" POSITIONAL_BINARY, "Whether either is nonzero.", .binary = fr_logical_or);
ROW("logical_xor" POSITIONAL_BINARY, "Whether just one is nonzero.", .binary = fr_logical_xor);

OP("where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /, *, stream)",
   "`x` where `condition` is nonzero, and `y` elsewhere.") {
    return fr_where(v[0].array, v[1].array, v[2].array);
}

/* ---- Bits ---- */

ROW("bitwise_invert(a: ArrayLike, *, stream)", "~a.", .unary = fr_bitwise_invert);
ROW("bitwise_and" BINARY, "a & b.", .binary = fr_bitwise_and);
ROW("bitwise_or" BINARY, "a | b.", .binary = fr_bitwise_or);
ROW("bitwise_xor" BINARY, "a ^ b.", .binary = fr_bitwise_xor);
ROW("left_shift" BINARY, "a << b.", .binary = fr_left_shift, .aliases = "bitwise_left_shift");
ROW("right_shift" BINARY, "a >> b, which keeps the sign.", .binary = fr_right_shift,
    .aliases = "bitwise_right_shift");
