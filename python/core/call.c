/* One call of a row: match the arguments to parameters, convert them, run it, wrap the result. */
#include "signature.h"

static int find_keyword(const signature *s, PyObject *name) {
    for (int i = s->positional_only; i < s->count; i++)
        if (s->parameters[i].name == name) return i;
    for (int i = s->positional_only; i < s->count; i++)
        if (PyUnicode_Compare(s->parameters[i].name, name) == 0) return i;
    return -1;
}

static bool refuse(const signature *s, const char *problem, PyObject *name) {
    PyErr_Format(PyExc_TypeError, "%U() %s '%U'", s->name, problem, name);
    return false;
}

static bool match_positional(const signature *s, PyObject *const *given, Py_ssize_t count,
                             scratch *memory, PyObject **matched) {
    for (int i = 0; i < s->count; i++)
        matched[i] = i < count && i < s->positional ? given[i] : NULL;
    Py_ssize_t extra = count > s->positional ? count - s->positional : 0;
    if (s->rest < 0) {
        if (extra)
            PyErr_Format(PyExc_TypeError, "%U() takes at most %d positional arguments (%zd given)",
                         s->name, s->positional, count);
        return !extra;
    }
    if (!(matched[s->rest] = keep(memory, PyTuple_New(extra)))) return false;
    for (Py_ssize_t i = 0; i < extra; i++)
        PyTuple_SetItem(matched[s->rest], i, Py_NewRef(given[s->positional + i]));
    return true;
}

static bool match_keywords(const signature *s, PyObject *const *given, PyObject *names,
                           scratch *memory, PyObject **matched) {
    if (s->keywords >= 0 && !(matched[s->keywords] = keep(memory, PyDict_New()))) return false;
    for (Py_ssize_t k = 0; names && k < PyTuple_Size(names); k++) {
        PyObject *name = PyTuple_GetItem(names, k);
        int i = find_keyword(s, name);
        if (i >= 0 && i != s->rest && i != s->keywords) {
            if (matched[i]) return refuse(s, "got multiple values for argument", name);
            matched[i] = given[k];
        } else if (s->keywords < 0) {
            return refuse(s, "got an unexpected keyword argument", name);
        } else if (PyDict_SetItem(matched[s->keywords], name, given[k]) < 0) {
            return false;
        }
    }
    return true;
}

static bool fill_defaults(const signature *s, PyObject **matched) {
    for (int i = 0; i < s->count; i++) {
        const parameter *p = &s->parameters[i];
        bool is_open = !matched[i] || (matched[i] == Py_None && p->kind == KIND_DTYPE);
        if (is_open && p->fallback) matched[i] = p->fallback;
        if (!matched[i]) return refuse(s, "is missing the argument", p->name);
    }
    return true;
}

/* Says in the pending TypeError which argument it is about. */
static void *name_the_argument(const signature *s, const parameter *p) {
    if (PyErr_Occurred() != PyExc_TypeError) return NULL;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_Format(type, "%U() argument '%U': %S", s->name, p->name, value ? value : type);
    Py_DECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return NULL;
}

/* Whether an argument names an axis that the first one lacks. */
static bool has_bad_axis(const signature *s, const argument *v) {
    if (!s->count || s->parameters[0].kind > KIND_ARRAYS) return false;
    bool is_list = s->parameters[0].kind == KIND_ARRAYS;
    int rank = fr_ndim(!is_list ? v[0].array : v[0].count ? v[0].arrays[0] : NULL);
    for (int i = 1; i < s->count; i++) {
        if (!s->parameters[i].is_axis) continue;
        bool is_one = s->parameters[i].kind == KIND_INTEGER && v[i].object;
        fr_ints axes = is_one ? (fr_ints){&v[i].integer, 1} : v[i].ints;
        for (int k = 0; k < axes.count; k++)
            if (axes.data[k] < -rank || axes.data[k] >= rank) return true;
    }
    return false;
}

static fr_array *run_op(const row *r, const argument *v) {
    if (r->unary) return r->unary(v[0].array);
    if (r->binary) return r->binary(v[0].array, v[1].array);
    if (r->reduction) return r->reduction(v[0].array, v[1].ints, v[2].flag);
    if (!r->evaluates) return r->op(v);
    PyThreadState *thread = PyEval_SaveThread();
    fr_array *result = r->op(v);
    PyEval_RestoreThread(thread);
    return result;
}

static PyObject *convert_and_run(const signature *s, PyObject *const *matched, scratch *memory) {
    argument v[MAX_PARAMETERS];
    v[0] = v[1] = v[2] = (argument){0};
    for (int i = 0; i < s->count; i++) {
        PyObject *beside = s->row->binary && i < 2 ? matched[1 - i] : NULL;
        if (!convert_argument(&s->parameters[i], matched[i], beside, memory, &v[i]))
            return name_the_argument(s, &s->parameters[i]);
    }
    PyObject *result = s->row->function ? s->row->function(v) : wrap(run_op(s->row, v));
    if (!result && PyErr_Occurred() == PyExc_ValueError && has_bad_axis(s, v)) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyErr_Restore(Py_NewRef(axis_error), value, traceback);
        Py_DECREF(type);
    }
    return result;
}

static PyObject *run_on_stream(const signature *s, PyObject *const *matched, scratch *memory) {
    if (s->stream < 0 || matched[s->stream] == Py_None) return convert_and_run(s, matched, memory);
    fr_stream *stream = stream_from(matched[s->stream]);
    if (!stream) return name_the_argument(s, &s->parameters[s->stream]);
    fr_stream *before = fr_set_default_stream(stream);
    PyObject *result = convert_and_run(s, matched, memory);
    fr_set_default_stream(before);
    return result;
}

PyObject *call_row(const signature *s, PyObject *const *given, Py_ssize_t count, PyObject *names) {
    PyObject *matched[MAX_PARAMETERS] = {0}, *result = NULL;
    scratch memory;
    memory.used = 0;
    memory.kept = NULL;
    if (match_positional(s, given, count, &memory, matched) &&
        match_keywords(s, given + count, names, &memory, matched) && fill_defaults(s, matched)) {
        fr_scope scope = fr_scope_open();
        result = run_on_stream(s, matched, &memory);
        fr_scope_close(scope, NULL);
    }
    Py_XDECREF(memory.kept);
    return result;
}
