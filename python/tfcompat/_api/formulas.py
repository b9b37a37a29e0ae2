"""Elementwise functions for densities, quantiles, polynomials and bits."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, ShapeLike, TensorLike


@direct
def erfinv(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the inverse of `erf`."""
    return ops.Erfinv(x, name)


@direct
def ndtri(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the quantiles of the standard normal distribution."""
    return ops.Ndtri(x, name)


@direct
def bessel_i0(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the modified Bessel function of the first kind and order 0."""
    return ops.BesselI0(x, name)


@direct
def bessel_i1(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the modified Bessel function of the first kind and order 1."""
    return ops.BesselI1(x, name)


@direct
def bessel_i0e(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `exp(-abs(x)) * bessel_i0(x)`, without overflow."""
    return ops.BesselI0e(x, name)


@direct
def bessel_i1e(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `exp(-abs(x)) * bessel_i1(x)`, without overflow."""
    return ops.BesselI1e(x, name)


@direct
def xlogy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * log(y)`, or zero where `x` is zero."""
    return ops.Xlogy(x, y, name)


@direct
def xlog1py(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * log1p(y)`, or zero where `x` is zero."""
    return ops.Xlog1py(x, y, name)


@direct
def xdivy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y`, or zero where `x` is zero."""
    return ops.Xdivy(x, y, name)


@direct
def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `log(sigmoid(x))`, without underflow."""
    return ops.LogSigmoid(x, name)


@direct
def nextafter(x1: TensorLike, x2: TensorLike, name: str | None = None) -> Tensor:
    """Returns the number that follows `x1` in the direction of `x2`."""
    return ops.NextAfter(x1, x2, name)


@direct
def left_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Shifts the bits of `x` up by `y`, which is clipped to 0 and one less than their number."""
    return ops.LeftShift(x, y, name)


@direct
def right_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Shifts the bits of `x` down by `y`, clipped as in `left_shift`. A sign is kept."""
    return ops.RightShift(x, y, name)


def erfcinv(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the inverse of `erfc`."""
    return ops.Mul(ops.Ndtri(ops.Mul(x, 0.5)), -math.sqrt(0.5), name)


def reciprocal_no_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / x`, or zero where `x` is zero."""
    return ops.DivNoNan(1, x if hasattr(x, "dtype") else convert(x), name)


def lbeta(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the logarithm of the magnitude of the multivariate beta function along the last axis."""
    x = convert(x)
    return ops.Sub(ops.Sum(ops.Lgamma(x), -1), ops.Lgamma(ops.Sum(x, -1)), name)


def polyval(coeffs: list[TensorLike], x: TensorLike, name: str | None = None) -> Tensor:
    """Evaluates the polynomial whose coefficients are listed from the highest power down."""
    if not isinstance(coeffs, list):
        raise ValueError(f"polyval: coeffs must be a list, not {type(coeffs).__name__}")
    x = convert(x)
    if not coeffs:
        return ops.ZerosLike(x)
    total = convert(coeffs[0], None, x.dtype)
    if len(coeffs) == 1:
        return total + ops.ZerosLike(x)
    single = 1 + (len(coeffs) - 1) % 3
    for coefficient in coeffs[1:single]:
        total = ops.MultiplyAdd(total, x, coefficient)
    for i in range(single, len(coeffs), 3):  # Nested calls on a large tensor run as one pass.
        a, b, c = coeffs[i : i + 3]
        total = ops.MultiplyAdd(ops.MultiplyAdd(ops.MultiplyAdd(total, x, a), x, b), x, c)
    return total


def accumulate_n(
    inputs: Sequence[TensorLike], shape: ShapeLike = None, tensor_dtype: DTypeLike = None, name: str | None = None
) -> Tensor:
    """Returns `add_n(inputs)`, checked to have `shape` and `tensor_dtype` where those are given."""
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError(f"accumulate_n: inputs must be a list of at least one tensor, not {inputs!r}")
    total = ops.AddN(inputs, name)
    if tensor_dtype is not None and total.dtype != tensor_dtype:
        raise TypeError(f"accumulate_n: the inputs are {total.dtype.name}, not {tensor_dtype!r}")
    return total if shape is None else ops.EnsureShape(total, TensorShape(shape))
