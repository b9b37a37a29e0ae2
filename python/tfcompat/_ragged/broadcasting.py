"""Elementwise ops on ragged tensors: the operands are broadcast until only their flat values differ."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tfcompat import _core
from tfcompat._core import Tensor, ops
from tfcompat._dtypes import int64
from tfcompat._ragged import rows
from tfcompat._ragged.reshaping import expand_dims
from tfcompat._ragged.tensor import RaggedTensor, handlers, operand, wrap, wrap_like
from tfcompat.errors import ShapeMismatchError

_SCALARS = frozenset((bool, int, float, complex, str, bytes))


def _rank(x: Any) -> int:
    return 0 if type(x) in _SCALARS else rows.rank_of(x)


def _common_size(sizes: list[Any]) -> Any:
    common = 1
    for size in sizes:
        if rows.is_known_as(common, 1):
            common = size
        elif not rows.is_known_as(size, common) and not rows.is_known_as(size, 1):
            rows.require((size == common) | (size == 1) | (common == 1), "cannot broadcast sizes", size, "and", common)
            if type(common) is not int:
                common = size if type(size) is int else ops.SelectV2(common == 1, size, common)
    return common


def _step(size: Any) -> Any:
    """0 along an axis that is broadcast, and else 1."""
    return int(size != 1) if type(size) is int else ops.Cast(size != 1, int64)


def _with_equal_rows(operands: list[Any], rank: int) -> list[Any]:
    """Dense operands that are the same for every row lose that axis, and all others get equally many rows."""
    counts: dict[int, Any] = {}
    keys = []
    for at, x in enumerate(operands):
        while type(x) is RaggedTensor and rows.rank_of(x) < rank:
            x = expand_dims(x, 0)
        while type(x) is Tensor and x._dims[:1] == (1,):
            x = ops.Squeeze(x, 0)
        operands[at] = x
        keys.append(id(x._splits if type(x) is RaggedTensor else x))
        if keys[-1] not in counts and _rank(x) == rank:
            counts[keys[-1]] = rows.row_count(x)
    common = _common_size(list(counts.values()))
    for at, key in enumerate(keys):
        if key in counts and not rows.is_known_as(counts[key], common):
            operands[at] = rows.take_rows(operands[at], rows.numbers(common) * _step(counts[key]))
    return operands


def _row_length(x: Any, rank: int) -> Any:
    """The size of the second of `rank` axes, or None if it is ragged."""
    if type(x) is RaggedTensor:
        return x._length
    lacking = rank - _rank(x)
    return 1 if lacking > 1 else rows.size_along(x, 1 - lacking)


def _values_under(level: RaggedTensor, x: Any, length: Any, rank: int) -> Any:
    """`x` with its first two axes merged, and a row for each value of `level`."""
    lacking, splits = rank - _rank(x), level._splits
    if lacking > 1:
        return x
    if length is None:
        rows.match_rows(level, x)
        return x._values
    if type(x) is RaggedTensor:
        x = x._values
    elif not lacking:
        x = rows.reshape_leading(x, 2, [rows.size_along(x, 0) * length])
    if not lacking and rows.is_known_as(length, level._length):
        return x
    if rows.is_known_as(length, 1):
        return ops.Squeeze(x, 0) if lacking else rows.spread(x, splits)
    if level._length is None:
        uniform = rows.uniform_splits(rows.row_count(level), length, splits.dtype)
        ops.RaggedAssertSameSplits(splits, ops.SelectV2(length == 1, splits, uniform))
    indices = ops.Cast(rows.positions(splits), int64) * _step(length)
    return rows.take_rows(x, indices if lacking else indices + ops.Cast(rows.row_ids(splits), int64) * length)


def broadcast(operands: list[Any]) -> tuple[list[RaggedTensor], list[Any]]:
    """The partitions of the result, and dense operands that broadcast to its flat values."""
    rank, levels = max(map(_rank, operands)), []
    operands = _with_equal_rows(operands, rank)
    while ragged := [x for x in operands if type(x) is RaggedTensor]:
        lengths = [_row_length(x, rank) for x in operands]
        level = next((x for x in ragged if x._length is None), ragged[0])
        if level._length is not None and not rows.is_known_as(length := _common_size(lengths), level._length):
            level = wrap(None, rows.uniform_splits(rows.row_count(level), length, level._splits.dtype), length)
        operands = [_values_under(level, x, length, rank) for x, length in zip(operands, lengths, strict=True)]
        levels.append(level)
        rank -= 1
    return levels, operands


def _converted(values: Sequence[Any]) -> list[Any]:
    """Python scalars stay, for the op to give them a dtype."""
    hint = next((x.dtype for x in values if type(x) is RaggedTensor or type(x) is Tensor), None)
    return [x if type(x) in _SCALARS else operand(x, hint) for x in values]


def _apply(op: Callable[..., Any], operands: list[Any], rest: Sequence[Any]) -> RaggedTensor:
    levels, flat = broadcast(operands)
    return wrap_like(levels, op(*flat, *rest))


def _beside_values(x: RaggedTensor, other: Any) -> Any:
    """What the values of `x` meet, if `other` is a scalar or has one item for each row. Otherwise None."""
    if type(other) in _SCALARS:
        return other
    dims: Any = other._dims if type(other) is Tensor else None
    if dims == ():
        return other
    is_column = dims and dims[1:2] == (1,) and type(x._values) is Tensor and x._values.ndim == len(dims) - 1
    if is_column and dims[0] is not None and x._splits._dims == (dims[0] + 1,):
        return ops.RaggedSpread(ops.Squeeze(other, 1), x._splits)
    return None


def _binary(op: Callable[..., Any], x: Any, y: Any, *rest: Any) -> RaggedTensor:
    if type(x) is type(y):
        mine, theirs, splits = x._values, y._values, x._splits
        if x._length is y._length is None and type(mine) is type(theirs) is Tensor and mine.ndim == theirs.ndim:
            if splits is y._splits:
                return wrap(op(mine, theirs, *rest), splits)
            if splits._dims == y._splits._dims != (None,):
                rows.match_rows(x, y)
                return wrap(op(mine, theirs, *rest), splits)
    elif type(x) is RaggedTensor:
        if (flat := _beside_values(x, y)) is not None:
            return wrap(op(x._values, flat, *rest), x._splits, x._length)
    elif (flat := _beside_values(y, x)) is not None:
        return wrap(op(flat, y._values, *rest), y._splits, y._length)
    return _apply(op, _converted((x, y)), rest)


def _of_many(op: Callable[..., Any], count: int, *arguments: Any) -> RaggedTensor:
    return _apply(op, _converted(arguments[:count]), arguments[count:])


def _compare(op: Callable[..., Any], x: Any, y: Any, is_strict: bool | None, name: str | None) -> Any:
    try:
        return _binary(op, x, y, True, name)
    except ShapeMismatchError:
        if is_strict is not False:
            raise
    return op is ops.NotEqual


for _name, _count in _core.elementwise_ops().items():
    _op = getattr(ops, _name)
    if _count == 1:
        handlers[_name] = partial(rows.map_flat, _op)
    else:
        handlers[_name] = partial(_binary, _op) if _count == 2 else partial(_of_many, _op, _count)

for _name in ("Equal", "NotEqual"):
    handlers[_name] = partial(_compare, getattr(ops, _name))


@handlers.register("SelectV2")
def _select(condition: Any, x: Any, y: Any, name: str | None) -> RaggedTensor:
    return _apply(ops.SelectV2, [operand(condition), *_converted((x, y))], (name,))


@handlers.register("AddN")
def _add_n(terms: Sequence[Any], name: str | None) -> RaggedTensor:
    first, *others = rows.operands(terms)
    first = rows.as_ragged(first, rows.splits_dtype_of(*others))
    values = [first._values, *(rows.matched(first, term)[1]._values for term in others)]
    return wrap(ops.AddN(values, name), first._splits, first._length)
