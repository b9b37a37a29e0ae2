"""Assertions about values. Each raises InvalidArgumentError, and in a trace returns the operation that does so."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, executing_eagerly, ops
from tfcompat._graph import Operation
from tfcompat._typing import TensorLike

_RELATIONS: dict[str, Callable[[Any, Any], Tensor]] = {
    "==": lambda x, y: ops.Equal(x, y),
    "!=": lambda x, y: ops.NotEqual(x, y),
    "<": lambda x, y: ops.Less(x, y),
    "<=": lambda x, y: ops.LessEqual(x, y),
    ">": lambda x, y: ops.Greater(x, y),
    ">=": lambda x, y: ops.GreaterEqual(x, y),
}


def _require_of_pairs(
    holds: Tensor, claim: str, x: Any, y: Any, message: Any, summarize: int | None
) -> Operation | None:
    if executing_eagerly():
        if ops.All(holds, None):
            return None
        # The first few elements may all be in order, so these are the ones at fault.
        x, y = (ops.BroadcastTo(each, holds.shape)[~holds] if holds.ndim else each for each in _pair(x, y))
    else:
        x, y = _pair(x, y)
    return require(holds, *([] if message is None else [message]), claim, "x:", x, "y:", y, summarize=summarize)


def _pair(x: Any, y: Any) -> tuple[Tensor, Tensor]:
    x = convert(x, None, y.dtype if isinstance(y, Tensor) else None)
    return x, convert(y, None, x.dtype)


def _compare(function: str, x: Any, relation: str, y: Any, message: Any, summarize: int | None) -> Operation | None:
    holds = _RELATIONS[relation](x, y)
    return _require_of_pairs(holds, f"{function}: x {relation} y does not hold", x, y, message, summarize)


def assert_equal(
    x: TensorLike, y: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x == y` everywhere."""
    return _compare("assert_equal", x, "==", y, message, summarize)


def assert_none_equal(
    x: TensorLike, y: TensorLike, summarize: int | None = None, message: TensorLike = None, name: str | None = None
) -> Operation | None:
    """Checks that `x != y` everywhere."""
    return _compare("assert_none_equal", x, "!=", y, message, summarize)


def assert_less(
    x: TensorLike, y: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x < y` everywhere."""
    return _compare("assert_less", x, "<", y, message, summarize)


def assert_less_equal(
    x: TensorLike, y: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x <= y` everywhere."""
    return _compare("assert_less_equal", x, "<=", y, message, summarize)


def assert_greater(
    x: TensorLike, y: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x > y` everywhere."""
    return _compare("assert_greater", x, ">", y, message, summarize)


def assert_greater_equal(
    x: TensorLike, y: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x >= y` everywhere."""
    return _compare("assert_greater_equal", x, ">=", y, message, summarize)


def assert_positive(
    x: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x > 0` everywhere."""
    return _compare("assert_positive", x, ">", 0, message, summarize)


def assert_non_negative(
    x: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x >= 0` everywhere."""
    return _compare("assert_non_negative", x, ">=", 0, message, summarize)


def assert_negative(
    x: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x < 0` everywhere."""
    return _compare("assert_negative", x, "<", 0, message, summarize)


def assert_non_positive(
    x: TensorLike, message: TensorLike = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x <= 0` everywhere."""
    return _compare("assert_non_positive", x, "<=", 0, message, summarize)


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike = None,
    atol: TensorLike = None,
    message: TensorLike = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Operation | None:
    """Checks that `abs(x - y) < atol + rtol * abs(y)` everywhere. Both default to ten times the dtype's precision."""
    x, y = _pair(x, y)
    real = x.dtype.real_dtype
    if not real.is_floating:
        raise ValueError(f"assert_near: x must be floating-point or complex, not {x.dtype.name}")
    usual = 10 * (2.0**-7 if real.name == "bfloat16" else float(np.finfo(real.as_numpy_dtype).eps))
    tolerance = ops.MultiplyAdd(abs(y), usual if rtol is None else rtol, usual if atol is None else atol)
    return _require_of_pairs(abs(x - y) < tolerance, "assert_near: x is not near y", x, y, message, summarize)


def assert_all_finite(x: TensorLike, message: str, name: str | None = None) -> Tensor:
    """Returns `x`, checked to hold no NaN or infinity."""
    return ops.CheckNumerics(x, message, name)
