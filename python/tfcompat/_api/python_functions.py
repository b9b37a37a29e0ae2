"""Ops that call Python."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any


def _apply_or_decorate(name: str, call: Callable[..., Any], func: Any, inp: Any, Tout: Any) -> Any:
    if Tout is None:
        raise TypeError(f"{name}: Tout is required")
    if func is None:
        return lambda func: _apply_or_decorate(name, call, func, inp, Tout)
    if not callable(func):
        raise ValueError(f"{name}: func must be callable, not {func!r}")
    if inp is not None:
        return call(func, inp)
    return functools.wraps(func)(lambda *args: call(func, args))


def py_function(
    func: Callable[..., Any] | None = None, inp: Sequence[Any] | None = None, Tout: Any = None, name: str | None = None
) -> Any:
    """Calls `func` on the eager values of `inp` whenever the op runs. Gradients flow through the ops that it applies.

    `Tout` is the dtype or spec of the result, or a list of them. Without `inp` it returns a function, and without
    `func` a decorator.
    """
    from tfcompat._py_function import call_on_tensors

    return _apply_or_decorate("py_function", lambda f, args: call_on_tensors(f, args, Tout, name), func, inp, Tout)


def numpy_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[Any] | None = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Like `py_function`, but `func` takes and returns arrays, and there is no gradient. It is always stateful."""
    from tfcompat._py_function import call_on_arrays

    return _apply_or_decorate("numpy_function", lambda f, args: call_on_arrays(f, args, Tout, name), func, inp, Tout)
