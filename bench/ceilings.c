/* How fast all cores can read and copy memory, by plain loops that owe nothing to Ferrule. */
#include "measure.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
#include <emmintrin.h>
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

enum { BUFFER_BYTES = 256 << 20, HUGE_PAGE_BYTES = 2 << 20, LINE_WORDS = 8, STREAMS = 4 };

/* One thread's part of the buffers. */
typedef struct share {
    const uint64_t *source;
    uint64_t *destination;
    size_t words;
} share;

WIDEST_VECTORS static void *read_one_stream(void *argument) {
    share s = *(share *)argument;
    uint64_t sum = 0;
    for (size_t i = 0; i < s.words; i++) sum += s.source[i];
    *s.destination = sum;
    return NULL;
}

/* Several streams keep more loads in flight. */
WIDEST_VECTORS static void *read_many_streams(void *argument) {
    share s = *(share *)argument;
    size_t length = s.words / STREAMS;
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++)
        for (int k = 0; k < STREAMS; k++) sum += s.source[k * length + i];
    *s.destination = sum;
    return NULL;
}

/* The complement stops the compiler from calling memcpy. */
WIDEST_VECTORS static void *copy_through_cache(void *argument) {
    share s = *(share *)argument;
    for (size_t i = 0; i < s.words; i++) s.destination[i] = ~s.source[i];
    return NULL;
}

/* Streaming stores do not read the lines that they overwrite. */
static void *copy_streaming(void *argument) {
    share s = *(share *)argument;
#ifdef __x86_64__
    const __m128i *source = (const __m128i *)s.source;
    __m128i *destination = (__m128i *)s.destination;
#pragma GCC unroll 4
    for (size_t i = 0; i < s.words / 2; i++) _mm_stream_si128(destination + i, source[i]);
    _mm_sfence();
#else
    memcpy(s.destination, s.source, s.words * sizeof *s.source);
#endif
    return NULL;
}

typedef struct sweep {
    void *(*loop)(void *share);
    share whole;
    cpu_set_t cores;
} sweep;

/* Left to the scheduler, threads this brief often share a core. */
static bool start_on_core(int core, pthread_t *thread, void *(*loop)(void *), share *part) {
    cpu_set_t only = {0};
    CPU_SET(core, &only);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return false;
    bool started = !pthread_attr_setaffinity_np(&attributes, sizeof only, &only) &&
                   !pthread_create(thread, &attributes, loop, part);
    pthread_attr_destroy(&attributes);
    return started;
}

static fr_status run_sweeps(void *context, int calls) {
    const sweep *s = context;
    pthread_t threads[CPU_SETSIZE];
    share shares[CPU_SETSIZE];
    int count = CPU_COUNT(&s->cores);
    size_t words = s->whole.words / count / LINE_WORDS * LINE_WORDS;
    for (int call = 0; call < calls; call++) {
        int started = 0;
        for (int core = 0; started < count; core++) {
            if (!CPU_ISSET(core, &s->cores)) continue;
            size_t at = started * words;
            shares[started] = (share){s->whole.source + at, s->whole.destination + at, words};
            if (!start_on_core(core, &threads[started], s->loop, &shares[started])) break;
            started++;
        }
        for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
        if (started < count) return fr_fail(FR_ERROR_MEMORY, "cannot start a thread");
    }
    return FR_OK;
}

/* Raises `*rate` to that of `loop`, which passes over the buffers' length `passes` times. */
static fr_status try_loop(sweep s, void *(*loop)(void *), int passes, double *rate) {
    s.loop = loop;
    double seconds;
    if (median_seconds(run_sweeps, &s, &seconds)) return fr_last_status();
    *rate = fmax(*rate, passes * s.whole.words * sizeof(uint64_t) / seconds);
    return FR_OK;
}

fr_status measure_ceilings(int64_t shrink, ceilings *result) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores))
        return fr_fail(FR_ERROR_DEVICE, "cannot count the cores");
    size_t bytes = (BUFFER_BYTES / HUGE_PAGE_BYTES + shrink - 1) / shrink * HUGE_PAGE_BYTES;
    uint64_t *memory = aligned_alloc(HUGE_PAGE_BYTES, 2 * bytes);
    if (!memory) return fr_fail(FR_ERROR_MEMORY, "no memory to measure the ceilings");
    madvise(memory, 2 * bytes, MADV_HUGEPAGE);
    size_t words = bytes / sizeof *memory;
    for (size_t i = 0; i < 2 * words; i++) memory[i] = i * 0x9e3779b97f4a7c15U;

    sweep s = {.whole = {memory, memory + words, words}, .cores = cores};
    *result = (ceilings){0};
    bool failed = try_loop(s, read_one_stream, 1, &result->read) ||
                  try_loop(s, read_many_streams, 1, &result->read) ||
                  try_loop(s, copy_through_cache, 2, &result->copy) ||
                  try_loop(s, copy_streaming, 2, &result->copy);
    free(memory);
    return failed ? fr_last_status() : FR_OK;
}
