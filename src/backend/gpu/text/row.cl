/* The row skeleton. A team of neighbouring threads, its lanes, takes one row, in chunks of UNROLL
 * packets a lane. A row of one chunk is held in registers with all that is computed from it, so
 * memory is read once. A longer one is shared among a CLUSTER of blocks, where the device has them.
 * What is still too long is read, and recomputed, in every pass.
 *
 * If rows are SKEWED, they start anywhere within a packet of the access LEAD. */

#define LOCAL_BYTES (THREADS * sizeof(totals))

typedef struct team {
    point start; /* of its row */
    index_t number, begin, end;
    i32 lane, lanes, skew;
    bool is_real, holds_row;
} team;

INLINE team find_team(const context *c) {
    team m = {{{0}}};
    m.lanes = 1 << c->a->lane_bits;
    m.lane = THREAD & (m.lanes - 1);
    m.number = (index_t)BLOCK * (THREADS >> c->a->lane_bits) + (THREAD >> c->a->lane_bits);
    m.is_real = m.number < c->a->items;
    locate(c, &m.start, smaller(m.number, c->a->items - 1), 0, OUTER);
    m.begin = (index_t)SPLIT * c->a->share;
    if (SKEWED)
        m.skew = (u64)address_of(c, LEAD, element_at(c, LEAD, m.start), 0) / size_of[LEAD] % WIDTH;
    m.end = smaller(m.begin + c->a->share,
                    SKEWED ? (m.skew + c->a->shape[FAST] + WIDTH - 1) / WIDTH : c->a->length);
    m.holds_row = HELD == ALWAYS || (HELD == IF_SHORT && c->a->share <= m.lanes * UNROLL);
    return m;
}

INLINE void start_chunk(const context *c, const team *m, const row *r, packet *packets,
                        index_t first) {
    UNROLLED for (int u = 0; u < UNROLL; u++) {
        index_t n = first + u * m->lanes + m->lane;
        point p = m->start;
        locate(c, &p, smaller(n, m->end - 1), OUTER, RANK);
        p.at[FAST] = p.at[FAST] * WIDTH - m->skew;
        packets[u].s = span_at(c, p, m->is_real && n < m->end);
    }
    fetch_all(c, r, packets, 0, EARLY);
}

INLINE void advance(const context *c, const row *r, packet *packets, int pass) {
    fetch_all(c, r, packets, pass, DIRECT);
    fetch_all(c, r, packets, pass, GATHERED);
    compute_all(c, r, packets, pass);
}

INLINE void sweep(const context *c, const team *m, const row *r, packet *packets, totals *t,
                  int pass) {
    index_t first = m->begin;
    do {
        if (!m->holds_row) {
            start_chunk(c, m, r, packets, first);
            UNROLLED for (int earlier = 0; earlier < pass; earlier++) {
                advance(c, r, packets, earlier);
            }
        }
        advance(c, r, packets, pass);
        UNROLLED for (int u = 0; u < UNROLL; u++) {
            if (packets[u].s.count == 0) continue;
            UNROLLED for (int i = 0; i < WIDTH; i++) {
                if (has_point(packets[u].s, i)) accumulate(c, t, r, &packets[u], i, pass);
            }
        }
        store_all(c, packets, pass);
        first += m->lanes * UNROLL;
    } while (HELD != ALWAYS && first < m->end);
}

INLINE void join_cluster(const context *c, totals *t, int pass) {
#if CLUSTER > 1
    LOCAL totals *mine = (LOCAL totals *)c->nearby;
    if (THREAD == 0) *mine = *t;
    CLUSTER_BARRIER();
    *t = *(totals *)in_block(mine, 0);
    UNROLLED for (int block = 1; block < CLUSTER; block++)
        merge(t, *(totals *)in_block(mine, block), pass);
    CLUSTER_BARRIER();
#endif
}

INLINE void run(const context *c) {
    team m = find_team(c);
    row r;
    packet packets[UNROLL];
    if (m.holds_row) start_chunk(c, &m, &r, packets, m.begin);
    wait_for_previous();
    totals t = no_totals();
    compute_row(c, &r, m.start, &t, 0);
    bool leads = m.is_real && m.lane == 0;
    UNROLLED for (int pass = 0; pass < PASSES; pass++) {
        t = no_totals();
        if (PASSES > 1 || !is_finishing(c)) sweep(c, &m, &r, packets, &t, pass);
#if REDUCING_PASSES
        if (PASSES == 1 && is_finishing(c) && m.is_real) {
            for (index_t split = m.lane; split < c->a->splits; split += m.lanes)
                merge(&t, *part_of(c, m.number, split), 0);
        }
        if (REDUCING_PASSES >> pass & 1) {
            join(c, &t, pass, 1, m.lanes);
            join_cluster(c, &t, pass);
        }
        if (PASSES == 1 && SPLITS > 1) {
            if (leads) *part_of(c, m.number, SPLIT) = t;
            return;
        }
#endif
        compute_row(c, &r, m.start, &t, pass + 1);
    }
    if (leads && SPLIT == 0) store_row(c, &r, m.start);
}
