/* Slices, and the ops that write them: slice_update, pad and concatenate. */
#include "ops/ops.h"

slice slice_whole(const fr_array *a) {
    slice s = {.shape = dims_of(node_shape(a))};
    dense_strides(node_shape(a), s.place + 1);
    return s;
}

static int64_t clamp_position(int64_t position, int64_t length, bool backwards) {
    if (position < 0) position += length;
    return MAX(MIN(position, length - backwards), -backwards);
}

void slice_narrow(slice *s, int axis, int64_t start, int64_t stop, int64_t step) {
    int64_t length = s->shape.data[axis], *stride = &s->place[1 + axis];
    bool backwards = step < 0;
    start = clamp_position(start, length, backwards);
    stop = clamp_position(stop, length, backwards);
    int64_t count = 0;
    if (backwards ? start > stop : start < stop)
        count = 1 + (stop - start + (backwards ? 1 : -1)) / step;
    s->shape.data[axis] = count;
    if (count) s->place[0] += start * *stride;
    *stride = count > 1 ? *stride * step : 0;
}

static fr_status parse_slice(const char *name, const fr_array *a, fr_ints start, fr_ints stop,
                             fr_ints step, slice *s) {
    TRY(check_array(name, a));
    TRY(check_ints(name, "start", start, a->rank));
    TRY(check_ints(name, "stop", stop, a->rank));
    TRY(check_ints(name, "step", step, a->rank));
    if (stop.count != start.count || (step.count && step.count != start.count))
        return fr_fail(FR_ERROR_VALUE, "%s: start %s, stop %s and step %s differ in length", name,
                       shape_to_text(start).text, shape_to_text(stop).text,
                       shape_to_text(step).text);
    *s = slice_whole(a);
    for (int i = 0; i < start.count; i++) {
        if (step.count && !step.data[i])
            return fr_fail(FR_ERROR_VALUE, "%s: the step on axis %d is zero", name, i);
        slice_narrow(s, i, start.data[i], stop.data[i], step.count ? step.data[i] : 1);
    }
    return FR_OK;
}

static fr_array *sliced(fr_array *a, const slice *s) {
    return view(a, ints_of(&s->shape), s->place + 1, s->place[0]);
}

fr_array *fr_slice(fr_array *a, fr_ints start, fr_ints stop, fr_ints step) {
    slice s = {0};
    REQUIRE(parse_slice("slice", a, start, stop, step, &s));
    return sliced(a, &s);
}

fr_array *fr_slice_axis(fr_array *a, int axis, int64_t start, int64_t stop) {
    REQUIRE(check_array("slice_axis", a));
    REQUIRE(check_axis("slice_axis", axis, a->rank, &axis));
    slice s = slice_whole(a);
    slice_narrow(&s, axis, start, stop, 1);
    return sliced(a, &s);
}

static fr_status check_split(fr_array *a, int count, int axis) {
    TRY(check_array("split", a));
    TRY(check_axis("split", axis, a->rank, &axis));
    if (fr_dim(a, axis) % count == 0) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "split: axis %d of shape %s does not divide into %d equal parts",
                   axis, shape_to_text(node_shape(a)).text, count);
}

void fr_split(fr_array *a, int count, int axis, fr_array **parts) {
    if (count < 1 || !parts) {
        fr_fail(FR_ERROR_VALUE, "split: there must be room for at least one part");
        return;
    }
    bool fits = check_split(a, count, axis) == FR_OK;
    int64_t length = fr_dim(a, axis) / count;
    for (int i = 0; i < count; i++)
        parts[i] = fits ? fr_slice_axis(a, axis, i * length, (i + 1) * length) : fr_error_array();
}

void fr_split_at(fr_array *a, fr_ints indices, int axis, fr_array **parts) {
    if (!parts) {
        fr_fail(FR_ERROR_VALUE, "split_at: the list of parts is NULL");
        return;
    }
    bool fits = check_array("split_at", a) == FR_OK &&
                check_ints("split_at", "the list of positions", indices, INT32_MAX - 1) == FR_OK &&
                check_axis("split_at", axis, a->rank, &axis) == FR_OK;
    for (int i = 0; i <= indices.count; i++)
        parts[i] = fits ? fr_slice_axis(a, axis, i ? indices.data[i - 1] : 0,
                                        i < indices.count ? indices.data[i] : INT64_MAX)
                        : fr_error_array();
}

/* ---- Writing ---- */

fr_array *updated(fr_array *a, fr_array *update, const slice *s) {
    if (!node_failed(update) && !node_size(update)) return pass_through(a);
    return node_record(&(node_spec){
        .op = OP_UPDATE,
        .dtype = a->dtype,
        .shape = node_shape(a),
        .parameters = {s->place, 1 + a->rank},
        .inputs = (fr_array *[]){a, update},
        .input_count = 2,
    });
}

fr_array *fr_slice_update(fr_array *a, fr_array *update, fr_ints start, fr_ints stop,
                          fr_ints step) {
    slice s = {0};
    REQUIRE(parse_slice("slice_update", a, start, stop, step, &s));
    REQUIRE(check_array("slice_update", update));
    REQUIRE(check_broadcast("slice_update", node_shape(update), ints_of(&s.shape)));
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, updated(a, conform(update, a->dtype, ints_of(&s.shape)), &s));
}

fr_status padded_shape(const char *name, fr_array *a, fr_ints before, fr_ints after, dims *shape) {
    TRY(check_array(name, a));
    TRY(check_ints(name, "before", before, FR_MAX_RANK));
    TRY(check_ints(name, "after", after, FR_MAX_RANK));
    if (before.count != a->rank || after.count != a->rank)
        return fr_fail(FR_ERROR_VALUE, "%s: widths %s and %s do not match the axes of shape %s",
                       name, shape_to_text(before).text, shape_to_text(after).text,
                       shape_to_text(node_shape(a)).text);
    *shape = dims_of(node_shape(a));
    for (int i = 0; i < a->rank; i++) {
        if (before.data[i] < 0 || after.data[i] < 0)
            return fr_fail(FR_ERROR_VALUE, "%s: a width on axis %d is negative", name, i);
        if (before.data[i] > MAX_ELEMENTS || after.data[i] > MAX_ELEMENTS)
            return fr_fail(FR_ERROR_VALUE, "%s: a width on axis %d is too large: the limit is 2^59",
                           name, i);
        shape->data[i] += before.data[i] + after.data[i];
    }
    int64_t size = 0;
    return shape_size(name, ints_of(shape), &size);
}

fr_array *fr_pad(fr_array *a, fr_ints before, fr_ints after, fr_array *value) {
    dims shape = {0};
    REQUIRE(check_arrays("pad", (fr_array *[]){a, value}, 2));
    REQUIRE(padded_shape("pad", a, before, after, &shape));
    if (value->rank)
        return REFUSE("pad: the value must be a scalar, but has shape %s",
                      shape_to_text(node_shape(value)).text);
    if (ints_equal(ints_of(&shape), node_shape(a))) return pass_through(a);
    fr_scope scope = fr_scope_open();
    fr_array *border = conform(value, a->dtype, ints_of(&shape));
    slice s = slice_whole(border);
    for (int i = 0; i < border->rank; i++)
        slice_narrow(&s, i, before.data[i], before.data[i] + fr_dim(a, i), 1);
    return fr_scope_close(scope, updated(border, a, &s));
}

static fr_status joined_shape(fr_array *const *arrays, size_t count, int axis, dims *shape) {
    *shape = dims_of(node_shape(arrays[0]));
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        shape->data[axis] = fr_dim(arrays[i], axis);
        if (!ints_equal(ints_of(shape), node_shape(arrays[i])))
            return fr_fail(FR_ERROR_VALUE, "concatenate: shapes %s and %s differ off axis %d",
                           shape_to_text(node_shape(arrays[0])).text,
                           shape_to_text(node_shape(arrays[i])).text, axis);
        total = MIN(total + shape->data[axis], MAX_ELEMENTS + 1);
    }
    shape->data[axis] = total;
    return shape_size("concatenate", ints_of(shape), &total);
}

fr_array *fr_concatenate(fr_array *const *arrays, size_t count, int axis) {
    REQUIRE(check_arrays("concatenate", arrays, count));
    if (!count) return REFUSE("concatenate: there are no arrays to join");
    REQUIRE(check_axis("concatenate", axis, arrays[0]->rank, &axis));
    dims shape;
    REQUIRE(joined_shape(arrays, count, axis, &shape));
    node_spec spec = {
        .op = OP_CONCAT, .dtype = arrays[0]->dtype, .code = axis, .shape = ints_of(&shape)};
    for (size_t i = 1; i < count; i++) spec.dtype = fr_promote_types(spec.dtype, arrays[i]->dtype);

    int64_t *starts = allocate(count * (sizeof(int64_t) + sizeof(fr_array *)));
    if (!starts) return fr_error_array();
    fr_array **pieces = (fr_array **)(starts + count);
    fr_scope scope = fr_scope_open();
    int64_t start = 0;
    for (size_t i = 0; i < count; i++) {
        if (!node_size(arrays[i])) continue;
        starts[spec.input_count] = start;
        pieces[spec.input_count++] = fr_astype(arrays[i], spec.dtype);
        start += fr_dim(arrays[i], axis);
    }
    spec.inputs = pieces;
    spec.parameters = (fr_ints){starts, (int)spec.input_count};
    fr_array *result = spec.input_count == 1 ? pieces[0] : node_record(&spec);
    free(starts);
    return fr_scope_close(scope, result);
}
