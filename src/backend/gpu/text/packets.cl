/* Running the printed program over a thread's UNROLL packets, and joining threads' reductions.
 * Every read of a stage is issued before any is used. */

INLINE void fetch_all(const context *c, const row *r, packet *packets, int pass, int stage) {
    UNROLLED for (int u = 0; u < UNROLL; u++) fetch(c, r, &packets[u], pass, stage);
}

/* Returns whether a short cut is in doubt. In a column kernel, each point has a row of its own. */
INLINE bool compute_packet(const context *c, const row *rows, packet *p, int pass, bool care) {
    bool doubt = false;
    UNROLLED for (int i = 0; i < WIDTH; i++) {
        compute(c, &rows[FAST < OUTER && RANK > OUTER ? i : 0], p, i, pass, care, &doubt);
    }
    return doubt;
}

INLINE void compute_all(const context *c, const row *rows, packet *packets, int pass) {
    UNROLLED for (int u = 0; u < UNROLL; u++) {
        bool doubt = compute_packet(c, rows, &packets[u], pass, false);
        if (SHORT_CUTS && doubt) compute_packet(c, rows, &packets[u], pass, true);
    }
}

INLINE void store_all(const context *c, const packet *packets, int pass) {
    UNROLLED for (int u = 0; u < UNROLL; u++) store(c, &packets[u], pass);
}

#if REDUCING_PASSES
#define RADIX (SUBGROUP > 1 ? THREADS : 16)

/* Merges the totals of the threads whose numbers differ only in the bits [first, last), which are
 * powers of two, and gives each the result. Every thread of the block must come here. */
INLINE void join(const context *c, totals *t, int pass, i32 first, i32 last) {
    UNROLLED for (i32 step = 1; step < SUBGROUP; step *= 2) {
        if (step >= first && step < last) merge(t, shuffle_totals(t, step, pass), pass);
    }
    LOCAL totals *all = (LOCAL totals *)c->nearby;
    for (i32 step = first > SUBGROUP ? first : SUBGROUP; step < last; step *= RADIX) {
        i32 end = last < step * RADIX ? last : step * RADIX, base = THREAD & ~(end - step);
        all[THREAD] = *t;
        BARRIER();
        *t = all[base];
        for (i32 other = step; other < end; other += step) merge(t, all[base + other], pass);
        BARRIER();
    }
}

/* Where one split leaves its part of a row's totals. */
INLINE GLOBAL totals *part_of(const context *c, index_t row_number, index_t split) {
    return (GLOBAL totals *)c->scratch + row_number * c->a->splits + split;
}
#endif
