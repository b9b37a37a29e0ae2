#include "kernels/simd/compact.h"

#include "base/shape.h"
#include "kernels/simd/vector.h"

enum {
    GROUP = 8,
    SPARSE_RATIO = 64,  // With fewer true than one in this, most groups are empty and skipping them pays.
};

static int64_t count(const uint8_t *mask, int64_t length) {
    int64_t total = 0, i = 0;
    while (length - i >= VECTOR_BYTES) {
        vu8 sums = {0};
        int64_t steps = min_i64((length - i) / VECTOR_BYTES, UINT8_MAX);
        for (; steps > 0; steps--, i += VECTOR_BYTES) sums -= (vu8)(vu8_load(mask + i) != 0);
        vu64 pairs = (vu64)(((vu16)sums & 0xff) + ((vu16)sums >> 8));
        uint64_t quarters = 0;
        for (int lane = 0; lane < LANES(uint64_t); lane++) quarters += pairs[lane];
        total += (int64_t)(quarters * 0x0001000100010001 >> 48);
    }
    for (; i < length; i++) total += mask[i] != 0;
    return total;
}

// Stores item `i` of `in`, or without `in` the position itself.
ALWAYS_INLINE void store_item(char *out, const char *in, int64_t first, int64_t i, size_t bytes, bool is_position) {
    int64_t position = first + i;
    memcpy(out, is_position ? (const char *)&position : in + i * bytes, bytes);
}

#ifdef __AVX2__
ALWAYS_INLINE __m256i lanes_of_bits(unsigned bits) {
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)set_bit_positions[bits]));
}

// Moves the 32-bit lanes that `bits` picks to the front of `out`.
ALWAYS_INLINE void compact_lanes(char *out, const char *in, unsigned bits) {
    __m256i lanes = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)in), lanes_of_bits(bits));
    _mm256_storeu_si256((__m256i *)out, lanes);
}
#endif

// Compacts the group from `i` on and returns how many it kept. It may write a whole group's worth.
ALWAYS_INLINE int compact_group(char *out, const uint8_t *mask, const char *in, int64_t first, int64_t i, size_t bytes,
                                bool is_position) {
#ifdef __AVX2__
    __m128i is_false = _mm_cmpeq_epi8(_mm_loadl_epi64((const __m128i *)(mask + i)), _mm_setzero_si128());
    unsigned bits = (uint8_t)~_mm_movemask_epi8(is_false);
    if (is_position) {
        for (int half = 0; half < 2; half++) {
            __m256i offsets = _mm256_cvtepu8_epi64(_mm_loadu_si32(set_bit_positions[bits] + 4 * half));
            _mm256_storeu_si256((__m256i *)out + half, _mm256_add_epi64(offsets, _mm256_set1_epi64x(first + i)));
        }
        return __builtin_popcount(bits);
    }
    if (bytes == 1) {
        const __m128i picks = _mm_loadl_epi64((const __m128i *)set_bit_positions[bits]);
        _mm_storel_epi64((__m128i *)out, _mm_shuffle_epi8(_mm_loadl_epi64((const __m128i *)(in + i)), picks));
        return __builtin_popcount(bits);
    }
    if (bytes == 4) {
        compact_lanes(out, in + i * 4, bits);
        return __builtin_popcount(bits);
    }
    if (bytes == 8) {
        // An item is two lanes, so each bit counts twice.
        unsigned doubled = (uint16_t)~_mm_movemask_epi8(_mm_unpacklo_epi8(is_false, is_false));
        compact_lanes(out, in + i * 8, doubled & 0xff);
        compact_lanes(out + __builtin_popcount(bits & 0xf) * 8, in + i * 8 + 32, doubled >> 8);
        return __builtin_popcount(bits);
    }
#endif
    int kept = 0;
    for (int k = 0; k < GROUP; k++) {
        store_item(out + kept * bytes, in, first, i + k, bytes, is_position);
        kept += mask[i + k] != 0;
    }
    return kept;
}

// Every item is stored, and the output moves on past those that are kept, so no branch depends on the mask.
ALWAYS_INLINE void compact(char *out, int64_t kept, const uint8_t *mask, int64_t length, const char *in, int64_t first,
                           size_t bytes, bool is_position) {
    int64_t i = 0, done = 0;
    if (kept * SPARSE_RATIO < length) {
        for (; i + GROUP <= length && done < kept; i += GROUP) {
            uint64_t group;
            memcpy(&group, mask + i, GROUP);
            for (int k = 0; group && k < GROUP && done < kept; k++) {
                store_item(out + done * bytes, in, first, i + k, bytes, is_position);
                done += mask[i + k] != 0;
            }
        }
    }
    for (; i + GROUP <= length && done + GROUP <= kept; i += GROUP) {
        done += compact_group(out + done * bytes, mask, in, first, i, bytes, is_position);
    }
    for (; i < length && done < kept; i++) {
        store_item(out + done * bytes, in, first, i, bytes, is_position);
        done += mask[i] != 0;
    }
}

static void items(char *out, int64_t kept, const uint8_t *mask, int64_t length, const char *in, size_t item_bytes) {
    if (item_bytes == 4) {
        compact(out, kept, mask, length, in, 0, 4, false);
    } else if (item_bytes == 8) {
        compact(out, kept, mask, length, in, 0, 8, false);
    } else if (item_bytes == 2) {
        compact(out, kept, mask, length, in, 0, 2, false);
    } else {
        compact(out, kept, mask, length, in, 0, 1, false);
    }
}

static void positions(int64_t *out, int64_t kept, const uint8_t *mask, int64_t length, int64_t first) {
    compact((char *)out, kept, mask, length, NULL, first, sizeof *out, true);
}

const CompactLoops PER_ISA(compact_loops) = {count, items, positions};
