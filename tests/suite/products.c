/* Matrix products. Coarse operands make the sums exact, so one term that is wrong shows. */
#include "support/measure.h"
#include "support/step.h"

static const fr_dtype gemv_dtypes[] = {FR_BFLOAT16, FR_FLOAT32, FR_FLOAT16};

static int dtype_count(void) {
    return is_sample() ? 1 : LENGTH(gemv_dtypes);
}

static fr_array *coarse(fr_ints shape, fr_dtype dtype) {
    return evaluated(random_array(shape, dtype, COARSE));
}

/* A matrix inside a wider one, so that its rows are `columns + spare` apart and start off line. */
static fr_array *inset(int64_t rows, int64_t columns, int64_t spare, fr_dtype dtype) {
    return fr_slice_axis(coarse(FR_SHAPE(rows, columns + spare), dtype), 1, spare, INT64_MAX);
}

/* A gemv is one kernel, which reads its operands where they lie and writes only its result. */
static void check_gemv(place at, step s, fr_array **operands) {
    int count = s.op == OP_addmm ? 3 : 2;
    fr_array *result = record_step(&s, operands, count);
    fr_stats cost = cost_of(result);
    if (cost.kernels_launched != 1 || cost.bytes_written != fr_nbytes(result))
        fail_at(at, "%d kernels wrote %d bytes", (int)cost.kernels_launched,
                (int)cost.bytes_written);
    check_step(at, s, operands, count);
}

#define assert_gemv(s, ...) check_gemv(HERE, s, (fr_array *[]){__VA_ARGS__})

TEST(products_give_known_values) {
    fr_array *a = array_of(FR_SHAPE(2, 2), FR_FLOAT32, VALUES(1, 2, 3, 4));
    fr_array *x = array_of(FR_SHAPE(2), FR_FLOAT32, VALUES(10, 1));
    assert_values(fr_matmul(a, a), FR_SHAPE(2, 2), FR_FLOAT32, VALUES(7, 10, 15, 22));
    assert_values(fr_matmul(a, x), FR_SHAPE(2), FR_FLOAT32, VALUES(12, 34));
    assert_values(fr_matmul(x, a), FR_SHAPE(2), FR_FLOAT32, VALUES(13, 24));
    assert_values(fr_matmul(x, x), FR_NONE, FR_FLOAT32, VALUES(101));
    assert_values(fr_addmm(x, a, a, 2, -1), FR_SHAPE(2, 2), FR_FLOAT32, VALUES(4, 19, 20, 43));
}

TEST_WITH(gemv_plain_and_transposed, IN_SAMPLE | EVERY_SHARD) {
    const int64_t sizes[][2] = {{64, 256}, {37, 129}, {3, 5},     {2, 20011}, {20011, 2},
                                {515, 8},  {8, 4096}, {576, 576}, {1031, 263}};
    for (int i = 0; i < (is_sample() ? 4 : LENGTH(sizes)); i++) {
        for (int d = 0; d < dtype_count() && is_my_turn((uint64_t)i); d++) {
            int64_t rows = sizes[i][0], columns = sizes[i][1];
            fr_array *w = coarse(FR_SHAPE(rows, columns), gemv_dtypes[d]);
            fr_array *x = coarse(FR_SHAPE(columns), gemv_dtypes[d]);
            fr_array *y = coarse(FR_SHAPE(rows), gemv_dtypes[d]);
            assert_gemv(STEP(matmul), w, x);
            assert_gemv(STEP(matmul), y, w);
            if (is_sample()) continue;
            assert_gemv(STEP(matmul), x, fr_transpose(w));
            assert_gemv(STEP(matmul), fr_transpose(w), y);
        }
    }
}

SAMPLED_TEST(gemv_with_any_leading_dimension) {
    const int64_t spares[] = {1, 8, 30};
    for (int d = 0; d < dtype_count(); d++) {
        for (int i = 0; i < (is_sample() ? 1 : LENGTH(spares)); i++) {
            fr_array *w = inset(48, 160, spares[i], gemv_dtypes[d]);
            assert_gemv(STEP(matmul), w, fr_transpose(inset(1, 160, spares[i], gemv_dtypes[d])));
            assert_gemv(STEP(matmul), inset(1, 48, spares[i], gemv_dtypes[d]), w);
        }
    }
}

SAMPLED_TEST(gemv_with_any_strides) {
    fr_array *wide = coarse(FR_SHAPE(70, 200), FR_FLOAT32);
    fr_array *w = fr_slice(wide, FR_INTS(69, 199), FR_INTS(0, 0), FR_INTS(-1, -2));
    assert_step(STEP(matmul), w,
                fr_slice(coarse(FR_SHAPE(300), FR_FLOAT32), FR_INTS(0), FR_INTS(300), FR_INTS(3)));
    assert_step(STEP(matmul), fr_ones(FR_SHAPE(69), FR_FLOAT32), w);
    assert_step(STEP(matmul), fr_broadcast_to(inset(9, 1, 0, FR_FLOAT32), FR_SHAPE(9, 69)),
                inset(69, 1, 2, FR_FLOAT32));
}

SAMPLED_TEST(gemv_for_a_few_rows_at_once) {
    for (int d = 0; d < dtype_count(); d++) {
        fr_array *w = coarse(FR_SHAPE(130, 200), gemv_dtypes[d]);
        for (int64_t rows = 2; rows <= (is_sample() ? 3 : 9); rows++) {
            assert_step(STEP(matmul), coarse(FR_SHAPE(rows, 200), gemv_dtypes[d]), fr_transpose(w));
            assert_step(STEP(matmul), coarse(FR_SHAPE(rows, 130), gemv_dtypes[d]), w);
        }
    }
}

SAMPLED_TEST(gemv_with_broadcast_batches) {
    for (int d = 0; d < dtype_count(); d++) {
        fr_dtype dtype = gemv_dtypes[d];
        fr_array *w = coarse(FR_SHAPE(3, 1, 33, 64), dtype);
        assert_gemv(STEP(matmul), w, coarse(FR_SHAPE(3, 1, 64, 1), dtype));
        assert_gemv(STEP(matmul), w, coarse(FR_SHAPE(2, 64, 1), dtype));
        assert_gemv(STEP(matmul), w, coarse(FR_SHAPE(64), dtype));
        assert_gemv(STEP(matmul), coarse(FR_SHAPE(3, 4, 1, 33), dtype), w);
    }
}

SAMPLED_TEST(gemv_scales_and_adds_a_bias) {
    for (int d = 0; d < dtype_count(); d++) {
        fr_dtype dtype = gemv_dtypes[d];
        fr_array *w = coarse(FR_SHAPE(50, 96), dtype), *x = coarse(FR_SHAPE(96), dtype);
        fr_array *y = coarse(FR_SHAPE(50), dtype);
        assert_gemv(STEP(addmm, .alpha = 0.5, .beta = -2), y, w, x);
        assert_gemv(STEP(addmm, .alpha = 1, .beta = 1), x, y, w);
        assert_gemv(STEP(addmm, .alpha = 0.3, .beta = 1.7), coarse(FR_NONE, dtype), w, x);
    }
}

SAMPLED_TEST(gemv_picks_matrices_and_vectors_by_index) {
    fr_array *experts = evaluated(array_of(FR_SHAPE(5), FR_INT32, VALUES(3, 0, -1, 3, 1)));
    fr_array *tokens = evaluated(array_of(FR_SHAPE(5), FR_UINT32, VALUES(1, 1, 0, 2, 2)));
    for (int d = 0; d < dtype_count(); d++) {
        fr_array *w = coarse(FR_SHAPE(4, 45, 72), gemv_dtypes[d]);
        fr_array *x = coarse(FR_SHAPE(3, 72, 1), gemv_dtypes[d]);
        fr_array *y = coarse(FR_SHAPE(3, 1, 45), gemv_dtypes[d]);
        assert_gemv(STEP(matmul), fr_take(w, experts, 0), fr_take(x, tokens, 0));
        assert_gemv(STEP(matmul), fr_take(y, tokens, 0), fr_take(w, experts, 0));
        assert_gemv(STEP(matmul), fr_take(w, experts, 0), fr_slice_axis(x, 0, 1, 2));
        assert_gemv(STEP(matmul), fr_slice_axis(w, 0, 2, 3), fr_take(x, tokens, 0));
    }
}

SAMPLED_TEST(gemv_reads_16_bit_matrices_beside_float32_vectors) {
    fr_array *x = evaluated(random_array(FR_SHAPE(96), FR_FLOAT32, SMOOTH));
    assert_gemv(STEP(matmul), coarse(FR_SHAPE(50, 96), FR_BFLOAT16), x);
    assert_gemv(STEP(matmul), x, coarse(FR_SHAPE(96, 50), FR_FLOAT16));
}

SAMPLED_TEST(gemm_in_every_layout) {
    const fr_dtype dtypes[] = {FR_FLOAT32, FR_BFLOAT16, FR_FLOAT16, FR_FLOAT64, FR_COMPLEX64};
    for (int d = 0; d < (is_sample() ? 2 : LENGTH(dtypes)); d++) {
        for (int layout = 0; layout < (is_sample() ? 2 : 8); layout++) {
            int64_t m = 33, k = 70, n = 48, spare = layout & 4 ? 3 : 0;
            fr_array *a = layout & 2 ? fr_transpose(inset(k, m, spare, dtypes[d]))
                                     : inset(m, k, spare, dtypes[d]);
            fr_array *b = layout & 1 ? fr_transpose(inset(n, k, spare, dtypes[d]))
                                     : inset(k, n, spare, dtypes[d]);
            assert_step(STEP(matmul), a, b);
            assert_step(STEP(addmm, .alpha = 2, .beta = 0.5), coarse(FR_SHAPE(n), dtypes[d]), a, b);
        }
    }
}

TEST(gemm_with_batches_and_odd_strides) {
    fr_array *a = coarse(FR_SHAPE(2, 3, 20, 24), FR_FLOAT32),
             *b = coarse(FR_SHAPE(3, 24, 17), FR_FLOAT32);
    assert_step(STEP(matmul), a, b);
    assert_step(STEP(matmul), a, fr_slice_axis(b, 0, 1, 2));
    assert_step(STEP(matmul), fr_swapaxes(a, 0, 1), fr_expand_dims(b, 1));
    assert_step(STEP(matmul), fr_slice(a, FR_INTS(1, 2), FR_INTS(-9, -9), FR_INTS(-1, -1)), b);
    assert_step(STEP(matmul), fr_slice(a, FR_INTS(0, 0, 19), FR_INTS(2, 3, 0), FR_INTS(1, 1, -1)),
                b);
    assert_step(STEP(matmul), fr_as_strided(a, FR_SHAPE(40, 24), FR_INTS(1, 1), 0), b);
    assert_step(STEP(matmul), fr_as_strided(a, FR_SHAPE(40, 24), FR_INTS(0, 1), 5), b);
    assert_step(STEP(matmul), coarse(FR_SHAPE(40, 1), FR_FLOAT32),
                coarse(FR_SHAPE(1, 30), FR_FLOAT32));
}

TEST(gemm_across_threads_and_blocks) {
    assert_step(STEP(matmul), coarse(FR_SHAPE(211, 300), FR_FLOAT32),
                coarse(FR_SHAPE(300, 190), FR_FLOAT32));
    assert_step(STEP(matmul), coarse(FR_SHAPE(18, 600), FR_BFLOAT16),
                fr_transpose(coarse(FR_SHAPE(1100, 600), FR_BFLOAT16)));
}

TEST(every_dtype_multiplies) {
    for (fr_dtype dtype = 0; dtype < FR_DTYPE_COUNT; dtype++) {
        texture how = is_inexact(dtype) ? SMOOTH : WILD;
        fr_array *a = random_array(FR_SHAPE(20, dtype == FR_BOOL ? 3 : 35), dtype, how);
        assert_step(STEP(matmul), a, fr_transpose(a));
        assert_step(STEP(matmul), random_array(FR_SHAPE(20), dtype, how), a);
    }
    assert_step(STEP(matmul), coarse(FR_SHAPE(20, 30), FR_INT8),
                coarse(FR_SHAPE(30, 20), FR_FLOAT16));
}

/* TF32 or bfloat16 inside would lose the low bits of the first factor. */
TEST(float32_is_never_narrowed) {
    fr_array *a = random_array(FR_SHAPE(128, 128), FR_FLOAT32, SMOOTH),
             *range = fr_arange(0, 128, 1, FR_INT32);
    fr_array *identity = fr_astype(fr_equal(range, fr_expand_dims(range, 1)), FR_FLOAT32);
    assert_identical(fr_matmul(a, identity), a);
    assert_identical(fr_matmul(fr_slice_axis(a, 0, 0, 1), identity), fr_slice_axis(a, 0, 0, 1));
}

TEST(sixteen_bit_products_accumulate_in_float32) {
    for (fr_dtype dtype = FR_FLOAT16; dtype <= FR_BFLOAT16; dtype++) {
        fr_array *w = evaluated(fr_abs(coarse(FR_SHAPE(17, 16384), dtype)));
        assert_step(STEP(matmul), w, fr_transpose(w));
        assert_step(STEP(matmul), fr_slice_axis(w, 0, 0, 1), fr_transpose(w));
        assert_step(STEP(matmul), fr_slice_axis(w, 0, 0, 1), evaluated(fr_copy(fr_transpose(w))));
    }
}

/* A kernel that reads whole vectors must not let what lies beside an operand into its sums. */
TEST(nan_beside_an_operand_stays_out) {
    for (int d = 0; d < dtype_count(); d++) {
        fr_array *w = fr_pad(coarse(FR_SHAPE(21, 37), gemv_dtypes[d]), FR_INTS(1, 0),
                             FR_INTS(1, 11), fr_float(NAN));
        w = fr_slice(evaluated(w), FR_INTS(1, 0), FR_INTS(22, 37), FR_NONE);
        assert_step(STEP(matmul), w, fr_transpose(fr_slice_axis(w, 0, 3, 4)));
        assert_step(STEP(matmul), fr_transpose(fr_slice_axis(w, 1, 3, 4)), w);
        assert_step(STEP(matmul), w, fr_transpose(w));
    }
}

TEST(addmm_has_the_dtype_of_the_product_plus_the_addend) {
    fr_array *half = coarse(FR_SHAPE(5), FR_BFLOAT16), *whole = coarse(FR_SHAPE(5), FR_UINT64);
    assert_int_equal(fr_dtype_of(fr_addmm(coarse(FR_NONE, FR_INT8), half, whole, 1, 1)),
                     FR_BFLOAT16);
    assert_int_equal(fr_dtype_of(fr_addmm(fr_float(1), half, whole, 1, 1)), FR_BFLOAT16);
}

TEST(an_empty_sum_is_zero) {
    fr_array *a = fr_zeros(FR_SHAPE(20, 0), FR_FLOAT32), *c = coarse(FR_SHAPE(20), FR_FLOAT32);
    assert_step(STEP(matmul), a, fr_transpose(a));
    assert_step(STEP(matmul), fr_transpose(a), c);
    assert_step(STEP(matmul), a, fr_zeros(FR_SHAPE(0), FR_FLOAT32));
    assert_step(STEP(addmm, .alpha = 1, .beta = 2), c, a, fr_transpose(a));
}
