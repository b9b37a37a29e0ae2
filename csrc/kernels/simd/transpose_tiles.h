// Transposition in registers. A tile is a square with rows of 16 bytes; wider vectors hold two, one above the other.
#pragma once

#include "kernels/simd/vector.h"

enum { TILE_BYTES = 16 };

#define LIST_2(f, n, h, i) f(n, h, i), f(n, h, i + 1)
#define LIST_4(f, n, h, i) LIST_2(f, n, h, i), LIST_2(f, n, h, i + 2)
#define LIST_8(f, n, h, i) LIST_4(f, n, h, i), LIST_4(f, n, h, i + 4)
#define LIST_16(f, n, h, i) LIST_8(f, n, h, i), LIST_8(f, n, h, i + 8)
#define LIST_32(f, n, h, i) LIST_16(f, n, h, i), LIST_16(f, n, h, i + 16)

#if VECTOR_BYTES == 16
#define STACKED_TILES 1
#define FOR_EACH_WORD(X) X(uint8_t, 16) X(uint16_t, 8) X(uint32_t, 4) X(uint64_t, 2)
#else
#define STACKED_TILES 2
#define FOR_EACH_WORD(X) X(uint8_t, 32) X(uint16_t, 16) X(uint32_t, 8) X(uint64_t, 4)
#endif

typedef uint64_t TileRow __attribute__((vector_size(TILE_BYTES * STACKED_TILES)));

// Alternates the elements of the lower or the upper halves of two rows, within each tile.
ALWAYS_INLINE TileRow zip_rows(TileRow a, TileRow b, bool upper, size_t unit) {
#define SIDE(n) ((n) / STACKED_TILES)
#define ZIP_INDEX(n, half, i) ((i) / SIDE(n) * SIDE(n) + (i) % SIDE(n) / 2 + (half) * SIDE(n) / 2 + (i) % 2 * (n))
#define ZIP(Word, n)                                                                                         \
    if (unit == sizeof(Word)) {                                                                              \
        typedef Word Words __attribute__((vector_size(sizeof(TileRow))));                                    \
        return (TileRow)(upper ? __builtin_shufflevector((Words)a, (Words)b, LIST_##n(ZIP_INDEX, n, 1, 0))   \
                               : __builtin_shufflevector((Words)a, (Words)b, LIST_##n(ZIP_INDEX, n, 0, 0))); \
    }
    FOR_EACH_WORD(ZIP)
    __builtin_unreachable();
}

ALWAYS_INLINE TileRow load_tile_row(const char *first, const char *second) {
#if STACKED_TILES == 2
    return (TileRow)_mm256_loadu2_m128i((const __m128i *)second, (const __m128i *)first);
#else
    return (TileRow)vu8_load((const uint8_t *)first);
#endif
}

// Transposes `stacked` tiles. Only the first `rows` rows are read and the first `columns` columns written, but each of
// those in full.
ALWAYS_INLINE void transpose_tile(char *out, int64_t out_stride, const char *in, int64_t in_stride, int rows,
                                  int columns, int stacked, size_t unit) {
    const int side = (int)(TILE_BYTES / unit);
    TileRow now[TILE_BYTES], next[TILE_BYTES];
    const int64_t below = (stacked - 1) * side * in_stride;
    _Pragma("GCC unroll 16") for (int i = 0; i < side; i++) {
        now[i] = load_tile_row(in, in + below);
        if (i + 1 < rows) in += in_stride;
    }
    _Pragma("GCC unroll 4") for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        _Pragma("GCC unroll 16") for (int i = 0; i < side; i++) {
            next[i] = zip_rows(now[i / 2], now[(i + side) / 2], i % 2, unit);
        }
        _Pragma("GCC unroll 16") for (int i = 0; i < side; i++) now[i] = next[i];
    }
    _Pragma("GCC unroll 16") for (int i = 0; i < side; i++, out += out_stride) {
        TileRow row = now[i];
        if (i < columns) memcpy(out, &row, (size_t)stacked * TILE_BYTES);
    }
}

// Transposes a matrix that holds at least `stacked` tiles. The last tile each way overlaps the one before it.
ALWAYS_INLINE void transpose_tiles(char *out, int64_t out_stride, const char *in, int64_t in_stride, int64_t rows,
                                   int64_t columns, int stacked, size_t unit) {
    const int side = (int)(TILE_BYTES / unit);
    const int64_t last_row = rows - stacked * side, last_column = columns - side;
    for (int64_t next_row = 0; next_row < rows; next_row += stacked * side) {
        int64_t row = next_row < last_row ? next_row : last_row;
        for (int64_t next_column = 0; next_column < columns; next_column += side) {
            int64_t column = next_column < last_column ? next_column : last_column;
            transpose_tile(out + column * out_stride + row * (int64_t)unit, out_stride,
                           in + row * in_stride + column * (int64_t)unit, in_stride, side, side, stacked, unit);
        }
    }
}
