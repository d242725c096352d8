#include "support/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Dtypes ---- */

static const struct {
    kind kind;
    int bits, fraction_bits;
} facts[FR_DTYPE_COUNT] = {
    [FR_BOOL] = {BOOLEAN, 8, 0},       [FR_UINT8] = {UNSIGNED, 8, 0},
    [FR_UINT16] = {UNSIGNED, 16, 0},   [FR_UINT32] = {UNSIGNED, 32, 0},
    [FR_UINT64] = {UNSIGNED, 64, 0},   [FR_INT8] = {SIGNED, 8, 0},
    [FR_INT16] = {SIGNED, 16, 0},      [FR_INT32] = {SIGNED, 32, 0},
    [FR_INT64] = {SIGNED, 64, 0},      [FR_FLOAT16] = {FLOATING, 16, 10},
    [FR_BFLOAT16] = {FLOATING, 16, 7}, [FR_FLOAT32] = {FLOATING, 32, 23},
    [FR_FLOAT64] = {FLOATING, 64, 52}, [FR_COMPLEX64] = {COMPLEX, 64, 23},
};

kind kind_of(fr_dtype dtype) {
    return facts[dtype].kind;
}

int bits_of(fr_dtype dtype) {
    return facts[dtype].bits;
}

fr_dtype promoted(fr_dtype a, fr_dtype b) {
    if (a == b) return a;
    if (kind_of(a) > kind_of(b)) return promoted(b, a);
    if (kind_of(a) == kind_of(b)) {
        if (bits_of(a) == bits_of(b)) return FR_FLOAT32;
        return bits_of(a) > bits_of(b) ? a : b;
    }
    if (kind_of(a) != UNSIGNED || kind_of(b) != SIGNED || bits_of(b) > bits_of(a)) return b;
    switch (a) {
    case FR_UINT8: return FR_INT16;
    case FR_UINT16: return FR_INT32;
    case FR_UINT32: return FR_INT64;
    default: return FR_FLOAT32;
    }
}

real epsilon_of(fr_dtype dtype) {
    return dtype == FR_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
}

real tiny_of(fr_dtype dtype) {
    return dtype == FR_FLOAT64 ? DBL_MIN : FLT_MIN;
}

real huge_of(fr_dtype dtype) {
    return dtype == FR_FLOAT64 ? DBL_MAX : FLT_MAX;
}

uint64_t to_bits(number x) {
    return creall(x) < 0 ? (uint64_t)(int64_t)creall(x) : (uint64_t)creall(x);
}

number from_bits(uint64_t bits, fr_dtype dtype) {
    int spare = 64 - bits_of(dtype);
    if (dtype == FR_BOOL) return bits != 0;
    if (kind_of(dtype) == UNSIGNED) return bits << spare >> spare;
    return (int64_t)(bits << spare) >> spare;
}

/* A 16-bit float is a sign, a biased exponent and a fraction; its magnitudes count up with them. */
static uint16_t encode_half(float x, fr_dtype dtype) {
    int fraction = facts[dtype].fraction_bits, bias = (1 << (14 - fraction)) - 1;
    long infinity = (2L * bias + 1) << fraction,
         code = infinity + isnan(x) * (1L << (fraction - 1));
    if (isfinite(x)) {
        int exponent = x == 0 || ilogbf(x) < 1 - bias ? 1 - bias : ilogbf(x);
        code = ((exponent + bias - 1L) << fraction) + lrint(ldexp(fabsf(x), fraction - exponent));
        if (code > infinity) code = infinity;
    }
    return (uint16_t)(code | (signbit(x) ? 0x8000 : 0));
}

static double decode_half(uint16_t code, fr_dtype dtype) {
    int fraction = facts[dtype].fraction_bits, bias = (1 << (14 - fraction)) - 1;
    int exponent = (code & 0x7fff) >> fraction, digits = code & ((1 << fraction) - 1);
    double x = exponent == 0 ? ldexp(digits, 1 - bias - fraction)
                             : ldexp(digits + (1 << fraction), exponent - bias - fraction);
    if (exponent == 2 * bias + 1) x = digits ? NAN : INFINITY;
    return code & 0x8000 ? -x : x;
}

number rounded(number x, fr_dtype dtype) {
    switch (dtype) {
    case FR_COMPLEX64: return CMPLXL((float)creall(x), (float)cimagl(x));
    case FR_FLOAT64: return (double)creall(x);
    case FR_FLOAT32: return (float)creall(x);
    default: return decode_half(encode_half((float)creall(x), dtype), dtype);
    }
}

number converted(number x, fr_dtype from, fr_dtype to) {
    if (to == FR_BOOL) return x != 0;
    if (is_inexact(to)) return rounded(x, to);
    if (!is_inexact(from)) return from_bits(to_bits(x), to);
    fr_dtype saturated = bits_of(to) < 32 ? FR_INT32 : to;
    real span = ldexpl(1, bits_of(saturated));
    real low = kind_of(saturated) == SIGNED ? -span / 2 : 0;
    real whole = isnan(creall(x)) ? 0 : fminl(fmaxl(truncl(creall(x)), low), low + span - 1);
    return from_bits(to_bits(whole), to);
}

/* ---- Tensors ---- */

tensor tensor_new(fr_ints shape, fr_dtype dtype) {
    tensor t = {.dtype = dtype, .rank = shape.count, .size = 1};
    for (int i = 0; i < t.rank; i++) t.size *= t.shape[i] = shape.data[i];
    t.values = scratch((size_t)t.size * sizeof(number));
    return t;
}

tensor tensor_cast(const tensor *t, fr_dtype dtype) {
    if (t->dtype == dtype && !t->weak) return *t;
    tensor cast = tensor_new(shape_of(t), dtype);
    for (int64_t i = 0; i < t->size; i++) cast.values[i] = converted(t->values[i], t->dtype, dtype);
    return cast;
}

void set_error(tensor *t, int64_t position, real error) {
    if (error == 0) return;
    if (!t->error) t->error = scratch((size_t)t->size * sizeof(real));
    t->error[position] = error;
}

void unravel(const tensor *t, int64_t position, int64_t *index) {
    for (int i = t->rank - 1; i >= 0; i--) {
        index[i] = t->shape[i] ? position % t->shape[i] : 0;
        if (t->shape[i]) position /= t->shape[i];
    }
}

int64_t ravel(const tensor *t, const int64_t *index, int rank) {
    int64_t position = 0;
    for (int i = 0; i < t->rank; i++)
        position = position * t->shape[i] + (t->shape[i] == 1 ? 0 : index[rank - t->rank + i]);
    return position;
}

static real random_real(rng *r, texture how) {
    static const real special[] = {0,        -0.0L,     1,   -1,    0.5, 2.5,
                                   INFINITY, -INFINITY, NAN, 1e-40, 3e38};
    if (how == COARSE) return (real)rng_between(r, -8, 8) / 4;
    if (how == WILD && rng_chance(r, 10)) return RNG_PICK(r, special);
    double x = rng_real(r, -2, 2);
    return how == WILD && rng_chance(r, 50) ? ldexp(x, (int)rng_between(r, -20, 40)) : x;
}

static number random_number(rng *r, fr_dtype dtype, texture how) {
    if (dtype == FR_BOOL) return rng_chance(r, 50);
    if (is_inexact(dtype)) {
        real first = random_real(r, how);
        return rounded(CMPLXL(first, dtype == FR_COMPLEX64 ? random_real(r, how) : 0), dtype);
    }
    if (how != WILD || rng_chance(r, 30))
        return rng_between(r, kind_of(dtype) == SIGNED ? -9 : 0, 9);
    uint64_t top = 1ULL << (bits_of(dtype) - 1), limits[] = {0, UINT64_MAX, top, top - 1};
    return from_bits(rng_chance(r, 20) ? RNG_PICK(r, limits) : rng_bits(r), dtype);
}

tensor random_tensor(rng *r, fr_ints shape, fr_dtype dtype, texture how) {
    tensor t = tensor_new(shape, dtype);
    for (int64_t i = 0; i < t.size; i++) t.values[i] = random_number(r, dtype, how);
    return t;
}

/* ---- To and from the library, on a little-endian host ---- */

typedef union element {
    uint64_t bits;
    double f64;
    float f32[2];
} element;

static element encode(number x, fr_dtype dtype) {
    if (!is_inexact(dtype)) return (element){.bits = to_bits(x)};
    if (bits_of(dtype) == 16) return (element){.bits = encode_half((float)creall(x), dtype)};
    if (dtype == FR_FLOAT64) return (element){.f64 = (double)creall(x)};
    return (element){.f32 = {(float)creall(x), (float)cimagl(x)}};
}

static number decode(element e, fr_dtype dtype) {
    if (dtype == FR_BOOL) return e.bits; /* so that a byte other than 0 or 1 shows */
    if (!is_inexact(dtype)) return from_bits(e.bits, dtype);
    if (bits_of(dtype) == 16) return decode_half((uint16_t)e.bits, dtype);
    return dtype == FR_FLOAT64 ? e.f64 : CMPLXL(e.f32[0], e.f32[1]);
}

void *to_bytes(const tensor *t) {
    size_t width = (size_t)bits_of(t->dtype) / 8;
    char *bytes = scratch((size_t)t->size * width);
    for (int64_t i = 0; i < t->size; i++) {
        element e = encode(t->values[i], t->dtype);
        memcpy(bytes + (size_t)i * width, &e, width);
    }
    return bytes;
}

fr_array *to_array(const tensor *t) {
    if (t->weak && t->dtype == FR_INT64) return fr_int((int64_t)creall(t->values[0]));
    if (t->weak) return fr_float((double)creall(t->values[0]));
    void *bytes = to_bytes(t);
    fr_array *a = fr_from_data(bytes, shape_of(t), t->dtype);
    scratch_release(bytes);
    return a;
}

tensor read_tensor(place at, fr_array *a) {
    tensor t = tensor_new(fr_shape(a), fr_dtype_of(a));
    size_t width = (size_t)bits_of(t.dtype) / 8;
    char *bytes = scratch((size_t)t.size * width);
    check_status(at, fr_read(a, bytes, (size_t)t.size * width), FR_OK, "");
    for (int64_t i = 0; i < t.size; i++) {
        element e = {0};
        memcpy(&e, bytes + (size_t)i * width, width);
        t.values[i] = decode(e, t.dtype);
    }
    scratch_release(bytes);
    return t;
}

fr_array *random_array(fr_ints shape, fr_dtype dtype, texture how) {
    tensor t = random_tensor(case_rng(), shape, dtype, how);
    fr_array *a = to_array(&t);
    scratch_release(t.values);
    return a;
}

tensor tensor_of(fr_ints shape, fr_dtype dtype, value_list values) {
    tensor t = tensor_new(shape, dtype);
    assert_int_equal(t.size, values.count);
    for (int i = 0; i < values.count; i++)
        t.values[i] = is_inexact(dtype) ? rounded(values.data[i], dtype) : values.data[i];
    return t;
}

fr_array *array_of(fr_ints shape, fr_dtype dtype, value_list values) {
    tensor t = tensor_of(shape, dtype, values);
    return to_array(&t);
}

/* ---- Comparing ---- */

static const char *header_mismatch(const tensor *actual, const tensor *expected) {
    if (actual->dtype != expected->dtype)
        return formatted("dtype %s, expected %s", fr_dtype_name(actual->dtype),
                         fr_dtype_name(expected->dtype));
    if (actual->rank != expected->rank ||
        memcmp(actual->shape, expected->shape, (size_t)actual->rank * sizeof(int64_t)) != 0)
        return formatted("shape %s, expected %s", ints_text(shape_of(actual)),
                         ints_text(shape_of(expected)));
    return NULL;
}

const char *number_text(number x, fr_dtype dtype) {
    if (dtype == FR_COMPLEX64) return formatted("%.9Lg%+.9Lgi", creall(x), cimagl(x));
    return formatted("%.*Lg", bits_of(dtype) == 64 ? 20 : 10, creall(x));
}

static const char *difference(const tensor *actual, const tensor *expected, int64_t position) {
    int64_t index[FR_MAX_RANK];
    unravel(actual, position, index);
    return formatted("%s element %s of %s is %s, expected %s within %.3Lg",
                     fr_dtype_name(actual->dtype), ints_text((fr_ints){index, actual->rank}),
                     ints_text(shape_of(actual)),
                     number_text(actual->values[position], actual->dtype),
                     number_text(expected->values[position], actual->dtype),
                     expected->error ? expected->error[position] : 0);
}

/* Rounding is monotonic, so whatever was within the error rounds to between the two ends. */
static bool is_within(real actual, real expected, real error, fr_dtype dtype) {
    if (actual == expected || isinf(error)) return true;
    if (isnan(expected) || !is_inexact(dtype)) return isnan(actual);
    return actual >= creall(rounded(expected - error, dtype)) &&
           actual <= creall(rounded(expected + error, dtype));
}

const char *mismatch(const tensor *actual, const tensor *expected) {
    const char *problem = header_mismatch(actual, expected);
    for (int64_t i = 0; !problem && i < actual->size; i++) {
        number x = actual->values[i], y = expected->values[i];
        real error = expected->error ? expected->error[i] : 0;
        if (!is_within(creall(x), creall(y), error, actual->dtype) ||
            !is_within(cimagl(x), cimagl(y), error, actual->dtype))
            problem = difference(actual, expected, i);
    }
    return problem;
}

static bool same_bits(real x, real y) {
    return isnan(x) ? isnan(y) : x == y && !signbit(x) == !signbit(y);
}

bool same_number(number x, number y) {
    return same_bits(creall(x), creall(y)) && same_bits(cimagl(x), cimagl(y));
}

const char *bit_mismatch(const tensor *actual, const tensor *expected) {
    const char *problem = header_mismatch(actual, expected);
    for (int64_t i = 0; !problem && i < actual->size; i++)
        if (!same_number(actual->values[i], expected->values[i]))
            problem = difference(actual, expected, i);
    return problem;
}

void check_array(place at, fr_array *actual, tensor expected) {
    tensor t = read_tensor(at, actual);
    const char *problem = mismatch(&t, &expected);
    if (problem) fail_at(at, "%s", problem);
    scratch_release(t.values);
}

void check_identical(place at, fr_array *actual, fr_array *expected) {
    tensor first = read_tensor(at, actual), second = read_tensor(at, expected);
    const char *problem = bit_mismatch(&first, &second);
    if (problem) fail_at(at, "%s", problem);
    scratch_release(first.values);
}
