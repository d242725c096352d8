/* Times a row as a user meets it: recording, planning, running, waiting and freeing.
 *
 * The peers are timed by the same rule, in timing.py. */
#include "measure.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#define BATCH_SECONDS 0.005
#define ENOUGH_SECONDS 0.4
enum { MIN_BATCHES = 5, MAX_BATCHES = 15, MAX_READ_BYTES = 256 };

/* ---- The clock ---- */

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static fr_status time_batch(batch_function *batch, void *context, int calls, double *seconds) {
    double start = now();
    fr_status status = batch(context, calls);
    *seconds = now() - start;
    return status;
}

fr_status median_seconds(batch_function *batch, void *context, double *seconds) {
    /* Sizing the batch is the warm-up. A batch that allocated or compiled is slow only once. */
    int calls = 1;
    for (int slow = 0; slow < 2;) {
        double elapsed;
        if (time_batch(batch, context, calls, &elapsed)) return fr_last_status();
        slow = elapsed < BATCH_SECONDS ? 0 : slow + 1;
        if (!slow) calls *= 2;
    }
    double times[MAX_BATCHES], total = 0;
    int count = 0;
    while (count < MIN_BATCHES || (count < MAX_BATCHES && total < ENOUGH_SECONDS)) {
        if (time_batch(batch, context, calls, &times[count])) return fr_last_status();
        total += times[count++];
    }
    qsort(times, count, sizeof *times, compare_doubles);
    *seconds = times[count / 2] / calls;
    return FR_OK;
}

/* ---- Operands ---- */

static fr_array *make_indices(const row *r) {
    int32_t *values = malloc(r->m * sizeof *values);
    if (!values) {
        fr_fail(FR_ERROR_MEMORY, "no memory for the indices");
        return fr_error_array();
    }
    for (int64_t i = 0; i < r->m; i++) values[i] = row_index(r, i);
    fr_array *indices = fr_from_data(values, FR_SHAPE(r->m), FR_INT32);
    free(values);
    return indices;
}

static fr_array *repeat_pattern(int64_t offset, fr_ints shape, fr_dtype dtype) {
    static float values[PATTERN_LENGTH];
    for (int i = 0; i < PATTERN_LENGTH; i++) values[i] = (float)pattern_value(offset + i);
    fr_array *pattern =
        fr_astype(fr_from_data(values, FR_SHAPE(PATTERN_LENGTH), FR_FLOAT32), dtype);
    int64_t size = shape.data[0] * (shape.count == 2 ? shape.data[1] : 1);
    fr_array *tiles = fr_broadcast_to(pattern, FR_SHAPE(size / PATTERN_LENGTH + 1, PATTERN_LENGTH));
    return fr_copy(fr_reshape(fr_slice_axis(fr_reshape(tiles, FR_SHAPE(-1)), 0, 0, size), shape));
}

static fr_array *make_operand(const row *r, int k) {
    layout of = r->formula->operands[k];
    if (of == ABSENT) return NULL;
    if (of == INDICES_M) return make_indices(r);
    int64_t lengths[2];
    fr_scope scope = fr_scope_open();
    fr_array *operand = repeat_pattern(pattern_offset(k), row_shape(r, of, lengths), r->dtype);
    return fr_scope_close(scope, operand);
}

/* ---- Checking and timing ---- */

typedef struct trial {
    const row *row;
    fr_array *operands[OPERANDS];
    bool queued; /* wait once a batch, not once a call */
} trial;

static fr_array *record(const trial *t) {
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, t->row->formula->record(t->operands[0], t->operands[1]));
}

static fr_status compare_with_reference(const row *r, fr_array *result) {
    int64_t positions[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) positions[i] = row_sample_position(r, i);
    fr_array *picked = fr_take(fr_reshape(result, FR_SHAPE(-1)),
                               fr_from_data(positions, FR_SHAPE(SAMPLES), FR_INT64), 0);
    float values[SAMPLES];
    if (fr_read(fr_astype(picked, FR_FLOAT32), values, sizeof values)) return fr_last_status();

    double error = 0, norm = 0;
    for (int i = 0; i < SAMPLES; i++) {
        double expected = r->formula->expect(r, positions[i]);
        error = hypot(error, values[i] - expected);
        norm = hypot(norm, expected);
    }
    if (error <= row_tolerance(r) * norm) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "wrong result: relative error %.2g", error / norm);
}

static fr_status check(const trial *t, int *kernels) {
    for (int k = 0; k < OPERANDS; k++)
        if (t->operands[k] && fr_eval(t->operands[k])) return fr_last_status();
    fr_scope scope = fr_scope_open();
    uint64_t before = fr_get_stats().kernels_launched;
    fr_array *result = record(t);
    fr_status status = fr_eval(result);
    *kernels = (int)(fr_get_stats().kernels_launched - before);
    if (!status) status = compare_with_reference(t->row, result);
    fr_scope_close(scope, NULL);
    return status;
}

static fr_status finish(const trial *t, fr_array *result) {
    char bytes[MAX_READ_BYTES];
    switch (t->row->formula->ending) {
    case READ: return fr_read(result, bytes, fr_nbytes(result));
    case DISCARD: return FR_OK;
    default: return t->queued ? fr_async_eval(&result, 1) : fr_eval(result);
    }
}

static fr_status run_batch(void *context, int calls) {
    const trial *t = context;
    fr_status status = FR_OK;
    for (int i = 0; i < calls && !status; i++) {
        fr_scope scope = fr_scope_open();
        status = finish(t, record(t));
        fr_scope_close(scope, NULL);
    }
    return status ? status : fr_synchronize(NULL);
}

static fr_status time_trial(trial *t, double *seconds) {
    if (median_seconds(run_batch, t, seconds)) return fr_last_status();
    ending end = t->row->formula->ending;
    if (end == DISCARD) *seconds /= CHAIN_OPS;
    if (end != EVALUATE || fr_stream_device(fr_default_stream()) == FR_CPU) return FR_OK;

    double queued_seconds = INFINITY;
    t->queued = true;
    fr_status status = median_seconds(run_batch, t, &queued_seconds);
    *seconds = fmin(*seconds, queued_seconds);
    return status;
}

fr_status measure_row(const row *r, bool timed, measurement *result) {
    fr_scope scope = fr_scope_open();
    trial t = {.row = r, .operands = {make_operand(r, 0), make_operand(r, 1)}};
    fr_status status = check(&t, &result->kernels);
    if (!status && timed) status = time_trial(&t, &result->seconds);
    fr_scope_close(scope, NULL);
    fr_clear_cache();
    return status;
}
