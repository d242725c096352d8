/* Casts and element-wise functions: the dtype rules on top of the table of scalar functions. */
#include "ops/ops.h"

/* ---- Casts ---- */

static fr_array *cast_node(fr_array *a, fr_dtype dtype) {
    return node_record(&(node_spec){
        .op = OP_CAST, .dtype = dtype, .shape = node_shape(a), .inputs = &a, .input_count = 1});
}

fr_array *fr_copy(fr_array *a) {
    REQUIRE(check_array("copy", a));
    return cast_node(a, a->dtype);
}

static fr_array *apply_node(function_id function, fr_dtype dtype, fr_ints shape,
                            fr_array *const *inputs) {
    return node_record(&(node_spec){
        .op = OP_APPLY,
        .dtype = functions[function].flags & PREDICATE ? FR_BOOL : dtype,
        .code = function,
        .shape = shape,
        .inputs = inputs,
        .input_count = functions[function].operands,
    });
}

fr_array *fr_astype(fr_array *a, fr_dtype dtype) {
    REQUIRE(check_array("astype", a));
    REQUIRE(check_dtype("astype", dtype));
    if (a->weak) return weak_constant(a, dtype, FR_NONE);
    if (a->dtype == dtype) return pass_through(a);
    bool wraps_from_int32 = dtype_is_inexact(a->dtype) && (dtype == FR_UINT8 || dtype == FR_UINT16);
    if (dtype != FR_BOOL && !wraps_from_int32) return cast_node(a, dtype);
    fr_scope scope = fr_scope_open();
    if (wraps_from_int32) return fr_scope_close(scope, cast_node(cast_node(a, FR_INT32), dtype));
    fr_array *operands[] = {a, fr_zeros(node_shape(a), a->dtype)};
    return fr_scope_close(scope, apply_node(FN_NOT_EQUAL, a->dtype, node_shape(a), operands));
}

fr_array *conform(fr_array *a, fr_dtype dtype, fr_ints shape) {
    if (a->weak) return weak_constant(a, dtype, shape);
    if (a->dtype != dtype) a = fr_astype(a, dtype);
    return ints_equal(node_shape(a), shape) ? a : fr_broadcast_to(a, shape);
}

/* ---- The general case ---- */

/* Whether the function, computed on 0 and 1 as integers, gives 0 or 1. */
static bool keeps_bool(function_id function) {
    return functions[function].flags & (PREDICATE | EXACT);
}

static fr_array *conform_and_apply(const char *name, function_id function, fr_dtype dtype,
                                   fr_array *const *operands) {
    int count = functions[function].operands;
    dims shape = dims_of(node_shape(operands[0]));
    for (int i = 1; i < count; i++)
        REQUIRE(broadcast_shapes(name, &shape, node_shape(operands[i])));
    fr_dtype computed = dtype == FR_BOOL && !keeps_bool(function) ? FR_INT32 : dtype;
    fr_array *inputs[3];
    for (int i = 0; i < count; i++) {
        fr_dtype wanted = function == FN_WHERE && i == 0 ? FR_BOOL : computed;
        REQUIRE(check_fits(name, operands[i], wanted));
        inputs[i] = conform(operands[i], wanted, ints_of(&shape));
    }
    fr_array *result = apply_node(function, computed, ints_of(&shape), inputs);
    return computed == dtype ? result : fr_astype(result, dtype);
}

fr_array *apply(const char *name, function_id function, fr_dtype dtype, fr_array *const *operands) {
    const function_facts *facts = &functions[function];
    if (!(facts->types >> dtypes[dtype].register_type & 1))
        return REFUSE("%s: not defined for %s", name, dtypes[dtype].name);
    fr_ints shape = node_shape(operands[0]);
    bool alike = dtype != FR_BOOL && function != FN_WHERE;
    for (int i = 0; alike && i < facts->operands; i++)
        alike = operands[i]->dtype == dtype && (!i || ints_equal(node_shape(operands[i]), shape));
    if (alike) return apply_node(function, dtype, shape, operands);
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, conform_and_apply(name, function, dtype, operands));
}

/* The dtype for a function that has no body for integers is float32. */
static fr_dtype dtype_for(function_id function, fr_dtype operands) {
    return functions[function].types & TYPES_INTEGER ? operands : inexact_type(operands);
}

static fr_array *unary(function_id function, fr_array *a) {
    const char *name = functions[function].name;
    REQUIRE(check_array(name, a));
    return apply(name, function, dtype_for(function, a->dtype), &a);
}

static fr_array *named_binary(const char *name, function_id function, fr_array *a, fr_array *b) {
    REQUIRE(check_array(name, a));
    REQUIRE(check_array(name, b));
    return apply(name, function, dtype_for(function, result_type(a, b)), (fr_array *[]){a, b});
}

static fr_array *binary(function_id function, fr_array *a, fr_array *b) {
    return named_binary(functions[function].name, function, a, b);
}

/* ---- One operand ---- */

fr_array *fr_abs(fr_array *a) {
    if (fr_dtype_of(a) != FR_COMPLEX64) return unary(FN_ABS, a);
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_astype(unary(FN_ABS, a), FR_FLOAT32));
}

fr_array *fr_negative(fr_array *a) {
    REQUIRE(check_array("negative", a));
    if (a->dtype == FR_BOOL) return REFUSE("negative: not defined for bool; use logical_not");
    return unary(FN_NEGATIVE, a);
}

static fr_array *to_integer(function_id function, fr_array *a) {
    REQUIRE(check_array(functions[function].name, a));
    return dtype_is_inexact(a->dtype) ? unary(function, a) : pass_through(a);
}

// clang-format off
fr_array *fr_floor(fr_array *a) { return to_integer(FN_FLOOR, a); }
fr_array *fr_ceil(fr_array *a) { return to_integer(FN_CEIL, a); }
fr_array *fr_round(fr_array *a) { return to_integer(FN_ROUND, a); }
fr_array *fr_sign(fr_array *a) { return unary(FN_SIGN, a); }
fr_array *fr_square(fr_array *a) { return unary(FN_SQUARE, a); }
fr_array *fr_sqrt(fr_array *a) { return unary(FN_SQRT, a); }
fr_array *fr_rsqrt(fr_array *a) { return unary(FN_RSQRT, a); }
fr_array *fr_exp(fr_array *a) { return unary(FN_EXP, a); }
fr_array *fr_expm1(fr_array *a) { return unary(FN_EXPM1, a); }
fr_array *fr_log(fr_array *a) { return unary(FN_LOG, a); }
fr_array *fr_log2(fr_array *a) { return unary(FN_LOG2, a); }
fr_array *fr_log10(fr_array *a) { return unary(FN_LOG10, a); }
fr_array *fr_log1p(fr_array *a) { return unary(FN_LOG1P, a); }
fr_array *fr_sin(fr_array *a) { return unary(FN_SIN, a); }
fr_array *fr_cos(fr_array *a) { return unary(FN_COS, a); }
fr_array *fr_tan(fr_array *a) { return unary(FN_TAN, a); }
fr_array *fr_arcsin(fr_array *a) { return unary(FN_ARCSIN, a); }
fr_array *fr_arccos(fr_array *a) { return unary(FN_ARCCOS, a); }
fr_array *fr_arctan(fr_array *a) { return unary(FN_ARCTAN, a); }
fr_array *fr_sinh(fr_array *a) { return unary(FN_SINH, a); }
fr_array *fr_cosh(fr_array *a) { return unary(FN_COSH, a); }
fr_array *fr_tanh(fr_array *a) { return unary(FN_TANH, a); }
fr_array *fr_arcsinh(fr_array *a) { return unary(FN_ARCSINH, a); }
fr_array *fr_arccosh(fr_array *a) { return unary(FN_ARCCOSH, a); }
fr_array *fr_arctanh(fr_array *a) { return unary(FN_ARCTANH, a); }
fr_array *fr_sigmoid(fr_array *a) { return unary(FN_SIGMOID, a); }
fr_array *fr_erf(fr_array *a) { return unary(FN_ERF, a); }
fr_array *fr_erfinv(fr_array *a) { return unary(FN_ERFINV, a); }

/* ---- Two operands ---- */

fr_array *fr_add(fr_array *a, fr_array *b) { return binary(FN_ADD, a, b); }
fr_array *fr_subtract(fr_array *a, fr_array *b) { return binary(FN_SUBTRACT, a, b); }
fr_array *fr_multiply(fr_array *a, fr_array *b) { return binary(FN_MULTIPLY, a, b); }
fr_array *fr_divide(fr_array *a, fr_array *b) { return binary(FN_DIVIDE, a, b); }
fr_array *fr_power(fr_array *a, fr_array *b) { return binary(FN_POWER, a, b); }
fr_array *fr_maximum(fr_array *a, fr_array *b) { return binary(FN_MAXIMUM, a, b); }
fr_array *fr_minimum(fr_array *a, fr_array *b) { return binary(FN_MINIMUM, a, b); }
fr_array *fr_floor_divide(fr_array *a, fr_array *b) { return binary(FN_FLOOR_DIVIDE, a, b); }
fr_array *fr_remainder(fr_array *a, fr_array *b) { return binary(FN_REMAINDER, a, b); }
fr_array *fr_arctan2(fr_array *a, fr_array *b) { return binary(FN_ARCTAN2, a, b); }
fr_array *fr_logaddexp(fr_array *a, fr_array *b) { return binary(FN_LOGADDEXP, a, b); }
fr_array *fr_equal(fr_array *a, fr_array *b) { return binary(FN_EQUAL, a, b); }
fr_array *fr_not_equal(fr_array *a, fr_array *b) { return binary(FN_NOT_EQUAL, a, b); }
fr_array *fr_nan_equal(fr_array *a, fr_array *b) { return binary(FN_NAN_EQUAL, a, b); }
fr_array *fr_less(fr_array *a, fr_array *b) { return binary(FN_LESS, a, b); }
fr_array *fr_less_equal(fr_array *a, fr_array *b) { return binary(FN_LESS_EQUAL, a, b); }
fr_array *fr_bitwise_and(fr_array *a, fr_array *b) { return binary(FN_BITWISE_AND, a, b); }
fr_array *fr_bitwise_or(fr_array *a, fr_array *b) { return binary(FN_BITWISE_OR, a, b); }
fr_array *fr_bitwise_xor(fr_array *a, fr_array *b) { return binary(FN_BITWISE_XOR, a, b); }
// clang-format on

void fr_divmod(fr_array *a, fr_array *b, fr_array **quotient, fr_array **remainder) {
    if (quotient) *quotient = named_binary("divmod", FN_FLOOR_DIVIDE, a, b);
    if (remainder) *remainder = named_binary("divmod", FN_REMAINDER, a, b);
}

fr_array *fr_greater(fr_array *a, fr_array *b) {
    return named_binary("greater", FN_LESS, b, a);
}

fr_array *fr_greater_equal(fr_array *a, fr_array *b) {
    return named_binary("greater_equal", FN_LESS_EQUAL, b, a);
}

fr_array *fr_isnan(fr_array *a) {
    return named_binary("isnan", FN_NOT_EQUAL, a, a);
}

/* ---- Logic and bits ---- */

static fr_array *logical(const char *name, function_id function, fr_array *a, fr_array *b) {
    fr_array *operands[] = {a, b};
    REQUIRE(check_arrays(name, operands, 2));
    return apply(name, function, FR_BOOL, operands);
}

fr_array *fr_logical_and(fr_array *a, fr_array *b) {
    return logical("logical_and", FN_BITWISE_AND, a, b);
}

fr_array *fr_logical_or(fr_array *a, fr_array *b) {
    return logical("logical_or", FN_BITWISE_OR, a, b);
}

fr_array *fr_logical_xor(fr_array *a, fr_array *b) {
    return logical("logical_xor", FN_BITWISE_XOR, a, b);
}

fr_array *fr_logical_not(fr_array *a) {
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, logical("logical_not", FN_EQUAL, a, fr_int(0)));
}

fr_array *fr_where(fr_array *condition, fr_array *a, fr_array *b) {
    fr_array *operands[] = {condition, a, b};
    REQUIRE(check_arrays("where", operands, 3));
    return apply("where", FN_WHERE, result_type(a, b), operands);
}

fr_array *fr_bitwise_invert(fr_array *a) {
    return fr_dtype_of(a) == FR_BOOL ? fr_logical_not(a) : unary(FN_BITWISE_INVERT, a);
}

static fr_array *shift(function_id function, fr_array *a, fr_array *b) {
    const char *name = functions[function].name;
    fr_array *operands[] = {a, b};
    REQUIRE(check_arrays(name, operands, 2));
    fr_dtype dtype = result_type(a, b);
    return apply(name, function, dtype == FR_BOOL ? FR_UINT8 : dtype, operands);
}

fr_array *fr_left_shift(fr_array *a, fr_array *b) {
    return shift(FN_LEFT_SHIFT, a, b);
}

fr_array *fr_right_shift(fr_array *a, fr_array *b) {
    return shift(FN_RIGHT_SHIFT, a, b);
}
