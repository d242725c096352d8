/* Random numbers as plain element-wise code, so that a draw fuses with whatever uses it. */
#include "ops/ops.h"

#include "scalar/bodies/host.h"

#include <float.h>
#include <time.h>

fr_array *fr_random_key(uint64_t seed) {
    uint32_t words[] = {(uint32_t)(seed >> 32), (uint32_t)seed};
    return fr_from_data(words, FR_SHAPE(2), FR_UINT32);
}

static _Thread_local struct {
    uint64_t seed; /* whose key is split next */
    bool seeded;
} sequence;

void fr_random_seed(uint64_t seed) {
    sequence.seed = seed;
    sequence.seeded = true;
}

/* fr_random_split in two, on the host so that no chain of lazy keys builds up. */
fr_array *fr_random_next_key(void) {
    if (!sequence.seeded) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        fr_random_seed(((uint64_t)now.tv_sec << 30 | (uint64_t)now.tv_nsec) ^ (uintptr_t)&sequence);
    }
    u64 key = sequence.seed >> 32 | sequence.seed << 32;
    u64 first = threefry_u64(key, (u64)2 << 32), second = threefry_u64(key, (u64)3 << 32 | 1);
    sequence.seed = first << 32 | (u32)second;
    return fr_random_key(first >> 32 << 32 | second >> 32);
}

static fr_status check_keys(const char *name, const fr_array *keys, bool batched) {
    TRY(check_array(name, keys));
    if (keys->dtype == FR_UINT32 && fr_dim(keys, -1) == 2 && (batched || keys->rank == 1))
        return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: a key is uint32 of shape [2], not %s of shape %s", name,
                   dtypes[keys->dtype].name, shape_to_text(node_shape(keys)).text);
}

static fr_array *join_words(fr_array *low, fr_array *high) {
    return fr_bitwise_or(fr_astype(low, FR_UINT64),
                         fr_left_shift(fr_astype(high, FR_UINT64), fr_int(32)));
}

/* Words at `positions` [batch, n] of the streams of `keys` [batch, 2], which have `count` words.
 * Counter (i, i + half) fills words i and i + half; if that is past the end, it is (i, 0). */
static fr_array *stream_words(fr_array *keys, fr_array *positions, int64_t count) {
    fr_array *half = fr_int((count + 1) / 2);
    fr_array *is_first = fr_less(positions, half);
    fr_array *first = fr_where(is_first, positions, fr_subtract(positions, half));
    fr_array *second = fr_add(first, half);
    second = fr_where(fr_less(second, fr_int(count)), second, fr_int(0));
    fr_array *operands[] = {join_words(fr_slice_axis(keys, 1, 0, 1), fr_slice_axis(keys, 1, 1, 2)),
                            join_words(first, second)};
    fr_array *pair = apply("random_bits", FN_THREEFRY, FR_UINT64, operands);
    return fr_astype(fr_where(is_first, pair, fr_right_shift(pair, fr_int(32))), FR_UINT32);
}

/* [batch, size] values of `dtype`. */
static fr_array *stream_values(fr_array *keys, int64_t batch, int64_t size, fr_dtype dtype) {
    int per_word = 4 / dtypes[dtype].size;
    keys = reshaped(keys, FR_SHAPE(batch, 2));
    fr_array *positions = fr_broadcast_to(iota(FR_SHAPE(size)), FR_SHAPE(batch, size));
    if (per_word == 1) return stream_words(keys, fr_astype(positions, FR_UINT32), size);
    fr_array *word = fr_astype(fr_right_shift(positions, fr_int(per_word / 2)), FR_UINT32);
    fr_array *part = fr_bitwise_and(fr_astype(positions, FR_UINT32), fr_int(per_word - 1));
    fr_array *words = stream_words(keys, word, ceil_div(size, per_word));
    return fr_astype(fr_right_shift(words, fr_multiply(part, fr_int(32 / per_word))), dtype);
}

static fr_array *bits(const char *name, fr_array *keys, fr_ints shape, fr_dtype dtype) {
    int64_t size = 0, total = 0, lengths[2 * FR_MAX_RANK];
    REQUIRE(shape_size(name, shape, &size));
    if (ceil_div(size * dtypes[dtype].size, 4) > UINT32_MAX)
        return REFUSE("%s: shape %s is too large: one key gives under 2^32 words", name,
                      shape_to_text(shape).text);
    fr_ints result = {lengths, 0};
    for (int i = 0; i < keys->rank - 1; i++) lengths[result.count++] = fr_dim(keys, i);
    for (int i = 0; i < shape.count; i++) lengths[result.count++] = shape.data[i];
    REQUIRE(shape_size(name, result, &total));
    fr_scope scope = fr_scope_open();
    fr_array *values = stream_values(keys, node_size(keys) / 2, size, dtype);
    return fr_scope_close(scope, reshaped(values, result));
}

fr_array *fr_random_bits(fr_array *keys, fr_ints shape, fr_dtype dtype) {
    REQUIRE(check_keys("random_bits", keys, true));
    if (dtype != FR_UINT8 && dtype != FR_UINT16 && dtype != FR_UINT32)
        return REFUSE("random_bits: the dtype must be uint8, uint16 or uint32, not %s",
                      fr_dtype_name(dtype));
    return bits("random_bits", keys, shape, dtype);
}

fr_array *fr_random_split(fr_array *key, int64_t count) {
    REQUIRE(check_keys("random_split", key, false));
    return bits("random_split", key, FR_SHAPE(count, 2), FR_UINT32);
}

static double below_one(fr_dtype dtype) {
    int digits = dtype == FR_BFLOAT16  ? 8
                 : dtype == FR_FLOAT16 ? 11
                 : dtype == FR_FLOAT32 ? FLT_MANT_DIG
                                       : DBL_MANT_DIG;
    return 1 - ldexp(1, -digits);
}

static fr_status check_draw(const char *name, const fr_array *key, fr_dtype dtype) {
    TRY(check_keys(name, key, false));
    if (dtype_is_valid(dtype) && dtypes[dtype].kind == KIND_FLOAT) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: the dtype must be a real float, not %s", name,
                   fr_dtype_name(dtype));
}

/* Uniform on [0, 1) in `dtype`. The caller has a scope open. */
static fr_array *uniform(const char *name, fr_array *key, fr_ints shape, fr_dtype dtype) {
    fr_array *u = fr_astype(bits(name, key, shape, FR_UINT32), working_type(dtype));
    u = fr_minimum(fr_multiply(u, fr_float(0x1p-32)), fr_float(below_one(dtype)));
    return fr_astype(u, dtype);
}

fr_array *fr_random_uniform(fr_array *key, fr_ints shape, fr_dtype dtype) {
    REQUIRE(check_draw("random_uniform", key, dtype));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, uniform("random_uniform", key, shape, dtype));
}

/* Uniform on (-1, 1). The caller has a scope open. */
static fr_array *symmetric(const char *name, fr_array *key, fr_ints shape, fr_dtype dtype) {
    return fr_subtract(fr_multiply(uniform(name, key, shape, dtype), fr_int(2)),
                       fr_float(below_one(dtype)));
}

fr_array *fr_random_normal(fr_array *key, fr_ints shape, fr_dtype dtype) {
    REQUIRE(check_draw("random_normal", key, dtype));
    fr_scope scope = fr_scope_open();
    fr_array *u = symmetric("random_normal", key, shape, working_type(dtype));
    return fr_scope_close(scope, fr_astype(fr_multiply(fr_erfinv(u), fr_float(M_SQRT2)), dtype));
}

fr_array *fr_random_laplace(fr_array *key, fr_ints shape, fr_dtype dtype) {
    REQUIRE(check_draw("random_laplace", key, dtype));
    fr_scope scope = fr_scope_open();
    fr_array *u = symmetric("random_laplace", key, shape, working_type(dtype));
    return fr_scope_close(
        scope, fr_astype(fr_multiply(fr_sign(u), fr_log1p(fr_negative(fr_abs(u)))), dtype));
}

/* The caller has a scope open. */
static fr_array *gumbel(const char *name, fr_array *key, fr_ints shape, fr_dtype dtype) {
    /* A draw of 0 would give an infinity, and rule out a class even where it is the only one. */
    fr_array *u = fr_maximum(uniform(name, key, shape, dtype), fr_float(0x1p-33));
    return fr_negative(fr_log(fr_negative(fr_log(u))));
}

fr_array *fr_random_gumbel(fr_array *key, fr_ints shape, fr_dtype dtype) {
    REQUIRE(check_draw("random_gumbel", key, dtype));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(
        scope, fr_astype(gumbel("random_gumbel", key, shape, working_type(dtype)), dtype));
}

fr_array *fr_random_categorical(fr_array *key, fr_array *logits, int axis) {
    const char *name = "random_categorical";
    REQUIRE(check_keys(name, key, false));
    REQUIRE(check_real(name, logits));
    REQUIRE(check_axis(name, axis, logits->rank, &axis));
    fr_scope scope = fr_scope_open();
    fr_array *noise = gumbel(name, key, node_shape(logits), working_type(logits->dtype));
    return fr_scope_close(scope, fr_argmax(fr_add(logits, noise), axis, false));
}

fr_array *fr_random_categorical_shaped(fr_array *key, fr_array *logits, int axis, fr_ints shape) {
    const char *name = "random_categorical";
    REQUIRE(check_array(name, logits));
    REQUIRE(check_axis(name, axis, logits->rank, &axis));
    REQUIRE(check_ints(name, "the shape", shape, FR_MAX_RANK - 1));
    if (shape.count + 1 < logits->rank)
        return REFUSE("%s: shape %s is too short for logits of shape %s", name,
                      shape_to_text(shape).text, shape_to_text(node_shape(logits)).text);
    dims full = dims_of(shape);
    int place = axis + ++full.count - logits->rank;
    for (int i = full.count - 1; i > place; i--) full.data[i] = full.data[i - 1];
    full.data[place] = fr_dim(logits, axis);
    fr_scope scope = fr_scope_open();
    return fr_scope_close(
        scope, fr_random_categorical(key, fr_broadcast_to(logits, ints_of(&full)), place));
}

/* ---- With parameters ---- */

static fr_status check_parameters(const char *name, fr_array *first, fr_array *second,
                                  fr_ints shape) {
    int64_t size = 0;
    TRY(check_real(name, first));
    TRY(check_real(name, second));
    TRY(shape_size(name, shape, &size));
    TRY(check_broadcast(name, node_shape(first), shape));
    return check_broadcast(name, node_shape(second), shape);
}

fr_array *fr_random_bernoulli(fr_array *key, fr_array *p, fr_ints shape) {
    const char *name = "random_bernoulli";
    REQUIRE(check_keys(name, key, false));
    REQUIRE(check_parameters(name, p, p, shape));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_less(uniform(name, key, shape, FR_FLOAT32), p));
}

/* The caller has a scope open. */
static fr_array *between(const char *name, fr_array *key, fr_array *low, fr_array *high,
                         fr_ints shape, fr_dtype dtype) {
    low = fr_astype(low, dtype);
    high = fr_astype(high, dtype);
    fr_dtype wide = working_type(dtype);
    fr_array *width = fr_subtract(fr_astype(high, wide), low);
    fr_array *draw =
        fr_astype(fr_add(fr_multiply(width, uniform(name, key, shape, dtype)), low), dtype);
    return fr_where(fr_equal(draw, high), low, draw); /* rounding may have reached the open end */
}

fr_array *fr_random_between(fr_array *key, fr_array *low, fr_array *high, fr_ints shape,
                            fr_dtype dtype) {
    const char *name = "random_between";
    REQUIRE(check_parameters(name, low, high, shape));
    REQUIRE(check_draw(name, key, dtype));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, between(name, key, low, high, shape, dtype));
}

fr_array *fr_random_truncated_normal(fr_array *key, fr_array *low, fr_array *high, fr_ints shape,
                                     fr_dtype dtype) {
    const char *name = "random_truncated_normal";
    REQUIRE(check_parameters(name, low, high, shape));
    REQUIRE(check_draw(name, key, dtype));
    fr_dtype wide = working_type(dtype);
    fr_scope scope = fr_scope_open();
    low = fr_astype(low, wide);
    high = fr_astype(high, wide);
    fr_array *root = fr_float(M_SQRT2);
    fr_array *u = between(name, key, fr_erf(fr_divide(low, root)), fr_erf(fr_divide(high, root)),
                          shape, wide);
    return fr_scope_close(scope,
                          fr_astype(fr_clip(fr_multiply(fr_erfinv(u), root), low, high), dtype));
}

static fr_array *high_word(fr_array *a) {
    return fr_right_shift(a, fr_int(32));
}

/* `width` times the fraction first / 2^32 + second / 2^64, rounded down. All are uint64. */
static fr_array *share_of(fr_array *width, fr_array *first, fr_array *second) {
    fr_array *mask = fr_int(UINT32_MAX), *top = high_word(width),
             *bottom = fr_bitwise_and(width, mask);
    fr_array *middle = fr_add(fr_multiply(bottom, first), high_word(fr_multiply(bottom, second)));
    fr_array *carried = fr_add(fr_multiply(top, second), fr_bitwise_and(middle, mask));
    return fr_add(fr_multiply(top, first), fr_add(high_word(middle), high_word(carried)));
}

fr_array *fr_random_integers(fr_array *key, fr_array *low, fr_array *high, fr_ints shape,
                             fr_dtype dtype) {
    const char *name = "random_integers";
    REQUIRE(check_keys(name, key, false));
    REQUIRE(check_parameters(name, low, high, shape));
    REQUIRE(check_dtype(name, dtype));
    if (dtype_is_inexact(dtype)) return REFUSE("%s: not defined for %s", name, dtypes[dtype].name);
    fr_dtype wide = dtype == FR_UINT64 ? FR_UINT64 : FR_INT64;
    fr_scope scope = fr_scope_open();
    low = fr_astype(low, wide);
    fr_array *width =
        fr_astype(fr_subtract(fr_maximum(fr_astype(high, wide), low), low), FR_UINT64);
    fr_array *first = fr_astype(bits(name, key, shape, FR_UINT32), FR_UINT64), *offset;
    if (dtypes[dtype].size < 8) {
        offset = high_word(fr_multiply(width, first));
    } else {
        fr_array *other_key = bits(name, fr_bitwise_invert(key), FR_SHAPE(2), FR_UINT32);
        offset =
            share_of(width, first, fr_astype(bits(name, other_key, shape, FR_UINT32), FR_UINT64));
    }
    return fr_scope_close(scope, fr_astype(fr_add(low, fr_astype(offset, wide)), dtype));
}
