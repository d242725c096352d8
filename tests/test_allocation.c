/* Fails the library's first allocation, then its second, and so on, each time in a fresh process.
 * The result must be right, or a memory error after which the same work succeeds.
 *
 * This program's malloc and its kin come before the C library's, and spare every other caller. */
#include "support/test.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* These run before a sanitizer has started. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))
#define INTERPOSED EARLY __attribute__((visibility("default")))

static atomic_long countdown; /* to the allocation that fails; 0 once there is to be none */
static atomic_bool has_failed;
static bool stays_short; /* every later one fails too */

EARLY static bool must_fail(const void *caller) {
    Dl_info info;
    if (!countdown || !dladdr(caller, &info) || !strstr(info.dli_fname, "libferrule")) return false;
    if (--countdown > 0) return false;
    countdown = stays_short;
    errno = ENOMEM;
    has_failed = true;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
INTERPOSED void *malloc(size_t bytes) {
    static void *(*next)(size_t);
    if (!next) next = dlsym(RTLD_NEXT, "malloc");
    return must_fail(__builtin_return_address(0)) ? NULL : next(bytes);
}

INTERPOSED void *calloc(size_t count, size_t size) {
    static void *(*next)(size_t, size_t);
    if (!next) next = dlsym(RTLD_NEXT, "calloc");
    return must_fail(__builtin_return_address(0)) ? NULL : next(count, size);
}

INTERPOSED void *realloc(void *memory, size_t bytes) {
    static void *(*next)(void *, size_t);
    if (!next) next = dlsym(RTLD_NEXT, "realloc");
    return must_fail(__builtin_return_address(0)) ? NULL : next(memory, bytes);
}

INTERPOSED void *aligned_alloc(size_t alignment, size_t bytes) {
    static void *(*next)(size_t, size_t);
    if (!next) next = dlsym(RTLD_NEXT, "aligned_alloc");
    return must_fail(__builtin_return_address(0)) ? NULL : next(alignment, bytes);
}

INTERPOSED int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    static int (*next)(void **, size_t, size_t);
    if (!next) next = dlsym(RTLD_NEXT, "posix_memalign");
    if (must_fail(__builtin_return_address(0))) return ENOMEM;
    return next(memory, alignment, bytes);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* ---- Work that reaches each kind of kernel, and gives one whole number ---- */

enum { N = 48 };

static fr_status read_zeros(void *context, size_t offset, size_t bytes, void *destination) {
    (void)context, (void)offset;
    memset(destination, 0, bytes);
    return FR_OK;
}

static fr_array *record_work(bool async) {
    static const int32_t picks[] = {3, -1, 7};
    fr_scope scope = fr_scope_open();
    fr_array *grid = fr_reshape(fr_arange(0, N * N, 1, FR_FLOAT32), FR_SHAPE(N, N));
    fr_array *state = fr_remainder(grid, fr_int(5));
    if (async)
        fr_async_eval(&state, 1);
    else
        fr_eval(state);
    fr_array *zeros = fr_lazy_load((fr_source){.read = read_zeros}, FR_SHAPE(N), FR_FLOAT32);
    state = fr_slice_update(fr_add(state, fr_int(1)), zeros, FR_INTS(2), FR_INTS(3), FR_NONE);
    fr_array *half = fr_astype(state, FR_BFLOAT16);
    fr_array *rows = fr_take(state, fr_from_data(picks, FR_SHAPE(3), FR_INT32), 0);
    fr_array *parts[] = {fr_matmul(half, fr_transpose(half)), fr_matmul(rows, state),
                         fr_subtract(rows, fr_max(rows, FR_AXES(1), true)),
                         fr_sum(state, FR_AXES(0), true)};
    fr_array *all = fr_concatenate(parts, LENGTH(parts), 0);
    return fr_scope_close(scope, fr_sum(fr_depends(all, &zeros, 1), FR_NONE, false));
}

enum { SURVIVED = 0, FINISHED_FIRST = 10, WRONG };

static int complain(const char *what) {
    printf("%s (%s)\n", what, fr_last_error());
    return WRONG;
}

static int work_while_short(bool async) {
    uint64_t active = fr_get_stats().active_bytes;
    fr_scope scope = fr_scope_open();
    fr_array *result = record_work(async);
    int64_t value = 0, expected = 0;
    if (async) fr_async_eval(&result, 1);
    fr_status status = fr_item_int(result, &value);
    countdown = 0;

    if (status != FR_OK && (status != FR_ERROR_MEMORY || !has_failed))
        return complain("not a memory error");
    /* An op that could not be recorded stays an error. So may work that was already queued. */
    bool can_retry = fr_check(result) == FR_OK;
    if (can_retry && fr_item_int(result, &value) != FR_OK) return complain("the retry failed");
    if (fr_item_int(record_work(false), &expected) != FR_OK) return complain("later work failed");
    if (can_retry && value != expected) return complain("a wrong result");
    fr_scope_close(scope, NULL);
    fr_synchronize(NULL);
    if (fr_get_stats().active_bytes > active) return complain("buffers have leaked");
    return has_failed ? SURVIVED : FINISHED_FIRST;
}

static void fail_each_allocation(bool async, bool for_good) {
    for (long nth = 1;; nth++) {
        pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0) {
            signal(SIGSEGV, SIG_DFL); /* cmocka would go on to the next case */
            alarm(60);
            stays_short = for_good;
            countdown = nth;
            exit(work_while_short(async));
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        if (WIFEXITED(status) && WEXITSTATUS(status) == FINISHED_FIRST) {
            assert_true(nth > 50);
            return;
        }
        if (status != 0) fail_at(HERE, "allocation %ld failed: wait status %#x", nth, status);
    }
}

TEST(any_one_allocation_may_fail) {
    fail_each_allocation(false, false);
}

TEST(memory_may_run_out_at_any_point) {
    fail_each_allocation(false, true);
}

TEST(queued_work_survives_it_too) {
    fail_each_allocation(true, false);
    fail_each_allocation(true, true);
}
