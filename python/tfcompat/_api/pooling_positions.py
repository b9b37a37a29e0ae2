"""Max pooling that also says where each maximum was."""

from __future__ import annotations

from typing import Any, NamedTuple

from tfcompat._api.convolution import max_pool2d
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import float64, int64
from tfcompat._typing import DTypeLike, TensorLike


class MaxPoolWithArgmax(NamedTuple):
    """What `max_pool_with_argmax` returns."""

    output: Tensor
    argmax: Tensor


def max_pool_with_argmax(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    output_dtype: DTypeLike = int64,
    include_batch_in_index: bool = False,
    name: str | None = None,
) -> MaxPoolWithArgmax:
    """Returns `max_pool2d`, and the flat position of each window's first maximum in its image, or in the batch."""
    if data_format != "NHWC":
        raise ValueError(f"max_pool_with_argmax: data_format must be 'NHWC', not {data_format!r}")
    x = convert(input)
    output = max_pool2d(x, ksize, strides, padding, data_format, name)
    # The op selects from a tensor of the images' dtype, which must hold every position exactly.
    wide = ops.Cast(ops.StopGradient(x), float64 if x.dtype.is_floating else int64)
    shape = ops.Shape(x, int64)
    counted = shape if include_batch_in_index else shape[1:]
    positions = ops.Reshape(ops.Cast(ops.Range(0, ops.Prod(counted, None), 1), wide.dtype), counted)
    found = ops.MaxPoolingSelection(
        wide, ops.BroadcastTo(positions, shape), 2, strides, padding, None, data_format, None, ksize
    )
    return MaxPoolWithArgmax(output, ops.Cast(found, output_dtype))
