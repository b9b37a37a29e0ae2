// Pooling along one line of the output, with vectors across the channels.
#pragma once

#include <stdint.h>

#include "base/cpu.h"

// The maximum of a window is its first NaN, or else the first of its largest elements.
typedef enum Pooling {
    TAKE_MAXIMUM,
    TAKE_AT_MAXIMUM,  // Of `other`, the element at the place of the input's maximum.
    TAKE_MEAN,
    ADD_AT_MAXIMUM,  // Adds each pooled element to `other` at that place.
    ADD_SHARES,      // Adds an equal share of each pooled element to its whole window in `other`.
    POOLING_COUNT
} Pooling;

// `count` windows of the same size, none empty. Strides count elements, and hold for both `in` and `other`.
typedef struct PoolingRun {
    const void *in;
    void *other, *pooled;
    int64_t count, channels, window_stride;
    int64_t taps[3], tap_strides[3];
} PoolingRun;

typedef void PoolingKernel(const PoolingRun *);

typedef struct PoolingKernels {
    PoolingKernel *f32[POOLING_COUNT], *f64[POOLING_COUNT], *i64[POOLING_COUNT];
} PoolingKernels;

DECLARE_PER_ISA(const PoolingKernels, pooling_kernels);
