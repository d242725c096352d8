/* The column skeleton. Memory runs across rows, so a packet is a point of each of WIDTH rows, and
 * neighbouring threads take neighbouring packets. The lanes of a team lie far apart in the block,
 * and take turns along the rows. */

#define LOCAL_BYTES (THREADS * sizeof(totals))

INLINE void sweep(const context *c, span start, totals *t, i32 lane, i32 lanes) {
    row rows[WIDTH];
    UNROLLED for (int i = 0; i < WIDTH; i++) {
        compute_row(c, &rows[i], point_of(c, start, i), &t[i], 0);
    }
    index_t begin = (index_t)SPLIT * c->a->share, end = smaller(begin + c->a->share, c->a->length);
    for (index_t first = begin + lane; first < end; first += lanes * UNROLL) {
        packet packets[UNROLL];
        UNROLLED for (int u = 0; u < UNROLL; u++) {
            index_t n = first + u * lanes;
            packets[u].s = start;
            locate(c, &packets[u].s.first, smaller(n, end - 1), OUTER, RANK);
            if (n >= end) packets[u].s.count = 0;
        }
        fetch_all(c, rows, packets, 0, DIRECT);
        fetch_all(c, rows, packets, 0, GATHERED);
        compute_all(c, rows, packets, 0);
        UNROLLED for (int u = 0; u < UNROLL; u++) {
            if (packets[u].s.count == 0) continue;
            UNROLLED for (int i = 0; i < WIDTH; i++) {
                accumulate(c, &t[i], &rows[i], &packets[u], i, 0);
            }
        }
        store_all(c, packets, 0);
    }
}

INLINE void finish_row(const context *c, point p, const totals *t) {
    row r;
    compute_row(c, &r, p, t, 0);
    compute_row(c, &r, p, t, 1);
    store_row(c, &r, p);
}

INLINE void run(const context *c) {
    i32 lanes = 1 << c->a->lane_bits, teams = THREADS >> c->a->lane_bits, lane = THREAD / teams;
    index_t item = (index_t)BLOCK * teams + (THREAD & (teams - 1));
    point p = {{0}};
    locate(c, &p, smaller(item, c->a->items - 1), 0, OUTER);
    p.at[FAST] *= WIDTH;
    span start = span_at(c, p, item < c->a->items);
    totals t[WIDTH];
    UNROLLED for (int i = 0; i < WIDTH; i++) t[i] = no_totals();
    wait_for_previous();
    if (!is_finishing(c)) sweep(c, start, t, lane, lanes);
#if REDUCING_PASSES
    if (is_finishing(c) && start.count > 0) {
        for (index_t split = lane; split < c->a->splits; split += lanes) {
            UNROLLED for (int i = 0; i < WIDTH; i++) {
                merge(&t[i], *part_of(c, item * WIDTH + i, split), 0);
            }
        }
    }
    UNROLLED for (int i = 0; i < WIDTH; i++) join(c, &t[i], 0, teams, THREADS);
#endif
    UNROLLED for (int i = 0; i < WIDTH; i++) {
        if (lane > 0 || !has_point(start, i)) continue;
        if (SPLITS == 1) finish_row(c, point_of(c, start, i), &t[i]);
#if REDUCING_PASSES
        if (SPLITS > 1) *part_of(c, item * WIDTH + i, SPLIT) = t[i];
#endif
    }
}
