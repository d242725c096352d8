/* From instructions to steps. Each phase emits what its stores and reductions need, depth first,
 * so that a value tends to be used by the step after it. */
#include "backend/cpu/program.h"

#include <string.h>

typedef struct builder {
    program *p;
    const program_key *key;
    int phase;
    bool failed;
    bool copies_stored_loads; /* since one store may overwrite what another is about to read */
    int kept_count;
    int chain_length; /* of the open chain, which is the last steps */
    struct {
        int value, phase; /* its latest emission */
        int raw;          /* a load's value before it is widened */
        int raw_phase;
        int reduction;
        bool costly;
    } of[KERNEL_MAX_INSTRUCTIONS];
} builder;

static const step no_step = {.result = NO_VALUE, .args = {NO_VALUE, NO_VALUE, NO_VALUE}};

static tile_value *value_at(const builder *b, int value) {
    return &b->p->values.items[value];
}

static step step_of(step_kind kind, int code, int slot, int arg) {
    step s = no_step;
    s.kind = kind;
    s.code = code;
    s.slot = slot;
    s.args[0] = arg;
    return s;
}

static bool reads_open_chain(const builder *b, const step *s) {
    const step *end = b->p->steps.items + b->p->steps.count;
    for (const step *member = end - b->chain_length; member < end; member++)
        for (int i = 0; i < 3; i++)
            if (s->args[i] == member->result) return true;
    return false;
}

/* A step that cannot join the open chain goes ahead of it if it may, and otherwise closes it. */
static void emit(builder *b, step s) {
    program *p = b->p;
    if (!VECTOR_RESERVE(p->steps, 1)) {
        b->failed = true;
        return;
    }
    for (int i = 0; i < 3; i++)
        if (s.args[i] != NO_VALUE) value_at(b, s.args[i])->uses++;
    step *place = p->steps.items + p->steps.count;
    if (link_for(p, &s) != LINK_GET) {
        s.link_count = b->chain_length = b->chain_length % MAX_CHAIN_STEPS + 1;
    } else if (s.result == NO_VALUE || reads_open_chain(b, &s)) {
        b->chain_length = 0;
    } else {
        place -= b->chain_length;
        memmove(place + 1, place, b->chain_length * sizeof *place);
    }
    *place = s;
    p->steps.count++;
}

/* Emits a step and gives its value, which varies as much as `least` and its arguments do. */
static int define(builder *b, step s, fr_dtype dtype, spread least) {
    bool in_place = s.kind == STEP_SCALAR || s.kind == STEP_VIEW || s.kind == STEP_ROW_VALUE;
    tile_value v = {
        .dtype = dtype, dtypes[dtype].size, least, in_place ? HOME_ELSEWHERE : HOME_SLOT};
    for (int i = 0; i < 3 && !in_place; i++)
        if (s.args[i] != NO_VALUE) v.spread = MAX(v.spread, value_at(b, s.args[i])->spread);
    s.result = (int)b->p->values.count;
    b->p->values.items[b->p->values.count++] = v;
    emit(b, s);
    return s.result;
}

static int define_block(builder *b, block_loop *loop, int code, int arg, fr_dtype dtype) {
    step s = step_of(STEP_BLOCK, code, 0, arg);
    s.loop = loop;
    return define(b, s, dtype, PER_TILE);
}

static int value_of(builder *b, int index);

static fetch fetch_for(const builder *b, bool gathered) {
    if (gathered) return b->key->passes ? FETCH_NOTHING : FETCH_NEXT_GATHER;
    if (b->key->passes < 2) return FETCH_ONWARD;
    return b->phase == 3 ? FETCH_NEXT_BATCH : FETCH_NOTHING;
}

static int load_raw(builder *b, int index, bool may_view) {
    const instruction *in = &b->key->instructions[index];
    access_traits traits = b->key->traits[index];
    if (may_view && b->of[index].raw_phase == b->phase) return b->of[index].raw;
    int offset = value_of(b, in->args[0]);
    bool scattered = offset != NO_VALUE && value_at(b, offset)->spread != PER_TILE;
    bool viewed = may_view && !scattered && (traits.unit_step || traits.spread == PER_TILE);
    step s = step_of(viewed ? STEP_VIEW : STEP_LOAD, 0, in->slot, offset);
    b->of[index].raw_phase = b->phase;
    int raw = b->of[index].raw = define(b, s, traits.dtype, traits.spread);
    if (viewed && traits.far) {
        value_at(b, raw)->fetch = fetch_for(b, offset != NO_VALUE);
        value_at(b, raw)->place = in->slot;
    }
    return raw;
}

static int compute(builder *b, int index) {
    const instruction *in = &b->key->instructions[index];
    access_traits traits = b->key->traits[index];
    if (in->op == INSTR_LOAD) {
        int raw = load_raw(b, index, true);
        if (traits.dtype == in->type) return raw;
        return define_block(b, isa->widen, traits.dtype, raw, in->type);
    }
    if (in->op == INSTR_REDUCE) {
        step s = step_of(STEP_REDUCED, in->code, b->of[index].reduction, NO_VALUE);
        return define(b, s, in->type, PER_POINT);
    }
    step s = step_of(STEP_BLOCK, in->code, in->slot, NO_VALUE);
    for (int i = 0; i < 3; i++) s.args[i] = value_of(b, in->args[i]);
    spread least = PER_TILE;
    switch (in->op) {
    case INSTR_SCALAR: s.kind = STEP_SCALAR; break;
    case INSTR_OFFSET: s.kind = STEP_OFFSET; break;
    case INSTR_POSITION: s.kind = STEP_POSITION, least = traits.spread; break;
    case INSTR_DOT: s.kind = STEP_DOT, s.code = b->p->dot_count++, least = PER_POINT; break;
    case INSTR_NARROW: s.loop = isa->narrow; break;
    case INSTR_CAST:
        s.loop = isa->typed[in->type]->cast;
        s.code = value_at(b, s.args[0])->dtype;
        break;
    default:
        s.loop = isa->typed[value_at(b, s.args[functions[in->code].operands - 1])->dtype]->apply;
    }
    return define(b, s, in->type, least);
}

/* Whether a value of an earlier pass is better kept for this one than made again. */
static bool keep(builder *b, int index) {
    tile_value *v = value_at(b, b->of[index].value);
    if (!b->of[index].costly || v->spread != PER_POINT || v->home == HOME_ELSEWHERE) return false;
    if (v->home == HOME_SLOT) {
        if (b->kept_count == b->key->most_kept) return false;
        v->home = HOME_KEPT;
        v->place = b->kept_count++;
    }
    v->uses++;
    return true;
}

static int value_of(builder *b, int index) {
    if (index == NO_VALUE) return NO_VALUE;
    int value = b->of[index].value;
    bool known = value != NO_VALUE, in_pass = b->phase % 2;
    if (known && (b->of[index].phase == b->phase || !in_pass)) return value;
    if (known && !b->key->instructions[index].per_point) {
        tile_value row = *value_at(b, value);
        spread seen = row.spread == PER_TILE ? PER_TILE : b->key->row_spread;
        return define(b, step_of(STEP_ROW_VALUE, 0, 0, value), row.dtype, seen);
    }
    if (known && keep(b, index)) {
        step s = step_of(STEP_RECALL, 0, 0, NO_VALUE);
        s.result = value;
        emit(b, s);
    } else {
        value = compute(b, index);
    }
    b->of[index].phase = b->phase;
    return b->of[index].value = value;
}

/* What a store writes, in its dtype. A plain copy keeps every bit. */
static int stored_value(builder *b, int index) {
    const instruction *in = &b->key->instructions[index];
    const instruction *source = &b->key->instructions[in->args[0]];
    fr_dtype dtype = b->key->traits[index].dtype;
    if (source->op == INSTR_LOAD && source->per_point == in->per_point && dtype != FR_BOOL &&
        b->key->traits[in->args[0]].dtype == dtype)
        return load_raw(b, in->args[0], !b->copies_stored_loads);
    int value = value_of(b, in->args[0]);
    return dtype == in->type ? value : define_block(b, isa->pack, dtype, value, dtype);
}

/* The phase in which an instruction acts on memory or on a reduction; -1 if it does not. */
static int phase_of_effect(const program_key *key, const instruction *in) {
    if (in->op == INSTR_REDUCE) return 2 * in->pass - 1;
    if (in->op != INSTR_STORE) return -1;
    return in->per_point && key->passes ? 2 * in->pass + 1 : 2 * key->passes;
}

/* Only the last step may write to an output, which may be where an earlier one reads. */
static bool make_in_place(builder *b, int value, int store) {
    const program *p = b->p;
    tile_value *v = value_at(b, value);
    if (b->failed || (int)p->steps.count == p->phase_starts[b->phase]) return false;
    if (p->steps.items[p->steps.count - 1].result != value || v->home != HOME_SLOT ||
        v->spread != PER_POINT || !b->key->traits[store].unit_step)
        return false;
    if (b->key->streams && !b->chain_length) return false; /* only chains and stores can stream */
    v->home = HOME_OUTPUT;
    v->place = b->key->instructions[store].slot;
    return true;
}

static void emit_phase(builder *b) {
    const program_key *key = b->key;
    step effects[KERNEL_MAX_ACCESSES + KERNEL_MAX_REDUCTIONS];
    int owners[COUNT_OF(effects)], count = 0;
    for (int i = 0; i < key->instruction_count; i++) {
        const instruction *in = &key->instructions[i];
        if (key->passes && !in->per_point && in->op != INSTR_STORE && 2 * in->pass == b->phase)
            value_of(b, i);
        if (phase_of_effect(key, in) != b->phase) continue;
        owners[count] = i;
        if (in->op == INSTR_STORE) {
            effects[count++] = step_of(STEP_STORE, 0, in->slot, stored_value(b, i));
        } else {
            b->of[i].reduction = b->p->reduction_count++;
            effects[count++] =
                step_of(STEP_REDUCE, in->code, b->of[i].reduction, value_of(b, in->args[0]));
        }
    }
    int done = -1;
    for (int i = 0; i < count && done < 0; i++)
        if (effects[i].kind == STEP_STORE && make_in_place(b, effects[i].args[0], owners[i]))
            done = i;
    for (int i = 0; i < count; i++)
        if (i != done) emit(b, effects[i]);
    b->chain_length = 0;
}

static void survey(builder *b) {
    int stores = 0;
    for (int i = 0; i < b->key->instruction_count; i++) {
        const instruction *in = &b->key->instructions[i];
        access_traits traits = b->key->traits[i];
        bool costly = (in->op == INSTR_APPLY && !(functions[in->code].flags & CHEAP)) ||
                      (in->op == INSTR_LOAD && traits.spread == PER_POINT && !traits.unit_step);
        for (int j = 0; j < 3; j++) costly |= in->args[j] != NO_VALUE && b->of[in->args[j]].costly;
        b->of[i].costly = costly && in->per_point;
        b->of[i].value = b->of[i].raw_phase = NO_VALUE;
        stores += in->op == INSTR_STORE;
    }
    b->copies_stored_loads = stores > 1 && !b->key->passes;
}

static bool emit_steps(program *p) {
    builder b = {.p = p, .key = &p->key};
    survey(&b);
    for (; b.phase <= 2 * p->key.passes; b.phase++) {
        /* An instruction defines at most two values, and a view of each argument. */
        if (!VECTOR_RESERVE(p->values, 5 * (size_t)p->key.instruction_count)) return false;
        emit_phase(&b);
        p->phase_starts[b.phase + 1] = (int)p->steps.count;
    }
    return !b.failed;
}

program *program_new(const program_key *key) {
    size_t instructions = key->instruction_count * sizeof *key->instructions;
    size_t traits = key->instruction_count * sizeof *key->traits;
    program *p = allocate_zeroed(1, sizeof *p + instructions + traits);
    if (!p) return NULL;
    p->references = 1;
    p->key = *key;
    p->key.instructions = memcpy(p + 1, key->instructions, instructions);
    p->key.traits = memcpy((char *)(p + 1) + instructions, key->traits, traits);
    if (emit_steps(p) && program_schedule(p)) return p;
    program_release(p);
    return NULL;
}

bool program_fits(const program *p, const program_key *key) {
    const program_key *own = &p->key;
    size_t count = key->instruction_count;
    return own->passes == key->passes && own->row_spread == key->row_spread &&
           own->most_kept == key->most_kept && own->streams == key->streams &&
           own->instruction_count == key->instruction_count &&
           memcmp(own->instructions, key->instructions, count * sizeof *key->instructions) == 0 &&
           memcmp(own->traits, key->traits, count * sizeof *key->traits) == 0;
}

void program_release(program *p) {
    if (!p || --p->references > 0) return;
    free(p->values.items);
    free(p->steps.items);
    free(p->links.items);
    free(p);
}
