/* The inner loops of gemv and gemm. */
#include "backend/cpu/loops/parts.h"

enum { PREFETCH_BYTES = 1024 };

/* ---- gemv along the matrix's rows: four dot products at a time ---- */

TEMPLATE void add_terms(fr_dtype dtype, int vectors, vec sums[][4], const char *const rows[4],
                        const product *p, int64_t j, int64_t lanes) {
    UNROLLED for (int r = 0; r < 4; r++) {
        vec weights = vec_load(dtype, rows[r] + j * float_size(dtype), lanes);
        UNROLLED for (int v = 0; v < vectors; v++) {
            vec x = vec_load(FR_FLOAT32, p->vectors[v] + j, lanes);
            sums[v][r] = vec_fma(weights, x, sums[v][r]);
        }
    }
}

/* The four rows lie a quarter of the matrix apart, which makes four long streams through memory. */
TEMPLATE void along_rows(fr_dtype dtype, int vectors, const product *p) {
    const int64_t per_line = CACHE_LINE / float_size(dtype), quarter = ceil_div(p->outputs, 4);
    for (int64_t i = 0; i < quarter; i++) {
        const char *rows[4];
        vec sums[MAX_VECTORS][4];
        UNROLLED for (int r = 0; r < 4; r++) {
            rows[r] = view_at(p->matrix, MIN(i + r * quarter, p->outputs - 1), 0).data;
            UNROLLED for (int v = 0; v < vectors; v++) sums[v][r] = splat(0);
        }
        int64_t j = 0;
        for (; j + per_line <= p->depth; j += per_line) {
            UNROLLED for (int r = 0; r < 4; r++) {
                __builtin_prefetch(rows[r] + j * float_size(dtype) + PREFETCH_BYTES);
            }
            UNROLLED for (int64_t part = 0; part < per_line; part += LANES) {
                add_terms(dtype, vectors, sums, rows, p, j + part, LANES);
            }
        }
        for (; j < p->depth; j += LANES)
            add_terms(dtype, vectors, sums, rows, p, j, MIN(p->depth - j, LANES));
        UNROLLED for (int v = 0; v < vectors; v++) {
            vec totals = vec_reduce_four(add_f32, sums[v][0], sums[v][1], sums[v][2], sums[v][3]);
            UNROLLED for (int r = 0; r < 4; r++) {
                if (i + r * quarter < p->outputs)
                    p->out[v][i + r * quarter] += totals[r * LANES / 4];
            }
        }
    }
}

/* ---- gemv along the matrix's columns: a band of them is scaled and added at a time ---- */

typedef struct strip {
    int width;     /* in vectors */
    int64_t lanes; /* in each */
} strip;

TEMPLATE void add_strip(fr_dtype dtype, int vectors, strip s, const product *p, int64_t i,
                        int64_t first, int64_t end) {
    vec sums[MAX_VECTORS][4];
    UNROLLED for (int v = 0; v < vectors; v++) {
        UNROLLED for (int w = 0; w < s.width; w++) sums[v][w] = splat(0);
    }
    for (int64_t j = first; j < end; j++) {
        const char *column = p->matrix.data + j * p->matrix.step + i * float_size(dtype);
        UNROLLED for (int64_t w = 0; w < s.width; w++) {
            const char *at = column + w * LANES * float_size(dtype);
            if ((at - column) % CACHE_LINE == 0)
                __builtin_prefetch(at + (end - first) * p->matrix.step, 0, 2);
            vec weights = vec_load(dtype, at, s.lanes);
            UNROLLED for (int v = 0; v < vectors; v++) {
                sums[v][w] = vec_fma(weights, splat(p->vectors[v][j]), sums[v][w]);
            }
        }
    }
    UNROLLED for (int v = 0; v < vectors; v++) {
        UNROLLED for (int64_t w = 0; w < s.width; w++) {
            f32 *out = p->out[v] + i + w * LANES;
            vec_store(FR_FLOAT32, out, vec_load(FR_FLOAT32, out, s.lanes) + sums[v][w], s.lanes);
        }
    }
}

TEMPLATE void along_columns(fr_dtype dtype, int vectors, const product *p) {
    enum { STRIP_LANES = 4 * LANES };
    int64_t band = p->outputs <= 128 ? 32 : 8;
    for (int64_t first = 0; first < p->depth; first += band) {
        int64_t i = 0, end = MIN(first + band, p->depth);
        for (; i + STRIP_LANES <= p->outputs; i += STRIP_LANES)
            add_strip(dtype, vectors, (strip){4, LANES}, p, i, first, end);
        for (; i < p->outputs; i += LANES)
            add_strip(dtype, vectors, (strip){1, MIN(p->outputs - i, LANES)}, p, i, first, end);
    }
}

TEMPLATE void gemv_with(fr_dtype dtype, int vectors, const product *p) {
    if (p->matrix.step == float_size(dtype))
        along_rows(dtype, vectors, p);
    else
        along_columns(dtype, vectors, p);
}

TEMPLATE void gemv_of(fr_dtype dtype, const product *p) {
    switch (p->vector_count) {
    case 1: gemv_with(dtype, 1, p); break;
    case 2: gemv_with(dtype, 2, p); break;
    case 3: gemv_with(dtype, 3, p); break;
    default: gemv_with(dtype, 4, p); break;
    }
}

void FOR_ISA(gemv)(const product *p) {
    const product own = *p; /* which no store can be thought to change */
    switch (own.dtype) {
    case FR_FLOAT16: gemv_of(FR_FLOAT16, &own); break;
    case FR_BFLOAT16: gemv_of(FR_BFLOAT16, &own); break;
    default: gemv_of(FR_FLOAT32, &own); break;
    }
}

/* ---- gemm: a panel of the result stays in registers over the whole depth ---- */

TEMPLATE void add_outer_product(int vectors, vec sums[][PANEL_VECTORS], const panel_product *p,
                                int64_t j) {
    vec b[PANEL_VECTORS];
    UNROLLED for (int64_t v = 0; v < vectors; v++) {
        b[v] = vec_load(FR_FLOAT32, p->b + j * PANEL_WIDTH + v * LANES, LANES);
    }
    UNROLLED for (int r = 0; r < PANEL_ROWS; r++) {
        vec a = splat(((const f32 *)view_at(p->a, r, 0).data)[j]);
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = vec_fma(a, b[v], sums[r][v]);
    }
}

TEMPLATE void multiply_panel(int vectors, const panel_product *p) {
    enum { BETWEEN_FETCHES = 4 };
    vec sums[PANEL_ROWS][PANEL_VECTORS];
    UNROLLED for (int r = 0; r < PANEL_ROWS; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = splat(0);
            __builtin_prefetch(view_at(p->c, r, (int64_t)v * LANES).data, 1);
        }
    }
    int64_t j = 0;
    for (int64_t line = 0; line < p->ahead_size.lines; line++) {
        for (int64_t i = 0; i < p->ahead_size.width && j + BETWEEN_FETCHES <= p->depth; i++) {
            __builtin_prefetch(view_at(p->ahead, line, i).data, 0, 2);
            _Pragma("GCC unroll 1") for (int64_t end = j + BETWEEN_FETCHES; j < end; j++) {
                add_outer_product(vectors, sums, p, j);
            }
        }
    }
    for (; j < p->depth; j++) add_outer_product(vectors, sums, p, j);
    UNROLLED for (int r = 0; r < PANEL_ROWS; r++) {
        if (r == p->size.lines) break;
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            f32 *c = (f32 *)view_at(p->c, r, 0).data + v * LANES;
            int64_t lanes = v < vectors - 1 ? LANES : p->size.width - v * LANES;
            vec total = p->add ? sums[r][v] + vec_load(FR_FLOAT32, c, lanes) : sums[r][v];
            if (lanes == LANES)
                vec_store(FR_FLOAT32, c, total, LANES);
            else
                vec_store(FR_FLOAT32, c, total, lanes);
        }
    }
}

void FOR_ISA(gemm_panel)(const panel_product *p) {
    const panel_product own = *p;
    UNROLLED for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (vectors == ceil_div(own.size.width, LANES)) multiply_panel(vectors, &own);
    }
}
