/* Compiled kernels, kept between runs in the folder `kernels` of FERRULE_CACHE_DIR. The cache is
 * only ever a short cut: whatever goes wrong with it counts as a miss, and is no error. */
#ifndef BACKEND_GPU_DISK_CACHE_H
#define BACKEND_GPU_DISK_CACHE_H

#include "backend/gpu/target.h"

#include <xxhash.h>

enum { DISK_CACHE_BYTES = 256 << 20 };

/* False if the entry is absent or damaged. */
bool disk_cache_read(XXH128_hash_t key, blob *binary);
void disk_cache_write(XXH128_hash_t key, blob binary);

/* If the entries hold more than `limit` bytes, removes those unused longest, and some more. */
void disk_cache_trim(int64_t limit);

#endif
