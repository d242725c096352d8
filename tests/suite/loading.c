/* Lazy loads, and arrays that depend on others. */
#include "support/measure.h"
#include "support/step.h"

#include <stdatomic.h>

/* A file of the int32 values 0, 1, 2 and so on. */
typedef struct counting_file {
    atomic_size_t bytes_read;
    atomic_int releases;
    atomic_bool broken;
    size_t good_bytes; /* that can be read while it is broken */
} counting_file;

static fr_status read_counting(void *context, size_t offset, size_t bytes, void *destination) {
    counting_file *file = context;
    if (file->broken && offset + bytes > file->good_bytes)
        return fr_fail(FR_ERROR_IO, "weights.bin is truncated");
    for (size_t i = offset; i < offset + bytes; i++)
        ((uint8_t *)destination)[i - offset] = (uint8_t)(i / 4 >> i % 4 * 8);
    file->bytes_read += bytes;
    return FR_OK;
}

static void release_counting(void *context) {
    ((counting_file *)context)->releases++;
}

static fr_array *load(counting_file *file, int64_t length) {
    return fr_lazy_load((fr_source){read_counting, release_counting, file}, FR_SHAPE(length),
                        FR_INT32);
}

static bool counts_up(fr_array *a) {
    fr_array *expected = fr_arange(0, (double)fr_size(a), 1, FR_INT32);
    return int_item(fr_all(fr_equal(a, expected), FR_NONE, false));
}

SAMPLED_TEST(a_source_is_read_once_and_only_when_needed) {
    counting_file *file = scratch(sizeof *file);
    fr_scope scope = fr_scope_open();
    fr_array *a = load(file, 1000), *doubled = fr_add(a, a);
    assert_int_equal(file->bytes_read, 0);
    assert_int_equal(int_item(fr_max(doubled, FR_NONE, false)), 1998);
    assert_true(counts_up(a));
    assert_int_equal(file->bytes_read, 4000);
    fr_scope_close(scope, NULL);
    assert_int_equal(file->releases, 1);
}

TEST(a_source_is_released_even_if_it_is_never_read) {
    counting_file *file = scratch(sizeof *file);
    fr_scope scope = fr_scope_open();
    load(file, 10);
    evaluated(load(file, 0));
    assert_refused(load(file, -1), "");
    fr_scope_close(scope, NULL);
    assert_int_equal(file->releases, 3);
    assert_int_equal(file->bytes_read, 0);
}

TEST(a_failed_load_can_be_tried_again) {
    const int64_t lengths[] = {5, 9000001}; /* the second is read in pieces, on several threads */
    for (int i = 0; i < LENGTH(lengths); i++) {
        counting_file *file = scratch(sizeof *file);
        file->broken = true;
        file->good_bytes = (size_t)lengths[i] * 4 - 1;
        fr_array *a = load(file, lengths[i]), *same = fr_abs(fr_negative(a));
        assert_fails(fr_eval(same), FR_ERROR_IO, "weights.bin truncated");
        assert_fails(fr_eval(a), FR_ERROR_IO, "weights.bin truncated");
        assert_int_equal(file->releases, 0);
        file->broken = false;
        assert_true(counts_up(same));
    }
}

TEST(a_failed_load_overwrites_no_input) {
    counting_file *file = scratch(sizeof *file);
    file->broken = true;
    fr_scope scope = fr_scope_open();
    fr_array *state = evaluated(fr_arange(-1, 4095, 1, FR_INT32));
    fr_array *next = fr_scope_close(scope, fr_add(state, fr_int(1))); /* may take over its buffer */
    fr_array *both[] = {next, fr_add(fr_max(next, FR_NONE, false), load(file, 7))};
    for (int i = 0; i < 3; i++) assert_fails(fr_eval_all(both, 2), FR_ERROR_IO, "truncated");
    file->broken = false;
    assert_ok(fr_eval_all(both, 2));
    assert_true(counts_up(next));
    assert_true(counts_up(fr_subtract(both[1], fr_int(4095))));
}

TEST(depends_evaluates_its_dependencies) {
    counting_file *file = scratch(sizeof *file);
    fr_array *x = random_array(FR_SHAPE(100), FR_FLOAT32, SMOOTH);
    fr_array *others[] = {fr_exp(x), load(file, 10), fr_sum(x, FR_NONE, false)};
    fr_array *result = fr_negative(fr_depends(fr_negative(x), others, LENGTH(others)));
    assert_int_equal(file->bytes_read, 0);
    assert_identical(result, x);
    assert_int_equal(file->bytes_read, 40);
    assert_int_equal(cost_of_all(others, LENGTH(others)).kernels_launched, 0);
}

TEST(depends_fails_with_its_dependencies) {
    counting_file *file = scratch(sizeof *file);
    file->broken = true;
    fr_array *loaded = load(file, 10), *result = fr_depends(fr_int(3), &loaded, 1);
    assert_fails(fr_eval(result), FR_ERROR_IO, "truncated");
    file->broken = false;
    assert_int_equal(int_item(result), 3);
}
