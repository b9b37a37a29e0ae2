"""Between ragged tensors and padded or sparse ones."""

from __future__ import annotations

from typing import Any

from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int64
from tfcompat._ragged import rows
from tfcompat._ragged.indexing import row_range
from tfcompat._ragged.partitions import from_ids, index_tensor
from tfcompat._ragged.tensor import RaggedTensor, handlers, levels_of, wrap, wrap_like
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike
from tfcompat.errors import InvalidShapeError, ShapeMismatchError


def _width(level: RaggedTensor) -> Any:
    return ops.Cast(rows.longest_row(level._values, level._splits), int64) if level._length is None else level._length


def bounding_shape(x: RaggedTensor, axis: Any, dtype: DTypeLike) -> Tensor:
    """`RaggedTensor.bounding_shape`."""
    outer = convert([rows.row_count(x), *map(_width, levels_of(x))], int64)
    shape = ops.Cast(ops.ConcatV2([outer, ops.Shape(x.flat_values, int64)[1:]], 0), dtype)
    if axis is None:
        return shape
    return shape[axis] if type(axis) is int else ops.GatherV2(shape, axis, 0)


def _wanted_sizes(x: RaggedTensor, shape: Any) -> list[Any]:
    """A size for each axis, or None to leave it as it is."""
    rank = rows.rank_of(x)
    if not isinstance(shape, (list, tuple, TensorShape)):
        shape = ops.Unpack(convert(shape), rank)
    elif isinstance(shape, TensorShape) and shape.rank is None:
        return [None] * rank
    if len(shape) != rank:
        raise ShapeMismatchError(None, None, f"to_tensor: shape {x.shape} cannot become shape {shape}")
    sizes = [None if size is None else rows.as_size(size) for size in shape]
    for axis, size in enumerate(sizes):
        if type(size) is Tensor:
            sizes[axis] = ops.SelectV2(size < 0, bounding_shape(x, axis, int64), size)
        elif size is not None and size < 0:
            sizes[axis] = None
    return sizes


def _resized(x: RaggedTensor, sizes: list[Any], fill: Tensor) -> RaggedTensor:
    """Cuts every axis to its size, so that nothing is padded in vain, and pads those that have no splits."""
    count = sizes[0]
    if count is not None:
        x = row_range(x, 0, count)
        last = convert(rows.row_count(x), int64)
        x = wrap(x._values, ops.GatherV2(x._splits, ops.Minimum(rows.numbers(count + 1), last), 0))
    if any(size is not None for size in sizes[2:]) or type(x._values) is RaggedTensor:
        x = x[(slice(None), *(slice(size) for size in sizes[1:]))]
    values, inner = x.flat_values, [None, *sizes[x.ragged_rank + 1 :]]
    if any(size is not None for size in inner):
        ends = [0 if size is None else size - rows.size_along(values, axis) for axis, size in enumerate(inner)]
        values = ops.PadV2(values, convert([[0, end] for end in ends], int64), fill)
    return wrap_like(levels_of(x), values)


def _padded(x: Any, fill: Tensor, widths: list[Any]) -> Tensor:
    if type(x) is Tensor:
        return x
    return ops.RaggedPad(_padded(x._values, fill, widths[1:]), x._splits, fill, widths[0])


def to_tensor(x: RaggedTensor, default: Any, shape: Any) -> Tensor:
    """`RaggedTensor.to_tensor`."""
    dtype = x.dtype
    fill = ops.Zeros((), dtype) if default is None else convert(default, dtype)
    if fill.ndim != 0:
        values = x.flat_values
        is_given = to_tensor(wrap_like(levels_of(x), ops.OnesLikeAs(values, "bool")), None, shape)
        item_shape = ops.Shape(is_given, int64)[x.ragged_rank + 1 :]
        return ops.SelectV2(is_given, to_tensor(x, None, shape), ops.BroadcastTo(fill, item_shape))
    if shape is None:
        if type(x._values) is Tensor:
            return ops.RaggedPad(x._values, x._splits, fill, x._length)
        return _padded(x, fill, [level._length for level in levels_of(x)])
    sizes = _wanted_sizes(x, shape)
    widths = [_width(level) if size is None else size for level, size in zip(levels_of(x), sizes[1:], strict=False)]
    return _padded(_resized(x, sizes, fill), fill, widths)


def _unpadded_lengths(tensor: Tensor, padding: Any) -> Tensor:
    padding = convert(padding, tensor.dtype)
    is_kept = ops.NotEqual(tensor, ops.BroadcastTo(padding, ops.Shape(tensor, int64)[2:]))
    if tensor.ndim != 2:
        is_kept = ops.Any(is_kept, ops.Range(2, ops.Rank(tensor), 1))
    ends = ops.Range(1, ops.Shape(tensor)[1] + 1, 1)
    return ops.Maximum(ops.Max(ops.SelectV2(is_kept, ends, 0), 1), 0)


def _cut(x: Any, nested_lengths: Any, dtype: DTypeLike) -> Any:
    if not nested_lengths:
        return x
    lengths = nested_lengths[0]
    lengths = convert(lengths, None, dtype) if isinstance(lengths, (list, tuple)) else index_tensor(lengths)
    values, splits = ops.RaggedUnpad(x, lengths if lengths.dtype is dtype else ops.Cast(lengths, dtype))
    return wrap(_cut(values, nested_lengths[1:], dtype), splits)


def from_tensor(tensor: Any, lengths: Any, padding: Any, depth: int, dtype: DTypeLike) -> RaggedTensor:
    """`RaggedTensor.from_tensor`."""
    tensor, dtype = convert(tensor), rows.splits_dtype(dtype)
    if lengths is not None and padding is not None:
        raise ValueError("from_tensor: give lengths or padding, not both")
    if not isinstance(depth, int):
        raise TypeError(f"from_tensor: ragged_rank must be an int, not {depth!r}")
    if depth < 1 or (tensor.ndim is not None and depth >= tensor.ndim):
        raise InvalidShapeError(None, None, f"from_tensor: shape {tensor.shape} cannot have ragged_rank {depth}")
    if isinstance(lengths, (list, tuple)) and lengths and convert(lengths[0]).ndim:
        if depth not in (1, len(lengths)):
            raise ValueError(f"from_tensor: ragged_rank is {depth}, but there are lengths for {len(lengths)} axes")
        return _cut(tensor, lengths, dtype)
    if depth > 1:
        outer = rows.as_ragged(tensor, dtype, depth - 1)
        return wrap_like(levels_of(outer), from_tensor(outer.flat_values, lengths, padding, 1, dtype))
    if padding is not None:
        lengths = _unpadded_lengths(tensor, padding)
    return rows.as_ragged(tensor, dtype) if lengths is None else _cut(tensor, [lengths], dtype)


def _entries(x: RaggedTensor) -> tuple[Tensor, Tensor]:
    """The coordinates and the value of every element."""
    rank = rows.rank_of(x)
    x = rows.as_ragged(x, x._splits.dtype, rank - 1)
    return ops.Pack([rows.coordinates_along(x, axis) for axis in range(rank)], 1), x.flat_values


@handlers.register("Where")
def _where(condition: RaggedTensor, name: str | None) -> Tensor:
    return ops.BooleanMask(*_entries(condition), None, name)


def to_sparse(x: RaggedTensor) -> Any:
    """`RaggedTensor.to_sparse`."""
    from tfcompat._sparse import SparseTensor

    return SparseTensor(*_entries(x), bounding_shape(x, None, int64))


def from_sparse(sparse: Any, dtype: DTypeLike) -> RaggedTensor:
    """`RaggedTensor.from_sparse`."""
    from tfcompat._sparse import SparseTensor

    if not isinstance(sparse, SparseTensor):
        raise TypeError(f"from_sparse: expected a SparseTensor, not {type(sparse).__name__}")
    if sparse.shape.rank not in (2, None):
        raise ValueError(f"from_sparse: expected a matrix, not shape {sparse.shape}")
    ids, columns = ops.Unpack(sparse.indices, 2, 1)
    x = from_ids(sparse.values, ids, sparse.dense_shape[0])
    rows.require(ops.All(columns == rows.positions(x._splits), None), "from_sparse: the entries of a row have gaps")
    return x.with_row_splits_dtype(dtype)
