// Square linear systems, and what else comes of elimination.
#pragma once

#include "kernels/factorize.h"

// Factorises `a`, or its `adjoint`, with partial pivoting, and fills whichever of these are not NULL:
//   solution                     for `b`, or for the identity if that is NULL;
//   factor, permutation          both triangles in one matrix, and the row of `a` that each row stands for;
//   determinant, log_magnitude   with the second, the first is only the sign.
// A solution or a factor fails at a pivot that is exactly zero, unless the job `nudges`. Only a determinant's n may be
// 0.
bool eliminate(const MatrixJob *job);

// Fills `solution`, reading only one triangle of `a`, by `is_lower`. Uses `adjoint` and the layouts.
bool solve_triangular(const MatrixJob *job);

// Fills `solution`. `a` is 3 by n: the diagonals from the highest down. Uses `adjoint`. A singular system gives NaN,
// unless the job `nudges`.
bool solve_tridiagonal(const MatrixJob *job);

// Fills `factor` from the lower triangle of `a`. Its lower triangle is NaN if `a` is not positive definite.
bool factorize_cholesky(const MatrixJob *job);
