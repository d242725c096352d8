/* The thread pool. It starts on first use and survives fork. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <stdint.h>

/* `worker` is below pool_threads(), and no two tasks of one pool_run have it at the same time. */
typedef void pool_task(void *context, int64_t index, int worker);

/* The caller and the workers: FERRULE_THREADS, or the cores that the process may use. */
int pool_threads(void);

/* Runs tasks 0 to count - 1 and waits for them. The caller takes part, and takes over the share of
 * a worker that is descheduled. If the pool is busy, the caller runs them all. */
void pool_run(pool_task *task, void *context, int64_t count);

#endif
