/* The reference for reductions and matrix products.
 *
 * A float sum of n terms, in any order, is within n epsilons of the sum of their magnitudes. When
 * all the terms lie on a grid that is coarse enough for that sum, no addition rounds, and the
 * result must be exact. */
#include "support/reference.h"

static const estimate anything = {.error = INFINITY, .depends_on_order = true};

/* ---- Sums ---- */

enum { GRID = 64 }; /* points in a unit */

typedef struct total {
    number sum;
    uint64_t wrapped; /* the sum, for integers */
    real magnitude;   /* of the finite terms */
    int64_t terms;
    bool off_grid;
} total;

static bool is_on_grid(number x) {
    return rintl(creall(x) * GRID) == creall(x) * GRID &&
           rintl(cimagl(x) * GRID) == cimagl(x) * GRID;
}

static real size_of(number x) {
    return fabsl(creall(x)) + fabsl(cimagl(x));
}

static void add_product(total *t, number a, number b, fr_dtype dtype) {
    if (!is_inexact(dtype)) {
        t->wrapped += to_bits(a) * to_bits(b);
        return;
    }
    number term = dtype == FR_COMPLEX64 ? a * b : creall(a) * creall(b);
    t->sum += term;
    t->terms += dtype == FR_COMPLEX64 ? 2 : 1;
    if (!is_finite(term)) return;
    t->magnitude += size_of(a) * size_of(b);
    t->off_grid = t->off_grid || !is_on_grid(term);
}

static estimate finish(const total *t, fr_dtype dtype) {
    if (!is_inexact(dtype)) return (estimate){.value = from_bits(t->wrapped, dtype)};
    if (t->magnitude > huge_of(dtype) / 2) return anything;
    if (!is_finite(t->sum)) return dtype == FR_COMPLEX64 ? anything : (estimate){.value = t->sum};
    if (!t->off_grid && t->magnitude * GRID * epsilon_of(dtype) <= 1)
        return (estimate){.value = t->sum};
    real error = (real)t->terms * epsilon_of(dtype) * (t->magnitude + tiny_of(dtype));
    return (estimate){t->sum, error, true};
}

/* ---- Reductions of one row ---- */

static estimate row_sum(const number *row, int64_t n, fr_dtype dtype) {
    total t = {0};
    for (int64_t i = 0; i < n; i++) add_product(&t, row[i], 1, dtype);
    return finish(&t, dtype);
}

static estimate row_mean(const number *row, int64_t n, fr_dtype dtype) {
    if (n == 0) return dtype == FR_COMPLEX64 ? anything : (estimate){.value = NAN};
    estimate e = row_sum(row, n, dtype);
    e.value /= (real)n;
    if (is_finite(e.value))
        e.error = e.error / (real)n + 4 * epsilon_of(dtype) * (size_of(e.value) + tiny_of(dtype));
    return e;
}

static estimate row_product(const number *row, int64_t n, fr_dtype dtype) {
    if (!is_inexact(dtype)) {
        uint64_t wrapped = 1;
        for (int64_t i = 0; i < n; i++) wrapped *= to_bits(row[i]);
        return (estimate){.value = from_bits(wrapped, dtype)};
    }
    number product = 1;
    real highest = 1, lowest = 1; /* that a partial product can be */
    for (int64_t i = 0; i < n; i++) {
        product = dtype == FR_COMPLEX64 ? product * row[i] : creall(product) * creall(row[i]);
        if (row[i] != 0 && is_finite(row[i]))
            *(cabsl(row[i]) > 1 ? &highest : &lowest) *= cabsl(row[i]);
    }
    if (highest > huge_of(dtype) / 4 || lowest < tiny_of(dtype) * 4) return anything;
    if (!is_finite(product)) return dtype == FR_COMPLEX64 ? anything : (estimate){.value = product};
    return (estimate){product, 2 * (real)n * epsilon_of(dtype) * cabsl(product), true};
}

static int64_t first_extreme(const number *row, int64_t n, bool greatest) {
    int64_t best = 0;
    for (int64_t i = 1; i < n && !has_nan(row[best]); i++)
        if (has_nan(row[i]) || (greatest ? is_less(row[best], row[i]) : is_less(row[i], row[best])))
            best = i;
    return best;
}

static estimate row_extreme(const number *row, int64_t n, bool greatest, fr_dtype dtype) {
    estimate e = {.value = row[first_extreme(row, n, greatest)]};
    if (has_nan(e.value) && dtype == FR_COMPLEX64) return anything;
    for (int64_t i = 0; i < n; i++) /* either of two zeros may win */
        if (row[i] == e.value && (!signbit(creall(row[i])) != !signbit(creall(e.value)) ||
                                  !signbit(cimagl(row[i])) != !signbit(cimagl(e.value))))
            e.depends_on_order = true;
    return e;
}

static int64_t count_nonzero(const number *row, int64_t n) {
    int64_t count = 0;
    for (int64_t i = 0; i < n; i++) count += row[i] != 0;
    return count;
}

/* Each exponential is off by its own error and by that of x - max; the latter, weighted by the
 * exponential, is under one epsilon a term. So is the sum's. */
typedef struct exponentials {
    real max, sum, relative_error;
} exponentials;

static exponentials sum_exponentials(const number *row, int64_t n, fr_dtype dtype) {
    exponentials e = {n ? creall(row[first_extreme(row, n, true)]) : -INFINITY, 0,
                      (2 * (real)n + 16) * epsilon_of(dtype)};
    for (int64_t i = 0; i < n; i++) e.sum += expl(creall(row[i]) - e.max);
    return e;
}

static estimate row_logsumexp(const number *row, int64_t n, fr_dtype dtype) {
    exponentials e = sum_exponentials(row, n, dtype);
    if (!isfinite(e.max)) return (estimate){.value = e.max};
    real error = e.relative_error + 4 * epsilon_of(dtype) * (fabsl(e.max) + logl(e.sum));
    return (estimate){e.max + logl(e.sum), error, true};
}

static estimate softmax_of(real x, exponentials e, fr_dtype dtype) {
    if (!isfinite(e.max)) return anything;
    if (isinf(x)) return (estimate){.value = 0};
    real value = expl(x - e.max) / e.sum;
    real error = value * (e.relative_error + (e.max - x) * epsilon_of(dtype)) + tiny_of(dtype);
    return (estimate){value, error, true};
}

static estimate reduce_row(op o, const number *row, int64_t n, fr_dtype dtype) {
    switch (o) {
    case OP_sum: return row_sum(row, n, dtype);
    case OP_mean: return row_mean(row, n, dtype);
    case OP_prod: return row_product(row, n, dtype);
    case OP_max:
    case OP_min: return row_extreme(row, n, o == OP_max, dtype);
    case OP_all: return (estimate){.value = count_nonzero(row, n) == n};
    case OP_any: return (estimate){.value = count_nonzero(row, n) > 0};
    case OP_logsumexp: return row_logsumexp(row, n, dtype);
    default: return (estimate){.value = first_extreme(row, n, o == OP_argmax)};
    }
}

/* ---- Reductions ---- */

static bool is_reduced(const step *s, int axis, int rank) {
    if (s->op == OP_argmax || s->op == OP_argmin) return axis == axis_of(s->axis, rank);
    for (int i = 0; i < s->axes.count; i++)
        if (axis == axis_of(s->axes.data[i], rank)) return true;
    return s->axes.count == 0;
}

/* The position in `a` of element `i` of row `r`. */
static int64_t row_position(const tensor *a, const tensor *rows, int64_t r, const tensor *row,
                            int64_t i) {
    int64_t outer[FR_MAX_RANK], inner[FR_MAX_RANK];
    unravel(rows, r, outer);
    unravel(row, i, inner);
    for (int k = 0; k < a->rank; k++) inner[k] += outer[k];
    return ravel(a, inner, a->rank);
}

tensor expected_reduction(const step *s, const tensor *a, fr_dtype dtype) {
    int64_t kept[FR_MAX_RANK], along[FR_MAX_RANK], shape[FR_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < a->rank; i++) {
        bool reduced = is_reduced(s, i, a->rank);
        kept[i] = reduced ? 1 : a->shape[i];
        along[i] = reduced ? a->shape[i] : 1;
        if (!reduced || s->keepdims) shape[rank++] = kept[i];
    }
    tensor rows = tensor_new((fr_ints){kept, a->rank}, dtype);
    tensor row = tensor_new((fr_ints){along, a->rank}, dtype);
    tensor out = tensor_new(s->op == OP_softmax ? shape_of(a) : (fr_ints){shape, rank}, dtype);
    tensor x = is_inexact(dtype) ? tensor_cast(a, dtype) : *a;
    for (int64_t r = 0; r < rows.size; r++) {
        for (int64_t i = 0; i < row.size; i++)
            row.values[i] = x.values[row_position(a, &rows, r, &row, i)];
        if (s->op != OP_softmax) {
            store_estimate(&out, r, reduce_row(s->op, row.values, row.size, dtype));
            continue;
        }
        exponentials e = sum_exponentials(row.values, row.size, dtype);
        for (int64_t i = 0; i < row.size; i++)
            store_estimate(&out, row_position(a, &rows, r, &row, i),
                           softmax_of(creall(row.values[i]), e, dtype));
    }
    return out;
}

/* ---- Matrix products ---- */

/* alpha * product + beta * c, as a sum of two more terms. */
static estimate scale_and_add(estimate product, const step *s, number c, fr_dtype dtype) {
    if (isinf(product.error)) return anything;
    total t = {0};
    add_product(&t, product.value, s->alpha, dtype);
    add_product(&t, c, s->beta, dtype);
    estimate e = finish(&t, dtype);
    if (!product.depends_on_order || !is_finite(e.value)) return e;
    real error = fabsl(s->alpha) * product.error + 2 * epsilon_of(dtype) * t.magnitude;
    return (estimate){e.value, fmaxl(error, e.error), true};
}

tensor expected_product(const step *s, const tensor *operands, fr_dtype dtype) {
    const tensor *factors = operands + (s->op == OP_addmm);
    tensor a = tensor_cast(&factors[0], dtype), b = tensor_cast(&factors[1], dtype);
    fr_dtype unrounded = bits_of(dtype) == 16 ? FR_FLOAT32 : dtype;
    tensor c = s->op == OP_addmm ? tensor_cast(&operands[0], unrounded) : a;
    int64_t k = a.shape[a.rank - 1];
    int64_t m = a.rank > 1 ? a.shape[a.rank - 2] : 1, n = b.rank > 1 ? b.shape[b.rank - 1] : 1;

    tensor batches[2] = {a, b};
    for (int i = 0; i < 2; i++) batches[i].rank = batches[i].rank > 2 ? batches[i].rank - 2 : 0;
    tensor batch = broadcast_result(batches, 2, dtype), out = batch;
    if (a.rank > 1) out.shape[out.rank++] = m;
    if (b.rank > 1) out.shape[out.rank++] = n;
    out = tensor_new(shape_of(&out), dtype);

    for (int64_t i = 0; i < out.size; i++) {
        int64_t index[FR_MAX_RANK];
        unravel(&out, i, index);
        const number *row = a.values + (ravel(&batches[0], index, batch.rank) * m + i / n % m) * k;
        const number *matrix = b.values + ravel(&batches[1], index, batch.rank) * k * n;
        total t = {0};
        for (int64_t j = 0; j < k; j++) add_product(&t, row[j], matrix[j * n + i % n], dtype);
        estimate e = finish(&t, dtype);
        if (s->op == OP_addmm) e = scale_and_add(e, s, c.values[ravel(&c, index, out.rank)], dtype);
        store_estimate(&out, i, e);
    }
    return out;
}
