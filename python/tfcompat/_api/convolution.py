"""Convolutions and pooling over one to three spatial axes.

`strides`, `dilations` and `ksize` are one number, one for each spatial axis, or one for each axis of the input.
`padding` is "VALID", "SAME" or a pair of amounts for each axis of the input.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from tfcompat._core import Tensor, convert, ops
from tfcompat._sizes import size_along
from tfcompat._typing import TensorLike
from tfcompat.errors import InvalidShapeError

_Sizes: TypeAlias = int | Sequence[int] | None
_Padding: TypeAlias = str | Sequence[Sequence[int]]


def _padding(padding: Any) -> tuple[Any, list[int] | None]:
    """The attributes `padding` and `explicit_paddings`."""
    if type(padding) is str or not isinstance(padding, list | tuple):
        return padding, None
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in padding):
        raise ValueError(f"padding {padding} of a convolution or pool must have a pair of amounts for each axis")
    return "EXPLICIT", [amount for pair in padding for amount in pair]


def convolution(
    input: TensorLike,
    filters: TensorLike,
    strides: _Sizes = None,
    padding: _Padding = "VALID",
    data_format: str | None = None,
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """Slides `filters`, of shape `[*window, in_channels, out_channels]`, over `input` without flipping them.

    If the input has several times `in_channels` channels, each such group feeds its own share of the output channels.
    There may be several batch axes.
    """
    mode, amounts = _padding(padding)
    return ops.Convolution(input, filters, 0, strides, mode, amounts, data_format, dilations, name)


def conv1d(
    input: TensorLike,
    filters: TensorLike,
    stride: _Sizes,
    padding: _Padding,
    data_format: str | None = "NWC",
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`convolution` over one spatial axis."""
    mode, amounts = _padding(padding)
    return ops.Convolution(input, filters, 1, stride, mode, amounts, data_format, dilations, name)


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = "NHWC",
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`convolution` over two spatial axes."""
    mode, amounts = _padding(padding)
    return ops.Convolution(input, filters, 2, strides, mode, amounts, data_format, dilations, name)


def conv3d(
    input: TensorLike,
    filters: TensorLike,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = "NDHWC",
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`convolution` over three spatial axes."""
    mode, amounts = _padding(padding)
    return ops.Convolution(input, filters, 3, strides, mode, amounts, data_format, dilations, name)


def conv_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: _Sizes,
    padding: _Padding = "SAME",
    data_format: str | None = None,
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `convolution` with these filters, as a linear map from images of `output_shape`."""
    mode, amounts = _padding(padding)
    return ops.ConvolutionInputGradient(
        output_shape, filters, input, 0, strides, mode, amounts, data_format, dilations, name
    )


def conv1d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: _Sizes,
    padding: _Padding = "SAME",
    data_format: str | None = "NWC",
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` over one spatial axis."""
    mode, amounts = _padding(padding)
    return ops.ConvolutionInputGradient(
        output_shape, filters, input, 1, strides, mode, amounts, data_format, dilations, name
    )


def conv2d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: _Sizes,
    padding: _Padding = "SAME",
    data_format: str | None = "NHWC",
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` over two spatial axes."""
    mode, amounts = _padding(padding)
    return ops.ConvolutionInputGradient(
        output_shape, filters, input, 2, strides, mode, amounts, data_format, dilations, name
    )


def conv3d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: _Sizes,
    padding: _Padding = "SAME",
    data_format: str | None = "NDHWC",
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` over three spatial axes."""
    mode, amounts = _padding(padding)
    return ops.ConvolutionInputGradient(
        output_shape, filters, input, 3, strides, mode, amounts, data_format, dilations, name
    )


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = None,
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """Convolves each channel with filters of its own, given as `[height, width, channels, multiplier]`."""
    input = convert(input)
    filter = convert(filter, None, input.dtype)
    if input.ndim not in (4, None) or filter.ndim not in (4, None):
        message = (
            f"depthwise_conv2d: input and filter must have rank 4, but have shapes {input.shape} and {filter.shape}"
        )
        raise InvalidShapeError(None, None, message)
    # Counting the input's channels makes the reshape refuse a filter with another number.
    out_channels = size_along(input, 1 if data_format == "NCHW" else 3) * size_along(filter, 3)
    grouped = ops.Reshape(filter, [size_along(filter, 0), size_along(filter, 1), 1, out_channels], None)
    return conv2d(input, grouped, strides, padding, data_format, dilations, name)


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = None,
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`depthwise_conv2d`, followed by a convolution with a window of one pixel that mixes the channels."""
    mixing = convert(pointwise_filter)
    if not mixing.shape.is_compatible_with([1, 1, None, None]):
        raise ValueError(f"separable_conv2d: pointwise_filter must span one pixel, but has shape {mixing.shape}")
    if not mixing.shape.is_fully_defined():
        pointwise_filter = ops.EnsureShape(mixing, [1, 1, None, None], None)
    separate = depthwise_conv2d(input, depthwise_filter, strides, padding, data_format, dilations)
    return conv2d(separate, pointwise_filter, 1, "VALID", data_format, None, name)


def max_pool(
    input: TensorLike,
    ksize: _Sizes,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The largest element of each window, or NaN if it has one. Padding is no part of a window."""
    mode, amounts = _padding(padding)
    return ops.MaxPooling(input, 0, strides, mode, amounts, data_format, None, ksize, name)


def max_pool1d(
    input: TensorLike,
    ksize: _Sizes,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = "NWC",
    name: str | None = None,
) -> Tensor:
    """`max_pool` over one spatial axis."""
    mode, amounts = _padding(padding)
    return ops.MaxPooling(input, 1, strides, mode, amounts, data_format, None, ksize, name)


def max_pool2d(
    input: TensorLike,
    ksize: _Sizes,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> Tensor:
    """`max_pool` over two spatial axes."""
    mode, amounts = _padding(padding)
    return ops.MaxPooling(input, 2, strides, mode, amounts, data_format, None, ksize, name)


def max_pool3d(
    input: TensorLike,
    ksize: _Sizes,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """`max_pool` over three spatial axes."""
    mode, amounts = _padding(padding)
    return ops.MaxPooling(input, 3, strides, mode, amounts, data_format, None, ksize, name)


def avg_pool(
    input: TensorLike,
    ksize: _Sizes,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The mean of each window. Padding is no part of a window."""
    mode, amounts = _padding(padding)
    return ops.MeanPooling(input, 0, strides, mode, amounts, data_format, None, ksize, name)


def avg_pool1d(
    input: TensorLike,
    ksize: _Sizes,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = "NWC",
    name: str | None = None,
) -> Tensor:
    """`avg_pool` over one spatial axis."""
    mode, amounts = _padding(padding)
    return ops.MeanPooling(input, 1, strides, mode, amounts, data_format, None, ksize, name)


def avg_pool2d(
    input: TensorLike,
    ksize: _Sizes,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> Tensor:
    """`avg_pool` over two spatial axes."""
    mode, amounts = _padding(padding)
    return ops.MeanPooling(input, 2, strides, mode, amounts, data_format, None, ksize, name)


def avg_pool3d(
    input: TensorLike,
    ksize: _Sizes,
    strides: _Sizes,
    padding: _Padding,
    data_format: str | None = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """`avg_pool` over three spatial axes."""
    mode, amounts = _padding(padding)
    return ops.MeanPooling(input, 3, strides, mode, amounts, data_format, None, ksize, name)


def pool(
    input: TensorLike,
    window_shape: Sequence[int],
    pooling_type: str,
    strides: _Sizes = None,
    padding: str = "VALID",
    data_format: str | None = None,
    dilations: _Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`max_pool` for "MAX" or `avg_pool` for "AVG". With "VALID" padding the windows may be dilated."""
    if pooling_type not in ("MAX", "AVG"):
        raise ValueError(f"pool: pooling_type must be 'MAX' or 'AVG', but is {pooling_type!r}")
    op = ops.MaxPooling if pooling_type == "MAX" else ops.MeanPooling
    return op(input, len(window_shape), strides, padding, None, data_format, dilations, window_shape, name)
