"""Functions that reduce the rows which share an id.

Sorted ids are a vector that ascends, and the last one sets the number of segments. Unsorted ids cover any number of the
data's leading axes, and a negative one leaves its row out.
"""

from __future__ import annotations

from tfcompat._core import Tensor, direct, ops
from tfcompat._dtypes import int32
from tfcompat._typing import DTypeLike, TensorLike

_NO_LIMIT = 2**63 - 1


@direct
def segment_sum(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Returns each segment's sum, or 0 if it is empty. The ids ascend."""
    return ops.SegmentSum(data, segment_ids, name)


@direct
def segment_mean(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Returns each segment's mean, or 0 if it is empty. The ids ascend."""
    return ops.SegmentMean(data, segment_ids, name)


@direct
def segment_prod(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Returns each segment's product, or 1 if it is empty. The ids ascend."""
    return ops.SegmentProd(data, segment_ids, name)


@direct
def segment_max(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Returns each segment's maximum, or 0 if it is empty. The ids ascend."""
    return ops.SegmentMax(data, segment_ids, name)


@direct
def segment_min(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Returns each segment's minimum, or 0 if it is empty. The ids ascend."""
    return ops.SegmentMin(data, segment_ids, name)


@direct
def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Returns each segment's sum, or 0 if it is empty."""
    return ops.UnsortedSegmentSum(data, segment_ids, num_segments, name)


@direct
def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Returns each segment's mean, or 0 if it is empty. Integers give floats."""
    return ops.UnsortedSegmentMean(data, segment_ids, num_segments, name)


@direct
def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Returns each segment's sum over the square root of its size, or 0 if it is empty."""
    return ops.UnsortedSegmentSqrtN(data, segment_ids, num_segments, name)


@direct
def unsorted_segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Returns each segment's product, or 1 if it is empty."""
    return ops.UnsortedSegmentProd(data, segment_ids, num_segments, name)


@direct
def unsorted_segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Returns each segment's maximum, or the dtype's lowest finite value if it is empty."""
    return ops.UnsortedSegmentMax(data, segment_ids, num_segments, name)


@direct
def unsorted_segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Returns each segment's minimum, or the dtype's highest finite value if it is empty."""
    return ops.UnsortedSegmentMin(data, segment_ids, num_segments, name)


def bincount(
    arr: TensorLike,
    weights: TensorLike = None,
    minlength: TensorLike = None,
    maxlength: TensorLike = None,
    dtype: DTypeLike = int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    """Counts how often each of 0, 1, ... occurs in `arr`, or sums its `weights`, whose dtype the result then has.

    Values from `maxlength` up are left out. With `axis=-1` each row of a matrix is counted by itself. With
    `binary_output` a count is at most 1.
    """
    if axis not in (None, 0, -1):
        raise ValueError(f"bincount: axis must be None, 0 or -1, not {axis!r}")
    least, most = 0 if minlength is None else minlength, _NO_LIMIT if maxlength is None else maxlength
    return ops.CountValues(arr, least, most, weights, dtype, axis == -1, binary_output, name)
