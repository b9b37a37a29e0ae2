"""Products of sparse and dense matrices, and sums of picked rows, which are the same thing."""

from __future__ import annotations

from typing import Any

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import float32, float64, int64
from tfcompat._sparse.structure import as_int64
from tfcompat._sparse.tensor import SparseTensor, column_of, require_equal, require_sparse
from tfcompat._typing import TensorLike


def _is_half(x: Tensor) -> bool:
    return x.dtype.is_floating and x.dtype.size < 4


def per_row(vector: Tensor, like: Tensor) -> Tensor:
    """`vector`, shaped to broadcast along the first axis of `like`."""
    if like._dims is not None:
        return ops.Reshape(vector, (-1, *[1] * (len(like._dims) - 1)))
    return ops.Reshape(vector, ops.ConcatV2([(-1,), ops.OnesLike(ops.Shape(like)[1:])], 0))


def _sum_rows(
    table: Tensor,
    sources: Tensor,
    targets: Tensor,
    count: TensorLike,
    weights: Tensor | None,
    is_ordered: bool,
    gradient: str,
) -> Tensor:
    """The op SumPickedRows for any dtype. Sums of 16-bit floats are float32."""
    if table.dtype is not float32 and table.dtype is not float64:
        # Only the picked rows are converted. An op between the table and the gather makes its gradient dense.
        table = ops.GatherV2(ops.Identity(table) if gradient == "DENSE" else table, sources, 0)
        if not _is_half(table):
            ops.SparseCheck(ops.ExpandDims(targets, 1), ops.ExpandDims(as_int64(count), 0))
            if is_ordered:
                require(targets[1:] >= targets[:-1], "segment ids must ascend")
            return ops.UnsortedSegmentSum(table if weights is None else table * per_row(weights, table), targets, count)
        table, sources, gradient = ops.Cast(table, float32), ops.Range(0, ops.Size(sources, int64), 1), "DENSE"
    return ops.SumPickedRows(table, sources, targets, count, weights, -1, -1, is_ordered, gradient)


def combine_rows(
    combiner: str,
    table: Tensor,
    sources: Tensor,
    targets: Tensor,
    count: TensorLike,
    weights: Tensor | None,
    gradient: str,
    is_ordered: bool = True,
) -> Tensor:
    """The weighted "sum", "mean" or "sqrtn" of `table[sources]` for each of `count` targets.

    With `count` None the last target sets it. With `is_ordered` the targets must ascend.
    """
    if count is None:
        count = ops.Maximum(ops.Max(targets[-1:], None), -1) + 1
    if weights is not None:
        weights = ops.Cast(weights, float32 if _is_half(table) else table.dtype)
    results = _sum_rows(table, sources, targets, count, weights, is_ordered, gradient)
    if combiner != "sum":
        if weights is None:
            sizes = ops.Cast(ops.CountValues(targets, count, count, None, int64), results.dtype)
        else:
            sizes = ops.UnsortedSegmentSum(weights if combiner == "mean" else ops.Square(weights), targets, count)
        if combiner == "sqrtn":
            sizes = ops.Sqrt(sizes)
        results = ops.DivNoNan(results, per_row(sizes, results))
    return results if results.dtype is table.dtype else ops.Cast(results, table.dtype)


def _segments(
    combiner: str, data: TensorLike, indices: TensorLike, ids: TensorLike, count: TensorLike, is_sparse: bool
) -> Tensor:
    gradient = "SORTED_ROWS" if is_sparse else "DENSE"
    return combine_rows(combiner, convert(data), as_int64(indices), as_int64(ids), count, None, gradient)


def segment_sum(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """Returns `math.segment_sum(gather(data, indices), segment_ids)`, padded with zeros to `num_segments` rows.

    With `sparse_gradient` the gradient of `data` is IndexedSlices.
    """
    return _segments("sum", data, indices, segment_ids, num_segments, sparse_gradient)


def segment_mean(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """Returns `segment_sum`, with each segment divided by its size."""
    return _segments("mean", data, indices, segment_ids, num_segments, sparse_gradient)


def segment_sqrt_n(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """Returns `segment_sum`, with each segment divided by the square root of its size."""
    return _segments("sqrtn", data, indices, segment_ids, num_segments, sparse_gradient)


def _product(sparse: SparseTensor, dense: Tensor, transposes: bool) -> Tensor:
    """`sparse @ dense`, with the sparse matrix transposed if asked."""
    indices, values, shape = sparse._components()
    outer, inner = (1, 0) if transposes else (0, 1)
    dims: Any = sparse.shape._dims or ()
    dense_dims: Any = dense._dims or ()
    if len(dims) == len(dense_dims) == 2 and None not in dims and dims[inner] == dense_dims[0]:
        count = dims[outer]
    else:
        dense, shape = ops.EnsureShape(dense, (None, None)), ops.EnsureShape(shape, (2,))
        require_equal("the inner sizes differ", shape[inner : inner + 1], ops.Shape(dense, int64)[:1])
        count = sparse.dense_shape[outer]
    dtype = values.dtype
    if dtype is float32 or dtype is float64:
        return ops.SumPickedRows(dense, indices, indices, count, values, inner, outer)
    if _is_half(values):
        dense, values = ops.Cast(dense, float32), ops.Cast(values, float32)
    return ops.Cast(
        _sum_rows(dense, column_of(indices, inner), column_of(indices, outer), count, values, False, "DENSE"), dtype
    )


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """Returns the dense product of two matrices, one of which is sparse. Its entries may be in any order."""
    is_swapped = not isinstance(sp_a, SparseTensor)
    if is_swapped:  # The product is the transpose of that of the transposes.
        sp_a, b, adjoint_a, adjoint_b = require_sparse("sparse_dense_matmul", b), sp_a, adjoint_b, adjoint_a
    dense = convert(b, sp_a.dtype)
    if (adjoint_a or adjoint_b) and dense.dtype.is_complex:
        sp_a = sp_a.with_values(ops.Conj(sp_a.values)) if adjoint_a else sp_a
        dense = ops.Conj(dense) if adjoint_b else dense
    if bool(adjoint_b) != is_swapped:
        dense = ops.Transpose(dense, (1, 0))
    product = _product(sp_a, dense, bool(adjoint_a) != is_swapped)
    return ops.Transpose(product, (1, 0), name) if is_swapped else product
