"""Exchange with other libraries through Arrow's PyCapsule interface."""

from __future__ import annotations

import sys
from typing import Any

from tfcompat import _core
from tfcompat._core import Tensor
from tfcompat._dtypes import int64
from tfcompat._ragged import rows
from tfcompat._ragged.joining import concat
from tfcompat._ragged.tensor import RaggedTensor, levels_of
from tfcompat._typing import DTypeLike


def to_arrow(x: RaggedTensor) -> tuple[Any, Any]:
    """The capsules of a list array. Uniform axes become lists of fixed size, and strings large binaries."""
    levels = []
    for level in levels_of(rows.as_ragged(x, int64, rows.rank_of(x) - 1)):
        rows.longest_row(level._values, level._splits)
        levels.append((rows.row_count(level), level._splits if level._length is None else level._length))
    return _core.to_arrow([*levels, (rows.row_count(level._values), level._values)])


def _chunks(array: Any) -> list[Any]:
    awkward = sys.modules.get("awkward")
    if awkward and isinstance(array, awkward.Array):
        array = awkward.to_arrow(array, extensionarray=False)
    if hasattr(array, "__arrow_c_array__"):
        return _core.from_arrow(*array.__arrow_c_array__())
    if hasattr(array, "__arrow_c_stream__"):
        return _core.from_arrow(array.__arrow_c_stream__())
    raise TypeError(f"from_arrow: {type(array).__name__} has neither __arrow_c_array__ nor __arrow_c_stream__")


def _from_levels(levels: list[tuple[int, Any]]) -> Any:
    x = levels.pop()[1]
    if not levels:
        raise TypeError(f"from_arrow: expected an array of lists, not of {x.dtype.name}")
    for count, level in reversed(levels):
        if type(level) is Tensor:
            x = RaggedTensor.from_row_splits(x, level)
        elif type(x) is Tensor:
            x = rows.reshape_leading(x, 1, [count, level])
        else:
            x = RaggedTensor.from_uniform_row_length(x, level, count)
    return rows.as_ragged(x, int64)


def from_arrow(array: Any, splits_dtype: DTypeLike) -> RaggedTensor:
    """`RaggedTensor.from_arrow`."""
    parts = [_from_levels(levels) for levels in _chunks(array)]
    x = parts[0] if len(parts) == 1 else parts[0]._with_components(concat(parts, 0)._components())
    return x if splits_dtype is int64 else x.with_row_splits_dtype(splits_dtype)
