/* One evaluation of a graph through the API. */
#ifndef GRAPHS_TRIAL_H
#define GRAPHS_TRIAL_H

#include "suite/graphs/graph.h"

typedef struct trial {
    const graph *graph;
    fr_stream *streams[2];
    bool has_bad_index; /* so that FR_ERROR_INDEX is no problem */
    fr_array *arrays[MAX_NODES];

    tensor values[MAX_NODES]; /* with no `values` for nodes that were not read */
    bool failed[MAX_NODES];   /* with FR_ERROR_INDEX, when they were read */
    uint64_t kernels;         /* launched before any held node is read */
    const char *problem;
} trial;

trial *new_trial(const graph *g, fr_stream *first, fr_stream *second);

/* As a program would: each handle is dropped after its last use, so that buffers are reused. Reads
 * the outputs, the anchors and the held nodes. */
void run_fused(trial *t);

/* Reads every computed node. What follows an anchor is given the value that it had in `fused`. */
void run_unfused(trial *t, const trial *fused);

#endif
