/* Rows for reductions and matrix products. An axis of None means all of them. */
#include "table.h"

ROW("sum" REDUCTION, "The sum. Small integers give 32 bits, and 16-bit floats add in float32.",
    .reduction = fr_sum, .method = true);
ROW("prod" REDUCTION, "The product, in the dtype that sum gives.", .reduction = fr_prod,
    .method = true);
ROW("max" REDUCTION, "The greatest element. NaN spreads.", .reduction = fr_max, .method = true);
ROW("min" REDUCTION, "The least element. NaN spreads.", .reduction = fr_min, .method = true);
ROW("all" REDUCTION, "Whether every element is nonzero.", .reduction = fr_all, .method = true);
ROW("any" REDUCTION, "Whether some element is nonzero.", .reduction = fr_any, .method = true);
ROW("mean" REDUCTION, "The average. Integers give float32.", .reduction = fr_mean, .method = true);
ROW("logsumexp" REDUCTION, "log(sum(exp(a))), without overflow.", .reduction = fr_logsumexp,
    .method = true);

OP("softmax(a: array, /, axis: Ints | None = None, *, precise: bool = False, stream)",
   "exp(a) / sum(exp(a)). 16-bit floats compute in float32, whatever `precise` says.") {
    return fr_softmax(v[0].array, v[1].ints);
}

static fr_array *position_of(fr_array *(*extreme)(fr_array *, int, bool), const argument *v) {
    fr_array *a = v[0].array;
    if (v[1].object) return extreme(a, v[1].axis, v[2].flag);
    fr_array *position = extreme(fr_flatten(a, 0, -1), 0, false);
    for (int i = 0; v[2].flag && i < fr_ndim(a); i++) position = fr_expand_dims(position, 0);
    return position;
}

OP("argmax(a: array, /, axis: int | None = None, keepdims: bool = False, *, stream)",
   "The uint32 position of the first greatest element. NaN wins.", .method = true) {
    return position_of(fr_argmax, v);
}

OP("argmin(a: array, /, axis: int | None = None, keepdims: bool = False, *, stream)",
   "The uint32 position of the first least element. NaN wins.", .method = true) {
    return position_of(fr_argmin, v);
}

ROW("matmul(a: array, b: array, /, *, stream)",
    "a @ b. Leading axes broadcast, and a vector gains an axis for the product.",
    .binary = fr_matmul);

OP("addmm(c: array, a: array, b: array, /, alpha: float = 1.0, beta: float = 1.0, *, stream)",
   "alpha * (a @ b) + beta * c, rounded once.") {
    return fr_addmm(v[0].array, v[1].array, v[2].array, v[3].real, v[4].real);
}
