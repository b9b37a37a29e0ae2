// Register-blocked matrix products that read their operands in place where they can. `kernels/gemm.h` is the way in.
#pragma once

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
} Product;

typedef void ProductKernel(const Product *);

typedef struct ProductKernels {
    ProductKernel *f32, *f64, *u32, *u64;
} ProductKernels;

DECLARE_PER_ISA(const ProductKernels, product_kernels);
