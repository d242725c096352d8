/* Products beyond matmul. */
#include "table.h"

#define PAIR "(a: array, b: array, /, *, stream)"

ROW("inner" PAIR, "The sum of products along the last axes.", .binary = fr_inner);
ROW("outer" PAIR, "Every product of an element of `a` and one of `b`, as a matrix.",
    .binary = fr_outer);
ROW("kron(a: array, b: array, *, stream)", "The Kronecker product.", .binary = fr_kron);

OP("einsum(subscripts: str, *operands: array, stream)", "Einstein summation, as in NumPy.") {
    return fr_einsum(v[0].text, v[1].arrays, v[1].count);
}

OP("gather_mm(a: array, b: array, /, lhs_indices: array | None = None, rhs_indices: array | None = "
   "None, *, sorted_indices: bool = False, stream)",
   "The products of the matrices that the indices pick from the flattened batches of `a` and `b`. "
   "Their order makes no difference.") {
    return fr_gather_mm(v[0].array, v[1].array, v[2].array, v[3].array);
}

static bool read_axes(PyObject *pair, int side, int64_t room[FR_MAX_RANK], fr_ints *axes) {
    PyObject *item = PySequence_GetItem(pair, side);
    bool read = item && ints_from(item, room, axes);
    Py_XDECREF(item);
    return read;
}

OP("tensordot(a: array, b: array, /, axes: int | Sequence[Sequence[int]] = 2, *, stream)",
   "The sum of products over the last `axes` axes of `a` and the first of `b`, or over two lists "
   "of axes.") {
    int64_t room[2][FR_MAX_RANK];
    fr_ints axes[2] = {{room[0], 0}, {room[1], 0}};
    if (PyIndex_Check(v[2].object)) {
        Py_ssize_t count = PyNumber_AsSsize_t(v[2].object, NULL);
        if (count < 0 || count > FR_MAX_RANK)
            return (void *)PyErr_Format(PyExc_ValueError, "tensordot: cannot sum over %R axes",
                                        v[2].object);
        for (int i = 0; i < count; i++) {
            room[0][axes[0].count++] = i - count;
            room[1][axes[1].count++] = i;
        }
    } else if (PySequence_Size(v[2].object) != 2) {
        PyErr_SetString(PyExc_ValueError, "tensordot: axes must be a number, or two lists");
        return NULL;
    } else if (!read_axes(v[2].object, 0, room[0], &axes[0]) ||
               !read_axes(v[2].object, 1, room[1], &axes[1])) {
        return NULL;
    }
    return fr_tensordot(v[0].array, v[1].array, axes[0], axes[1]);
}
