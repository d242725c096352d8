/* One call of the API as data, so that it can be recorded, printed, and worked out on the host by a
 * reference that shares no code with the library. */
#ifndef SUPPORT_STEP_H
#define SUPPORT_STEP_H

#include "support/tensor.h"

/* clang-format off */
#define UNARY_OPS(X)                                                                               \
    X(abs) X(negative) X(sign) X(square) X(floor) X(ceil) X(round) X(isnan) X(logical_not)         \
    X(bitwise_invert) X(sqrt) X(rsqrt) X(exp) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin)     \
    X(cos) X(tan) X(arcsin) X(arccos) X(arctan) X(sinh) X(cosh) X(tanh) X(arcsinh) X(arccosh)      \
    X(arctanh) X(sigmoid) X(erf) X(erfinv)
#define BINARY_OPS(X)                                                                              \
    X(add) X(subtract) X(multiply) X(maximum) X(minimum) X(divide) X(power) X(floor_divide)        \
    X(remainder) X(arctan2) X(logaddexp) X(equal) X(not_equal) X(less) X(less_equal) X(greater)    \
    X(greater_equal) X(nan_equal) X(logical_and) X(logical_or) X(logical_xor) X(bitwise_and)       \
    X(bitwise_or) X(bitwise_xor) X(left_shift) X(right_shift)
#define REDUCING_OPS(X) X(sum) X(prod) X(max) X(min) X(all) X(any) X(mean) X(logsumexp)
#define OTHER_OPS(X)                                                                               \
    X(softmax) X(argmax) X(argmin) X(where) X(astype) X(matmul) X(addmm) X(reshape)                \
    X(broadcast_to) X(permute_dims) X(as_strided) X(slice) X(slice_update) X(concatenate) X(pad)   \
    X(copy) X(depends) X(gather) X(take) X(full) X(arange) X(random_bits)

typedef enum op {
#define X(name) OP_##name,
    UNARY_OPS(X) BINARY_OPS(X) REDUCING_OPS(X) OTHER_OPS(X)
#undef X
    OP_COUNT,
    FIRST_BINARY = OP_add,
    FIRST_REDUCING = OP_sum
} op;
/* clang-format on */

static inline bool is_elementwise(op o) {
    return o < FIRST_REDUCING || o == OP_where || o == OP_astype;
}

static inline bool is_reduction(op o) {
    return o >= FIRST_REDUCING && o <= OP_argmin;
}

enum { MAX_OPERANDS = 6 };

/* The arguments that are not arrays. An op reads those that its function has. */
typedef struct step {
    op op;
    fr_dtype dtype;
    fr_ints shape; /* also a gather's slice sizes */
    fr_ints axes;
    fr_ints start, stop; /* also a pad's widths, before and after */
    fr_ints strides;     /* also a slice's steps */
    int64_t offset;
    int axis;
    bool keepdims;
    double alpha, beta; /* also an arange's start and step; its length is shape[0] */
} step;

/* Operands come in the order of the function's parameters. */
fr_array *record_step(const step *s, fr_array *const *operands, int count);
const char *op_name(op o);
const char *step_text(const step *s);

/* ---- The reference ---- */

/* Reads only the operands' `dtype` and `weak`. FR_DTYPE_COUNT if the op refuses them. */
fr_dtype expected_dtype(const step *s, const tensor *operands, int count);

/* The result of a valid step, with the error that is allowed. */
tensor expected_result(const step *s, const tensor *operands, int count);

/* Threefry-2x32 with 20 rounds. */
void threefry(const uint32_t key[2], uint32_t words[2]);

/* Records the step and evaluates it, fused with whatever its operands still need. Then reads the
 * operands, checks the result against the reference, and returns it. */
fr_array *check_step(place at, step s, fr_array *const *operands, int count);

#define STEP(...) ((step){.op = OP_##__VA_ARGS__})
#define assert_step(s, ...)                                                                        \
    check_step(HERE, s, (fr_array *[]){__VA_ARGS__}, LENGTH(((fr_array *[]){__VA_ARGS__})))

#endif
