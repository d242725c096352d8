/* Turns each row into a function, a method or a property, and puts that where its name says. */
#include "signature.h"

#include <string.h>

static row *rows;

void enrol(row *r) {
    r->next = rows;
    rows = r;
}

/* ---- Functions ----
 *
 * A built-in function's only context is its `self`. Each gets a module of its own for that, with
 * the signature as its state: then it prints and pickles as a plain function, not a bound method.
 */

typedef struct function_state {
    signature signature;
    PyMethodDef definition;
    PyObject *doc;
} function_state;

static PyModuleDef holder_definition = {PyModuleDef_HEAD_INIT, .m_name = "ferrule.core",
                                        .m_size = sizeof(function_state)};

static PyObject *call_function(PyObject *holder, PyObject *const *given, Py_ssize_t count,
                               PyObject *names) {
    function_state *state = PyModule_GetState(holder);
    return call_row(&state->signature, given, count, names);
}

static PyObject *new_function(PyObject *holder, PyObject *module) {
    function_state *state = PyModule_GetState(holder);
    const signature *s = &state->signature;
    state->doc = PyUnicode_FromFormat("%U%U\n--\n\n%U%U\n\n%s", s->name, s->plain, s->name,
                                      s->typed, s->row->doc);
    if (!state->doc) return NULL;
    state->definition = (PyMethodDef){
        PyUnicode_AsUTF8AndSize(s->name, NULL), (PyCFunction)(void (*)(void))call_function,
        METH_FASTCALL | METH_KEYWORDS, PyUnicode_AsUTF8AndSize(state->doc, NULL)};
    PyObject *module_name = PyModule_GetNameObject(module);
    PyObject *function =
        module_name ? PyCFunction_NewEx(&state->definition, holder, module_name) : NULL;
    Py_XDECREF(module_name);
    return function;
}

/* ---- Methods: a function that binds to the object that it is looked up on ---- */

typedef struct method {
    PyObject base;
    PyObject *function; /* lives for good, as the method does */
    const signature *signature;
} method;

static PyTypeObject *method_class;
static PyObject *bound_method_class;

static PyObject *call_method(PyObject *self, PyObject *arguments, PyObject *keywords) {
    method *m = (method *)self;
    Py_ssize_t count = PyTuple_Size(arguments);
    if (keywords || count > MAX_PARAMETERS) return PyObject_Call(m->function, arguments, keywords);
    PyObject *given[MAX_PARAMETERS];
    for (Py_ssize_t i = 0; i < count; i++) given[i] = PyTuple_GetItem(arguments, i);
    return call_row(m->signature, given, count, NULL);
}

static PyObject *bind_method(PyObject *self, PyObject *object, PyObject *class) {
    (void)class;
    PyObject *function = ((method *)self)->function;
    if (!object) return Py_NewRef(function);
    return PyObject_CallFunctionObjArgs(bound_method_class, function, object, NULL);
}

static bool make_method_class(void) {
    PyType_Slot slots[] = {{Py_tp_call, call_method}, {Py_tp_descr_get, bind_method}, {0}};
    PyType_Spec spec = {"ferrule.core.method", sizeof(method), 0,
                        Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
                            Py_TPFLAGS_DISALLOW_INSTANTIATION,
                        slots};
    PyObject *types = PyImport_ImportModule("types");
    bound_method_class = types ? PyObject_GetAttrString(types, "MethodType") : NULL;
    Py_XDECREF(types);
    return bound_method_class && (method_class = (PyTypeObject *)PyType_FromSpec(&spec));
}

static bool add_to_class(PyObject *class, const signature *s, PyObject *function) {
    PyObject *member;
    if (s->row->property) {
        member = PyObject_CallFunctionObjArgs((PyObject *)&PyProperty_Type, function, NULL);
    } else if ((member = PyType_GenericAlloc(method_class, 0))) {
        ((method *)member)->function = Py_NewRef(function);
        ((method *)member)->signature = s;
    }
    bool added = member && PyObject_SetAttr(class, s->name, member) == 0;
    Py_XDECREF(member);
    return added;
}

/* ---- Names ---- */

static bool add_name(PyObject *module, PyObject *name, PyObject *function) {
    if (!PyObject_HasAttr(module, name)) return PyObject_SetAttr(module, name, function) == 0;
    PyErr_Format(PyExc_ImportError, "%U is declared twice", name);
    return false;
}

static bool add_aliases(PyObject *module, const char *aliases, PyObject *function) {
    bool added = true;
    while (added && aliases && *aliases) {
        size_t length = strcspn(aliases, " ");
        PyObject *name = PyUnicode_FromStringAndSize(aliases, length);
        added = name && add_name(module, name, function);
        Py_XDECREF(name);
        aliases += length + (aliases[length] == ' ');
    }
    return added;
}

/* The class or module of that name, borrowed. A submodule is made when it is first named. */
static PyObject *find_owner(PyObject *core, PyObject *name) {
    if (!PyUnicode_GetLength(name)) return core;
    PyObject *owner = PyDict_GetItem(PyModule_GetDict(core), name);
    if (owner) return owner;
    PyObject *full_name = PyUnicode_FromFormat("ferrule.core.%U", name);
    owner = full_name ? PyImport_AddModuleObject(full_name) : NULL;
    Py_XDECREF(full_name);
    return owner && PyObject_SetAttr(core, name, owner) == 0 ? owner : NULL;
}

static bool place(PyObject *core, PyObject *holder, const signature *s) {
    PyObject *owner = find_owner(core, s->owner);
    if (!owner) return false;
    bool in_class = PyType_Check(owner), on_arrays = s->row->method || s->row->property;
    PyObject *function = new_function(holder, in_class ? core : owner);
    if (!function) return false;
    bool placed = in_class ? add_to_class(owner, s, function)
                           : add_name(owner, s->name, function) &&
                                 add_aliases(owner, s->row->aliases, function) &&
                                 (!on_arrays || add_to_class((PyObject *)array_class, s, function));
    Py_DECREF(function);
    return placed;
}

bool add_rows(PyObject *module) {
    if (!make_method_class()) return false;
    for (const row *r = rows; r; r = r->next) {
        PyObject *holder = PyModule_Create(&holder_definition);
        if (!holder) return false;
        signature *s = &((function_state *)PyModule_GetState(holder))->signature;
        bool added = parse_signature(r, PyModule_GetDict(module), s) && place(module, holder, s);
        Py_DECREF(holder);
        if (!added) return false;
    }
    return true;
}
