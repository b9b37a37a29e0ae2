"""Ragged tensors from values and a description of their rows."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import Any

from tfcompat import nest
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import DType, float32, float64, int32, int64
from tfcompat._ragged import rows
from tfcompat._ragged.tensor import RaggedTensor, levels_of, operand, wrap
from tfcompat.errors import InvalidDataTypeError, ShapeMismatchError


def index_tensor(value: Any, default: DType = int64) -> Tensor:
    """An int32 or int64 tensor. Only tensors and int32 arrays keep a dtype of their own."""
    if type(value) is not Tensor:
        dtype = getattr(value, "dtype", None)
        keeps_dtype = dtype is not None and (dtype == "int32" or getattr(dtype, "kind", "i") not in "iu")
        value = convert(value, None, None if keeps_dtype else default)
    rows.splits_dtype(value.dtype)
    return value


def _partition(values: Any, partition: Any) -> Tensor:
    if type(values) is not RaggedTensor:
        return partition if type(partition) is Tensor and partition.dtype is int64 else index_tensor(partition)
    dtype = values._splits.dtype
    partition = index_tensor(partition, dtype)
    if partition.dtype is not dtype:
        message = f"an {partition.dtype.name} partition cannot go with values whose row splits are {dtype.name}"
        raise InvalidDataTypeError(None, None, message)
    return partition


def _checked(values: Any, splits: Tensor, length: Any = None, check: Any = ops.RaggedLongestRow) -> RaggedTensor:
    if type(values) is Tensor:
        check(values, splits)
    else:
        rows.longest_row(values := operand(values), splits)
    return wrap(values, splits, length)


def from_splits(values: Any, splits: Any) -> RaggedTensor:
    """`RaggedTensor.from_row_splits`."""
    return _checked(values, _partition(values, splits))


def from_lengths(values: Any, lengths: Any) -> RaggedTensor:
    """`RaggedTensor.from_row_lengths`."""
    lengths = _partition(values, lengths)
    ragged = _checked(values, ops.RaggedSplitsOfLengths(lengths), None, ops.RaggedCountValues)
    ragged._row_lengths = lengths
    return ragged


def from_starts(values: Any, starts: Any) -> RaggedTensor:
    """`RaggedTensor.from_row_starts`."""
    values, starts = operand(values), _partition(values, starts)
    return _checked(values, ops.ConcatV2([starts, convert([rows.row_count(values)], starts.dtype)], 0))


def from_limits(values: Any, limits: Any) -> RaggedTensor:
    """`RaggedTensor.from_row_limits`."""
    return _checked(values, ops.ConcatV2([[0], _partition(values, limits)], 0))


def from_ids(values: Any, ids: Any, count: Any) -> RaggedTensor:
    """`RaggedTensor.from_value_rowids`."""
    return _checked(values, ops.RaggedSplitsOfIds(_partition(values, ids), count), None, ops.RaggedCountValues)


def from_uniform_length(values: Any, length: Any, count: Any) -> RaggedTensor:
    """`RaggedTensor.from_uniform_row_length`."""
    values, dtype, length = operand(values), _partition(values, length).dtype, rows.as_size(length)
    rows.require(length >= 0, "from_uniform_row_length: the length cannot be", length)
    count = rows.row_count(values) // (length + _is_zero(length)) if count is None else rows.as_size(count)
    return _checked(values, rows.uniform_splits(count, length, dtype), length)


def _is_zero(size: Any) -> Any:
    return size == 0 if type(size) is int else ops.Cast(size == 0, int64)


def from_nested(build: Callable[..., RaggedTensor], values: Any, *nested: Any) -> Any:
    """Applies `build` with the last entry of each list, and so on outwards."""
    if any(type(each) is Tensor for each in nested):
        raise TypeError("nested partitions must be a list with one for each axis, not a tensor")
    values = operand(values)
    for arguments in list(zip(*nested, strict=True))[::-1]:
        values = build(values, *arguments)
    return values


def with_values(x: RaggedTensor, values: Any) -> RaggedTensor:
    """`RaggedTensor.with_values`."""
    values = operand(values)
    if type(values) is RaggedTensor:
        _partition(values, x._splits)
    count, expected = rows.row_count(values), rows.row_count(x._values)
    if not rows.is_known_as(count, expected):
        rows.require(count == expected, "the number of values must stay as it is:", expected, "became", count)
    return wrap(values, x._splits, x._length)


def lengths_along(x: Any, axis: Any) -> Any:
    """`RaggedTensor.row_lengths`."""
    axis, dtype = rows.axis_of(x, axis), x._splits.dtype
    if axis < 2:
        return x.row_lengths() if axis else x.nrows()
    if type(x._values) is RaggedTensor:
        return wrap(lengths_along(x._values, axis - 1), x._splits, x._length)
    shape = ops.Shape(x._values, dtype)
    return wrap(ops.Fill(shape[: axis - 1], shape[axis - 1]), x._splits, x._length)


def ids_of_splits(splits: Any, dtype: Any) -> Tensor:
    """`ragged.row_splits_to_segment_ids`."""
    ids = rows.row_ids(index_tensor(splits))
    return ids if dtype is None else ops.Cast(ids, dtype)


def splits_of_ids(ids: Any, count: Any, dtype: Any) -> Tensor:
    """`ragged.segment_ids_to_row_splits`."""
    if dtype is None:
        dtype = next((each.dtype for each in (ids, count) if type(each) is Tensor), int64)
    least, most = (0, int64.max) if count is None else (count, count)
    return ops.RaggedSplitsOfLengths(ops.CountValues(index_tensor(ids), least, most, None, dtype))


_RANGE_DTYPES = [int32, int64, float32, float64]
_WIDEST = {dtypes: max(dtypes, key=_RANGE_DTYPES.index) for dtypes in product(_RANGE_DTYPES, repeat=3)}


def ranges(starts: Any, limits: Any, deltas: Any, dtype: Any, splits_dtype: Any) -> RaggedTensor:
    """`ragged.range`."""
    starts, limits, deltas = convert(starts, dtype), convert(limits, dtype), convert(deltas, dtype)
    if not starts.dtype is limits.dtype is deltas.dtype and (
        widest := _WIDEST.get((starts.dtype, limits.dtype, deltas.dtype))
    ):
        starts, limits, deltas = ops.Cast(starts, widest), ops.Cast(limits, widest), ops.Cast(deltas, widest)
    splits, values = ops.RaggedRange(starts, limits, deltas, splits_dtype)
    return wrap(values, splits)


def map_flat_values(op: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """`ragged.map_flat_values`."""
    found: list[RaggedTensor] = []

    def flat(value: Any) -> Any:
        if type(value) is RaggedTensor:
            found.append(value)
            return value.flat_values
        # Containers without ragged tensors are passed on as they are.
        if nest.is_nested(value) and RaggedTensor in map(type, nest.flatten(value)):
            return nest.map_structure(flat, value)
        return value

    args, kwargs = list(map(flat, args)), {key: flat(value) for key, value in kwargs.items()}
    if not found:
        return op(*args, **kwargs)
    for other in found[1:]:
        if other.ragged_rank != found[0].ragged_rank:
            raise ShapeMismatchError(None, None, f"shapes {found[0].shape} and {other.shape} differ in ragged rank")
        for pair in zip(levels_of(found[0]), levels_of(other), strict=True):
            rows.match_rows(*pair)
    return found[0].with_flat_values(op(*args, **kwargs))
