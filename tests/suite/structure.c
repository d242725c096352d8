/* Views, updates and joins. */
#include "support/measure.h"
#include "support/step.h"

/* 0, 1, 2 and so on, in a buffer. */
static fr_array *counting(fr_ints shape) {
    tensor t = tensor_new(shape, FR_INT32);
    for (int64_t i = 0; i < t.size; i++) t.values[i] = i;
    return to_array(&t);
}

static fr_array *reversed(fr_array *a) {
    return fr_slice(a, FR_INTS(INT64_MAX), FR_INTS(INT64_MIN), FR_INTS(-1));
}

#define assert_ints(array, shape, ...) assert_values(array, shape, FR_INT32, VALUES(__VA_ARGS__))

SAMPLED_TEST(views_give_known_values) {
    fr_array *a = counting(FR_SHAPE(2, 3));
    assert_ints(fr_reshape(a, FR_SHAPE(-1, 2)), FR_SHAPE(3, 2), 0, 1, 2, 3, 4, 5);
    assert_ints(fr_transpose(a), FR_SHAPE(3, 2), 0, 3, 1, 4, 2, 5);
    assert_ints(fr_reshape(fr_transpose(a), FR_SHAPE(2, 3)), FR_SHAPE(2, 3), 0, 3, 1, 4, 2, 5);
    assert_ints(fr_expand_dims(a, -1), FR_SHAPE(2, 3, 1), 0, 1, 2, 3, 4, 5);
    assert_ints(fr_squeeze(fr_slice_axis(a, -1, 1, 2), 1), FR_SHAPE(2), 1, 4);
    assert_ints(fr_broadcast_to(fr_slice_axis(a, 1, 2, 9), FR_SHAPE(1, 2, 2)), FR_SHAPE(1, 2, 2), 2,
                2, 5, 5);
    assert_ints(fr_swapaxes(fr_expand_dims(a, 0), 0, -1), FR_SHAPE(3, 2, 1), 0, 3, 1, 4, 2, 5);
    assert_ints(fr_permute_dims(counting(FR_SHAPE(2, 1, 2)), FR_AXES(2, 0, -2)), FR_SHAPE(2, 2, 1),
                0, 2, 1, 3);
    assert_ints(fr_as_strided(a, FR_SHAPE(2, 2, 2), FR_INTS(-2, 0, 1), 3), FR_SHAPE(2, 2, 2), 3, 4,
                3, 4, 1, 2, 1, 2);
    assert_ints(fr_as_strided(fr_transpose(a), FR_SHAPE(3), FR_INTS(1), 1), FR_SHAPE(3), 3, 1, 4);
    assert_ints(fr_slice(a, FR_INTS(-1, 9), FR_INTS(9, -9), FR_INTS(1, -2)), FR_SHAPE(1, 2), 5, 3);
}

TEST(slices_follow_python) {
    const int64_t ends[] = {INT64_MIN, -6, -5, -2, 0, 1, 4, 5, INT64_MAX};
    const int64_t steps[] = {INT64_MIN, -5, -2, -1, 1, 3, INT64_MAX};
    fr_array *a = counting(FR_SHAPE(5, 2)), *pair = array_of(FR_SHAPE(2), FR_INT32, VALUES(-1, -2));
    for (int i = 0; i < LENGTH(ends) * LENGTH(ends) * LENGTH(steps); i++) {
        step s = STEP(slice, .start = FR_INTS(ends[i % LENGTH(ends)]),
                      .stop = FR_INTS(ends[i / LENGTH(ends) % LENGTH(ends)]),
                      .strides = FR_INTS(steps[i / LENGTH(ends) / LENGTH(ends)]));
        assert_step(s, a);
        s.op = OP_slice_update;
        assert_step(s, a, pair);
    }
}

TEST(views_of_a_buffer_cost_nothing) {
    fr_array *a = evaluated(counting(FR_SHAPE(6, 8)));
    fr_array *views[] = {fr_reshape(a, FR_SHAPE(2, 24)),
                         fr_transpose(a),
                         reversed(a),
                         fr_broadcast_to(a, FR_SHAPE(1000, 6, 8)),
                         fr_reshape(fr_slice_axis(a, 1, 0, 4), FR_SHAPE(3, 2, 2, 2)),
                         fr_as_strided(a, FR_SHAPE(40, 8), FR_INTS(1, 1), 0)};
    uint64_t active = fr_get_stats().active_bytes;
    fr_stats cost = cost_of_all(views, LENGTH(views));
    assert_int_equal(cost.kernels_launched, 0);
    assert_int_equal(cost.active_bytes, active);
}

SAMPLED_TEST(transposes_cross_tiles) {
    const fr_dtype dtypes[] = {FR_FLOAT32, FR_UINT8, FR_BFLOAT16, FR_COMPLEX64};
    const int64_t shapes[][3] = {{1, 129, 257}, {3, 64, 64}, {2, 33, 1}, {5, 7, 300}, {1, 1031, 9}};
    for (int d = 0; d < (is_sample() ? 1 : LENGTH(dtypes)); d++) {
        for (int i = 0; i < (is_sample() ? 2 : LENGTH(shapes)); i++) {
            fr_array *a = random_array((fr_ints){shapes[i], 3}, dtypes[d], WILD);
            fr_array *swapped = assert_step(STEP(permute_dims, .axes = FR_AXES(0, 2, 1)), a);
            assert_step(STEP(add), swapped, random_array(fr_shape(swapped), dtypes[d], WILD));
            assert_step(STEP(copy), fr_transpose(a));
        }
    }
}

TEST(sixteen_axes_that_do_not_merge) {
    int64_t twos[FR_MAX_RANK];
    for (int i = 0; i < FR_MAX_RANK; i++) twos[i] = 2;
    fr_array *a = counting((fr_ints){twos, FR_MAX_RANK});
    assert_step(
        STEP(permute_dims, .axes = FR_AXES(3, 1, 4, 15, 9, 2, 6, 5, 8, 7, 0, 10, 14, 12, 13, 11)),
        a);
    assert_step(STEP(subtract), a, fr_transpose(a));
    assert_step(STEP(sum, .axes = FR_AXES(0, 2, 4, 6, 8, 10, 12, 14)),
                fr_subtract(a, fr_transpose(a)));
    assert_step(STEP(max), fr_subtract(a, fr_transpose(a)));
    assert_step(STEP(matmul), a, fr_transpose(a));
}

SAMPLED_TEST(updates_and_joins_give_known_values) {
    fr_array *a = counting(FR_SHAPE(2, 3)),
             *column = array_of(FR_SHAPE(2, 1), FR_FLOAT32, VALUES(7.5, 8.5));
    assert_ints(fr_slice_update(a, column, FR_INTS(0, 0), FR_INTS(2, 3), FR_INTS(1, 2)),
                FR_SHAPE(2, 3), 7, 1, 7, 8, 4, 8);
    assert_ints(a, FR_SHAPE(2, 3), 0, 1, 2, 3, 4, 5);
    assert_values(
        fr_concatenate((fr_array *[]){column, a, fr_zeros(FR_SHAPE(2, 0), FR_INT8)}, 3, -1),
        FR_SHAPE(2, 4), FR_FLOAT32, VALUES(7.5, 0, 1, 2, 8.5, 3, 4, 5));
    assert_ints(fr_pad(a, FR_INTS(1, 0), FR_INTS(0, 1), fr_int(9)), FR_SHAPE(3, 4), 9, 9, 9, 9, 0,
                1, 2, 9, 3, 4, 5, 9);
    assert_ints(fr_pad(counting(FR_SHAPE(0)), FR_INTS(1), FR_INTS(1), fr_int(9)), FR_SHAPE(2), 9,
                9);
}

TEST(splits_make_slices) {
    fr_array *a = counting(FR_SHAPE(2, 4)), *parts[4];
    fr_split(a, 2, -1, parts);
    assert_ints(parts[0], FR_SHAPE(2, 2), 0, 1, 4, 5);
    assert_ints(parts[1], FR_SHAPE(2, 2), 2, 3, 6, 7);
    fr_split_at(a, FR_INTS(1, -1, 9), 1, parts);
    assert_ints(parts[0], FR_SHAPE(2, 1), 0, 4);
    assert_ints(parts[1], FR_SHAPE(2, 2), 1, 2, 5, 6);
    assert_ints(parts[2], FR_SHAPE(2, 1), 3, 7);
    assert_int_equal(fr_size(parts[3]), 0);
    assert_identical(fr_concatenate(parts, 4, 1), a);
}

TEST(a_thousand_arrays_concatenate) {
    fr_array *a = counting(FR_SHAPE(3, 2000)), *parts[1000];
    fr_split(a, LENGTH(parts), 1, parts);
    for (int i = 0; i < LENGTH(parts); i += 2) parts[i] = fr_abs(parts[i]);
    assert_identical(fr_concatenate(parts, LENGTH(parts), 1), a);
}

TEST(a_copy_lets_go_of_the_buffer_that_it_came_from) {
    uint64_t before = fr_get_stats().active_bytes;
    fr_scope scope = fr_scope_open();
    fr_array *head =
        fr_scope_close(scope, fr_copy(fr_slice_axis(counting(FR_SHAPE(100000)), 0, 0, 2)));
    assert_ints(head, FR_SHAPE(2), 0, 1);
    assert_in_range(fr_get_stats().active_bytes - before, 1, 4096);
}

/* Each of these is the sole owner of its input, and so may be tempted to work in place. */
SAMPLED_TEST(work_in_place_reads_before_it_writes) {
    enum { N = 300 };
    for (int form = 0; form < 6; form++) {
        fr_array *results[2];
        for (int held = 0; held < 2; held++) {
            fr_scope scope = fr_scope_open();
            fr_array *a = evaluated(counting(FR_SHAPE(N, N))),
                     *head = fr_slice_axis(a, 0, 0, N - 1);
            fr_array *forms[] = {fr_subtract(a, fr_transpose(a)),
                                 fr_subtract(a, reversed(a)),
                                 fr_subtract(a, fr_slice_axis(a, 0, 0, 1)),
                                 fr_subtract(a, fr_max(a, FR_AXES(0), true)),
                                 fr_slice_update(a, head, FR_INTS(1), FR_INTS(N), FR_NONE),
                                 fr_slice_update(a, fr_negative(reversed(head)), FR_INTS(0),
                                                 FR_INTS(N - 1), FR_NONE)};
            if (held) evaluated(forms[form]);
            results[held] = evaluated(fr_scope_close(scope, forms[form]));
        }
        assert_identical(results[0], results[1]);
    }
}
