/* The values and layouts that the CUDA back end relies on. Each list ends with a null name. */
#ifndef GPU_CUDA_API_FACTS_H
#define GPU_CUDA_API_FACTS_H

#include <stdint.h>

typedef struct fact {
    const char *name;
    int64_t value;
} fact;

extern const fact our_facts[], nvidia_facts[];

#endif
