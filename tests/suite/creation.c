/* Making arrays, their properties, and the rules for dtypes. */
#include "support/measure.h"
#include "support/step.h"

#include <string.h>

TEST(data_comes_back_unchanged) {
    for (fr_dtype dtype = 0; dtype < FR_DTYPE_COUNT; dtype++) {
        tensor t = random_tensor(case_rng(), FR_SHAPE(3, 1, 37), dtype, WILD);
        size_t bytes = (size_t)(t.size * bits_of(dtype) / 8);
        char *data = to_bytes(&t), *back = scratch(bytes);
        fr_array *a = fr_from_data(data, shape_of(&t), dtype);
        memset(data, 0, bytes);
        assert_int_equal(fr_dtype_size(dtype) * 8, bits_of(dtype));
        assert_int_equal(fr_nbytes(a), bytes);
        assert_ok(fr_read(a, back, bytes));
        assert_memory_equal(back, to_bytes(&t), bytes);
    }
}

TEST(properties_need_no_evaluation) {
    fr_stats before = fr_get_stats();
    fr_array *a = fr_exp(fr_ones(FR_SHAPE(2, 3, 5), FR_INT16));
    assert_int_equal(fr_dtype_of(a), FR_FLOAT32);
    assert_int_equal(fr_ndim(a), 3);
    assert_int_equal(fr_size(a), 30);
    assert_string_equal(ints_text(fr_shape(a)), "[2,3,5]");
    assert_int_equal(fr_dim(a, 1), 3);
    assert_int_equal(fr_dim(a, -1), 5);
    assert_int_equal(fr_dim(a, 3), 0);
    assert_int_equal(fr_dim(a, -4), 0);
    assert_ok(fr_check(a));
    assert_int_equal(stats_since(before).kernels_launched, 0);
}

TEST(any_nonzero_byte_is_true) {
    fr_array *a = fr_from_data((uint8_t[]){0, 1, 2, 255}, FR_SHAPE(4), FR_BOOL);
    assert_int_equal(int_item(fr_sum(a, FR_NONE, false)), 3);
    assert_values(fr_logical_not(a), FR_SHAPE(4), FR_BOOL, VALUES(1, 0, 0, 0));
}

TEST(dtypes_promote) {
    for (fr_dtype a = 0; a < FR_DTYPE_COUNT; a++)
        for (fr_dtype b = 0; b < FR_DTYPE_COUNT; b++)
            assert_string_equal(fr_dtype_name(fr_promote_types(a, b)),
                                fr_dtype_name(promoted(a, b)));
}

SAMPLED_TEST(weak_scalars_take_the_other_dtype) {
    assert_values(fr_int(-7), FR_NONE, FR_INT32, VALUES(-7));
    assert_values(fr_int(INT64_MIN), FR_NONE, FR_INT64, VALUES(INT64_MIN));
    assert_values(fr_float(0.1), FR_NONE, FR_FLOAT32, VALUES(0.1));
    assert_values(fr_add(fr_int(1), fr_float(0.5)), FR_NONE, FR_FLOAT32, VALUES(1.5));
    assert_values(fr_add(fr_ones(FR_NONE, FR_UINT8), fr_int(255)), FR_NONE, FR_UINT8, VALUES(0));
    assert_values(fr_add(fr_ones(FR_NONE, FR_BOOL), fr_int(2)), FR_NONE, FR_INT32, VALUES(3));
    assert_values(fr_add(fr_ones(FR_NONE, FR_INT8), fr_float(0.5)), FR_NONE, FR_FLOAT32,
                  VALUES(1.5));
    assert_values(fr_add(fr_zeros(FR_NONE, FR_FLOAT64), fr_float(0.1)), FR_NONE, FR_FLOAT64,
                  VALUES(0.1));
    assert_values(fr_astype(fr_float(0.1), FR_FLOAT64), FR_NONE, FR_FLOAT64, VALUES(0.1));
    fr_array *half = fr_ones(FR_SHAPE(2), FR_BFLOAT16);
    assert_int_equal(fr_dtype_of(fr_multiply(half, fr_float(2))), FR_BFLOAT16);
    assert_int_equal(fr_dtype_of(fr_multiply(half, fr_ones(FR_NONE, FR_FLOAT32))), FR_FLOAT32);
    assert_refused(fr_add(fr_ones(FR_NONE, FR_UINT8), fr_int(256)), "256 uint8");
    assert_refused(fr_add(fr_ones(FR_NONE, FR_UINT64), fr_int(-1)), "-1 uint64");
}

TEST(a_weak_scalar_stays_weak_once_it_is_evaluated) {
    fr_array *tenth = evaluated(fr_float(0.1));
    assert_values(fr_add(fr_zeros(FR_NONE, FR_FLOAT64), tenth), FR_NONE, FR_FLOAT64, VALUES(0.1));
    assert_values(fr_add(fr_zeros(FR_NONE, FR_FLOAT16), tenth), FR_NONE, FR_FLOAT16, VALUES(0.1));
}

TEST(items_convert_as_casts_do) {
    assert_int_equal(int_item(array_of(FR_SHAPE(1, 1), FR_FLOAT16, VALUES(-2.75))), -2);
    assert_int_equal(int_item(array_of(FR_NONE, FR_FLOAT32, VALUES(NAN))), 0);
    assert_int_equal(int_item(array_of(FR_NONE, FR_FLOAT64, VALUES(1e300))), INT64_MAX);
    assert_int_equal(int_item(array_of(FR_NONE, FR_INT64, VALUES(INT64_MAX - 1))), INT64_MAX - 1);
    assert_int_equal(int_item(array_of(FR_NONE, FR_INT8, VALUES(-128))), -128);
    assert_true(float_item(array_of(FR_NONE, FR_UINT64, VALUES(UINT64_MAX))) == 0x1p64);
    assert_true(float_item(array_of(FR_NONE, FR_FLOAT64, VALUES(0.1))) == 0.1);
    assert_true(
        float_item(fr_slice_axis(array_of(FR_SHAPE(2), FR_BFLOAT16, VALUES(1, 3)), 0, 1, 2)) == 3);
}

TEST(full_broadcasts_and_casts) {
    for (fr_dtype dtype = 0; dtype < FR_DTYPE_COUNT; dtype++) {
        assert_values(fr_zeros(FR_SHAPE(3), dtype), FR_SHAPE(3), dtype, VALUES(0, 0, 0));
        assert_values(fr_ones(FR_SHAPE(3), dtype), FR_SHAPE(3), dtype, VALUES(1, 1, 1));
    }
    fr_array *column = random_array(FR_SHAPE(5, 1), FR_FLOAT32, WILD);
    assert_step(STEP(full, .shape = FR_SHAPE(2, 5, 3), .dtype = FR_INT16), column);
    assert_step(STEP(full, .shape = FR_SHAPE(5, 0), .dtype = FR_FLOAT16), column);
    assert_refused(fr_full(FR_SHAPE(4, 3), column, FR_FLOAT32), "[5,1] [4,3]");
}

SAMPLED_TEST(arange_counts) {
    assert_values(fr_arange(0, 5, 2, FR_INT32), FR_SHAPE(3), FR_INT32, VALUES(0, 2, 4));
    assert_values(fr_arange(3, -3, -2.5, FR_INT32), FR_SHAPE(3), FR_INT32, VALUES(3, 1, -1));
    assert_values(fr_arange(254, 258, 1, FR_UINT8), FR_SHAPE(4), FR_UINT8, VALUES(254, 255, 0, 1));
    assert_values(fr_arange(0, 1, 0.375, FR_FLOAT32), FR_SHAPE(3), FR_FLOAT32,
                  VALUES(0, 0.375, 0.75));
    assert_values(fr_arange(0x1p60, 0x1p60 + 512, 255, FR_INT64), FR_SHAPE(3), FR_INT64,
                  VALUES(0x1p60L, 0x1p60L + 255, 0x1p60L + 510));
    assert_int_equal(fr_size(evaluated(fr_arange(5, 0, 1, FR_FLOAT32))), 0);
    assert_refused(fr_arange(0, 5, 0, FR_FLOAT32), "arange");
    assert_refused(fr_arange(0, NAN, 1, FR_FLOAT32), "arange");
    assert_refused(fr_arange(0, INFINITY, 1, FR_INT32), "arange");
}

/* Adding the step again and again would drift, and in 16 bits would stall. */
TEST(arange_does_not_drift) {
    const fr_dtype dtypes[] = {FR_FLOAT16, FR_BFLOAT16, FR_FLOAT32, FR_FLOAT64};
    for (int i = 0; i < LENGTH(dtypes); i++) {
        step s =
            STEP(arange, .dtype = dtypes[i], .shape = FR_SHAPE(50000), .alpha = 0.3, .beta = 0.7);
        assert_matches(fr_arange(0.3, 0.7 * 50000, 0.7, dtypes[i]), expected_result(&s, NULL, 0));
    }
}
