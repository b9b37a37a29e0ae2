// Moves between the lanes of a vector, for elements of any size that is a multiple of four bytes.
#pragma once

#include "kernels/simd/vector.h"

// The list `F(0, a), F(1, a), ...` with an entry for each 32-bit word of a vector.
#define FOUR_WORDS(F, a, i) F(i, a), F((i + 1), a), F((i + 2), a), F((i + 3), a)
#if VECTOR_BYTES == 16
#define EACH_WORD(F, a) FOUR_WORDS(F, a, 0)
#elif VECTOR_BYTES == 32
#define EACH_WORD(F, a) FOUR_WORDS(F, a, 0), FOUR_WORDS(F, a, 4)
#else
#define EACH_WORD(F, a) FOUR_WORDS(F, a, 0), FOUR_WORDS(F, a, 4), FOUR_WORDS(F, a, 8), FOUR_WORDS(F, a, 12)
#endif

enum { WORDS = VECTOR_BYTES / 4 };

// Word i of the result is word F(i, a) of x followed by y.
#define SHUFFLE_WORDS(x, y, F, a) __builtin_shufflevector((vf32)(x), (vf32)(y), EACH_WORD(F, a))

// Shuffles need literal indices, so this picks among those for each block size, of which one remains after inlining.
#define SHUFFLE_BLOCKS(x, y, F, words)                    \
    ((words) == 1   ? SHUFFLE_WORDS(x, y, F, 1)           \
     : (words) == 2 ? SHUFFLE_WORDS(x, y, F, 2)           \
     : (words) == 4 ? SHUFFLE_WORDS(x, y, F, (4 % WORDS)) \
                    : SHUFFLE_WORDS(x, y, F, (8 % WORDS)))

// With vectors cut into blocks of `words` words: the even blocks of x between the odd blocks of y.
#define ALTERNATING_INDEX(i, words) ((i) + ((i) & (words) ? WORDS : 0))
ALWAYS_INLINE vf32 alternate_blocks(vf32 x, vf32 y, int words) {
    return SHUFFLE_BLOCKS(x, y, ALTERNATING_INDEX, words);
}

// The even blocks of x and y in turn, and the odd ones.
#define EVEN_INDEX(i, words) ((i) + ((i) & (words) ? WORDS - (words) : 0))
#define ODD_INDEX(i, words) (EVEN_INDEX(i, words) + (words))
ALWAYS_INLINE vf32 even_blocks(vf32 x, vf32 y, int words) { return SHUFFLE_BLOCKS(x, y, EVEN_INDEX, words); }
ALWAYS_INLINE vf32 odd_blocks(vf32 x, vf32 y, int words) { return SHUFFLE_BLOCKS(x, y, ODD_INDEX, words); }

// Swaps each even block with the odd one after it.
#define SWAPPED_INDEX(i, words) ((i) ^ (words))
ALWAYS_INLINE vf32 swap_blocks(vf32 x, int words) { return SHUFFLE_BLOCKS(x, x, SWAPPED_INDEX, words); }

// The low byte of each word, at the start of the result.
#define LOW_BYTE_INDEX(i, unused) (4 * (i))
#define LOW_BYTES EACH_WORD(LOW_BYTE_INDEX, 0)
ALWAYS_INLINE vu8 low_bytes(vu8 x) { return __builtin_shufflevector(x, x, LOW_BYTES, LOW_BYTES, LOW_BYTES, LOW_BYTES); }

// One bit for each lane of a comparison's result, whose lanes have 1, 4 or 8 bytes.
ALWAYS_INLINE uint64_t lane_bits(vi8 mask, size_t lane_bytes) {
#if VECTOR_BYTES == 64 && defined(__AVX512BW__)
    if (lane_bytes == 1) return _mm512_movepi8_mask((__m512i)mask);
    return lane_bytes == 4 ? _mm512_movepi32_mask((__m512i)mask) : _mm512_movepi64_mask((__m512i)mask);
#elif VECTOR_BYTES == 32
    if (lane_bytes == 1) return (uint32_t)_mm256_movemask_epi8((__m256i)mask);
    return (uint32_t)(lane_bytes == 4 ? _mm256_movemask_ps((__m256)mask) : _mm256_movemask_pd((__m256d)mask));
#elif VECTOR_BYTES == 16 && defined(__x86_64__)
    if (lane_bytes == 1) return (uint32_t)_mm_movemask_epi8((__m128i)mask);
    return (uint32_t)(lane_bytes == 4 ? _mm_movemask_ps((__m128)mask) : _mm_movemask_pd((__m128d)mask));
#else
    uint64_t bits = 0;
    for (size_t lane = 0; lane < VECTOR_BYTES / lane_bytes; lane++)
        bits |= (uint64_t)(mask[lane * lane_bytes] & 1) << lane;
    return bits;
#endif
}

// Reads at least `bytes` bytes, and a whole vector if that stops short of `end`.
ALWAYS_INLINE vi8 load_before(const void *from, const void *end, size_t bytes, size_t element) {
    if (__builtin_expect((const char *)end - (const char *)from >= VECTOR_BYTES, 1)) return vi8_load(from);
    return load_bytes(from, bytes, element);
}

// Templates name their functions and the operations of their vector type `V` with this.
#define TYPED(name) JOIN(V, name)
#define UNROLLED _Pragma("GCC unroll 16")
