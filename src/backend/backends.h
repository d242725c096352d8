/* The back ends. Each opener is called at most once; a missing device is FR_ERROR_DEVICE, with the
 * reason in the message. */
#ifndef BACKEND_BACKENDS_H
#define BACKEND_BACKENDS_H

#include "kernel/device.h"

fr_status cpu_open(const device **result);
fr_status cuda_open(const device **result);
fr_status opencl_open(const device **result);

#endif
