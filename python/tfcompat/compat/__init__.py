"""Conversions between text and bytes, and access to sizes. `compat.v2` is the package itself."""

from __future__ import annotations

import numbers
import os
import sys
from typing import Any

import numpy as np

import tfcompat as v2
from tfcompat._absent import Absent
from tfcompat._tensor_shape import Dimension, TensorShape

__all__ = [
    "as_bytes",
    "as_str",
    "as_str_any",
    "as_text",
    "bytes_or_text_types",
    "complex_types",
    "dimension_at_index",
    "dimension_value",
    "integral_types",
    "path_to_str",
    "real_types",
    "v2",
]

sys.modules[f"{__name__}.v2"] = v2
v1 = Absent("compat.v1")

bytes_or_text_types = (bytes, str)
integral_types = (numbers.Integral, np.integer)
real_types = (numbers.Real, np.integer, np.floating)
complex_types = (numbers.Complex, np.number)


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    """Returns bytes as they are, and encodes text."""
    if isinstance(bytes_or_text, (bytes, bytearray)):
        return bytes(bytes_or_text)
    return as_text(bytes_or_text).encode(encoding)


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    """Returns text as it is, and decodes bytes."""
    if not isinstance(bytes_or_text, bytes_or_text_types):
        raise TypeError(f"expected bytes or text, not {bytes_or_text!r}")
    return bytes_or_text.decode(encoding) if isinstance(bytes_or_text, bytes) else bytes_or_text


as_str = as_text


def as_str_any(value: Any, encoding: str = "utf-8") -> str:
    """Decodes bytes, and returns `str(value)` for anything else."""
    return value.decode(encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """Returns a path object as text, and anything else as it is."""
    return as_str_any(os.fspath(path)) if isinstance(path, os.PathLike) else path


def dimension_value(dimension: Dimension | int | None) -> int | None:
    """Returns the size, or None, for an entry of either a shape or its `dims`."""
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: TensorShape, index: int) -> Dimension:
    """Returns `shape.dims[index]`, which is an unknown size if the rank is unknown."""
    return Dimension(None if shape.rank is None else shape[index])
