// The inner loops of gathers and scatters. They work in two steps over a block of positions: indices of any dtype and
// depth become checked row numbers, and then rows of any size are moved or combined.
#pragma once

#include "base/cpu.h"
#include "kernels/selection.h"

// A position within a selection.
typedef struct Cursor {
    int64_t pick, outer;
    int64_t first_index;  // Of the batch.
    int64_t first_row;    // Of the line.
} Cursor;

typedef struct RowUpdates {
    const int64_t *rows;
    const uint16_t *sources;  // `rows[i]` takes row `sources[i]` of `part`.
    const void *part;
    int64_t count, row_length, part_stride;
} RowUpdates;

typedef struct ElementUpdates {
    void *table;
    const void *indices, *part;
    int64_t limits[3], count, row_length, part_stride;
    int index_bytes, depth;
} ElementUpdates;

typedef struct WordPicks {
    void *part;
    const void *table, *indices;
    int64_t limit, count;
    int index_bytes;
} WordPicks;

typedef struct RowLoops {
    // Finds the rows of the next `count` positions and advances the cursor. False if any is out of range, and so -1.
    bool (*resolve)(const Selection *s, const void *indices, Cursor *cursor, int64_t *rows, int64_t count);

    // Copies `count` rows to `part`. It may prefetch the first `prefetchable` of `rows`, which can be more than that.
    void (*gather)(char *part, const char *table, const int64_t *rows, int64_t count, size_t row_bytes,
                   int64_t prefetchable);

    // A table that `is_far` from the CPU is prefetched.
    void (*scatter)(void *table, const RowUpdates *updates, DType dtype, Combine combine, bool is_far);

    // Both steps in one, for a line of very short rows picked by int32 or int64 indices. It stops at the first index
    // out of range and returns how many it has applied, which is none for a dtype, a shape or a way that has no such
    // loop.
    int64_t (*scatter_elements)(const ElementUpdates *updates, DType dtype, Combine combine);

    // The same for gathering words, from `lines` lines in a row that each have their own indices. It returns how many
    // whole lines it has done.
    int64_t (*gather_words)(const WordPicks *picks, int64_t lines, size_t word_bytes);
} RowLoops;

DECLARE_PER_ISA(const RowLoops, row_loops);
