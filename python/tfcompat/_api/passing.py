"""Functions that pass a tensor's bytes on unchanged."""

from __future__ import annotations

from tfcompat._core import Tensor, direct, ops
from tfcompat._typing import DTypeLike, TensorLike


@direct
def bitcast(input: TensorLike, type: DTypeLike, name: str | None = None) -> Tensor:
    """Reads the same bytes as another dtype. A narrower one adds a last axis, and a wider one uses it up."""
    return ops.Bitcast(input, type, name)


@direct
def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    """Returns `tensor`, or raises InvalidArgumentError with `message` if it or its gradient is not all finite."""
    return ops.CheckNumerics(tensor, message, name)
