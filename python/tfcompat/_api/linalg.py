"""Matrix products and factorisations. Axes before the last two are a batch."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._direct import direct_for
from tfcompat._dtypes import as_dtype, complex64, complex128, int32
from tfcompat._typing import DTypeLike, TensorLike


@direct_for("MatrixProduct", "a", "b", "transpose_a", "transpose_b", "adjoint_a", "adjoint_b", "name")
def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: DTypeLike = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies matrices, either of which may be transposed, or conjugated and transposed. Batches broadcast.

    With `output_type` the product is computed in that dtype, which has to hold every value of both operands' dtypes:
    int32 for int8 and uint8, for example. With `a_is_sparse` or `b_is_sparse`, bfloat16 may meet float32. Otherwise
    those two, like `grad_a` and `grad_b`, are hints that do not change the result.
    """
    if output_type is not None or a_is_sparse or b_is_sparse:
        a, b = _widened_operands(a, b, output_type)
    return ops.MatrixProduct(a, b, transpose_a, transpose_b, adjoint_a, adjoint_b, name)


_NARROWER_DTYPES = {
    "int32": ("int8", "uint8", "int16", "uint16"),
    "int64": ("int8", "uint8", "int16", "uint16", "int32", "uint32"),
    "float32": ("float16", "bfloat16"),
    "float64": ("float16", "bfloat16", "float32"),
    "complex128": ("complex64",),
}


def _widened_operands(a: TensorLike, b: TensorLike, output_type: DTypeLike) -> tuple[Tensor, Tensor]:
    a = convert(a)
    b = convert(b, None, None if hasattr(b, "dtype") else a.dtype)
    if output_type is None:
        if {a.dtype.name, b.dtype.name} != {"bfloat16", "float32"}:
            return a, b
        output_type = "float32"
    dtype = as_dtype(output_type)
    for operand in (a, b):
        if operand.dtype != dtype and operand.dtype.name not in _NARROWER_DTYPES.get(dtype.name, ()):
            raise TypeError(f"matmul: output_type {dtype.name} cannot hold operands of dtype {operand.dtype.name}")
    return ops.Cast(a, dtype, None, None), ops.Cast(b, dtype, None, None)


def svd(
    tensor: TensorLike, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Tensor | tuple[Tensor, Tensor, Tensor]:
    """Returns `s, u, v` with `tensor = u @ diag(s) @ adjoint(v)`, or only `s`, which is real and descending.

    With `full_matrices`, `u` and `v` are square. A matrix with an infinite or NaN element gives NaN throughout.
    """
    s, u, v = ops.Svd(tensor, compute_uv, full_matrices, name)
    if s.dtype.is_complex:
        s = ops.Cast(s, s.dtype.real_dtype, None, None)
    return (s, u, v) if compute_uv else s


@direct
def solve(matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """Returns the `x` for which `matrix @ x`, or with `adjoint` `adjoint(matrix) @ x`, is `rhs`."""
    return ops.MatrixSolve(matrix, rhs, adjoint, name)


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies matrices by vectors. Batches broadcast."""
    if type(a) is not Tensor and (type(a) is not np.ndarray or a.dtype.kind not in "fc"):
        a = convert(a)  # An array of floats is read in place.
    column = ops.ExpandDims(convert(b, None, a.dtype), -1, None)
    return ops.Squeeze(matmul(a, column, transpose_a, False, adjoint_a, False, a_is_sparse, b_is_sparse), -1, name)


def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """Returns the conjugate transpose of each matrix."""
    transposed = ops.MatrixTranspose(matrix, name)
    return ops.Conj(transposed, name) if transposed.dtype.is_complex else transposed


@direct
def triangular_solve(
    matrix: TensorLike, rhs: TensorLike, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """Like `solve`, but reads only the lower or the upper triangle. Batches broadcast."""
    return ops.MatrixTriangularSolve(matrix, rhs, lower, adjoint, name)


@direct
def inv(input: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """Inverts each matrix, or its adjoint. It raises if elimination meets a pivot that is exactly zero."""
    return ops.MatrixInverse(input, adjoint, name)


@direct
def det(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns each matrix's determinant."""
    return ops.MatrixDeterminant(input, name)


class LogMatrixDeterminant(NamedTuple):
    """What `slogdet` returns."""

    sign: Tensor
    log_abs_determinant: Tensor


def slogdet(input: TensorLike, name: str | None = None) -> LogMatrixDeterminant:
    """Returns each determinant's sign and the logarithm of its magnitude, which does not overflow."""
    return tuple.__new__(LogMatrixDeterminant, ops.LogMatrixDeterminant(input, name))


def logdet(matrix: TensorLike, name: str | None = None) -> Tensor:
    """Returns the logarithm of each determinant's magnitude."""
    return ops.LogMatrixDeterminant(matrix, name)[1]


@direct
def cholesky(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the lower triangular `l` with `input = l @ adjoint(l)`, reading only the lower triangle.

    A matrix that is not positive definite gives a triangle of NaN.
    """
    return ops.Cholesky(input, name)


def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> Tensor:
    """Like `solve`, given the matrix's Cholesky factor."""
    return ops.MatrixTriangularSolve(chol, ops.MatrixTriangularSolve(chol, rhs, True, False, name), True, True, name)


class Lu(NamedTuple):
    """What `lu` returns."""

    lu: Tensor
    p: Tensor


def lu(input: TensorLike, output_idx_type: DTypeLike = int32, name: str | None = None) -> Lu:
    """Returns `l` and `u` in one matrix, without the ones on the diagonal of `l`, and `p` with `l @ u = input[p]`."""
    return tuple.__new__(Lu, ops.Lu(input, output_idx_type, name))


class Qr(NamedTuple):
    """What `qr` returns."""

    q: Tensor
    r: Tensor


def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Qr:
    """Returns `q` with orthonormal columns, square with `full_matrices`, and upper triangular `r`: `input = q @ r`."""
    return tuple.__new__(Qr, ops.Qr(input, full_matrices, name))


def eigh(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Returns the ascending eigenvalues and, as columns, the eigenvectors of a Hermitian matrix's lower triangle."""
    return tuple(ops.SelfAdjointEigV2(tensor, True, name))


def eigvalsh(tensor: TensorLike, name: str | None = None) -> Tensor:
    """Returns the eigenvalues that `eigh` does."""
    return ops.SelfAdjointEigV2(tensor, False, name)[0]


def _eigenpairs(tensor: TensorLike, compute_v: bool, name: str | None) -> tuple[Tensor, Tensor]:
    tensor = convert(tensor)
    dtype = complex128 if tensor.dtype.real_dtype.size == 8 else complex64
    return tuple(ops.Eig(tensor, compute_v, dtype, name))


def eig(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Returns the eigenvalues and, as columns, the unit eigenvectors. Both are complex."""
    return _eigenpairs(tensor, True, name)


def eigvals(tensor: TensorLike, name: str | None = None) -> Tensor:
    """Returns the eigenvalues, which are complex."""
    return _eigenpairs(tensor, False, name)[0]


@direct
def matrix_square_root(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns each matrix's principal square root, or NaN for a real matrix with a negative eigenvalue."""
    return ops.MatrixSquareRoot(input, name)
