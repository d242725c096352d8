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

typedef f32 vec __attribute__((vector_size(LANES * sizeof(f32))));
typedef f64 vec_f64 __attribute__((vector_size(sizeof(vec))));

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

/* A store past the caches, to an aligned address. vec_end_streams must follow. */
TEMPLATE void vec_stream(char *to, vec a) {
#if defined(__AVX512F__)
    _mm512_stream_ps((f32 *)to, a);
#elif defined(__AVX2__)
    _mm256_stream_ps((f32 *)to, a);
#elif defined(__aarch64__)
    memcpy(to, &a, sizeof a); /* these cores notice streams by themselves */
#else
    _mm_stream_ps((f32 *)to, a);
#endif
}

TEMPLATE void vec_end_streams(void) {
#if defined(__x86_64__)
    _mm_sfence();
#endif
}

/* Copies `count` elements, at most a vector of them, and touches no other byte. */
TEMPLATE void copy_lanes(void *to, const void *from, int64_t count, int size) {
    if (__builtin_constant_p(count) && count == LANES) {
        memcpy(to, from, (size_t)LANES * size);
        return;
    }
    /* Two moves of a fixed size, which may overlap, are much quicker than a call to memcpy. */
    UNROLLED for (int64_t part = LANES; part >= 1; part /= 2) {
        if (count < part) continue;
        memcpy(to, from, part * size);
        int64_t last = (count - part) * size;
        memcpy((char *)to + last, (const char *)from + last, part * size);
        return;
    }
}

TEMPLATE int float_size(fr_dtype dtype) {
    return dtype == FR_FLOAT32 ? 4 : 2;
}

/* Loads `count` float32, float16 or bfloat16 elements. The other lanes are zero. */
TEMPLATE vec vec_load(fr_dtype dtype, const void *from, int64_t count) {
#if defined(__AVX512F__)
    __mmask16 mask = (__mmask16)((1U << count) - 1);
    bool whole = __builtin_constant_p(count) && count == LANES;
    if (dtype == FR_FLOAT32)
        return whole ? _mm512_loadu_ps(from) : _mm512_maskz_loadu_ps(mask, from);
    __m256i halves = whole ? _mm256_loadu_si256(from) : _mm256_maskz_loadu_epi16(mask, from);
    if (dtype == FR_FLOAT16) return _mm512_cvtph_ps(halves);
    return (vec)_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16);
#else
    vec result = {0};
    if (dtype == FR_FLOAT32) {
        copy_lanes(&result, from, count, 4);
        return result;
    }
    u16 __attribute__((vector_size(LANES * 2))) halves = {0};
    copy_lanes(&halves, from, count, 2);
#if defined(__AVX2__)
    if (dtype == FR_FLOAT16) return _mm256_cvtph_ps((__m128i)halves);
    return (vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32((__m128i)halves), 16);
#elif defined(__aarch64__)
    return dtype == FR_FLOAT16 ? vcvt_f32_f16((float16x4_t)halves) : (vec)vshll_n_u16(halves, 16);
#else
    VECTORISED for (int i = 0; i < LANES; i++) {
        result[i] = dtype == FR_FLOAT16 ? widen_f16(halves[i]) : widen_bf16(halves[i]);
    }
    return result;
#endif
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

/* Stores the first `count` lanes, rounded to float32, float16 or bfloat16. */
TEMPLATE void vec_store(fr_dtype dtype, void *to, vec a, int64_t count) {
#if defined(__AVX512F__)
    __mmask16 mask = (__mmask16)((1U << count) - 1);
    bool whole = __builtin_constant_p(count) && count == LANES;
    if (dtype == FR_FLOAT32) {
        whole ? _mm512_storeu_ps(to, a) : _mm512_mask_storeu_ps(to, mask, a);
        return;
    }
    __m256i halves =
        dtype == FR_FLOAT16
            ? _mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT)
            : _mm512_cvtepi32_epi16(_mm512_srli_epi32((__m512i)vec_unary(narrow_bf16, a), 16));
    whole ? _mm256_storeu_si256(to, halves) : _mm256_mask_storeu_epi16(to, mask, halves);
#else
    if (dtype == FR_FLOAT32) {
        copy_lanes(to, &a, count, 4);
        return;
    }
#if defined(__AVX2__)
    __m128i halves = _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);
    if (dtype == FR_BFLOAT16) {
        __m256i words = _mm256_srli_epi32((__m256i)vec_unary(narrow_bf16, a), 16);
        halves =
            _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    }
#elif defined(__aarch64__)
    uint16x4_t halves = dtype == FR_FLOAT16
                            ? (uint16x4_t)vcvt_f16_f32(a)
                            : vshrn_n_u32((uint32x4_t)vec_unary(narrow_bf16, a), 16);
#else
    u16 halves[LANES];
    VECTORISED for (int i = 0; i < LANES; i++) {
        halves[i] = dtype == FR_FLOAT16 ? pack_f16(a[i]) : pack_bf16(a[i]);
    }
#endif
    copy_lanes(to, &halves, count, 2);
#endif
}

TEMPLATE vec vec_narrow(fr_dtype dtype, vec a) {
    if (dtype == FR_BFLOAT16) return vec_unary(narrow_bf16, a);
    u16 halves[LANES];
    vec_store(dtype, halves, a, LANES);
    return vec_load(dtype, halves, LANES);
}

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
