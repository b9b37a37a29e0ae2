"""Operations on the sets that lie along the last axis of dense or sparse tensors of integers or strings.

Results are sparse, with each set's elements ascending from the start of its row. With `validate_indices`, the entries
of a sparse argument must be in row-major order.
"""

from __future__ import annotations

from typing import Any

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int32, int64, string
from tfcompat._sparse.tensor import (
    SparseTensor,
    assemble,
    column_of,
    matrix_of,
    require_equal,
    require_sparse,
    row_numbers,
    take,
)

__all__ = ["difference", "intersection", "size", "union"]


def _members(function: str, sets: Any, checks_order: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The elements, the number of each one's set, and the shape that the sets are laid out in."""
    if isinstance(sets, SparseTensor):
        indices, values, shape = sets._components()
        if checks_order:
            ops.SparseCheck(indices, shape, True)
        rows = row_numbers(sets)[0]
    else:
        values, shape = ops.Reshape(sets := convert(sets), (-1,)), ops.Shape(sets, int64)
        rows = ops.Range(0, ops.Size(values, int64), 1) // ops.Maximum(ops.Prod(shape[-1:], None), 1)
    if not values.dtype.is_integer and values.dtype is not string:
        raise TypeError(f"{function}: sets hold integers or strings, not {values.dtype.name}")
    require(ops.Size(shape) >= 2, "sets need a rank of at least 2, but have shape", shape)
    return values, rows, shape[:-1]


def _distinct(values: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct pairs of a row and a value in order, as two vectors, and for each element which pair it is."""
    if values.dtype is string:
        words, numbers = ops.Unique(values, int64)
        order = ops.StringOrder(words)
        keys = take(ops.InvertPermutation(order), numbers)
    else:
        flip = -(2**63) * (values.dtype == "uint64")  # Keeps the order of those that int64 cannot hold.
        keys = ops.Cast(values, int64) ^ flip
    pairs, groups = ops.SparseGroup(matrix_of(rows, keys))
    keys = column_of(pairs, 1)
    values = take(take(words, order), keys) if values.dtype is string else ops.Cast(keys ^ flip, values.dtype)
    return values, column_of(pairs, 0), groups


def _combine(function: str, a: Any, b: Any, checks_order: bool, wanted_from_b: bool | None) -> SparseTensor:
    """All elements if `wanted_from_b` is None, and else those of `a` that are, or are not, in `b`."""
    (a, a_rows, shape), (b, b_rows, b_shape) = (_members(function, each, checks_order) for each in (a, b))
    require_equal("all but the last sizes must be equal", shape, b_shape)
    shape = b_shape if shape._dims == (None,) else shape
    values, rows, groups = _distinct(ops.ConcatV2([a, b], 0), ops.ConcatV2([a_rows, b_rows], 0))
    if wanted_from_b is not None:
        sides = ops.SplitV(groups, ops.Pack([ops.Size(a, int64), ops.Size(b, int64)]), 0, 2)
        in_a, in_b = (ops.SparseToDense(side, ops.Shape(rows, int64), True, False, False) for side in sides)
        is_kept = in_a & (in_b == wanted_from_b)
        values, rows = ops.BooleanMask(values, is_kept, None), ops.BooleanMask(rows, is_kept, None)
    # Only the rows that have elements are counted, since there may be far more rows than elements.
    _, runs = ops.SparseGroup(ops.ExpandDims(rows, 1))
    lengths = ops.CountValues(runs, 0, 2**63 - 1, None, int64)
    places = ops.Range(0, ops.Size(rows, int64), 1) - take(ops.Cumsum(lengths, 0, True), runs)
    width = ops.Maximum(ops.Max(lengths, None, True), 0)
    flat_shape, shape = ops.ConcatV2([ops.Prod(shape, None, True), width], 0), ops.ConcatV2([shape, width], 0)
    return assemble(ops.SparseReshape(matrix_of(rows, places), flat_shape, shape)[0], values, shape)


def union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """Returns the elements that are in either set."""
    return _combine("union", a, b, validate_indices, None)


def intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """Returns the elements that are in both sets."""
    return _combine("intersection", a, b, validate_indices, True)


def difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    """Returns the elements of `a` that are not in `b`, or the other way round if `aminusb` is false."""
    first, second = (a, b) if aminusb else (b, a)
    return _combine("difference", first, second, validate_indices, False)


def size(a: SparseTensor, validate_indices: bool = True) -> Tensor:
    """Returns the number of distinct elements of each set, as int32."""
    values, rows, shape = _members("size", require_sparse("size", a), validate_indices)
    count = ops.Prod(shape, None)
    return ops.Reshape(ops.CountValues(_distinct(values, rows)[1], count, count, None, int32), shape)
