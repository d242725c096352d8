/* Test cases over cmocka. A case registers itself, is named <file>.<function>, and runs on the
 * device that FERRULE_DEVICE names, in a scope of its own. It fails if it leaves a buffer behind.
 *
 *     TEST(adds_scalars) {
 *         assert_ok(fr_eval(fr_add(fr_int(1), fr_int(2))));
 *     }
 */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include "support/rng.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ferrule/ferrule.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum {
    IN_SAMPLE = 1,   /* also runs under --sample, where kernels are slow to compile or to run */
    EVERY_SHARD = 2, /* runs in every shard, and divides its work by is_my_turn() */
};

typedef struct test_case {
    const char *file, *function;
    void (*run)(void);
    int flags;
} test_case;

void register_case(test_case c);

#define TEST_WITH(function, flags)                                                                 \
    static void function(void);                                                                    \
    __attribute__((constructor)) static void register_##function(void) {                           \
        register_case((test_case){__FILE__, #function, function, flags});                          \
    }                                                                                              \
    static void function(void)
#define TEST(function) TEST_WITH(function, 0)
#define SAMPLED_TEST(function) TEST_WITH(function, IN_SAMPLE)

/* Parses the command line and runs the cases that it picks. Returns the exit status. */
int run_cases(int argc, char **argv);

/* ---- The run that a case is part of ---- */

fr_device device_under_test(void);
bool is_sample(void);

/* Whether this shard takes item `index` of an EVERY_SHARD case. */
bool is_my_turn(uint64_t index);

/* The number in an environment variable, or `fallback` if it is not set. */
uint64_t setting(const char *name, uint64_t fallback);

/* A generator that starts afresh in each case, from FERRULE_TEST_SEED. */
rng *case_rng(void);

/* Zeroed memory that lasts until the case ends. For the case's own thread. */
void *scratch(size_t bytes);

/* Frees `memory`, which came from scratch(), and all that came after it. */
void scratch_release(const void *memory);

/* Text, in scratch() memory. */
const char *formatted(const char *format, ...) FR_PRINTF(1);
const char *ints_text(fr_ints ints);

/* ---- Verdicts, for the case's own thread ---- */

_Noreturn void skip_because(const char *format, ...) FR_PRINTF(1);

typedef struct place {
    const char *file;
    int line;
} place;

#define HERE ((place){__FILE__, __LINE__})

_Noreturn void fail_at(place at, const char *format, ...) FR_PRINTF(2);
void check_status(place at, fr_status actual, fr_status expected, const char *words);

#define assert_ok(status) check_status(HERE, status, FR_OK, "")

/* The call fails with `expected`, and its message holds each of the space-separated `words`. */
#define assert_fails(status, expected, words) check_status(HERE, status, expected, words)

/* The op was refused when it was recorded. */
#define assert_refused(array, words) assert_fails(fr_check(array), FR_ERROR_VALUE, words)

#endif
