/* A frame: what one task knows while it runs a program over tiles. */
#ifndef BACKEND_CPU_FRAME_H
#define BACKEND_CPU_FRAME_H

#include "backend/cpu/launch.h"

enum { WHOLE_ROW = -1 };

typedef struct frame {
    const launch *l;
    const run_context *context;
    view *views; /* of each value, for the current tile */
    char *spills, *slots, *kept;
    int64_t batch;
    int64_t part; /* of a split row; WHOLE_ROW when it is not split, and when parts are merged */

    /* The current tile. That of a per-row phase is one line along the row axis. */
    int64_t origin[KERNEL_MAX_RANK];
    int line_axis, run_axis;
    area size;
    bool first; /* of its pass, in this task */
    view next_gather;
} frame;

/* After the program's own slots come the temporaries, then two for each reduction. */
static inline char *temporary(const frame *f, int index) {
    return f->slots + (f->l->program->slot_count + index) * f->l->slot_bytes;
}

/* ---- steps.c ---- */

void run_steps(frame *f, int first, int end);

/* How far one place on `axis` moves along the row, counting row-major. */
int64_t position_stride(const frame *f, int axis);
int64_t tile_position(const frame *f);

/* ---- reduce.c ---- */

void reduce_tile(frame *f, const step *s);
void reduce_finish(frame *f, const step *s);

/* Hands the part's result over to the task that merges, and there merges those of all parts. */
void reduce_share(frame *f, const step *s, int64_t rows);
void reduce_merge(frame *f, const step *s, int64_t rows);

/* ---- gemv.c and gemm.c ---- */

void dot_tile(frame *f, const step *s);
void gemm_run(const launch *l, const run_context *context);

/* Copies floats to lines of their register type. `spare` has room for as many. */
void copy_widened(view to, view from, area a, fr_dtype dtype, void *spare);

#endif
