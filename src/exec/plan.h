/* A plan is all that evaluation works out for a tape: its kernels, its memory, and the device's
 * routine for them. */
#ifndef EXEC_PLAN_H
#define EXEC_PLAN_H

#include "exec/storage.h"

typedef struct plan {
    const device *device;
    tape tape;
    schedule schedule;
    memory_plan memory;
    kernel **kernels;  /* for each step */
    int32_t *launches; /* for each step, its place in the routine; -1 if it has nothing to do */
    size_t launch_count;
    uint64_t bytes_written;
    routine *routine;          /* NULL if there are no launches */
    VECTOR(int32_t) survivors; /* the lazy entries whose nodes outlive a run, in order */
} plan;

/* Fills a zeroed plan, which must be freed even on failure. */
fr_status plan_build(plan *p, const tape *t, const device *d, queue *q);

/* Adapts the plan to a tape of the same structure, if planning afresh would make the same choices.
 * Otherwise it is left as it was. After a failure it can only be freed. */
fr_status plan_refit(plan *p, const tape *t, bool *fits);

void plan_free(plan *p);

#endif
