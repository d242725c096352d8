/* The rules of fusion: whether a pending use can be inlined, whether it should be, and how.
 *
 * A verdict depends only on the sketch and the tape, so a cached plan checks that new lengths
 * leave it valid by asking again. */
#ifndef EXEC_DRAFT_H
#define EXEC_DRAFT_H

#include "exec/sketch.h"

typedef enum verdict {
    CAN_INLINE = 1,
    WORTH_INLINING = 2, /* and it repeats no work that matters */
    CAN_STORE = 4,      /* and it computes each element once, so the kernel could store the entry */
} verdict;

struct draft {
    frame frame;
    map map;      /* of the use itself */
    bool in_row;  /* likewise */
    bool adopted; /* axes that the grid already had have become its row */
    int split_count, child_count;
    split splits[KERNEL_MAX_RANK];
    /* The new uses: the arguments, with each gathered operand followed by its indices. */
    struct child {
        int32_t entry, gather;
        enum { CHILD_VALUE, CHILD_OPERAND, CHILD_INDEX } role;
        int64_t index_stride;
        map map;
    } children[FR_MAX_RANK + 1];
};

/* Drafts the inlining of use `index`, which is one of `rivals` uses of its entry in all sketches.
 * Returns a mask of verdicts; the draft is valid if that is not zero. */
int draft_inlining(draft *d, const sketch *s, const planner *p, int index, int32_t rivals);

/* Whether a product has so few rows or columns that it runs as dot products. */
bool is_gemv(const planner *p, int32_t matmul);

#endif
