#include "backend/cuda/driver.h"

#include "backend/gpu/library.h"
#include "base/memory.h"

static driver_api api;
const driver_api *const driver = &api;

/* The primary context, which other CUDA libraries in the process use too. */
static CUcontext context;

fr_status driver_status(const char *call, CUresult result) {
    if (result == CUDA_SUCCESS) return FR_OK;
    const char *reason = NULL;
    api.cuGetErrorString(result, &reason);
    return fr_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? FR_ERROR_MEMORY : FR_ERROR_DEVICE,
                   "CUDA: %s (error %d in %s)", reason ? reason : "unknown error", result, call);
}

fr_status driver_open(gpu_facts *facts) {
    static const library_function wanted[] = {DRIVER_FUNCTIONS(LIST_FUNCTION){0}};
    TRY(load_library("the NVIDIA driver", (const char *[]){"libcuda.so.1", NULL}, wanted));
    CUdevice gpu;
    int major, minor;
    TRY(DRIVER(cuInit, 0));
    TRY(DRIVER(cuDeviceGet, &gpu, 0));
    TRY(DRIVER(cuDeviceGetName, facts->name, sizeof facts->name, gpu));
    TRY(DRIVER(cuDeviceTotalMem, &facts->memory_bytes, gpu));
    TRY(DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu));
    TRY(DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu));
    TRY(DRIVER(cuDeviceGetAttribute, &facts->multiprocessors,
               CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu));
    facts->architecture = major * 10 + minor;
    if (facts->architecture < 75)
        return fr_fail(FR_ERROR_DEVICE, "%s has compute capability %d.%d, and 7.5 is needed",
                       facts->name, major, minor);
    return DRIVER(cuDevicePrimaryCtxRetain, &context, gpu);
}

/* If this fails, so does the next call, and that one is reported. */
void driver_enter(void) {
    api.cuCtxPushCurrent(context);
}

fr_status driver_leave(fr_status status) {
    CUcontext ours;
    api.cuCtxPopCurrent(&ours);
    return status;
}

/* ---- Memory ---- */

fr_status driver_allocate(size_t bytes, void **memory) {
    CUdeviceptr pointer = 0;
    driver_enter();
    fr_status status = driver_leave(DRIVER(cuMemAlloc, &pointer, bytes));
    *memory = (void *)pointer;
    if (status != FR_ERROR_MEMORY) return status;
    return fr_fail(status, "out of memory: the CUDA device cannot spare %zu bytes", bytes);
}

void driver_release(void *memory, size_t bytes) {
    (void)bytes;
    driver_enter();
    api.cuMemFree((CUdeviceptr)memory);
    driver_leave(FR_OK);
}

/* Copies run on the thread's own stream, which waits for none of our queues. */
static fr_status finish_copy(fr_status status) {
    return driver_leave(status == FR_OK ? DRIVER(cuStreamSynchronize, CU_STREAM_PER_THREAD)
                                        : status);
}

fr_status driver_upload(address to, const void *from, size_t bytes) {
    CUdeviceptr pointer = (CUdeviceptr)to.memory + to.offset;
    driver_enter();
    return finish_copy(DRIVER(cuMemcpyHtoDAsync, pointer, from, bytes, CU_STREAM_PER_THREAD));
}

fr_status driver_download(void *to, address from, size_t bytes) {
    CUdeviceptr pointer = (CUdeviceptr)from.memory + from.offset;
    driver_enter();
    return finish_copy(DRIVER(cuMemcpyDtoHAsync, to, pointer, bytes, CU_STREAM_PER_THREAD));
}
