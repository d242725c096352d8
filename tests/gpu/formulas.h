/* Formulas, with shapes that between them reach every variant of every GPU kernel text. */
#ifndef GPU_FORMULAS_H
#define GPU_FORMULAS_H

#include "support/tensor.h"

typedef struct formula {
    const char *name;
    fr_array *(*apply)(fr_array *x, fr_array *y);
    fr_dtype dtype;
    int64_t x[4], y[4]; /* shapes, which end at a zero */
    int flags;
} formula;

enum {
    SAMPLED = 1,    /* in the sample, which reaches each text */
    ROUNDS = 2,     /* devices may differ in the last places; otherwise the bits are the same */
    ANY_VALUES = 4, /* the operands may be huge, tiny or NaN */
};

extern const formula formulas[];
extern const int formula_count;

/* Unless the flags say otherwise, values whose sums and products are exact in any order. */
fr_array *operand(const formula *f, const int64_t *shape);

#endif
