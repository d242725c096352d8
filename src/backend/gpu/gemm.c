#include "backend/gpu/gemm.h"

/* A library may put the batch on a short axis of its grid. */
enum { MAX_BATCH = 65535 };

/* The longest batch axis that runs forward in both factors. */
static int choose_batch_axis(const kernel *k) {
    int best = NO_VALUE;
    for (int axis = 0; axis < k->rank - 3; axis++) {
        if (k->accesses[0].strides[axis] < 0 || k->accesses[1].strides[axis] < 0) continue;
        if (best == NO_VALUE || k->shape[axis] >= k->shape[best]) best = axis;
    }
    return best;
}

/* An access as a matrix whose columns run along the axis `down`. */
static blas_matrix describe_matrix(const kernel *k, int slot, int down, int across,
                                   int batch_axis) {
    const memory_access *a = &k->accesses[slot];
    bool fits = (a->strides[down] == 1 || k->shape[down] == 1) &&
                (a->strides[across] >= k->shape[down] || k->shape[across] == 1);
    int fast = fits ? down : across, slow = fits ? across : down;
    int64_t leading = k->shape[slow] == 1 ? k->shape[fast] : a->strides[slow];
    /* CLBlast refuses a result whose batch stride is 0, even in a batch of one. */
    int64_t batch_stride =
        batch_axis == NO_VALUE ? leading * k->shape[slow] : a->strides[batch_axis];
    return (blas_matrix){.slot = slot,
                         .dtype = a->dtype,
                         .transposed = !fits,
                         .rows = k->shape[fast],
                         .columns = k->shape[slow],
                         .leading = leading,
                         .batch_stride = batch_stride};
}

blas_gemm describe_gemm(const kernel *k) {
    int m = k->rank - 3, n = m + 1, depth = m + 2, axis = choose_batch_axis(k);
    int64_t length = axis == NO_VALUE ? 1 : k->shape[axis], pieces = ceil_div(length, MAX_BATCH);
    return (blas_gemm){.m = k->shape[n],
                       .n = k->shape[m],
                       .k = k->shape[depth],
                       .batch = ceil_div(length, pieces),
                       .calls = kernel_points(k, 0, m) / length * pieces,
                       .batch_axis = axis,
                       .matrices = {describe_matrix(k, 1, n, depth, axis),
                                    describe_matrix(k, 0, depth, m, axis),
                                    describe_matrix(k, 2, n, m, axis)}};
}

address gemm_address(const step *s, const blas_gemm *g, int matrix, int64_t call) {
    const kernel *k = s->kernel;
    int slot = g->matrices[matrix].slot;
    const memory_access *a = &k->accesses[slot];
    int64_t offset = s->offsets[slot];
    for (int axis = k->rank - 4; axis >= 0; axis--) {
        /* All calls have the same batch, so the last may redo a few products. */
        int64_t stride = axis == g->batch_axis ? g->batch : 1,
                calls = ceil_div(k->shape[axis], stride);
        int64_t start = MIN(call % calls * stride, k->shape[axis] - stride);
        offset += start * a->strides[axis] * dtypes[a->dtype].size;
        call /= calls;
    }
    return (address){s->pointers[a->buffer], offset};
}
