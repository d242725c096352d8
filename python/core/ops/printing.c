/* The print options. */
#include "table.h"

#include <structmember.h>

/* Serves both PrintOptions and the context that printoptions() returns. */
typedef struct options_object {
    PyObject base;
    int precision;
    int replaced; /* while a context is entered */
} options_object;

static PyTypeObject *options_class, *context_class;

static PyObject *new_options(PyTypeObject *class, int precision) {
    options_object *o = PyObject_New(options_object, class);
    if (o) *o = (options_object){o->base, precision, fr_print_precision()};
    return (PyObject *)o;
}

static PyObject *options_new(PyTypeObject *class, PyObject *arguments, PyObject *keywords) {
    int precision = -1;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|i:PrintOptions",
                                     (char *[]){"precision", NULL}, &precision))
        return NULL;
    return new_options(class, precision);
}

static PyObject *context_enter(PyObject *self, PyObject *unused) {
    (void)unused;
    options_object *o = (options_object *)self;
    o->replaced = fr_print_precision();
    return fr_set_print_precision(o->precision) == FR_OK ? Py_NewRef(self) : raise_error();
}

static PyObject *context_exit(PyObject *self, PyObject *exception) {
    (void)exception;
    return none_or_error(fr_set_print_precision(((options_object *)self)->replaced));
}

FUNCTION("get_printoptions() -> PrintOptions", "A copy of the options with which arrays print.") {
    return new_options(options_class, fr_print_precision());
}

FUNCTION("set_printoptions(precision: int = -1) -> None",
         "Sets the digits printed after the decimal point; -1 gives six significant digits.") {
    return none_or_error(fr_set_print_precision(v[0].axis));
}

FUNCTION("printoptions(precision: int = -1) -> PrintOptionsContext",
         "A context within which set_printoptions(precision) holds.") {
    return new_options(context_class, v[0].axis);
}

bool add_print_options(PyObject *module) {
    static PyMemberDef members[] = {{"precision", T_INT, offsetof(options_object, precision), 0,
                                     "int: Digits after the decimal point, or -1."},
                                    {0}};
    static PyMethodDef methods[] = {
        {"__enter__", context_enter, METH_NOARGS, "__enter__(self) -> PrintOptionsContext"},
        {"__exit__", context_exit, METH_VARARGS, "__exit__(self, *exception: object) -> None"},
        {0}};
    PyType_Slot options_slots[] = {
        {Py_tp_doc, "PrintOptions(precision: int = -1)\n\nHow arrays print."},
        {Py_tp_new, options_new},
        {Py_tp_dealloc, free_object},
        {Py_tp_members, members},
        {0}};
    PyType_Slot context_slots[] = {{Py_tp_doc, "What printoptions() returns."},
                                   {Py_tp_dealloc, free_object},
                                   {Py_tp_methods, methods},
                                   {0}};
    size_t size = sizeof(options_object);
    return (options_class =
                add_class(module, "ferrule.core.PrintOptions", size, 0, options_slots)) &&
           (context_class = add_class(module, "ferrule.core.PrintOptionsContext", size,
                                      Py_TPFLAGS_DISALLOW_INSTANTIATION, context_slots));
}
