/* The CUDA driver, and the one GPU that we use: the first that CUDA_VISIBLE_DEVICES shows. */
#ifndef BACKEND_CUDA_DRIVER_H
#define BACKEND_CUDA_DRIVER_H

#include "backend/cuda/api.h"
#include "kernel/device.h"

typedef struct driver_api {
    DRIVER_FUNCTIONS(DECLARE_FUNCTION)
} driver_api;

typedef struct gpu_facts {
    char name[128];
    int architecture; /* 90 for compute capability 9.0 */
    int multiprocessors;
    size_t memory_bytes;
} gpu_facts;

extern const driver_api *const driver;

fr_status driver_open(gpu_facts *facts);

/* Calls the driver and turns its result into a status. */
#define DRIVER(name, ...) driver_status(#name, driver->name(__VA_ARGS__))
fr_status driver_status(const char *call, CUresult result);

/* Driver calls go between these two, which leave the host program's current context as it was.
 * The second returns its argument. */
void driver_enter(void);
fr_status driver_leave(fr_status status);

/* Device memory, as the device interface has it. These enter by themselves. */
fr_status driver_allocate(size_t bytes, void **memory);
void driver_release(void *memory, size_t bytes);
fr_status driver_upload(address to, const void *from, size_t bytes);
fr_status driver_download(void *to, address from, size_t bytes);

#endif
