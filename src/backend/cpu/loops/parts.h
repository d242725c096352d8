/* What the files of one build give to its table. */
#ifndef BACKEND_CPU_LOOPS_PARTS_H
#define BACKEND_CPU_LOOPS_PARTS_H

#include "backend/cpu/loops/vector.h"

enum { PANEL_VECTORS = REGISTERS / 8, GEMV_VECTORS = REGISTERS == 32 ? MAX_VECTORS : 3 };

block_loop FOR_ISA(widen), FOR_ISA(pack), FOR_ISA(narrow);
void FOR_ISA(copy)(view to, view from, area a, int size);
void FOR_ISA(gather)(view to, view from, view offsets, area a, int size);
void FOR_ISA(ramp)(int64_t *out, int64_t start, int64_t stride, int64_t count);
void FOR_ISA(offsets)(int64_t *out, const int64_t *indices, const int64_t *bases, int64_t count,
                      const index_bounds *bounds, int64_t *fault);
void FOR_ISA(chain)(const chain_link *links, int count, area a);
void FOR_ISA(reduce_lines)(function_id function, float *out, view in, area a);
void FOR_ISA(gemv)(const product *p);
void FOR_ISA(gemm_panel)(const panel_product *p);

#endif
