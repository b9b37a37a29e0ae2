"""Checks on values that work both eagerly and in a trace."""

from __future__ import annotations

from typing import Any

from tfcompat._core import Tensor, executing_eagerly, ops, static_value
from tfcompat._graph import Operation, last_operation
from tfcompat._typing import TensorLike
from tfcompat.errors import InvalidArgumentError

# How many elements of each tensor a message shows.
_WHOLE_SHAPE = 32


def require(condition: TensorLike, *data: Any, summarize: int | None = _WHOLE_SHAPE) -> None:
    """Raises InvalidArgumentError with `data` unless all of `condition` holds.

    A trace raises only when it runs, since the check may be in a branch that is never taken.
    """
    holds = ops.All(condition, None, False, None)
    if not (holds if executing_eagerly() else static_value(holds)):
        ops.Assert(holds, data, summarize, None)


def assertion(condition: Tensor, *data: Any, summarize: int | None = _WHOLE_SHAPE) -> Operation | None:
    """`require` for the `assert_` functions, which raise while tracing if they can, and return an operation."""
    known = None if executing_eagerly() else static_value(ops.All(condition, None, False, None))
    if known is None:
        require(condition, *data, summarize=summarize)
    elif known:
        ops.NoOp(None)
    else:
        shown = [static_value(each) if isinstance(each, Tensor) else each for each in data]
        raise InvalidArgumentError(None, None, " ".join("?" if each is None else str(each) for each in shown))
    return last_operation()
