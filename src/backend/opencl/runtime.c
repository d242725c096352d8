#include "backend/opencl/runtime.h"

#include "backend/gpu/library.h"
#include "backend/gpu/text.h"
#include "base/memory.h"

#include <stdio.h>

enum { MAX_PLATFORMS = 16, THREADS = 256, LOCAL_MEMORY = 32 << 10 };

static opencl_api api;
const opencl_api *const opencl = &api;

static cl_device_id chosen;
static cl_context context;
static cl_command_queue copies; /* apart from the queues that run kernels */
static cl_ulong largest_buffer;
static char build_options[128];

#define QUERY(what, value) OPENCL(clGetDeviceInfo, chosen, what, sizeof(value), &(value), NULL)

fr_status opencl_status(const char *call, cl_int code) {
    if (code == CL_SUCCESS) return FR_OK;
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        return fr_fail(FR_ERROR_MEMORY, "OpenCL: out of memory in %s", call);
    return fr_fail(FR_ERROR_DEVICE, "OpenCL: error %d in %s", code, call);
}

fr_status runtime_new_queue(cl_command_queue *commands) {
    cl_int code;
    *commands = api.clCreateCommandQueue(context, chosen, 0, &code);
    return opencl_status("clCreateCommandQueue", code);
}

/* ---- Memory ---- */

fr_status runtime_copy_to_buffer(void *data, size_t bytes, cl_mem *buffer) {
    cl_int code;
    *buffer =
        api.clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, data, &code);
    return opencl_status("clCreateBuffer", code);
}

/* Drivers put off allocating until first use. Migration makes it happen, or fail, here. */
fr_status runtime_allocate(size_t bytes, void **memory) {
    if (bytes > largest_buffer)
        return fr_fail(
            FR_ERROR_MEMORY,
            "out of memory: %zu bytes are more than the %zu that one OpenCL buffer may hold", bytes,
            (size_t)largest_buffer);
    cl_int code;
    cl_mem buffer = api.clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    TRY(opencl_status("clCreateBuffer", code));
    fr_status status = OPENCL(clEnqueueMigrateMemObjects, copies, 1, &buffer,
                              CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
    if (status == FR_OK) status = OPENCL(clFinish, copies);
    if (status == FR_OK)
        *memory = buffer;
    else
        api.clReleaseMemObject(buffer);
    return status;
}

void runtime_release(void *memory, size_t bytes) {
    (void)bytes;
    api.clReleaseMemObject(memory);
}

/* A blocking write may return as soon as `from` can be reused, before other queues can see it. */
fr_status runtime_upload(address to, const void *from, size_t bytes) {
    if (bytes == 0) return FR_OK;
    TRY(OPENCL(clEnqueueWriteBuffer, copies, to.memory, CL_TRUE, to.offset, bytes, from, 0, NULL,
               NULL));
    return OPENCL(clFinish, copies);
}

fr_status runtime_download(void *to, address from, size_t bytes) {
    if (bytes == 0) return FR_OK;
    return OPENCL(clEnqueueReadBuffer, copies, from.memory, CL_TRUE, from.offset, bytes, to, 0,
                  NULL, NULL);
}

/* ---- Programs ---- */

static fr_status build(cl_program program) {
    cl_int code = api.clBuildProgram(program, 1, &chosen, build_options, NULL, NULL);
    if (code != CL_BUILD_PROGRAM_FAILURE) return opencl_status("clBuildProgram", code);
    size_t size = 0;
    api.clGetProgramBuildInfo(program, chosen, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate_zeroed(size + 1, 1);
    if (!log) return FR_ERROR_MEMORY;
    api.clGetProgramBuildInfo(program, chosen, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fr_fail(FR_ERROR_DEVICE, "OpenCL cannot compile a kernel: %s", log);
    free(log);
    return FR_ERROR_DEVICE;
}

static fr_status take_binary(cl_program program, blob *binary) {
    TRY(OPENCL(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof binary->size,
               &binary->size, NULL));
    if (!(binary->data = allocate(binary->size))) return FR_ERROR_MEMORY;
    fr_status status = OPENCL(clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof binary->data,
                              &binary->data, NULL);
    if (status != FR_OK) free(binary->data);
    return status;
}

static fr_status compile(const char *source, blob *binary) {
    cl_int code;
    cl_program program = api.clCreateProgramWithSource(context, 1, &source, NULL, &code);
    TRY(opencl_status("clCreateProgramWithSource", code));
    fr_status status = build(program);
    if (status == FR_OK) status = take_binary(program, binary);
    api.clReleaseProgram(program);
    return status;
}

static fr_status load(blob binary, const char *entry, void **function) {
    const unsigned char *data = binary.data;
    cl_int code;
    cl_program program =
        api.clCreateProgramWithBinary(context, 1, &chosen, &binary.size, &data, NULL, &code);
    TRY(opencl_status("clCreateProgramWithBinary", code));
    fr_status status = build(program);
    if (status == FR_OK) {
        *function = api.clCreateKernel(program, entry, &code);
        status = opencl_status("clCreateKernel", code);
    }
    api.clReleaseProgram(program); /* the kernel keeps it */
    return status;
}

static void unload(void *function) {
    api.clReleaseKernel(function);
}

/* ---- Choosing the device ---- */

static bool find_device(cl_device_type type) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint found = 0;
    if (api.clGetPlatformIDs(MAX_PLATFORMS, platforms, &found) != CL_SUCCESS) return false;
    for (cl_uint i = 0; i < MIN(found, MAX_PLATFORMS); i++)
        if (api.clGetDeviceIDs(platforms[i], type, 1, &chosen, NULL) == CL_SUCCESS) return true;
    return false;
}

static fr_status describe_device(opencl_facts *facts) {
    char name[192], version[160];
    cl_ulong memory, local_memory;
    cl_device_fp_config doubles;
    size_t threads;
    TRY(QUERY(CL_DEVICE_NAME, name));
    TRY(QUERY(CL_DRIVER_VERSION, version));
    TRY(QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, memory));
    TRY(QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest_buffer));
    TRY(QUERY(CL_DEVICE_LOCAL_MEM_SIZE, local_memory));
    TRY(QUERY(CL_DEVICE_MAX_WORK_GROUP_SIZE, threads));
    TRY(QUERY(CL_DEVICE_DOUBLE_FP_CONFIG, doubles));
    if (threads < THREADS || local_memory < LOCAL_MEMORY)
        return fr_fail(FR_ERROR_DEVICE, "%s lacks work-groups of %d with %d bytes of local memory",
                       name, THREADS, LOCAL_MEMORY);
    snprintf(facts->description, sizeof facts->description, "%s (OpenCL driver %s)", name, version);
    facts->memory_bytes = memory;
    facts->float64 = doubles != 0;
    return FR_OK;
}

/* The major compute capability; 0 from other makers, who do not know the query. */
static cl_uint nvidia_capability(void) {
    cl_uint major = 0;
    api.clGetDeviceInfo(chosen, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
    return major;
}

static fr_status describe_target(const opencl_facts *facts, gpu_target *target) {
    cl_device_fp_config floats;
    cl_uint units;
    size_t parameter_bytes;
    TRY(QUERY(CL_DEVICE_SINGLE_FP_CONFIG, floats));
    TRY(QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, units));
    TRY(QUERY(CL_DEVICE_MAX_PARAMETER_SIZE, parameter_bytes));
    snprintf(build_options, sizeof build_options, "-cl-std=CL1.2 -w -DNVIDIA_CAPABILITY=%u%s",
             nvidia_capability(),
             floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                 ? " -cl-fp32-correctly-rounded-divide-sqrt"
                 : "");
    *target =
        (gpu_target){.prelude = text_opencl,
                     .compiler = facts->description,
                     .units = (int)units,
                     .max_threads = THREADS,
                     .inline_bytes = parameter_bytes - (KERNEL_MAX_ACCESSES + 2) * sizeof(cl_ulong),
                     .compile = compile,
                     .load = load,
                     .unload = unload};
    return FR_OK;
}

fr_status runtime_open(opencl_facts *facts, gpu_target *target) {
    static const library_function wanted[] = {OPENCL_FUNCTIONS(LIST_OPENCL_FUNCTION){0}};
    TRY(load_library("OpenCL", (const char *[]){"libOpenCL.so.1", NULL}, wanted));
    facts->is_gpu = find_device(CL_DEVICE_TYPE_GPU);
    if (!facts->is_gpu && !find_device(CL_DEVICE_TYPE_ALL))
        return fr_fail(FR_ERROR_DEVICE, "OpenCL finds no device: no driver for one is installed");
    TRY(describe_device(facts));
    TRY(describe_target(facts, target));
    cl_int code;
    context = api.clCreateContext(NULL, 1, &chosen, NULL, NULL, &code);
    TRY(opencl_status("clCreateContext", code));
    return runtime_new_queue(&copies);
}
