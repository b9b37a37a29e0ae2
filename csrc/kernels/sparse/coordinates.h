// The coordinates of a sparse tensor's values: checking and comparing them.
#pragma once

#include "base/pool.h"
#include "base/shape.h"

// `count` rows of `rank` numbers, which may be anything.
typedef struct Coordinates {
    const int64_t *rows;
    int64_t count, rank;
} Coordinates;

static inline const int64_t *row_at(Coordinates of, int64_t position) { return of.rows + position * of.rank; }
static inline int64_t grain_for_rows(int64_t rank) { return grain_for_bytes(16 * rank + 8); }

// Whether `a` comes before `b` in row-major order. There is no branch to mispredict.
static inline bool row_precedes(const int64_t *a, const int64_t *b, int64_t rank) {
    bool precedes = false;
    for (int64_t i = rank - 1; i >= 0; i--) precedes = (a[i] < b[i]) | ((a[i] == b[i]) & precedes);
    return precedes;
}

// The first of positions [begin, end) whose first `columns` columns do not come before `row`.
static inline int64_t lower_bound(Coordinates of, int64_t begin, int64_t end, const int64_t *row, int64_t columns) {
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2;
        const bool is_before = row_precedes(row_at(of, middle), row, columns);
        begin = is_before ? middle + 1 : begin;
        end = is_before ? end : middle;
    }
    return begin;
}

// Runs the statement with RANK as a constant for the commonest ranks, so that loops over a row unroll.
#define WITH_RANK(rank, ...)         \
    if ((rank) == 2) {               \
        const int64_t RANK = 2;      \
        __VA_ARGS__;                 \
    } else if ((rank) == 1) {        \
        const int64_t RANK = 1;      \
        __VA_ARGS__;                 \
    } else {                         \
        const int64_t RANK = (rank); \
        __VA_ARGS__;                 \
    }

// The first position whose columns [first, first + columns) come before those of the previous row, or equal them if
// `is_strict`. -1 if there is none.
int64_t find_descent(Coordinates of, int64_t first, int64_t columns, bool is_strict);

// The first position whose coordinates are outside `shape`, or -1. If there is none and `offsets` is not NULL, it gets
// the dot product of each row with `strides`.
int64_t find_outside(Coordinates of, const int64_t *shape, const int64_t *strides, int64_t *offsets);

// Turns offsets into a tensor of the given shape into coordinates.
void unravel_offsets(int64_t *rows, const int64_t *offsets, int64_t count, int rank, const int64_t *shape);
