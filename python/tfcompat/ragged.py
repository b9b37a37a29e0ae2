"""Making and rearranging ragged tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat import _ragged
from tfcompat._dtypes import int64
from tfcompat._typing import DTypeLike, TensorLike

__all__ = [
    "boolean_mask",
    "constant",
    "map_flat_values",
    "range",
    "row_splits_to_segment_ids",
    "segment_ids_to_row_splits",
    "stack",
    "stack_dynamic_partitions",
]


def constant(
    pylist: Any,
    dtype: DTypeLike = None,
    ragged_rank: int | None = None,
    inner_shape: Sequence[int] | None = None,
    name: str | None = None,
    row_splits_dtype: DTypeLike = int64,
) -> Any:
    """Returns nested lists as a tensor whose axes after the first are ragged, or only `ragged_rank` of them.

    `inner_shape` is that of the axes that stay dense. With no ragged axis the result is a Tensor.
    """
    return _ragged.lists.from_lists(pylist, dtype, ragged_rank, inner_shape, row_splits_dtype)


def range(
    starts: TensorLike,
    limits: TensorLike = None,
    deltas: TensorLike = 1,
    dtype: DTypeLike = None,
    name: str | None = None,
    row_splits_dtype: DTypeLike = int64,
) -> _ragged.RaggedTensor:
    """Returns `range(starts[i], limits[i], deltas[i])` in row `i`. Scalars broadcast, and one bound is the limit."""
    if limits is None:
        starts, limits = 0, starts
    return _ragged.partitions.ranges(starts, limits, deltas, dtype, row_splits_dtype)


def boolean_mask(data: TensorLike, mask: TensorLike, name: str | None = None) -> Any:
    """Keeps the slices where `mask` is true, each in its own row, so that the rank stays as it is."""
    return _ragged.gathering.keep_within_rows(data, mask)


def stack(values: Sequence[TensorLike], axis: int = 0, name: str | None = None) -> Any:
    """Joins tensors of one rank, which may differ in size from `axis` on, along a new axis."""
    return _ragged.joining.stack(values if isinstance(values, (list, tuple)) else [values], axis)


def stack_dynamic_partitions(
    data: TensorLike, partitions: TensorLike, num_partitions: TensorLike, name: str | None = None
) -> _ragged.RaggedTensor:
    """Returns in row `i` the slices of `data`, in order, for which `partitions` is `i`."""
    return _ragged.gathering.stack_partitions(data, partitions, num_partitions)


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `op` with the flat values of each ragged argument, and gives the result their rows, which must agree."""
    return _ragged.partitions.map_flat_values(op, args, kwargs)


def row_splits_to_segment_ids(splits: TensorLike, name: str | None = None, out_type: DTypeLike = None) -> Any:
    """Returns the row of each value."""
    return _ragged.partitions.ids_of_splits(splits, out_type)


def segment_ids_to_row_splits(
    segment_ids: TensorLike, num_segments: TensorLike = None, out_type: DTypeLike = None, name: str | None = None
) -> Any:
    """Returns the splits of rows that have one value for each occurrence of their id."""
    return _ragged.partitions.splits_of_ids(segment_ids, num_segments, out_type)
