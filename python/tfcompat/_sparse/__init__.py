"""Sparse tensors. Their functions are in `tfcompat.sparse` and `tfcompat.sets`."""

from tfcompat._sparse.tensor import SparseTensor, SparseTensorSpec

__all__ = ["SparseTensor", "SparseTensorSpec"]
