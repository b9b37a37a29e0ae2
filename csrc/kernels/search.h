// Binary searches in sorted rows.
#pragma once

#include "base/dtype.h"

typedef struct Search {
    void *out;
    const void *sorted, *values;
    DType out_dtype, values_dtype;
    DType dtype;    // Of `sorted`, to which the values are converted: a real one, but no 16-bit float.
    bool is_upper;  // Whether a value goes after the elements that equal it.
    int64_t rows, length, values_per_row;
} Search;

// Finds where each value would be inserted in its row.
void search_rows(const Search *job);
