/* Random numbers from explicit keys, with the same bits as MLX (Threefry-2x32, 20 rounds).
 *
 * A key is a uint32 array of shape [2]. Draws are ordinary lazy arrays, and fuse like any other. */
#ifndef FERRULE_RANDOM_H
#define FERRULE_RANDOM_H

#include <ferrule/array.h>

FR_API fr_array *fr_random_key(uint64_t seed);

/* Each thread has a sequence of keys, for draws that need not name one. It starts from the clock
 * unless it is seeded. */
FR_API void fr_random_seed(uint64_t seed);
FR_API fr_array *fr_random_next_key(void);

/* `count` new keys, of shape [count, 2]. */
FR_API fr_array *fr_random_split(fr_array *key, int64_t count);

/* Random uint8, uint16 or uint32 values: the little-endian bytes of the key's stream of words.
 * Keys of shape [..., 2] give one draw each, and their leading axes come before `shape`. */
FR_API fr_array *fr_random_bits(fr_array *keys, fr_ints shape, fr_dtype dtype);

/* Uniform on [0, 1), and standard normal, in a real float dtype. */
FR_API fr_array *fr_random_uniform(fr_array *key, fr_ints shape, fr_dtype dtype);
FR_API fr_array *fr_random_normal(fr_array *key, fr_ints shape, fr_dtype dtype);

/* uint32 positions along `axis`, drawn with the probabilities softmax(logits). */
FR_API fr_array *fr_random_categorical(fr_array *key, fr_array *logits, int axis);

/* The same, with the other axes of `logits` broadcast to `shape`. */
FR_API fr_array *fr_random_categorical_shaped(fr_array *key, fr_array *logits, int axis,
                                              fr_ints shape);

/* The standard Gumbel and Laplace distributions, in a real float dtype. */
FR_API fr_array *fr_random_gumbel(fr_array *key, fr_ints shape, fr_dtype dtype);
FR_API fr_array *fr_random_laplace(fr_array *key, fr_ints shape, fr_dtype dtype);

/* ---- With parameters, which broadcast to `shape` ---- */

/* True with probability `p`. */
FR_API fr_array *fr_random_bernoulli(fr_array *key, fr_array *p, fr_ints shape);

/* Uniform on [low, high), in a real float dtype. */
FR_API fr_array *fr_random_between(fr_array *key, fr_array *low, fr_array *high, fr_ints shape,
                                   fr_dtype dtype);

/* The same for an integer dtype or bool; `low` where the range is empty. */
FR_API fr_array *fr_random_integers(fr_array *key, fr_array *low, fr_array *high, fr_ints shape,
                                    fr_dtype dtype);

/* The standard normal distribution, confined to [low, high]. */
FR_API fr_array *fr_random_truncated_normal(fr_array *key, fr_array *low, fr_array *high,
                                            fr_ints shape, fr_dtype dtype);

#endif
