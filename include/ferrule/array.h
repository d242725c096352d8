/* Arrays: their lifetime, their errors, their properties, and the ways to make one.
 *
 * An array is immutable and reference-counted. An op borrows its arguments, and its result belongs
 * to the thread's innermost scope; with no scope open, the caller releases each result.
 *
 * No op returns NULL. One that fails returns an error array, which passes through every later op
 * and surfaces, first cause intact, when it is evaluated or read. */
#ifndef FERRULE_ARRAY_H
#define FERRULE_ARRAY_H

#include <ferrule/types.h>

typedef struct fr_array fr_array;

/* ---- Lifetime ---- */

typedef struct fr_scope {
    size_t start;
    size_t depth;
} fr_scope;

/* Opens a scope on this thread. It owns every array made until it is closed. */
FR_API fr_scope fr_scope_open(void);

/* Releases what `scope`, and any scope still open inside it, owns. `keep` may be NULL; otherwise it
 * is returned as if an op had just made it: owned by the next scope out, or by the caller. */
FR_API fr_array *fr_scope_close(fr_scope scope, fr_array *keep);

/* Takes a reference that outlives any scope, and returns `a`. */
FR_API fr_array *fr_retain(fr_array *a);

/* Drops a reference. NULL is ignored. */
FR_API void fr_release(fr_array *a);

/* Retains `value`, releases what `*slot` held and stores `value` there. Either may be NULL. Keep
 * the state of a loop in slots, with a scope for each step, so that old buffers can be reused. */
FR_API void fr_assign(fr_array **slot, fr_array *value);

/* ---- Errors ---- */

/* An error array that carries this thread's latest failure (see fr_fail). */
FR_API fr_array *fr_error_array(void);

/* FR_OK, or the error that `a` is known to carry, which becomes the thread's latest. It evaluates
 * nothing. */
FR_API fr_status fr_check(const fr_array *a);

/* ---- Properties. An error array, or NULL, looks like an empty float32 array of no axes. ---- */

FR_API fr_dtype fr_dtype_of(const fr_array *a);
FR_API int fr_ndim(const fr_array *a);
FR_API int64_t fr_size(const fr_array *a);
FR_API size_t fr_nbytes(const fr_array *a);

/* Valid for as long as `a` lives. */
FR_API fr_ints fr_shape(const fr_array *a);

/* The length of one axis, counted from the end if negative; 0 if there is no such axis. */
FR_API int64_t fr_dim(const fr_array *a, int axis);

/* ---- Creation ---- */

/* Copies row-major `data`. */
FR_API fr_array *fr_from_data(const void *data, fr_ints shape, fr_dtype dtype);

/* Weak scalars, like Python's numbers. Beside another operand they take its dtype if that is of
 * their kind or a wider one (an integer that does not fit is an error). Alone they are float32 and
 * int32, or int64 for an integer that needs it. fr_astype gives one a dtype, from its full value.
 */
FR_API fr_array *fr_float(double value);
FR_API fr_array *fr_int(int64_t value);

/* `value`, broadcast to `shape` and cast to `dtype`. */
FR_API fr_array *fr_full(fr_ints shape, fr_array *value, fr_dtype dtype);
FR_API fr_array *fr_zeros(fr_ints shape, fr_dtype dtype);
FR_API fr_array *fr_ones(fr_ints shape, fr_dtype dtype);

/* start + i * step for i below ceil((stop - start) / step). Integer dtypes truncate `start` and
 * `step` and count in int64; float64 counts in float64, and other floats in float32. */
FR_API fr_array *fr_arange(double start, double stop, double step, fr_dtype dtype);

/* The same in int64, exact beyond 2^53. */
FR_API fr_array *fr_arange_int64(int64_t start, int64_t stop, int64_t step);

/* `count` evenly spaced values from `start` to `stop`, which is left out unless `endpoint`. Integer
 * dtypes truncate. */
FR_API fr_array *fr_linspace(double start, double stop, int64_t count, bool endpoint,
                             fr_dtype dtype);

/* Ones on diagonal `k` of a matrix, or for fr_tri on and below it; zeros elsewhere. Positive `k` is
 * above the main diagonal. */
FR_API fr_array *fr_eye(int64_t rows, int64_t columns, int64_t k, fr_dtype dtype);
FR_API fr_array *fr_tri(int64_t rows, int64_t columns, int64_t k, fr_dtype dtype);

/* NumPy's symmetric windows, in float32. */
FR_API fr_array *fr_bartlett(int64_t length);
FR_API fr_array *fr_blackman(int64_t length);
FR_API fr_array *fr_hamming(int64_t length);
FR_API fr_array *fr_hanning(int64_t length);

/* Where the bytes of a lazily loaded array come from. */
typedef struct fr_source {
    /* Copies `bytes` bytes, from `offset` within the array's row-major data, to `destination`:
     * always whole elements. It may be called from several threads at once, and must not evaluate
     * arrays or fork. On failure it returns fr_fail(...); a later evaluation tries again. */
    fr_status (*read)(void *context, size_t offset, size_t bytes, void *destination);
    /* Called once, when the source is no longer needed, even if fr_lazy_load fails. May be NULL. */
    void (*release)(void *context);
    void *context;
} fr_source;

/* An array that is read from `source` when an evaluation first needs it. */
FR_API fr_array *fr_lazy_load(fr_source source, fr_ints shape, fr_dtype dtype);

#endif
