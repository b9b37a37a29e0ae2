"""Functions that find and compare dtypes."""

from __future__ import annotations

from typing import Any

from tfcompat import errors
from tfcompat._core import convert
from tfcompat._dtypes import DType, as_dtype
from tfcompat._typing import DTypeLike

_ORDER = (
    *("bool", "quint8", "uint8", "qint8", "int8", "quint16", "uint16", "qint16", "int16", "uint32", "qint32", "int32"),
    *("uint64", "int64", "bfloat16", "float16", "float32", "float64", "complex64", "complex128", "string"),
)


def dtype_of(value: Any) -> DType:
    """Returns the dtype of any kind of tensor or variable, or the one that converting `value` would give."""
    dtype = getattr(value, "dtype", None)
    return dtype if isinstance(dtype, DType) else convert(value).dtype


def _by_precision(function: str, dtypes: tuple[DTypeLike, ...]) -> list[DType]:
    if not dtypes:
        raise ValueError(f"{function}: give at least one dtype")
    converted = [as_dtype(dtype) for dtype in dtypes]
    for dtype in converted:
        if dtype.name not in _ORDER:
            raise errors.InvalidDataTypeError(None, None, f"{function}: {dtype.name} has no precision")
    return sorted(converted, key=lambda dtype: _ORDER.index(dtype.name))


def most_precise(*dtypes: DTypeLike) -> DType:
    """Returns the argument that comes last, never a promotion.

    The order is bool, the integers by size with unsigned before signed, bfloat16, the other floats, complex, string.
    """
    return _by_precision("most_precise", dtypes)[-1]


def least_precise(*dtypes: DTypeLike) -> DType:
    """Returns the argument that comes first in the order of `most_precise`."""
    return _by_precision("least_precise", dtypes)[0]
