/* An array's values as Python's numbers, lists and pickles. */
#include "table.h"

/* ---- Numbers and lists ---- */

/* `from` holds any dtype but a 16-bit float. */
static PyObject *number_at(const void *from, fr_dtype dtype) {
    switch (dtype) {
    case FR_BOOL: return PyBool_FromLong(*(const uint8_t *)from);
    case FR_UINT8: return PyLong_FromLong(*(const uint8_t *)from);
    case FR_UINT16: return PyLong_FromLong(*(const uint16_t *)from);
    case FR_UINT32: return PyLong_FromUnsignedLong(*(const uint32_t *)from);
    case FR_UINT64: return PyLong_FromUnsignedLongLong(*(const uint64_t *)from);
    case FR_INT8: return PyLong_FromLong(*(const int8_t *)from);
    case FR_INT16: return PyLong_FromLong(*(const int16_t *)from);
    case FR_INT32: return PyLong_FromLong(*(const int32_t *)from);
    case FR_INT64: return PyLong_FromLongLong(*(const int64_t *)from);
    case FR_FLOAT32: return PyFloat_FromDouble(*(const float *)from);
    case FR_FLOAT64: return PyFloat_FromDouble(*(const double *)from);
    default: return PyComplex_FromDoubles(((const float *)from)[0], ((const float *)from)[1]);
    }
}

static PyObject *nest(const char **from, fr_dtype dtype, fr_ints shape) {
    if (!shape.count) {
        *from += fr_dtype_size(dtype);
        return number_at(*from - fr_dtype_size(dtype), dtype);
    }
    PyObject *list = PyList_New(shape.data[0]);
    for (int64_t i = 0; list && i < shape.data[0]; i++) {
        PyObject *item = nest(from, dtype, (fr_ints){shape.data + 1, shape.count - 1});
        if (!item || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *values_as(fr_array *a, fr_ints shape) {
    if (fr_dtype_of(a) == FR_FLOAT16 || fr_dtype_of(a) == FR_BFLOAT16) {
        PyThreadState *thread = PyEval_SaveThread();
        fr_status status = fr_eval(a); /* or the cast would fuse through it, and leave it lazy */
        PyEval_RestoreThread(thread);
        if (status != FR_OK) return raise_error();
        a = fr_astype(a, FR_FLOAT32);
    }
    char *block = PyMem_Malloc(fr_nbytes(a));
    if (!block) return PyErr_NoMemory();
    PyObject *result =
        read_values(a, block) ? nest(&(const char *){block}, fr_dtype_of(a), shape) : NULL;
    PyMem_Free(block);
    return result;
}

PyObject *item_of(PyObject *array) {
    fr_scope scope = fr_scope_open();
    fr_array *a = value_of(array);
    PyObject *item = NULL;
    if (fr_check(a) != FR_OK)
        raise_error();
    else if (fr_size(a) == 1)
        item = values_as(a, FR_NONE);
    else
        PyErr_Format(PyExc_ValueError, "an array of %lld elements is not one number",
                     (long long)fr_size(a));
    fr_scope_close(scope, NULL);
    return item;
}

FUNCTION("array.item(self) -> Any", "The one element, as a Python number. Evaluates the array.") {
    return item_of(v[0].object);
}

FUNCTION(
    "array.tolist(self) -> Any",
    "The elements as nested lists, or as a number if there are no axes. Evaluates the array.") {
    return values_as(v[0].array, fr_shape(v[0].array));
}

FUNCTION("array.__complex__(self) -> complex", "The one element, as a complex number.") {
    PyObject *item = item_of(v[0].object);
    return item ? PyObject_CallFunction((PyObject *)&PyComplex_Type, "N", item) : NULL;
}

FUNCTION("array.__format__(self, spec: str, /) -> str",
         "An array of no axes is formatted as its number; others take no format.") {
    if (fr_ndim(v[0].array) && !*v[1].text) return PyObject_Str(v[0].object);
    if (fr_ndim(v[0].array))
        return PyErr_Format(PyExc_TypeError, "only an array of no axes takes a format");
    PyObject *item = item_of(v[0].object);
    PyObject *text = item ? PyObject_Format(item, v[1].object) : NULL;
    Py_XDECREF(item);
    return text;
}

/* ---- Pickles ---- */

FUNCTION("array.__getstate__(self) -> tuple[bytes, tuple[int, ...], Dtype]",
         "The elements, the shape and the dtype.") {
    fr_array *a = v[0].array;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, fr_nbytes(a));
    if (bytes && read_values(a, PyBytes_AsString(bytes)))
        return Py_BuildValue("NNN", bytes, tuple_of_ints(fr_shape(a)), wrap_dtype(fr_dtype_of(a)));
    Py_XDECREF(bytes);
    return NULL;
}

FUNCTION("array.__setstate__(self, state: tuple[bytes, tuple[int, ...], Dtype], /) -> None",
         "Takes the value that __getstate__ described.") {
    PyObject *state = v[1].object ? v[1].object : Py_None, *bytes, *lengths, *type;
    int64_t room[FR_MAX_RANK];
    fr_ints shape;
    fr_dtype dtype;
    if (!PyTuple_Check(state)) return raise_expected(PyExc_TypeError, "a tuple", state);
    if (!PyArg_ParseTuple(state, "SOO", &bytes, &lengths, &type) ||
        !ints_from(lengths, room, &shape) || !dtype_from(type, &dtype))
        return NULL;
    fr_array *model = fr_zeros(shape, dtype);
    if (fr_check(model) != FR_OK) return raise_error();
    if (fr_nbytes(model) != (size_t)PyBytes_Size(bytes))
        return PyErr_Format(PyExc_ValueError, "a pickled array's bytes do not fit its shape");
    bool done = rebind(v[0].object, fr_from_data(PyBytes_AsString(bytes), shape, dtype));
    return done ? Py_NewRef(Py_None) : NULL;
}
