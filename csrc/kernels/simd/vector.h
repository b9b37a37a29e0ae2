// The compiler's vector types at the width of the instruction set being built, and the few operations that C's
// operators lack. Each type `vf32`, `vf64`, `vi32`, ... has `_load`, `_store`, `_splat`, `_select` and so on.
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/cpu.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Keeps the compiler from looking through a value, say to fuse the product that made it into a later sum.
#ifdef EMULATED_OPAQUE
#define OPAQUE(x) EMULATED_OPAQUE(x)
#elif defined(__aarch64__)
#define OPAQUE(x) __asm__("" : "+w"(x))
#else
#define OPAQUE(x) __asm__("" : "+v"(x))
#endif

// VECTOR_BYTES comes from the build: 16, 32 or 64.
#define LANES(scalar) ((int)(VECTOR_BYTES / sizeof(scalar)))

typedef float vf32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double vf64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t vi8 __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vi16 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(VECTOR_BYTES)));

// All ones in the first `bytes` bytes, for 0 <= bytes <= VECTOR_BYTES.
ALWAYS_INLINE vi8 leading_bytes_mask(size_t bytes) {
    static const int64_t ones_then_zeros[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    vi8 mask;
    memcpy(&mask, (const char *)ones_then_zeros + 64 - bytes, sizeof mask);
    return mask;
}

// Reads `bytes` bytes, whole elements of size `element`, and nothing past them. The rest of the vector is zero.
ALWAYS_INLINE vi8 load_bytes(const void *from, size_t bytes, size_t element) {
#if VECTOR_BYTES == 64 && defined(__AVX512BW__)
    (void)element;
    return (vi8)_mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, (unsigned)bytes), from);
#else
#if VECTOR_BYTES == 32
    if (element >= 4) return (vi8)_mm256_maskload_ps((const float *)from, (__m256i)leading_bytes_mask(bytes));
#endif
    (void)element;
    vi8 value = {0};
    memcpy(&value, from, bytes);
    return value;
#endif
}

// Writes the first `bytes` bytes, whole elements of size `element`, and nothing past them.
ALWAYS_INLINE void store_bytes(void *to, vi8 value, size_t bytes, size_t element) {
#if VECTOR_BYTES == 64 && defined(__AVX512BW__)
    (void)element;
    _mm512_mask_storeu_epi8(to, _bzhi_u64(UINT64_MAX, (unsigned)bytes), (__m512i)value);
#else
    // AVX2's masked store takes about 20 cycles on AMD, so this stores pieces of fixed size instead.
    char *next = to;
    const char *piece = (const char *)&value;
    _Pragma("GCC unroll 8") for (size_t size = VECTOR_BYTES; size >= element; size /= 2) {
        if (bytes & size) {
            memcpy(next, piece, size);
            next += size;
            piece += size;
        }
    }
#endif
}

// Whether any lane of a comparison's result is set.
ALWAYS_INLINE int any_lane(vi8 mask) {
#if VECTOR_BYTES == 64 && defined(__AVX512BW__)
    return _mm512_test_epi64_mask((__m512i)mask, (__m512i)mask) != 0;
#elif VECTOR_BYTES == 32
    return _mm256_movemask_epi8((__m256i)mask) != 0;
#elif VECTOR_BYTES == 16 && defined(__x86_64__)
    return _mm_movemask_epi8((__m128i)mask) != 0;
#else
    uint64_t bits = 0;
    for (int lane = 0; lane < LANES(uint64_t); lane++) bits |= ((vu64)mask)[lane];
    return bits != 0;
#endif
}

#define DEFINE_VECTOR(V, Scalar, Mask)                                                                          \
    ALWAYS_INLINE V V##_load(const Scalar *from) {                                                              \
        V value;                                                                                                \
        memcpy(&value, from, sizeof value);                                                                     \
        return value;                                                                                           \
    }                                                                                                           \
    ALWAYS_INLINE void V##_store(Scalar *to, V value) { memcpy(to, &value, sizeof value); }                     \
    /* Subtracting zero keeps the sign of -0.0, where adding it would not. */                                   \
    ALWAYS_INLINE V V##_splat(Scalar value) { return value - (V){0}; }                                          \
    ALWAYS_INLINE V V##_select(Mask mask, V yes, V no) { return (V)((mask & (Mask)yes) | (~mask & (Mask)no)); } \
    ALWAYS_INLINE Mask V##_first_lanes(int64_t count) {                                                         \
        return (Mask)leading_bytes_mask((size_t)count * sizeof(Scalar));                                        \
    }                                                                                                           \
    ALWAYS_INLINE V V##_load_first(const Scalar *from, int64_t count) {                                         \
        return (V)load_bytes(from, (size_t)count * sizeof(Scalar), sizeof(Scalar));                             \
    }                                                                                                           \
    ALWAYS_INLINE void V##_store_first(Scalar *to, V value, int64_t count) {                                    \
        store_bytes(to, (vi8)value, (size_t)count * sizeof(Scalar), sizeof(Scalar));                            \
    }

DEFINE_VECTOR(vf32, float, vi32)
DEFINE_VECTOR(vf64, double, vi64)
DEFINE_VECTOR(vi8, int8_t, vi8)
DEFINE_VECTOR(vi16, int16_t, vi16)
DEFINE_VECTOR(vi32, int32_t, vi32)
DEFINE_VECTOR(vi64, int64_t, vi64)
DEFINE_VECTOR(vu8, uint8_t, vi8)
DEFINE_VECTOR(vu16, uint16_t, vi16)
DEFINE_VECTOR(vu32, uint32_t, vi32)
DEFINE_VECTOR(vu64, uint64_t, vi64)
