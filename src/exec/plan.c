#include "exec/plan.h"

#include "kernel/counters.h"

#include <string.h>

static uint64_t bytes_written_by(const kernel *k) {
    uint64_t bytes = 0;
    for (int j = 0; j < k->access_count; j++) {
        const memory_access *a = &k->accesses[j];
        if (a->buffer == NO_VALUE || !k->buffers[a->buffer].written) continue;
        uint64_t points = 1;
        for (int i = 0; i < k->rank; i++)
            if (a->strides[i]) points *= k->shape[i];
        bytes += points * dtypes[a->dtype].size;
    }
    return bytes;
}

static fr_status hand_to_device(plan *p, size_t index) {
    if (p->launches[index] < 0) return FR_OK;
    p->bytes_written += bytes_written_by(p->kernels[index]);
    return p->device->routine_set(p->routine, p->launches[index], p->kernels[index]);
}

static planner planner_for(const plan *p, const tape *t) {
    return (planner){t, &p->device->limits, p->schedule.anchors};
}

static fr_status make_kernels(plan *p, const tape *t) {
    size_t count = p->schedule.steps.count;
    p->kernels = allocate_zeroed(count, sizeof(kernel *));
    p->launches = allocate(count * sizeof *p->launches);
    if (!p->kernels || !p->launches) return FR_ERROR_MEMORY;
    planner context = planner_for(p, t);
    for (size_t i = 0; i < count; i++) {
        TRY(step_kernel(&p->schedule.steps.items[i], &context, &p->kernels[i]));
        if (!p->kernels[i]) return fr_fail(FR_ERROR_VALUE, "eval: the planner contradicts itself");
    }
    TRY(plan_memory(t, &p->schedule, p->kernels, &p->memory));
    for (size_t i = 0; i < count; i++) {
        bind_kernel(t, &p->memory, p->kernels[i]);
        p->launches[i] = is_idle_copy(p->kernels[i]) ? -1 : (int32_t)p->launch_count++;
    }
    return FR_OK;
}

fr_status plan_build(plan *p, const tape *t, const device *d, queue *q) {
    count(PLANS_BUILT, 1);
    p->device = d;
    TRY(tape_copy(&p->tape, t));
    TRY(fuse(t, &d->limits, &p->schedule));
    TRY(make_kernels(p, t));
    for (int32_t e = 0; e < (int32_t)t->entries.count; e++)
        if (p->schedule.roles[e] & ROLE_KEPT && entry_at(t, e)->op != OP_DATA &&
            !VECTOR_PUSH(p->survivors, e))
            return FR_ERROR_MEMORY;
    if (p->launch_count) TRY(d->routine_new(q, p->launch_count, &p->routine));
    for (size_t i = 0; i < p->schedule.steps.count; i++) TRY(hand_to_device(p, i));
    return FR_OK;
}

/* ---- Refitting ---- */

enum {
    MOVED = 1, /* its numbers have changed, or those of something that a reader follows it to */
    STALE = 2, /* a verdict on it may have changed */
};

static bool numbers_differ(const tape *a, const tape *b, int32_t e) {
    size_t first = entry_at(a, e)->first_number;
    size_t end =
        (size_t)e + 1 < a->entries.count ? entry_at(a, e + 1)->first_number : a->numbers.count;
    for (size_t i = first; i < end; i++)
        if (a->numbers.items[i] != b->numbers.items[i]) return true;
    return false;
}

static void mark_changes(const plan *p, const tape *t, uint8_t *marks) {
    for (int32_t e = 0; e < (int32_t)t->entries.count; e++) {
        const entry *item = entry_at(t, e);
        int32_t anchor = p->schedule.anchors[e];
        bool followed = item->op == OP_VIEW || item->op == OP_CAST || item->op == OP_GATHER;
        marks[e] = numbers_differ(t, &p->tape, e) ? MOVED | STALE : 0;
        for (uint32_t i = 0; i < item->input_count; i++)
            if (marks[entry_input(t, e, i)] & MOVED) marks[e] |= followed ? MOVED | STALE : STALE;
        if (anchor >= 0 && entry_at(t, anchor)->op == OP_REDUCE) marks[e] |= marks[anchor] & STALE;
    }
}

static bool is_stale(const step *st, const uint8_t *marks) {
    for (size_t i = 0; i < st->entries.count; i++)
        if (marks[st->entries.items[i]] & MOVED) return true;
    for (size_t i = 0; i < st->choices.count; i++)
        if (marks[st->entries.items[st->choices.items[i].use]]) return true;
    return st->kind != STEP_COPY && (marks[st->entry] || marks[st->source]);
}

/* Makes the kernels that the new numbers touch. */
static fr_status remake_kernels(const plan *p, const tape *t, uint8_t *marks, kernel **remade,
                                bool *fits) {
    for (size_t i = 0; i < p->schedule.aliases.count; i++) {
        alias a = p->schedule.aliases.items[i];
        if (a.base >= 0 && layout_through_views(t, a.entry).base != a.base) return FR_OK;
        if (!is_worth_aliasing(t, a)) return FR_OK;
    }
    mark_changes(p, t, marks);
    planner context = planner_for(p, t);
    for (size_t i = 0; i < p->schedule.steps.count; i++) {
        const step *st = &p->schedule.steps.items[i];
        if (!is_stale(st, marks)) continue;
        TRY(step_kernel(st, &context, &remade[i]));
        if (!remade[i] || !bind_kernel(t, &p->memory, remade[i])) return FR_OK;
    }
    *fits = true;
    return FR_OK;
}

/* Swaps the remade kernels for the plan's. */
static fr_status take_kernels(plan *p, const tape *t, kernel **remade) {
    memcpy(p->tape.numbers.items, t->numbers.items, t->numbers.count * sizeof(int64_t));
    for (size_t i = 0; i < p->schedule.steps.count; i++) {
        if (!remade[i]) continue;
        kernel *old = p->kernels[i];
        p->kernels[i] = remade[i];
        remade[i] = old;
        if (p->launches[i] >= 0) p->bytes_written -= bytes_written_by(old);
        TRY(hand_to_device(p, i));
    }
    return size_arena(t, &p->memory);
}

fr_status plan_refit(plan *p, const tape *t, bool *fits) {
    size_t count = p->schedule.steps.count;
    uint8_t *marks = allocate_zeroed(t->entries.count, 1);
    kernel **remade = allocate_zeroed(count, sizeof(kernel *));
    *fits = false;
    fr_status status =
        marks && remade ? remake_kernels(p, t, marks, remade, fits) : FR_ERROR_MEMORY;
    if (status == FR_OK && *fits) status = take_kernels(p, t, remade);
    for (size_t i = 0; remade && i < count; i++) free(remade[i]);
    free(remade);
    free(marks);
    return status;
}

void plan_free(plan *p) {
    if (p->routine) p->device->routine_free(p->routine);
    for (size_t i = 0; p->kernels && i < p->schedule.steps.count; i++) free(p->kernels[i]);
    free(p->kernels);
    free(p->launches);
    free(p->survivors.items);
    memory_plan_free(&p->memory);
    schedule_free(&p->schedule);
    tape_free(&p->tape);
}
