// Short contiguous output rows that each take their bytes from a few nearby ones, such as reversed colour channels or
// a batch of tiny transposes. One shuffle moves several rows. It needs AVX2.
#pragma once

#include "base/shape.h"
#include "kernels/simd/copy_block.h"
#include "kernels/simd/vector.h"

enum { MIN_SHUFFLED_UNITS = 192 };

typedef struct Shuffle {
    int window;          // Bytes in a load and in a store: 32 where whole 32-bit words move, else 16.
    int rows;            // Rows that one shuffle completes.
    int start;           // Where the load starts, from the first row's input.
    int8_t sources[16];  // For each output word or byte, the one of the load that it takes.
} Shuffle;

// Returns the axis whose positions are the rows, or -1 if there is no gain.
static int plan_shuffle(Shuffle *shuffle, const CopyAxis *axes, int rank, int64_t unit) {
    int64_t units = 1, stride_bits = unit;
    for (int i = 0; i < rank; i++) {
        units *= axes[i].size;
        stride_bits |= axes[i].in_stride;
    }
    const int grain = stride_bits % 4 == 0 ? 4 : 1, window = grain == 4 ? 32 : 16;
    if (units < MIN_SHUFFLED_UNITS || 2 * unit > window) return -1;
    // A row takes in all the axes that fit, and reads from `low` up to `high`.
    int64_t row_bytes = unit, low = 0, high = unit;
    int axis = rank - 1;
    for (; axis > 0 && axes[axis].out_stride == row_bytes && axes[axis].size * row_bytes <= window; axis--) {
        const int64_t reach = (axes[axis].size - 1) * axes[axis].in_stride;
        *(reach < 0 ? &low : &high) += reach;
        row_bytes *= axes[axis].size;
    }
    const int64_t step = axes[axis].in_stride, pace = step < 0 ? -step : step;
    if (axes[axis].out_stride != row_bytes || high - low > window || pace == 0) return -1;
    const int64_t rows = min_i64(window / row_bytes, (window - (high - low)) / pace + 1);
    if (rows * row_bytes < 2 * unit || axes[axis].size * min_i64(row_bytes, pace) < 4 * window) return -1;

    // What the load has to spare lies towards the rows that follow.
    *shuffle = (Shuffle){window, (int)rows, (int)(step < 0 ? high - window : low)};
    int count = 0;
    for (; count < unit / grain; count++) shuffle->sources[count] = (int8_t)(count - shuffle->start / grain);
    for (int i = rank - 1; i >= axis; i--) {
        const int known = count, shift = (int)(axes[i].in_stride / grain);
        for (; count < known * (i == axis ? rows : axes[i].size); count++) {
            shuffle->sources[count] = (int8_t)(shuffle->sources[count - known] + shift);
        }
    }
    return axis;
}

ALWAYS_INLINE void shuffle_rows_by(char *out, const char *in, CopyAxis axis, const Shuffle *shuffle, int window) {
    const int64_t rows = shuffle->rows, pace = axis.in_stride < 0 ? -axis.in_stride : axis.in_stride;
    // So many rows at the end keep loads and stores from running past the last one.
    const int64_t margin = window / (int)min_i64(axis.out_stride, pace) + 2;
    const __m128i bytes = _mm_loadu_si128((const __m128i *)shuffle->sources);
    const __m256i words = _mm256_cvtepi8_epi32(bytes);
    int64_t left = axis.size, at = shuffle->start;
    for (; left >= margin; left -= rows, out += rows * axis.out_stride, at += rows * axis.in_stride) {
        if (window == 32) {
            const __m256i loaded = _mm256_loadu_si256((const __m256i *)(in + at));
            _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(loaded, words));
        } else {
            _mm_storeu_si128((__m128i *)out, _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)(in + at)), bytes));
        }
    }
    const int grain = window == 32 ? 4 : 1;
    for (; left > 0; left--, at += axis.in_stride) {
        for (int i = 0; i < axis.out_stride / grain; i++, out += grain) {
            memcpy(out, in + (at + shuffle->sources[i] * grain), grain);
        }
    }
}

static void shuffle_rows(char *out, const char *in, CopyAxis axis, const Shuffle *shuffle) {
    if (shuffle->window == 32) {
        shuffle_rows_by(out, in, axis, shuffle, 32);
    } else {
        shuffle_rows_by(out, in, axis, shuffle, 16);
    }
}
