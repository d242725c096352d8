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

/* The same for several axes. Those to add are places in the result; FR_NONE squeezes every axis of
 * length 1. */
FR_API fr_array *fr_expand_axes(fr_array *a, fr_ints axes);
FR_API fr_array *fr_squeeze_axes(fr_array *a, fr_ints axes);

/* Fills `results`, which may be `arrays` itself, with the arrays broadcast to one shape. */
FR_API void fr_broadcast_arrays(fr_array *const *arrays, size_t count, fr_array **results);

/* Reverses the axes. */
FR_API fr_array *fr_transpose(fr_array *a);

/* Axis i of the result is axis axes[i] of `a`. */
FR_API fr_array *fr_permute_dims(fr_array *a, fr_ints axes);
FR_API fr_array *fr_swapaxes(fr_array *a, int first, int second);

/* A window on the row-major elements of `a`, with `strides` and `offset` counted in elements.
 * Strides may be zero or negative, or FR_NONE for row-major ones. A window that reaches outside
 * `a` is an error. */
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

/* NumPy's take_along_axis. `indices` has as many axes as `a`, and the others broadcast. */
FR_API fr_array *fr_take_along_axis(fr_array *a, fr_array *indices, int axis);

/* The value of `a`; evaluating it evaluates the `dependencies` too. */
FR_API fr_array *fr_depends(fr_array *a, fr_array *const *dependencies, size_t count);

/* ---- As in NumPy ---- */

/* Merges axes `first` to `last`, both included; those out of range are clamped. */
FR_API fr_array *fr_flatten(fr_array *a, int first, int last);

/* Replaces one axis by `shape`, in which one length may be -1. */
FR_API fr_array *fr_unflatten(fr_array *a, int axis, fr_ints shape);

FR_API fr_array *fr_moveaxis(fr_array *a, int source, int destination);

/* Swaps the last two axes. */
FR_API fr_array *fr_matrix_transpose(fr_array *a);

/* Reverses `axes`, or all of them for FR_NONE. */
FR_API fr_array *fr_flip(fr_array *a, fr_ints axes);

/* Joins arrays of one shape along a new axis. */
FR_API fr_array *fr_stack(fr_array *const *arrays, size_t count, int axis);

/* Repeats the whole array along each axis; the shorter of the two lists is padded in front. */
FR_API fr_array *fr_tile(fr_array *a, fr_ints repeats);

/* Repeats each element along `axis`. */
FR_API fr_array *fr_repeat(fr_array *a, int64_t repeats, int axis);

/* Rotates each of `axes` by its shift, or all by one. With FR_NONE it rotates the flattened array.
 */
FR_API fr_array *fr_roll(fr_array *a, fr_ints shifts, fr_ints axes);

typedef enum fr_border {
    FR_BORDER_EDGE,      /* a a | a b c | c c */
    FR_BORDER_REFLECT,   /* c b | a b c | b a */
    FR_BORDER_SYMMETRIC, /* b a | a b c | c b */
} fr_border;

/* As fr_pad, but with the array's own elements. */
FR_API fr_array *fr_extend(fr_array *a, fr_ints before, fr_ints after, fr_border border);

/* Diagonal `k` of two axes, which give way to a last one. Positive `k` is above the main diagonal.
 */
FR_API fr_array *fr_diagonal(fr_array *a, int64_t k, int row_axis, int column_axis);

/* A matrix's diagonal `k`, or a matrix with a vector on that diagonal. */
FR_API fr_array *fr_diag(fr_array *a, int64_t k);

/* Zeroes what is above, or for fr_triu below, diagonal `k` of the last two axes. */
FR_API fr_array *fr_tril(fr_array *a, int64_t k);
FR_API fr_array *fr_triu(fr_array *a, int64_t k);

#endif
