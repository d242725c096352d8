/* The module ferrule.core, and how Ferrule's errors become exceptions. */
#include "core.h"

#include <math.h>

PyObject *axis_error;

static PyObject *exception_for(fr_status status) {
    switch (status) {
    case FR_ERROR_VALUE: return PyExc_ValueError;
    case FR_ERROR_INDEX: return PyExc_IndexError;
    case FR_ERROR_MEMORY: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
    }
}

void *raise_error(void) {
    return PyErr_Format(exception_for(fr_last_status()), "%s", fr_last_error());
}

PyObject *none_or_error(fr_status status) {
    return status == FR_OK ? Py_NewRef(Py_None) : raise_error();
}

void *raise_expected(PyObject *type, const char *expected, PyObject *given) {
    PyObject *name = PyType_GetName(Py_TYPE(given));
    if (name) PyErr_Format(type, "expected %s, not %U", expected, name);
    Py_XDECREF(name);
    return NULL;
}

PyTypeObject *add_class(PyObject *module, const char *name, size_t size, unsigned flags,
                        PyType_Slot *slots) {
    PyObject *class = PyType_FromSpec(&(PyType_Spec){name, (int)size, 0, flags, slots});
    if (class && PyModule_AddType(module, (PyTypeObject *)class) < 0) Py_CLEAR(class);
    return (PyTypeObject *)class;
}

void free_object(PyObject *self) {
    PyTypeObject *class = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(class, Py_tp_free))(self);
    Py_DECREF(class);
}

static bool add_axis_error(PyObject *module) {
    PyObject *bases = PyTuple_Pack(2, PyExc_ValueError, PyExc_IndexError);
    if (!bases) return false;
    axis_error = PyErr_NewExceptionWithDoc("ferrule.core.AxisError", "An axis is out of range.",
                                           bases, NULL);
    Py_DECREF(bases);
    return PyModule_AddObjectRef(module, "AxisError", axis_error) == 0;
}

static bool add_numbers(PyObject *module) {
    static const struct {
        const char *name;
        double value;
    } numbers[] = {{"e", M_E},
                   {"euler_gamma", 0.57721566490153286},
                   {"inf", INFINITY},
                   {"nan", NAN},
                   {"pi", M_PI}};
    bool added = true;
    for (size_t i = 0; added && i < COUNT_OF(numbers); i++) {
        PyObject *number = PyFloat_FromDouble(numbers[i].value);
        added = PyModule_AddObjectRef(module, numbers[i].name, number) == 0;
        Py_XDECREF(number);
    }
    return added;
}

PyMODINIT_FUNC PyInit_core(void) {
    static PyModuleDef definition = {
        PyModuleDef_HEAD_INIT, .m_name = "ferrule.core", .m_size = -1,
        .m_doc = "Lazy arrays, fused into CPU and GPU kernels when they are evaluated."};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "__version__", FR_VERSION) == 0 &&
        PyModule_AddObjectRef(module, "newaxis", Py_None) == 0 && add_numbers(module) &&
        add_axis_error(module) && add_dtypes(module) && add_streams(module) &&
        add_load_error(module) && add_print_options(module) && add_array_class(module) &&
        add_rows(module))
        return module;
    Py_XDECREF(module);
    return NULL;
}
