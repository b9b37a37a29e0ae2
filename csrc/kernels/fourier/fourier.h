// Discrete Fourier transforms of the last axes. They are computed in float64, whatever the dtype.
#pragma once

#include "base/dtype.h"

enum { MAX_FOURIER_RANK = 3 };

// A real side has `lengths`. The other has only the frequencies of the last axis that are not negative.
typedef struct Fourier {
    void *out;
    const void *in;
    DType out_dtype, in_dtype;
    int64_t count;  // Of signals. No size is zero.
    int rank;
    int64_t lengths[MAX_FOURIER_RANK];
    bool goes_back;
    bool is_scaled;        // The result is divided by the number of elements in a signal.
    double paired_weight;  // Of the frequencies that also stand for their negatives.
} Fourier;

// False, with an error recorded, if memory ran out.
bool run_fourier(const Fourier *fourier);
