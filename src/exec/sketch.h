/* A sketch is a kernel that is being grown backwards from what it stores.
 *
 * It holds uses: "this entry, at these elements". A pending use ends up either loaded from memory
 * or inlined, which replaces it by uses of the entry's inputs. Entries are resolved from the last
 * to the first, so all uses of one are known before any is resolved, and equal uses are one. */
#ifndef EXEC_SKETCH_H
#define EXEC_SKETCH_H

#include "exec/grid.h"

typedef struct planner {
    const tape *tape;
    const device_limits *limits;
    /* For each entry, the reduction or product of which it is an element-wise function, or -1. */
    const int32_t *anchors;
} planner;

typedef enum use_kind {
    USE_PENDING,
    USE_INLINED,
    USE_LOADED,
    USE_CONSTANT,
    USE_OPERAND, /* memory that a gather or a dot reads for itself */
} use_kind;

typedef struct use {
    int32_t entry;
    uint8_t kind;
    bool in_row;     /* its value is needed while the row is being traversed */
    int16_t args[3]; /* if it is inlined */
    /* The gather entry that moves an operand on, or -1, and its first item in `sketch.indices`. */
    int32_t gather, first_index;
    map map;
} use;

typedef struct index_use {
    int use;
    int64_t stride;
} index_use;

typedef struct store {
    int32_t entry;
    int use;
    map map;
} store;

typedef enum row_kind { NO_ROW, REDUCED_ROW, DOTTED_ROW } row_kind;

/* What inlining changes besides the uses. The counts are upper bounds. */
typedef struct frame {
    grid grid;
    row_kind row;
    bool row_is_contiguous; /* all reductions are over trailing axes, or all dots along memory */
    int uses, instructions, accesses, scalars, bounds, reductions, repeats;
} frame;

typedef struct sketch {
    frame frame;
    VECTOR(use) uses;
    VECTOR(store) stores;
    VECTOR(index_use) indices;
    VECTOR(int) inlined; /* users before what they use */
    int pending;
} sketch;

enum { MAX_USES = 1024 };

/* What inlining a pending use would do; see draft.h. */
typedef struct draft draft;

/* Adds a use of `e`, unless there is an equal one. */
fr_status sketch_add_use(sketch *s, const planner *p, int32_t e, const map *m, int *index);

fr_status sketch_add_store(sketch *s, int32_t e, int use_index, const map *m);
fr_status sketch_inline(sketch *s, const planner *p, int index, const draft *d);
void sketch_load(sketch *s, int index);
void sketch_free(sketch *s);

#endif
