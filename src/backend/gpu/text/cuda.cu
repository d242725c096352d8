/* The CUDA dialect: what the scalar bodies and the kernel texts ask of a compiler. */

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;

#define SCALAR_FN static __device__ __forceinline__
#define INLINE SCALAR_FN
#define TABLE static __device__ constexpr
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS, RESIDENT)
#define BY_VALUE const __grid_constant__
#define GLOBAL
#define LOCAL
#define LOCAL_VARIABLE __shared__
#define UNROLLED _Pragma("unroll")

#define THREAD ((i32)threadIdx.x)
#define BLOCK blockIdx.x
#define SPLIT blockIdx.y
#define SPLITS gridDim.y
#define BARRIER() __syncthreads()
#define SUBGROUP 32

#define MATH_F32(name) name##f
#define MATH_F64(name) name
#define HOT_DIVIDE __fdividef
#define bits_of_f32 __float_as_uint
#define f32_from_bits __uint_as_float
#define bits_of_f64 (u64) __double_as_longlong
#define f64_from_bits __longlong_as_double
#define multiply_high __umulhi
#define fused_multiply_add __fmaf_rn

/* The value that `x` has in the thread whose number differs from this one's by the bit `step`. */
#define SHUFFLE(x, step) __shfl_xor_sync(0xffffffff, x, step)

/* From compute capability 9.0, the splits of a block can be a cluster, and share local memory. */
#define CLUSTERED __cluster_dims__(1, CLUSTER, 1)
#define CLUSTER_BARRIER() asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory")

INLINE void *in_block(void *local, u32 block) {
    asm("mapa.u64 %0, %0, %1;" : "+l"(local) : "r"(block));
    return local;
}

#define HARDWARE_F16
INLINE f32 widen_f16(u16 a) {
    f32 result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(a));
    return result;
}

INLINE u16 pack_f16(f32 a) {
    u16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(a));
    return result;
}

#if __CUDA_ARCH__ >= 800
#include "ampere.cl"
#endif

/* Reads 16 bytes, or gives zeros, without a branch. What is read `once` stays out of the L1 cache.
 * Neither may be ld.global.nc, which the assembler moves across the wait below. */
#define READ_IF(instruction)                                                                       \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p " instruction                           \
                 ".v4.u32 {%0, %1, %2, %3}, [%4]; }"                                               \
                 : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)                                      \
                 : "l"(from), "r"((u32)wanted))

INLINE uint4 read_quad_if(const u8 *from, bool wanted, bool once) {
    uint4 v = {0, 0, 0, 0};
    if (once)
        READ_IF("ld.global.L1::no_allocate");
    else
        READ_IF("ld.global");
    return v;
}

/* Programmatic dependent launch. A kernel may start while those before it still run. Until it has
 * waited for them it may read steady buffers, and nothing else; and it must wait. */
INLINE void let_next_start(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

INLINE void wait_for_previous(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
