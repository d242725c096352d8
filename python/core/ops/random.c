/* ferrule.core.random. A draw without a key takes the next of its thread's sequence. */
#include "table.h"

#define KEY "key: array | None = None, stream)"

static fr_array *key_or_next(argument given) {
    return given.object ? given.array : fr_random_next_key();
}

static bool read_seed(argument given, uint64_t *seed) {
    PyObject *number = PyNumber_Index(given.object ? given.object : Py_None);
    *seed = number ? PyLong_AsUnsignedLongLong(number) : 0;
    Py_XDECREF(number);
    return !PyErr_Occurred();
}

FUNCTION("random.seed(seed: SupportsIndex) -> None", "Restarts this thread's sequence of keys.") {
    uint64_t seed;
    if (!read_seed(v[0], &seed)) return NULL;
    fr_random_seed(seed);
    Py_RETURN_NONE;
}

OP("random.key(seed: SupportsIndex)", "The key of a 64-bit seed.") {
    uint64_t seed;
    return read_seed(v[0], &seed) ? fr_random_key(seed) : NULL;
}

OP("random.split(key: array, num: int = 2, stream)", "`num` new keys, as the rows of an array.") {
    return fr_random_split(v[0].array, v[1].integer);
}

OP("random.uniform(low: ArrayLike = 0, high: ArrayLike = 1, shape: Sequence[int] = [], dtype: "
   "Dtype = float32, " KEY,
   "Draws uniformly from [low, high).") {
    return fr_random_between(key_or_next(v[4]), v[0].array, v[1].array, v[2].ints, v[3].dtype);
}

OP("random.randint(low: ArrayLike, high: ArrayLike, shape: Sequence[int] = [], dtype: Dtype = "
   "int32, " KEY,
   "Draws integers uniformly from [low, high).") {
    return fr_random_integers(key_or_next(v[4]), v[0].array, v[1].array, v[2].ints, v[3].dtype);
}

static fr_array *located(fr_array *draws, fr_array *loc, fr_array *scale) {
    fr_dtype dtype = fr_dtype_of(draws);
    if (scale) draws = fr_multiply(draws, fr_astype(scale, dtype));
    return loc ? fr_add(draws, fr_astype(loc, dtype)) : draws;
}

OP("random.normal(shape: Sequence[int] = [], dtype: Dtype = float32, loc: ArrayLike | None = None, "
   "scale: ArrayLike | None = None, " KEY,
   "Draws from the normal distribution of mean `loc` and deviation `scale`.") {
    return located(fr_random_normal(key_or_next(v[4]), v[0].ints, v[1].dtype), v[2].array,
                   v[3].array);
}

OP("random.laplace(shape: Sequence[int] = [], dtype: Dtype = float32, loc: ArrayLike = 0.0, scale: "
   "ArrayLike = 1.0, " KEY,
   "Draws from the Laplace distribution.") {
    return located(fr_random_laplace(key_or_next(v[4]), v[0].ints, v[1].dtype), v[2].array,
                   v[3].array);
}

OP("random.gumbel(shape: Sequence[int] = [], dtype: Dtype = float32, " KEY,
   "Draws from the standard Gumbel distribution.") {
    return fr_random_gumbel(key_or_next(v[2]), v[0].ints, v[1].dtype);
}

OP("random.bernoulli(p: ArrayLike = 0.5, shape: Sequence[int] | None = None, " KEY,
   "True with probability `p`.") {
    return fr_random_bernoulli(key_or_next(v[2]), v[0].array,
                               v[1].object ? v[1].ints : fr_shape(v[0].array));
}

OP("random.truncated_normal(lower: ArrayLike, upper: ArrayLike, shape: Sequence[int] | None = "
   "None, dtype: Dtype = float32, " KEY,
   "Draws from the standard normal distribution, confined to a range.") {
    fr_array *bounds[] = {v[0].array, v[1].array};
    if (!v[2].object) fr_broadcast_arrays(bounds, 2, bounds);
    return fr_random_truncated_normal(key_or_next(v[4]), bounds[0], bounds[1],
                                      v[2].object ? v[2].ints : fr_shape(bounds[0]), v[3].dtype);
}

OP("random.categorical(logits: array, axis: int = -1, shape: Sequence[int] | None = None, "
   "num_samples: int | None = None, " KEY,
   "Draws positions along an axis with the probabilities softmax(logits). The other axes broadcast "
   "to `shape`, or gain a last one of `num_samples`.") {
    if (v[2].object && v[3].object) {
        PyErr_SetString(PyExc_ValueError, "categorical: give either shape or num_samples");
        return NULL;
    }
    fr_array *key = key_or_next(v[4]);
    if (v[2].object) return fr_random_categorical_shaped(key, v[0].array, v[1].axis, v[2].ints);
    int rank = fr_ndim(v[0].array), axis = v[1].axis;
    if (!v[3].object || axis < -rank || axis >= rank)
        return fr_random_categorical(key, v[0].array, axis);
    fr_array *copies = fr_repeat(fr_expand_dims(v[0].array, -1), v[3].integer, -1);
    return fr_random_categorical(key, copies, axis < 0 ? axis - 1 : axis);
}
