// The largest elements of each row, in descending order. NaN is the largest, and of equal elements the first wins.
#pragma once

#include "base/dtype.h"

typedef struct TopK {
    void *values, *indices;  // Of shape [rows, k].
    const void *in;
    DType dtype;
    int index_bytes;
    int64_t rows, length, k;  // 0 < k <= length <= INT32_MAX.
} TopK;

// False if memory ran out.
bool top_k(const TopK *job);
