"""Sorting, and searching what is sorted."""

from __future__ import annotations

from collections.abc import Callable

from tfcompat._core import Tensor, convert, ops, static_value
from tfcompat._dtypes import int32
from tfcompat._typing import DTypeLike, TensorLike


def _along(op: Callable[..., Tensor], values: TensorLike, axis: TensorLike, direction: str, name: str | None) -> Tensor:
    """Applies an op that works along the last axis."""
    if type(axis) is not int:
        known = static_value(convert(axis))
        if known is None or known.ndim:
            raise ValueError(f"sort, argsort: axis must be one integer that is known while tracing, not {axis!r}")
        axis = int(known)
    if axis == -1:
        return op(values, direction, name)
    values = convert(values)
    if values.ndim == axis + 1:
        return op(values, direction, name)
    permutation, inverse, _ = ops.AxesLast(values, axis)
    return ops.Transpose(op(ops.Transpose(values, permutation), direction), inverse, name)


def sort(values: TensorLike, axis: TensorLike = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    """Sorts along `axis`, in "ASCENDING" or "DESCENDING" order. NaN counts as the largest."""
    return _along(ops.Sort, values, axis, direction, name)


def argsort(
    values: TensorLike,
    axis: TensorLike = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns the int32 positions that `sort` takes its elements from. Equal ones always keep their order."""
    return _along(ops.ArgSort, values, axis, direction, name)


def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """Returns where each value would go in its ascending row: to the "left" or "right" of those that equal it."""
    if side == "left":
        return ops.LowerBound(sorted_sequence, values, out_type, name)
    if side == "right":
        return ops.UpperBound(sorted_sequence, values, out_type, name)
    raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")


def is_non_decreasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each element, in row-major order, is at least the one before."""
    flat = ops.Reshape(x, (-1,))
    return ops.All(flat[:-1] <= flat[1:], None, False, name)


def is_strictly_increasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each element, in row-major order, is above the one before."""
    flat = ops.Reshape(x, (-1,))
    return ops.All(flat[:-1] < flat[1:], None, False, name)
