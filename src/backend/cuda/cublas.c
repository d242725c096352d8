#include "backend/cuda/cublas.h"

#include "backend/gpu/gemm.h"
#include "backend/gpu/library.h"

#include <pthread.h>

static struct { CUBLAS_FUNCTIONS(DECLARE_FUNCTION) } api;

static cublasLtHandle_t handle;

struct product {
    blas_gemm gemm;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[3];
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulAlgo_t algorithm;
};

#define CUBLAS(name, ...) cublas_status(#name, api.name(__VA_ARGS__))

/* Sets an attribute to the value of a variable. */
#define SET(kind, object, attribute, value)                                                        \
    CUBLAS(cublasLt##kind##SetAttribute, object, attribute, &(value), sizeof(value))

static fr_status cublas_status(const char *call, int result) {
    if (result == CUBLAS_STATUS_SUCCESS) return FR_OK;
    if (result == CUBLAS_STATUS_ALLOC_FAILED)
        return fr_fail(FR_ERROR_MEMORY, "out of memory in %s", call);
    return fr_fail(FR_ERROR_DEVICE, "matmul: %s failed with status %d", call, result);
}

static fr_status start_cublas(void) {
    static const char *const files[] = {CUDA_LIBRARY_FILES("libcublasLt"), NULL};
    static const library_function wanted[] = {CUBLAS_FUNCTIONS(LIST_FUNCTION){0}};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    fr_status status =
        handle ? FR_OK : load_library("cuBLASLt, from the CUDA toolkit", files, wanted);
    if (!handle && status == FR_OK) status = CUBLAS(cublasLtCreate, &handle);
    pthread_mutex_unlock(&lock);
    return status;
}

static cudaDataType data_type(fr_dtype dtype) {
    static const cudaDataType types[FR_DTYPE_COUNT] = {[FR_FLOAT16] = CUDA_R_16F,
                                                       [FR_BFLOAT16] = CUDA_R_16BF,
                                                       [FR_FLOAT32] = CUDA_R_32F,
                                                       [FR_FLOAT64] = CUDA_R_64F,
                                                       [FR_COMPLEX64] = CUDA_C_32F};
    return types[dtype];
}

/* COMPUTE_32F is true float32: TF32 has a compute type of its own. */
static fr_status describe_operation(product *p) {
    const blas_matrix *m = p->gemm.matrices;
    TRY(CUBLAS(cublasLtMatmulDescCreate, &p->operation,
               m[0].dtype == FR_FLOAT64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
               data_type(dtypes[m[0].dtype].register_type)));
    int32_t left = m[0].transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    int32_t right = m[1].transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    TRY(SET(MatmulDesc, p->operation, CUBLASLT_MATMUL_DESC_TRANSA, left));
    return SET(MatmulDesc, p->operation, CUBLASLT_MATMUL_DESC_TRANSB, right);
}

static fr_status describe_layout(product *p, int i) {
    const blas_matrix *m = &p->gemm.matrices[i];
    int32_t batch = (int32_t)p->gemm.batch;
    TRY(CUBLAS(cublasLtMatrixLayoutCreate, &p->layouts[i], data_type(m->dtype), m->rows, m->columns,
               m->leading));
    TRY(SET(MatrixLayout, p->layouts[i], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch));
    return SET(MatrixLayout, p->layouts[i], CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
               m->batch_stride);
}

/* In bytes, of the start of a matrix in every batch. */
static uint32_t alignment_of(const kernel *k, const blas_matrix *m) {
    const memory_access *a = &k->accesses[m->slot];
    uint64_t elements = a->offset;
    for (int axis = 0; axis < k->rank - 3; axis++) elements |= a->strides[axis];
    return 1U << __builtin_ctzll(elements * dtypes[m->dtype].size | DEVICE_ALIGNMENT);
}

/* Partial sums are added in float32 and in a fixed order, never in place in a 16-bit result. */
static fr_status choose_algorithm(product *p, const kernel *k) {
    static const int alignments[] = {
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};
    uint64_t workspace = WORKSPACE_BYTES;
    uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    TRY(CUBLAS(cublasLtMatmulPreferenceCreate, &p->preference));
    TRY(SET(MatmulPreference, p->preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace));
    TRY(SET(MatmulPreference, p->preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, schemes));
    for (int i = 0; i < 4; i++) {
        uint32_t alignment = alignment_of(k, &p->gemm.matrices[MIN(i, 2)]);
        TRY(SET(MatmulPreference, p->preference, alignments[i], alignment));
    }
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    TRY(CUBLAS(cublasLtMatmulAlgoGetHeuristic, handle, p->operation, p->layouts[0], p->layouts[1],
               p->layouts[2], p->layouts[2], p->preference, 1, &best, &found));
    if (!found)
        return fr_fail(FR_ERROR_DEVICE, "matmul: cuBLASLt has no algorithm for these shapes");
    p->algorithm = best.algo;
    return FR_OK;
}

static fr_status describe_product(product *p, const kernel *k) {
    const blas_gemm *g = &p->gemm;
    if (MAX(MAX(g->m, g->n), g->k) > INT32_MAX)
        return fr_fail(FR_ERROR_VALUE, "matmul: on CUDA, each dimension must be below 2^31");
    TRY(describe_operation(p));
    for (int i = 0; i < 3; i++) TRY(describe_layout(p, i));
    return choose_algorithm(p, k);
}

fr_status product_new(const kernel *k, product **result) {
    TRY(start_cublas());
    product *p = allocate_zeroed(1, sizeof *p);
    if (!p) return FR_ERROR_MEMORY;
    p->gemm = describe_gemm(k);
    fr_status status = describe_product(p, k);
    if (status == FR_OK)
        *result = p;
    else
        product_free(p);
    return status;
}

void product_free(product *p) {
    if (!p) return;
    if (p->preference) api.cublasLtMatmulPreferenceDestroy(p->preference);
    for (int i = 0; i < 3; i++)
        if (p->layouts[i]) api.cublasLtMatrixLayoutDestroy(p->layouts[i]);
    if (p->operation) api.cublasLtMatmulDescDestroy(p->operation);
    free(p);
}

fr_status product_launch(const product *p, const step *s, void *workspace, CUstream stream) {
    const blas_gemm *g = &p->gemm;
    scalar zero = {0}, one = {.c64 = {1, 0}};
    if (g->matrices[0].dtype == FR_FLOAT64) one.f64 = 1;
    for (int64_t call = 0; call < g->calls; call++) {
        char *data[3];
        for (int i = 0; i < 3; i++) {
            address start = gemm_address(s, g, i, call);
            data[i] = (char *)start.memory + start.offset;
        }
        TRY(CUBLAS(cublasLtMatmul, handle, p->operation, &one, data[0], p->layouts[0], data[1],
                   p->layouts[1], &zero, data[2], p->layouts[2], data[2], p->layouts[2],
                   &p->algorithm, workspace, WORKSPACE_BYTES, stream));
    }
    return FR_OK;
}
