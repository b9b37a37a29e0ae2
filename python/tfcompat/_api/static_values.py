"""What is known of values and shapes before a graph runs."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfcompat._api.conversion import is_tensor
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, ops, static_value
from tfcompat._dtypes import int32
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import ShapeLike, TensorLike

# Tracing follows single elements only in integer tensors that are no larger than this.
_LARGEST_PARTLY_KNOWN = 66


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """Returns a tensor's value in NumPy, or None if tracing does not know it. Anything else is returned as it is.

    With `partial`, an integer vector of which some elements are known gives an object array with None for the others.
    """
    if not isinstance(tensor, Tensor):
        return None if is_tensor(tensor) else tensor
    if not tensor._is_symbolic:
        return tensor.numpy()
    value = static_value(tensor)
    if value is None and partial and tensor.ndim == 1 and 0 < (tensor._dims[0] or 0) <= _LARGEST_PARTLY_KNOWN:
        elements = [static_value(tensor[i]) for i in range(tensor._dims[0])]
        if any(each is not None for each in elements):
            return np.array(elements, object)
    return value


def broadcast_static_shape(shape_x: ShapeLike, shape_y: ShapeLike) -> TensorShape:
    """Returns what is known of the shape that two shapes broadcast to."""
    x, y = TensorShape(shape_x), TensorShape(shape_y)
    if x.rank is None or y.rank is None:
        return TensorShape(None)
    sizes = []
    for pair in zip([1] * (y.rank - x.rank) + x.as_list(), [1] * (x.rank - y.rank) + y.as_list(), strict=True):
        fixed = set(pair) - {None, 1}
        if len(fixed) > 1:
            raise ValueError(f"broadcast_static_shape: shapes {x} and {y} do not broadcast")
        sizes.append(fixed.pop() if fixed else None if None in pair else 1)
    return TensorShape(sizes)


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    """Returns the shape that two shapes broadcast to: a vector, unless one is the `shape` of a ragged tensor."""
    if isinstance(shape_x, CompositeTensor) or isinstance(shape_y, CompositeTensor):
        return ops.BroadcastArgs(shape_x, shape_y)
    dtype = getattr(shape_x, "dtype", getattr(shape_y, "dtype", int32))
    return ops.BroadcastArgs(convert(shape_x, None, dtype), shape_y)
