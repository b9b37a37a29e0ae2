"""Functions that leave values, or gradients, as they are."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from tfcompat import nest
from tfcompat._api.custom_gradients import custom_gradient
from tfcompat._core import Tensor, direct, ops
from tfcompat._typing import TensorLike


def identity_n(input: Iterable[TensorLike], name: str | None = None) -> list[Tensor]:
    """Returns a list of new tensors with the same values."""
    return [ops.Identity(each, name) for each in input]


@direct
def guarantee_const(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the same value. The promise that it is constant is not used."""
    return ops.Identity(input, name)


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a function like `f` whose results' gradients go to its arguments unchanged."""

    def _backward(*gradients: Tensor, variables: list[Any] | None = None) -> Any:
        return (gradients, [None] * len(variables)) if variables else gradients

    @functools.wraps(f)
    def _with_gradient(*args: Any, **kwargs: Any) -> Any:
        return nest.map_structure(ops.StopGradient, f(*args, **kwargs)), _backward

    return custom_gradient(_with_gradient)
