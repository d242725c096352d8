/* The widest float32 vector of the instruction set being compiled for, and what C cannot say of it.
 * This is the only file that tells instruction sets apart. */
#ifndef BACKEND_CPU_LOOPS_VECTOR_H
#define BACKEND_CPU_LOOPS_VECTOR_H

#include "backend/cpu/loops.h"
#include "base/memory.h"
#include "base/platform.h"
#include "scalar/bodies/host.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* SLEEF_F32 and SLEEF_F64 name the variants whose lanes do not affect each other. */
#if defined(__AVX512F__)
enum { LANES = 16, REGISTERS = 32 };
#define SLEEF_F32(name) Sleef_finz_##name##f16_u10avx512f
#define SLEEF_F64(name) Sleef_finz_##name##d8_u10avx512f
#elif defined(__AVX2__)
enum { LANES = 8, REGISTERS = 16 };
#define SLEEF_F32(name) Sleef_finz_##name##f8_u10avx2
#define SLEEF_F64(name) Sleef_finz_##name##d4_u10avx2
#elif defined(__x86_64__)
enum { LANES = 4, REGISTERS = 16 };
#define SLEEF_F32(name) Sleef_cinz_##name##f4_u10sse2
#define SLEEF_F64(name) Sleef_cinz_##name##d2_u10sse2
#elif defined(__aarch64__)
enum { LANES = 4, REGISTERS = 32 };
#define SLEEF_F32(name) Sleef_finz_##name##f4_u10advsimd
#define SLEEF_F64(name) Sleef_finz_##name##d2_u10advsimd
#else
#error "the CPU back end needs x86-64 or AArch64"
#endif

#define PASTE(a, b) a##_##b
#define JOIN(a, b) PASTE(a, b)
#define STRING_OF(text) #text
#define STRING(text) STRING_OF(text)

/* A name of its own for each build. The build defines ISA. */
#define FOR_ISA(name) JOIN(name, ISA)

/* Inlined always, so that constant arguments specialise it. */
#define TEMPLATE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define VECTORISED _Pragma("omp simd")

/* Precedes a loop whose iterations touch different elements. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define EACH(statement) INDEPENDENT for (int64_t i = 0; i < count; i++) statement

#if defined(__aarch64__)
typedef float32x4_t vec;
typedef float64x2_t vec_f64;
#else
typedef f32 vec __attribute__((vector_size(LANES * sizeof(f32))));
typedef f64 vec_f64 __attribute__((vector_size(sizeof(vec))));
#endif
typedef u16 vec_halves __attribute__((vector_size(sizeof(vec) / 2)));

TEMPLATE vec splat(f32 a) {
    return a - (vec){0};
}

TEMPLATE vec vec_fma(vec a, vec b, vec c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

TEMPLATE vec_f64 vec_fma_f64(vec_f64 a, vec_f64 b, vec_f64 c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

/* Adds the two products of the pair of bfloat16 in each lane. Subnormal numbers count as zero. This
 * is in assembly because the AVX-512 build also serves processors that lack the instruction. */
#if defined(__AVX512F__)
#define HAS_PAIRS 1
TEMPLATE vec vec_fma_pairs(vec a, vec b, vec c) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
}
#endif

/* Interleaves `a` and `b`. */
TEMPLATE void vec_zip(vec a, vec b, vec *low, vec *high) {
#if defined(__AVX512F__)
    __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    *low = _mm512_permutex2var_ps(a, order, b);
    *high = _mm512_permutex2var_ps(a, _mm512_add_epi32(order, _mm512_set1_epi32(8)), b);
#elif defined(__AVX2__)
    vec first = _mm256_unpacklo_ps(a, b), second = _mm256_unpackhi_ps(a, b);
    *low = _mm256_permute2f128_ps(first, second, 0x20);
    *high = _mm256_permute2f128_ps(first, second, 0x31);
#elif defined(__aarch64__)
    *low = vzip1q_f32(a, b);
    *high = vzip2q_f32(a, b);
#else
    *low = _mm_unpacklo_ps(a, b);
    *high = _mm_unpackhi_ps(a, b);
#endif
}

/* A scalar body on each lane. The compiler makes vector instructions of it. */
TEMPLATE vec vec_unary(f32 (*body)(f32), vec a) {
    f32 lanes[LANES];
    memcpy(lanes, &a, sizeof a);
    VECTORISED for (int i = 0; i < LANES; i++) lanes[i] = body(lanes[i]);
    memcpy(&a, lanes, sizeof a);
    return a;
}

TEMPLATE vec vec_binary(f32 (*body)(f32, f32), vec a, vec b) {
    f32 left[LANES], right[LANES];
    memcpy(left, &a, sizeof a);
    memcpy(right, &b, sizeof b);
    VECTORISED for (int i = 0; i < LANES; i++) left[i] = body(left[i], right[i]);
    memcpy(&a, left, sizeof a);
    return a;
}

/* ---- 16-bit floats ---- */

/* Puts each element in the high half of a lane. */
TEMPLATE vec vec_raise(vec_halves a) {
#if defined(__AVX512F__)
    __m512i order = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return (vec)_mm512_maskz_permutexvar_epi16(0xaaaaaaaa, _mm512_slli_epi32(order, 16),
                                               _mm512_castsi256_si512((__m256i)a));
#elif defined(__AVX2__)
    __m256i order = _mm256_setr_epi16(-1, 0x100, -1, 0x302, -1, 0x504, -1, 0x706, -1, 0x908, -1,
                                      0xb0a, -1, 0xd0c, -1, 0xf0e);
    return (vec)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256((__m128i)a), order);
#elif defined(__aarch64__)
    return (vec)vshll_n_u16(a, 16);
#else
    return (vec)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_cvtsi64_si128((i64)a));
#endif
}

/* The high half of each lane. */
TEMPLATE vec_halves vec_lower(vec a) {
#if defined(__AVX512F__)
    return (vec_halves)_mm512_cvtepi32_epi16(_mm512_srli_epi32((__m512i)a, 16));
#elif defined(__AVX2__)
    __m256i words = _mm256_srli_epi32((__m256i)a, 16);
    return (vec_halves)_mm_packus_epi32(_mm256_castsi256_si128(words),
                                        _mm256_extracti128_si256(words, 1));
#elif defined(__aarch64__)
    return vshrn_n_u32((uint32x4_t)a, 16);
#else
    __m128i words = _mm_srai_epi32((__m128i)a, 16);
    return (vec_halves)_mm_cvtsi128_si64(_mm_packs_epi32(words, words));
#endif
}

static inline f32 widen_raised_f16(f32 a) {
    return widen_f16((f16)(bits_of_f32(a) >> 16));
}

static inline f32 pack_raised_f16(f32 a) {
    return f32_from_bits((u32)pack_f16(a) << 16);
}

TEMPLATE vec vec_widen(fr_dtype dtype, vec_halves a) {
    if (dtype != FR_FLOAT16) return vec_raise(a);
#if defined(__AVX512F__)
    return _mm512_cvtph_ps((__m256i)a);
#elif defined(__AVX2__)
    return _mm256_cvtph_ps((__m128i)a);
#elif defined(__aarch64__)
    return vcvt_f32_f16((float16x4_t)a);
#else
    return vec_unary(widen_raised_f16, vec_raise(a));
#endif
}

TEMPLATE vec_halves vec_pack(fr_dtype dtype, vec a) {
    if (dtype != FR_FLOAT16) return vec_lower(dtype == FR_BFLOAT16 ? vec_unary(narrow_bf16, a) : a);
#if defined(__AVX512F__)
    return (vec_halves)_mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__AVX2__)
    return (vec_halves)_mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__aarch64__)
    return (vec_halves)vcvt_f16_f32(a);
#else
    return vec_lower(vec_unary(pack_raised_f16, a));
#endif
}

TEMPLATE vec vec_narrow(fr_dtype dtype, vec a) {
    return dtype == FR_BFLOAT16 ? vec_unary(narrow_bf16, a) : vec_widen(dtype, vec_pack(dtype, a));
}

/* ---- Memory. `dtype` is float32, float16 or bfloat16, or uint16 to move any 16 bits as they are.
 * Only `count` elements are touched, and the other lanes of a load are zero. ---- */

TEMPLATE int float_size(fr_dtype dtype) {
    return dtype == FR_FLOAT32 ? 4 : 2;
}

TEMPLATE bool is_whole(int64_t count) {
    return __builtin_constant_p(count) && count == LANES;
}

/* For parts of vectors where there are no masks. Two moves of a fixed size, which may overlap, are
 * much quicker than memcpy; inlined at every tail, they would triple the time to compile. */
__attribute__((noinline, unused)) static void copy_part(void *to, const void *from, size_t bytes) {
    UNROLLED for (size_t part = sizeof(vec); part >= 2; part /= 2) {
        if (bytes < part) continue;
        memcpy(to, from, part);
        memcpy((char *)to + bytes - part, (const char *)from + bytes - part, part);
        return;
    }
}

typedef vec unaligned_vec __attribute__((aligned(1), may_alias));
typedef vec_halves unaligned_halves __attribute__((aligned(1), may_alias));

#if defined(__AVX512F__)
TEMPLATE __mmask16 lane_mask(int64_t count) {
    return (__mmask16)((1U << count) - 1);
}
#elif defined(__AVX2__)
TEMPLATE __m256i lane_mask(int64_t count) {
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lanes);
}
#endif

TEMPLATE vec vec_load(fr_dtype dtype, const void *from, int64_t count) {
    bool wide = dtype == FR_FLOAT32;
    if (is_whole(count) && wide) return *(const unaligned_vec *)from;
    if (is_whole(count)) return vec_widen(dtype, *(const unaligned_halves *)from);
#if defined(__AVX512F__)
    if (wide) return _mm512_maskz_loadu_ps(lane_mask(count), from);
    return vec_widen(dtype, (vec_halves)_mm256_maskz_loadu_epi16(lane_mask(count), from));
#else
#if defined(__AVX2__)
    if (wide) return _mm256_maskload_ps(from, lane_mask(count));
#endif
    vec floats = {0};
    vec_halves halves = {0};
    copy_part(wide ? (void *)&floats : &halves, from, count * float_size(dtype));
    return wide ? floats : vec_widen(dtype, halves);
#endif
}

TEMPLATE void vec_store_part(fr_dtype dtype, void *to, vec a, int64_t count) {
    bool wide = dtype == FR_FLOAT32;
    vec_halves halves = vec_pack(dtype, a);
#if defined(__AVX512F__)
    wide ? _mm512_mask_storeu_ps(to, lane_mask(count), a)
         : _mm256_mask_storeu_epi16(to, lane_mask(count), (__m256i)halves);
#elif defined(__AVX2__)
    wide ? _mm256_maskstore_ps(to, lane_mask(count), a) : copy_part(to, &halves, count * 2);
#else
    copy_part(to, wide ? (void *)&a : &halves, count * float_size(dtype));
#endif
}

TEMPLATE void vec_store(fr_dtype dtype, void *to, vec a, int64_t count) {
    if (!is_whole(count))
        vec_store_part(dtype, to, a, count);
    else if (dtype == FR_FLOAT32)
        *(unaligned_vec *)to = a;
    else
        *(unaligned_halves *)to = vec_pack(dtype, a);
}

/* Stores a whole vector past the caches, at an aligned address. vec_end_streams must follow. */
TEMPLATE void vec_stream(fr_dtype dtype, void *to, vec a) {
    bool wide = dtype == FR_FLOAT32;
#if defined(__AVX512F__)
    wide ? _mm512_stream_ps(to, a) : _mm256_stream_si256(to, (__m256i)vec_pack(dtype, a));
#elif defined(__AVX2__)
    wide ? _mm256_stream_ps(to, a) : _mm_stream_si128(to, (__m128i)vec_pack(dtype, a));
#elif defined(__aarch64__)
    vec_store(wide ? FR_FLOAT32 : dtype, to, a, LANES); /* these cores notice streams themselves */
#else
    wide ? _mm_stream_ps(to, a) : _mm_stream_si64(to, (i64)vec_pack(dtype, a));
#endif
}

static inline void vec_end_streams(void) {
#if defined(__x86_64__)
    _mm_sfence();
#endif
}

/* ---- Reductions ---- */

/* Combines lane i with lane i + LANES / 2, in `a` and in `b`, and interleaves the two results. */
TEMPLATE vec vec_fold(f32 (*body)(f32, f32), vec a, vec b) {
    vec low, high;
    vec_zip(a, b, &low, &high);
    return vec_binary(body, low, high);
}

/* Reduces each of four vectors. Result i is in lane i * LANES / 4. */
TEMPLATE vec vec_reduce_four(f32 (*body)(f32, f32), vec a, vec b, vec c, vec d) {
    vec all = vec_fold(body, vec_fold(body, a, c), vec_fold(body, b, d));
    UNROLLED for (int left = LANES; left > 4; left /= 2) all = vec_fold(body, all, all);
    return all;
}

#endif
