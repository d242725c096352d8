/* From a kernel and its variant to source text. */
#ifndef BACKEND_GPU_PRINT_H
#define BACKEND_GPU_PRINT_H

#include "backend/gpu/schedule.h"

/* The name of the function that the source defines. Its parameters are the kernel's buffers, the
 * fault words, the scratch buffer, and the `arguments` of text/access.cl. */
const char *entry_name(const kernel *k);

/* The size of that last parameter. */
size_t argument_bytes(const kernel *k, const variant *v);

/* The source, to be released with free(); NULL on failure. Of `k` it reads only the counts, the
 * instructions, and the dtypes and buffers of the accesses. */
char *print_kernel(const gpu_target *target, const kernel *k, const variant *v);

#endif
