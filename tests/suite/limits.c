/* Graphs, arrays and caches at their extremes. */
#include "support/measure.h"
#include "support/step.h"

#include <pthread.h>

/* ---- Deep graphs, on a stack too small for any walk that recurses ---- */

enum { DEPTH = 1000000, SMALL_STACK = 512 << 10 };

typedef struct chain {
    bool of_views, evaluate;
    fr_status status;
    int64_t last;
} chain;

static void *build_chain(void *context) {
    chain *c = context;
    fr_scope scope = fr_scope_open();
    fr_array *one = fr_ones(FR_SHAPE(2, 2), FR_INT32);
    fr_array *y = fr_from_data((int32_t[]){0, 0, 0, 0}, FR_SHAPE(2, 2), FR_INT32);
    for (int i = 0; i < DEPTH; i++) y = c->of_views && i % 1000 ? fr_transpose(y) : fr_add(y, one);
    y = fr_scope_close(scope, fr_max(y, FR_NONE, false));
    c->status = c->evaluate ? fr_item_int(y, &c->last) : fr_check(y);
    fr_release(y);
    return NULL;
}

static int64_t run_chain(chain c) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    assert_int_equal(pthread_create(&thread, &attributes, build_chain, &c), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_int_equal(c.status, FR_OK);
    return c.last;
}

TEST(a_million_nodes_deep_are_freed) {
    run_chain((chain){.evaluate = false});
}

TEST(a_million_nodes_deep_are_evaluated) {
    assert_int_equal(run_chain((chain){.evaluate = true}), DEPTH);
}

TEST(a_million_views_deep_are_evaluated) {
    assert_int_equal(run_chain((chain){.of_views = true, .evaluate = true}), DEPTH / 1000);
}

/* ---- Past 2^31 ---- */

static const int64_t past_31_bits = (INT64_C(1) << 31) + 5;

SAMPLED_TEST(views_reach_past_31_bits) {
    fr_array *range = fr_arange(0, 0x1p40, 1, FR_INT64);
    assert_values(fr_slice(range, FR_INTS(-1), FR_INTS(0), FR_INTS(-(INT64_C(1) << 39))),
                  FR_SHAPE(2), FR_INT64, VALUES(0x1p40 - 1, 0x1p39 - 1));
    fr_array *row = array_of(FR_SHAPE(3), FR_UINT8, VALUES(7, 8, 9));
    fr_array *tall = fr_add(fr_broadcast_to(row, FR_SHAPE(past_31_bits, 3)), fr_int(1));
    assert_int_equal(fr_size(tall), 3 * past_31_bits);
    assert_values(fr_slice_axis(tall, 0, -1, INT64_MAX), FR_SHAPE(1, 3), FR_UINT8,
                  VALUES(8, 9, 10));
}

TEST(reductions_count_past_31_bits) {
    fr_array *one = array_of(FR_NONE, FR_UINT32, VALUES(1));
    assert_int_equal(int_item(fr_sum(fr_broadcast_to(one, FR_SHAPE(past_31_bits)), FR_NONE, false)),
                     past_31_bits);
    assert_int_equal(
        int_item(fr_argmax(fr_arange(0, (double)past_31_bits, 1, FR_UINT32), 0, false)),
        past_31_bits - 1);
}

TEST(a_buffer_holds_more_than_31_bits_of_elements) {
    enum { ROWS = 2051, COLUMNS = 1 << 20 };
    fr_array *column = random_array(FR_SHAPE(ROWS, 1), FR_UINT8, WILD);
    fr_array *row = random_array(FR_SHAPE(COLUMNS), FR_UINT8, WILD), *sum = fr_add(column, row);
    fr_status status = fr_eval(sum);
    if (status == FR_ERROR_MEMORY) skip_because("%s", fr_last_error());
    assert_ok(status);
    fr_array *picks = array_of(FR_SHAPE(2), FR_INT32, VALUES(2048, -1));
    fr_array *differs =
        fr_not_equal(fr_take(sum, picks, 0), fr_add(fr_take(column, picks, 0), row));
    assert_false(int_item(fr_any(differs, FR_NONE, false)));
    assert_identical(fr_slice_axis(sum, 1, -1, COLUMNS),
                     fr_add(column, fr_slice_axis(row, 0, -1, COLUMNS)));
}

/* ---- Memory ---- */

SAMPLED_TEST(out_of_memory_is_an_error_that_harms_nothing) {
    fr_device_info info;
    assert_ok(fr_device_query(device_under_test(), &info));
    fr_scope scope = fr_scope_open();
    fr_array *state = evaluated(fr_arange(0, 1 << 16, 1, FR_INT32));
    fr_array *next = fr_scope_close(scope, fr_add(state, fr_int(1))); /* may take over its buffer */
    fr_array *vast =
        fr_add(fr_max(next, FR_NONE, false), fr_arange(0, (double)info.memory_bytes, 1, FR_INT64));
    for (int i = 0; i < 3; i++)
        assert_fails(fr_eval_all((fr_array *[]){next, vast}, 2), FR_ERROR_MEMORY, "memory");
    assert_fails(fr_async_eval(&vast, 1), FR_ERROR_MEMORY, "memory");
    assert_ok(fr_check(vast));
    assert_int_equal(int_item(fr_min(next, FR_NONE, false)), 1);
    assert_int_equal(int_item(fr_slice_axis(vast, 0, 5, 6)), (1 << 16) + 5);
}

TEST(idle_buffers_of_ever_new_sizes_do_not_pile_up) {
    fr_clear_cache();
    fr_reset_peak_memory();
    uint64_t largest = 0;
    for (int64_t length = 1 << 16; length < 1 << 24; length += length / 32) {
        fr_scope scope = fr_scope_open();
        largest = fr_nbytes(evaluated(fr_arange(0, (double)length, 1, FR_INT32)));
        fr_scope_close(scope, NULL);
    }
    assert_in_range(fr_get_stats().cached_bytes, 0,
                    16 * largest); /* all of them would be 33 times */
    fr_clear_cache();
}

/* The bits of `pattern` pick the ops, so that each pattern is a structure of its own. */
static uint64_t plans_for(fr_array *x, int pattern) {
    fr_scope scope = fr_scope_open();
    fr_array *parts[16];
    for (int i = 0; i < LENGTH(parts); i++) parts[i] = pattern >> i & 1 ? fr_negative(x) : x;
    uint64_t plans = cost_of(fr_concatenate(parts, LENGTH(parts), 0)).plans_built;
    fr_scope_close(scope, NULL);
    return plans;
}

TEST(old_plans_are_forgotten) {
    if (device_under_test() != FR_CPU) skip_because("plans are kept in the same way on any device");
    fr_array *x = evaluated(random_array(FR_SHAPE(4), FR_INT32, SMOOTH));
    assert_int_equal(plans_for(x, 1), 1);
    assert_int_equal(plans_for(x, 1), 0);
    for (int pattern = 2; pattern < 5000; pattern++) plans_for(x, pattern);
    assert_int_equal(plans_for(x, 1), 1);
}
