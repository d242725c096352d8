/* The scalar bodies for the C compiler: the prelude that all.h asks for, then all.h.
 *
 * The includer may first define MATH_F32, MATH_F64 and any of all.h's optional macros. gcc
 * vectorises loops over the branch-free bodies given -fno-trapping-math and -fno-math-errno. */
#ifndef SCALAR_BODIES_HOST_H
#define SCALAR_BODIES_HOST_H

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef float f32;
typedef double f64;

#define SCALAR_FN static inline

#ifndef MATH_F32
#define MATH_F32(name) name##f
#endif
#ifndef MATH_F64
#define MATH_F64(name) name
#endif

SCALAR_FN u32 bits_of_f32(f32 a) {
    u32 bits;
    memcpy(&bits, &a, sizeof bits);
    return bits;
}

SCALAR_FN f32 f32_from_bits(u32 bits) {
    f32 a;
    memcpy(&a, &bits, sizeof a);
    return a;
}

#ifndef HOT_F32
#include "polynomials.h"
#define HOT_F32(name) polynomial_##name
#endif

#include "all.h"

#endif
