/* The map skeleton. A block takes THREADS * UNROLL packets: the next ones in row-major order, or
 * those of one tile. */

#define LOCAL_BYTES TILE_BYTES

#if TILE
#define TILE_PACKETS (TILE / WIDTH) /* along one side */

INLINE point tile_corner(const context *c) {
    point corner;
    locate(c, &corner, BLOCK, 0, RANK);
    corner.at[FAST - 1] *= TILE;
    corner.at[FAST] *= TILE;
    return corner;
}

/* Moves from the corner, unless that leaves the grid. */
INLINE bool move_in_tile(const context *c, point *p, i32 down, i32 across) {
    bool inside =
        p->at[FAST - 1] + down < c->a->shape[FAST - 1] && p->at[FAST] + across < c->a->shape[FAST];
    p->at[FAST - 1] += inside ? down : 0;
    p->at[FAST] += inside ? across : 0;
    return inside;
}

INLINE span place(const context *c, i32 n) {
    point p = tile_corner(c);
    bool inside = move_in_tile(c, &p, n / TILE_PACKETS, n % TILE_PACKETS * WIDTH);
    return span_at(c, p, inside);
}

/* Reads in packets that run down the tile, which is the way that this load lies in memory. */
INLINE void fill_tile(const context *c, int slot) {
    elements e[UNROLL];
    UNROLLED for (int u = 0; u < UNROLL; u++) {
        i32 n = u * THREADS + THREAD;
        point p = tile_corner(c);
        move_in_tile(c, &p, n % TILE_PACKETS * WIDTH, n / TILE_PACKETS);
        read_packed(&e[u], address_of(c, slot, element_at(c, slot, p), 0), WIDTH * size_of[slot]);
    }
    UNROLLED for (int u = 0; u < UNROLL; u++) {
        i32 n = u * THREADS + THREAD;
        UNROLLED for (int i = 0; i < WIDTH; i++) {
            write_tile(c, slot, n % TILE_PACKETS * WIDTH + i, n / TILE_PACKETS,
                       get_element(&e[u], slot, i));
        }
    }
}

#elif WRAPS

/* Here `counts` and `items` are in points. */
INLINE span place(const context *c, i32 n) {
    index_t flat = ((index_t)BLOCK * (THREADS * UNROLL) + n) * WIDTH;
    bool inside = flat < c->a->items;
    span s = {{{0}}, inside ? flat : 0, inside ? (i32)smaller(c->a->items - flat, WIDTH) : 0};
    return s;
}

#else

INLINE span place(const context *c, i32 n) {
    index_t item = (index_t)BLOCK * (THREADS * UNROLL) + n;
    point p;
    locate(c, &p, smaller(item, c->a->items - 1), 0, RANK);
    p.at[FAST] *= WIDTH;
    return span_at(c, p, item < c->a->items);
}

#endif

INLINE void run(const context *c) {
    row none;
    packet packets[UNROLL];
    UNROLLED for (int u = 0; u < UNROLL; u++) packets[u].s = place(c, u * THREADS + THREAD);
    fetch_all(c, &none, packets, 0, EARLY);
    wait_for_previous();
    fetch_all(c, &none, packets, 0, DIRECT);
#if TILE
    UNROLLED for (int slot = 0; slot < ACCESSES; slot++) {
        if (mode_of[slot] == TILED) fill_tile(c, slot);
    }
    BARRIER();
#endif
    fetch_all(c, &none, packets, 0, GATHERED);
    compute_all(c, &none, packets, 0);
    store_all(c, packets, 0);
}
