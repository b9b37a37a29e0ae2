"""`ragged[...]`."""

from __future__ import annotations

from typing import Any

from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int64
from tfcompat._ragged import rows
from tfcompat._ragged.reshaping import expand_dims
from tfcompat._ragged.tensor import RaggedTensor, handlers, wrap
from tfcompat.errors import InvalidIndexerError

_ALL, _BACKWARDS = slice(None), slice(None, None, -1)
_LARGEST = 2**63 - 1


def _is_everything(key: slice) -> bool:
    return key.start is None and key.stop is None and (key.step is None or rows.is_known_as(key.step, 1))


def _position(key: Any, count: Any) -> Any:
    """An index counted from the start, and checked."""
    index = rows.as_size(key)
    if type(index) is type(count) is int:
        if not -count <= index < count:
            raise InvalidIndexerError(None, None, f"index {index} is out of range for a ragged tensor's {count} rows")
        return index % count
    rows.require((index < count) & (index >= -count), "index", index, "is out of range for size", count)
    return index % count


def row_range(x: Any, start: Any, stop: Any) -> Any:
    """Rows `start` to `stop`, neither of them negative, without a copy of the values. Only `stop` may be too large."""
    if type(x) is Tensor:
        return x[start:stop]
    splits = x._splits[start : stop + 1]
    first = splits[0]
    return wrap(row_range(x._values, first, splits[-1]), splits - first, x._length)


def _slice_rows(x: RaggedTensor, key: slice) -> RaggedTensor:
    if _is_everything(key):
        return x
    count = rows.row_count(x)
    if key.step is None and type(count) is int and Tensor not in (type(key.start), type(key.stop)):
        start, stop, _ = key.indices(count)
        return row_range(x, start, stop if stop > start else start)
    return rows.take_rows(x, rows.numbers(count)[key])


def _bound(value: Any, default: int) -> Any:
    if value is None:
        return default
    if type(value) is not int:
        return rows.as_size(value)
    return value if -_LARGEST <= value <= _LARGEST else max(-_LARGEST, min(value, _LARGEST))


def _slice_each_row(x: RaggedTensor, key: slice) -> RaggedTensor:
    if _is_everything(key):
        return x
    bounds = [_bound(key.start, 0), _bound(key.stop, 0), _bound(key.step, 1)]
    values, splits = rows.rearranged(ops.RaggedSliceRows, x, bounds, key.start is None, key.stop is None)
    if x._length is None:
        return wrap(values, splits)
    if all(type(each) is int for each in (x._length, *bounds)):
        return wrap(values, splits, len(range(x._length)[key]))
    return wrap(values, splits, rows.row_count(rows.numbers(x._length)[key]))


def _within_rows(x: Any, keys: tuple[Any, ...]) -> Any:
    """`x[:, *keys]`."""
    if not keys:
        return x
    if type(x) is Tensor:
        return x[(_ALL, *keys)]
    key, rest = keys[0], keys[1:]
    if key is None:
        return expand_dims(_within_rows(x, rest), 1)
    if type(key) is slice:
        x = _slice_each_row(x, key)
        return wrap(_within_rows(x._values, rest), x._splits, x._length) if rest else x
    if x._length is None:
        raise ValueError(f"a ragged axis can be sliced but not indexed, since some row may have no entry {key}")
    return _within_rows(rows.take_rows(x._values, ops.Cast(x._splits[:-1], int64) + _position(key, x._length)), rest)


def _index(x: Any, keys: tuple[Any, ...]) -> Any:
    if not keys:
        return x
    if type(x) is Tensor:
        return x[keys]
    key, rest = keys[0], keys[1:]
    if key is None:
        return expand_dims(_index(x, rest), 0)
    if type(key) is slice:
        return _within_rows(_slice_rows(x, key), rest)
    row = _position(key, rows.row_count(x))
    return _index(row_range(x._values, x._splits[row], x._splits[row + 1]), rest)


def get_item(x: RaggedTensor, key: Any) -> Any:
    """`x[key]`."""
    if type(key) is slice:
        return _slice_rows(x, key)
    if type(key) is not tuple and type(key) is not list:
        return x if key is Ellipsis else _index(x, (key,))
    keys = tuple(key)
    for at, each in enumerate(keys):
        if each is Ellipsis:
            skipped = rows.rank_of(x) - sum(other is not None for other in keys) + 1
            if skipped < 0 or any(other is Ellipsis for other in keys[at + 1 :]):
                raise InvalidIndexerError(None, None, f"shape {x.shape} cannot be indexed with {key}")
            return _index(x, keys[:at] + (_ALL,) * skipped + keys[at + 1 :])
    return _index(x, keys)


def _reversed(x: RaggedTensor, axes: set[int]) -> RaggedTensor:
    if 0 in axes:
        x = _slice_rows(x, _BACKWARDS)
    if 1 in axes:
        x = wrap(*rows.rearranged(ops.RaggedSliceRows, x, (0, 0, -1), True, True), x._length)
    if axes <= {0, 1}:
        return x
    return wrap(ops.ReverseV2(x._values, [axis - 1 for axis in axes if axis > 1]), x._splits, x._length)


@handlers.register("ReverseV2")
def _reverse(x: RaggedTensor, axis: Any, name: str | None) -> RaggedTensor:
    return _reversed(x, {rows.axis_of(x, each) for each in rows.known_ints(axis, "axis")})


def _size_to_split(x: Any, axis: int) -> Any:
    while axis > 1 and type(x) is RaggedTensor:
        x, axis = x._values, axis - 1
    if type(x) is Tensor:
        return rows.size_along(x, axis)
    if axis and x._length is None:
        raise ValueError("split: a ragged axis cannot be split")
    return x._length if axis else rows.row_count(x)


def _parts(x: RaggedTensor, axis: int, sizes: list[Any], total: Any) -> list[RaggedTensor]:
    parts, start = [], 0
    for size in sizes:
        parts.append(_index(x, (*[_ALL] * axis, slice(start, start + size))))
        start = start + size
    rows.require(start == total, "split: the parts add up to", start, "and not to", total)
    return parts


@handlers.register("Split")
def _split_evenly(axis: Any, x: RaggedTensor, count: int, name: str | None) -> list[RaggedTensor]:
    rows.require(count > 0, "split: the number of parts cannot be", count)
    axis = rows.axis_of(x, axis)
    if count == 1:
        return [x]
    total = _size_to_split(x, axis)
    return _parts(x, axis, [total // count] * count, total)


@handlers.register("SplitV")
def _split(x: RaggedTensor, sizes: Any, axis: Any, count: int, name: str | None) -> list[RaggedTensor]:
    axis = rows.axis_of(x, axis)
    total, sizes = _size_to_split(x, axis), ops.Cast(sizes, int64)
    sizes = ops.SelectV2(sizes == -1, convert(total, int64) - ops.Sum(sizes, None) - 1, sizes)
    rows.require(ops.All(sizes >= 0, None), "split: the sizes cannot be", sizes)
    return _parts(x, axis, [rows.as_size(size) for size in ops.Unpack(sizes, count)], total)
