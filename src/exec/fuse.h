/* Fusion: which entries are stored, and which kernel computes what. */
#ifndef EXEC_FUSE_H
#define EXEC_FUSE_H

#include "exec/step.h"

enum {
    ROLE_STORED = 1,
    ROLE_ALIAS = 2,  /* a view that evaluates to a place in another entry's buffer */
    ROLE_KEPT = 4,   /* the node can still be reached after the evaluation */
    ROLE_PINNED = 8, /* an alias points into it */
};

typedef struct alias {
    int32_t entry, base; /* the base of an empty view is -1 */
} alias;

typedef struct schedule {
    VECTOR(step) steps; /* in the order that they run */
    VECTOR(alias) aliases;
    uint8_t *roles;   /* for each entry */
    int32_t *anchors; /* see `planner` */
} schedule;

/* Fills an empty schedule, which must be freed even on failure. */
fr_status fuse(const tape *t, const device_limits *limits, schedule *result);

bool is_worth_aliasing(const tape *t, alias a);

void schedule_free(schedule *s);

#endif
