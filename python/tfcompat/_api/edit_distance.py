"""Distances between sequences."""

from __future__ import annotations

from tfcompat import _sparse
from tfcompat._checks import require
from tfcompat._core import Tensor, ops
from tfcompat._dtypes import int64
from tfcompat._sparse.tensor import SparseTensor, assemble, require_sparse, row_numbers


def edit_distance(
    hypothesis: SparseTensor, truth: SparseTensor, normalize: bool = True, name: str | None = "edit_distance"
) -> Tensor:
    """Returns the Levenshtein distance between each pair of sequences, which lie along the last axis, as float32.

    With `normalize` it is divided by the length of the truth.
    """
    sides = [
        _sparse.structure.in_order(*require_sparse("edit_distance", each)._components()) for each in (hypothesis, truth)
    ]
    shape = ops.Max(ops.Pack([side.dense_shape for side in sides]), 0)
    require(ops.Size(shape) >= 2, "the rank must be at least 2, but the shape is", shape)
    values = ops.ConcatV2([side.values for side in sides], 0)
    if values.dtype.is_complex:  # Numbering each part, and then the pairs, numbers the values.
        parts = [ops.Unique(part(values), int64)[1] for part in (ops.Real, ops.Imag)]
        values = parts[0] * ops.Size(values, int64) + parts[1]
    tokens = ops.SplitV(ops.Unique(values)[1], ops.Pack([ops.Size(side.values, int64) for side in sides]), 0, 2)
    rows = [row_numbers(assemble(side.indices, side.values, shape))[0] for side in sides]
    return ops.EditDistances(tokens[0], rows[0], tokens[1], rows[1], shape[:-1], normalize, name)
