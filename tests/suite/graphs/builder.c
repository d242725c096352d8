#include "suite/graphs/builder.h"

#include <string.h>

/* ---- Axes and forms ---- */

axis named_axis(builder *b, int64_t length) {
    return (axis){length, ++b->names};
}

/* The structure picks a scale, so that other lengths often fall in the same bucket of a plan. */
axis random_axis(builder *b, int64_t others) {
    static const int64_t scales[] = {2,  2,   4,   4,    8,    16,    32,
                                     64, 128, 256, 1024, 4096, 32768, 262144};
    static const int64_t primes[] = {2, 3, 5, 7, 13, 31, 61, 127, 257, 509, 1021, 4099, 65537};
    rng *r = &b->rngs[LENGTHS];
    int64_t scale = PICK(b, scales), room = b->max_size / (others ? others : 1), length;
    if (rng_chance(r, 10)) scale = RNG_PICK(r, scales);
    while (scale > 2 && scale > room) scale /= 2;
    switch (rng_below(r, 5)) {
    case 0: length = scale; break;
    case 1: length = scale + rng_between(r, -1, 1); break;
    case 2: length = scale / 4 * rng_between(r, 2, 4); break;
    case 3: length = RNG_PICK(r, primes); break;
    default: length = rng_between(r, scale / 2, scale);
    }
    if (length == 0 || length > scale + 1) length = scale - 1 + (scale == 2);
    if (room < 2 || rng_chance(r, 5)) length = 1;
    return named_axis(b, rng_below(r, 200) ? length : 0);
}

form random_form(builder *b, int rank, int64_t others) {
    form f = {0};
    for (int i = 0; i < rank; i++) {
        /* With many axes, leave room for a length of 2 on each of the rest. */
        int64_t taken = others * size_of(&f) << (rank - 1 - i);
        axis a =
            chance(b, 8) ? unit_axis : random_axis(b, rank > 4 ? taken : taken >> (rank - 1 - i));
        insert_axis(&f, below(b, i + 1), a);
    }
    return f;
}

/* Empty axes count as 1, so that no axis beside one is ever too long. */
int64_t size_of(const form *f) {
    int64_t size = 1;
    for (int i = 0; i < f->rank; i++) size *= f->axes[i].length ? f->axes[i].length : 1;
    return size;
}

void insert_axis(form *f, int at, axis a) {
    memmove(f->axes + at + 1, f->axes + at, (size_t)(f->rank++ - at) * sizeof(axis));
    f->axes[at] = a;
}

void remove_axis(form *f, int at) {
    memmove(f->axes + at, f->axes + at + 1, (size_t)(--f->rank - at) * sizeof(axis));
}

fr_ints kept_ints(const int64_t *data, int count) {
    size_t bytes = (size_t)count * sizeof(int64_t);
    return (fr_ints){memcpy(scratch(bytes), data, bytes), count};
}

fr_ints lengths_of(const form *f) {
    int64_t lengths[FR_MAX_RANK] = {0};
    for (int i = 0; i < f->rank; i++) lengths[i] = f->axes[i].length;
    return kept_ints(lengths, f->rank);
}

void shuffle(builder *b, int64_t *order, int count) {
    for (int i = 0; i < count; i++) {
        int other = below(b, i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

/* ---- Nodes ---- */

static int add_node(builder *b, node n) {
    graph *g = b->graph;
    assert_true(g->count < MAX_NODES);
    n.last_reader = g->count;
    g->nodes[g->count] = n;
    return g->count++;
}

int add_step(builder *b, step s, form f, const int *operands, int count) {
    node n = {.step = s, .operand_count = count, .form = f};
    tensor types[MAX_OPERANDS];
    for (int i = 0; i < count; i++) {
        if (operands[i] == NO_NODE) return NO_NODE;
        n.operands[i] = operands[i];
        types[i] = node_at(b, operands[i])->value;
    }
    n.value.dtype = expected_dtype(&s, types, count);
    if (n.value.dtype == FR_DTYPE_COUNT || size_of(&f) > 4 * b->max_size) return NO_NODE;
    bool only_moves = s.op >= OP_reshape && s.op <= OP_take;
    n.coarse = !is_inexact(n.value.dtype) || s.op == OP_round || s.op == OP_sign ||
               ((only_moves || s.op == OP_astype) && node_at(b, operands[0])->coarse);
    for (int i = 0; i < count; i++) {
        node_at(b, operands[i])->readers++;
        node_at(b, operands[i])->last_reader = b->graph->count;
    }
    return add_node(b, n);
}

int add_given(builder *b, form f, tensor value) {
    return add_node(b, (node){.origin = GIVEN, .form = f, .value = value});
}

int add_weak(builder *b, number value, fr_dtype dtype) {
    tensor t = tensor_of(FR_NONE, dtype, VALUES(value));
    t.weak = true;
    return add_given(b, (form){0}, t);
}

int add_scalar(builder *b, fr_dtype beside) {
    static const double telling[] = {0, -0.0, 1, -1, 2, 0.5, INFINITY, NAN};
    rng *r = &b->rngs[DATA];
    if (chance(b, is_inexact(beside) ? 25 : 90))
        return add_weak(b, rng_between(r, kind_of(beside) == UNSIGNED ? 0 : -3, 5), FR_INT64);
    if (b->texture == COARSE) return add_weak(b, (real)rng_between(r, -8, 8) / 4, FR_FLOAT64);
    return add_weak(b, rng_chance(r, 20) ? RNG_PICK(r, telling) : rng_real(r, -2, 2), FR_FLOAT64);
}

static bool can_be_twins(const node *old, const node *n) {
    return old->origin == GIVEN && !old->value.weak && old->value.dtype == n->value.dtype &&
           old->value.rank == n->value.rank &&
           memcmp(old->value.shape, n->value.shape, sizeof n->value.shape) == 0;
}

int add_dense_input(builder *b, form f, fr_dtype dtype) {
    node n = {.origin = chance(b, 5) ? LOADED : GIVEN, .form = f, .coarse = b->texture == COARSE};
    n.value = random_tensor(&b->rngs[DATA], lengths_of(&f), dtype, b->texture);
    for (int i = 0; i < b->graph->count && n.origin == GIVEN; i++) {
        node *old = node_at(b, i);
        if (!can_be_twins(old, &n) || !rng_chance(&b->rngs[HANDLES], 25)) continue;
        n.origin = rng_chance(&b->rngs[HANDLES], 50) ? SAME_HANDLE : SAME_BUFFER;
        n.twin = i;
        n.value = old->value;
        old->last_reader = b->graph->count;
    }
    return add_node(b, n);
}

static int add_permuted_input(builder *b, form f, fr_dtype dtype) {
    int64_t order[FR_MAX_RANK];
    form stored = f;
    shuffle(b, order, f.rank);
    for (int i = 0; i < f.rank; i++) stored.axes[order[i]] = f.axes[i];
    return permute(b, add_dense_input(b, stored, dtype), order);
}

static int add_sliced_input(builder *b, form f, fr_dtype dtype) {
    static const int64_t steps[] = {1, 1, 1, 1, -1, 2, -3}, margins[] = {0, 1, 3, 4, 8, 16};
    int64_t start[FR_MAX_RANK], stop[FR_MAX_RANK], strides[FR_MAX_RANK];
    int cut = chance(b, 60) ? f.rank - 1 : below(b, f.rank);
    for (int i = 0; i < cut; i++) start[i] = 0, stop[i] = INT64_MAX, strides[i] = 1;
    int64_t stride = PICK(b, steps), span = f.axes[cut].length * (stride < 0 ? -stride : stride);
    int64_t before = RNG_PICK(&b->rngs[OFFSETS], margins), spare = chance(b, 50) ? 16 : before;
    if (size_of(&f) / (span ? span : 1) * (span + spare) > 2 * b->max_size) before = spare = 0;
    form stored = f;
    stored.axes[cut] = named_axis(b, span + spare);
    strides[cut] = stride;
    start[cut] = stride > 0 ? before : -1 - before;
    stop[cut] = start[cut] + f.axes[cut].length * stride;
    step s = STEP(slice, .start = kept_ints(start, cut + 1), .stop = kept_ints(stop, cut + 1),
                  .strides = kept_ints(strides, cut + 1));
    return ADD_STEP(b, s, f, add_dense_input(b, stored, dtype));
}

int add_input(builder *b, form f, fr_dtype dtype) {
    if (size_of(&f) > 4 * b->max_size) return NO_NODE;
    if (f.rank == 0 || chance(b, 60)) return add_dense_input(b, f, dtype);
    int view = f.rank > 1 && chance(b, 50) ? add_permuted_input(b, f, dtype)
                                           : add_sliced_input(b, f, dtype);
    if (view != NO_NODE) node_at(b, view)->early = chance(b, 30);
    return view;
}

int permute(builder *b, int source, const int64_t *order) {
    if (source == NO_NODE) return NO_NODE;
    form from = node_at(b, source)->form, f = from;
    for (int i = 0; i < f.rank; i++) f.axes[i] = from.axes[order[i]];
    return ADD_STEP(b, STEP(permute_dims, .axes = kept_ints(order, f.rank)), f, source);
}

int reshape(builder *b, int source, form f) {
    return ADD_STEP(b, STEP(reshape, .shape = lengths_of(&f)), f, source);
}

static bool same_form(const form *f, const form *g) {
    for (int i = 0; i < f->rank && i < g->rank; i++)
        if (f->axes[i].name != g->axes[i].name) return false;
    return f->rank == g->rank;
}

int broadcast(builder *b, int source, form f) {
    if (source == NO_NODE || same_form(&node_at(b, source)->form, &f)) return source;
    return ADD_STEP(b, STEP(broadcast_to, .shape = lengths_of(&f)), f, source);
}

int cast(builder *b, int source, fr_dtype dtype) {
    if (source == NO_NODE) return NO_NODE;
    return ADD_STEP(b, STEP(astype, .dtype = dtype), node_at(b, source)->form, source);
}

/* ---- Finding operands ---- */

fr_dtype random_dtype(builder *b, fr_dtype likely) {
    return chance(b, 85) ? likely : (fr_dtype)below(b, FR_DTYPE_COUNT);
}

int pick_node(builder *b) {
    int count = b->graph->count;
    int index = chance(b, 65) ? count - 1 : below(b, count);
    if (node_at(b, index)->form.rank == 0) index = below(b, count);
    while (node_at(b, index)->value.weak) index--;
    return index;
}

static bool broadcasts_to(const form *from, const form *to) {
    for (int i = 1; i <= from->rank && i <= to->rank; i++) {
        int name = from->axes[from->rank - i].name;
        if (name && name != to->axes[to->rank - i].name) return false;
    }
    return from->rank <= to->rank;
}

/* Permutes and reshapes `source` so that it broadcasts to `to`, if that has all its named axes. */
static int align(builder *b, int source, const form *to) {
    form from = node_at(b, source)->form, f = *to;
    if (node_at(b, source)->value.weak) return NO_NODE;
    if (broadcasts_to(&from, to)) return source;
    int64_t order[FR_MAX_RANK];
    bool placed[FR_MAX_RANK] = {0};
    int count = 0;
    for (int i = 0; i < to->rank; i++) {
        f.axes[i] = unit_axis;
        for (int k = 0; k < from.rank && to->axes[i].name && !f.axes[i].name; k++) {
            if (placed[k] || from.axes[k].name != to->axes[i].name) continue;
            placed[order[count++] = k] = true;
            f.axes[i] = to->axes[i];
        }
    }
    for (int k = 0; k < from.rank; k++)
        if (!from.axes[k].name) order[count++] = k;
    if (count < from.rank) return NO_NODE;
    int permuted = permute(b, source, order);
    return broadcasts_to(&node_at(b, permuted)->form, to) ? permuted : reshape(b, permuted, f);
}

static int existing_operand(builder *b, const form *f) {
    int found = NO_NODE;
    for (int tries = 0; tries < 4 && found == NO_NODE; tries++) {
        int other = below(b, b->graph->count);
        if (other != b->source || chance(b, 10)) found = align(b, other, f); /* x - x is dull */
    }
    return found;
}

int operand_for(builder *b, form f, fr_dtype likely) {
    int found = chance(b, 55) ? existing_operand(b, &f) : NO_NODE;
    if (found != NO_NODE) return found;
    if (chance(b, 40)) {
        for (int i = 0; i < f.rank; i++)
            if (chance(b, 40)) f.axes[i] = unit_axis;
        while (f.rank && chance(b, 40)) remove_axis(&f, 0);
    }
    return add_input(b, f, random_dtype(b, likely));
}

int operand_of(builder *b, form f, fr_dtype likely) {
    if (chance(b, 50)) return add_input(b, f, random_dtype(b, likely));
    return broadcast(b, operand_for(b, f, likely), f);
}
