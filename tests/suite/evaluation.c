/* What evaluation promises about plans, held arrays and buffers, shown by the counters. */
#include "support/measure.h"
#include "support/step.h"

static fr_array *smooth(fr_ints shape) {
    return evaluated(random_array(shape, FR_FLOAT32, SMOOTH));
}

/* ---- Plans ---- */

TEST(an_array_is_evaluated_once) {
    fr_array *y = fr_exp(smooth(FR_SHAPE(10))), *twice[] = {y, y};
    assert_int_equal(cost_of_all(twice, 2).kernels_launched, 1);
    assert_int_equal(cost_of(y).kernels_launched, 0);
}

SAMPLED_TEST(other_scalars_and_inputs_replay_the_plan) {
    fr_stats warm = {0};
    for (int i = 0; i < 20; i++) {
        if (i == 2) warm = fr_get_stats();
        fr_scope scope = fr_scope_open();
        fr_array *x = array_of(FR_SHAPE(3), FR_FLOAT32, VALUES(i, 1, 2));
        assert_values(fr_add(fr_multiply(x, fr_float(i - 5)), fr_int(i)), FR_SHAPE(3), FR_FLOAT32,
                      VALUES(i * (i - 4), 2 * i - 5, 3 * i - 10));
        fr_scope_close(scope, NULL);
    }
    fr_stats cost = stats_since(warm);
    assert_int_equal(cost.plans_built, 0);
    assert_int_equal(cost.kernels_compiled, 0);
    assert_int_equal(cost.allocations, 0);
}

TEST(a_plan_tells_zero_from_negative_zero) {
    fr_array *x = array_of(FR_SHAPE(2), FR_FLOAT32, VALUES(1, 2));
    assert_values(fr_divide(x, fr_float(0.0)), FR_SHAPE(2), FR_FLOAT32, VALUES(INFINITY, INFINITY));
    assert_values(fr_divide(x, fr_float(-0.0)), FR_SHAPE(2), FR_FLOAT32,
                  VALUES(-INFINITY, -INFINITY));
}

TEST(a_plan_for_one_array_twice_is_not_used_for_two) {
    fr_array *a = smooth(FR_SHAPE(8, 8)), *b = smooth(FR_SHAPE(8, 8));
    fr_array *others[] = {a, b, evaluated(fr_transpose(a)),
                          evaluated(fr_reshape(fr_reshape(a, FR_SHAPE(64)), FR_SHAPE(8, 8))), a};
    for (int i = 0; i < LENGTH(others); i++) assert_step(STEP(subtract), a, others[i]);
}

TEST(a_plan_is_right_for_every_length_and_offset) {
    fr_array *x = evaluated(random_array(FR_SHAPE(40, 64), FR_FLOAT16, COARSE));
    for (int i = 0; i < 150; i++) {
        fr_scope scope = fr_scope_open();
        int64_t top = rng_below(case_rng(), 3), left = rng_below(case_rng(), 3) * (i % 2 ? 8 : 1);
        int64_t rows = rng_below(case_rng(), 4) * (i % 3 ? 1 : 8),
                columns = rng_below(case_rng(), 6) * (i % 5 ? 8 : 1);
        fr_array *part =
            fr_slice(x, FR_INTS(top, left), FR_INTS(top + rows, left + columns), FR_NONE);
        assert_step(STEP(negative), part);
        assert_step(STEP(sum, .axes = FR_AXES(i % 2)), part);
        assert_step(STEP(matmul), part, fr_transpose(part));
        fr_scope_close(scope, NULL);
    }
}

/* ---- A cache that grows ---- */

enum { HEADS = 2, CAPACITY = 512, WIDTH = 32 };

/* Writes position `at` of the cache, and attends to all positions so far. */
static fr_array *attend(fr_array **cache, fr_array *entry, int64_t at) {
    fr_scope scope = fr_scope_open();
    fr_assign(cache,
              fr_slice_update(*cache, entry, FR_INTS(0, at), FR_INTS(HEADS, at + 1), FR_NONE));
    fr_array *seen = fr_slice_axis(*cache, 1, 0, at + 1);
    fr_array *scores = fr_matmul(entry, fr_swapaxes(seen, 1, 2));
    return fr_scope_close(scope, fr_matmul(fr_softmax(scores, FR_AXES(-1)), seen));
}

static void check_growing_cache(bool async) {
    enum { WARM = 40 };
    fr_array *entries = smooth(FR_SHAPE(HEADS, CAPACITY, WIDTH)), *cache = NULL;
    fr_scope setup = fr_scope_open();
    fr_assign(&cache, fr_zeros(fr_shape(entries), FR_FLOAT32));
    fr_scope_close(setup, NULL);
    fr_stats warm = {0};
    for (int at = 0; at < CAPACITY; at++) {
        if (at == WARM) warm = fr_get_stats();
        fr_scope scope = fr_scope_open();
        fr_array *y = attend(&cache, fr_slice_axis(entries, 1, at, at + 1), at);
        assert_ok(async ? fr_async_eval(&y, 1) : fr_eval(y));
        fr_scope_close(scope, NULL);
    }
    fr_stats cost = stats_since(warm);
    assert_identical(cache, entries);
    fr_release(cache);
    assert_in_range(cost.plans_built, 0, 8);
    assert_in_range(cost.kernels_compiled, 0, 8);
    assert_in_range(cost.allocations, 0, 32);
    /* A step writes an entry, a result and a few rows of scores: far less than the cache. */
    assert_in_range(cost.bytes_written / (CAPACITY - WARM), 1, fr_nbytes(entries) / 8);
}

SAMPLED_TEST(a_growing_cache_replays_its_plan_and_is_never_copied) {
    check_growing_cache(false);
}

SAMPLED_TEST(a_queued_step_does_not_copy_the_cache_either) {
    check_growing_cache(true);
}

/* ---- Buffers ---- */

SAMPLED_TEST(a_slice_update_costs_the_slice) {
    fr_array *row = smooth(FR_SHAPE(256));
    fr_scope scope = fr_scope_open();
    fr_array *cache = smooth(FR_SHAPE(1000, 256));
    cache = fr_slice_update(cache, fr_exp(row), FR_INTS(7), FR_INTS(8), FR_NONE);
    cache = fr_scope_close(scope, fr_slice_update(cache, row, FR_INTS(500), FR_INTS(501), FR_NONE));
    assert_int_equal(cost_of(cache).bytes_written, 2 * fr_nbytes(row));
    assert_identical(fr_take(cache, fr_int(7), 0), fr_exp(row));
}

TEST(naming_a_row_of_a_cache_does_not_make_its_update_copy) {
    enum { ROWS = 1000, STEPS = 20 };
    for (int when = 0; when < 3; when++) { /* the row is evaluated before, after, or never */
        fr_array *cache = NULL;
        fr_scope outer = fr_scope_open();
        fr_assign(&cache, evaluated(fr_ones(FR_SHAPE(ROWS, WIDTH), FR_FLOAT32)));
        fr_scope_close(outer, NULL);
        fr_stats before = fr_get_stats();
        for (int i = 0; i < STEPS; i++) {
            fr_scope scope = fr_scope_open();
            fr_array *row = fr_slice_axis(cache, 0, i, i + 1);
            if (when == 0) evaluated(row);
            fr_assign(&cache, fr_slice_update(cache, fr_add(row, row), FR_INTS(i + 1),
                                              FR_INTS(i + 2), FR_NONE));
            fr_retain(row);
            fr_scope_close(scope, NULL);
            evaluated(cache);
            scope = fr_scope_open();
            if (when == 1) assert_int_equal(int_item(fr_max(row, FR_NONE, false)), 1 << i);
            fr_scope_close(scope, NULL);
            fr_release(row);
        }
        assert_true(stats_since(before).bytes_written < fr_nbytes(cache));
        assert_int_equal(int_item(fr_max(cache, FR_NONE, false)), 1 << STEPS);
        fr_release(cache);
    }
}

TEST(a_buffer_that_anything_else_can_see_is_not_overwritten) {
    tensor t = random_tensor(case_rng(), FR_SHAPE(64, 64), FR_FLOAT32, SMOOTH);
    for (int i = 0; i < 10;
         i++) { /* the first turn of each five leaves a plan that works in place */
        fr_scope outer = fr_scope_open(), inner = fr_scope_open();
        fr_array *a = evaluated(to_array(&t));
        fr_array *witnesses[] = {NULL, a, evaluated(fr_transpose(a)), fr_transpose(a),
                                 fr_negative(a)};
        fr_array *witness = NULL;
        fr_assign(&witness, witnesses[i % 5]);
        evaluated(fr_scope_close(
            inner,
            i < 5 ? fr_exp(a) : fr_slice_update(a, fr_int(9), FR_INTS(1), FR_INTS(9), FR_NONE)));
        if (witness)
            assert_matches(i % 5 == 1   ? witness
                           : i % 5 == 4 ? fr_negative(witness)
                                        : fr_transpose(witness),
                           t);
        fr_release(witness);
        fr_scope_close(outer, NULL);
    }
}

TEST(the_sole_owner_of_a_buffer_reuses_it) {
    fr_scope scope = fr_scope_open();
    fr_array *y = fr_scope_close(scope, fr_exp(smooth(FR_SHAPE(1 << 18))));
    fr_reset_peak_memory();
    uint64_t before = fr_get_stats().active_bytes;
    assert_in_range(cost_of(y).peak_bytes - before, 0, fr_nbytes(y) / 8);
}

TEST(temporaries_share_memory) {
    fr_array *w = evaluated(fr_multiply(smooth(FR_SHAPE(128, 128)), fr_float(0.05)));
    fr_scope scope = fr_scope_open();
    fr_array *y = w;
    for (int i = 0; i < 40; i++) y = fr_tanh(fr_matmul(y, w));
    y = fr_scope_close(scope, y);
    fr_reset_peak_memory();
    uint64_t before = fr_get_stats().active_bytes;
    assert_in_range(cost_of(y).peak_bytes - before, 1, 5 * fr_nbytes(y));
}

/* ---- Held intermediates ---- */

TEST(a_held_intermediate_is_fused_once_and_then_stored) {
    fr_array *x = smooth(FR_SHAPE(1000)), *held = fr_exp(x);
    fr_stats first = cost_of(fr_add(held, x));
    assert_int_equal(first.kernels_launched, 1);
    assert_int_equal(first.bytes_written, fr_nbytes(x));
    assert_int_equal(cost_of(fr_subtract(held, x)).bytes_written, 2 * fr_nbytes(x));
    assert_int_equal(cost_of(held).kernels_launched, 0);
    assert_identical(held, fr_exp(x));
}

TEST(a_held_intermediate_keeps_its_inputs_intact) {
    tensor t = random_tensor(case_rng(), FR_SHAPE(5000), FR_INT32, SMOOTH);
    fr_scope scope = fr_scope_open();
    fr_array *x = evaluated(to_array(&t)), *held = fr_retain(fr_negative(x));
    evaluated(fr_scope_close(scope, fr_square(fr_add(held, fr_int(3)))));
    assert_matches(fr_negative(held), t);
    fr_release(held);
}

/* The state itself is never evaluated, only something computed from it. */
static void check_loop_is_linear(bool keeps_history) {
    enum { STEPS = 600 };
    fr_array *state = NULL, *history[STEPS] = {0};
    fr_assign(&state, evaluated(fr_arange(0, 256, 1, FR_INT32)));
    fr_stats before = fr_get_stats();
    for (int i = 1; i <= STEPS; i++) {
        fr_scope scope = fr_scope_open();
        fr_assign(&state, fr_add(state, fr_int(1)));
        if (keeps_history) fr_assign(&history[i - 1], state);
        assert_int_equal(int_item(fr_min(state, FR_NONE, false)), i);
        fr_scope_close(scope, NULL);
    }
    fr_stats cost = stats_since(before);
    assert_in_range(cost.plans_built, 0, 8); /* a graph that grew would need a new plan each step */
    assert_in_range(cost.kernels_launched, STEPS, 3 * STEPS);
    for (int i = 0; i < STEPS && keeps_history; i += 97)
        assert_int_equal(int_item(fr_min(history[i], FR_NONE, false)), i + 1);
    for (int i = 0; i < STEPS; i++) fr_release(history[i]);
    fr_release(state);
}

TEST(a_loop_does_not_turn_quadratic) {
    check_loop_is_linear(false);
}

TEST(nor_does_one_that_keeps_every_state) {
    check_loop_is_linear(true);
}

/* Followed as a tree, this graph has 2^200 paths. */
TEST(shared_subexpressions_are_not_followed_twice) {
    fr_array *x = random_array(FR_SHAPE(6, 6), FR_INT32, WILD), *y = x;
    for (int i = 0; i < 200; i++) y = fr_maximum(y, i % 2 ? fr_transpose(y) : fr_minimum(y, x));
    assert_in_range(cost_of(y).kernels_launched, 1, 200);
    assert_identical(y, fr_maximum(x, fr_transpose(x)));
}

/* Each level reads the last at three offsets, so fusing all of them would repeat work without end.
 */
TEST(a_stencil_is_not_fused_without_bound) {
    enum { LEVELS = 40 };
    fr_array *y = evaluated(fr_arange(0, 2 * LEVELS + 3, 1, FR_INT32));
    for (int i = 0; i < LEVELS; i++)
        y = fr_subtract(fr_add(fr_slice_axis(y, 0, 0, -2), fr_slice_axis(y, 0, 2, INT64_MAX)),
                        fr_slice_axis(y, 0, 1, -1));
    assert_in_range(cost_of(y).kernels_launched, 1, LEVELS);
    assert_values(y, FR_SHAPE(3), FR_INT32, VALUES(LEVELS, LEVELS + 1, LEVELS + 2));
}

/* Its kernels depend on the lengths: on whether the reshape has strides, on whether the sine is
 * worth repeating, and on whether the product is a gemv. */
static fr_array *sensitive_formula(fr_array *x, fr_array *row, fr_array *square) {
    fr_scope scope = fr_scope_open();
    fr_array *scrambled = fr_reshape(fr_transpose(fr_exp(x)), fr_shape(x));
    fr_array *y = fr_add(fr_multiply(scrambled, fr_sin(row)), fr_matmul(x, square));
    return fr_scope_close(scope, fr_softmax(y, FR_AXES(-1)));
}

TEST(a_plan_does_not_depend_on_the_lengths_that_came_before) {
    const int64_t shapes[][2] = {{4, 4},    {4, 8},   {3, 5}, {4, 2000},
                                 {3, 1999}, {40, 40}, {4, 4}, {2, 7}};
    for (int i = 0; i < LENGTH(shapes); i++) {
        fr_array *results[2];
        uint64_t kernels[2];
        fr_array *x = smooth(FR_SHAPE(shapes[i][0], shapes[i][1])),
                 *row = smooth(FR_SHAPE(shapes[i][1]));
        fr_array *square = smooth(FR_SHAPE(shapes[i][1], shapes[i][1]));
        fr_stream *fresh = fr_stream_new(fr_stream_device(fr_default_stream()));
        for (int is_fresh = 0; is_fresh <= 1; is_fresh++) {
            fr_stream *before = fr_set_default_stream(is_fresh ? fresh : fr_default_stream());
            results[is_fresh] = sensitive_formula(x, row, square);
            kernels[is_fresh] = cost_of(results[is_fresh]).kernels_launched;
            fr_set_default_stream(before);
        }
        fr_stream_free(fresh);
        assert_int_equal(kernels[0], kernels[1]);
        assert_identical(results[0], results[1]);
    }
}

TEST(an_update_computed_from_its_own_array_costs_the_slice) {
    fr_scope scope = fr_scope_open();
    fr_array *cache = smooth(FR_SHAPE(1000, 256));
    fr_array *mean = fr_mean(cache, FR_AXES(0), true);
    fr_array *expected = evaluated(fr_retain(fr_mean(cache, FR_AXES(0), true)));
    cache = fr_scope_close(scope, fr_slice_update(cache, mean, FR_INTS(7), FR_INTS(8), FR_NONE));
    assert_int_equal(cost_of(cache).bytes_written, 2 * fr_nbytes(expected));
    assert_identical(fr_slice_axis(cache, 0, 7, 8), expected);
    fr_release(expected);
}
