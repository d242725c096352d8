/* From a complete sketch to a kernel description. Its bindings are entries of the tape, and it is
 * released with free(). NULL means that memory ran out. */
#ifndef EXEC_LOWER_H
#define EXEC_LOWER_H

#include "exec/sketch.h"

kernel *lower_sketch(const tape *t, const sketch *s);
kernel *lower_gemm(const tape *t, int32_t matmul, const layout operands[2]);

#endif
