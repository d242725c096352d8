/* The buffer protocol, in both directions. Each way makes a copy. */
#include "table.h"

#include <string.h>

/* The struct module's codes. NumPy reads "l" as its int64, and "q" as another type of that size. */
static const char *const formats[FR_DTYPE_COUNT] = {
    [FR_BOOL] = "?",       [FR_UINT8] = "B",   [FR_UINT16] = "H",  [FR_UINT32] = "I",
    [FR_UINT64] = "L",     [FR_INT8] = "b",    [FR_INT16] = "h",   [FR_INT32] = "i",
    [FR_INT64] = "l",      [FR_FLOAT16] = "e", [FR_FLOAT32] = "f", [FR_FLOAT64] = "d",
    [FR_COMPLEX64] = "Zf",
};
_Static_assert(sizeof(long) == 8 && PY_LITTLE_ENDIAN, "the formats assume this");

/* ---- In ---- */

static bool read_format(foreign *source) {
    const char *format = source->view.format ? source->view.format : "B";
    source->is_swapped = *format == '>' || *format == '!';
    const char *code = format + (*format && strchr("@=<>!", *format));
    source->is_complex128 = strcmp(code, "Zd") == 0;
    int set = 0; /* the width of an integer's code varies, so the item size decides */
    if (strlen(code) == 1 && strchr("bhilqn", *code)) set = SIGNED_DTYPES;
    if (strlen(code) == 1 && strchr("BHILQN", *code)) set = UNSIGNED_DTYPES;
    if (source->is_complex128) set = 1 << FR_COMPLEX64;
    for (fr_dtype d = 0; d < FR_DTYPE_COUNT; d++) {
        bool matches = dtype_in(d, set) || (formats[d] && strcmp(code, formats[d]) == 0);
        source->dtype = d;
        if (matches && fr_dtype_size(d) << source->is_complex128 == (size_t)source->view.itemsize)
            return true;
    }
    PyErr_Format(PyExc_ValueError, "no dtype holds the buffer format '%s'", format);
    return false;
}

static void swap_bytes(char *data, size_t bytes, size_t width) {
    for (char *word = data; word < data + bytes; word += width)
        for (size_t i = 0; i < width / 2; i++) {
            char byte = word[i];
            word[i] = word[width - 1 - i];
            word[width - 1 - i] = byte;
        }
}

static void narrow_doubles(char *data, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double wide;
        memcpy(&wide, data + i * sizeof wide, sizeof wide);
        memcpy(data + i * sizeof(float), &(float){(float)wide}, sizeof(float));
    }
}

/* For data that fr_from_data cannot take as it lies. */
static fr_array *copy_through_block(const foreign *source, fr_ints shape, char order) {
    const Py_buffer *view = &source->view;
    char *block = PyMem_Malloc(view->len);
    if (!block) return (void *)PyErr_NoMemory();
    fr_array *a = NULL;
    if (PyBuffer_ToContiguous(block, view, view->len, order) == 0) {
        if (source->is_swapped)
            swap_bytes(block, view->len, view->itemsize >> (source->dtype == FR_COMPLEX64));
        if (source->is_complex128) narrow_doubles(block, view->len / sizeof(double));
        a = fr_from_data(block, shape, source->dtype);
    }
    PyMem_Free(block);
    return a;
}

fr_array *array_from_foreign(const foreign *source, fr_dtype dtype) {
    const Py_buffer *view = &source->view;
    if (view->ndim > FR_MAX_RANK)
        return (void *)PyErr_Format(PyExc_ValueError, "an array has at most %d axes, not %d",
                                    FR_MAX_RANK, view->ndim);
    bool by_rows = PyBuffer_IsContiguous(view, 'C');
    bool by_columns = !by_rows && PyBuffer_IsContiguous(view, 'F');
    int64_t lengths[FR_MAX_RANK];
    for (int i = 0; i < view->ndim; i++)
        lengths[i] = view->shape[by_columns ? view->ndim - 1 - i : i];
    fr_ints shape = {lengths, view->ndim};

    fr_array *a = (by_rows || by_columns) && !source->is_swapped && !source->is_complex128
                      ? fr_from_data(view->buf, shape, source->dtype)
                      : copy_through_block(source, shape, by_columns ? 'F' : 'C');
    if (!a) return NULL;
    if (by_columns) a = fr_transpose(a);
    if (dtype == ANY_DTYPE) dtype = source->dtype == FR_FLOAT64 ? FR_FLOAT32 : source->dtype;
    return fr_astype(a, dtype);
}

fr_array *array_from_buffer(PyObject *object, fr_dtype dtype) {
    foreign source;
    if (PyObject_GetBuffer(object, &source.view, PyBUF_RECORDS_RO) < 0) return NULL;
    fr_array *a = read_format(&source) ? array_from_foreign(&source, dtype) : NULL;
    PyBuffer_Release(&source.view);
    return a;
}

/* ---- Out ---- */

bool read_values(fr_array *a, void *destination) {
    PyThreadState *thread = PyEval_SaveThread();
    fr_status status = fr_read(a, destination, fr_nbytes(a));
    PyEval_RestoreThread(thread);
    return status == FR_OK || raise_error();
}

typedef struct exported {
    Py_ssize_t shape[FR_MAX_RANK], strides[FR_MAX_RANK];
    char data[];
} exported;

static bool describe(fr_array *a, exported *block, int flags, Py_buffer *view) {
    Py_ssize_t itemsize = fr_dtype_size(fr_dtype_of(a)), stride = itemsize;
    for (int i = fr_ndim(a) - 1; i >= 0; i--) {
        block->strides[i] = stride;
        stride *= block->shape[i] = fr_dim(a, i);
    }
    bool shaped = flags & PyBUF_ND, strided = (flags & PyBUF_STRIDES) == PyBUF_STRIDES;
    *view = (Py_buffer){
        .buf = block->data,
        .len = fr_nbytes(a),
        .itemsize = itemsize,
        .readonly = true, /* as a write would not reach the array */
        .ndim = shaped ? fr_ndim(a) : 1,
        .format = flags & PyBUF_FORMAT ? (char *)formats[fr_dtype_of(a)] : NULL,
        .shape = shaped && fr_ndim(a) ? block->shape : NULL,
        .strides = strided && fr_ndim(a) ? block->strides : NULL,
        .internal = block,
    };
    const char *problem = NULL;
    if (flags & PyBUF_WRITABLE) problem = "is read-only";
    if (flags & PyBUF_FORMAT && !view->format) problem = "has no format for bfloat16";
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && !PyBuffer_IsContiguous(view, 'F'))
        problem = "is row-major";
    if (problem) PyErr_Format(PyExc_BufferError, "an array's buffer %s", problem);
    return !problem;
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    fr_array *a = fr_retain(peek(self));
    exported *block = PyMem_Malloc(sizeof *block + fr_nbytes(a));
    if (!block) PyErr_NoMemory();
    bool done = block && describe(a, block, flags, view) && read_values(a, block->data);
    fr_release(a);
    if (!done) PyMem_Free(block);
    view->obj = done ? Py_NewRef(self) : NULL;
    return done ? 0 : -1;
}

static void release_buffer(PyObject *self, Py_buffer *view) {
    (void)self;
    PyMem_Free(view->internal);
}

const PyType_Slot buffer_slots[] = {
    {Py_bf_getbuffer, get_buffer}, {Py_bf_releasebuffer, release_buffer}, {0}};

FUNCTION("array.__array__(self, dtype: Any = None, copy: bool | None = None) -> Any",
         "A copy as a NumPy array. bfloat16, which NumPy lacks, becomes float32.") {
    if (v[2].object && !v[2].flag)
        return PyErr_Format(PyExc_ValueError, "an array cannot be handed over without a copy");
    fr_array *a = v[0].array;
    PyObject *array = wrap(fr_dtype_of(a) == FR_BFLOAT16 ? fr_astype(a, FR_FLOAT32) : a);
    PyObject *view = array ? PyMemoryView_FromObject(array) : NULL;
    PyObject *numpy = view ? PyImport_ImportModule("numpy") : NULL;
    PyObject *dtype = v[1].object ? v[1].object : Py_None;
    PyObject *result = numpy ? PyObject_CallMethod(numpy, "array", "OO", view, dtype) : NULL;
    Py_XDECREF(numpy);
    Py_XDECREF(view);
    Py_XDECREF(array);
    return result;
}
