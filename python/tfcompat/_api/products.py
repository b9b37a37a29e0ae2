"""Products of tensors along chosen axes."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfcompat import errors
from tfcompat._checks import require
from tfcompat._core import Tensor, convert, direct, ops, static_value
from tfcompat._dtypes import int64
from tfcompat._typing import TensorLike


class _Operand(NamedTuple):
    """How a tensor becomes a factor of a matrix product. None stands for a step that is not needed."""

    perm: Any
    matrix_shape: Any
    is_transposed: bool


@direct
def cross(a: TensorLike, b: TensorLike, name: str | None = None) -> Tensor:
    """Returns the cross products of the vectors along the last axis, which has size 3. The shapes must be equal."""
    return ops.Cross(a, b, name)


def tensordot(a: TensorLike, b: TensorLike, axes: Any, name: str | None = None) -> Tensor:
    """Sums the products of `a` and `b` over pairs of axes. The result has the other axes of `a`, then those of `b`.

    `axes` is two lists of axes, or a number: that many last axes of `a` and first axes of `b`.
    """
    a = convert(a)
    b = convert(b, None, a.dtype)
    a_dims, b_dims = a._dims, b._dims
    if type(axes) is not int:
        axes = _constant_axes(axes)
    if a_dims is None or b_dims is None or isinstance(axes, Tensor):
        left, right, shape = _plan_in_graph(a, b, axes)
    elif None in a_dims or None in b_dims:
        left, right, shape = _plan(_sizes(a), _sizes(b), axes)
    else:
        left, right, shape = _cached_plan(a_dims, b_dims, axes)
    a, b = _as_matrix(a, left), _as_matrix(b, right)
    product = ops.MatrixProduct(a, b, left.is_transposed, right.is_transposed, False, False, name)
    return product if shape is None else ops.Reshape(product, shape, name)


def _as_matrix(x: Tensor, operand: _Operand) -> Tensor:
    if operand.perm is not None:
        x = ops.Transpose(x, operand.perm, None)
    return x if operand.matrix_shape is None else ops.Reshape(x, operand.matrix_shape, None)


def _constant_axes(axes: Any) -> Any:
    """The axes as an int or a pair of tuples, unless they are a tensor that tracing does not know."""
    if not isinstance(axes, (list, tuple)) or any(isinstance(each, Tensor) for each in axes):
        axes = convert(axes)
        if (value := static_value(axes)) is None:
            return axes
        if not isinstance(axes := value.tolist(), list):
            return operator.index(axes)
    if len(axes) != 2:
        raise ValueError(f"tensordot: axes must be a number or a pair, not {axes}")
    left, right = [tuple(map(operator.index, each if hasattr(each, "__len__") else (each,))) for each in axes]
    if len(left) != len(right):
        raise ValueError(f"tensordot: the lists of axes {left} and {right} differ in length")
    return left, right


def _sizes(x: Tensor) -> list[Any]:
    """Each size as an int, or as a scalar tensor where tracing does not know it."""
    shape = ops.Shape(x, int64, None)
    return [shape[axis] if size is None else size for axis, size in enumerate(x._dims)]


def _summed_axes(sizes: Sequence[Any], axes: Sequence[int]) -> list[int]:
    rank = len(sizes)
    if not all(-rank <= axis < rank for axis in axes) or len({axis % rank for axis in axes}) < len(axes):
        raise errors.InvalidIndexerError(None, None, f"tensordot: {axes} are not distinct axes of shape {sizes}")
    return [axis % rank for axis in axes]


def _plan_operand(sizes: Sequence[Any], summed: list[int], is_left: bool) -> tuple[_Operand, list[Any]]:
    """Also returns the sizes of the axes that are kept."""
    in_order = list(range(len(sizes)))
    kept = [axis for axis in in_order if axis not in summed]
    rows, columns = (kept, summed) if is_left else (summed, kept)
    is_transposed = rows + columns != in_order and columns + rows == in_order
    if is_transposed:
        rows, columns = columns, rows
    matrix_shape = [math.prod(sizes[axis] for axis in group) for group in (rows, columns)]
    perm = None if rows + columns == in_order else rows + columns
    operand = _Operand(perm, None if len(rows) == len(columns) == 1 else matrix_shape, is_transposed)
    return operand, [sizes[axis] for axis in kept]


def _require_equal_in_graph(a_sizes: TensorLike, b_sizes: TensorLike) -> None:
    """The matrix product alone would accept any summed sizes that have the same product."""
    a_sizes, b_sizes = convert(a_sizes, int64), convert(b_sizes, int64)
    require(a_sizes == b_sizes, "tensordot: the sizes of the summed axes do not match:", a_sizes, b_sizes)


def _plan(a_sizes: Sequence[Any], b_sizes: Sequence[Any], axes: Any) -> tuple[_Operand, _Operand, Any]:
    if type(axes) is int:
        if not 0 <= axes <= min(len(a_sizes), len(b_sizes)):
            raise ValueError(f"tensordot: shapes {a_sizes} and {b_sizes} do not have {axes} axes to sum over")
        axes = range(-axes, 0), range(axes)
    a_axes, b_axes = _summed_axes(a_sizes, axes[0]), _summed_axes(b_sizes, axes[1])
    for i, j in zip(a_axes, b_axes, strict=True):
        if not type(a_sizes[i]) is type(b_sizes[j]) is int:
            _require_equal_in_graph(a_sizes[i], b_sizes[j])
        elif a_sizes[i] != b_sizes[j]:
            message = f"tensordot: axis {i} of shape {a_sizes} does not match axis {j} of shape {b_sizes}"
            raise errors.ShapeMismatchError(None, None, message)
    (left, a_kept), (right, b_kept) = _plan_operand(a_sizes, a_axes, True), _plan_operand(b_sizes, b_axes, False)
    return left, right, None if len(a_kept) == len(b_kept) == 1 else a_kept + b_kept


_cached_plan = functools.lru_cache(256)(_plan)


def _plan_in_graph(a: Tensor, b: Tensor, axes: Any) -> tuple[_Operand, _Operand, Tensor]:
    """The plan as tensors, for ranks or axes that are known only when the graph runs."""
    if type(axes) is int or (isinstance(axes, Tensor) and axes.ndim == 0):
        first = ops.Range(0, axes, 1, None)
        axes = first - axes, first
    operands, kept_sizes, summed_sizes = [], [], []
    for x, listed, is_right in ((a, axes[0], False), (b, axes[1], True)):
        shape, rank = ops.Shape(x, int64, None), ops.Cast(ops.Rank(x, None), int64, False, None)
        summed = ops.Cast(ops.Reshape(listed, -1, None), int64, False, None)
        summed = ops.SelectV2(summed < 0, summed + rank, summed, None)
        kept = ops.ListDiff(ops.Range(0, rank, 1, None), summed, None, None)[0]
        sizes = [ops.GatherV2(shape, group, 0, 0, None) for group in (kept, summed)]
        matrix_shape = [ops.Prod(each, None, False, None) for each in sizes]
        operands.append(_Operand(ops.ConcatV2([kept, summed], 0, None), matrix_shape, is_right))
        kept_sizes.append(sizes[0])
        summed_sizes.append(sizes[1])
    _require_equal_in_graph(*summed_sizes)
    return operands[0], operands[1], ops.ConcatV2(kept_sizes, 0, None)
