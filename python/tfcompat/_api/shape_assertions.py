"""Assertions about shapes and types. What tracing knows is checked at once, and the rest when the graph runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tfcompat._api.effects import no_op
from tfcompat._checks import assertion
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, Variable, convert, ops, static_value
from tfcompat._dtypes import DType, as_dtype, float32, int32
from tfcompat._graph import Operation
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, TensorLike


def _text(function: str, message: Any, fault: str) -> str:
    return f"{function}: {message}: {fault}" if message else f"{function}: {fault}"


def _typed(x: TensorLike) -> Any:
    return x if isinstance(x, (Tensor, Variable, CompositeTensor)) else convert(x)


def _shape_of(x: Any) -> Tensor:
    return ops.Cast(x.dense_shape, int32) if hasattr(x, "dense_shape") else ops.Shape(x)


def _as_rank(function: str, rank: TensorLike) -> Any:
    """An int, or a tensor if tracing does not know the value."""
    if type(rank) is int:
        return rank
    rank = convert(rank)
    if rank.dtype is not int32:
        raise TypeError(f"{function}: a rank must be int32, not {rank.dtype.name}")
    if rank.ndim:
        raise ValueError(f"{function}: a rank must be a scalar, but has shape {rank.shape}")
    known = static_value(rank)
    return ops.EnsureShape(rank, TensorShape(())) if known is None else int(known)


def _check_rank(
    function: str, x: TensorLike, ranks: Iterable[TensorLike], may_exceed: bool, message: Any
) -> Operation | None:
    x = _typed(x)
    wanted = [_as_rank(function, rank) for rank in ranks]
    rank = x.shape.rank
    claim = "the rank must be at least" if may_exceed else "the rank must be among"
    if rank is None or any(type(each) is not int for each in wanted):
        shape, allowed = _shape_of(x), convert(wanted, int32)
        holds = ops.Size(shape) >= allowed if may_exceed else ops.Size(shape) == allowed
        return assertion(ops.Any(holds, None), _text(function, message, claim), allowed, "but the shape is", shape)
    if rank not in wanted and not (may_exceed and rank > wanted[0]):
        raise ValueError(_text(function, message, f"{claim} {wanted}, but the shape is {x.shape}"))
    return no_op()


def assert_rank(
    x: TensorLike, rank: TensorLike, message: str | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x` has the given rank."""
    return _check_rank("assert_rank", x, [rank], False, message)


def assert_rank_at_least(
    x: TensorLike, rank: TensorLike, message: str | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x` has the given rank or a higher one."""
    return _check_rank("assert_rank_at_least", x, [rank], True, message)


def assert_rank_in(
    x: TensorLike, ranks: Iterable[TensorLike], message: str | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x` has one of the given ranks."""
    return _check_rank("assert_rank_in", x, ranks, False, message)


def assert_scalar(tensor: TensorLike, message: str | None = None, name: str | None = None) -> None:
    """Raises ValueError unless `tensor` is known to be a scalar."""
    shape = _typed(tensor).shape
    if shape.rank != 0:
        raise ValueError(_text("assert_scalar", message, f"expected a scalar, but the shape is {shape}"))


def _parse_sizes(pattern: Any) -> tuple[bool, list[Any]]:
    """Whether a shape may have more axes in front, and for each axis None, an int, a symbolic tensor or a name."""
    if not isinstance(pattern, Iterable):
        raise ValueError(f"assert_shapes: a shape must be iterable, not {pattern!r}")
    entries = list(pattern)
    is_open = [each is ... or (isinstance(each, str) and each == "*") for each in entries]
    if any(is_open[1:]):
        raise ValueError(f"assert_shapes: only the first entry may stand for any number of axes, but got {pattern!r}")
    return any(is_open), [_parse_size(each) for each in entries[any(is_open) :]]


def _parse_size(entry: Any) -> Any:
    if isinstance(entry, Tensor):
        known = static_value(entry)
        return ops.Cast(entry, int32) if known is None else int(known)
    try:
        return int(entry)
    except (TypeError, ValueError):
        return None if entry == "." else entry


def assert_shapes(
    shapes: Iterable[tuple[TensorLike, Any]] | Mapping[Any, Any],
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> None:
    """Checks pairs of a tensor and its shape, such as `(x, ("N", 3))`. A name stands for the same size throughout.

    None or "." is any size, and a leading `...` or "*" any number of axes. A scalar and shape `(1,)` count as alike.
    """
    named: dict[Any, Any] = {}

    def expect(holds: Any, fault: str, x: Any) -> None:
        if isinstance(holds, Tensor):
            shown = [_text("assert_shapes", message, fault), "but the shape is", _shape_of(x)] if data is None else data
            assertion(holds, *shown, summarize=summarize)
        elif not holds:
            raise ValueError(_text("assert_shapes", message, f"{fault}, but the shape is {x.shape}"))

    for position, (value, pattern) in enumerate(shapes.items() if isinstance(shapes, Mapping) else shapes):
        if pattern is None or (isinstance(pattern, TensorShape) and pattern.rank is None):
            continue
        x = _typed(value)
        is_open, sizes = _parse_sizes(pattern)
        if not sizes and is_open:
            continue
        sizes = sizes or [1]
        dims: Any
        if x.shape.rank is None:
            rank = ops.Maximum(ops.Size(_shape_of(x)), 1)
            dims = ops.ConcatV2([[1] * len(sizes), _shape_of(x)], 0)
        else:
            dims = [_shape_of(x)[i] if size is None else size for i, size in enumerate(x.shape.as_list())] or [1]
            rank = len(dims)
        fault = f"tensor {position} must have shape {pattern!r}"
        expect(rank >= len(sizes) if is_open else rank == len(sizes), fault, x)
        for axis, size in enumerate(sizes, -len(sizes)):
            if isinstance(size, (int, Tensor)):
                expect(dims[axis] == size, fault, x)
            elif size in named:
                known = named[size] if isinstance(named[size], int) else "as before"
                expect(dims[axis] == named[size], f"{fault} with {size} {known}", x)
            elif size is not None:
                named[size] = dims[axis]


def assert_type(tensor: TensorLike, tf_type: DTypeLike, message: str | None = None, name: str | None = None) -> None:
    """Raises TypeError unless `tensor` has the given dtype."""
    dtype, wanted = _typed(tensor).dtype, as_dtype(tf_type)
    if dtype != wanted:
        raise TypeError(_text("assert_type", message, f"expected {wanted.name}, not {dtype.name}"))


def assert_integer(x: TensorLike, message: str | None = None, name: str | None = None) -> None:
    """Raises TypeError unless `x` has an integer dtype."""
    dtype = _typed(x).dtype
    if not dtype.is_integer:
        raise TypeError(_text("assert_integer", message, f"expected integers, not {dtype.name}"))


def assert_same_float_dtype(tensors: Iterable[Any] | None = None, dtype: DTypeLike | None = None) -> DType:
    """Returns the floating-point dtype that `tensors` and `dtype` share, or float32. Any of them may be None."""
    found = {as_dtype(each.dtype) for each in tensors or () if each is not None}
    if dtype is not None:
        found.add(as_dtype(dtype))
    if len(found) > 1 or not all(each.is_floating for each in found):
        names = sorted(each.name for each in found)
        raise ValueError(f"assert_same_float_dtype: expected one floating-point dtype, not {names}")
    return found.pop() if found else float32


def assert_proper_iterable(values: Any) -> None:
    """Raises TypeError unless `values` is iterable, and is no tensor, array or string."""
    is_single = isinstance(values, (Tensor, np.ndarray, str, bytes)) or hasattr(values, "dense_shape")
    if is_single or not isinstance(values, Iterable):
        raise TypeError(f"assert_proper_iterable: expected a collection, not {type(values).__name__}")


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether it is a Tensor of numbers."""
    return isinstance(tensor, Tensor) and tensor.dtype.is_numeric
