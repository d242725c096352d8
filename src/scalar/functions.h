/* The table of scalar functions: one row each, for every device.
 *
 * A row's body for a register type is `<name>_<suffix>` in scalar/bodies/, such as add_f32. All
 * operands have that type, except the int32 condition of `where`. So does the result, except that
 * a PREDICATE gives an int32 that is 0 or 1. */
#ifndef SCALAR_FUNCTIONS_H
#define SCALAR_FUNCTIONS_H

#include "scalar/dtype.h"

/* X(ID, name, operands, register types, flags) */
#define SCALAR_FUNCTIONS(X)                                                                        \
    X(ABS, abs, 1, ANY, EXACT | CHEAP) /* of a complex number: (|a|, 0) */                         \
    X(NEGATIVE, negative, 1, ANY, CHEAP)                                                           \
    X(SIGN, sign, 1, ANY, EXACT | CHEAP)                                                           \
    X(SQUARE, square, 1, ANY, CHEAP)                                                               \
    X(FLOOR, floor, 1, FLOAT, EXACT | CHEAP)                                                       \
    X(CEIL, ceil, 1, FLOAT, EXACT | CHEAP)                                                         \
    X(ROUND, round, 1, INEXACT, EXACT | CHEAP)                                                     \
    X(SQRT, sqrt, 1, INEXACT, 0)                                                                   \
    X(RSQRT, rsqrt, 1, INEXACT, 0)                                                                 \
    X(EXP, exp, 1, INEXACT, 0)                                                                     \
    X(EXPM1, expm1, 1, INEXACT, 0)                                                                 \
    X(LOG, log, 1, INEXACT, 0)                                                                     \
    X(LOG2, log2, 1, INEXACT, 0)                                                                   \
    X(LOG10, log10, 1, INEXACT, 0)                                                                 \
    X(LOG1P, log1p, 1, INEXACT, 0)                                                                 \
    X(SIN, sin, 1, INEXACT, 0)                                                                     \
    X(COS, cos, 1, INEXACT, 0)                                                                     \
    X(TAN, tan, 1, INEXACT, 0)                                                                     \
    X(ARCSIN, arcsin, 1, INEXACT, 0)                                                               \
    X(ARCCOS, arccos, 1, INEXACT, 0)                                                               \
    X(ARCTAN, arctan, 1, INEXACT, 0)                                                               \
    X(SINH, sinh, 1, INEXACT, 0)                                                                   \
    X(COSH, cosh, 1, INEXACT, 0)                                                                   \
    X(TANH, tanh, 1, INEXACT, 0)                                                                   \
    X(ARCSINH, arcsinh, 1, INEXACT, 0)                                                             \
    X(ARCCOSH, arccosh, 1, INEXACT, 0)                                                             \
    X(ARCTANH, arctanh, 1, INEXACT, 0)                                                             \
    X(SIGMOID, sigmoid, 1, INEXACT, 0)                                                             \
    X(ERF, erf, 1, FLOAT, 0)                                                                       \
    X(ERFINV, erfinv, 1, FLOAT, 0)                                                                 \
    X(ADD, add, 2, ANY, CHEAP)                                                                     \
    X(SUBTRACT, subtract, 2, ANY, CHEAP)                                                           \
    X(MULTIPLY, multiply, 2, ANY, CHEAP)                                                           \
    X(DIVIDE, divide, 2, INEXACT, 0)                                                               \
    X(FLOOR_DIVIDE, floor_divide, 2, REAL, 0)                                                      \
    X(REMAINDER, remainder, 2, REAL, 0)                                                            \
    X(POWER, power, 2, ANY, 0)                                                                     \
    X(MAXIMUM, maximum, 2, ANY, EXACT | CHEAP)                                                     \
    X(MINIMUM, minimum, 2, ANY, EXACT | CHEAP)                                                     \
    X(ARCTAN2, arctan2, 2, FLOAT, 0)                                                               \
    X(LOGADDEXP, logaddexp, 2, FLOAT, 0)                                                           \
    X(EQUAL, equal, 2, ANY, PREDICATE | CHEAP)                                                     \
    X(NOT_EQUAL, not_equal, 2, ANY, PREDICATE | CHEAP)                                             \
    X(NAN_EQUAL, nan_equal, 2, ANY, PREDICATE | CHEAP)                                             \
    X(LESS, less, 2, ANY, PREDICATE | CHEAP)                                                       \
    X(LESS_EQUAL, less_equal, 2, ANY, PREDICATE | CHEAP)                                           \
    X(BITWISE_INVERT, bitwise_invert, 1, INTEGER, CHEAP)                                           \
    X(BITWISE_AND, bitwise_and, 2, INTEGER, EXACT | CHEAP)                                         \
    X(BITWISE_OR, bitwise_or, 2, INTEGER, EXACT | CHEAP)                                           \
    X(BITWISE_XOR, bitwise_xor, 2, INTEGER, EXACT | CHEAP)                                         \
    X(LEFT_SHIFT, left_shift, 2, INTEGER, CHEAP)                                                   \
    X(RIGHT_SHIFT, right_shift, 2, INTEGER, EXACT | CHEAP)                                         \
    X(WHERE, where, 3, ANY, EXACT | CHEAP)                                                         \
    X(THREEFRY, threefry, 2, WORDS, 0) /* (key, counter); word 0 is the low half of each */

typedef enum function_id {
#define X(ID, name, operands, types, flags) FN_##ID,
    SCALAR_FUNCTIONS(X)
#undef X
        FN_COUNT
} function_id;

/* Sets of register types, as masks of 1 << dtype. */
enum {
    TYPES_WORDS = 1 << FR_UINT64,
    TYPES_INTEGER = 1 << FR_INT32 | 1 << FR_UINT32 | 1 << FR_INT64 | 1 << FR_UINT64,
    TYPES_FLOAT = 1 << FR_FLOAT32 | 1 << FR_FLOAT64,
    TYPES_INEXACT = TYPES_FLOAT | 1 << FR_COMPLEX64,
    TYPES_REAL = TYPES_INTEGER | TYPES_FLOAT,
    TYPES_ANY = TYPES_INTEGER | TYPES_INEXACT,
};

enum {
    PREDICATE = 1,
    EXACT = 2, /* 16-bit floats in give a 16-bit float out, with no rounding */
    CHEAP = 4, /* about one machine instruction: better repeated than stored */
};

typedef struct function_facts {
    const char *name;
    uint8_t operands;
    uint8_t flags;
    uint16_t types;
} function_facts;

extern const function_facts functions[FN_COUNT];

#endif
