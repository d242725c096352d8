/* The layers that transformers are made of. 16-bit inputs are computed in float32. */
#ifndef FERRULE_FAST_H
#define FERRULE_FAST_H

#include <ferrule/array.h>

/* Norms over the last axis. `weight` and `bias` are vectors of its length, or NULL. */
FR_API fr_array *fr_rms_norm(fr_array *x, fr_array *weight, double epsilon);
FR_API fr_array *fr_layer_norm(fr_array *x, fr_array *weight, fr_array *bias, double epsilon);

typedef struct fr_rope_options {
    /* Pair i turns by position * scale / period[i]. The periods are the vector `periods` if it is
     * given, or else base^(2i / features). Zero stands for a base of 10,000 and a scale of 1. */
    double base, scale;
    fr_array *periods;
    fr_array
        *offset; /* the first position: an integer scalar, one for each of the batch, or NULL */
    bool traditional; /* pairs are neighbours, and not i and i + features / 2 */
} fr_rope_options;

/* Rotates the first `features` features of x [batch, ..., positions, width] by their position. */
FR_API fr_array *fr_rope(fr_array *x, int64_t features, fr_rope_options options);

typedef struct fr_attention_options {
    /* The last query is aligned with the last key. With `causal` a query sees no later key, and
     * with a positive `window` only those that are fewer positions away than that. */
    bool causal;
    int64_t window;
    fr_array
        *mask; /* broadcasts to [batch, heads, queries, keys]: bool to keep, or a float to add */
    fr_array
        *sinks; /* [heads]: a further score that takes part in the softmax, with a value of 0 */
} fr_attention_options;

/* softmax(scale * q k') v for q [batch, heads, queries, width], with k [batch, kv_heads, keys,
 * width] and v [batch, kv_heads, keys, value_width] shared by groups of neighbouring heads. A query
 * that sees no key gives zeros. The scores are stored, so memory grows as queries times keys. */
FR_API fr_array *fr_attention(fr_array *q, fr_array *k, fr_array *v, double scale,
                              fr_attention_options options);

#endif
