/* The table of declarations from which ferrule.core is bound.
 *
 * A row is a Python signature, a docstring and what to call. The signature drives the conversion of
 * arguments, and is also what help(), inspect and the type stubs show. Rows may stand in any file:
 *
 *     ROW("exp(a: ArrayLike, /, *, stream)", "e to the power of `a`.", .unary = fr_exp);
 *
 *     OP("swapaxes(a: array, /, axis1: int, axis2: int, *, stream)", "Exchanges two axes.",
 *        .method = true) {
 *         return fr_swapaxes(v[0].array, v[1].axis, v[2].axis);
 *     }
 *
 * A name may start with a submodule or a class: "random.key", "array.item". The result is an array
 * unless "-> type" follows. A default is a Python expression.
 *
 *     annotation         takes                                       field of the argument
 *     array              an array                                    array
 *     ArrayLike          that, a number (weak) or a NumPy array      array
 *     Sequence[array]    a list or tuple of arrays                   arrays, count
 *     array | Sequence[array]   that, or one (which sets is_one)     arrays, count
 *     int                anything with __index__                     integer; axis, as a C int
 *     float, bool, str                                               real, flag, text
 *     Dtype                                                          dtype
 *     Sequence[int]                                                  ints
 *     Ints               that, or one integer (which sets is_one)    ints
 *     anything else      any object                                  object
 *     T | None           None too: every field is zero, but a Dtype takes its default
 *     *name: array       (or ArrayLike)                              arrays, count
 *     *name: Ints        integers, or one sequence of them           ints
 *     *name: T           (or **name: T)                              object: a tuple (a dict)
 *
 * An op that fails while a parameter named like an axis is out of range raises AxisError.
 * A parameter that is just `stream` is the default stream for the length of the call. Every body
 * runs in a scope, so its calls may nest, and it owns none of its arguments. */
#ifndef PYTHON_TABLE_H
#define PYTHON_TABLE_H

#include "core.h"

typedef struct argument {
    PyObject *object; /* as given, or the default; NULL for None */
    union {
        fr_ints ints;
        fr_array *array;
        double real;
        bool flag;
        const char *text;
        fr_dtype dtype;
        struct {
            int64_t integer;
            int axis; /* clamped, so that a huge one stays out of range */
        };
        struct {
            fr_array **arrays; /* the body may overwrite them */
            size_t count;
        };
    };
    bool is_one;
} argument;

typedef struct row {
    const char *signature, *doc;

    /* What to call: one of these. `op` and `function` return NULL if they have raised. */
    fr_array *(*unary)(fr_array *);
    fr_array *(*binary)(fr_array *, fr_array *);
    fr_array *(*reduction)(fr_array *, fr_ints, bool);
    fr_array *(*op)(const argument *v);
    PyObject *(*function)(const argument *v);

    const char *aliases; /* further names, with spaces between */
    bool method;         /* also a method of arrays */
    bool property;       /* also a property of arrays; in a class, only a property */
    bool evaluates;      /* the op waits for values and calls no Python, so the GIL is released */
    struct row *next;
} row;

void enrol(row *r);

/* ROW(signature, doc, fields...); */
#define ROW(...) ROW_NUMBERED(__COUNTER__, __VA_ARGS__)

/* The same, followed by a body that gets the arguments as `v` and returns an fr_array. */
#define OP(...) BODY_NUMBERED(__COUNTER__, fr_array, op, __VA_ARGS__)

/* The same, for a body that returns a new reference to any Python object. */
#define FUNCTION(...) BODY_NUMBERED(__COUNTER__, PyObject, function, __VA_ARGS__)

#define JOIN(a, b) a##b
#define ROW_NUMBERED(n, ...)                                                                       \
    static row JOIN(row_, n);                                                                      \
    __attribute__((constructor)) static void JOIN(enrol_, n)(void) {                               \
        enrol(&JOIN(row_, n));                                                                     \
    }                                                                                              \
    static row JOIN(row_, n) = {.signature = __VA_ARGS__}
#define BODY_NUMBERED(n, result, field, ...)                                                       \
    static result *JOIN(body_, n)(const argument *v);                                              \
    ROW_NUMBERED(n, __VA_ARGS__, .field = JOIN(body_, n));                                         \
    static result *JOIN(body_, n)(__attribute__((unused)) const argument *v)

/* Signatures that many rows share. */
#define UNARY "(a: ArrayLike, /, *, stream)"
#define BINARY "(a: ArrayLike, b: ArrayLike, *, stream)"
#define REDUCTION "(a: array, /, axis: Ints | None = None, keepdims: bool = False, *, stream)"

static inline fr_dtype dtype_or(argument given, fr_dtype otherwise) {
    return given.object ? given.dtype : otherwise;
}

#endif
