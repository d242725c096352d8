/* The inner loops of gemv and gemm. */
#include "backend/cpu/loops/parts.h"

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
                __builtin_prefetch(rows[r] + j * float_size(dtype) + FETCH_DISTANCE / 2);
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

/* ---- gemv along the matrix's columns, which are scaled and added ---- */

enum { STRIP_LANES = 4 * LANES, STRIP_DEPTH = 32, LONG_COLUMN = 256 };

typedef struct strip {
    int width;     /* in vectors */
    int64_t lanes; /* in each */
} strip;

/* Four columns, and what each vector scales them by. */
typedef struct band {
    const char *columns[4];
    vec factors[MAX_VECTORS][4];
} band;

TEMPLATE void add_band(fr_dtype dtype, int vectors, const band *b, const product *p, int64_t i,
                       int64_t lanes) {
    vec weights[4];
    UNROLLED for (int c = 0; c < 4; c++) weights[c] =
        vec_load(dtype, b->columns[c] + i * float_size(dtype), lanes);
    UNROLLED for (int v = 0; v < vectors; v++) {
        vec sum = vec_load(FR_FLOAT32, p->out[v] + i, lanes);
        UNROLLED for (int c = 0; c < 4; c++) sum = vec_fma(weights[c], b->factors[v][c], sum);
        vec_store(FR_FLOAT32, p->out[v] + i, sum, lanes);
    }
}

TEMPLATE void add_strip(fr_dtype dtype, int vectors, strip s, const product *p, int64_t i,
                        int64_t first, int64_t end) {
    vec sums[MAX_VECTORS][4];
    UNROLLED for (int v = 0; v < vectors; v++) {
        UNROLLED for (int w = 0; w < s.width; w++) sums[v][w] = splat(0);
    }
    for (int64_t j = first; j < end; j++) {
        const char *column = p->matrix.data + j * p->matrix.step + i * float_size(dtype);
        UNROLLED for (int64_t w = 0; w < s.width; w++) {
            int64_t at = w * LANES * float_size(dtype);
            if (at % CACHE_LINE == 0)
                __builtin_prefetch(column + at + STRIP_DEPTH * p->matrix.step);
            vec weights = vec_load(dtype, column + at, s.lanes);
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

/* Long columns go by fours, again as four streams. Short ones are summed in registers. */
TEMPLATE void along_columns(fr_dtype dtype, int vectors, const product *p) {

    int64_t quarter = p->outputs >= LONG_COLUMN ? p->depth / 4 : 0;
    for (int64_t n = 0; n < quarter; n++) {
        band b;
        UNROLLED for (int c = 0; c < 4; c++) {
            int64_t j = n + c * quarter;
            b.columns[c] = view_at(p->matrix, 0, j).data;
            UNROLLED for (int v = 0; v < vectors; v++) b.factors[v][c] = splat(p->vectors[v][j]);
        }
        int64_t i = 0;
        for (; i + LANES <= p->outputs; i += LANES) add_band(dtype, vectors, &b, p, i, LANES);
        if (i < p->outputs) add_band(dtype, vectors, &b, p, i, p->outputs - i);
    }
    for (int64_t first = 4 * quarter; first < p->depth; first += STRIP_DEPTH) {
        int64_t i = 0, end = MIN(first + STRIP_DEPTH, p->depth);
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
    default: gemv_with(dtype, GEMV_VECTORS, p); break;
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

/* Lanes of every dtype travel as `vec`. */
TEMPLATE vec multiply_add_any(fr_dtype dtype, const char *a, vec b, vec c) {
#ifdef HAS_PAIRS
    if (dtype == FR_BFLOAT16) return vec_fma_pairs((vec)_mm512_set1_epi32(*(const i32 *)a), b, c);
#endif
    if (dtype == FR_FLOAT32) return vec_fma(splat(*(const f32 *)a), b, c);
    return (vec)vec_fma_f64(*(const f64 *)a - (vec_f64){0}, (vec_f64)b, (vec_f64)c);
}

TEMPLATE void add_outer_product(fr_dtype dtype, int vectors, vec sums[][PANEL_VECTORS],
                                const panel_product *p, int64_t j) {
    vec b[PANEL_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) {
        b[v] = vec_load(FR_FLOAT32, p->b + (j * PANEL_VECTORS + v) * sizeof(vec), LANES);
    }
    UNROLLED for (int r = 0; r < PANEL_ROWS; r++) {
        const char *a = view_at(p->a, r, 0).data + j * (dtype == FR_FLOAT64 ? 8 : 4);
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = multiply_add_any(dtype, a, b[v], sums[r][v]);
        }
    }
}

TEMPLATE void write_sum(bool wide, bool add, char *c, vec sum, int64_t words) {
    if (add) {
        vec before = vec_load(FR_FLOAT32, c, words);
        sum = wide ? (vec)((vec_f64)sum + (vec_f64)before) : sum + before;
    }
    vec_store(FR_FLOAT32, c, sum, words);
}

TEMPLATE void multiply_panel(fr_dtype dtype, int vectors, const panel_product *p) {
    enum { BETWEEN_FETCHES = 4 };
    bool wide = dtype == FR_FLOAT64;
    vec sums[PANEL_ROWS][PANEL_VECTORS];
    UNROLLED for (int r = 0; r < PANEL_ROWS; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = splat(0);
            __builtin_prefetch(view_at(p->c, r, 0).data + v * sizeof(vec), 1);
        }
    }
    int64_t j = 0;
    for (int64_t line = 0; line < p->ahead_size.lines; line++) {
        for (int64_t i = 0; i < p->ahead_size.width && j + BETWEEN_FETCHES <= p->depth; i++) {
            __builtin_prefetch(view_at(p->ahead, line, i).data, 0, 2);
#pragma GCC unroll 1
            for (int64_t end = j + BETWEEN_FETCHES; j < end; j++)
                add_outer_product(dtype, vectors, sums, p, j);
        }
    }
    for (; j < p->depth; j++) add_outer_product(dtype, vectors, sums, p, j);
    UNROLLED for (int r = 0; r < PANEL_ROWS; r++) {
        if (r == p->size.lines) break;
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            char *c = view_at(p->c, r, 0).data + v * sizeof(vec);
            int64_t words = (p->size.width << wide) - v * LANES;
            if (v < vectors - 1 || words == LANES)
                write_sum(wide, p->add, c, sums[r][v], LANES);
            else
                write_sum(wide, p->add, c, sums[r][v], words);
        }
    }
}

TEMPLATE void gemm_panel_of(fr_dtype dtype, const panel_product *p) {
    int64_t needed = ceil_div(p->size.width * (dtype == FR_FLOAT64 ? 2 : 1), LANES);
    UNROLLED for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (vectors == needed) multiply_panel(dtype, vectors, p);
    }
}

void FOR_ISA(gemm_panel)(const panel_product *p) {
    const panel_product own = *p;
    switch (own.dtype) {
#ifdef HAS_PAIRS
    case FR_BFLOAT16: gemm_panel_of(FR_BFLOAT16, &own); break;
#endif
    case FR_FLOAT64: gemm_panel_of(FR_FLOAT64, &own); break;
    default: gemm_panel_of(FR_FLOAT32, &own); break;
    }
}
