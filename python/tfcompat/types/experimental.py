"""The types of traced functions, and of what converts to a tensor."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from tfcompat._core import Tensor, Variable

TensorLike = Tensor | Variable | int | float | bool | str | bytes | complex | tuple | list | np.ndarray | np.generic

# Loaded on first use, with the rest of tracing.
_CLASSES = {
    "ConcreteFunction": ("tfcompat._concrete_function", "ConcreteFunction"),
    "GenericFunction": ("tfcompat._function", "Function"),
    "PolymorphicFunction": ("tfcompat._function", "Function"),
}

__all__ = ["TensorLike"]
__all__ += _CLASSES


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _CLASSES[name]
    return getattr(import_module(module), attribute)
