// Reading and changing the rows of a table that indices pick. Every gather and scatter is one of these.
#pragma once

#include "base/dtype.h"
#include "base/shape.h"

// The table has shape [batches, outer, rows, row_length], the indices [batches, picks, depth], and the part that they
// pick [batches, outer, picks, row_length]. A *position* numbers the rows of the part, and a *line* is the `picks`
// positions that share a batch and an outer index.
typedef struct Selection {
    int64_t batches, outer, rows, picks, row_length;
    int index_bytes;  // 2, 4 or 8.
    int depth;
    int64_t limits[MAX_RANK];  // The sizes of the indexed axes, whose product is `rows`.
} Selection;

// In the order of the `combine` attribute's choices.
typedef enum Combine {
    COMBINE_UPDATE,
    COMBINE_ADD,
    COMBINE_SUB,
    COMBINE_MUL,
    COMBINE_DIV,
    COMBINE_MIN,
    COMBINE_MAX
} Combine;

static inline int64_t position_count(const Selection *s) { return s->batches * s->outer * s->picks; }

static inline int64_t load_index(const void *indices, int64_t at, int index_bytes) {
    if (index_bytes == 4) return ((const int32_t *)indices)[at];
    return index_bytes == 8 ? ((const int64_t *)indices)[at] : ((const int16_t *)indices)[at];
}

// The row of the whole table that `position` picks, or -1 if its index is out of range.
int64_t row_at_position(const Selection *s, const void *indices, int64_t position);

// Which of the `batches * picks` indices is the first out of range, or -1.
int64_t find_bad_index(const Selection *s, const void *indices);

// Copies the picked rows to `part`. A row whose index is out of range is zeroed, and makes the result false.
bool gather_rows(const Selection *s, void *part, const void *table, const void *indices, size_t element_bytes);

// Zeroes each row of `part` that a later position picks again. False if memory runs out.
bool clear_superseded_rows(const Selection *s, void *part, const void *indices, size_t element_bytes);

// Readies a table for `scatter_rows`: it becomes a copy of `from`, or with a `step` of 0 that element throughout.
void start_table(const Selection *s, void *table, const void *from, int step, size_t element_bytes);

// Combines the rows of `part`, which are `part_stride` elements apart, into the picked rows, as if in order. An index
// out of range is skipped, and makes the result false. Integer divisions by zero are skipped. Bools are added by "or".
bool scatter_rows(const Selection *s, void *table, const void *indices, const void *part, int64_t part_stride,
                  DType dtype, Combine combine);
