/* a[...], len(a) and iteration: Python's subscripts, translated into keys. */
#include "core.h"

/* One for each axis, as many new axes, and an ellipsis. */
enum { MAX_KEYS = 2 * FR_MAX_RANK + 1 };

typedef struct subscript {
    fr_key keys[MAX_KEYS];
    size_t count;
    bool has_mask; /* which is evaluated */
} subscript;

static bool read_slice(PyObject *slice, fr_key *key) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) == 0) {
        *key = (fr_key){FR_KEY_SLICE, start, stop, step, NULL};
        return true;
    }
    if (PyErr_ExceptionMatches(PyExc_TypeError))
        PyErr_SetString(PyExc_ValueError, "the parts of a slice must be integers or None");
    return false;
}

static bool read_position(PyObject *object, fr_key *key) {
    *key = FR_AT(PyNumber_AsSsize_t(object, PyExc_IndexError));
    return key->start != -1 || !PyErr_Occurred();
}

static bool read_key(PyObject *object, fr_key *key) {
    if (PyLong_CheckExact(object)) return read_position(object, key);
    if (PySlice_Check(object)) return read_slice(object, key);
    if (object == Py_None || object == Py_Ellipsis) {
        *key = object == Py_None ? FR_NEW_AXIS : FR_ELLIPSIS;
        return true;
    }
    if (PyList_Check(object) || PyTuple_Check(object)) {
        *key = FR_PICK(array_from(object, ANY_DTYPE));
        if (key->array && !fr_size(key->array)) key->array = fr_astype(key->array, FR_INT32);
    } else if (is_array(object) || (PyObject_CheckBuffer(object) && PySequence_Check(object))) {
        *key = FR_PICK(array_from(object, ANY_DTYPE));
    } else if (PyIndex_Check(object) && !PyBool_Check(object)) {
        return read_position(object, key);
    } else {
        return raise_expected(PyExc_ValueError, "an integer, a slice, None, ... or an array",
                              object);
    }
    return key->array;
}

static bool read_subscript(PyObject *object, subscript *s) {
    bool several = PyTuple_Check(object);
    s->count = several ? PyTuple_Size(object) : 1;
    s->has_mask = false;
    if (s->count > MAX_KEYS) {
        PyErr_Format(PyExc_ValueError, "%zu indices are too many for any array", s->count);
        return false;
    }
    for (size_t i = 0; i < s->count; i++) {
        fr_key *key = &s->keys[i];
        if (!read_key(several ? PyTuple_GetItem(object, i) : object, key)) return false;
        s->has_mask |= key->kind == FR_KEY_ARRAY && fr_dtype_of(key->array) == FR_BOOL;
    }
    return true;
}

/* Reads, or with a `value` assigns. */
static fr_array *apply_subscript(PyObject *self, const subscript *s, fr_array *value) {
    fr_array *a = value_of(self);
    PyThreadState *thread = s->has_mask ? PyEval_SaveThread() : NULL;
    a = value ? fr_index_assign(a, s->keys, s->count, value) : fr_index(a, s->keys, s->count);
    if (thread) PyEval_RestoreThread(thread);
    return a;
}

static PyObject *get_item(PyObject *self, PyObject *object) {
    fr_scope scope = fr_scope_open();
    subscript s;
    PyObject *result = read_subscript(object, &s) ? wrap(apply_subscript(self, &s, NULL)) : NULL;
    fr_scope_close(scope, NULL);
    return result;
}

static int set_item(PyObject *self, PyObject *object, PyObject *given) {
    if (!given) {
        PyErr_SetString(PyExc_TypeError, "the elements of an array cannot be deleted");
        return -1;
    }
    fr_scope scope = fr_scope_open();
    subscript s;
    bool is_number = PyLong_Check(given) || PyFloat_Check(given);
    fr_array *value =
        is_number ? operand_from(given, self) : array_from(given, fr_dtype_of(peek(self)));
    bool done =
        value && read_subscript(object, &s) && rebind(self, apply_subscript(self, &s, value));
    fr_scope_close(scope, NULL);
    return done ? 0 : -1;
}

static Py_ssize_t length(PyObject *self) {
    if (fr_ndim(peek(self))) return fr_dim(peek(self), 0);
    PyErr_SetString(PyExc_TypeError, "an array of no axes has no length and cannot be iterated");
    return -1;
}

static PyObject *get_row(PyObject *self, Py_ssize_t position) {
    fr_scope scope = fr_scope_open();
    PyObject *result = wrap(fr_index(peek(self), FR_KEYS(FR_AT(position))));
    fr_scope_close(scope, NULL);
    return result;
}

/* Goes over the value of this moment, whatever is assigned to the object meanwhile. */
static PyObject *iterate(PyObject *self) {
    PyObject *copy = length(self) < 0 ? NULL : wrap(peek(self));
    PyObject *iterator = copy ? PySeqIter_New(copy) : NULL;
    Py_XDECREF(copy);
    return iterator;
}

const PyType_Slot indexing_slots[] = {
    {Py_mp_subscript, get_item}, {Py_mp_ass_subscript, set_item}, {Py_sq_length, length},
    {Py_sq_item, get_row},       {Py_tp_iter, iterate},           {0},
};
