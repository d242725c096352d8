/* A gemm step as calls of a BLAS: column-major, with one strided batch axis. Other batch axes take
 * a call each. Our result is row-major, so the call computes its transpose, B'A'. */
#ifndef BACKEND_GPU_GEMM_H
#define BACKEND_GPU_GEMM_H

#include "backend/gpu/routine.h"

typedef struct blas_matrix {
    int slot; /* its access */
    fr_dtype dtype;
    bool transposed;
    int64_t rows, columns; /* as it lies in memory */
    int64_t leading, batch_stride;
} blas_matrix;

typedef struct blas_gemm {
    int64_t m, n, k, batch, calls;
    int batch_axis;          /* or NO_VALUE */
    blas_matrix matrices[3]; /* the left and right factors, and the result */
} blas_gemm;

blas_gemm describe_gemm(const kernel *k);

/* Where a matrix starts in one of the calls. */
address gemm_address(const step *s, const blas_gemm *g, int matrix, int64_t call);

#endif
