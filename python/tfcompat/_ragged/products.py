"""Matrix products with a ragged operand."""

from __future__ import annotations

from typing import Any

from tfcompat._core import Tensor, ops
from tfcompat._ragged import rows
from tfcompat._ragged.mapping import map_fn
from tfcompat._ragged.spec import RaggedTensorSpec
from tfcompat._ragged.tensor import handlers, wrap


def _as_matrix(x: Any) -> Tensor:
    if type(x) is Tensor:
        return x
    matrix = x.to_tensor()
    rows.matched(x, matrix)
    return matrix


@handlers.register("MatrixProduct")
def _matmul(a: Any, b: Any, *options: Any) -> Any:
    a, b = rows.operands((a, b))
    flips_a, flips_b, rank = options[0] or options[2], options[1] or options[3], rows.rank_of(a)
    has_dense_rows = rows.depth_of(a) < rank - 1 and not flips_a
    if has_dense_rows and type(b) is Tensor and b.ndim == 2:
        return rows.map_flat(ops.MatrixProduct, a, b, *options)
    if rank != rows.rank_of(b) or rank < 2:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} must have one rank")
    if rank == 2:
        return ops.MatrixProduct(_as_matrix(a), _as_matrix(b), *options)
    if rank > 3:
        a, b = rows.matched(a, b)
        return wrap(ops.MatrixProduct(a._values, b._values, *options), a._splits, a._length)
    if has_dense_rows and type(b) is Tensor:
        products = ops.MatrixProduct(ops.ExpandDims(a._values, 1), ops.RaggedSpread(b, a._splits), *options)
        return wrap(ops.Squeeze(products, 1), a._splits, a._length)
    column_axis = 1 if flips_b else 2
    shape = [a._dims[2 if flips_a else 1], b._dims[column_axis]]
    signature = RaggedTensorSpec(shape, a.dtype, int(rows.depth_of(b) >= column_axis), rows.splits_dtype_of(a, b))
    return map_fn(lambda pair: ops.MatrixProduct(*pair, *options), (a, b), signature)


@handlers.register("BatchMatMulV2")
def _batch_matmul(a: Any, b: Any, adjoint_a: Any, adjoint_b: Any, *hints_and_name: Any) -> Any:
    return ops.MatrixProduct(a, b, False, False, adjoint_a, adjoint_b)
