"""Picking parts of ragged tensors by indices or a mask."""

from __future__ import annotations

from typing import Any

from tfcompat._core import Tensor, ops
from tfcompat._dtypes import bool as bool_dtype
from tfcompat._dtypes import int64
from tfcompat._ragged import rows
from tfcompat._ragged.reshaping import expand_dims, merge_dims
from tfcompat._ragged.tensor import RaggedTensor, handlers, levels_of, operand, wrap, wrap_like
from tfcompat.errors import InvalidShapeError


def _indices(value: Any) -> Any:
    return operand(value, int64 if isinstance(value, (list, tuple)) else None)


def _take(params: Any, indices: Any) -> Any:
    """`gather` along the first axis."""
    if type(indices) is RaggedTensor:
        return wrap(_take(params, indices._values), indices._splits, indices._length)
    if type(params) is Tensor or (rank := rows.rank_of(indices)) == 1:
        return rows.loosened(rows.take_rows(params, indices))
    if rank == 0:
        return _take(params, ops.ExpandDims(indices, 0))._values
    return rows.loosened(_take(params, rows.as_ragged(indices, params._splits.dtype, rank - 1)))


def _for_each_row(value: Any, x: Any) -> Any:
    """`value` once for each row of `x`, along a new first axis."""
    return rows.take_rows(expand_dims(value, 0), ops.Zeros([rows.row_count(x)], int64))


def _locate(splits: Tensor, row_ids: Tensor, indices: Any) -> Any:
    """The positions among the values that `indices[i]` have in row `row_ids[i]`."""
    if type(indices) is RaggedTensor:
        located = _locate(splits, ops.RaggedSpread(row_ids, indices._splits), indices._values)
        return wrap(located, indices._splits, indices._length)
    if (rank := rows.rank_of(indices)) > 1:
        row_ids = ops.BroadcastTo(ops.Reshape(row_ids, [-1] + [1] * (rank - 1)), ops.Shape(indices, int64))
    return ops.RaggedLocate(splits, row_ids, indices)


def _gather(params: Any, indices: Any, axis: int, batch_dims: int) -> Any:
    if type(params) is type(indices) is Tensor:
        return ops.GatherV2(params, indices, axis, batch_dims)
    if axis == 0:
        return _take(params, indices)
    if batch_dims > 1:
        params, indices = rows.matched(params, indices)
        return wrap(_gather(params._values, indices._values, axis - 1, batch_dims - 1), params._splits, params._length)
    params = rows.as_ragged(params, rows.splits_dtype_of(indices))
    count = rows.row_count(params)
    if batch_dims:
        given = rows.row_count(indices)
        rows.require(count == given, "gather: params has", count, "rows, but indices has", given)
    if axis > 1:
        inner = rows.spread(indices, params._splits) if batch_dims else indices
        return wrap(_gather(params._values, inner, axis - 1, batch_dims), params._splits, params._length)
    located = _locate(params._splits, rows.numbers(count), indices if batch_dims else _for_each_row(indices, params))
    return _take(params._values, located)


@handlers.register("GatherV2")
def gather(params: Any, indices: Any, axis: Any, batch_dims: int | None = 0, name: str | None = None) -> Any:
    """`gather`."""
    picks_rows = type(indices) is Tensor and indices.ndim == 1 and type(axis) is int and axis == 0 and not batch_dims
    if picks_rows and type(params) is RaggedTensor and type(params._values) is Tensor:
        return wrap(*ops.RaggedTakeRows(params._values, params._splits, indices))
    params, indices = operand(params), _indices(indices)
    if not batch_dims:
        return _gather(params, indices, rows.axis_of(params, axis), 0)
    rank = rows.rank_of(indices)
    if batch_dims < 0:
        axis, batch_dims = batch_dims + rank if axis == batch_dims else axis, batch_dims + rank
    axis = rows.axis_of(params, axis)
    if not 0 <= batch_dims <= min(axis, rank):
        message = f"gather: batch_dims {batch_dims} does not suit axis {axis} and indices of shape {indices.shape}"
        raise InvalidShapeError(None, None, message)
    return _gather(params, indices, axis, batch_dims)


@handlers.register("GatherNd")
def _gather_nd(params: Any, indices: Any, policy: str | None, batch_dims: int | None, name: str | None) -> Any:
    if batch_dims or policy not in (None, "", "DEFAULT", "ERROR"):
        raise ValueError("gather_nd: batch_dims and bad_indices_policy cannot be used with ragged tensors")
    params, indices = operand(params), _indices(indices)
    if type(indices) is RaggedTensor:
        if rows.rank_of(indices.flat_values) < 2:
            raise ValueError("gather_nd: the last axis of indices must not be ragged")
        return wrap_like(levels_of(indices), ops.GatherNd(params, indices.flat_values))
    rank = rows.rank_of(indices)
    depth = indices._dims[-1] if rank else None
    if depth is None or depth > rows.rank_of(params):
        raise InvalidShapeError(None, None, f"gather_nd: shape {indices.shape} cannot index shape {params.shape}")
    if depth == 0:
        return _take(expand_dims(params, 0), ops.Sum(indices, -1))
    located, *columns = ops.Unpack(indices, depth, -1)
    for column in columns:
        params = rows.as_ragged(params, int64)
        located, params = ops.RaggedLocate(params._splits, located, column), params._values
    return _take(params, located)


def _masked(data: Any, mask: Any) -> Any:
    if type(mask) is Tensor and rows.rank_of(mask) == 1:
        if type(data) is Tensor:
            return ops.BooleanMask(data, mask, None)
        return _take(data, ops.BooleanMask(rows.numbers(rows.row_count(data)), mask, None))
    data, mask = rows.matched(data, mask)
    splits, inner = data._splits, mask._values
    if type(inner) is Tensor and rows.rank_of(inner) == 1:
        splits = ops.RaggedSplitsOfMask(inner, splits)
        if type(data._values) is Tensor:
            return wrap(ops.BooleanMask(data._values, inner, None), splits)
    return wrap(_masked(data._values, inner), splits)


def keep_within_rows(data: Any, mask: Any) -> Any:
    """`ragged.boolean_mask`."""
    mask = operand(mask, bool_dtype)
    if mask.dtype is not bool_dtype:
        raise TypeError(f"boolean_mask: the mask must be bool, not {mask.dtype.name}")
    return _masked(operand(data), mask)


@handlers.register("BooleanMask")
def _boolean_mask(data: Any, mask: Any, axis: Any, name: str | None) -> Any:
    data, mask = operand(data), ops.Cast(operand(mask), bool_dtype)
    axis, rank = rows.axis_of(data, 0 if axis is None else axis), rows.rank_of(mask)
    if axis > 1:
        data = rows.as_ragged(data, rows.splits_dtype_of(mask))
        return wrap(ops.BooleanMask(data._values, mask, axis - 1), data._splits, data._length)
    kept = _masked(data, _for_each_row(mask, data) if axis else mask)
    return merge_dims(kept, axis, axis + rank - 1) if rank > 1 else kept


def stack_partitions(data: Any, partitions: Any, count: Any) -> RaggedTensor:
    """`ragged.stack_dynamic_partitions`."""
    data, partitions = operand(data), _indices(partitions)
    dtype = rows.splits_dtype_of(data, partitions)
    if rows.rank_of(partitions) == 0:
        data, partitions = expand_dims(data, 0), expand_dims(partitions, 0)
    while rows.rank_of(partitions) > 1:
        data, partitions = (each._values for each in rows.matched(data, partitions))
    size, given = rows.row_count(data), rows.row_count(partitions)
    rows.require(size == given, "data has", size, "rows, but partitions has", given)
    splits, order = ops.RaggedGroupIds(partitions, count)
    return wrap(_take(data, order), ops.Cast(splits, dtype))


@handlers.register("DynamicPartition")
def _dynamic_partition(data: Any, partitions: Any, count: int, name: str | None) -> list[Any]:
    stacked = stack_partitions(data, partitions, count)
    return [stacked[row] for row in range(count)]
