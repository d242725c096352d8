/* Element-wise ops and reductions that are composed of others. */
#include "table.h"

#include <math.h>

ROW("reciprocal" UNARY, "1 / a.", .unary = fr_reciprocal, .method = true);
ROW("degrees" UNARY, "Radians as degrees.", .unary = fr_degrees);
ROW("radians" UNARY, "Degrees as radians.", .unary = fr_radians);
ROW("trunc" UNARY, "Rounds towards zero.", .unary = fr_trunc);
ROW("isinf(a: ArrayLike, *, stream)", "Whether each element is infinite.", .unary = fr_isinf);
ROW("isposinf(a: ArrayLike, *, stream)", "Whether each element is positive infinity.",
    .unary = fr_isposinf);
ROW("isneginf(a: ArrayLike, *, stream)", "Whether each element is negative infinity.",
    .unary = fr_isneginf);
ROW("isfinite(a: ArrayLike, *, stream)", "Whether each element is neither infinite nor NaN.",
    .unary = fr_isfinite);

OP("clip(a: array, /, a_min: ArrayLike | None, a_max: ArrayLike | None, *, stream)",
   "Confines `a` to a range. One bound may be None.") {
    return fr_clip(v[0].array, v[1].array, v[2].array);
}

OP("nan_to_num(a: ArrayLike, nan: float = 0, posinf: float | None = None, neginf: float | None = "
   "None, *, stream)",
   "Replaces NaN and the infinities, the latter by default with the dtype's extremes.") {
    return fr_nan_to_num(v[0].array, v[1].real, v[2].object ? v[2].real : INFINITY,
                         v[3].object ? v[3].real : -INFINITY);
}

OP("diff(a: array, /, n: int = 1, axis: int = -1, *, stream)",
   "The differences of neighbours, taken `n` times.") {
    return fr_diff(v[0].array, v[1].integer, v[2].axis);
}

#define CLOSENESS                                                                                  \
    "(a: ArrayLike, b: ArrayLike, /, rtol: float = 1e-05, atol: float = 1e-08, *, equal_nan: "     \
    "bool = False, stream)"

OP("isclose" CLOSENESS, "Whether |a - b| <= atol + rtol * |b|, for each element.") {
    return fr_isclose(v[0].array, v[1].array, v[2].real, v[3].real, v[4].flag);
}

OP("allclose" CLOSENESS, "Whether |a - b| <= atol + rtol * |b| everywhere.") {
    return fr_allclose(v[0].array, v[1].array, v[2].real, v[3].real, v[4].flag);
}

OP("array_equal(a: ArrayLike, b: ArrayLike, *, equal_nan: bool = False, stream)",
   "Whether the shapes and all the values are equal.") {
    return fr_array_equal(v[0].array, v[1].array, v[2].flag);
}

ROW("count_nonzero(a: array, /, axis: Ints | None = None, *, keepdims: bool = False, stream)",
    "How many elements are not zero.", .reduction = fr_count_nonzero);

#define SPREAD                                                                                     \
    "(a: array, /, axis: Ints | None = None, keepdims: bool = False, ddof: int = 0, *, "           \
    "correction: int | None = None, stream)"

static fr_array *spread(fr_array *(*measure)(fr_array *, fr_ints, bool, int64_t),
                        const argument *v) {
    if (!v[3].integer || !v[4].object)
        return measure(v[0].array, v[1].ints, v[2].flag, v[3].integer + v[4].integer);
    PyErr_SetString(PyExc_ValueError, "give either ddof or correction");
    return NULL;
}

OP("var" SPREAD, "The variance, with the count less `ddof` as its divisor.", .method = true) {
    return spread(fr_var, v);
}

OP("std" SPREAD, "The square root of the variance.", .method = true) {
    return spread(fr_std, v);
}
