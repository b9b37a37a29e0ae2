"""Assertions about values. Each raises InvalidArgumentError, and in a trace returns the operation that does so."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfcompat._checks import assertion
from tfcompat._core import Tensor, convert, direct, executing_eagerly, ops
from tfcompat._graph import Operation
from tfcompat._typing import TensorLike

_RELATIONS = {
    "==": ops.Equal,
    "!=": ops.NotEqual,
    "<": ops.Less,
    "<=": ops.LessEqual,
    ">": ops.Greater,
    ">=": ops.GreaterEqual,
}


def _require_of_pairs(
    holds: Tensor, claim: str, x: Any, y: Any, message: Any, summarize: int | None
) -> Operation | None:
    is_eager = executing_eagerly()
    if is_eager and ops.All(holds, None):
        return None
    x, y = _pair(getattr(x, "flat_values", x), getattr(y, "flat_values", y))
    if is_eager and type(holds) is Tensor and holds.ndim:
        # Only a few elements are shown, so these are the ones at fault.
        x, y = (ops.BroadcastTo(each, holds.shape)[~holds] for each in (x, y))
    return assertion(holds, *([] if message is None else [message]), claim, "x:", x, "y:", y, summarize=summarize)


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
    if not hasattr(x, "flat_values") and not hasattr(y, "flat_values"):
        x, y = _pair(x, y)
    distance = abs(ops.Sub(x, y))
    real = distance.dtype
    if not real.is_floating:
        raise ValueError(f"assert_near: x must be floating-point or complex, not {real.name}")
    usual = 10 * (2.0**-7 if real.name == "bfloat16" else float(np.finfo(real.as_numpy_dtype).eps))
    tolerance = ops.MultiplyAdd(
        ops.Cast(ops.Abs(y), real), usual if rtol is None else rtol, usual if atol is None else atol
    )
    return _require_of_pairs(distance < tolerance, "assert_near: x is not near y", x, y, message, summarize)


@direct
def assert_all_finite(x: TensorLike, message: str, name: str | None = None) -> Tensor:
    """Returns `x`, checked to hold no NaN or infinity."""
    return ops.CheckNumerics(x, message, name)
