/* Who owns an array, seen through the buffers that are in use. */
#include "support/measure.h"
#include "support/tensor.h"

enum { BLOCK = 1 << 16 };

static fr_array *block(void) {
    return evaluated(fr_from_data(scratch(BLOCK), FR_SHAPE(BLOCK), FR_UINT8));
}

static uint64_t blocks_since(fr_stats before) {
    return (fr_get_stats().active_bytes - before.active_bytes) / BLOCK;
}

TEST(a_scope_frees_all_but_what_it_keeps) {
    fr_stats before = fr_get_stats();
    fr_scope outer = fr_scope_open(), inner = fr_scope_open();
    block();
    fr_array *kept = block();
    block();
    assert_int_equal(blocks_since(before), 3);
    assert_ptr_equal(fr_scope_close(inner, kept), kept);
    assert_int_equal(blocks_since(before), 1);
    assert_null(fr_scope_close(outer, NULL));
    assert_int_equal(blocks_since(before), 0);
}

TEST(closing_a_scope_closes_those_inside_it) {
    fr_stats before = fr_get_stats();
    fr_scope outer = fr_scope_open();
    fr_array *last = NULL;
    for (int i = 0; i < 100; i++) {
        fr_scope_open();
        last = block();
    }
    last = fr_scope_close(outer, last);
    assert_int_equal(blocks_since(before), 1);
    assert_int_equal(int_item(fr_sum(last, FR_NONE, false)), 0);
}

TEST(a_scope_can_keep_an_array_from_outside) {
    fr_array *outside = array_of(FR_SHAPE(2), FR_INT32, VALUES(1, 2));
    fr_scope outer = fr_scope_open();
    fr_scope_close(fr_scope_open(), outside);
    fr_scope_close(outer, NULL);
    assert_values(outside, FR_SHAPE(2), FR_INT32, VALUES(1, 2));
}

TEST(a_retained_array_outlives_its_scope) {
    fr_stats before = fr_get_stats();
    fr_scope scope = fr_scope_open();
    fr_array *a = fr_retain(block());
    fr_scope_close(scope, NULL);
    assert_int_equal(blocks_since(before), 1);
    fr_release(a);
    assert_int_equal(blocks_since(before), 0);
    fr_release(NULL);
}

TEST(a_slot_holds_one_value) {
    fr_stats before = fr_get_stats();
    fr_array *slot = NULL;
    for (int i = 0; i < 3; i++) {
        fr_scope scope = fr_scope_open();
        fr_assign(&slot, block());
        fr_scope_close(scope, NULL);
        fr_assign(&slot, slot);
        assert_int_equal(blocks_since(before), 1);
    }
    fr_assign(&slot, NULL);
    assert_null(slot);
    assert_int_equal(blocks_since(before), 0);
}

TEST(a_result_holds_its_operands_until_it_is_evaluated) {
    fr_stats before = fr_get_stats();
    fr_scope scope = fr_scope_open();
    fr_array *total = fr_scope_close(scope, fr_sum(fr_add(block(), block()), FR_NONE, false));
    assert_int_equal(blocks_since(before), 2);
    assert_int_equal(int_item(total), 0);
    assert_int_equal(blocks_since(before), 0);
}

/* Ops that change nothing may hand back their operand, but must still hand over a reference. */
TEST(an_op_that_changes_nothing_still_gives_a_reference) {
    fr_array *a = array_of(FR_SHAPE(2), FR_INT32, VALUES(1, 2));
    fr_scope scope = fr_scope_open();
    fr_array *same[] = {fr_astype(a, FR_INT32),
                        fr_reshape(a, FR_SHAPE(2)),
                        fr_broadcast_to(a, FR_SHAPE(2)),
                        fr_transpose(a),
                        fr_slice_axis(a, 0, 0, 2),
                        fr_floor(a),
                        fr_concatenate(&a, 1, 0),
                        fr_depends(a, NULL, 0),
                        fr_pad(a, FR_INTS(0), FR_INTS(0), fr_int(0))};
    for (int i = 0; i < LENGTH(same); i++) assert_identical(same[i], a);
    fr_scope_close(scope, NULL);
    assert_values(a, FR_SHAPE(2), FR_INT32, VALUES(1, 2));
}

TEST(peak_and_cached_memory_are_counted) {
    fr_clear_cache();
    fr_reset_peak_memory();
    fr_stats before = fr_get_stats();
    assert_int_equal(before.peak_bytes, before.active_bytes);
    assert_int_equal(before.cached_bytes, 0);
    for (int i = 0; i < 10; i++) {
        fr_scope scope = fr_scope_open();
        evaluated(fr_arange(0, BLOCK, 1, FR_INT32));
        fr_scope_close(scope, NULL);
    }
    fr_stats after = stats_since(before);
    assert_in_range(after.peak_bytes - before.active_bytes, 4 * BLOCK, 5 * BLOCK);
    assert_in_range(after.cached_bytes, 4 * BLOCK, 5 * BLOCK);
    assert_int_equal(after.allocations, 1);
    fr_clear_cache();
    assert_int_equal(fr_get_stats().cached_bytes, 0);
}
