"""The gamma, zeta and error functions and their kin."""

from __future__ import annotations

from tfcompat._core import Tensor, direct, ops
from tfcompat._typing import TensorLike


@direct
def erf(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the error function of each element."""
    return ops.Erf(x, name)


@direct
def erfc(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 - erf(x)`, accurate even where that is tiny."""
    return ops.Erfc(x, name)


@direct
def lgamma(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the logarithm of the magnitude of the gamma function."""
    return ops.Lgamma(x, name)


@direct
def digamma(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the derivative of `lgamma`."""
    return ops.Digamma(x, name)


@direct
def polygamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns derivative number `a` of `digamma`, or NaN unless `a` is one of 0, 1, 2 and so on."""
    return ops.Polygamma(a, x, name)


@direct
def zeta(x: TensorLike, q: TensorLike, name: str | None = None) -> Tensor:
    """Returns the Hurwitz zeta function: the sum of `(q + n) ** -x` over n from 0 on."""
    return ops.Zeta(x, q, name)


@direct
def igamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the regularised lower incomplete gamma function: the share of a gamma distribution below `x`."""
    return ops.Igamma(a, x, name)


@direct
def igammac(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 - igamma(a, x)`, accurate even where that is tiny."""
    return ops.Igammac(a, x, name)


@direct
def betainc(a: TensorLike, b: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the regularised incomplete beta function: the share of a beta distribution below `x`."""
    return ops.Betainc(a, b, x, name)
