/* Moves that rearrange: views, updates, joins and gathers. */
#include "suite/graphs/builder.h"

#include <stdlib.h>

/* ---- Views ---- */

int permute_move(builder *b, int source) {
    int64_t order[FR_MAX_RANK];
    shuffle(b, order, node_at(b, source)->form.rank);
    return permute(b, source, order);
}

static int64_t random_divisor(builder *b, int64_t length) {
    int64_t divisor = rng_between(&b->rngs[LENGTHS], 2, 8);
    while (length % divisor) divisor--;
    return divisor;
}

int reshape_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    int at = f.rank ? below(b, f.rank) : 0, choice = below(b, 5);
    axis here = f.axes[at];
    if (choice <= 1 && at + 1 < f.rank) { /* merge two axes */
        f.axes[at] = named_axis(b, here.length * f.axes[at + 1].length);
        remove_axis(&f, at + 1);
    } else if (choice == 2 && f.rank > 1) { /* the same lengths in another order */
        remove_axis(&f, at);
        insert_axis(&f, below(b, f.rank + 1), here);
    } else if (f.rank && !here.name) {
        remove_axis(&f, at);
    } else if (f.rank == FR_MAX_RANK) {
        return NO_NODE;
    } else if (f.rank && choice != 4) { /* split an axis */
        int64_t divisor = random_divisor(b, here.length);
        f.axes[at] = named_axis(b, here.length / divisor);
        insert_axis(&f, at + below(b, 2), named_axis(b, divisor));
    } else {
        insert_axis(&f, below(b, f.rank + 1), unit_axis);
    }
    return reshape(b, source, f);
}

int broadcast_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    if (f.rank < FR_MAX_RANK && chance(b, 60)) insert_axis(&f, 0, unit_axis);
    for (int i = 0; i < f.rank; i++)
        if (!f.axes[i].name && chance(b, 80)) f.axes[i] = random_axis(b, size_of(&f));
    return broadcast(b, source, f);
}

typedef struct range {
    int64_t start, stop, stride;
} range;

/* Some of axis `a`, spelled in any of Python's ways. `a` becomes the axis of the slice. */
static range random_range(builder *b, axis *a) {
    static const int64_t strides[] = {1, 1, 1, 1, 1, 2, 3, -1, -1, -2};
    int64_t stride = PICK(b, strides), size = llabs(stride), length = a->length;
    bool single = chance(b, 20), most = chance(b, 40), from_end = chance(b, 30);
    if (!a->name || length == 0 || (size == 1 && chance(b, 20)))
        return stride > 0 ? (range){0, INT64_MAX, stride} : (range){INT64_MAX, INT64_MIN, stride};
    int64_t limit = (length + size - 1) / size;
    int64_t count = single ? 1 : rng_between(&b->rngs[LENGTHS], most ? (limit + 1) / 2 : 1, limit);
    int64_t span = (count - 1) * size + 1, low = rng_between(&b->rngs[OFFSETS], 0, length - span);
    if (rng_chance(&b->rngs[OFFSETS], 40)) low -= low % 8;
    *a = single ? unit_axis : named_axis(b, count);
    range r =
        stride > 0 ? (range){low, low + span, stride} : (range){low + span - 1, low - 1, stride};
    if (r.stop < 0) r.stop = INT64_MIN;
    if (from_end) r.start -= length;
    return r;
}

static step random_slice(builder *b, op o, form *f) {
    int64_t start[FR_MAX_RANK] = {0}, stop[FR_MAX_RANK] = {0}, strides[FR_MAX_RANK] = {0};
    int count = f->rank ? 1 + below(b, f->rank) : 0;
    for (int i = 0; i < count; i++) {
        range r = i == count - 1 || chance(b, 30) ? random_range(b, &f->axes[i])
                                                  : (range){0, INT64_MAX, 1};
        start[i] = r.start, stop[i] = r.stop, strides[i] = r.stride;
    }
    return (step){.op = o,
                  .start = kept_ints(start, count),
                  .stop = kept_ints(stop, count),
                  .strides = kept_ints(strides, count)};
}

int slice_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    step s = random_slice(b, OP_slice, &f);
    return ADD_STEP(b, s, f, source);
}

int strided_move(builder *b, int source) {
    const form *from = &node_at(b, source)->form;
    for (int i = 0; i < from->rank; i++)
        if (from->axes[i].length == 0) return NO_NODE;
    form f = random_form(b, below(b, 4), 1);
    int64_t strides[FR_MAX_RANK] = {0}, room = size_of(from) - 1, offset = 0;
    for (int i = 0; i < f.rank; i++) {
        int64_t gaps = f.axes[i].length > 1 ? f.axes[i].length - 1 : 1;
        int64_t wanted =
            chance(b, 60) ? below(b, 3) : rng_between(&b->rngs[OFFSETS], 0, room / gaps);
        int64_t stride = wanted < room / gaps ? wanted : room / gaps;
        room -= stride * gaps;
        strides[i] = chance(b, 25) ? -stride : stride;
        if (strides[i] < 0) offset += stride * gaps;
    }
    step s = STEP(as_strided, .shape = lengths_of(&f), .strides = kept_ints(strides, f.rank),
                  .offset = offset + rng_between(&b->rngs[OFFSETS], 0, room));
    return ADD_STEP(b, s, f, source);
}

/* ---- Updates and joins ---- */

/* Cuts an axis in two and joins the parts the other way round, as a rotary embedding does. They are
 * often, but not always, equal. */
int rotation_move(builder *b, int source) {
    if (source == NO_NODE || node_at(b, source)->form.rank == 0) return NO_NODE;
    form whole = node_at(b, source)->form;
    int at = chance(b, 60) ? whole.rank - 1 : below(b, whole.rank), parts[2];
    int64_t length = whole.axes[at].length, cuts[] = {0, length / 2, length};
    for (int i = 0; i < 2; i++) {
        int64_t start[FR_MAX_RANK] = {0}, stop[FR_MAX_RANK] = {0};
        for (int k = 0; k < at; k++) stop[k] = INT64_MAX;
        start[at] = cuts[i], stop[at] = cuts[i + 1];
        form f = whole;
        f.axes[at] = named_axis(b, stop[at] - start[at]);
        step s = STEP(slice, .start = kept_ints(start, at + 1), .stop = kept_ints(stop, at + 1));
        int part = ADD_STEP(b, s, f, source);
        parts[1 - i] = chance(b, 60) ? ADD_STEP(b, STEP(square), f, part) : part;
    }
    return add_step(b, STEP(concatenate, .axis = at), whole, parts, 2);
}

/* The same slice, moved to the front of each axis. */
static step shifted_slice(step s, const form *f) {
    int64_t zeros[FR_MAX_RANK] = {0};
    fr_ints stop = lengths_of(f);
    stop.count = s.start.count;
    return STEP(slice, .start = kept_ints(zeros, stop.count), .stop = stop);
}

/* Often from a slice of `source` itself, which an update in place must read before it writes. */
int update_move(builder *b, int source) {
    form whole = node_at(b, source)->form, f = whole;
    fr_dtype dtype = node_at(b, source)->value.dtype;
    step s = random_slice(b, OP_slice_update, &f), read = s;
    read.op = OP_slice;
    int update;
    switch (below(b, 7)) {
    case 0: update = add_scalar(b, dtype); break;
    case 1: update = unary_move(b, ADD_STEP(b, read, f, source)); break;
    case 2:
        update = ADD_STEP(b, shifted_slice(s, &f), f, source);
        if (chance(b, 50)) update = unary_move(b, update);
        break;
    case 3: update = rotation_move(b, operand_of(b, f, dtype)); break;
    default: update = operand_for(b, f, dtype);
    }
    return ADD_STEP(b, s, whole, source, update);
}

int concatenate_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    if (f.rank == 0) return NO_NODE;
    int at = below(b, f.rank), parts[4], count = 1 + below(b, 4), own = below(b, count);
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        form part = f;
        if (i != own && chance(b, 50)) {
            part.axes[at] = unit_axis;
            if (chance(b, 70)) part.axes[at] = random_axis(b, 2 * size_of(&part));
        }
        parts[i] = i == own ? source : operand_of(b, part, node_at(b, source)->value.dtype);
        if (parts[i] != NO_NODE && chance(b, 30)) parts[i] = unary_move(b, parts[i]);
        length += part.axes[at].length;
    }
    f.axes[at] = named_axis(b, length);
    return add_step(b, STEP(concatenate, .axis = chance(b, 30) ? at - f.rank : at), f, parts,
                    count);
}

int pad_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    fr_dtype dtype = node_at(b, source)->value.dtype;
    int64_t before[FR_MAX_RANK] = {0}, after[FR_MAX_RANK] = {0};
    for (int i = 0; i < f.rank; i++) {
        if (!chance(b, f.rank > 3 ? 20 : 60)) continue;
        before[i] = rng_between(&b->rngs[OFFSETS], 0, 3);
        after[i] = rng_between(&b->rngs[LENGTHS], 0, 3);
        f.axes[i] = named_axis(b, before[i] + f.axes[i].length + after[i]);
    }
    int value = chance(b, 70) ? add_scalar(b, dtype) : add_input(b, (form){0}, dtype);
    step s = STEP(pad, .start = kept_ints(before, f.rank), .stop = kept_ints(after, f.rank));
    return ADD_STEP(b, s, f, source, value);
}

int copy_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    if (chance(b, 60)) return ADD_STEP(b, STEP(copy), f, source);
    return ADD_STEP(b, STEP(depends), f, source, pick_node(b));
}

/* ---- Gathers ---- */

int add_indices(builder *b, form f, int64_t length, int64_t reserved) {
    static const fr_dtype dtypes[] = {FR_INT32,  FR_INT32, FR_UINT32, FR_INT64, FR_UINT64,
                                      FR_UINT16, FR_INT16, FR_UINT8,  FR_INT8};
    int64_t limit = length - reserved;
    if (limit <= 0) return NO_NODE;
    if (chance(b, 30)) {
        int whole = cast(b, operand_of(b, f, FR_INT32), FR_INT32);
        return ADD_STEP(b, STEP(remainder), f, whole, add_weak(b, limit, FR_INT64));
    }
    tensor t = tensor_new(lengths_of(&f), PICK(b, dtypes));
    for (int64_t i = 0; i < t.size; i++) {
        int64_t index = rng_between(&b->rngs[DATA], 0, limit - 1);
        if (kind_of(t.dtype) == SIGNED && rng_chance(&b->rngs[DATA], 25)) index -= length;
        if (from_bits((uint64_t)index, t.dtype) == index) t.values[i] = index;
    }
    return add_given(b, f, t);
}

int take_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    if (f.rank == 0 || f.rank == FR_MAX_RANK) return NO_NODE;
    int at = below(b, f.rank);
    int64_t length = f.axes[at].length;
    remove_axis(&f, at);
    form picks = random_form(b, below(b, 3), size_of(&f));
    for (int i = 0; i < picks.rank; i++) insert_axis(&f, at + i, picks.axes[i]);
    return ADD_STEP(b, STEP(take, .axis = at), f, source, add_indices(b, picks, length, 0));
}

int gather_move(builder *b, int source) {
    form from = node_at(b, source)->form, f = from;
    if (f.rank == 0 || f.rank > FR_MAX_RANK - 2) return NO_NODE;
    int64_t axes[FR_MAX_RANK];
    shuffle(b, axes, f.rank);
    int count = 1 + below(b, f.rank < 3 ? f.rank : 3), operands[MAX_OPERANDS] = {source};
    for (int i = 0; i < f.rank; i++) {
        axis *a = &f.axes[axes[i]];
        if (a->length == 0) return NO_NODE;
        if (i < count && chance(b, 70))
            *a = unit_axis;
        else if (i < count || chance(b, 25))
            *a = named_axis(b, rng_between(&b->rngs[LENGTHS], 1, a->length));
    }
    step s = STEP(gather, .axes = kept_ints(axes, count), .shape = lengths_of(&f));
    form picks = random_form(b, below(b, 3), size_of(&f));
    for (int i = 0; i < count; i++) {
        form own = picks;
        if (i > 0 && own.rank && chance(b, 40)) own.axes[below(b, own.rank)] = unit_axis;
        operands[1 + i] =
            add_indices(b, own, from.axes[axes[i]].length, f.axes[axes[i]].length - 1);
    }
    for (int i = 0; i < picks.rank; i++) insert_axis(&f, i, picks.axes[i]);
    return add_step(b, s, f, operands, 1 + count);
}
