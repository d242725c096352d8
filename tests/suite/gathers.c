/* Gathers, and what becomes of an index that is out of range. */
#include "support/measure.h"
#include "support/step.h"

static fr_array *table(void) {
    return array_of(FR_SHAPE(3, 2), FR_FLOAT32, VALUES(0, 1, 10, 11, 20, 21));
}

static fr_array *indices(value_list values) {
    return array_of(FR_SHAPE(values.count), FR_INT32, values);
}

SAMPLED_TEST(gathers_give_known_values) {
    assert_values(fr_take(table(), indices(VALUES(2, -3)), 0), FR_SHAPE(2, 2), FR_FLOAT32,
                  VALUES(20, 21, 0, 1));
    assert_values(fr_take(table(), fr_int(-1), -1), FR_SHAPE(3), FR_FLOAT32, VALUES(1, 11, 21));
    fr_array *pairs[] = {indices(VALUES(1, 0)), indices(VALUES(2))};
    assert_values(fr_gather(table(), pairs, FR_AXES(1, 0), FR_SHAPE(1, 1)), FR_SHAPE(2, 1, 1),
                  FR_FLOAT32, VALUES(21, 20));
    assert_values(fr_gather(table(), pairs, FR_AXES(0), FR_SHAPE(2, 1)), FR_SHAPE(2, 2, 1),
                  FR_FLOAT32, VALUES(10, 20, 0, 10));
}

TEST(any_integer_dtype_indexes) {
    fr_array *a = random_array(FR_SHAPE(10, 10, 33), FR_BFLOAT16, WILD);
    for (fr_dtype dtype = FR_UINT8; dtype <= FR_INT64; dtype++)
        assert_step(STEP(take, .axis = dtype % 3), a, random_array(FR_SHAPE(4, 5), dtype, SMOOTH));
}

TEST(gathers_read_views_and_other_gathers) {
    fr_array *a = random_array(FR_SHAPE(40, 50), FR_INT16, WILD);
    fr_array *picks = random_array(FR_SHAPE(10), FR_INT32, SMOOTH);
    fr_array *backward = fr_slice(a, FR_INTS(-1, 3), FR_INTS(0, 50), FR_INTS(-2, 3));
    assert_step(STEP(take), fr_transpose(backward), picks);
    assert_step(STEP(take, .axis = 1), fr_take(fr_negative(a), picks, 0), fr_take(picks, picks, 0));
    assert_step(STEP(take), fr_broadcast_to(picks, FR_SHAPE(10, 10)),
                fr_transpose(fr_reshape(picks, FR_SHAPE(2, 5))));
    assert_step(STEP(take), fr_arange(0, 10, 1, FR_FLOAT32), picks);
    assert_step(STEP(take), a, fr_argmax(a, 0, false));
    assert_step(STEP(take), a, fr_zeros(FR_SHAPE(0, 3), FR_INT32));
}

SAMPLED_TEST(an_index_out_of_range_is_named) {
    assert_fails(fr_eval(fr_take(table(), indices(VALUES(0, 3)), 0)), FR_ERROR_INDEX, "3");
    assert_fails(fr_eval(fr_take(table(), indices(VALUES(-4, 0)), 0)), FR_ERROR_INDEX, "-4 3");
    assert_fails(fr_eval(fr_take(table(), fr_int(77), 1)), FR_ERROR_INDEX, "77 2");
    fr_array *start = indices(VALUES(2));
    assert_fails(fr_eval(fr_gather(table(), &start, FR_AXES(0), FR_SHAPE(2, 2))), FR_ERROR_INDEX,
                 "2");
    assert_values(fr_take(table(), indices(VALUES(0, 2)), 0), FR_SHAPE(2, 2), FR_FLOAT32,
                  VALUES(0, 1, 20, 21));
}

TEST(a_huge_index_does_not_wrap_into_range) {
    const struct {
        fr_dtype dtype;
        real index;
    } cases[] = {{FR_UINT32, UINT32_MAX}, {FR_UINT64, UINT64_MAX}, {FR_INT64, 0x1p32},
                 {FR_INT64, INT64_MIN},   {FR_INT64, INT64_MAX},   {FR_INT32, INT32_MIN},
                 {FR_UINT8, 255}};
    for (int i = 0; i < LENGTH(cases); i++) {
        fr_array *index = array_of(FR_SHAPE(2), cases[i].dtype, VALUES(0, cases[i].index));
        assert_fails(fr_eval(fr_take(table(), index, 0)), FR_ERROR_INDEX, "");
    }
}

/* As it is without fusion. */
TEST(a_bad_index_is_caught_even_if_its_row_is_not_used) {
    fr_array *picked = fr_take(table(), indices(VALUES(0, 1, 7)), 0);
    assert_fails(fr_eval(fr_exp(fr_slice_axis(picked, 0, 0, 2))), FR_ERROR_INDEX, "7");
}

TEST(an_empty_axis_has_no_index) {
    fr_array *empty = fr_zeros(FR_SHAPE(0, 2), FR_FLOAT32);
    assert_fails(fr_eval(fr_take(empty, indices(VALUES(0)), 0)), FR_ERROR_INDEX, "");
    assert_ok(fr_eval(fr_take(empty, fr_zeros(FR_SHAPE(0), FR_INT32), 0)));
}

SAMPLED_TEST(a_bad_index_is_caught_in_every_kind_of_kernel) {
    fr_array *matrices = random_array(FR_SHAPE(4, 40, 64), FR_FLOAT32, SMOOTH);
    fr_array *bad = indices(VALUES(1, 1 << 30, 2)), *x = fr_ones(FR_SHAPE(64), FR_FLOAT32);
    for (int form = 0; form < 6; form++) {
        fr_array *picked = fr_take(matrices, bad, 0);
        fr_array *forms[] = {fr_exp(picked),
                             fr_softmax(picked, FR_AXES(-1)),
                             fr_sum(picked, FR_AXES(1), false),
                             fr_matmul(picked, x),
                             fr_matmul(picked, fr_swapaxes(picked, 1, 2)),
                             fr_slice_update(matrices, picked, FR_INTS(1), FR_INTS(4), FR_NONE)};
        assert_fails(fr_eval(forms[form]), FR_ERROR_INDEX, "1073741824");
    }
}

static void check_only_dependents_fail(bool async) {
    fr_array *a = table(), *shared = fr_negative(a);
    fr_array *picked = fr_take(shared, indices(VALUES(0, 5, 1)), 0);
    fr_array *sound = fr_add(fr_take(shared, indices(VALUES(0, 2, 1)), 0), a);
    fr_array *outputs[] = {sound, fr_add(picked, sound), fr_sum(picked, FR_NONE, false), shared};
    if (async)
        assert_ok(fr_async_eval(outputs, LENGTH(outputs)));
    else
        assert_fails(fr_eval_all(outputs, LENGTH(outputs)), FR_ERROR_INDEX, "5");
    assert_fails(fr_eval(fr_exp(outputs[1])), FR_ERROR_INDEX, "5");
    assert_values(sound, FR_SHAPE(3, 2), FR_FLOAT32, VALUES(0, 0, -10, -10, 10, 10));
    assert_values(shared, FR_SHAPE(3, 2), FR_FLOAT32, VALUES(0, -1, -10, -11, -20, -21));
    assert_fails(fr_eval(outputs[2]), FR_ERROR_INDEX, "5");
    assert_fails(fr_check(outputs[2]), FR_ERROR_INDEX, "5");
    assert_fails(fr_eval(picked), FR_ERROR_INDEX, "5");
}

TEST(only_dependents_of_a_bad_index_fail) {
    check_only_dependents_fail(false);
}

SAMPLED_TEST(only_dependents_fail_asynchronously_too) {
    check_only_dependents_fail(true);
}

TEST(a_bad_index_follows_a_chain_of_queued_work) {
    fr_array *state = NULL, *early = NULL;
    fr_assign(&state, fr_zeros(FR_SHAPE(1, 2), FR_FLOAT32));
    for (int i = 0; i < 12; i++) {
        fr_scope scope = fr_scope_open();
        fr_assign(&state, fr_add(state, fr_take(table(), indices(VALUES(i == 3 ? 99 : 1)), 0)));
        if (i == 2) fr_assign(&early, state);
        fr_status status = fr_async_eval(&state, 1);
        assert_true(status == FR_OK || (i >= 3 && status == FR_ERROR_INDEX));
        fr_scope_close(scope, NULL);
    }
    assert_fails(fr_eval(state), FR_ERROR_INDEX, "99");
    assert_values(early, FR_SHAPE(1, 2), FR_FLOAT32, VALUES(30, 33));
    fr_release(state);
    fr_release(early);
}

TEST(a_bad_index_spoils_views_and_other_streams) {
    fr_array *picked = fr_take(table(), indices(VALUES(0, 8)), 0), *view = fr_transpose(picked);
    assert_ok(fr_async_eval(&picked, 1));
    fr_stream *other = fr_stream_new(FR_CPU);
    fr_set_default_stream(other);
    assert_fails(fr_eval(fr_exp(picked)), FR_ERROR_INDEX, "8");
    fr_set_default_stream(NULL);
    fr_stream_free(other);
    assert_fails(fr_eval(view), FR_ERROR_INDEX, "8");
}
