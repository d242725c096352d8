/* The graph. An array is a node: an op on other nodes while it is lazy, a buffer once evaluated.
 *
 * Nodes never broadcast or promote; ops spell that out as views and casts. No node but a constant,
 * a leaf or an alias is empty, so the planner never meets an empty grid. */
#ifndef GRAPH_NODE_H
#define GRAPH_NODE_H

#include "graph/stream.h"
#include "kernel/buffer.h"

/* Offsets and strides count row-major elements of the input, whatever its layout in memory. */
typedef enum node_op {
    OP_ERROR, /* `code` is the status, and the parameters hold the message */
    OP_DATA,  /* born evaluated */
    OP_LOAD,  /* parameters: an fr_source */
    /* Parameters: the value's bits in the register type and, if it is weak, in 64 bits. */
    OP_CONSTANT,
    OP_IOTA, /* each element's int64 position */
    /* Parameters: an offset, then a stride for each axis. Further inputs are only evaluated. */
    OP_VIEW,
    OP_APPLY,  /* the scalar function `code`, on inputs of the node's shape */
    OP_CAST,   /* to the node's dtype, which is not bool; also a copy */
    OP_REDUCE, /* the reduction `code`, of two or more elements. Parameter: a mask of the axes */
    /* Inputs: a source, then int64 indices of one shape. Parameters: for each axis of the node, the
     * source's axis that it runs along, or -1 for the indices' next one; then for each index array,
     * the source's axis that it moves on and the first start that would not fit. */
    OP_GATHER,
    OP_MATMUL, /* [batch..., M, K] by [batch..., K, N], with K > 1; 16-bit floats may give float32
                */
    OP_CONCAT, /* along axis `code`. Parameters: where each input starts on it */
    /* Input 0, with input 1 written to the window that the parameters give, as for a view. */
    OP_UPDATE,
} node_op;

typedef enum node_state {
    NODE_LAZY,
    NODE_QUEUED, /* it has a buffer, and `outcome` will tell whether that holds its value */
    NODE_READY,
    NODE_FAILED,
} node_state;

/* How a run ended. Nodes point to it rather than it to them, so that a run owns no node. */
typedef struct outcome {
    atomic_int references;
    bool known;
    fr_array *failure;  /* of the whole run, or NULL */
    fr_array **errors;  /* or of some of its entries; NULL if there are none */
    size_t entry_count; /* the length of `errors` */
} outcome;

struct fr_array {
    atomic_int references;
    _Atomic uint8_t state;
    uint8_t op, dtype, code, rank;
    bool weak;         /* a number that takes the dtype of the operand beside it */
    bool fused_before; /* an evaluation has computed it in passing, and left it lazy */
    bool strided;      /* an evaluated view, whose parameters now place it in `buffer` */
    uint32_t input_count, parameter_count;
    int32_t tape_entry;    /* valid while `tape_serial` is that of the stream's tape */
    int32_t outcome_entry; /* its place in `outcome` */
    uint32_t bytes;        /* of the node itself, or UINT32_MAX if that is more */
    union {
        uint64_t tape_serial;
        fr_array *next_dead; /* once nothing refers to it */
    };
    fr_stream *stream;
    fr_array **inputs;
    buffer *buffer;
    union {
        outcome *outcome; /* NODE_QUEUED */
        fr_array *error;  /* NODE_FAILED: a node of OP_ERROR */
    };
    int64_t numbers[]; /* the size, the shape, the parameters */
};

/* More elements than this are refused, so that byte counts and offsets cannot overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 59)

typedef struct node_spec {
    node_op op;
    fr_dtype dtype;
    int code;
    fr_ints shape, parameters;
    fr_array *const *inputs;
    size_t input_count;
} node_spec;

/* Records a node on the default stream. Like any op, it gives the result to the innermost scope,
 * and passes on an input's error. An empty result is born evaluated, unless it has dependencies. */
fr_array *node_record(const node_spec *spec);

/* Hands one reference to the innermost scope, or to the caller if none is open. */
fr_array *scope_adopt(fr_array *a);

/* The thread's latest failure as a node that the caller owns. */
fr_array *error_node(void);

/* An error node that takes no memory, and that need not be released. */
fr_array *no_memory_node(void);

/* The element count of `shape`, which is checked; `name` starts the message. */
fr_status shape_size(const char *name, fr_ints shape, int64_t *size);

/* "[2,3]", for messages. */
typedef struct shape_text {
    char text[FR_MAX_RANK * 21 + 8];
} shape_text;
shape_text shape_to_text(fr_ints shape);

/* ---- For evaluation, with the stream's lock held ---- */

/* Makes `a` an owner of `b`. */
void node_set_buffer(fr_array *a, buffer *b);

/* Releases the inputs, or the source, of a node that is no longer lazy. */
void node_drop_inputs(fr_array *a);

/* Turns a lazy node into a failed one. */
void node_fail(fr_array *a, fr_array *error);

/* Turns a queued node whose outcome is known into a ready or a failed one. */
void node_settle(fr_array *a);

/* The error of one entry of a known outcome, or NULL. */
fr_array *outcome_error(const outcome *o, int32_t entry);
void outcome_release(outcome *o);

/* ---- Fields ---- */

static inline node_state node_state_of(const fr_array *a) {
    return atomic_load_explicit(&a->state, memory_order_acquire);
}

static inline void node_set_state(fr_array *a, node_state state) {
    atomic_store_explicit(&a->state, state, memory_order_release);
}

static inline bool node_failed(const fr_array *a) {
    return !a || node_state_of(a) == NODE_FAILED;
}

static inline int64_t node_size(const fr_array *a) {
    return a->numbers[0];
}

static inline fr_ints node_shape(const fr_array *a) {
    return (fr_ints){a->numbers + 1, a->rank};
}

static inline int64_t *node_parameters(fr_array *a) {
    return a->numbers + 1 + a->rank;
}

/* Row-major strides for a shape that shape_size has passed. */
static inline void dense_strides(fr_ints shape, int64_t *strides) {
    int64_t stride = 1;
    for (int i = shape.count - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= shape.data[i];
    }
}

#endif
