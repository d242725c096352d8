/* Arrays too large for any cache, which a device streams, prefetches and cuts into larger tiles.
 * Their lengths are odd, so that no row starts on a cache line, and every element is checked. */
#include "support/test.h"

enum { ROWS = 2203, COLUMNS = 3821, COUNT = ROWS * COLUMNS };

/* Small integers, so that every result below is exact in every dtype. */
static float x_at(int64_t row, int64_t column) {
    return (float)((row * 7 + column * 3) % 61);
}

static fr_array *matrix(void) {
    float *values = scratch(COUNT * sizeof *values);
    for (int64_t i = 0; i < COUNT; i++) values[i] = x_at(i / COLUMNS, i % COLUMNS);
    fr_array *x = fr_from_data(values, FR_SHAPE(ROWS, COLUMNS), FR_FLOAT32);
    scratch_release(values);
    return x;
}

static void check(place at, fr_array *result, float (*expected)(int64_t row, int64_t column)) {
    assert_ok(fr_eval(result));
    int64_t rows = fr_dim(result, 0), columns = fr_dim(result, 1);
    size_t bytes = rows * columns * sizeof(float);
    float *values = scratch(bytes);
    assert_ok(fr_read(fr_astype(result, FR_FLOAT32), values, bytes));
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            if (values[row * columns + column] != expected(row, column))
                fail_at(at, "[%d,%d] is %g, not %g", (int)row, (int)column,
                        values[row * columns + column], expected(row, column));
    scratch_release(values);
}

static float plus_first_row(int64_t row, int64_t column) {
    return x_at(row, column) + x_at(0, column);
}

TEST(a_row_is_added_to_every_row) {
    fr_array *x = matrix();
    check(HERE, fr_add(x, fr_slice_axis(x, 0, 0, 1)), plus_first_row);
}

TEST(integers_are_written_whole) {
    fr_array *x = matrix();
    check(HERE, fr_astype(x, FR_INT32), x_at);
    check(HERE, fr_astype(x, FR_INT64), x_at);
}

static float transposed_at(int64_t i, int64_t j) {
    return x_at(j, i);
}

TEST(a_transpose_is_copied) {
    check(HERE, fr_copy(fr_transpose(matrix())), transposed_at);
}

static float doubled_pick(int64_t row, int64_t column) {
    return 2 * x_at(row * 11 % ROWS, column);
}

TEST(rows_are_gathered_and_narrowed) {
    enum { PICKS = 2 * ROWS };
    int32_t *picks = scratch(PICKS * sizeof *picks);
    for (int i = 0; i < PICKS; i++) picks[i] = i * 11 % ROWS;
    fr_array *picked = fr_take(matrix(), fr_from_data(picks, FR_SHAPE(PICKS), FR_INT32), 0);
    check(HERE, fr_astype(fr_multiply(picked, fr_float(2)), FR_FLOAT16), doubled_pick);
    check(HERE, fr_astype(fr_multiply(picked, fr_float(2)), FR_BFLOAT16), doubled_pick);
}

/* Every row holds each of the 61 values. */
static float below_maximum(int64_t row, int64_t column) {
    return x_at(row, column) - 60;
}

TEST(rows_take_two_passes) {
    fr_array *x = matrix();
    check(HERE, fr_subtract(x, fr_max(x, FR_AXES(1), true)), below_maximum);
}
