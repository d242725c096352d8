/* Exchange through DLPack 1.x and its unversioned forerunner. Each way makes a copy, on the host.
 */
#include "table.h"

#include <stdlib.h>

/* ---- The layouts that the standard fixes ---- */

enum { DL_CPU = 1 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };
enum { DL_IS_COPIED = 1 << 1 };

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* strides count elements; NULL means row-major */
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_managed {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_managed *);
} dl_managed;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* A consumer that takes over a capsule renames it. We only copy, and leave it to its destructor. */
static const char plain_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static uint8_t code_for(fr_dtype dtype) {
    if (dtype_in(dtype, INTEGER_DTYPES)) return dtype_in(dtype, SIGNED_DTYPES) ? DL_INT : DL_UINT;
    if (dtype_in(dtype, FLOAT_DTYPES)) return dtype == FR_BFLOAT16 ? DL_BFLOAT : DL_FLOAT;
    return dtype == FR_BOOL ? DL_BOOL : DL_COMPLEX;
}

/* ---- Out ---- */

typedef struct exported {
    union {
        dl_managed plain;
        dl_versioned versioned;
    };
    int64_t shape[FR_MAX_RANK], strides[FR_MAX_RANK];
    _Alignas(256) char data[];
} exported;

static void delete_plain(dl_managed *self) {
    free(self);
}

static void delete_versioned(dl_versioned *self) {
    free(self);
}

static void delete_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, plain_name) || PyCapsule_IsValid(capsule, versioned_name))
        free(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static PyObject *new_capsule(fr_array *a, bool is_versioned) {
    exported *block = NULL;
    if (posix_memalign((void **)&block, _Alignof(exported), sizeof *block + fr_nbytes(a)))
        return PyErr_NoMemory();
    int64_t stride = 1;
    for (int i = fr_ndim(a) - 1; i >= 0; i--) {
        block->strides[i] = stride;
        stride *= block->shape[i] = fr_dim(a, i);
    }
    dl_tensor tensor = {.data = block->data,
                        .device_type = DL_CPU,
                        .ndim = fr_ndim(a),
                        .code = code_for(fr_dtype_of(a)),
                        .bits = 8 * fr_dtype_size(fr_dtype_of(a)),
                        .lanes = 1,
                        .shape = block->shape,
                        .strides = block->strides};
    if (is_versioned)
        block->versioned = (dl_versioned){1, 0, NULL, delete_versioned, DL_IS_COPIED, tensor};
    else
        block->plain = (dl_managed){tensor, NULL, delete_plain};
    PyObject *capsule = NULL;
    if (read_values(a, block->data))
        capsule = PyCapsule_New(block, is_versioned ? versioned_name : plain_name, delete_unused);
    if (!capsule) free(block);
    return capsule;
}

FUNCTION("array.__dlpack__(self, *, stream: Any = None, max_version: Sequence[int] | None = None, "
         "dl_device: Sequence[int] | None = None, copy: bool | None = None) -> Any",
         "A DLPack capsule that holds a copy in the host's memory.") {
    fr_ints version = v[2].ints, device = v[3].ints;
    if (device.count && device.data[0] != DL_CPU)
        return PyErr_Format(PyExc_BufferError, "an array can be exported only to the CPU");
    if (v[4].object && !v[4].flag)
        return PyErr_Format(PyExc_BufferError, "an array cannot be exported without a copy");
    return new_capsule(v[0].array, version.count && version.data[0] >= 1);
}

FUNCTION("array.__dlpack_device__(self) -> tuple[int, int]", "The CPU, where exports lie.") {
    return Py_BuildValue("ii", DL_CPU, 0);
}

/* ---- In ---- */

static bool find_dtype(const dl_tensor *t, foreign *source) {
    source->is_complex128 = t->code == DL_COMPLEX && t->bits == 128;
    for (source->dtype = 0; t->lanes == 1 && source->dtype < FR_DTYPE_COUNT; source->dtype++)
        if (code_for(source->dtype) == t->code &&
            8 * fr_dtype_size(source->dtype) << source->is_complex128 == t->bits)
            return true;
    return false;
}

static fr_array *copy_tensor(const dl_tensor *t, fr_dtype dtype) {
    foreign source = {0};
    const char *problem = NULL;
    if (t->device_type != DL_CPU) problem = "is not on the CPU";
    if (t->ndim < 0 || t->ndim > FR_MAX_RANK) problem = "has too many axes";
    if (!find_dtype(t, &source)) problem = "has a type that is no dtype";
    if (problem) return (void *)PyErr_Format(PyExc_ValueError, "the DLPack tensor %s", problem);

    Py_ssize_t shape[FR_MAX_RANK], strides[FR_MAX_RANK], itemsize = t->bits / 8, bytes = itemsize;
    for (int i = t->ndim - 1; i >= 0; i--) {
        strides[i] = t->strides ? t->strides[i] * itemsize : bytes;
        shape[i] = t->shape[i];
        if (__builtin_mul_overflow(bytes, shape[i], &bytes)) return (void *)PyErr_NoMemory();
    }
    source.view = (Py_buffer){.buf = t->data ? (char *)t->data + t->byte_offset : NULL,
                              .len = bytes,
                              .itemsize = itemsize,
                              .ndim = t->ndim,
                              .format = "B", /* only the item size is read */
                              .shape = shape,
                              .strides = strides};
    return array_from_foreign(&source, dtype);
}

/* Asks for version 1, which a producer that is older refuses with TypeError. */
static PyObject *ask_for_capsule(PyObject *object) {
    PyObject *method = PyObject_GetAttrString(object, "__dlpack__");
    PyObject *nothing = method ? PyTuple_New(0) : NULL;
    PyObject *keywords = nothing ? Py_BuildValue("{s(ii)}", "max_version", 1, 0) : NULL;
    PyObject *capsule = keywords ? PyObject_Call(method, nothing, keywords) : NULL;
    if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        capsule = PyObject_CallNoArgs(method);
    }
    Py_XDECREF(keywords);
    Py_XDECREF(nothing);
    Py_XDECREF(method);
    return capsule;
}

fr_array *array_from_dlpack(PyObject *object, fr_dtype dtype) {
    PyObject *capsule = ask_for_capsule(object);
    if (!capsule) return NULL;
    const dl_tensor *tensor = NULL;
    if (PyCapsule_IsValid(capsule, plain_name)) {
        tensor = &((dl_managed *)PyCapsule_GetPointer(capsule, plain_name))->tensor;
    } else if (PyCapsule_IsValid(capsule, versioned_name)) {
        const dl_versioned *versioned = PyCapsule_GetPointer(capsule, versioned_name);
        if (versioned->major == 1) tensor = &versioned->tensor;
    }
    if (!tensor) PyErr_SetString(PyExc_ValueError, "__dlpack__ gave no tensor of DLPack 0 or 1");
    fr_array *a = tensor ? copy_tensor(tensor, dtype) : NULL;
    Py_DECREF(capsule);
    return a;
}

OP("from_dlpack(x: Any, /, *, copy: bool | None = None)",
   "A copy of another library's array on the CPU. As in array(), float64 becomes float32.") {
    PyObject *object = v[0].object ? v[0].object : Py_None;
    if (is_array(object)) return value_of(object);
    if (!PyObject_HasAttrString(object, "__dlpack__"))
        return raise_expected(PyExc_TypeError, "an object with __dlpack__", object);
    if (v[1].object && !v[1].flag)
        return (void *)PyErr_Format(PyExc_ValueError, "from_dlpack: this needs a copy");
    return array_from_dlpack(object, ANY_DTYPE);
}
