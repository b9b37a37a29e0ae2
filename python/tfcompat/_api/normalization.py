"""Layers and losses that divide by a spread, a neighbourhood or a batch size."""

from __future__ import annotations

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops
from tfcompat._sizes import size_along, with_axes
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import TensorLike

_MAX_UNROLLED_RADIUS = 32


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike,
    scale: TensorLike,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`. `scale` and `offset` may be None."""
    x = convert(x)
    if not hasattr(variance, "dtype"):
        variance = convert(variance, None, x.dtype)
    factor = ops.Rsqrt(ops.AddV2(variance, variance_epsilon))
    if scale is not None:
        factor = factor * scale
    shift = -(factor * mean) if offset is None else offset - factor * mean
    if factor.dtype is not x.dtype:
        factor, shift = ops.Cast(factor, x.dtype), ops.Cast(shift, x.dtype)
    return ops.MultiplyAdd(x, factor, shift, name)


def local_response_normalization(
    input: TensorLike,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Divides images by `(bias + alpha * s) ** beta`, where `s` sums the squares of the channels within the radius."""
    if depth_radius < 0:
        raise ValueError(f"local_response_normalization: depth_radius must not be negative, but is {depth_radius}")
    x = ops.EnsureShape(input, TensorShape([None] * 4))
    channels = x._dims[3]
    radius = depth_radius if channels is None else min(depth_radius, channels)
    squares = ops.Pad(ops.Square(x), [[0, 0]] * 3 + [[radius, radius]])
    if radius <= _MAX_UNROLLED_RADIUS:
        sums = ops.AddN([squares[..., start : start - 2 * radius or None] for start in range(2 * radius + 1)])
    else:
        width = 2 * radius + 1
        lines = with_axes(squares, squares, 0, 3, [size_along(x, 0) * size_along(x, 1) * size_along(x, 2)])
        means = ops.MeanPooling(lines[..., None], 1, 1, "VALID", None, None, None, width)
        sums = ops.Reshape(means, ops.Shape(x)) * width
    return ops.Mul(x, ops.MultiplyAdd(sums, alpha, bias) ** -beta, name)


def compute_average_loss(
    per_example_loss: TensorLike, sample_weight: TensorLike = None, global_batch_size: TensorLike = None
) -> Tensor:
    """Returns the sum of the weighted losses over the batch size, which by default is that of their first axis."""
    losses = convert(per_example_loss)
    if global_batch_size is None:
        size = ops.Shape(losses)[0]
    else:
        size = convert(global_batch_size)
        if not size.dtype.is_integer:
            raise TypeError(f"compute_average_loss: global_batch_size must be an integer, not {size.dtype.name}")
        size = ops.EnsureShape(size, TensorShape(()))
        require(size >= 0, "compute_average_loss: global_batch_size must not be negative:", size)
    if sample_weight is not None:
        weights = ops.Cast(convert(sample_weight, None, losses.dtype), losses.dtype)
        # If one has a last axis that the other lacks, the other is given it.
        extra = ops.Rank(losses) - ops.Rank(weights)
        losses = _with_last_axis(losses, extra == -1) * _with_last_axis(weights, extra == 1)
    return ops.DivNoNan(ops.Sum(losses, None), ops.Cast(size, losses.dtype))


def _with_last_axis(x: Tensor, is_wanted: Tensor) -> Tensor:
    return ops.Reshape(x, ops.ConcatV2([ops.Shape(x), ops.Fill([ops.Cast(is_wanted, "int32")], 1)], 0))


def scale_regularization_loss(regularization_loss: TensorLike) -> Tensor:
    """Returns the sum of the losses over the number of replicas, which is one."""
    return ops.Sum(regularization_loss, None)
