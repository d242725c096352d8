/* Fixed sets of named objects: dtypes, their categories, and types of device. */
#include "core.h"

#include <string.h>

/* `bool` would hide Python's own. */
static const char *attribute_name(const constant *c) {
    return strcmp(c->name, "bool") == 0 ? "bool_" : c->name;
}

static PyObject *constant_repr(PyObject *self) {
    return PyUnicode_FromFormat("%s.%s", ((constant *)self)->prefix, ((constant *)self)->name);
}

/* A name tells pickle and copy that this is a global of the module. */
static PyObject *constant_reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return PyUnicode_FromString(attribute_name((constant *)self));
}

PyTypeObject *add_constant_class(PyObject *module, const char *name, const char *doc,
                                 PyGetSetDef *members) {
    static PyMethodDef methods[] = {{"__reduce__", constant_reduce, METH_NOARGS, NULL}, {0}};
    PyType_Slot slots[] = {{Py_tp_doc, (void *)doc},
                           {Py_tp_repr, constant_repr},
                           {Py_tp_methods, methods},
                           {members ? Py_tp_getset : 0, members},
                           {0}};
    return add_class(module, name, sizeof(constant), Py_TPFLAGS_DISALLOW_INSTANTIATION, slots);
}

PyObject *add_constant(PyObject *module, PyTypeObject *class, const char *prefix, const char *name,
                       int code) {
    constant *c = (constant *)PyType_GenericAlloc(class, 0);
    if (!c) return NULL;
    *c = (constant){c->base, code, prefix, name};
    if (PyModule_AddObjectRef(module, attribute_name(c), &c->base) == 0 &&
        PyObject_SetAttrString((PyObject *)class, attribute_name(c), &c->base) == 0)
        return &c->base;
    Py_DECREF(&c->base);
    return NULL;
}
