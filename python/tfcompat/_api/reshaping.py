"""Functions that give the same elements another shape."""

from __future__ import annotations

from collections.abc import Sequence

from tfcompat._core import Tensor, direct, ops
from tfcompat._direct import direct_for
from tfcompat._typing import TensorLike


@direct
def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """Returns the elements in row-major order under a new shape, in which one size may be -1."""
    return ops.Reshape(tensor, shape, name)


@direct_for("ExpandDims", "input", "axis", "name")
def expand_dims(input: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Inserts an axis of size 1 at `axis`."""
    if axis is None:
        raise ValueError("expand_dims: axis must be an integer, not None")
    return ops.ExpandDims(input, axis, name)


@direct
def squeeze(input: TensorLike, axis: int | Sequence[int] | None = None, name: str | None = None) -> Tensor:
    """Removes the given axes, which must have size 1, or all axes of size 1."""
    return ops.Squeeze(input, axis, name)


@direct
def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the same value, through which no gradient flows."""
    return ops.StopGradient(input, name)
