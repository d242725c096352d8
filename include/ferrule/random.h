/* Random numbers from explicit keys, with the same bits as MLX (Threefry-2x32, 20 rounds).
 *
 * A key is a uint32 array of shape [2]. Draws are ordinary lazy arrays, and fuse like any other. */
#ifndef FERRULE_RANDOM_H
#define FERRULE_RANDOM_H

#include <ferrule/array.h>

FR_API fr_array *fr_random_key(uint64_t seed);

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

#endif
