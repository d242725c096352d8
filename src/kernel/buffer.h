/* Device memory with a reference count, and a bounded cache of idle buffers behind it. */
#ifndef KERNEL_BUFFER_H
#define KERNEL_BUFFER_H

#include "base/list.h"
#include "kernel/device.h"

#include <stdatomic.h>

typedef struct buffer {
    const device *device;
    void *memory;
    size_t bytes;
    atomic_int references; /* from arrays and from runs in flight */
    atomic_int owners;     /* the arrays among them */
    atomic_bool shared;    /* read by another stream or device, so never to be overwritten */
    struct buffer *_Atomic mirrors[FR_DEVICE_COUNT];
    list_link by_size, by_age; /* while it is idle */
} buffer;

/* What a request for `bytes` is rounded up to: at most a sixteenth more, beyond the alignment. */
size_t buffer_capacity(size_t bytes);

/* A buffer with one reference and no owner; NULL on failure. */
buffer *buffer_new(const device *d, size_t bytes);

/* The same for one that is soon given back, and so may as well be several times too large. */
buffer *buffer_new_scratch(const device *d, size_t bytes);

static inline buffer *buffer_retain(buffer *b) {
    atomic_fetch_add_explicit(&b->references, 1, memory_order_relaxed);
    return b;
}

/* NULL is ignored. */
void buffer_release(buffer *b);

/* The finished contents of `b` on device `d`: itself, or a copy that lives as long as it does.
 * Marks it as shared. NULL on failure. */
buffer *buffer_share(buffer *b, const device *d);

/* Keep other threads out of the cache of idle buffers, across a fork. */
void buffers_lock(void);
void buffers_unlock(void);

#endif
