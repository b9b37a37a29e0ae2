"""Jacobians: the backward pass is traced once, and then run on a batch of unit vectors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfcompat._core import Graph, Tensor, convert, executing_eagerly, ops, static_value
from tfcompat._dtypes import int64

# The unit vectors of one batch take no more elements than this, unless the caller asks otherwise.
_MAX_BATCH_ELEMENTS = 1 << 24


def _sizes(value: Any) -> Tensor:
    return ops.Shape(value, int64)


def _dense(gradients: list[Any]) -> list[Tensor | None]:
    return [None if gradient is None else convert(gradient) for gradient in gradients]


def rows(
    backward: Callable[[Tensor], list[Any]], target: Tensor, has_batch: bool, at_a_time: int | None, is_vectorized: bool
) -> list[Tensor | None]:
    """Stacks `backward(unit)` over the unit vectors of `target`, or of all its rows at once if `has_batch`."""
    if at_a_time is not None and at_a_time < 1:
        raise ValueError(f"jacobian: parallel_iterations must be positive, not {at_a_time}")
    if not (target.dtype.is_floating or target.dtype.is_complex):
        return backward(target)
    shape = _sizes(target)
    row_shape = shape[1:] if has_batch else shape
    count = ops.Prod(row_shape, 0)

    def weighted_by(unit: Tensor) -> list[Tensor | None]:
        return _dense(backward(ops.BroadcastTo(ops.Reshape(unit, row_shape), shape)))

    def units(positions: Any) -> Tensor:
        return ops.Cast(ops.Equal(ops.ExpandDims(positions, -1), ops.Range(0, count, 1)), target.dtype)

    known_count = static_value(count)
    if not is_vectorized and executing_eagerly() and known_count:
        parts = [weighted_by(units(convert(position, int64))) for position in range(known_count)]
        return [None if column[0] is None else ops.Pack(column, 0) for column in zip(*parts, strict=True)]

    with Graph() as graph:
        graph.set_outputs(weighted_by(graph.add_input(target.dtype, (known_count,))))
    if not known_count:
        return graph.vectorize([units(ops.Range(0, count, 1))], count)
    total = int(known_count)
    step = at_a_time or max(1, _MAX_BATCH_ELEMENTS // max(1, target.shape.num_elements() or total))
    batches = [range(start, min(start + step, total)) for start in range(0, total, step)]
    parts = [
        graph.vectorize([units(ops.Range(convert(each.start, int64), each.stop, 1))], convert(len(each), int64))
        for each in batches
    ]
    return [column[0] if column[0] is None else ops.ConcatV2(column, 0) for column in zip(*parts, strict=True)]


def arranged(stacked: Tensor | None, source: Any, target: Tensor, has_batch: bool, gives_zeros: bool) -> Any:
    """One result of `rows` with the axes of the target before those of the source."""
    if stacked is None and (not gives_zeros or source is None):
        return None
    shape = ops.ConcatV2([_sizes(target), _sizes(source)[1:] if has_batch else _sizes(source)], 0)
    if stacked is None:
        return ops.Zeros(shape, source.dtype)
    if has_batch:
        stacked = ops.Transpose(stacked, ops.ConcatV2([[1, 0], ops.Range(2, ops.Rank(stacked), 1)], 0))
    return ops.Reshape(stacked, shape)
