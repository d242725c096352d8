/* Streams as the graph sees them: where a node will run. A stream is never freed, only reused, so
 * that its nodes can outlive it. */
#ifndef GRAPH_STREAM_H
#define GRAPH_STREAM_H

#include "kernel/device.h"

#include <pthread.h>

struct fr_stream {
    const device *device;
    pthread_mutex_t lock;  /* guards `runner`, and the inputs and values of the stream's nodes */
    struct runner *runner; /* made by the first evaluation */
    fr_stream *next;       /* of all that the device has, starting from its own */
    fr_stream *next_spare;
    bool handed_out; /* by fr_stream_new */
};

/* Gives a stream back for fr_stream_new to reuse. */
void stream_recycle(fr_stream *stream);

#endif
