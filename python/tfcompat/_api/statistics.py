"""Moments, histograms and other summaries of data."""

from __future__ import annotations

from tfcompat._checks import require
from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._dtypes import as_dtype, float16, float32, float64, int32, int64
from tfcompat._typing import DTypeLike, TensorLike
from tfcompat.errors import InvalidDataTypeError, ShapeMismatchError


def reduce_variance(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the mean squared distance from the mean over `axis`, or over every axis. It is real."""
    try:
        return ops.Moments(input_tensor, axis, keepdims, name)[1]
    except InvalidDataTypeError:
        x = convert(input_tensor)
        if not x.dtype.is_complex:
            raise
    return reduce_variance(ops.Real(x), axis, keepdims) + reduce_variance(ops.Imag(x), axis, keepdims)


def reduce_std(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the square root of `reduce_variance`."""
    return ops.RootOfVariance(reduce_variance(input_tensor, axis, keepdims), name)


def reduce_euclidean_norm(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the root of the sum of squared magnitudes over `axis`, or over every axis, in the input's dtype."""
    x = convert(input_tensor)
    if x.dtype.is_integer:
        return ops.Cast(ops.Norm(ops.Cast(x, float64), axis, keepdims), x.dtype, False, name)
    return ops.Norm(x, axis, keepdims, 2.0, name)


@direct
def cumulative_logsumexp(
    x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Returns `log(cumsum(exp(x)))` along `axis`, without overflow."""
    return ops.CumulativeLogsumexp(x, axis, exclusive, reverse, name)


def moments(
    x: TensorLike, axes: TensorLike, shift: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns the mean and the variance over `axes`. They need no `shift` to be accurate."""
    try:
        mean, variance = ops.Moments(x, axes, keepdims, name)
    except InvalidDataTypeError:
        x = convert(x)
        if x.dtype.is_floating:
            raise
        mean = ops.Mean(x, axes, keepdims)
        variance = ops.Mean(ops.SquaredDifference(x, ops.Mean(x, axes, True)), axes, keepdims)
    return mean, variance


def weighted_moments(
    x: TensorLike, axes: TensorLike, frequency_weights: TensorLike, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns the mean and the variance over `axes`, with each element counted as often as its weight says."""
    x = convert(x)
    dtype = x.dtype
    wide = ops.Cast(x, float32) if dtype is float16 else x
    weights = ops.Cast(convert(frequency_weights, None, wide.dtype), wide.dtype) + ops.ZerosLike(wide)
    total = ops.Sum(weights, axes, True)
    mean = ops.DivNoNan(ops.Sum(weights * wide, axes, True), total)
    variance = ops.DivNoNan(ops.Sum(weights * ops.SquaredDifference(wide, mean), axes, True), total)
    if not keepdims:
        mean, variance = ops.Sum(mean, axes), ops.Sum(variance, axes)
    return ops.Cast(mean, dtype), ops.Cast(variance, dtype)


def sufficient_statistics(
    x: TensorLike, axes: TensorLike, shift: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """Returns the count, the sum and the sum of squares of `x - shift` over `axes`, and `shift`."""
    x = convert(x)
    positions = convert(axes, None, int32)
    count = ops.Prod(ops.GatherV2(ops.Shape(x, int64), positions % ops.Rank(x), 0), None)
    if shift is not None:
        shift = convert(shift, None, x.dtype)
        x = x - shift
    return ops.Cast(count, x.dtype), ops.Sum(x, axes, keepdims), ops.Sum(ops.Square(x), axes, keepdims), shift


def normalize_moments(
    counts: TensorLike, mean_ss: TensorLike, variance_ss: TensorLike, shift: TensorLike, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns the mean and the variance, given what `sufficient_statistics` returns."""
    offset = ops.RealDiv(mean_ss, counts)
    return offset if shift is None else offset + shift, ops.RealDiv(variance_ss, counts) - ops.Square(offset)


def _bins(function: str, values: Tensor, value_range: TensorLike, nbins: TensorLike) -> Tensor:
    """The bin of each value, computed in the dtype of `values`."""
    bounds = ops.Cast(convert(value_range, None, values.dtype), values.dtype)
    count = convert(nbins, None, int32)
    require(ops.Size(bounds) == 2, f"{function}: value_range must be a pair, not", bounds)
    low, high = bounds[0], bounds[1]
    require((low < high) & (count > 0), f"{function}: cannot divide the range", bounds, "into bins:", count)
    scale, width, last = ops.Cast(count, values.dtype), high - low, ops.Cast(count - 1, values.dtype)
    # Dividing last is exact for whole numbers on the edge of a bin.
    bins = ops.Cast(ops.Minimum(ops.Maximum((values - low) * scale / width, 0), last), int32)
    return bins if values.dtype is float64 else ops.Minimum(bins, ops.Cast(count - 1, int32))  # `last` may round up.


def histogram_fixed_width_bins(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """Returns which of `nbins` equal parts of `value_range` each value is in. Those outside go to the nearest."""
    values = convert(values)
    values = values if values.dtype is float32 else ops.Cast(values, float64)
    return ops.Cast(ops.Maximum(_bins("histogram_fixed_width_bins", values, value_range, nbins), 0), dtype, False, name)


def histogram_fixed_width(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """Counts the values in each of `nbins` equal parts of `value_range`. Those outside go to the nearest."""
    values = convert(values)
    if values.dtype.is_floating:
        require(values == values, "histogram_fixed_width: values must not be NaN")
        value_range = convert(value_range, None, values.dtype)
    bins = _bins("histogram_fixed_width", ops.Cast(values, float64), value_range, nbins)
    return ops.CountValues(ops.Reshape(bins, (-1,)), nbins, nbins, None, dtype, False, False, name)


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike = None,
    weights: TensorLike = None,
    dtype: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """Counts, or sums the weights of, the examples with each label (row) and prediction (column)."""
    dtype = as_dtype(dtype)
    rows, columns = ops.Reshape(ops.Cast(labels, int64), (-1,)), ops.Reshape(ops.Cast(predictions, int64), (-1,))
    pairs = ops.Pack([rows, columns], 1)
    if num_classes is None:
        num_classes = ops.Maximum(ops.Max(pairs, None), -1) + 1
    size = num_classes if type(num_classes) is int else ops.Cast(num_classes, int64)
    if weights is None:
        amounts = ops.OnesLikeAs(rows, dtype)
    else:
        weights = convert(weights, None, dtype)
        if weights.ndim == 0:
            raise ShapeMismatchError(None, None, "confusion_matrix: weights must have one element for each example")
        amounts = ops.Reshape(ops.Cast(weights, dtype), (-1,))
    return ops.ScatterNd(pairs, amounts, [size, size])
