"""Reductions, softmax and running sums along any axes of a ragged tensor."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from tfcompat._core import Tensor, ops
from tfcompat._dtypes import bool as bool_dtype
from tfcompat._dtypes import int32, int64
from tfcompat._ragged import rows
from tfcompat._ragged.gathering import keep_within_rows
from tfcompat._ragged.groups import FORMS, Groups, overlay
from tfcompat._ragged.tensor import RaggedTensor, handlers, levels_of, operand, wrap, wrap_like
from tfcompat.errors import InvalidShapeError


def _groups(x: RaggedTensor, axis: Any) -> Groups:
    if axis is None:
        return Groups(x, range(rows.rank_of(x)))
    axes = [rows.axis_of(x, each) for each in rows.known_ints(axis, "axis")]
    if len(set(axes)) < len(axes):
        raise InvalidShapeError(None, None, f"the axes {axes} of a reduction must all differ")
    return Groups(x, axes)


def _inexact(values: Tensor) -> Tensor:
    return ops.TrueDiv(values, 1) if values.dtype.is_integer else values


_ACROSS_ROWS = {
    ops.Sum: ops.RaggedColumnSum,
    ops.Prod: ops.RaggedColumnProd,
    ops.Max: ops.RaggedColumnMax,
    ops.Min: ops.RaggedColumnMin,
}


def _reduce(op: Any, x: RaggedTensor, axis: Any, keepdims: bool | None, name: str | None) -> Any:
    dtype = x._values.dtype
    if op is ops.Mean:
        x = rows.map_flat(_inexact, x) if dtype.is_integer else x
    elif (op is ops.Any or op is ops.All) != (dtype is bool_dtype):
        if dtype is bool_dtype:
            return op(x.flat_values, None)  # It raises the dense op's error.
        x = ops.Cast(x, bool_dtype)
    if not keepdims:
        values = x._values
        if axis is None:
            return op(x.flat_values, None, False, name)
        if type(values) is Tensor and type(axis) is int:
            if axis == 1 or (axis == -1 and values.ndim == 1):
                return FORMS[op][0](values, x._splits, name)
            if axis == 0 and op in _ACROSS_ROWS and (dtype.is_floating or dtype is int32 or dtype is int64):
                return _ACROSS_ROWS[op](values, x._splits, name)
    groups = _groups(x, axis)
    return groups.finish(groups.reduce(op, groups.values), keepdims)


for _op in FORMS:
    handlers[_op.__name__] = partial(_reduce, _op)


@handlers.register("Moments")
def _moments(x: RaggedTensor, axis: Any, keepdims: bool | None, name: str | None) -> list[Any]:
    groups = _groups(x, axis)
    values = _inexact(groups.values)
    means = groups.reduce(ops.Mean, values)
    variances = groups.reduce(ops.Mean, ops.Real(ops.SquaredDifference(values, groups.spread(means))))
    return [groups.finish(means, keepdims), groups.finish(variances, keepdims)]


def _below_largest(groups: Groups) -> tuple[Tensor, Tensor]:
    """A shift for each group that keeps `exp` from overflowing, and the values less their shifts."""
    largest = groups.reduce(ops.Max, ops.StopGradient(groups.values))
    shifts = ops.SelectV2(ops.IsFinite(largest), largest, 0)
    return shifts, groups.values - groups.spread(shifts)


@handlers.register("LogSumExp")
def _logsumexp(x: RaggedTensor, axis: Any, keepdims: bool | None, name: str | None) -> Any:
    groups = _groups(x, axis)
    shifts, shifted = _below_largest(groups)
    return groups.finish(ops.Log(groups.reduce(ops.Sum, ops.Exp(shifted))) + shifts, keepdims)


def _softmax(op: Any, x: RaggedTensor, axis: Any, name: str | None) -> RaggedTensor:
    axis, values = rows.axis_of(x, -1 if axis is None else axis), x._values
    if axis > 1:
        return wrap(op(values, axis - 1, name), x._splits, x._length)
    if axis == 1 and type(values) is Tensor:
        return wrap(ops.RaggedSoftmax(values, x._splits, op is ops.LogSoftmax, name), x._splits, x._length)
    groups = Groups(x, [axis])
    shifted = _below_largest(groups)[1]
    powers = ops.Exp(shifted)
    sums = groups.reduce(ops.Sum, powers)
    values = powers / groups.spread(sums) if op is ops.Softmax else shifted - groups.spread(ops.Log(sums))
    return wrap_like(levels_of(x), values)


def _position_of_extreme(op: Any, x: RaggedTensor, axis: Any, dtype: Any, name: str | None) -> Any:
    axis = rows.axis_of(x, 0 if axis is None else axis)
    if axis > x.ragged_rank:
        return rows.map_flat(op, x, axis - x.ragged_rank, dtype, name)
    groups, is_max = Groups(x, [axis]), op is ops.ArgMax
    values = groups.values
    if values.dtype.is_floating:
        values = ops.SelectV2(ops.IsNan(values), -math.inf if is_max else math.inf, values)
    is_extreme = values == groups.spread(groups.reduce(ops.Max if is_max else ops.Min, values))
    indices = ops.Reshape(rows.coordinates_along(x, axis), [-1] + [1] * (rows.rank_of(values) - 1))
    firsts = groups.reduce(ops.Min, ops.SelectV2(is_extreme, indices, int64.max))
    return groups.finish(ops.Cast(ops.SelectV2(firsts == int64.max, -1, firsts), dtype or int64), False)


for _op in (ops.Softmax, ops.LogSoftmax):
    handlers[_op.__name__] = partial(_softmax, _op)

for _op in (ops.ArgMax, ops.ArgMin):
    handlers[_op.__name__] = partial(_position_of_extreme, _op)


@handlers.register("Cumsum")
def _cumsum(x: RaggedTensor, axis: Any, exclusive: bool | None, reverse: bool | None, name: str | None) -> Any:
    axis, values = rows.axis_of(x, axis), x._values
    if axis > 1:
        return wrap(ops.Cumsum(values, axis - 1, exclusive, reverse, name), x._splits, x._length)
    if axis == 1 and type(values) is Tensor:
        return wrap(ops.RaggedCumsum(values, x._splits, exclusive, reverse, name), x._splits, x._length)
    groups = Groups(x, [axis])
    splits, order = ops.RaggedGroupIds(groups.ids, groups.count)
    sums = ops.RaggedCumsum(ops.GatherV2(groups.values, order, 0), splits, exclusive, reverse)
    return wrap_like(levels_of(x), ops.GatherV2(sums, ops.InvertPermutation(order), 0))


def _segment(op: Any, data: Any, ids: Any, count: Any, name: str | None) -> Any:
    data, ids = operand(data), operand(ids)
    while type(data) is RaggedTensor or type(ids) is RaggedTensor:
        if rows.rank_of(ids) > 1:
            data, ids = (each._values for each in rows.matched(data, ids))
            continue
        is_kept, levels = ids >= 0, []
        data, ids = keep_within_rows(data, is_kept), ops.BooleanMask(ids, is_kept, None)
        for level in levels_of(data):
            merged, ids, count = overlay(level, ids, count)
            levels.append(merged)
        return wrap_like(levels, op(data.flat_values, ids, count, name))
    return op(data, ids, count, name)


for _kind in ("Sum", "Mean", "SqrtN", "Prod", "Max", "Min"):
    handlers[f"UnsortedSegment{_kind}"] = partial(_segment, getattr(ops, f"UnsortedSegment{_kind}"))


@handlers.register("CountValues")
def _bincount(
    x: Any, least: Any, most: Any, weights: Any, dtype: Any, per_row: bool, is_binary: bool, name: str | None
) -> Tensor:
    x = operand(x)
    if weights is not None:
        x, weights = rows.matched(x, operand(weights))
        weights = weights._values
    if not per_row:
        return ops.CountValues(x._values, least, most, weights, dtype, False, is_binary, name)
    if rows.rank_of(x) != 2:
        raise InvalidShapeError(None, None, f"bincount: axis=-1 needs a matrix, not shape {x.shape}")
    bins = rows.row_count(ops.CountValues(x._values, least, most, None, int32, False, False))
    count, values = rows.row_count(x), ops.Cast(x._values, int64)
    size = count * bins
    cells = ops.SelectV2(values < bins, ops.Cast(rows.row_ids(x._splits), int64) * bins + values, size)
    return ops.Reshape(ops.CountValues(cells, size, size, weights, dtype, False, is_binary, name), [count, bins])
