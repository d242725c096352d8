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

static fr_status add_index_axes(gather *g, fr_array *const *indices) {
    TRY(check_arrays(g->name, indices, g->index_count));
    for (int i = 0; i < g->index_count; i++) {
        if (!dtype_is_integer(indices[i]->dtype))
            return fr_fail(FR_ERROR_VALUE, "%s: indices must be integers, not %s", g->name,
                           dtypes[indices[i]->dtype].name);
        TRY(broadcast_shapes(g->name, &g->index_shape, node_shape(indices[i])));
    }
    for (int i = 0; i < g->index_shape.count; i++)
        TRY(add_axis(g, g->index_shape.data[i], INDEX_AXIS));
    return FR_OK;
}

static fr_array *as_index(fr_array *index, fr_ints shape) {
    /* A huge uint64 must stay out of range, and not wrap to a count from the end. */
    if (index->dtype == FR_UINT64) index = fr_minimum(index, fr_int(INT64_MAX));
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

fr_array *fr_take(fr_array *a, fr_array *indices, int axis) {
    gather g = {.name = "take", .index_count = 1};
    REQUIRE(check_array(g.name, a));
    REQUIRE(check_axis(g.name, axis, a->rank, &g.axes[0]));
    for (int i = 0; i < a->rank; i++)
        REQUIRE(i == g.axes[0] ? add_index_axes(&g, &indices) : add_axis(&g, fr_dim(a, i), i));
    g.limits[0] = fr_dim(a, axis);
    return record_gather(&g, a, &indices);
}
