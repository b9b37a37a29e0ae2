// Running sums, running products and linear recurrences along lanes.
#pragma once

#include "base/dtype.h"
#include "kernels/reduce/lanes.h"

typedef enum ScanKind {
    SCAN_SUM,
    SCAN_PRODUCT,
    SCAN_LOGSUMEXP,   // For floats.
    SCAN_RECURRENCE,  // y[0] = 0 and y[i + 1] = terms[i] * y[i] + addends[i]. It is exclusive, and for inexact dtypes.
} ScanKind;

typedef struct Scan {
    ScanKind kind;
    DType dtype;
    bool is_exclusive, is_reversed;
    Lanes lanes;  // Not empty.
} Scan;

// `out` overlaps no input, and only a recurrence has `addends`. False, with an error recorded, if memory ran out.
bool run_scan(const Scan *scan, void *out, const void *terms, const void *addends);
