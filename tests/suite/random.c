/* Random numbers: their exact bits, and their distributions. */
#include "support/measure.h"
#include "support/step.h"

/* Published with Random123, the generator's first implementation. */
TEST(the_reference_threefry_gives_known_answers) {
    uint32_t zeros[2] = {0, 0}, digits[2] = {0x243f6a88, 0x85a308d3};
    threefry((uint32_t[]){0, 0}, zeros);
    threefry((uint32_t[]){0x13198a2e, 0x03707344}, digits);
    assert_memory_equal(zeros, ((uint32_t[]){0x6b200159, 0x99ba4efe}), sizeof zeros);
    assert_memory_equal(digits, ((uint32_t[]){0xc4923a9c, 0x483df7a0}), sizeof digits);
}

SAMPLED_TEST(draws_equal_those_of_mlx) {
    fr_array *key = fr_random_key(0);
    assert_values(fr_random_key(0x100000002), FR_SHAPE(2), FR_UINT32, VALUES(1, 2));
    assert_values(fr_random_split(key, 2), FR_SHAPE(2, 2), FR_UINT32,
                  VALUES(4146024105, 967050713, 2718843009, 1272950319));
    tensor expected = tensor_of(FR_SHAPE(3), FR_FLOAT32, VALUES(0.965321, 0.314682, 0.63303));
    for (int i = 0; i < 3; i++) set_error(&expected, i, 5e-7); /* they are known to six digits */
    assert_matches(fr_random_uniform(key, FR_SHAPE(3), FR_FLOAT32), expected);
}

TEST(bits_of_every_width_and_count) {
    const int64_t counts[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 13, 1000, 70001};
    for (fr_dtype dtype = FR_UINT8; dtype <= FR_UINT32; dtype++)
        for (int i = 0; i < LENGTH(counts); i++)
            assert_step(STEP(random_bits, .shape = FR_SHAPE(counts[i]), .dtype = dtype),
                        fr_random_key(rng_bits(case_rng())));
}

TEST(each_key_of_a_batch_draws_its_own) {
    fr_array *keys = fr_reshape(fr_random_split(fr_random_key(1), 6), FR_SHAPE(2, 3, 2));
    for (fr_dtype dtype = FR_UINT8; dtype <= FR_UINT32; dtype++) {
        assert_step(STEP(random_bits, .shape = FR_SHAPE(3, 5), .dtype = dtype), keys);
        assert_step(STEP(random_bits, .dtype = dtype), fr_swapaxes(keys, 0, 2));
    }
}

TEST(a_view_of_a_draw_has_the_same_bits) {
    fr_array *key = fr_random_key(2);
    fr_array *whole = evaluated(fr_random_bits(key, FR_SHAPE(9, 11), FR_UINT16));
    step s = STEP(slice, .start = FR_INTS(10, 1), .stop = FR_INTS(0, 8), .strides = FR_INTS(-3, 2));
    fr_array *lazy = fr_transpose(fr_random_bits(key, FR_SHAPE(9, 11), FR_UINT16));
    fr_array *stored = fr_transpose(whole);
    assert_identical(fr_bitwise_invert(record_step(&s, &lazy, 1)),
                     fr_bitwise_invert(record_step(&s, &stored, 1)));
}

TEST(uniform_is_bits_over_two_to_the_32) {
    fr_array *key = fr_random_key(3);
    tensor expected = read_tensor(HERE, fr_random_bits(key, FR_SHAPE(5001), FR_UINT32));
    expected.dtype = FR_FLOAT32;
    for (int64_t i = 0; i < expected.size; i++) expected.values[i] /= 0x1p32;
    assert_matches(fr_random_uniform(key, FR_SHAPE(5001), FR_FLOAT32), expected);
}

/* The largest gap between the share of draws below a point and its probability. */
static real distance_from(fr_array *draws, real (*probability)(real), real low, real high) {
    tensor t = read_tensor(HERE, draws);
    real gap = 0;
    for (int step_count = 1; step_count < 16; step_count++) {
        real point = low + (high - low) * step_count / 16, below = 0;
        for (int64_t i = 0; i < t.size; i++) below += creall(t.values[i]) < point;
        gap = fmaxl(gap, fabsl(below / t.size - probability(point)));
    }
    return gap;
}

static real normal_probability(real x) {
    return erfcl(-x / sqrtl(2)) / 2;
}

/* By the Dvoretzky-Kiefer-Wolfowitz bound, a gap of 3 / sqrt(n) has a chance of 3e-8. Rounding to
 * bfloat16 moves a probability by up to 2^-9. */
TEST(draws_have_their_distributions) {
    enum { N = 100000 };
    const real allowed = 3 / sqrtl(N) + 0x1p-9;
    for (fr_dtype dtype = FR_FLOAT16; dtype <= FR_FLOAT64; dtype++) {
        fr_array *uniform = fr_random_uniform(fr_random_key(4), FR_SHAPE(N), dtype);
        fr_array *normal = fr_random_normal(fr_random_key(5), FR_SHAPE(N), dtype);
        assert_int_equal(fr_dtype_of(uniform), dtype);
        assert_int_equal(fr_dtype_of(normal), dtype);
        assert_true(distance_from(uniform, fabsl, 0, 1) < allowed);
        assert_true(distance_from(normal, normal_probability, -4, 4) < allowed);
        assert_true(float_item(fr_min(uniform, FR_NONE, false)) >= 0);
        assert_true(float_item(fr_max(uniform, FR_NONE, false)) < 1);
        assert_true(float_item(fr_max(fr_abs(normal), FR_NONE, false)) < 7);
    }
}

TEST(categorical_follows_the_softmax) {
    enum { N = 100000 };
    const double chances[] = {0.5, 0, 0.125, 0.375};
    fr_array *logits = fr_log(fr_from_data(chances, FR_SHAPE(4, 1), FR_FLOAT64));
    logits = fr_broadcast_to(fr_astype(logits, FR_FLOAT32), FR_SHAPE(4, N));
    fr_array *draws = evaluated(fr_random_categorical(fr_random_key(6), logits, 0));
    assert_int_equal(fr_dtype_of(draws), FR_UINT32);
    assert_int_equal(fr_size(draws), N);
    for (int i = 0; i < LENGTH(chances); i++) {
        double share = float_item(fr_mean(fr_equal(draws, fr_int(i)), FR_NONE, false));
        assert_true(fabs(share - chances[i]) <= 6 * sqrt(chances[i] / N));
    }
}

TEST(keys_and_dtypes_must_fit) {
    fr_array *key = fr_random_key(0);
    assert_refused(fr_random_bits(fr_astype(key, FR_INT32), FR_NONE, FR_UINT8), "key int32");
    assert_refused(fr_random_bits(fr_zeros(FR_SHAPE(3), FR_UINT32), FR_NONE, FR_UINT8), "key [3]");
    assert_refused(fr_random_bits(key, FR_NONE, FR_UINT64), "uint64");
    assert_refused(fr_random_uniform(key, FR_NONE, FR_INT32), "int32");
    assert_refused(fr_random_normal(key, FR_NONE, FR_COMPLEX64), "complex64");
    assert_refused(fr_random_split(key, -1), "");
    assert_refused(fr_random_categorical(key, fr_zeros(FR_SHAPE(3), FR_FLOAT32), 1), "1");
}
