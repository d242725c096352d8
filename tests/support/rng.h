/* Seeded random numbers for tests (SplitMix64), the same on every machine. */
#ifndef SUPPORT_RNG_H
#define SUPPORT_RNG_H

#include <stdbool.h>
#include <stdint.h>

/* Any seed will do: `rng r = {42};`. */
typedef struct rng {
    uint64_t state;
} rng;

static inline uint64_t rng_bits(rng *r) {
    uint64_t z = r->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* In [low, high]. */
static inline int64_t rng_between(rng *r, int64_t low, int64_t high) {
    return low + (int64_t)(rng_bits(r) % (uint64_t)(high - low + 1));
}

/* In [0, count). */
static inline int rng_below(rng *r, int count) {
    return (int)rng_between(r, 0, count - 1);
}

static inline bool rng_chance(rng *r, int percent) {
    return rng_below(r, 100) < percent;
}

/* In [low, high). */
static inline double rng_real(rng *r, double low, double high) {
    return low + (high - low) * (double)(rng_bits(r) >> 11) * 0x1p-53;
}

#define RNG_PICK(r, array) ((array)[rng_below(r, (int)(sizeof(array) / sizeof((array)[0])))])

#endif
