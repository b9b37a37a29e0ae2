"""Ragged tensors. Only the classes load with the package: `_ragged.module` imports any other module on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfcompat._ragged.spec import RaggedTensorSpec
from tfcompat._ragged.tensor import RaggedTensor

if TYPE_CHECKING:
    from tfcompat._ragged import (  # noqa: F401
        arrow,
        gathering,
        indexing,
        joining,
        lists,
        mapping,
        padding,
        partitions,
        reshaping,
        rows,
    )

__all__ = ["RaggedTensor", "RaggedTensorSpec"]


def __getattr__(name: str) -> Any:
    try:
        return import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        raise AttributeError(name) from error
