/* The part of a routine that is the same on every GPU: its kernels, scheduled, compiled and with
 * their arguments packed. A back end has only to launch them. */
#ifndef BACKEND_GPU_ROUTINE_H
#define BACKEND_GPU_ROUTINE_H

#include "backend/gpu/registry.h"
#include "base/memory.h"

typedef struct step {
    const kernel *kernel;
    bool changed; /* by gpu_routine_set or gpu_routine_bind; the back end clears it */

    pipeline *pipeline; /* NULL for a gemm, which has only `pointers` and `offsets` */
    int threads, splits;
    int launches; /* the second, if any, has one split */
    int64_t blocks;

    /* The kernel's buffers, the fault words and the scratch buffer; the arguments follow. */
    void **pointers;
    int pointer_count;
    int64_t *offsets; /* the arguments, which start with each access's offset in bytes */
    size_t argument_bytes;
} step;

typedef struct gpu_routine {
    const gpu_target *target;
    step *steps;
    size_t step_count;
    /* All that it has ever used, since a kernel that was replaced may still be in flight. */
    VECTOR(pipeline *) pipelines;
} gpu_routine;

/* A routine may be destroyed even if this failed. */
fr_status gpu_routine_init(gpu_routine *r, const gpu_target *target, size_t step_count);
void gpu_routine_destroy(gpu_routine *r);

fr_status gpu_routine_set(gpu_routine *r, size_t index, const kernel *k);

/* Builds what is missing, and writes addresses and scalars into the steps. */
fr_status gpu_routine_bind(gpu_routine *r, const bindings *b, void *faults, void *scratch);

static inline int step_splits(const step *s, int launch) {
    return launch == 0 ? s->splits : 1;
}

#endif
