#include "exec/draft.h"

enum {
    /* In a grid this small, repeating work costs less than a launch. */
    SMALL_GRID = 4096,
    /* In a larger one, this many cheap instructions may be repeated along a broadcast. */
    MAX_REPEATS = 4,
    MAX_DOT_INDICES = 4,
    /* What a kernel's arguments may take on a device. */
    BYTES_PER_ACCESS = 152,
    BYTES_PER_SCALAR = 8,
    BYTES_PER_BOUNDS = 32,
    BYTES_RESERVED = 512,
};

static struct child *add_child(draft *d, int32_t e, const map *m) {
    struct child *c = &d->children[d->child_count++];
    *c = (struct child){.entry = e, .gather = -1, .role = CHILD_VALUE, .map = *m};
    return c;
}

static bool runs_along_row(const draft *d, const map *m) {
    return (map_axes(&d->frame.grid, m) & d->frame.grid.inner) != 0;
}

/* Takes one of the draft's maps through `w`, splitting the grid as needed. */
static bool compose(draft *d, map *m, window w) {
    grid *g = &d->frame.grid;
    split cure;
    while (!map_compose(g, m, w, &cure)) {
        bool splits_dot = d->frame.row == DOTTED_ROW && g->inner >> cure.axis & 1;
        if (!cure.length || splits_dot || g->rank == KERNEL_MAX_RANK) return false;
        d->splits[d->split_count++] = cure;
        grid_split(g, cure);
        map_split(&d->map, cure);
        for (int i = 0; i < d->child_count; i++) map_split(&d->children[i].map, cure);
    }
    return true;
}

/* Gives the grid a row of `length` for one more reduction or dot, or checks the one that it has. */
static bool claim_row(draft *d, row_kind kind, int64_t length, int most) {
    grid *g = &d->frame.grid;
    if (++d->frame.reductions > most) return false;
    if (d->frame.row != NO_ROW)
        return d->frame.row == kind && grid_points(g, g->inner) == length &&
               !runs_along_row(d, &d->map);
    if (g->rank == KERNEL_MAX_RANK) return false;
    d->frame.row = kind;
    g->inner = 1U << g->rank;
    g->shape[g->rank++] = length;
    return true;
}

/* All that share a row must read memory the same way, or some would do it slowly. */
static bool agree_on_contiguity(draft *d, bool contiguous) {
    bool is_first = d->frame.reductions == 1;
    if (!is_first && d->frame.row_is_contiguous != contiguous) return false;
    d->frame.row_is_contiguous = contiguous;
    return true;
}

/* ---- Reductions ---- */

static int64_t reduced_length(const tape *t, int32_t reduce) {
    return entry_size(t, entry_input(t, reduce, 0)) / entry_size(t, reduce);
}

static bool reduces_trailing_axes(const tape *t, int32_t reduce) {
    fr_ints shape = entry_shape(t, entry_input(t, reduce, 0));
    int64_t mask = entry_parameters(t, reduce)[0], trailing = 1;
    for (int i = shape.count - 1; i >= 0 && (mask >> i & 1 || shape.data[i] == 1); i--)
        trailing *= shape.data[i];
    return trailing == reduced_length(t, reduce);
}

static bool may_take_passes(const planner *p, int32_t reduce, const grid *g, uint32_t inner) {
    return reduces_trailing_axes(p->tape, reduce) &&
           (grid_points(g, inner) <= p->limits->long_row ||
            grid_points(g, ~inner) >= p->limits->many_rows);
}

/* A reduction's result that is broadcast back over as many elements as it reduced makes those
 * axes the row. What lies between the reduction and the broadcast then runs once a row. */
static void adopt_row(draft *d, const planner *p, int32_t e) {
    int32_t anchor = p->anchors[e];
    if (d->frame.row != NO_ROW || anchor < 0 || entry_at(p->tape, anchor)->op != OP_REDUCE) return;
    grid *g = &d->frame.grid;
    uint32_t broadcast = ~map_axes(g, &d->map) & ((1U << g->rank) - 1);
    if (grid_points(g, broadcast) != reduced_length(p->tape, anchor)) return;
    if (!may_take_passes(p, anchor, g, broadcast)) return;
    g->inner = broadcast;
    d->frame.row = REDUCED_ROW;
    d->adopted = d->in_row = true;
}

static bool draft_reduce(draft *d, const planner *p, int32_t e) {
    const tape *t = p->tape;
    const grid *g = &d->frame.grid;
    int64_t length = reduced_length(t, e);
    if (!claim_row(d, REDUCED_ROW, length, p->limits->reductions)) return false;
    if (!agree_on_contiguity(d, reduces_trailing_axes(t, e))) return false;
    if (d->in_row && !may_take_passes(p, e, g, g->inner)) return false;

    /* Seen with its reduced axes last, the input has one row for each element of the result. */
    int32_t input = entry_input(t, e, 0);
    map *m = &add_child(d, input, &d->map)->map;
    m->offset *= length;
    for (int64_t i = g->rank - 1, place = 1; i >= 0; i--) {
        m->strides[i] = g->inner >> i & 1 ? place : m->strides[i] * length;
        if (g->inner >> i & 1) place *= g->shape[i];
    }
    fr_ints from = entry_shape(t, input);
    int64_t dense[FR_MAX_RANK], shape[FR_MAX_RANK], strides[FR_MAX_RANK];
    dense_strides(from, dense);
    int rank = 0;
    for (int reduced = 0; reduced <= 1; reduced++) {
        for (int i = 0; i < from.count; i++) {
            if ((entry_parameters(t, e)[0] >> i & 1) != reduced) continue;
            shape[rank] = from.data[i];
            strides[rank++] = dense[i];
        }
    }
    return compose(d, m, (window){{shape, rank}, strides, 0});
}

/* ---- Gathers ---- */

/* Turns the last child, a map into a gather's result, into one into its source, and adds the
 * indices. All of those must be read, as each has to be checked. On failure the child is as it was.
 */
static bool open_gather(draft *d, const tape *t, bool indices_per_row) {
    int count = d->child_count;
    struct child *operand = &d->children[count - 1];
    int32_t e = operand->entry;
    fr_ints shape = entry_shape(t, e);
    const int64_t *source_axes = entry_parameters(t, e), *moves = source_axes + shape.count;
    layout source = layout_through_views(t, entry_input(t, e, 0));
    int64_t in_source[FR_MAX_RANK], in_indices[FR_MAX_RANK], index_size = 1;
    for (int i = shape.count - 1; i >= 0; i--) {
        in_source[i] = source_axes[i] < 0 ? 0 : source.strides[source_axes[i]];
        in_indices[i] = source_axes[i] < 0 ? index_size : 0;
        if (source_axes[i] < 0) index_size *= shape.data[i];
    }
    map *at = &add_child(d, e, &operand->map)->map;
    bool opened = compose(d, at, (window){shape, in_indices, 0}) &&
                  map_covers(&d->frame.grid, at, index_size) &&
                  !(indices_per_row && runs_along_row(d, at)) &&
                  compose(d, &operand->map, (window){shape, in_source, source.offset});
    map index_map = *at;
    d->child_count = count;
    if (!opened) return false;
    operand->entry = source.base;
    operand->gather = e;
    for (uint32_t i = 1; i < entry_at(t, e)->input_count; i++, moves += 2) {
        struct child *index = add_child(d, entry_input(t, e, i), &index_map);
        index->role = CHILD_INDEX;
        index->index_stride = source.strides[moves[0]];
        d->frame.instructions++;
        d->frame.bounds++;
    }
    return true;
}

/* ---- Dot products ---- */

static int64_t from_end(fr_ints shape, int back) {
    return shape.data[shape.count - back];
}

bool is_gemv(const planner *p, int32_t matmul) {
    fr_ints shape = entry_shape(p->tape, matmul);
    fr_dtype dtype = entry_at(p->tape, matmul)->dtype;
    return dtypes[dtype].register_type == FR_FLOAT32 &&
           MIN(from_end(shape, 1), from_end(shape, 2)) <= p->limits->gemv_rows;
}

/* Moves the last child down through whatever a dot can do as it reads. */
static void follow_operand(draft *d, const tape *t) {
    struct child *c = &d->children[d->child_count - 1];
    for (int i = 0; i < MAX_VIEWS_FOLLOWED && entry_at(t, c->entry)->input_count; i++) {
        const entry *e = entry_at(t, c->entry);
        if (t->fuse && e->op == OP_GATHER && e->input_count <= 1 + MAX_DOT_INDICES) {
            open_gather(d, t, true);
            return;
        }
        bool passes = e->op == OP_VIEW ? compose(d, &c->map, view_window(t, c->entry))
                                       : t->fuse && widens_halves(t, c->entry);
        if (!passes) return;
        c->entry = entry_input(t, c->entry, 0);
    }
}

/* Adds input `side` of a product: 0 for [batch..., M, K], 1 for [batch..., K, N]. */
static bool add_dot_operand(draft *d, const tape *t, int32_t e, int side) {
    int32_t input = entry_input(t, e, side);
    fr_ints shape = entry_shape(t, e);
    int64_t strides[FR_MAX_RANK];
    dense_strides(entry_shape(t, input), strides);
    int k_axis = shape.count - 1 - side;
    int64_t k_stride = strides[k_axis];
    strides[k_axis] = 0;
    struct child *c = add_child(d, input, &d->map);
    c->role = CHILD_OPERAND;
    if (!compose(d, &c->map, (window){shape, strides, 0})) return false;
    c->map.strides[__builtin_ctz(d->frame.grid.inner)] = k_stride;
    follow_operand(d, t);
    return true;
}

static bool draft_dot(draft *d, const planner *p, int32_t e) {
    const tape *t = p->tape;
    fr_ints shape = entry_shape(t, e);
    int64_t length = from_end(entry_shape(t, entry_input(t, e, 0)), 1);
    int matrix_side = from_end(shape, 2) <= from_end(shape, 1);
    if (!is_gemv(p, e) || !claim_row(d, DOTTED_ROW, length, KERNEL_MAX_DOTS)) return false;
    if (!add_dot_operand(d, t, e, matrix_side) || !add_dot_operand(d, t, e, !matrix_side))
        return false;
    return agree_on_contiguity(d,
                               d->children[0].map.strides[__builtin_ctz(d->frame.grid.inner)] == 1);
}

/* ---- Verdicts ---- */

static bool draft_children(draft *d, const planner *p, int32_t e) {
    const tape *t = p->tape;
    const entry *item = entry_at(t, e);
    if (item->op != OP_IOTA) d->frame.accesses--; /* it will not be loaded */
    d->frame.instructions +=
        item->op == OP_VIEW ? -1 : 1; /* nothing; or the op, and its rounding */
    switch (item->op) {
    case OP_IOTA: return true;
    case OP_VIEW:
        return compose(d, &add_child(d, entry_input(t, e, 0), &d->map)->map, view_window(t, e));
    case OP_APPLY:
    case OP_CAST:
        for (uint32_t i = 0; i < item->input_count; i++)
            add_child(d, entry_input(t, e, i), &d->map);
        return true;
    case OP_GATHER: add_child(d, e, &d->map)->role = CHILD_OPERAND; return open_gather(d, t, false);
    case OP_REDUCE: return draft_reduce(d, p, e);
    case OP_MATMUL: return draft_dot(d, p, e);
    default: return false;
    }
}

/* Whether the kernel would be within the device's limits if every new use were loaded. */
static bool has_room(const draft *d, const planner *p, int extra_stores) {
    const frame *f = &d->frame;
    int constants = 0;
    for (int i = 0; i < d->child_count; i++)
        constants += d->children[i].role != CHILD_OPERAND &&
                     entry_at(p->tape, d->children[i].entry)->op == OP_CONSTANT;
    int accesses = f->accesses + d->child_count - constants + extra_stores;
    int scalars = f->scalars + constants;
    int bytes = accesses * BYTES_PER_ACCESS + scalars * BYTES_PER_SCALAR +
                f->bounds * BYTES_PER_BOUNDS + BYTES_RESERVED;
    return f->uses + d->child_count < MAX_USES &&
           f->instructions + d->child_count + extra_stores <= KERNEL_MAX_INSTRUCTIONS &&
           accesses <= MIN(KERNEL_MAX_ACCESSES, p->limits->buffers) &&
           scalars <= KERNEL_MAX_SCALARS && f->bounds <= KERNEL_MAX_BOUNDS &&
           bytes <= p->limits->argument_bytes;
}

/* Whether computing it again is no dearer than loading it. */
static bool is_free(const tape *t, int32_t e) {
    const entry *item = entry_at(t, e);
    if (item->op != OP_CAST) return item->op == OP_VIEW || item->op == OP_IOTA;
    return dtypes[entry_at(t, entry_input(t, e, 0))->dtype].size <= dtypes[item->dtype].size;
}

static bool may_repeat(draft *d, const planner *p, int32_t e, int64_t evaluations) {
    const entry *item = entry_at(p->tape, e);
    if (p->anchors[e] >= 0) return false; /* better finished by the kernel of its anchor */
    if (evaluations <= SMALL_GRID) return true;
    bool cheap = item->op != OP_APPLY || functions[item->code].flags & CHEAP;
    return cheap && d->frame.repeats++ < MAX_REPEATS;
}

int draft_inlining(draft *d, const sketch *s, const planner *p, int index, int32_t rivals) {
    const use *u = &s->uses.items[index];
    int32_t e = u->entry;
    d->frame = s->frame;
    d->map = u->map;
    d->in_row = u->in_row;
    d->adopted = false;
    d->split_count = d->child_count = 0;
    if (entry_at(p->tape, e)->op != OP_VIEW) adopt_row(d, p, e);

    const grid *g = &d->frame.grid;
    int64_t size = entry_size(p->tape, e);
    int64_t evaluations = grid_points(g, runs_along_row(d, &d->map) ? ~0U : ~g->inner);
    bool once_each = evaluations == size && map_covers(g, &d->map, size);
    if (!draft_children(d, p, e) || !has_room(d, p, 0)) return 0;

    bool worth_it = is_free(p->tape, e) || evaluations <= size / rivals ||
                    (rivals == 1 && may_repeat(d, p, e, evaluations));
    return CAN_INLINE | (worth_it ? WORTH_INLINING : 0) |
           (once_each && has_room(d, p, 1) ? CAN_STORE : 0);
}
