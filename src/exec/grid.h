/* Index arithmetic: how the points of a kernel's grid map to the elements of an array.
 *
 * Every map is affine. Taking one through a view keeps it so unless some axis of the grid carries
 * from one axis of the view into the next, and splitting that axis in two usually cures that. */
#ifndef EXEC_GRID_H
#define EXEC_GRID_H

#include "exec/tape.h"

/* No axis has length 1. */
typedef struct grid {
    int rank;
    uint32_t inner; /* a mask of the axes that run along a row */
    int64_t shape[KERNEL_MAX_RANK];
} grid;

/* Point p is row-major element `offset + sum(p[i] * strides[i])`. Unused strides are zero. */
typedef struct map {
    int64_t offset;
    int64_t strides[KERNEL_MAX_RANK];
} map;

/* An array of `shape` whose elements are those of another at `offset` and `strides`. */
typedef struct window {
    fr_ints shape;
    const int64_t *strides;
    int64_t offset;
} window;

/* Axis `axis` becomes two, of which the second has length `length`. */
typedef struct split {
    int axis;
    int64_t length;
} split;

/* The grid over the elements of `w`, and in `m` where each lies. */
grid grid_over(window w, map *m);

/* The same for the row-major elements of `shape`. */
grid grid_over_dense(fr_ints shape, map *m);

/* The number of points on the axes of `mask`. */
int64_t grid_points(const grid *g, uint32_t mask);

void grid_split(grid *g, split s);
void map_split(map *m, split s);

/* A mask of the axes along which `m` moves. */
uint32_t map_axes(const grid *g, const map *m);

/* Whether `m` reaches every element of an array of `size`. */
bool map_covers(const grid *g, const map *m, int64_t size);

/* Turns a map into `w` into a map into the array beneath it. If that cannot be done, it leaves `m`
 * alone, and `cure` is a split that may help, or has length 0. */
bool map_compose(const grid *g, map *m, window w, split *cure);

static inline window view_window(const tape *t, int32_t view) {
    const int64_t *parameters = entry_parameters(t, view);
    return (window){entry_shape(t, view), parameters + 1, parameters[0]};
}

/* How many views are followed in search of an operand's memory; it bounds the work for each. */
enum { MAX_VIEWS_FOLLOWED = 32 };

/* Where an entry's elements lie in `base`, with a stride for each of its axes (0 for length 1). */
typedef struct layout {
    int32_t base;
    int64_t offset, strides[FR_MAX_RANK];
} layout;

/* The entry as it would be stored itself. */
layout layout_dense(const tape *t, int32_t e);

/* The entry in terms of what is beneath as many views as strides can express. */
layout layout_through_views(const tape *t, int32_t e);

/* The same, also passing a cast that widens 16-bit floats. */
layout layout_through_widening(const tape *t, int32_t e);

static inline bool widens_halves(const tape *t, int32_t e) {
    return entry_at(t, e)->op == OP_CAST && entry_at(t, e)->dtype == FR_FLOAT32 &&
           dtype_is_half(entry_at(t, entry_input(t, e, 0))->dtype);
}

#endif
