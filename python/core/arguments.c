/* Conversion of one argument, by the kind that its annotation names. */
#include "signature.h"

#include <limits.h>

PyObject *keep(scratch *memory, PyObject *object) {
    if (!object) return NULL;
    if (!memory->kept) memory->kept = PyList_New(0);
    bool kept = memory->kept && PyList_Append(memory->kept, object) == 0;
    Py_DECREF(object);
    return kept ? object : NULL;
}

/* Room for `count` integers or pointers. */
static void *reserve(scratch *memory, size_t count) {
    if (count <= COUNT_OF(memory->words) - memory->used)
        return memory->words + (memory->used += count) - count;
    PyObject *block = keep(memory, PyByteArray_FromStringAndSize(NULL, count * sizeof(int64_t)));
    return block ? PyByteArray_AsString(block) : NULL;
}

bool integer_from(PyObject *object, int64_t *value) {
    *value = PyLong_AsLongLong(object);
    return *value != -1 || !PyErr_Occurred();
}

/* Arrays, ours and NumPy's, have both __index__ and __len__; only one of the two works. */
static bool is_one_integer(PyObject *object) {
    if (PyLong_CheckExact(object)) return true;
    if (!PyIndex_Check(object)) return false;
    if (PyObject_Length(object) >= 0) return false;
    PyErr_Clear();
    return true;
}

/* The integers as a tuple, which Python code cannot change while they are read. */
static PyObject *tuple_from(PyObject *object) {
    if (is_one_integer(object)) return PyTuple_Pack(1, object);
    if (PySequence_Check(object)) return PySequence_Tuple(object);
    return raise_expected(PyExc_TypeError, "an integer or a sequence of integers", object);
}

static bool read_ints(PyObject *tuple, int64_t *room, Py_ssize_t most, fr_ints *ints) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count > most) {
        PyErr_Format(PyExc_ValueError, "got %zd integers, where at most %zd fit", count, most);
        return false;
    }
    *ints = (fr_ints){room, (int)count};
    for (Py_ssize_t i = 0; i < count; i++)
        if (!integer_from(PyTuple_GetItem(tuple, i), &room[i])) return false;
    return true;
}

bool ints_from(PyObject *object, int64_t room[FR_MAX_RANK], fr_ints *ints) {
    PyObject *tuple = tuple_from(object);
    bool done = tuple && read_ints(tuple, room, FR_MAX_RANK, ints);
    Py_XDECREF(tuple);
    return done;
}

static bool convert_ints(PyObject *object, scratch *memory, argument *v) {
    v->is_one = is_one_integer(object);
    PyObject *tuple = tuple_from(object);
    int64_t *room = tuple ? reserve(memory, PyTuple_Size(tuple)) : NULL;
    bool done = room && read_ints(tuple, room, INT_MAX, &v->ints);
    Py_XDECREF(tuple);
    return done;
}

static fr_array *only_array(PyObject *object) {
    if (is_array(object)) return value_of(object);
    return raise_expected(PyExc_TypeError, "an array", object);
}

static bool convert_arrays(PyObject *object, bool are_operands, scratch *memory, argument *v) {
    if (!PyList_Check(object) && !PyTuple_Check(object))
        return raise_expected(PyExc_TypeError, "a list of arrays", object);
    PyObject *tuple = PySequence_Tuple(object);
    if (!tuple) return false;
    v->count = PyTuple_Size(tuple);
    fr_array **arrays = reserve(memory, v->count);
    v->arrays = arrays;
    for (size_t i = 0; arrays && i < v->count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        arrays[i] = are_operands ? operand_from(item, NULL) : only_array(item);
        if (!arrays[i]) arrays = NULL;
    }
    Py_DECREF(tuple);
    return arrays;
}

static bool convert_flag(PyObject *object, bool *flag) {
    if (!PyBool_Check(object) && !PyNumber_Check(object))
        return raise_expected(PyExc_TypeError, "a bool", object);
    int truth = PyObject_IsTrue(object);
    *flag = truth;
    return truth >= 0;
}

static bool convert_text(PyObject *object, const char **text) {
    if (!PyUnicode_Check(object)) return raise_expected(PyExc_TypeError, "a string", object);
    return PyArg_Parse(object, "s", text); /* which refuses a NUL inside */
}

bool convert_argument(const parameter *p, PyObject *object, PyObject *beside, scratch *memory,
                      argument *v) {
    *v = (argument){.object = object};
    if (object == Py_None && (p->takes_none || p->kind == KIND_OBJECT)) {
        v->object = NULL;
        return true;
    }
    switch (p->kind) {
    case KIND_ARRAY: return (v->array = only_array(object));
    case KIND_OPERAND:
        if (object == Py_None) return raise_expected(PyExc_TypeError, "an array", object);
        return (v->array = operand_from(object, beside));
    case KIND_ARRAYS: return convert_arrays(object, false, memory, v);
    case KIND_OPERANDS: return convert_arrays(object, true, memory, v);
    case KIND_ONE_OR_MORE_ARRAYS:
        if ((v->is_one = is_array(object))) object = keep(memory, PyTuple_Pack(1, object));
        return object && convert_arrays(object, false, memory, v);
    case KIND_INTEGER:
        if (!integer_from(object, &v->integer)) return false;
        v->axis = v->integer > INT_MAX ? INT_MAX : v->integer < INT_MIN ? INT_MIN : v->integer;
        return true;
    case KIND_REAL: return (v->real = PyFloat_AsDouble(object)) != -1 || !PyErr_Occurred();
    case KIND_FLAG: return convert_flag(object, &v->flag);
    case KIND_TEXT: return convert_text(object, &v->text);
    case KIND_DTYPE: return dtype_from(object, &v->dtype);
    case KIND_SEQUENCE_OF_INTS:
        if (is_one_integer(object))
            return raise_expected(PyExc_TypeError, "a sequence of integers", object);
        return convert_ints(object, memory, v);
    case KIND_INTS: return convert_ints(object, memory, v);
    case KIND_SPREAD_INTS:
        if (PyTuple_Size(object) == 1) object = PyTuple_GetItem(object, 0);
        return convert_ints(object, memory, v);
    default: return true;
    }
}
