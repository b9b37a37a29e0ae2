// Work on rows of uneven length. The splits have been checked: they ascend from 0 and stay within their buffers.
#pragma once

#include "kernels/simd/ragged.h"

// Calls `task` on ranges of rows that are about equally much work.
void parallel_rows(const int64_t *splits, int64_t count, int64_t item_bytes, RangeTask task, void *context);

// The longest of `count` rows, or unless `is_exact` a bound on it. -1 unless the splits, which have not been checked,
// ascend from zero or more.
int64_t longest_row(const int64_t *splits, int64_t count, bool is_exact);

// Writes the splits of `count` rows with these lengths. False if one is negative, or their sum overflows.
bool sum_lengths(int64_t *splits, const int64_t *lengths, int64_t count);

// The same for the lengths that a task finds.
bool measure_rows(int64_t *splits, int64_t count, MeasureTask measure, const void *context);

// Fills row i with copies of item i of `in`.
void spread_items(void *out, const void *in, const int64_t *splits, int64_t count, int64_t item_bytes);
