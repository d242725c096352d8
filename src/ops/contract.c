/* Tensor contractions. Each axis has a label, and a pair of tensors becomes one batched product. */
#include "ops/ops.h"

#include <string.h>

/* Letters are their own labels, and the axes of an ellipsis count up from 0 at its right end. */
enum { LABEL_COUNT = 128, MAX_OPERANDS = 64 };

typedef struct labels {
    uint64_t words[LABEL_COUNT / 64];
} labels;

typedef struct tensor {
    fr_array *array;
    int rank;
    uint8_t axes[FR_MAX_RANK];
} tensor;

static bool has(labels set, int label) {
    return set.words[label / 64] >> label % 64 & 1;
}

static void include(labels *set, const tensor *t) {
    for (int i = 0; i < t->rank; i++) set->words[t->axes[i] / 64] |= (uint64_t)1 << t->axes[i] % 64;
}

static int axis_of(const tensor *t, int label) {
    const uint8_t *found = memchr(t->axes, label, t->rank);
    return found ? (int)(found - t->axes) : -1;
}

static fr_status append_label(const char *name, tensor *t, int label) {
    if (t->rank == FR_MAX_RANK)
        return fr_fail(FR_ERROR_VALUE, "%s: a tensor would have more than %d axes", name,
                       FR_MAX_RANK);
    t->axes[t->rank++] = label;
    return FR_OK;
}

/* ---- Contracting. The caller has a scope open. ---- */

/* Sums over the labels that are not `wanted`. */
static tensor summed(const tensor *t, labels wanted) {
    tensor result = {.array = t->array};
    dims axes = {0};
    for (int i = 0; i < t->rank; i++) {
        if (has(wanted, t->axes[i])) {
            result.axes[result.rank++] = t->axes[i];
        } else {
            axes.data[axes.count++] = i;
        }
    }
    if (axes.count)
        result.array = fr_astype(fr_sum(t->array, ints_of(&axes), false), t->array->dtype);
    return result;
}

/* `t` with one axis for each group of labels. */
static fr_array *grouped(const tensor *t, const tensor *const *groups, int count) {
    dims order = {0}, shape = {0};
    for (; shape.count < count; shape.count++) {
        shape.data[shape.count] = 1;
        for (int i = 0; i < groups[shape.count]->rank; i++) {
            int axis = axis_of(t, groups[shape.count]->axes[i]);
            order.data[order.count++] = axis;
            shape.data[shape.count] *= fr_dim(t->array, axis);
        }
    }
    return fr_reshape(fr_permute_dims(t->array, ints_of(&order)), ints_of(&shape));
}

/* The product of `a` and `b`, summed over the labels that are not `wanted`. */
static fr_status contract(const char *name, tensor a, tensor b, labels wanted, tensor *result) {
    labels for_a = wanted, for_b = wanted;
    include(&for_a, &b);
    include(&for_b, &a);
    a = summed(&a, for_a);
    b = summed(&b, for_b);
    tensor batch = {0}, rows = {0}, inner = {0}, columns = {0};
    for (int i = 0; i < a.rank; i++) {
        tensor *group = axis_of(&b, a.axes[i]) < 0 ? &rows
                        : has(wanted, a.axes[i])   ? &batch
                                                   : &inner;
        group->axes[group->rank++] = a.axes[i];
    }
    for (int i = 0; i < b.rank; i++)
        if (axis_of(&a, b.axes[i]) < 0) columns.axes[columns.rank++] = b.axes[i];

    *result = batch;
    for (int i = 0; i < rows.rank; i++) TRY(append_label(name, result, rows.axes[i]));
    for (int i = 0; i < columns.rank; i++) TRY(append_label(name, result, columns.axes[i]));
    dims shape = {.count = result->rank};
    for (int i = 0; i < result->rank; i++) {
        const tensor *owner = i < batch.rank + rows.rank ? &a : &b;
        shape.data[i] = fr_dim(owner->array, axis_of(owner, result->axes[i]));
    }
    fr_array *product = fr_matmul(grouped(&a, (const tensor *[]){&batch, &rows, &inner}, 3),
                                  grouped(&b, (const tensor *[]){&batch, &inner, &columns}, 3));
    result->array = fr_reshape(product, ints_of(&shape));
    return fr_check(result->array);
}

static fr_array *tensordot(const char *name, fr_array *a, fr_array *b, fr_ints a_axes,
                           fr_ints b_axes) {
    int a_order[FR_MAX_RANK] = {0}, b_order[FR_MAX_RANK] = {0};
    uint32_t a_mask = 0, b_mask = 0;
    REQUIRE(check_arrays(name, (fr_array *[]){a, b}, 2));
    REQUIRE(check_axes(name, a_axes, a->rank, &a_mask, a_order));
    REQUIRE(check_axes(name, b_axes, b->rank, &b_mask, b_order));
    bool fits = a_axes.count == b_axes.count;
    for (int i = 0; fits && i < a_axes.count; i++)
        fits = fr_dim(a, a_order[i]) == fr_dim(b, b_order[i]);
    if (!fits)
        return REFUSE("%s: axes %s of shape %s do not match axes %s of shape %s", name,
                      shape_to_text(a_axes).text, shape_to_text(node_shape(a)).text,
                      shape_to_text(b_axes).text, shape_to_text(node_shape(b)).text);
    tensor left = {a, a->rank, {0}}, right = {b, b->rank, {0}}, result = {0};
    for (int i = 0; i < FR_MAX_RANK; i++) {
        left.axes[i] = i;
        right.axes[i] = FR_MAX_RANK + i;
    }
    for (int i = 0; i < a_axes.count; i++) right.axes[b_order[i]] = a_order[i];
    fr_scope scope = fr_scope_open();
    fr_status status = contract(name, left, right, (labels){{~(uint64_t)a_mask}}, &result);
    return fr_scope_close(scope, status == FR_OK ? result.array : fr_error_array());
}

fr_array *fr_tensordot(fr_array *a, fr_array *b, fr_ints a_axes, fr_ints b_axes) {
    return tensordot("tensordot", a, b, a_axes, b_axes);
}

fr_array *fr_inner(fr_array *a, fr_array *b) {
    fr_ints last = fr_ndim(a) && fr_ndim(b) ? FR_AXES(-1) : FR_NONE;
    return tensordot("inner", a, b, last, last);
}

fr_array *fr_outer(fr_array *a, fr_array *b) {
    REQUIRE(check_arrays("outer", (fr_array *[]){a, b}, 2));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, fr_multiply(reshaped(a, FR_SHAPE(node_size(a), 1)),
                                             reshaped(b, FR_SHAPE(node_size(b)))));
}

fr_array *fr_kron(fr_array *a, fr_array *b) {
    REQUIRE(check_arrays("kron", (fr_array *[]){a, b}, 2));
    fr_scope scope = fr_scope_open();
    dims repeats = dims_of(node_shape(a));
    for (int rank = a->rank; rank < b->rank; rank++) a = fr_expand_dims(a, 0);
    for (int back = 1; back <= b->rank; back++) a = fr_repeat(a, fr_dim(b, -back), -back);
    return fr_scope_close(scope, fr_multiply(a, fr_tile(b, ints_of(&repeats))));
}

/* ---- Einsum ---- */

typedef struct equation {
    int count;
    tensor inputs[MAX_OPERANDS], output;
    int64_t lengths[LABEL_COUNT];
    int mentions[LABEL_COUNT];
    int broadcast_rank; /* the most axes that an input's ellipsis stands for */
} equation;

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Reads labels up to a comma, an arrow or the end. An ellipsis stands for `ellipsis_rank` axes or,
 * in an input, for those that the letters leave. */
static fr_status parse_labels(const char **cursor, tensor *t, int ellipsis_rank) {
    const char *end = *cursor + strcspn(*cursor, ",-");
    if (t->array) {
        ellipsis_rank = t->array->rank;
        for (const char *c = *cursor; c < end && ellipsis_rank; c++) ellipsis_rank -= is_letter(*c);
    }
    for (bool seen = false; *cursor < end; ++*cursor) {
        if (is_letter(**cursor)) {
            TRY(append_label("einsum", t, **cursor));
        } else if (!seen && strncmp(*cursor, "...", 3) == 0) {
            for (int i = ellipsis_rank - 1; i >= 0; i--) TRY(append_label("einsum", t, i));
            seen = true;
            *cursor += 2;
        } else if (**cursor != ' ') {
            return fr_fail(FR_ERROR_VALUE, "einsum: expected a letter at \"%.20s\"", *cursor);
        }
    }
    return FR_OK;
}

static fr_status measure_input(equation *e, int index) {
    const tensor *t = &e->inputs[index];
    if (t->rank != t->array->rank)
        return fr_fail(FR_ERROR_VALUE, "einsum: operand %d has shape %s, but %d subscripts", index,
                       shape_to_text(node_shape(t->array)).text, t->rank);
    for (int i = 0; i < t->rank; i++) {
        int label = t->axes[i];
        int64_t length = fr_dim(t->array, i), *known = &e->lengths[label];
        if (!e->mentions[label]++ || *known == 1) *known = length;
        if (label < FR_MAX_RANK) e->broadcast_rank = MAX(e->broadcast_rank, label + 1);
        if ((length != 1 && length != *known) || length != fr_dim(t->array, axis_of(t, label)))
            return fr_fail(
                FR_ERROR_VALUE,
                "einsum: axis %d of operand %d, of shape %s, does not match another of its label",
                i, index, shape_to_text(node_shape(t->array)).text);
    }
    return FR_OK;
}

static fr_status parse_output(equation *e, const char *cursor) {
    tensor *out = &e->output;
    if (!*cursor) { /* the ellipsis, then the letters that stand once */
        for (int label = e->broadcast_rank - 1; label >= 0; label--)
            TRY(append_label("einsum", out, label));
        for (int label = 'A'; label < LABEL_COUNT; label++)
            if (e->mentions[label] == 1) TRY(append_label("einsum", out, label));
        return FR_OK;
    }
    const char *rest = cursor[1] == '>' ? cursor + 2 : cursor;
    TRY(parse_labels(&rest, out, e->broadcast_rank));
    if (*rest) return fr_fail(FR_ERROR_VALUE, "einsum: expected a letter at \"%.20s\"", rest);
    for (int i = 0; i < out->rank; i++)
        if (!e->mentions[out->axes[i]] || axis_of(out, out->axes[i]) != i)
            return fr_fail(FR_ERROR_VALUE,
                           "einsum: the output's subscript %c is repeated, or in no input",
                           out->axes[i]);
    return FR_OK;
}

static fr_status parse_equation(equation *e, const char *subscripts, fr_array *const *operands) {
    const char *cursor = subscripts;
    for (int i = 0; i < e->count; i++) {
        e->inputs[i].array = operands[i];
        TRY(parse_labels(&cursor, &e->inputs[i], 0));
        TRY(measure_input(e, i));
        if ((*cursor == ',') != (i + 1 < e->count))
            return fr_fail(FR_ERROR_VALUE, "einsum: \"%.200s\" is not for %d operands", subscripts,
                           e->count);
        cursor += *cursor == ',';
    }
    return parse_output(e, cursor);
}

/* Takes the diagonal where a label is repeated, and drops the axes that only broadcast. */
static tensor simplified(const equation *e, const tensor *t, fr_dtype dtype) {
    tensor result = {0};
    int64_t dense[FR_MAX_RANK] = {0}, shape[FR_MAX_RANK] = {0}, strides[FR_MAX_RANK] = {0};
    dense_strides(node_shape(t->array), dense);
    for (int i = 0; i < t->rank; i++) {
        if (fr_dim(t->array, i) != e->lengths[t->axes[i]]) continue;
        if (axis_of(&result, t->axes[i]) < 0) result.axes[result.rank++] = t->axes[i];
        int axis = axis_of(&result, t->axes[i]);
        shape[axis] = fr_dim(t->array, i);
        strides[axis] += dense[i];
    }
    result.array = fr_astype(view(t->array, (fr_ints){shape, result.rank}, strides, 0), dtype);
    return result;
}

/* The labels that are still needed once inputs `first` and `second` have been contracted. */
static labels needed_after(const equation *e, int first, int second) {
    labels needed = {0};
    include(&needed, &e->output);
    for (int i = 0; i < e->count; i++)
        if (i != first && i != second) include(&needed, &e->inputs[i]);
    return needed;
}

/* How many more elements there are to store after that. */
static double growth(const equation *e, int first, int second) {
    const tensor *a = &e->inputs[first], *b = &e->inputs[second];
    labels needed = needed_after(e, first, second), present = {0};
    include(&present, a);
    include(&present, b);
    double size = 1;
    for (int label = 0; label < LABEL_COUNT; label++)
        if (has(present, label) && has(needed, label)) size *= (double)e->lengths[label];
    return size - (double)node_size(a->array) - (double)node_size(b->array);
}

static fr_status contract_best_pair(equation *e) {
    int first = 0, second = 1;
    double least = growth(e, first, second);
    for (int i = 0; i < e->count; i++) {
        for (int j = i + 1; j < e->count; j++) {
            double cost = growth(e, i, j);
            if (cost >= least) continue;
            least = cost;
            first = i;
            second = j;
        }
    }
    TRY(contract("einsum", e->inputs[first], e->inputs[second], needed_after(e, first, second),
                 &e->inputs[first]));
    e->inputs[second] = e->inputs[--e->count];
    return FR_OK;
}

static fr_array *solve(equation *e) {
    fr_dtype dtype = FR_BOOL;
    for (int i = 0; i < e->count; i++)
        dtype = fr_promote_types(dtype, fr_dtype_of(e->inputs[i].array));
    for (int i = 0; i < e->count; i++) e->inputs[i] = simplified(e, &e->inputs[i], dtype);
    while (e->count > 1) REQUIRE(contract_best_pair(e));
    tensor result = summed(&e->inputs[0], needed_after(e, 0, 0));
    dims order = {.count = e->output.rank};
    for (int i = 0; i < order.count; i++) order.data[i] = axis_of(&result, e->output.axes[i]);
    return fr_permute_dims(result.array, ints_of(&order));
}

fr_array *fr_einsum(const char *subscripts, fr_array *const *operands, size_t count) {
    REQUIRE(check_arrays("einsum", operands, count));
    if (!subscripts) return REFUSE("einsum: the subscripts are NULL");
    if (!count || count > MAX_OPERANDS)
        return REFUSE("einsum: there must be 1 to %d operands, not %zu", MAX_OPERANDS, count);
    equation e = {.count = (int)count};
    REQUIRE(parse_equation(&e, subscripts, operands));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, solve(&e));
}
