"""Jacobians by the tape and by finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._core import Tensor, convert
from tfcompat._tape import GradientTape
from tfcompat._typing import TensorLike

_DELTA = 2.0**-10  # A power of two, so that adding it seldom rounds.


def _reals(value: TensorLike) -> np.ndarray:
    """A flat copy of the elements, with each complex one as two."""
    tensor = convert(value)
    return np.array(tensor).ravel().view(tensor.dtype.real_dtype.as_numpy_dtype)


def _like(model: Tensor, reals: np.ndarray) -> Tensor:
    return convert(reals.view(model.dtype.as_numpy_dtype).reshape(model.shape))


def _by_tape(f: Callable[..., Any], inputs: list[Tensor], index: int) -> np.ndarray:
    x = inputs[index]
    with GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = convert(f(*inputs))
    weights, columns = np.zeros_like(_reals(y)), _reals(x)
    jacobian = np.zeros((weights.size, columns.size), columns.dtype)
    for row in range(weights.size):
        weights[row] = 1
        gradient = tape.gradient(y, x, _like(y, weights))
        weights[row] = 0
        if gradient is not None:
            jacobian[row] = _reals(gradient)
    return jacobian


def _by_differences(f: Callable[..., Any], inputs: list[Tensor], index: int, delta: float) -> np.ndarray:
    x = inputs[index]

    def shifted(column: int, step: float) -> np.ndarray:
        reals = _reals(x)
        reals[column] += step
        return _reals(f(*inputs[:index], _like(x, reals), *inputs[index + 1 :])).astype(np.float64)

    columns = _reals(x)
    jacobian = np.zeros((_reals(f(*inputs)).size, columns.size), columns.dtype)
    for column in range(columns.size):
        jacobian[:, column] = (shifted(column, delta) - shifted(column, -delta)) / (2 * delta)
    return jacobian


def compute_gradient(
    f: Callable[..., Any], x: Sequence[TensorLike], delta: float | None = None
) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    """Returns the Jacobians of `f(*x)` for each of `x`: first by the tape, then by central differences of step `delta`.

    Each has a row for each element of the result and a column for each of the argument. A complex element takes two.
    """
    if not isinstance(x, (list, tuple)):
        raise ValueError(f"compute_gradient: x must be a list or tuple of arguments, not {type(x).__name__}")
    inputs = [convert(np.asarray(convert(each))) for each in x]  # Apart, even if one tensor is given twice.
    if not all(each.dtype.is_floating or each.dtype.is_complex for each in inputs):
        raise TypeError(f"compute_gradient: arguments of dtypes {[each.dtype for each in inputs]} have no gradient")
    indices, step = range(len(inputs)), _DELTA if delta is None else delta
    return tuple(_by_tape(f, inputs, i) for i in indices), tuple(_by_differences(f, inputs, i, step) for i in indices)
