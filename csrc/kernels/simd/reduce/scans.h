// The loops for running sums and products.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

// Each of `outer` slabs, `slab` elements apart, has `width` columns that take `steps` steps of `step` elements, which
// is negative to go backward. Row 0 of the output is `first`, or the identity if that is NULL, and row i + 1 comes
// from row i and row i of `terms`.
typedef struct ScanBlock {
    void *out;
    const void *first, *terms;
    const void *addends;  // Of a linear recurrence, laid out like `terms`.
    int64_t outer, slab, steps, step, width;
} ScanBlock;

typedef void (*ScanLoop)(const ScanBlock *block);

typedef struct ScanLoops {
    ScanLoop sum, product;

    // Writes `*offset` plus each running sum of a row unless `out` is NULL, and then adds the total to `*offset`.
    // `step` is 1 or -1. Terms that are not negative give sums that never decrease.
    void (*sum_row)(void *out, const void *terms, int64_t count, int64_t step, void *offset);
} ScanLoops;

// float32, float64, int32 and int64.
typedef const ScanLoops ScanTable[DT_COUNT];
DECLARE_PER_ISA(ScanTable, scan_table);
