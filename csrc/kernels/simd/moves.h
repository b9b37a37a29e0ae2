// Moving runs of bytes inline. Pieces of fixed size overlap, so that nothing outside a run is touched.
#pragma once

#include "kernels/simd/copy_block.h"
#include "kernels/simd/vector.h"

enum {
    MIN_STREAMED_RUN = 256,  // Shorter runs have too few whole cache lines.
    MIN_LIBC_RUN = 2048,
};

// Runs the statement with `Word` as the unsigned type of `unit` bytes, which pass `is_word_size`.
#define WORD_CASE(Type, ...)                           \
    {                                                  \
        typedef Type Word __attribute__((aligned(1))); \
        __VA_ARGS__;                                   \
    }                                                  \
    break
#define WITH_WORD(unit, ...)              \
    switch (unit) {                       \
    case 1:                               \
        WORD_CASE(uint8_t, __VA_ARGS__);  \
    case 2:                               \
        WORD_CASE(uint16_t, __VA_ARGS__); \
    case 4:                               \
        WORD_CASE(uint32_t, __VA_ARGS__); \
    default:                              \
        WORD_CASE(uint64_t, __VA_ARGS__); \
    }

ALWAYS_INLINE vu8 load_vector(const char *from) { return vu8_load((const uint8_t *)from); }
ALWAYS_INLINE void store_vector(char *to, vu8 value) { vu8_store((uint8_t *)to, value); }

ALWAYS_INLINE void stream_vector(char *aligned, vu8 value) {
#if VECTOR_BYTES == 64 && defined(__AVX512F__)
    _mm512_stream_si512((void *)aligned, (__m512i)value);
#elif VECTOR_BYTES == 32
    _mm256_stream_si256((__m256i *)aligned, (__m256i)value);
#elif VECTOR_BYTES == 16 && defined(__x86_64__)
    _mm_stream_si128((__m128i *)aligned, (__m128i)value);
#else
    store_vector(aligned, value);
#endif
}

// Moves from `piece` to twice `piece` bytes, as two pieces that may overlap.
ALWAYS_INLINE void move_ends(char *out, const char *in, size_t bytes, size_t piece) {
    if (piece == VECTOR_BYTES) {
        store_vector(out, load_vector(in));
        store_vector(out + bytes - piece, load_vector(in + bytes - piece));
    } else {
        memcpy(out, in, piece);
        memcpy(out + bytes - piece, in + bytes - piece, piece);
    }
}

// Moves at most two vectors.
ALWAYS_INLINE void move_short(char *out, const char *in, size_t bytes) {
    _Pragma("GCC unroll 8") for (int shift = __builtin_ctz(VECTOR_BYTES); shift >= 0; shift--) {
        if (bytes >> shift) {
            move_ends(out, in, bytes, (size_t)1 << shift);
            return;
        }
    }
}

// Writes a run of at least one vector, with aligned stores but for the ends. It is a copy of `in` if `step` is 1, and
// `pattern` over and over if it is 0. `period` is that of the pattern, and 1 for a copy.
ALWAYS_INLINE void write_run(char *out, const char *in, vu8 pattern, size_t period, int step, size_t bytes,
                             bool stream) {
#define VECTOR_AT(offset) (step ? load_vector(in + (offset)) : pattern)
    const size_t last = bytes - VECTOR_BYTES;
    size_t at = VECTOR_BYTES - ((uintptr_t)out % VECTOR_BYTES & -period);
    stream = stream && (uintptr_t)out % period == 0;
    if (stream && at == VECTOR_BYTES) {
        at = 0;
    } else {
        store_vector(out, VECTOR_AT(0));
    }
    if (stream) {
        for (; (uintptr_t)(out + at) % LINE_BYTES; at += VECTOR_BYTES) store_vector(out + at, VECTOR_AT(at));
        for (; at + LINE_BYTES <= bytes; at += LINE_BYTES) {
            for (size_t i = 0; i < LINE_BYTES; i += VECTOR_BYTES) stream_vector(out + at + i, VECTOR_AT(at + i));
        }
        // Touching a streamed line again would fetch it back.
        if (!step) in = (const char *)&pattern;
        for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) store_vector(out + at, VECTOR_AT(at));
        move_short(out + at, in + step * at, bytes - at);
        return;
    }
    for (; at + VECTOR_BYTES < last; at += 2 * VECTOR_BYTES) {
        store_vector(out + at, VECTOR_AT(at));
        store_vector(out + at + VECTOR_BYTES, VECTOR_AT(at + VECTOR_BYTES));
    }
    if (at < last) store_vector(out + at, VECTOR_AT(at));
    store_vector(out + last, VECTOR_AT(last));
}

ALWAYS_INLINE void move_run(char *out, const char *in, size_t bytes, bool stream) {
    if (bytes <= 2 * VECTOR_BYTES) {
        move_short(out, in, bytes);
    } else if (stream && bytes >= MIN_STREAMED_RUN) {
        write_run(out, in, (vu8){0}, 1, 1, bytes, true);
    } else if (bytes < MIN_LIBC_RUN || (uintptr_t)(out - in) % VECTOR_BYTES) {
        // `memcpy` may use `rep movsb`, which some AMD processors run ten times slower between unlike alignments.
        write_run(out, in, (vu8){0}, 1, 1, bytes, false);
    } else {
        memcpy(out, in, bytes);
    }
}
