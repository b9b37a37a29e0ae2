"""Ragged tensors. Only the classes load with the package: `_ragged.module` imports any other module on first use."""

from importlib import import_module
from typing import Any

from tfcompat._ragged.spec import RaggedTensorSpec
from tfcompat._ragged.tensor import RaggedTensor

__all__ = ["RaggedTensor", "RaggedTensorSpec"]


def __getattr__(name: str) -> Any:
    try:
        return import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        raise AttributeError(name) from error
