"""Small building blocks of neural networks."""

from __future__ import annotations

from tfcompat._api.linalg import matmul
from tfcompat._core import Tensor, convert, ops
from tfcompat._typing import TensorLike
from tfcompat.errors import InvalidShapeError


def linear(x: TensorLike, weights: TensorLike, bias: TensorLike = None, name: str | None = None) -> Tensor:
    """Contracts the last axis of `x` with the first of the matrix `weights`, and adds `bias` if there is one."""
    if not hasattr(weights, "dtype"):
        x = convert(x)
        weights = convert(weights, x.dtype)
    if weights.ndim not in (2, None):
        raise InvalidShapeError(None, None, f"linear: weights must have rank 2, not shape {weights.shape}")
    return matmul(x, weights, name=name) if bias is None else ops.BiasAdd(matmul(x, weights), bias, None, name)


def l2_normalize(
    x: TensorLike, axis: TensorLike = None, epsilon: TensorLike = 1e-12, name: str | None = None, dim: TensorLike = None
) -> Tensor:
    """Divides by the Euclidean norm over `axis`, or by `sqrt(epsilon)` if that is larger. `dim` also means `axis`."""
    if dim is not None:
        if axis is not None:
            raise ValueError("l2_normalize: give `axis` or `dim`, not both")
        axis = dim
    if type(x) is not Tensor:
        x = convert(x)
    norm = ops.Norm(x, axis, True, 2.0, None)
    if x.dtype.is_complex:
        return ops.RealDiv(
            x, ops.Cast(ops.Maximum(ops.Real(norm, None), epsilon**0.5, None), x.dtype, False, None), name
        )
    return ops.RealDiv(x, ops.Maximum(norm, epsilon**0.5, None), name)
