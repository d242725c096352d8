/* The little that we use of NVIDIA's three libraries, declared here so that building needs no CUDA
 * toolkit. Names are NVIDIA's. With NVIDIA_HEADERS defined, only the lists remain, and
 * tests/gpu checks them and the types against the real headers. */
#ifndef BACKEND_CUDA_API_H
#define BACKEND_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

/* X(name, value) */
#define CUDA_CONSTANTS(X)                                                                          \
    X(CUDA_SUCCESS, 0)                                                                             \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_NOT_READY, 600)                                                                   \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                  \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                           \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)                                    \
    X(NVRTC_SUCCESS, 0)                                                                            \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1)                                                                \
    X(CUBLAS_STATUS_SUCCESS, 0)                                                                    \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3)                                                               \
    X(CUBLAS_OP_N, 0)                                                                              \
    X(CUBLAS_OP_T, 1)                                                                              \
    X(CUBLAS_COMPUTE_32F, 68)                                                                      \
    X(CUBLAS_COMPUTE_64F, 70)                                                                      \
    X(CUDA_R_32F, 0)                                                                               \
    X(CUDA_R_64F, 1)                                                                               \
    X(CUDA_R_16F, 2)                                                                               \
    X(CUDA_C_32F, 4)                                                                               \
    X(CUDA_R_16BF, 14)                                                                             \
    X(CUBLASLT_MATMUL_DESC_TRANSA, 3)                                                              \
    X(CUBLASLT_MATMUL_DESC_TRANSB, 4)                                                              \
    X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                                                       \
    X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)                                              \
    X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                                                 \
    X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)                                               \
    X(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)

/* X(name, the suffix of the version that we load, parameters...). Each returns a status. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit, , unsigned)                                                                          \
    X(cuGetErrorString, , CUresult, const char **)                                                 \
    X(cuDeviceGet, , CUdevice *, int)                                                              \
    X(cuDeviceGetName, , char *, int, CUdevice)                                                    \
    X(cuDeviceGetAttribute, , int *, CUdevice_attribute, CUdevice)                                 \
    X(cuDeviceTotalMem, _v2, size_t *, CUdevice)                                                   \
    X(cuDevicePrimaryCtxRetain, , CUcontext *, CUdevice)                                           \
    X(cuCtxPushCurrent, _v2, CUcontext)                                                            \
    X(cuCtxPopCurrent, _v2, CUcontext *)                                                           \
    X(cuMemAlloc, _v2, CUdeviceptr *, size_t)                                                      \
    X(cuMemFree, _v2, CUdeviceptr)                                                                 \
    X(cuMemAllocHost, _v2, void **, size_t)                                                        \
    X(cuMemFreeHost, , void *)                                                                     \
    X(cuMemcpyHtoDAsync, _v2, CUdeviceptr, const void *, size_t, CUstream)                         \
    X(cuMemcpyDtoHAsync, _v2, void *, CUdeviceptr, size_t, CUstream)                               \
    X(cuStreamCreate, , CUstream *, unsigned)                                                      \
    X(cuStreamDestroy, _v2, CUstream)                                                              \
    X(cuStreamSynchronize, , CUstream)                                                             \
    X(cuEventCreate, , CUevent *, unsigned)                                                        \
    X(cuEventDestroy, _v2, CUevent)                                                                \
    X(cuEventRecord, , CUevent, CUstream)                                                          \
    X(cuEventQuery, , CUevent)                                                                     \
    X(cuEventSynchronize, , CUevent)                                                               \
    X(cuModuleLoadData, , CUmodule *, const void *)                                                \
    X(cuModuleUnload, , CUmodule)                                                                  \
    X(cuModuleGetFunction, , CUfunction *, CUmodule, const char *)                                 \
    X(cuFuncGetModule, , CUmodule *, CUfunction)                                                   \
    X(cuLaunchKernelEx, , const CUlaunchConfig *, CUfunction, void **, void **)                    \
    X(cuStreamBeginCapture, _v2, CUstream, CUstreamCaptureMode)                                    \
    X(cuStreamEndCapture, , CUstream, CUgraph *)                                                   \
    X(cuStreamGetCaptureInfo, _v3, CUstream, CUstreamCaptureStatus *, uint64_t *, CUgraph *,       \
      const CUgraphNode **, const CUgraphEdgeData **, size_t *)                                    \
    X(cuGraphDestroy, , CUgraph)                                                                   \
    X(cuGraphInstantiateWithFlags, , CUgraphExec *, CUgraph, unsigned long long)                   \
    X(cuGraphExecKernelNodeSetParams, _v2, CUgraphExec, CUgraphNode,                               \
      const CUDA_KERNEL_NODE_PARAMS *)                                                             \
    X(cuGraphExecDestroy, , CUgraphExec)                                                           \
    X(cuGraphLaunch, , CUgraphExec, CUstream)

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion, , int *, int *)                                                                \
    X(nvrtcCreateProgram, , nvrtcProgram *, const char *, const char *, int, const char *const *,  \
      const char *const *)                                                                         \
    X(nvrtcDestroyProgram, , nvrtcProgram *)                                                       \
    X(nvrtcCompileProgram, , nvrtcProgram, int, const char *const *)                               \
    X(nvrtcGetProgramLogSize, , nvrtcProgram, size_t *)                                            \
    X(nvrtcGetProgramLog, , nvrtcProgram, char *)                                                  \
    X(nvrtcGetCUBINSize, , nvrtcProgram, size_t *)                                                 \
    X(nvrtcGetCUBIN, , nvrtcProgram, char *)

#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(cublasLtCreate, , cublasLtHandle_t *)                                                        \
    X(cublasLtMatmulDescCreate, , cublasLtMatmulDesc_t *, cublasComputeType_t, cudaDataType)       \
    X(cublasLtMatmulDescDestroy, , cublasLtMatmulDesc_t)                                           \
    X(cublasLtMatmulDescSetAttribute, , cublasLtMatmulDesc_t, cublasLtMatmulDescAttributes_t,      \
      const void *, size_t)                                                                        \
    X(cublasLtMatrixLayoutCreate, , cublasLtMatrixLayout_t *, cudaDataType, uint64_t, uint64_t,    \
      int64_t)                                                                                     \
    X(cublasLtMatrixLayoutDestroy, , cublasLtMatrixLayout_t)                                       \
    X(cublasLtMatrixLayoutSetAttribute, , cublasLtMatrixLayout_t, cublasLtMatrixLayoutAttribute_t, \
      const void *, size_t)                                                                        \
    X(cublasLtMatmulPreferenceCreate, , cublasLtMatmulPreference_t *)                              \
    X(cublasLtMatmulPreferenceDestroy, , cublasLtMatmulPreference_t)                               \
    X(cublasLtMatmulPreferenceSetAttribute, , cublasLtMatmulPreference_t,                          \
      cublasLtMatmulPreferenceAttributes_t, const void *, size_t)                                  \
    X(cublasLtMatmulAlgoGetHeuristic, , cublasLtHandle_t, cublasLtMatmulDesc_t,                    \
      cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,                      \
      cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t *,  \
      int *)                                                                                       \
    X(cublasLtMatmul, , cublasLtHandle_t, cublasLtMatmulDesc_t, const void *, const void *,        \
      cublasLtMatrixLayout_t, const void *, cublasLtMatrixLayout_t, const void *, const void *,    \
      cublasLtMatrixLayout_t, void *, cublasLtMatrixLayout_t, const cublasLtMatmulAlgo_t *,        \
      void *, size_t, CUstream)

#ifndef NVIDIA_HEADERS

#define DECLARE_CONSTANT(name, value) name = (value),
enum { CUDA_CONSTANTS(DECLARE_CONSTANT) };

#define CU_STREAM_PER_THREAD ((CUstream)2)

/* Enums, all the size of an int. */
typedef int CUresult, CUdevice_attribute, CUstreamCaptureMode, CUstreamCaptureStatus;
typedef int cudaDataType, cublasComputeType_t, cublasLtMatmulDescAttributes_t;
typedef int cublasLtMatrixLayoutAttribute_t, cublasLtMatmulPreferenceAttributes_t;

/* Handles. */
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphNode_st *CUgraphNode;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct CUgraphEdgeData_st CUgraphEdgeData;
typedef struct _nvrtcProgram *nvrtcProgram; // NOLINT(bugprone-reserved-identifier): NVIDIA's name
typedef struct cublasLtContext *cublasLtHandle_t;
typedef struct cublasLtMatmulDescOpaque_t *cublasLtMatmulDesc_t;
typedef struct cublasLtMatrixLayoutOpaque_t *cublasLtMatrixLayout_t;
typedef struct cublasLtMatmulPreferenceOpaque_t *cublasLtMatmulPreference_t;

typedef struct CUlaunchAttribute {
    int id;
    union {
        int programmaticStreamSerializationAllowed;
        uint64_t pad[8];
    } value;
} CUlaunchAttribute;

typedef struct CUlaunchConfig {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    CUstream hStream;
    CUlaunchAttribute *attrs;
    unsigned numAttrs;
} CUlaunchConfig;

typedef struct CUDA_KERNEL_NODE_PARAMS {
    CUfunction func;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void **kernelParams, **extra;
    void *kern;
    CUcontext ctx;
} CUDA_KERNEL_NODE_PARAMS;

typedef struct cublasLtMatmulAlgo_t {
    uint64_t data[8];
} cublasLtMatmulAlgo_t;

typedef struct cublasLtMatmulHeuristicResult_t {
    cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    int state;
    float wavesCount;
    int reserved[4];
} cublasLtMatmulHeuristicResult_t;

/* Where to look for a library of the toolkit. */
#define CUDA_LIBRARY_FILES(name)                                                                   \
    name ".so.13", name ".so.12", "/usr/local/cuda/lib64/" name ".so.13",                          \
        "/usr/local/cuda/lib64/" name ".so.12"

/* For a struct of pointers named `api`, and the list that load_library fills it from. */
#define DECLARE_FUNCTION(name, version, ...) int (*(name))(__VA_ARGS__);
#define LIST_FUNCTION(name, version, ...) {#name #version, &api.name},

#endif
#endif
