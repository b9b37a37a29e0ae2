// The inner loops of products of a sparse matrix, given by its entries, with dense rows.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

// One number for each entry, `stride` apart. Each must be below `limit`, and is checked as it is loaded.
typedef struct Picks {
    const int64_t *at;
    int64_t stride, limit;
} Picks;

// Entry i relates row `sources[i]` of `table` to row `targets[i]` of `results`, with weight i.
typedef struct PickedRows {
    DType dtype;  // float32 or float64.
    int64_t count, width;
    Picks sources, targets;
    const void *table;
    void *results, *weights;  // NULL weights are ones.
} PickedRows;

// Each handles entries [begin, end), and is false if it stops at a number that is out of range.
typedef struct PickedRowLoops {
    // Adds each weighted source to its target. Targets must ascend within [low, high).
    bool (*add_runs)(const PickedRows *job, int64_t begin, int64_t end, int64_t low, int64_t high);

    // The same for targets in any order, passing over those outside [low, high).
    bool (*add_each)(const PickedRows *job, int64_t begin, int64_t end, int64_t low, int64_t high);

    // Sets each weight to the dot product of its two rows.
    bool (*dot)(const PickedRows *job, int64_t begin, int64_t end);
} PickedRowLoops;

typedef const PickedRowLoops PickedRowLoopsByWidth[2];  // For float32 and float64.
DECLARE_PER_ISA(PickedRowLoopsByWidth, picked_row_loops);
