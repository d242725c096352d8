/* Arrays that are a formula of their positions, and diagonals. */
#include "table.h"

static int64_t integer_or(argument given, int64_t otherwise) {
    return given.object ? given.integer : otherwise;
}

OP("linspace(start: float, stop: float, num: int = 50, endpoint: bool = True, dtype: Dtype = "
   "float32, stream)",
   "`num` evenly spaced values from `start` to `stop`.") {
    return fr_linspace(v[0].real, v[1].real, v[2].integer, v[3].flag, v[4].dtype);
}

OP("eye(n: int, m: int | None = None, k: int = 0, dtype: Dtype = float32, *, stream)",
   "An n by m matrix with ones on diagonal `k` and zeros elsewhere.") {
    return fr_eye(v[0].integer, integer_or(v[1], v[0].integer), v[2].integer, v[3].dtype);
}

OP("identity(n: int, dtype: Dtype = float32, *, stream)", "The n by n identity matrix.") {
    return fr_eye(v[0].integer, v[0].integer, 0, v[1].dtype);
}

OP("tri(n: int, m: int | None = None, k: int = 0, dtype: Dtype | None = None, *, stream)",
   "An n by m matrix with ones on and below diagonal `k`, and zeros above it.") {
    return fr_tri(v[0].integer, integer_or(v[1], v[0].integer), v[2].integer,
                  dtype_or(v[3], FR_FLOAT32));
}

OP("tril(x: array, k: int = 0, *, stream)", "`x` with zeros above diagonal `k`.") {
    return fr_tril(v[0].array, v[1].integer);
}

OP("triu(x: array, k: int = 0, *, stream)", "`x` with zeros below diagonal `k`.") {
    return fr_triu(v[0].array, v[1].integer);
}

OP("diag(a: array, /, k: int = 0, *, stream)",
   "Diagonal `k` of a matrix, or a matrix with a vector on that diagonal.", .method = true) {
    return fr_diag(v[0].array, v[1].integer);
}

OP("diagonal(a: array, offset: int = 0, axis1: int = 0, axis2: int = 1, stream)",
   "A diagonal of two axes, which give way to a last one.", .method = true) {
    return fr_diagonal(v[0].array, v[1].integer, v[2].axis, v[3].axis);
}

OP("trace(a: array, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Dtype | None = "
   "None, *, stream)",
   "The sum along a diagonal of two axes.") {
    fr_array *diagonal = fr_diagonal(v[0].array, v[1].integer, v[2].axis, v[3].axis);
    return fr_sum(fr_astype(diagonal, dtype_or(v[4], fr_dtype_of(diagonal))), FR_AXES(-1), false);
}

OP("bartlett(M: int, *, stream)", "The triangular window of length `M`.") {
    return fr_bartlett(v[0].integer);
}

OP("blackman(M: int, *, stream)", "The Blackman window of length `M`.") {
    return fr_blackman(v[0].integer);
}

OP("hamming(M: int, *, stream)", "The Hamming window of length `M`.") {
    return fr_hamming(v[0].integer);
}

OP("hanning(M: int, *, stream)", "The Hann window of length `M`.") {
    return fr_hanning(v[0].integer);
}
