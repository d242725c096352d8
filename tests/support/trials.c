#include "support/trials.h"

#include "support/reference.h"

/* ---- Edges. Each comes with both signs. ---- */

// clang-format off
static const uint64_t integer_edges[] = {
    0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, 127, 128, 255, 32767, 32768, 65520, 0x1000001,
    INT32_MAX, 1U << 31, UINT32_MAX, 0x20000000000001, INT64_MAX, 1ULL << 63};
static const double real_edges[] = {
    0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 88.72283, 100, 300, 65520, 0x1p31, 0x1p32, 0x1p63, 0x1p64,
    INFINITY, NAN};
static const double complex_edges[] = {0, 1e-42, 1e-20, 0.5, 1, 2, M_PI, 89, 3e38, INFINITY, NAN};
// clang-format on

/* The smallest value, the smallest normal one, the neighbours of 1, and the largest. */
enum { FORMAT_EDGES = 5 };
static const double format_edges[FR_DTYPE_COUNT][FORMAT_EDGES] = {
    [FR_FLOAT16] = {0x1p-24, 0x1p-14, 1 - 0x1p-11, 1 + 0x1p-10, 65504},
    [FR_BFLOAT16] = {0x1p-133, 0x1p-126, 1 - 0x1p-8, 1 + 0x1p-7, 0x1.fep127},
    [FR_FLOAT32] = {FLT_TRUE_MIN, FLT_MIN, 1 - 0x1p-24, 1 + 0x1p-23, FLT_MAX},
    [FR_FLOAT64] = {DBL_TRUE_MIN, DBL_MIN, 1 - 0x1p-53, 1 + 0x1p-52, DBL_MAX},
};

static int edge_count(fr_dtype dtype) {
    if (dtype == FR_BOOL) return 2;
    if (dtype == FR_COMPLEX64) return 4 * LENGTH(complex_edges) * LENGTH(complex_edges);
    return 2 * (is_inexact(dtype) ? FORMAT_EDGES + LENGTH(real_edges) : LENGTH(integer_edges));
}

static number edge(fr_dtype dtype, int index) {
    if (dtype == FR_BOOL) return index;
    int sign = index % 2 ? -1 : 1, i = index / 2;
    if (!is_inexact(dtype)) return from_bits(sign * integer_edges[i], dtype);
    if (dtype == FR_COMPLEX64) {
        double re = complex_edges[i / 2 % LENGTH(complex_edges)];
        double im = complex_edges[i / 2 / LENGTH(complex_edges)];
        return rounded(CMPLXL(sign * re, i % 2 ? -im : im), dtype);
    }
    double size = i < FORMAT_EDGES ? format_edges[dtype][i] : real_edges[i - FORMAT_EDGES];
    return rounded(sign * size, dtype);
}

/* ---- Random values ---- */

static real spread_real(rng *r, fr_dtype dtype) {
    const double *format = format_edges[dtype == FR_COMPLEX64 ? FR_FLOAT32 : dtype];
    real x = rng_real(r, -1, 1), one = rng_chance(r, 50) ? 1 : -1;
    switch (rng_below(r, 4)) {
    case 0: return 4 * x;
    case 1: return ldexpl(x, (int)rng_between(r, -12, 8));
    case 2: return ldexpl(x, (int)rng_between(r, ilogb(format[0]), ilogb(format[4])));
    default: return one + ldexpl(x, (int)rng_between(r, ilogb(format[3] - 1), 0));
    }
}

static number spread_number(rng *r, fr_dtype dtype) {
    if (dtype == FR_BOOL) return rng_below(r, 2);
    if (is_inexact(dtype)) {
        real re = spread_real(r, dtype), im = spread_real(r, dtype);
        return rounded(CMPLXL(re, im), dtype);
    }
    uint64_t bits = rng_bits(r);
    bits >>= rng_below(r, 64);
    return from_bits(rng_chance(r, 30) ? -bits : bits, dtype);
}

trials make_trials(fr_dtype dtype, int64_t count) {
    rng r = {dtype};
    tensor a = tensor_new(FR_SHAPE(count), dtype), b = tensor_new(FR_SHAPE(count), dtype);
    /* Round 0 pairs each edge with itself. Complex edges are too many for all pairs. */
    int edges = edge_count(dtype), rounds = dtype == FR_COMPLEX64 ? 6 : edges;
    for (int i = 0; i < count; i++) {
        int round = i / edges, lead = round > 0 && rounds < edges ? rng_below(&r, edges) : round;
        a.values[i] = round < rounds ? edge(dtype, i % edges) : spread_number(&r, dtype);
        b.values[i] = round < rounds ? edge(dtype, (i + lead) % edges) : spread_number(&r, dtype);
    }
    return (trials){{a, b}};
}

/* ---- The verdict ---- */

static bool breaks_special_value(op o, fr_dtype dtype, number actual, number expected) {
    if (dtype == FR_COMPLEX64) return is_finite(actual) && !is_finite(rounded(expected, dtype));
    bool either_zero = o == OP_maximum || o == OP_minimum;
    return !either_zero && actual == 0 && expected == 0 && !same_number(actual, expected);
}

/* Element `position` as a tensor of no axes. */
static tensor element_of(const tensor *t, int64_t position) {
    return (tensor){.dtype = t->dtype,
                    .size = 1,
                    .values = t->values + position,
                    .error = t->error ? t->error + position : NULL};
}

void check_trials(place at, const step *s, const tensor *operands, int count,
                  const tensor *actual) {
    const void *mark = scratch(1);
    tensor expected = expected_result(s, operands, count);
    assert_int_equal(actual->size, expected.size);
    for (int64_t i = 0; i < expected.size; i++) {
        tensor x = element_of(actual, i), y = element_of(&expected, i);
        const char *problem = mismatch(&x, &y);
        if (!problem && breaks_special_value(s->op, x.dtype, *x.values, *y.values))
            problem = bit_mismatch(&x, &y);
        if (!problem) continue;
        const char *call = step_text(s);
        for (int j = 0; j < count; j++) {
            fr_dtype dtype = operands[j].dtype;
            call = formatted("%s, %s %s", call, fr_dtype_name(dtype),
                             number_text(operands[j].values[i], dtype));
        }
        fail_at(at, "%s: %s", call, problem);
    }
    scratch_release(mark);
}
