#include "kernels/simd/cast.h"

#include <math.h>

#include "base/shape.h"
#include "kernels/simd/vector.h"

#define CAST_LOOP(name, From, To, expression)                                      \
    static void name(void *restrict out, const void *restrict in, int64_t count) { \
        for (int64_t i = 0; i < count; i++) {                                      \
            From x = ((const From *)in)[i];                                        \
            ((To *)out)[i] = (To)(expression);                                     \
        }                                                                          \
    }

#define MAGNITUDE(x) _Generic(x, float: fabsf, double: fabs)(x)

// C leaves floats that do not fit undefined. They give the lowest integer, as x86 does, on every CPU.
#define FLOAT_TO_INT32(x) ((int32_t)(MAGNITUDE(x) < 0x1p31f ? (x) : -0x1p31f))
#define FLOAT_TO_INT64(x) ((int64_t)(MAGNITUDE(x) < 0x1p63f ? (x) : -0x1p63f))
#define FLOAT_TO_UINT64(x) ((x) >= 0x1p63f && (x) < 0x1p64f ? (uint64_t)(x) : (uint64_t)FLOAT_TO_INT64(x))

// Before AVX-512 only 32-bit integers convert a vector at a time, so blocks of small numbers go by way of those.
#define FLOATS_TO_INT64(T)                                                                            \
    CAST_LOOP(any_##T##_to_64, T, int64_t, FLOAT_TO_INT64(x))                                         \
    CAST_LOOP(small_##T##_to_64, T, int64_t, (int32_t)x)                                              \
    static void T##_to_64(void *restrict out, const void *restrict in, int64_t count) {               \
        enum { BLOCK = 256 };                                                                         \
        for (int64_t at = 0; at < count; at += BLOCK) {                                               \
            const T *from = (const T *)in + at;                                                       \
            const int64_t size = min_i64(count - at, BLOCK);                                          \
            int n_small = 0;                                                                          \
            for (int64_t i = 0; i < size; i++) n_small += MAGNITUDE(from[i]) < 0x1p31f;               \
            (n_small == size ? small_##T##_to_64 : any_##T##_to_64)((int64_t *)out + at, from, size); \
        }                                                                                             \
    }

ALWAYS_INLINE double double_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// AVX2 cannot convert int64 either, so each half becomes the low bits of a float64. Only their sum is rounded.
ALWAYS_INLINE double widen_by_halves(uint64_t x) {
    const double high = double_of((x >> 32 ^ 0x4530000080000000)) - (0x1p84 + 0x1p63 + 0x1p52);
    return high + double_of((x & UINT32_MAX) | 0x4330000000000000);
}
#define TO_DOUBLE(x) _Generic(x, int64_t: VECTOR_BYTES == 32 ? widen_by_halves(x) : (double)(x), default: (x))

#define CASTS_FROM(T, narrow)                  \
    CAST_LOOP(T##_to_bool, T, uint8_t, x != 0) \
    CAST_LOOP(T##_to_8, T, uint8_t, narrow)    \
    CAST_LOOP(T##_to_16, T, uint16_t, narrow)  \
    CAST_LOOP(T##_to_32, T, uint32_t, narrow)  \
    CAST_LOOP(T##_to_float, T, float, x)       \
    CAST_LOOP(T##_to_double, T, double, TO_DOUBLE(x))

#define CASTS_FROM_INTEGER(T) CASTS_FROM(T, x) CAST_LOOP(T##_to_64, T, uint64_t, x)
#define CASTS_FROM_FLOAT(T)                                       \
    CASTS_FROM(T, FLOAT_TO_INT32(x))                              \
    FLOATS_TO_INT64(T)                                            \
    CAST_LOOP(T##_to_unsigned_32, T, uint32_t, FLOAT_TO_INT64(x)) \
    CAST_LOOP(T##_to_unsigned_64, T, uint64_t, FLOAT_TO_UINT64(x))

// clang-format off
CASTS_FROM_INTEGER(int8_t)
CASTS_FROM_INTEGER(int16_t)
CASTS_FROM_INTEGER(int32_t)
CASTS_FROM_INTEGER(int64_t)
CASTS_FROM_INTEGER(uint8_t)
CASTS_FROM_INTEGER(uint16_t)
CASTS_FROM_INTEGER(uint32_t)
CASTS_FROM_INTEGER(uint64_t)
CASTS_FROM_FLOAT(float)
CASTS_FROM_FLOAT(double)
// clang-format on

ALWAYS_INLINE uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

// Drops the low bits, rounding to the nearest and ties to even.
ALWAYS_INLINE uint32_t shift_rounding(uint32_t bits, int shift) {
    return (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

CAST_LOOP(bfloat16_to_float, uint16_t, uint32_t, (uint32_t)x << 16)
CAST_LOOP(any_float_to_bfloat16, float, uint16_t,
          (x != x ? bits_of(x) | 0x400000 : shift_rounding(bits_of(x), 16) << 16) >> 16)

// Only a NaN needs more than rounding.
static void float_to_bfloat16(void *restrict out, const void *restrict in, int64_t count) {
    const float *from = in;
    uint16_t *to = out;
#if VECTOR_BYTES == 32
    for (; count >= 16; count -= 16, from += 16, to += 16) {
        const vf32 x = vf32_load(from), y = vf32_load(from + 8);
        if (any_lane((vi8)_mm256_cmp_ps(x, y, _CMP_UNORD_Q))) break;
        const vu32 low = ((vu32)x + 0x7fff + ((vu32)x >> 16 & 1)) >> 16,
                   high = ((vu32)y + 0x7fff + ((vu32)y >> 16 & 1)) >> 16;
        vu16_store(to, (vu16)_mm256_permute4x64_epi64(_mm256_packus_epi32((__m256i)low, (__m256i)high), 0xD8));
    }
#endif
    any_float_to_bfloat16(to, from, count);
}

#ifdef __F16C__
static void float16_to_float(void *restrict out, const void *restrict in, int64_t count) {
    const uint16_t *from = in;
    float *to = out;
    _Pragma("GCC unroll 4") for (; count >= 8; count -= 8, from += 8, to += 8) {
        _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from)));
    }
    for (int64_t i = 0; i < count; i++) to[i] = _cvtsh_ss(from[i]);
}

static void float_to_float16(void *restrict out, const void *restrict in, int64_t count) {
    const float *from = in;
    uint16_t *to = out;
    _Pragma("GCC unroll 4") for (; count >= 8; count -= 8, from += 8, to += 8) {
        _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
    }
    for (int64_t i = 0; i < count; i++) to[i] = _cvtss_sh(from[i], _MM_FROUND_TO_NEAREST_INT);
}
#else
ALWAYS_INLINE float float_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// float16 has 13 fewer mantissa bits than float32, and an exponent bias that is 112 lower. Its denormals are the
// multiples of 2^-24, which is also the last place of the float32 0.5.
ALWAYS_INLINE float widen_float16(uint32_t half) {
    uint32_t size = half & 0x7fff;
    uint32_t normal = (size << 13) + (size >= 0x7c00 ? 224u << 23 : 112u << 23);
    uint32_t denormal = bits_of(float_of(bits_of(0.5f) + size) - 0.5f);
    return float_of((size < 0x400 ? denormal : normal) | (half & 0x8000) << 16);
}

ALWAYS_INLINE uint32_t narrow_to_float16(float x) {
    float size = fabsf(x);
    uint32_t normal = shift_rounding(bits_of(size) - (112u << 23), 13);
    uint32_t denormal = bits_of(size + 0.5f) - bits_of(0.5f);
    uint32_t half = size < 0x1p-14f ? denormal : size < 0x1p16f ? normal : x != x ? 0x7e00 : 0x7c00;
    return half | (bits_of(x) >> 16 & 0x8000);
}

CAST_LOOP(float16_to_float, uint16_t, float, widen_float16(x))
CAST_LOOP(float_to_float16, float, uint16_t, narrow_to_float16(x))
#endif

#define ROW(T, to_uint32, to_uint64)                                                                           \
    [DT_BOOL] = T##_to_bool, [DT_INT8] = T##_to_8, [DT_UINT8] = T##_to_8, [DT_INT16] = T##_to_16,              \
    [DT_UINT16] = T##_to_16, [DT_INT32] = T##_to_32, [DT_UINT32] = T##_to_##to_uint32, [DT_INT64] = T##_to_64, \
    [DT_UINT64] = T##_to_##to_uint64, [DT_FLOAT32] = T##_to_float, [DT_FLOAT64] = T##_to_double
#define INTEGER_ROW(T) ROW(T, 32, 64)
#define FLOAT_ROW(T) ROW(T, unsigned_32, unsigned_64)

const CastTable PER_ISA(cast_loops) = {{
    [DT_BOOL] = {INTEGER_ROW(uint8_t)},
    [DT_INT8] = {INTEGER_ROW(int8_t)},
    [DT_INT16] = {INTEGER_ROW(int16_t)},
    [DT_INT32] = {INTEGER_ROW(int32_t)},
    [DT_INT64] = {INTEGER_ROW(int64_t)},
    [DT_UINT8] = {INTEGER_ROW(uint8_t)},
    [DT_UINT16] = {INTEGER_ROW(uint16_t)},
    [DT_UINT32] = {INTEGER_ROW(uint32_t)},
    [DT_UINT64] = {INTEGER_ROW(uint64_t)},
    [DT_FLOAT16] = {[DT_FLOAT32] = float16_to_float},
    [DT_BFLOAT16] = {[DT_FLOAT32] = bfloat16_to_float},
    [DT_FLOAT32] = {FLOAT_ROW(float), [DT_FLOAT16] = float_to_float16, [DT_BFLOAT16] = float_to_bfloat16},
    [DT_FLOAT64] = {FLOAT_ROW(double)},
}};
