"""What dense functions do with sparse tensors and IndexedSlices."""

from __future__ import annotations

from functools import partial
from typing import Any

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int32, int64
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._sparse.conversion import values_of_weights
from tfcompat._sparse.structure import as_int64, expand_dims
from tfcompat._sparse.tensor import SparseTensor, column_of, handlers, require_sparse, slices_handlers
from tfcompat._typing import DTypeLike, TensorLike

_ON_VALUES = "Abs Asin Asinh Atan Atanh BesselI0e BesselI1e Cast Erf Neg Sign Sin Sqrt Square StopGradient Tan Tanh"


def _on_values(op: str, x: SparseTensor, *rest: Any) -> SparseTensor:
    return x.with_values(getattr(ops, op)(x.values, *rest))


def _on_rows(op: str, x: IndexedSlices, *rest: Any) -> IndexedSlices:
    return IndexedSlices(getattr(ops, op)(x.values, *rest), x.indices, x.dense_shape)


handlers.update({op: partial(_on_values, op) for op in _ON_VALUES.split()})
slices_handlers.update({op: partial(_on_rows, op) for op in ("Cast", "StopGradient")})


def _dense_shape(x: SparseTensor | IndexedSlices) -> Tensor:
    return ops.Shape(convert(x), int64) if x.dense_shape is None else as_int64(x.dense_shape)


def _narrowed(sizes: Tensor, dtype: DTypeLike, name: str | None) -> Tensor:
    narrow = ops.Cast(sizes, dtype or int32, False, name)
    if narrow.dtype is not int64:
        require(ops.Cast(narrow, int64) == sizes, "these sizes need out_type=int64", sizes)
    return narrow


@handlers.register("Shape")
@slices_handlers.register("Shape")
def _shape(x: SparseTensor | IndexedSlices, dtype: DTypeLike, name: str | None) -> Tensor:
    return _narrowed(_dense_shape(x), dtype, name)


@handlers.register("Size")
@slices_handlers.register("Size")
def _size(x: SparseTensor | IndexedSlices, dtype: DTypeLike, name: str | None) -> Tensor:
    shape = _dense_shape(x)
    _, size = ops.SparseOffsets(ops.ExpandDims(shape, 0)[:0], shape, shape)  # Unlike Prod, it refuses to overflow.
    return _narrowed(size, dtype, name)


@handlers.register("Rank")
@slices_handlers.register("Rank")
def _rank(x: SparseTensor | IndexedSlices, name: str | None) -> Tensor:
    return ops.Size(_dense_shape(x), int32, name)


handlers["ExpandDims"] = expand_dims
handlers["ZerosLikeAs"] = lambda x, dtype, name: ops.Zeros(x.dense_shape, dtype, name)
handlers["OnesLikeAs"] = lambda x, dtype, name: ops.Ones(x.dense_shape, dtype, name)


@handlers.register("CountValues")
def _bincount(
    arr: Any, least: TensorLike, most: TensorLike, weights: Any, dtype: DTypeLike, per_row: bool, *rest: Any
) -> Tensor:
    indices, values, shape = require_sparse("bincount", arr)._components()
    weights = values_of_weights("bincount", arr, weights)
    totals = ops.CountValues(values, least, most, weights, dtype, False, *rest)
    if not per_row or arr.shape.rank == 1:
        return totals
    ops.SparseCheck(indices, ops.EnsureShape(shape, (2,)))
    bins, size = ops.Cast(values, int64), ops.Size(totals, int64)
    count = shape[0] * size
    bins = ops.SelectV2(bins < size, column_of(indices, 0) * size + bins, count)
    return ops.Reshape(ops.CountValues(bins, count, count, weights, dtype, False, *rest), ops.Pack([shape[0], size]))
