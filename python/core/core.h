/* What the files of ferrule.core share: the array object, conversions and errors.
 *
 * Every entry from Python opens a scope, so an fr_array that a function here returns is borrowed
 * from that. A function that returns NULL or false has raised an exception. */
#ifndef PYTHON_CORE_H
#define PYTHON_CORE_H

#include <Python.h>

#include <ferrule/ferrule.h>

#define COUNT_OF(items) (sizeof(items) / sizeof((items)[0]))

/* ---- module.c ---- */

/* Both a ValueError and an IndexError, as MLX raises now one and now the other. */
extern PyObject *axis_error;

/* Raises this thread's latest Ferrule error, and returns NULL. */
void *raise_error(void);

/* None, or the exception for a status that is not FR_OK. */
PyObject *none_or_error(fr_status status);

/* Raises `type`, saying that `expected` was wanted and the type of `given` came. Returns NULL. */
void *raise_expected(PyObject *type, const char *expected, PyObject *given);

/* Makes a class, which lives for good, and adds it to `module`. */
PyTypeObject *add_class(PyObject *module, const char *name, size_t size, unsigned flags,
                        PyType_Slot *slots);

/* The end of a tp_dealloc. */
void free_object(PyObject *self);

/* ---- array.c ---- */

/* A handle that `a += b` and `a[i] = b` point at another value. */
typedef struct array_object {
    PyObject base;
    fr_array *value;
    PyObject *weak_references;
} array_object;

extern PyTypeObject *array_class;

static inline bool is_array(PyObject *object) {
    return PyObject_TypeCheck(object, array_class);
}

/* Good until other Python code runs, which may rebind the object. */
static inline fr_array *peek(PyObject *array) {
    return ((array_object *)array)->value;
}

/* Good until the scope closes. */
static inline fr_array *value_of(PyObject *array) {
    fr_array *a = peek(array);
    return a ? fr_scope_close(fr_scope_open(), a) : fr_reshape(NULL, FR_NONE);
}

/* A new object for `a`. An error array is raised instead, and NULL is passed on. */
PyObject *wrap(fr_array *a);
PyObject *wrap_list(fr_array *const *arrays, size_t count);
PyObject *wrap_tuple(fr_array *const *arrays, size_t count);

/* Points the object at `a`, which is checked as by wrap. */
bool rebind(PyObject *array, fr_array *a);

PyObject *tuple_of_ints(fr_ints ints);
bool add_array_class(PyObject *module);

/* ---- operators.c and indexing.c: slots of the array class, ending with a zero ---- */

extern const PyType_Slot operator_slots[], indexing_slots[];

/* ---- from_python.c ---- */

#define ANY_DTYPE FR_DTYPE_COUNT

/* Whether operand_from takes the object's type. */
bool is_operand(PyObject *object);

/* An array, a buffer, or a number, which is weak. `beside` is the other operand, or NULL: it gives
 * a dtype to an integer beyond int64. */
fr_array *operand_from(PyObject *object, PyObject *beside);

/* What array(object, dtype) holds. */
fr_array *array_from(PyObject *object, fr_dtype dtype);

/* ---- buffers.c ---- */

extern const PyType_Slot buffer_slots[];

/* Memory that belongs to another library. */
typedef struct foreign {
    Py_buffer view;
    fr_dtype dtype;
    bool is_swapped, is_complex128;
} foreign;

/* Copies it. With ANY_DTYPE, float64 becomes float32. */
fr_array *array_from_foreign(const foreign *source, fr_dtype dtype);
fr_array *array_from_buffer(PyObject *object, fr_dtype dtype);

/* fr_read of the whole array, without the GIL. */
bool read_values(fr_array *a, void *destination);

/* ---- dlpack.c ---- */

fr_array *array_from_dlpack(PyObject *object, fr_dtype dtype);

/* ---- to_python.c ---- */

/* The Python number in an array of one element. */
PyObject *item_of(PyObject *array);

/* ---- constants.c ---- */

/* One of a fixed set of named objects, such as float32 or cpu. */
typedef struct constant {
    PyObject base;
    int code;
    const char *prefix, *name;
} constant;

/* `members` may be NULL. */
PyTypeObject *add_constant_class(PyObject *module, const char *name, const char *doc,
                                 PyGetSetDef *members);

/* Adds a constant, which lives for good, to `module` and `class`. It prints as prefix.name. */
PyObject *add_constant(PyObject *module, PyTypeObject *class, const char *prefix, const char *name,
                       int code);

static inline int code_of(PyObject *object) {
    return ((constant *)object)->code;
}

/* ---- dtypes.c ---- */

/* Sets of dtypes, with a bit for each. */
enum {
    UNSIGNED_DTYPES = 1 << FR_UINT8 | 1 << FR_UINT16 | 1 << FR_UINT32 | 1 << FR_UINT64,
    SIGNED_DTYPES = 1 << FR_INT8 | 1 << FR_INT16 | 1 << FR_INT32 | 1 << FR_INT64,
    INTEGER_DTYPES = UNSIGNED_DTYPES | SIGNED_DTYPES,
    FLOAT_DTYPES = 1 << FR_FLOAT16 | 1 << FR_BFLOAT16 | 1 << FR_FLOAT32 | 1 << FR_FLOAT64,
    INEXACT_DTYPES = FLOAT_DTYPES | 1 << FR_COMPLEX64,
    NUMBER_DTYPES = INTEGER_DTYPES | INEXACT_DTYPES,
};

static inline bool dtype_in(fr_dtype dtype, int set) {
    return set >> dtype & 1;
}

/* A new reference. */
PyObject *wrap_dtype(fr_dtype dtype);
bool dtype_from(PyObject *object, fr_dtype *dtype);
bool add_dtypes(PyObject *module);

/* ---- streams.c ---- */

/* The stream that a Stream, a Device or a DeviceType stands for. */
fr_stream *stream_from(PyObject *object);
bool add_streams(PyObject *module);

/* ---- ops/files.c and ops/printing.c ---- */

bool add_load_error(PyObject *module);
bool add_print_options(PyObject *module);

/* ---- table.c ---- */

bool add_rows(PyObject *module);

/* ---- arguments.c ---- */

bool integer_from(PyObject *object, int64_t *value);

/* Reads one integer or a sequence of them into `room`. */
bool ints_from(PyObject *object, int64_t room[FR_MAX_RANK], fr_ints *ints);

#endif
