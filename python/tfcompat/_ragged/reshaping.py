"""Functions that give the values of a ragged tensor other axes."""

from __future__ import annotations

import math
from typing import Any

from tfcompat._core import Tensor, convert, ops
from tfcompat._ragged import rows
from tfcompat._ragged.tensor import RaggedTensor, handlers, wrap


def expand_dims(x: Any, axis: int) -> Any:
    """Inserts a uniform axis of size 1 at a position that is not negative."""
    if type(x) is Tensor:
        return ops.ExpandDims(x, axis)
    if axis > 1:
        return wrap(expand_dims(x._values, axis - 1), x._splits, x._length)
    count, dtype = rows.row_count(x), x._splits.dtype
    return wrap(x, rows.numbers(count + 1, dtype), 1) if axis else wrap(x, convert([0, count], dtype), count)


@handlers.register("ExpandDims")
def _expand_dims(x: RaggedTensor, axis: Any, name: str | None) -> RaggedTensor:
    if not isinstance(axis, int):
        raise TypeError(f"expand_dims: for a ragged input, axis must be an int, not {axis!r}")
    return expand_dims(x, rows.axis_of(x, axis, 1))


def _without_axis(x: Any, axis: int) -> Any:
    if type(x) is Tensor:
        return ops.Squeeze(x, axis)
    if axis > 1:
        return wrap(_without_axis(x._values, axis - 1), x._splits, x._length)
    count, dtype = rows.row_count(x), x._splits.dtype
    if axis:
        ops.RaggedAssertSameSplits(x._splits, rows.numbers(count + 1, dtype))
    else:
        rows.require(count == 1, "squeeze: axis 0 has size", count)
    return x._values


@handlers.register("Squeeze")
def _squeeze(x: RaggedTensor, axis: Any, name: str | None) -> Any:
    if axis is None:
        raise ValueError("squeeze: a ragged input needs an axis")
    for each in sorted({rows.axis_of(x, each) for each in rows.known_ints(axis, "axis")}, reverse=True):
        x = _without_axis(x, each)
    return x


def _merged(x: Any, outer: int, inner: int) -> Any:
    if outer == inner:
        return x
    if type(x) is Tensor:
        sizes = [rows.size_along(x, axis) for axis in range(inner + 1)]
        return rows.reshape_leading(x, inner + 1, [*sizes[:outer], math.prod(sizes[outer:])])
    if outer == 0:
        return _merged(x._values, 0, inner - 1)
    if outer > 1:
        return wrap(_merged(x._values, outer - 1, inner - 1), x._splits, x._length)
    values = rows.as_ragged(x._values, x._splits.dtype)
    return _merged(wrap(values._values, ops.GatherV2(values._splits, x._splits, 0)), 1, inner - 1)


def merge_dims(x: RaggedTensor, outer: int, inner: int) -> Any:
    """`RaggedTensor.merge_dims`."""
    outer, inner = rows.axis_of(x, outer), rows.axis_of(x, inner)
    if outer > inner:
        raise ValueError(f"merge_dims: outer_axis {outer} comes after inner_axis {inner}")
    return _merged(x, outer, inner)
