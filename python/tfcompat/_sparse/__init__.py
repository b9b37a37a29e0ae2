"""Sparse tensors. The modules that hold their functions load on first use, as attributes of this one."""

from importlib import import_module
from typing import Any

from tfcompat._sparse.tensor import SparseTensor, SparseTensorSpec

__all__ = ["SparseTensor", "SparseTensorSpec"]


def __getattr__(name: str) -> Any:
    if name not in ("arithmetic", "conversion", "mapping", "products", "structure"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
