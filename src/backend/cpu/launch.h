/* A launch: a kernel made ready to run, with its program and the cut of its grid into tiles and
 * tasks. It never changes, so a run in flight can go on using one that has been replaced. */
#ifndef BACKEND_CPU_LAUNCH_H
#define BACKEND_CPU_LAUNCH_H

#include "backend/cpu/program.h"
#include "kernel/device.h"

/* Costs are in about 32nds of a nanosecond. A task should have this much, to be worth a thread. */
enum { TASK_COST = 1 << 16 };

/* A queue's workspace: a part that the tasks of a launch share, then one for each worker. */
enum {
    SHARED_BYTES = 4 << 20,
    SLOT_BYTES = 3 << 20,
    KEPT_BYTES = 4 << 20,
    WORKER_BYTES = SLOT_BYTES + KEPT_BYTES + (1 << 20),
};

enum { NO_AXIS = -1, TEMPORARIES = 3 };

typedef struct launch launch;
struct launch {
    kernel *k;
    program *program; /* NULL for a gemm */
    int64_t cost;
    int line_axis, run_axis; /* of a tile */
    int row_axis;            /* of a batch, which is the rows that one tile covers */
    int64_t tile_shape[KERNEL_MAX_RANK];
    int64_t batches, tiles_per_batch;
    int64_t tasks;
    int64_t parts; /* into which each batch's row is split; if more than 1, each is a task */
    int64_t slot_bytes;
    launch *next;
};

typedef struct run_context {
    const address *addresses;
    const scalar *scalars;
    int64_t *faults;
    char *workspace;
} run_context;

/* Outputs of at least this size would not stay in the cache. Set when the device is opened. */
extern int64_t streaming_bytes;

/* NULL if out of memory. If `before` is given, its program serves again where it can. */
launch *launch_new(const kernel *k, const launch *before);
void launch_free(launch *l);

void launches_run(launch *const *launches, size_t count, const run_context *context);

/* How many tasks to make of some work. */
int64_t tasks_for(int64_t cost);

/* The length of the pieces when `length` is cut evenly into as few as `most` allows. */
static inline int64_t even_pieces(int64_t length, int64_t most, int64_t multiple) {
    if (length <= most) return length;
    if (most < multiple) return most;
    return round_up(ceil_div(length, ceil_div(length, most / multiple * multiple)), multiple);
}

static inline int64_t stride_on(const memory_access *a, int axis) {
    return axis == NO_AXIS ? 0 : a->strides[axis];
}

static inline char *access_start(const kernel *k, const memory_access *a, const run_context *c) {
    address buffer = c->addresses[k->buffers[a->buffer].binding];
    return (char *)buffer.memory + buffer.offset + a->offset * dtypes[a->dtype].size;
}

static inline char *worker_memory(const run_context *c, int worker) {
    return c->workspace + SHARED_BYTES + (size_t)worker * WORKER_BYTES;
}

#endif
