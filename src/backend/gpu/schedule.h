/* How a kernel is laid over a GPU's threads.
 *
 * A schedule has two halves. The variant is compiled into the source; the geometry is passed at
 * launch. A small kernel's variant depends on no length, so a loop whose lengths grow compiles
 * nothing new. A large kernel is worth a variant that suits its alignment and its rows. */
#ifndef BACKEND_GPU_SCHEDULE_H
#define BACKEND_GPU_SCHEDULE_H

#include "backend/gpu/target.h"

/* How an access meets a packet, which is `width` neighbouring points on the fast axis. */
typedef enum access_mode {
    MODE_EACH,   /* an element for each point, anywhere */
    MODE_SAME,   /* one element for them all */
    MODE_PACKED, /* neighbouring elements, aligned, and moved by one instruction */
    MODE_TILED,  /* through a tile in local memory, which is filled in packets along another axis */
} access_mode;

/* When, within a pass, a value of each point is produced. */
typedef enum stage {
    STAGE_EARLY,    /* a load from a steady buffer, before the previous kernel has ended */
    STAGE_DIRECT,   /* any other load without an offset */
    STAGE_GATHERED, /* a load with one offset for the whole packet, and what leads to that offset */
    STAGE_POINT,    /* all else, point by point */
} stage;

/* Whether a row stays in registers from pass to pass. */
typedef enum holding { HELD_NEVER, HELD_ALWAYS, HELD_IF_SHORT } holding;

/* All bytes, so that it can be hashed. The kernel texts say more about each field. */
typedef struct variant {
    uint8_t thread_bits; /* a block has 1 << thread_bits threads */
    uint8_t resident;    /* how many blocks should fit in a multiprocessor's registers */
    uint8_t width;       /* points in a packet */
    uint8_t unroll;      /* packets that a thread has in flight */
    bool large;          /* row: worth more code to run faster */
    bool wide;           /* indices need 64 bits */
    bool whole;          /* no packet is cut short */
    bool wraps;          /* map: packets run on from one row into the next */
    uint8_t tile;        /* map: the side of a tile, or 0 */
    uint8_t held;        /* row: a `holding` */
    uint8_t cluster;     /* row: the blocks that share one, or 0 */
    bool skewed;         /* row: packets are aligned for the access `lead`, and not to the row */
    uint8_t lead;
    uint8_t rows, vectors;              /* gemv: the results of one team */
    bool transposed, steady, gathers;   /* gemv */
    uint8_t vector_of[KERNEL_MAX_DOTS]; /* gemv: the first dot that has the same vector */
    uint8_t modes[KERNEL_MAX_ACCESSES];
    struct {
        uint8_t pass, stage;
    } times[KERNEL_MAX_INSTRUCTIONS]; /* of the values that run at every point */
} variant;

typedef struct geometry {
    int axes[KERNEL_MAX_RANK];       /* the kernel's axes, in the order that the text wants */
    int64_t counts[KERNEL_MAX_RANK]; /* in that order; text/access.cl describes this and the rest */
    int64_t items, length, share;
    int lane_bits;
    int64_t blocks;
    int splits; /* of the inner axes. Unless they are a cluster, a second launch finishes the work
                 */
} geometry;

typedef struct schedule {
    variant variant;
    geometry geometry;
} schedule;

/* For any skeleton but gemm. */
void schedule_kernel(const gpu_target *target, const kernel *k, schedule *result);

static inline int ceil_log2(int64_t n) {
    return n <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)n - 1);
}

/* The bytes of local memory for the tile of one load. */
static inline int tile_bytes(int side, fr_dtype dtype) {
    return side * (side + 1) * dtypes[dtype].size;
}

#endif
