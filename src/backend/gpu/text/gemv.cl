/* The gemv skeleton. A team of threads, its lanes, shares out the inner axis for a patch of
 * results: ROWS on the last outer axis, which have the same vectors, by VECTORS on the axis before,
 * which have the same matrices. Then each result goes to one lane, which runs the program on it.
 *
 * A matrix is read in packets along the inner axis, with the lanes side by side; or, if it is
 * TRANSPOSED, in packets of ROWS, with the teams side by side. Steady matrices are on their way
 * to registers before the previous kernel has ended. */

#define INNER (RANK - 1)
#define ROW_AXIS (OUTER - 1)
#define VECTOR_AXIS (OUTER > 1 ? OUTER - 2 : 0)
#define DEPTH (TRANSPOSED ? 1 : WIDTH) /* how far a packet reaches along the inner axis */
#define READS (TRANSPOSED ? 1 : ROWS)  /* how many packets cover the patch's rows */
#define RESULTS (ROWS * VECTORS)
#define LOCAL_BYTES (DOTS * ROWS * (THREADS + 1) * sizeof(f32))

typedef struct team {
    point corner; /* of its patch */
    index_t number;
    i32 lane, lanes;
    i32 first_bit, last_bit; /* the lanes' thread numbers differ in these bits */
    i64 offsets[DOTS][2];    /* of a gathered matrix and vector */
} team;

typedef struct sums {
    f32 of[DOTS][VECTORS][ROWS];
} sums;

typedef struct matrix_chunk {
    elements of[DOTS][UNROLL][READS];
} matrix_chunk;

INLINE point corner_of(const context *c, index_t number) {
    point corner = {{0}};
    locate(c, &corner, smaller(number, c->a->items - 1), 0, OUTER);
    corner.at[ROW_AXIS] *= ROWS;
    corner.at[VECTOR_AXIS] *= VECTORS;
    return corner;
}

INLINE team find_team(const context *c) {
    team m = {{{0}}};
    i32 teams = THREADS >> c->a->lane_bits;
    m.lanes = 1 << c->a->lane_bits;
    m.lane = TRANSPOSED ? THREAD / teams : THREAD & (m.lanes - 1);
    m.first_bit = TRANSPOSED ? teams : 1;
    m.last_bit = TRANSPOSED ? THREADS : m.lanes;
    m.number =
        (index_t)BLOCK * teams + (TRANSPOSED ? THREAD & (teams - 1) : THREAD >> c->a->lane_bits);
    m.corner = corner_of(c, m.number);
    return m;
}

/* Moves along an axis, but not off the grid. */
INLINE point moved(const context *c, point p, int axis, i32 steps) {
    if (steps > 0) p.at[axis] = smaller(p.at[axis] + steps, c->a->shape[axis] - 1);
    return p;
}

INLINE f32 widen_operand(int slot, u64 bits) {
    if (size_of[slot] == 4) return f32_from_bits((u32)bits);
    return is_f16[slot] ? widen_f16((f16)bits) : widen_bf16((bf16)bits);
}

/* Element `k` on the inner axis from `p`. It may be past the end, if it is not then read. */
INLINE GLOBAL u8 *operand_address(const context *c, int slot, point p, i64 offset, index_t k) {
    u64 stride = !TRANSPOSED && mode_of[slot] == PACKED ? 1 : c->a->strides[slot][INNER];
    return address_of(c, slot, (index_t)(element_at(c, slot, p) + k * stride), offset);
}

/* ---- The products. Packets past the end are read as zeros. ---- */

INLINE elements read_packed_if(GLOBAL const u8 *from, int bytes, bool wanted, bool once) {
    elements e = {{0}};
    if (bytes < 16 && wanted) read_packed(&e, from, bytes);
    if (bytes >= 16) put_quad(&e, 0, read_quad_if(from, wanted, once));
    if (bytes == 32) put_quad(&e, 4, read_quad_if(from + 16, wanted, once));
    return e;
}

INLINE void read_matrices(const context *c, const team *m, matrix_chunk *chunk, index_t first,
                          index_t end) {
    UNROLLED for (int u = 0; u < UNROLL; u++) {
        index_t n = first + u * m->lanes;
        UNROLLED for (int d = 0; d < DOTS; d++) {
            UNROLLED for (int r = 0; r < READS; r++) {
                int slot = dot_slot[d], bytes = WIDTH * size_of[slot];
                GLOBAL u8 *from = operand_address(c, slot, moved(c, m->corner, ROW_AXIS, r),
                                                  m->offsets[d][0], n * DEPTH);
                chunk->of[d][u][r] = read_packed_if(from, bytes, n < end, true);
            }
        }
    }
}

INLINE elements read_vector(const context *c, const team *m, int d, int v, index_t n, bool wanted) {
    int slot = dot_slot[d] + 1;
    point p = moved(c, m->corner, VECTOR_AXIS, v);
    if (mode_of[slot] == PACKED) {
        GLOBAL u8 *from = operand_address(c, slot, p, m->offsets[d][1], n * DEPTH);
        return read_packed_if(from, DEPTH * size_of[slot], wanted, false);
    }
    elements e;
    UNROLLED for (int i = 0; i < DEPTH; i++) {
        GLOBAL u8 *from = operand_address(c, slot, p, m->offsets[d][1], n * DEPTH + i);
        put_element(&e, slot, i, wanted ? read_bits(from, size_of[slot]) : 0);
    }
    return e;
}

INLINE void multiply_packets(f32 *row_sums, int slot, const elements *matrix, int vector_slot,
                             const elements *vector) {
    UNROLLED for (int i = 0; i < DEPTH; i++) {
        f32 x = widen_operand(vector_slot, get_element(vector, vector_slot, i));
        UNROLLED for (int r = 0; r < ROWS; r++) {
            u64 bits = get_element(&matrix[TRANSPOSED ? 0 : r], slot, TRANSPOSED ? r : i);
            row_sums[r] = fused_multiply_add(widen_operand(slot, bits), x, row_sums[r]);
        }
    }
}

/* Dots that have the same vector read it once: `vector_of` gives the first of them. */
INLINE void multiply_chunk(const context *c, const team *m, sums *s, const matrix_chunk *chunk,
                           index_t first, index_t end) {
    UNROLLED for (int v = 0; v < VECTORS; v++) {
        elements vectors[UNROLL][DOTS];
        UNROLLED for (int u = 0; u < UNROLL; u++) {
            index_t n = first + u * m->lanes;
            UNROLLED for (int d = 0; d < DOTS; d++) {
                if (vector_of[d] == d) vectors[u][d] = read_vector(c, m, d, v, n, n < end);
            }
        }
        UNROLLED for (int u = 0; u < UNROLL; u++) {
            UNROLLED for (int d = 0; d < DOTS; d++) {
                multiply_packets(s->of[d][v], dot_slot[d], chunk->of[d][u],
                                 dot_slot[vector_of[d]] + 1, &vectors[u][vector_of[d]]);
            }
        }
    }
}

INLINE f32 read_operand(const context *c, int slot, point p, i64 offset, index_t k) {
    return widen_operand(slot, read_bits(operand_address(c, slot, p, offset, k), size_of[slot]));
}

/* The elements after the last whole packet. */
INLINE void multiply_rest(const context *c, const team *m, sums *s) {
    for (index_t k = c->a->length * DEPTH + m->lane; k < c->a->shape[INNER]; k += m->lanes) {
        UNROLLED for (int n = 0; n < DOTS * RESULTS; n++) {
            int d = n / RESULTS, v = n / ROWS % VECTORS, r = n % ROWS;
            point p = moved(c, m->corner, ROW_AXIS, r), q = moved(c, m->corner, VECTOR_AXIS, v);
            s->of[d][v][r] += read_operand(c, dot_slot[d], p, m->offsets[d][0], k) *
                              read_operand(c, dot_slot[d] + 1, q, m->offsets[d][1], k);
        }
    }
}

/* ---- From the lanes' sums to results ---- */

INLINE GLOBAL f32 *part_of(const context *c, const team *m, index_t split) {
    return (GLOBAL f32 *)c->scratch + (m->number * c->a->splits + split) * (DOTS * RESULTS);
}

INLINE void add_parts(const context *c, const team *m, sums *s) {
    for (index_t split = m->lane; split < c->a->splits; split += m->lanes) {
        UNROLLED for (int n = 0; n < DOTS * RESULTS; n++) {
            s->of[n / RESULTS][n / ROWS % VECTORS][n % ROWS] += part_of(c, m, split)[n];
        }
    }
}

INLINE LOCAL f32 *meeting_place(const context *c, int d, i32 r) {
    return (LOCAL f32 *)c->nearby + (d * ROWS + r) * (THREADS + 1);
}

/* Lane `v * ROWS + r` gets the totals of result (v, r). Every thread of the block must come here.
 */
INLINE void join_vector(const context *c, const team *m, sums *s, int v, totals *t) {
    UNROLLED for (i32 step = 1; step < SUBGROUP; step *= 2) {
        if (step < m->first_bit || step >= m->last_bit) continue;
        UNROLLED for (int n = 0; n < DOTS * ROWS; n++) {
            s->of[n / ROWS][v][n % ROWS] += SHUFFLE(s->of[n / ROWS][v][n % ROWS], step);
        }
    }
    if (v > 0) BARRIER();
    UNROLLED for (int n = 0; n < DOTS * ROWS; n++) {
        meeting_place(c, n / ROWS, n % ROWS)[THREAD] = s->of[n / ROWS][v][n % ROWS];
    }
    BARRIER();
    if (m->lane / ROWS == v) {
        i32 step = m->first_bit > SUBGROUP ? m->first_bit : SUBGROUP;
        i32 base = THREAD & ~(m->last_bit - m->first_bit);
        for (i32 other = 0; other < m->last_bit; other += step) {
            UNROLLED for (int d = 0; d < DOTS; d++) {
                t->dots[d] += meeting_place(c, d, m->lane % ROWS)[base + other];
            }
        }
    }
}

INLINE void run(const context *c) {
    team m = find_team(c);
    i32 my_row = m.lane % ROWS, my_vector = m.lane / ROWS % VECTORS;
    point mine = moved(c, moved(c, m.corner, ROW_AXIS, my_row), VECTOR_AXIS, my_vector);
    bool is_real = m.number < c->a->items, has_result = is_real && m.lane < RESULTS;
    index_t first = (index_t)SPLIT * c->a->share;
    index_t end = is_finishing(c) ? 0 : smaller(first + c->a->share, c->a->length);
    first += m.lane;

    matrix_chunk chunk;
    if (!STEADY) wait_for_previous();
    if (!GATHERS) read_matrices(c, &m, &chunk, first, end);
    if (STEADY) wait_for_previous();
    row r;
    totals t = no_totals();
    if (GATHERS || has_result) compute_row(c, &r, mine, &t, 0);
    if (GATHERS) {
        find_offsets(&r, m.offsets);
        read_matrices(c, &m, &chunk, first, end);
    }

    sums s = {{{{0}}}};
    for (;;) {
        multiply_chunk(c, &m, &s, &chunk, first, end);
        first += m.lanes * UNROLL;
        if (first >= end) break;
        read_matrices(c, &m, &chunk, first, end);
    }
    if (DEPTH > 1 && SPLITS == 1) multiply_rest(c, &m, &s);
    if (is_finishing(c) && is_real) add_parts(c, &m, &s);
    UNROLLED for (int v = 0; v < VECTORS; v++) join_vector(c, &m, &s, v, &t);

    if (has_result && SPLITS > 1) {
        UNROLLED for (int d = 0; d < DOTS; d++) {
            part_of(c, &m, SPLIT)[d * RESULTS + m.lane] = t.dots[d];
        }
    } else if (has_result && m.corner.at[ROW_AXIS] + my_row < c->a->shape[ROW_AXIS] &&
               m.corner.at[VECTOR_AXIS] + my_vector < c->a->shape[VECTOR_AXIS]) {
        compute_row(c, &r, mine, &t, 1);
        store_row(c, &r, mine);
    }
}
