"""Checks on values that work both eagerly and in a trace."""

from __future__ import annotations

from typing import Any

from tfcompat._core import Tensor, executing_eagerly, ops, static_value
from tfcompat._graph import Operation, last_operation
from tfcompat._typing import TensorLike
from tfcompat.errors import InvalidArgumentError

# How many elements of each tensor a message shows.
_WHOLE_SHAPE = 32


def require(condition: TensorLike, *data: Any, summarize: int | None = _WHOLE_SHAPE) -> Operation | None:
    """Raises InvalidArgumentError with `data` unless all of `condition` holds: while tracing, if that is known."""
    holds = ops.All(condition, None, False, None)
    if executing_eagerly():
        if not holds:
            ops.Assert(holds, data, summarize, None)
        return None
    known = static_value(holds)
    if known is not None and not known:
        shown = [static_value(each) if isinstance(each, Tensor) else each for each in data]
        raise InvalidArgumentError(None, None, " ".join("?" if each is None else str(each) for each in shown))
    if known is None:
        ops.Assert(holds, data, summarize, None)
    else:
        ops.NoOp(None)
    return last_operation()
