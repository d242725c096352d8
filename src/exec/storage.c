#include "exec/storage.h"

#include <string.h>

enum {
    SIZE_CLASSES = 64, /* one for each doubling */
    /* A slot is reused by something at most this many doublings smaller. */
    MAX_WASTED_DOUBLINGS = 2,
    /* Slots below this grow by doubling, so that one that grows step by step rarely moves others.
     */
    SMALL_SLOT = 1 << 20,
};

/* Whether buffer `to` of a kernel can take the memory of buffer `from`: each point must read only
 * the element that it then writes. */
static bool may_overwrite(const tape *t, const kernel *k, int from, int to) {
    int32_t donor = k->buffers[from].binding, result = k->buffers[to].binding;
    if (k->skeleton != SKELETON_MAP || entry_bytes(t, donor) != entry_bytes(t, result))
        return false;
    int64_t points = kernel_points(k, 0, k->rank);
    if (entry_size(t, donor) != points || entry_size(t, result) != points) return false;
    const memory_access *first = NULL;
    for (int j = 0; j < k->instruction_count; j++) {
        const instruction *i = &k->instructions[j];
        if (i->op != INSTR_LOAD && i->op != INSTR_STORE) continue;
        const memory_access *a = &k->accesses[i->slot];
        if (a->buffer != from && a->buffer != to) continue;
        if (i->op == INSTR_LOAD && i->args[0] != NO_VALUE) return false;
        if (!first) first = a;
        if (a->offset != first->offset ||
            memcmp(a->strides, first->strides, sizeof a->strides) != 0)
            return false;
    }
    return true;
}

typedef struct assignment {
    const tape *tape;
    const uint8_t *roles;
    memory_plan *plan;
    int32_t *last_step; /* for each entry, the last that touches it; -1 once it is overwritten */
} assignment;

static bool outlives_run(const assignment *a, int32_t e) {
    return a->roles[e] & (ROLE_KEPT | ROLE_PINNED);
}

static fr_status add_storage(assignment *a, int32_t e, storage_kind kind) {
    a->plan->storage_of[e] = (int32_t)a->plan->storages.count;
    storage s = {.kind = kind, .entry = e, .slot = -1};
    return VECTOR_PUSH(a->plan->storages, s) ? FR_OK : FR_ERROR_MEMORY;
}

/* Finds memory for buffer `to` of step `index`: that of an input which dies there, or its own. */
static fr_status place_result(assignment *a, const kernel *k, int to, int32_t index) {
    int32_t e = k->buffers[to].binding, *place = &a->plan->storage_of[e];
    for (int from = 0; *place < 0 && from < k->buffer_count; from++) {
        int32_t donor = k->buffers[from].binding;
        if (k->buffers[from].written || a->last_step[donor] != index || outlives_run(a, donor) ||
            !may_overwrite(a->tape, k, from, to))
            continue;
        *place = a->plan->storage_of[donor];
        a->last_step[donor] = -1;
    }
    if (*place < 0) TRY(add_storage(a, e, STORAGE_ARENA));
    storage *s = &a->plan->storages.items[*place];
    s->written = true;
    if (s->kind == STORAGE_ARENA && outlives_run(a, e)) s->kind = STORAGE_OUTPUT;
    return FR_OK;
}

static fr_status assign_storages(assignment *a, kernel *const *kernels, int32_t count) {
    for (int32_t index = 0; index < count; index++)
        for (int i = 0; i < kernels[index]->buffer_count; i++)
            a->last_step[kernels[index]->buffers[i].binding] = index;
    for (int32_t index = 0; index < count; index++) {
        const kernel *k = kernels[index];
        for (int i = 0; i < k->buffer_count; i++) { /* those that are read come first */
            int32_t e = k->buffers[i].binding;
            if (a->plan->storage_of[e] >= 0) continue;
            TRY(k->buffers[i].written ? place_result(a, k, i, index)
                                      : add_storage(a, e, STORAGE_LEAF));
        }
    }
    return FR_OK;
}

/* ---- The arena ---- */

static int size_class(size_t bytes) {
    return 64 - __builtin_clzll((MAX(bytes, DEVICE_ALIGNMENT) - 1));
}

typedef struct arena_slot {
    int32_t size_class, next_free;
} arena_slot;

typedef struct slot_pool {
    int32_t first_free[SIZE_CLASSES + MAX_WASTED_DOUBLINGS];
    VECTOR(arena_slot) slots;
} slot_pool;

static fr_status take_slot(slot_pool *pool, size_t bytes, int32_t *slot) {
    int least = size_class(bytes);
    for (int c = least; c <= least + MAX_WASTED_DOUBLINGS; c++) {
        *slot = pool->first_free[c];
        if (*slot < 0 || !pool->slots.items) continue;
        pool->first_free[c] = pool->slots.items[*slot].next_free;
        return FR_OK;
    }
    *slot = (int32_t)pool->slots.count;
    return VECTOR_PUSH(pool->slots, (arena_slot){least, -1}) ? FR_OK : FR_ERROR_MEMORY;
}

static fr_status assign_slots(assignment *a, slot_pool *pool, kernel *const *kernels,
                              int32_t count) {
    memory_plan *m = a->plan;
    memset(pool->first_free, -1, sizeof pool->first_free);
    for (int32_t index = 0; index < count; index++) {
        const kernel *k = kernels[index];
        for (int i = 0; i < k->buffer_count; i++) {
            storage *s = &m->storages.items[m->storage_of[k->buffers[i].binding]];
            if (s->kind == STORAGE_ARENA && s->slot < 0)
                TRY(take_slot(pool, entry_bytes(a->tape, s->entry), &s->slot));
        }
        for (int i = 0; pool->slots.items && i < k->buffer_count; i++) {
            int32_t e = k->buffers[i].binding, slot = m->storages.items[m->storage_of[e]].slot;
            if (slot < 0 || a->last_step[e] != index) continue;
            int32_t *first = &pool->first_free[pool->slots.items[slot].size_class];
            pool->slots.items[slot].next_free = *first;
            *first = slot;
        }
    }
    if (!VECTOR_RESERVE(m->offsets, pool->slots.count)) return FR_ERROR_MEMORY;
    m->offsets.count = pool->slots.count;
    return FR_OK;
}

fr_status size_arena(const tape *t, memory_plan *m) {
    size_t *slots = m->offsets.items; /* sizes at first */
    for (size_t i = 0; i < m->offsets.count; i++) slots[i] = 0;
    for (size_t i = 0; i < m->storages.count; i++) {
        const storage *s = &m->storages.items[i];
        if (s->slot >= 0) slots[s->slot] = MAX(slots[s->slot], entry_bytes(t, s->entry));
    }
    m->arena_bytes = 0;
    for (size_t i = 0; i < m->offsets.count; i++) {
        size_t bytes =
            slots[i] < SMALL_SLOT ? (size_t)1 << size_class(slots[i]) : buffer_capacity(slots[i]);
        slots[i] = m->arena_bytes;
        m->arena_bytes += bytes;
        if (m->arena_bytes > SIZE_MAX / 2)
            return fr_fail(FR_ERROR_MEMORY, "out of memory: temporaries need over 2^63 bytes");
    }
    return FR_OK;
}

/* ---- The plan ---- */

fr_status plan_memory(const tape *t, const schedule *s, kernel *const *kernels, memory_plan *m) {
    size_t bytes = t->entries.count * sizeof(int32_t);
    m->storage_of = allocate(bytes);
    assignment a = {t, s->roles, m, allocate(bytes)};
    slot_pool pool = {0};
    fr_status status = m->storage_of && a.last_step ? FR_OK : FR_ERROR_MEMORY;
    if (status == FR_OK) {
        memset(m->storage_of, -1, bytes);
        status = assign_storages(&a, kernels, (int32_t)s->steps.count);
    }
    if (status == FR_OK) status = assign_slots(&a, &pool, kernels, (int32_t)s->steps.count);
    free(pool.slots.items);
    free(a.last_step);
    return status == FR_OK ? size_arena(t, m) : status;
}

bool bind_kernel(const tape *t, const memory_plan *m, kernel *k) {
    for (int to = 0; to < k->buffer_count; to++)
        for (int from = 0; k->buffers[to].written && from < to; from++)
            if (m->storage_of[k->buffers[from].binding] == m->storage_of[k->buffers[to].binding] &&
                !may_overwrite(t, k, from, to))
                return false;
    for (int i = 0; i < k->buffer_count; i++) {
        kernel_buffer *b = &k->buffers[i];
        b->binding = m->storage_of[b->binding];
        b->steady = !m->storages.items[b->binding].written;
    }
    return true;
}

bool is_idle_copy(const kernel *k) {
    return k->instruction_count == 2 && k->buffer_count == 2 &&
           k->buffers[0].binding == k->buffers[1].binding &&
           k->accesses[0].dtype == k->accesses[1].dtype;
}

void memory_plan_free(memory_plan *m) {
    free(m->storages.items);
    free(m->storage_of);
    free(m->offsets.items);
}
