/* NumPy's ways to rearrange an array. */
#include "table.h"

#include <string.h>

OP("flatten(a: array, /, start_axis: int = 0, end_axis: int = -1, *, stream)",
   "Merges a range of axes, both ends included.", .method = true) {
    return fr_flatten(v[0].array, v[1].axis, v[2].axis);
}

OP("unflatten(a: array, /, axis: int, shape: Sequence[int], *, stream)",
   "Replaces one axis by `shape`, in which one length may be -1.") {
    return fr_unflatten(v[0].array, v[1].axis, v[2].ints);
}

OP("moveaxis(a: array, /, source: int, destination: int, *, stream)",
   "Moves one axis to another place.", .method = true) {
    return fr_moveaxis(v[0].array, v[1].axis, v[2].axis);
}

ROW("matrix_transpose(a: array, /, *, stream)", "Exchanges the last two axes.",
    .unary = fr_matrix_transpose);

OP("flip(a: array, /, axis: Ints | None = None, *, stream)", "Reverses some axes, or all.") {
    return fr_flip(v[0].array, v[1].ints);
}

OP("stack(arrays: Sequence[array], axis: int = 0, *, stream)",
   "Joins arrays of one shape along a new axis.") {
    return fr_stack(v[0].arrays, v[0].count, v[1].axis);
}

OP("tile(a: array, reps: Ints, /, *, stream)", "Repeats the whole array along each axis.") {
    return fr_tile(v[0].array, v[1].ints);
}

/* With no axis, these work on the flattened array. */
static fr_array *flat_unless(argument axis, fr_array *a) {
    return axis.object ? a : fr_flatten(a, 0, -1);
}

OP("repeat(array: array, repeats: int, axis: int | None = None, *, stream)",
   "Repeats each element along an axis, or of the flattened array.") {
    return fr_repeat(flat_unless(v[2], v[0].array), v[1].integer, v[2].axis);
}

OP("roll(a: array, /, shift: Ints, axis: Ints | None = None, *, stream)",
   "Rotates some axes, or the flattened array.") {
    return fr_roll(v[0].array, v[1].ints, v[2].ints);
}

OP("take_along_axis(a: array, /, indices: array, axis: int | None = -1, *, stream)",
   "For each element of `indices`, the one of `a` at that position along an axis.") {
    return fr_take_along_axis(flat_unless(v[2], v[0].array), v[1].array, v[2].axis);
}

/* ---- Several arrays ---- */

FUNCTION("unstack(x: array, /, *, axis: int = 0, stream) -> list[array]",
         "The slices of `x` along an axis, which they lose.") {
    fr_array *moved = fr_moveaxis(v[0].array, v[1].axis, 0);
    if (fr_check(moved)) return raise_error();
    fr_array **parts = PyMem_Calloc(fr_dim(moved, 0), sizeof(fr_array *));
    if (!parts) return PyErr_NoMemory();
    for (int64_t i = 0; i < fr_dim(moved, 0); i++) parts[i] = fr_index(moved, FR_KEYS(FR_AT(i)));
    PyObject *list = wrap_list(parts, fr_dim(moved, 0));
    PyMem_Free(parts);
    return list;
}

static PyObject *at_least(argument given, int rank) {
    for (fr_array **a = given.arrays; a != given.arrays + given.count; a++)
        for (int has = fr_ndim(*a); has < rank; has++) *a = fr_expand_dims(*a, has < 2 ? 0 : -1);
    return given.count == 1 ? wrap(given.arrays[0]) : wrap_list(given.arrays, given.count);
}

#define ANY_ARRAYS "(*arys: array, stream) -> array | list[array]"

FUNCTION("atleast_1d" ANY_ARRAYS, "Each array, with one axis if it has none.") {
    return at_least(v[0], 1);
}

FUNCTION("atleast_2d" ANY_ARRAYS, "Each array, with leading axes added up to two.") {
    return at_least(v[0], 2);
}

FUNCTION("atleast_3d" ANY_ARRAYS, "As atleast_2d, then with a trailing axis added up to three.") {
    return at_least(v[0], 3);
}

FUNCTION("broadcast_arrays(*arrays: array, stream) -> tuple[array, ...]",
         "The arrays, broadcast to one shape.") {
    fr_broadcast_arrays(v[0].arrays, v[0].count, v[0].arrays);
    return wrap_tuple(v[0].arrays, v[0].count);
}

FUNCTION("meshgrid(*arrays: array, sparse: bool = False, indexing: str = 'xy', stream) -> "
         "tuple[array, ...]",
         "Each array, flattened, along an axis of its own in a grid. With 'xy' the first two swap "
         "axes; with 'ij' they do not.") {
    bool swaps = strcmp(v[2].text, "xy") == 0;
    if (!swaps && strcmp(v[2].text, "ij") != 0)
        return PyErr_Format(PyExc_ValueError, "meshgrid: indexing is 'xy' or 'ij', not %R",
                            v[2].object);
    if (v[0].count > FR_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "meshgrid: an array has at most %d axes",
                            FR_MAX_RANK);
    int64_t lengths[FR_MAX_RANK];
    fr_ints shape = {lengths, (int)v[0].count};
    for (int i = 0; i < shape.count; i++) {
        int own = swaps && shape.count > 1 && i < 2 ? 1 - i : i;
        for (int axis = 0; axis < shape.count; axis++)
            lengths[axis] = axis == own ? fr_size(v[0].arrays[i]) : 1;
        v[0].arrays[i] = fr_reshape(v[0].arrays[i], shape);
    }
    if (!v[1].flag) fr_broadcast_arrays(v[0].arrays, v[0].count, v[0].arrays);
    return wrap_tuple(v[0].arrays, v[0].count);
}
