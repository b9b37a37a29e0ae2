"""Shuffles, and the distributions whose parameters are tensors."""

from __future__ import annotations

from typing import Any

from tfcompat._api.random import _require_philox, _unsupported
from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._dtypes import as_dtype, float16, float32, float64, int32, int64
from tfcompat._random_seeds import attributes as _seed_attributes
from tfcompat._typing import DTypeLike, TensorLike

_SMALLEST_NORMAL = {float16: 2**-14, float64: 2**-1022}


def shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """Returns the rows of `value` in a random order. It has no gradient."""
    return ops.RandomShuffleFromStream(value, *_seed_attributes(seed), name)


def stateless_shuffle(value: TensorLike, seed: TensorLike, alg: Any = "auto_select", name: str | None = None) -> Tensor:
    """Like `shuffle`, but a pure function of `seed`, which is two integers."""
    if alg != "auto_select":
        _require_philox("stateless_shuffle", alg)
    return ops.ShuffleBySeed(value, seed, name)


def categorical(
    logits: TensorLike,
    num_samples: TensorLike,
    dtype: DTypeLike = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns `num_samples` classes for each row of the matrix `logits`, with the chances that its softmax gives.

    A class whose logit is not finite is never drawn. A row that has no other gets the number of classes.
    """
    return ops.MultinomialFromStream(logits, num_samples, dtype, *_seed_attributes(seed), name)


@direct
def stateless_categorical(
    logits: TensorLike, num_samples: TensorLike, seed: TensorLike, dtype: DTypeLike = int64, name: str | None = None
) -> Tensor:
    """Like `categorical`, but a pure function of `seed`, which is two integers."""
    return ops.StatelessMultinomial(logits, num_samples, seed, dtype, name)


def _broadcast_with(x: Tensor, other: Tensor) -> Tensor:
    return x if other.ndim == 0 else x + ops.ZerosLikeAs(other, x.dtype)


def _gamma_parameters(function: str, alpha: TensorLike, beta: TensorLike, dtype: DTypeLike) -> tuple[Tensor, Any]:
    if dtype is not float32 and not as_dtype(dtype).is_floating:
        raise _unsupported(function, as_dtype(dtype))
    if beta is None:
        return convert(alpha, dtype), None
    beta = convert(beta, dtype)
    return _broadcast_with(convert(alpha, dtype), beta), beta


def _at_rate(standard: Tensor, beta: Tensor | None) -> Tensor:
    if beta is None:
        return standard
    samples = ops.Maximum(standard / beta, _SMALLEST_NORMAL.get(beta.dtype, 2**-126))
    if beta.ndim is None:
        samples.set_shape(standard.shape)
    return samples


def gamma(
    shape: TensorLike,
    alpha: TensorLike,
    beta: TensorLike = None,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns `shape` samples of each gamma distribution with concentration `alpha` and rate `beta`.

    The two broadcast, and their axes come last. Samples are differentiable in both, and never below the smallest
    normal number of `dtype`.
    """
    alpha, beta = _gamma_parameters("gamma", alpha, beta, dtype)
    return _at_rate(ops.RandomGammaFromStream(shape, alpha, *_seed_attributes(seed), name), beta)


def stateless_gamma(
    shape: TensorLike,
    seed: TensorLike,
    alpha: TensorLike,
    beta: TensorLike = None,
    dtype: DTypeLike = float32,
    name: str | None = None,
) -> Tensor:
    """Like `gamma`, but a pure function of `seed`. `shape` is that of the result, and ends in the parameters'."""
    alpha, beta = _gamma_parameters("stateless_gamma", alpha, beta, dtype)
    return _at_rate(ops.StatelessRandomGammaV2(shape, seed, alpha, name), beta)


def poisson(
    shape: TensorLike, lam: TensorLike, dtype: DTypeLike = float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    """Returns `shape` samples of the Poisson distribution for each rate in `lam`, whose axes come last."""
    return ops.RandomPoissonFromStream(shape, lam, dtype, *_seed_attributes(seed), name)


@direct
def stateless_poisson(
    shape: TensorLike, seed: TensorLike, lam: TensorLike, dtype: DTypeLike = int32, name: str | None = None
) -> Tensor:
    """Like `poisson`, but a pure function of `seed`. `shape` is that of the result, and ends in that of `lam`."""
    return ops.StatelessRandomPoisson(shape, seed, lam, dtype, name)
