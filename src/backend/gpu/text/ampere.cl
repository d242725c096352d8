/* Instructions of NVIDIA's compute capability 8.0, which both its compilers take as inline PTX. */

#define HARDWARE_BF16
INLINE u32 pack_two_bf16(f32 low, f32 high) {
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

/* Converting a pair is the faster instruction, and with a zero it leaves a float32. */
INLINE u16 pack_bf16(f32 a) {
    u32 pair = pack_two_bf16(0, a);
    __builtin_assume((pair & 0xffff) == 0);
    return (u16)(pair >> 16);
}

/* For reductions alone: between zeros and between NaNs, it need not pick as maximum_f32 does. */
#define HARDWARE_MAXIMUM
INLINE f32 fold_maximum_f32(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
