/* What the code that all GPUs share needs to know about one of them. */
#ifndef BACKEND_GPU_TARGET_H
#define BACKEND_GPU_TARGET_H

#include "kernel/device.h"

/* Release `data` with free(). */
typedef struct blob {
    void *data;
    size_t size;
} blob;

typedef struct gpu_target {
    const char *prelude;  /* the dialect */
    const char *compiler; /* names everything but the source that a binary depends on */
    int units;            /* multiprocessors */
    int max_threads;      /* in a block: 256 or 512 */
    bool shuffles;        /* threads can trade values without local memory */
    int max_cluster;      /* blocks that can read each other's local memory; 0 if none can */
    size_t inline_bytes;  /* arguments larger than this are passed in a buffer */

    /* These three may be called from several threads at once. */
    fr_status (*compile)(const char *source, blob *binary);
    fr_status (*load)(blob binary, const char *entry, void **function);
    void (*unload)(void *function);
} gpu_target;

/* Each queue has a buffer of this size, where split kernels leave their parts. */
enum { SCRATCH_BYTES = 4 << 20 };

/* What the kernel texts can do, for a device that takes `buffers` and `argument_bytes` a launch. */
device_limits gpu_limits(const gpu_target *target, int buffers, int argument_bytes, bool float64);

#endif
