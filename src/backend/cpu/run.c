/* Runs a launch: its tasks walk over their tiles, and take each through the program's phases. */
#include "backend/cpu/frame.h"
#include "base/platform.h"
#include "base/pool.h"

typedef struct job {
    const launch *l;
    const run_context *context;
} job;

static void open_frame(frame *f, const job *j, int worker) {
    char *memory = worker_memory(j->context, worker);
    f->l = j->l;
    f->context = j->context;
    f->views = (view *)memory;
    f->spills = memory + round_up((int64_t)(j->l->program->values.count * sizeof(view)), 64);
    f->slots = f->spills + (ptrdiff_t)MAX_CHAIN_STEPS * CHAIN_BYTES;
    f->kept = memory + WORKER_BYTES - KEPT_BYTES;
    f->part = WHOLE_ROW;

    for (int axis = 0; axis < j->l->k->rank; axis++) f->origin[axis] = 0;
}

/* Moves to the tile of this row-major index on axes [first, end). */
static void seek(frame *f, int first, int end, int64_t index) {
    for (int axis = end - 1; axis >= first; axis--) {
        int64_t length = f->l->tile_shape[axis];
        int64_t tiles = index ? ceil_div(f->l->k->shape[axis], length) : 1;
        f->origin[axis] = index ? index % tiles * length : 0;
        index = index ? index / tiles : 0;
    }
}

static void advance(frame *f, int first, int end) {
    for (int axis = end - 1; axis >= first; axis--) {
        f->origin[axis] += f->l->tile_shape[axis];
        if (f->origin[axis] < f->l->k->shape[axis]) return;
        f->origin[axis] = 0;
    }
}

static int64_t length_on(const frame *f, int axis) {
    if (axis == NO_AXIS) return 1;
    return MIN(f->l->tile_shape[axis], f->l->k->shape[axis] - f->origin[axis]);
}

static void lay_tile(frame *f, int line_axis, int run_axis) {
    f->line_axis = line_axis;
    f->run_axis = run_axis;
    f->size = (area){length_on(f, line_axis), length_on(f, run_axis)};
}

static void run_phase(frame *f, int phase) {
    const int *starts = f->l->program->phase_starts;
    run_steps(f, starts[phase], starts[phase + 1]);
}

/* What is known of each row after `passes` passes. */
static void run_per_row(frame *f, int passes) {
    lay_tile(f, NO_AXIS, f->l->row_axis);
    run_phase(f, 2 * passes);
}

static void run_pass(frame *f, int pass, int64_t first_tile, int64_t end_tile) {
    const launch *l = f->l;
    seek(f, l->k->outer_rank, l->k->rank, first_tile);
    for (int64_t tile = first_tile; tile < end_tile; tile++) {
        f->first = tile == first_tile;
        lay_tile(f, l->line_axis, l->run_axis);

        run_phase(f, 2 * pass + 1);
        advance(f, l->k->outer_rank, l->k->rank);
    }
}

static void find_next_gather(frame *f) {
    const program *p = f->l->program;
    frame next = *f;
    advance(&next, 0, f->l->k->outer_rank);
    lay_tile(&next, f->l->line_axis, f->l->run_axis);
    run_steps(&next, 0, p->gather_step + 1);
    f->next_gather = next.views[p->steps.items[p->gather_step].result];
}

static void run_batch(frame *f) {
    const launch *l = f->l;
    int passes = l->program->key.passes;
    if (!passes) {
        if (l->program->gather_step) find_next_gather(f);
        lay_tile(f, l->line_axis, l->run_axis);
        run_phase(f, 0);
        return;
    }
    for (int pass = 0; pass < passes; pass++) {
        run_per_row(f, pass);
        run_pass(f, pass, 0, l->tiles_per_batch);
    }
    run_per_row(f, passes);
}

static void run_batches(void *context, int64_t task, int worker) {
    frame f;
    open_frame(&f, context, worker);
    const launch *l = f.l;
    int64_t first = task ? l->batches * task / l->tasks : 0;
    int64_t end = task + 1 < l->tasks ? l->batches * (task + 1) / l->tasks : l->batches;
    seek(&f, 0, l->k->outer_rank, first);
    for (f.batch = first; f.batch < end; f.batch++) {
        run_batch(&f);
        advance(&f, 0, l->k->outer_rank);
    }
    if (l->program->key.streams) isa->end_streams();
}

/* ---- Split rows: one task for each part of each batch, then one to merge each batch ---- */

static void each_reduction(frame *f, void (*act)(frame *, const step *, int64_t)) {
    const program *p = f->l->program;
    for (const step *s = p->steps.items; s < p->steps.items + p->steps.count; s++)
        if (s->kind == STEP_REDUCE) act(f, s, length_on(f, f->l->row_axis));
}

static void run_part(void *context, int64_t task, int worker) {
    frame f;
    open_frame(&f, context, worker);
    const launch *l = f.l;
    f.batch = task % l->batches;
    f.part = task / l->batches;
    seek(&f, 0, l->k->outer_rank, f.batch);
    if (l->program->dot_count) {
        int end = (int)l->program->steps.count;
        while (l->program->steps.items[end - 1].kind != STEP_DOT) end--;
        lay_tile(&f, l->line_axis, l->run_axis);
        run_steps(&f, 0, end);
        return;
    }
    run_per_row(&f, 0);
    run_pass(&f, 0, l->tiles_per_batch * f.part / l->parts,
             l->tiles_per_batch * (f.part + 1) / l->parts);
    each_reduction(&f, reduce_share);
    if (l->program->key.streams) isa->end_streams();
}

static void merge_parts(void *context, int64_t batch, int worker) {
    frame f;
    open_frame(&f, context, worker);
    f.batch = batch;
    seek(&f, 0, f.l->k->outer_rank, batch);
    if (f.l->program->dot_count) {
        run_batch(&f);
        return;
    }
    run_per_row(&f, 0);
    each_reduction(&f, reduce_merge);
    run_per_row(&f, 1);
    if (f.l->program->key.streams) isa->end_streams();
}

static void prefetch(const void *start, size_t bytes) {
    for (size_t at = 0; at < bytes + CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch((const char *)start + at);
}

static void prefetch_contents(const launch *l) {
    const kernel *k = l->k;
    const program *p = l->program;
    if (!p) return;
    for (int i = 0; i < k->access_count; i++) __builtin_prefetch(k->accesses[i].strides);
    prefetch(k->buffers, k->buffer_count * sizeof *k->buffers);
    prefetch(p->steps.items, p->steps.count * sizeof *p->steps.items);
    prefetch(p->values.items, p->values.count * sizeof *p->values.items);
    prefetch(p->links.items, p->links.count * sizeof *p->links.items);
}

static void run_launch(const launch *l, const run_context *context) {
    job j = {l, context};
    if (!l->program) {
        gemm_run(l, context);
    } else if (l->parts == 1) {
        pool_run(run_batches, &j, l->tasks);
    } else {
        pool_run(run_part, &j, l->tasks);
        pool_run(merge_parts, &j, l->batches);
    }
}

/* A model's weights evict everything else between runs, so launches are fetched ahead, one level of
 * pointers at each step. */
void launches_run(launch *const *launches, size_t count, const run_context *context) {
    for (size_t i = 0; i < count; i++) {
        if (i + 3 < count) prefetch(launches[i + 3], sizeof(launch));
        if (i + 2 < count) {
            prefetch(launches[i + 2]->k, sizeof(kernel));
            if (launches[i + 2]->program) prefetch(launches[i + 2]->program, sizeof(program));
        }
        if (i + 1 < count) prefetch_contents(launches[i + 1]);
        run_launch(launches[i], context);
    }
}
