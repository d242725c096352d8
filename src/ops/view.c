/* Ops that are one view: an offset and strides over the row-major elements of their input. */
#include "ops/ops.h"

fr_array *pass_through(fr_array *a) {
    return a->weak ? weak_constant(a, a->dtype, FR_NONE) : scope_adopt(fr_retain(a));
}

static fr_array *view_node(fr_array *const *inputs, size_t input_count, fr_ints shape,
                           const int64_t *strides, int64_t offset) {
    int64_t parameters[1 + FR_MAX_RANK];
    parameters[0] = offset;
    for (int i = 0; i < shape.count; i++) parameters[1 + i] = shape.data[i] > 1 ? strides[i] : 0;
    return node_record(&(node_spec){
        .op = OP_VIEW,
        .dtype = inputs[0]->dtype,
        .shape = shape,
        .parameters = {parameters, 1 + shape.count},
        .inputs = inputs,
        .input_count = input_count,
    });
}

fr_array *view(fr_array *a, fr_ints shape, const int64_t *strides, int64_t offset) {
    return view_node(&a, 1, shape, strides, offset);
}

fr_array *reshaped(fr_array *a, fr_ints shape) {
    if (ints_equal(node_shape(a), shape)) return pass_through(a);
    int64_t strides[FR_MAX_RANK];
    dense_strides(shape, strides);
    return view(a, shape, strides, 0);
}

fr_status infer_shape(const char *name, fr_ints from, fr_ints wanted, dims *shape) {
    TRY(check_ints(name, "the shape", wanted, FR_MAX_RANK));
    *shape = dims_of(wanted);
    int inferred = 0;
    while (inferred < wanted.count && wanted.data[inferred] != -1) inferred++;
    if (inferred < wanted.count) shape->data[inferred] = 1;
    int64_t given = 0, size = 0;
    TRY(shape_size(name, from, &size));
    TRY(shape_size(name, ints_of(shape), &given));
    bool fits = inferred < wanted.count ? given && size % given == 0 : given == size;
    if (!fits)
        return fr_fail(FR_ERROR_VALUE, "%s: shape %s cannot become %s", name,
                       shape_to_text(from).text, shape_to_text(wanted).text);
    if (inferred < wanted.count) shape->data[inferred] = size / given;
    return FR_OK;
}

fr_array *fr_reshape(fr_array *a, fr_ints shape) {
    dims result;
    REQUIRE(check_array("reshape", a));
    REQUIRE(infer_shape("reshape", node_shape(a), shape, &result));
    return reshaped(a, ints_of(&result));
}

fr_array *fr_expand_axes(fr_array *a, fr_ints axes) {
    REQUIRE(check_array("expand_dims", a));
    if (axes.count > FR_MAX_RANK - a->rank)
        return REFUSE("expand_dims: an array has at most %d axes", FR_MAX_RANK);
    uint32_t added;
    dims shape = {.count = a->rank + axes.count};
    REQUIRE(check_axes("expand_dims", axes, shape.count, &added, NULL));
    for (int i = 0, kept = 0; i < shape.count; i++)
        shape.data[i] = added >> i & 1 ? 1 : fr_dim(a, kept++);
    return reshaped(a, ints_of(&shape));
}

fr_array *fr_squeeze_axes(fr_array *a, fr_ints axes) {
    uint32_t named;
    dims shape = {.count = 0};
    REQUIRE(check_array("squeeze", a));
    REQUIRE(check_axes("squeeze", axes, a->rank, &named, NULL));
    for (int i = 0; i < a->rank; i++) {
        if (axes.data ? !(named >> i & 1) : fr_dim(a, i) != 1)
            shape.data[shape.count++] = fr_dim(a, i);
        else if (fr_dim(a, i) != 1)
            return REFUSE("squeeze: axis %d of shape %s does not have length 1", i,
                          shape_to_text(node_shape(a)).text);
    }
    return reshaped(a, ints_of(&shape));
}

fr_array *fr_expand_dims(fr_array *a, int axis) {
    return fr_expand_axes(a, FR_AXES(axis));
}

fr_array *fr_squeeze(fr_array *a, int axis) {
    return fr_squeeze_axes(a, FR_AXES(axis));
}

fr_array *fr_broadcast_to(fr_array *a, fr_ints shape) {
    int64_t size = 0, strides[FR_MAX_RANK] = {0};
    REQUIRE(check_array("broadcast_to", a));
    REQUIRE(shape_size("broadcast_to", shape, &size));
    fr_ints from = node_shape(a);
    REQUIRE(check_broadcast("broadcast_to", from, shape));
    if (ints_equal(from, shape)) return pass_through(a);
    int64_t *own = strides + shape.count - from.count;
    dense_strides(from, own);
    for (int i = 0; i < from.count; i++)
        if (from.data[i] == 1) own[i] = 0;
    return view(a, shape, strides, 0);
}

void fr_broadcast_arrays(fr_array *const *arrays, size_t count, fr_array **results) {
    dims shape = {0};
    fr_status status = check_arrays("broadcast_arrays", arrays, count);
    for (size_t i = 0; status == FR_OK && i < count; i++)
        status = broadcast_shapes("broadcast_arrays", &shape, node_shape(arrays[i]));
    for (size_t i = 0; results && i < count; i++)
        results[i] =
            status == FR_OK ? fr_broadcast_to(arrays[i], ints_of(&shape)) : fr_error_array();
}

static fr_array *permuted(fr_array *a, const int *axes) {
    int64_t dense[FR_MAX_RANK], shape[FR_MAX_RANK], strides[FR_MAX_RANK];
    dense_strides(node_shape(a), dense);
    for (int i = 0; i < a->rank; i++) {
        shape[i] = node_shape(a).data[axes[i]];
        strides[i] = dense[axes[i]];
    }
    return view(a, (fr_ints){shape, a->rank}, strides, 0);
}

fr_array *fr_permute_dims(fr_array *a, fr_ints axes) {
    int order[FR_MAX_RANK] = {0};
    uint32_t mask;
    REQUIRE(check_array("permute_dims", a));
    if (axes.count != a->rank)
        return REFUSE("permute_dims: %d axes were given for shape %s", axes.count,
                      shape_to_text(node_shape(a)).text);
    REQUIRE(check_axes("permute_dims", axes, a->rank, &mask, order));
    return permuted(a, order);
}

fr_array *fr_transpose(fr_array *a) {
    int order[FR_MAX_RANK] = {0};
    REQUIRE(check_array("transpose", a));
    for (int i = 0; i < a->rank; i++) order[i] = a->rank - 1 - i;
    return permuted(a, order);
}

fr_array *fr_swapaxes(fr_array *a, int first, int second) {
    int order[FR_MAX_RANK] = {0};
    REQUIRE(check_array("swapaxes", a));
    REQUIRE(check_axis("swapaxes", first, a->rank, &first));
    REQUIRE(check_axis("swapaxes", second, a->rank, &second));
    for (int i = 0; i < a->rank; i++) order[i] = i == first ? second : i == second ? first : i;
    return permuted(a, order);
}

static bool window_fits(fr_ints shape, fr_ints strides, int64_t offset, int64_t size) {
    int64_t lowest = offset, highest = offset;
    for (int i = 0; i < shape.count; i++) {
        int64_t reach, *end = strides.data[i] < 0 ? &lowest : &highest;
        if (__builtin_mul_overflow(shape.data[i] - 1, strides.data[i], &reach) ||
            __builtin_add_overflow(*end, reach, end))
            return false;
    }
    return lowest >= 0 && highest < size;
}

fr_array *fr_as_strided(fr_array *a, fr_ints shape, fr_ints strides, int64_t offset) {
    int64_t size = 0;
    REQUIRE(check_array("as_strided", a));
    REQUIRE(shape_size("as_strided", shape, &size));
    REQUIRE(check_ints("as_strided", "the list of strides", strides, FR_MAX_RANK));
    int64_t dense[FR_MAX_RANK];
    dense_strides(shape, dense);
    if (!strides.data) strides = (fr_ints){dense, shape.count};
    if (strides.count != shape.count)
        return REFUSE("as_strided: shape %s and strides %s differ in length",
                      shape_to_text(shape).text, shape_to_text(strides).text);
    if (size && !window_fits(shape, strides, offset, node_size(a)))
        return REFUSE("as_strided: shape %s with strides %s and offset %" PRId64
                      " reaches outside an array of %" PRId64 " elements",
                      shape_to_text(shape).text, shape_to_text(strides).text, offset, node_size(a));
    return view(a, shape, strides.data, offset);
}

fr_array *fr_depends(fr_array *a, fr_array *const *dependencies, size_t count) {
    REQUIRE(check_array("depends", a));
    REQUIRE(check_arrays("depends", dependencies, count));
    fr_array **inputs = allocate((count + 1) * sizeof(fr_array *));
    if (!inputs) return fr_error_array();
    inputs[0] = a;
    for (size_t i = 0; i < count; i++) inputs[i + 1] = dependencies[i];
    int64_t strides[FR_MAX_RANK];
    dense_strides(node_shape(a), strides);
    fr_array *result = view_node(inputs, count + 1, node_shape(a), strides, 0);
    free(inputs);
    return result;
}
