/* float32 reductions along lines. Four lines share the shuffles that combine their lanes. */
#include "backend/cpu/loops/parts.h"

/* The lanes past a tail repeat the line's first element, or are zero for a sum. */
TEMPLATE vec load_tail(bool is_sum, const f32 *line, int64_t i, int64_t width) {
    if (is_sum) return vec_load(FR_FLOAT32, line + i, width - i);
    if (width >= LANES) return vec_load(FR_FLOAT32, line + width - LANES, LANES);
    vec padded = splat(line[0]);
    copy_part(&padded, line, width * sizeof(f32));
    return padded;
}

TEMPLATE vec reduce_line(f32 (*body)(f32, f32), bool is_sum, const f32 *line, int64_t width) {
    enum { WAYS = 8, STRIDE = WAYS * LANES };
    vec total = splat(is_sum ? 0 : line[0]);
    int64_t i = 0;
    if (width >= STRIDE) {
        vec ways[WAYS];
        UNROLLED for (int w = 0; w < WAYS; w++) ways[w] = total;
        for (; i + STRIDE <= width; i += STRIDE) {
            UNROLLED for (int64_t w = 0; w < WAYS; w++) {
                vec next = vec_load(FR_FLOAT32, line + i + w * LANES, LANES);
                ways[w] = vec_binary(body, ways[w], next);
            }
        }
        UNROLLED for (int w = WAYS - 1; w > 0; w--) {
            ways[(w - 1) / 2] = vec_binary(body, ways[(w - 1) / 2], ways[w]);
        }
        total = ways[0];
    }
    for (; i + LANES <= width; i += LANES)
        total = vec_binary(body, total, vec_load(FR_FLOAT32, line + i, LANES));
    return i < width ? vec_binary(body, total, load_tail(is_sum, line, i, width)) : total;
}

TEMPLATE void reduce_lines(f32 (*body)(f32, f32), bool is_sum, f32 *out, view in, area a) {
    for (int64_t first = 0; first < a.lines; first += 4) {
        int64_t count = MIN(a.lines - first, 4);
        vec lines[4] = {{0}};
        for (int i = 0; i < count; i++)
            lines[i] = reduce_line(body, is_sum, (f32 *)view_at(in, first + i, 0).data, a.width);
        vec results = vec_reduce_four(body, lines[0], lines[1], lines[2], lines[3]);
        UNROLLED for (int i = 0; i < 4; i++) {
            if (i < count) out[first + i] = results[i * LANES / 4];
        }
    }
}

void FOR_ISA(reduce_lines)(function_id function, float *out, view in, area a) {
    switch (function) {
    case FN_ADD: reduce_lines(add_f32, true, out, in, a); break;
    case FN_MAXIMUM: reduce_lines(maximum_f32, false, out, in, a); break;
    default: reduce_lines(minimum_f32, false, out, in, a); break;
    }
}
