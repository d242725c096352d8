/* Reductions: along rows, down columns and over everything, for few long rows and many short. */
#include "support/measure.h"
#include "support/step.h"

static const int64_t shapes[][2] = {{37, 67},    {2, 40009}, {4099, 3},
                                    {130, 1025}, {1, 1},     {64, 256}};

static int shape_count(void) {
    return is_sample() ? 3 : LENGTH(shapes);
}

static void check_each_axis(op o, fr_array *a) {
    for (int axis = 0; axis < 2; axis++)
        assert_step(((step){.op = o, .axes = FR_AXES(axis), .axis = axis}), a);
    if (o < OP_argmax) assert_step((step){.op = o}, a);
}

TEST(reductions_give_known_values) {
    fr_array *a = array_of(FR_SHAPE(2, 3), FR_INT8, VALUES(100, 100, -3, 0, 127, 127));
    assert_values(fr_sum(a, FR_AXES(-1), false), FR_SHAPE(2), FR_INT32, VALUES(197, 254));
    assert_values(fr_prod(a, FR_AXES(0), true), FR_SHAPE(1, 3), FR_INT32, VALUES(0, 12700, -381));
    assert_values(fr_min(a, FR_NONE, true), FR_SHAPE(1, 1), FR_INT8, VALUES(-3));
    assert_values(fr_all(a, FR_AXES(1), false), FR_SHAPE(2), FR_BOOL, VALUES(1, 0));
    assert_values(fr_mean(a, FR_AXES(0), false), FR_SHAPE(3), FR_FLOAT32, VALUES(50, 113.5, 62));
    assert_values(fr_argmax(a, 1, false), FR_SHAPE(2), FR_UINT32, VALUES(0, 1));
}

/* Coarse terms add up exactly, so one that is lost or counted twice shows. */
SAMPLED_TEST(sums_count_each_element_once) {
    for (int i = 0; i < shape_count(); i++)
        check_each_axis(OP_sum, random_array((fr_ints){shapes[i], 2}, FR_FLOAT32, COARSE));
}

TEST(every_reduction_fits_every_shape) {
    for (int i = 0; i < shape_count(); i++) {
        fr_array *a = random_array((fr_ints){shapes[i], 2}, FR_FLOAT32, SMOOTH);
        for (op o = FIRST_REDUCING; is_reduction(o); o++) check_each_axis(o, a);
    }
}

TEST_WITH(every_reduction_takes_every_dtype, EVERY_SHARD) {
    for (fr_dtype dtype = 0; dtype < FR_DTYPE_COUNT; dtype++) {
        if (!is_my_turn(dtype)) continue;
        fr_array *a = random_array(FR_SHAPE(19, 70), dtype, is_inexact(dtype) ? SMOOTH : WILD);
        for (op o = FIRST_REDUCING; is_reduction(o); o++)
            if (dtype != FR_COMPLEX64 || o <= OP_mean) check_each_axis(o, a);
    }
}

TEST(axes_may_be_apart_and_strided) {
    fr_array *a = random_array(FR_SHAPE(6, 33, 5, 18), FR_FLOAT32, COARSE);
    fr_array *view =
        fr_slice(fr_transpose(a), FR_INTS(17, 0, 1), FR_INTS(0, 5, 33), FR_INTS(-1, 2, 1));
    const fr_ints axes[] = {FR_AXES(0, 2), FR_AXES(3, 1), FR_AXES(1, 2), FR_AXES(0, 1, 3),
                            FR_AXES(2)};
    for (int i = 0; i < LENGTH(axes); i++) {
        assert_step(STEP(sum, .axes = axes[i]), a);
        assert_step(STEP(max, .axes = axes[i], .keepdims = true), view);
        assert_step(STEP(softmax, .axes = axes[i]), view);
    }
    assert_step(STEP(sum, .axes = FR_AXES(0, 2)), fr_broadcast_to(a, FR_SHAPE(7, 6, 33, 5, 18)));
}

TEST(empty_axes_give_the_identity) {
    fr_array *a = fr_zeros(FR_SHAPE(2, 0), FR_FLOAT32);
    assert_values(fr_sum(a, FR_AXES(1), false), FR_SHAPE(2), FR_FLOAT32, VALUES(0, 0));
    assert_values(fr_prod(a, FR_NONE, false), FR_NONE, FR_FLOAT32, VALUES(1));
    assert_values(fr_all(a, FR_NONE, false), FR_NONE, FR_BOOL, VALUES(1));
    assert_values(fr_any(a, FR_NONE, false), FR_NONE, FR_BOOL, VALUES(0));
    assert_values(fr_mean(a, FR_NONE, false), FR_NONE, FR_FLOAT32, VALUES(NAN));
    assert_step(STEP(max, .axes = FR_AXES(0)), a);
    assert_step(STEP(argmax), a);
}

/* A running float32 sum of these would be off by a tenth, and a 16-bit one would stall at once. */
TEST(long_sums_stay_accurate) {
    enum { N = 1 << 23 };
    const fr_dtype dtypes[] = {FR_FLOAT32, FR_BFLOAT16, FR_FLOAT16};
    for (int i = 0; i < LENGTH(dtypes); i++) {
        tensor expected = tensor_of(FR_SHAPE(2), dtypes[i], VALUES(0.1, 0.1));
        for (int k = 0; k < 2; k++) set_error(&expected, k, 0.1 * sqrt(N) * FLT_EPSILON);
        fr_array *a = evaluated(fr_copy(fr_full(FR_SHAPE(2, N), fr_float(0.1), dtypes[i])));
        assert_matches(fr_mean(a, FR_AXES(1), false), expected);
        assert_matches(fr_mean(fr_reshape(a, FR_SHAPE(N, 2)), FR_AXES(0), false), expected);
    }
}

/* [2, length] of -1, with `value` at two positions of row 1. */
static fr_array *marked(int64_t length, int64_t first, int64_t second, real value) {
    tensor t = tensor_new(FR_SHAPE(2, length), FR_FLOAT32);
    for (int64_t i = 0; i < t.size; i++) t.values[i] = -1;
    t.values[length + first] = t.values[length + second] = value;
    fr_array *a = to_array(&t);
    scratch_release(t.values);
    return a;
}

static void check_extremes(fr_array *a) {
    const op ops[] = {OP_argmax, OP_max, OP_argmin, OP_min};
    fr_array *columns = evaluated(fr_copy(fr_transpose(a)));
    for (int i = 0; i < (is_sample() ? 2 : LENGTH(ops)); i++) {
        assert_step(((step){.op = ops[i], .axes = FR_AXES(1), .axis = 1}), a);
        assert_step(((step){.op = ops[i], .axes = FR_AXES(0), .axis = 0}), columns);
    }
}

SAMPLED_TEST(the_first_extreme_wins_and_nan_beats_all) {
    const int64_t lengths[] = {70001, 67, 2, 1030};
    const real values[] = {NAN, 5, -5, INFINITY, -INFINITY};
    for (int i = 0; i < (is_sample() ? 2 : LENGTH(lengths)); i++) {
        for (int k = 0; k < LENGTH(values); k++) {
            int64_t last = lengths[i] - 1, first = rng_between(case_rng(), 0, last);
            check_extremes(
                marked(lengths[i], first, rng_between(case_rng(), first, last), values[k]));
            check_extremes(marked(lengths[i], k % 2 * last, last, values[k]));
        }
    }
}

TEST(extremes_at_the_limit_of_the_dtype_are_found) {
    check_extremes(fr_copy(fr_full(FR_SHAPE(2, 300), fr_float(-INFINITY), FR_FLOAT32)));
    check_extremes(fr_copy(fr_full(FR_SHAPE(2, 300), fr_float(INFINITY), FR_FLOAT16)));
    check_extremes(fr_copy(fr_full(FR_SHAPE(2, 300), fr_int(INT64_MIN), FR_INT64)));
    check_extremes(fr_copy(fr_full(FR_SHAPE(2, 300), fr_int(UINT32_MAX), FR_UINT32)));
}

SAMPLED_TEST(softmax_fits_any_row) {
    const int64_t sizes[][2] = {{33, 100},   {2, 70001},  {300, 5},   {5, 4096},
                                {140, 9001}, {1, 300007}, {4, 270001}};
    for (int i = 0; i < (is_sample() ? 3 : LENGTH(sizes)); i++) {
        fr_array *a =
            fr_multiply(random_array((fr_ints){sizes[i], 2}, FR_FLOAT32, SMOOTH), fr_int(9));
        assert_step(STEP(softmax, .axes = FR_AXES(1)), a);
    }
}

TEST(softmax_and_logsumexp_survive_extremes) {
    fr_array *a =
        array_of(FR_SHAPE(5, 2), FR_FLOAT32,
                 VALUES(1e30, 1e30, -INFINITY, -3e4, -INFINITY, -INFINITY, INFINITY, 0, NAN, 0));
    assert_values(fr_logsumexp(a, FR_AXES(1), false), FR_SHAPE(5), FR_FLOAT32,
                  VALUES(1e30, -3e4, -INFINITY, INFINITY, NAN));
    assert_values(fr_softmax(fr_slice_axis(a, 0, 0, 2), FR_AXES(1)), FR_SHAPE(2, 2), FR_FLOAT32,
                  VALUES(0.5, 0.5, 0, 1));
}

TEST(the_same_sum_gives_the_same_bits) {
    fr_array *a = random_array(FR_SHAPE(600, 1000), FR_FLOAT32, SMOOTH);
    fr_array *x = random_array(FR_SHAPE(600), FR_FLOAT32, SMOOTH), *first[4];
    for (int turn = 0; turn < 20; turn++) {
        fr_array *sums[] = {fr_sum(a, FR_NONE, false), fr_sum(a, FR_AXES(0), false),
                            fr_matmul(x, a),
                            fr_matmul(fr_slice_axis(a, 0, 0, 50), fr_transpose(a))};
        for (int i = 0; i < LENGTH(sums); i++) {
            if (turn == 0) first[i] = sums[i];
            assert_identical(sums[i], first[i]);
        }
    }
}
