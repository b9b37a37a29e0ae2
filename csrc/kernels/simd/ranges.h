// The inner loop of ranges.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

typedef struct Progression {
    int64_t start, delta;
    double float_start, float_delta;
} Progression;

// Writes `count` int32, int64, float32 or float64 elements from number `first` on, which float32 must hold exactly.
typedef void RangeLoop(void *out, DType dtype, const Progression *range, int64_t first, int count);
DECLARE_PER_ISA(RangeLoop, range_block);
