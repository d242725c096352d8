/* Memory planning: which buffer, or which place in the arena, holds each stored entry. */
#ifndef EXEC_STORAGE_H
#define EXEC_STORAGE_H

#include "exec/fuse.h"

typedef enum storage_kind {
    STORAGE_LEAF,   /* the buffer of `entry` */
    STORAGE_OUTPUT, /* a new buffer, which outlives the run */
    STORAGE_ARENA,
} storage_kind;

/* Memory for one entry, or for several of one size that overwrite each other in turn. Kernels bind
 * it by its index. */
typedef struct storage {
    storage_kind kind;
    int32_t entry; /* the first to be held */
    int32_t slot;  /* in the arena; storages that are not live together share one */
    bool written;
} storage;

typedef struct memory_plan {
    VECTOR(storage) storages;
    int32_t *storage_of;    /* for each entry that a kernel touches */
    VECTOR(size_t) offsets; /* of each slot */
    size_t arena_bytes;
} memory_plan;

/* Fills an empty memory plan, which must be freed even on failure. `kernels` has one for each step,
 * with entries for bindings. */
fr_status plan_memory(const tape *t, const schedule *s, kernel *const *kernels, memory_plan *m);

/* Sizes the arena's slots for the tape's numbers. */
fr_status size_arena(const tape *t, memory_plan *m);

/* Turns a kernel's bindings from entries into storages. False if it would overwrite what it has yet
 * to read, as it may under other numbers than the plan was made for. */
bool bind_kernel(const tape *t, const memory_plan *m, kernel *k);

/* Whether a bound kernel only copies a storage to itself. */
bool is_idle_copy(const kernel *k);

void memory_plan_free(memory_plan *m);

#endif
