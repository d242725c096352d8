#include "exec/grid.h"

#include <string.h>

grid grid_over(window w, map *m) {
    grid g = {0};
    *m = (map){.offset = w.offset};
    for (int i = 0; i < w.shape.count; i++) {
        if (w.shape.data[i] == 1) continue;
        m->strides[g.rank] = w.strides[i];
        g.shape[g.rank++] = w.shape.data[i];
    }
    return g;
}

grid grid_over_dense(fr_ints shape, map *m) {
    int64_t strides[FR_MAX_RANK];
    dense_strides(shape, strides);
    return grid_over((window){shape, strides, 0}, m);
}

int64_t grid_points(const grid *g, uint32_t mask) {
    int64_t points = 1;
    for (int i = 0; i < g->rank; i++)
        if (mask >> i & 1) points *= g->shape[i];
    return points;
}

static void repeat_item(int64_t *items, int at) {
    memmove(items + at + 1, items + at, (KERNEL_MAX_RANK - 1 - (size_t)at) * sizeof *items);
}

void grid_split(grid *g, split s) {
    repeat_item(g->shape, s.axis);
    g->shape[s.axis] /= s.length;
    g->shape[s.axis + 1] = s.length;
    g->rank++;
    uint32_t through_axis = (2U << s.axis) - 1;
    g->inner = (g->inner & through_axis) | (g->inner >> s.axis << (s.axis + 1));
}

void map_split(map *m, split s) {
    repeat_item(m->strides, s.axis);
    m->strides[s.axis] *= s.length;
}

uint32_t map_axes(const grid *g, const map *m) {
    uint32_t mask = 0;
    for (int i = 0; i < g->rank; i++) mask |= (uint32_t)(m->strides[i] != 0) << i;
    return mask;
}

bool map_covers(const grid *g, const map *m, int64_t size) {
    /* Each axis in turn must step over exactly what the earlier ones reach. */
    int64_t reached = 1;
    for (int i = 0; reached < size && i < g->rank; i++) {
        if (llabs(m->strides[i]) != reached) continue;
        reached *= g->shape[i];
        i = -1;
    }
    return reached == size;
}

/* A window with as few axes as can express it, as the digits of a row-major position. */
typedef struct digits {
    int count;
    int64_t radix[FR_MAX_RANK], place[FR_MAX_RANK], stride[FR_MAX_RANK];
} digits;

static void find_digits(window w, digits *d) {
    d->count = 0;
    int64_t place = 1;
    for (int i = w.shape.count - 1; i >= 0; i--) { /* least significant first */
        int64_t length = w.shape.data[i];
        int last = d->count - 1;
        if (length == 1) continue;
        if (last >= 0 && w.strides[i] == d->stride[last] * d->radix[last]) {
            d->radix[last] *= length;
        } else {
            d->radix[d->count] = length;
            d->place[d->count] = place;
            d->stride[d->count++] = w.strides[i];
        }
        place *= length;
    }
}

static int64_t digit_of(const digits *d, int j, int64_t position) {
    if (j) position /= d->place[j];
    return j + 1 < d->count ? position % d->radix[j] : position;
}

bool map_compose(const grid *g, map *m, window w, split *cure) {
    digits d;
    find_digits(w, &d);
    map result = {.offset = w.offset};
    *cure = (split){0};
    for (int j = 0; j < d.count; j++) {
        int64_t lowest = digit_of(&d, j, m->offset), highest = lowest;
        result.offset += lowest * d.stride[j];
        for (int i = 0; i < g->rank; i++) {
            int64_t step = m->strides[i] ? digit_of(&d, j, m->strides[i]) : 0;
            if (!step) continue;
            int64_t reach = step * (g->shape[i] - 1);
            if (llabs(reach) >= d.radix[j]) {
                int64_t period = d.radix[j] / llabs(step);
                if (d.radix[j] % step == 0 && g->shape[i] % period == 0) *cure = (split){i, period};
                return false;
            }
            *(reach < 0 ? &lowest : &highest) += reach;
            result.strides[i] += step * d.stride[j];
        }
        if (lowest < 0 || highest >= d.radix[j]) return false;
    }
    *m = result;
    return true;
}

static layout layout_of_map(fr_ints shape, int32_t base, const map *m) {
    layout l = {.base = base, .offset = m->offset};
    for (int i = 0, axis = 0; i < shape.count; i++)
        if (shape.data[i] != 1) l.strides[i] = m->strides[axis++];
    return l;
}

layout layout_dense(const tape *t, int32_t e) {
    map m;
    grid_over_dense(entry_shape(t, e), &m);
    return layout_of_map(entry_shape(t, e), e, &m);
}

static layout follow(const tape *t, int32_t e, bool widening) {
    map m;
    grid g = grid_over_dense(entry_shape(t, e), &m);
    int32_t base = e;
    split unused;
    for (int i = 0; i < MAX_VIEWS_FOLLOWED; i++) {
        bool passes = entry_at(t, base)->op == OP_VIEW
                          ? map_compose(&g, &m, view_window(t, base), &unused)
                          : widening && widens_halves(t, base);
        if (!passes) break;
        base = entry_input(t, base, 0);
    }
    return layout_of_map(entry_shape(t, e), base, &m);
}

layout layout_through_views(const tape *t, int32_t e) {
    return follow(t, e, false);
}

layout layout_through_widening(const tape *t, int32_t e) {
    return follow(t, e, true);
}
