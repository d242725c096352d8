/* A stream's working state: its queue, its plans, and its runs in flight.
 *
 * A run holds its buffers until the device is done with them, but no nodes. So the next step of a
 * loop can be recorded and queued, and can overwrite this one's results in place, while it runs.
 * Every call needs the stream's lock. */
#ifndef EXEC_RUNNER_H
#define EXEC_RUNNER_H

#include "exec/tape.h"

/* Queues the lazy `roots` that belong to the stream. If nodes of other streams must be finished
 * first, it retains them in `foreign` and queues nothing. */
fr_status runner_queue(fr_stream *stream, fr_array *const *roots, size_t count, bool fuse,
                       bool wait_next, array_list *foreign);

/* Waits until `o` is known, or with NULL for every run; fails only if the device has. */
fr_status runner_wait(fr_stream *stream, const outcome *o);

/* Waits for every run, and frees all that the stream holds. */
void runner_free(fr_stream *stream);

#endif
