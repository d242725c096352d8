/* The block loops: all the arithmetic of the CPU back end.
 *
 * The files in loops/ are compiled once for each instruction set, and each build fills in one
 * table. The rest of the back end decides what to run where, and is compiled once. */
#ifndef BACKEND_CPU_LOOPS_H
#define BACKEND_CPU_LOOPS_H

#include "kernel/kernel.h"

typedef struct area {
    int64_t lines, width;
} area;

/* Element (line, i) of an area is at data + line * pitch + i * step. */
typedef struct view {
    char *data;
    int64_t pitch, step;
} view;

static inline view dense_view(void *data, int64_t width, int64_t size) {
    return (view){data, width * size, size};
}

static inline view transposed(view v) {
    return (view){v.data, v.step, v.pitch};
}

static inline view view_at(view v, int64_t line, int64_t i) {
    return (view){v.data + line * v.pitch + i * v.step, v.pitch, v.step};
}

/* out[i] = f(in[0][i], ...), where `code` picks f. `out` may be an operand of the same type. */
typedef void block_loop(int code, void *out, char *const in[3], int64_t count);

/* The loops for one register type. */
typedef struct typed_loops {
    block_loop *apply; /* `code` is the function */
    block_loop *cast;  /* `code` is the operand's type */
    /* A compensated sum: adds `terms` to `sums`, and what rounding loses to `errors`. */
    void (*accumulate)(void *sums, void *errors, const void *terms, int64_t count);
    void (*compensate)(void *sums, const void *errors, int64_t count);
    /* Replaces each of `best` that its rival beats, or equals from an earlier position. */
    void (*compete)(bool largest, void *best, uint32_t *positions, const void *rivals,
                    const uint32_t *rival_positions, int64_t count);
    /* The first index of a value that is known to be there. */
    int64_t (*find)(const void *values, int64_t count, const void *value);
} typed_loops;

/* ---- Chains: float32 programs for a machine with one accumulator, held in vector registers ----
 */

#define CHAIN_UNARY(X)                                                                             \
    X(ABS, abs)                                                                                    \
    X(NEGATIVE, negative)                                                                          \
    X(SQUARE, square)                                                                              \
    X(SQRT, sqrt)                                                                                  \
    X(RSQRT, rsqrt)                                                                                \
    X(EXP, exp)                                                                                    \
    X(LOG, log)                                                                                    \
    X(TANH, tanh)                                                                                  \
    X(SIGMOID, sigmoid)                                                                            \
    X(ERF, erf)

#define CHAIN_BINARY(X)                                                                            \
    X(ADD, add)                                                                                    \
    X(SUBTRACT, subtract)                                                                          \
    X(MULTIPLY, multiply)                                                                          \
    X(DIVIDE, divide)                                                                              \
    X(MAXIMUM, maximum)                                                                            \
    X(MINIMUM, minimum)

/* What is added to the code of a link that reads an operand. */
enum {
    LINK_BROADCAST = 1, /* the operand has one value a line */
    LINK_REVERSED = 2,  /* the accumulator is the second argument */
};

typedef enum link_code {
    LINK_GET,
    LINK_GET_BROADCAST,
    LINK_GET_F16,
    LINK_GET_BF16,
    LINK_PUT,
    LINK_PUT_F16,
    LINK_PUT_BF16,
    LINK_STREAM, /* the same three past the caches, as the last link only */
    LINK_STREAM_F16,
    LINK_STREAM_BF16,
    LINK_PREFETCH,
    LINK_NARROW_F16,
    LINK_NARROW_BF16,
#define X(ID, name) LINK_##ID,
    CHAIN_UNARY(X)
#undef X
#define X(ID, name) LINK_##ID, LINK_##ID##_LAST = LINK_##ID + LINK_BROADCAST + LINK_REVERSED,
        CHAIN_BINARY(X)
#undef X
} link_code;

/* The accumulator holds at most this many bytes. An operand with no step is a place to spill it. */
enum { CHAIN_BYTES = 512 };

/* How far ahead to prefetch a stream from memory, or half that for each of several. The processor's
 * own guesses fall short. */
enum { FETCH_DISTANCE = 4096 };

typedef struct chain_link {
    link_code code;
    view operand;
} chain_link;

/* ---- Products ---- */

enum { MAX_VECTORS = 4, PANEL_ROWS = 6 };

/* out[v][i] += the sum over j of matrix[i][j] * vectors[v][j]. */
typedef struct product {
    fr_dtype dtype; /* the matrix's */
    view matrix;    /* with a unit step or a unit pitch */
    int64_t outputs, depth;
    int vector_count;
    const float *vectors[MAX_VECTORS];
    float *out[MAX_VECTORS];
} product;

/* c = a b, or c += a b, for at most PANEL_ROWS lines of at most `loops.panel_bytes`. */
typedef struct panel_product {
    fr_dtype dtype; /* float32 or float64; or bfloat16, where each element is a pair in depth */
    area size;
    int64_t depth;
    view a, c;     /* with unit steps; `a` always has PANEL_ROWS lines */
    const char *b; /* `depth` lines of `panel_bytes` */
    bool add;
    view ahead; /* `ahead_size` cache lines to fetch meanwhile */
    area ahead_size;
} panel_product;

typedef struct loops {
    const char *name;
    const typed_loops *typed[FR_DTYPE_COUNT]; /* for register types */
    block_loop *widen, *pack, *narrow;        /* `code` is an 8- or 16-bit dtype */
    void (*copy)(view to, view from, area a, int size);
    /* A copy in which each source is moved on by an int64 number of elements. */
    void (*gather)(view to, view from, view offsets, area a, int size);
    void (*ramp)(int64_t *out, int64_t start, int64_t stride, int64_t count);
    /* As INSTR_OFFSET. `bases` may be NULL. */
    void (*offsets)(int64_t *out, const int64_t *indices, const int64_t *bases, int64_t count,
                    const index_bounds *bounds, int64_t *fault);
    void (*chain)(const chain_link *links, int count, area a);
    void (*end_streams)(void); /* makes streamed stores visible to other threads */
    /* One float32 sum, maximum or minimum for each line. */
    void (*reduce_lines)(function_id function, float *out, view in, area a);
    void (*gemv)(const product *p);
    void (*gemm_panel)(const panel_product *p);
    int panel_bytes;
    int gemv_vectors; /* the most that fit in registers */
} loops;

/* The table for this processor, and whether it multiplies pairs of bfloat16 faster than two
 * float32. Both are set when the device is opened. */
extern const loops *isa;
extern bool isa_has_pairs;

#endif
