/* What every kernel shares: its arguments, points of the grid, and reading and writing memory.
 *
 * A thread works on packets: WIDTH neighbouring points along the axis FAST. How an access meets a
 * packet is its mode (see schedule.h). Slots are constants wherever they are used, so the branches
 * on mode_of[slot] and size_of[slot] cost nothing. */

/* routine.c writes this layout. */
typedef struct arguments {
    i64 offsets[ACCESSES]; /* in bytes; for a position, in elements */
#if SCALARS
    u64 scalars[SCALARS];
#endif
#if BOUNDS
    struct {
        i64 extent, limit, stride, fault;
    } bounds[BOUNDS];
#endif
    index_t strides[ACCESSES][RANK];
    index_t shape[RANK];
    index_t counts[RANK]; /* of the packets or tiles on each axis */
    index_t items;        /* the product of `counts` over the outer axes */
    index_t length;       /* the same over the inner axes */
    index_t share;        /* how much of that falls to one split */
    index_t splits;
    index_t lane_bits; /* 1 << lane_bits threads work on an item together */
#if !WIDE
    struct {
        u32 multiplier, shift;
    } reciprocals[RANK]; /* of `counts` */
#endif
} arguments;

typedef struct context {
    const arguments *a;
    GLOBAL u8 *data[ACCESSES];
    GLOBAL i64 *faults;
    GLOBAL u8 *scratch;
    LOCAL u8 *nearby;
} context;

#define ENDLESS f32_from_bits(0x7f800000)

INLINE index_t smaller(index_t a, index_t b) {
    return a < b ? a : b;
}

/* A split kernel is launched twice. The second time it has one split, and adds up the parts. */
INLINE bool is_finishing(const context *c) {
    return c->a->splits != (index_t)SPLITS;
}

/* ---- Points ---- */

typedef struct point {
    index_t at[RANK];
} point;

INLINE index_t divide_by_count(const context *c, index_t n, int axis) {
#if WIDE
    return n / c->a->counts[axis];
#else
    return (multiply_high((u32)n, c->a->reciprocals[axis].multiplier) + (u32)n) >>
           c->a->reciprocals[axis].shift;
#endif
}

/* Sets the axes [first, last) of `p` to the row-major place `n` among their `counts`. */
INLINE void locate(const context *c, point *p, index_t n, int first, int last) {
    UNROLLED for (int axis = last - 1; axis > first; axis--) {
        index_t rest = divide_by_count(c, n, axis);
        p->at[axis] = n - rest * c->a->counts[axis];
        n = rest;
    }
    p->at[first] = n;
}

INLINE index_t element_at(const context *c, int slot, point p) {
    index_t element = 0;
    UNROLLED for (int axis = 0; axis < RANK; axis++) {
        element += p.at[axis] * c->a->strides[slot][axis];
    }
    return element;
}

INLINE u32 position_in_row(const context *c, point p) {
    index_t position = 0;
    UNROLLED for (int axis = OUTER; axis < RANK; axis++) {
        position = position * c->a->shape[axis] + p.at[axis];
    }
    return (u32)position;
}

/* Where a packet lies. Its points [skip, count) are wanted. Point `skip` is on the grid even if
 * `count` is 0, so reading needs no guard. */
typedef struct span {
    point first;
    index_t flat; /* the row-major number of `first`, if packets wrap from one row to the next */
    i32 count, skip;
} span;

INLINE span span_at(const context *c, point first, bool wanted) {
    i32 count = WHOLE ? WIDTH : (i32)smaller(c->a->shape[FAST] - first.at[FAST], WIDTH);
    span s = {first, 0, wanted ? count : 0, SKEWED ? -(i32)smaller(first.at[FAST], 0) : 0};
    return s;
}

INLINE bool has_point(span s, int i) {
    return WHOLE ? s.count > 0 : i >= s.skip && i < s.count;
}

/* Point `i` of a packet, or another on the grid if it has no such one. */
INLINE point point_of(const context *c, span s, int i) {
    index_t step = WHOLE || has_point(s, i) ? i : s.skip;
    if (WRAPS)
        locate(c, &s.first, s.flat + step, 0, RANK);
    else
        s.first.at[FAST] += step;
    return s.first;
}

/* ---- Short cuts ---- */

#ifndef HARDWARE_MAXIMUM
#define fold_maximum_f32 maximum_f32
#endif

/* Exactly divide_f32(a, b), in four instructions where many points share `b`. See Brisebarre,
 * Muller and Raina, "Accelerating correctly rounded floating-point division when the divisor is
 * known in advance" (2004). Near underflow or overflow it raises a doubt, and must be redone with
 * `care`. */
INLINE f32 divide_by_shared(f32 a, f32 b, bool care, bool *doubt) {
    if (care) return divide_f32(a, b);
    f32 inverse = divide_f32(1, b), guess = a * inverse;
    f32 quotient = fused_multiply_add(fused_multiply_add(-b, guess, a), inverse, guess);
    f32 least = abs_f32(inverse) * 0x1p-100f + 0x1p-124f;
    *doubt |= !(abs_f32(quotient) >= (abs_f32(b) < 0x1p125f ? least : ENDLESS));
    return quotient;
}

/* ---- Elements, as bits ---- */

#ifndef WITHOUT_C64
INLINE c64 c64_from_bits(u64 bits) {
    return make_c64(f32_from_bits((u32)bits), f32_from_bits((u32)(bits >> 32)));
}

INLINE u64 bits_of_c64(c64 a) {
    return bits_of_f32(a.re) | (u64)bits_of_f32(a.im) << 32;
}
#endif

INLINE GLOBAL u8 *address_of(const context *c, int slot, index_t element, i64 offset) {
    return c->data[slot] + offset * size_of[slot] + (i64)element * size_of[slot];
}

INLINE u64 read_bits(GLOBAL const u8 *from, int size) {
    if (size == 1) return *from;
    if (size == 2) return *(GLOBAL const u16 *)from;
    if (size == 4) return *(GLOBAL const u32 *)from;
    return *(GLOBAL const u64 *)from;
}

INLINE void write_bits(GLOBAL u8 *to, int size, u64 bits) {
    if (size == 1) *to = (u8)bits;
    if (size == 2) *(GLOBAL u16 *)to = (u16)bits;
    if (size == 4) *(GLOBAL u32 *)to = (u32)bits;
    if (size == 8) *(GLOBAL u64 *)to = bits;
}

INLINE u64 read_point(const context *c, int slot, point p, i64 offset) {
    return read_bits(address_of(c, slot, element_at(c, slot, p), offset), size_of[slot]);
}

INLINE void write_point(const context *c, int slot, point p, u64 bits) {
    write_bits(address_of(c, slot, element_at(c, slot, p), 0), size_of[slot], bits);
}

#if BOUNDS
/* INSTR_OFFSET. Points past the end of a packet hold anything, so they report nothing. */
INLINE i64 checked_offset(const context *c, int slot, i64 index, bool is_real) {
    i64 wrapped = index < 0 ? index + c->a->bounds[slot].extent : index;
    bool fits = (u64)wrapped < (u64)c->a->bounds[slot].limit;
    if (!fits && is_real) c->faults[c->a->bounds[slot].fault] = index;
    return fits ? wrapped * c->a->bounds[slot].stride : 0;
}
#endif

/* ---- A packet's elements. They stay as they were in memory until they are used, so that many
 * reads can be in flight, in few registers. ---- */

typedef struct elements {
    u32 words[WIDTH * 2 + 2];
} elements;

/* Elements that were read one by one have a word each. */
INLINE int pitch_of(int slot) {
    return mode_of[slot] == PACKED || mode_of[slot] == TILED || size_of[slot] > 4 ? size_of[slot]
                                                                                  : 4;
}

INLINE u64 get_element(const elements *e, int slot, int i) {
    int pitch = pitch_of(slot), at = mode_of[slot] == SAME ? 0 : i * pitch;
    if (pitch == 8) return e->words[at / 4] | (u64)e->words[at / 4 + 1] << 32;
    return e->words[at / 4] >> at % 4 * 8; /* the caller drops the higher bits */
}

/* To be called for rising `i`. */
INLINE void put_element(elements *e, int slot, int i, u64 bits) {
    int pitch = pitch_of(slot), at = i * pitch;
    if (pitch < 4) bits &= (1 << pitch * 8) - 1;
    if (pitch == 8) e->words[at / 4 + 1] = (u32)(bits >> 32);
    e->words[at / 4] = at % 4 ? e->words[at / 4] | (u32)bits << at % 4 * 8 : (u32)bits;
}

/* The same for a value that is yet to be rounded to bfloat16, which is quicker two at a time. */
INLINE void put_bf16(elements *e, int slot, int i, f32 value) {
#ifdef HARDWARE_BF16
    if (mode_of[slot] == PACKED) {
        u32 *word = &e->words[i / 2];
        *word = i % 2 ? pack_two_bf16(f32_from_bits(*word), value) : bits_of_f32(value);
        return;
    }
#endif
    put_element(e, slot, i, pack_bf16(value));
}

INLINE void put_quad(elements *e, int word, uint4 quad) {
    e->words[word] = quad.x;
    e->words[word + 1] = quad.y;
    e->words[word + 2] = quad.z;
    e->words[word + 3] = quad.w;
}

/* An aligned packet never crosses the end of an allocation, even if it runs off the grid. */
INLINE void read_packed(elements *e, GLOBAL const u8 *from, int bytes) {
    if (bytes >= 16) {
        put_quad(e, 0, *(GLOBAL const uint4 *)from);
        if (bytes == 32) put_quad(e, 4, *(GLOBAL const uint4 *)(from + 16));
        return;
    }
    u64 bits = read_bits(from, bytes);
    e->words[0] = (u32)bits;
    e->words[1] = (u32)(bits >> 32);
}

INLINE void write_packed(GLOBAL u8 *to, const elements *e, int bytes) {
    if (bytes == 16) {
        uint4 quad = {e->words[0], e->words[1], e->words[2], e->words[3]};
        *(GLOBAL uint4 *)to = quad;
    } else {
        write_bits(to, bytes, bytes == 8 ? e->words[0] | (u64)e->words[1] << 32 : e->words[0]);
    }
}

INLINE GLOBAL u8 *packet_address(const context *c, int slot, span s, i64 offset) {
    return address_of(c, slot, WRAPS ? s.flat : element_at(c, slot, s.first), offset);
}

INLINE void read_packet(const context *c, int slot, elements *e, span s, i64 offset) {
    if (mode_of[slot] == PACKED) {
        read_packed(e, packet_address(c, slot, s, offset), WIDTH * size_of[slot]);
        return;
    }
    UNROLLED for (int i = 0; i < (mode_of[slot] == SAME ? 1 : WIDTH); i++) {
        put_element(e, slot, i, read_point(c, slot, point_of(c, s, i), offset));
    }
}

INLINE void write_packet(const context *c, int slot, const elements *e, span s) {
    if (mode_of[slot] == PACKED && s.count - s.skip == WIDTH) {
        write_packed(packet_address(c, slot, s, 0), e, WIDTH * size_of[slot]);
    } else if (mode_of[slot] != PACKED || !WHOLE) {
        UNROLLED for (int i = 0; i < WIDTH; i++) {
            if (has_point(s, i)) write_point(c, slot, point_of(c, s, i), get_element(e, slot, i));
        }
    }
}

/* ---- Tiles: squares of the last two axes in local memory, for loads that run down them ---- */

#if TILE
INLINE LOCAL u8 *tile_address(const context *c, int slot, i32 down, i32 across) {
    return c->nearby + tile_start[slot] + (across * (TILE + 1) + down) * size_of[slot];
}

INLINE void write_tile(const context *c, int slot, i32 down, i32 across, u64 bits) {
    LOCAL u8 *to = tile_address(c, slot, down, across);
    if (size_of[slot] == 1) *to = (u8)bits;
    if (size_of[slot] == 2) *(LOCAL u16 *)to = (u16)bits;
    if (size_of[slot] == 4) *(LOCAL u32 *)to = (u32)bits;
    if (size_of[slot] == 8) *(LOCAL u64 *)to = bits;
}

INLINE u64 read_tile(const context *c, int slot, span s, int i) {
    LOCAL u8 *from = tile_address(c, slot, s.first.at[FAST - 1] & (TILE - 1),
                                  (s.first.at[FAST] & (TILE - 1)) + i);
    if (size_of[slot] == 1) return *from;
    if (size_of[slot] == 2) return *(LOCAL u16 *)from;
    if (size_of[slot] == 4) return *(LOCAL u32 *)from;
    return *(LOCAL u64 *)from;
}
#endif
