/* Loops that move elements: between layouts, and between memory and register types; and those that
 * work out where elements are. */
#include "backend/cpu/loops/parts.h"

/* ---- Conversions ---- */

#define SMALL_INTEGERS(X)                                                                          \
    X(FR_BOOL, b8, i32)                                                                            \
    X(FR_UINT8, u8, u32)                                                                           \
    X(FR_UINT16, u16, u32)                                                                         \
    X(FR_INT8, i8, i32)                                                                            \
    X(FR_INT16, i16, i32)

TEMPLATE void convert_some(fr_dtype to, fr_dtype through, fr_dtype from, char *out, const char *in,
                           int64_t i, int64_t count) {
    vec a = vec_load(from, in + i * float_size(from), count);
    if (through != FR_FLOAT32) a = vec_narrow(through, a);
    vec_store(to, out + i * float_size(to), a, count);
}

TEMPLATE void convert(fr_dtype to, fr_dtype through, fr_dtype from, char *out, const char *in,
                      int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) convert_some(to, through, from, out, in, i, LANES);
    if (i < count) convert_some(to, through, from, out, in, i, count - i);
}

void FOR_ISA(widen)(int dtype, void *out, char *const in[3], int64_t count) {
    const void *a = in[0];
    switch (dtype) {
#define X(ID, small, wide)                                                                         \
    case ID: EACH(((wide *)out)[i] = widen_##small(((const small *)a)[i])); break;
        SMALL_INTEGERS(X)
#undef X
    case FR_FLOAT16: convert(FR_FLOAT32, FR_FLOAT32, FR_FLOAT16, out, a, count); break;
    default: convert(FR_FLOAT32, FR_FLOAT32, FR_BFLOAT16, out, a, count); break;
    }
}

void FOR_ISA(pack)(int dtype, void *out, char *const in[3], int64_t count) {
    const void *a = in[0];
    switch (dtype) {
#define X(ID, small, wide)                                                                         \
    case ID: EACH(((small *)out)[i] = pack_##small(((const wide *)a)[i])); break;
        SMALL_INTEGERS(X)
#undef X
    case FR_FLOAT16: convert(FR_FLOAT16, FR_FLOAT32, FR_FLOAT32, out, a, count); break;
    default: convert(FR_BFLOAT16, FR_FLOAT32, FR_FLOAT32, out, a, count); break;
    }
}

void FOR_ISA(narrow)(int dtype, void *out, char *const in[3], int64_t count) {
    const void *a = in[0];
    switch (dtype) {
#define X(ID, small, wide)                                                                         \
    case ID: EACH(((wide *)out)[i] = narrow_##small(((const wide *)a)[i])); break;
        SMALL_INTEGERS(X)
#undef X
    case FR_FLOAT16: convert(FR_FLOAT32, FR_FLOAT16, FR_FLOAT32, out, a, count); break;
    default: convert(FR_FLOAT32, FR_BFLOAT16, FR_FLOAT32, out, a, count); break;
    }
}

/* ---- Copies ---- */

TEMPLATE void copy_line(int size, view to, view from, int64_t count) {
    if (to.step == size && from.step == size) {
        memcpy(to.data, from.data, count * size);
    } else if (to.step == size && from.step == 0) {
        u64 element;
        memcpy(&element, from.data, size);
        EACH(memcpy(to.data + i * size, &element, size));
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            memcpy(to.data + i * to.step, from.data + i * from.step, size);
    }
}

TEMPLATE void copy_lines(int size, view to, view from, area a) {
    for (int64_t line = 0; line < a.lines; line++)
        copy_line(size, view_at(to, line, 0), view_at(from, line, 0), a.width);
}

static void copy_any(view to, view from, area a, int size) {
    switch (size) {
    case 1: copy_lines(1, to, from, a); break;
    case 2: copy_lines(2, to, from, a); break;
    case 4: copy_lines(4, to, from, a); break;
    default: copy_lines(8, to, from, a); break;
    }
}

/* Each round of zips moves one bit of the line number into the lane number. */
TEMPLATE void transpose_square(fr_dtype bits, view to, view from, area a) {
    vec lines[LANES], zipped[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) {
        lines[i] = vec_load(bits, from.data + MIN(i, a.width - 1) * from.step, a.lines);
    }
    UNROLLED for (int bit = 1; bit < LANES; bit *= 2) {
        UNROLLED for (int i = 0; i < LANES; i += 2) {
            vec_zip(lines[i / 2], lines[(LANES + i) / 2], &zipped[i], &zipped[i + 1]);
        }
        UNROLLED for (int i = 0; i < LANES; i++) lines[i] = zipped[i];
    }
    UNROLLED for (int i = 0; i < LANES; i++) {
        if (i < a.lines) vec_store(bits, to.data + i * to.pitch, lines[i], a.width);
    }
}

TEMPLATE void transpose_at(fr_dtype bits, view to, view from, area a, int64_t line, int64_t i) {
    area rest = {MIN(a.lines - line, LANES), MIN(a.width - i, LANES)};
    view out = view_at(to, line, i), in = view_at(from, line, i);
    if (rest.lines == LANES && rest.width == LANES)
        transpose_square(bits, out, in, (area){LANES, LANES});
    else
        transpose_square(bits, out, in, rest);
}

/* `to` has a unit step, and `from` a unit pitch. Each cache line of `to` is finished at one visit,
 * since a pitch that is a power of two would evict it before the next. */
TEMPLATE void transpose(fr_dtype bits, view to, view from, area a) {
    const int64_t band = CACHE_LINE / float_size(bits);
    for (int64_t first = 0; first < a.width; first += band)
        for (int64_t line = 0; line < a.lines; line += LANES)
            for (int64_t i = first; i < MIN(first + band, a.width); i += LANES)
                transpose_at(bits, to, from, a, line, i);
}

void FOR_ISA(copy)(view to, view from, area a, int size) {
    bool zips = (size == 2 || size == 4) && MIN(a.lines, a.width) >= MAX(LANES / 4, 2);
    bool runs_across = to.step != size && to.pitch == size && (zips || a.lines > a.width);
    if (a.width == 1 || runs_across) {
        to = transposed(to);
        from = transposed(from);
        a = (area){a.width, a.lines};
    }
    if (to.pitch == a.width * to.step && from.pitch == a.width * from.step)
        a = (area){1, a.lines * a.width};
    if (zips && to.step == size && from.pitch == size && from.step != size && from.step != 0) {
        size == 4 ? transpose(FR_FLOAT32, to, from, a) : transpose(FR_UINT16, to, from, a);
        return;
    }
    if (to.step == size && from.pitch == size && llabs(from.step) >= CACHE_LINE && a.lines >= 8) {
        /* Narrow bands touch few enough cache lines to keep them from one line to the next. */
        for (int64_t i = 0; i < a.width; i += 8)
            copy_any(view_at(to, 0, i), view_at(from, 0, i), (area){a.lines, MIN(a.width - i, 8)},
                     size);
        return;
    }
    copy_any(to, from, a, size);
}

TEMPLATE void gather_lines(int size, view to, view from, view offsets, area a) {
    for (int64_t line = 0; line < a.lines; line++) {
        view out = view_at(to, line, 0), in = view_at(from, line, 0);
        const i64 *offset = (i64 *)view_at(offsets, line, 0).data;
        if (offsets.step == 0) {
            in.data += *offset * size;
            copy_line(size, out, in, a.width);
            continue;
        }
        for (int64_t i = 0; i < a.width; i++)
            memcpy(out.data + i * out.step, in.data + i * in.step + offset[i] * size, size);
    }
}

void FOR_ISA(gather)(view to, view from, view offsets, area a, int size) {
    switch (size) {
    case 1: gather_lines(1, to, from, offsets, a); break;
    case 2: gather_lines(2, to, from, offsets, a); break;
    case 4: gather_lines(4, to, from, offsets, a); break;
    default: gather_lines(8, to, from, offsets, a); break;
    }
}

/* ---- Positions ---- */

void FOR_ISA(ramp)(int64_t *out, int64_t start, int64_t stride, int64_t count) {
    for (int64_t i = 0; i < count; i++, start += stride) out[i] = start;
}

TEMPLATE i64 wrapped(i64 index, index_bounds bounds) {
    return index + (index < 0 ? bounds.extent : 0);
}

void FOR_ISA(offsets)(int64_t *out, const int64_t *indices, const int64_t *bases, int64_t count,
                      const index_bounds *bounds, int64_t *fault) {
    const index_bounds b = *bounds;
    i64 strays = 0;
    INDEPENDENT for (int64_t i = 0; i < count; i++) {
        i64 index = wrapped(indices[i], b), stray = (u64)index >= (u64)b.limit;
        out[i] = (stray ? 0 : index) * b.stride;
        strays |= stray;
    }
    if (bases) EACH(out[i] += bases[i]);
    for (int64_t i = 0; strays && i < count; i++)
        if ((u64)wrapped(indices[i], b) >= (u64)b.limit)
            __atomic_store_n(fault, indices[i], __ATOMIC_RELAXED);
}
