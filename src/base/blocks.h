/* Small blocks of host memory, which each thread recycles. A loop frees thousands of nodes and then
 * makes as many again, and malloc's own per-thread lists are far too short for that. */
#ifndef BASE_BLOCKS_H
#define BASE_BLOCKS_H

#include <stddef.h>

/* As allocate(). */
void *block_new(size_t bytes);

/* On any thread, with the size that was asked for. */
void block_free(void *block, size_t bytes);

#endif
