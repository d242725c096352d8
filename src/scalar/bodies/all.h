/* The body of every scalar function, as text that is valid C11, CUDA and OpenCL C 1.2.
 *
 * It defines, with the suffixes of scalar/dtype.h, each of which also names a type:
 *
 *   <name>_<suffix>     for each row of scalar/functions.h and each of its register types
 *   cast_<a>_to_<b>     between any two register types
 *   widen_<suffix>      from the form that a dtype has in memory to its register type
 *   pack_<suffix>       the reverse, rounding or wrapping
 *   narrow_<suffix>     pack, then widen
 *
 * A dialect's prelude comes first. It turns off contraction into fused multiply-adds, and defines:
 *
 *   u8 u16 u32 u64 i8 i16 i32 i64 f32 f64    as typedefs, not macros
 *   SCALAR_FN           what precedes a function, such as `static inline`
 *   bits_of_f32(f32), f32_from_bits(u32)     bit casts
 *   MATH_F32(name)      C's maths function `name` for f32, so that MATH_F32(sin) may be sinf
 *   MATH_F64(name)      the same for f64
 *
 * It may also define:
 *
 *   HOT_F32(name)       a faster exp, log, tanh and erf, with C's special values
 *   HOT_DIVIDE(a, b)    a faster f32 division, for `b` in [1, 2]
 *   HARDWARE_F16        if it has its own `f32 widen_f16(u16)` and `u16 pack_f16(f32)`
 *   HARDWARE_BF16       if it has its own `u16 pack_bf16(f32)`
 *   WITHOUT_F64         to leave out float64; f64 and MATH_F64 are then not needed
 *   WITHOUT_C64         to leave out complex64, which shortens compilation
 *
 * Only this file includes others, and it has no guard. For a compiler that takes one string,
 * replace each line that starts with #include by the text of the file that it names. */

#ifndef HOT_F32
#define HOT_F32 MATH_F32
#endif
#ifndef HOT_DIVIDE
#define HOT_DIVIDE(a, b) ((a) / (b))
#endif

/* A part that serves several types is written for the type T, and undefines its parameters. */
#define SCALAR_PASTE(a, b, c) a##b##c
#define SCALAR_JOIN(a, b, c) SCALAR_PASTE(a, b, c)
#define TYPED(name) SCALAR_JOIN(name##_, T, )
#define CAST_TO(type) SCALAR_JOIN(cast_, T, _to_##type)

#include "storage.h"
#include "threefry.h"

#define T i32
#define UNSIGNED_T u32
#define IS_SIGNED 1
#include "integers.h"
#include "reals.h"

#define T u32
#define UNSIGNED_T u32
#define IS_SIGNED 0
#include "integers.h"
#include "reals.h"

#define T i64
#define UNSIGNED_T u64
#define IS_SIGNED 1
#include "integers.h"
#include "reals.h"

#define T u64
#define UNSIGNED_T u64
#define IS_SIGNED 0
#include "integers.h"
#include "reals.h"

#define T f32
#define LITERAL(x) x##f
#define MATH MATH_F32
#define HOT HOT_F32
#define QUICK_DIVIDE HOT_DIVIDE
#include "floats.h"
#include "reals.h"

#ifndef WITHOUT_F64
#define T f64
#define LITERAL(x) x
#define MATH MATH_F64
#define HOT MATH_F64
#define QUICK_DIVIDE divide_f64
#include "floats.h"
#include "reals.h"
#endif

#include "erfinv.h"

#ifndef WITHOUT_C64
#include "complex_arithmetic.h"
#include "complex_functions.h"
#endif

#undef SCALAR_PASTE
#undef SCALAR_JOIN
#undef TYPED
#undef CAST_TO
