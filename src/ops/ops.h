/* What ops share: checks of their arguments, and the nodes that most of them are built from.
 *
 * An op made of several nodes records them in a scope of its own. Otherwise the caller's scope
 * would hold the inner ones, and evaluation would take them for arrays that the user may still
 * want. */
#ifndef OPS_OPS_H
#define OPS_OPS_H

#include "base/memory.h"
#include "graph/node.h"

#include <ferrule/ferrule.h>
#include <inttypes.h>

/* The error array for an argument that does not fit. */
#define REFUSE(...) (fr_fail(FR_ERROR_VALUE, __VA_ARGS__), fr_error_array())

/* Returns an error array from the calling op if `call` fails. */
#define REQUIRE(call)                                                                              \
    do {                                                                                           \
        if ((call) != FR_OK) return fr_error_array();                                              \
    } while (0)

/* A shape, or a list of strides, held by value. */
typedef struct dims {
    int count;
    int64_t data[FR_MAX_RANK];
} dims;

static inline fr_ints ints_of(const dims *d) {
    return (fr_ints){d->data, d->count};
}

dims dims_of(fr_ints ints);
bool ints_equal(fr_ints a, fr_ints b);

/* ---- Checks. `name` is the op's, and starts the message. ---- */

static inline fr_status check_array(const char *name, const fr_array *a) {
    if (!a) return fr_fail(FR_ERROR_VALUE, "%s: an array is NULL", name);
    return node_failed(a) ? fr_check(a) : FR_OK;
}

fr_status check_arrays(const char *name, fr_array *const *arrays, size_t count);
fr_status check_dtype(const char *name, fr_dtype dtype);
fr_status check_real(const char *name, const fr_array *a);

/* A list of at most `most` integers. */
fr_status check_ints(const char *name, const char *what, fr_ints ints, int most);

/* `axis` counted from the front. */
fr_status check_axis(const char *name, int64_t axis, int rank, int *result);

/* Distinct axes as a mask, and as a list in `order` unless that is NULL. */
fr_status check_axes(const char *name, fr_ints axes, int rank, uint32_t *mask, int *order);

/* Widens `shape` so that `other` broadcasts to it. */
fr_status broadcast_shapes(const char *name, dims *shape, fr_ints other);
fr_status check_broadcast(const char *name, fr_ints from, fr_ints to);

/* `wanted`, with any -1 filled in so that it has as many elements as `from`. */
fr_status infer_shape(const char *name, fr_ints from, fr_ints wanted, dims *shape);

fr_status padded_shape(const char *name, fr_array *a, fr_ints before, fr_ints after, dims *shape);

/* ---- Nodes, from arguments that have been checked. An error array passes through. ---- */

/* `a` itself as an op's result. */
fr_array *pass_through(fr_array *a);

fr_array *view(fr_array *a, fr_ints shape, const int64_t *strides, int64_t offset);
fr_array *reshaped(fr_array *a, fr_ints shape);
fr_array *iota(fr_ints shape);

/* A part of an array, with an axis for each of the array's. */
typedef struct slice {
    dims shape;
    int64_t place[1 + FR_MAX_RANK]; /* the offset, then the strides */
} slice;

slice slice_whole(const fr_array *a);

/* Python's [start:stop:step] on one axis. */
void slice_narrow(slice *s, int axis, int64_t start, int64_t stop, int64_t step);

/* `update` already has the slice's shape and the dtype of `a`. */
fr_array *updated(fr_array *a, fr_array *update, const slice *s);

/* Picks from `axes` of `a` by indices that broadcast together. In the result, their axes come after
 * `position` of the others. */
fr_array *pick(const char *name, fr_array *a, fr_array *const *indices, const int *axes, int count,
               int position);

/* The positions along one axis of `shape`, broadcast over the rest. The caller needs a scope. */
fr_array *positions_along(fr_ints shape, int axis);

/* Column less row, over the last two axes of `shape`. The caller needs a scope. */
fr_array *diagonal_numbers(fr_ints shape);

/* Evaluates `a`, and gives each nonzero element's place among the `count` of them. The other
 * elements get some place too. */
fr_array *ranks_of_nonzero(fr_array *a, int64_t *count);

/* `a` cast to `dtype` and broadcast to `shape`. It borrows `a`, so the caller needs a scope. */
fr_array *conform(fr_array *a, fr_dtype dtype, fr_ints shape);

/* A weak scalar as a constant of `dtype`, converted from its full value. */
fr_array *weak_constant(fr_array *weak, fr_dtype dtype, fr_ints shape);

/* The dtype in which two operands combine, with the rule for weak scalars. */
fr_dtype result_type(const fr_array *a, const fr_array *b);
fr_dtype type_beside(fr_dtype strong, const fr_array *other);

/* Refuses a weak integer that `dtype` cannot hold. */
fr_status check_fits(const char *name, fr_array *a, fr_dtype dtype);

/* The scalar function `function` of operands that it first casts to `dtype` and broadcasts. */
fr_array *apply(const char *name, function_id function, fr_dtype dtype, fr_array *const *operands);

/* The dtype of a result that has a fraction. */
static inline fr_dtype inexact_type(fr_dtype dtype) {
    return dtype_is_inexact(dtype) ? dtype : FR_FLOAT32;
}

/* The dtype in which such a result is computed when that takes several steps. */
static inline fr_dtype working_type(fr_dtype dtype) {
    return dtypes[inexact_type(dtype)].register_type;
}

#endif
