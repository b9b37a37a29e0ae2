"""Cutting signals into overlapping frames, adding those up again, and the short-time Fourier transform."""

from __future__ import annotations

import math
from collections.abc import Callable

from tfcompat import errors
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int32
from tfcompat._signal.fourier import irfft, rfft
from tfcompat._signal.windows import hann_window
from tfcompat._sizes import Size, as_size, larger, padded, resized, size_along, with_axes
from tfcompat._typing import DTypeLike, TensorLike

_WindowFunction = Callable[..., Tensor] | None


def _as_step(frame_step: TensorLike) -> Size:
    if type(step := as_size(frame_step)) is int and step < 1:
        raise errors.InvalidShapeError(None, None, f"frame_step must be positive, not {step}")
    return step


def frame(
    signal: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    pad_end: bool = False,
    pad_value: TensorLike = 0,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """Replaces an axis by two: frames that start `frame_step` apart, and the `frame_length` samples of each.

    With `pad_end`, frames that run past the end are filled with `pad_value`. Otherwise they are dropped.
    """
    signal, length, step, axis = convert(signal), as_size(frame_length), _as_step(frame_step), int(axis)
    samples = size_along(signal, axis)
    count = -(-samples // step) if pad_end else larger((samples - length) // step + 1, 0)
    if pad_end:
        missing = larger((count - 1) * step + length - samples, 0)
        signal, samples = padded(signal, axis, missing, pad_value), samples + missing
    # Frames are made of whole blocks, which are faster to gather than samples.
    block = math.gcd(length, step) if type(length) is type(step) is int else 1
    end = axis + 1 or None
    blocks = with_axes(resized(signal, axis, samples // block * block), signal, axis, end, [samples // block, block])
    indices = ops.Range(0, count, 1, None)[:, None] * (step // block) + ops.Range(0, length // block, 1, None)
    return with_axes(ops.GatherV2(blocks, indices, axis - (axis < 0), 0, name), signal, axis, end, [count, length])


def overlap_and_add(signal: TensorLike, frame_step: TensorLike, name: str | None = None) -> Tensor:
    """Adds up the frames in the last two axes, each `frame_step` samples after the one before."""
    signal, step = convert(signal), _as_step(frame_step)
    count, length = size_along(signal, -2), size_along(signal, -1)
    batch = ops.Prod(ops.Shape(signal, int32, None)[:-2], None, False, None)
    parts = -(-length // step)
    rows = ops.Reshape(padded(signal, -1, parts * step - length), [batch, count, parts, step], None)
    rows = padded(ops.Transpose(rows, (0, 2, 1, 3), None), 2, parts)
    # Reading the rows as one step shorter than they are moves each a step further than the one before.
    width = larger(count + parts - 1, 0) * step
    rows = ops.Reshape(rows, [batch, parts * (count + parts) * step], None)[:, : parts * width]
    total = ops.Sum(ops.Reshape(rows, [batch, parts, width], None), 1, False, name)
    samples = larger((count - 1) * step + length, 0)
    return with_axes(resized(total, -1, samples), signal, -2, None, [samples])


def _transform_length(fft_length: TensorLike, frame_length: Size) -> Size:
    if fft_length is not None:
        return as_size(fft_length)
    if type(frame_length) is int:
        return 1 << max(frame_length - 1, 0).bit_length()
    powers = convert([1 << exponent for exponent in range(31)])
    return powers[ops.Sum(ops.Cast(powers < frame_length, int32, False, None), None, False, None)]


def stft(
    signals: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: _WindowFunction = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns the `rfft` of each windowed frame. By default `fft_length` is the first power of two that holds one."""
    length = as_size(frame_length)
    frames = frame(signals, length, frame_step, pad_end)
    if window_fn is not None:
        frames *= window_fn(convert(length), dtype=frames.dtype)
    return rfft(frames, [_transform_length(fft_length, length)], name)


def inverse_stft(
    stfts: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: _WindowFunction = hann_window,
    name: str | None = None,
) -> Tensor:
    """Adds up the windowed `irfft` of each frame. With a window from `inverse_stft_window_fn` it undoes `stft`."""
    length = as_size(frame_length)
    frames = resized(irfft(stfts, [_transform_length(fft_length, length)]), -1, length)
    if window_fn is not None:
        frames *= window_fn(convert(length), dtype=frames.dtype)
    return overlap_and_add(frames, frame_step, name)


def inverse_stft_window_fn(
    frame_step: TensorLike, forward_window_fn: Callable[..., Tensor] = hann_window, name: str | None = None
) -> Callable[[TensorLike, DTypeLike], Tensor]:
    """Returns the window function with which `inverse_stft` undoes an `stft` that used `forward_window_fn`."""

    def inverse_window(frame_length: TensorLike, dtype: DTypeLike) -> Tensor:
        length, step = as_size(frame_length), _as_step(frame_step)
        window = forward_window_fn(convert(length), dtype=dtype)
        energy = ops.Sum(ops.Reshape(padded(window * window, 0, -length % step), [-1, step], None), 0, False, None)
        return window / ops.GatherV2(energy, ops.Range(0, length, 1, None) % step, 0, 0, name)

    return inverse_window
