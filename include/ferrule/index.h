/* NumPy's indexing: a[1, ::2, None, ..., rows].
 *
 *     fr_array *y = fr_index(a, FR_KEYS(FR_AT(-1), FR_RANGE(0, 8), FR_PICK(columns)));
 */
#ifndef FERRULE_INDEX_H
#define FERRULE_INDEX_H

#include <ferrule/array.h>

typedef enum fr_key_kind {
    FR_KEY_INTEGER,  /* picks position `start`, and drops the axis */
    FR_KEY_SLICE,    /* start:stop:step, as for fr_slice */
    FR_KEY_NEW_AXIS, /* adds an axis of length 1 */
    FR_KEY_ELLIPSIS, /* stands for all the axes that no other key takes; at most one */
    FR_KEY_ARRAY,    /* integer positions on one axis, or a bool mask over as many as it has */
} fr_key_kind;

/* What is written between two commas. For Python's open ends, give INT64_MIN or INT64_MAX,
 * whichever lies in that direction: a[::-1] is {FR_KEY_SLICE, INT64_MAX, INT64_MIN, -1}. */
typedef struct fr_key {
    fr_key_kind kind;
    int64_t start, stop, step;
    fr_array *array;
} fr_key;

#define FR_AT(position) ((fr_key){FR_KEY_INTEGER, (position), 0, 0, NULL})
#define FR_RANGE(start, stop) ((fr_key){FR_KEY_SLICE, (start), (stop), 1, NULL})
#define FR_ALL FR_RANGE(0, INT64_MAX)
#define FR_NEW_AXIS ((fr_key){FR_KEY_NEW_AXIS, 0, 0, 0, NULL})
#define FR_ELLIPSIS ((fr_key){FR_KEY_ELLIPSIS, 0, 0, 0, NULL})
#define FR_PICK(indices) ((fr_key){FR_KEY_ARRAY, 0, 0, 0, (indices)})
/* The two arguments `keys, count`. */
#define FR_KEYS(...)                                                                               \
    (const fr_key[]){__VA_ARGS__}, sizeof((const fr_key[]){__VA_ARGS__}) / sizeof(fr_key)

/* a[keys]. Index arrays broadcast together. Their axes take the place of those that they pick from,
 * or come first if a slice, a new axis or an ellipsis lies between them. An integer out of range is
 * FR_ERROR_INDEX at once, and one in an array at evaluation. A mask is evaluated by this call. */
FR_API fr_array *fr_index(fr_array *a, const fr_key *keys, size_t count);

/* `a` with a[keys] replaced by `value`, which is broadcast and cast to fit. The keys may be
 * anything but arrays, or else one mask. As with fr_slice_update, a sole owner's buffer is reused.
 */
FR_API fr_array *fr_index_assign(fr_array *a, const fr_key *keys, size_t count, fr_array *value);

/* Fills `positions` with fr_ndim(a) uint32 vectors that locate the nonzero elements of `a`, in
 * row-major order. It evaluates `a`. */
FR_API void fr_nonzero(fr_array *a, fr_array **positions);

#endif
