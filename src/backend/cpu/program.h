/* A program: a kernel's instructions, turned into steps that each work on a whole tile.
 *
 * A tile is some lines of a run of points. The steps come in phases: phase 2p makes the per-row
 * values that p passes have made known, and phase 2p + 1 is pass p along the rows. A map or a gemv
 * has only phase 0.
 *
 * A program depends on no length, offset or stride beyond what its key says, so it serves again
 * when only those change. */
#ifndef BACKEND_CPU_PROGRAM_H
#define BACKEND_CPU_PROGRAM_H

#include "backend/cpu/loops.h"
#include "base/memory.h"

/* How a value varies over a tile. It is computed only as often as that requires. */
typedef enum spread { PER_TILE, PER_LINE, PER_POINT } spread;

/* Where a value is. */
typedef enum home {
    HOME_ELSEWHERE, /* in a buffer that is read in place, or in the accumulator of a chain */
    HOME_SLOT,      /* a tile's worth of scratch memory, used again once the value is dead */
    HOME_SPILL,     /* an accumulator's worth, for a value that never leaves its chain */
    HOME_KEPT,      /* memory for whole rows, because a later pass needs it */
    HOME_OUTPUT,    /* made where it is to be stored: `place` is the access */
} home;

/* What a chain prefetches while it reads a view of the access `place`. */
typedef enum fetch {
    FETCH_NOTHING,
    FETCH_ONWARD,
    FETCH_NEXT_BATCH, /* in the second pass, when memory would be idle */
    FETCH_NEXT_GATHER,
} fetch;

typedef struct tile_value {
    uint8_t dtype, size;
    uint8_t spread;
    uint8_t home;
    uint8_t fetch;
    int place;
    int uses;
} tile_value;

typedef enum step_kind {
    STEP_SCALAR,
    STEP_VIEW, /* a load that moves nothing */
    STEP_LOAD,
    STEP_POSITION,
    STEP_OFFSET,
    STEP_BLOCK,
    STEP_CHAIN,
    STEP_DOT,
    STEP_ROW_VALUE, /* a per-row value, as the tiles along the rows see it */
    STEP_RECALL,    /* a value of an earlier pass */
    STEP_REDUCE,
    STEP_REDUCED, /* the result of the reduction `slot` */
    STEP_STORE,
} step_kind;

typedef struct step {
    step_kind kind;
    int code, slot;
    int result, args[3]; /* values */
    block_loop *loop;
    int first_link, link_count;
} step;

typedef struct program_link {
    link_code code;
    int value;
    bool writes;
} program_link;

enum {
    MAX_PHASES = 2 * (KERNEL_MAX_REDUCTIONS + 1) + 1,
    MAX_CHAIN_STEPS = 32,
    MAX_CHAIN_LINKS = 5 * MAX_CHAIN_STEPS, /* two prefetches, a get, an operation and a put */
};

/* What a program assumes of one instruction's access. */
typedef struct access_traits {
    uint8_t dtype;
    uint8_t spread;
    bool unit_step;
    bool far; /* too large for the caches: a load is worth prefetching, and a store streaming */
} access_traits;

typedef struct program_key {
    int passes;        /* 0 for a map or a gemv */
    spread row_spread; /* of a per-row value, within a pass */
    int most_kept;
    bool streams; /* whether the outputs are too large for the caches */
    int instruction_count;
    const instruction *instructions;
    const access_traits *traits; /* for each instruction */
} program_key;

typedef struct program {
    int references;
    program_key key;
    VECTOR(tile_value) values;
    VECTOR(step) steps;
    VECTOR(program_link) links;
    int phase_starts[MAX_PHASES + 1];
    int slot_count, reduction_count, dot_count;
    int gather_step;     /* the view to FETCH_NEXT_GATHER; 0 if there is none */
    int widest;          /* the size of the largest value */
    int bytes_per_point; /* of the slots that a tile passes through */
    int cost_per_row, cost_per_point;
} program;

/* NULL if out of memory. */
program *program_new(const program_key *key);
bool program_fits(const program *p, const program_key *key);
void program_release(program *p);

/* The second half of program_new: turns runs of steps into chains, and gives values their slots. A
 * step whose `link_count` is n > 0 is the nth of its chain. */
bool program_schedule(program *p);

/* The link that does a block step's work, or LINK_GET if there is none. */
link_code link_for(const program *p, const step *s);

#endif
