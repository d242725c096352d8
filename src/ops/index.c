/* NumPy's indexing: the plain keys make a view, and the arrays then gather from that. */
#include "ops/ops.h"

typedef struct selection {
    slice part;          /* with an axis for each of the array's */
    dims shape, strides; /* of the view, which keeps the axes that arrays pick from */
    int next_axis;       /* of the array */
    int picks;
    fr_array *indices[FR_MAX_RANK];
    int picked_axes[FR_MAX_RANK];
    /* With arrays about, integers count as picks too when it comes to placing the result's axes. */
    enum { BEFORE_PICKS, AMONG_PICKS, AFTER_PICKS } phase;
    int position;
} selection;

static bool is_mask(const fr_key *key) {
    return key->kind == FR_KEY_ARRAY && key->array->dtype == FR_BOOL;
}

/* How many axes the keys leave to an ellipsis. */
static fr_status count_free_axes(const char *name, const fr_array *a, const fr_key *keys,
                                 size_t count, int *free_axes) {
    TRY(check_array(name, a));
    if (count && !keys) return fr_fail(FR_ERROR_VALUE, "%s: the list of keys is NULL", name);
    int64_t taken = 0, ellipses = 0;
    for (const fr_key *key = keys; count--; key++) {
        if ((unsigned)key->kind > FR_KEY_ARRAY)
            return fr_fail(FR_ERROR_VALUE, "%s: %d is no kind of key", name, (int)key->kind);
        if (key->kind == FR_KEY_ARRAY) TRY(check_array(name, key->array));
        ellipses += key->kind == FR_KEY_ELLIPSIS;
        if (key->kind != FR_KEY_ELLIPSIS && key->kind != FR_KEY_NEW_AXIS)
            taken += is_mask(key) ? key->array->rank : 1;
    }
    if (ellipses > 1) return fr_fail(FR_ERROR_VALUE, "%s: there is more than one ellipsis", name);
    if (taken > a->rank)
        return fr_fail(FR_ERROR_VALUE, "%s: the keys take %" PRId64 " axes, but the shape is %s",
                       name, taken, shape_to_text(node_shape(a)).text);
    *free_axes = a->rank - (int)taken;
    return FR_OK;
}

static fr_status add_axis(const char *name, selection *s, int64_t length, int64_t stride) {
    if (s->shape.count == FR_MAX_RANK)
        return fr_fail(FR_ERROR_VALUE, "%s: the result would have more than %d axes", name,
                       FR_MAX_RANK);
    s->strides.data[s->shape.count] = stride;
    s->shape.data[s->shape.count++] = length;
    return FR_OK;
}

static fr_status keep_axes(const char *name, selection *s, int count) {
    for (; count--; s->next_axis++)
        TRY(add_axis(name, s, s->part.shape.data[s->next_axis], s->part.place[1 + s->next_axis]));
    return FR_OK;
}

/* The view's last `count` axes are picked from. */
static void add_picks(selection *s, fr_array *const *indices, int count) {
    for (int i = 0; i < count; i++) {
        s->indices[s->picks] = indices[i];
        s->picked_axes[s->picks++] = s->shape.count - count + i;
    }
}

static fr_status check_mask(const char *name, const fr_array *mask, const int64_t *lengths) {
    fr_ints covered = {lengths, mask->rank};
    if (ints_equal(node_shape(mask), covered)) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: a mask of shape %s does not match the axes %s", name,
                   shape_to_text(node_shape(mask)).text, shape_to_text(covered).text);
}

static fr_status select_mask(const char *name, selection *s, fr_array *mask) {
    TRY(check_mask(name, mask, s->part.shape.data + s->next_axis));
    /* A mask of no axes picks from a new one, once or not at all. */
    TRY(mask->rank ? keep_axes(name, s, mask->rank) : add_axis(name, s, 1, 0));
    if (!mask->rank) mask = reshaped(mask, FR_SHAPE(1));
    TRY(fr_check(mask));
    fr_array *positions[FR_MAX_RANK] = {0};
    fr_nonzero(mask, positions);
    add_picks(s, positions, mask->rank);
    return fr_check(positions[0]);
}

static fr_status select_position(const char *name, selection *s, int64_t position) {
    int64_t length = s->part.shape.data[s->next_axis];
    if (position < -length || position >= length)
        return fr_fail(FR_ERROR_INDEX,
                       "%s: index %" PRId64 " is out of range for axis %d, of length %" PRId64,
                       name, position, s->next_axis, length);
    if (position < 0) position += length;
    slice_narrow(&s->part, s->next_axis++, position, position + 1, 1);
    return FR_OK;
}

static fr_status select_key(const char *name, selection *s, const fr_key *key, int free_axes) {
    bool picks = key->kind == FR_KEY_ARRAY || key->kind == FR_KEY_INTEGER;
    if (picks && s->phase == BEFORE_PICKS) {
        s->phase = AMONG_PICKS;
        s->position = s->shape.count;
    }
    if (picks && s->phase == AFTER_PICKS) s->position = 0;
    if (!picks && s->phase == AMONG_PICKS) s->phase = AFTER_PICKS;

    switch (key->kind) {
    case FR_KEY_INTEGER: return select_position(name, s, key->start);
    case FR_KEY_NEW_AXIS: return add_axis(name, s, 1, 0);
    case FR_KEY_ELLIPSIS: return keep_axes(name, s, free_axes);
    case FR_KEY_SLICE:
        if (!key->step)
            return fr_fail(FR_ERROR_VALUE, "%s: the step on axis %d is zero", name, s->next_axis);
        slice_narrow(&s->part, s->next_axis, key->start, key->stop, key->step);
        return keep_axes(name, s, 1);
    default:
        if (is_mask(key)) return select_mask(name, s, key->array);
        TRY(keep_axes(name, s, 1));
        add_picks(s, &key->array, 1);
        return FR_OK;
    }
}

/* The caller has a scope open. */
static fr_status select_keys(const char *name, fr_array *a, const fr_key *keys, size_t count,
                             selection *s) {
    int free_axes = 0;
    TRY(count_free_axes(name, a, keys, count, &free_axes));
    s->part = slice_whole(a);
    for (size_t i = 0; i < count; i++) TRY(select_key(name, s, &keys[i], free_axes));
    return keep_axes(name, s, a->rank - s->next_axis);
}

static fr_array *indexed(fr_array *a, const fr_key *keys, size_t count) {
    selection s = {0};
    REQUIRE(select_keys("index", a, keys, count, &s));
    fr_array *part = view(a, ints_of(&s.shape), s.strides.data, s.part.place[0]);
    if (!s.picks || node_failed(part)) return part;
    return pick("index", part, s.indices, s.picked_axes, s.picks, s.position);
}

fr_array *fr_index(fr_array *a, const fr_key *keys, size_t count) {
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, indexed(a, keys, count));
}

/* ---- Assignment ---- */

static const char assignment[] = "index_assign";

/* `value` as an array of `shape`. Unlike other operands, it may have extra leading axes of
 * length 1. */
static fr_array *fitted(fr_array *value, fr_dtype dtype, fr_ints shape) {
    fr_ints own = node_shape(value);
    while (own.count > shape.count && own.data[0] == 1)
        own = (fr_ints){own.data + 1, own.count - 1};
    REQUIRE(check_broadcast(assignment, own, shape));
    REQUIRE(check_fits(assignment, value, dtype));
    return conform(own.count == value->rank ? value : reshaped(value, own), dtype, shape);
}

static fr_array *assigned_by_mask(fr_array *a, fr_array *mask, fr_array *value) {
    REQUIRE(check_mask(assignment, mask, node_shape(a).data));
    fr_ints rest = {node_shape(a).data + mask->rank, a->rank - mask->rank};
    if (value->rank > rest.count && fr_dim(value, -rest.count - 1) != 1) {
        int64_t chosen = 0;
        fr_array *ranks = ranks_of_nonzero(mask, &chosen);
        REQUIRE(fr_check(ranks));
        dims shape = {1, {chosen}};
        for (int i = 0; i < MIN(rest.count, FR_MAX_RANK - 1); i++)
            shape.data[shape.count++] = rest.data[i];
        value = fitted(value, a->dtype, ints_of(&shape));
        if (!chosen && !node_failed(value)) return a;
        value = fr_take(value, ranks, 0);
    } else {
        value = fitted(value, a->dtype, rest);
    }
    dims shape = dims_of(node_shape(mask));
    while (shape.count < a->rank) shape.data[shape.count++] = 1;
    return fr_where(reshaped(mask, ints_of(&shape)), value, a);
}

static fr_array *assigned(fr_array *a, const fr_key *keys, size_t count, fr_array *value) {
    int free_axes = 0;
    REQUIRE(count_free_axes(assignment, a, keys, count, &free_axes));
    REQUIRE(check_array(assignment, value));
    if (count == 1 && is_mask(keys)) return assigned_by_mask(a, keys->array, value);
    for (size_t i = 0; i < count; i++)
        if (keys[i].kind == FR_KEY_ARRAY)
            return REFUSE("%s: index arrays are not supported, but for one mask", assignment);
    selection s = {0};
    REQUIRE(select_keys(assignment, a, keys, count, &s));
    value = fitted(value, a->dtype, ints_of(&s.shape));
    return updated(a, reshaped(value, ints_of(&s.part.shape)), &s.part);
}

fr_array *fr_index_assign(fr_array *a, const fr_key *keys, size_t count, fr_array *value) {
    fr_scope scope = fr_scope_open();
    return fr_scope_close(scope, assigned(a, keys, count, value));
}
