#include "kernels/simd/sorting.h"

#include "base/shape.h"
#include "kernels/simd/compact.h"
#include "kernels/simd/reduce/shuffles.h"

enum {
    NETWORK_VECTORS = 32,  // Up to this many are sorted by a network, and more are split first.
    SAMPLES = 16,          // The pivot is the median of this many keys,
    SAMPLED_DEPTH = 48,    // until the splits are this deep. Halving the range from then on bounds the time.
};

#if VECTOR_BYTES > 16
// Stores the words that `bits` picks, followed by anything, as a whole vector.
ALWAYS_INLINE void store_words(void *out, vi32 words, unsigned bits) {
#if VECTOR_BYTES == 64
    vi32_store(out, (vi32)_mm512_maskz_compress_epi32((__mmask16)bits, (__m512i)words));
#else
    const __m256i picked = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)set_bit_positions[bits]));
    vi32_store(out, (vi32)_mm256_permutevar8x32_epi32((__m256i)words, picked));
#endif
}
#endif

#define T int32_t
#define V vi32
#define HIGHEST INT32_MAX
#define MANTISSA 0x7fffff
#if VECTOR_BYTES == 64
#define NATIVE(name, a, b) (V) _mm512_##name##_epi32((__m512i)(a), (__m512i)(b))
#elif VECTOR_BYTES == 32
#define NATIVE(name, a, b) (V) _mm256_##name##_epi32((__m256i)(a), (__m256i)(b))
#endif
#include "kernels/simd/sorting_template.h"

#define T int64_t
#define V vi64
#define HIGHEST INT64_MAX
#define MANTISSA 0xfffffffffffff
#if VECTOR_BYTES == 64
#define NATIVE(name, a, b) (V) _mm512_##name##_epi64((__m512i)(a), (__m512i)(b))
#endif
#include "kernels/simd/sorting_template.h"

SortTable PER_ISA(sort_table) = {{vi32_encode, vi32_decode, vi32_whole_row, vi32_split, vi32_sort, vi32_sort_columns},
                                 {vi64_encode, vi64_decode, vi64_whole_row, vi64_split, vi64_sort, vi64_sort_columns}};
