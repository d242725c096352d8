/* Dtypes, their categories and their limits. */
#include "table.h"

#include <float.h>
#include <structmember.h>

static PyTypeObject *dtype_class, *category_class;
static PyObject *dtypes[FR_DTYPE_COUNT];

PyObject *wrap_dtype(fr_dtype dtype) {
    return Py_NewRef(dtypes[dtype]);
}

bool dtype_from(PyObject *object, fr_dtype *dtype) {
    if (!Py_IS_TYPE(object, dtype_class)) return raise_expected(PyExc_TypeError, "a Dtype", object);
    *dtype = code_of(object);
    return true;
}

static PyObject *dtype_size(PyObject *self, void *unused) {
    (void)unused;
    return PyLong_FromSize_t(fr_dtype_size(code_of(self)));
}

/* ---- Questions ---- */

/* The dtypes that a dtype or a category stands for, or 0. */
static int set_from(PyObject *object) {
    if (object && Py_IS_TYPE(object, dtype_class)) return 1 << code_of(object);
    if (object && Py_IS_TYPE(object, category_class)) return code_of(object);
    raise_expected(PyExc_ValueError, "a Dtype or a DtypeCategory", object ? object : Py_None);
    return 0;
}

FUNCTION("issubdtype(arg1: Dtype | DtypeCategory, arg2: Dtype | DtypeCategory) -> bool",
         "Whether `arg1` is `arg2`, or lies within that category.") {
    int inner = set_from(v[0].object), outer = inner ? set_from(v[1].object) : 0;
    if (!outer) return NULL;
    if (Py_IS_TYPE(v[1].object, dtype_class)) return PyBool_FromLong(v[0].object == v[1].object);
    return PyBool_FromLong((inner & outer) == inner);
}

static int set_from_kind(PyObject *kind) {
    static const struct {
        const char *name;
        int set;
    } kinds[] = {{"bool", 1 << FR_BOOL},
                 {"signed integer", SIGNED_DTYPES},
                 {"unsigned integer", UNSIGNED_DTYPES},
                 {"integral", INTEGER_DTYPES},
                 {"real floating", FLOAT_DTYPES},
                 {"complex floating", 1 << FR_COMPLEX64},
                 {"numeric", NUMBER_DTYPES}};
    if (!kind || !PyUnicode_Check(kind)) return set_from(kind);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (PyUnicode_CompareWithASCIIString(kind, kinds[i].name) == 0) return kinds[i].set;
    PyErr_Format(PyExc_ValueError, "isdtype: %R is no kind of dtype", kind);
    return 0;
}

FUNCTION("isdtype(dtype: Dtype, kind: Dtype | str | tuple[Dtype | str, ...]) -> bool",
         "Whether `dtype` is of one of these kinds: a dtype, 'bool', 'signed integer',\n"
         "'unsigned integer', 'integral', 'real floating', 'complex floating' or 'numeric'.") {
    PyObject *kinds = v[1].object;
    bool several = kinds && PyTuple_Check(kinds), found = false;
    for (Py_ssize_t i = 0; i < (several ? PyTuple_Size(kinds) : 1); i++) {
        int set = set_from_kind(several ? PyTuple_GetItem(kinds, i) : kinds);
        if (!set) return NULL;
        found |= dtype_in(v[0].dtype, set);
    }
    return PyBool_FromLong(found);
}

static bool dtype_of_either(PyObject *object, fr_dtype *dtype) {
    if (!object) object = Py_None;
    if (!is_array(object) && !Py_IS_TYPE(object, dtype_class))
        return raise_expected(PyExc_ValueError, "an array or a Dtype", object);
    *dtype = is_array(object) ? fr_dtype_of(peek(object)) : (fr_dtype)code_of(object);
    return true;
}

FUNCTION("result_type(*arrays_and_dtypes: array | Dtype) -> Dtype",
         "The dtype in which these would combine.") {
    Py_ssize_t count = PyTuple_Size(v[0].object);
    if (!count) return PyErr_Format(PyExc_ValueError, "result_type: there are no arguments");
    fr_dtype result = FR_BOOL, next = FR_BOOL;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!dtype_of_either(PyTuple_GetItem(v[0].object, i), &next)) return NULL;
        result = fr_promote_types(result, next);
    }
    return wrap_dtype(result);
}

FUNCTION("can_cast(from_: array | Dtype, to: Dtype) -> bool",
         "Whether `from_` combined with `to` gives `to`.") {
    fr_dtype from = FR_BOOL;
    if (!dtype_of_either(v[0].object, &from)) return NULL;
    return PyBool_FromLong(fr_promote_types(from, v[1].dtype) == v[1].dtype);
}

/* ---- finfo and iinfo ---- */

typedef struct limits {
    PyObject base;
    PyObject *dtype; /* borrowed */
    int bits;
    double min, max, eps, smallest_normal;
    long long least;
    unsigned long long greatest;
} limits;

static limits *new_limits(PyTypeObject *class, PyObject *arguments, PyObject *keywords, int set) {
    PyObject *object;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O", (char *[]){"dtype", NULL}, &object))
        return NULL;
    fr_dtype dtype = FR_BOOL;
    if (is_array(object) ? !dtype_of_either(object, &dtype) : !dtype_from(object, &dtype))
        return NULL;
    if (!dtype_in(dtype, set)) {
        PyErr_Format(PyExc_ValueError, "%s is not %s dtype", fr_dtype_name(dtype),
                     set == INTEGER_DTYPES ? "an integer" : "a floating-point");
        return NULL;
    }
    limits *l = (limits *)PyType_GenericAlloc(class, 0);
    if (!l) return NULL;
    if (dtype == FR_COMPLEX64) dtype = FR_FLOAT32;
    l->dtype = dtypes[dtype];
    l->bits = 8 * (int)fr_dtype_size(dtype);
    return l;
}

static PyObject *finfo_new(PyTypeObject *class, PyObject *arguments, PyObject *keywords) {
    static const limits known[FR_DTYPE_COUNT] = {
        [FR_FLOAT16] = {.max = 0x1.ffcp15, .eps = 0x1p-10, .smallest_normal = 0x1p-14},
        [FR_BFLOAT16] = {.max = 0x1.fep127, .eps = 0x1p-7, .smallest_normal = FLT_MIN},
        [FR_FLOAT32] = {.max = FLT_MAX, .eps = FLT_EPSILON, .smallest_normal = FLT_MIN},
        [FR_FLOAT64] = {.max = DBL_MAX, .eps = DBL_EPSILON, .smallest_normal = DBL_MIN},
    };
    limits *l = new_limits(class, arguments, keywords, INEXACT_DTYPES);
    if (!l) return NULL;
    const limits *k = &known[code_of(l->dtype)];
    l->min = -k->max;
    l->max = k->max;
    l->eps = k->eps;
    l->smallest_normal = k->smallest_normal;
    return &l->base;
}

static PyObject *iinfo_new(PyTypeObject *class, PyObject *arguments, PyObject *keywords) {
    limits *l = new_limits(class, arguments, keywords, INTEGER_DTYPES);
    if (!l) return NULL;
    bool is_signed = dtype_in(code_of(l->dtype), SIGNED_DTYPES);
    l->greatest = UINT64_MAX >> (64 - l->bits + is_signed);
    l->least = is_signed ? -(long long)l->greatest - 1 : 0;
    return &l->base;
}

static PyObject *limits_repr(PyObject *self) {
    const limits *l = (limits *)self;
    const char *name = fr_dtype_name(code_of(l->dtype));
    char text[128];
    if (l->greatest)
        snprintf(text, sizeof text, "iinfo(min=%lld, max=%llu, dtype=%s)", l->least, l->greatest,
                 name);
    else
        snprintf(text, sizeof text, "finfo(min=%g, max=%g, dtype=%s)", l->min, l->max, name);
    return PyUnicode_FromString(text);
}

static PyMemberDef finfo_members[] = {
    {"dtype", T_OBJECT, offsetof(limits, dtype), READONLY, "Dtype: The dtype described."},
    {"bits", T_INT, offsetof(limits, bits), READONLY, "int: Its width."},
    {"min", T_DOUBLE, offsetof(limits, min), READONLY, "float: The least finite value."},
    {"max", T_DOUBLE, offsetof(limits, max), READONLY, "float: The greatest finite value."},
    {"eps", T_DOUBLE, offsetof(limits, eps), READONLY, "float: The step from 1 to the next value."},
    {"smallest_normal", T_DOUBLE, offsetof(limits, smallest_normal), READONLY,
     "float: The least positive value with full precision."},
    {0},
};

static PyMemberDef iinfo_members[] = {
    {"dtype", T_OBJECT, offsetof(limits, dtype), READONLY, "Dtype: The dtype described."},
    {"bits", T_INT, offsetof(limits, bits), READONLY, "int: Its width."},
    {"min", T_LONGLONG, offsetof(limits, least), READONLY, "int: The least value."},
    {"max", T_ULONGLONG, offsetof(limits, greatest), READONLY, "int: The greatest value."},
    {0},
};

static bool add_limits(PyObject *module, const char *name, char *doc, newfunc make,
                       PyMemberDef *members) {
    PyType_Slot slots[] = {{Py_tp_doc, doc},
                           {Py_tp_new, make},
                           {Py_tp_repr, limits_repr},
                           {Py_tp_members, members},
                           {0}};
    return add_class(module, name, sizeof(limits), 0, slots);
}

/* ---- The module's names ---- */

static bool add_categories(PyObject *module) {
    static const struct {
        const char *name;
        int set;
    } categories[] = {{"generic", NUMBER_DTYPES | 1 << FR_BOOL},
                      {"number", NUMBER_DTYPES},
                      {"integer", INTEGER_DTYPES},
                      {"signedinteger", SIGNED_DTYPES},
                      {"unsignedinteger", UNSIGNED_DTYPES},
                      {"inexact", INEXACT_DTYPES},
                      {"floating", FLOAT_DTYPES},
                      {"complexfloating", 1 << FR_COMPLEX64}};
    bool added = (category_class = add_constant_class(module, "ferrule.core.DtypeCategory",
                                                      "A set of dtypes, for issubdtype.", NULL));
    for (size_t i = 0; added && i < COUNT_OF(categories); i++)
        added = add_constant(module, category_class, "DtypeCategory", categories[i].name,
                             categories[i].set);
    return added;
}

bool add_dtypes(PyObject *module) {
    static PyGetSetDef members[] = {{"size", dtype_size, NULL, "int: Bytes an element.", NULL},
                                    {0}};
    bool added = (dtype_class = add_constant_class(module, "ferrule.core.Dtype",
                                                   "The type of an array's elements.", members));
    for (int d = 0; added && d < FR_DTYPE_COUNT; d++)
        added =
            (dtypes[d] = add_constant(module, dtype_class, "ferrule.core", fr_dtype_name(d), d));
    return added && add_categories(module) &&
           add_limits(module, "ferrule.core.finfo",
                      "finfo(dtype: Dtype | array)\n\nThe limits of a floating-point dtype.",
                      finfo_new, finfo_members) &&
           add_limits(module, "ferrule.core.iinfo",
                      "iinfo(dtype: Dtype | array)\n\nThe limits of an integer dtype.", iinfo_new,
                      iinfo_members);
}
