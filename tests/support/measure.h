/* What work costs, by the library's counters. */
#ifndef SUPPORT_MEASURE_H
#define SUPPORT_MEASURE_H

#include "support/test.h"

/* How far each running total has moved since `before`. The three levels of memory are as of now. */
static inline fr_stats stats_since(fr_stats before) {
    fr_stats now = fr_get_stats();
    now.kernels_launched -= before.kernels_launched;
    now.kernels_compiled -= before.kernels_compiled;
    now.plans_built -= before.plans_built;
    now.allocations -= before.allocations;
    now.bytes_written -= before.bytes_written;
    return now;
}

static inline fr_stats cost_of_all(fr_array *const *arrays, size_t count) {
    fr_stats before = fr_get_stats();
    assert_ok(fr_eval_all(arrays, count));
    return stats_since(before);
}

static inline fr_stats cost_of(fr_array *a) {
    return cost_of_all(&a, 1);
}

static inline fr_array *evaluated(fr_array *a) {
    assert_ok(fr_eval(a));
    return a;
}

static inline int64_t int_item(fr_array *a) {
    int64_t value = 0;
    assert_ok(fr_item_int(a, &value));
    return value;
}

static inline double float_item(fr_array *a) {
    double value = 0;
    assert_ok(fr_item_float(a, &value));
    return value;
}

#endif
