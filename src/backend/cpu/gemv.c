/* The dot products of one tile. Its lines are matrix-vector products; neighbours that have the same
 * matrix go through it together, so that it is read from memory once. */
#include "backend/cpu/views.h"

#include <string.h>

enum {
    DEPTH_BLOCK = 16384,   /* of the vectors, widened at a time */
    COLUMN_BLOCK = 2048,   /* columns summed apart from the rest, for accuracy */
    SCATTERED_BLOCK = 512, /* the depth at which a matrix without a unit stride is copied */
};

typedef struct operand {
    fr_dtype dtype;
    view start;     /* of each point's row */
    int64_t stride; /* along it, in bytes */
    view offsets;
} operand;

/* Lines that have the same matrix. */
typedef struct group {
    operand matrix, vector;
    int64_t line, i; /* of the first output */
    area size;
    view out;
    int64_t first, end; /* in depth */
} group;

typedef struct gemv_memory {
    float vectors[MAX_VECTORS][DEPTH_BLOCK + 16];
    float spare[DEPTH_BLOCK];
    float sums[MAX_VECTORS][16384 + 16];
    float matrix[64 * SCATTERED_BLOCK];
} gemv_memory;

_Static_assert(sizeof(gemv_memory) <= KEPT_BYTES, "a gemv works where rows are kept");

static operand operand_of(const frame *f, int access, int offset) {
    static int64_t zero;
    const memory_access *a = &f->l->k->accesses[access];
    return (operand){a->dtype, window(f, a),
                     a->strides[f->l->k->outer_rank] * dtypes[a->dtype].size,
                     offset == NO_VALUE ? (view){(char *)&zero, 0, 0} : f->views[offset]};
}

static char *row_of(const operand *o, int64_t line, int64_t i) {
    int64_t offset = *(int64_t *)view_at(o->offsets, line, i).data;
    return view_at(o->start, line, i).data + offset * dtypes[o->dtype].size;
}

static void multiply_scattered(product p, gemv_memory *memory) {
    int size = dtypes[p.dtype].size;
    view whole = p.matrix, block = dense_view(memory->matrix, p.depth, size);
    for (int64_t done = 0, outputs = p.outputs; done < outputs; done += p.outputs) {
        p.outputs = MIN(outputs - done, (int64_t)COUNT_OF(memory->matrix) / p.depth);
        isa->copy(block, view_at(whole, done, 0), (area){p.outputs, p.depth}, size);
        p.matrix = block;
        isa->gemv(&p);
        for (int v = 0; v < p.vector_count; v++) p.out[v] += p.outputs;
    }
}

static const float *vector_of(const group *g, int v, int64_t first, int64_t depth,
                              gemv_memory *memory) {
    const operand *o = &g->vector;
    view from = {row_of(o, g->line + v, g->i) + first * o->stride, 0, o->stride};
    if (o->dtype == FR_FLOAT32 && o->stride == sizeof(float)) return (float *)from.data;
    view to = dense_view(memory->vectors[v], depth, sizeof(float));
    copy_widened(to, from, (area){1, depth}, o->dtype, memory->spare);
    return memory->vectors[v];
}

static void add_floats(void *sums, void *terms, int64_t count) {
    isa->typed[FR_FLOAT32]->apply(FN_ADD, sums, (char *[3]){sums, terms}, count);
}

static void multiply_group(const group *g, gemv_memory *memory) {
    const operand *m = &g->matrix;
    int64_t size = dtypes[m->dtype].size;
    view matrix = {row_of(m, g->line, g->i), m->start.step, m->stride};
    bool scattered = matrix.step != size && (matrix.pitch != size || g->size.width == 1);
    int64_t block = scattered ? SCATTERED_BLOCK : matrix.step == size ? DEPTH_BLOCK : COLUMN_BLOCK;
    product p = {m->dtype, .outputs = g->size.width, .vector_count = (int)g->size.lines};
    for (int64_t first = g->first; first < g->end; first += block) {
        p.matrix = view_at(matrix, 0, first);
        p.depth = MIN(g->end - first, block);
        for (int v = 0; v < p.vector_count; v++) {
            char *out = view_at(g->out, g->line + v, g->i).data;
            p.vectors[v] = vector_of(g, v, first, p.depth, memory);
            p.out[v] = first == g->first ? (float *)out : memory->sums[v];
            memset(p.out[v], 0, p.outputs * sizeof(float));
        }
        scattered ? multiply_scattered(p, memory) : isa->gemv(&p);
        for (int v = 0; v < p.vector_count && first > g->first; v++)
            add_floats(view_at(g->out, g->line + v, g->i).data, p.out[v], p.outputs);
    }
}

static view partial_sums(const frame *f, const step *s, int64_t part) {
    const launch *l = f->l;
    int64_t lines = l->line_axis == NO_AXIS ? 1 : l->tile_shape[l->line_axis];
    int64_t index = (f->batch * l->parts + part) * l->program->dot_count + s->code;
    float *start = (float *)f->context->workspace + index * lines * l->tile_shape[l->run_axis];
    return dense_view(start, f->size.width, sizeof(float));
}

static void add_parts(const frame *f, const step *s, view out) {
    view sums = partial_sums(f, s, 0);
    for (int64_t part = 1; part < f->l->parts; part++)
        add_floats(sums.data, partial_sums(f, s, part).data, f->size.lines * f->size.width);
    isa->copy(out, sums, f->size, sizeof(float));
}

void dot_tile(frame *f, const step *s) {
    int64_t depth = f->l->k->shape[f->l->k->outer_rank], parts = f->l->parts;
    group g = {operand_of(f, s->slot, s->args[0]), operand_of(f, s->slot + 1, s->args[1]),
               .out = result_view(f, s->result), .end = depth};
    if (f->part != WHOLE_ROW) {
        g.out = partial_sums(f, s, f->part);
        g.first = depth * f->part / parts / 32 * 32;
        if (f->part + 1 < parts) g.end = depth * (f->part + 1) / parts / 32 * 32;
    } else if (parts > 1) {
        add_parts(f, s, g.out);
        return;
    }
    /* Otherwise each point is a product of its own. */
    bool regular = !g.vector.start.step && !g.vector.offsets.step && !g.matrix.offsets.step;
    g.size.width = regular ? f->size.width : 1;
    for (g.i = 0; g.i < f->size.width; g.i += g.size.width) {
        for (g.line = 0; g.line < f->size.lines; g.line += g.size.lines) {
            int64_t most = MIN(f->size.lines - g.line, isa->gemv_vectors);
            const char *matrix = row_of(&g.matrix, g.line, g.i);
            g.size.lines = 1;
            while (g.size.lines < most && row_of(&g.matrix, g.line + g.size.lines, g.i) == matrix)
                g.size.lines++;
            multiply_group(&g, (gemv_memory *)f->kept);
        }
    }
}
