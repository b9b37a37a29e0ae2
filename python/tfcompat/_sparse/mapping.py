"""`map_fn` with sparse inputs or results, which pass through it as the ragged rows of their parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tfcompat import nest
from tfcompat._core import Tensor, ops
from tfcompat._dtypes import int64
from tfcompat._ragged import RaggedTensor, RaggedTensorSpec, mapping
from tfcompat._ragged.tensor import operand
from tfcompat._sparse.structure import in_order
from tfcompat._sparse.tensor import SparseTensor, SparseTensorSpec, column_of


class _Parts(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any


def _each_sparse(function: Callable[[Any], Any], structure: Any) -> Any:
    def replaced(leaf: Any) -> Any:
        return function(leaf) if isinstance(leaf, (SparseTensor, SparseTensorSpec)) else leaf

    return nest.map_structure(replaced, structure)


def _rebuilt(like: Any, function: Callable[[Any, _Parts], Any], parts: Any) -> Any:
    """The inverse of `_each_sparse`, for a structure `like` the one that it was given."""
    flat = iter(nest.flatten(parts))

    def taken(leaf: Any) -> Any:
        if isinstance(leaf, (SparseTensor, SparseTensorSpec)):
            return function(leaf, _Parts(next(flat), next(flat), next(flat)))
        return next(flat)

    return nest.map_structure(taken, like)


def _rows(sparse: SparseTensor) -> _Parts:
    indices, values, shape = in_order(*sparse._components(), 1)._components()
    rows = RaggedTensor.from_value_rowids(values, column_of(indices, 0), shape[0])
    return _Parts(rows.with_values(indices[:, 1:]), rows, ops.Zeros(shape[:1], int64)[:, None] + shape[1:])


def _row(whole: SparseTensor, parts: _Parts) -> SparseTensor:
    return SparseTensor(parts.indices, parts.values, whole.dense_shape[1:])


def _row_signature(leaf: Any) -> Any:
    if isinstance(leaf, SparseTensor):
        return SparseTensorSpec(leaf.shape[1:], leaf.dtype)
    return mapping.row_signature(operand(leaf))


def _part_specs(spec: SparseTensorSpec) -> _Parts:
    indices, values, shape = spec._component_specs
    ragged = (RaggedTensorSpec(each.shape, each.dtype, 0) for each in (indices, values))
    return _Parts(next(ragged), next(ragged), shape)


def _stacked(spec: SparseTensorSpec, parts: _Parts) -> SparseTensor:
    rows: Tensor = parts.values.value_rowids()
    shape = ops.ConcatV2([ops.Shape(parts.dense_shape, int64)[:1], ops.Maximum(ops.Max(parts.dense_shape, 0), 0)], 0)
    return SparseTensor(ops.ConcatV2([rows[:, None], parts.indices.values], 1), parts.values.values, shape)


def map_fn(
    fn: Callable[[Any], Any], elems: Any, signature: Any, back_prop: bool = True, infer_shape: bool = True
) -> Any:
    """`map_fn`. Sparse results are stacked in the smallest shape that holds them all."""
    if signature is None:
        signature = nest.map_structure(_row_signature, elems)

    def on_parts(row: Any) -> Any:
        return _each_sparse(lambda result: _Parts(*result._components()), fn(_rebuilt(elems, _row, row)))

    parts = mapping.map_fn(
        on_parts, _each_sparse(_rows, elems), _each_sparse(_part_specs, signature), back_prop, infer_shape
    )
    return _rebuilt(signature, _stacked, parts)
