/* A stream's plans, found by the structure of a tape. The least recently used are dropped. */
#ifndef EXEC_CACHE_H
#define EXEC_CACHE_H

#include "exec/plan.h"

enum { REMEMBERED_FITS = 5 };

typedef struct cached_plan {
    plan plan;
    list_link link;
    uint64_t hash;                  /* of the structure */
    uint64_t fits[REMEMBERED_FITS]; /* hashes of the numbers that it was last fitted to */
    size_t fit_count;
    int in_flight; /* runs that need it to stay */
    bool broken;
} cached_plan;

typedef struct plan_cache {
    const device *device;
    queue *queue;
    list plans;
    size_t plan_count, entry_count;
} plan_cache;

/* A plan for `t`: one that was made for it, one that can be refitted, or a new one. It stays valid
 * while it is in flight, or until the next call. */
fr_status cache_get(plan_cache *c, const tape *t, cached_plan **result);

/* Drops plans that are not in flight, until the cache is within its bounds or, with `all`, empty.
 */
void cache_trim(plan_cache *c, bool all);

#endif
