/* Facts about dtypes.
 *
 * Memory holds all 14 dtypes, but kernels compute in seven of them, the register types: int32,
 * uint32, int64, uint64, float32, float64 and complex64. Bool is an int32 that is 0 or 1. */
#ifndef SCALAR_DTYPE_H
#define SCALAR_DTYPE_H

#include <ferrule/types.h>

/* In order of promotion. */
typedef enum dtype_kind {
    KIND_BOOL,
    KIND_UNSIGNED,
    KIND_SIGNED,
    KIND_FLOAT,
    KIND_COMPLEX
} dtype_kind;

typedef struct dtype_facts {
    const char *name;
    const char *suffix; /* in the names of scalar bodies: "f32" */
    uint8_t size;
    dtype_kind kind;
    fr_dtype register_type;
} dtype_facts;

extern const dtype_facts dtypes[FR_DTYPE_COUNT];

/* One value of a register type. Unused bytes are zero, so that values compare by `bits`. */
typedef union scalar {
    uint64_t bits;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
    float c64[2];
} scalar;

static inline bool dtype_is_valid(fr_dtype dtype) {
    return (unsigned)dtype < FR_DTYPE_COUNT;
}

static inline bool dtype_is_integer(fr_dtype dtype) {
    return dtypes[dtype].kind == KIND_UNSIGNED || dtypes[dtype].kind == KIND_SIGNED;
}

static inline bool dtype_is_inexact(fr_dtype dtype) {
    return dtypes[dtype].kind >= KIND_FLOAT;
}

static inline bool dtype_is_half(fr_dtype dtype) {
    return dtype == FR_FLOAT16 || dtype == FR_BFLOAT16;
}

#endif
