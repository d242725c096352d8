/* Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
 *
 * The rounds are written out, so that a loop over counters vectorises. */

typedef struct threefry_words {
    u32 low, high;
} threefry_words;

SCALAR_FN threefry_words threefry_round(threefry_words x, u32 rotation) {
    x.low += x.high;
    x.high = (x.high << rotation | x.high >> (32 - rotation)) ^ x.low;
    return x;
}

/* Rounds 4n - 3 to 4n, and the n-th injection of the key. */
SCALAR_FN threefry_words threefry_group(threefry_words x, u32 n, u32 low_key, u32 high_key) {
    x = threefry_round(x, n & 1 ? 13 : 17);
    x = threefry_round(x, n & 1 ? 15 : 29);
    x = threefry_round(x, n & 1 ? 26 : 16);
    x = threefry_round(x, n & 1 ? 6 : 24);
    x.low += low_key;
    x.high += high_key + n;
    return x;
}

SCALAR_FN u64 threefry_u64(u64 key, u64 counter) {
    u32 k0 = (u32)key, k1 = (u32)(key >> 32), k2 = k0 ^ k1 ^ 0x1bd11bda;
    threefry_words x = {(u32)counter + k0, (u32)(counter >> 32) + k1};
    x = threefry_group(x, 1, k1, k2);
    x = threefry_group(x, 2, k2, k0);
    x = threefry_group(x, 3, k0, k1);
    x = threefry_group(x, 4, k1, k2);
    x = threefry_group(x, 5, k2, k0);
    return (u64)x.high << 32 | x.low;
}
