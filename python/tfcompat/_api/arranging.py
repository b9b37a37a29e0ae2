"""Functions that repeat, rotate, deal out and interleave elements."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._dispatch import NotDenseError, dispatch
from tfcompat._dtypes import int32, int64
from tfcompat._typing import TensorLike
from tfcompat.errors import ShapeMismatchError


def repeat(input: TensorLike, repeats: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Repeats each element along `axis`, or of the flattened input. `repeats` is one count, or one for each."""
    if axis is None:
        input, axis = ops.Reshape(input, (-1,)), 0
    elif type(axis) is not int and not isinstance(axis, Integral):
        raise TypeError(f"repeat: axis must be a Python integer, not {axis!r}")
    if type(repeats) is not int:
        repeats = convert(repeats, None, int32)
        if (repeats.dtype.size < 4 and repeats.dtype.is_integer) or repeats.dtype.is_unsigned:
            repeats = ops.Cast(repeats, int64)
    return ops.RepeatEach(input, repeats, axis, name)


@direct
def roll(input: TensorLike, shift: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Moves the elements `shift` places on along `axis`, wrapping round. Both are scalars, or vectors of one length."""
    return ops.Roll(input, shift, axis, name)


def meshgrid(*args: TensorLike, **kwargs: Any) -> list[Tensor]:
    """Returns each vector of coordinates repeated over the grid that they span.

    With `indexing="ij"` vector i lies along axis i. With "xy", the default, the first two change places.
    """
    indexing = kwargs.pop("indexing", "xy")
    kwargs.pop("name", None)
    if kwargs:
        raise TypeError(f"meshgrid: unknown keyword arguments {list(kwargs)}")
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(args)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    lines = [
        ops.Reshape(each, [-1 if i == axis else 1 for i in range(len(args))])
        for each, axis in zip(args, axes, strict=True)
    ]
    sizes = [lines[i]._dims[axis] for axis, i in enumerate(axes)]
    shape = [ops.Size(lines[i]) if size is None else size for i, size in zip(axes, sizes, strict=True)]
    return [ops.BroadcastTo(line, shape) for line in lines]


def _as_rows(function: str, data: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    """Flattens `indices`, and the leading axes of `data`, which must have their shape."""
    if indices.shape.is_fully_defined() and data.shape.is_fully_defined():
        dims, leading = data._dims, indices._dims
        if dims[: len(leading)] != leading:
            raise ShapeMismatchError(
                None, None, f"{function}: data of shape {dims} does not start with shape {leading}"
            )
        flat = ops.Reshape(indices, (-1,))
        return ops.Reshape(data, flat._dims + dims[len(leading) :]), flat
    shape, leading, rank = ops.Shape(data), ops.Shape(indices), ops.Rank(indices)
    fault = f"{function}: the shape of the data does not start with that of the indices", shape, leading
    require(ops.Rank(data) >= rank, *fault)
    require(shape[:rank] == leading, *fault)
    return ops.Reshape(data, ops.ConcatV2([[ops.Size(indices)], shape[rank:]], 0)), ops.Reshape(indices, (-1,))


def dynamic_partition(
    data: TensorLike, partitions: TensorLike, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """Deals the slices of `data` out, in order, to the results that `partitions` names."""
    if not 1 <= num_partitions <= 2**24:
        raise ValueError(f"dynamic_partition: num_partitions must be from 1 to 2^24, not {num_partitions}")
    try:
        rows, ids = _as_rows("dynamic_partition", convert(data), convert(partitions, int32))
    except NotDenseError:
        return dispatch("DynamicPartition", data, partitions, num_partitions, name)
    require(
        (ids >= 0) & (ids < num_partitions), f"dynamic_partition: partitions must be in [0, {num_partitions}):", ids
    )
    # A pass for each of a few partitions is faster than sorting.
    if num_partitions <= 8:
        return [ops.BooleanMask(rows, ids == each, None) for each in range(num_partitions)]
    sizes = ops.CountValues(ids, num_partitions, num_partitions, None)
    return ops.SplitV(ops.GatherV2(rows, ops.ArgSort(ids), 0), sizes, 0, num_partitions, name)


def dynamic_stitch(indices: Sequence[TensorLike], data: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """Puts each slice of `data[i]` in the row that `indices[i]` names. The last one wins, and other rows are zero."""
    if len(indices) != len(data) or not len(data):
        raise ValueError(f"dynamic_stitch: got {len(indices)} indices for {len(data)} tensors")
    dtype = next((each.dtype for each in data if isinstance(each, Tensor)), None)
    pairs = [
        _as_rows("dynamic_stitch", convert(x, None, dtype), convert(i, int32))
        for x, i in zip(data, indices, strict=True)
    ]
    rows, ids = (ops.ConcatV2(parts, 0) for parts in zip(*pairs, strict=True))
    shape = ops.ConcatV2([[ops.Maximum(ops.Max(ids, None), -1) + 1], ops.Shape(rows)[1:]], 0)
    return ops.TensorScatterUpdate(ops.Zeros(shape, rows.dtype), ops.ExpandDims(ids, 1), rows)


def unravel_index(indices: TensorLike, dims: TensorLike, name: str | None = None) -> Tensor:
    """Turns a flat position in shape `dims` into its coordinates. For a vector of positions, each is a column."""
    indices = convert(indices, None, getattr(dims, "dtype", None))
    dims = convert(dims, None, indices.dtype)
    ranks = ops.Rank(indices), ops.Rank(dims)
    require(
        (ranks[0] <= 1) & (ranks[1] == 1), "unravel_index: indices and dims must be vectors, but have ranks", *ranks
    )
    require(dims > 0, "unravel_index: dims must be positive:", dims)
    sizes = ops.Cast(dims, int64)
    flat = ops.Cast(indices, int64)
    require(
        (flat >= 0) & (flat < ops.Prod(sizes, None)),
        "unravel_index: indices",
        indices,
        "are out of range for dims",
        dims,
    )
    strides = ops.Cumprod(sizes, 0, True, True)
    column = ops.ConcatV2([[-1], ops.OnesLike(ops.Shape(indices))], 0)
    return ops.Cast(flat // ops.Reshape(strides, column) % ops.Reshape(sizes, column), indices.dtype, False, name)
