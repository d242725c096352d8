#include "exec/runner.h"

#include "exec/cache.h"
#include "kernel/counters.h"

#include <inttypes.h>
#include <string.h>

enum { SPARE_ENTRIES = 1 << 16 }; /* the largest recording that is kept for the next */

/* A leaf that an earlier run was still computing, and whose error a run inherits. */
typedef struct parent {
    outcome *outcome;
    int32_t entry_there, entry_here;
} parent;

typedef struct run {
    cached_plan *plan;
    fence *fence; /* NULL if there was nothing to launch */
    outcome *outcome;
    VECTOR(buffer *) buffers; /* for each storage outside the arena; and last, the arena */
    VECTOR(int64_t) faults;   /* the fault words, then the lengths of their axes */
    VECTOR(parent) parents;
} run;

typedef struct runner {
    plan_cache cache;
    recording recording;
    VECTOR(address) addresses;
    buffer *arena; /* shared by the runs in flight, which go in order */
    run runs[MAX_FENCES];
    size_t oldest, run_count;
} runner;

/* ---- Finishing a run ---- */

static size_t fault_count(const run *r) {
    return r->faults.count / 2;
}

static bool met_errors(const run *r) {
    for (size_t i = 0; i < fault_count(r); i++)
        if (r->faults.items[i]) return true;
    for (size_t i = 0; i < r->parents.count; i++)
        if (outcome_error(r->parents.items[i].outcome, r->parents.items[i].entry_there))
            return true;
    return false;
}

static fr_array *index_error(const run *r, const entry *gather) {
    for (size_t i = gather->slot; i + 1 < (size_t)gather->slot + gather->input_count; i++) {
        if (!r->faults.items[i]) continue;
        fr_fail(FR_ERROR_INDEX,
                "gather: index %" PRId64 " is out of range for an axis of length %" PRId64,
                r->faults.items[i], r->faults.items[fault_count(r) + i]);
        return error_node();
    }
    return NULL;
}

/* Gives each entry the first error that it depends on. */
static void spread_errors(const run *r) {
    const tape *t = &r->plan->plan.tape;
    fr_array **errors = allocate_zeroed(t->entries.count, sizeof(fr_array *));
    if (!errors) {
        r->outcome->failure = no_memory_node();
        return;
    }
    for (size_t i = 0; i < r->parents.count; i++) {
        parent p = r->parents.items[i];
        errors[p.entry_here] = fr_retain(outcome_error(p.outcome, p.entry_there));
    }
    for (int32_t e = 0; e < (int32_t)t->entries.count; e++) {
        const entry *item = entry_at(t, e);
        for (uint32_t i = 0; !errors[e] && i < item->input_count; i++)
            errors[e] = fr_retain(errors[entry_input(t, e, i)]);
        if (!errors[e] && item->op == OP_GATHER) errors[e] = index_error(r, item);
    }
    r->outcome->errors = errors;
    r->outcome->entry_count = t->entries.count;
}

static void empty_run(runner *self, run *r) {
    for (size_t i = 0; i < r->buffers.count; i++) buffer_release(r->buffers.items[i]);
    for (size_t i = 0; i < r->parents.count; i++) outcome_release(r->parents.items[i].outcome);
    if (r->outcome) outcome_release(r->outcome);
    r->outcome = NULL;
    r->buffers.count = r->parents.count = r->faults.count = 0;
    if (self->run_count) return;
    buffer_release(self->arena);
    self->arena = NULL;
}

static fr_status finish_oldest(runner *self) {
    run *r = &self->runs[self->oldest];
    fr_status status =
        r->fence ? self->cache.device->fence_finish(r->fence, r->faults.items) : FR_OK;
    if (status != FR_OK) {
        r->outcome->failure = error_node();
    } else if (met_errors(r)) {
        spread_errors(r);
    }
    r->outcome->known = true;
    r->plan->in_flight--;
    self->oldest = (self->oldest + 1) % MAX_FENCES;
    self->run_count--;
    empty_run(self, r);
    cache_trim(&self->cache, false);
    return status;
}

/* Finishes what is done, and waits if there is no room for another run. A failure of the device is
 * left in the outcome. */
static void make_room(runner *self) {
    while (self->run_count) {
        fence *f = self->runs[self->oldest].fence;
        if (self->run_count < MAX_FENCES && f && !self->cache.device->fence_done(f)) break;
        finish_oldest(self);
    }
}

fr_status runner_wait(fr_stream *stream, const outcome *o) {
    runner *self = stream->runner;
    fr_status status = FR_OK;
    while (self && self->run_count && !(o && o->known))
        if (finish_oldest(self) != FR_OK) status = fr_last_status();
    return status;
}

/* ---- Starting a run ---- */

static fr_status bind_memory(runner *self, run *r) {
    const memory_plan *m = &r->plan->plan.memory;
    const recording *rec = &self->recording;
    const device *d = self->cache.device;
    if (m->arena_bytes > (self->arena ? self->arena->bytes : 0)) {
        buffer_release(self->arena);
        self->arena = buffer_new_scratch(d, m->arena_bytes);
        if (!self->arena) return fr_last_status();
    }
    void *arena = self->arena ? self->arena->memory : NULL;
    self->addresses.count = 0;
    if (!VECTOR_RESERVE(r->buffers, m->storages.count + 1) ||
        !VECTOR_RESERVE(self->addresses, m->storages.count))
        return FR_ERROR_MEMORY;
    for (size_t i = 0; i < m->storages.count; i++) {
        const storage *s = &m->storages.items[i];
        buffer *b = NULL;
        if (s->kind == STORAGE_LEAF) {
            b = buffer_retain(rec->leaves.items[entry_at(&rec->tape, s->entry)->slot]);
        } else if (s->kind == STORAGE_OUTPUT) {
            b = buffer_new(d, entry_bytes(&rec->tape, s->entry));
            if (!b) return fr_last_status();
        }
        r->buffers.items[r->buffers.count++] = b;
        self->addresses.items[self->addresses.count++] =
            b ? (address){b->memory, 0} : (address){arena, m->offsets.items[s->slot]};
    }
    if (m->arena_bytes) r->buffers.items[r->buffers.count++] = buffer_retain(self->arena);
    return FR_OK;
}

static fr_status prepare_outcome(const recording *rec, run *r) {
    r->outcome = allocate(sizeof *r->outcome);
    if (!r->outcome) return FR_ERROR_MEMORY;
    *r->outcome = (outcome){.references = 1};
    size_t words = rec->index_extents.count;
    if (!VECTOR_RESERVE(r->faults, 2 * words) || !VECTOR_RESERVE(r->parents, rec->queued.count))
        return FR_ERROR_MEMORY;
    r->faults.count = 2 * words;
    for (size_t i = 0; i < words; i++) {
        r->faults.items[i] = 0;
        r->faults.items[words + i] = rec->index_extents.items[i];
    }
    for (size_t i = 0; i < rec->queued.count; i++) {
        int32_t e = rec->queued.items[i];
        const fr_array *a = rec->origins.items[e].node;
        a->outcome->references++;
        r->parents.items[r->parents.count++] = (parent){a->outcome, a->outcome_entry, e};
    }
    return FR_OK;
}

static buffer *buffer_of(const recording *rec, const run *r, int32_t e) {
    const entry *item = entry_at(&rec->tape, e);
    if (item->op == OP_DATA) return rec->leaves.items[item->slot];
    return r->buffers.items[r->plan->plan.memory.storage_of[e]];
}

static void place_alias(const recording *rec, const run *r, int32_t e, fr_array *a) {
    if (!node_size(a)) return;
    layout l = layout_through_views(&rec->tape, e), dense = layout_dense(&rec->tape, e);
    node_set_buffer(a, buffer_of(rec, r, l.base));
    a->strided = l.offset || memcmp(l.strides, dense.strides, sizeof l.strides) != 0;
    node_parameters(a)[0] = l.offset;
    memcpy(node_parameters(a) + 1, l.strides, a->rank * sizeof *l.strides);
}

/* Gives the results their buffers. Dropping a node's inputs frees only earlier entries. */
static void publish(const recording *rec, const run *r) {
    const plan *p = &r->plan->plan;
    for (size_t i = 0; i < p->survivors.count; i++) {
        int32_t e = p->survivors.items[i];
        fr_array *a = rec->origins.items[e].node;
        uint8_t role = p->schedule.roles[e];
        if (role & ROLE_ALIAS) {
            place_alias(rec, r, e, a);
        } else if (role & ROLE_STORED) {
            node_set_buffer(a, buffer_of(rec, r, e));
        } else {
            a->fused_before = a->input_count > 0;
            continue;
        }
        r->outcome->references++;
        a->outcome = r->outcome;
        a->outcome_entry = e;
        node_set_state(a, NODE_QUEUED);
        node_drop_inputs(a);
    }
}

static fr_status submit(runner *self, run *r, bool wait_next) {
    const recording *rec = &self->recording;
    TRY(cache_get(&self->cache, &rec->tape, &r->plan));
    TRY(bind_memory(self, r));
    TRY(prepare_outcome(rec, r));
    const plan *p = &r->plan->plan;
    bindings b = {self->addresses.items, rec->scalars.items, self->addresses.count,
                  rec->scalars.count, fault_count(r)};
    r->fence = NULL;
    if (p->routine) TRY(p->device->submit(p->routine, &b, wait_next, &r->fence));
    count(KERNELS_LAUNCHED, p->launch_count);
    count(BYTES_WRITTEN, p->bytes_written);
    return FR_OK;
}

static fr_status start_run(runner *self, bool wait_next) {
    run *r = &self->runs[(self->oldest + self->run_count) % MAX_FENCES];
    fr_status status = submit(self, r, wait_next);
    if (status != FR_OK) {
        empty_run(self, r);
        return status;
    }
    r->plan->in_flight++;
    self->run_count++;
    publish(&self->recording, r);
    return FR_OK;
}

/* ---- The stream ---- */

static fr_status runner_new(fr_stream *stream) {
    runner *self = allocate_zeroed(1, sizeof *self);
    if (!self) return FR_ERROR_MEMORY;
    self->cache.device = stream->device;
    fr_status status = stream->device->queue_new(&self->cache.queue);
    if (status == FR_OK) {
        stream->runner = self;
    } else {
        free(self);
    }
    return status;
}

fr_status runner_queue(fr_stream *stream, fr_array *const *roots, size_t count, bool fuse,
                       bool wait_next, array_list *foreign) {
    if (!stream->runner) TRY(runner_new(stream));
    runner *self = stream->runner;
    recording *rec = &self->recording;
    make_room(self);
    rec->tape.fuse = fuse;
    fr_status status = tape_record(rec, stream, roots, count, foreign);
    if (status == FR_OK && !foreign->count && rec->root_count) {
        status = start_run(self, wait_next);
        if (status == FR_ERROR_MEMORY && self->run_count) { /* they may be holding what it needs */
            runner_wait(stream, NULL);
            status = start_run(self, wait_next);
        }
    }
    if (rec->tape.entries.capacity > SPARE_ENTRIES) recording_free(rec);
    return status;
}

void runner_free(fr_stream *stream) {
    runner *self = stream->runner;
    if (!self) return;
    runner_wait(stream, NULL);
    cache_trim(&self->cache, true);
    stream->device->queue_free(self->cache.queue);
    recording_free(&self->recording);
    for (int i = 0; i < MAX_FENCES; i++) {
        free(self->runs[i].buffers.items);
        free(self->runs[i].faults.items);
        free(self->runs[i].parents.items);
    }
    free(self->addresses.items);
    free(self);
    stream->runner = NULL;
}
