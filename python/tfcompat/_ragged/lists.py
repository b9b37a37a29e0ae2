"""Between ragged tensors and Python's lists, NumPy's arrays and text."""

from __future__ import annotations

from itertools import chain, pairwise
from typing import Any

import numpy as np

from tfcompat._core import Tensor, constant, join_rows, ops, splits_of_rows
from tfcompat._ragged import rows
from tfcompat._ragged.tensor import RaggedTensor, wrap
from tfcompat._typing import DTypeLike

_MAX_DEPTH = 256


def _is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _check_depth(pylist: Any) -> None:
    """Looks at each list once for each depth, so that one which contains itself many times is found quickly too."""
    parents: Any = [pylist]
    for _ in range(_MAX_DEPTH - 1):
        first_filled: Any = next(
            (each for each in chain.from_iterable(parents) if not _is_list(each) or len(each)), None
        )
        if not _is_list(first_filled) or not _is_list(first_filled[0]):
            return
        parents = {id(each): each for each in chain.from_iterable(parents) if _is_list(each)}.values()
    raise ValueError(f"ragged.constant: the lists are nested more than {_MAX_DEPTH} deep, or contain themselves")


def from_lists(pylist: Any, dtype: DTypeLike, depth: int | None, inner_shape: Any, splits_dtype: DTypeLike) -> Any:
    """`ragged.constant`."""
    if isinstance(pylist, (Tensor, RaggedTensor)):
        raise TypeError(f"ragged.constant: expected nested lists, not a {type(pylist).__name__}")
    if depth is not None and depth < 0:
        raise ValueError(f"ragged.constant: ragged_rank cannot be {depth}")
    if not _is_list(pylist):
        if depth or inner_shape:
            raise ValueError(f"ragged.constant: the scalar {pylist!r} has no rows")
        return constant(pylist, dtype)
    splits_dtype = rows.splits_dtype(splits_dtype)
    layers = [tuple(pylist)]  # The items at each depth, but for the deepest, which may be many.
    nested_splits: list[Tensor] = []
    first_filled = pylist if len(pylist) else None
    while len(nested_splits) != depth and (depth is not None if first_filled is None else _is_list(first_filled[0])):
        if len(nested_splits) == 1:
            _check_depth(pylist)
        if nested_splits:
            layers.append(tuple(chain.from_iterable(layers[-1])))
        if (splits := splits_of_rows(layers[-1])) is None:
            raise ValueError("ragged.constant: all scalars must be nested equally deep")
        nested_splits.append(splits)
        first_filled = next(filter(len, layers[-1]), None)
    if depth is None:
        depth = len(nested_splits)
        if inner_shape is not None:
            depth = max(depth - len(inner_shape), min(depth, 1) if first_filled is None else 0)
    elif depth > len(nested_splits):
        raise ValueError(f"ragged.constant: the lists are not nested deep enough for ragged_rank {depth}")
    values: Any = constant(layers[depth], dtype) if depth < len(layers) else join_rows(layers[-1], dtype)
    if inner_shape is not None:
        wanted = (values._dims[0], *inner_shape)
        if wanted[0] and values._dims != wanted:
            raise ValueError(f"ragged.constant: the values have inner shape {values._dims[1:]}, not {wanted[1:]}")
        values = ops.Reshape(values, wanted)
    for splits in nested_splits[:depth][::-1]:
        values = wrap(values, splits if splits_dtype is splits.dtype else ops.Cast(splits, splits_dtype))
    return values


def _bounds(x: RaggedTensor) -> list[int]:
    if x._splits._is_symbolic or x.flat_values._is_symbolic:
        raise ValueError("a RaggedTensor has no value in Python while it is being traced")
    return x._splits.numpy().tolist()


def to_list(x: RaggedTensor) -> list[Any]:
    """`RaggedTensor.to_list`."""
    bounds = _bounds(x)
    values = np.asarray(x._values).tolist() if type(x._values) is Tensor else to_list(x._values)
    return [values[start:end] for start, end in pairwise(bounds)]


def to_array(x: RaggedTensor) -> Any:
    """`RaggedTensor.numpy`."""
    bounds, values = _bounds(x), x._values.numpy()
    count = len(bounds) - 1
    if len({end - start for start, end in pairwise(bounds)}) < 2:
        return values.reshape(count, bounds[1] if count else 0, *values.shape[1:])
    return np.fromiter((values[start:end] for start, end in pairwise(bounds)), object, count)


def _text(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return str(value)
    return np.array2string(value, separator=", ", formatter={"all": _text}) if value.size else str(value.tolist())


def describe(x: RaggedTensor) -> str:
    """`repr`."""
    if any(type(part) is not Tensor or part._is_symbolic for part in x._components()):
        return f"tf.RaggedTensor(values={x._values}, row_splits={x._splits})"
    return f"<tf.RaggedTensor {_text(to_array(x))}>"
