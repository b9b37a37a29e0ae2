// Reductions over any axes of any bool or number dtype. Functions that return false have recorded an error.
#pragma once

#include "base/dtype.h"
#include "kernels/reduce/lanes.h"

typedef enum ReductionKind {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_PROD,
    REDUCE_MAX,  // Of bools: any.
    REDUCE_MIN,  // Of bools: all.
    REDUCE_LOGSUMEXP,
    REDUCE_NORM,     // That of complex numbers is real. Integers take only the orders 1 and infinity.
    REDUCE_COUNT,    // Of true bools, as an int64.
    REDUCE_MOMENTS,  // For `moments.h` only.
} ReductionKind;

// A reduction makes one pass for each run of adjacent axes.
typedef struct Reduction {
    ReductionKind kind;
    DType dtype;
    double order;   // Of a norm.
    int64_t terms;  // How many elements go into each result.
    int pass_count;
    Lanes passes[MAX_RANK / 2];
} Reduction;

// Norms of complex numbers aside.
static inline DType reduced_dtype(ReductionKind kind, DType dtype) { return kind == REDUCE_COUNT ? DT_INT64 : dtype; }

// Plans the passes for the axes whose bits are set. There must be at least one result.
void plan_reduction(Reduction *reduction, int rank, const int64_t *dims, uint64_t axes);

bool reduce(const Reduction *reduction, void *out, const void *in);

// Reduces all of `count` elements to one.
static inline bool reduce_all(ReductionKind kind, DType dtype, void *out, const void *in, int64_t count) {
    Reduction reduction;
    reduction.kind = kind;
    reduction.dtype = dtype;
    reduction.order = __builtin_inf();  // A norm is the largest magnitude.
    plan_reduction(&reduction, 1, &count, 1);
    return reduce(&reduction, out, in);
}

// The position of each lane's first largest or smallest number, in an integer dtype. No size may be zero.
bool find_extremes(bool is_max, DType out_dtype, void *out, DType dtype, const void *in, const Lanes *lanes);
