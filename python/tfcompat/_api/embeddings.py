"""Looking up rows of a table by id.

A table may be a list of shards. Together they hold its rows in order, and the first ones may be one row longer.
"""

from __future__ import annotations

from typing import Any

from tfcompat import _sparse
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int64
from tfcompat._ragged import RaggedTensor
from tfcompat._sparse.tensor import SparseTensor, column_of, require_sparse, row_numbers
from tfcompat._typing import TensorLike


def _shards(function: str, params: Any) -> list[Tensor]:
    shards = params if isinstance(params, (list, tuple)) else [params]
    if params is None or not shards:
        raise ValueError(f"{function}: params must hold at least one table")
    return [convert(shard) for shard in shards]


def _gather_from_shards(shards: list[Tensor], ids: Tensor) -> Tensor:
    flat = ops.Reshape(_sparse.structure.as_int64(ids), (-1,))
    length = ops.AddN([ops.Shape(shard, int64)[0] for shard in shards])
    ops.SparseCheck(ops.ExpandDims(flat, 1), ops.ExpandDims(length, 0))
    parts, starts = _sparse.structure.even_parts(flat, length, len(shards))
    _, order = ops.SparseOrder(ops.ExpandDims(parts, 1))
    counts = ops.CountValues(parts, len(shards), len(shards), None, int64)
    picks = ops.SplitV(ops.GatherV2(flat - starts, order, 0), counts, 0, len(shards))
    rows = ops.ConcatV2([ops.GatherV2(shard, each, 0) for shard, each in zip(shards, picks, strict=True)], 0)
    return ops.GatherV2(rows, ops.Reshape(ops.InvertPermutation(order), ops.Shape(ids, int64)), 0)


def _look_up(shards: list[Tensor], ids: Tensor, max_norm: TensorLike) -> Tensor:
    rows = ops.GatherV2(shards[0], ids, 0) if len(shards) == 1 else _gather_from_shards(shards, ids)
    if max_norm is None:
        return rows
    limit = ops.Cast(convert(max_norm, None, rows.dtype), rows.dtype)
    norms = ops.Norm(rows, ops.Range(ops.Rank(ids), ops.Rank(rows), 1), True, 2.0)
    return rows * (limit / ops.Maximum(norms, limit))


def embedding_lookup(params: Any, ids: Any, max_norm: TensorLike = None, name: str | None = None) -> Any:
    """Returns the table's row for each of `ids`, which may be ragged. Rows longer than `max_norm` are scaled to it."""
    if type(ids) is RaggedTensor:
        return ids.with_flat_values(embedding_lookup(params, ids.flat_values, max_norm, name))
    if max_norm is None and params is not None and not isinstance(params, (list, tuple)):
        return ops.GatherV2(params, ids, 0, 0, name)
    return _look_up(_shards("embedding_lookup", params), convert(ids), max_norm)


def _ids_and_weights(function: str, ids: Any, weights: Any) -> tuple[SparseTensor, Tensor | None]:
    ids = require_sparse(function, _sparse.conversion.sparse_if_ragged(ids))
    if weights is None:
        return ids, None
    weights = require_sparse(function, _sparse.conversion.sparse_if_ragged(weights)).values
    return ids, ids.with_values(weights).values


def _bags(
    function: str,
    shards: list[Tensor],
    ids: Tensor,
    rows: Tensor,
    count: TensorLike,
    weights: Tensor | None,
    combiner: str | None,
    max_norm: TensorLike,
    is_fast: bool,
) -> Tensor:
    if combiner not in (None, "mean", "sqrtn", "sum"):
        raise ValueError(f"{function}: combiner must be 'mean', 'sqrtn' or 'sum', not {combiner!r}")
    table, gradient = shards[0], "DENSE" if is_fast and weights is None else "ROWS_AS_SEEN"
    if len(shards) > 1 or max_norm is not None:
        used, ids = ops.Unique(ids, int64)
        table, gradient = _look_up(shards, used, max_norm), "DENSE"
    return _sparse.products.combine_rows(
        combiner or "mean", table, _sparse.structure.as_int64(ids), rows, count, weights, gradient, count is None
    )


def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    combiner: str | None = None,
    max_norm: TensorLike = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """Combines the table's rows for each row of sparse or ragged ids, up to the last row that has any.

    `combiner` is the weighted "sum", that over the sum of the weights ("mean", the default), or that over the root of
    the sum of their squares ("sqrtn"). The table's gradient is IndexedSlices, unless `allow_fast_lookup` is set.
    """
    function = "embedding_lookup_sparse"
    ids, weights = _ids_and_weights(function, sp_ids, sp_weights)
    shards, rows = _shards(function, params), column_of(ids.indices, 0)
    return _bags(function, shards, ids.values, rows, None, weights, combiner, max_norm, allow_fast_lookup)


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str | None = "mean",
    default_id: TensorLike = None,
    max_norm: TensorLike = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """`embedding_lookup_sparse` along the last axis, for ids of any rank and in any order.

    Negative ids are dropped, and so are weights that are not positive unless `combiner` is "sum". A row with no ids
    left gets the embedding of `default_id`, or zeros.
    """
    function = "safe_embedding_lookup_sparse"
    sparse, weights = _ids_and_weights(function, sparse_ids, sparse_weights)
    shards, (rows, count) = _shards(function, embedding_weights), row_numbers(sparse)
    is_kept = sparse.values >= 0
    if weights is not None:
        is_kept = is_kept if combiner == "sum" else is_kept & (weights > 0)
        weights = ops.BooleanMask(weights, is_kept, None)
    ids, rows = ops.BooleanMask(sparse.values, is_kept, None), ops.BooleanMask(rows, is_kept, None)
    bags = _bags(function, shards, ids, rows, count, weights, combiner, max_norm, allow_fast_lookup)
    if default_id is not None:
        is_empty = ops.SparseToDense(rows, ops.ExpandDims(count, 0), False, True, False)
        bags = ops.SelectV2(
            _sparse.products.per_row(is_empty, bags), _look_up(shards, ops.Reshape(default_id, (1,)), max_norm), bags
        )
    return ops.Reshape(bags, ops.ConcatV2([sparse.dense_shape[:-1], ops.Shape(bags, int64)[1:]], 0), name)
