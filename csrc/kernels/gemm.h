// Matrix products over row-major buffers.
#pragma once

#include "base/dtype.h"
#include "kernels/layout.h"

// 32-bit and 64-bit numbers and complex numbers. Callers widen the narrower dtypes.
#define GEMM_TYPES ((INEXACT_TYPES & ~HALF_TYPES) | INDEX_TYPES | DTYPE_BIT(DT_UINT32) | DTYPE_BIT(DT_UINT64))

typedef enum Orientation { AS_STORED, TRANSPOSED, ADJOINT } Orientation;

typedef struct GemmOperand {
    const void *data;
    int64_t stride;  // Elements from one stored row to the next: at least a stored row's length.
    Orientation orientation;
} GemmOperand;

// c = a b, or c += a b, where a is m by k and b is k by n once oriented. Any size may be zero. c overlaps neither.
typedef struct Gemm {
    DType dtype;
    bool accumulates;
    int64_t m, n, k;
    GemmOperand a, b;
    void *c;
    int64_t c_stride;
} Gemm;

// Loads OpenBLAS if this product, or any with no greater sizes, needs it. False if that fails.
bool gemm_prepare(const Gemm *g);

// Multiplies on this thread, which may be a pool worker, after `gemm_prepare`.
void gemm(const Gemm *g);

// Prepares, and multiplies over the pool.
bool gemm_parallel(const Gemm *g);

// Computes the part of a product that starts at this row, column and position along k. It runs on any thread.
typedef void PartTask(const void *context, const Gemm *part, int64_t row, int64_t column, int64_t step);

// Shares out a product of which no size is zero, and whose operands only `task` knows.
bool gemm_in_parts(const Gemm *g, PartTask *task, const void *context);

// Like `gemm_parallel` for `count` products, whose results follow each other. The layouts say which of the matrices
// that follow each other in `a` and in `b` each product takes.
bool gemm_batch(const Gemm *g, int64_t count, const Layout *a_matrices, const Layout *b_matrices);
