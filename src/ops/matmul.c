/* Matrix products: NumPy's rules on top of the one batched node. */
#include "ops/ops.h"

typedef struct product {
    dims batch;
    int64_t m, n, k;
    dims shape; /* of the result, without the axes that vectors gained */
} product;

static fr_ints batch_of(const fr_array *a) {
    return (fr_ints){node_shape(a).data, MAX(a->rank - 2, 0)};
}

static fr_status parse_product(const char *name, const fr_array *a, const fr_array *b, product *p) {
    *p = (product){0};
    TRY(check_array(name, a));
    TRY(check_array(name, b));
    p->m = a->rank > 1 ? fr_dim(a, -2) : 1;
    p->n = b->rank > 1 ? fr_dim(b, -1) : 1;
    p->k = fr_dim(a, -1);
    p->batch = dims_of(batch_of(a));
    const char *fault = !a->rank || !b->rank                       ? "a scalar is no matrix"
                        : p->k != fr_dim(b, b->rank > 1 ? -2 : -1) ? "the inner lengths differ"
                        : broadcast_shapes(name, &p->batch, batch_of(b))
                            ? "the batches do not broadcast"
                            : NULL;
    if (fault)
        return fr_fail(FR_ERROR_VALUE, "%s: cannot multiply shapes %s and %s: %s", name,
                       shape_to_text(node_shape(a)).text, shape_to_text(node_shape(b)).text, fault);
    p->shape = p->batch;
    if (a->rank > 1) p->shape.data[p->shape.count++] = p->m;
    if (b->rank > 1) p->shape.data[p->shape.count++] = p->n;
    int64_t size = 0;
    return shape_size(name, ints_of(&p->shape), &size);
}

static dims matrix_shape(dims batch, int64_t rows, int64_t columns) {
    batch.data[batch.count++] = rows;
    batch.data[batch.count++] = columns;
    return batch;
}

/* `a` as [batch..., rows, columns] of `dtype`. */
static fr_array *as_matrices(fr_array *a, fr_dtype dtype, dims batch, int64_t rows,
                             int64_t columns) {
    dims shape = matrix_shape(batch, rows, columns);
    if (a->rank == 1) a = reshaped(a, FR_SHAPE(rows, columns));
    return conform(a, dtype, ints_of(&shape));
}

/* For what no library does: integers, and an inner length of 1. */
static fr_array *multiply_and_sum(const product *p, fr_array *a, fr_array *b, fr_dtype dtype) {
    int64_t batch = node_size(a) / (p->m * p->k);
    fr_dtype wide = dtypes[dtype].register_type;
    a = fr_astype(reshaped(a, FR_SHAPE(batch, p->m, p->k, 1)), wide);
    b = fr_astype(reshaped(b, FR_SHAPE(batch, 1, p->k, p->n)), wide);
    return fr_astype(fr_sum(fr_multiply(a, b), FR_AXES(2), false), dtype);
}

/* Multiplies in `operand_type`, and rounds once to `dtype`. The caller has a scope open. */
static fr_array *multiply(product p, fr_array *a, fr_array *b, fr_dtype operand_type,
                          fr_dtype dtype) {
    if (!node_size(a) || !node_size(b)) return fr_zeros(ints_of(&p.shape), dtype);
    if (p.batch.count && node_size(b) == p.k * p.n) {
        /* One matrix for the whole batch: a single, taller product. */
        p.m = node_size(a) / p.k;
        p.batch.count = 0;
        a = reshaped(a, FR_SHAPE(p.m, p.k));
        b = reshaped(b, FR_SHAPE(p.k, p.n));
    }
    fr_array *inputs[] = {as_matrices(a, operand_type, p.batch, p.m, p.k),
                          as_matrices(b, operand_type, p.batch, p.k, p.n)};
    dims shape = matrix_shape(p.batch, p.m, p.n);
    fr_array *result = dtype_is_inexact(dtype) && p.k > 1
                           ? node_record(&(node_spec){.op = OP_MATMUL,
                                                      .dtype = dtype,
                                                      .shape = ints_of(&shape),
                                                      .inputs = inputs,
                                                      .input_count = 2})
                           : multiply_and_sum(&p, inputs[0], inputs[1], dtype);
    return reshaped(result, ints_of(&p.shape));
}

fr_array *fr_matmul(fr_array *a, fr_array *b) {
    product p;
    REQUIRE(parse_product("matmul", a, b, &p));
    fr_dtype dtype = fr_promote_types(a->dtype, b->dtype);
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, multiply(p, a, b, dtype, dtype));
}

static fr_array *scaled(fr_array *a, double factor) {
    return factor == 1 ? a : fr_multiply(a, fr_float(factor));
}

fr_array *fr_addmm(fr_array *c, fr_array *a, fr_array *b, double alpha, double beta) {
    product p;
    REQUIRE(check_array("addmm", c));
    REQUIRE(parse_product("addmm", a, b, &p));
    REQUIRE(check_broadcast("addmm", node_shape(c), ints_of(&p.shape)));
    fr_dtype dtype = type_beside(fr_promote_types(a->dtype, b->dtype), c);
    if (!dtype_is_inexact(dtype)) return REFUSE("addmm: not defined for %s", dtypes[dtype].name);
    fr_dtype wide = working_type(dtype);
    fr_scope scope = fr_scope_open();
    fr_array *sum =
        fr_add(scaled(multiply(p, a, b, dtype, wide), alpha), scaled(fr_astype(c, wide), beta));
    return fr_scope_close(scope, fr_astype(sum, dtype));
}

/* The matrices of `a` that `indices` pick. The caller has a scope open. */
static fr_array *picked_matrices(fr_array *a, fr_array *indices) {
    if (!indices) return a;
    a = a->rank > 2 ? fr_flatten(a, 0, -3) : fr_expand_dims(a, 0);
    return node_failed(a) ? a : pick("gather_mm", a, &indices, (int[]){0}, 1, 0);
}

fr_array *fr_gather_mm(fr_array *a, fr_array *b, fr_array *a_indices, fr_array *b_indices) {
    REQUIRE(check_array("gather_mm", a));
    REQUIRE(check_array("gather_mm", b));
    if (a->rank < 2 || b->rank < 2)
        return REFUSE("gather_mm: shapes %s and %s are not both matrices",
                      shape_to_text(node_shape(a)).text, shape_to_text(node_shape(b)).text);
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope,
                          fr_matmul(picked_matrices(a, a_indices), picked_matrices(b, b_indices)));
}
