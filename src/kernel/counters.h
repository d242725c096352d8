/* The process-wide counters behind fr_get_stats. */
#ifndef KERNEL_COUNTERS_H
#define KERNEL_COUNTERS_H

#include <stdatomic.h>
#include <stdint.h>

typedef enum counter {
    KERNELS_LAUNCHED,
    KERNELS_COMPILED,
    PLANS_BUILT,
    ALLOCATIONS,
    BYTES_WRITTEN,
    CPU_FALLBACKS,
    COUNTER_COUNT
} counter;

extern _Atomic uint64_t counters[COUNTER_COUNT];

static inline void count(counter which, uint64_t amount) {
    atomic_fetch_add_explicit(&counters[which], amount, memory_order_relaxed);
}

#endif
