/* All that Ferrule asks of the operating system beyond POSIX. A port replaces platform.c. */
#ifndef BASE_PLATFORM_H
#define BASE_PLATFORM_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

/* What this process may use, given its affinity mask and its control group. */
int platform_cores(void);
size_t platform_memory_bytes(void);

size_t platform_cache_bytes(void); /* of the last level */
void platform_cpu_model(char *name, size_t size);

/* False if there is certainly no GPU. It costs far less than loading drivers to ask them. */
bool platform_may_have_gpu(void);

/* Zeroed pages, which cost memory only once touched; NULL on failure. */
void *platform_map(size_t bytes);

/* The same within huge pages, which small mappings share. Memory streams through those much faster.
 */
void *platform_map_huge(size_t bytes);

void platform_unmap(void *memory, size_t bytes);

/* Starts a thread that takes no signals. */
bool platform_thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *with);

/* A number that threads can wait on. The zero value is ready for use. */
typedef struct beacon {
    _Atomic uint32_t value, sleepers;
} beacon;

void beacon_advance(beacon *b, uint32_t amount);

/* Returns the value once it is no longer `seen`. Spins for `spin_ns` before it sleeps. */
uint32_t beacon_wait(beacon *b, uint32_t seen, int64_t spin_ns);

#endif
