/* Lazy loads. */
#ifndef EXEC_LOAD_H
#define EXEC_LOAD_H

#include "graph/node.h"

/* Reads a lazy OP_LOAD node, whose stream's lock is held. On failure it stays lazy. */
fr_status load_node(fr_array *a);

#endif
