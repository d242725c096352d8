/* Compiled twice: with our declarations, and with NVIDIA's headers. */
#include "cuda_api_facts.h"

#ifdef NVIDIA_HEADERS
#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>
#define FACTS nvidia_facts
#else
#define FACTS our_facts
#endif

#include "backend/cuda/api.h"

#define CONSTANT(name, value) {#name, name},
#define SIZE(type) {"sizeof " #type, sizeof(type)},
#define FIELD(type, field) {#type "." #field, offsetof(type, field)},

#ifdef NVIDIA_HEADERS
/* The header's name stands for the version that we load, with our parameters. The result is an enum
 * without negative values, which the compiler takes as compatible with `unsigned`. */
#define FUNCTION(name, version, ...)                                                               \
    {#name, __builtin_types_compatible_p(__typeof__(name), unsigned(__VA_ARGS__)) &&               \
                __builtin_types_compatible_p(__typeof__(name), __typeof__(name##version))},
#else
#define FUNCTION(name, version, ...) {#name, 1},
#endif

/* clang-format off */
const fact FACTS[] = {
    CUDA_CONSTANTS(CONSTANT)
    DRIVER_FUNCTIONS(FUNCTION)
    NVRTC_FUNCTIONS(FUNCTION)
    CUBLAS_FUNCTIONS(FUNCTION)
    {"CU_STREAM_PER_THREAD", (intptr_t)CU_STREAM_PER_THREAD},
    SIZE(CUresult) SIZE(CUdevice) SIZE(CUdeviceptr) SIZE(CUstreamCaptureStatus)
    SIZE(CUlaunchAttribute)
    FIELD(CUlaunchAttribute, id)
    FIELD(CUlaunchAttribute, value.programmaticStreamSerializationAllowed)
    SIZE(CUlaunchConfig)
    FIELD(CUlaunchConfig, gridDimX) FIELD(CUlaunchConfig, gridDimY) FIELD(CUlaunchConfig, blockDimX)
    FIELD(CUlaunchConfig, hStream) FIELD(CUlaunchConfig, attrs) FIELD(CUlaunchConfig, numAttrs)
    SIZE(CUDA_KERNEL_NODE_PARAMS)
    FIELD(CUDA_KERNEL_NODE_PARAMS, func) FIELD(CUDA_KERNEL_NODE_PARAMS, gridDimX)
    FIELD(CUDA_KERNEL_NODE_PARAMS, gridDimY) FIELD(CUDA_KERNEL_NODE_PARAMS, blockDimX)
    FIELD(CUDA_KERNEL_NODE_PARAMS, kernelParams)
    SIZE(cublasLtMatmulAlgo_t) SIZE(cublasLtMatmulHeuristicResult_t)
    FIELD(cublasLtMatmulHeuristicResult_t, algo)
    {0},
};
/* clang-format on */
