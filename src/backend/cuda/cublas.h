/* Matrix products through cuBLASLt, which is loaded by the first of them. Callers have entered the
 * driver's context. */
#ifndef BACKEND_CUDA_CUBLAS_H
#define BACKEND_CUDA_CUBLAS_H

#include "backend/cuda/api.h"
#include "backend/gpu/routine.h"

enum { WORKSPACE_BYTES = 32 << 20 }; /* what NVIDIA advises for Hopper */

/* Descriptors and an algorithm for one gemm kernel, wherever its buffers are. */
typedef struct product product;

fr_status product_new(const kernel *k, product **result);
void product_free(product *p); /* NULL is allowed */
fr_status product_launch(const product *p, const step *s, void *workspace, CUstream stream);

#endif
