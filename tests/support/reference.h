/* What the files of the reference evaluator share. */
#ifndef SUPPORT_REFERENCE_H
#define SUPPORT_REFERENCE_H

#include "support/step.h"

/* A value before its final rounding, and how far a correct one may be from it. */
typedef struct estimate {
    number value;
    real error;
    bool depends_on_order;
} estimate;

static inline bool has_nan(number x) {
    return isnan(creall(x)) || isnan(cimagl(x));
}

static inline bool is_finite(number x) {
    return isfinite(creall(x)) && isfinite(cimagl(x));
}

/* By real part, then by imaginary part. */
static inline bool is_less(number a, number b) {
    return creall(a) < creall(b) || (creall(a) == creall(b) && cimagl(a) < cimagl(b));
}

static inline int axis_of(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

void store_estimate(tensor *t, int64_t position, estimate e);

/* The dtype in which operands combine. */
fr_dtype common_dtype(const tensor *operands, int count);

/* A tensor of the shape that the operands broadcast to. */
tensor broadcast_result(const tensor *operands, int count, fr_dtype dtype);

/* The spacing near `size` of the type that `dtype` computes in. */
real last_place(real size, fr_dtype dtype);

/* An op of one or two operands, which are already of `dtype`. */
estimate expected_scalar(op o, fr_dtype dtype, number a, number b);

tensor expected_reduction(const step *s, const tensor *a, fr_dtype dtype);
tensor expected_product(const step *s, const tensor *operands, fr_dtype dtype);

#endif
