/* The CPU's queues, routines and fences, as kernel/device.h describes them. */
#ifndef BACKEND_CPU_QUEUE_H
#define BACKEND_CPU_QUEUE_H

#include "kernel/device.h"

/* Fills in the device's calls from `queue_new` on. */
fr_status cpu_install_queues(device *d);

#endif
