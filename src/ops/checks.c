/* Checks of arguments, and the rules for shapes and dtypes. */
#include "ops/ops.h"

dims dims_of(fr_ints ints) {
    dims result;
    result.count = ints.count;
    for (int i = 0; i < ints.count; i++) result.data[i] = ints.data[i];
    return result;
}

bool ints_equal(fr_ints a, fr_ints b) {
    if (a.count != b.count) return false;
    for (int i = 0; i < a.count; i++)
        if (a.data[i] != b.data[i]) return false;
    return true;
}

fr_status check_arrays(const char *name, fr_array *const *arrays, size_t count) {
    if (count && !arrays) return fr_fail(FR_ERROR_VALUE, "%s: the list of arrays is NULL", name);
    if (count >= INT32_MAX) return fr_fail(FR_ERROR_VALUE, "%s: too many arrays", name);
    for (size_t i = 0; i < count; i++) TRY(check_array(name, arrays[i]));
    return FR_OK;
}

fr_status check_dtype(const char *name, fr_dtype dtype) {
    if (dtype_is_valid(dtype)) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: %d is no dtype", name, (int)dtype);
}

fr_status check_real(const char *name, const fr_array *a) {
    TRY(check_array(name, a));
    if (a->dtype != FR_COMPLEX64) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: not defined for complex64", name);
}

fr_status check_ints(const char *name, const char *what, fr_ints ints, int most) {
    if (ints.count < 0 || ints.count > most)
        return fr_fail(FR_ERROR_VALUE, "%s: %s has %d entries, where at most %d fit", name, what,
                       ints.count, most);
    if (ints.count && !ints.data) return fr_fail(FR_ERROR_VALUE, "%s: %s is NULL", name, what);
    return FR_OK;
}

fr_status check_axis(const char *name, int64_t axis, int rank, int *result) {
    *result = 0;
    if (axis < -rank || axis >= rank)
        return fr_fail(FR_ERROR_VALUE, "%s: axis %" PRId64 " is out of range for %d axes", name,
                       axis, rank);
    *result = (int)(axis < 0 ? axis + rank : axis);
    return FR_OK;
}

fr_status check_axes(const char *name, fr_ints axes, int rank, uint32_t *mask, int *order) {
    TRY(check_ints(name, "the list of axes", axes, FR_MAX_RANK));
    *mask = 0;
    for (int i = 0; i < axes.count; i++) {
        int axis;
        TRY(check_axis(name, axes.data[i], rank, &axis));
        if (*mask >> axis & 1)
            return fr_fail(FR_ERROR_VALUE, "%s: axis %d is repeated in %s", name, axis,
                           shape_to_text(axes).text);
        *mask |= 1U << axis;
        if (order) order[i] = axis;
    }
    return FR_OK;
}

/* The length of the axis that is `back` places from the end; 1 if there is none. */
static int64_t length_from_end(fr_ints shape, int back) {
    return back <= shape.count ? shape.data[shape.count - back] : 1;
}

fr_status broadcast_shapes(const char *name, dims *shape, fr_ints other) {
    dims result;
    result.count = MAX(shape->count, other.count);
    for (int back = 1; back <= result.count; back++) {
        int64_t a = length_from_end(ints_of(shape), back), b = length_from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return fr_fail(FR_ERROR_VALUE, "%s: shapes %s and %s do not broadcast", name,
                           shape_to_text(ints_of(shape)).text, shape_to_text(other).text);
        result.data[result.count - back] = a == 1 ? b : a;
    }
    *shape = result;
    return FR_OK;
}

fr_status check_broadcast(const char *name, fr_ints from, fr_ints to) {
    bool fits = from.count <= to.count;
    for (int back = 1; fits && back <= from.count; back++) {
        int64_t length = length_from_end(from, back);
        fits = length == 1 || length == length_from_end(to, back);
    }
    if (fits) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: shape %s does not broadcast to %s", name,
                   shape_to_text(from).text, shape_to_text(to).text);
}

fr_dtype type_beside(fr_dtype strong, const fr_array *other) {
    dtype_kind needed = dtype_is_inexact(other->dtype) ? KIND_FLOAT : KIND_UNSIGNED;
    if (other->weak && dtypes[strong].kind >= needed) return strong;
    return fr_promote_types(strong, other->dtype);
}

fr_dtype result_type(const fr_array *a, const fr_array *b) {
    if (a->weak == b->weak) return fr_promote_types(a->dtype, b->dtype);
    return a->weak ? type_beside(b->dtype, a) : type_beside(a->dtype, b);
}

fr_status check_fits(const char *name, fr_array *a, fr_dtype dtype) {
    if (!a->weak || !dtype_is_integer(a->dtype) || !dtype_is_integer(dtype)) return FR_OK;
    int64_t value = node_parameters(a)[1];
    bool is_signed = dtypes[dtype].kind == KIND_SIGNED;
    int64_t excess = value >> MIN(8 * dtypes[dtype].size - is_signed, 63);
    if (excess == 0 || (is_signed && excess == -1)) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: %" PRId64 " does not fit in %s", name, value,
                   dtypes[dtype].name);
}
