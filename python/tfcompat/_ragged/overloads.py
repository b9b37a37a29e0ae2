"""Loads every handler for ragged inputs, and holds those that need only the flat values."""

from __future__ import annotations

from functools import partial
from typing import Any

from tfcompat._core import Tensor, ops
from tfcompat._ragged import broadcasting, gathering, indexing, joining, padding, products, reductions, rows, shape
from tfcompat._ragged.tensor import RaggedTensor, handlers, levels_of, wrap_like
from tfcompat.errors import InvalidShapeError

__all__ = ["broadcasting", "gathering", "indexing", "joining", "padding", "products", "reductions", "shape"]

for _op in (ops.ZerosLike, ops.ZerosLikeAs, ops.OnesLike, ops.OnesLikeAs, ops.CheckNumerics, ops.StopGradient):
    handlers[_op.__name__] = partial(rows.map_flat, _op)


@handlers.register("Bitcast")
def _bitcast(x: RaggedTensor, dtype: Any, name: str | None) -> RaggedTensor:
    return x.with_flat_values(ops.Bitcast(x.flat_values, dtype, name))


@handlers.register("Size")
def _size(x: RaggedTensor, dtype: Any, name: str | None) -> Tensor:
    return ops.Size(x.flat_values, dtype, name)


@handlers.register("Rank")
def _rank(x: RaggedTensor, name: str | None) -> Tensor:
    return ops.Rank(x.flat_values, name) + x.ragged_rank


@handlers.register("OneHot")
def _one_hot(x: RaggedTensor, depth: Any, on: Any, off: Any, axis: int | None, name: str | None) -> RaggedTensor:
    levels = levels_of(x)
    if axis is not None and axis >= 0:
        if axis <= len(levels):
            raise InvalidShapeError(None, None, f"one_hot: axis {axis} must come after the ragged rank, {len(levels)}")
        axis -= len(levels)
    return wrap_like(levels, ops.OneHot(levels[-1]._values, depth, on, off, axis, name))
