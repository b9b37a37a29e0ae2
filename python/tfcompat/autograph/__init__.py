"""Control over how `tf.function` turns Python's control flow on tensors into graph nodes."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from tfcompat.autograph import experimental

__all__ = ["experimental", "set_verbosity", "to_code", "to_graph"]

# A source file that last changed well before this still holds the code that was imported from it.
_IMPORT_TIME = time.time()


def _check_arguments(entity: Any, features: Any) -> None:
    if not callable(entity):
        raise TypeError(f"AutoGraph converts functions, not {entity!r}")
    if features:
        raise ValueError(f"AutoGraph has no optional features, but was asked for {features!r}")


def to_graph(
    entity: Callable[..., Any], recursive: bool = True, experimental_optional_features: Any = None
) -> Callable[..., Any]:
    """Returns a function that does the same, and whose control flow on tensors can be traced.

    The functions that it calls are converted too, whatever `recursive` says.
    """
    from tfcompat._autograph import converted

    _check_arguments(entity, experimental_optional_features)
    return converted(getattr(entity, "python_function", entity))


def to_code(entity: Callable[..., Any], recursive: bool = True, experimental_optional_features: Any = None) -> str:
    """Returns the source of the converted function, for reading. The names that conversion adds begin with `ag__`."""
    from tfcompat._autograph import converted_source

    _check_arguments(entity, experimental_optional_features)
    return converted_source(getattr(entity, "python_function", entity))


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Does nothing, since AutoGraph keeps no log."""
