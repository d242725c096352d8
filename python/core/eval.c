/* Evaluation of trees of arrays, and the counters. */
#include "table.h"

#include <string.h>

typedef struct array_list {
    fr_array **items;
    size_t count, capacity;
    fr_array *first[16];
} array_list;

static bool push(array_list *list, fr_array *a) {
    if (list->count == list->capacity) {
        fr_array **items = PyMem_Malloc(2 * list->capacity * sizeof *items);
        if (!items) return PyErr_NoMemory();
        memcpy(items, list->items, list->count * sizeof *items);
        if (list->items != list->first) PyMem_Free(list->items);
        list->items = items;
        list->capacity *= 2;
    }
    list->items[list->count++] = a;
    return true;
}

/* Runs no Python code, so the containers hold still. */
static bool collect(PyObject *tree, array_list *list) {
    if (is_array(tree)) return push(list, value_of(tree));
    if (Py_EnterRecursiveCall(" in a tree of arrays")) return false;
    bool done = true;
    if (PyTuple_Check(tree)) {
        for (Py_ssize_t i = 0; done && i < PyTuple_Size(tree); i++)
            done = collect(PyTuple_GetItem(tree, i), list);
    } else if (PyList_Check(tree)) {
        for (Py_ssize_t i = 0; done && i < PyList_Size(tree); i++)
            done = collect(PyList_GetItem(tree, i), list);
    } else if (PyDict_Check(tree)) {
        PyObject *value;
        for (Py_ssize_t at = 0; done && PyDict_Next(tree, &at, NULL, &value);)
            done = collect(value, list);
    }
    Py_LeaveRecursiveCall();
    return done;
}

static PyObject *evaluate(PyObject *tree, fr_status (*run)(fr_array *const *, size_t)) {
    array_list list;
    list.items = list.first;
    list.count = 0;
    list.capacity = COUNT_OF(list.first);
    PyObject *result = NULL;
    if (collect(tree, &list)) {
        PyThreadState *thread = PyEval_SaveThread();
        fr_status status = run(list.items, list.count);
        PyEval_RestoreThread(thread);
        result = none_or_error(status);
    }
    if (list.items != list.first) PyMem_Free(list.items);
    return result;
}

FUNCTION("eval(*args: Any) -> None",
         "Computes the arrays in any nest of lists, tuples and dicts, and waits for them.\n"
         "Arrays that are evaluated together share kernels.") {
    return evaluate(v[0].object, fr_eval_all);
}

FUNCTION("async_eval(*args: Any) -> None", "Queues the work of eval(*args), and returns at once.") {
    return evaluate(v[0].object, fr_async_eval);
}

FUNCTION("stats() -> dict[str, int]",
         "The process's counters: kernels_launched, kernels_compiled, plans_built, allocations,\n"
         "bytes_written and cpu_fallbacks.") {
    fr_stats s = fr_get_stats();
    return Py_BuildValue("{sk sk sk sk sk sk}", "kernels_launched", s.kernels_launched,
                         "kernels_compiled", s.kernels_compiled, "plans_built", s.plans_built,
                         "allocations", s.allocations, "bytes_written", s.bytes_written,
                         "cpu_fallbacks", s.cpu_fallbacks);
}

FUNCTION("get_active_memory() -> int", "Bytes in buffers that are in use.") {
    return PyLong_FromUnsignedLongLong(fr_get_stats().active_bytes);
}

FUNCTION("get_peak_memory() -> int", "The highest that the active memory has been.") {
    return PyLong_FromUnsignedLongLong(fr_get_stats().peak_bytes);
}

FUNCTION("get_cache_memory() -> int", "Bytes in idle buffers that are kept for reuse.") {
    return PyLong_FromUnsignedLongLong(fr_get_stats().cached_bytes);
}

FUNCTION("reset_peak_memory() -> None", "Starts the peak afresh.") {
    fr_reset_peak_memory();
    Py_RETURN_NONE;
}

FUNCTION("clear_cache() -> None", "Returns idle buffers to the system.") {
    fr_clear_cache();
    Py_RETURN_NONE;
}
