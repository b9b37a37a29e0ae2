// Combining each element with a value of its lane.
#pragma once

#include "kernels/simd/reduce/spreads.h"

// For float32 or float64, over the pool. The lanes are not empty, and `out` may be `in`.
void spread_lanes(Spread spread, DType dtype, void *out, const void *in, const void *values, const Lanes *lanes);
