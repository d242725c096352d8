/* Timing: Ferrule's rows, and the memory ceilings of the CPU. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "rows.h"

/* Makes `calls` calls and waits for them. */
typedef fr_status batch_function(void *context, int calls);

/* The median wall time of one call, over batches of a few milliseconds each. */
fr_status median_seconds(batch_function *batch, void *context, double *seconds);

typedef struct measurement {
    double seconds; /* for a call, or for one op if the row only records */
    int kernels;
} measurement;

/* Checks the row's result on the default device, and then times it if asked to. */
fr_status measure_row(const row *r, bool timed, measurement *result);

/* In bytes a second, on all cores. A copy counts the bytes read and those written. */
typedef struct ceilings {
    double read, copy;
} ceilings;

fr_status measure_ceilings(int64_t shrink, ceilings *result);

#endif
