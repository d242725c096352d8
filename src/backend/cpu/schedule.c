/* Finishes a program: links its chains, gives its values slots, and estimates its cost. */
#include "backend/cpu/program.h"

/* ---- Chains ---- */

link_code link_for(const program *p, const step *s) {
    if (s->kind != STEP_BLOCK || p->values.items[s->result].spread != PER_POINT) return LINK_GET;
    if (s->loop == isa->typed[FR_FLOAT32]->apply) {
        switch (s->code) {
#define X(ID, name)                                                                                \
    case FN_##ID: return LINK_##ID;
            CHAIN_UNARY(X)
            CHAIN_BINARY(X)
#undef X
        default: return LINK_GET;
        }
    }
    bool brain = s->code == FR_BFLOAT16;
    if (!brain && s->code != FR_FLOAT16) return LINK_GET;
    if (s->loop == isa->widen) return brain ? LINK_GET_BF16 : LINK_GET_F16;
    if (s->loop == isa->pack) return brain ? LINK_PUT_BF16 : LINK_PUT_F16;
    if (s->loop == isa->narrow) return brain ? LINK_NARROW_BF16 : LINK_NARROW_F16;
    return LINK_GET;
}

static void add_link(program *p, int code, int value, bool writes) {
    p->links.items[p->links.count++] = (program_link){code, value, writes};
}

/* Once for each value, in the first chain that reads it. */
static void add_prefetch(program *p, int value) {
    if (value == NO_VALUE || p->values.items[value].fetch == FETCH_NOTHING) return;
    for (size_t i = 0; i < p->links.count; i++)
        if (p->links.items[i].value == value) return;
    add_link(p, LINK_PREFETCH, value, false);
}

static int form_of(const program *p, int operand) {
    return p->values.items[operand].spread == PER_POINT ? 0 : LINK_BROADCAST;
}

static bool takes_accumulator(const step *s, int held) {
    return s->loop != isa->widen && (s->args[0] == held || s->args[1] == held);
}

/* Puts the result of `s` where later steps will look for it, if any does. */
static void put_result(program *p, const step *s, const step *end) {
    tile_value *v = &p->values.items[s->result];
    int within = 0;
    for (const step *later = s + 1; later < end; later++)
        within += (later->args[0] == s->result) + (later->args[1] == s->result);
    if (v->home == HOME_SLOT && v->uses == within) {
        v->place = s->link_count - 1;
        v->home = within == 1 && takes_accumulator(s + 1, s->result) ? HOME_ELSEWHERE : HOME_SPILL;
    }
    if (v->home != HOME_ELSEWHERE) add_link(p, LINK_PUT, s->result, true);
}

static step link_chain(program *p, const step *first, const step *end) {
    step chain = {STEP_CHAIN, .result = NO_VALUE, .args = {NO_VALUE, NO_VALUE, NO_VALUE},
                  .first_link = (int)p->links.count};
    int held = INT32_MIN;
    for (const step *s = first; s < end; s++) {
        int code = link_for(p, s), a = s->args[0], b = s->args[1];
        add_prefetch(p, a);
        add_prefetch(p, b);
        if (s->loop == isa->widen) {
            add_link(p, code, a, false);
        } else {
            if (!takes_accumulator(s, held)) add_link(p, LINK_GET + form_of(p, a), held = a, false);
            int other = held == a ? b : a;
            if (s->loop == isa->pack) {
                add_link(p, code, s->result, true);
                continue;
            }
            if (b != NO_VALUE) code += form_of(p, other) + (held == a ? 0 : LINK_REVERSED);
            add_link(p, code, other, false);
        }
        held = s->result;
        put_result(p, s, end);
    }
    chain.link_count = (int)p->links.count - chain.first_link;
    return chain;
}

static void link_chains(program *p) {
    const step *s = p->steps.items;
    int count = 0;
    for (int phase = 0; phase <= 2 * p->key.passes; phase++) {
        for (const step *end = p->steps.items + p->phase_starts[phase + 1]; s < end;) {
            const step *first = s++;
            while (s < end && s->link_count > 1) s++;
            p->steps.items[count++] = first->link_count ? link_chain(p, first, s) : *first;
        }
        p->phase_starts[phase + 1] = count;
    }
    p->steps.count = count;
}

/* To learn where the next tile gathers from, the steps up to that view run a second time. That is
 * only worth it, and only free of effects, if they work on single elements. */
static void find_gather_step(program *p) {
    bool slight = true;
    for (int at = 0; at < (int)p->steps.count; at++) {
        const step *s = &p->steps.items[at];
        if (s->result == NO_VALUE) break;
        tile_value *v = &p->values.items[s->result];
        slight &= s->kind == STEP_VIEW || v->spread == PER_TILE;
        if (v->fetch != FETCH_NEXT_GATHER) continue;
        if (slight && !p->gather_step)
            p->gather_step = at;
        else
            v->fetch = FETCH_NOTHING;
    }
}

/* ---- Slots ---- */

/* The values that a step reads or writes. */
static int touched_by(const program *p, const step *s, int values[MAX_CHAIN_LINKS]) {
    int count = 0;
    for (int i = 0; i < s->link_count; i++)
        values[count++] = p->links.items[s->first_link + i].value;
    for (int i = 0; i < 3 && !s->link_count; i++) values[count++] = s->args[i];
    if (!s->link_count) values[count++] = s->result;
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (values[i] != NO_VALUE && p->values.items[values[i]].home == HOME_SLOT)
            values[kept++] = values[i];
    return kept;
}

typedef struct lifetime {
    int last_step;
    bool placed;
} lifetime;

static void find_lifetimes(const program *p, lifetime *lives) {
    int values[MAX_CHAIN_LINKS];
    for (int phase = 0; phase <= 2 * p->key.passes; phase++) {
        int end = p->phase_starts[phase + 1];
        for (int at = p->phase_starts[phase]; at < end; at++) {
            const step *s = &p->steps.items[at];
            /* Every tile of a pass looks at the per-row values anew. */
            int last = s->kind == STEP_ROW_VALUE ? end - 1 : at;
            for (int i = touched_by(p, s, values); i-- > 0;) lives[values[i]].last_step = last;
        }
    }
}

static bool assign_slots(program *p) {
    lifetime *lives = allocate_zeroed(p->values.count, sizeof *lives);
    int *busy_until = allocate_zeroed(p->values.count, sizeof *busy_until);
    bool allocated = lives && busy_until;
    if (allocated) find_lifetimes(p, lives);
    for (int at = 0; allocated && at < (int)p->steps.count; at++) {
        int values[MAX_CHAIN_LINKS];
        for (int i = touched_by(p, &p->steps.items[at], values); i-- > 0;) {
            lifetime *life = &lives[values[i]];
            if (life->placed) continue;
            int slot = 0;
            while (slot < p->slot_count && busy_until[slot] >= at) slot++;
            p->slot_count = MAX(p->slot_count, slot + 1);
            busy_until[slot] = life->last_step;
            p->values.items[values[i]].place = slot;
            life->placed = true;
        }
    }
    free(lives);
    free(busy_until);
    return allocated;
}

/* ---- Estimates ---- */

/* For one point, in the units of TASK_COST. */
static int cost_of(const program *p, const step *s) {
    if (s->kind == STEP_REDUCE) return 1;
    if (s->kind == STEP_STORE) return 2;
    const tile_value *v = &p->values.items[s->result];
    if (v->spread != PER_POINT || s->kind == STEP_ROW_VALUE) return 0;
    int cost = s->kind == STEP_LOAD || s->kind == STEP_OFFSET ? 8 : v->home == HOME_OUTPUT ? 2 : 1;
    bool applies = s->kind == STEP_BLOCK && v->size >= 4 && s->loop != isa->widen &&
                   s->loop != isa->narrow && s->loop != isa->typed[v->dtype]->cast;
    if (applies && !(functions[s->code].flags & CHEAP)) cost += s->link_count ? 4 : 32;
    return v->size == 8 ? 2 * cost : cost;
}

static void estimate_cost(program *p) {
    for (int phase = 0; phase <= 2 * p->key.passes; phase++)
        for (int at = p->phase_starts[phase]; at < p->phase_starts[phase + 1]; at++)
            *(phase % 2 ? &p->cost_per_point : &p->cost_per_row) += cost_of(p, &p->steps.items[at]);
}

/* The most bytes a point that the slots of any one pass, or of a map, take up. */
static int footprint(const program *p) {
    int most = 0;
    for (int phase = p->key.passes > 0; phase <= 2 * p->key.passes; phase += 2) {
        uint8_t sizes[64] = {0}; /* with more slots than this, the tile is at its smallest anyway */
        for (int at = p->phase_starts[phase]; at < p->phase_starts[phase + 1]; at++) {
            const step *s = &p->steps.items[at];
            int values[MAX_CHAIN_LINKS];
            for (int i = touched_by(p, s, values); i-- > 0 && s->kind != STEP_ROW_VALUE;) {
                const tile_value *v = &p->values.items[values[i]];
                uint8_t *size = &sizes[v->place % COUNT_OF(sizes)];
                if (v->spread == PER_POINT) *size = MAX(*size, v->size);
            }
        }
        int total = 0;
        for (size_t i = 0; i < COUNT_OF(sizes); i++) total += sizes[i];
        most = MAX(most, total);
    }
    return most;
}

bool program_schedule(program *p) {
    if (!VECTOR_RESERVE(p->links, 5 * p->steps.count)) return false;
    estimate_cost(p);
    find_gather_step(p);
    link_chains(p);
    if (!assign_slots(p)) return false;
    p->bytes_per_point = footprint(p);
    p->widest = sizeof(float);
    for (size_t i = 0; i < p->values.count; i++)
        p->widest = MAX(p->widest, p->values.items[i].size);
    return true;
}
