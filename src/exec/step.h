/* A step is one kernel of a plan, kept as the choices that shaped it and not as lengths and
 * strides. Making the same choices again with other numbers gives the kernel for those. */
#ifndef EXEC_STEP_H
#define EXEC_STEP_H

#include "exec/sketch.h"

typedef enum step_kind {
    STEP_COMPUTE, /* stores `entry` */
    STEP_COPY,    /* stores the array that the update `entry` starts from */
    STEP_PIECES,  /* stores some inputs of `source`, a concatenation or update, within `entry` */
    STEP_GEMM,
} step_kind;

typedef enum action {
    ACTION_LOAD,
    ACTION_INLINE,
    ACTION_JOIN,  /* inline it, and store it too */
    ACTION_MERGE, /* the same for an entry that the kernel had no use for */
} action;

typedef struct choice {
    int32_t rivals;
    int16_t use;
    uint8_t verdict, action;
} choice;

typedef struct step {
    step_kind kind;
    int32_t entry, source;
    uint32_t first_piece, piece_count;
    VECTOR(choice) choices;
    VECTOR(int32_t) entries; /* of each use in turn, or a gemm's two operands */
} step;

/* Starts the empty sketch `s` with the step's stores. */
fr_status step_begin(const step *st, const planner *p, sketch *s);

/* Adds a use of `e` for ACTION_MERGE, if it has the shape of the step's own entry; else gives -1.
 */
fr_status step_add_root(const step *st, const planner *p, sketch *s, int32_t e, int *index);

/* Resolves a use as `c` says. `d` is the draft behind its verdict. */
fr_status step_act(sketch *s, const planner *p, choice c, const draft *d);

/* Where a gemm reads its inputs: through their views if a BLAS can, else from a dense copy. If both
 * are widened from one 16-bit type, it reads them in that. */
void gemm_operands(const tape *t, int32_t matmul, layout operands[2]);

/* The step's kernel, whose bindings are entries; release it with free(). It is NULL if the tape's
 * numbers would have led to other choices. */
fr_status step_kernel(const step *st, const planner *p, kernel **result);

bool same_shape(const tape *t, int32_t a, int32_t b);
void step_free(step *st);

#endif
