/* The chain machine. Its accumulator is eight vector registers, so that one jump for each link
 * buys eight instructions, and values go from link to link without a visit to memory. */
#include "backend/cpu/loops/parts.h"

enum { BLOCK = 8 };
_Static_assert(BLOCK * sizeof(vec) <= CHAIN_BYTES, "the accumulator must fit where it is spilled");

/* The part of a line that the accumulator holds. */
typedef struct span {
    int vectors;
    int64_t lanes; /* in each */
} span;

TEMPLATE void get(fr_dtype dtype, span s, vec *acc, const char *from) {
    UNROLLED for (int64_t v = 0; v < s.vectors; v++) {
        acc[v] = vec_load(dtype, from + v * LANES * float_size(dtype), s.lanes);
    }
}

TEMPLATE void put(fr_dtype dtype, span s, const vec *acc, char *to) {
    UNROLLED for (int64_t v = 0; v < s.vectors; v++) {
        vec_store(dtype, to + v * LANES * float_size(dtype), acc[v], s.lanes);
    }
}

TEMPLATE void stream(fr_dtype dtype, span s, const vec *acc, char *to) {
    if (s.vectors * LANES * float_size(dtype) < CACHE_LINE || s.vectors == 1) {
        put(dtype, s, acc, to);
        return;
    }
    UNROLLED for (int64_t v = 0; v < s.vectors; v++) {
        vec_stream(dtype, to + v * LANES * float_size(dtype), acc[v]);
    }
}

TEMPLATE void prefetch(span s, const char *from, int64_t size) {
    for (int64_t at = 0; at < s.vectors * size * LANES; at += CACHE_LINE)
        __builtin_prefetch(from + at);
}

TEMPLATE void combine(f32 (*body)(f32, f32), int form, span s, vec *acc, const char *from) {
    UNROLLED for (int v = 0; v < s.vectors; v++) {
        vec other = form & LINK_BROADCAST ? splat(*(const f32 *)from)
                                          : vec_load(FR_FLOAT32, from + v * sizeof(vec), s.lanes);
        acc[v] = form & LINK_REVERSED ? vec_binary(body, other, acc[v])
                                      : vec_binary(body, acc[v], other);
    }
}

#define SET_EACH(value) UNROLLED for (int v = 0; v < s.vectors; v++) acc[v] = value
#define UNARY_CASE(ID, name)                                                                       \
    case LINK_##ID:                                                                                \
        SET_EACH(vec_unary(name##_f32, acc[v]));                                                   \
        break;
#define FORM_CASE(ID, name, form)                                                                  \
    case LINK_##ID + (form):                                                                       \
        combine(name##_f32, form, s, acc, at);                                                     \
        break;
#define BINARY_CASES(ID, name)                                                                     \
    FORM_CASE(ID, name, 0)                                                                         \
    FORM_CASE(ID, name, LINK_BROADCAST)                                                            \
    FORM_CASE(ID, name, LINK_REVERSED)                                                             \
    FORM_CASE(ID, name, LINK_BROADCAST | LINK_REVERSED)

TEMPLATE void run_links(span s, const chain_link *links, int count, int64_t line, int64_t i) {
    vec acc[BLOCK];
    SET_EACH(splat(0));
    for (const chain_link *link = links; link < links + count; link++) {
        char *at = view_at(link->operand, line, i).data;
        switch ((int)link->code) {
        case LINK_GET: get(FR_FLOAT32, s, acc, at); break;
        case LINK_GET_BROADCAST: SET_EACH(splat(*(f32 *)at)); break;
        case LINK_GET_F16: get(FR_FLOAT16, s, acc, at); break;
        case LINK_GET_BF16: get(FR_BFLOAT16, s, acc, at); break;
        case LINK_PUT: put(FR_FLOAT32, s, acc, at); break;
        case LINK_PUT_F16: put(FR_FLOAT16, s, acc, at); break;
        case LINK_PUT_BF16: put(FR_BFLOAT16, s, acc, at); break;
        case LINK_STREAM: stream(FR_FLOAT32, s, acc, at); break;
        case LINK_STREAM_F16: stream(FR_FLOAT16, s, acc, at); break;
        case LINK_STREAM_BF16: stream(FR_BFLOAT16, s, acc, at); break;
        case LINK_PREFETCH: prefetch(s, at, link->operand.step); break;
        case LINK_NARROW_F16: SET_EACH(vec_narrow(FR_FLOAT16, acc[v])); break;
        case LINK_NARROW_BF16:
            SET_EACH(vec_narrow(FR_BFLOAT16, acc[v]));
            break;
            CHAIN_UNARY(UNARY_CASE)
            CHAIN_BINARY(BINARY_CASES)
        default: __builtin_unreachable();
        }
    }
}

/* How many elements of a line come before its stream can start, on a cache line. */
static int64_t unaligned_head(const chain_link *last, int64_t line) {
    if (last->code < LINK_STREAM || last->code > LINK_STREAM_BF16) return 0;
    int64_t bytes = (int64_t)(-(uintptr_t)view_at(last->operand, line, 0).data % CACHE_LINE);
    return last->code == LINK_STREAM ? bytes / 4 : bytes / 2;
}

__attribute__((flatten)) void FOR_ISA(chain)(const chain_link *links, int count, area a) {
    enum { WHOLE = BLOCK * LANES, HALF = WHOLE / 2, QUARTER = WHOLE / 4 };
    for (int64_t line = 0; line < a.lines; line++) {
        int64_t head = MIN(unaligned_head(&links[count - 1], line), a.width);
        for (int64_t i = 0, done; i < a.width; i += done) {
            int64_t left = (i < head ? head : a.width) - i;
            done = i < head || left < QUARTER ? MIN(left, LANES)
                   : left < HALF              ? QUARTER
                   : left < WHOLE             ? HALF
                                              : WHOLE;
            if (done == WHOLE)
                run_links((span){BLOCK, LANES}, links, count, line, i);
            else if (done == HALF)
                run_links((span){BLOCK / 2, LANES}, links, count, line, i);
            else if (done == QUARTER)
                run_links((span){BLOCK / 4, LANES}, links, count, line, i);
            else
                run_links((span){1, done}, links, count, line, i);
        }
    }
}
