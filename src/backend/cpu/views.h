/* Where accesses and values are for the current tile.
 *
 * These run for every step of every tile, so they are always inlined. Out of line, a view is stored
 * in words and read back in larger pieces, a stall that takes longer than a short step. */
#ifndef BACKEND_CPU_VIEWS_H
#define BACKEND_CPU_VIEWS_H

#include "backend/cpu/frame.h"

#define INLINE static inline __attribute__((always_inline))

INLINE const tile_value *value_at(const frame *f, int value) {
    return &f->l->program->values.items[value];
}

INLINE int64_t tile_offset(const frame *f, const memory_access *a) {
    int64_t offset = 0;
    for (int axis = 0; axis < f->l->k->rank; axis++) offset += f->origin[axis] * a->strides[axis];
    return offset;
}

INLINE view window(const frame *f, const memory_access *a) {
    int64_t size = dtypes[a->dtype].size;
    return (view){access_start(f->l->k, a, f->context) + tile_offset(f, a) * size,
                  stride_on(a, f->line_axis) * size, a->strides[f->run_axis] * size};
}

/* A batch of rows is kept with the run axis dense, so that its views have a unit step. */
INLINE view kept_view(const frame *f, const tile_value *v) {
    const launch *l = f->l;
    int64_t stride = v->size * l->k->shape[f->run_axis], offset = 0, pitch = 0;
    if (f->run_axis == l->row_axis)
        stride = v->size * f->size.width;
    else
        offset = v->size * f->origin[f->run_axis];
    for (int axis = l->k->rank - 1; axis >= l->k->outer_rank; axis--) {
        if (axis == f->run_axis) continue;
        if (axis == f->line_axis) pitch = stride;
        offset += f->origin[axis] * stride;
        stride *= l->k->shape[axis];
    }
    char *start = f->kept + (ptrdiff_t)v->place * (KEPT_BYTES / l->program->key.most_kept / 8 * 8);
    return (view){start + offset, f->line_axis == l->row_axis ? stride : pitch, v->size};
}

/* Where a step is to put its result. */
INLINE view result_view(frame *f, int value) {
    const tile_value *v = value_at(f, value);
    view at = {f->slots + v->place * f->l->slot_bytes, 0, 0};
    if (v->home == HOME_OUTPUT) {
        at = window(f, &f->l->k->accesses[v->place]);
    } else if (v->home == HOME_KEPT) {
        at = kept_view(f, v);
    } else if (v->home == HOME_SPILL) {
        at.data = f->spills + (ptrdiff_t)v->place * CHAIN_BYTES;
    } else if (v->spread == PER_POINT) {
        at = dense_view(at.data, f->size.width, v->size);
    } else if (v->spread == PER_LINE) {
        at.pitch = v->size;
    }
    return f->views[value] = at;
}

/* A value with a unit step, in the given temporary if it had none. */
INLINE view unit_view(const frame *f, int value, area size, int temporary_index) {
    view from = f->views[value];
    int element = value_at(f, value)->size;
    if (from.step == element || (size.width == 1 && (size.lines == 1 || from.pitch))) return from;
    view to = dense_view(temporary(f, temporary_index), size.width, element);
    if (from.pitch == 0 && size.width >= 256) { /* one line serves for all */
        size.lines = 1;
        to.pitch = 0;
    }
    isa->copy(to, from, size, element);
    return to;
}

#endif
