// The few AVX-512 intrinsics that the kernels use, lane by lane, so that their 64-byte build can be tested on AVX2.
#pragma once

#include_next <immintrin.h>

#if VECTOR_BYTES == 64
#define __AVX512F__ 1
#define __AVX512BW__ 1

// Keeps the compiler from looking through a value, as the kernels' constraint for a 64-byte register would.
#define EMULATED_OPAQUE(x) __asm__("" : "+m"(x))

#define AS_LANES(Type, x) ((Type __attribute__((vector_size(64))))(x))

// A vector whose lane `i` is `formula`, of the lanes `a`, `b` and `c` of the operands.
#define EACH_LANE(Result, Type, x, y, z, formula)                                        \
    ({                                                                                   \
        __auto_type as_ = AS_LANES(Type, x);                                             \
        __typeof__(as_) bs_ = AS_LANES(Type, y), cs_ = AS_LANES(Type, z), out_;          \
        for (unsigned i_ = 0; i_ < 64 / sizeof(Type); i_++) {                            \
            __attribute__((unused)) const Type a_ = as_[i_], b_ = bs_[i_], c_ = cs_[i_]; \
            out_[i_] = (formula);                                                        \
        }                                                                                \
        (Result) out_;                                                                   \
    })
#define LOWER(Result, Type, x, y) EACH_LANE(Result, Type, x, y, y, a_ < b_ ? a_ : b_)
#define HIGHER(Result, Type, x, y) EACH_LANE(Result, Type, x, y, y, a_ > b_ ? a_ : b_)

#define _mm512_min_ps(x, y) LOWER(__m512, float, x, y)
#define _mm512_max_ps(x, y) HIGHER(__m512, float, x, y)
#define _mm512_min_pd(x, y) LOWER(__m512d, double, x, y)
#define _mm512_max_pd(x, y) HIGHER(__m512d, double, x, y)
#define _mm512_min_epi32(x, y) LOWER(__m512i, int, x, y)
#define _mm512_max_epi32(x, y) HIGHER(__m512i, int, x, y)
#define _mm512_min_epi64(x, y) LOWER(__m512i, long long, x, y)
#define _mm512_max_epi64(x, y) HIGHER(__m512i, long long, x, y)
#define _mm512_min_epu8(x, y) LOWER(__m512i, unsigned char, x, y)
#define _mm512_max_epu8(x, y) HIGHER(__m512i, unsigned char, x, y)
#define _mm512_mul_epu32(x, y) EACH_LANE(__m512i, unsigned long long, x, y, y, (a_ & ~0u) * (b_ & ~0u))
#define _mm512_fmadd_ps(x, y, z) EACH_LANE(__m512, float, x, y, z, __builtin_fmaf(a_, b_, c_))
#define _mm512_fmadd_pd(x, y, z) EACH_LANE(__m512d, double, x, y, z, __builtin_fma(a_, b_, c_))
#define _mm512_sqrt_ps(x) EACH_LANE(__m512, float, x, x, x, __builtin_sqrtf(a_))
#define _mm512_sqrt_pd(x) EACH_LANE(__m512d, double, x, x, x, __builtin_sqrt(a_))
#define _mm512_floor_ps(x) EACH_LANE(__m512, float, x, x, x, __builtin_floorf(a_))
#define _mm512_floor_pd(x) EACH_LANE(__m512d, double, x, x, x, __builtin_floor(a_))
#define _mm512_roundscale_ps(x, to_nearest) EACH_LANE(__m512, float, x, x, x, __builtin_rintf(a_))
#define _mm512_roundscale_pd(x, to_nearest) EACH_LANE(__m512d, double, x, x, x, __builtin_rint(a_))

// The bits of the lanes for which `test` holds.
#define LANE_BITS(Type, x, test)                                                                        \
    ({                                                                                                  \
        __auto_type as_ = AS_LANES(Type, x);                                                            \
        unsigned long long bits_ = 0;                                                                   \
        for (unsigned i_ = 0; i_ < 64 / sizeof(Type); i_++) bits_ |= (as_[i_] test 0 ? 1ULL : 0) << i_; \
        bits_;                                                                                          \
    })
#define _mm512_movepi8_mask(x) LANE_BITS(signed char, x, <)
#define _mm512_movepi32_mask(x) LANE_BITS(int, x, <)
#define _mm512_movepi64_mask(x) LANE_BITS(long long, x, <)
#define _mm512_test_epi64_mask(x, y) LANE_BITS(long long, (x) & (y), !=)

// Masks of bytes are always a run from the first.
#define _mm512_maskz_loadu_epi8(mask, from)                        \
    ({                                                             \
        __m512i out_ = {0};                                        \
        __builtin_memcpy(&out_, from, __builtin_popcountll(mask)); \
        out_;                                                      \
    })
#define _mm512_mask_storeu_epi8(to, mask, x)                   \
    ({                                                         \
        __m512i x_ = x;                                        \
        __builtin_memcpy(to, &x_, __builtin_popcountll(mask)); \
    })
#define _mm512_stream_si512(to, x) ((unsigned long)(to) % 64 ? __builtin_trap() : (void)(*(__m512i *)(to) = (x)))
#define _mm512_maskz_compress_epi32(mask, x)                             \
    ({                                                                   \
        __typeof__(AS_LANES(int, x)) as_ = AS_LANES(int, x), out_ = {0}; \
        for (int i_ = 0, kept_ = 0; i_ < 16; i_++) {                     \
            if ((mask) >> i_ & 1) out_[kept_++] = as_[i_];               \
        }                                                                \
        (__m512i) out_;                                                  \
    })
#endif
