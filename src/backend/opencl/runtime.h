/* The OpenCL library, and the one device that we use: the first GPU, or else the first of any kind.
 */
#ifndef BACKEND_OPENCL_RUNTIME_H
#define BACKEND_OPENCL_RUNTIME_H

#include "backend/gpu/target.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

#define OPENCL_FUNCTIONS(X)                                                                        \
    X(clGetPlatformIDs)                                                                            \
    X(clGetDeviceIDs)                                                                              \
    X(clGetDeviceInfo)                                                                             \
    X(clCreateContext)                                                                             \
    X(clCreateCommandQueue)                                                                        \
    X(clReleaseCommandQueue)                                                                       \
    X(clFlush)                                                                                     \
    X(clFinish)                                                                                    \
    X(clCreateBuffer)                                                                              \
    X(clReleaseMemObject)                                                                          \
    X(clEnqueueReadBuffer)                                                                         \
    X(clEnqueueWriteBuffer)                                                                        \
    X(clEnqueueFillBuffer)                                                                         \
    X(clEnqueueMigrateMemObjects)                                                                  \
    X(clCreateProgramWithSource)                                                                   \
    X(clCreateProgramWithBinary)                                                                   \
    X(clBuildProgram)                                                                              \
    X(clGetProgramBuildInfo)                                                                       \
    X(clGetProgramInfo)                                                                            \
    X(clReleaseProgram)                                                                            \
    X(clCreateKernel)                                                                              \
    X(clReleaseKernel)                                                                             \
    X(clSetKernelArg)                                                                              \
    X(clEnqueueNDRangeKernel)                                                                      \
    X(clEnqueueMarkerWithWaitList)                                                                 \
    X(clGetEventInfo)                                                                              \
    X(clWaitForEvents)                                                                             \
    X(clReleaseEvent)

/* For a struct of pointers named `api`, and the list that load_library fills it from. */
#define DECLARE_OPENCL_FUNCTION(name) __typeof__(name) *(name);
#define LIST_OPENCL_FUNCTION(name) {#name, &api.name},

typedef struct opencl_api {
    OPENCL_FUNCTIONS(DECLARE_OPENCL_FUNCTION)
} opencl_api;

typedef struct opencl_facts {
    char description[384];
    size_t memory_bytes;
    bool is_gpu, float64;
} opencl_facts;

extern const opencl_api *const opencl;

fr_status runtime_open(opencl_facts *facts, gpu_target *target);

/* Calls a function that returns an error code, and turns that into a status. */
#define OPENCL(name, ...) opencl_status(#name, opencl->name(__VA_ARGS__))
fr_status opencl_status(const char *call, cl_int code);

fr_status runtime_new_queue(cl_command_queue *commands);

/* A read-only buffer that starts as a copy of `data`. */
fr_status runtime_copy_to_buffer(void *data, size_t bytes, cl_mem *buffer);

/* Device memory, as the device interface has it. */
fr_status runtime_allocate(size_t bytes, void **memory);
void runtime_release(void *memory, size_t bytes);
fr_status runtime_upload(address to, const void *from, size_t bytes);
fr_status runtime_download(void *to, address from, size_t bytes);

#endif
