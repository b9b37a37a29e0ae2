// What the ops on batches of matrices share.
#pragma once

#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/gemm.h"

// The dtypes of the factorisations, for signatures.
#define LAPACK_DTYPES "float32|float64|complex"

static inline bool require_matrices(const Tensor *x, const char *what) {
    return x->rank >= 2 || require_rank(x, what, 2, MAX_RANK);
}

// The axes of `x` before the last two.
static inline void copy_batch_shape(Shape *batch, const Tensor *x) {
    batch->rank = x->rank == UNKNOWN ? UNKNOWN : x->rank - 2;
    for (int i = 0; i < batch->rank; i++) batch->dims[i] = x->dims[i];
}

static inline int64_t matrix_count(const Tensor *x) { return dims_product(x->dims, 0, x->rank - 2); }

// Sets an output to a batch of matrices. This writes to `batch` past its rank.
static inline bool set_matrices(Call *c, int index, DType dtype, Shape *batch, int64_t rows, int64_t columns) {
    if (batch->rank == UNKNOWN) return set_output(c, index, dtype, UNKNOWN, NULL);
    batch->dims[batch->rank] = rows;
    batch->dims[batch->rank + 1] = columns;
    return set_output(c, index, dtype, batch->rank + 2, batch->dims);
}

// The batching rule of an op whose inputs are all batches of matrices, with the same batch axes.
static inline bool batch_over_matrices(Scope *s, const Batch *b) {
    for (int i = 0; i < b->n_in; i++) {
        if (unbatched_rank(b, i) < 2) return false;
    }
    return batch_over_leading_axes(s, b);
}

// For formulas: the product of two operands, each as it is stored, transposed or adjoint.
static inline Tensor *matmul(Scope *s, Tensor *a, Orientation a_as, Tensor *b, Orientation b_as) {
    const Attr flags[] = {
        {.i = a_as == TRANSPOSED}, {.i = b_as == TRANSPOSED}, {.i = a_as == ADJOINT}, {.i = b_as == ADJOINT}};
    return CALL_WITH(s, MatrixProduct, flags, a, b);
}
