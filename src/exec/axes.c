#include "exec/axes.h"

#include <string.h>

/* Moves items[from] to `to`, shifting those between. */
static void move_item(int64_t *items, int from, int to) {
    int64_t item = items[from];
    for (; from < to; from++) items[from] = items[from + 1];
    for (; from > to; from--) items[from] = items[from - 1];
    items[to] = item;
}

static void move_axis(kernel *k, int from, int to) {
    move_item(k->shape, from, to);
    for (int i = 0; i < k->access_count; i++) move_item(k->accesses[i].strides, from, to);
}

static void drop_axis(kernel *k, int axis) {
    k->outer_rank -= axis < k->outer_rank;
    move_axis(k, axis, --k->rank);
    k->shape[k->rank] = 0;
    for (int i = 0; i < k->access_count; i++) k->accesses[i].strides[k->rank] = 0;
}

static bool continues_into_next(const kernel *k, int axis) {
    for (int i = 0; i < k->access_count; i++) {
        const int64_t *strides = k->accesses[i].strides;
        if (strides[axis] != strides[axis + 1] * k->shape[axis + 1]) return false;
    }
    return true;
}

void collapse_axes(kernel *k, int first, int last) {
    for (int axis = last - 1; axis >= first; axis--) {
        if (k->shape[axis] != 1) {
            if (axis + 1 == last || !continues_into_next(k, axis)) continue;
            k->shape[axis + 1] *= k->shape[axis];
        }
        drop_axis(k, axis);
        last--;
    }
}

/* Orders axes [first, last) by falling stride in `a`. Those along which it stands still go first.
 */
static void sort_axes(kernel *k, const memory_access *a, int first, int last) {
    for (int axis = first + 1; axis < last; axis++) {
        uint64_t key = (uint64_t)llabs(a->strides[axis]) - 1;
        int to = axis;
        while (to > first && (uint64_t)llabs(a->strides[to - 1]) - 1 < key) to--;
        move_axis(k, axis, to);
    }
}

/* The axis below `last` with the smallest stride in `a` that is not zero, and along which `still`
 * (if given) does not move; -1 if there is none. */
static int finest_axis(const memory_access *a, const memory_access *still, int last) {
    int finest = -1;
    for (int i = 0; i < last; i++) {
        if (!a->strides[i] || (still && still->strides[i])) continue;
        if (finest < 0 || llabs(a->strides[i]) <= llabs(a->strides[finest])) finest = i;
    }
    return finest;
}

typedef struct survey {
    const memory_access *first_store, *row_store; /* the latter is the first along the row */
    const memory_access *largest_load;            /* along the row */
    const memory_access *first_dot;
    bool reduces, finds_position, stores_per_row;
} survey;

static double footprint(const kernel *k, const memory_access *a) {
    double bytes = dtypes[a->dtype].size;
    for (int i = 0; i < k->rank; i++)
        if (a->strides[i]) bytes *= (double)k->shape[i];
    return bytes;
}

static survey survey_program(const kernel *k) {
    survey s = {0};
    for (int j = k->instruction_count - 1; j >= 0; j--) {
        const instruction *i = &k->instructions[j];
        if (i->op == INSTR_STORE) {
            s.first_store = &k->accesses[i->slot];
            if (i->per_point) s.row_store = s.first_store;
            s.stores_per_row |= !i->per_point;
        } else if (i->op == INSTR_LOAD && i->per_point) {
            const memory_access *a = &k->accesses[i->slot];
            if (!s.largest_load || footprint(k, a) >= footprint(k, s.largest_load))
                s.largest_load = a;
        } else if (i->op == INSTR_DOT) {
            s.first_dot = &k->accesses[i->slot];
        } else if (i->op == INSTR_REDUCE) {
            s.reduces = true;
            s.finds_position |= i->code == REDUCE_ARGMAX || i->code == REDUCE_ARGMIN;
        }
    }
    return s;
}

/* Picks the skeleton of a kernel with a row, and gives the outer axis to put last, or -1. */
static int arrange_row(kernel *k, const survey *s) {
    if (s->first_dot) {
        k->skeleton = SKELETON_GEMV;
        return finest_axis(s->first_dot, s->first_dot + 1, k->outer_rank);
    }
    k->skeleton = SKELETON_ROW;
    const memory_access *guide = s->row_store ? s->row_store : s->largest_load;
    if (guide && !s->finds_position) sort_axes(k, guide, k->outer_rank, k->rank);
    if (k->passes > 1 || !s->largest_load) return -1;
    int finest = finest_axis(s->largest_load, NULL, k->rank);
    if (finest < 0 || finest >= k->outer_rank) return -1;
    k->skeleton = SKELETON_COLUMN;
    return finest;
}

void arrange_axes(kernel *k, const grid *g) {
    k->rank = k->outer_rank = g->rank;
    memcpy(k->shape, g->shape, g->rank * sizeof *k->shape);
    survey s = survey_program(k);
    /* A row may have been adopted for a reduction that was then stored by another kernel. */
    bool has_row = g->inner && (s.reduces || s.first_dot || s.stores_per_row);
    for (int axis = g->rank - 1; has_row && axis >= 0; axis--)
        if (g->inner >> axis & 1) move_axis(k, axis, --k->outer_rank);
    if (s.first_store) sort_axes(k, s.first_store, 0, k->outer_rank);
    if (has_row) {
        int last = arrange_row(k, &s);
        if (last >= 0) move_axis(k, last, k->outer_rank - 1);
    } else {
        k->skeleton = SKELETON_MAP;
        for (int i = 0; i < k->instruction_count; i++) k->instructions[i].per_point = true;
    }
    collapse_axes(k, k->outer_rank, k->rank);
    collapse_axes(k, 0, k->outer_rank);
    if (k->outer_rank) return;
    k->shape[k->rank] = 1;
    move_axis(k, k->rank++, k->outer_rank++);
}
