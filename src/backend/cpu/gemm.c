/* Matrix products. The result is cut into blocks, each made on one thread.
 *
 * A block of A and a panel of B are copied to dense memory, which widens 16-bit floats on the way,
 * and the panel loop does the rest. A complex product is a real one of twice the width and depth,
 * with each line of the panel followed by itself times i. */
#include "backend/cpu/frame.h"
#include "base/platform.h"
#include "base/pool.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 44 * PANEL_ROWS, BLOCK_COLUMNS = 2048, BLOCK_DEPTH = 384, WIDEST_PANEL = 64 };

/* 8-byte elements take half the depth. */
typedef struct gemm_memory {
    float a[BLOCK_ROWS * (BLOCK_DEPTH + 16)];
    float b[BLOCK_DEPTH * WIDEST_PANEL];
    float spare[BLOCK_ROWS * BLOCK_DEPTH];
    float c[BLOCK_ROWS * BLOCK_COLUMNS]; /* for a 16-bit result */
} gemm_memory;

_Static_assert(sizeof(gemm_memory) <= WORKER_BYTES, "a gemm must fit in a worker's memory");

typedef struct gemm {
    const kernel *k;
    const run_context *context;
    area block, blocks; /* the size of one, and how many a matrix has */
    int64_t count, tasks;
} gemm;

/* c = a b, where c has `size`. */
typedef struct block {
    fr_dtype dtype, result_dtype;
    fr_dtype panel_dtype;
    view a, b, c;
    area size;
    int64_t depth;
} block;

static void convert_lines(block_loop *loop, fr_dtype dtype, view to, view from, area a) {
    for (int64_t line = 0; line < a.lines; line++)
        loop(dtype, view_at(to, line, 0).data, (char *[3]){view_at(from, line, 0).data}, a.width);
}

void copy_widened(view to, view from, area a, fr_dtype dtype, void *spare) {
    int size = dtypes[dtype].size;
    if (!dtype_is_half(dtype)) {
        isa->copy(to, from, a, size);
    } else if (from.step == size) {
        convert_lines(isa->widen, dtype, to, from, a);
    } else if (from.pitch == size) {
        view wide = dense_view(spare, a.lines, sizeof(float));
        convert_lines(isa->widen, dtype, wide, transposed(from), (area){a.width, a.lines});
        isa->copy(to, transposed(wide), a, sizeof(float));
    } else {
        view dense = dense_view(spare, a.width, size);
        isa->copy(dense, from, a, size);
        convert_lines(isa->widen, dtype, to, dense, a);
    }
}

/* Shares out the cache lines of an area of B among `calls`, as the `ahead` of each. */
static void plan_fetch(panel_product *p, view b, area a, int64_t size, int64_t call,
                       int64_t calls) {
    if (b.step != size) {
        b = transposed(b);
        a = (area){a.width, a.lines};
    }
    int64_t first = a.lines * call / calls;
    p->ahead = (view){view_at(b, first, 0).data, b.pitch, CACHE_LINE};
    p->ahead_size =
        (area){a.lines * (call + 1) / calls - first, ceil_div(a.width * size, CACHE_LINE)};
}

static int64_t wide_size(fr_dtype dtype) {
    return dtypes[dtypes[dtype].register_type].size;
}

static void copy_panel(view from, area a, fr_dtype dtype, gemm_memory *memory) {
    bool is_complex = dtype == FR_COMPLEX64;
    view panel = {(char *)memory->b, (int64_t)isa->panel_bytes << is_complex, wide_size(dtype)};
    if (a.width * panel.step < isa->panel_bytes) memset(panel.data, 0, a.lines * panel.pitch);
    copy_widened(panel, from, a, dtype, memory->spare);
    for (int64_t line = 0; line < a.lines && is_complex; line++) {
        const float *z = (float *)view_at(panel, line, 0).data;
        float *turned = (float *)(view_at(panel, line, 0).data + isa->panel_bytes);
        for (int64_t i = 0; i < 2 * a.width; i += 2) {
            turned[i] = -z[i + 1];
            turned[i + 1] = z[i];
        }
    }
}

/* Multiplies the copied block of A by the lines of B from `first` on. */
static void multiply_panels(const block *b, view a, view c, int64_t first, int64_t depth,
                            gemm_memory *memory) {
    int64_t panel = isa->panel_bytes / a.step, calls = ceil_div(b->size.lines, PANEL_ROWS);
    int64_t reals = b->dtype == FR_COMPLEX64 ? 2 : 1;
    panel_product p = {
        .dtype = b->panel_dtype, .depth = depth * reals, .b = (char *)memory->b, .add = first > 0};
    for (int64_t column = 0; column < b->size.width; column += panel) {
        int64_t width = MIN(b->size.width - column, panel);
        area next = {depth, MIN(b->size.width - column - width, panel)};
        copy_panel(view_at(b->b, first, column), (area){depth, width}, b->dtype, memory);
        p.ahead_size.lines = 0;
        for (int64_t call = 0; call < calls; call++) {
            int64_t row = call * PANEL_ROWS;
            p.size = (area){MIN(b->size.lines - row, PANEL_ROWS), width * reals};
            p.a = view_at(a, row, 0);
            p.c = view_at(c, row, column);
            if (next.width)
                plan_fetch(&p, view_at(b->b, first, column + width), next, dtypes[b->dtype].size,
                           call, calls);
            isa->gemm_panel(&p);
        }
    }
}

static void multiply(const block *b, gemm_memory *memory) {
    bool packs = dtype_is_half(b->result_dtype);
    int64_t rows = b->size.lines, size = wide_size(b->dtype);
    int64_t stride = even_pieces(b->depth, BLOCK_DEPTH * (int64_t)sizeof(float) / size, 32);
    /* An odd number of cache lines keeps the rows off each other's sets. */
    view a = {(char *)memory->a, round_up(stride * size, CACHE_LINE) | CACHE_LINE, size};
    view c = packs ? dense_view(memory->c, b->size.width, size) : b->c;
    memset(view_at(a, rows, 0).data, 0, (round_up(rows, PANEL_ROWS) - rows) * a.pitch);
    for (int64_t first = 0; first < b->depth; first += stride) {
        int64_t depth = MIN(b->depth - first, stride);
        copy_widened(a, view_at(b->a, 0, first), (area){rows, depth}, b->dtype, memory->spare);
        multiply_panels(b, a, c, first, depth, memory);
    }
    if (packs) convert_lines(isa->pack, b->result_dtype, b->c, c, b->size);
}

/* Where both operands are dense in depth, pairs of bfloat16 are copied as if they were float32. */
static void pair_up(block *b) {
    if (b->dtype != FR_BFLOAT16 || b->depth % 2 || b->a.step != 2 || b->b.pitch != 2) return;
    b->dtype = FR_FLOAT32;
    b->panel_dtype = FR_BFLOAT16;
    b->a.step = b->b.pitch = sizeof(float);
    b->depth /= 2;
}

static view matrix_of(const gemm *g, int access, int64_t batch, int line_axis, int run_axis) {
    const memory_access *a = &g->k->accesses[access];
    int64_t size = dtypes[a->dtype].size;
    char *start = access_start(g->k, a, g->context);
    for (int axis = g->k->rank - 4; axis >= 0; axis--) {
        start += batch % g->k->shape[axis] * a->strides[axis] * size;
        batch /= g->k->shape[axis];
    }
    int64_t stride = g->k->shape[run_axis] == 1 ? 1 : a->strides[run_axis];
    return (view){start, a->strides[line_axis] * size, stride * size};
}

static void multiply_block(const gemm *g, int64_t index, int worker) {
    const kernel *k = g->k;
    int m = k->rank - 3, n = m + 1, inner = m + 2;
    int64_t row = index % g->blocks.lines * g->block.lines;
    index /= g->blocks.lines;
    int64_t column = index % g->blocks.width * g->block.width, batch = index / g->blocks.width;
    block b = {k->accesses[0].dtype,
               k->accesses[2].dtype,
               k->accesses[0].dtype == FR_FLOAT64 ? FR_FLOAT64 : FR_FLOAT32,
               view_at(matrix_of(g, 0, batch, m, inner), row, 0),
               view_at(matrix_of(g, 1, batch, inner, n), 0, column),
               view_at(matrix_of(g, 2, batch, m, n), row, column),
               {MIN(k->shape[m] - row, g->block.lines), MIN(k->shape[n] - column, g->block.width)},
               k->shape[inner]};
    if (isa_has_pairs) pair_up(&b);
    multiply(&b, (gemm_memory *)worker_memory(g->context, worker));
}

static void multiply_blocks(void *context, int64_t task, int worker) {
    const gemm *g = context;
    for (int64_t i = g->count * task / g->tasks; i < g->count * (task + 1) / g->tasks; i++)
        multiply_block(g, i, worker);
}

/* Tries each way to cut the rows, with as few cuts of the columns as give all threads equal shares,
 * and takes the one that should finish first. */
static void cut_result(gemm *g, area result, int64_t batches, int64_t threads) {
    /* To copy a row of A, or a column of B, takes as long as this many more of the other. */
    enum { COPY_COST = 16 };
    int64_t panel = isa->panel_bytes / wide_size(g->k->accesses[0].dtype);
    area fewest = {ceil_div(result.lines, BLOCK_ROWS), ceil_div(result.width, BLOCK_COLUMNS)};
    double best = INFINITY;
    for (int64_t cuts = fewest.lines; cuts < fewest.lines + threads; cuts++) {
        int64_t strips = batches * cuts;
        int64_t columns = MAX(round_up(strips * fewest.width, threads) / strips, fewest.width);
        area size = {round_up(ceil_div(result.lines, cuts), PANEL_ROWS),
                     round_up(ceil_div(result.width, columns), panel)};
        area count = {ceil_div(result.lines, size.lines), ceil_div(result.width, size.width)};
        double time = (double)ceil_div(batches * count.lines * count.width, threads) *
                      (double)((size.lines + COPY_COST) * (size.width + COPY_COST));
        if (time >= best) continue;
        best = time;
        g->block = size;
        g->blocks = count;
    }
}

void gemm_run(const launch *l, const run_context *context) {
    const kernel *k = l->k;
    int64_t batches = kernel_points(k, 0, k->rank - 3);
    int64_t threads = MIN(tasks_for(l->cost), pool_threads());
    gemm g = {.k = k, .context = context};
    cut_result(&g, (area){k->shape[k->rank - 3], k->shape[k->rank - 2]}, batches, threads);
    g.count = batches * g.blocks.lines * g.blocks.width;
    g.tasks = threads == 1 ? 1 : MIN(g.count, 64 * threads);
    pool_run(multiply_blocks, &g, g.tasks);
}
