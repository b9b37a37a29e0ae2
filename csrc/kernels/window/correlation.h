// The two sums that all convolutions come down to, over a slab of images with their channels last.
#pragma once

#include "kernels/window/window.h"

// out[image, pixel, k] is the sum over taps, and over the channels c of k's group, of
// in[image, pixel + tap, c] * filter[tap, c, k]. No size is zero.
typedef struct Correlation {
    DType dtype;  // float32, float64 or int32.
    const Window *window;
    const void *in;
    void *filter, *out;
    bool finds_filter;  // Reads `out` instead, and sums in * out over images and pixels into `filter`.
    bool accumulates;   // Adds to the filter that it finds.
} Correlation;

// As a matrix product that reads the windows where they lie.
bool correlate_directly(const Correlation *c);

// Whether Winograd's method applies and is the faster.
bool suits_winograd(const Correlation *c);

// With 16 multiplications in place of 36. It subtracts, so an infinity may turn into NaN: `*is_finite` is cleared
// unless all results are finite.
bool correlate_by_winograd(const Correlation *c, bool *is_finite);
