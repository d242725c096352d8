/* The layers that the architectures share, as plain array code. */
#include "model.h"

#include <math.h>

fr_array *project(fr_array *x, fr_array *matrix, fr_array *bias) {
    x = fr_astype(x, fr_dtype_of(matrix));
    return bias ? fr_addmm(bias, x, matrix, 1, 1) : fr_matmul(x, matrix);
}

fr_array *split_heads(fr_array *x, int64_t heads) {
    return fr_swapaxes(fr_reshape(x, FR_SHAPE(fr_dim(x, 0), heads, -1)), 0, 1);
}

fr_array *last_position(fr_array *x) {
    return fr_slice_axis(x, 0, -1, INT64_MAX);
}

/* Writes `fresh` [kv_heads, T, head_width] into a slot, and gives the slot's filled part. */
static fr_array *remember(fr_array **slot, fr_array *fresh, int64_t position) {
    int64_t length = position + fr_dim(fresh, 1);
    fr_assign(slot, fr_slice_update(*slot, fresh, FR_INTS(0, position), FR_INTS(INT64_MAX, length),
                                    FR_NONE));
    return fr_slice_axis(*slot, 1, 0, length);
}

/* Hides from each query, in scores [heads, T, L], the keys that come after it. */
static fr_array *mask_future(fr_array *scores) {
    double count = (double)fr_dim(scores, 1), length = (double)fr_dim(scores, 2);
    fr_array *query = fr_expand_dims(fr_arange(length - count, length, 1, FR_INT32), 1); // [T, 1]
    fr_array *key = fr_arange(0, length, 1, FR_INT32);                                   // [L]
    return fr_where(fr_less_equal(key, query), scores, fr_float(-INFINITY));
}

fr_array *attend(fr_array *q, fr_array *k, fr_array *v, layer_cache *cache, int64_t position) {
    int64_t heads = fr_dim(q, 0), count = fr_dim(q, 1), head_width = fr_dim(q, 2);
    int64_t kv_heads = fr_dim(k, 0), length = position + count;
    k = remember(&cache->keys, k, position);   // [kv_heads, L, head_width]
    v = remember(&cache->values, v, position); // [kv_heads, L, head_width]
    if (fr_check(k) != FR_OK) return k; // or q would fail to fit its sizes, and hide the cause

    /* The G heads that share keys become rows of one product, which reads those keys once. */
    q = fr_reshape(q, FR_SHAPE(kv_heads, -1, head_width)); // [kv_heads, G * T, head_width]
    fr_array *scores =
        fr_matmul(fr_astype(q, FR_FLOAT32), fr_astype(fr_swapaxes(k, 1, 2), FR_FLOAT32));
    scores = fr_multiply(scores, fr_float(1 / sqrt((double)head_width)));
    scores = fr_reshape(scores, FR_SHAPE(heads, count, length));
    if (count > 1) scores = mask_future(scores);

    fr_array *weights = fr_astype(fr_softmax(scores, FR_AXES(-1)), fr_dtype_of(v));
    fr_array *mixed = fr_matmul(fr_reshape(weights, FR_SHAPE(kv_heads, -1, length)), v);
    mixed = fr_swapaxes(fr_reshape(mixed, FR_SHAPE(heads, count, head_width)), 0, 1);
    return fr_reshape(mixed, FR_SHAPE(count, -1));
}
