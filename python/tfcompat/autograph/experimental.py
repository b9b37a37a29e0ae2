"""Directives for AutoGraph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._typing import ShapeLike, TensorLike

__all__ = ["do_not_convert", "set_loop_options"]


def do_not_convert(func: Callable[..., Any] | None = None) -> Any:
    """A decorator that has a function, and those that it calls, traced as they are written."""
    if func is None:
        return do_not_convert

    # AutoGraph stops at this package's own functions.
    @functools.wraps(func)
    def unconverted(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **kwargs)

    return unconverted


def set_loop_options(
    parallel_iterations: int | None = None,
    swap_memory: bool | None = None,
    maximum_iterations: TensorLike | None = None,
    shape_invariants: Sequence[tuple[Any, ShapeLike]] = (),
) -> None:
    """Gives `while_loop` arguments to the loop whose first statement this is, if that becomes a graph loop.

    `shape_invariants` pairs loop variables with the shapes that they keep, where None marks a size that may change.
    AutoGraph finds the call by this name. In a Python loop it does nothing.
    """
