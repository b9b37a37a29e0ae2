"""Losses, other than those built on softmax."""

from __future__ import annotations

import math
from collections.abc import Callable

from tfcompat._api.softmax import sparse_softmax_cross_entropy_with_logits
from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._typing import TensorLike
from tfcompat.errors import InvalidShapeError, ShapeMismatchError


def sigmoid_cross_entropy_with_logits(
    labels: TensorLike = None, logits: TensorLike = None, name: str | None = None
) -> Tensor:
    """Returns `-labels * log(p) - (1 - labels) * log(1 - p)` for `p = sigmoid(logits)`, without overflow."""
    if labels is None or logits is None:
        raise ValueError("sigmoid_cross_entropy_with_logits: both labels and logits must be given")
    return ops.LogisticLoss(logits, labels, name)


def weighted_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, pos_weight: TensorLike, name: str | None = None
) -> Tensor:
    """Returns `sigmoid_cross_entropy_with_logits` with the term for positive labels multiplied by `pos_weight`."""
    return ops.WeightedLogisticLoss(logits, labels, pos_weight, name)


def log_poisson_loss(
    targets: TensorLike, log_input: TensorLike, compute_full_loss: bool = False, name: str | None = None
) -> Tensor:
    """Returns the negative log likelihood of `targets` under Poisson distributions of mean `exp(log_input)`.

    Its constant term, `log(targets!)`, is left out, or taken from Stirling's formula with `compute_full_loss`.
    """
    loss = ops.PoissonLoss(log_input, targets, name)
    if not compute_full_loss:
        return loss
    targets = convert(targets, loss.dtype)
    is_small = (targets >= 0) & (targets <= 1)
    # The logarithm never sees a zero, which would put NaN in the gradient.
    counts = ops.SelectV2(is_small, 1, targets, None)
    stirling = (counts + 0.5) * ops.Log(counts, None) - counts + math.log(2 * math.pi) / 2
    return loss + ops.SelectV2(is_small, 0, stirling, None)


@direct
def l2_loss(t: TensorLike, name: str | None = None) -> Tensor:
    """Returns half the sum of the squares of all elements."""
    return ops.L2Loss(t, name)


def _of_rank(value: TensorLike, rank: int, what: str) -> Tensor:
    tensor = convert(value)
    if tensor.ndim not in (rank, None):
        raise InvalidShapeError(None, None, f"sequence_loss: {what} must have rank {rank}, not shape {tensor.shape}")
    return tensor


def sequence_loss(
    logits: TensorLike,
    labels: TensorLike,
    weights: TensorLike = None,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    loss_fn: Callable[..., TensorLike] | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns the weighted loss of `logits` [batch, time, classes] for `labels` [batch, time], averaged as asked.

    `loss_fn(logits=, labels=)` gets all steps as one batch. It defaults to `sparse_softmax_cross_entropy_with_logits`.
    """
    logits, labels = _of_rank(logits, 3, "logits"), _of_rank(labels, 2, "labels")
    if weights is not None:
        weights = _of_rank(weights if hasattr(weights, "dtype") else convert(weights, None, "float64"), 2, "weights")
    if logits.ndim is not None:
        for other in labels, weights:
            if other is not None and not logits.shape[:2].is_compatible_with(other.shape):
                message = f"sequence_loss: shape {other.shape} is not the batch and time of logits {logits.shape}"
                raise ShapeMismatchError(None, None, message)
    batch, time, classes = ops.Unpack(ops.Shape(logits, "int64", None), 3, 0, None)
    losses = (loss_fn or sparse_softmax_cross_entropy_with_logits)(
        logits=ops.Reshape(logits, [batch * time, classes], None), labels=ops.Reshape(labels, [-1], None)
    )
    losses = ops.Reshape(losses, [batch, time], None)
    axes = [0] * bool(average_across_batch) + [1] * bool(average_across_timesteps)
    if weights is None:
        return ops.Mean(losses, axes, False, name) if axes else losses
    weights = ops.Cast(weights, losses.dtype, False, None)
    if not axes:
        return ops.Mul(losses, weights, name)
    # In 16 bits the sums could overflow, and the 1e-12 would be zero.
    wide = "float32" if losses.dtype.size == 2 else losses.dtype
    total, weight = (
        ops.Sum(ops.Cast(each, wide, False, None), axes, False, None) for each in (losses * weights, weights)
    )
    return ops.Cast(total / (weight + 1e-12), losses.dtype, False, name)
