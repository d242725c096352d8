/* A row's signature, parsed once at import, and calls through it. */
#ifndef PYTHON_SIGNATURE_H
#define PYTHON_SIGNATURE_H

#include "table.h"

enum { MAX_PARAMETERS = 16 };

typedef enum parameter_kind {
    KIND_ARRAY,
    KIND_OPERAND,
    KIND_ARRAYS,
    KIND_OPERANDS,
    KIND_ONE_OR_MORE_ARRAYS,
    KIND_INTEGER,
    KIND_SEQUENCE_OF_INTS,
    KIND_INTS,
    KIND_SPREAD_INTS,
    KIND_REAL,
    KIND_FLAG,
    KIND_TEXT,
    KIND_DTYPE,
    KIND_OBJECT,
} parameter_kind;

typedef struct parameter {
    PyObject *name;     /* interned */
    PyObject *fallback; /* the default, or NULL */
    parameter_kind kind;
    bool takes_none, is_axis;
} parameter;

typedef struct signature {
    const row *row;
    PyObject *owner, *name;  /* "random" and "key"; the owner is empty for ferrule.core itself */
    PyObject *plain, *typed; /* "(a, k=0)" and "(a: array, k: int = 0) -> array" */
    int count, positional_only, positional;
    int rest, keywords, stream; /* the places of *args, **kwargs and stream, or -1 */
    parameter parameters[MAX_PARAMETERS];
} signature;

/* Defaults are evaluated in the dictionary `names`. */
bool parse_signature(const row *r, PyObject *names, signature *s);

/* Calls the row with arguments in the form of METH_FASTCALL | METH_KEYWORDS. */
PyObject *call_row(const signature *s, PyObject *const *given, Py_ssize_t count, PyObject *names);

/* Memory that the arguments of one call point into. */
typedef struct scratch {
    int64_t words[64];
    size_t used;
    PyObject *kept; /* a list of what else must live through the call, or NULL */
} scratch;

/* Fills `v` from `object`. `beside` is as for operand_from. */
bool convert_argument(const parameter *p, PyObject *object, PyObject *beside, scratch *memory,
                      argument *v);

/* Takes over a new reference, or passes NULL on. */
PyObject *keep(scratch *memory, PyObject *object);

#endif
