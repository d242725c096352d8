/* Error arrays, and the messages for arguments that do not fit. */
#include "support/measure.h"
#include "support/step.h"

static fr_array *floats(fr_ints shape) {
    return fr_ones(shape, FR_FLOAT32);
}

TEST(an_error_array_carries_the_latest_failure) {
    assert_int_equal(fr_fail(FR_ERROR_IO, "disk %d", 7), FR_ERROR_IO);
    fr_fail(FR_ERROR_FORMAT, "loading: %s", fr_last_error());
    fr_array *error = fr_error_array();
    fr_fail(FR_ERROR_VALUE, "something else");
    assert_int_equal(fr_check(error), FR_ERROR_FORMAT);
    assert_int_equal(fr_last_status(), FR_ERROR_FORMAT);
    assert_string_equal(fr_last_error(), "loading: disk 7");
}

TEST(an_error_surfaces_wherever_it_is_read) {
    fr_array *error = fr_exp(fr_add(floats(FR_SHAPE(8, 512)), floats(FR_SHAPE(256))));
    fr_array *both[] = {floats(FR_SHAPE(2)), error};
    const char *words = "add [8,512] [256] broadcast";
    double real_value;
    int64_t int_value;
    assert_fails(fr_eval(error), FR_ERROR_VALUE, words);
    assert_fails(fr_eval_all(both, 2), FR_ERROR_VALUE, words);
    assert_fails(fr_async_eval(both, 2), FR_ERROR_VALUE, words);
    assert_fails(fr_read(error, &real_value, sizeof real_value), FR_ERROR_VALUE, words);
    assert_fails(fr_item_float(error, &real_value), FR_ERROR_VALUE, words);
    assert_fails(fr_item_int(error, &int_value), FR_ERROR_VALUE, words);
    assert_values(both[0], FR_SHAPE(2), FR_FLOAT32, VALUES(1, 1));
}

TEST(an_error_or_null_looks_empty) {
    fr_array *cases[] = {NULL, fr_negative(NULL)};
    for (int i = 0; i < LENGTH(cases); i++) {
        assert_int_equal(fr_dtype_of(cases[i]), FR_FLOAT32);
        assert_int_equal(fr_ndim(cases[i]), 0);
        assert_int_equal(fr_shape(cases[i]).count, 0);
        assert_int_equal(fr_size(cases[i]), 0);
        assert_int_equal(fr_nbytes(cases[i]), 0);
        assert_int_equal(fr_dim(cases[i], 0), 0);
    }
}

static int operand_count(op o) {
    if (o == OP_where || o == OP_addmm) return 3;
    if (o >= FIRST_BINARY && o < FIRST_REDUCING) return 2;
    if (o == OP_matmul || (o >= OP_slice_update && o <= OP_take && o != OP_copy)) return 2;
    return o != OP_arange;
}

/* `bad` in each place of each op, beside arguments that may be wrong in their own way. */
static void check_every_op_passes_on(fr_array *bad, fr_status status, const char *words) {
    fr_array *good = fr_zeros(FR_SHAPE(2), FR_UINT32), *parts[3];
    for (op o = 0; o < OP_COUNT; o++) {
        for (int at = 0; at < operand_count(o); at++) {
            fr_array *operands[] = {good, good, good};
            operands[at] = bad;
            step s = {.op = o, .dtype = FR_UINT32, .shape = FR_SHAPE(2), .axes = FR_AXES(0)};
            if (fr_check(record_step(&s, operands, operand_count(o))) != status)
                fail_at(HERE, "%s, operand %d: %s", op_name(o), at, fr_last_error());
            assert_fails(fr_last_status(), status, words);
        }
    }
    fr_array *others[] = {fr_expand_dims(bad, 0),
                          fr_squeeze(bad, 0),
                          fr_transpose(bad),
                          fr_swapaxes(bad, 0, 1),
                          fr_slice_axis(bad, 0, 0, 1),
                          fr_random_split(bad, 2),
                          fr_random_uniform(bad, FR_NONE, FR_FLOAT32),
                          fr_random_normal(bad, FR_NONE, FR_FLOAT32),
                          fr_random_categorical(bad, good, 0),
                          fr_random_categorical(good, bad, 0)};
    for (int i = 0; i < LENGTH(others); i++) assert_fails(fr_check(others[i]), status, words);
    fr_split(bad, 3, 0, parts);
    for (int i = 0; i < 3; i++) assert_fails(fr_check(parts[i]), status, words);
    fr_split_at(bad, FR_INTS(1, 2), 0, parts);
    for (int i = 0; i < 3; i++) assert_fails(fr_check(parts[i]), status, words);
    fr_divmod(good, bad, &parts[0], &parts[1]);
    for (int i = 0; i < 2; i++) assert_fails(fr_check(parts[i]), status, words);
}

TEST(every_op_passes_on_the_first_cause) {
    fr_fail(FR_ERROR_IO, "first-cause");
    check_every_op_passes_on(fr_error_array(), FR_ERROR_IO, "first-cause");
}

TEST(every_op_refuses_null) {
    check_every_op_passes_on(NULL, FR_ERROR_VALUE, "NULL");
}

TEST(null_pointers_are_refused) {
    fr_array *a = floats(FR_SHAPE(1)), *none = NULL;
    const fr_ints missing = {NULL, 1};
    float value;
    assert_refused(NULL, "NULL");
    assert_refused(fr_from_data(NULL, FR_SHAPE(2), FR_FLOAT32), "NULL");
    assert_refused(fr_lazy_load((fr_source){0}, FR_SHAPE(2), FR_FLOAT32), "");
    assert_refused(fr_concatenate(NULL, 2, 0), "NULL");
    assert_refused(fr_depends(a, NULL, 2), "NULL");
    assert_refused(fr_gather(a, NULL, FR_AXES(0), FR_SHAPE(1)), "NULL");
    fr_array *lists[] = {fr_zeros(missing, FR_INT8),
                         fr_reshape(a, missing),
                         fr_broadcast_to(a, missing),
                         fr_permute_dims(a, missing),
                         fr_sum(a, missing, false),
                         fr_softmax(a, missing),
                         fr_slice(a, missing, FR_INTS(1), FR_NONE),
                         fr_slice(a, FR_INTS(0), missing, FR_NONE),
                         fr_slice(a, FR_INTS(0), FR_INTS(1), missing),
                         fr_as_strided(a, FR_SHAPE(1), missing, 0),
                         fr_pad(a, missing, FR_INTS(1), fr_int(0)),
                         fr_gather(a, (fr_array *[]){fr_int(0)}, missing, FR_SHAPE(1)),
                         fr_gather(a, (fr_array *[]){fr_int(0)}, FR_AXES(0), missing),
                         fr_random_bits(fr_random_key(0), missing, FR_UINT8)};
    for (int i = 0; i < LENGTH(lists); i++) assert_refused(lists[i], "");
    assert_fails(fr_eval(NULL), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_eval_all(NULL, 1), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_async_eval(&none, 1), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_read(NULL, &value, sizeof value), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_read(a, NULL, sizeof value), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_item_float(a, NULL), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_item_int(a, NULL), FR_ERROR_VALUE, "NULL");
    assert_ok(fr_eval_all(NULL, 0));
    assert_ok(fr_read(fr_from_data(NULL, FR_SHAPE(0), FR_INT8), NULL, 0));
}

TEST(reads_must_fit) {
    char bytes[32];
    double value;
    assert_fails(fr_read(floats(FR_SHAPE(3)), bytes, 11), FR_ERROR_VALUE, "11 12");
    assert_fails(fr_read(floats(FR_SHAPE(3)), bytes, 13), FR_ERROR_VALUE, "13 12");
    assert_fails(fr_item_float(floats(FR_SHAPE(3)), &value), FR_ERROR_VALUE, "3");
    assert_fails(fr_item_float(floats(FR_SHAPE(0)), &value), FR_ERROR_VALUE, "0");
    assert_fails(fr_item_float(fr_ones(FR_NONE, FR_COMPLEX64), &value), FR_ERROR_VALUE, "complex");
}

TEST(values_that_are_no_dtype_are_refused) {
    const fr_dtype wrong[] = {FR_DTYPE_COUNT, (fr_dtype)-1, (fr_dtype)1000};
    for (int i = 0; i < LENGTH(wrong); i++) {
        fr_array *key = fr_random_key(0);
        fr_array *results[] = {fr_zeros(FR_NONE, wrong[i]),
                               fr_full(FR_NONE, fr_int(1), wrong[i]),
                               fr_from_data("12345678", FR_NONE, wrong[i]),
                               fr_arange(0, 2, 1, wrong[i]),
                               fr_astype(fr_int(1), wrong[i]),
                               fr_random_bits(key, FR_NONE, wrong[i]),
                               fr_random_uniform(key, FR_NONE, wrong[i]),
                               fr_random_normal(key, FR_NONE, wrong[i])};
        for (int k = 0; k < LENGTH(results); k++) assert_refused(results[k], "");
        assert_string_equal(fr_dtype_name(wrong[i]), "invalid");
        assert_int_equal(fr_dtype_size(wrong[i]), 0);
    }
}

TEST(shapes_that_overflow_are_refused) {
    const int64_t big = INT64_C(1) << 62,
                  ones[FR_MAX_RANK + 1] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    fr_array *wide = fr_zeros(FR_SHAPE(1, big >> 22), FR_UINT8), *tall = fr_transpose(wide);
    fr_array *deep = floats((fr_ints){ones, FR_MAX_RANK}), *one = floats(FR_SHAPE(1));
    fr_array *vast = fr_zeros(FR_SHAPE(big >> 8), FR_UINT8), *many[1024];
    for (int i = 0; i < LENGTH(many); i++) many[i] = vast;
    fr_array *results[] = {
        floats(FR_SHAPE(big, 4)),
        floats(FR_SHAPE(big)), /* only its bytes overflow */
        floats(FR_SHAPE(INT64_MAX, INT64_MAX)),
        floats(FR_SHAPE(3, -2)),
        floats((fr_ints){ones, -1}),
        floats((fr_ints){ones, FR_MAX_RANK + 1}),
        fr_from_data(ones, FR_SHAPE(big, big), FR_INT64),
        fr_broadcast_to(one, FR_SHAPE(big, 8)),
        fr_reshape(fr_zeros(FR_SHAPE(0), FR_INT8), FR_SHAPE(big, 4)),
        fr_reshape(floats(FR_SHAPE(4)), FR_SHAPE(big + 1, 4)),
        fr_reshape(floats(FR_SHAPE(4)), FR_SHAPE(big, 4, -1)),
        fr_add(wide, tall),
        fr_matmul(tall, wide),
        fr_take(wide, tall, 0),
        fr_concatenate(many, LENGTH(many), 0),
        fr_pad(one, FR_INTS(INT64_MAX), FR_INTS(INT64_MAX), fr_int(0)),
        fr_as_strided(one, FR_SHAPE(5), FR_INTS(big), 0),
        fr_as_strided(one, FR_SHAPE(2), FR_INTS(INT64_MIN), INT64_MAX),
        fr_arange(0, 1e300, 1, FR_FLOAT32),
        fr_random_bits(fr_random_key(0), FR_SHAPE(big, 4), FR_UINT32),
        fr_random_split(fr_random_key(0), INT64_MAX),
        fr_expand_dims(deep, 0),
        fr_take(deep, fr_zeros(FR_SHAPE(1, 1), FR_INT32), 0),
        fr_random_bits(fr_zeros(FR_SHAPE(1, 2), FR_UINT32), fr_shape(deep), FR_UINT8),
    };
    assert_ok(fr_check(deep));
    assert_ok(fr_check(vast));
    for (int i = 0; i < LENGTH(results); i++)
        if (fr_check(results[i]) != FR_ERROR_VALUE) fail_at(HERE, "result %d was not refused", i);
}

TEST(views_that_do_not_fit_are_refused) {
    fr_array *a = floats(FR_SHAPE(4, 6));
    assert_refused(fr_reshape(a, FR_SHAPE(5, 5)), "reshape [4,6] [5,5]");
    assert_refused(fr_reshape(a, FR_SHAPE(-1, -1)), "reshape");
    assert_refused(fr_reshape(a, FR_SHAPE(-1, 5)), "reshape [4,6]");
    assert_refused(fr_reshape(a, FR_SHAPE(-2, -12)), "reshape");
    assert_refused(fr_reshape(floats(FR_SHAPE(0)), FR_SHAPE(-1, 0)), "reshape");
    assert_refused(fr_expand_dims(a, 3), "expand_dims 3");
    assert_refused(fr_squeeze(a, 1), "squeeze 1");
    assert_refused(fr_broadcast_to(a, FR_SHAPE(4, 7)), "[4,6] [4,7]");
    assert_refused(fr_broadcast_to(a, FR_SHAPE(6)), "[4,6] [6]");
    assert_refused(fr_permute_dims(a, FR_AXES(0, 0)), "permute_dims");
    assert_refused(fr_permute_dims(a, FR_AXES(0)), "permute_dims");
    assert_refused(fr_permute_dims(a, FR_AXES(0, INT64_C(1) << 32 | 1)), "permute_dims");
    assert_refused(fr_swapaxes(a, 0, -3), "swapaxes -3");
    assert_refused(fr_as_strided(a, FR_SHAPE(25), FR_INTS(1), 0), "as_strided");
    assert_refused(fr_as_strided(a, FR_SHAPE(2), FR_INTS(-1), 0), "as_strided");
    assert_refused(fr_as_strided(a, FR_NONE, FR_NONE, 24), "as_strided");
    assert_refused(fr_as_strided(a, FR_SHAPE(2, 2), FR_INTS(1), 0), "as_strided");
    assert_refused(fr_slice(a, FR_INTS(0), FR_INTS(2), FR_INTS(0)), "slice step");
    assert_refused(fr_slice(a, FR_INTS(0, 0), FR_INTS(2), FR_NONE), "slice");
    assert_refused(fr_slice(a, FR_INTS(0, 0, 0), FR_INTS(1, 1, 1), FR_NONE), "slice");
    assert_refused(fr_slice_axis(a, 2, 0, 1), "slice 2");
}

TEST(joins_that_do_not_fit_are_refused) {
    fr_array *a = floats(FR_SHAPE(4, 6)), *parts[5];
    assert_refused(fr_slice_update(a, floats(FR_SHAPE(5)), FR_INTS(0), FR_INTS(2), FR_NONE),
                   "[5] [2,6]");
    assert_refused(fr_concatenate((fr_array *[]){a, fr_transpose(a)}, 2, 0),
                   "concatenate [4,6] [6,4]");
    assert_refused(fr_concatenate((fr_array *[]){a, floats(FR_SHAPE(6))}, 2, 0), "concatenate");
    assert_refused(fr_concatenate(&a, 1, 2), "concatenate 2");
    assert_refused(fr_concatenate(&a, 0, 0), "concatenate");
    assert_refused(fr_pad(a, FR_INTS(0, -1), FR_INTS(0, 0), fr_int(0)), "pad");
    assert_refused(fr_pad(a, FR_INTS(1), FR_INTS(1), fr_int(0)), "pad");
    assert_refused(fr_pad(a, FR_INTS(1, 1), FR_INTS(1, 1), floats(FR_SHAPE(8))), "pad");
    fr_split(a, 5, 1, parts);
    for (int i = 0; i < 5; i++) assert_refused(parts[i], "split 5 6");
    fr_split_at(a, FR_INTS(1), 2, parts);
    for (int i = 0; i < 2; i++) assert_refused(parts[i], "split 2");
}

TEST(gathers_that_do_not_fit_are_refused) {
    fr_array *a = floats(FR_SHAPE(4, 6)), *index = fr_zeros(FR_SHAPE(3), FR_INT32);
    fr_array *unequal[] = {index, fr_zeros(FR_SHAPE(2), FR_INT32)}, *equal[] = {index, index};
    assert_refused(fr_take(a, floats(FR_SHAPE(3)), 0), "float32");
    assert_refused(fr_take(a, fr_zeros(FR_SHAPE(3), FR_BOOL), 0), "bool");
    assert_refused(fr_take(a, index, 2), "take 2");
    assert_refused(fr_gather(a, unequal, FR_AXES(0, 1), FR_SHAPE(1, 1)), "gather [3] [2]");
    assert_refused(fr_gather(a, equal, FR_AXES(0, 0), FR_SHAPE(1, 1)), "gather");
    assert_refused(fr_gather(a, &index, FR_AXES(0), FR_SHAPE(1)), "gather");
    assert_refused(fr_gather(a, &index, FR_AXES(0), FR_SHAPE(1, 7)), "gather 7");
    assert_refused(fr_gather(a, &index, FR_AXES(0), FR_SHAPE(-1, 6)), "gather");
}

TEST(reductions_and_products_that_do_not_fit_are_refused) {
    fr_array *a = floats(FR_SHAPE(4, 6)), *empty = floats(FR_SHAPE(3, 0));
    fr_array *whole = fr_ones(FR_SHAPE(2, 2), FR_INT32);
    assert_refused(fr_sum(a, FR_AXES(2), false), "sum 2");
    assert_refused(fr_mean(a, FR_AXES(1, -1), false), "mean");
    assert_refused(fr_max(empty, FR_AXES(1), false), "max empty");
    assert_refused(fr_argmin(empty, 1, false), "argmin empty");
    assert_refused(fr_argmax(fr_ones(FR_SHAPE(2), FR_COMPLEX64), 0, false), "argmax complex64");
    assert_refused(fr_softmax(fr_ones(FR_SHAPE(2), FR_COMPLEX64), FR_NONE), "softmax complex64");
    assert_refused(fr_argmax(floats(FR_SHAPE(INT64_C(1) << 33)), 0, false), "argmax");
    assert_refused(fr_matmul(a, a), "matmul [4,6]");
    assert_refused(fr_matmul(a, fr_float(2)), "matmul");
    assert_refused(fr_matmul(floats(FR_SHAPE(2, 4, 6)), floats(FR_SHAPE(3, 6, 4))), "matmul");
    assert_refused(fr_addmm(a, a, fr_transpose(a), 1, 1), "[4,6] [4,4]");
    assert_refused(fr_addmm(whole, whole, whole, 1, 1), "addmm int32");
}
