/* A kernel: what the planner asks a device to run.
 *
 * A kernel visits a grid of points and runs a short scalar program at each. The grid's leading
 * `outer_rank` axes pick a row, and the others run along that row. All views have become strides:
 * an access touches element `offset + sum(point[i] * strides[i])` of its buffer.
 *
 * The planner has dropped axes of length 1 and merged those that it could, but there is always at
 * least one outer axis (of length 1 if need be). No grid is empty, and every access is in bounds.
 * No two points store to one element, unless the store is per row. A store may share its buffer
 * with a load only in a map, where both have the same strides and offset. */
#ifndef KERNEL_KERNEL_H
#define KERNEL_KERNEL_H

#include "scalar/functions.h"

typedef enum skeleton {
    /* No inner axes. The axes are in the order of the first store, whose last stride is usually 1;
     * a load whose unit stride is on another axis calls for tiles. */
    SKELETON_MAP,
    /* One or more inner axes, and reductions along them (rarely, none). A reduction may feed later
     * ones and stores along the row, so a row takes several passes (see `pass`). With one pass,
     * there may be few rows of any length, and the device should split them. With more, the grid is
     * within `device_limits.long_row`, or has at least `many_rows` rows. */
    SKELETON_ROW,
    /* The same program with one pass, where memory runs along the last outer axis. */
    SKELETON_COLUMN,
    /* One inner axis, one to KERNEL_MAX_DOTS dot products along it, and nothing else that varies
     * along it. Where the vectors are shared along some outer axis, such an axis is last: the one
     * on which the first matrix has its smallest stride. Either that stride or the matrix's inner
     * one is usually 1, but any strides may occur. An outer axis on which the matrices do not move
     * holds several vectors for one matrix. */
    SKELETON_GEMV,
    /* A library's matrix product. The grid is [batch..., M, N | K], with M, N and K always present.
     * There is no program: accesses 0, 1 and 2 are A, B and the dense result. Within a batch, A and
     * B have one stride of 1, and the other is at least the length of that axis. Batch strides may
     * be anything. A and B share a float or complex dtype; the result has it too, or is float32
     * when they are 16-bit. */
    SKELETON_GEMM,
} skeleton;

typedef enum reduction {
    REDUCE_SUM,
    REDUCE_PROD,
    REDUCE_MAX, /* as maximum(): NaN spreads */
    REDUCE_MIN,
    REDUCE_ARGMAX, /* the first, by row-major position on the inner axes; NaN wins; real types */
    REDUCE_ARGMIN,
} reduction;

enum { NO_VALUE = -1 };

/* Instruction i defines value i from earlier values: `args`, with NO_VALUE for those not used. */
typedef enum opcode {
    /* Element `accesses[slot]`, moved on by args[0] (an OFFSET) if given, widened to `type`. A bool
     * is 1 for any nonzero byte. */
    INSTR_LOAD,
    /* The int64 element number of `accesses[slot]`, which has no buffer. */
    INSTR_POSITION,
    /* `bindings.scalars[scalars[slot]]`. */
    INSTR_SCALAR,
    /* The scalar function `code` of args. */
    INSTR_APPLY,
    /* args[0] as another register type. */
    INSTR_CAST,
    /* args[0] rounded or wrapped to the 8- or 16-bit dtype `code`, still in its register type. */
    INSTR_NARROW,
    /* The int64 index args[0] times `bounds[slot].stride`, plus args[1] if given. A negative index
     * first has `extent` added. If it is then outside [0, limit), the index as given is written to
     * fault word `bounds[slot].fault`, and 0 is used in its place. */
    INSTR_OFFSET,
    /* The reduction `code` of args[0] along the row. Positions are uint32. */
    INSTR_REDUCE,
    /* The float32 sum along the row of matrix `accesses[slot]` times vector `accesses[slot + 1]`,
     * moved on by the per-row offsets args[0] and args[1] if given. Each of the two is float32,
     * float16 or bfloat16. */
    INSTR_DOT,
    /* Writes args[0] to `accesses[slot]`, narrowing it as INSTR_NARROW would. Stores come last. */
    INSTR_STORE,
} opcode;

typedef struct instruction {
    uint8_t op;   /* opcode */
    uint8_t type; /* the register type of the value defined or stored */
    uint8_t code;
    /* Whether it runs at every point. If not, it has one value a row, and a store runs once a row.
     * A reduction's operand and a stored value may be of either kind. Always true in a map. */
    bool per_point;
    /* How many passes over the row must be complete before the value is known. A reduction or a
     * dot is accumulated during pass `pass - 1`; a store along the row runs during pass `pass`. */
    uint8_t pass;
    uint8_t slot;
    int16_t args[3];
} instruction;

typedef struct memory_access {
    int buffer; /* an index into `kernel.buffers`; NO_VALUE for a position */
    fr_dtype dtype;
    int64_t offset; /* in elements, as are the strides, which may be zero or negative */
    int64_t strides[FR_MAX_RANK + 1];
} memory_access;

typedef struct kernel_buffer {
    int32_t binding; /* an index into `bindings.addresses`; two buffers may share one */
    bool written;    /* by this kernel */
    bool steady;     /* no kernel of the routine writes it, so it may be read early */
} kernel_buffer;

typedef struct index_bounds {
    int64_t extent, limit, stride;
    int32_t fault;
} index_bounds;

enum {
    KERNEL_MAX_RANK = FR_MAX_RANK + 1,
    KERNEL_MAX_INSTRUCTIONS = 512,
    KERNEL_MAX_ACCESSES = 48, /* bounds buffers too */
    KERNEL_MAX_SCALARS = 64,
    KERNEL_MAX_BOUNDS = 32,
    KERNEL_MAX_REDUCTIONS = 8,
    KERNEL_MAX_DOTS = 4,
};

typedef struct kernel {
    skeleton skeleton;
    int rank, outer_rank;
    int passes; /* over each row; 1 for a map */
    int64_t shape[KERNEL_MAX_RANK];
    int instruction_count, access_count, buffer_count, scalar_count, bounds_count;
    instruction *instructions;
    memory_access *accesses;
    kernel_buffer *buffers;
    int32_t *scalars; /* indices into `bindings.scalars` */
    index_bounds *bounds;
} kernel;

/* The number of points on axes [first, last). */
static inline int64_t kernel_points(const kernel *k, int first, int last) {
    int64_t points = 1;
    for (int i = first; i < last; i++) points *= k->shape[i];
    return points;
}

/* A deep copy in one allocation, to be released with free(); NULL on failure. */
kernel *kernel_copy(const kernel *k);

#endif
