/* Ops that move, pick and join elements. A negative axis counts from the end.
 *
 * Views (reshape, transpose, slices, broadcasts) cost nothing of their own: they become the index
 * arithmetic of the kernel that reads them. As arrays are immutable, a view behaves as a copy. */
#ifndef FERRULE_SHAPE_H
#define FERRULE_SHAPE_H

#include <ferrule/array.h>

/* One length may be -1, to be inferred. */
FR_API fr_array *fr_reshape(fr_array *a, fr_ints shape);
FR_API fr_array *fr_expand_dims(fr_array *a, int axis);
FR_API fr_array *fr_squeeze(fr_array *a, int axis);
FR_API fr_array *fr_broadcast_to(fr_array *a, fr_ints shape);

/* Reverses the axes. */
FR_API fr_array *fr_transpose(fr_array *a);

/* Axis i of the result is axis axes[i] of `a`. */
FR_API fr_array *fr_permute_dims(fr_array *a, fr_ints axes);
FR_API fr_array *fr_swapaxes(fr_array *a, int first, int second);

/* A window on the row-major elements of `a`, with `strides` and `offset` counted in elements.
 * Strides may be zero or negative; a window that reaches outside `a` is an error. */
FR_API fr_array *fr_as_strided(fr_array *a, fr_ints shape, fr_ints strides, int64_t offset);

/* Python's a[start:stop:step] on the leading axes: negative positions count from the end, and
 * positions out of range are clamped, so INT64_MAX and INT64_MIN serve as open ends. `step` may be
 * FR_NONE. */
FR_API fr_array *fr_slice(fr_array *a, fr_ints start, fr_ints stop, fr_ints step);

/* a[start:stop] along one axis. */
FR_API fr_array *fr_slice_axis(fr_array *a, int axis, int64_t start, int64_t stop);

/* `a` with that slice replaced by `update`, which is broadcast and cast to fit. If nothing else
 * holds `a`, its buffer is updated in place, at the cost of the slice. */
FR_API fr_array *fr_slice_update(fr_array *a, fr_array *update, fr_ints start, fr_ints stop,
                                 fr_ints step);

/* Fills `parts` with `count` equal slices along `axis`; on failure each is an error array. */
FR_API void fr_split(fr_array *a, int count, int axis, fr_array **parts);

/* Fills `parts` with the indices.count + 1 slices between the given positions. */
FR_API void fr_split_at(fr_array *a, fr_ints indices, int axis, fr_array **parts);

/* Joins arrays along an axis, in their promoted dtype. */
FR_API fr_array *fr_concatenate(fr_array *const *arrays, size_t count, int axis);

/* Surrounds `a` with before[i] and after[i] copies of the scalar `value` on every axis i. */
FR_API fr_array *fr_pad(fr_array *a, fr_ints before, fr_ints after, fr_array *value);

/* The same values, which evaluate into a dense buffer of their own. */
FR_API fr_array *fr_copy(fr_array *a);

/* Picks slices of `a`. The axes.count integer arrays in `indices` broadcast to one shape, and
 * indices[i] gives the slices' starts along axes[i]; other axes start at 0. The result's shape is
 * that of the indices followed by `slice_sizes`, which has one entry for each axis of `a`.
 * Negative indices count from the end; one out of range is FR_ERROR_INDEX at evaluation. */
FR_API fr_array *fr_gather(fr_array *a, fr_array *const *indices, fr_ints axes,
                           fr_ints slice_sizes);

/* NumPy's take: the axes of `indices` replace `axis`. */
FR_API fr_array *fr_take(fr_array *a, fr_array *indices, int axis);

/* The value of `a`; evaluating it evaluates the `dependencies` too. */
FR_API fr_array *fr_depends(fr_array *a, fr_array *const *dependencies, size_t count);

#endif
