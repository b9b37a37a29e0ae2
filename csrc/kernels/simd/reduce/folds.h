// The loops that reduce each lane of a tile to one value, and that find a value in each lane.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"
#include "kernels/reduce/lanes.h"

typedef enum Fold {
    FOLD_SUM,
    FOLD_PROD,
    FOLD_MAX,
    FOLD_MIN,
    FOLD_MAX_NUMBER,  // This and the next skip NaN.
    FOLD_MIN_NUMBER,
    FOLD_SUM_ABS,  // These are for floats.
    FOLD_MAX_ABS,
    FOLD_SUM_SQUARES,
    FOLD_COUNT
} Fold;

// The fold that combines the partial results of `fold`.
static inline Fold merging_fold(Fold fold) {
    if (fold == FOLD_SUM_ABS || fold == FOLD_SUM_SQUARES) return FOLD_SUM;
    return fold == FOLD_MAX_ABS ? FOLD_MAX : fold;
}

// Columns are at most COLUMN_LENGTH long.
typedef void (*FoldLoop)(void *out, const void *in, const Tile *tile);

// Finds where each lane first equals its target, which FOLD_MAX_NUMBER or FOLD_MIN_NUMBER gave. The position is 0 if
// the target is that fold's starting value, and NOT_IN_COLUMN for a column without the target.
typedef void (*FindLoop)(int32_t *positions, const void *in, const void *targets, const Tile *tile, Fold fold);
enum { NOT_IN_COLUMN = COLUMN_LENGTH };

// Folds `count` runs, of which run i is elements [splits[i], splits[i + 1]). An empty one gives the starting value.
typedef void (*RunLoop)(void *out, const void *in, const int64_t *splits, int64_t count);

// Runs of rows of at least two elements.
typedef struct RowRuns {
    const int64_t *splits;
    int64_t count, width;
    const void *empty;  // The element that an empty run gives.
    bool averages;      // Whether sums of floats become means.
} RowRuns;

// Stops at a run that is long or near the end, and returns how many it has folded. It may overwrite the others'
// results.
typedef int64_t (*RowRunLoop)(void *out, const void *in, const RowRuns *job);

// Elements [begin, end) of each of at most COLUMN_LENGTH runs of rows, as far as it has them.
typedef struct RunColumns {
    const int64_t *splits;
    int64_t count, width;
    int64_t begin, end;  // Multiples of a strip.
    int64_t elements;    // In the whole input.
} RunColumns;
enum { RUN_STRIP_BYTES = 128 };

// Folds element j of each run into `out[j]`.
typedef void (*RunColumnLoop)(void *out, const void *in, const RunColumns *job);

typedef struct FoldLoops {
    FoldLoop fold[FOLD_COUNT];
    FindLoop find;
    struct {
        RunLoop along;
        RowRunLoop along_rows;
        RunColumnLoop across;
    } runs[FOLD_MIN + 1];  // Not for the unsigned dtypes.
} FoldLoops;

// float32, float64, int32 and int64, and only the extremes for uint8 and uint64.
typedef const FoldLoops FoldTable[DT_COUNT];
DECLARE_PER_ISA(FoldTable, fold_table);

static inline const FoldLoops *fold_loops(DType dtype) { return &(*FOR_CPU(fold_table))[dtype]; }
