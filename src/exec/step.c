#include "exec/step.h"

#include "exec/draft.h"
#include "exec/lower.h"

#include <string.h>

bool same_shape(const tape *t, int32_t a, int32_t b) {
    fr_ints x = entry_shape(t, a), y = entry_shape(t, b);
    return x.count == y.count && memcmp(x.data, y.data, x.count * sizeof *x.data) == 0;
}

static fr_status store_whole(sketch *s, const planner *p, int32_t target, int32_t value,
                             const map *place) {
    map dense;
    int index = 0;
    s->frame.grid = grid_over_dense(entry_shape(p->tape, value), &dense);
    TRY(sketch_add_use(s, p, value, &dense, &index));
    return sketch_add_store(s, target, index, place ? place : &dense);
}

static fr_status store_piece(sketch *s, const planner *p, const step *st, uint32_t piece) {
    const tape *t = p->tape;
    int32_t value = entry_input(t, st->source, piece);
    int64_t dense[FR_MAX_RANK];
    dense_strides(entry_shape(t, st->entry), dense);
    window w = {.strides = dense};
    if (entry_at(t, st->entry)->op == OP_UPDATE) w = view_window(t, st->entry);
    w.shape = entry_shape(t, value);
    const entry *source = entry_at(t, st->source);
    if (source->op == OP_CONCAT)
        w.offset += entry_parameters(t, st->source)[piece] * w.strides[source->code];
    map place;
    grid_over(w, &place);
    return store_whole(s, p, st->entry, value, &place);
}

fr_status step_begin(const step *st, const planner *p, sketch *s) {
    if (st->kind == STEP_COMPUTE) return store_whole(s, p, st->entry, st->entry, NULL);
    if (st->kind == STEP_COPY)
        return store_whole(s, p, st->entry, entry_input(p->tape, st->entry, 0), NULL);
    for (uint32_t i = 0; i < st->piece_count; i++) TRY(store_piece(s, p, st, st->first_piece + i));
    return FR_OK;
}

fr_status step_add_root(const step *st, const planner *p, sketch *s, int32_t e, int *index) {
    *index = -1;
    if (!same_shape(p->tape, e, st->entry)) return FR_OK;
    return sketch_add_use(s, p, e, &s->stores.items[0].map, index);
}

fr_status step_act(sketch *s, const planner *p, choice c, const draft *d) {
    if (c.action == ACTION_LOAD) {
        sketch_load(s, c.use);
        return FR_OK;
    }
    TRY(sketch_inline(s, p, c.use, d));
    if (c.action == ACTION_INLINE) return FR_OK;
    return sketch_add_store(s, s->uses.items[c.use].entry, c.use, &d->map);
}

/* ---- Gemm ---- */

static bool suits_blas(layout *l, fr_ints shape) {
    int64_t rows = shape.data[shape.count - 2], columns = shape.data[shape.count - 1];
    int64_t *row_stride = &l->strides[shape.count - 2], *column_stride = row_stride + 1;
    if (rows == 1) *row_stride = *column_stride == 1 ? columns : 1;
    if (columns == 1) *column_stride = *row_stride == 1 ? rows : 1;
    return (*column_stride == 1 && *row_stride >= columns) ||
           (*row_stride == 1 && *column_stride >= rows);
}

static bool can_skip_widening(const tape *t, int32_t matmul, layout operands[2]) {
    for (int side = 0; side < 2; side++) {
        int32_t input = entry_input(t, matmul, side);
        operands[side] = layout_through_widening(t, input);
        if (!suits_blas(&operands[side], entry_shape(t, input))) return false;
    }
    return entry_at(t, operands[0].base)->dtype == entry_at(t, operands[1].base)->dtype;
}

void gemm_operands(const tape *t, int32_t matmul, layout operands[2]) {
    if (t->fuse && can_skip_widening(t, matmul, operands)) return;
    for (int side = 0; side < 2; side++) {
        int32_t input = entry_input(t, matmul, side);
        operands[side] = layout_through_views(t, input);
        if (suits_blas(&operands[side], entry_shape(t, input))) continue;
        operands[side] = layout_dense(t, input);
        suits_blas(&operands[side], entry_shape(t, input));
    }
}

static fr_status gemm_kernel(const step *st, const planner *p, kernel **result) {
    layout operands[2];
    gemm_operands(p->tape, st->entry, operands);
    if (is_gemv(p, st->entry) || operands[0].base != st->entries.items[0] ||
        operands[1].base != st->entries.items[1])
        return FR_OK;
    *result = lower_gemm(p->tape, st->entry, operands);
    return *result ? FR_OK : FR_ERROR_MEMORY;
}

/* ---- Making the choices again ---- */

static bool pieces_agree(const step *st, const tape *t) {
    for (uint32_t i = 1; i < st->piece_count; i++)
        if (!same_shape(t, entry_input(t, st->source, st->first_piece),
                        entry_input(t, st->source, st->first_piece + i)))
            return false;
    return true;
}

static bool is_as_before(const step *st, const sketch *s, size_t index) {
    return s->uses.items && index < s->uses.count &&
           s->uses.items[index].entry == st->entries.items[index];
}

static fr_status redo(const step *st, const planner *p, sketch *s, kernel **result) {
    TRY(step_begin(st, p, s));
    for (size_t i = 0; i < st->choices.count; i++) {
        choice c = st->choices.items[i];
        int index = c.use;
        if (c.action == ACTION_MERGE)
            TRY(step_add_root(st, p, s, st->entries.items[c.use], &index));
        if (index != c.use || !is_as_before(st, s, index)) return FR_OK;
        draft d;
        if (s->uses.items[index].kind != USE_PENDING) return FR_OK;
        if (draft_inlining(&d, s, p, index, c.rivals) != c.verdict) return FR_OK;
        TRY(step_act(s, p, c, &d));
    }
    if (s->pending || s->uses.count != st->entries.count) return FR_OK;
    for (size_t i = 0; i < s->uses.count; i++)
        if (!is_as_before(st, s, i)) return FR_OK;
    *result = lower_sketch(p->tape, s);
    return *result ? FR_OK : FR_ERROR_MEMORY;
}

fr_status step_kernel(const step *st, const planner *p, kernel **result) {
    *result = NULL;
    if (st->kind == STEP_GEMM) return gemm_kernel(st, p, result);
    if (!pieces_agree(st, p->tape)) return FR_OK;
    sketch s = {0};
    fr_status status = redo(st, p, &s, result);
    sketch_free(&s);
    return status;
}

void step_free(step *st) {
    free(st->choices.items);
    free(st->entries.items);
}
