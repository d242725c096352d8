/* The compiled kernels of the process. Routines that print the same source share a pipeline, and a
 * bounded number that none holds are kept in case they are wanted again. */
#ifndef BACKEND_GPU_REGISTRY_H
#define BACKEND_GPU_REGISTRY_H

#include "backend/gpu/schedule.h"

#include <xxhash.h>

typedef struct pipeline pipeline;

/* A digest of all that the source depends on. It costs far less than printing. */
XXH128_hash_t pipeline_key(const gpu_target *target, const kernel *k, const variant *v);
bool pipeline_has_key(const pipeline *p, XXH128_hash_t key);

/* Finds or adds a pipeline, which may be yet to build, and holds it. */
fr_status pipeline_acquire(const gpu_target *target, const kernel *k, const variant *v,
                           pipeline **result);
void pipeline_release(pipeline *p); /* once no launch of it is in flight */

/* Builds those that need it, side by side. They must be distinct. */
fr_status pipelines_build(pipeline *const *pipelines, size_t pipeline_count);

/* What gpu_target.load gave; NULL until it is built. */
void *pipeline_function(const pipeline *p);

#endif
