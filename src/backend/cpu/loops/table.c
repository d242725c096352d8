/* The loops for each register type, and the table of one build. */
#include "backend/cpu/loops/parts.h"

#include <sleef.h>

#define REGISTER_TYPES(X)                                                                          \
    X(FR_INT32, i32)                                                                               \
    X(FR_UINT32, u32)                                                                              \
    X(FR_INT64, i64)                                                                               \
    X(FR_UINT64, u64)                                                                              \
    X(FR_FLOAT32, f32)                                                                             \
    X(FR_FLOAT64, f64)                                                                             \
    X(FR_COMPLEX64, c64)

#define KEEP(...) __VA_ARGS__
#define DROP(...)
#define IF_ANY KEEP

/* A body vectorises only once it is inlined. */
#define VECTOR_BODIES __attribute__((flatten))

/* ---- Integers ---- */

#define IF_INTEGER KEEP
#define IF_REAL KEEP
#define IF_FLOAT DROP
#define IF_INEXACT DROP
#define IF_WORDS KEEP
#define T u64
#include "backend/cpu/loops/typed.h"
#undef IF_WORDS
#define IF_WORDS DROP
#define T i64
#include "backend/cpu/loops/typed.h"
#define T u32
#include "backend/cpu/loops/typed.h"
#define T i32
#include "backend/cpu/loops/typed.h"

/* ---- Floats ---- */

#undef IF_INTEGER
#undef IF_FLOAT
#undef IF_INEXACT
#define IF_INTEGER DROP
#define IF_FLOAT KEEP
#define IF_INEXACT KEEP

#define T f32
#define VECTOR_T vec
#define SLEEF SLEEF_F32
#define EXP_LIMIT 88
#define HAS_POLYNOMIALS 1
#include "backend/cpu/loops/typed.h"

#define T f64
#define VECTOR_T vec_f64
#define SLEEF SLEEF_F64
#define EXP_LIMIT 709
#define HAS_POLYNOMIALS 0
#include "backend/cpu/loops/typed.h"

/* ---- Complex numbers, whose long bodies would gain nothing ---- */

#undef IF_REAL
#undef IF_FLOAT
#undef VECTOR_BODIES
#define IF_REAL DROP
#define IF_FLOAT DROP
#define VECTOR_BODIES
#define T c64
#include "backend/cpu/loops/typed.h"

#define X(ID, type) [ID] = &loops_##type,
const loops FOR_ISA(loops) = {
    .name = STRING(ISA),
    .typed = {REGISTER_TYPES(X)},
    .widen = FOR_ISA(widen),
    .pack = FOR_ISA(pack),
    .narrow = FOR_ISA(narrow),
    .copy = FOR_ISA(copy),
    .gather = FOR_ISA(gather),
    .ramp = FOR_ISA(ramp),
    .offsets = FOR_ISA(offsets),
    .chain = FOR_ISA(chain),
    .end_streams = vec_end_streams,
    .reduce_lines = FOR_ISA(reduce_lines),
    .gemv = FOR_ISA(gemv),
    .gemm_panel = FOR_ISA(gemm_panel),
    .panel_bytes = PANEL_VECTORS * sizeof(vec),
    .gemv_vectors = GEMV_VECTORS,
};
