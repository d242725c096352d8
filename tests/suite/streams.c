/* Devices, streams, asynchronous evaluation, threads and fork. */
#include "support/measure.h"
#include "support/step.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1 << 18 }; /* enough for the CPU to use its threads */

static fr_array *range(void) {
    return evaluated(fr_arange(0, N, 1, FR_INT32));
}

/* Whether `a` is range() + offset. It asserts nothing, so any thread may call it. */
static bool is_range_plus(fr_array *a, int64_t offset) {
    fr_scope scope = fr_scope_open();
    fr_array *expected = fr_arange((double)offset, (double)(offset + N), 1, FR_INT32);
    int64_t equal = 0;
    fr_status status = fr_item_int(fr_all(fr_equal(a, expected), FR_NONE, false), &equal);
    fr_scope_close(scope, NULL);
    return status == FR_OK && equal;
}

static void increment(fr_array **slot) {
    fr_scope scope = fr_scope_open();
    fr_assign(slot, fr_add(*slot, fr_int(1)));
    fr_scope_close(scope, NULL);
}

/* ---- Devices ---- */

TEST(each_device_is_described_or_says_why_it_is_missing) {
    const char *const names[] = {"cpu", "cuda", "opencl"};
    for (fr_device device = 0; device < FR_DEVICE_COUNT; device++) {
        fr_device_info info = {0};
        assert_string_equal(fr_device_name(device), names[device]);
        if (fr_device_query(device, &info) == FR_OK) {
            assert_true(strlen(info.description) > 0 && info.memory_bytes > 0);
            assert_int_equal(fr_stream_device(fr_device_stream(device)), device);
            continue;
        }
        assert_true(strlen(fr_last_error()) > 10);
        assert_fails(fr_set_default_device(device), FR_ERROR_DEVICE, "");
        assert_null(fr_device_stream(device));
        assert_null(fr_stream_new(device));
    }
    assert_int_equal(fr_stream_device(fr_default_stream()), device_under_test());
    assert_int_not_equal(fr_device_query(FR_DEVICE_COUNT, NULL), FR_OK);
    assert_int_not_equal(fr_set_default_device((fr_device)-1), FR_OK);
    assert_null(fr_stream_new(FR_DEVICE_COUNT));
}

/* ---- Streams ---- */

SAMPLED_TEST(arrays_move_between_streams_and_devices) {
    fr_stream *streams[] = {fr_default_stream(), fr_stream_new(FR_CPU),
                            fr_stream_new(device_under_test()), fr_device_stream(FR_CPU)};
    fr_array *state = fr_retain(range());
    for (int i = 0; i < 60; i++) {
        fr_set_default_stream(RNG_PICK(case_rng(), streams));
        increment(&state);
        if (rng_chance(case_rng(), 40)) assert_ok(fr_async_eval(&state, 1));
    }
    fr_set_default_stream(NULL);
    assert_ptr_equal(fr_default_stream(), streams[0]);
    assert_true(is_range_plus(state, 60));
    fr_release(state);
    fr_stream_free(streams[1]);
    fr_stream_free(streams[2]);
}

/* Each stream reads its own last step and the other's. In quadratic time and memory, this would
 * take minutes and tens of gigabytes. */
TEST(a_long_lazy_loop_runs_between_two_streams) {
    enum { STEPS = 50000 };
    fr_stream *first = fr_device_stream(FR_CPU), *second = fr_stream_new(FR_CPU);
    fr_scope scope = fr_scope_open();
    fr_set_default_stream(first);
    fr_array *x = fr_ones(FR_NONE, FR_INT32), *y = x;
    for (int i = 0; i < STEPS; i++) {
        fr_set_default_stream(second);
        y = fr_maximum(y, x);
        fr_set_default_stream(first);
        x = fr_add(x, fr_sign(y));
    }
    fr_set_default_stream(NULL);
    int64_t last = 0;
    assert_ok(fr_item_int(fr_scope_close(scope, x), &last));
    assert_int_equal(last, STEPS + 1);
    fr_stream_free(second);
}

TEST(a_strided_view_moves_between_devices) {
    fr_array *view =
        evaluated(fr_slice(fr_transpose(fr_square(random_array(FR_SHAPE(9, 7), FR_INT16, WILD))),
                           FR_INTS(5), FR_INTS(0), FR_INTS(-2)));
    assert_ok(fr_set_default_device(FR_CPU));
    fr_array *on_cpu = fr_transpose(assert_step(STEP(negative), view));
    fr_set_default_stream(NULL);
    assert_step(STEP(matmul), view, on_cpu);
}

TEST(arrays_outlive_their_stream) {
    fr_stream *stream = fr_stream_new(device_under_test());
    fr_set_default_stream(stream);
    fr_array *done = range(), *queued = fr_add(done, fr_int(1)), *lazy = fr_add(queued, fr_int(1));
    assert_ok(fr_async_eval(&queued, 1));
    fr_set_default_stream(NULL);
    fr_stream_free(stream);
    assert_true(is_range_plus(done, 0));
    assert_true(is_range_plus(queued, 1));
    assert_true(is_range_plus(lazy, 2));
}

/* ---- Asynchronous evaluation ---- */

SAMPLED_TEST(queued_steps_run_in_order) {
    fr_array *state = fr_retain(range()), *kept[5] = {0};
    for (int i = 1; i <= 100; i++) {
        increment(&state);
        assert_ok(fr_async_eval(&state, 1));
        if (i % 20 == 0) fr_assign(&kept[i / 20 - 1], state);
    }
    for (int i = 0; i < LENGTH(kept); i++) {
        assert_true(is_range_plus(kept[i], 20 * (i + 1)));
        fr_release(kept[i]);
    }
    fr_release(state);
}

/* Its operand is dropped at once, and fresh data would land in that buffer if it were free. */
TEST(queued_work_holds_its_buffers) {
    fr_array *results[30];
    int32_t *zeros = scratch(N * sizeof *zeros);
    for (int i = 0; i < LENGTH(results); i++) {
        fr_scope scope = fr_scope_open();
        fr_array *backward = fr_slice(range(), FR_INTS(-1), FR_INTS(INT64_MIN), FR_INTS(-1));
        results[i] = fr_scope_close(scope, fr_subtract(fr_int(N - 1 + i), backward));
        assert_ok(fr_async_eval(&results[i], 1));
        evaluated(fr_from_data(zeros, FR_SHAPE(N), FR_INT32));
    }
    for (int i = 0; i < LENGTH(results); i++) assert_true(is_range_plus(results[i], i));
}

/* One stream still reads a buffer when another becomes its only owner. */
TEST(a_buffer_is_not_overwritten_under_another_stream) {
    fr_stream *other = fr_stream_new(device_under_test());
    for (int i = 0; i < 20; i++) {
        fr_scope outer = fr_scope_open(), inner = fr_scope_open();
        fr_array *state = fr_retain(range());
        fr_set_default_stream(other);
        fr_array *reader = fr_max(fr_broadcast_to(state, FR_SHAPE(16, N)), FR_AXES(0), false);
        reader = fr_scope_close(inner, reader);
        assert_ok(fr_async_eval(&reader, 1));
        fr_set_default_stream(NULL);
        increment(&state);
        assert_true(is_range_plus(evaluated(state), 1));
        assert_true(is_range_plus(reader, 0));
        fr_release(state);
        fr_scope_close(outer, NULL);
    }
    fr_stream_free(other);
}

/* ---- Threads ---- */

enum { THREADS = 4, SHARED = 40 };

typedef struct worker {
    pthread_t thread;
    int index;
    fr_array **shared;
    bool passed;
} worker;

static void run_workers(void *(*work)(void *), fr_array **shared) {
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.index = i, .shared = shared, .passed = true};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) assert_true(workers[i].passed);
}

/* Half of the threads share the device's stream. With no scope open, results are released by hand.
 */
static void *use_shared_arrays(void *context) {
    worker *w = context;
    fr_stream *own =
        w->index % 2 ? fr_stream_new(w->index == 1 ? device_under_test() : FR_CPU) : NULL;
    fr_set_default_stream(own);
    rng r = {(uint64_t)w->index};
    for (int i = 0; i < SHARED; i++) {
        fr_array *offset = fr_int(w->index), *sum = fr_add(w->shared[i], offset);
        if (rng_chance(&r, 50))
            w->passed &= fr_async_eval(&w->shared[rng_below(&r, SHARED / 4) + i / 2], 1) == FR_OK;
        w->passed &= is_range_plus(sum, i + w->index);
        fr_release(offset);
        fr_release(sum);
    }
    fr_set_default_stream(NULL);
    if (own) fr_stream_free(own);
    return NULL;
}

SAMPLED_TEST(threads_share_lazy_arrays) {
    fr_array *shared[SHARED] = {range()};
    for (int i = 1; i < SHARED; i++) shared[i] = fr_add(shared[i - 1], fr_int(1));
    run_workers(use_shared_arrays, shared);
}

/* Each thread owns one reference to every array, and drops it as soon as it has recorded its op. So
 * which of them, if any, may overwrite the buffer is decided by a race. */
static void *race_for_buffers(void *context) {
    worker *w = context;
    fr_stream *own = w->index % 2 ? fr_stream_new(device_under_test()) : NULL;
    fr_set_default_stream(own);
    for (int i = 0; i < SHARED; i++) {
        fr_scope scope = fr_scope_open();
        fr_array *sum = fr_add(w->shared[i], fr_int(w->index + 1));
        fr_release(w->shared[i]);
        w->passed &= fr_eval(sum) == FR_OK && is_range_plus(sum, i + w->index + 1);
        fr_scope_close(scope, NULL);
    }
    fr_stream_free(own);
    return NULL;
}

TEST(threads_race_to_be_the_last_owner) {
    fr_array *shared[SHARED];
    fr_scope scope = fr_scope_open();
    for (int i = 0; i < SHARED; i++) {
        shared[i] = fr_add(range(), fr_int(i));
        if (i % 2) evaluated(shared[i]);
        if (i % 4 > 1) shared[i] = fr_squeeze(fr_expand_dims(shared[i], 0), 0);
        for (int k = 0; k < THREADS; k++) fr_retain(shared[i]);
    }
    fr_scope_close(scope, NULL);
    run_workers(race_for_buffers, shared);
}

static void *fail_in_own_way(void *context) {
    worker *w = context;
    for (int i = 0; i < 1000; i++) {
        fr_scope scope = fr_scope_open();
        fr_fail(FR_ERROR_IO, "%d", w->index);
        fr_array *error = fr_add(w->shared[0], fr_error_array());
        w->passed &= fr_eval(error) == FR_ERROR_IO && fr_last_error()[0] == '0' + w->index;
        fr_scope_close(scope, NULL);
    }
    return NULL;
}

TEST(each_thread_has_its_own_scopes_and_errors) {
    fr_array *shared = range();
    fr_fail(FR_ERROR_FORMAT, "mine");
    run_workers(fail_in_own_way, &shared);
    assert_string_equal(fr_last_error(), "mine");
}

/* ---- Fork ---- */

/* Whether a child can build on `a`, which is range() + 1. */
static bool child_computes(fr_array *a) {
    pid_t child = fork();
    if (child == 0) {
        alarm(60); /* only a hang reaches it */
        fr_array *next = fr_add(a, fr_int(1));
        _exit(fr_async_eval(&next, 1) == FR_OK && is_range_plus(next, 2) ? 0 : 1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void skip_unless_fork_works(void) {
    if (device_under_test() != FR_CPU) skip_because("GPU drivers do not survive fork");
    if (setting("FERRULE_TEST_QEMU", 0))
        skip_because("qemu-user aborts when a child starts threads");
}

TEST(a_forked_child_goes_on_computing) {
    skip_unless_fork_works();
    fr_array *queued = fr_add(range(), fr_int(1));
    assert_ok(fr_async_eval(&queued, 1));
    assert_true(child_computes(queued));
    assert_true(is_range_plus(queued, 1));
}

static atomic_bool keep_busy;

static void *stay_busy(void *a) {
    while (keep_busy) is_range_plus(a, 1);
    return NULL;
}

TEST(a_fork_may_come_while_another_thread_evaluates) {
    skip_unless_fork_works();
    fr_array *a = evaluated(fr_add(range(), fr_int(1)));
    pthread_t thread;
    keep_busy = true;
    assert_int_equal(pthread_create(&thread, NULL, stay_busy, a), 0);
    bool passed = true;
    for (int i = 0; i < 20 && passed; i++) passed = child_computes(a);
    keep_busy = false;
    pthread_join(thread, NULL);
    assert_true(passed);
}
