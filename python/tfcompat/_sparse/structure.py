"""Functions that move, select and add the entries of sparse tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops, static_value
from tfcompat._dtypes import int64
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._sparse.tensor import (
    SparseTensor,
    assemble,
    column_of,
    known_elements,
    require_sparse,
    take,
)
from tfcompat._typing import TensorLike

# Up to this many parts, a pass over the entries for each costs less than sorting them by part.
_FEW_PARTS = 12


def as_int64(value: TensorLike) -> Tensor:
    """Integers of any width as int64."""
    tensor = convert(value, None, int64)
    return ops.Cast(tensor, int64) if tensor.dtype is not int64 and tensor.dtype.is_integer else tensor


def in_order(indices: Tensor, values: Tensor, shape: Tensor, leading: int = -1, is_hint: bool = False) -> SparseTensor:
    """The sparse tensor of these parts, sorted as the op SparseOrder does."""
    indices, order = ops.SparseOrder(indices, leading, is_hint)
    return assemble(indices, take(values, order), shape)


def with_new_axes(indices: Tensor | None, shape: Tensor, places: Tensor) -> Tensor:
    """`indices`, or else `shape`, with an axis of size 1 wherever `places` has a zero. The others count from 1."""
    if indices is None:
        return take(ops.ConcatV2([(1,), shape], 0), places)
    return column_of(ops.Pad(indices, ((0, 0), (1, 0))), places)


def reorder(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """Returns the same entries in row-major order. Those that share their coordinates keep their order."""
    return in_order(*require_sparse("reorder", sp_input)._components())


def transpose(sp_input: SparseTensor, perm: TensorLike = None, name: str | None = None) -> SparseTensor:
    """Makes axis `perm[i]` axis i, or reverses the axes. The result is in row-major order."""
    indices, values, shape = require_sparse("transpose", sp_input)._components()
    if perm is None:
        return in_order(ops.ReverseV2(indices, (1,)), values, ops.ReverseV2(shape, (0,)))
    # Inverting twice checks that it is a permutation.
    perm = ops.InvertPermutation(ops.InvertPermutation(ops.Reshape(perm, ops.Shape(shape))))
    return in_order(column_of(indices, perm), values, take(shape, perm))


def reshape(sp_input: SparseTensor, shape: TensorLike, name: str | None = None) -> SparseTensor:
    """Gives the elements, in row-major order, a new shape, in which one size may be -1."""
    indices, values, old_shape = require_sparse("reshape", sp_input)._components()
    shape = as_int64(shape)
    indices, new_shape = ops.SparseReshape(indices, old_shape, shape, name)
    result = assemble(indices, values, new_shape)
    if new_shape._is_symbolic and (sizes := known_elements(shape)) is not None:
        total, rest = sp_input.shape.num_elements(), math.prod(size or 0 for size in sizes if size != -1)
        result.set_shape([size if size != -1 else total // rest if total and rest else None for size in sizes])
    return result


def expand_dims(sp_input: SparseTensor, axis: TensorLike = None, name: str | None = None) -> SparseTensor:
    """Inserts an axis of size 1 at `axis`, or last."""
    indices, values, shape = require_sparse("expand_dims", sp_input)._components()
    _, places = ops.SparseOtherAxes(ops.Pad(shape, ((0, 1),)), ops.Reshape(-1 if axis is None else axis, (1,)))
    return assemble(with_new_axes(indices, shape, places), values, with_new_axes(None, shape, places))


def reset_shape(sp_input: SparseTensor, new_shape: TensorLike = None) -> SparseTensor:
    """Returns the same entries in a shape that is nowhere smaller, or else in the smallest that holds them."""
    indices, values, shape = require_sparse("reset_shape", sp_input)._components()
    if new_shape is None:
        return assemble(indices, values, ops.Maximum(ops.Max(indices, 0), -1) + 1)
    result = SparseTensor(indices, values, as_int64(new_shape))
    fits = result.dense_shape >= shape
    if (known := static_value(fits)) is not None and not known.all():
        raise ValueError(f"reset_shape: shape {result.shape} is smaller than shape {sp_input.shape}")
    require(fits, "the new shape is smaller than the old", result.dense_shape, shape)
    return result


def retain(sp_input: SparseTensor, to_retain: TensorLike) -> SparseTensor:
    """Keeps the entries for which the vector `to_retain` is true."""
    indices, values, shape = require_sparse("retain", sp_input)._components()
    to_retain = ops.EnsureShape(to_retain, (None,))
    return assemble(ops.BooleanMask(indices, to_retain, None), ops.BooleanMask(values, to_retain, None), shape)


def mask(a: IndexedSlices, mask_indices: TensorLike, name: str | None = None) -> IndexedSlices:
    """Drops the slices whose index is among `mask_indices`."""
    indices, positions = ops.ListDiff(a.indices, mask_indices)
    return IndexedSlices(ops.GatherV2(a.values, positions, 0, 0, name), indices, a.dense_shape)


def slice(sp_input: SparseTensor, start: TensorLike, size: TensorLike, name: str | None = None) -> SparseTensor:
    """Returns the window of the given size from `start` on, cut off where the tensor ends."""
    indices, values, shape = require_sparse("slice", sp_input)._components()
    start, size = (ops.Reshape(as_int64(each), ops.Shape(shape)) for each in (start, size))
    return _window(indices, values, start, ops.Minimum(size, ops.Maximum(shape - start, 0)))


def _window(indices: Tensor, values: Tensor, start: Tensor, size: Tensor) -> SparseTensor:
    is_inside = ops.SparseInWindow(indices, start, size)
    return assemble(ops.BooleanMask(indices, is_inside, None) - start, ops.BooleanMask(values, is_inside, None), size)


def _unit_vector(shape: Tensor, axis: TensorLike) -> Tensor:
    """One at `axis`, which is checked, and zero elsewhere."""
    return ops.Cast(ops.SparseOtherAxes(shape, ops.Reshape(axis, ()))[1] == 0, int64)


def _resized(shape: Tensor, unit: Tensor, size: Tensor) -> Tensor:
    """`shape` with `size` where `unit` is one. Unlike arithmetic, a gather keeps what tracing knows of the others."""
    return take(
        ops.ConcatV2([ops.Reshape(size, (1,)), shape], 0), ops.Range(1, ops.Size(shape, int64) + 1, 1) * (1 - unit)
    )


def split(
    sp_input: SparseTensor | None = None, num_split: int | None = None, axis: TensorLike = None, name: str | None = None
) -> list[SparseTensor]:
    """Cuts `axis` into `num_split` parts. If they cannot be equal, the first ones are one longer."""
    if sp_input is None or num_split is None or axis is None:
        raise ValueError("split: sp_input, num_split and axis are all required")
    indices, values, shape = require_sparse("split", sp_input)._components()
    unit = _unit_vector(shape, axis)
    axis = ops.ArgMax(unit, 0)
    length = take(shape, axis)
    require((length >= num_split) & (num_split > 0), "num_split must be from 1 to the axis's size", num_split, length)
    ops.SparseCheck(indices, shape)
    sizes = _even_sizes(length, num_split)
    shapes = [_resized(shape, unit, size) for size in ops.Unpack(sizes, num_split)]
    if num_split <= _FEW_PARTS:
        starts = ops.Unpack(ops.Cumsum(sizes, 0, True), num_split)
        return [_window(indices, values, start * unit, size) for start, size in zip(starts, shapes, strict=True)]
    parts, starts = even_parts(column_of(indices, axis), length, num_split)
    indices = indices - ops.ExpandDims(starts, 1) * unit
    _, order = ops.SparseOrder(ops.ExpandDims(parts, 1))
    counts = ops.CountValues(parts, num_split, num_split, None, int64)
    pieces = (
        ops.SplitV(ops.GatherV2(each, order, axis), counts, 0, num_split) for each, axis in ((indices, 0), (values, -1))
    )
    return list(map(assemble, *pieces, shapes))


def _even_sizes(length: Tensor, count: int) -> Tensor:
    extra = length % count
    return length // count + ops.Cast(ops.Range(ops.ZerosLike(extra), count, 1) < extra, int64)


def even_parts(positions: Tensor, length: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Cuts `length` into parts, the longer ones first. Returns each position's part, and where that starts."""
    size, extra = length // count, length % count
    parts = ops.Maximum(positions // (size + 1), (positions - extra) // ops.Maximum(size, 1))
    return parts, parts * size + ops.Minimum(parts, extra)


def concat(
    axis: int, sp_inputs: Sequence[SparseTensor], expand_nonconcat_dims: bool = False, name: str | None = None
) -> SparseTensor:
    """Joins sparse tensors along `axis`. Other sizes must agree, or with `expand_nonconcat_dims` the largest wins."""
    inputs = [
        require_sparse("concat", each) for each in (sp_inputs if isinstance(sp_inputs, (list, tuple)) else [sp_inputs])
    ]
    if not inputs:
        raise ValueError("concat: sp_inputs must hold at least one tensor")
    if len(inputs) == 1:
        return inputs[0]
    shapes = ops.Pack([each._dense_shape for each in inputs])
    shape = ops.Max(shapes, 0) if expand_nonconcat_dims else inputs[0]._dense_shape
    unit = _unit_vector(shape, axis)
    if not expand_nonconcat_dims:
        require((shapes == shape) | (unit == 1), "shapes may differ only along the axis", shapes)
    ends = ops.Cumsum(shapes * unit, 0)
    require(ends >= 0, "the sizes are too large to add", shapes)
    starts = ops.Unpack(ends, len(inputs))[:-1]
    for each in inputs:
        ops.SparseCheck(each._indices, each._dense_shape)
    moved = [inputs[0]._indices, *(each._indices + start for each, start in zip(inputs[1:], starts, strict=True))]
    values = ops.ConcatV2([each._values for each in inputs], 0)
    leading = int(axis) + (inputs[0].shape.rank or 0) * (int(axis) < 0)
    length = ops.AddN([take(each._dense_shape, ops.ArgMax(unit, 0)) for each in inputs])
    return in_order(ops.ConcatV2(moved, 0), values, _resized(shape, unit, length), leading, True)


def fill_empty_rows(
    sp_input: SparseTensor, default_value: TensorLike, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """Puts `default_value` first in each row that has no entry. Returns the result, by rows, and which were empty."""
    indices, values, shape = require_sparse("fill_empty_rows", sp_input)._components()
    is_empty = ops.SparseToDense(column_of(indices, 0), shape[:1], False, True, False)
    rows = ops.Where(is_empty)
    added = rows * _unit_vector(shape, 0)
    defaults = ops.Fill(ops.Shape(rows, int64)[:1], convert(default_value, values.dtype))
    return in_order(ops.ConcatV2([indices, added], 0), ops.ConcatV2([values, defaults], 0), shape, 1), is_empty
