// Sorting rows. NaN is the largest element. Functions that return false have recorded an error.
#pragma once

#include "base/dtype.h"

typedef struct Sort {
    void *out;
    const void *in;
    DType dtype;  // A real one of 4 or 8 bytes.
    bool is_descending;
    int64_t rows, length;
} Sort;

bool sort_rows(const Sort *job);

// Gives the int32 positions that sort each row. Equal elements keep their order.
bool argsort_rows(const Sort *job);
