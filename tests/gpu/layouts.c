/* Every variant of the GPU kernels gives what the CPU gives. Most need arrays too large for the
 * reference evaluator, against which the CPU itself is tested. */
#include "formulas.h"

static tensor result_on(fr_device device, const formula *f, fr_array *x, fr_array *y) {
    assert_ok(fr_set_default_device(device));
    return read_tensor(HERE, f->apply(x, y));
}

static void allow_rounding(tensor *t) {
    real relative = t->dtype == FR_BFLOAT16 ? 0x1p-6 : 0x1p-18;
    for (int64_t i = 0; i < t->size; i++) set_error(t, i, relative * cabsl(t->values[i]));
}

static void check_formula(const formula *f) {
    fr_scope scope = fr_scope_open();
    fr_array *x = operand(f, f->x), *y = operand(f, f->y);
    tensor expected = result_on(FR_CPU, f, x, y);
    tensor actual = result_on(device_under_test(), f, x, y);
    if (f->flags & ROUNDS) allow_rounding(&expected);
    const char *difference = (f->flags & ANY_VALUES ? bit_mismatch : mismatch)(&actual, &expected);
    if (difference) fail_at(HERE, "%s: %s", f->name, difference);
    fr_scope_close(scope, NULL);
}

TEST_WITH(every_variant_agrees_with_the_cpu, IN_SAMPLE | EVERY_SHARD) {
    for (int i = 0; i < formula_count; i++)
        if (is_my_turn(i) && (formulas[i].flags & SAMPLED || !is_sample()))
            check_formula(&formulas[i]);
}

TEST(a_long_batch_of_products_takes_several_calls) {
    check_formula(&(formula){"long batch", fr_matmul, FR_FLOAT64, {70001, 2, 3}, {70001, 3, 2}, 0});
}
