#include "mock_driver.h"

#include "backend/cuda/api.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): the signatures are the driver's

#define PROTOTYPE(name, version, ...) int name##version(__VA_ARGS__);
DRIVER_FUNCTIONS(PROTOTYPE)

enum { INVALID_IMAGE = 200, CAPABILITY = 90, MULTIPROCESSORS = 132 };

mock_counts mock_seen;
int mock_failing_launch = -1;
static bool capturing;
static void *const handle = &mock_seen; /* any that is not null */

/* Calls that need do nothing. Our callers' arguments are left unread. */
#define IGNORED(name) __asm__(".globl " #name "\n.set " #name ", succeed");

__attribute__((used)) static int succeed(void) {
    return CUDA_SUCCESS;
}

/* clang-format off */
IGNORED(cuInit) IGNORED(cuGetErrorString) IGNORED(cuDeviceGet) IGNORED(cuDevicePrimaryCtxRetain)
IGNORED(cuCtxPushCurrent_v2) IGNORED(cuCtxPopCurrent_v2) IGNORED(cuStreamCreate)
IGNORED(cuStreamDestroy_v2) IGNORED(cuStreamSynchronize) IGNORED(cuEventCreate)
IGNORED(cuEventDestroy_v2) IGNORED(cuEventRecord) IGNORED(cuEventQuery) IGNORED(cuEventSynchronize)
IGNORED(cuModuleUnload) IGNORED(cuFuncGetModule) IGNORED(cuGraphDestroy) IGNORED(cuGraphExecDestroy)
    /* clang-format on */

    int cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, size, "mock");
    return CUDA_SUCCESS;
}

int cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? CAPABILITY / 10
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? CAPABILITY % 10
                                                                     : MULTIPROCESSORS;
    return CUDA_SUCCESS;
}

int cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
    *bytes = (size_t)16 << 30;
    return CUDA_SUCCESS;
}

/* ---- Memory ---- */

int cuMemAllocHost_v2(void **memory, size_t bytes) {
    *memory = calloc(bytes, 1);
    return *memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

int cuMemFreeHost(void *memory) {
    free(memory);
    return CUDA_SUCCESS;
}

int cuMemAlloc_v2(CUdeviceptr *pointer, size_t bytes) {
    void *memory;
    int result = cuMemAllocHost_v2(&memory, bytes);
    *pointer = (CUdeviceptr)memory;
    return result;
}

int cuMemFree_v2(CUdeviceptr pointer) {
    return cuMemFreeHost((void *)pointer);
}

int cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    memcpy((void *)to, from, bytes);
    return CUDA_SUCCESS;
}

int cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    memcpy(to, (void *)from, bytes);
    return CUDA_SUCCESS;
}

/* ---- Kernels and graphs ---- */

int cuModuleLoadData(CUmodule *module, const void *image) {
    *module = handle;
    return memcmp(image, "\177ELF", 4) == 0 ? CUDA_SUCCESS : INVALID_IMAGE;
}

int cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    *function = handle;
    return CUDA_SUCCESS;
}

int cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                     void **extra) {
    mock_seen.launches += !capturing;
    mock_seen.early_launches += !capturing && config->numAttrs > 0;
    return mock_seen.launches == mock_failing_launch ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

int cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    capturing = true;
    return CUDA_SUCCESS;
}

int cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, uint64_t *id,
                              CUgraph *graph, const CUgraphNode **last,
                              const CUgraphEdgeData **edges, size_t *last_count) {
    static CUgraphNode node;
    node = handle;
    *last = &node;
    *last_count = 1;
    return CUDA_SUCCESS;
}

int cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    capturing = false;
    *graph = handle;
    return CUDA_SUCCESS;
}

int cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    *executable = handle;
    mock_seen.graphs++;
    return CUDA_SUCCESS;
}

int cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_KERNEL_NODE_PARAMS *parameters) {
    mock_seen.patches++;
    return CUDA_SUCCESS;
}

int cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    mock_seen.replays++;
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)
