/* The array class: making and freeing its objects, and their properties. */
#include "table.h"

#include <stdlib.h>
#include <structmember.h>

PyTypeObject *array_class;

PyObject *wrap(fr_array *a) {
    if (!a) return NULL;
    if (fr_check(a) != FR_OK) return raise_error();
    array_object *object = PyObject_New(array_object, array_class);
    if (!object) return NULL;
    object->value = fr_retain(a);
    object->weak_references = NULL;
    return &object->base;
}

PyObject *wrap_list(fr_array *const *arrays, size_t count) {
    PyObject *list = PyList_New(count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = wrap(arrays[i]);
        if (!item || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

PyObject *wrap_tuple(fr_array *const *arrays, size_t count) {
    PyObject *list = wrap_list(arrays, count), *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

bool rebind(PyObject *array, fr_array *a) {
    if (!a) return false;
    if (fr_check(a) != FR_OK) return raise_error();
    fr_assign(&((array_object *)array)->value, a);
    return true;
}

static int array_init(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"val", "dtype", NULL};
    PyObject *value, *wanted = Py_None;
    fr_dtype dtype = ANY_DTYPE;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:array", names, &value, &wanted) ||
        (wanted != Py_None && !dtype_from(wanted, &dtype)))
        return -1;
    fr_scope scope = fr_scope_open();
    bool done = rebind(self, array_from(value, dtype));
    fr_scope_close(scope, NULL);
    return done ? 0 : -1;
}

static void array_dealloc(PyObject *self) {
    if (((array_object *)self)->weak_references) PyObject_ClearWeakRefs(self);
    fr_release(peek(self));
    free_object(self);
}

static PyObject *array_repr(PyObject *self) {
    fr_array *a = fr_retain(peek(self));
    PyThreadState *thread = PyEval_SaveThread();
    char *text = fr_to_string(a);
    PyEval_RestoreThread(thread);
    PyObject *result = text ? PyUnicode_FromString(text) : raise_error();
    free(text);
    fr_release(a);
    return result;
}

/* ---- Properties. These are read too often to go through the table. ---- */

PyObject *tuple_of_ints(fr_ints ints) {
    PyObject *tuple = PyTuple_New(ints.count);
    for (int i = 0; tuple && i < ints.count; i++) {
        PyObject *item = PyLong_FromLongLong(ints.data[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

enum { SHAPE, DTYPE, NDIM, SIZE, ITEMSIZE, NBYTES };

static PyObject *get_property(PyObject *self, void *which) {
    fr_array *a = peek(self);
    switch ((intptr_t)which) {
    case DTYPE: return wrap_dtype(fr_dtype_of(a));
    case NDIM: return PyLong_FromLong(fr_ndim(a));
    case SIZE: return PyLong_FromLongLong(fr_size(a));
    case ITEMSIZE: return PyLong_FromSize_t(fr_dtype_size(fr_dtype_of(a)));
    case NBYTES: return PyLong_FromSize_t(fr_nbytes(a));
    default: break;
    }
    PyObject *shape = tuple_of_ints(fr_shape(fr_retain(a))); /* a collection may rebind `self` */
    fr_release(a);
    return shape;
}

static PyGetSetDef properties[] = {
    {"shape", get_property, NULL, "tuple[int, ...]: The length of each axis.", (void *)SHAPE},
    {"dtype", get_property, NULL, "Dtype: The type of the elements.", (void *)DTYPE},
    {"ndim", get_property, NULL, "int: The number of axes.", (void *)NDIM},
    {"size", get_property, NULL, "int: The number of elements.", (void *)SIZE},
    {"itemsize", get_property, NULL, "int: Bytes an element.", (void *)ITEMSIZE},
    {"nbytes", get_property, NULL, "int: Bytes in all.", (void *)NBYTES},
    {0},
};

/* ---- Copies share the value, which never changes ---- */

OP("array.__copy__(self)", "Another handle on the same value.") {
    return v[0].array;
}

OP("array.__deepcopy__(self, memo: object, /)", "Another handle on the same value.") {
    return v[0].array;
}

FUNCTION("array.__array_namespace__(self, api_version: str | None = None) -> Any",
         "The module ferrule.core.") {
    if (!v[1].text) return PyImport_ImportModule("ferrule.core");
    return PyErr_Format(PyExc_ValueError, "no version of the array API can be asked for");
}

/* ---- The class ---- */

bool add_array_class(PyObject *module) {
    static PyMemberDef members[] = {
        {"__weaklistoffset__", T_PYSSIZET, offsetof(array_object, weak_references), READONLY, NULL},
        {0}};
    const PyType_Slot own_slots[] = {
        {Py_tp_doc, "array(val: Any, dtype: Dtype | None = None)\n\n"
                    "A lazy array, made from a number, nested lists, a buffer or another array.\n"
                    "Without a dtype, integers give int32 if they fit, and floats float32."},
        {Py_tp_init, array_init},
        {Py_tp_dealloc, array_dealloc},
        {Py_tp_repr, array_repr},
        {Py_tp_hash, PyType_GetSlot(&PyBaseObject_Type, Py_tp_hash)},
        {Py_tp_getset, properties},
        {Py_tp_members, members},
        {0},
    };
    const PyType_Slot *parts[] = {own_slots, operator_slots, indexing_slots, buffer_slots};
    PyType_Slot slots[Py_am_send + 1] = {0}, *next = slots; /* room for one of each */
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (const PyType_Slot *slot = parts[i]; slot->slot; slot++) *next++ = *slot;
    array_class =
        add_class(module, "ferrule.core.array", sizeof(array_object), Py_TPFLAGS_BASETYPE, slots);
    if (!array_class) return false;

    /* Above NumPy's scalars, which then leave an operator to us, and below its arrays. */
    PyObject *priority = PyFloat_FromDouble(-1);
    bool added = priority && PyObject_SetAttrString((PyObject *)array_class, "__array_priority__",
                                                    priority) == 0;
    Py_XDECREF(priority);
    return added;
}
