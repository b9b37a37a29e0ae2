"""The activations of neural networks."""

from __future__ import annotations

from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._ragged.tensor import operand
from tfcompat._typing import TensorLike


@direct
def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """Clips each element to the range from 0 to 6."""
    return ops.Relu6(features, name)


def leaky_relu(features: TensorLike, alpha: TensorLike = 0.2, name: str | None = None) -> Tensor:
    """Multiplies the elements that are not positive by `alpha`. Integers become float32."""
    try:
        return ops.ParametricRelu(features, alpha, name)
    except TypeError:
        features = operand(features)
        if not features.dtype.is_integer:
            raise
    return ops.ParametricRelu(ops.Cast(features, "float32", False, None), alpha, name)


def crelu(features: TensorLike, axis: TensorLike = -1, name: str | None = None) -> Tensor:
    """Joins `relu(features)` and `relu(-features)` along `axis`."""
    features = convert(features)
    return ops.Relu(ops.ConcatV2([features, ops.Neg(features, None)], axis, None), name)


@direct
def elu(features: TensorLike, name: str | None = None) -> Tensor:
    """Replaces each negative element with `exp(x) - 1`."""
    return ops.Elu(features, name)


@direct
def selu(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns the scaled `elu` under which a deep network keeps a mean of 0 and a variance of 1."""
    return ops.Selu(features, name)


@direct
def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `log(1 + exp(features))`, without overflow."""
    return ops.Softplus(features, name)


@direct
def softsign(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `features / (1 + abs(features))`."""
    return ops.Softsign(features, name)


def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> Tensor:
    """Multiplies each element by the normal distribution function there, or by its approximation with tanh."""
    return ops.ApproximateGelu(features, name) if approximate else ops.Gelu(features, name)


def silu(features: TensorLike, beta: TensorLike = 1.0) -> Tensor:
    """Returns `features * sigmoid(beta * features)`."""
    if type(beta) is float and beta == 1.0:
        return ops.Silu(features, None)
    features = operand(features)
    if not isinstance(beta, (int, float)):
        beta = ops.Cast(beta, features.dtype, False, None)
    return features * ops.Sigmoid(features * beta, None)
