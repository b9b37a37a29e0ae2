// Work on rows of uneven length. The splits have been checked: they ascend from 0 and stay within their buffers.
#pragma once

#include "kernels/simd/ragged.h"

// Calls `task` on ranges of rows that are about equally much work.
void parallel_rows(const int64_t *splits, int64_t count, int64_t item_bytes, RangeTask task, void *context);

// Fills row i with copies of item i of `in`.
void spread_items(void *out, const void *in, const int64_t *splits, int64_t count, int64_t item_bytes);
