"""Discrete Fourier transforms of the last one, two or three axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfcompat import errors
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import complex64, float32
from tfcompat._sizes import Size, as_size, larger, resized, size_along
from tfcompat._typing import TensorLike


def _complex_transform(x: TensorLike, rank: int, is_inverse: bool, name: str | None) -> Tensor:
    x = convert(x, None, None if isinstance(x, np.ndarray) and x.dtype.kind == "c" else complex64)
    return ops.Fourier(x, 0, rank, is_inverse, False, False, name)


def _frequency_count(length: Size) -> Size:
    return length // 2 + 1 - larger(1 - length, 0)


def _real_transform(x: TensorLike, fft_length: TensorLike, rank: int, is_inverse: bool, name: str | None) -> Tensor:
    x = convert(x, None, None if hasattr(x, "dtype") else complex64 if is_inverse else float32)
    if fft_length is None:
        length = size_along(x, -1)
        if is_inverse:
            length = larger(2 * length - 2, 0)
            if type(length) is not int or length == 0:  # A lone frequency is dropped.
                x = resized(x, -1, _frequency_count(length))
        return ops.Fourier(x, length, rank, is_inverse, True, False, name)
    if not isinstance(fft_length, (list, tuple)):
        fft_length = ops.Unpack(ops.EnsureShape(fft_length, [rank], None), rank, 0, None)
    sizes = [as_size(each) for each in fft_length]
    if len(sizes) != rank or any(type(size) is int and size < 0 for size in sizes):
        raise errors.InvalidShapeError(None, None, f"fft_length must hold {rank} sizes, but is {sizes}")
    length = sizes[-1]
    if is_inverse:
        sizes[-1] = _frequency_count(length)
    for axis, size in enumerate(sizes, -rank):
        x = resized(x, axis, size)
    return ops.Fourier(x, length, rank, is_inverse, True, False, name)


def fft(input: TensorLike, name: str | None = None) -> Tensor:
    """Transforms the last axis of a complex tensor."""
    return _complex_transform(input, 1, False, name)


def ifft(input: TensorLike, name: str | None = None) -> Tensor:
    """Undoes `fft`."""
    return _complex_transform(input, 1, True, name)


def rfft(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """Transforms the last axis of real input, cut or padded to `fft_length`, without negative frequencies."""
    return _real_transform(input_tensor, fft_length, 1, False, name)


def irfft(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """Undoes `rfft`. Without `fft_length`, the last axis is taken to have had an even size."""
    return _real_transform(input_tensor, fft_length, 1, True, name)


def fft2d(input: TensorLike, name: str | None = None) -> Tensor:
    """Transforms the last two axes of a complex tensor."""
    return _complex_transform(input, 2, False, name)


def ifft2d(input: TensorLike, name: str | None = None) -> Tensor:
    """Undoes `fft2d`."""
    return _complex_transform(input, 2, True, name)


def rfft2d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """Transforms the last two axes of real input, cut or padded to `fft_length`, without negative frequencies."""
    return _real_transform(input_tensor, fft_length, 2, False, name)


def irfft2d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """Undoes `rfft2d`. Without `fft_length`, the last axis is taken to have had an even size."""
    return _real_transform(input_tensor, fft_length, 2, True, name)


def fft3d(input: TensorLike, name: str | None = None) -> Tensor:
    """Transforms the last three axes of a complex tensor."""
    return _complex_transform(input, 3, False, name)


def ifft3d(input: TensorLike, name: str | None = None) -> Tensor:
    """Undoes `fft3d`."""
    return _complex_transform(input, 3, True, name)


def rfft3d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """Transforms the last three axes of real input, cut or padded to `fft_length`, without negative frequencies."""
    return _real_transform(input_tensor, fft_length, 3, False, name)


def irfft3d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """Undoes `rfft3d`. Without `fft_length`, the last axis is taken to have had an even size."""
    return _real_transform(input_tensor, fft_length, 3, True, name)


def _rolled_by_half(x: TensorLike, axes: Any, rounding: int, name: str | None) -> Tensor:
    x = convert(x)
    if axes is None and x.ndim is None:
        raise ValueError("shifting all axes needs a known rank")
    for axis in map(int, range(x.ndim) if axes is None else np.ravel(axes)):
        head, tail = ops.SplitV(x, [(size_along(x, axis) + rounding) // 2, -1], axis, 2, None)
        x = ops.ConcatV2([tail, head], axis, name)
    return x


def fftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """Moves the zero frequency to the middle of `axes`, which by default are all."""
    return _rolled_by_half(x, axes, 1, name)


def ifftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """Undoes `fftshift`."""
    return _rolled_by_half(x, axes, 0, name)
