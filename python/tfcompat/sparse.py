"""Functions of sparse tensors."""

from typing import TYPE_CHECKING, Any

from tfcompat import _sparse
from tfcompat._sparse import SparseTensor

if TYPE_CHECKING:
    from tfcompat._sparse.arithmetic import add, map_values, maximum, minimum, reduce_max, reduce_sum, softmax
    from tfcompat._sparse.conversion import bincount, eye, from_dense, to_dense, to_indicator
    from tfcompat._sparse.products import segment_mean, segment_sqrt_n, segment_sum, sparse_dense_matmul
    from tfcompat._sparse.structure import (
        concat,
        expand_dims,
        fill_empty_rows,
        mask,
        reorder,
        reset_shape,
        reshape,
        retain,
        slice,
        split,
        transpose,
    )

__all__ = [
    "SparseTensor",
    "add",
    "bincount",
    "concat",
    "expand_dims",
    "eye",
    "fill_empty_rows",
    "from_dense",
    "map_values",
    "mask",
    "maximum",
    "minimum",
    "reduce_max",
    "reduce_sum",
    "reorder",
    "reset_shape",
    "reshape",
    "retain",
    "segment_mean",
    "segment_sqrt_n",
    "segment_sum",
    "slice",
    "softmax",
    "sparse_dense_matmul",
    "split",
    "to_dense",
    "to_indicator",
    "transpose",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (_sparse.arithmetic, _sparse.conversion, _sparse.products, _sparse.structure)
    return globals().setdefault(name, next(vars(module)[name] for module in modules if name in vars(module)))


def __dir__() -> list[str]:
    return list(__all__)
