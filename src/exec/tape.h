/* A tape is the lazy part of a graph, flattened so that inputs come before their users.
 *
 * It is split three ways. The structure (`entries` and `inputs`) keys the plan cache. The numbers
 * (lengths, strides and offsets) may change under a plan, which then refits the kernels that they
 * touch. Buffers and scalar values are bound afresh for each run. */
#ifndef EXEC_TAPE_H
#define EXEC_TAPE_H

#include "base/memory.h"
#include "graph/node.h"

enum {
    ENTRY_ROOT = 1,
    /* Something outside the tape refers to it; for a leaf, its buffer may not be overwritten. */
    ENTRY_HELD = 2,
    ENTRY_FUSED_BEFORE = 4,
    ENTRY_EMPTY = 8,
    ENTRY_LEAF_LAYOUT = 16, /* a view that only says how a leaf lies in its buffer */
};

/* A node. Every evaluated one is a dense OP_DATA, a leaf, with a view on top if it needs one.
 * Entries are hashed and compared as bytes, so there must be no padding. */
typedef struct entry {
    uint8_t op, dtype, code, rank;
    uint32_t flags;
    uint32_t input_count, first_input, first_number;
    int32_t slot; /* a leaf's buffer, a constant's scalar, or a gather's first fault word */
} entry;

typedef struct tape {
    VECTOR(entry) entries;
    VECTOR(int32_t) inputs;
    VECTOR(int64_t) numbers;
    bool fuse;
} tape;

typedef VECTOR(fr_array *) array_list;

typedef struct origin {
    fr_array *node; /* NULL for the buffer beneath a strided leaf */
    int32_t users;
} origin;

typedef struct visit {
    fr_array *node;
    uint32_t next_input;
} visit;

/* A tape, and what ties it to one graph. It borrows the nodes and the buffers. */
typedef struct recording {
    tape tape;
    VECTOR(origin) origins; /* for each entry */
    VECTOR(buffer *) leaves;
    VECTOR(scalar) scalars;
    VECTOR(int64_t) index_extents; /* for each fault word, the length of the axis */
    VECTOR(int32_t) queued;        /* leaves that a run in flight is computing */
    VECTOR(visit) stack;
    VECTOR(int32_t) arguments; /* of the node that is being appended */
    size_t root_count;
} recording;

/* Records the lazy `roots` that belong to `stream`, whose lock is held. On the way it runs lazy
 * loads, and fails the nodes that depend on failed ones. If it meets unfinished nodes of other
 * streams it retains them in `foreign`, and the recording is void. */
fr_status tape_record(recording *r, fr_stream *stream, fr_array *const *roots, size_t count,
                      array_list *foreign);

void recording_free(recording *r);
fr_status tape_copy(tape *to, const tape *from);
void tape_free(tape *t);

static inline const entry *entry_at(const tape *t, int32_t e) {
    return &t->entries.items[e];
}

static inline int32_t entry_input(const tape *t, int32_t e, uint32_t i) {
    return t->inputs.items[entry_at(t, e)->first_input + i];
}

static inline int64_t entry_size(const tape *t, int32_t e) {
    return t->numbers.items[entry_at(t, e)->first_number];
}

static inline size_t entry_bytes(const tape *t, int32_t e) {
    return (size_t)entry_size(t, e) * dtypes[entry_at(t, e)->dtype].size;
}

static inline fr_ints entry_shape(const tape *t, int32_t e) {
    return (fr_ints){t->numbers.items + entry_at(t, e)->first_number + 1, entry_at(t, e)->rank};
}

static inline const int64_t *entry_parameters(const tape *t, int32_t e) {
    return entry_shape(t, e).data + entry_at(t, e)->rank;
}

#endif
