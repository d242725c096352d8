/* What the files of one build give to its table. */
#ifndef BACKEND_CPU_LOOPS_PARTS_H
#define BACKEND_CPU_LOOPS_PARTS_H

#include "backend/cpu/loops/vector.h"

enum { PANEL_VECTORS = REGISTERS / 8, GEMV_VECTORS = REGISTERS == 32 ? MAX_VECTORS : 3 };

block_loop FOR_ISA(widen), FOR_ISA(pack), FOR_ISA(narrow);
void FOR_ISA(copy)(view to, view from, area a, int size);
void FOR_ISA(gather)(view to, view from, view offsets, area a, int size);
void FOR_ISA(chain)(const chain_link *links, int count, area a);
void FOR_ISA(reduce_lines)(function_id function, float *out, view in, area a);
void FOR_ISA(gemv)(const product *p);
void FOR_ISA(gemm_panel)(const panel_product *p);

#endif
