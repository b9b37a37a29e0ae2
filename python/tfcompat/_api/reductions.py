"""Reductions, norms and running totals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._dtypes import int64
from tfcompat._typing import DTypeLike, TensorLike


@direct
def reduce_sum(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the sum over `axis`, or over every axis."""
    return ops.Sum(input_tensor, axis, keepdims, name)


@direct
def reduce_mean(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the mean over `axis`, or over every axis. An integer mean is rounded toward zero."""
    return ops.Mean(input_tensor, axis, keepdims, name)


@direct
def reduce_prod(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the product over `axis`, or over every axis."""
    return ops.Prod(input_tensor, axis, keepdims, name)


@direct
def reduce_max(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the largest element over `axis`, or over every axis. Any NaN makes it NaN."""
    return ops.Max(input_tensor, axis, keepdims, name)


@direct
def reduce_min(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the smallest element over `axis`, or over every axis. Any NaN makes it NaN."""
    return ops.Min(input_tensor, axis, keepdims, name)


@direct
def reduce_all(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns whether every element is true over `axis`, or over every axis."""
    return ops.All(input_tensor, axis, keepdims, name)


@direct
def reduce_any(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns whether some element is true over `axis`, or over every axis."""
    return ops.Any(input_tensor, axis, keepdims, name)


@direct
def reduce_logsumexp(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns `log(sum(exp(x)))` over `axis`, or over every axis, without overflow."""
    return ops.LogSumExp(input_tensor, axis, keepdims, name)


@direct
def argmax(
    input: TensorLike, axis: TensorLike = None, output_type: DTypeLike = int64, name: str | None = None
) -> Tensor:
    """Returns the position of the first largest element along `axis`, which defaults to 0. NaNs are skipped."""
    return ops.ArgMax(input, axis, output_type, name)


@direct
def argmin(
    input: TensorLike, axis: TensorLike = None, output_type: DTypeLike = int64, name: str | None = None
) -> Tensor:
    """Returns the position of the first smallest element along `axis`, which defaults to 0. NaNs are skipped."""
    return ops.ArgMin(input, axis, output_type, name)


@direct
def cumsum(
    x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Returns the running sums along `axis`. With `exclusive`, each leaves out the element at its own position."""
    return ops.Cumsum(x, axis, exclusive, reverse, name)


@direct
def cumprod(
    x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Returns the running products along `axis`. With `exclusive`, each leaves out the element at its own position."""
    return ops.Cumprod(x, axis, exclusive, reverse, name)


def norm(
    tensor: TensorLike,
    ord: Any = "euclidean",
    axis: int | Sequence[int] | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns vector norms along one axis or of all elements, or matrix norms over a pair of axes.

    For vectors `ord` is "euclidean" or any positive number. For matrices it is "euclidean" or "fro", 1, 2 or infinity.
    """
    if axis is not None and type(axis) is not int and not isinstance(axis, Integral):
        return _matrix_norm(tensor, ord, axis, keepdims, name)
    if ord == "euclidean":
        return ops.Norm(tensor, axis, keepdims, 2.0, name)
    if isinstance(ord, str) or not ord > 0:
        raise ValueError(f"norm: the ord of a vector norm must be 'euclidean' or a positive number, not {ord!r}")
    return ops.Norm(tensor, axis, keepdims, float(ord), name)


def _matrix_norm(tensor: TensorLike, ord: Any, axes: Any, keepdims: bool | None, name: str | None) -> Tensor:
    is_pair = isinstance(axes, (list, tuple)) and len(axes) == 2 and all(isinstance(axis, Integral) for axis in axes)
    if not is_pair or axes[0] == axes[1]:
        raise ValueError(f"norm: axis must be None, an integer or two different integers, not {axes!r}")
    if ord in ("euclidean", "fro"):
        return ops.Norm(tensor, axes, keepdims, 2.0, name)
    if ord == 2:
        candidates = _singular_values(convert(tensor), axes)
    elif ord in (1, math.inf):
        candidates = ops.Norm(tensor, axes[0] if ord == 1 else axes[1], True, 1.0, None)
    else:
        raise ValueError(f"norm: the ord of a matrix norm must be 'euclidean', 'fro', 1, 2 or inf, not {ord!r}")
    return ops.Norm(candidates, axes, keepdims, math.inf, name)


def _singular_values(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """Returns each matrix's singular values as a column that lies along the same two axes."""
    from tfcompat._api.linalg import svd

    permutation, inverse, _ = ops.AxesLast(tensor, axes, None)
    values = svd(ops.Transpose(tensor, permutation, None), compute_uv=False)
    return ops.Transpose(ops.ExpandDims(values, -1, None), inverse, None)
