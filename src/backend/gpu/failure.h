/* A failure kept to be reported later, or by another thread. */
#ifndef BACKEND_GPU_FAILURE_H
#define BACKEND_GPU_FAILURE_H

#include <ferrule/types.h>

#include <stdio.h>

typedef struct failure {
    fr_status status; /* FR_OK if there is none */
    char message[1024];
} failure;

/* Keeps the result of this thread's latest call. */
static inline void failure_keep(failure *f, fr_status status) {
    f->status = status;
    if (status != FR_OK) snprintf(f->message, sizeof f->message, "%s", fr_last_error());
}

static inline fr_status failure_report(const failure *f) {
    return f->status == FR_OK ? FR_OK : fr_fail(f->status, "%s", f->message);
}

#endif
