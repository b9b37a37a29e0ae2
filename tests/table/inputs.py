"""Dtypes, and descriptions of tensor inputs that become seeded arrays only when a test runs."""

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np

NAN, INF = float("nan"), float("inf")

boolean, string = np.dtype(bool), np.dtype(object)
SIGNED = int8, int16, int32, int64 = tuple(map(np.dtype, ("int8", "int16", "int32", "int64")))
UNSIGNED = uint8, uint16, uint32, uint64 = tuple(map(np.dtype, ("uint8", "uint16", "uint32", "uint64")))
HALVES = float16, bfloat16 = np.dtype("float16"), np.dtype(ml_dtypes.bfloat16)
WIDE_FLOATS = float32, float64 = np.dtype("float32"), np.dtype("float64")
COMPLEX = complex64, complex128 = np.dtype("complex64"), np.dtype("complex128")

INTEGERS = SIGNED + UNSIGNED
INDICES = (int32, int64)
FLOATS = HALVES + WIDE_FLOATS
INEXACT = FLOATS + COMPLEX
REALS = INTEGERS + FLOATS
NUMBERS = REALS + COMPLEX
ALL = (boolean, *NUMBERS, string)
EACH_WIDTH = (uint8, int16, float32, float64, complex128)

# Lengths on both sides of every vector width, and of its unrolled multiples.
TAIL_LENGTHS = (1, 3, 7, 8, 15, 17, 31, 33, 64, 65, 131)
# Enough elements to be split between threads, with long and short inner axes.
LARGE_SHAPES = ((331, 409), (45_007, 3), (3, 45_007))
# Real axes at the ends and between runs of ones; `ALTERNATING` leaves no two axes to merge.
RANK_32 = (2, 1, 1, 3, *[1] * 12, 2, *[1] * 13, 2, 3)
ALTERNATING = (2, 1) * 5, (1, 2) * 5


def dtype_name(dtype):
    return "string" if dtype == string else dtype.name


class Input:
    """A tensor argument. With `dtype` None it takes the case's dtype, and is differentiated."""

    dtype: np.dtype | None
    shape: tuple

    @property
    def size(self):
        return math.prod(self.shape)


@dataclass(frozen=True, repr=False)
class Random(Input):
    """Uniform values in [low, high), with each of `mixed_in` at about one place in twelve."""

    shape: tuple
    low: float | None = None
    high: float | None = None
    dtype: np.dtype | None = None
    mixed_in: tuple = ()

    def __repr__(self):
        extents = "x".join(map(str, self.shape)) if len(self.shape) < 7 else f"rank{len(self.shape)}"
        return (extents or "scalar") + ("+special" if self.mixed_in else "")

    def array(self, dtype, rng):
        values = np.array(self._draw(dtype, rng)).astype(dtype)
        for value in self.mixed_in:
            values[rng.random(self.shape) < 1 / 12] = value
        return values

    def _draw(self, dtype, rng):
        if dtype == boolean:
            return rng.random(self.shape) < 0.5
        if dtype == string:
            words = np.array([b"", b"a", b"b", b"nul\0inside", "é".encode(), b"long " * 20], object)
            return words[rng.integers(len(words), size=self.shape), ...]
        extent = 9 if dtype in INTEGERS else 2
        low = -extent if self.low is None else self.low
        high = extent if self.high is None else self.high
        if dtype in INTEGERS:
            return rng.integers(math.ceil(max(low, 0) if dtype in UNSIGNED else low), math.ceil(high), self.shape)
        values = rng.uniform(low, high, self.shape)
        return values + 1j * rng.uniform(low, high, self.shape) if dtype in COMPLEX else values


@dataclass(frozen=True, repr=False)
class Given(Input):
    """Exactly these values."""

    values: object
    dtype: np.dtype | None = None

    @property
    def shape(self):
        return np.shape(self.values)

    def __repr__(self):
        return f"tensor({np.asarray(self.values).tolist()})"

    def array(self, dtype, rng):
        return np.array(self.values, dtype)


def data(*shape, **options):
    return Random(shape, **options)


def special(*shape):
    """Values with NaN, both infinities and both zeros among them."""
    return Random(shape, mixed_in=(NAN, INF, -INF, 0.0, -0.0))


def mask(*shape):
    return Random(shape, dtype=boolean)


def indices(*shape, below, dtype=int32):
    return Random(shape, 0, below, dtype)
