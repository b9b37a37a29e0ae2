// What factorisations on LAPACK share: the loop over a batch, scratch space, and copies to and from column-major order.
#pragma once

#include <stdint.h>

#include "base/blas.h"

// Handles one matrix of a batch, between `blas_enter` and `blas_leave`. False if that matrix has no result.
typedef bool MatrixTask(const void *context, const Blas *blas, int64_t index, char *scratch);

typedef struct MatrixBatch {
    DType dtype;
    int64_t count;
    double work;  // Roughly the multiplications for one matrix.
    size_t scratch_bytes;
    MatrixTask *task;
    const void *context;
    const char *failure;  // What is wrong with a matrix whose task fails, as in "is singular".
} MatrixBatch;

// Runs the task for each matrix, over the pool. If any fails, the error names the first of them.
bool for_each_matrix(const MatrixBatch *batch);

// Adds an array to a scratch area of `*bytes`, and returns its offset, which is aligned for vectors.
static inline size_t reserve_scratch(size_t *bytes, int64_t count, size_t element_bytes) {
    size_t offset = *bytes;
    *bytes += ((size_t)count * element_bytes + 63) & ~(size_t)63;
    return offset;
}

// Checks that LAPACK's 32-bit indices reach all `elements` of an array that a matrix of this shape needs.
bool require_lapack_size(double elements, int64_t rows, int64_t columns);

// Transposes a row-major matrix, which is also the change to or from column-major order.
void transpose_matrix(DType dtype, void *out, const void *in, int64_t rows, int64_t columns);

// Does nothing to real dtypes.
void conjugate_in_place(DType dtype, void *data, int64_t count);

bool is_all_finite(DType dtype, const void *data, int64_t count);
