// What the ops that factorise matrices share.
#pragma once

#include "kernels/factorize.h"
#include "ops/linalg/matrices.h"

// Checks that `x` holds square matrices, and gives their batch axes and their side.
bool read_squares(const Tensor *x, Shape *batch, int64_t *side);

// The shape rule of an op whose first output is like its input, which holds square matrices.
bool squares_shape(Call *c);

// Sets an output to a batch of vectors. This writes to `batch` past its rank.
bool set_vectors(Call *c, int index, DType dtype, Shape *batch, int64_t length);

// A job on the matrices of `a`.
static inline MatrixJob job_for(const Tensor *a) {
    return (MatrixJob){a->dtype, matrix_count(a), dim_of(a, -2), dim_of(a, -1), .a = a->data};
}

// The rest is for formulas.
static inline Tensor *adjoint_of(Scope *s, Tensor *x) { return conj_of(s, CALL(s, MatrixTranspose, x)); }

static inline Tensor *band(Scope *s, Tensor *x, int64_t below, int64_t above) {
    return CALL(s, MatrixBandPart, x, int_scalar(s, below), int_scalar(s, above));
}

static inline Tensor *solve_triangle(Scope *s, Tensor *a, bool is_lower, bool adjoint, Tensor *b) {
    return CALL_WITH(s, MatrixTriangularSolve, ATTRS({.i = is_lower}, {.i = adjoint}), a, b);
}

// The real part of `x`, still of its `dtype`.
static inline Tensor *real_part(Scope *s, Tensor *x, DType dtype) {
    return cast_to(s, cast_to(s, x, dtype_real_part(dtype)), dtype);
}

// The lower triangle, with its diagonal halved.
Tensor *lower_half(Scope *s, Tensor *x);

// x + adjoint(x).
static inline Tensor *plus_adjoint(Scope *s, Tensor *x) { return add(s, x, adjoint_of(s, x)); }

// 1 / x, but 0 where x is: between equal eigenvalues or singular values, the vectors have no derivative.
Tensor *reciprocal_or_zero(Scope *s, Tensor *x, DType dtype);

// Cuts an axis in two. `sizes` is a vector, in which -1 stands for the rest.
void split_in_two(Scope *s, Tensor *x, Tensor *sizes, int axis, Tensor *parts[2]);

static inline Tensor *join(Scope *s, Tensor *x, Tensor *y, int axis) {
    return CALL(s, ConcatV2, x, y, int_scalar(s, axis));
}
