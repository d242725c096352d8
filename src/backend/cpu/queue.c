/* A queue runs its submissions in order. When it is idle, and the caller is about to wait or the
 * work is slight, the caller runs them on the spot. Otherwise the queue's own thread does, from a
 * snapshot of the routine and its bindings. */
#include "backend/cpu/queue.h"

#include "backend/cpu/launch.h"
#include "base/memory.h"
#include "base/platform.h"
#include "base/pool.h"

#include <string.h>

/* The cost below which waking a thread takes longer than the work. */
enum { SLIGHT_COST = 2 * TASK_COST };

struct fence {
    queue *q;
    uint32_t ticket; /* how many runs the thread must have completed */
    VECTOR(launch *) launches;
    VECTOR(address) addresses;
    VECTOR(scalar) scalars;
    VECTOR(int64_t) faults;
    launch *retired; /* replaced while this run, or an earlier one, may still have needed them */
};

struct queue {
    fence fences[MAX_FENCES];
    uint32_t issued, finished; /* fences */
    fence *handed[MAX_FENCES]; /* to the thread, by ticket; NULL tells it to stop */
    beacon handed_over, completed;
    bool has_thread;
    pthread_t thread;
    char *workspace;
    queue *next;
};

struct routine {
    queue *q;
    int64_t cost;
    size_t count;
    launch *launches[];
};

/* ---- The queue's thread ---- */

static void run_launches(fence *f, launch *const *launches, size_t count, const bindings *b) {
    run_context context = {b->addresses, b->scalars, f->faults.items, f->q->workspace};
    launches_run(launches, count, &context);
}

static void *serve(void *argument) {
    queue *q = argument;
    for (uint32_t done = atomic_load(&q->completed.value);; done++) {
        beacon_wait(&q->handed_over, done, 0);
        fence *f = q->handed[done % MAX_FENCES];
        if (!f) return NULL;
        bindings b = {.addresses = f->addresses.items, .scalars = f->scalars.items};
        run_launches(f, f->launches.items, f->launches.count, &b);
        beacon_advance(&q->completed, 1);
    }
}

static void hand_over(queue *q, fence *f) {
    q->handed[atomic_load(&q->handed_over.value) % MAX_FENCES] = f;
    beacon_advance(&q->handed_over, 1);
}

static bool has_reached(uint32_t completed, uint32_t ticket) {
    return (int32_t)(completed - ticket) >= 0;
}

/* Sleeps at once: a waiter that spins takes a core from the work. */
static void wait_for(queue *q, uint32_t ticket) {
    for (uint32_t done = atomic_load(&q->completed.value); !has_reached(done, ticket);)
        done = beacon_wait(&q->completed, done, 0);
}

/* ---- Queues. They drain before a fork, so that the child inherits no half-written array. ---- */

static pthread_mutex_t queues_lock = PTHREAD_MUTEX_INITIALIZER;
static queue *queues;

static void before_fork(void) {
    pthread_mutex_lock(&queues_lock);
    for (queue *q = queues; q; q = q->next) wait_for(q, atomic_load(&q->handed_over.value));
}

static void in_parent(void) {
    pthread_mutex_unlock(&queues_lock);
}

static void in_child(void) {
    for (queue *q = queues; q; q = q->next) {
        q->has_thread = false;
        q->handed_over.sleepers = q->completed.sleepers = 0;
    }
    pthread_mutex_unlock(&queues_lock);
}

static size_t workspace_bytes(void) {
    return SHARED_BYTES + (size_t)pool_threads() * WORKER_BYTES;
}

static fr_status queue_new(queue **result) {
    queue *q = allocate_zeroed(1, sizeof *q);
    if (!q) return FR_ERROR_MEMORY;
    q->workspace = platform_map(workspace_bytes());
    if (!q->workspace) {
        free(q);
        return fr_fail(FR_ERROR_MEMORY, "out of memory: cannot map %zu bytes for a CPU stream",
                       workspace_bytes());
    }
    for (int i = 0; i < MAX_FENCES; i++) q->fences[i].q = q;
    pthread_mutex_lock(&queues_lock);
    q->next = queues;
    queues = q;
    pthread_mutex_unlock(&queues_lock);
    *result = q;
    return FR_OK;
}

static void queue_free(queue *q) {
    pthread_mutex_lock(&queues_lock);
    queue **place = &queues;
    while (*place != q) place = &(*place)->next;
    *place = q->next;
    pthread_mutex_unlock(&queues_lock);
    if (q->has_thread) {
        hand_over(q, NULL);
        pthread_join(q->thread, NULL);
    }
    for (fence *f = q->fences; f < q->fences + MAX_FENCES; f++) {
        free(f->launches.items);
        free(f->addresses.items);
        free(f->scalars.items);
        free(f->faults.items);
    }
    platform_unmap(q->workspace, workspace_bytes());
    free(q);
}

/* ---- Routines ---- */

static fr_status routine_new(queue *q, size_t kernel_count, routine **result) {
    routine *r = allocate_zeroed(1, sizeof *r + kernel_count * sizeof(launch *));
    if (!r) return FR_ERROR_MEMORY;
    r->q = q;
    r->count = kernel_count;
    *result = r;
    return FR_OK;
}

static void retire(queue *q, launch *l) {
    if (q->issued == q->finished) {
        launch_free(l);
        return;
    }
    fence *latest = &q->fences[(q->issued - 1) % MAX_FENCES];
    l->next = latest->retired;
    latest->retired = l;
}

static fr_status routine_set(routine *r, size_t index, const kernel *k) {
    launch *old = r->launches[index], *fresh = launch_new(k, old);
    if (!fresh) return FR_ERROR_MEMORY;
    r->launches[index] = fresh;
    r->cost += fresh->cost - (old ? old->cost : 0);
    if (old) retire(r->q, old);
    return FR_OK;
}

static void routine_free(routine *r) {
    for (size_t i = 0; i < r->count; i++) launch_free(r->launches[i]);
    free(r);
}

/* ---- Runs ---- */

/* Makes a vector a copy of `length` items, or gives false. */
#define VECTOR_ASSIGN(v, from, length)                                                             \
    ((v).count = 0,                                                                                \
     (length) == 0 || (VECTOR_RESERVE(v, length) &&                                                \
                       memcpy((v).items, from, ((v).count = (length)) * sizeof *(v).items)))

static bool take_snapshot(fence *f, const routine *r, const bindings *b) {
    return VECTOR_ASSIGN(f->launches, r->launches, r->count) &&
           VECTOR_ASSIGN(f->addresses, b->addresses, b->address_count) &&
           VECTOR_ASSIGN(f->scalars, b->scalars, b->scalar_count);
}

static fr_status submit(routine *r, const bindings *b, bool wait_next, fence **result) {
    queue *q = r->q;
    fence *f = &q->fences[q->issued % MAX_FENCES];
    f->faults.count = 0;
    if (!VECTOR_RESERVE(f->faults, b->fault_count)) return FR_ERROR_MEMORY;
    while (f->faults.count < b->fault_count) f->faults.items[f->faults.count++] = 0;

    f->ticket = atomic_load(&q->handed_over.value);
    bool idle = atomic_load(&q->completed.value) == f->ticket;
    bool on_caller = idle && (wait_next || r->cost < SLIGHT_COST);
    if (!on_caller && !q->has_thread)
        q->has_thread = platform_thread_start(&q->thread, "ferrule-queue", serve, q);
    if (on_caller || !q->has_thread) {
        run_launches(f, r->launches, r->count, b);
    } else {
        if (!take_snapshot(f, r, b)) return FR_ERROR_MEMORY;
        f->ticket++;
        hand_over(q, f);
    }
    q->issued++;
    *result = f;
    return FR_OK;
}

static bool fence_done(fence *f) {
    return has_reached(atomic_load(&f->q->completed.value), f->ticket);
}

static fr_status fence_finish(fence *f, int64_t *faults) {
    wait_for(f->q, f->ticket);
    if (f->faults.count) memcpy(faults, f->faults.items, f->faults.count * sizeof *faults);
    while (f->retired) {
        launch *l = f->retired;
        f->retired = l->next;
        launch_free(l);
    }
    f->q->finished++;
    return FR_OK;
}

fr_status cpu_install_queues(device *d) {
    if (pthread_atfork(before_fork, in_parent, in_child) != 0)
        return fr_fail(FR_ERROR_MEMORY, "out of memory: cannot prepare the CPU for fork");
    d->queue_new = queue_new;
    d->queue_free = queue_free;
    d->routine_new = routine_new;
    d->routine_set = routine_set;
    d->routine_free = routine_free;
    d->submit = submit;
    d->fence_done = fence_done;
    d->fence_finish = fence_finish;
    return FR_OK;
}
