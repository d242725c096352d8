/* NumPy's ways to rearrange an array, composed of views, joins and gathers. */
#include "ops/ops.h"

fr_array *fr_flatten(fr_array *a, int first, int last) {
    REQUIRE(check_array("flatten", a));
    if (!a->rank) return reshaped(a, FR_SHAPE(1));
    int from = first < 0 ? MAX(first + a->rank, 0) : first,
        to = last < 0 ? last + a->rank : MIN(last, a->rank - 1);
    if (from > to)
        return REFUSE("flatten: shape %s has no axes from %d to %d",
                      shape_to_text(node_shape(a)).text, first, last);
    dims shape = {0};
    for (int i = 0; i < a->rank; i++) {
        if (i <= from || i > to) shape.data[shape.count++] = 1;
        shape.data[shape.count - 1] *= fr_dim(a, i);
    }
    return reshaped(a, ints_of(&shape));
}

fr_array *fr_unflatten(fr_array *a, int axis, fr_ints shape) {
    REQUIRE(check_array("unflatten", a));
    REQUIRE(check_axis("unflatten", axis, a->rank, &axis));
    REQUIRE(check_ints("unflatten", "the shape", shape, FR_MAX_RANK + 1 - a->rank));
    dims parts, result = {0};
    REQUIRE(infer_shape("unflatten", FR_SHAPE(fr_dim(a, axis)), shape, &parts));
    for (int i = 0; i < a->rank; i++)
        for (int j = 0; j < (i == axis ? parts.count : 1); j++)
            result.data[result.count++] = i == axis ? parts.data[j] : fr_dim(a, i);
    return reshaped(a, ints_of(&result));
}

fr_array *fr_moveaxis(fr_array *a, int source, int destination) {
    REQUIRE(check_array("moveaxis", a));
    REQUIRE(check_axis("moveaxis", source, a->rank, &source));
    REQUIRE(check_axis("moveaxis", destination, a->rank, &destination));
    dims order = {.count = a->rank};
    for (int i = 0, next = 0; i < a->rank; i++) {
        next += next == source;
        order.data[i] = i == destination ? source : next++;
    }
    return fr_permute_dims(a, ints_of(&order));
}

static fr_status check_matrices(const char *name, const fr_array *a) {
    TRY(check_array(name, a));
    if (a->rank >= 2) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: shape %s has fewer than two axes", name,
                   shape_to_text(node_shape(a)).text);
}

fr_array *fr_matrix_transpose(fr_array *a) {
    REQUIRE(check_matrices("matrix_transpose", a));
    return fr_swapaxes(a, -2, -1);
}

fr_array *fr_flip(fr_array *a, fr_ints axes) {
    uint32_t mask = 0;
    REQUIRE(check_array("flip", a));
    REQUIRE(check_axes("flip", axes, a->rank, &mask, NULL));
    slice s = slice_whole(a);
    for (int i = 0; i < a->rank; i++)
        if (!axes.data || mask >> i & 1) slice_narrow(&s, i, INT64_MAX, INT64_MIN, -1);
    return view(a, node_shape(a), s.place + 1, s.place[0]);
}

fr_array *fr_stack(fr_array *const *arrays, size_t count, int axis) {
    REQUIRE(check_arrays("stack", arrays, count));
    if (!count) return REFUSE("stack: there are no arrays to join");
    REQUIRE(check_axis("stack", axis, arrays[0]->rank + 1, &axis));
    for (size_t i = 1; i < count; i++)
        if (!ints_equal(node_shape(arrays[0]), node_shape(arrays[i])))
            return REFUSE("stack: shapes %s and %s differ",
                          shape_to_text(node_shape(arrays[0])).text,
                          shape_to_text(node_shape(arrays[i])).text);
    fr_array **pieces = allocate(count * sizeof(fr_array *));
    if (!pieces) return fr_error_array();
    fr_scope scope = fr_scope_open();
    for (size_t i = 0; i < count; i++) pieces[i] = fr_expand_dims(arrays[i], axis);
    fr_array *result = fr_concatenate(pieces, count, axis);
    free(pieces);
    return fr_scope_close(scope, result);
}

/* Repeats each element along `axis`, or else the whole axis. The caller has a scope open. */
static fr_array *repeated(const char *name, fr_array *a, int64_t repeats, int axis, bool each) {
    REQUIRE(check_array(name, a));
    if (repeats < 0) return REFUSE("%s: cannot repeat %" PRId64 " times", name, repeats);
    if (repeats == 1) return a;
    dims shape = dims_of(node_shape(a));
    int64_t size = 0, strides[FR_MAX_RANK];
    if (__builtin_mul_overflow(shape.data[axis], repeats, &shape.data[axis]))
        shape.data[axis] = INT64_MAX;
    REQUIRE(shape_size(name, ints_of(&shape), &size));
    if (!size) return fr_zeros(ints_of(&shape), a->dtype);
    dense_strides(node_shape(a), strides);
    int64_t run = each ? strides[axis] : strides[axis] * fr_dim(a, axis);
    fr_array *copies =
        view(a, FR_SHAPE(node_size(a) / run, repeats, run), (int64_t[]){run, 0, 1}, 0);
    return reshaped(copies, ints_of(&shape));
}

fr_array *fr_repeat(fr_array *a, int64_t repeats, int axis) {
    REQUIRE(check_array("repeat", a));
    REQUIRE(check_axis("repeat", axis, a->rank, &axis));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, repeated("repeat", a, repeats, axis, true));
}

fr_array *fr_tile(fr_array *a, fr_ints repeats) {
    REQUIRE(check_array("tile", a));
    REQUIRE(check_ints("tile", "the list of repeats", repeats, FR_MAX_RANK));
    fr_scope scope = fr_scope_open();
    for (int rank = a->rank; rank < repeats.count; rank++) a = fr_expand_dims(a, 0);
    for (int i = 0; i < repeats.count; i++)
        a = repeated("tile", a, repeats.data[i], a->rank - repeats.count + i, false);
    return fr_scope_close(scope, a);
}

/* The caller has a scope open. */
static fr_array *rolled(fr_array *a, int64_t shift, int64_t given_axis) {
    int axis = 0;
    REQUIRE(check_array("roll", a));
    REQUIRE(check_axis("roll", given_axis, a->rank, &axis));
    int64_t length = fr_dim(a, axis), cut = length ? -(shift % length) : 0;
    if (!cut) return a;
    return fr_concatenate(
        (fr_array *[]){fr_slice_axis(a, axis, cut, length), fr_slice_axis(a, axis, 0, cut)}, 2,
        axis);
}

fr_array *fr_roll(fr_array *a, fr_ints shifts, fr_ints axes) {
    REQUIRE(check_array("roll", a));
    REQUIRE(check_ints("roll", "the list of shifts", shifts, 2 * FR_MAX_RANK));
    REQUIRE(check_ints("roll", "the list of axes", axes, 2 * FR_MAX_RANK));
    if (axes.data && shifts.count != 1 && shifts.count != axes.count)
        return REFUSE("roll: shifts %s do not match axes %s", shape_to_text(shifts).text,
                      shape_to_text(axes).text);
    fr_scope scope = fr_scope_open();
    fr_array *result = axes.data ? a : reshaped(a, FR_SHAPE(node_size(a)));
    for (int i = 0; i < (axes.data ? axes.count : shifts.count); i++)
        result =
            rolled(result, shifts.data[shifts.count > 1 ? i : 0], axes.data ? axes.data[i] : 0);
    return fr_scope_close(scope, reshaped(result, node_shape(a)));
}

/* Folds positions that may lie outside [0, length) back into it. */
static fr_array *folded(fr_array *positions, int64_t length, fr_border border) {
    if (border == FR_BORDER_EDGE || length == 1)
        return fr_clip(positions, fr_int(0), fr_int(length - 1));
    bool repeats_edge = border == FR_BORDER_SYMMETRIC;
    int64_t period = 2 * (length - !repeats_edge);
    positions = fr_remainder(positions, fr_int(period));
    return fr_minimum(positions, fr_subtract(fr_int(period - repeats_edge), positions));
}

fr_array *fr_extend(fr_array *a, fr_ints before, fr_ints after, fr_border border) {
    dims shape = {0};
    REQUIRE(padded_shape("extend", a, before, after, &shape));
    if ((unsigned)border > FR_BORDER_SYMMETRIC)
        return REFUSE("extend: %d is no kind of border", (int)border);
    for (int i = 0; i < a->rank; i++)
        if (shape.data[i] && !fr_dim(a, i))
            return REFUSE("extend: axis %d has no elements to extend it with", i);
    fr_scope scope = fr_scope_open();
    fr_array *result = a;
    for (int i = 0; i < a->rank; i++) {
        if (shape.data[i] == fr_dim(a, i)) continue;
        fr_array *positions = fr_subtract(iota(FR_SHAPE(shape.data[i])), fr_int(before.data[i]));
        result = fr_take(result, folded(positions, fr_dim(a, i), border), i);
    }
    return fr_scope_close(scope, result);
}

/* ---- Diagonals ---- */

fr_array *fr_diagonal(fr_array *a, int64_t k, int row_axis, int column_axis) {
    int axes[2] = {0};
    uint32_t mask = 0;
    REQUIRE(check_matrices("diagonal", a));
    REQUIRE(check_axes("diagonal", FR_AXES(row_axis, column_axis), a->rank, &mask, axes));
    slice s = slice_whole(a);
    slice_narrow(&s, axes[k > 0], llabs(MAX(k, -INT64_MAX)), INT64_MAX, 1);
    dims shape = {0};
    int64_t strides[FR_MAX_RANK];
    for (int i = 0; i < a->rank; i++) {
        if (mask >> i & 1) continue;
        strides[shape.count] = s.place[1 + i];
        shape.data[shape.count++] = s.shape.data[i];
    }
    strides[shape.count] = s.place[1 + axes[0]] + s.place[1 + axes[1]];
    shape.data[shape.count++] = MIN(s.shape.data[axes[0]], s.shape.data[axes[1]]);
    return view(a, ints_of(&shape), strides, s.place[0]);
}

fr_array *fr_diag(fr_array *a, int64_t k) {
    REQUIRE(check_array("diag", a));
    if (a->rank == 2) return fr_diagonal(a, k, 0, 1);
    if (a->rank != 1)
        return REFUSE("diag: shape %s is neither a vector nor a matrix",
                      shape_to_text(node_shape(a)).text);
    int64_t side = node_size(a) + MIN(llabs(MAX(k, -INT64_MAX)), MAX_ELEMENTS), size = 0;
    REQUIRE(shape_size("diag", FR_SHAPE(side, side), &size));
    slice s = {dims_of(node_shape(a)), {k < 0 ? -k * side : k, side + 1}};
    fr_scope scope = fr_scope_open();
    return fr_scope_close(
        scope, reshaped(updated(fr_zeros(FR_SHAPE(size), a->dtype), a, &s), FR_SHAPE(side, side)));
}

static fr_array *triangle(const char *name, fr_array *a, int64_t k, bool lower) {
    REQUIRE(check_matrices(name, a));
    fr_scope scope = fr_scope_open();
    fr_array *diagonals = diagonal_numbers(node_shape(a));
    fr_array *kept = (lower ? fr_less_equal : fr_greater_equal)(diagonals, fr_int(k));
    return fr_scope_close(scope, fr_where(kept, a, fr_zeros(FR_NONE, a->dtype)));
}

fr_array *fr_tril(fr_array *a, int64_t k) {
    return triangle("tril", a, k, true);
}

fr_array *fr_triu(fr_array *a, int64_t k) {
    return triangle("triu", a, k, false);
}
