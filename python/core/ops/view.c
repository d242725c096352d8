/* Rows for views, and for splitting, joining and picking. */
#include "table.h"

#include <string.h>

/* ---- Views ---- */

OP("reshape(a: array, /, shape: Sequence[int], *, stream)",
   "The same elements in another shape, in which one length may be -1.") {
    return fr_reshape(v[0].array, v[1].ints);
}

OP("array.reshape(self, *shape: Ints, stream)",
   "The same elements in another shape, in which one length may be -1.") {
    return fr_reshape(v[0].array, v[1].ints);
}

OP("transpose(a: array, /, axes: Sequence[int] | None = None, *, stream)",
   "`a` with its axes in the given order, by default reversed.", .aliases = "permute_dims") {
    return v[1].object ? fr_permute_dims(v[0].array, v[1].ints) : fr_transpose(v[0].array);
}

OP("array.transpose(self, *axes: Ints, stream)",
   "The array with its axes in the given order, by default reversed.") {
    return v[1].ints.count ? fr_permute_dims(v[0].array, v[1].ints) : fr_transpose(v[0].array);
}

ROW("array.T(self)", "The array with its axes reversed.", .unary = fr_transpose, .property = true);

OP("swapaxes(a: array, /, axis1: int, axis2: int, *, stream)", "`a` with two axes exchanged.",
   .method = true) {
    return fr_swapaxes(v[0].array, v[1].axis, v[2].axis);
}

OP("expand_dims(a: array, /, axis: Ints, *, stream)",
   "`a` with new axes of length 1, at these places in the result.") {
    return fr_expand_axes(v[0].array, v[1].ints);
}

OP("squeeze(a: array, /, axis: Ints | None = None, *, stream)",
   "`a` without these axes of length 1, by default all of them.", .method = true) {
    return fr_squeeze_axes(v[0].array, v[1].ints);
}

OP("broadcast_to(a: ArrayLike, /, shape: Sequence[int], *, stream)",
   "`a`, repeated along new axes and those of length 1.") {
    return fr_broadcast_to(v[0].array, v[1].ints);
}

OP("as_strided(a: array, /, shape: Sequence[int] | None = None, "
   "strides: Sequence[int] | None = None, offset: int = 0, *, stream)",
   "A window on the row-major elements of `a`. Strides count elements, and are row-major\n"
   "by default. A window that reaches outside `a` is an error.") {
    fr_ints shape = v[1].object ? v[1].ints : fr_shape(v[0].array);
    return fr_as_strided(v[0].array, shape, v[2].ints, v[3].integer);
}

OP("contiguous(a: array, /, allow_col_major: bool = False, *, stream)",
   "The same values, which evaluate into a row-major buffer of their own.") {
    return fr_copy(v[0].array);
}

/* ---- Splitting and joining ---- */

FUNCTION("split(a: array, /, indices_or_sections: Ints, axis: int = 0, *, stream) -> list[array]",
         "`a` cut into a number of equal parts, or at a sequence of positions.", .method = true) {
    int64_t count = v[1].is_one ? v[1].ints.data[0] : v[1].ints.count + (int64_t)1;
    int64_t length = fr_dim(v[0].array, v[2].axis);
    if (count < 1 || count > INT_MAX || (v[1].is_one && length && count > length))
        return PyErr_Format(PyExc_ValueError, "split: cannot make %lld parts", (long long)count);
    fr_array **parts = PyMem_Calloc(count, sizeof *parts);
    if (!parts) return PyErr_NoMemory();
    if (v[1].is_one)
        fr_split(v[0].array, (int)count, v[2].axis, parts);
    else
        fr_split_at(v[0].array, v[1].ints, v[2].axis, parts);
    PyObject *list = wrap_list(parts, count);
    PyMem_Free(parts);
    return list;
}

OP("concatenate(arrays: Sequence[array], axis: int | None = 0, *, stream)",
   "The arrays joined along an axis; with None, flattened first.", .aliases = "concat") {
    for (size_t i = 0; !v[1].object && i < v[0].count; i++)
        v[0].arrays[i] = fr_flatten(v[0].arrays[i], 0, -1);
    return fr_concatenate(v[0].arrays, v[0].count, v[1].axis);
}

/* Reads one width, a pair, or a sequence of pairs with one in all or one for each axis. */
static bool read_widths(PyObject *given, int rank, int64_t *before, int64_t *after) {
    PyObject *first = PySequence_Check(given) ? PySequence_GetItem(given, 0) : NULL;
    bool are_pairs = first && (PyTuple_Check(first) || PyList_Check(first));
    Py_XDECREF(first);
    PyErr_Clear();
    Py_ssize_t count = are_pairs ? PySequence_Size(given) : 1;
    bool fits = count == 1 || count == rank;
    for (int i = 0; fits && i < rank; i++) {
        PyObject *pair = are_pairs ? PySequence_GetItem(given, i % count) : Py_NewRef(given);
        int64_t room[FR_MAX_RANK];
        fr_ints widths;
        bool read = pair && ints_from(pair, room, &widths);
        Py_XDECREF(pair);
        if (!read) return false;
        if (!(fits = widths.count == 1 || widths.count == 2)) break;
        before[i] = widths.data[0];
        after[i] = widths.data[widths.count - 1];
    }
    if (!fits) PyErr_SetString(PyExc_ValueError, "pad: give a width, a pair, or a pair an axis");
    return fits;
}

OP("pad(a: array, pad_width: Ints | Sequence[Sequence[int]], mode: str = 'constant', "
   "constant_values: ArrayLike = 0, *, stream)",
   "`a` with a border: one width, a (before, after) pair, or a pair for each axis.\n"
   "`mode` is 'constant', 'edge', 'reflect' or 'symmetric'.") {
    static const char *const borders[] = {[FR_BORDER_EDGE] = "edge",
                                          [FR_BORDER_REFLECT] = "reflect",
                                          [FR_BORDER_SYMMETRIC] = "symmetric"};
    int64_t first[FR_MAX_RANK], last[FR_MAX_RANK];
    fr_ints before = {first, fr_ndim(v[0].array)}, after = {last, before.count};
    if (!read_widths(v[1].object ? v[1].object : Py_None, before.count, first, last)) return NULL;
    if (strcmp(v[2].text, "constant") == 0) return fr_pad(v[0].array, before, after, v[3].array);
    for (size_t i = 0; i < COUNT_OF(borders); i++)
        if (strcmp(v[2].text, borders[i]) == 0) return fr_extend(v[0].array, before, after, i);
    return (void *)PyErr_Format(PyExc_ValueError, "pad: %R is no mode", v[2].object);
}

/* ---- Picking ---- */

OP("take(a: array, /, indices: ArrayLike, axis: int | None = None, *, stream)",
   "The slices of `a` at `indices` along an axis; with None, of the flattened array.") {
    return fr_take(v[2].object ? v[0].array : fr_flatten(v[0].array, 0, -1), v[1].array, v[2].axis);
}

FUNCTION("depends(inputs: array | Sequence[array], dependencies: array | Sequence[array]) -> Any",
         "The inputs again, such that evaluating one evaluates the dependencies too.") {
    for (size_t i = 0; i < v[0].count; i++)
        v[0].arrays[i] = fr_depends(v[0].arrays[i], v[1].arrays, v[1].count);
    return v[0].is_one ? wrap(v[0].arrays[0]) : wrap_list(v[0].arrays, v[0].count);
}
