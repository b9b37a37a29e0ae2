// Products of a sparse matrix with dense rows, over the pool. Each is false, with no error, on a number out of range.
#pragma once

#include "kernels/simd/picked_rows.h"

// Sets each result row to the weighted sum of its sources. Also false if the targets do not ascend.
bool sum_ordered_picks(const PickedRows *job);

// The same for targets in any order.
bool sum_picks(const PickedRows *job);

// Sets each weight to the dot product of its source and its target.
bool dot_picks(const PickedRows *job);
