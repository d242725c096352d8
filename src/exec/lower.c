#include "exec/lower.h"

#include "exec/axes.h"

#include <string.h>

typedef struct builder {
    const tape *tape;
    const sketch *sketch;
    kernel k;
    /* A use's value before and after it is narrowed to its dtype. A store narrows for itself. */
    int16_t raw[MAX_USES], narrowed[MAX_USES];
    instruction instructions[KERNEL_MAX_INSTRUCTIONS];
    memory_access accesses[KERNEL_MAX_ACCESSES];
    kernel_buffer buffers[KERNEL_MAX_ACCESSES];
    int32_t scalars[KERNEL_MAX_SCALARS];
    index_bounds bounds[KERNEL_MAX_BOUNDS];
} builder;

static void builder_start(builder *b, const tape *t, const sketch *s) {
    b->tape = t;
    b->sketch = s;
    b->k = (kernel){.passes = 1,
                    .instructions = b->instructions,
                    .accesses = b->accesses,
                    .buffers = b->buffers,
                    .scalars = b->scalars,
                    .bounds = b->bounds};
}

/* An access to entry `e`, or with -1 a position. */
static uint8_t add_access(builder *b, int32_t e, const map *m, bool written) {
    kernel *k = &b->k;
    memory_access *a = &k->accesses[k->access_count];
    *a = (memory_access){.buffer = NO_VALUE, .dtype = FR_INT64, .offset = m->offset};
    memcpy(a->strides, m->strides, sizeof a->strides);
    if (e >= 0) {
        a->dtype = entry_at(b->tape, e)->dtype;
        for (a->buffer = 0; a->buffer < k->buffer_count; a->buffer++)
            if (k->buffers[a->buffer].binding == e) break;
        if (a->buffer == k->buffer_count)
            k->buffers[k->buffer_count++] = (kernel_buffer){.binding = e, .written = written};
    }
    return (uint8_t)k->access_count++;
}

static instruction instruction_of(opcode op, fr_dtype type) {
    return (instruction){.op = op, .type = type, .args = {NO_VALUE, NO_VALUE, NO_VALUE}};
}

static instruction access_instruction(builder *b, opcode op, int32_t e, const map *m) {
    const grid *g = &b->sketch->frame.grid;
    uint8_t slot = add_access(b, e, m, op == INSTR_STORE);
    instruction i = instruction_of(op, dtypes[b->accesses[slot].dtype].register_type);
    i.slot = slot;
    i.per_point = (map_axes(g, m) & g->inner) != 0;
    return i;
}

/* Appends `i`, which varies along the row, and waits for a pass, wherever its arguments do. */
static int16_t emit(builder *b, instruction i) {
    bool reduces = i.op == INSTR_REDUCE || i.op == INSTR_DOT;
    for (int j = 0; j < 3; j++) {
        if (i.args[j] == NO_VALUE) continue;
        const instruction *arg = &b->instructions[i.args[j]];
        i.per_point |= arg->per_point && !reduces;
        i.pass = MAX(i.pass, arg->pass);
    }
    i.pass += reduces;
    b->k.passes = MAX(b->k.passes, i.pass + (i.op == INSTR_STORE && i.per_point));
    b->instructions[b->k.instruction_count] = i;
    return (int16_t)b->k.instruction_count++;
}

static int16_t emit_unary(builder *b, opcode op, fr_dtype type, int code, int16_t arg) {
    instruction i = instruction_of(op, type);
    i.code = code;
    i.args[0] = arg;
    return emit(b, i);
}

/* ---- Values. Loads, scalars and roundings are emitted when they are first needed. ---- */

static int16_t raw_value(builder *b, int index) {
    const use *u = &b->sketch->uses.items[index];
    if (b->raw[index] != NO_VALUE) return b->raw[index];
    const entry *e = entry_at(b->tape, u->entry);
    instruction i = instruction_of(INSTR_SCALAR, dtypes[e->dtype].register_type);
    if (u->kind == USE_CONSTANT) {
        i.slot = b->k.scalar_count++;
        b->scalars[i.slot] = e->slot;
    } else {
        i = access_instruction(b, INSTR_LOAD, u->entry, &u->map);
    }
    b->narrowed[index] = b->raw[index] = emit(b, i);
    return b->raw[index];
}

/* The use that an inlined view, or a chain of them, stands for. */
static int through_views(const builder *b, int index) {
    const use *uses = b->sketch->uses.items;
    while (uses[index].kind == USE_INLINED && entry_at(b->tape, uses[index].entry)->op == OP_VIEW)
        index = uses[index].args[0];
    return index;
}

static int16_t value(builder *b, int index) {
    index = through_views(b, index);
    int16_t raw = raw_value(b, index);
    fr_dtype dtype = entry_at(b->tape, b->sketch->uses.items[index].entry)->dtype;
    if (b->narrowed[index] == NO_VALUE)
        b->narrowed[index] = emit_unary(b, INSTR_NARROW, dtypes[dtype].register_type, dtype, raw);
    return b->narrowed[index];
}

/* How far the indices of a gathered operand move it on; NO_VALUE if there are none. */
static int16_t operand_offset(builder *b, const use *operand) {
    if (operand->gather < 0) return NO_VALUE;
    const tape *t = b->tape;
    const entry *gather = entry_at(t, operand->gather);
    const int64_t *moves = entry_parameters(t, operand->gather) + gather->rank;
    fr_ints source_shape = entry_shape(t, entry_input(t, operand->gather, 0));
    int16_t offset = NO_VALUE;
    for (int j = 0; j + 1 < (int)gather->input_count; j++, moves += 2) {
        index_use index = b->sketch->indices.items[operand->first_index + j];
        instruction i = instruction_of(INSTR_OFFSET, FR_INT64);
        i.args[0] = value(b, index.use);
        i.args[1] = offset;
        i.slot = b->k.bounds_count++;
        b->bounds[i.slot] =
            (index_bounds){source_shape.data[moves[0]], moves[1], index.stride, gather->slot + j};
        offset = emit(b, i);
    }
    return offset;
}

static int16_t emit_gather(builder *b, const use *operand) {
    int16_t offset = operand_offset(b, operand);
    instruction i = access_instruction(b, INSTR_LOAD, operand->entry, &operand->map);
    i.args[0] = offset;
    return emit(b, i);
}

static int16_t emit_dot(builder *b, const use *matrix, const use *vector) {
    instruction i = instruction_of(INSTR_DOT, FR_FLOAT32);
    i.args[0] = operand_offset(b, matrix);
    i.args[1] = operand_offset(b, vector);
    i.slot = add_access(b, matrix->entry, &matrix->map, false);
    add_access(b, vector->entry, &vector->map, false);
    return emit(b, i);
}

static int16_t emit_op(builder *b, const use *u) {
    const use *uses = b->sketch->uses.items;
    const entry *e = entry_at(b->tape, u->entry);
    fr_dtype type = dtypes[e->dtype].register_type;
    switch (e->op) {
    case OP_IOTA: return emit(b, access_instruction(b, INSTR_POSITION, -1, &u->map));
    case OP_GATHER: return emit_gather(b, &uses[u->args[0]]);
    case OP_MATMUL: return emit_dot(b, &uses[u->args[0]], &uses[u->args[1]]);
    case OP_REDUCE: return emit_unary(b, INSTR_REDUCE, type, e->code, value(b, u->args[0]));
    case OP_CAST: {
        int16_t from = value(b, u->args[0]);
        return b->instructions[from].type == type ? from : emit_unary(b, INSTR_CAST, type, 0, from);
    }
    default: {
        instruction i = instruction_of(INSTR_APPLY, type);
        i.code = e->code;
        for (uint32_t j = 0; j < e->input_count; j++) i.args[j] = value(b, u->args[j]);
        return emit(b, i);
    }
    }
}

/* Whether the op, computed in the register type, may give what the entry's dtype cannot hold. */
static bool needs_narrowing(const tape *t, int32_t index) {
    const entry *e = entry_at(t, index);
    if (e->dtype == FR_BOOL || e->dtype == dtypes[e->dtype].register_type) return false;
    switch (e->op) {
    case OP_GATHER: return false;
    case OP_REDUCE: return e->code == REDUCE_SUM || e->code == REDUCE_PROD;
    case OP_APPLY: return !(dtype_is_half(e->dtype) && functions[e->code].flags & EXACT);
    case OP_CAST: {
        const dtype_facts *from = &dtypes[entry_at(t, entry_input(t, index, 0))->dtype];
        return from != &dtypes[e->dtype] && from->kind != KIND_BOOL;
    }
    default: return true;
    }
}

kernel *lower_sketch(const tape *t, const sketch *s) {
    builder b;
    builder_start(&b, t, s);
    for (size_t i = 0; i < s->uses.count; i++) b.raw[i] = b.narrowed[i] = NO_VALUE;
    for (size_t i = s->inlined.count; i--;) {
        int index = s->inlined.items[i];
        const use *u = &s->uses.items[index];
        if (entry_at(t, u->entry)->op == OP_VIEW) continue;
        b.raw[index] = emit_op(&b, u);
        if (!needs_narrowing(t, u->entry)) b.narrowed[index] = b.raw[index];
    }
    for (size_t i = 0; i < s->stores.count; i++)
        raw_value(&b, through_views(&b, s->stores.items[i].use));
    for (size_t i = 0; i < s->stores.count; i++) {
        const store *st = &s->stores.items[i];
        instruction write = access_instruction(&b, INSTR_STORE, st->entry, &st->map);
        write.args[0] = b.raw[through_views(&b, st->use)];
        emit(&b, write);
    }
    arrange_axes(&b.k, &s->frame.grid);
    return kernel_copy(&b.k);
}

kernel *lower_gemm(const tape *t, int32_t matmul, const layout operands[2]) {
    builder b;
    builder_start(&b, t, NULL);
    kernel *k = &b.k;
    fr_ints shape = entry_shape(t, matmul);
    int m_axis = shape.count - 2, n_axis = shape.count - 1, k_axis = shape.count;
    k->skeleton = SKELETON_GEMM;
    k->outer_rank = shape.count;
    k->rank = shape.count + 1;
    memcpy(k->shape, shape.data, shape.count * sizeof *k->shape);
    k->shape[k_axis] = entry_shape(t, entry_input(t, matmul, 0)).data[n_axis];
    for (int side = 0; side < 2; side++) {
        map m = {.offset = operands[side].offset};
        memcpy(m.strides, operands[side].strides, shape.count * sizeof *m.strides);
        int64_t *along_k = &m.strides[side ? m_axis : n_axis];
        m.strides[k_axis] = *along_k;
        *along_k = 0;
        add_access(&b, operands[side].base, &m, false);
    }
    map result = {0};
    dense_strides(shape, result.strides);
    add_access(&b, matmul, &result, true);
    collapse_axes(k, 0, m_axis);
    return kernel_copy(k);
}
