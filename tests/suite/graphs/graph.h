/* Random graphs, as data.
 *
 * A graph grows by moves, each of which adds an op and whatever operands it needs. Moves match axes
 * by name, never by length, and draw from separate generators for structure, lengths, offsets,
 * values and handles. So a change to any seed but the first gives the same structure again (unless
 * an axis is too long or too short for a move), which is what a plan cache must tell apart. */
#ifndef GRAPHS_GRAPH_H
#define GRAPHS_GRAPH_H

#include "support/step.h"

enum { STRUCTURE, LENGTHS, OFFSETS, DATA, HANDLES, ASPECT_COUNT };
enum { MAX_MOVES = 64, MAX_NODES = 256, NO_NODE = -1 };

typedef struct recipe {
    uint64_t seeds[ASPECT_COUNT];
    uint64_t skipped_moves; /* a mask, for shrinking a graph that fails */
    int64_t max_size;       /* of any array, roughly */
} recipe;

typedef struct axis {
    int64_t length;
    int name; /* 0 for an axis whose length is 1 whatever the seeds */
} axis;

typedef struct form {
    int rank;
    axis axes[FR_MAX_RANK];
} form;

typedef enum origin {
    COMPUTED,
    GIVEN,       /* by fr_from_data, fr_int or fr_float */
    LOADED,      /* by fr_lazy_load */
    SAME_HANDLE, /* as the input `twin` */
    SAME_BUFFER, /* as the input `twin`, under another handle */
} origin;

typedef struct node {
    origin origin;
    step step;
    int operands[MAX_OPERANDS], operand_count;
    int twin;
    form form;
    tensor value; /* only an input has `values` */
    bool coarse;  /* its sums are likely to be exact */
    int readers, last_reader;

    bool second_stream;
    bool early;  /* evaluated as soon as it is recorded */
    bool output; /* evaluated at the end, with the other outputs */
    bool anchor; /* an output of the first evaluation after it is recorded */
    bool held;   /* read last, after the outputs */
} node;

typedef struct graph {
    node nodes[MAX_NODES];
    int count;
    bool async, fused;
} graph;

/* In scratch() memory, and ahead of all else that it allocates. */
graph *generate_graph(const recipe *r);
void print_graph(const graph *g);

#endif
