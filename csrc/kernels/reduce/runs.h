// Reducing runs of consecutive rows, as sorted segment ids and row splits describe them.
#pragma once

#include "kernels/reduce/reduce.h"

// Run i is rows [splits[i], splits[i + 1]) of the input. The splits ascend and stay within it.
typedef struct Runs {
    ReductionKind kind;  // From REDUCE_SUM to REDUCE_MIN.
    DType dtype;
    const int64_t *splits;
    int64_t count, row_length;
    const void *empty;  // The element that an empty run gives. For a sum it must be 0, and for a product 1.
} Runs;

// False if memory ran out.
bool reduce_runs(const Runs *runs, void *out, const void *in);

// Reduces row i of all the runs that have one, for each i below `longest`. Not for a mean, and only in float32,
// float64, int32 and int64.
bool reduce_across_runs(const Runs *runs, int64_t longest, void *out, const void *in);

// The softmax, or its logarithm, along each run of float32 or float64. The kind and `empty` do not matter.
bool softmax_of_runs(const Runs *runs, bool is_logarithm, void *out, const void *in);

// Writes the `segments + 1` splits of `count` int32 or int64 ids. False, with no error, unless they ascend and lie in
// [0, segments).
bool splits_of_sorted_ids(int64_t *splits, int64_t segments, const void *ids, int id_bytes, int64_t count);
