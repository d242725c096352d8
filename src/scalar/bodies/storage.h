/* Each dtype's form in memory, and the way to and from its register type. Nothing here branches. */

typedef u8 b8;
typedef u16 f16;
typedef u16 bf16;

typedef struct c64 {
    f32 re, im;
} c64;

SCALAR_FN c64 make_c64(f32 re, f32 im) {
    c64 z = {re, im};
    return z;
}

/* ---- 16-bit floats. Rounding is to nearest, with ties to even; NaN stays NaN. ---- */

#ifndef HARDWARE_F16
SCALAR_FN f32 widen_f16(f16 a) {
    u32 sign = ((u32)a & 0x8000) << 16, magnitude = (u32)a & 0x7fff;
    u32 rebias = magnitude >= 0x7c00 ? (255 - 31) << 23 : (127 - 15) << 23;
    u32 subnormal = bits_of_f32((f32)(i32)magnitude * 0x1p-24f);
    return f32_from_bits(sign | (magnitude < 0x400 ? subnormal : (magnitude << 13) + rebias));
}

SCALAR_FN f16 pack_f16(f32 a) {
    u32 sign = bits_of_f32(a) >> 16 & 0x8000, magnitude = bits_of_f32(a) & 0x7fffffff;
    u32 limited = magnitude < 0x47800000 ? magnitude : 0x47800000;      /* 2^16 becomes infinity */
    u32 exponent = (limited > 0x38800000 ? limited : 0x38800000) >> 23; /* at least 2^-14's */
    /* The addend's last place is the result's, so the sum ends in the rounded significand. */
    f32 sum = f32_from_bits(limited) + f32_from_bits((exponent + 13) << 23);
    u32 rounded = ((exponent - (127 - 14)) << 10) + (bits_of_f32(sum) & 0xfff);
    return (f16)(sign | rounded | (u32)(magnitude > 0x7f800000) << 9);
}
#endif

SCALAR_FN f32 narrow_f16(f32 a) {
    return widen_f16(pack_f16(a));
}

SCALAR_FN f32 widen_bf16(bf16 a) {
    return f32_from_bits((u32)a << 16);
}

#ifdef HARDWARE_BF16
SCALAR_FN f32 narrow_bf16(f32 a) {
    return widen_bf16(pack_bf16(a));
}
#else
SCALAR_FN f32 narrow_bf16(f32 a) {
    u32 bits = bits_of_f32(a), rounded = bits + 0x7fff + (bits >> 16 & 1);
    return f32_from_bits((a != a ? 0x7fc00000 : rounded) & 0xffff0000);
}

SCALAR_FN bf16 pack_bf16(f32 a) {
    return (bf16)(bits_of_f32(narrow_bf16(a)) >> 16);
}
#endif

/* ---- Bool and small integers ---- */

SCALAR_FN i32 widen_b8(b8 a) {
    return a != 0;
}

SCALAR_FN b8 pack_b8(i32 a) {
    return a != 0;
}

SCALAR_FN i32 narrow_b8(i32 a) {
    return a != 0;
}

SCALAR_FN u32 widen_u8(u8 a) {
    return (u32)a;
}

SCALAR_FN u8 pack_u8(u32 a) {
    return (u8)a;
}

SCALAR_FN u32 narrow_u8(u32 a) {
    return (u32)(u8)a;
}

SCALAR_FN u32 widen_u16(u16 a) {
    return (u32)a;
}

SCALAR_FN u16 pack_u16(u32 a) {
    return (u16)a;
}

SCALAR_FN u32 narrow_u16(u32 a) {
    return (u32)(u16)a;
}

SCALAR_FN i32 widen_i8(i8 a) {
    return (i32)a;
}

SCALAR_FN i8 pack_i8(i32 a) {
    return (i8)a;
}

SCALAR_FN i32 narrow_i8(i32 a) {
    return (i32)(i8)a;
}

SCALAR_FN i32 widen_i16(i16 a) {
    return (i32)a;
}

SCALAR_FN i16 pack_i16(i32 a) {
    return (i16)a;
}

SCALAR_FN i32 narrow_i16(i32 a) {
    return (i32)(i16)a;
}
