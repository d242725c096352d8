/* Reductions. A tile is reduced pairwise, or in many lanes, to one result for each of its rows;
 * that is then merged into the rows' running totals, with compensation if it is a floating-point
 * sum. So the error does not grow with the length of a row, and no reduction needs an identity. */
#include "backend/cpu/views.h"

#include <string.h>

/* One reduction's state for the rows of a batch. */
typedef struct totals {
    reduction code;
    fr_dtype dtype;
    int64_t size;
    const typed_loops *loops;
    char *values;
    char *extras; /* the errors of a sum, or the positions of the best values */
} totals;

static bool wants_position(reduction code) {
    return code == REDUCE_ARGMAX || code == REDUCE_ARGMIN;
}

static bool is_compensated(const totals *t) {
    return t->code == REDUCE_SUM && dtype_is_inexact(t->dtype);
}

static function_id function_of(reduction code) {
    static const function_id table[] = {
        [REDUCE_SUM] = FN_ADD,     [REDUCE_PROD] = FN_MULTIPLY,  [REDUCE_MAX] = FN_MAXIMUM,
        [REDUCE_MIN] = FN_MINIMUM, [REDUCE_ARGMAX] = FN_MAXIMUM, [REDUCE_ARGMIN] = FN_MINIMUM,
    };
    return table[code];
}

static totals totals_of(const frame *f, const step *s, int value) {
    const tile_value *v = &f->l->program->values.items[value];
    char *values = temporary(f, TEMPORARIES + 2 * s->slot);
    return (totals){
        s->code, v->dtype, v->size, isa->typed[v->dtype], values, values + f->l->slot_bytes};
}

static void combine(const totals *t, void *out, char *a, char *b, int64_t count) {
    t->loops->apply(function_of(t->code), out, (char *[3]){a, b}, count);
}

static void merge(const totals *t, bool first, char *values, const uint32_t *positions,
                  int64_t rows) {
    if (first) {
        if (values != t->values) memcpy(t->values, values, rows * t->size);
        if (wants_position(t->code)) memcpy(t->extras, positions, rows * sizeof *positions);
        if (is_compensated(t)) memset(t->extras, 0, rows * t->size);
    } else if (wants_position(t->code)) {
        t->loops->compete(t->code == REDUCE_ARGMAX, t->values, (uint32_t *)t->extras, values,
                          positions, rows);
    } else if (is_compensated(t)) {
        t->loops->accumulate(t->values, t->extras, values, rows);
    } else {
        combine(t, t->values, t->values, values, rows);
    }
}

/* Combines the lines of `in` by halves, in `spare`, and gives the one line that is left. */
static char *combine_lines(const totals *t, view in, area a, char *spare) {
    view out = dense_view(spare, a.width, t->size);
    for (; a.lines > 1; a.lines -= a.lines / 2, in = out) {
        int64_t pairs = a.lines / 2, rest = a.lines - pairs;
        area calls = in.pitch == out.pitch ? (area){1, pairs * a.width} : (area){pairs, a.width};
        for (int64_t line = 0; line < calls.lines; line++)
            combine(t, view_at(out, line, 0).data, view_at(in, line, 0).data,
                    view_at(in, rest + line, 0).data, calls.width);
        if (rest > pairs && in.data != spare)
            memcpy(view_at(out, pairs, 0).data, view_at(in, pairs, 0).data, out.pitch);
    }
    return in.data;
}

/* One result for each line. */
static void reduce_lines(const totals *t, char *out, view in, area a, char *spare) {
    if (t->dtype == FR_FLOAT32 && t->code != REDUCE_PROD) {
        isa->reduce_lines(function_of(t->code), (float *)out, in, a);
        return;
    }
    for (int64_t line = 0; line < a.lines; line++) {
        view elements = dense_view(view_at(in, line, 0).data, 1, t->size);
        memmove(out + line * t->size, combine_lines(t, elements, (area){a.width, 1}, spare),
                t->size);
    }
}

/* Each lane has a row of its own. */
static void reduce_across(const frame *f, const totals *t, view in) {
    area a = f->size;
    if (!wants_position(t->code)) {
        merge(t, f->first, combine_lines(t, in, a, temporary(f, 1)), NULL, a.width);
        return;
    }
    uint32_t *positions = (uint32_t *)temporary(f, 1);
    int64_t position = tile_position(f), stride = position_stride(f, f->line_axis);
    for (int64_t line = 0; line < a.lines; line++, position += stride) {
        for (int64_t i = 0; i < a.width; i++) positions[i] = (uint32_t)position;
        merge(t, f->first && line == 0, view_at(in, line, 0).data, positions, a.width);
    }
}

static void reduce_along(const frame *f, const totals *t, view in) {
    area a = f->size;
    bool lines_are_rows = f->line_axis == f->l->row_axis;
    char *results = f->first && lines_are_rows ? t->values : temporary(f, 1);
    char *spare = temporary(f, 2);
    reduce_lines(t, results, in, a, spare);
    uint32_t *positions = (uint32_t *)spare;
    for (int64_t line = 0; line < a.lines && wants_position(t->code); line++) {
        int64_t i = t->loops->find(view_at(in, line, 0).data, a.width, results + line * t->size);
        int64_t start = lines_are_rows ? 0 : line * position_stride(f, f->line_axis);
        positions[line] =
            (uint32_t)(tile_position(f) + start + i * position_stride(f, f->run_axis));
    }
    if (lines_are_rows) {
        merge(t, f->first, results, positions, a.lines);
    } else if (wants_position(t->code)) {
        for (int64_t line = 0; line < a.lines; line++)
            merge(t, f->first && line == 0, results + line * t->size, positions + line, 1);
    } else {
        reduce_lines(t, results, dense_view(results, a.lines, t->size), (area){1, a.lines}, spare);
        merge(t, f->first, results, NULL, 1);
    }
}

void reduce_tile(frame *f, const step *s) {
    totals t = totals_of(f, s, s->args[0]);
    view in = unit_view(f, s->args[0], f->size, 0);
    if (f->run_axis == f->l->row_axis)
        reduce_across(f, &t, in);
    else
        reduce_along(f, &t, in);
}

static void settle(const totals *t, int64_t rows) {
    if (is_compensated(t)) t->loops->compensate(t->values, t->extras, rows);
}

void reduce_finish(frame *f, const step *s) {
    totals t = totals_of(f, s, s->result);
    if (f->l->tiles_per_batch > 1) settle(&t, f->size.width);
    memcpy(result_view(f, s->result).data, wants_position(t.code) ? t.extras : t.values,
           f->size.width * t.size);
}

/* A part's values, then its positions. */
static view shared_totals(const frame *f, const step *s, int64_t part) {
    const launch *l = f->l;
    int64_t bytes = l->tile_shape[l->row_axis] * (int64_t)sizeof(scalar);
    int64_t index = (f->batch * l->parts + part) * l->program->reduction_count + s->slot;
    return (view){f->context->workspace + index * 2 * bytes, bytes, 0};
}

void reduce_share(frame *f, const step *s, int64_t rows) {
    totals t = totals_of(f, s, s->args[0]);
    view shared = shared_totals(f, s, f->part);
    settle(&t, rows);
    memcpy(shared.data, t.values, rows * t.size);
    if (wants_position(t.code))
        memcpy(shared.data + shared.pitch, t.extras, rows * sizeof(uint32_t));
}

void reduce_merge(frame *f, const step *s, int64_t rows) {
    totals t = totals_of(f, s, s->args[0]);
    for (int64_t part = 0; part < f->l->parts; part++) {
        view shared = shared_totals(f, s, part);
        merge(&t, part == 0, shared.data, (uint32_t *)(shared.data + shared.pitch), rows);
    }
}
