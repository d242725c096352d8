/* Formulas that must fuse: how many kernels they take, and that they store nothing on the way. */
#include "support/measure.h"
#include "support/step.h"

enum { ROWS = 48, COLUMNS = 320 };

typedef struct inputs {
    fr_array *x, *y;     /* [ROWS, COLUMNS] */
    fr_array *row, *ids; /* [COLUMNS]; int32 [3, 4] */
} inputs;

typedef fr_array *formula(inputs in);

static inputs make_inputs(fr_dtype dtype) {
    return (inputs){evaluated(random_array(FR_SHAPE(ROWS, COLUMNS), dtype, COARSE)),
                    evaluated(random_array(FR_SHAPE(ROWS, COLUMNS), dtype, COARSE)),
                    evaluated(random_array(FR_SHAPE(COLUMNS), dtype, COARSE)),
                    evaluated(random_array(FR_SHAPE(3, 4), FR_INT32, SMOOTH))};
}

/* Evaluates `f` with its intermediates still held, which must cost no fusion. */
static fr_array *in_one_kernel(place at, formula *f, inputs in) {
    fr_array *result = f(in);
    fr_stats cost = cost_of(result);
    if (cost.kernels_launched != 1 || cost.bytes_written != fr_nbytes(result))
        fail_at(at, "%s: %d kernels wrote %d bytes", fr_dtype_name(fr_dtype_of(in.x)),
                (int)cost.kernels_launched, (int)cost.bytes_written);
    return result;
}

/* For formulas whose sums, if any, are exact on coarse inputs. */
static void check_one_kernel(place at, formula *f) {
    const fr_dtype dtypes[] = {FR_BFLOAT16, FR_FLOAT32, FR_FLOAT16};
    for (int i = 0; i < (is_sample() ? 1 : LENGTH(dtypes)); i++) {
        inputs in = make_inputs(dtypes[i]);
        fr_array *fused = in_one_kernel(at, f, in);
        fr_set_fusion(false);
        check_identical(at, fused, f(in));
        fr_set_fusion(true);
    }
}

static fr_array *gate(inputs in) {
    return fr_add(fr_multiply(in.x, fr_sigmoid(in.x)), in.y);
}

SAMPLED_TEST(a_gate_is_one_kernel) {
    check_one_kernel(HERE, gate);
}

TEST(without_fusion_each_op_is_a_kernel) {
    inputs in = make_inputs(FR_FLOAT32);
    fr_set_fusion(false);
    assert_int_equal(cost_of(gate(in)).kernels_launched, 3);
}

static fr_array *bias_add(inputs in) {
    return fr_add(in.x, in.row);
}

SAMPLED_TEST(a_bias_add_is_one_kernel_with_the_bits_of_the_host) {
    inputs in = {.x = evaluated(random_array(FR_SHAPE(ROWS, COLUMNS), FR_FLOAT32, SMOOTH)),
                 .row = evaluated(random_array(FR_SHAPE(COLUMNS), FR_FLOAT32, SMOOTH))};
    static float x[ROWS][COLUMNS], row[COLUMNS], sum[ROWS][COLUMNS];
    assert_ok(fr_read(in.x, x, sizeof x));
    assert_ok(fr_read(in.row, row, sizeof row));
    assert_ok(fr_read(in_one_kernel(HERE, bias_add, in), sum, sizeof sum));
    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < COLUMNS; k++) x[i][k] += row[k];
    assert_memory_equal(sum, x, sizeof x);
}

static fr_array *embedding(inputs in) {
    return fr_astype(fr_multiply(fr_take(in.x, in.ids, 0), fr_float(17.9)), FR_FLOAT16);
}

SAMPLED_TEST(an_embedding_with_scale_and_cast_is_one_kernel) {
    check_one_kernel(HERE, embedding);
}

static fr_array *softmax(inputs in) {
    fr_array *e = fr_exp(fr_subtract(in.x, fr_max(in.x, FR_AXES(-1), true)));
    return fr_divide(e, fr_sum(e, FR_AXES(-1), true));
}

SAMPLED_TEST(a_hand_written_softmax_is_one_kernel) {
    inputs in = make_inputs(FR_FLOAT32);
    tensor x = read_tensor(HERE, in.x);
    assert_matches(in_one_kernel(HERE, softmax, in),
                   expected_result(&STEP(softmax, .axes = FR_AXES(-1)), &x, 1));
    in_one_kernel(HERE, softmax, make_inputs(FR_BFLOAT16));
}

static fr_array *rms_norm(inputs in) {
    fr_array *x = fr_astype(in.x, FR_FLOAT32);
    fr_array *scale = fr_rsqrt(fr_add(fr_mean(fr_square(x), FR_AXES(-1), true), fr_float(1e-5)));
    return fr_multiply(fr_astype(fr_multiply(x, scale), fr_dtype_of(in.x)), in.row);
}

SAMPLED_TEST(a_hand_written_rms_norm_is_one_kernel) {
    check_one_kernel(HERE, rms_norm);
}

static fr_array *through_views(inputs in) {
    fr_array *product = fr_reshape(fr_multiply(in.x, in.y), FR_SHAPE(ROWS, 2, COLUMNS / 2));
    return fr_tanh(fr_slice(fr_transpose(product), FR_INTS(-1), FR_INTS(0), FR_INTS(-3)));
}

TEST(fusion_reaches_through_views) {
    check_one_kernel(HERE, through_views);
}

static fr_array *column_statistic(inputs in) {
    return fr_add(fr_sqrt(fr_sum(fr_abs(fr_subtract(in.x, in.y)), FR_AXES(0), false)), in.row);
}

SAMPLED_TEST(a_column_sum_takes_in_what_comes_before_and_after) {
    check_one_kernel(HERE, column_statistic);
}

static fr_array *dropout(inputs in) {
    fr_array *noise = fr_random_uniform(fr_random_key(7), fr_shape(in.x), FR_FLOAT32);
    return fr_where(fr_less(noise, fr_float(0.9)), in.x, fr_int(0));
}

TEST(random_numbers_fuse) {
    check_one_kernel(HERE, dropout);
}

static fr_array *gated_products(inputs in) {
    fr_array *g = fr_matmul(in.row, fr_transpose(in.x));
    return fr_multiply(fr_multiply(g, fr_sigmoid(g)), fr_matmul(in.row, fr_transpose(in.y)));
}

SAMPLED_TEST(two_products_and_their_gate_are_one_kernel) {
    check_one_kernel(HERE, gated_products);
}

TEST(products_that_read_memory_in_different_ways_combine) {
    inputs in = make_inputs(FR_FLOAT32);
    fr_array *columns = evaluated(fr_copy(fr_transpose(in.x)));
    fr_array *difference = fr_subtract(fr_matmul(in.x, in.row), fr_matmul(in.row, columns));
    assert_matches(difference, tensor_new(FR_SHAPE(ROWS), FR_FLOAT32));
}

TEST(outputs_that_share_work_share_a_kernel) {
    inputs in = make_inputs(FR_FLOAT32);
    fr_array *shared = fr_exp(in.x),
             *outputs[] = {fr_add(shared, in.y), fr_less(shared, in.y), NULL, NULL};
    fr_divmod(shared, in.y, &outputs[2], &outputs[3]);
    assert_int_equal(cost_of_all(outputs, LENGTH(outputs)).kernels_launched, 1);
    assert_identical(outputs[0], fr_add(shared, in.y));
    assert_identical(outputs[3], fr_remainder(shared, in.y));
}

/* With a fused multiply-add, or with no rounding between the two ops, these would not be zero. */
TEST(each_op_rounds_its_result) {
    for (fr_dtype dtype = FR_FLOAT16; dtype <= FR_FLOAT64; dtype++) {
        fr_array *a = random_array(FR_SHAPE(1000), dtype, SMOOTH),
                 *b = random_array(FR_SHAPE(1000), dtype, SMOOTH);
        fr_array *product = evaluated(fr_multiply(a, b));
        assert_false(int_item(fr_any(fr_subtract(fr_multiply(a, b), product), FR_NONE, false)));
        assert_false(int_item(
            fr_any(evaluated(fr_add(fr_multiply(a, b), fr_negative(product))), FR_NONE, false)));
    }
}

/* A loop's vector body, its tail and its scalar form must agree. */
TEST(the_bits_of_an_element_do_not_depend_on_its_place) {
    const fr_dtype dtypes[] = {FR_FLOAT32, FR_FLOAT64, FR_COMPLEX64};
    if (device_under_test() != FR_CPU) skip_because("a GPU runs one text for every element");
    for (int d = 0; d < LENGTH(dtypes); d++) {
        fr_array *whole[] = {random_array(FR_SHAPE(67), dtypes[d], SMOOTH),
                             random_array(FR_SHAPE(67), dtypes[d], SMOOTH)};
        for (step s = {0}; s.op < FIRST_REDUCING; s.op++) {
            fr_array *all = record_step(&s, whole, 2), *singles[67];
            if (fr_check(all) != FR_OK) continue; /* not for this dtype */
            for (int i = 0; i < LENGTH(singles); i++) {
                fr_array *pair[] = {fr_slice_axis(whole[0], 0, i, i + 1),
                                    fr_slice_axis(whole[1], 0, i, i + 1)};
                singles[i] = evaluated(record_step(&s, pair, 2));
            }
            assert_identical(fr_concatenate(singles, LENGTH(singles), 0), all);
        }
    }
}

/* More inputs, scalars and outputs than any one kernel can have. */
SAMPLED_TEST(a_formula_too_big_for_a_kernel_is_cut) {
    enum { TERMS = 100 };
    fr_array *terms[TERMS], *partial[TERMS], *total = fr_int(0);
    tensor expected = tensor_new(FR_SHAPE(4, 9), FR_INT32);
    for (int i = 0; i < TERMS; i++) {
        tensor t = random_tensor(case_rng(), FR_SHAPE(4, 9), FR_INT32, SMOOTH);
        for (int k = 0; k < t.size; k++) expected.values[k] += t.values[k] * i;
        terms[i] = fr_multiply(to_array(&t), fr_int(i));
        partial[i] = total = fr_add(total, terms[i]);
    }
    assert_in_range(cost_of(total).kernels_launched, 1, TERMS / 8);
    assert_matches(total, expected);
    assert_in_range(cost_of_all(partial, TERMS).kernels_launched, 1, TERMS / 4);
    assert_identical(fr_add(partial[TERMS - 2], terms[TERMS - 1]), total);
}

TEST(so_is_a_chain_of_too_many_reductions) {
    fr_array *x = random_array(FR_SHAPE(4, 9), FR_INT32, SMOOTH), *y = x;
    for (int i = 0; i < 20; i++) y = fr_subtract(fr_add(y, fr_int(i)), fr_min(y, FR_AXES(1), true));
    assert_identical(y, fr_subtract(fr_add(x, fr_int(19)), fr_min(x, FR_AXES(1), true)));
}
