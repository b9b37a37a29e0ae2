"""Conversion of other libraries' classes to tensors."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from tfcompat._core import Tensor, Variable, convert

# Values of these classes are converted without a look at `__tf_tensor__`.
_BUILT_IN = (int, list, tuple, np.ndarray, np.generic, Tensor, Variable)

# The priority, class and function of each conversion, in the order that they are tried.
_conversions: list[tuple[float, type, Callable[..., Any]]] = []


def _convert_registered(value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    for _, cls, function in tuple(_conversions):
        result = function(value, dtype=dtype, name=name, as_ref=False) if isinstance(value, cls) else NotImplemented
        if isinstance(result, (Tensor, Variable)):
            return convert(result)
        if result is not NotImplemented:
            raise RuntimeError(f"the conversion function {function!r} returned {result!r}, which is not a tensor")
    raise TypeError(f"no registered function converts {value!r} to a tensor")


def _add(cls: Any, function: Callable[..., Any], priority: float) -> None:
    own = getattr(cls, "__tf_tensor__", _convert_registered)
    insort(_conversions, (priority, cls, function), key=itemgetter(0))
    if own is not _convert_registered:
        _conversions.append((np.inf, cls, lambda value, dtype, name, as_ref: own(value, dtype, name)))
    cls.__tf_tensor__ = _convert_registered


def register_tensor_conversion_function(
    base_type: type | tuple[type, ...], conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    """Has ops convert instances of `base_type` by `conversion_func(value, dtype=..., name=..., as_ref=False)`.

    The lowest priority goes first, and may return NotImplemented to pass the value on. The class gains a
    `__tf_tensor__` method, so it must be one that can be changed.
    """
    classes = base_type if isinstance(base_type, tuple) else (base_type,)
    if not callable(conversion_func):
        raise TypeError(f"register_tensor_conversion_function: {conversion_func!r} is not callable")
    for cls in classes:
        if not isinstance(cls, type) or issubclass(cls, _BUILT_IN):
            raise TypeError(
                f"register_tensor_conversion_function: {cls!r} is not a class without a built-in conversion"
            )
    for cls in classes:
        _add(cls, conversion_func, priority)
