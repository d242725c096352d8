#include "kernel/buffer.h"

#include "base/memory.h"
#include "kernel/counters.h"

#include <pthread.h>

enum {
    CLASSES_PER_DOUBLING = 16,
    CLASS_COUNT = 66 * CLASSES_PER_DOUBLING, /* leaves room to look upwards */
    CACHE_SHARE = 8, /* idle buffers take up at most this fraction of a device's memory */
    IDLE_PEAKS = 4,  /* and at most this many times the peak in use, beyond IDLE_ALLOWANCE */
    IDLE_ALLOWANCE = 256 << 20,
    MAX_IDLE_BUFFERS = 16384,
    /* From this size on, a request also takes an idle buffer that is a few classes larger. If there
       is none, it frees those that are as much smaller: they have probably been outgrown, and the
       new one can stand in for them. */
    LARGE_BUFFER = 1 << 20,
    NEAR_CLASSES = CLASSES_PER_DOUBLING / 4,
    NEAR_SCRATCH_CLASSES = 2 * CLASSES_PER_DOUBLING,
};

typedef struct buffer_cache {
    list by_size[CLASS_COUNT], by_age;
    size_t active_bytes, idle_bytes, idle_count;
} buffer_cache;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static buffer_cache caches[FR_DEVICE_COUNT];
static size_t active_bytes, peak_bytes;

static int floor_log2(size_t n) {
    return 63 - __builtin_clzll(n);
}

size_t buffer_capacity(size_t bytes) {
    size_t step = ((size_t)1 << floor_log2(bytes | 1)) / CLASSES_PER_DOUBLING;
    step = MAX(step, DEVICE_ALIGNMENT);
    return (MAX(bytes, 1) + step - 1) & ~(step - 1);
}

static list *class_of(buffer_cache *cache, size_t capacity) {
    int doubling = floor_log2(capacity);
    size_t step = capacity >> (doubling - floor_log2(CLASSES_PER_DOUBLING));
    return &cache->by_size[(size_t)doubling * CLASSES_PER_DOUBLING + step % CLASSES_PER_DOUBLING];
}

/* ---- With the lock held ---- */

static void take_idle(buffer_cache *cache, buffer *b) {
    list_remove(class_of(cache, b->bytes), &b->by_size);
    list_remove(&cache->by_age, &b->by_age);
    cache->idle_bytes -= b->bytes;
    cache->idle_count--;
}

static void free_idle(buffer_cache *cache, buffer *b) {
    take_idle(cache, b);
    b->device->release(b->memory, b->bytes);
    free(b);
}

static void trim(buffer_cache *cache, size_t limit) {
    while (cache->idle_bytes > limit || cache->idle_count > MAX_IDLE_BUFFERS)
        free_idle(cache, LIST_ITEM(cache->by_age.oldest, buffer, by_age));
}

static buffer *reuse_buffer(buffer_cache *cache, size_t capacity, int near) {
    list *own = class_of(cache, capacity);
    if (capacity < LARGE_BUFFER) near = 0;
    for (list *l = own; l <= own + near; l++) {
        if (!l->newest) continue;
        buffer *b = LIST_ITEM(l->newest, buffer, by_size);
        take_idle(cache, b);
        return b;
    }
    for (list *l = own - near; l < own; l++)
        while (l->newest) free_idle(cache, LIST_ITEM(l->newest, buffer, by_size));
    return NULL;
}

static buffer *allocate_buffer(buffer_cache *cache, const device *d, size_t capacity) {
    /* A system that overcommits would grant the request, and kill the process later. */
    size_t total = d->info.memory_bytes;
    if (capacity > total - MIN(total, cache->active_bytes)) {
        fr_fail(FR_ERROR_MEMORY,
                "out of memory: cannot allocate %zu bytes on %s, where %zu of %zu are in use",
                capacity, fr_device_name(d->id), cache->active_bytes, total);
        return NULL;
    }
    trim(cache, total - cache->active_bytes - capacity);
    buffer *b = allocate_zeroed(1, sizeof *b);
    if (!b) return NULL;
    fr_status status = d->allocate(capacity, &b->memory);
    if (status == FR_ERROR_MEMORY && cache->idle_count) {
        trim(cache, 0);
        status = d->allocate(capacity, &b->memory);
    }
    if (status != FR_OK) {
        free(b);
        return NULL;
    }
    count(ALLOCATIONS, 1);
    b->device = d;
    b->bytes = capacity;
    return b;
}

/* ---- Buffers ---- */

static buffer *acquire(const device *d, size_t bytes, int near) {
    size_t capacity = buffer_capacity(bytes);
    buffer_cache *cache = &caches[d->id];
    pthread_mutex_lock(&lock);
    buffer *b = reuse_buffer(cache, capacity, near);
    if (!b) b = allocate_buffer(cache, d, capacity);
    if (b) {
        cache->active_bytes += b->bytes;
        active_bytes += b->bytes;
        peak_bytes = MAX(peak_bytes, active_bytes);
        atomic_init(&b->references, 1);
        atomic_init(&b->shared, false);
    }
    pthread_mutex_unlock(&lock);
    return b;
}

buffer *buffer_new(const device *d, size_t bytes) {
    return acquire(d, bytes, NEAR_CLASSES);
}

buffer *buffer_new_scratch(const device *d, size_t bytes) {
    return acquire(d, bytes, NEAR_SCRATCH_CLASSES);
}

static void make_idle(buffer *b) {
    buffer_cache *cache = &caches[b->device->id];
    pthread_mutex_lock(&lock);
    list_push(class_of(cache, b->bytes), &b->by_size);
    list_push(&cache->by_age, &b->by_age);
    cache->active_bytes -= b->bytes;
    active_bytes -= b->bytes;
    cache->idle_bytes += b->bytes;
    cache->idle_count++;
    size_t share = b->device->info.memory_bytes / CACHE_SHARE;
    trim(cache, MIN(share, IDLE_ALLOWANCE + IDLE_PEAKS * peak_bytes));
    pthread_mutex_unlock(&lock);
}

// NOLINTNEXTLINE(misc-no-recursion): only into mirrors
void buffer_release(buffer *b) {
    if (!b || atomic_fetch_sub_explicit(&b->references, 1, memory_order_acq_rel) > 1) return;
    for (int i = 0; b->shared && i < FR_DEVICE_COUNT; i++)
        buffer_release(atomic_exchange(&b->mirrors[i], NULL));
    make_idle(b);
}

static fr_status transfer(buffer *to, const buffer *from) {
    address source = {from->memory, 0}, target = {to->memory, 0};
    if (from->device->id == FR_CPU) return to->device->upload(target, from->memory, from->bytes);
    if (to->device->id == FR_CPU) return from->device->download(to->memory, source, from->bytes);
    void *staging = allocate(from->bytes);
    if (!staging) return FR_ERROR_MEMORY;
    fr_status status = from->device->download(staging, source, from->bytes);
    if (status == FR_OK) status = to->device->upload(target, staging, from->bytes);
    free(staging);
    return status;
}

buffer *buffer_share(buffer *b, const device *d) {
    b->shared = true;
    if (b->device == d) return b;
    buffer *known = b->mirrors[d->id];
    if (known) return known;
    buffer *mirror = buffer_new(d, b->bytes);
    if (mirror && transfer(mirror, b) == FR_OK) {
        mirror->shared = true;
        if (atomic_compare_exchange_strong(&b->mirrors[d->id], &known, mirror)) return mirror;
    }
    buffer_release(mirror);
    return known;
}

void buffers_lock(void) {
    pthread_mutex_lock(&lock);
}

void buffers_unlock(void) {
    pthread_mutex_unlock(&lock);
}

/* ---- Counters ---- */

_Atomic uint64_t counters[COUNTER_COUNT];

fr_stats fr_get_stats(void) {
    fr_stats stats = {
        .kernels_launched = counters[KERNELS_LAUNCHED],
        .kernels_compiled = counters[KERNELS_COMPILED],
        .plans_built = counters[PLANS_BUILT],
        .allocations = counters[ALLOCATIONS],
        .bytes_written = counters[BYTES_WRITTEN],
        .cpu_fallbacks = counters[CPU_FALLBACKS],
    };
    pthread_mutex_lock(&lock);
    stats.active_bytes = active_bytes;
    stats.peak_bytes = peak_bytes;
    for (int i = 0; i < FR_DEVICE_COUNT; i++) stats.cached_bytes += caches[i].idle_bytes;
    pthread_mutex_unlock(&lock);
    return stats;
}

void fr_reset_peak_memory(void) {
    pthread_mutex_lock(&lock);
    peak_bytes = active_bytes;
    pthread_mutex_unlock(&lock);
}

void fr_clear_cache(void) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < FR_DEVICE_COUNT; i++) trim(&caches[i], 0);
    pthread_mutex_unlock(&lock);
}
