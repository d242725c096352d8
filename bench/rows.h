/* The rows of the benchmark: a formula, its shape, and what its result must be.
 *
 * Every operand repeats one random pattern, whose length is a prime. So each library can make the
 * same operands on its own device, and any element of a result can be worked out without them. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include <ferrule/ferrule.h>

enum { OPERANDS = 2, MAX_ROWS = 64, PATTERN_LENGTH = 65521, CHAIN_OPS = 100, SAMPLES = 64 };

/* The shape of an operand or a result, for a row of height m and width n. */
typedef enum layout {
    ABSENT,
    M_BY_N,
    N_BY_M,
    N_BY_N,
    VECTOR_M,
    VECTOR_N,
    INDICES_M, /* a permutation, in int32 */
} layout;

/* What a timed call does after recording. */
typedef enum ending { EVALUATE, READ, DISCARD } ending;

typedef struct row row;

typedef struct formula {
    const char *name;
    fr_array *(*record)(fr_array *x, fr_array *y);
    /* The element at a row-major position of the result, by plain loops in double precision. */
    double (*expect)(const row *r, int64_t at);
    layout operands[OPERANDS];
    layout result;
    fr_dtype result_dtype; /* FR_BOOL, the zero value, stands for the row's own */
    ending ending;
    bool memory_bound; /* only these get a floor from the ceilings, and an odd shape */
} formula;

struct row {
    char name[32];
    const char *title;
    const formula *formula;
    fr_dtype dtype;
    int64_t m, n;
};

typedef struct row_options {
    bool gpu_set;   /* bfloat16 and larger shapes */
    uint32_t seed;  /* of the odd shapes */
    int64_t shrink; /* divides every long length, for a rehearsal */
} row_options;

/* Lists the usual shapes, then the odd ones, and returns their number. */
int rows_list(row_options options, row rows[MAX_ROWS]);

/* Borrows `storage`. */
fr_ints row_shape(const row *r, layout of, int64_t storage[2]);
fr_dtype row_result_dtype(const row *r);
int64_t row_bytes_read(const row *r);
int64_t row_bytes_written(const row *r);

/* A result is right if, at the SAMPLES positions, its relative L2 error is within the tolerance. */
int64_t row_sample_position(const row *r, int sample);
double row_tolerance(const row *r);

/* In [-1, 1), and exact in every float dtype. Operand k starts at pattern_offset(k). */
double pattern_value(int64_t at);
int64_t pattern_offset(int operand);
int32_t row_index(const row *r, int64_t at);

#endif
