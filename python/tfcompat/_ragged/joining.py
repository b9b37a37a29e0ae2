"""Joining and repeating ragged tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int64
from tfcompat._ragged import rows
from tfcompat._ragged.tensor import RaggedTensor, handlers, wrap
from tfcompat.errors import InvalidDataTypeError, InvalidShapeError, ShapeMismatchError

_ONCE = (1, 1)


def _alike(values: Sequence[Any], least_depth: int = 0) -> list[Any]:
    """Tensors of one rank, ragged rank and dtype of splits."""
    for x in values:
        if type(x) is not RaggedTensor or type(x._values) is not Tensor or x._splits.dtype is not int64:
            break
    else:
        return list(values)
    parts = rows.operands(values)
    dtype = rows.splits_dtype_of(*parts)
    if len({len(dims) for part in parts if (dims := part._dims) is not None}) > 1:
        raise ShapeMismatchError(None, None, f"shapes {[part._dims for part in parts]} differ in rank")
    if any(type(part) is RaggedTensor and part._splits.dtype is not dtype for part in parts):
        raise InvalidDataTypeError(None, None, "int32 and int64 row splits cannot be mixed; use with_row_splits_dtype")
    depth = max(least_depth, *map(rows.depth_of, parts))
    return [rows.as_ragged(part, dtype, depth) for part in parts]


def _matching_values(parts: list[RaggedTensor]) -> list[Any]:
    for part in parts:
        rows.match_rows(parts[0], part)
    return [part._values for part in parts]


def _join_rows(parts: list[RaggedTensor], multiples: Any) -> RaggedTensor:
    if type(parts[0]._values) is Tensor:
        return wrap(*ops.RaggedJoinRows([each for part in parts for each in (part._values, part._splits)], multiples))
    inputs: list[Tensor] = []
    start = convert(0, int64)
    for part in parts:
        end = start + rows.row_count(part._values)
        inputs += ops.Range(start, end, 1), part._splits
        start = end
    origins, splits = ops.RaggedJoinRows(inputs, multiples)
    return wrap(rows.take_rows(_concat([part._values for part in parts], 0), origins), splits)


def _concat(parts: list[Any], axis: int) -> Any:
    if type(parts[0]) is Tensor:
        return ops.ConcatV2(parts, axis)
    if axis == 1:
        return _join_rows(parts, _ONCE)
    if axis > 1:
        return wrap(_concat(_matching_values(parts), axis - 1), parts[0]._splits)
    if len(parts) == 1:
        return rows.loosened(parts[0])
    return wrap(_concat([part._values for part in parts], 0), ops.RaggedChainSplits([part._splits for part in parts]))


@handlers.register("ConcatV2")
def concat(values: Sequence[Any], axis: Any, name: str | None = None) -> Any:
    """`concat`."""
    parts = _alike(values)
    return _concat(parts, rows.axis_of(parts[0], axis))


def _stack(parts: list[Any], axis: int) -> Any:
    if axis == 0:
        counts = convert([rows.row_count(part) for part in parts], rows.splits_dtype_of(parts[0]))
        return wrap(_concat(parts, 0), ops.RaggedSplitsOfLengths(counts))
    if type(parts[0]) is Tensor:
        return ops.Pack(parts, axis)
    if axis > 1:
        return wrap(_stack(_matching_values(parts), axis - 1), parts[0]._splits)
    dtype, count = parts[0]._splits.dtype, len(parts)
    joined = _join_rows(parts, _ONCE)._values
    lengths = ops.Reshape(ops.Pack([part.row_lengths() for part in parts], 1), (-1,))
    splits = rows.uniform_splits(rows.row_count(parts[0]), count, dtype)
    return wrap(wrap(joined, ops.RaggedSplitsOfLengths(lengths)), splits)


@handlers.register("Pack")
def stack(values: Sequence[Any], axis: int | None, name: str | None = None) -> Any:
    """`ragged.stack`."""
    if not values:
        raise ValueError("stack: there must be at least one tensor")
    parts = _alike(values)
    axis = rows.axis_of(parts[0], axis or 0, 1)
    if type(parts[0]) is Tensor:
        rank = rows.rank_of(parts[0])
        # As in TensorFlow, tensors of one shape stay dense if they are stacked at one of the last two axes.
        if rank == 0 or (axis >= max(rank - 1, 1) and all(parts[0].shape.is_compatible_with(x.shape) for x in parts)):
            return ops.Pack(parts, axis)
        parts = _alike(parts, rank - 1)
    return _stack(parts, axis)


def _tile(x: Any, multiples: Sequence[Any]) -> Any:
    if type(x) is Tensor:
        return ops.Tile(x, convert(multiples, int64))
    outer, inner, *rest = multiples
    if rest and not all(rows.is_known_as(each, 1) for each in rest):
        x = wrap(_tile(x._values, [1, *rest]), x._splits)
    return _join_rows([x], (outer, inner))


@handlers.register("Tile")
def tile(x: RaggedTensor, multiples: Any, name: str | None = None) -> RaggedTensor:
    """`tile`."""
    rank = rows.rank_of(x) if x.flat_values.ndim else convert(multiples).shape[0] or rows.rank_of(x)
    if type(multiples) not in (list, tuple) or len(multiples) != rank or set(map(type, multiples)) != {int}:
        vector = convert(multiples)
        if not vector.dtype.is_integer:
            raise InvalidDataTypeError(None, None, f"tile: multiples must be integers, not {vector.dtype.name}")
        if not vector.shape.is_compatible_with([rank]):
            raise InvalidShapeError(
                None, None, f"tile: shape {x.shape} needs {rank} multiples, not shape {vector.shape}"
            )
        multiples = [rows.as_size(each) for each in ops.Unpack(vector, rank)]
    return _tile(x, multiples)
