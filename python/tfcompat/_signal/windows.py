"""Window functions."""

from __future__ import annotations

import math

from tfcompat._api.elementwise import cast, cos, exp, maximum, sqrt
from tfcompat._api.formulas import bessel_i0e
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import as_dtype, float32, float64, int32
from tfcompat._sizes import Size, as_size, larger
from tfcompat._typing import DTypeLike, TensorLike


def _positions(length: Size, period: Size) -> Tensor:
    """Each sample's place from 0 to 1. A single sample is in the middle."""
    steps = cast(ops.Range(0, length, 1, None), float64)
    return ops.SelectV2(length == 1, 0.5, steps / cast(larger(period, 1), float64), None)


def _rounded(window: Tensor, dtype: DTypeLike, name: str | None) -> Tensor:
    if not (dtype := as_dtype(dtype)).is_floating:
        raise ValueError(f"a window cannot have dtype {dtype.name}")
    return cast(window, dtype, name)


def _raised_cosine(window_length: TensorLike, periodic: TensorLike, mean: float) -> Tensor:
    length = as_size(window_length)
    extra = periodic if type(periodic) is bool else cast(periodic, int32)
    return mean - (1 - mean) * cos(2 * math.pi * _positions(length, length - 1 + extra * (1 - length % 2)))


def hann_window(
    window_length: TensorLike, periodic: TensorLike = True, dtype: DTypeLike = float32, name: str | None = None
) -> Tensor:
    """Returns a Hann window. If it is `periodic` and its length is even, it is a longer one without the last sample."""
    return _rounded(_raised_cosine(window_length, periodic, 0.5), dtype, name)


def hamming_window(
    window_length: TensorLike, periodic: TensorLike = True, dtype: DTypeLike = float32, name: str | None = None
) -> Tensor:
    """Returns a Hamming window. `periodic` is as for `hann_window`."""
    return _rounded(_raised_cosine(window_length, periodic, 0.54), dtype, name)


def kaiser_window(
    window_length: TensorLike, beta: TensorLike = 12.0, dtype: DTypeLike = float32, name: str | None = None
) -> Tensor:
    """Returns a symmetric Kaiser window, which narrows as `beta` grows."""
    length, peak = as_size(window_length), abs(cast(convert(beta, None, float64), float64))
    positions = _positions(length, length - 1)
    heights = peak * sqrt(maximum(4 * positions * (1 - positions), 0))
    return _rounded(exp(heights - peak) * bessel_i0e(heights) / bessel_i0e(peak), dtype, name)
