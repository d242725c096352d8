/* The CUDA back end with the real compiler and a mock driver, so it runs without a GPU: every
 * variant compiles, and graphs are built and patched when they should be. No values are checked. */
#include "formulas.h"
#include "mock_driver.h"
#include "support/measure.h"

#include <stdio.h>
#include <string.h>

static void use_the_mock(void) {
    assert_ok(fr_set_default_device(FR_CUDA));
    mock_seen = (mock_counts){0};
}

TEST(every_variant_compiles) {
    use_the_mock();
    for (const formula *f = formulas; f < formulas + formula_count; f++) {
        int before = mock_seen.launches;
        if (fr_eval(f->apply(operand(f, f->x), operand(f, f->y))) != FR_OK)
            fail_at(HERE, "%s: %s", f->name, fr_last_error());
        assert_true(mock_seen.launches > before);
    }
}

enum { LAYERS = 6 };

/* A kernel a layer, of which only the last has `scale`. */
static void run_layers(fr_array *w, fr_array *x, double scale) {
    fr_scope scope = fr_scope_open();
    for (int i = 0; i < LAYERS; i++) x = fr_matmul(w, x);
    assert_ok(fr_eval(fr_multiply(x, fr_float(scale))));
    fr_scope_close(scope, NULL);
}

TEST(a_plan_earns_its_graph_and_is_patched_where_it_changes) {
    use_the_mock();
    fr_array *w = random_array(FR_SHAPE(64, 64), FR_FLOAT32, COARSE);
    fr_array *x = random_array(FR_SHAPE(64), FR_FLOAT32, COARSE);
    run_layers(w, x, 2);
    assert_int_equal(mock_seen.graphs, 0);
    assert_int_equal(mock_seen.launches, LAYERS);
    assert_int_equal(mock_seen.early_launches, LAYERS - 1);
    for (int i = 0; i < 3; i++) run_layers(w, x, 2);
    assert_int_equal(mock_seen.graphs, 1);

    mock_seen = (mock_counts){0};
    run_layers(w, x, 3);
    assert_memory_equal(&mock_seen, &((mock_counts){.patches = 1, .replays = 1}), sizeof mock_seen);
}

TEST(a_run_that_stops_part_way_is_not_run_again) {
    use_the_mock();
    fr_array *w = random_array(FR_SHAPE(32, 32), FR_FLOAT32, COARSE);
    fr_array *y = fr_matmul(w, fr_matmul(w, random_array(FR_SHAPE(32), FR_FLOAT32, COARSE)));
    mock_failing_launch = 2;
    for (int i = 0; i < 2; i++) assert_fails(fr_eval(y), FR_ERROR_MEMORY, "cuLaunchKernelEx");
    mock_failing_launch = -1;
    assert_int_equal(mock_seen.launches, 2);
}

TEST(attention_over_a_growing_cache_compiles_nothing) {
    use_the_mock();
    fr_array *cache = random_array(FR_SHAPE(8, 2048, 64), FR_BFLOAT16, COARSE);
    fr_array *queries = random_array(FR_SHAPE(8, 4, 64), FR_BFLOAT16, COARSE);
    for (int length = 9; length < 2048; length++) {
        fr_scope scope = fr_scope_open();
        fr_array *seen = fr_slice_axis(cache, 1, 0, length);
        fr_array *weights = fr_softmax(fr_matmul(queries, fr_swapaxes(seen, 1, 2)), FR_AXES(-1));
        fr_stats cost = cost_of(fr_matmul(weights, seen));
        if (length > 9 && cost.kernels_compiled) fail_at(HERE, "compiled at length %d", length);
        fr_scope_close(scope, NULL);
    }
}

int main(int argc, char **argv) {
    if (fr_device_query(FR_CUDA, NULL) == FR_OK) return run_cases(argc, argv);
    bool is_missing = strstr(fr_last_error(), "cannot load NVRTC");
    printf("%s: %s\n", is_missing ? "skipped" : "failed", fr_last_error());
    return is_missing ? 77 : 1;
}
