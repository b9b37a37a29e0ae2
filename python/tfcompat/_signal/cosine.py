"""Discrete cosine transforms, as Fourier transforms of twice the length."""

from __future__ import annotations

import math

from tfcompat._api import elementwise
from tfcompat._api.elementwise import cast, cos, real, sin, sqrt
from tfcompat._checks import require
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import float64
from tfcompat._signal.fourier import irfft, rfft
from tfcompat._sizes import Size, as_size, resized, size_along
from tfcompat._typing import TensorLike

_INVERSE_TYPES = {2: 3, 3: 2}


def _half_sample_shifts(length: Size, sign: int, first: TensorLike, rest: TensorLike) -> Tensor:
    """The phases that move a signal by half a sample, with the magnitudes `first` and `rest`."""
    steps = cast(ops.Range(0, length, 1, None), float64)
    angles, scales = steps * (sign * math.pi / 2) / cast(length, float64), ops.SelectV2(steps == 0, first, rest, None)
    return elementwise.complex(scales * cos(angles), scales * sin(angles))


def _transform(x: TensorLike, kind: int, n: TensorLike, axis: int, norm: str | None) -> Tensor:
    if kind not in (1, 2, 3, 4) or axis != -1 or norm not in (None, "ortho") or (kind == 1 and norm):
        error = NotImplementedError if axis != -1 else ValueError
        raise error(f"there is no DCT of type {kind} with axis {axis} and norm {norm!r}")
    x = convert(x)
    length = size_along(x, -1) if n is None else as_size(n)
    if type(length) is int and length < (2 if kind == 1 else 1):
        raise ValueError(f"a DCT of type {kind} cannot have length {length}")
    x = resized(x, -1, length)
    if kind == 1:
        if type(length) is not int:
            require(length > 1, "a DCT of type 1 cannot have length", length)
        return real(rfft(ops.ConcatV2([x, x[..., -2:0:-1]], -1, None)))
    doubled = 2 * cast(length, float64)
    if kind == 3:
        first, rest = (sqrt(2 * doubled), sqrt(doubled)) if norm else (doubled, doubled)
        spectrum = elementwise.complex(x, ops.ZerosLike(x, None))
        spectrum *= cast(_half_sample_shifts(length, 1, first, rest), spectrum.dtype)
        return resized(irfft(spectrum, [2 * length]), -1, length)
    rest = 2 / sqrt(doubled) if norm else convert(2, float64)
    # Type 4 is every other element of type 2 at twice the length.
    count, wanted = (length, slice(None)) if kind == 2 else (2 * length, slice(1, None, 2))
    spectrum = resized(rfft(x, [2 * count]), -1, count)[..., wanted]
    shifts = _half_sample_shifts(count, -1, rest * math.sqrt(0.5) if norm else rest, rest)[wanted]
    return real(spectrum * cast(shifts, spectrum.dtype))


def dct(
    input: TensorLike,
    type: int = 2,
    n: TensorLike = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns the cosine transform of type 1 to 4 of the last axis, cut or padded to `n`. `norm` may be "ortho"."""
    return _transform(input, type, n, axis, norm)


def idct(
    input: TensorLike,
    type: int = 2,
    n: TensorLike = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Undoes `dct`: exactly with `norm="ortho"`, and otherwise up to a factor of about twice the length."""
    return _transform(input, _INVERSE_TYPES.get(type, type), n, axis, norm)
