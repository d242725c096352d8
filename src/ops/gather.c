/* Picking elements by index arrays. */
#include "ops/ops.h"

enum { INDEX_AXIS = -1 };

typedef struct gather {
    const char *name;
    dims shape;                  /* of the result */
    int64_t source[FR_MAX_RANK]; /* for each of its axes, the source's axis or INDEX_AXIS */
    dims index_shape;
    int index_count;
    int axes[FR_MAX_RANK];
    int64_t limits[FR_MAX_RANK];
} gather;

static fr_status add_axis(gather *g, int64_t length, int source) {
    if (g->shape.count == FR_MAX_RANK)
        return fr_fail(FR_ERROR_VALUE, "%s: the result would have more than %d axes", g->name,
                       FR_MAX_RANK);
    g->source[g->shape.count] = source;
    g->shape.data[g->shape.count++] = length;
    return FR_OK;
}

static fr_status check_indices(const char *name, const fr_array *indices) {
    if (dtype_is_integer(indices->dtype)) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: indices must be integers, not %s", name,
                   dtypes[indices->dtype].name);
}

static fr_status add_index_axes(gather *g, fr_array *const *indices) {
    TRY(check_arrays(g->name, indices, g->index_count));
    for (int i = 0; i < g->index_count; i++) {
        TRY(check_indices(g->name, indices[i]));
        TRY(broadcast_shapes(g->name, &g->index_shape, node_shape(indices[i])));
    }
    for (int i = 0; i < g->index_shape.count; i++)
        TRY(add_axis(g, g->index_shape.data[i], INDEX_AXIS));
    return FR_OK;
}

static fr_array *as_index(fr_array *index, fr_ints shape) {
    /* A huge uint64 must stay out of range, and not wrap to a count from the end. */
    if (fr_dtype_of(index) == FR_UINT64) index = fr_minimum(index, fr_int(INT64_MAX));
    return conform(index, FR_INT64, shape);
}

static fr_array *record_gather(const gather *g, fr_array *a, fr_array *const *indices) {
    int64_t size = 0, parameters[3 * FR_MAX_RANK];
    REQUIRE(shape_size(g->name, ints_of(&g->shape), &size));
    if (size && !node_size(a)) {
        fr_fail(FR_ERROR_INDEX, "%s: every index is out of range for the empty shape %s", g->name,
                shape_to_text(node_shape(a)).text);
        return fr_error_array();
    }
    fr_scope scope = fr_scope_open();
    fr_array *inputs[1 + FR_MAX_RANK] = {a};
    int count = 0;
    for (int i = 0; i < g->shape.count; i++) parameters[count++] = g->source[i];
    for (int i = 0; i < g->index_count; i++) {
        inputs[1 + i] = as_index(indices[i], ints_of(&g->index_shape));
        parameters[count++] = g->axes[i];
        parameters[count++] = g->limits[i];
    }
    return fr_scope_close(scope, node_record(&(node_spec){
                                     .op = OP_GATHER,
                                     .dtype = a->dtype,
                                     .shape = ints_of(&g->shape),
                                     .parameters = {parameters, count},
                                     .inputs = inputs,
                                     .input_count = 1 + g->index_count,
                                 }));
}

fr_array *fr_gather(fr_array *a, fr_array *const *indices, fr_ints axes, fr_ints slice_sizes) {
    gather g = {.name = "gather", .index_count = axes.count};
    uint32_t mask;
    REQUIRE(check_array(g.name, a));
    REQUIRE(check_axes(g.name, axes, a->rank, &mask, g.axes));
    REQUIRE(check_ints(g.name, "the list of slice sizes", slice_sizes, FR_MAX_RANK));
    REQUIRE(add_index_axes(&g, indices));
    bool fits = slice_sizes.count == a->rank;
    for (int i = 0; fits && i < a->rank; i++)
        fits = slice_sizes.data[i] >= 0 && slice_sizes.data[i] <= fr_dim(a, i);
    if (!fits)
        return REFUSE("gather: slice sizes %s do not fit shape %s", shape_to_text(slice_sizes).text,
                      shape_to_text(node_shape(a)).text);
    for (int i = 0; i < a->rank; i++) REQUIRE(add_axis(&g, slice_sizes.data[i], i));
    for (int i = 0; i < axes.count; i++)
        g.limits[i] = fr_dim(a, g.axes[i]) - slice_sizes.data[g.axes[i]] + 1;
    return record_gather(&g, a, indices);
}

fr_array *pick(const char *name, fr_array *a, fr_array *const *indices, const int *axes, int count,
               int position) {
    gather g = {.name = name, .index_count = count};
    uint32_t picked = 0;
    for (int i = 0; i < count; i++) {
        g.axes[i] = axes[i];
        g.limits[i] = fr_dim(a, axes[i]);
        picked |= 1U << axes[i];
    }
    for (int i = 0, others = 0; i <= a->rank; i++) {
        if (picked >> i & 1) continue;
        if (others++ == position) REQUIRE(add_index_axes(&g, indices));
        if (i < a->rank) REQUIRE(add_axis(&g, fr_dim(a, i), i));
    }
    return record_gather(&g, a, indices);
}

fr_array *fr_take(fr_array *a, fr_array *indices, int axis) {
    REQUIRE(check_array("take", a));
    REQUIRE(check_axis("take", axis, a->rank, &axis));
    return pick("take", a, &indices, &axis, 1, axis);
}

fr_array *fr_take_along_axis(fr_array *a, fr_array *indices, int axis) {
    const char *name = "take_along_axis";
    REQUIRE(check_array(name, a));
    REQUIRE(check_array(name, indices));
    REQUIRE(check_axis(name, axis, a->rank, &axis));
    if (indices->rank != a->rank)
        return REFUSE("%s: indices of shape %s do not have as many axes as shape %s", name,
                      shape_to_text(node_shape(indices)).text, shape_to_text(node_shape(a)).text);
    dims shape = dims_of(node_shape(a));
    shape.data[axis] = 1;
    REQUIRE(broadcast_shapes(name, &shape, node_shape(indices)));
    gather g = {.name = name, .shape = shape, .index_shape = shape, .index_count = a->rank};
    REQUIRE(check_indices(name, indices));
    fr_scope scope = fr_scope_open();
    fr_array *all[FR_MAX_RANK] = {0};
    for (int i = 0; i < a->rank; i++) {
        all[i] = i == axis           ? indices
                 : fr_dim(a, i) == 1 ? fr_int(0)
                                     : positions_along(ints_of(&shape), i);
        g.source[i] = INDEX_AXIS;
        g.axes[i] = i;
        g.limits[i] = fr_dim(a, i);
    }
    return fr_scope_close(scope, record_gather(&g, a, all));
}
