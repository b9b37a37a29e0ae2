"""Functions that make sparse tensors, and dense ones from them."""

from __future__ import annotations

from typing import Any

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import float32, int64, string
from tfcompat._ragged import RaggedTensor
from tfcompat._sparse.structure import as_int64
from tfcompat._sparse.tensor import SparseTensor, assemble, column_of, matrix_of, require_equal, require_sparse
from tfcompat._typing import DTypeLike, TensorLike


def to_dense(
    sp_input: SparseTensor, default_value: TensorLike = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """Returns the dense tensor, with `default_value` or zero where there is no entry.

    With `validate_indices` the entries must be in row-major order, and none may be repeated.
    """
    indices, values, shape = require_sparse("to_dense", sp_input)._components()
    default = ops.Zeros((), values.dtype) if default_value is None else default_value
    return ops.SparseToDense(indices, shape, values, default, validate_indices, name)


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """Returns the elements that are not zero, false or the empty string."""
    tensor = convert(tensor)
    indices = ops.Where(tensor != "" if tensor.dtype is string else tensor)
    return assemble(indices, ops.GatherNd(tensor, indices, "", 0, name), ops.Shape(tensor, int64))


def eye(
    num_rows: TensorLike, num_columns: TensorLike = None, dtype: DTypeLike = float32, name: str | None = None
) -> SparseTensor:
    """Returns a matrix with ones on its diagonal."""
    shape = ops.Pack([as_int64(num_rows), as_int64(num_rows if num_columns is None else num_columns)])
    diagonal = ops.Range(0, ops.Min(shape, None), 1)
    return SparseTensor(matrix_of(diagonal, diagonal), ops.OnesLikeAs(diagonal, dtype, name), shape)


def to_indicator(sp_input: SparseTensor, vocab_size: TensorLike, name: str | None = None) -> Tensor:
    """Returns a bool tensor whose last axis, of size `vocab_size`, is true at the ids that each row holds."""
    indices, ids, shape = require_sparse("to_indicator", sp_input)._components()
    indices = ops.ConcatV2([indices[:, :-1], ops.ExpandDims(ops.Cast(ids, int64), 1)], 1)
    shape = ops.ConcatV2([shape[:-1], ops.Reshape(as_int64(vocab_size), (1,))], 0)
    return ops.SparseToDense(indices, shape, True, False, False, name)


def values_of_weights(function: str, sparse: SparseTensor, weights: Any) -> Tensor | None:
    """The values of weights, if there are any, which must have the same entries as `sparse`."""
    if weights is None:
        return None
    if not isinstance(weights, SparseTensor):
        raise ValueError(f"{function}: weights must be of the same kind as the values, not {type(weights).__name__}")
    require_same_entries(sparse, weights)
    return weights._values


def require_same_entries(a: SparseTensor, b: SparseTensor) -> None:
    """Requires equal shapes and equal coordinates."""
    require_equal("the dense shapes differ", a._dense_shape, b._dense_shape)
    if a._indices is not b._indices:
        require_equal("the shapes of the indices differ", ops.Shape(a._indices, int64), ops.Shape(b._indices, int64))
        require(a._indices == b._indices, "the indices differ")


def sparse_if_ragged(value: Any) -> Any:
    """A ragged tensor as a sparse one, and anything else as it is."""
    return value.to_sparse() if type(value) is RaggedTensor else value


def bincount(
    values: Any,
    weights: Any = None,
    axis: int | None = 0,
    minlength: int | None = None,
    maxlength: int | None = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """Counts how often each integer occurs in dense, ragged or sparse `values`, or sums its `weights`.

    The last size is `maxlength`, from which on values are left out, or else at least `minlength`. With `axis=-1` each
    row of a matrix is counted by itself. With `binary_output` a count is at most 1.
    """
    if weights is not None and binary_output:
        raise ValueError("bincount: weights and binary_output exclude each other")
    if axis not in (None, 0, -1):
        raise ValueError(f"bincount: axis must be None, 0 or -1, not {axis!r}")
    values, weights = sparse_if_ragged(values), sparse_if_ragged(weights)
    if isinstance(values, SparseTensor):
        weights = values_of_weights("bincount", values, weights)
        indices, values, shape = values._components()
        rows = column_of(indices, 0) if axis == -1 else None
    else:
        shape = ops.Shape(values := convert(values), int64)
        if weights is not None:
            require_equal("values and weights differ in shape", shape, ops.Shape(weights := convert(weights), int64))
            weights = ops.Reshape(weights, (-1,))
        values = ops.Reshape(values, (-1,))
        rows = ops.Range(0, ops.Size(values, int64), 1) // ops.Maximum(shape[-1], 1) if axis == -1 else None
    weights = ops.OnesLike(values) if weights is None else weights
    bins = as_int64(values)
    require(bins >= 0, "values must not be negative, but include", ops.Min(bins, None))
    size = (
        ops.Maximum(ops.Maximum(ops.Max(bins, None), 0) + 1, 0 if minlength is None else as_int64(minlength))
        if maxlength is None
        else as_int64(maxlength)
    )
    keys, new_shape = ops.ExpandDims(bins, 1), ops.ExpandDims(size, 0)
    if rows is not None:
        require(ops.Size(shape) <= 2, "axis -1 takes a vector or a matrix, not shape", shape)
        # For a vector these slices leave out the rows.
        keys, new_shape = matrix_of(rows, bins)[:, -ops.Size(shape) :], ops.ConcatV2([shape[:-1][:1], new_shape], 0)
    if maxlength is not None:
        keys, weights = (ops.BooleanMask(each, bins < size, None) for each in (keys, weights))
    indices, groups = ops.SparseGroup(keys)
    counts = ops.UnsortedSegmentSum(weights, groups, ops.Shape(indices, int64)[0], name)
    return SparseTensor(indices, ops.OnesLike(counts) if binary_output else counts, new_shape)
