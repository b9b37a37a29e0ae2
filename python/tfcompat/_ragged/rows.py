"""What the ragged functions are made of: operations on the rows of a tensor that may be ragged or dense.

A *size* is an int where it is known, and otherwise an int64 scalar.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat import _checks
from tfcompat._core import Tensor, convert, ops, static_value
from tfcompat._dtypes import DType, as_dtype, int32, int64
from tfcompat._ragged.tensor import RaggedTensor, operand, wrap
from tfcompat._typing import DTypeLike
from tfcompat.errors import InvalidDataTypeError, InvalidShapeError, ShapeMismatchError

_ONLY_INTS = frozenset([int])


def require(condition: Any, message: str, *sizes: Any) -> None:
    """Checks a bool now, or a tensor when it is computed. The message goes on with the sizes."""
    if type(condition) is Tensor and condition._is_symbolic:
        _checks.require(condition, message, *sizes)
    elif not condition:
        raise ShapeMismatchError(None, None, " ".join(map(format, (message, *sizes))))


def splits_dtype(dtype: DTypeLike) -> DType:
    """int32 or int64."""
    if dtype is not int64 and (dtype := as_dtype(dtype)) not in (int32, int64):
        raise InvalidDataTypeError(None, None, f"a row partition must be int32 or int64, not {dtype.name}")
    return dtype


def as_size(value: Any) -> Any:
    """A size from any scalar integer."""
    if type(value) is int:
        return value
    tensor = convert(value)
    if not tensor.dtype.is_integer or tensor.ndim:
        raise InvalidDataTypeError(None, None, f"expected a scalar integer, not {value!r}")
    known = static_value(tensor)
    return ops.Cast(tensor, int64) if known is None else int(known)


def as_index(size: Any, dtype: DTypeLike) -> Tensor:
    """A size as a tensor."""
    return convert(size, dtype) if type(size) is int else ops.Cast(size, dtype)


def is_known_as(size: Any, number: Any) -> bool:
    """Whether two sizes are known to be equal."""
    return size is number or (type(size) is type(number) is int and size == number)


def size_along(x: Tensor, axis: int) -> Any:
    """The size of an axis of a dense tensor."""
    dims = x._dims
    if dims is not None and axis >= len(dims):
        raise InvalidShapeError(None, None, f"a tensor of shape {dims} has no axis {axis}")
    return ops.Shape(x, int64)[axis] if dims is None or dims[axis] is None else dims[axis]


def row_count(x: Any) -> Any:
    """The size of the first axis."""
    return size_along(x, 0) if type(x) is Tensor else size_along(x._splits, 0) - 1


def rank_of(x: Any) -> int:
    """The rank, which has to be known."""
    depth = 0
    while type(x) is RaggedTensor:
        x, depth = x._values, depth + 1
    if x.ndim is None:
        raise ValueError("this needs the rank of each tensor that meets a RaggedTensor; use ensure_shape")
    return depth + x.ndim


def depth_of(x: Any) -> int:
    """The ragged rank, which is 0 for a dense tensor."""
    return 0 if type(x) is Tensor else x.ragged_rank


def known_ints(value: Any, what: str) -> list[int]:
    """The entries of an integer or a vector of them, which tracing has to know."""
    if type(value) is int:
        return [value]
    if type(value) in (list, tuple) and _ONLY_INTS.issuperset(map(type, value)):
        return list(value)
    known = static_value(convert(value, None, int64))
    if known is None:
        raise ValueError(f"{what} must be known while tracing, since the input is ragged")
    return [operator.index(each) for each in known.flat]


def axis_of(x: Any, axis: Any, added: int = 0) -> int:
    """An axis, counted from the start, of `x` with some axes added."""
    if type(axis) is not int:
        (axis,) = known_ints(axis, "axis")
    if axis == 0 or (axis == 1 and type(x) is RaggedTensor) or 0 <= axis <= depth_of(x):
        return axis
    rank = rank_of(x) + added
    if not -rank <= axis < rank:
        raise InvalidShapeError(None, None, f"axis {axis} is out of range for shape {x.shape}")
    return axis % rank


def operands(values: Sequence[Any]) -> list[Any]:
    """Tensors, ragged or not. Other values take the dtype of the first that is one, if they can."""
    for each in values:
        if type(each) is RaggedTensor or type(each) is Tensor:
            dtype = each.dtype
            return [operand(value, dtype) for value in values]
    return [convert(value) for value in values]


def reshape_leading(x: Tensor, replaced: int, sizes: Sequence[Any]) -> Tensor:
    """Gives a dense tensor other axes in place of its first few."""
    dims = x._dims
    if dims is not None and None not in dims[replaced:]:
        return ops.Reshape(x, convert([*sizes, *dims[replaced:]], int64))
    return ops.Reshape(x, ops.ConcatV2([convert(sizes, int64), ops.Shape(x, int64)[replaced:]], 0))


def numbers(count: Any, dtype: DType = int64) -> Tensor:
    """0, 1, ... up to a size."""
    return ops.Range(0, as_index(count, dtype), 1)


def uniform_splits(count: Any, length: Any, dtype: DType) -> Tensor:
    """The splits of `count` rows of one length."""
    return numbers(count + 1, dtype) * as_index(length, dtype)


def longest_row(values: Any, splits: Tensor) -> Tensor:
    """The length of the longest row. This also checks the splits against the values."""
    return ops.RaggedLongestRow(values if type(values) is Tensor else values._splits[1:], splits)


def row_ids(splits: Tensor) -> Tensor:
    """The row of each value."""
    return ops.RaggedSpread(numbers(size_along(splits, 0) - 1, splits.dtype), splits)


def positions(splits: Tensor) -> Tensor:
    """The position of each value in its row."""
    return ops.RaggedRange(0, splits[1:] - splits[:-1], 1)[1]


def as_ragged(x: Any, dtype: DType, depth: int = 1) -> Any:
    """The same tensor with a ragged rank of at least `depth`. Axes that gain splits stay uniform."""
    if type(x) is Tensor and depth:
        count, length = size_along(x, 0), size_along(x, 1)
        x = wrap(reshape_leading(x, 2, [count * length]), uniform_splits(count, length, dtype), length)
    return wrap(as_ragged(x._values, dtype, depth - 1), x._splits, x._length) if depth > 1 else x


def splits_dtype_of(*values: Any) -> DType:
    """That of the first ragged one."""
    for each in values:
        if type(each) is RaggedTensor:
            return each._splits.dtype
    return int64


def match_rows(x: RaggedTensor, y: RaggedTensor) -> None:
    """Checks that the rows of both have the same lengths."""
    if x._splits is not y._splits:
        ops.RaggedAssertSameSplits(x._splits, y._splits)


def matched(x: Any, y: Any) -> tuple[RaggedTensor, RaggedTensor]:
    """Both as ragged tensors, whose rows have the same lengths."""
    if type(x) is Tensor or type(y) is Tensor:
        dtype = splits_dtype_of(x, y)
        x, y = as_ragged(x, dtype), as_ragged(y, dtype)
    match_rows(x, y)
    return x, y


def loosened(x: Any) -> Any:
    """The same tensor without the promise that any axis with splits is uniform, as TensorFlow returns many."""
    return x if type(x) is Tensor else wrap(loosened(x._values), x._splits)


def rearranged(op: Callable[..., Any], x: RaggedTensor, *arguments: Any) -> tuple[Any, Tensor]:
    """The values and splits from an op that moves values. Ragged ones follow where it moves their numbers."""
    values = x._values
    if type(values) is Tensor:
        return op(values, x._splits, *arguments)
    origins, splits = op(numbers(row_count(values)), x._splits, *arguments)
    return take_rows(values, origins), splits


def take_rows(x: Any, indices: Tensor) -> Any:
    """The rows that a vector lists."""
    if type(x) is Tensor:
        return ops.GatherV2(x, indices, 0)
    values, splits = rearranged(ops.RaggedTakeRows, x, indices)
    return wrap(values, splits, x._length)


def spread(x: Any, splits: Tensor) -> Any:
    """Repeats row `i` of `x` once for each value of row `i` of the splits."""
    return ops.RaggedSpread(x, splits) if type(x) is Tensor else take_rows(x, row_ids(splits))


def map_flat(op: Callable[..., Any], x: RaggedTensor, *arguments: Any) -> RaggedTensor:
    """Applies an op that keeps the size of the first axis to the flat values."""
    values = x._values
    values = op(values, *arguments) if type(values) is Tensor else map_flat(op, values, *arguments)
    return wrap(values, x._splits, x._length)


def coordinates_along(x: RaggedTensor, axis: int) -> Tensor:
    """For each flat value, its index along an axis up to the ragged rank."""
    nested = x.nested_row_splits
    indices = ops.Cast(positions(nested[axis - 1]), int64) if axis else numbers(row_count(x))
    for splits in nested[axis:]:
        indices = ops.RaggedSpread(indices, splits)
    return indices
