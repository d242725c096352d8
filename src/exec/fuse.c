/* One pass from the last entry to the first. When an entry's turn comes, every kernel that needs it
 * has said so. If all of them can inline it without repeating work, they do. Otherwise it is
 * stored: by the first of them to run, if that computes all of it anyway, or by a new kernel.
 *
 * A new kernel runs before all that exist, so steps are made in reverse. */
#include "exec/fuse.h"

#include "exec/draft.h"

enum {
    MAX_PIECES = 8, /* in one kernel, leaving it room to compute them */
    /* A view of at most this fraction of an array of at least this size is a sliver. */
    SLIVER_FRACTION = 8,
    SLIVER_BASE = 1 << 14,
};

/* A pending use. */
typedef struct demand {
    int32_t step, use, next;
} demand;

typedef struct needs {
    int32_t first_demand, demand_count;
    int32_t users;        /* entries that have it as an input */
    int32_t first_reader; /* 1 + the earliest step that has it as an operand, or 0 */
    bool apart;           /* it must be stored by a kernel of its own */
    bool updated;         /* a later update would overwrite it, were it not for other users */
} needs;

typedef struct fusion {
    planner planner;
    const tape *tape;
    schedule *schedule;
    needs *needs;
    VECTOR(demand) demands;
    VECTOR(sketch *) sketches; /* for each step, until it is complete */
    int32_t merge_target;      /* the step that further roots may join, or -1 */
} fusion;

/* ---- Steps ---- */

static void need_as_operand(fusion *f, int32_t e, int32_t index) {
    f->needs[e].first_reader = MAX(f->needs[e].first_reader, index + 1);
}

static void discard_sketch(fusion *f, int32_t index) {
    sketch *s = f->sketches.items[index];
    if (s) sketch_free(s);
    free(s);
    f->sketches.items[index] = NULL;
}

/* Takes note of the uses that a sketch has gained. */
static fr_status register_uses(fusion *f, int32_t index) {
    step *st = &f->schedule->steps.items[index];
    const sketch *s = f->sketches.items[index];
    for (size_t i = st->entries.count; i < s->uses.count; i++) {
        const use *u = &s->uses.items[i];
        needs *n = &f->needs[u->entry];
        if (!VECTOR_PUSH(st->entries, u->entry)) return FR_ERROR_MEMORY;
        if (u->kind == USE_OPERAND) need_as_operand(f, u->entry, index);
        if (u->kind != USE_PENDING) continue;
        if (!VECTOR_PUSH(f->demands, (demand){index, (int32_t)i, n->first_demand}))
            return FR_ERROR_MEMORY;
        n->first_demand = (int32_t)f->demands.count - 1;
        n->demand_count++;
    }
    if (!s->pending && index != f->merge_target) discard_sketch(f, index);
    return FR_OK;
}

static fr_status add_step(fusion *f, step st, int32_t *index) {
    *index = (int32_t)f->schedule->steps.count;
    if (!VECTOR_PUSH(f->sketches, NULL) || !VECTOR_PUSH(f->schedule->steps, st))
        return FR_ERROR_MEMORY;
    if (st.kind == STEP_GEMM) return FR_OK;
    sketch *s = f->sketches.items[*index] = allocate_zeroed(1, sizeof *s);
    return s ? step_begin(&st, &f->planner, s) : FR_ERROR_MEMORY;
}

static int judge(const fusion *f, draft *d, demand at, int32_t rivals) {
    return draft_inlining(d, f->sketches.items[at.step], &f->planner, at.use, rivals);
}

static fr_status choose(fusion *f, demand at, choice c, const draft *d) {
    c.use = (int16_t)at.use;
    if (!VECTOR_PUSH(f->schedule->steps.items[at.step].choices, c)) return FR_ERROR_MEMORY;
    TRY(step_act(f->sketches.items[at.step], &f->planner, c, d));
    return register_uses(f, at.step);
}

static fr_status add_gemm(fusion *f, int32_t e) {
    int32_t index = 0;
    TRY(add_step(f, (step){.kind = STEP_GEMM, .entry = e, .source = e}, &index));
    layout operands[2];
    gemm_operands(f->tape, e, operands);
    for (int side = 0; side < 2; side++) {
        int32_t base = operands[side].base;
        need_as_operand(f, base, index);
        if (!VECTOR_PUSH(f->schedule->steps.items[index].entries, base)) return FR_ERROR_MEMORY;
    }
    return FR_OK;
}

/* Stores inputs `first` and onwards of `source` within `e`. Neighbours of one shape share a kernel,
 * and so whatever they have in common, as the two halves of a rotation do. */
static fr_status add_pieces(fusion *f, int32_t e, int32_t source, uint32_t first) {
    const tape *t = f->tape;
    uint32_t end = entry_at(t, source)->input_count;
    for (uint32_t count = 1; first < end; first += count) {
        for (count = 1; t->fuse && count < MAX_PIECES && first + count < end; count++)
            if (!same_shape(t, entry_input(t, source, first),
                            entry_input(t, source, first + count)))
                break;
        step st = {STEP_PIECES, e, source, .first_piece = first, .piece_count = count};
        int32_t index = 0;
        TRY(add_step(f, st, &index));
        TRY(register_uses(f, index));
    }
    return FR_OK;
}

static bool is_private(const fusion *f, int32_t e) {
    return f->needs[e].users == 1 && !entry_at(f->tape, e)->flags;
}

/* A copy, then a store of the window. The copy vanishes if it is the last use of its source (see
 * storage.c), so a window that may be computed from that source is stored ahead of it. */
static fr_status add_update(fusion *f, int32_t e) {
    const tape *t = f->tape;
    int32_t old = entry_input(t, e, 0), part = entry_input(t, e, 1), index = 0;
    bool may_read_old = f->needs[old].users > 1 && !(entry_at(t, old)->flags & ENTRY_HELD);
    f->needs[old].updated |= may_read_old;
    f->needs[part].apart |= may_read_old && entry_at(t, part)->input_count;
    if (t->fuse && !may_read_old && entry_at(t, part)->op == OP_CONCAT && is_private(f, part)) {
        TRY(add_pieces(f, e, part, 0));
    } else {
        TRY(add_pieces(f, e, e, 1));
    }
    TRY(add_step(f, (step){.kind = STEP_COPY, .entry = e, .source = e}, &index));
    return register_uses(f, index);
}

static void set_merge_target(fusion *f, int32_t index) {
    int32_t old = f->merge_target;
    f->merge_target = index;
    if (old >= 0 && !f->sketches.items[old]->pending) discard_sketch(f, old);
}

static fr_status add_kernel(fusion *f, int32_t e, bool open_to_merges) {
    node_op op = entry_at(f->tape, e)->op;
    if (op == OP_CONCAT) return add_pieces(f, e, e, 0);
    if (op == OP_UPDATE) return add_update(f, e);
    if (op == OP_MATMUL && !is_gemv(&f->planner, e)) return add_gemm(f, e);
    demand at = {0};
    TRY(add_step(f, (step){.kind = STEP_COMPUTE, .entry = e, .source = e}, &at.step));
    if (open_to_merges) set_merge_target(f, at.step);
    if (op == OP_CONSTANT) return register_uses(f, at.step);
    draft d;
    int verdicts = judge(f, &d, at, 1);
    if (!verdicts) return fr_fail(FR_ERROR_DEVICE, "eval: an op exceeds the device's limits");
    return choose(f, at, (choice){.rivals = 1, .verdict = verdicts, .action = ACTION_INLINE}, &d);
}

/* ---- Deciding ---- */

static demand take_demand(fusion *f, int32_t e) {
    demand at = f->demands.items[f->needs[e].first_demand];
    f->needs[e].first_demand = at.next;
    return at;
}

static bool all_would_inline(const fusion *f, int32_t e) {
    draft d;
    for (int32_t i = f->needs[e].first_demand; i >= 0; i = f->demands.items[i].next)
        if (!(judge(f, &d, f->demands.items[i], f->needs[e].demand_count) & WORTH_INLINING))
            return false;
    return true;
}

/* Inlines the uses of `e` for as long as that is worth it. One may take the room of the next. */
static fr_status inline_uses(fusion *f, int32_t e) {
    const needs *n = &f->needs[e];
    if (n->demand_count > 1 && !all_would_inline(f, e)) return FR_OK;
    while (n->first_demand >= 0) {
        draft d;
        choice c = {.rivals = n->demand_count, .action = ACTION_INLINE};
        c.verdict = judge(f, &d, f->demands.items[n->first_demand], c.rivals);
        if (!(c.verdict & WORTH_INLINING)) break;
        TRY(choose(f, take_demand(f, e), c, &d));
    }
    return FR_OK;
}

/* The step that could store `e` in passing: the first to need it, if it does so in one way. */
static int32_t possible_host(const fusion *f, int32_t e) {
    const needs *n = &f->needs[e];
    int32_t earliest = n->first_reader - 1, count = 0;
    bool is_operand = true;
    for (int32_t i = n->first_demand; i >= 0; i = f->demands.items[i].next) {
        int32_t index = f->demands.items[i].step;
        if (index > earliest) {
            earliest = index;
            count = 0;
            is_operand = false;
        }
        count += index == earliest;
    }
    return f->tape->fuse && !n->apart && !is_operand && count == 1 ? earliest : -1;
}

/* Roots of one shape share a kernel, and so whatever they have in common. */
static fr_status try_to_merge(fusion *f, int32_t e, bool *merged) {
    demand at = {.step = f->merge_target};
    sketch *s = f->sketches.items[at.step];
    sketch before = *s;
    TRY(step_add_root(&f->schedule->steps.items[at.step], &f->planner, s, e, &at.use));
    if (at.use < 0) return FR_OK;
    draft d;
    choice c = {.rivals = 1, .verdict = judge(f, &d, at, 1), .action = ACTION_MERGE};
    *merged = c.verdict & CAN_STORE;
    if (*merged) return choose(f, at, c, &d);
    s->frame = before.frame;
    s->uses.count = before.uses.count;
    s->pending = before.pending;
    return FR_OK;
}

static fr_status store_entry(fusion *f, int32_t e) {
    const needs *n = &f->needs[e];
    const entry *item = entry_at(f->tape, e);
    f->schedule->roles[e] |= ROLE_STORED;
    bool done = false, stands_alone = f->tape->fuse && !n->users && item->op != OP_CONSTANT;
    if (stands_alone && f->merge_target >= 0) TRY(try_to_merge(f, e, &done));
    for (int32_t host = possible_host(f, e); n->first_demand >= 0;) {
        demand at = take_demand(f, e);
        draft d;
        choice c = {.rivals = n->demand_count, .action = ACTION_LOAD};
        c.verdict = judge(f, &d, at, c.rivals);
        if (at.step == host && c.verdict & CAN_STORE) {
            c.action = ACTION_JOIN;
            done = true;
        }
        TRY(choose(f, at, c, &d));
    }
    return done ? FR_OK : add_kernel(f, e, stands_alone);
}

/* A sliver is copied sooner than left to keep a large array alive, or from being updated in place.
 */
static bool is_sliver(const tape *t, int32_t view, int32_t base) {
    return entry_size(t, base) >= SLIVER_BASE &&
           entry_size(t, view) <= entry_size(t, base) / SLIVER_FRACTION;
}

/* Any other view is worth copying only if that spares computing part of what lies beneath it. */
bool is_worth_aliasing(const tape *t, alias a) {
    if (a.base < 0 || entry_size(t, a.entry) >= entry_size(t, a.base)) return true;
    if (is_sliver(t, a.entry, a.base)) return false;
    const entry *base = entry_at(t, a.base);
    bool elementwise = base->op == OP_CONSTANT || base->op == OP_IOTA || base->op == OP_APPLY ||
                       base->op == OP_CAST;
    return !elementwise || base->flags & ENTRY_ROOT;
}

static fr_status try_to_alias(fusion *f, int32_t e) {
    const tape *t = f->tape;
    alias a = {e, entry_at(t, e)->flags & ENTRY_EMPTY ? -1 : layout_through_views(t, e).base};
    if (!is_worth_aliasing(t, a)) return FR_OK;
    TRY(inline_uses(f, e));
    if (f->needs[e].first_demand >= 0) return FR_OK;
    f->schedule->roles[e] |= ROLE_ALIAS;
    if (a.base >= 0) f->schedule->roles[a.base] |= ROLE_PINNED;
    return VECTOR_PUSH(f->schedule->aliases, a) ? FR_OK : FR_ERROR_MEMORY;
}

static fr_status decide(fusion *f, int32_t e) {
    const entry *item = entry_at(f->tape, e);
    needs *n = &f->needs[e];
    uint8_t *role = &f->schedule->roles[e];
    if (item->flags & (ENTRY_ROOT | ENTRY_HELD)) *role |= ROLE_KEPT;
    if (item->flags & ENTRY_LEAF_LAYOUT) *role &= ~ROLE_KEPT;
    if (item->op == OP_DATA) return FR_OK;
    /* Were it fused through every time, a loop that builds on it would take quadratic time. */
    bool needed_again = *role & ROLE_KEPT && item->flags & ENTRY_FUSED_BEFORE;
    bool wanted = item->flags & ENTRY_ROOT || needed_again;
    if (item->op == OP_VIEW && !(item->flags & ENTRY_EMPTY) &&
        (n->demand_count || *role & ROLE_KEPT)) {
        int32_t base = entry_input(f->tape, e, 0);
        n->apart |= f->needs[base].updated && is_sliver(f->tape, e, base);
    }
    bool needs_memory = n->first_reader || n->apart || *role & ROLE_PINNED;
    if (!needs_memory && wanted && item->op == OP_VIEW) {
        TRY(try_to_alias(f, e));
        if (*role & ROLE_ALIAS) return FR_OK;
    } else if (!needs_memory && !wanted) {
        if (f->tape->fuse || item->op == OP_VIEW) TRY(inline_uses(f, e));
        if (n->first_demand < 0) return FR_OK;
    }
    return store_entry(f, e);
}

/* ---- The pass ---- */

static int32_t find_anchor(const tape *t, const int32_t *anchors, int32_t e) {
    const entry *item = entry_at(t, e);
    if (item->op == OP_REDUCE || item->op == OP_MATMUL) return e;
    if (item->op != OP_APPLY && item->op != OP_CAST && item->op != OP_VIEW) return -1;
    int32_t latest = -1;
    for (uint32_t i = 0; i < (item->op == OP_VIEW ? 1 : item->input_count); i++) {
        int32_t input = entry_input(t, e, i);
        if (entry_size(t, input) == entry_size(t, e)) latest = MAX(latest, anchors[input]);
    }
    return latest;
}

static fr_status run_pass(fusion *f) {
    const tape *t = f->tape;
    schedule *result = f->schedule;
    int32_t count = (int32_t)t->entries.count;
    for (int32_t e = 0; e < count; e++) {
        result->anchors[e] = find_anchor(t, result->anchors, e);
        f->needs[e].first_demand = -1;
    }
    for (size_t i = 0; i < t->inputs.count; i++) f->needs[t->inputs.items[i]].users++;

    if (!VECTOR_RESERVE(f->demands, count)) return FR_ERROR_MEMORY;
    for (int32_t e = count - 1; e >= 0; e--) {
        TRY(decide(f, e));
        bool keeps_inputs = (result->roles[e] & ~ROLE_PINNED) == ROLE_KEPT;
        for (uint32_t i = 0; keeps_inputs && i < entry_at(t, e)->input_count; i++)
            result->roles[entry_input(t, e, i)] |= ROLE_KEPT;
    }
    for (size_t i = 0, j = result->steps.count; i + 1 < j; i++, j--) {
        step swapped = result->steps.items[i];
        result->steps.items[i] = result->steps.items[j - 1];
        result->steps.items[j - 1] = swapped;
    }
    return FR_OK;
}

fr_status fuse(const tape *t, const device_limits *limits, schedule *result) {
    result->roles = allocate_zeroed(t->entries.count, sizeof *result->roles);
    result->anchors = allocate_zeroed(t->entries.count, sizeof *result->anchors);
    fusion f = {.planner = {t, limits, result->anchors},
                .tape = t,
                .schedule = result,
                .needs = allocate_zeroed(t->entries.count, sizeof(needs)),
                .merge_target = -1};
    fr_status status = result->roles && result->anchors && f.needs ? run_pass(&f) : FR_ERROR_MEMORY;
    for (size_t i = 0; i < f.sketches.count; i++) discard_sketch(&f, (int32_t)i);
    free(f.sketches.items);
    free(f.demands.items);
    free(f.needs);
    return status;
}

void schedule_free(schedule *s) {
    for (size_t i = 0; i < s->steps.count; i++) step_free(&s->steps.items[i]);
    free(s->steps.items);
    free(s->aliases.items);
    free(s->roles);
    free(s->anchors);
}
