/* The ops that are composed of others, given arguments that rarely fit. tests/core checks their
 * values against NumPy; here the sanitizers watch their index arithmetic. */
#include "support/rng.h"
#include "support/test.h"

typedef struct arguments {
    fr_array *a, *b;
    int64_t i, j;
    int axis, other_axis;
    fr_ints ints, other_ints;
    fr_dtype dtype;
} arguments;

enum { MOST_RESULTS = 64 };

/* Fills `results` with those of the ops that take `a`, and gives their number. */
static int apply_all(arguments v, fr_array **results) {
    fr_array *a = v.a, *b = v.b, *key = fr_random_key(0), *pair[] = {a, b};
    fr_key range = {FR_KEY_SLICE, v.i, v.j, v.axis, NULL};
    fr_array *all[] = {
        fr_flatten(a, v.axis, v.other_axis),
        fr_unflatten(a, v.axis, v.ints),
        fr_moveaxis(a, v.axis, v.other_axis),
        fr_matrix_transpose(a),
        fr_flip(a, v.ints),
        fr_stack(pair, 2, v.axis),
        fr_tile(a, v.ints),
        fr_repeat(a, v.i, v.axis),
        fr_roll(a, v.ints, v.other_ints),
        fr_extend(a, v.ints, v.other_ints, (fr_border)(v.dtype % 4)),
        fr_diagonal(a, v.i, v.axis, v.other_axis),
        fr_diag(a, v.i),
        fr_tril(a, v.i),
        fr_triu(a, v.i),
        fr_take_along_axis(a, b, v.axis),
        fr_clip(a, b, NULL),
        fr_reciprocal(a),
        fr_degrees(a),
        fr_trunc(a),
        fr_round_to(a, v.axis),
        fr_nan_to_num(a, 0, 1, 2),
        fr_diff(a, v.i, v.axis),
        fr_isinf(a),
        fr_isfinite(a),
        fr_isposinf(a),
        fr_allclose(a, b, 0, 0, true),
        fr_array_equal(a, b, false),
        fr_std(a, v.ints, false, v.i),
        fr_count_nonzero(a, v.ints, true),
        fr_inner(a, b),
        fr_outer(a, b),
        fr_kron(a, b),
        fr_tensordot(a, b, v.ints, v.other_ints),
        fr_einsum("...i,...", pair, 2),
        fr_einsum("ii...,j...->j", pair, 2),
        fr_gather_mm(a, a, b, NULL),
        fr_rms_norm(a, b, 1),
        fr_layer_norm(a, NULL, NULL, 1),
        fr_rope(a, v.i, (fr_rope_options){.traditional = v.j & 1}),
        fr_rope(a, 2, (fr_rope_options){.offset = b}),
        fr_attention(a, a, a, 1, (fr_attention_options){.causal = true, .window = v.i}),
        fr_attention(a, a, a, 1, (fr_attention_options){.mask = b}),
        fr_index(a, FR_KEYS(range, FR_NEW_AXIS, FR_AT(v.j))),
        fr_index(a, FR_KEYS(FR_ELLIPSIS, FR_PICK(b))),
        fr_index_assign(a, FR_KEYS(FR_ELLIPSIS, range), b),
        fr_index_assign(a, FR_KEYS(FR_PICK(b)), a),
        fr_random_bernoulli(key, a, v.ints),
        fr_random_between(key, a, b, v.ints, v.dtype),
        fr_random_integers(key, a, b, v.ints, v.dtype),
        fr_random_truncated_normal(key, a, b, v.ints, v.dtype),
        fr_random_categorical_shaped(key, a, v.axis, v.ints),
    };
    for (int i = 0; i < LENGTH(all); i++) results[i] = all[i];
    return LENGTH(all);
}

TEST(the_first_cause_passes_through) {
    fr_fail(FR_ERROR_IO, "first-cause");
    fr_array *bad[] = {fr_error_array(), NULL}, *results[MOST_RESULTS];
    for (int null = 0; null <= 1; null++) {
        int count = apply_all((arguments){.a = bad[null], .b = fr_int(0)}, results);
        for (int i = 0; i < count; i++)
            assert_fails(fr_check(results[i]), null ? FR_ERROR_VALUE : FR_ERROR_IO,
                         null ? "NULL" : "first-cause");
    }
}

static int64_t odd_integer(rng *r) {
    static const int64_t extremes[] = {INT64_MIN, INT32_MIN, INT32_MAX, (int64_t)1 << 40,
                                       INT64_MAX};
    return rng_below(r, 8) ? (int64_t)rng_below(r, 6) - 2
                           : extremes[rng_below(r, LENGTH(extremes))];
}

static int odd_axis(rng *r) {
    int64_t axis = odd_integer(r);
    return axis < INT32_MIN ? INT32_MIN : axis > INT32_MAX ? INT32_MAX : (int)axis;
}

static fr_ints odd_ints(rng *r, int64_t *room) {
    fr_ints ints = {room, (int)rng_below(r, 4)};
    for (int i = 0; i < ints.count; i++) room[i] = odd_integer(r);
    return rng_below(r, 6) ? ints : FR_NONE;
}

static fr_array *odd_array(rng *r) {
    int64_t lengths[FR_MAX_RANK];
    bool is_deep = rng_below(r, 10) == 0;
    fr_ints shape = {lengths, is_deep ? FR_MAX_RANK : (int)rng_below(r, 5)};
    for (int i = 0; i < shape.count; i++)
        lengths[i] = is_deep ? 1 + (i % 5 == 0) : (int64_t)rng_below(r, 4);
    return fr_ones(shape, (fr_dtype)rng_below(r, FR_DTYPE_COUNT));
}

TEST(odd_arguments_give_a_result_or_name_their_fault) {
    /* Ops record the same on every device, and a GPU would compile thousands of kernels. */
    fr_stream *before = fr_set_default_stream(fr_device_stream(FR_CPU));
    rng r = {1};
    int evaluated[MOST_RESULTS] = {0}, count = 0;
    for (int trial = 0; trial < 1500; trial++) {
        fr_scope scope = fr_scope_open();
        int64_t room[2][4];
        arguments v = {.a = odd_array(&r)};
        v.b = rng_below(&r, 2) ? odd_array(&r)
                               : fr_zeros(fr_shape(v.a), (fr_dtype)rng_below(&r, FR_DTYPE_COUNT));
        v.i = odd_integer(&r);
        v.j = odd_integer(&r);
        v.axis = odd_axis(&r);
        v.other_axis = odd_axis(&r);
        v.ints = odd_ints(&r, room[0]);
        v.other_ints = odd_ints(&r, room[1]);
        v.dtype = (fr_dtype)rng_below(&r, FR_DTYPE_COUNT + 1);
        fr_array *results[MOST_RESULTS];
        count = apply_all(v, results);
        for (int i = 0; i < count; i++) {
            fr_status status = fr_size(results[i]) > 10000 ? FR_OK : fr_eval(results[i]);
            evaluated[i] += status == FR_OK;
            if (status != FR_OK && status != FR_ERROR_VALUE && status != FR_ERROR_INDEX)
                fail_at(HERE, "trial %d, op %d: %s", trial, i, fr_last_error());
        }
        fr_scope_close(scope, NULL);
    }
    fr_set_default_stream(before);
    for (int i = 0; i < count; i++)
        if (!evaluated[i]) fail_at(HERE, "op %d never had arguments that fit", i);
}
