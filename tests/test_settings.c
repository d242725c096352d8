/* The environment variables. The library reads each once, so each case runs in a fresh process. */
#include "support/test.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool holds_with(const char *name, const char *value, bool (*check)(const char *value)) {
    pid_t child = fork();
    if (child == 0) {
        setenv("FERRULE_DEVICE", "cpu", 1);
        setenv(name, value, 1);
        fr_scope_open();
        _exit(check(value) ? 0 : 1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool fuses_unless_zero(const char *value) {
    fr_array *x = fr_from_data((float[]){1, 2}, FR_SHAPE(2), FR_FLOAT32);
    uint64_t expected = strcmp(value, "0") == 0 ? 3 : 1;
    return fr_eval(fr_add(fr_multiply(x, fr_sigmoid(x)), x)) == FR_OK &&
           fr_get_stats().kernels_launched == expected;
}

static bool every_op_names_it(const char *value) {
    return !fr_default_stream() && fr_eval(fr_add(fr_int(1), fr_int(2))) == FR_ERROR_DEVICE &&
           strstr(fr_last_error(), value);
}

static bool runs_there_or_says_why_not(const char *value) {
    if (fr_device_query(FR_CUDA, NULL) == FR_OK)
        return fr_stream_device(fr_default_stream()) == FR_CUDA;
    return every_op_names_it(value) && fr_set_default_device(FR_CPU) == FR_OK &&
           fr_eval(fr_add(fr_int(1), fr_int(2))) == FR_OK;
}

static void fusion_can_be_turned_off(void **state) {
    (void)state;
    assert_true(holds_with("FERRULE_FUSE", "0", fuses_unless_zero));
    assert_true(holds_with("FERRULE_FUSE", "1", fuses_unless_zero));
}

static void a_device_that_cannot_be_had_is_an_error(void **state) {
    (void)state;
    assert_true(holds_with("FERRULE_DEVICE", "abacus", every_op_names_it));
    assert_true(holds_with("FERRULE_DEVICE", "cuda", runs_there_or_says_why_not));
    assert_true(holds_with("FERRULE_CPU_ISA", "abacus", every_op_names_it));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fusion_can_be_turned_off),
                                       cmocka_unit_test(a_device_that_cannot_be_had_is_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
