"""Elementwise functions and reductions of sparse tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfcompat import nest
from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int8, int64
from tfcompat._sparse.conversion import require_same_entries
from tfcompat._sparse.structure import with_new_axes
from tfcompat._sparse.tensor import SparseTensor, assemble, column_of, require_equal, require_sparse, take
from tfcompat._typing import TensorLike


def map_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> SparseTensor:
    """Calls `op` with each sparse argument replaced by its values. All of these must have the same entries."""
    leaves = nest.flatten((args, kwargs))
    sparse = [leaf for leaf in leaves if isinstance(leaf, SparseTensor)]
    if not sparse:
        raise ValueError("map_values: no argument is a SparseTensor")
    for other in sparse[1:]:
        require_same_entries(sparse[0], other)
    leaves = [leaf._values if isinstance(leaf, SparseTensor) else leaf for leaf in leaves]
    args, kwargs = nest.pack_sequence_as((args, kwargs), leaves)
    return sparse[0].with_values(op(*args, **kwargs))


def _combined(op: Callable[..., Tensor], a: SparseTensor, b: SparseTensor) -> SparseTensor:
    indices, a_values, b_values = ops.SparseAlign(*a._components(), *b._components())
    return assemble(indices, op(a_values, b_values), a._dense_shape)


def add(a: Any, b: Any, threshold: TensorLike = 0) -> Any:
    """Adds two tensors of one shape. The sum is dense if one of them is.

    Where two sparse tensors both have an entry, a sum whose magnitude is below `threshold` is dropped.
    """
    if not isinstance(a, SparseTensor):
        a, b = require_sparse("add", b), a
    if not isinstance(b, SparseTensor):
        dense = convert(b, a.dtype)
        require_equal("the shapes differ", a._dense_shape, ops.Shape(dense, int64))
        return ops.TensorScatterAdd(dense, a._indices, a._values)
    total = _combined(ops.AddV2, a, b)
    if isinstance(threshold, (int, float)) and threshold == 0:
        return total
    counts = _combined(ops.AddV2, *(each.with_values(ops.OnesLikeAs(each._values, int8)) for each in (a, b)))._values
    is_kept = (counts < 2) | ~(ops.Abs(total._values) < threshold)
    return assemble(
        ops.BooleanMask(total._indices, is_kept, None), ops.BooleanMask(total._values, is_kept, None), a._dense_shape
    )


def maximum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """Returns the larger element wherever either tensor has an entry. A missing one counts as zero."""
    return _combined(ops.Maximum, require_sparse("maximum", sp_a), require_sparse("maximum", sp_b))


def minimum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """Returns the smaller element wherever either tensor has an entry. A missing one counts as zero."""
    return _combined(ops.Minimum, require_sparse("minimum", sp_a), require_sparse("minimum", sp_b))


def _reduced(is_max: bool, sparse: SparseTensor, axis: TensorLike, keepdims: bool | None, stays_sparse: bool) -> Any:
    indices, values, shape = sparse._components()
    op = ops.UnsortedSegmentMax if is_max else ops.UnsortedSegmentSum
    others, places = ops.SparseOtherAxes(shape, None if axis is None else convert(axis, None, int64))
    rest = take(shape, others)
    with_ones = with_new_axes(None, rest, places)
    if stays_sparse:
        ops.SparseCheck(indices, shape)
        indices, groups = ops.SparseGroup(column_of(indices, others))
        values = op(values, groups, ops.Shape(indices, int64)[0])
        return (
            assemble(with_new_axes(indices, rest, places), values, with_ones)
            if keepdims
            else assemble(indices, values, rest)
        )
    groups, count = ops.SparseOffsets(indices, shape, with_ones)
    results = op(values, groups, count)
    if is_max:
        results = ops.SelectV2(ops.SparseToDense(groups, ops.ExpandDims(count, 0), True, False, False), results, 0)
    return ops.Reshape(results, with_ones if keepdims else rest)


def reduce_sum(
    sp_input: SparseTensor,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """Sums over `axis`, or over every axis."""
    return _reduced(False, require_sparse("reduce_sum", sp_input), axis, keepdims, output_is_sparse)


def reduce_max(
    sp_input: SparseTensor,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """Returns the largest stored value over `axis`, or over every axis, and zero where none is stored."""
    return _reduced(True, require_sparse("reduce_max", sp_input), axis, keepdims, output_is_sparse)


def softmax(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """Returns the softmax of the stored values of each row along the last axis."""
    indices, values, shape = require_sparse("softmax", sp_input)._components()
    require(ops.Size(shape) >= 2, "the rank must be at least 2, but the shape is", shape)
    ops.SparseCheck(indices, shape)
    rows, groups = ops.SparseGroup(indices[:, :-1])
    count = ops.Shape(rows, int64)[0]
    wide = ops.Cast(values, "float32") if values.dtype.is_floating and values.dtype.size < 4 else values
    powers = ops.Exp(wide - take(ops.UnsortedSegmentMax(ops.StopGradient(wide), groups, count), groups))
    shares = powers / take(ops.UnsortedSegmentSum(powers, groups, count), groups)
    return assemble(indices, ops.Cast(shares, values.dtype, False, name), shape)
