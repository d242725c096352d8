/* NVRTC, which turns our source into machine code. It works without a GPU or a driver. */
#ifndef BACKEND_CUDA_COMPILER_H
#define BACKEND_CUDA_COMPILER_H

#include "backend/gpu/target.h"

/* Loads NVRTC and fills in `target`, all but `load` and `unload`. */
fr_status compiler_open(int architecture, int multiprocessors, gpu_target *target);

#endif
