"""Functions that describe a tensor's shape, or make a tensor from a shape and a few scalars."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._direct import direct_for
from tfcompat._dtypes import bool as bool_dtype
from tfcompat._dtypes import float32, int32, int64
from tfcompat._typing import DTypeLike, TensorLike


def _layout_error(function: str, layout: Any) -> ValueError:
    return ValueError(f"{function}: tensors are never distributed, so layout must be None, not {layout!r}")


@direct
def shape(input: TensorLike, out_type: DTypeLike = None, name: str | None = None) -> Tensor:
    """Returns the sizes of the axes as a vector, of int32 by default."""
    return ops.Shape(input, out_type, name)


@direct
def shape_n(input: Iterable[TensorLike], out_type: DTypeLike = int32, name: str | None = None) -> list[Tensor]:
    """Returns the shape of each tensor."""
    return ops.ShapeN(input, out_type, name)


@direct
def size(input: TensorLike, out_type: DTypeLike = None, name: str | None = None) -> Tensor:
    """Returns the number of elements as a scalar, of int32 by default."""
    return ops.Size(input, out_type, name)


@direct
def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the number of axes as an int32 scalar."""
    return ops.Rank(input, name)


@direct_for("Fill", "dims", "value", "name")
def fill(dims: TensorLike, value: TensorLike, name: str | None = None, layout: Any = None) -> Tensor:
    """Returns a tensor of shape `dims` whose every element is the scalar `value`."""
    if layout is not None:
        raise _layout_error("fill", layout)
    return ops.Fill(dims, value, name)


@direct_for("Zeros", "shape", "dtype", "name")
def zeros(shape: TensorLike, dtype: DTypeLike = float32, name: str | None = None, layout: Any = None) -> Tensor:
    """Returns a tensor of zeros, False or empty strings."""
    if layout is not None:
        raise _layout_error("zeros", layout)
    return ops.Zeros(shape, dtype, name)


@direct_for("Ones", "shape", "dtype", "name")
def ones(shape: TensorLike, dtype: DTypeLike = float32, name: str | None = None, layout: Any = None) -> Tensor:
    """Returns a tensor of ones or True."""
    if layout is not None:
        raise _layout_error("ones", layout)
    return ops.Ones(shape, dtype, name)


@direct_for("ZerosLike", "input", "name")
def zeros_like(input: TensorLike, dtype: DTypeLike = None, name: str | None = None, layout: Any = None) -> Tensor:
    """Returns zeros in the shape of `input`, and in its dtype unless another is given."""
    if layout is not None:
        raise _layout_error("zeros_like", layout)
    return ops.ZerosLike(input, name) if dtype is None else ops.ZerosLikeAs(input, dtype, name)


@direct_for("OnesLike", "input", "name")
def ones_like(input: TensorLike, dtype: DTypeLike = None, name: str | None = None, layout: Any = None) -> Tensor:
    """Returns ones in the shape of `input`, and in its dtype unless another is given."""
    if layout is not None:
        raise _layout_error("ones_like", layout)
    return ops.OnesLike(input, name) if dtype is None else ops.OnesLikeAs(input, dtype, name)


def _scalar_as(value: TensorLike, dtype: DTypeLike) -> Tensor:
    """Converts a Python number, which must suit `dtype`, and casts anything that has a dtype already."""
    return convert(value, dtype) if type(value) in (int, float) else ops.Cast(value, dtype, False, None)


def range(
    start: TensorLike,
    limit: TensorLike = None,
    delta: TensorLike = 1,
    dtype: DTypeLike = None,
    name: str | None = "range",
) -> Tensor:
    """Returns `start`, `start + delta`, ... up to but without `limit`. A single bound is the limit, from 0.

    The dtype defaults to the widest among the arguments, where any float is wider than any integer.
    """
    if limit is None:
        start, limit = 0, start
    if dtype is None:
        return ops.PromotingRange(start, limit, delta, name)
    if type(start) is type(limit) is type(delta) is int:
        return ops.Range(convert(start, dtype), limit, delta, name)
    return ops.Range(_scalar_as(start, dtype), _scalar_as(limit, dtype), _scalar_as(delta, dtype), name)


def linspace(
    start: TensorLike, stop: TensorLike, num: TensorLike, name: str | None = None, axis: TensorLike = 0
) -> Tensor:
    """Returns `num` evenly spaced values from `start` to `stop`, both included, along a new axis.

    The bounds broadcast against each other. Integer ones give floats, as dividing them does.
    """
    if type(start) is float and type(stop) is float and type(axis) is int and axis == 0:
        return ops.LinSpace(start, stop, num, name)
    start = convert(start)
    stop = convert(stop, start.dtype)
    if start.dtype.is_integer:
        start, stop = ops.TrueDiv(start, 1, name), ops.TrueDiv(stop, 1, name)
    if start._dims == stop._dims == () and type(axis) is int and axis in (0, -1) and start.dtype.is_floating:
        return ops.LinSpace(start, stop, num, name)
    span = stop - start
    sizes = ops.Shape(span, int64, name)
    start, stop = (ops.ExpandDims(ops.BroadcastTo(end, sizes, name), axis, name) for end in (start, stop))
    span = ops.ExpandDims(span, axis, name)
    axes = ops.Rank(span, name)
    fractions = ops.LinSpace(convert(0, span.dtype.real_dtype), 1, num, name)
    along_axis = ops.OneHot(ops.Cast(axis, int32, False, name) % axes, axes, size(fractions, int64), 1, None, name)
    fractions = ops.Cast(ops.Reshape(fractions, along_axis, name), span.dtype, False, name)
    inner = ops.SelectV2(fractions == 1, stop, start + span * fractions, name)
    return ops.SelectV2(fractions == 0, start, inner, name)


def sequence_mask(
    lengths: TensorLike, maxlen: TensorLike = None, dtype: DTypeLike = bool_dtype, name: str | None = None
) -> Tensor:
    """Adds a last axis of size `maxlen`, by default the largest length, that is true before each length."""
    if maxlen is None:
        maxlen = ops.Maximum(ops.Max(lengths, None, False, name), 0, name)
    elif (maxlen := convert(maxlen)).ndim:
        raise ValueError(f"sequence_mask: maxlen must be a scalar, but has shape {maxlen.shape}")
    ends = ops.ExpandDims(ops.Cast(lengths, maxlen.dtype, False, name), -1, name)
    mask = ops.Less(ops.Range(0, maxlen, 1, name), ends, name)
    return mask if dtype is bool_dtype or dtype is None else ops.Cast(mask, dtype, False, name)


def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike = None,
    off_value: TensorLike = None,
    axis: int | None = None,
    dtype: DTypeLike = None,
    name: str | None = None,
) -> Tensor:
    """Adds an axis of size `depth`, last by default, that holds `on_value` at each index and `off_value` elsewhere.

    The values default to 1 and 0, in float32. An index outside `[0, depth)` gives `off_value` throughout.
    """
    if on_value is None and off_value is None and dtype is None:
        return ops.OneHot(indices, depth, 1.0, 0.0, axis, name)
    if dtype is None:
        dtype = convert(off_value if on_value is None else on_value).dtype
        if off_value is not None:
            off_value = convert(off_value)
    on_value = ops.Ones((), dtype, None) if on_value is None else convert(on_value, dtype)
    return ops.OneHot(indices, depth, on_value, 0 if off_value is None else off_value, axis, name)


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike = None,
    batch_shape: TensorLike = None,
    dtype: DTypeLike = float32,
    name: str | None = None,
) -> Tensor:
    """Returns a matrix with ones on its diagonal, square by default, or a batch of such matrices."""
    dims = (num_rows, num_rows if num_columns is None else num_columns)
    if batch_shape is not None:
        parts = [ops.Cast(convert(part, None, int64), int64, False, None) for part in (batch_shape, dims)]
        dims = ops.ConcatV2(parts, 0, None)
    return ops.Eye(dims, dtype, name)
