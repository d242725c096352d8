/* Hard operands for element-wise ops, and a verdict on the results that is stricter than
 * mismatch(). */
#ifndef SUPPORT_TRIALS_H
#define SUPPORT_TRIALS_H

#include "support/step.h"

typedef struct trials {
    tensor operands[2];
} trials;

/* Enough for every pair of real edges and some random values, with a tail after any vector loop. */
enum { FEW_TRIALS = 4099 };

/* Two vectors. They start with pairs of edge values (zeros, limits, ties, poles, subnormal numbers,
 * infinities, NaN) and go on with random ones: small, moderate, close to 1, or of any size. */
trials make_trials(fr_dtype dtype, int64_t count);

/* Compares with the reference, and names the operands on failure. A real zero must also have the
 * right sign, and a complex result that should not be finite must not be. */
void check_trials(place at, const step *s, const tensor *operands, int count, const tensor *actual);

#endif
