/* The CPU as a device: its instruction set, its memory and its limits. */
#include "backend/backends.h"
#include "backend/cpu/launch.h"
#include "backend/cpu/queue.h"
#include "base/platform.h"
#include "base/pool.h"

#include <stdio.h>
#include <string.h>

const loops *isa;

bool isa_has_pairs;

typedef struct candidate {
    const loops *loops;
    bool supported;
} candidate;

extern const loops loops_baseline, loops_avx2, loops_avx512, loops_neon;

/* The best that the processor has, or the one that FERRULE_CPU_ISA names. */
static fr_status choose_isa(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2"); /* all of these have F16C */
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    candidate candidates[] = {
        {&loops_avx512, avx512}, {&loops_avx2, avx2}, {&loops_baseline, true}};
    const char *names = "avx512, avx2 or baseline";
#else
    candidate candidates[] = {{&loops_neon, true}};
    const char *names = "neon";
#endif
    const char *wanted = getenv("FERRULE_CPU_ISA");
    for (const candidate *c = candidates; c < candidates + COUNT_OF(candidates); c++) {
        if (wanted && *wanted ? strcmp(wanted, c->loops->name) != 0 : !c->supported) continue;
        if (!c->supported)
            return fr_fail(FR_ERROR_DEVICE, "FERRULE_CPU_ISA: this processor has no %s", wanted);
        isa = c->loops;
#if defined(__x86_64__)
        /* Intel's cores have the instruction too, but it is known to gain only on AMD's. */
        isa_has_pairs =
            isa == &loops_avx512 && __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16");
#endif
        return FR_OK;
    }
    return fr_fail(FR_ERROR_DEVICE, "FERRULE_CPU_ISA is \"%s\", not %s", wanted, names);
}

static fr_status check_threads(void) {
    const char *wanted = getenv("FERRULE_THREADS");
    char *rest;
    if (!wanted || !*wanted || (strtol(wanted, &rest, 10) > 0 && !*rest)) return FR_OK;
    return fr_fail(FR_ERROR_DEVICE, "FERRULE_THREADS is \"%s\", not a positive integer", wanted);
}

/* ---- Memory ---- */

enum { MAPPED_BYTES = 128 << 10 };

static size_t memory_bytes;

/* A buffer that could never be filled is refused: the system might grant it, and later kill us. */
static fr_status cpu_allocate(size_t bytes, void **memory) {
    *memory = bytes > memory_bytes    ? NULL
              : bytes >= MAPPED_BYTES ? platform_map_huge(bytes)
                                      : aligned_alloc(CACHE_LINE, MAX(bytes, CACHE_LINE));
    if (*memory) return FR_OK;
    return fr_fail(FR_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes on the CPU", bytes);
}

static void cpu_release(void *memory, size_t bytes) {
    if (bytes >= MAPPED_BYTES)
        platform_unmap(memory, bytes);
    else
        free(memory);
}

static fr_status upload(address to, const void *from, size_t bytes) {
    if (bytes) memcpy((char *)to.memory + to.offset, from, bytes);
    return FR_OK;
}

static fr_status download(void *to, address from, size_t bytes) {
    if (bytes) memcpy(to, (char *)from.memory + from.offset, bytes);
    return FR_OK;
}

fr_status cpu_open(const device **result) {
    static char description[256];
    static device cpu;
    TRY(choose_isa());
    TRY(check_threads());
    char model[128];
    platform_cpu_model(model, sizeof model);
    int threads = pool_threads();
    snprintf(description, sizeof description, "%s, %s, %d thread%s", model, isa->name, threads,
             threads == 1 ? "" : "s");
    memory_bytes = platform_memory_bytes();
    streaming_bytes = (int64_t)MIN(platform_cache_bytes() / 2, (size_t)32 << 20);
    cpu = (device){
        .id = FR_CPU,
        .info = {description, memory_bytes},
        .limits = {.buffers = KERNEL_MAX_ACCESSES,
                   .argument_bytes = 1 << 20,
                   .reductions = KERNEL_MAX_REDUCTIONS,
                   .float64 = true,
                   .gemv_rows = 16,
                   .long_row = 1 << 18,
                   .many_rows = threads},
        .allocate = cpu_allocate,
        .release = cpu_release,
        .upload = upload,
        .download = download,
    };
    TRY(cpu_install_queues(&cpu));
    *result = &cpu;
    return FR_OK;
}
