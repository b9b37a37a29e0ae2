"""Which flat values of a ragged tensor are reduced together."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from tfcompat._core import Tensor, ops
from tfcompat._dtypes import bool as bool_dtype
from tfcompat._dtypes import int32
from tfcompat._ragged import rows
from tfcompat._ragged.reshaping import expand_dims
from tfcompat._ragged.tensor import RaggedTensor, levels_of, wrap, wrap_like

# For each dense reduction, the ops that do it on rows and on unsorted segments.
FORMS = {
    ops.Sum: (ops.RaggedSum, ops.UnsortedSegmentSum),
    ops.Mean: (ops.RaggedMean, ops.UnsortedSegmentMean),
    ops.Prod: (ops.RaggedProd, ops.UnsortedSegmentProd),
    ops.Max: (ops.RaggedMax, ops.UnsortedSegmentMax),
    ops.Min: (ops.RaggedMin, ops.UnsortedSegmentMin),
    ops.Any: (ops.RaggedMax, ops.UnsortedSegmentMax),
    ops.All: (ops.RaggedMin, ops.UnsortedSegmentMin),
}


def overlay(level: RaggedTensor, ids: Tensor, count: Any) -> tuple[RaggedTensor, Tensor, Tensor]:
    """Overlays the rows that share an id. Returns the new partition, and the ids and their count one axis down."""
    lengths = level.row_lengths()
    splits = ops.RaggedSplitsOfLengths(ops.Maximum(ops.UnsortedSegmentMax(lengths, ids, count), 0))
    starts = ops.GatherV2(splits, ids, 0)
    return wrap(None, splits), ops.RaggedRange(starts, starts + lengths, 1)[1], splits[-1]


class Groups:
    """The groups for some axes. They are rows if `splits` is set, and otherwise segments if `ids` is.

    `inner` lists the axes of `values` that are reduced as well, which results keep until `finish`.
    """

    def __init__(self, x: RaggedTensor, axes: Collection[int]) -> None:
        levels = levels_of(x)
        depth = len(levels)
        self.values: Tensor = levels[-1]._values
        self.outer = sorted(axis for axis in axes if axis <= depth)
        self.inner = [axis - depth for axis in axes if axis > depth]
        self.splits: Any = None
        self.ids: Any = None
        first = self.outer[0] if self.outer else depth + 1
        self.levels = levels[: max(first - 1, 0)]
        if first + len(self.outer) <= depth:
            self._overlay_from(first, [expand_dims(x, 0), *levels])
        elif first == 0:
            self.inner.append(0)
        elif self.outer:
            self.splits = levels[first - 1]._splits
            for level in levels[first:]:
                self.splits = ops.GatherV2(level._splits, self.splits, 0)

    def _overlay_from(self, first: int, levels: list[RaggedTensor]) -> None:
        self.count = rows.row_count(levels[first])
        self.ids = rows.numbers(self.count)
        for axis, level in enumerate(levels[first:], first):
            if axis in self.outer:
                self.ids = ops.RaggedSpread(self.ids, level._splits)
            else:
                merged, self.ids, self.count = overlay(level, self.ids, self.count)
                self.levels.append(merged)
        if first == 0:
            del self.levels[0]

    def reduce(self, op: Any, values: Tensor) -> Tensor:
        """One of the dense reductions, for each group of `values`."""
        if self.inner:
            values = op(values, self.inner, True)
        on_rows, on_segments = FORMS[op]
        if self.splits is not None:
            return on_rows(values, self.splits)
        if self.ids is None:
            return values
        if values.dtype is bool_dtype:
            return on_segments(ops.Cast(values, int32), self.ids, self.count) > 0
        results = on_segments(values, self.ids, self.count)
        if op is ops.Mean:  # That of nothing is 0 / 0.
            is_filled = ops.UnsortedSegmentMax(ops.OnesLikeAs(values, int32), self.ids, self.count) > 0
            return results / ops.Cast(is_filled, results.dtype)
        return results

    def spread(self, results: Tensor) -> Tensor:
        """Each value's result, in a shape that broadcasts to `values`."""
        if self.splits is not None:
            return ops.RaggedSpread(results, self.splits)
        return results if self.ids is None else ops.GatherV2(results, self.ids, 0)

    def finish(self, results: Tensor, keepdims: bool | None) -> Any:
        """The results under their partitions."""
        if dropped := [axis for axis in self.inner if axis == 0 or not keepdims]:
            results = ops.Squeeze(results, dropped)
        x = wrap_like(self.levels, results)
        for axis in self.outer if keepdims else ():
            x = expand_dims(x, axis)
        return x
