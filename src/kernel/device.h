/* What a back end provides: memory, queues, and routines to run on them.
 *
 * A routine is a plan's kernels in order. It is set up once and submitted many times, with new
 * addresses and scalars each time, and now and then with a kernel replaced because a length or an
 * offset has changed.
 *
 * Calls that concern one queue, its routines and its fences never overlap, but may come from any
 * thread. Memory calls may overlap with anything. A call that fails has called fr_fail. */
#ifndef KERNEL_DEVICE_H
#define KERNEL_DEVICE_H

#include "kernel/kernel.h"

#include <ferrule/eval.h>

typedef struct device device;
typedef struct queue queue;
typedef struct routine routine;
typedef struct fence fence;

/* Every address is aligned to this on a GPU, and to a cache line on the CPU. Memory may be read,
 * but not written, up to the next such boundary past a buffer's last element. */
enum { DEVICE_ALIGNMENT = 256 };

typedef struct address {
    void *memory;  /* from `allocate`; on the CPU, a plain pointer */
    size_t offset; /* bytes */
} address;

typedef struct bindings {
    const address *addresses;
    const scalar *scalars;
    size_t address_count, scalar_count;
    size_t fault_count; /* int64 words, which start at zero in each run */
} bindings;

typedef struct device_limits {
    int buffers;        /* in one kernel */
    int argument_bytes; /* for one kernel's lengths, strides, offsets, bounds and scalars */
    int reductions;     /* in one kernel */
    bool float64;
    int gemv_rows; /* a product with no more rows, or columns, than this is a gemv */
    /* A kernel of several passes needs rows no longer than `long_row`, or `many_rows` of them. */
    int64_t long_row, many_rows;
} device_limits;

struct device {
    fr_device id;
    fr_device_info info;
    device_limits limits;
    bool is_default; /* a real GPU, to be chosen ahead of the CPU */

    /* `bytes` is a multiple of DEVICE_ALIGNMENT. Only idle memory is released. */
    fr_status (*allocate)(size_t bytes, void **memory);
    void (*release)(void *memory, size_t bytes);

    /* Copies that are complete on return, and do not wait for any queue. No queued work writes the
     * memory that is read, or touches the memory that is written. */
    fr_status (*upload)(address to, const void *from, size_t bytes);
    fr_status (*download)(void *to, address from, size_t bytes);

    fr_status (*queue_new)(queue **result);
    void (*queue_free)(queue *q); /* after its routines and fences are gone */

    fr_status (*routine_new)(queue *q, size_t kernel_count, routine **result);
    /* Sets or replaces a kernel, perhaps while the routine is in flight. `k` stays valid until the
     * next call for the same index has returned, or the routine is freed. */
    fr_status (*routine_set)(routine *r, size_t index, const kernel *k);
    void (*routine_free)(routine *r); /* never while it is in flight */

    /* Compiles and allocates whatever is missing, and only then starts to run. So a failure has
     * written nothing, unless the device is lost. `b` is not used after the call. `wait_next` says
     * that the caller is about to wait, so the work may as well run on its thread. */
    fr_status (*submit)(routine *r, const bindings *b, bool wait_next, fence **result);
    bool (*fence_done)(fence *f);
    /* Waits, copies out the run's fault words and frees the fence. Fences are finished in order,
     * and a queue has at most MAX_FENCES at a time. */
    fr_status (*fence_finish)(fence *f, int64_t *faults);
};

enum { MAX_FENCES = 4 };

#endif
