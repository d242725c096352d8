/* Moves that compute: element-wise ops, sources, reductions and matrix products. */
#include "suite/graphs/builder.h"

static fr_dtype dtype_at(builder *b, int index) {
    return node_at(b, index)->value.dtype;
}

/* ---- Element-wise ---- */

int unary_move(builder *b, int source) {
    if (source == NO_NODE) return NO_NODE;
    static const op common[] = {OP_abs, OP_negative, OP_square, OP_exp, OP_sigmoid, OP_tanh};
    op o = chance(b, 30) ? PICK(b, common) : (op)below(b, FIRST_BINARY);
    if (!is_inexact(dtype_at(b, source)) && chance(b, 70)) o = (op)below(b, OP_sqrt);
    return ADD_STEP(b, (step){.op = o}, node_at(b, source)->form, source);
}

static op random_binary(builder *b) {
    return (op)(FIRST_BINARY + below(b, chance(b, 50) ? 3 : FIRST_REDUCING - FIRST_BINARY));
}

static int combine(builder *b, form f, int first, int second) {
    bool swap = chance(b, 50);
    int result = NO_NODE;
    for (int tries = 0; tries < 3 && result == NO_NODE; tries++)
        result = ADD_STEP(b, (step){.op = random_binary(b)}, f, swap ? second : first,
                          swap ? first : second);
    return result;
}

int binary_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    fr_dtype dtype = dtype_at(b, source) == FR_BOOL ? b->dtype : dtype_at(b, source);
    if (chance(b, 25)) return combine(b, f, source, add_scalar(b, dtype_at(b, source)));
    if (chance(b, 85) || f.rank == FR_MAX_RANK)
        return combine(b, f, source, operand_for(b, f, dtype));
    insert_axis(&f, 0, random_axis(b, size_of(&f)));
    form column = f;
    for (int i = 1; i < f.rank; i++) column.axes[i] = unit_axis;
    return combine(b, f, source, add_input(b, column, dtype));
}

int where_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    fr_dtype dtype = dtype_at(b, source);
    int condition = operand_for(b, f, FR_BOOL);
    if (chance(b, 50)) condition = ADD_STEP(b, STEP(less), f, condition, source);
    int other = chance(b, 30) ? add_scalar(b, dtype) : operand_for(b, f, dtype);
    if (chance(b, 50)) return ADD_STEP(b, STEP(where), f, condition, source, other);
    return ADD_STEP(b, STEP(where), f, condition, other, source);
}

int cast_move(builder *b, int source) {
    return cast(b, source, chance(b, 40) ? b->dtype : (fr_dtype)below(b, FR_DTYPE_COUNT));
}

/* ---- Arrays that have no buffer ---- */

static int add_arange(builder *b, form f, fr_dtype dtype) {
    static const double steps[] = {1, 1, 2, -1, -3};
    rng *r = &b->rngs[DATA];
    if (f.rank == 0 || dtype == FR_BOOL || dtype == FR_COMPLEX64) dtype = FR_INT32;
    while (f.rank > 1) remove_axis(&f, 0);
    if (f.rank == 0) insert_axis(&f, 0, unit_axis);
    double unit = is_inexact(dtype) ? 0.25 : 1, start = (double)rng_between(r, -8, 8) * unit;
    step s = STEP(arange, .dtype = dtype, .shape = lengths_of(&f), .alpha = start,
                  .beta = RNG_PICK(r, steps) * unit);
    return add_step(b, s, f, NULL, 0);
}

static int add_random_bits(builder *b, form f) {
    static const fr_dtype widths[] = {FR_UINT8, FR_UINT16, FR_UINT32};
    form keys = {0}, draw = f;
    while (draw.rank && keys.rank < 2 && chance(b, 30)) {
        insert_axis(&keys, keys.rank, draw.axes[0]);
        remove_axis(&draw, 0);
    }
    insert_axis(&keys, keys.rank, named_axis(b, 2));
    step s = STEP(random_bits, .shape = lengths_of(&draw), .dtype = PICK(b, widths));
    return ADD_STEP(b, s, f, add_input(b, keys, FR_UINT32));
}

int source_move(builder *b, int source) {
    form f = node_at(b, source)->form;
    fr_dtype dtype = random_dtype(b, dtype_at(b, source));
    switch (below(b, 3)) {
    case 0: {
        int range = add_arange(b, f, dtype);
        return combine(b, f.rank ? f : node_at(b, range)->form, source, range);
    }
    case 1: return combine(b, f, source, add_random_bits(b, f));
    default: {
        int value = chance(b, 60) ? add_scalar(b, dtype) : operand_for(b, f, dtype);
        int full = ADD_STEP(b, STEP(full, .shape = lengths_of(&f), .dtype = dtype), f, value);
        return chance(b, 50) ? combine(b, f, source, full) : full;
    }
    }
}

/* ---- Reductions and products ----
 *
 * What follows an inexact sum can be compared only if that sum is known. So either the sum is an
 * anchor, whose fused value is read, or its terms are first made whole. */

static bool wants_anchor(builder *b) {
    return chance(b, b->texture == WILD ? 85 : b->texture == SMOOTH ? 50 : 15);
}

static int coarsened(builder *b, int source) {
    if (source == NO_NODE || node_at(b, source)->coarse) return source;
    return ADD_STEP(b, STEP(round), node_at(b, source)->form, source);
}

static int anchored(builder *b, int result, bool anchor) {
    if (result != NO_NODE) node_at(b, result)->anchor = anchor && is_inexact(dtype_at(b, result));
    return result;
}

static int add_reduction(builder *b, int source, step s, const bool *reduced) {
    form f = node_at(b, source)->form;
    bool needs_element = s.op == OP_max || s.op == OP_min || s.op >= OP_logsumexp;
    for (int i = f.rank - 1; i >= 0; i--) {
        if (!reduced[i]) continue;
        if (needs_element && f.axes[i].length == 0) return NO_NODE;
        if (s.op == OP_softmax) continue;
        f.axes[i] = unit_axis;
        if (!s.keepdims) remove_axis(&f, i);
    }
    bool anchor = wants_anchor(b), sums = s.op == OP_sum || s.op == OP_mean;
    if (sums && !anchor) source = coarsened(b, source);
    if (!sums)
        anchor = s.op == OP_prod || s.op == OP_logsumexp || s.op == OP_softmax || chance(b, 15);
    return anchored(b, ADD_STEP(b, s, f, source), anchor);
}

/* One reduction, or a few along the same axes, each of which feeds back into the next. */
int reduce_move(builder *b, int source) {
    static const op ops[] = {OP_sum,  OP_sum,       OP_sum,     OP_sum,    OP_max,
                             OP_max,  OP_min,       OP_prod,    OP_all,    OP_any,
                             OP_mean, OP_logsumexp, OP_softmax, OP_argmax, OP_argmin};
    form f = node_at(b, source)->form;
    bool reduced[FR_MAX_RANK] = {0}, everything = f.rank == 0 || chance(b, 12),
         several = chance(b, 30);
    int64_t axes[FR_MAX_RANK] = {0};
    int count = 0, first = f.rank && chance(b, 55) ? below(b, f.rank) : f.rank - 1;
    for (int i = 0; i < f.rank; i++) {
        reduced[i] = everything || i == first || (several && chance(b, 50));
        if (reduced[i]) axes[count++] = chance(b, 30) ? i - f.rank : i;
    }
    for (int turn = 0; source != NO_NODE; turn++) {
        bool feeds_back = turn < 3 && chance(b, 50);
        step s = {.op = PICK(b, ops), .keepdims = feeds_back || chance(b, 40)};
        if (s.op >= OP_argmax && count != 1) s.op = OP_max;
        if (s.op >= OP_argmax)
            s.axis = (int)axes[0];
        else if (!everything)
            s.axes = kept_ints(axes, count);
        int result = add_reduction(b, source, s, reduced);
        if (result == NO_NODE || !feeds_back) return result;
        source = combine(b, f, source, chance(b, 30) ? unary_move(b, result) : result);
        if (chance(b, 50)) return source;
    }
    return NO_NODE;
}

/* The other factor for one of form `f`, which is on the left if `left`, and their product's form.
 */
static form factor_form(builder *b, const form *f, bool left, form *product) {
    int inner = left || f->rank == 1 ? f->rank - 1 : f->rank - 2;
    form factor = {1, {f->axes[inner]}};
    *product = *f;
    remove_axis(product, inner);
    if (chance(b, 30)) return factor;

    int64_t others = size_of(product) > size_of(&factor) ? size_of(product) : size_of(&factor);
    int64_t work = size_of(f) / 16;
    axis outer = chance(b, 20) ? unit_axis : random_axis(b, others > work ? others : work);
    insert_axis(&factor, left, outer);
    insert_axis(product, left || f->rank == 1 ? product->rank : product->rank - 1, outer);
    for (int i = f->rank - 3; i >= 0 && chance(b, 60); i--)
        insert_axis(&factor, 0, chance(b, 70) ? f->axes[i] : unit_axis);
    if (f->rank <= 2 && chance(b, 25)) {
        int64_t most = size_of(&factor) > size_of(product) ? size_of(&factor) : size_of(product);
        axis batch = random_axis(b, 4 * most);
        insert_axis(&factor, 0, batch);
        insert_axis(product, 0, batch);
    }
    return factor;
}

static int add_product(builder *b, int left, int right, form f, bool anchor) {
    static const double scales[] = {1, -1, 2, 0.5};
    if (left == NO_NODE || right == NO_NODE) return NO_NODE;
    if (chance(b, 75)) return anchored(b, ADD_STEP(b, STEP(matmul), f, left, right), anchor);
    step s = STEP(addmm, .alpha = RNG_PICK(&b->rngs[DATA], scales));
    s.beta = RNG_PICK(&b->rngs[DATA], scales);
    int c = operand_for(b, f, dtype_at(b, left));
    return anchored(b, ADD_STEP(b, s, f, anchor ? c : coarsened(b, c), left, right), anchor);
}

/* One product, or two that share `source` and are then combined. */
int product_move(builder *b, int source) {
    form f = node_at(b, source)->form, product;
    if (f.rank == 0) return NO_NODE;
    bool left = chance(b, 50), anchor = wants_anchor(b);
    form factor = factor_form(b, &f, left, &product);
    if (!anchor) source = coarsened(b, source);
    int results[2], count = chance(b, 25) ? 2 : 1;
    for (int i = 0; i < count; i++) {
        int other = operand_of(b, factor, dtype_at(b, source));
        if (other != NO_NODE && factor.rank > 2 && chance(b, 25)) {
            int picks = add_indices(b, (form){1, {factor.axes[0]}}, factor.axes[0].length, 0);
            other = ADD_STEP(b, STEP(take), factor, other, picks);
        }
        if (!anchor) other = coarsened(b, other);
        results[i] = add_product(b, left ? source : other, left ? other : source, product, anchor);
    }
    return count == 2 ? combine(b, product, results[0], results[1]) : results[0];
}
