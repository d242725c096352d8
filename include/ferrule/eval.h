/* Evaluation: devices, streams, reading results, and counters.
 *
 * Each op is recorded on the thread's default stream, and runs there. Any thread may use any array
 * or stream, and arrays move to the device that needs them by themselves. */
#ifndef FERRULE_EVAL_H
#define FERRULE_EVAL_H

#include <ferrule/array.h>

/* ---- Devices ---- */

typedef enum fr_device { FR_CPU, FR_CUDA, FR_OPENCL, FR_DEVICE_COUNT } fr_device;

typedef struct fr_device_info {
    const char *description; /* the model, and how Ferrule drives it; lives for good */
    size_t memory_bytes;
} fr_device_info;

/* "cpu", "cuda" or "opencl". */
FR_API const char *fr_device_name(fr_device device);

/* Starts the device if need be. If it is missing, the error says why. `info` may be NULL. */
FR_API fr_status fr_device_query(fr_device device, fr_device_info *info);

/* ---- Streams. Work on one stream runs in order; different streams run side by side. ---- */

typedef struct fr_stream fr_stream;

/* The device's own stream; NULL, with an error, if the device is missing. */
FR_API fr_stream *fr_device_stream(fr_device device);

/* That of the GPU back end which FERRULE_DEVICE names, or else of a GPU if there is one; NULL, with
 * an error, if there is none. */
FR_API fr_stream *fr_gpu_stream(void);

/* A further stream; NULL, with an error, on failure. */
FR_API fr_stream *fr_stream_new(fr_device device);

/* Waits for a stream from fr_stream_new and gives up its memory. Its arrays stay usable. */
FR_API void fr_stream_free(fr_stream *stream);

FR_API fr_device fr_stream_device(const fr_stream *stream);

/* The device on which `a` was recorded, and where it lies once evaluated. */
FR_API fr_device fr_device_of(const fr_array *a);

/* This thread's default stream. Until it is set, it is that of the device which FERRULE_DEVICE
 * names, or else of a GPU if there is one, or else of the CPU. If FERRULE_DEVICE names a missing
 * device, this returns NULL with an error, and every op returns that error. */
FR_API fr_stream *fr_default_stream(void);

/* NULL restores the initial choice. Returns the argument that undoes the call. */
FR_API fr_stream *fr_set_default_stream(fr_stream *stream);

/* Replaces that initial choice, for every thread; NULL has it made afresh. */
FR_API void fr_set_initial_stream(fr_stream *stream);

/* Sets this thread's default stream to the device's own. */
FR_API fr_status fr_set_default_device(fr_device device);

/* Waits for the work queued on `stream`; NULL means the default stream. */
FR_API fr_status fr_synchronize(fr_stream *stream);

/* ---- Evaluation ---- */

/* Computes arrays and waits for them. Those that are evaluated together share kernels. After a
 * failure for want of memory or of a file, the same call may be made again. An index out of range
 * turns the arrays that depend on it, and only those, into error arrays. */
FR_API fr_status fr_eval(fr_array *a);
FR_API fr_status fr_eval_all(fr_array *const *arrays, size_t count);

/* Queues the same work and returns. An error met on the device surfaces when the array, or one
 * computed from it, is evaluated or read. */
FR_API fr_status fr_async_eval(fr_array *const *arrays, size_t count);

/* Evaluates `a` and copies it, row-major, to `destination`. `bytes` must equal fr_nbytes(a). */
FR_API fr_status fr_read(fr_array *a, void *destination, size_t bytes);

/* The elements of `a` without a copy, if it has been evaluated and lies row-major in host memory;
 * otherwise NULL. They stay valid for as long as the caller holds `a`, and must not be changed. */
FR_API const void *fr_host_data(fr_array *a);

/* Evaluates a real array of one element and converts it, as fr_astype would. */
FR_API fr_status fr_item_float(fr_array *a, double *value);
FR_API fr_status fr_item_int(fr_array *a, int64_t *value);

/* Turns fusion off or on for the process, as FERRULE_FUSE=0 does. Without it, every op but a view
 * or a constant is a kernel of its own. */
FR_API void fr_set_fusion(bool enabled);

/* ---- Counters, for the whole process ---- */

typedef struct fr_stats {
    uint64_t kernels_launched;
    uint64_t kernels_compiled; /* GPU kernels built or read from the disk cache */
    uint64_t plans_built;      /* evaluations that found no plan to replay */
    uint64_t allocations;      /* buffers taken from the system or a driver; reuse is not counted */
    uint64_t bytes_written;    /* by kernels */
    uint64_t cpu_fallbacks;    /* float64 ops moved to the CPU from a device that lacks the type */
    uint64_t active_bytes;     /* in buffers that are in use now */
    uint64_t peak_bytes;       /* the highest that active_bytes has been */
    uint64_t cached_bytes;     /* in idle buffers that are kept for reuse */
} fr_stats;

FR_API fr_stats fr_get_stats(void);
FR_API void fr_reset_peak_memory(void);

/* Returns idle buffers to the system. */
FR_API void fr_clear_cache(void);

#endif
