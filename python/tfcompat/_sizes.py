"""Sizes that are ints where they are known, and int32 scalars where tracing does not know them."""

from __future__ import annotations

import operator
from typing import Any, TypeAlias

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops, static_value
from tfcompat._dtypes import int32
from tfcompat._typing import TensorLike

Size: TypeAlias = Any


def as_size(value: TensorLike) -> Size:
    """A size from any integer scalar."""
    if type(value) is int:
        return value
    value = convert(value)
    if value.ndim or not value.dtype.is_integer:
        raise ValueError(f"expected an integer scalar, but got dtype {value.dtype.name} and shape {value.shape}")
    known = static_value(value)
    if known is not None:
        return operator.index(known)
    size = ops.Cast(value, int32, False, None)
    if value.dtype is not int32:
        require(ops.Cast(size, value.dtype, False, None) == value, "a size in a graph must fit in int32:", value)
    return size


def size_along(x: Tensor, axis: int) -> Size:
    """The size of an axis, which may count from the end."""
    dims = x._dims
    if dims is not None and not -len(dims) <= axis < len(dims):
        raise ValueError(f"a tensor of shape {dims} has no axis {axis}")
    return ops.Shape(x, int32, None)[axis] if dims is None or dims[axis] is None else dims[axis]


def larger(a: Size, b: Size) -> Size:
    """The maximum, as an int if both are."""
    return max(a, b) if type(a) is type(b) is int else ops.Maximum(a, b, None)


def padded(x: Tensor, axis: int, after: Size, value: TensorLike = None) -> Tensor:
    """Appends `after` elements along an axis."""
    if type(after) is int and after == 0:
        return x
    paddings: Any
    if (rank := x.ndim) is None:
        rank = ops.Rank(x, None)
        paddings = ops.Cast(ops.Range(0, rank, 1, None) == axis % rank, int32, False, None)[:, None] * [0, after]
    else:
        paddings = [[0, after if each == axis % rank else 0] for each in range(rank)]
    return ops.Pad(x, paddings, None) if value is None else ops.PadV2(x, paddings, value, None)


def resized(x: Tensor, axis: int, size: Size) -> Tensor:
    """Cuts an axis to `size`, or pads it with zeros."""
    present = size_along(x, axis)
    x = padded(x, axis, larger(size - present, 0))
    if type(size) is type(present) is int and size >= present:
        return x
    whole = [slice(None)] * (axis if axis >= 0 else -1 - axis)
    x = x[(*whole, slice(size)) if axis >= 0 else (..., slice(size), *whole)]
    if type(size) is int and x._dims is not None and x._dims[axis] is None:
        dims = list(x._dims)
        dims[axis] = size
        return ops.EnsureShape(x, dims, None)
    return x


def with_axes(x: Tensor, like: Tensor, begin: int, end: int | None, sizes: list[Size]) -> Tensor:
    """Reshapes `x` to the shape of `like` with axes `begin:end` replaced by `sizes`."""
    if like._dims is None:
        shape = ops.Shape(like, int32, None)
        parts = [shape[:begin], convert(sizes, int32), *([] if end is None else [shape[end:]])]
        return ops.Reshape(x, ops.ConcatV2(parts, 0, None), None)
    dims = [size_along(like, axis) for axis in range(like.ndim)]
    dims[begin:end] = sizes
    return ops.Reshape(x, dims, None)
