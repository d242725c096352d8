/* Arrays from Python's numbers and nested lists. */
#include "table.h"

/* ---- Numbers ---- */

static bool is_number(PyObject *object) {
    return PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object);
}

bool is_operand(PyObject *object) {
    return is_array(object) || is_number(object) || PyObject_CheckBuffer(object);
}

/* An integer beyond int64 cannot be weak, so it needs a dtype that holds it. */
static fr_array *huge_integer(PyObject *object, fr_dtype dtype) {
    if (dtype_in(dtype, INEXACT_DTYPES)) {
        double real = PyLong_AsDouble(object);
        if (real != -1 || !PyErr_Occurred()) return fr_float(real);
    } else if (dtype == FR_UINT64) {
        uint64_t bits = PyLong_AsUnsignedLongLong(object);
        if (bits != UINT64_MAX || !PyErr_Occurred()) return fr_astype(fr_int((int64_t)bits), dtype);
    }
    PyErr_Format(PyExc_ValueError, "an integer does not fit in %s",
                 fr_dtype_name(dtype == ANY_DTYPE ? FR_INT64 : dtype));
    return NULL;
}

/* `dtype` matters only to a huge integer. */
static fr_array *weak_number(PyObject *object, fr_dtype dtype) {
    if (PyFloat_CheckExact(object)) return fr_float(PyFloat_AsDouble(object));
    if (PyBool_Check(object)) return fr_astype(fr_int(object == Py_True), FR_BOOL);
    if (PyLong_Check(object)) {
        int overflow;
        int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
        return overflow ? huge_integer(object, dtype) : fr_int(integer);
    }
    if (PyFloat_Check(object)) return fr_float(PyFloat_AsDouble(object));
    float parts[] = {(float)PyComplex_RealAsDouble(object), (float)PyComplex_ImagAsDouble(object)};
    return fr_from_data(parts, FR_NONE, FR_COMPLEX64);
}

fr_array *operand_from(PyObject *object, PyObject *beside) {
    if (is_array(object)) return value_of(object);
    if (is_number(object))
        return weak_number(object,
                           beside && is_array(beside) ? fr_dtype_of(peek(beside)) : ANY_DTYPE);
    if (!PyObject_CheckBuffer(object))
        return raise_expected(PyExc_ValueError, "an array or a number", object);
    if (PySequence_Check(object) || !PyObject_HasAttrString(object, "item"))
        return array_from_buffer(object, ANY_DTYPE);

    /* One of NumPy's scalars, which is as weak as Python's own. */
    PyObject *item = PyObject_CallMethod(object, "item", NULL);
    if (!item) return NULL;
    fr_array *a = is_number(item)
                      ? operand_from(item, beside)
                      : raise_expected(PyExc_ValueError, "an array or a number", object);
    Py_DECREF(item);
    return a;
}

/* ---- Nested lists ----
 *
 * Lists of numbers are surveyed for their shape and dtype, then copied to a block. Neither pass
 * runs Python code, so the lists hold still. Lists of anything else are stacked. */

typedef enum content { BOOLS, INTS, LONG_INTS, FLOATS, COMPLEXES, OTHERS } content;

typedef struct nest {
    int64_t shape[FR_MAX_RANK];
    int rank;
    content content; /* the widest so far */
    fr_dtype staged; /* the dtype of the block */
    char *next;      /* where the next number goes */
} nest;

static bool is_list(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

static Py_ssize_t length_of(PyObject *list) {
    return PyList_Check(list) ? PyList_Size(list) : PyTuple_Size(list);
}

static PyObject *item_at(PyObject *list, Py_ssize_t i) {
    return PyList_Check(list) ? PyList_GetItem(list, i) : PyTuple_GetItem(list, i);
}

static content content_of(PyObject *object) {
    if (PyFloat_CheckExact(object)) return FLOATS;
    if (PyBool_Check(object)) return BOOLS;
    if (PyLong_Check(object)) {
        int overflow;
        int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
        return overflow || integer != (int32_t)integer ? LONG_INTS : INTS;
    }
    return PyFloat_Check(object) ? FLOATS : PyComplex_Check(object) ? COMPLEXES : OTHERS;
}

static bool refuse_lists(const char *problem) {
    PyErr_Format(PyExc_ValueError, "array: the lists %s", problem);
    return false;
}

/* Takes the shape from the first item at each depth. */
static bool measure(PyObject *object, nest *n) {
    for (int64_t size = 1; is_list(object); object = item_at(object, 0)) {
        if (n->rank == FR_MAX_RANK) return refuse_lists("are nested deeper than an array can be");
        if (__builtin_mul_overflow(size, n->shape[n->rank++] = length_of(object), &size) ||
            size > INT64_MAX / 8)
            return refuse_lists("hold too many elements");
        if (!size) break;
    }
    return true;
}

static bool survey(PyObject *object, int depth, nest *n) {
    content found = content_of(object);
    if (found != OTHERS || !is_list(object)) {
        if (found > n->content) n->content = found;
        return found == OTHERS || depth == n->rank || refuse_lists("differ in depth");
    }
    if (depth == n->rank) return refuse_lists("differ in depth");
    if (length_of(object) != n->shape[depth]) return refuse_lists("differ in length");
    for (Py_ssize_t i = 0; i < n->shape[depth] && n->content != OTHERS; i++)
        if (!survey(item_at(object, i), depth + 1, n)) return false;
    return true;
}

static double real_part(PyObject *number) {
    return PyLong_Check(number) ? PyLong_AsDouble(number) : PyComplex_RealAsDouble(number);
}

static void store(PyObject *number, fr_dtype dtype, void *to) {
    switch (dtype) {
    case FR_BOOL: *(bool *)to = number == Py_True; break;
    case FR_INT32: *(int32_t *)to = (int32_t)PyLong_AsLongLong(number); break;
    case FR_INT64: *(int64_t *)to = PyLong_AsLongLong(number); break;
    case FR_UINT64: *(uint64_t *)to = PyLong_AsUnsignedLongLong(number); break;
    case FR_FLOAT32: *(float *)to = (float)real_part(number); break;
    case FR_FLOAT64: *(double *)to = real_part(number); break;
    default:
        ((float *)to)[0] = (float)real_part(number);
        ((float *)to)[1] = PyComplex_Check(number) ? (float)PyComplex_ImagAsDouble(number) : 0;
    }
}

static bool fill(PyObject *list, int depth, nest *n) {
    size_t step = fr_dtype_size(n->staged);
    for (Py_ssize_t i = 0; i < n->shape[depth]; i++) {
        if (depth + 1 < n->rank) {
            if (!fill(item_at(list, i), depth + 1, n)) return false;
            continue;
        }
        store(item_at(list, i), n->staged, n->next);
        n->next += step;
        if (PyErr_Occurred()) {
            PyErr_Format(PyExc_ValueError, "an integer does not fit in %s",
                         fr_dtype_name(n->staged));
            return false;
        }
    }
    return true;
}

/* A dtype that `store` knows, and that loses nothing on the way to `wanted`. */
static fr_dtype staging_dtype(content found, fr_dtype wanted) {
    static const fr_dtype natural[] = {FR_BOOL, FR_INT32, FR_INT64, FR_FLOAT32, FR_COMPLEX64};
    if (wanted == ANY_DTYPE || found == COMPLEXES) return natural[found];
    if (wanted == FR_FLOAT64) return FR_FLOAT64;
    if (dtype_in(wanted, INEXACT_DTYPES)) return FR_FLOAT32;
    if (found == FLOATS) return FR_FLOAT64;
    return found == LONG_INTS && wanted == FR_UINT64 ? FR_UINT64 : natural[found];
}

static fr_array *copy_numbers(PyObject *list, nest *n, fr_dtype dtype) {
    size_t size = 1;
    for (int i = 0; i < n->rank; i++) size *= n->shape[i];
    n->staged = staging_dtype(size ? n->content : FLOATS, dtype);
    char *block = n->next = PyMem_Malloc(size * fr_dtype_size(n->staged));
    if (!block) return (void *)PyErr_NoMemory();
    fr_ints shape = {n->shape, n->rank};
    fr_array *a = fill(list, 0, n) ? fr_from_data(block, shape, n->staged) : NULL;
    PyMem_Free(block);
    return a;
}

static fr_array *stack_items(PyObject *list, fr_dtype dtype) {
    PyObject *items = PySequence_Tuple(list);
    if (!items) return NULL;
    Py_ssize_t count = PyTuple_Size(items), done = 0;
    fr_array **parts = PyMem_Calloc(count, sizeof *parts);
    if (!parts) PyErr_NoMemory();
    if (parts && Py_EnterRecursiveCall(" in the lists of an array") == 0) {
        for (; done < count; done++) {
            fr_array *part = array_from(PyTuple_GetItem(items, done), dtype);
            if (!part) break;
            parts[done] = fr_expand_dims(part, 0);
        }
        Py_LeaveRecursiveCall();
    }
    fr_array *a = PyErr_Occurred() ? NULL : fr_concatenate(parts, count, 0);
    PyMem_Free(parts);
    Py_DECREF(items);
    return a;
}

static fr_array *from_lists(PyObject *list, fr_dtype dtype) {
    nest n = {.content = BOOLS};
    if (!measure(list, &n) || !survey(list, 0, &n)) return NULL;
    return n.content == OTHERS ? stack_items(list, dtype) : copy_numbers(list, &n, dtype);
}

/* ---- Anything ---- */

static fr_array *before_cast(PyObject *object, fr_dtype dtype) {
    if (is_array(object)) return value_of(object);
    if (is_number(object)) return weak_number(object, dtype);
    if (is_list(object)) return from_lists(object, dtype);
    if (PyObject_CheckBuffer(object)) return array_from_buffer(object, dtype);
    if (PyObject_HasAttrString(object, "__dlpack__")) return array_from_dlpack(object, dtype);
    return raise_expected(object == Py_None ? PyExc_TypeError : PyExc_ValueError,
                          "a number, a list, a buffer or an array", object);
}

fr_array *array_from(PyObject *object, fr_dtype dtype) {
    fr_array *a = before_cast(object, dtype);
    return a ? fr_astype(a, dtype == ANY_DTYPE ? fr_dtype_of(a) : dtype) : NULL;
}

OP("asarray(a: Any, dtype: Dtype | None = None, *, copy: bool | None = None)",
   "As array(a, dtype). With copy=False, anything that would need a copy is an error.") {
    PyObject *object = v[0].object ? v[0].object : Py_None;
    bool is_kept = is_array(object) && (!v[1].object || v[1].dtype == fr_dtype_of(peek(object)));
    if (v[2].object && !v[2].flag && !is_kept)
        return (void *)PyErr_Format(PyExc_ValueError, "asarray: this needs a copy");
    return array_from(object, dtype_or(v[1], ANY_DTYPE));
}
