// Tensors whose elements follow from their positions.
#pragma once

#include "base/dtype.h"

// Element i is start + i * delta. Integers wrap, and 16-bit floats are computed in float32.
void fill_integer_range(void *out, DType dtype, int64_t count, int64_t start, int64_t delta);
void fill_float_range(void *out, DType dtype, int64_t count, double start, double delta);

// The indices have shape [outer, inner], and the output [outer, depth, inner].
typedef struct OneHot {
    char *out;
    const char *indices;
    const void *on, *off;
    int64_t outer, depth, inner;
    DType index_dtype;
    size_t element_bytes;
} OneHot;

void fill_one_hot(OneHot *job);
