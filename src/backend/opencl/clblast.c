#include "backend/opencl/clblast.h"

#include "backend/gpu/gemm.h"
#include "backend/gpu/library.h"

#include <clblast_c.h>
#include <pthread.h>

#define CLBLAST_FUNCTIONS(X)                                                                       \
    X(CLBlastSgemmStridedBatched)                                                                  \
    X(CLBlastDgemmStridedBatched)                                                                  \
    X(CLBlastCgemmStridedBatched)

static struct { CLBLAST_FUNCTIONS(DECLARE_OPENCL_FUNCTION) } api;

bool clblast_takes(const kernel *gemm) {
    return !dtype_is_half(gemm->accesses[0].dtype);
}

/* B is the matrix, and the rows of A are its vectors. */
kernel *gemm_as_gemv(const kernel *gemm) {
    instruction program[] = {{.op = INSTR_DOT,
                              .type = FR_FLOAT32,
                              .pass = 1,
                              .slot = 0,
                              .args = {NO_VALUE, NO_VALUE, NO_VALUE}},
                             {.op = INSTR_STORE,
                              .type = FR_FLOAT32,
                              .pass = 1,
                              .slot = 2,
                              .args = {0, NO_VALUE, NO_VALUE}}};
    memory_access accesses[] = {gemm->accesses[1], gemm->accesses[0], gemm->accesses[2]};
    kernel gemv = *gemm;
    gemv.skeleton = SKELETON_GEMV;
    gemv.outer_rank = gemm->rank - 1;
    gemv.passes = 1;
    gemv.instructions = program;
    gemv.instruction_count = COUNT_OF(program);
    gemv.accesses = accesses;
    return kernel_copy(&gemv);
}

fr_status clblast_prepare(const kernel *gemm) {
    static const library_function wanted[] = {CLBLAST_FUNCTIONS(LIST_OPENCL_FUNCTION){0}};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static fr_status loaded = FR_ERROR_DEVICE;
    for (const memory_access *a = gemm->accesses; a < gemm->accesses + 3; a++) {
        int64_t last = a->offset;
        for (int axis = 0; axis < gemm->rank; axis++)
            last += MAX(a->strides[axis], 0) * (gemm->shape[axis] - 1);
        if (last > INT32_MAX)
            return fr_fail(FR_ERROR_VALUE,
                           "matmul: on OpenCL, each array must have under 2^31 elements");
    }
    pthread_mutex_lock(&lock);
    if (loaded != FR_OK)
        loaded = load_library("CLBlast", (const char *[]){"libclblast.so.1", NULL}, wanted);
    fr_status status = loaded;
    pthread_mutex_unlock(&lock);
    return status;
}

static CLBlastTranspose transposition(const blas_matrix *m) {
    return m->transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

/* The three functions differ in the type of alpha and beta alone. */
#define MATRIX(i)                                                                                  \
    at[i].memory, at[i].offset / dtypes[m->dtype].size, m[i].leading, m[i].batch_stride
#define GEMM_ARGUMENTS(one, zero)                                                                  \
    CLBlastLayoutColMajor, transposition(&m[0]), transposition(&m[1]), g->m, g->n, g->k, one,      \
        MATRIX(0), MATRIX(1), zero, MATRIX(2), g->batch, &commands, NULL

static CLBlastStatusCode call_gemm(const blas_gemm *g, const address *at,
                                   cl_command_queue commands) {
    const blas_matrix *m = g->matrices;
    cl_float2 one = {{1, 0}}, zero = {{0, 0}};
    if (m->dtype == FR_FLOAT32) return api.CLBlastSgemmStridedBatched(GEMM_ARGUMENTS(1, 0));
    if (m->dtype == FR_FLOAT64) return api.CLBlastDgemmStridedBatched(GEMM_ARGUMENTS(1, 0));
    return api.CLBlastCgemmStridedBatched(GEMM_ARGUMENTS(one, zero));
}

fr_status clblast_launch(const step *s, cl_command_queue commands) {
    blas_gemm g = describe_gemm(s->kernel);
    for (int64_t call = 0; call < g.calls; call++) {
        address at[3];
        for (int i = 0; i < 3; i++) at[i] = gemm_address(s, &g, i, call);
        TRY(opencl_status("CLBlast's gemm", call_gemm(&g, at, commands)));
    }
    return FR_OK;
}
