/* Cuts a kernel's grid into tiles and tasks.
 *
 * A tile lies on two axes. Vectors run along its run axis, which should be long and dense in
 * memory. In a reduction that is an inner axis, unless memory runs across the rows or the rows are
 * short: then each lane takes a row of its own. */
#include "backend/cpu/launch.h"

#include "base/pool.h"

enum {
    SHORT_RUN = 16,
    RUN_MULTIPLE = CHAIN_BYTES / sizeof(float),
    TILE_BYTES = 16 << 10, /* of slots: they share the first-level cache with what streams by */
    FEWEST_POINTS = 512,
    MOST_POINTS = 16384,
    TASKS_PER_THREAD = 8,
    MOST_KEPT = 4,
    NEAR_BYTES = 4 << 20, /* more than the second-level caches hold */
};

int64_t streaming_bytes;

int64_t tasks_for(int64_t cost) {
    if (cost < 2 * (int64_t)TASK_COST) return 1;
    int64_t threads = pool_threads(), tasks = cost / TASK_COST;
    if (threads == 1 || tasks <= threads) return MIN(tasks, threads);
    /* Further tasks even out the threads' progress, but each has to start its streams anew. */
    return threads * MIN(ceil_div(tasks, 16 * threads), TASKS_PER_THREAD);
}

/* ---- Axes ---- */

/* The last long axis of [first, end), or else the longest. */
static int long_axis(const kernel *k, int first, int end) {
    int best = NO_AXIS;
    for (int axis = end - 1; axis >= first; axis--) {
        if (best == NO_AXIS || k->shape[axis] > k->shape[best]) best = axis;
        if (k->shape[best] >= SHORT_RUN) break;
    }
    return best;
}

/* An axis other than `run` along which some access runs through memory. */
static int crossing_axis(const kernel *k, int run) {
    for (const memory_access *a = k->accesses; a < k->accesses + k->access_count; a++) {
        if (a->buffer == NO_VALUE || llabs(a->strides[run]) < SHORT_RUN) continue;
        for (int axis = 0; axis < k->rank; axis++)
            if (a->strides[axis] == 1 && k->shape[axis] > 1) return axis;
    }
    return NO_AXIS;
}

static int line_axis_within(const kernel *k, int first, int end, int run) {
    return run < end - 1 ? end - 1 : long_axis(k, first, run);
}

static const memory_access *first_matrix(const kernel *k) {
    const instruction *in = k->instructions;
    while (in->op != INSTR_DOT) in++;
    return &k->accesses[in->slot];
}

/* The longest axis on which several vectors meet one matrix. */
static int sharing_axis(const kernel *k) {
    const memory_access *matrix = first_matrix(k);
    int best = NO_AXIS;
    for (int axis = 0; axis < k->outer_rank - 1; axis++)
        if (matrix->strides[axis] == 0 && (best == NO_AXIS || k->shape[axis] > k->shape[best]))
            best = axis;
    return best;
}

static void choose_axes(launch *l) {
    const kernel *k = l->k;
    int outer = k->outer_rank;
    l->row_axis = l->run_axis = k->skeleton == SKELETON_GEMV ? outer - 1 : long_axis(k, 0, outer);
    if (k->skeleton == SKELETON_MAP || k->skeleton == SKELETON_GEMV) {
        l->line_axis = k->rank > outer ? sharing_axis(k) : crossing_axis(k, l->run_axis);
        /* A gathered row that has a tile to itself is read in place. */
        bool long_gather = k->rank == outer && k->bounds_count && k->shape[l->run_axis] >= 512;
        if (l->line_axis == NO_AXIS && !long_gather)
            l->line_axis = line_axis_within(k, 0, outer, l->run_axis);
        return;
    }
    int inner = long_axis(k, outer, k->rank);
    int64_t rows = k->shape[l->row_axis], run = k->shape[inner];
    bool columns = k->skeleton == SKELETON_COLUMN && k->shape[outer - 1] >= SHORT_RUN;
    if (columns || (run < SHORT_RUN && rows > run)) {
        l->line_axis = inner;
        return;
    }
    l->run_axis = inner;
    l->line_axis = line_axis_within(k, outer, k->rank, inner);
    if (l->line_axis == NO_AXIS || k->shape[l->line_axis] < MIN(rows, SHORT_RUN))
        l->line_axis = l->row_axis;
}

/* ---- The program ---- */

/* The bytes that an access touches. */
static double extent_of(const kernel *k, const memory_access *a) {
    double bytes = dtypes[a->dtype].size;
    for (int axis = 0; axis < k->rank; axis++)
        bytes *= a->strides[axis] ? (double)k->shape[axis] : 1;
    return bytes;
}

static access_traits traits_of(const launch *l, const instruction *in, bool has_passes) {
    if (in->op != INSTR_LOAD && in->op != INSTR_STORE && in->op != INSTR_POSITION)
        return (access_traits){0};
    const memory_access *a = &l->k->accesses[in->slot];
    bool per_row = has_passes && !in->per_point,
         gathered = in->op == INSTR_LOAD && in->args[0] != NO_VALUE;
    int64_t along = a->strides[per_row ? l->row_axis : l->run_axis];
    int64_t pitch = per_row ? 0 : stride_on(a, l->line_axis), run = l->k->shape[l->run_axis];
    access_traits traits = {a->dtype,
                            along   ? PER_POINT
                            : pitch ? PER_LINE
                                    : PER_TILE,
                            along == 1, false};
    if (along != 1 || per_row) return traits;
    double bytes = gathered ? (double)kernel_points(l->k, 0, l->k->rank) * dtypes[a->dtype].size
                            : extent_of(l->k, a);
    if (in->op == INSTR_STORE)
        traits.far = bytes >= (double)streaming_bytes;
    else
        traits.far = bytes >= NEAR_BYTES && (gathered || pitch == run || run >= FETCH_DISTANCE / 2);
    return traits;
}

static program *program_for(const launch *l, const launch *before) {
    const kernel *k = l->k;
    access_traits traits[KERNEL_MAX_INSTRUCTIONS];
    program_key key = {.instruction_count = k->instruction_count, k->instructions, traits};
    if (k->skeleton == SKELETON_ROW || k->skeleton == SKELETON_COLUMN) {
        int64_t row_bytes = kernel_points(k, k->outer_rank, k->rank) * (int64_t)sizeof(scalar);
        key.passes = k->passes;
        key.most_kept = (int)MIN(KEPT_BYTES / row_bytes, MOST_KEPT);
        key.row_spread = l->run_axis == l->row_axis    ? PER_POINT
                         : l->line_axis == l->row_axis ? PER_LINE
                                                       : PER_TILE;
    }
    for (int i = 0; i < k->instruction_count; i++) {
        const instruction *in = &k->instructions[i];
        traits[i] = traits_of(l, in, key.passes);
        key.streams |= in->op == INSTR_STORE && traits[i].far;
    }
    if (!before || !before->program || !program_fits(before->program, &key))
        return program_new(&key);
    before->program->references++;
    return before->program;
}

/* ---- Tiles ---- */

static int slots_needed(const program *p) {
    return p->slot_count + 2 * p->reduction_count + TEMPORARIES;
}

static int64_t most_points(const program *p) {
    return MIN(MOST_POINTS, SLOT_BYTES / (slots_needed(p) * p->widest) - 64);
}

/* As many points as keep the slots in the cache. */
static int64_t tile_points(const program *p) {
    return MIN(MAX(TILE_BYTES / MAX(p->bytes_per_point, 1), FEWEST_POINTS), most_points(p));
}

/* Gives the tile at most `points`, of which at most `width` are on a line. */
static void shape_tile(launch *l, int64_t points, int64_t width, int64_t multiple) {
    const kernel *k = l->k;
    width = even_pieces(k->shape[l->run_axis], MAX(MIN(width, points), 1), multiple);
    l->tile_shape[l->run_axis] = width;
    if (l->line_axis != NO_AXIS)
        l->tile_shape[l->line_axis] = even_pieces(k->shape[l->line_axis], MAX(points / width, 1),
                                                  k->skeleton == SKELETON_GEMV ? 1 : 4);
}

static void tile_map(launch *l, int64_t tasks) {
    const kernel *k = l->k;
    int64_t points = tile_points(l->program);
    points = MIN(points, MAX(ceil_div(kernel_points(k, 0, k->rank), tasks), RUN_MULTIPLE));
    if (crossing_axis(k, l->run_axis) == NO_AXIS) {
        /* Lines that interleave in memory are visited together. */
        int64_t together = l->line_axis > l->run_axis ? MIN(k->shape[l->line_axis], SHORT_RUN) : 1;
        shape_tile(l, points, points / together, RUN_MULTIPLE);
        return;
    }
    /* From far away, longer runs on both sides are worth a tile that overflows the first cache. */
    bool far = kernel_points(k, 0, k->rank) >= NEAR_BYTES / 2;
    if (far) points = MIN(4 * points, most_points(l->program));
    int64_t lines = MIN(k->shape[l->line_axis], far ? 64 : 32);
    shape_tile(l, points, points / lines, SHORT_RUN);
}

/* The most parts that a gemv's depth may be split into, since few threads then add them up. */
static int64_t most_depth_parts(const kernel *k) {
    return MAX(k->shape[k->outer_rank] / (32 * (int64_t)MAX(pool_threads(), 2)), 1);
}

static void tile_gemv(launch *l, int64_t tasks) {
    const kernel *k = l->k;
    int64_t outputs = kernel_points(k, 0, k->outer_rank), depth = k->shape[k->outer_rank];
    int64_t vectors = sharing_axis(k) == NO_AXIS ? 1 : MIN(k->shape[l->line_axis], 16);
    int64_t points = tile_points(l->program), multiple = SHORT_RUN;
    bool along_rows = first_matrix(k)->strides[k->outer_rank] == 1;
    if (!along_rows) {
        /* A cut through the matrix's columns breaks its stream, so a split in depth comes first. */
        tasks = ceil_div(MIN(tasks, pool_threads()), most_depth_parts(k));
        points = most_points(l->program);
        multiple = 64;
    }
    int64_t share = round_up(ceil_div(outputs, tasks * vectors), multiple);
    if (share > k->shape[l->run_axis]) share = round_up(share, k->shape[l->run_axis]);
    share = MIN(share, points / vectors);
    /* More vectors than fit in registers take several turns, which should find the matrix cached.
     */
    if (vectors > isa->gemv_vectors)
        share = MIN(share, MAX((128 << 10) / depth, along_rows ? 32 : 256));
    shape_tile(l, share * vectors, share, multiple);
}

static void tile_rows(launch *l, int64_t tasks) {
    const kernel *k = l->k;
    const program *p = l->program;
    int64_t length = kernel_points(k, k->outer_rank, k->rank), points = tile_points(p);
    int64_t rows = ceil_div(kernel_points(k, 0, k->outer_rank), tasks);
    /* The passes over a batch should find it in the first-level cache. */
    if (k->passes > 1) rows = MIN(rows, MAX(TILE_BYTES / p->widest / length, 1));
    if (l->run_axis == l->row_axis) {
        int64_t lines = MIN(k->shape[l->line_axis], 4);
        bool wide = k->passes == 1 && length >= 64; /* better split than narrowed */
        shape_tile(l, points, MIN(points / lines, wide ? points : MAX(rows, SHORT_RUN)), SHORT_RUN);
    } else {
        shape_tile(l, points, k->skeleton == SKELETON_COLUMN ? points / SHORT_RUN : points,
                   RUN_MULTIPLE);
        l->tile_shape[l->row_axis] = MIN(l->tile_shape[l->row_axis], rows);
    }
    if (k->passes > 1 && p->key.most_kept) {
        int64_t room = KEPT_BYTES / (p->key.most_kept * length * p->widest);
        l->tile_shape[l->row_axis] = MIN(l->tile_shape[l->row_axis], room);
    }
}

/* ---- Tasks ---- */

static int64_t count_tiles(const launch *l, int first, int end) {
    int64_t tiles = 1;
    for (int axis = first; axis < end; axis++)
        tiles *= l->tile_shape[axis] == 1 ? l->k->shape[axis]
                                          : ceil_div(l->k->shape[axis], l->tile_shape[axis]);
    return tiles;
}

/* With too few batches for the threads, the rows are split, as far as the partial results fit. */
static int64_t count_parts(const launch *l, int64_t tasks, int64_t points) {
    const kernel *k = l->k;
    const program *p = l->program;
    if (l->batches >= MIN(tasks, 2 * (int64_t)pool_threads()) || p->key.passes > 1) return 1;
    int64_t most = p->dot_count ? most_depth_parts(k) : l->tiles_per_batch;
    int64_t bytes = p->dot_count * points * (int64_t)sizeof(float) +
                    p->reduction_count * l->tile_shape[l->row_axis] * 2 * (int64_t)sizeof(scalar);
    if (bytes) most = MIN(most, SHARED_BYTES / (l->batches * bytes));
    int64_t total = l->batches * MIN(ceil_div(tasks, l->batches), most), threads = pool_threads();
    if (total > threads)
        total -= total % threads; /* a few more tasks would take a whole further round */
    return MAX(total / l->batches, 1);
}

static int64_t cost_of(const launch *l) {
    const kernel *k = l->k;
    int64_t per_point = l->program->cost_per_point;
    for (int i = 0; i < k->instruction_count && k->skeleton == SKELETON_GEMV; i++)
        if (k->instructions[i].op == INSTR_DOT)
            per_point += dtypes[k->accesses[k->instructions[i].slot].dtype].size;
    double per_row = (double)per_point * (double)kernel_points(k, k->outer_rank, k->rank);
    per_row += l->program->cost_per_row + (k->rank > k->outer_rank ? 32 : 0);
    return (int64_t)MIN(per_row * (double)kernel_points(k, 0, k->outer_rank), 0x1p40);
}

static void cut_grid(launch *l) {
    const kernel *k = l->k;
    l->cost = cost_of(l);
    int64_t tasks = tasks_for(l->cost);
    for (int axis = 0; axis < k->rank; axis++) l->tile_shape[axis] = 1;
    switch (k->skeleton) {
    case SKELETON_MAP: tile_map(l, tasks); break;
    case SKELETON_GEMV: tile_gemv(l, tasks); break;
    default: tile_rows(l, tasks); break;
    }
    int64_t points = l->tile_shape[l->run_axis];
    if (l->line_axis != NO_AXIS) points *= l->tile_shape[l->line_axis];
    /* The odd lines keep slots from falling on the same sets of the cache. */
    l->slot_bytes = (round_up(points * l->program->widest, 64) + 64) | 64;
    l->batches = count_tiles(l, 0, k->outer_rank);
    l->tiles_per_batch = count_tiles(l, k->outer_rank, k->rank);
    l->parts = count_parts(l, tasks, points);
    l->tasks = l->parts > 1 ? l->parts * l->batches : MIN(tasks, l->batches);
}

launch *launch_new(const kernel *k, const launch *before) {
    launch *l = allocate(sizeof *l);
    if (!l) return NULL;
    *l = (launch){.k = kernel_copy(k)};
    if (l->k && k->skeleton == SKELETON_GEMM) {
        l->cost = MIN(kernel_points(k, 0, k->rank) / 4, (int64_t)1 << 40);
        return l;
    }
    if (l->k) {
        choose_axes(l);
        l->program = program_for(l, before);
    }
    if (!l->program) {
        launch_free(l);
        return NULL;
    }
    cut_grid(l);
    return l;
}

void launch_free(launch *l) {
    if (!l) return;
    program_release(l->program);
    free(l->k);
    free(l);
}
