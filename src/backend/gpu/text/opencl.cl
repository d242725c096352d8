/* The OpenCL C 1.2 dialect: what the scalar bodies and the kernel texts ask of a compiler. It has
 * no sub-groups, so threads meet in local memory, and its kernels never overlap. */

#pragma OPENCL FP_CONTRACT OFF

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef float f32;

#ifndef WITHOUT_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

#define SCALAR_FN static inline
#define INLINE static inline __attribute__((always_inline))
#define TABLE static __constant
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
#define BY_VALUE const
#define GLOBAL __global
#define LOCAL __local
#define LOCAL_VARIABLE __local
#define UNROLLED _Pragma("unroll")

#define THREAD ((i32)get_local_id(0))
#define BLOCK get_group_id(0)
#define SPLIT get_group_id(1)
#define SPLITS get_num_groups(1)
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define SUBGROUP 1
#define SHUFFLE(x, step) (x)

#define MATH_F32(name) name
#define MATH_F64(name) name
#define bits_of_f32(a) as_uint((f32)(a))
#define f32_from_bits(bits) as_float((u32)(bits))
#define bits_of_f64(a) as_ulong((f64)(a))
#define f64_from_bits(bits) as_double((u64)(bits))
#define multiply_high mul_hi
#define fused_multiply_add fma

#define HARDWARE_F16
INLINE f32 widen_f16(u16 a) {
    return vload_half(0, (const half *)&a);
}

INLINE u16 pack_f16(f32 a) {
    u16 result;
    vstore_half_rte(a, 0, (half *)&result);
    return result;
}

#if NVIDIA_CAPABILITY >= 8
#include "ampere.cl"
#endif

INLINE uint4 read_quad_if(GLOBAL const u8 *from, bool wanted, bool once) {
    return wanted ? *(GLOBAL const uint4 *)from : (uint4)(0);
}

#define let_next_start()
#define wait_for_previous()
