// The complex Fourier transform along one axis, of any length.
#pragma once

#include "kernels/reduce/lanes.h"
#include "kernels/simd/fourier.h"

// One with no parts is done by butterflies alone. A long one is a matrix, whose columns and rows are the two parts. A
// length with a large prime factor is a convolution with a chirp (Bluestein), of the length of its one part.
typedef struct AxisPlan {
    int64_t length;
    int part_count;
    struct AxisPlan *parts;
    Phasor *factors;  // The roots of unity; or the turn of each element of the matrix; or the chirp and its transform.
    int64_t factor_count;
} AxisPlan;

// `signals` is how many will be transformed at a time. The plan is to be released even if memory ran out.
bool plan_axis(AxisPlan *plan, int64_t length, int64_t signals);
void release_axis(AxisPlan *plan);

// Complex64 or complex128 elements.
typedef struct Spectrum {
    void *data;
    DType dtype;
} Spectrum;

// Transforms the middle axis of (outer, length, inner) over the pool, in place or not. False if memory ran out.
bool transform_axis(const AxisPlan *plan, Spectrum out, Spectrum in, int64_t outer, int64_t inner, bool goes_back,
                    double scale);

// Writes exp(-2 pi i k / length) for each k below `count`, which is at most `length`.
void fill_roots(Phasor *roots, int64_t count, int64_t length);
