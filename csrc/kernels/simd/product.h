// Register-blocked matrix products that read their operands in place where they can. `kernels/gemm.h` is the way in.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpu.h"

// Element (i, j) of matrix h of a batch is data[h * next + i * down + j * across]. `down` or `across` is 1.
typedef struct StridedMatrix {
    void *data;
    int64_t down, across, next;
} StridedMatrix;

// `count` times c = a b or c += a b, where a is m by k and b is k by n. No size is zero, and c.across is 1.
typedef struct Product {
    int64_t count, m, n, k;
    StridedMatrix a, b, c;
    bool accumulates;
    // Only for `GatheringKernels`, which take element (i, s) of a from a.data[a_rows[i] + a_steps[s]].
    const int64_t *a_rows, *a_steps;
} Product;

typedef void ProductKernel(const Product *);

enum { MAX_GATHERED_DEPTH = 256 };

// For one product, whose b has contiguous rows and whose k is at most `gathered_depth`.
typedef struct GatheringKernels {
    ProductKernel *dense;
    ProductKernel *channelwise;  // Column j of c comes from an a of its own, which starts j elements later.
} GatheringKernels;

typedef struct ProductKernels {
    ProductKernel *f32, *f64, *u32, *u64;
    GatheringKernels gathering_f32, gathering_f64, gathering_u32;
    int gathered_depth;
} ProductKernels;

DECLARE_PER_ISA(const ProductKernels, product_kernels);
