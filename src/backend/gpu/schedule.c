/* Choosing a schedule. Kernels are bound by memory, so the aims are few: packets of 16 bytes,
 * enough of them in flight, and blocks for every multiprocessor. */
#include "backend/gpu/schedule.h"

#include "base/memory.h"

#include <string.h>

enum {
    PACKET_BYTES = 16,
    SECTOR_BYTES = 32, /* the least that memory delivers */
    MAX_WIDTH = 8,
    THREAD_BITS = 8,
    LARGE_POINTS = 1 << 18, /* fewer all run at once on a big GPU, one to a thread */
    LARGE_MATRIX = 1 << 21,
    LONG_PROGRAM = 96,   /* instructions; such a program is not worth unrolling */
    TILE_MEMORY = 26000, /* of the 32 KB of local memory that every device has */
    TOTAL_BYTES = 16,    /* the most that one reduction keeps */
};

/* For large kernels. */
enum {
    MAP_UNROLL = 2,
    ROW_UNROLL = 4,
    ROW_HELD_POINTS = 32, /* by one thread */
    ROW_RESIDENT_THREADS = 1280,
    GEMV_ROWS = 4, /* of all its matrices together */
    GEMV_UNROLL = 4,
    GEMV_TRANSPOSED_UNROLL = 8,
    GEMV_RESIDENT_BLOCKS = 2,
    GEMV_UNSHUFFLED_LANE_BITS = 6,
    TEAM_BITS = 5,
    STREAM_BYTES = 128, /* that neighbouring teams read together, if there is much to read */
    SPLIT_BLOCKS_PER_UNIT = 4,
};

/* A kernel, its schedule so far, and what is known about its values. */
typedef struct survey {
    const gpu_target *target;
    const kernel *k;
    variant *v;
    geometry *g;
    uint32_t axes[KERNEL_MAX_INSTRUCTIONS]; /* those along which each value may change */
} survey;

device_limits gpu_limits(const gpu_target *target, int buffers, int argument_bytes, bool float64) {
    /* The fault words, the scratch buffer and the arguments take a buffer each. */
    return (device_limits){.buffers = MIN(buffers - 3, KERNEL_MAX_ACCESSES),
                           .argument_bytes = argument_bytes,
                           .reductions = KERNEL_MAX_REDUCTIONS,
                           .float64 = float64,
                           .gemv_rows = 8,
                           .long_row = 1 << 15,
                           .many_rows = ceil_div(target->units, 4)};
}

/* ---- Facts about a kernel ---- */

static int element_size(const memory_access *a) {
    return dtypes[a->dtype].size;
}

static bool touches_memory(const instruction *in) {
    return in->op == INSTR_LOAD || in->op == INSTR_STORE;
}

static bool has_access(const instruction *in) {
    return touches_memory(in) || in->op == INSTR_POSITION;
}

/* The offset by which a load is moved on, if any. */
static int offset_of(const instruction *in) {
    return in->op == INSTR_LOAD ? in->args[0] : NO_VALUE;
}

static uint32_t moving_axes(const kernel *k, const memory_access *a) {
    uint32_t axes = 0;
    for (int axis = 0; axis < k->rank; axis++)
        if (a->strides[axis] != 0 && k->shape[axis] > 1) axes |= 1U << axis;
    return axes;
}

/* Whether an access touches a new element at every point. */
static bool is_stream(const kernel *k, const memory_access *a) {
    for (int axis = 0; axis < k->rank; axis++)
        if (a->strides[axis] == 0 && k->shape[axis] > 1) return false;
    return true;
}

static bool is_large(const kernel *k) {
    return kernel_points(k, 0, k->rank) >= LARGE_POINTS;
}

static uint32_t axes_of(const survey *s, int value) {
    return value == NO_VALUE ? 0 : s->axes[value];
}

static void trace_axes(survey *s) {
    const kernel *k = s->k;
    for (int i = 0; i < k->instruction_count; i++) {
        const instruction *in = &k->instructions[i];
        s->axes[i] = has_access(in) ? moving_axes(k, &k->accesses[in->slot]) : 0;
        for (int j = 0; j < 3; j++) s->axes[i] |= axes_of(s, in->args[j]);
        if (in->op == INSTR_REDUCE || in->op == INSTR_DOT) s->axes[i] = (1U << k->outer_rank) - 1;
    }
}

/* The margin covers threads that count past the end of the grid. */
static bool needs_wide_indices(const kernel *k) {
    const int64_t limit = INT32_MAX - (1 << 20);
    for (int slot = 0; slot < k->access_count; slot++) {
        int64_t reach = 0;
        for (int axis = 0; axis < k->rank; axis++)
            reach += llabs(k->accesses[slot].strides[axis]) * (k->shape[axis] - 1);
        if (reach > limit) return true;
    }
    return kernel_points(k, 0, k->rank) > limit;
}

/* Whether an access, moved on by `offset`, falls into aligned packets along `axis`. */
static bool packs(const kernel *k, const memory_access *a, int offset, int axis, int width) {
    if (a->strides[axis] != 1 || a->offset % width != 0) return false;
    for (int other = 0; other < k->rank; other++)
        if (other != axis && k->shape[other] > 1 && a->strides[other] % width != 0) return false;
    for (; offset != NO_VALUE; offset = k->instructions[offset].args[1]) {
        const instruction *in = &k->instructions[offset];
        if (in->op != INSTR_OFFSET || k->bounds[in->slot].stride % width != 0) return false;
    }
    return true;
}

/* Whether an access lies in memory just as the grid does, from an aligned start. */
static bool is_dense(const kernel *k, const memory_access *a, int width) {
    for (int axis = 0; axis < k->rank; axis++)
        if (a->strides[axis] != kernel_points(k, axis + 1, k->rank)) return false;
    return a->offset % width == 0;
}

/* Whether an access is out of alignment just as `lead` is, in every row. */
static bool skews_like(const kernel *k, const memory_access *a, const memory_access *lead,
                       int width) {
    for (int axis = 0; axis < k->rank; axis++)
        if ((a->strides[axis] - lead->strides[axis]) % width != 0) return false;
    return a->strides[k->rank - 1] == 1 && (a->offset - lead->offset) % width == 0;
}

/* ---- Packets, for maps, rows and columns ---- */

/* The widest packet for the accesses that run along `axis`. */
static int natural_width(const kernel *k, int axis) {
    int size = PACKET_BYTES / MAX_WIDTH;
    for (int i = 0; i < k->instruction_count; i++) {
        const instruction *in = &k->instructions[i];
        if (touches_memory(in) && in->per_point && k->accesses[in->slot].strides[axis] == 1)
            size = MAX(size, element_size(&k->accesses[in->slot]));
    }
    return PACKET_BYTES / size;
}

/* Packets pay if each of the kernel's big streams falls into them. A broadcast one need not. */
static bool streams_pack(const kernel *k, int axis, int width) {
    bool any = false;
    for (int i = 0; i < k->instruction_count; i++) {
        const instruction *in = &k->instructions[i];
        if (!touches_memory(in) || !in->per_point) continue;
        const memory_access *a = &k->accesses[in->slot];
        bool is_packed = packs(k, a, offset_of(in), axis, width);

        if (!is_packed && (in->op == INSTR_STORE || (is_stream(k, a) && a->strides[axis] == 1)))
            return false;
        any |= is_packed;
    }
    return any;
}

static void choose_width(survey *s, int axis, bool large) {
    int width = large ? natural_width(s->k, axis) : 1;
    while (width > 1 && !streams_pack(s->k, axis, width)) width /= 2;
    s->v->width = width;
    s->v->whole = s->k->shape[axis] % width == 0;
}

/* Each value is computed in the first pass that needs it. */
static void choose_passes(survey *s) {
    const kernel *k = s->k;
    variant *v = s->v;
    for (int i = 0; i < k->instruction_count; i++) v->times[i].pass = k->passes - 1;
    for (int i = k->instruction_count - 1; i >= 0; i--) {
        const instruction *in = &k->instructions[i];
        if (in->op == INSTR_REDUCE) v->times[i].pass = in->pass - 1;
        if (in->op == INSTR_STORE) v->times[i].pass = in->pass;
        for (int j = 0; j < 3; j++)
            if (in->args[j] != NO_VALUE)
                v->times[in->args[j]].pass = MIN(v->times[in->args[j]].pass, v->times[i].pass);
    }
}

static access_mode choose_mode(const survey *s, const instruction *in, int axis, uint32_t fast) {
    const memory_access *a = &s->k->accesses[in->slot];
    int width = s->v->width, offset = offset_of(in);
    if (width == 1 || (axes_of(s, offset) & fast)) return MODE_EACH;
    if (in->op == INSTR_LOAD && !(moving_axes(s->k, a) & fast)) return MODE_SAME;
    if (width * element_size(a) > PACKET_BYTES) return MODE_EACH;
    bool is_packed = packs(s->k, a, offset, axis, width);
    if (s->v->wraps) is_packed = offset == NO_VALUE && is_dense(s->k, a, width);
    if (s->v->skewed)
        is_packed = offset == NO_VALUE && skews_like(s->k, a, &s->k->accesses[s->v->lead], width);
    return is_packed ? MODE_PACKED : MODE_EACH;
}

/* Chooses each access's mode and each value's time, for packets along `axis`. A kernel that is
 * `eager` is too small to hide any latency, so it starts every load at once. */
static void choose_accesses(survey *s, int axis, bool eager) {
    const kernel *k = s->k;
    variant *v = s->v;
    uint32_t fast = v->wraps ? ~0U : 1U << axis;
    choose_passes(s);
    for (int i = 0; i < k->instruction_count; i++) v->times[i].stage = STAGE_POINT;
    for (int i = k->instruction_count - 1; i >= 0; i--) {
        const instruction *in = &k->instructions[i];
        if (!in->per_point) continue;
        bool is_tiled = touches_memory(in) && v->modes[in->slot] == MODE_TILED;
        if (touches_memory(in) && !is_tiled) v->modes[in->slot] = choose_mode(s, in, axis, fast);
        if (in->op == INSTR_LOAD && in->args[0] == NO_VALUE && !is_tiled) {
            bool is_early = eager && k->skeleton != SKELETON_COLUMN &&
                            k->buffers[k->accesses[in->slot].buffer].steady;
            v->times[i].stage = is_early ? STAGE_EARLY : STAGE_DIRECT;
            if (eager) v->times[i].pass = 0;
        } else if (in->op == INSTR_LOAD && !is_tiled && v->modes[in->slot] != MODE_EACH) {
            v->times[i].stage = STAGE_GATHERED;
        }
        for (int j = 0; j < 3 && v->times[i].stage == STAGE_GATHERED; j++)
            if (in->args[j] != NO_VALUE) v->times[in->args[j]].stage = STAGE_GATHERED;
    }
}

/* ---- Geometry ---- */

static void move_axis(geometry *g, int from, int to) {
    g->axes[from] = g->axes[to];
    g->axes[to] = from;
}

/* Takes the axis at `place` in steps, and brings the totals up to date. */
static void count_in_steps(survey *s, int place, int step) {
    geometry *g = s->g;
    g->counts[place] = ceil_div(g->counts[place], step);
    g->items = g->length = 1;
    for (int i = 0; i < s->k->rank; i++)
        *(i < s->k->outer_rank ? &g->items : &g->length) *= g->counts[i];
    g->share = g->length;
}

static void start_counts(survey *s) {
    for (int i = 0; i < s->k->rank; i++) s->g->counts[i] = s->k->shape[s->g->axes[i]];
}

static void set_lanes(survey *s, int lane_bits) {
    s->g->lane_bits = lane_bits;
    s->g->blocks = ceil_div(s->g->items, 1 << (s->v->thread_bits - lane_bits));
}

/* With too few blocks for the device, each takes a share of the inner axes. That costs a second
 * launch, so a block first has to have several chunks to go through. */
static void choose_splits(survey *s, int64_t part_bytes) {
    geometry *g = s->g;
    int64_t chunk = (int64_t)s->v->unroll << g->lane_bits, chunks = ceil_div(g->length, chunk);
    int64_t wanted = (int64_t)s->target->units * SPLIT_BLOCKS_PER_UNIT / g->blocks;
    if (part_bytes == 0 || chunks <= 4 || g->blocks >= s->target->units * 3 / 2) return;
    int64_t splits = MIN(MIN(wanted, chunks), SCRATCH_BYTES / (g->items * part_bytes));
    if (splits < 2) return;
    g->share = ceil_div(chunks, splits) * chunk;
    g->splits = (int)ceil_div(g->length, g->share);
}

/* For teams that lie side by side in memory, with `packet_bytes` each: a warp's worth of teams, or
 * STREAM_BYTES' worth if there is much to read; but fewer, down to a sector of memory, to have a
 * block for every unit. */
static int lanes_across(const survey *s, int packet_bytes, int min_lane_bits) {
    const geometry *g = s->g;
    int thread_bits = s->v->thread_bits;
    int useful_lane_bits = ceil_log2(ceil_div(g->length, s->v->unroll));
    bool is_much = g->items * g->length * packet_bytes > 32 << 20;
    int wanted_bits = is_much ? ceil_log2(ceil_div(STREAM_BYTES, packet_bytes)) : TEAM_BITS;
    int team_bits = MIN(MAX(wanted_bits, thread_bits - useful_lane_bits), ceil_log2(g->items));
    /* Splitting is the better way to more blocks if rows are long, or there is much to read. */
    bool will_split = g->length > (int64_t)s->v->unroll << (thread_bits + 2) || is_much;
    while (!will_split && team_bits > 0 && packet_bytes << team_bits > SECTOR_BYTES &&
           g->items >> team_bits < s->target->units * 3 / 4)
        team_bits--;
    return MAX(thread_bits - team_bits, min_lane_bits);
}

static int unroll_for(const kernel *k, int wanted) {
    return k->instruction_count > LONG_PROGRAM ? 1 : wanted;
}

/* ---- Maps ---- */

/* The axis other than the last along which a load runs, or NO_VALUE. */
static int crossing_axis(const kernel *k, const instruction *in) {
    int last = k->rank - 1;
    if (in->op != INSTR_LOAD || in->args[0] != NO_VALUE || k->shape[last] < 16) return NO_VALUE;
    const memory_access *a = &k->accesses[in->slot];
    for (int axis = 0; axis < last && llabs(a->strides[last]) > 1; axis++)
        if (a->strides[axis] == 1 && k->shape[axis] >= 16) return axis;
    return NO_VALUE;
}

static bool choose_tiles(survey *s) {
    const kernel *k = s->k;
    variant *v = s->v;
    int down = NO_VALUE, bytes = 0, last = k->rank - 1;
    for (int i = 0; i < k->instruction_count; i++) {
        const instruction *in = &k->instructions[i];
        int axis = crossing_axis(k, in);
        if (axis == NO_VALUE || (down != NO_VALUE && axis != down)) continue;
        const memory_access *a = &k->accesses[in->slot];
        if (bytes + tile_bytes(32, a->dtype) > TILE_MEMORY) continue;
        down = axis;
        bytes += tile_bytes(32, a->dtype);
        v->modes[in->slot] = MODE_TILED;
        while (v->width > 1 && (v->width * element_size(a) > PACKET_BYTES ||
                                !packs(k, a, NO_VALUE, down, v->width)))
            v->width /= 2;
    }
    if (down == NO_VALUE) return false;
    v->tile = bytes * 4 <= TILE_MEMORY && k->instruction_count <= LONG_PROGRAM ? 64 : 32;
    if (v->tile == 32) v->width = MIN(v->width, 4);
    v->unroll = v->tile * v->tile / v->width >> v->thread_bits;
    v->whole = k->shape[last] % v->width == 0;
    move_axis(s->g, down, last - 1);
    start_counts(s);
    count_in_steps(s, last - 1, v->tile);
    count_in_steps(s, last, v->tile);
    s->g->blocks = s->g->items;
    return true;
}

static bool stores_are_dense(const kernel *k, int width) {
    for (int i = 0; i < k->instruction_count; i++) {
        const instruction *in = &k->instructions[i];
        if (in->op == INSTR_STORE && !is_dense(k, &k->accesses[in->slot], width)) return false;
    }
    return true;
}

static void schedule_map(survey *s) {
    const kernel *k = s->k;
    variant *v = s->v;
    int last = k->rank - 1;
    bool large = is_large(k);
    choose_width(s, last, large);
    if (!large || !choose_tiles(s)) {
        int natural = natural_width(k, last);
        v->wraps = large && last > 0 && v->width < natural && stores_are_dense(k, natural);
        if (v->wraps) {
            v->width = natural;
            v->whole = false;
        }
        v->unroll = large ? unroll_for(k, v->width < 4 ? 4 : MAP_UNROLL) : 1;
        start_counts(s);
        count_in_steps(s, last, v->wraps ? 1 : v->width);
        int per_block = (v->wraps ? v->width : 1) * v->unroll << v->thread_bits;
        s->g->blocks = ceil_div(s->g->items, per_block);
    }
    choose_accesses(s, last, !large);
}

/* ---- Rows and columns ---- */

static int reduction_count(const kernel *k) {
    int reductions = 0;
    for (int i = 0; i < k->instruction_count; i++)
        reductions += k->instructions[i].op == INSTR_REDUCE;
    return reductions;
}

/* Rows of an awkward length still fall into packets, if their streams are all out of step alike. */
static void try_skew(survey *s) {
    const kernel *k = s->k;
    int last = k->rank - 1, width = natural_width(k, last), lead = NO_VALUE;
    if (s->v->width == width || k->outer_rank != last || k->shape[last] < 16 * width) return;
    for (int i = 0; i < k->instruction_count; i++) {
        const instruction *in = &k->instructions[i];
        if (!touches_memory(in) || !in->per_point || offset_of(in) != NO_VALUE) continue;
        const memory_access *a = &k->accesses[in->slot];
        if (in->op == INSTR_LOAD && (a->strides[last] != 1 || !is_stream(k, a))) continue;
        if (lead == NO_VALUE) lead = in->slot;
        if (!skews_like(k, a, &k->accesses[lead], width)) return;
    }
    if (lead == NO_VALUE) return;
    s->v->skewed = true;
    s->v->lead = lead;
    s->v->width = width;
    s->v->whole = false;
}

/* A thread holds up to ROW_HELD_POINTS of a row, and a block as many as its threads do. */
static int share_long_row(survey *s, int thread_bits) {
    variant *v = s->v;
    geometry *g = s->g;
    if (v->width > 1 && g->length > v->unroll << thread_bits)
        v->unroll = unroll_for(s->k, MIN(ROW_HELD_POINTS / v->width, 8));
    int64_t chunks = ceil_div(g->length, v->unroll << thread_bits);
    if (chunks == 1) return thread_bits;
    /* With rows for every unit, small blocks that read theirs again beat clusters, which stall. */
    if (!s->target->max_cluster || g->items >= s->target->units * 4LL) return THREAD_BITS;
    g->splits = v->cluster = MIN(chunks, s->target->max_cluster);
    g->share = ceil_div(g->length, v->cluster);
    return thread_bits;
}

static void schedule_row(survey *s) {
    const kernel *k = s->k;
    variant *v = s->v;
    geometry *g = s->g;
    int last = k->rank - 1;
    bool large = v->large = is_large(k);
    choose_width(s, last, large);
    if (large) try_skew(s);
    start_counts(s);
    if (v->skewed) g->counts[last] += v->width - 1;
    count_in_steps(s, last, v->width);

    /* Each thread has totals in local memory. */
    int most_bits = reduction_count(k) > 4 ? THREAD_BITS : ceil_log2(s->target->max_threads);
    v->unroll = unroll_for(k, large && v->width == 1 ? 16 : large ? ROW_UNROLL : 4);
    if (large && k->passes > 1) most_bits = share_long_row(s, most_bits);
    /* Lanes should cover a sector of memory, and few rows should still fill the device. */
    int filling_bits = MAX(ceil_log2(ceil_div(s->target->units * 256LL, g->items)), 2);
    int lane_bits =
        MAX(ceil_log2(ceil_div(g->length, v->unroll)), MIN(ceil_log2(g->length), filling_bits));
    lane_bits = MIN(lane_bits, most_bits);
    v->thread_bits = large ? MAX(lane_bits, THREAD_BITS) : most_bits;
    if (large) {
        v->unroll = MIN(v->unroll, ceil_div(g->share, 1 << lane_bits));
        v->resident = ROW_RESIDENT_THREADS >> v->thread_bits;
    }
    set_lanes(s, lane_bits);
    if (k->passes == 1)
        choose_splits(s, (int64_t)TOTAL_BYTES * reduction_count(k));
    else if (!large)
        v->held = HELD_IF_SHORT;
    else if (g->share <= v->unroll << lane_bits)
        v->held = HELD_ALWAYS;
    choose_accesses(s, last, !large);
}

static void schedule_column(survey *s) {
    const kernel *k = s->k;
    variant *v = s->v;
    int last = k->outer_rank - 1;
    choose_width(s, last, is_large(k));
    v->unroll = unroll_for(k, v->width == 1 ? 8 : 4);
    start_counts(s);
    count_in_steps(s, last, v->width);
    set_lanes(s, lanes_across(s, v->width == 1 ? 4 : PACKET_BYTES, 0));
    choose_splits(s, TOTAL_BYTES * reduction_count(k) * v->width);
    choose_accesses(s, last, false);
}

/* ---- Matrix-vector products ---- */

typedef struct dot_list {
    instruction items[KERNEL_MAX_DOTS];
    int count;
    uint32_t matrix_axes, vector_axes, offset_axes; /* along which any of them moves */
} dot_list;

static bool same_vector(const kernel *k, const instruction *a, const instruction *b) {
    const memory_access *x = &k->accesses[a->slot + 1], *y = &k->accesses[b->slot + 1];
    return k->buffers[x->buffer].binding == k->buffers[y->buffer].binding && x->dtype == y->dtype &&
           x->offset == y->offset && a->args[1] == b->args[1] &&
           memcmp(x->strides, y->strides, k->rank * sizeof *x->strides) == 0;
}

static dot_list list_dots(survey *s) {
    const kernel *k = s->k;
    dot_list dots = {0};
    s->v->steady = true;
    for (int i = 0; i < k->instruction_count; i++) {
        const instruction *in = &k->instructions[i];
        if (in->op != INSTR_DOT) continue;
        dots.items[dots.count] = *in;
        while (!same_vector(k, &dots.items[s->v->vector_of[dots.count]], in))
            s->v->vector_of[dots.count]++;
        dots.count++;
        dots.matrix_axes |= moving_axes(k, &k->accesses[in->slot]);
        dots.vector_axes |= moving_axes(k, &k->accesses[in->slot + 1]);
        dots.offset_axes |= axes_of(s, in->args[0]) | axes_of(s, in->args[1]);
        s->v->gathers |= in->args[0] != NO_VALUE || in->args[1] != NO_VALUE;
        s->v->steady &= k->buffers[k->accesses[in->slot].buffer].steady && !s->v->gathers;
    }
    return dots;
}

/* The widest packet, up to `width`, into which every matrix falls along `axis`. */
static int matrix_width(const kernel *k, const dot_list *dots, int axis, int width) {
    for (int d = 0; d < dots->count; d++) {
        const memory_access *a = &k->accesses[dots->items[d].slot];
        while (width > 1 && (width * element_size(a) > PACKET_BYTES ||
                             !packs(k, a, dots->items[d].args[0], axis, width)))
            width /= 2;
    }
    return width;
}

/* Lets a team take several vectors, if the matrices are too large to come from the cache again.
 * Returns whether they are that large. */
static bool choose_vectors(survey *s, const dot_list *dots) {
    const kernel *k = s->k;
    int64_t elements = dots->count;
    for (int axis = 0; axis < k->rank; axis++)
        if ((dots->matrix_axes | dots->offset_axes) >> axis & 1) elements *= k->shape[axis];
    s->v->vectors = 1;
    if (elements < LARGE_MATRIX) return false;
    for (int axis = k->outer_rank - 2; axis >= 0; axis--) {
        if ((dots->matrix_axes | dots->offset_axes) >> axis & 1) continue;
        s->v->vectors = 1 << MIN(ceil_log2(k->shape[axis]), dots->count > 2 ? 2 : 3);
        move_axis(s->g, axis, k->outer_rank - 2);
        break;
    }
    return true;
}

static void choose_patch(survey *s, const dot_list *dots, bool large) {
    const kernel *k = s->k;
    variant *v = s->v;
    int last = k->outer_rank - 1, inner = k->rank - 1, dot_bits = ceil_log2(dots->count);
    const memory_access *first = &k->accesses[dots->items[0].slot];
    bool shares_vectors =
        !((dots->vector_axes | dots->offset_axes) >> last & 1) && k->shape[last] > 1;
    v->transposed = shares_vectors && llabs(first->strides[last]) < llabs(first->strides[inner]) &&
                    first->strides[last] != 0;
    if (v->transposed) {
        /* The width is bounded by local memory, and by the registers that the sums take. */
        int most = MIN(MAX_WIDTH, MIN(16, 32 / v->vectors) >> dot_bits);
        v->rows = v->width = matrix_width(k, dots, last, MAX(most, 1));
        int reads = v->width == 1 ? 16 : large ? GEMV_TRANSPOSED_UNROLL : 4;
        v->unroll = MAX(reads >> (dot_bits + (v->vectors > 1)), 1);
    } else {
        v->width = matrix_width(k, dots, inner, MAX_WIDTH);
        v->rows = shares_vectors ? MAX((large ? GEMV_ROWS : 2) >> dot_bits, 1) : 1;
        v->unroll = v->width == 1 ? 8 : large && v->vectors == 1 ? GEMV_UNROLL : 2;
    }
    for (int d = 0; d < dots->count; d++) {
        const instruction *in = &dots->items[d];
        v->modes[in->slot] = v->width > 1 ? MODE_PACKED : MODE_EACH;
        if (v->width > 1 && !v->transposed &&
            packs(k, &k->accesses[in->slot + 1], in->args[1], inner, v->width))
            v->modes[in->slot + 1] = MODE_PACKED;
    }
}

static void schedule_gemv(survey *s) {
    const kernel *k = s->k;
    variant *v = s->v;
    geometry *g = s->g;
    dot_list dots = list_dots(s);
    bool large = choose_vectors(s, &dots);
    choose_patch(s, &dots, large);
    if (large) v->resident = GEMV_RESIDENT_BLOCKS;
    start_counts(s);
    if (!v->transposed) g->counts[k->rank - 1] /= v->width; /* whole packets only */
    if (v->vectors > 1) count_in_steps(s, k->outer_rank - 2, v->vectors);
    count_in_steps(s, k->outer_rank - 1, v->rows);

    int result_bits = ceil_log2(v->rows * v->vectors); /* each result needs a lane */
    if (v->transposed) {
        int size = element_size(&k->accesses[dots.items[0].slot]);
        set_lanes(s, lanes_across(s, v->width * size, result_bits));
    } else {
        /* Without shuffles one lane adds up all the others' sums, so there should be few. */
        bool many = g->items >= s->target->units * 16LL;
        int most_bits = !s->target->shuffles && many ? GEMV_UNSHUFFLED_LANE_BITS : v->thread_bits;
        int bits = MAX(ceil_log2(ceil_div(g->length, v->unroll)), MIN(ceil_log2(g->length), 3));
        set_lanes(s, MAX(MIN(bits, most_bits), result_bits));
    }
    choose_splits(s, (int64_t)sizeof(float) * dots.count << result_bits);
}

void schedule_kernel(const gpu_target *target, const kernel *k, schedule *result) {
    memset(result, 0, sizeof *result);
    survey s = {.target = target, .k = k, .v = &result->variant, .g = &result->geometry};
    trace_axes(&s);
    s.v->thread_bits = THREAD_BITS;
    s.v->resident = 1;
    s.v->wide = needs_wide_indices(k);
    s.g->splits = 1;
    for (int axis = 0; axis < k->rank; axis++) s.g->axes[axis] = axis;
    switch (k->skeleton) {
    case SKELETON_MAP: schedule_map(&s); break;
    case SKELETON_ROW: schedule_row(&s); break;
    case SKELETON_COLUMN: schedule_column(&s); break;
    default: schedule_gemv(&s); break;
    }
}
