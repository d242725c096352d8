#include "backend/gpu/registry.h"

#include "backend/gpu/disk_cache.h"
#include "backend/gpu/failure.h"
#include "backend/gpu/print.h"
#include "base/memory.h"
#include "base/pool.h"
#include "kernel/counters.h"

#include <pthread.h>
#include <string.h>

enum { BUCKETS = 1024, MAX_IDLE = 1024, WRITES_PER_TRIM = 256 };

struct pipeline {
    XXH128_hash_t key;
    const gpu_target *target;
    const char *entry;
    char *source; /* until it is built */
    void *_Atomic function;
    int holders;
    uint64_t released_at;
    pipeline *next; /* in its bucket */
};

static struct {
    pthread_mutex_t lock;     /* guards the rest, and each pipeline's last three fields */
    pthread_mutex_t building; /* taken for a whole batch, so that nothing is built twice */
    pipeline *buckets[BUCKETS];
    int idle_count;
    uint64_t clock;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER, .building = PTHREAD_MUTEX_INITIALIZER};

XXH128_hash_t pipeline_key(const gpu_target *target, const kernel *k, const variant *v) {
    struct {
        XXH128_hash_t program, variant;
        int64_t counts[8];
        uint8_t accesses[KERNEL_MAX_ACCESSES][2];
    } facts = {.program = XXH3_128bits(k->instructions, k->instruction_count * sizeof(instruction)),
               .variant = XXH3_128bits(v, offsetof(variant, times) +
                                              k->instruction_count * sizeof *v->times),
               .counts = {k->skeleton, k->rank, k->outer_rank, k->passes, k->access_count,
                          k->buffer_count, k->scalar_count, k->bounds_count}};
    for (int i = 0; i < k->access_count; i++) {
        facts.accesses[i][0] = k->accesses[i].dtype;
        facts.accesses[i][1] = k->accesses[i].buffer;
    }
    return XXH3_128bits_withSeed(&facts, sizeof facts, (uintptr_t)target);
}

bool pipeline_has_key(const pipeline *p, XXH128_hash_t key) {
    return XXH128_isEqual(p->key, key);
}

void *pipeline_function(const pipeline *p) {
    return p->function;
}

/* ---- Holding ---- */

/* The link that points to the pipeline with this key, or the null one that would. */
static pipeline **find_link(XXH128_hash_t key) {
    pipeline **link = &registry.buckets[key.low64 % BUCKETS];
    while (*link && !pipeline_has_key(*link, key)) link = &(*link)->next;
    return link;
}

static pipeline *new_pipeline(const gpu_target *target, const kernel *k, const variant *v,
                              XXH128_hash_t key) {
    char *source = print_kernel(target, k, v);
    pipeline *p = source ? allocate(sizeof *p) : NULL;
    if (p)
        *p = (pipeline){
            .key = key, .target = target, .entry = entry_name(k), .source = source, .holders = 1};
    else
        free(source);
    return p;
}

fr_status pipeline_acquire(const gpu_target *target, const kernel *k, const variant *v,
                           pipeline **result) {
    XXH128_hash_t key = pipeline_key(target, k, v);
    pthread_mutex_lock(&registry.lock);
    pipeline **link = find_link(key);
    if (!*link)
        *link = new_pipeline(target, k, v, key);
    else if ((*link)->holders++ == 0)
        registry.idle_count--;
    *result = *link;
    pthread_mutex_unlock(&registry.lock);
    return *result ? FR_OK : FR_ERROR_MEMORY;
}

static pipeline *take_longest_idle(void) {
    pipeline *oldest = NULL;
    for (int i = 0; i < BUCKETS; i++)
        for (pipeline *p = registry.buckets[i]; p; p = p->next)
            if (p->holders == 0 && (!oldest || p->released_at < oldest->released_at)) oldest = p;
    if (oldest) *find_link(oldest->key) = oldest->next;
    registry.idle_count--;
    return oldest;
}

void pipeline_release(pipeline *p) {
    pthread_mutex_lock(&registry.lock);
    p->released_at = registry.clock++;
    if (--p->holders == 0) registry.idle_count++;
    pipeline *evicted = registry.idle_count > MAX_IDLE ? take_longest_idle() : NULL;
    pthread_mutex_unlock(&registry.lock);
    if (!evicted) return;
    if (evicted->function) evicted->target->unload(evicted->function);
    free(evicted->source);
    free(evicted);
}

/* ---- Building ---- */

/* Errors belong to a thread, so the first is carried back to the caller's. */
typedef struct batch {
    pipeline *const *pipelines;
    atomic_bool failed;
    failure first;
} batch;

static bool load_from_disk(const pipeline *p, XXH128_hash_t key, void **function) {
    blob binary;
    if (!disk_cache_read(key, &binary)) return false;
    bool loaded = p->target->load(binary, p->entry, function) == FR_OK;
    free(binary.data);
    return loaded;
}

static fr_status compile_and_save(const pipeline *p, XXH128_hash_t key, void **function) {
    static atomic_uint writes;
    blob binary;
    TRY(p->target->compile(p->source, &binary));
    disk_cache_write(key, binary);
    if (writes++ % WRITES_PER_TRIM == 0) disk_cache_trim(DISK_CACHE_BYTES);
    fr_status status = p->target->load(binary, p->entry, function);
    free(binary.data);
    return status;
}

static fr_status build(pipeline *p) {
    const char *compiler = p->target->compiler;
    XXH128_hash_t key = XXH3_128bits_withSeed(p->source, strlen(p->source),
                                              XXH3_64bits(compiler, strlen(compiler)));
    void *function;
    if (!load_from_disk(p, key, &function)) TRY(compile_and_save(p, key, &function));
    count(KERNELS_COMPILED, 1);
    free(p->source);
    p->source = NULL;
    p->function = function;
    return FR_OK;
}

static void build_task(void *context, int64_t index, int worker) {
    (void)worker;
    batch *b = context;
    if (b->pipelines[index]->function || b->failed) return;
    fr_status status = build(b->pipelines[index]);
    if (status != FR_OK && !atomic_exchange(&b->failed, true)) failure_keep(&b->first, status);
}

fr_status pipelines_build(pipeline *const *pipelines, size_t pipeline_count) {
    size_t first = 0;
    while (first < pipeline_count && pipelines[first]->function) first++;
    if (first == pipeline_count) return FR_OK;
    batch b = {.pipelines = pipelines + first};
    pthread_mutex_lock(&registry.building);
    pool_run(build_task, &b, (int64_t)(pipeline_count - first));
    pthread_mutex_unlock(&registry.building);
    return failure_report(&b.first);
}
