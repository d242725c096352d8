/* Parsing of the signatures in rows. */
#include "signature.h"

#include <string.h>

typedef struct span {
    const char *start;
    int length;
} span;

/* A signature as it is being written out again. */
typedef struct text {
    char data[2048];
    size_t length;
} text;

static void append(text *t, const char *before, span s) {
    t->length += snprintf(t->data + t->length, sizeof t->data - t->length, "%s%.*s", before,
                          s.length, s.start);
    if (t->length >= sizeof t->data) t->length = sizeof t->data - 1;
}

static span span_of(const char *string) {
    return (span){string, (int)strlen(string)};
}

static bool is(span s, const char *string) {
    return strlen(string) == (size_t)s.length && memcmp(s.start, string, s.length) == 0;
}

/* Moves `*at` to the first of `stops` outside brackets, and returns what lay before, trimmed. */
static span take_until(const char **at, const char *stops) {
    const char *start = *at + strspn(*at, " "), *end = start;
    for (int depth = 0; *end && (depth || !strchr(stops, *end)); end++)
        depth += (*end == '(' || *end == '[') - (*end == ')' || *end == ']');
    *at = end;
    while (end > start && end[-1] == ' ') end--;
    return (span){start, (int)(end - start)};
}

/* What follows `mark`, if that comes next. */
static span take_after(const char **at, char mark, const char *stops) {
    if (**at != mark) return span_of("");
    ++*at;
    return take_until(at, stops);
}

static PyObject *string_of(span s) {
    PyObject *string = PyUnicode_FromStringAndSize(s.start, s.length);
    if (string) PyUnicode_InternInPlace(&string);
    return string;
}

static PyObject *evaluate(span source, PyObject *names) {
    if (is(source, "None")) return Py_NewRef(Py_None);
    if (is(source, "False")) return Py_NewRef(Py_False);
    text t = {.length = 0};
    append(&t, "", source);
    PyObject *code = Py_CompileString(t.data, "<default>", Py_eval_input);
    PyObject *value = code ? PyEval_EvalCode(code, names, names) : NULL;
    Py_XDECREF(code);
    return value;
}

static void set_kind(parameter *p, span type, int stars) {
    static const struct {
        const char *type;
        parameter_kind one, many;
    } kinds[] = {
        {"array", KIND_ARRAY, KIND_ARRAYS},
        {"ArrayLike", KIND_OPERAND, KIND_OPERANDS},
        {"Sequence[array]", KIND_ARRAYS, KIND_OBJECT},
        {"array | Sequence[array]", KIND_ONE_OR_MORE_ARRAYS, KIND_OBJECT},
        {"int", KIND_INTEGER, KIND_OBJECT},
        {"float", KIND_REAL, KIND_OBJECT},
        {"bool", KIND_FLAG, KIND_OBJECT},
        {"str", KIND_TEXT, KIND_OBJECT},
        {"Dtype", KIND_DTYPE, KIND_OBJECT},
        {"Sequence[int]", KIND_SEQUENCE_OF_INTS, KIND_OBJECT},
        {"Ints", KIND_INTS, KIND_SPREAD_INTS},
    };
    span suffix = span_of(" | None");
    p->takes_none = type.length > suffix.length &&
                    is((span){type.start + type.length - suffix.length, suffix.length}, " | None");
    if (p->takes_none) type.length -= suffix.length;
    p->kind = KIND_OBJECT;
    for (size_t i = 0; i < COUNT_OF(kinds) && stars < 2; i++)
        if (is(type, kinds[i].type)) p->kind = stars ? kinds[i].many : kinds[i].one;
}

static bool parse_parameter(span name, const char **at, PyObject *names, signature *s, text *plain,
                            text *typed) {
    span type = take_after(at, ':', "=,)"), fallback = take_after(at, '=', ",)");
    if (is(name, "stream") && !type.length) {
        s->stream = s->count;
        type = span_of("StreamOrDevice | None");
        fallback = span_of("None");
    }
    int stars = (int)strspn(name.start, "*");
    if (stars == 1) s->rest = s->count;
    if (stars == 2) s->keywords = s->count;
    if (stars && s->positional < 0) s->positional = s->count;

    parameter *p = &s->parameters[s->count++];
    set_kind(p, is(name, "self") && !type.length ? span_of("array") : type, stars);
    bool is_integral = p->kind >= KIND_INTEGER && p->kind <= KIND_SPREAD_INTS;
    p->is_axis = is_integral && (strncmp(name.start, "axis", 4) == 0 || is(name, "axes") ||
                                 is(name, "source") || is(name, "destination"));
    if (type.length) append(typed, ": ", type);
    if (!(p->name = string_of(name))) return false;
    if (!fallback.length) return true;
    if (!(p->fallback = evaluate(fallback, names))) return false;
    append(typed, " = ", fallback);
    append(plain, "=", p->kind == KIND_DTYPE ? span_of("None") : fallback); /* literals only */
    return true;
}

static bool refuse(const row *r) {
    PyErr_Format(PyExc_ImportError, "cannot parse the signature %s", r->signature);
    return false;
}

bool parse_signature(const row *r, PyObject *names, signature *s) {
    *s = (signature){.row = r, .positional = -1, .rest = -1, .keywords = -1, .stream = -1};
    const char *at = r->signature;
    span owner = span_of(""), name = take_until(&at, ".(");
    if (*at == '.') {
        owner = name;
        name = take_after(&at, '.', "(");
    }
    text plain, typed;
    plain.length = typed.length = 0;
    for (const char *mark = "("; *at == *mark; mark = ", ") {
        span word = take_after(&at, *mark, ":=,)");
        append(&plain, mark, word);
        append(&typed, mark, word);
        if (is(word, "/")) {
            s->positional_only = s->count;
        } else if (is(word, "*")) {
            s->positional = s->count;
        } else if (s->count == MAX_PARAMETERS) {
            return refuse(r);
        } else if (word.length && !parse_parameter(word, &at, names, s, &plain, &typed)) {
            return false;
        }
    }
    if (*at != ')') return refuse(r);
    if (s->positional < 0) s->positional = s->count;
    append(&plain, ")", span_of(""));
    append(&typed, ")", span_of(at[1] ? at + 1 : " -> array"));
    return (s->owner = string_of(owner)) && (s->name = string_of(name)) &&
           (s->plain = PyUnicode_FromString(plain.data)) &&
           (s->typed = PyUnicode_FromString(typed.data));
}
