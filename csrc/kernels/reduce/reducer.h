// Reducers: how one tile is reduced. Each is associative, so that tiles, parts of lanes and passes combine freely.
#pragma once

#include "kernels/reduce/reduce.h"
#include "kernels/simd/reduce/folds.h"

typedef struct Reducer Reducer;

struct Reducer {
    void (*reduce)(const Reducer *reducer, void *out, const void *in, const Tile *tile);
    FoldLoop loop, merge;  // For the input, and for partial results.
    DType source;          // The input's dtype, which is converted tile by tile if it is not `working`.
    DType working;
    size_t working_bytes, partial_bytes;
    double order;
};

// Of complex numbers, only products have a reducer of their own.
void choose_reducer(Reducer *reducer, const Reduction *reduction);

// Runs `loop`, on many narrow rows as on a few wide ones.
void fold_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile);

// The reducer for one fold of a dtype that has it in `fold_loops`.
static inline Reducer fold_reducer(Fold fold, DType dtype) {
    const FoldLoop *loops = fold_loops(dtype)->fold;
    return (Reducer){fold_tile, loops[fold],       loops[merging_fold(fold)], dtype,
                     dtype,     dtype_size(dtype), dtype_size(dtype),         0};
}

// Whether a tile's rows are taken NARROW at a time.
static inline bool is_tall_and_narrow(const Tile *tile) { return tile->stride > 1 && tile->length > COLUMN_LENGTH; }

// The dtype whose loops find the extremes of `dtype`.
DType dtype_for_extremes(DType dtype);

// Converts a tile of the reducer's source dtype to a dense one of its working dtype.
void load_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile);

// Turns `count` complete results into the reduction's dtype, dividing those of a mean. `totals` is overwritten, and
// may be `out` if partial results have the size of that dtype.
void finish_results(const Reducer *reducer, const Reduction *reduction, void *out, void *totals, int64_t count);

// The reducers of floats that take several steps.
void logsumexp_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile);
void euclidean_norm_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile);
void scaled_norm_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile);

// One fold along lanes that are not empty, over the pool.
bool fold_lanes(Fold fold, DType dtype, void *out, const void *in, const Lanes *lanes);
