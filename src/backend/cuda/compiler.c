#include "backend/cuda/compiler.h"

#include "backend/cuda/api.h"
#include "backend/gpu/library.h"
#include "backend/gpu/text.h"
#include "base/memory.h"

#include <stdio.h>

static struct { NVRTC_FUNCTIONS(DECLARE_FUNCTION) } api;

static char architecture_option[32];

/* Contraction would make fused and unfused results differ. The rest of IEEE 754 is the default. */
static const char *const options[] = {architecture_option, "--fmad=false", "--std=c++17", "-w",
                                      "--no-cache"};
static int option_count;

static fr_status explain(nvrtcProgram program, int result) {
    size_t size = 0;
    if (program) api.nvrtcGetProgramLogSize(program, &size);
    char *log = allocate_zeroed(size + 1, 1);
    if (!log) return FR_ERROR_MEMORY;
    if (size) api.nvrtcGetProgramLog(program, log);
    fr_status status =
        fr_fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? FR_ERROR_MEMORY : FR_ERROR_DEVICE,
                "NVRTC cannot compile a kernel (error %d): %s", result, log);
    free(log);
    return status;
}

static fr_status take_binary(nvrtcProgram program, blob *binary) {
    int result = api.nvrtcGetCUBINSize(program, &binary->size);
    if (result != NVRTC_SUCCESS) return explain(program, result);
    if (!(binary->data = allocate(binary->size))) return FR_ERROR_MEMORY;
    result = api.nvrtcGetCUBIN(program, binary->data);
    if (result == NVRTC_SUCCESS) return FR_OK;
    free(binary->data);
    return explain(program, result);
}

static fr_status compile(const char *source, blob *binary) {
    nvrtcProgram program = NULL;
    int result = api.nvrtcCreateProgram(&program, source, "ferrule.cu", 0, NULL, NULL);
    if (result != NVRTC_SUCCESS) return explain(NULL, result);
    result = api.nvrtcCompileProgram(program, option_count, options);
    fr_status status =
        result == NVRTC_SUCCESS ? take_binary(program, binary) : explain(program, result);
    api.nvrtcDestroyProgram(&program);
    return status;
}

fr_status compiler_open(int architecture, int multiprocessors, gpu_target *target) {
    static const char *const files[] = {CUDA_LIBRARY_FILES("libnvrtc"), NULL};
    static const library_function wanted[] = {NVRTC_FUNCTIONS(LIST_FUNCTION){0}};
    static char identity[128];
    TRY(load_library("NVRTC, from the CUDA toolkit", files, wanted));
    int major = 0, minor = 0;
    api.nvrtcVersion(&major, &minor);
    /* Since 12.9, NVRTC has a disk cache of its own, which would double ours. */
    option_count = COUNT_OF(options) - (major * 100 + minor < 1209);
    snprintf(architecture_option, sizeof architecture_option, "-arch=sm_%d", architecture);
    snprintf(identity, sizeof identity, "NVRTC %d.%d %s %s", major, minor, options[0], options[1]);
    *target = (gpu_target){.prelude = text_cuda,
                           .compiler = identity,
                           .units = multiprocessors,
                           .max_threads = 512,
                           .shuffles = true,
                           .max_cluster = architecture >= 90 ? 8 : 0,
                           .inline_bytes = SIZE_MAX,
                           .compile = compile};
    return FR_OK;
}
