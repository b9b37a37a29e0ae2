"""Softmax and the cross entropies built on it."""

from __future__ import annotations

from tfcompat._core import Tensor, direct, ops
from tfcompat._typing import TensorLike


@direct
def softmax(logits: TensorLike, axis: TensorLike = None, name: str | None = None) -> Tensor:
    """Returns `exp(logits)`, scaled to sum to 1 along `axis`, which defaults to the last."""
    return ops.Softmax(logits, axis, name)


@direct
def log_softmax(logits: TensorLike, axis: TensorLike = None, name: str | None = None) -> Tensor:
    """Returns the logarithm of `softmax`, accurate even where that underflows."""
    return ops.LogSoftmax(logits, axis, name)


def softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, axis: TensorLike = -1, name: str | None = None
) -> Tensor:
    """Returns `-sum(labels * log_softmax(logits))` along `axis`. The labels are cast and broadcast to the logits."""
    return ops.SoftmaxCrossEntropyWithLogits(logits, labels, axis, name)[0]


def sparse_softmax_cross_entropy_with_logits(labels: TensorLike, logits: TensorLike, name: str | None = None) -> Tensor:
    """Returns `-log_softmax(logits)` at each label, which is a position along the last axis."""
    return ops.SparseSoftmaxCrossEntropyWithLogits(logits, labels, name)[0]
