/* A run deals its tasks into one range for each thread, so that a repeated run finds its data in
 * the same cache. A thread takes from the front of its own range, then from the back of the others.
 *
 * The caller waits for tasks, never for workers. A worker looks at the job only after it has
 * claimed a task, which keeps that job alive; so one that wakes late just finds nothing to do. */
#include "base/pool.h"

#include "base/memory.h"
#include "base/platform.h"

#include <stdalign.h>

enum { MAX_THREADS = 256, SPIN_NS = 300000, MAX_TASKS = 1 << 30 };

/* The first unclaimed task in the low half, and the end in the high half. */
typedef struct range {
    alignas(CACHE_LINE) _Atomic uint64_t bounds;
} range;

static struct {
    int threads;
    alignas(CACHE_LINE) atomic_bool busy;
    int workers;
    alignas(CACHE_LINE) beacon runs;
    pool_task *task;
    void *context;
    int64_t first;
    alignas(CACHE_LINE) beacon tasks_done;
    range ranges[MAX_THREADS];
} pool;

static bool claim(range *r, bool from_front, uint32_t *index) {
    uint64_t bounds = atomic_load(&r->bounds), rest;
    do {
        uint32_t first = (uint32_t)bounds, end = (uint32_t)(bounds >> 32);
        if (first == end) return false;
        *index = from_front ? first : end - 1;
        rest = from_front ? bounds + 1 : bounds - ((uint64_t)1 << 32);
    } while (!atomic_compare_exchange_weak(&r->bounds, &bounds, rest));
    return true;
}

static void take_tasks(int worker) {
    for (int i = 0; i < pool.threads; i++) {
        range *r = &pool.ranges[(worker + i) % pool.threads];
        uint32_t done = 0;
        for (uint32_t index; claim(r, i == 0, &index); done++)
            pool.task(pool.context, pool.first + index, worker);
        if (done) beacon_advance(&pool.tasks_done, done);
    }
}

static void *work(void *own_range) {
    int worker = (int)((range *)own_range - pool.ranges);
    for (uint32_t seen = atomic_load(&pool.runs.value);;) {
        take_tasks(worker);
        seen = beacon_wait(&pool.runs, seen, SPIN_NS);
    }
    return NULL;
}

/* If the system refuses a thread, the others take its range. */
static void start_workers(void) {
    while (pool.workers < pool.threads - 1) {
        pthread_t thread;
        if (platform_thread_start(&thread, "ferrule-pool", work, &pool.ranges[++pool.workers]))
            pthread_detach(thread);
    }
}

static void forget_workers(void) {
    pool.workers = 0;
    pool.busy = false;
    pool.runs.sleepers = pool.tasks_done.sleepers = 0;
    for (int i = 0; i < pool.threads; i++) pool.ranges[i].bounds = 0;
}

static void configure(void) {
    const char *setting = getenv("FERRULE_THREADS");
    long threads = setting ? strtol(setting, NULL, 10) : 0;
    if (threads < 1) threads = platform_cores();
    pool.threads = (int)MIN(threads, MAX_THREADS);
    if (pthread_atfork(NULL, NULL, forget_workers) != 0) pool.threads = 1;
}

int pool_threads(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
    return pool.threads;
}

static void share_out(uint32_t count) {
    uint32_t done = atomic_load(&pool.tasks_done.value), all_done = done + count;
    for (int i = 0; i < pool.threads; i++) {
        uint64_t first = (uint64_t)ceil_div((int64_t)count * i, pool.threads);
        uint64_t end = (uint64_t)ceil_div((int64_t)count * (i + 1), pool.threads);
        atomic_store_explicit(&pool.ranges[i].bounds, first | end << 32, memory_order_release);
    }
    beacon_advance(&pool.runs, 1);
    take_tasks(0);
    while (done != all_done) done = beacon_wait(&pool.tasks_done, done, SPIN_NS);
}

void pool_run(pool_task *task, void *context, int64_t count) {
    if (count < 2 || pool_threads() == 1 || atomic_exchange(&pool.busy, true)) {
        for (int64_t i = 0; i < count; i++) task(context, i, 0);
        return;
    }
    start_workers();
    pool.task = task;
    pool.context = context;
    for (pool.first = 0; pool.first < count; pool.first += MAX_TASKS)
        share_out((uint32_t)MIN(count - pool.first, MAX_TASKS));
    atomic_store_explicit(&pool.busy, false, memory_order_release);
}
