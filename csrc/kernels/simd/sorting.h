// The inner loops of `kernels/sort.h`. They work on keys: signed integers that order as the elements do. Unlike those
// of `ranking.h`, they can be turned back into the elements.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

// Keys that are yet to be sorted among themselves.
typedef struct Piece {
    int64_t first, count;
    int64_t least, most;  // No key is outside these.
    int depth;
} Piece;

enum { COUNTED_VALUES = 1024 };

// Whether to count each value's keys. A very few values are sooner split apart, since their counts wait for each other.
static inline bool is_countable(const Piece *piece) {
    const uint64_t span = (uint64_t)piece->most - (uint64_t)piece->least;
    return span >= 4 && span < COUNTED_VALUES && piece->count >= 8 * (int64_t)span;
}

typedef struct SortLoops {
    // `dtype` is the float, the signed or the unsigned dtype of the keys' size.
    void (*encode)(void *keys, const void *in, int64_t count, DType dtype, bool is_descending);
    void (*decode)(void *keys, int64_t count, DType dtype, bool is_descending);

    Piece (*whole_row)(const void *keys, int64_t count);

    // Leaves the lower keys in `piece`, and returns the higher ones. These two overwrite the piece's part of `spare`.
    Piece (*split)(void *keys, void *spare, Piece *piece);
    void (*sort)(void *keys, void *spare, Piece piece);

    // Sorts each column of a matrix whose width is a multiple of SORTED_COLUMNS.
    void (*sort_columns)(void *keys, int length, int64_t width);
} SortLoops;

enum { SORTED_COLUMNS = 16 };

// For keys of 4 bytes, then of 8.
typedef const SortLoops SortTable[2];
DECLARE_PER_ISA(SortTable, sort_table);
