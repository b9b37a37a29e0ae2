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

// Sorts int32 or int64 keys where they are, with as much `spare` room. It cannot fail.
void sort_keys(void *keys, void *spare, DType dtype, int64_t count);

// Gives the int32 positions that sort each row. Equal elements keep their order.
bool argsort_rows(const Sort *job);
