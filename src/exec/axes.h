/* Choosing a kernel's skeleton, and the order of its axes, from how it touches memory. */
#ifndef EXEC_AXES_H
#define EXEC_AXES_H

#include "exec/grid.h"

/* Completes a kernel that has its program, and accesses with a stride for each axis of `g`. */
void arrange_axes(kernel *k, const grid *g);

/* Among axes [first, last), drops those of length 1 and merges neighbours that act as one. */
void collapse_axes(kernel *k, int first, int last);

#endif
