"""Functions that bound norms and ranges."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tfcompat._api.elementwise import convert_without_rounding
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import DType, as_dtype, float32
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._ragged.tensor import operand
from tfcompat._typing import DTypeLike, TensorLike


def _values(t: Any) -> Tensor:
    return convert(t.values if isinstance(t, IndexedSlices) else t)


def _values_of_each(function: str, t_list: Any) -> list[Tensor | None]:
    if not isinstance(t_list, Sequence) or isinstance(t_list, str):
        raise TypeError(f"{function}: t_list must be a sequence of tensors, not {type(t_list).__name__}")
    return [None if t is None else _values(t) for t in t_list]


def _with_values(t: Any, values: Tensor) -> Any:
    return IndexedSlices(values, t.indices, t.dense_shape) if isinstance(t, IndexedSlices) else values


def clip_by_norm(t: Any, clip_norm: TensorLike, axes: TensorLike = None, name: str | None = None) -> Any:
    """Scales `t` down where its Euclidean norm, over `axes` or over every axis, is above `clip_norm`."""
    values = _values(t)
    is_plain = type(clip_norm) in (int, float) and clip_norm > 0
    if not is_plain:
        clip_norm = ops.Abs(ops.Maximum(convert(clip_norm, values.dtype), 0))  # A bound below +0 counts as +0.
    clipped = ops.RealDiv(values, ops.Maximum(ops.RealDiv(ops.Norm(values, axes, True), clip_norm), 1), name)
    if is_plain or (not clipped._is_symbolic and clipped._dims == values._dims):
        return _with_values(t, clipped)
    if not clipped.shape.is_compatible_with(values.shape):
        raise ValueError(f"clip_by_norm: clip_norm would broadcast shape {values.shape} to {clipped.shape}")
    # Where a shape is not known, this refuses a broadcast when the graph runs.
    return _with_values(t, ops.BroadcastTo(clipped, ops.Shape(values)))


def global_norm(t_list: Sequence[Any], name: str | None = None) -> Tensor:
    """Returns the Euclidean norm of all the elements of several tensors. Entries that are None are left out."""
    norms = [ops.Norm(each, None) for each in _values_of_each("global_norm", t_list) if each is not None]
    return ops.Norm(ops.Pack(norms), None, False, 2.0, name) if norms else convert(0, float32)


def clip_by_global_norm(
    t_list: Sequence[Any], clip_norm: TensorLike, use_norm: TensorLike = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """Scales tensors alike so that their global norm is at most `clip_norm`. Returns them and the norm before.

    That norm is `use_norm` if it is given. If it is not finite, every element becomes NaN.
    """
    values = _values_of_each("clip_by_global_norm", t_list)
    if use_norm is None:
        use_norm = global_norm(values)
    norm = convert(use_norm, None, next((each.dtype for each in values if each is not None), None))
    scale = ops.Reciprocal(ops.Maximum(ops.RealDiv(norm, clip_norm), 1)) + (norm - norm)
    pairs = zip(t_list, values, strict=True)
    return [None if each is None else _with_values(t, each * ops.Cast(scale, each.dtype)) for t, each in pairs], norm


def _round_toward_zero(bound: float, dtype: DType) -> float:
    """The nearest number of `dtype` that is no larger in magnitude."""
    if dtype.is_integer:
        return int(bound)
    digits = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}[dtype.name]
    unit = 1 << max(int(bound).bit_length() - digits, 0)
    return math.copysign(abs(int(bound)) // unit * unit, bound)


def saturate_cast(value: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """Casts to `dtype`, having clipped `value` to the range that both dtypes hold."""
    value, dtype = operand(convert_without_rounding(value)), as_dtype(dtype)
    source, target = value.dtype.real_dtype, dtype.real_dtype
    low = _round_toward_zero(max(int(source.min), int(target.min)), source)
    high = _round_toward_zero(min(int(source.max), int(target.max)), source)
    clipped = ops.ClipByValue(ops.Real(value), low, high)
    if value.dtype.is_complex and dtype.is_complex:
        clipped = ops.Complex(clipped, ops.ClipByValue(ops.Imag(value), low, high))
    return ops.Cast(clipped, dtype, False, name)
