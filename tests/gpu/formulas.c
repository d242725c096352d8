#include "formulas.h"

fr_array *operand(const formula *f, const int64_t *shape) {
    int rank = 0;
    while (rank < 4 && shape[rank]) rank++;
    return random_array((fr_ints){shape, rank}, f->dtype, f->flags & ANY_VALUES ? WILD : COARSE);
}

/* Rows of `x` in a scattered order, some counted from the end. */
static fr_array *scattered_rows(fr_array *x, int64_t count) {
    int32_t *indices = scratch(count * sizeof *indices);
    for (int64_t i = 0; i < count; i++)
        indices[i] = (int32_t)((i * 7919 + 1) % (2 * fr_dim(x, 0)) - fr_dim(x, 0));
    return fr_take(x, fr_from_data(indices, FR_SHAPE(count), FR_INT32), 0);
}

static fr_array *as_float(fr_array *x) {
    return fr_astype(x, FR_FLOAT32);
}

/* ---- Maps ---- */

static fr_array *gate(fr_array *x, fr_array *y) {
    return fr_multiply(fr_multiply(x, fr_sigmoid(x)), y);
}

static fr_array *transpose_add(fr_array *x, fr_array *y) {
    return fr_add(fr_swapaxes(x, 0, -1), y);
}

static fr_array *gather_add(fr_array *x, fr_array *y) {
    return as_float(fr_add(scattered_rows(x, 700), y));
}

static fr_array *shifted_add(fr_array *x, fr_array *y) {
    return fr_add(fr_slice_axis(x, -1, 1, INT64_MAX), y);
}

static fr_array *reversed_less(fr_array *x, fr_array *y) {
    return fr_less(fr_slice(x, FR_INTS(-1, -1), FR_INTS(INT64_MIN, INT64_MIN), FR_INTS(-1, -1)), y);
}

static fr_array *update_inside(fr_array *x, fr_array *y) {
    return fr_slice_update(x, fr_square(y), FR_INTS(1, 8),
                           FR_INTS(1 + fr_dim(y, 0), 8 + fr_dim(y, 1)), FR_NONE);
}

/* ---- Reductions ---- */

static fr_array *softmax(fr_array *x, fr_array *y) {
    return fr_softmax(fr_add(x, y), FR_AXES(-1));
}

static fr_array *centre(fr_array *x, fr_array *y) {
    return fr_multiply(fr_subtract(x, fr_sum(x, FR_AXES(-1), true)), y);
}

static fr_array *centre_gathered(fr_array *x, fr_array *y) {
    return centre(scattered_rows(x, 300), y);
}

/* The reduction only makes this a row kernel, where a shared divisor takes a short cut. */
static fr_array *divide_rows(fr_array *x, fr_array *y) {
    return fr_divide(x, fr_where(fr_any(fr_isnan(x), FR_AXES(-1), true), y, fr_negative(y)));
}

static fr_array *sum_rows(fr_array *x, fr_array *y) {
    return fr_sum(fr_add(x, y), FR_AXES(-1), false);
}

static fr_array *sum_outer_axes(fr_array *x, fr_array *y) {
    return fr_sum(fr_add(x, y), FR_AXES(0, -1), false);
}

static fr_array *argmax_rows(fr_array *x, fr_array *y) {
    return fr_argmax(fr_add(x, y), -1, false);
}

static fr_array *sum_columns(fr_array *x, fr_array *y) {
    return fr_add(fr_sum(fr_add(x, y), FR_AXES(-2), false), y);
}

static fr_array *argmin_columns(fr_array *x, fr_array *y) {
    return fr_argmin(fr_add(x, y), -2, false);
}

static fr_array *range_of_columns(fr_array *x, fr_array *y) {
    fr_array *sum = fr_add(x, y);
    return fr_subtract(fr_max(sum, FR_AXES(-2), false), fr_min(sum, FR_AXES(-2), false));
}

/* ---- Products ---- */

static fr_array *linear(fr_array *x, fr_array *y) {
    return fr_matmul(y, fr_swapaxes(x, -1, -2));
}

static fr_array *linear_t(fr_array *x, fr_array *y) {
    return fr_matmul(y, x);
}

static fr_array *linear_of_part(fr_array *x, fr_array *y) {
    return linear(fr_slice_axis(x, -1, 0, fr_dim(y, -1)), y);
}

static fr_array *linear_t_of_part(fr_array *x, fr_array *y) {
    return linear_t(fr_slice_axis(x, -1, 0, -3), y);
}

static fr_array *gated_linear(fr_array *x, fr_array *y) {
    fr_array *halves[2];
    fr_split(x, 2, 0, halves);
    return fr_maximum(linear(halves[0], y), linear(halves[1], y));
}

static fr_array *gated_linear_t(fr_array *x, fr_array *y) {
    fr_array *halves[2];
    fr_split(x, 2, 1, halves);
    return fr_maximum(linear_t(halves[0], y), linear_t(halves[1], y));
}

static fr_array *experts(fr_array *x, fr_array *y) {
    return linear(scattered_rows(x, 3), y);
}

static fr_array *experts_t(fr_array *x, fr_array *y) {
    return linear_t(scattered_rows(x, 3), y);
}

static fr_array *picked_rows(fr_array *x, fr_array *y) {
    return linear(scattered_rows(x, 37), y);
}

#define BF16 FR_BFLOAT16

const formula formulas[] = {
    {"small map", gate, FR_FLOAT32, {33, 7}, {7}, ROUNDS | SAMPLED},
    {"flat map", gate, BF16, {1 << 18}, {1 << 18}, ROUNDS},
    {"flat map with a tail", fr_add, FR_FLOAT16, {300007}, {300007}, SAMPLED},
    {"bias row", fr_add, BF16, {300, 1024}, {1024}, 0},
    {"bias column", fr_add, FR_INT8, {300, 1024}, {300, 1}, 0},
    {"bias row, wrapping", fr_add, BF16, {301, 1001}, {1001}, SAMPLED},
    {"short rows, wrapping", fr_multiply, FR_COMPLEX64, {33335, 3, 3}, {3, 1}, 0},
    {"misaligned map", shifted_add, FR_FLOAT32, {300, 1025}, {1024}, 0},
    {"reversed map", reversed_less, FR_INT16, {300, 1024}, {300, 1024}, 0},
    {"update with tails", update_inside, BF16, {400, 1024}, {300, 1003}, 0},
    {"gathered map", gather_add, BF16, {50, 512}, {512}, SAMPLED},
    {"gathered map, odd", gather_add, FR_FLOAT32, {50, 513}, {513}, 0},
    {"tiles", transpose_add, BF16, {520, 600}, {600, 520}, SAMPLED},
    {"tiles, odd", transpose_add, FR_FLOAT32, {521, 601}, {601, 521}, 0},
    {"tiles, batched", transpose_add, FR_INT64, {200, 6, 220}, {200}, 0},
    {"tiles of bytes", transpose_add, FR_UINT8, {528, 608}, {528}, 0},

    {"small rows", softmax, FR_FLOAT32, {32, 201}, {201}, ROUNDS | SAMPLED},
    {"small rows, not held", centre, FR_FLOAT32, {3, 5000}, {5000}, 0},
    {"held rows", softmax, BF16, {40, 8192}, {8192}, ROUNDS | SAMPLED},
    {"held rows, wider", centre, FR_FLOAT32, {20, 16000}, {16000}, 0},
    {"held rows, odd", centre, FR_FLOAT32, {101, 3001}, {3001}, 0},
    {"held rows, gathered", centre_gathered, FR_FLOAT32, {20, 1000}, {1000}, 0},
    {"short rows", centre, FR_INT32, {30001, 12}, {12}, 0},
    {"long rows", softmax, FR_FLOAT32, {40, 20000}, {20000}, ROUNDS},
    {"long rows, odd", centre, FR_FLOAT32, {34, 140001}, {140001}, 0},
    {"shared divisors", divide_rows, FR_FLOAT32, {40001, 7}, {40001, 1}, ANY_VALUES | SAMPLED},
    {"split row", sum_rows, FR_FLOAT32, {400003}, {1}, SAMPLED},
    {"split rows, complex", sum_rows, FR_COMPLEX64, {3, 100000}, {3, 1}, 0},
    {"rows of two axes", sum_outer_axes, FR_INT64, {50, 7, 1000}, {1000}, 0},
    {"small argmax", argmax_rows, FR_FLOAT32, {128256}, {128256}, 0},
    {"argmax", argmax_rows, FR_FLOAT16, {300, 1000}, {1000}, 0},

    {"small columns", sum_columns, FR_FLOAT32, {3, 50, 21}, {21}, SAMPLED},
    {"columns", sum_columns, BF16, {100, 4096}, {4096}, 0},
    {"split columns", argmin_columns, FR_FLOAT32, {40000, 8}, {8}, SAMPLED},
    {"columns, odd", range_of_columns, FR_INT16, {2, 700, 333}, {333}, 0},

    {"small gemv", linear, FR_FLOAT32, {37, 100}, {100}, SAMPLED},
    {"gemv", linear, BF16, {1027, 2048}, {2048}, SAMPLED},
    {"gemv, odd", linear, FR_FLOAT16, {1027, 2051}, {2051}, 0},
    {"gemv with a tail", linear_of_part, BF16, {70, 1024}, {1, 1021}, 0},
    {"gemv of 3 vectors", linear, BF16, {1027, 2048}, {3, 2048}, 0},
    {"gemv of 7 vectors", linear, FR_FLOAT32, {1027, 2048}, {7, 2048}, 0},
    {"gemv of 2 dots", gated_linear, BF16, {2050, 1024}, {1, 1024}, 0},
    {"split gemv", linear_of_part, FR_FLOAT32, {3, 100004}, {100003}, 0},
    {"attention scores", linear, BF16, {8, 201, 64}, {8, 4, 64}, 0},
    {"experts", experts, BF16, {5, 130, 256}, {3, 1, 256}, 0},
    {"picked rows", picked_rows, FR_FLOAT32, {50, 256}, {256}, 0},
    {"transposed gemv", linear_t, BF16, {4100, 512}, {4100}, SAMPLED},
    {"transposed gemv, odd", linear_t, FR_FLOAT32, {1027, 2051}, {1027}, 0},
    {"transposed gemv with a tail", linear_t_of_part, FR_FLOAT16, {100, 256}, {100}, 0},
    {"transposed gemv of 5 vectors", linear_t, BF16, {1027, 2048}, {5, 1027}, 0},
    {"transposed gemv of 2 dots", gated_linear_t, BF16, {1024, 2048}, {2, 1024}, 0},
    {"transposed split gemv", linear_t, FR_FLOAT32, {60001, 8}, {60001}, 0},
    {"attention values", linear_t, BF16, {8, 201, 64}, {8, 4, 201}, 0},
    {"transposed experts", experts_t, FR_FLOAT32, {5, 130, 256}, {3, 1, 130}, 0},
};

const int formula_count = LENGTH(formulas);
