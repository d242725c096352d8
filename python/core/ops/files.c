/* load and the save functions, for paths and for binary file objects. */
#include "table.h"

#include <ferrule/io.h>

#include <errno.h>
#include <string.h>

enum { WRITE_BYTES = 1 << 20 };

static const char *const format_names[] = {[FR_SAFETENSORS] = "safetensors",
                                           [FR_NPY] = "npy",
                                           [FR_NPZ] = "npz",
                                           [FR_NPZ_COMPRESSED] = "npz"};

/* MLX raises RuntimeError for some bad files and ValueError for others. This is both. */
static PyObject *load_error;

bool add_load_error(PyObject *module) {
    PyObject *bases = PyTuple_Pack(2, PyExc_RuntimeError, PyExc_ValueError);
    if (bases)
        load_error = PyErr_NewExceptionWithDoc(
            "ferrule.core.LoadError", "A file is missing, damaged or unsupported.", bases, NULL);
    Py_XDECREF(bases);
    return PyModule_AddObjectRef(module, "LoadError", load_error) == 0;
}

static bool is_path(PyObject *object) {
    return PyUnicode_Check(object) || PyBytes_Check(object) ||
           PyObject_HasAttrString(object, "__fspath__");
}

/* Sets `*path` to new bytes, or leaves it NULL for a file object that has `method`. */
static bool path_from(PyObject *file, const char *method, PyObject **path) {
    if (file && is_path(file)) return PyUnicode_FSConverter(file, path);
    if (file && PyObject_HasAttrString(file, method) && !PyObject_HasAttrString(file, "encoding"))
        return true;
    return raise_expected(PyExc_ValueError, "a path or a binary file", file ? file : Py_None);
}

static const char *extension_of(PyObject *path) {
    const char *dot = strrchr(PyBytes_AsString(path), '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

/* ---- Loading ---- */

static bool format_named(const char *name, fr_format *format) {
    for (*format = 0; *format < COUNT_OF(format_names); ++*format)
        if (strcmp(name, format_names[*format]) == 0) return true;
    if (!*name) return PyErr_Format(PyExc_ValueError, "load: with no extension, give the format");
    return PyErr_Format(PyExc_ValueError, "load: the format %s is not npy, npz or safetensors",
                        name);
}

static bool infer_format(PyObject *file, fr_format *format) {
    bool has_name = !is_path(file) && PyObject_HasAttrString(file, "name");
    PyObject *name = has_name ? PyObject_GetAttrString(file, "name") : Py_NewRef(file);
    PyObject *path = NULL;
    bool found = name && (!is_path(name) || PyUnicode_FSConverter(name, &path)) &&
                 format_named(path ? extension_of(path) : "", format);
    Py_XDECREF(name);
    Py_XDECREF(path);
    return found;
}

static fr_checkpoint *checked(fr_checkpoint *c) {
    if (c) return c;
    if (fr_last_status() == FR_ERROR_MEMORY) return raise_error();
    return (void *)PyErr_Format(load_error, "%s", fr_last_error());
}

static fr_checkpoint *open_path(PyObject *path, fr_format format) {
    const char *text = PyBytes_AsString(path);
    PyThreadState *thread = PyEval_SaveThread();
    fr_checkpoint *c = fr_checkpoint_open_as(text, format);
    PyEval_RestoreThread(thread);
    return checked(c);
}

/* Reads at once, as the object may soon be closed, and leaves it just after what was used. */
static fr_checkpoint *open_object(PyObject *file, fr_format format) {
    PyObject *data = PyObject_CallMethod(file, "read", NULL);
    char *bytes;
    Py_ssize_t size = 0;
    size_t used = 0;
    fr_checkpoint *c = data && PyBytes_AsStringAndSize(data, &bytes, &size) == 0
                           ? checked(fr_checkpoint_from_bytes(bytes, size, format, &used))
                           : NULL;
    Py_XDECREF(data);
    if (!c || used == (size_t)size) return c;
    PyObject *moved = PyObject_CallMethod(file, "seek", "ni", (Py_ssize_t)used - size, SEEK_CUR);
    if (!moved) fr_checkpoint_close(c);
    Py_XDECREF(moved);
    return moved ? c : NULL;
}

/* Takes over `value`, which may be NULL, and clears `*dict` on failure. */
static void put(PyObject **dict, const char *name, PyObject *value) {
    PyObject *key = value ? PyUnicode_FromString(name) : NULL;
    if (!key || PyDict_SetItem(*dict, key, value) < 0) Py_CLEAR(*dict);
    Py_XDECREF(key);
    Py_XDECREF(value);
}

static PyObject *arrays_of(const fr_checkpoint *c) {
    PyObject *dict = PyDict_New();
    const char *name;
    for (size_t i = 0; dict && (name = fr_checkpoint_name(c, i)); i++)
        put(&dict, name, wrap(fr_checkpoint_get(c, name)));
    return dict;
}

static PyObject *metadata_of(const fr_checkpoint *c) {
    PyObject *dict = PyDict_New();
    const fr_metadata *m;
    for (size_t i = 0; dict && (m = fr_checkpoint_metadata(c, i)); i++)
        put(&dict, m->key, PyUnicode_FromStringAndSize(m->value, (Py_ssize_t)m->value_bytes));
    return dict;
}

static PyObject *load(PyObject *file, PyObject *path, const char *name, bool with_metadata) {
    fr_format format;
    if (!(name ? format_named(name, &format) : infer_format(file, &format))) return NULL;
    if (with_metadata && format != FR_SAFETENSORS)
        return PyErr_Format(PyExc_ValueError, "load: %s has no metadata", format_names[format]);
    fr_checkpoint *c = path ? open_path(path, format) : open_object(file, format);
    if (!c) return NULL;
    PyObject *result = format == FR_NPY ? wrap(fr_checkpoint_get(c, "")) : arrays_of(c);
    if (result && with_metadata) result = Py_BuildValue("NN", result, metadata_of(c));
    fr_checkpoint_close(c);
    return result;
}

#define FILE_PARAMETER "file: IO[bytes] | str | os.PathLike[str]"

FUNCTION("load(" FILE_PARAMETER ", /, format: str | None = None, return_metadata: bool = False, *, "
         "stream) -> Any",
         "The array in an npy file, or a dict of those in an npz or safetensors file.\n\n"
         "`format` defaults to the file's extension. With `return_metadata`, a safetensors file\n"
         "gives (arrays, metadata). The arrays of a path are read when they are first needed.") {
    PyObject *path = NULL;
    if (!path_from(v[0].object, "read", &path)) return NULL;
    PyObject *result = load(v[0].object, path, v[1].text, v[2].flag);
    Py_XDECREF(path);
    return result;
}

/* ---- A file object as a FILE. An exception stays pending, and stops all later calls. ---- */

/* The count that a method returned, `otherwise` if that is None, or -1. */
static int64_t count_from(PyObject *result, int64_t otherwise) {
    int64_t count = !result ? -1 : result == Py_None ? otherwise : PyLong_AsLongLong(result);
    Py_XDECREF(result);
    return count;
}

static ssize_t write_object(void *file, const char *data, size_t size) {
    PyGILState_STATE state = PyGILState_Ensure();
    size_t done = 0;
    while (done < size && !PyErr_Occurred()) {
        Py_ssize_t part = (Py_ssize_t)Py_MIN(size - done, WRITE_BYTES);
        int64_t taken =
            count_from(PyObject_CallMethod(file, "write", "y#", data + done, part), part);
        if (taken <= 0 || taken > part) break;
        done += taken;
    }
    PyGILState_Release(state);
    if (done < size) errno = EIO;
    return (ssize_t)done;
}

static int seek_object(void *file, off64_t *position, int whence) {
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred() && (*position || whence != SEEK_CUR))
        count_from(PyObject_CallMethod(file, "seek", "Li", (long long)*position, whence), 0);
    *position = PyErr_Occurred() ? -1 : count_from(PyObject_CallMethod(file, "tell", NULL), -1);
    PyGILState_Release(state);
    return *position < 0 ? -1 : 0;
}

/* ---- Saving ---- */

static PyObject *save_to_object(PyObject *object, fr_contents contents) {
    cookie_io_functions_t functions = {.write = write_object, .seek = seek_object};
    FILE *file = fopencookie(object, "w", functions);
    if (!file) return PyErr_NoMemory();
    PyThreadState *thread = PyEval_SaveThread();
    fr_status status = fr_write_contents(file, contents);
    fclose(file);
    PyEval_RestoreThread(thread);
    return PyErr_Occurred() ? NULL : none_or_error(status);
}

static PyObject *save(PyObject *file, fr_contents contents) {
    PyObject *path = NULL;
    if (!path_from(file, "write", &path)) return NULL;
    if (!path) return save_to_object(file, contents);
    const char *extension = format_names[contents.format];
    if (strcmp(extension_of(path), extension) != 0)
        PyBytes_ConcatAndDel(&path, PyBytes_FromFormat(".%s", extension));
    if (!path) return NULL;
    const char *text = PyBytes_AsString(path);
    PyThreadState *thread = PyEval_SaveThread();
    fr_status status = fr_save_contents(text, contents);
    PyEval_RestoreThread(thread);
    Py_DECREF(path);
    return none_or_error(status);
}

static bool name_from(PyObject *key, const char **name) {
    if (!PyUnicode_Check(key)) return raise_expected(PyExc_ValueError, "a string as a name", key);
    return PyArg_Parse(key, "s", name);
}

static bool list_arrays(PyObject *dict, fr_named_array *item) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value); item++) {
        if (!name_from(key, &item->name)) return false;
        if (!is_array(value)) return raise_expected(PyExc_TypeError, "arrays to save", value);
        item->array = value_of(value);
    }
    return true;
}

static bool list_metadata(PyObject *dict, fr_metadata *item) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value); item++) {
        if (!name_from(key, &item->key)) return false;
        if (!PyUnicode_Check(value))
            return raise_expected(PyExc_ValueError, "strings as metadata", value);
        Py_ssize_t bytes;
        if (!(item->value = PyUnicode_AsUTF8AndSize(value, &bytes))) return false;
        item->value_bytes = (size_t)bytes;
    }
    return true;
}

/* No other thread may see the dicts, whose strings are used without the GIL. */
static PyObject *save_dicts(PyObject *file, fr_format format, PyObject *arrays,
                            PyObject *metadata) {
    size_t count = PyDict_Size(arrays), metadata_count = metadata ? PyDict_Size(metadata) : 0;
    fr_named_array *named = PyMem_Calloc(count, sizeof *named);
    fr_metadata *items = PyMem_Calloc(metadata_count, sizeof *items);
    PyObject *result = NULL;
    if (!named || !items) {
        PyErr_NoMemory();
    } else if (list_arrays(arrays, named) && (!metadata || list_metadata(metadata, items))) {
        result = save(file, (fr_contents){format, named, count, items, metadata_count});
    }
    PyMem_Free(named);
    PyMem_Free(items);
    return result;
}

static PyObject *save_npz(const argument *v, fr_format format) {
    PyObject *unnamed = v[1].object, *arrays = v[2].object;
    for (Py_ssize_t i = 0; i < PyTuple_Size(unnamed); i++) {
        char name[32];
        snprintf(name, sizeof name, "arr_%zd", i);
        if (PyDict_GetItemString(arrays, name))
            return PyErr_Format(PyExc_ValueError, "savez: %s names a positional array too", name);
        if (PyDict_SetItemString(arrays, name, PyTuple_GetItem(unnamed, i)) < 0) return NULL;
    }
    return save_dicts(v[0].object, format, arrays, NULL);
}

static PyObject *copy_of_mapping(PyObject *mapping) {
    if (!mapping || !PyObject_HasAttrString(mapping, "keys"))
        return raise_expected(PyExc_TypeError, "a dict", mapping ? mapping : Py_None);
    return PyObject_CallFunctionObjArgs((PyObject *)&PyDict_Type, mapping, NULL);
}

FUNCTION("save(" FILE_PARAMETER ", arr: array) -> None",
         "Saves an array as npy. A path that does not end in .npy is given that ending.") {
    return save(v[0].object, (fr_contents){FR_NPY, &(fr_named_array){"", v[1].array}, .count = 1});
}

FUNCTION("savez(" FILE_PARAMETER ", *args: Any, **kwargs: array) -> None",
         "Saves arrays as npz, under their keywords or as arr_0, arr_1 and so on.") {
    return save_npz(v, FR_NPZ);
}

FUNCTION("savez_compressed(" FILE_PARAMETER ", *args: Any, **kwargs: array) -> None",
         "As savez, with each array deflated.") {
    return save_npz(v, FR_NPZ_COMPRESSED);
}

FUNCTION("save_safetensors(" FILE_PARAMETER ", arrays: Mapping[str, array], "
         "metadata: Mapping[str, str] | None = None) -> None",
         "Saves named arrays, and strings about them, as safetensors.") {
    PyObject *arrays = copy_of_mapping(v[1].object), *metadata = NULL, *result = NULL;
    if (arrays && (!v[2].object || (metadata = copy_of_mapping(v[2].object))))
        result = save_dicts(v[0].object, FR_SAFETENSORS, arrays, metadata);
    Py_XDECREF(arrays);
    Py_XDECREF(metadata);
    return result;
}
