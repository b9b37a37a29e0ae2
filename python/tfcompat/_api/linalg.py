"""Matrix products and factorisations. Axes before the last two are a batch."""

from __future__ import annotations

from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import as_dtype
from tfcompat._typing import DTypeLike, TensorLike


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


def solve(matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """Returns the `x` for which `matrix @ x`, or with `adjoint` `adjoint(matrix) @ x`, is `rhs`."""
    return ops.MatrixSolve(matrix, rhs, adjoint, name)
