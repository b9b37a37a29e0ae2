"""Counting zeros. False and the empty string are zeros too."""

from __future__ import annotations

from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import float32, int64
from tfcompat._typing import DTypeLike, TensorLike


def count_nonzero(
    input: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = int64,
    name: str | None = None,
) -> Tensor:
    """Returns how many elements are not zero, over `axis` or over every axis."""
    if axis is None and not keepdims:
        counts = ops.CountNonzero(input, name)
    else:
        input = convert(input)
        is_nonzero = input if input.dtype.is_bool else input != (0 if input.dtype.is_numeric else "")
        counts = ops.CountTrue(is_nonzero, axis, keepdims, name)
    return counts if dtype is int64 else ops.Cast(counts, dtype, False, name)


def zero_fraction(value: TensorLike, name: str | None = None) -> Tensor:
    """Returns the share of the elements that are zero as a float32, which is NaN if there are none."""
    value = convert(value) if isinstance(value, (list, tuple)) else value
    size = ops.Size(value, int64, None)
    return ops.Cast((size - ops.CountNonzero(value, None)) / size, float32, False, name)
