#include "graph/stream.h"

#include "backend/backends.h"
#include "base/memory.h"
#include "base/platform.h"
#include "kernel/buffer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

typedef struct backend {
    const char *name;
    fr_status (*open)(const device **result);
    bool tried;
    char failure[512];
    fr_stream own, *spares;
} backend;

static backend backends[FR_DEVICE_COUNT] = {
    [FR_CPU] = {.name = "cpu", .open = cpu_open},
    [FR_CUDA] = {.name = "cuda", .open = cuda_open},
    [FR_OPENCL] = {.name = "opencl", .open = opencl_open},
};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fr_stream *_Atomic initial_stream;
static _Thread_local fr_stream *chosen_stream;

const char *fr_device_name(fr_device id) {
    return (unsigned)id < FR_DEVICE_COUNT ? backends[id].name : "invalid";
}

/* A forked child has only the forking thread, so no other may be inside a lock that it needs. */
static void lock_for_fork(void) {
    pthread_mutex_lock(&lock);
    for (fr_stream *s = &backends[FR_CPU].own; s; s = s->next) pthread_mutex_lock(&s->lock);
    buffers_lock();
}

static void unlock_after_fork(void) {
    buffers_unlock();
    for (fr_stream *s = &backends[FR_CPU].own; s; s = s->next) pthread_mutex_unlock(&s->lock);
    pthread_mutex_unlock(&lock);
}

/* Handlers that are added later run first, so streams fall quiet before the CPU's queues do. */
static fr_status prepare_for_fork(void) {
    if (pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork) == 0) return FR_OK;
    return fr_fail(FR_ERROR_MEMORY, "out of memory: cannot prepare streams for fork");
}

static void open_backend(backend *b) {
    const device *d = NULL;
    b->tried = true;
    pthread_mutex_init(&b->own.lock, NULL);
    if (b->open(&d) != FR_OK || (d->id == FR_CPU && prepare_for_fork() != FR_OK)) {
        snprintf(b->failure, sizeof b->failure, "%s", fr_last_error());
        return;
    }
    b->own.device = d;
}

fr_stream *fr_device_stream(fr_device id) {
    if ((unsigned)id >= FR_DEVICE_COUNT) {
        fr_fail(FR_ERROR_VALUE, "%d is no device", (int)id);
        return NULL;
    }
    backend *b = &backends[id];
    pthread_mutex_lock(&lock);
    if (!b->tried) open_backend(b);
    pthread_mutex_unlock(&lock);
    if (b->own.device) return &b->own;
    fr_fail(FR_ERROR_DEVICE, "the %s device is not available: %s", b->name, b->failure);
    return NULL;
}

fr_status fr_device_query(fr_device id, fr_device_info *info) {
    fr_stream *stream = fr_device_stream(id);
    if (!stream) return fr_last_status();
    if (info) *info = stream->device->info;
    return FR_OK;
}

fr_stream *fr_stream_new(fr_device id) {
    fr_stream *own = fr_device_stream(id);
    if (!own) return NULL;
    pthread_mutex_lock(&lock);
    fr_stream *stream = backends[id].spares;
    if (stream) {
        backends[id].spares = stream->next_spare;
    } else {
        stream = allocate_zeroed(1, sizeof *stream);
        if (stream) {
            stream->device = own->device;
            pthread_mutex_init(&stream->lock, NULL);
            stream->next = own->next;
            own->next = stream;
        }
    }
    if (stream) stream->handed_out = true;
    pthread_mutex_unlock(&lock);
    return stream;
}

void stream_recycle(fr_stream *stream) {
    if (chosen_stream == stream) chosen_stream = NULL;
    pthread_mutex_lock(&lock);
    if (stream->handed_out) {
        backend *b = &backends[stream->device->id];
        stream->handed_out = false;
        stream->next_spare = b->spares;
        b->spares = stream;
    }
    pthread_mutex_unlock(&lock);
}

fr_device fr_stream_device(const fr_stream *stream) {
    return stream ? stream->device->id : FR_DEVICE_COUNT;
}

static fr_stream *named_stream(const char *name) {
    for (int id = 0; id < FR_DEVICE_COUNT; id++)
        if (strcmp(name, backends[id].name) == 0) return fr_device_stream(id);
    fr_fail(FR_ERROR_DEVICE, "FERRULE_DEVICE is \"%s\", but must be cpu, cuda or opencl", name);
    return NULL;
}

static fr_stream *best_gpu(void) {
    for (int id = FR_CPU + 1; id < FR_DEVICE_COUNT; id++) {
        /* An OpenCL driver for the CPU would take 70 MB to say that it is no GPU. */
        if (id == FR_OPENCL && !platform_may_have_gpu()) continue;
        fr_stream *stream = fr_device_stream(id);
        if (stream && stream->device->is_default) return stream;
    }
    fr_fail(FR_ERROR_DEVICE, "no GPU is available");
    return NULL;
}

static fr_stream *best_stream(void) {
    fr_stream *gpu = best_gpu();
    return gpu ? gpu : fr_device_stream(FR_CPU);
}

fr_stream *fr_gpu_stream(void) {
    const char *name = getenv("FERRULE_DEVICE");
    return name && *name && strcmp(name, "cpu") != 0 ? named_stream(name) : best_gpu();
}

fr_stream *fr_default_stream(void) {
    fr_stream *stream = chosen_stream;
    if (!stream) stream = initial_stream;
    if (stream) return stream;
    const char *name = getenv("FERRULE_DEVICE");
    initial_stream = stream = name && *name ? named_stream(name) : best_stream();
    return stream;
}

fr_stream *fr_set_default_stream(fr_stream *stream) {
    fr_stream *before = chosen_stream;
    chosen_stream = stream;
    return before;
}

void fr_set_initial_stream(fr_stream *stream) {
    initial_stream = stream;
}

fr_status fr_set_default_device(fr_device id) {
    fr_stream *stream = fr_device_stream(id);
    if (!stream) return fr_last_status();
    chosen_stream = stream;
    return FR_OK;
}
