// Eigendecompositions of square matrices that are not empty, and the square root.
#pragma once

#include "kernels/factorize.h"

// Fills `values`, ascending, and `vectors` unless NULL, from the lower triangle of `a`. It fails if that holds a NaN,
// and gives NaN for an infinity.
bool decompose_hermitian(const MatrixJob *job);

// Fills `values`, and `vectors` unless NULL, which are complex for any dtype. It fails unless `a` is finite.
bool decompose_general(const MatrixJob *job);

// Fills `factor` with the principal root, or with NaN if `a` is not finite or has no such root of its dtype.
bool take_square_root(const MatrixJob *job);
