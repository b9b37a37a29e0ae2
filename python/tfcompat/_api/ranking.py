"""Functions that rank elements or find the distinct ones."""

from __future__ import annotations

from typing import NamedTuple

from tfcompat._core import Tensor, ops
from tfcompat._dtypes import int32
from tfcompat._typing import DTypeLike, TensorLike

# A named tuple's own constructor would cost as much as a small op.
_new_tuple = tuple.__new__


class TopKV2(NamedTuple):
    """What `top_k` returns."""

    values: Tensor
    indices: Tensor


class Unique(NamedTuple):
    """What `unique` returns."""

    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    """What `unique_with_counts` returns."""

    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


def top_k(
    input: TensorLike, k: TensorLike = 1, sorted: bool = True, index_type: DTypeLike = int32, name: str | None = None
) -> TopKV2:
    """Returns the `k` largest elements along the last axis, and their indices.

    They always come in descending order. NaN counts as the largest, and of equal elements the first comes first.
    """
    return _new_tuple(TopKV2, ops.TopKV2(input, k, sorted, index_type, name))


def in_top_k(targets: TensorLike, predictions: TensorLike, k: TensorLike, name: str | None = None) -> Tensor:
    """Returns, for each row, whether fewer than `k` predictions are above that of its target.

    It is False for a target out of range, and for a row that is not all finite.
    """
    return ops.InTopKV2(predictions, targets, k, name)


def unique(x: TensorLike, out_idx: DTypeLike = int32, name: str | None = None) -> Unique:
    """Returns a vector's distinct values in order of appearance, and each element's index among them.

    Every NaN is distinct.
    """
    return _new_tuple(Unique, ops.Unique(x, out_idx, name))


def unique_with_counts(x: TensorLike, out_idx: DTypeLike = int32, name: str | None = None) -> UniqueWithCounts:
    """Returns what `unique` does, and how often each value occurs."""
    return _new_tuple(UniqueWithCounts, ops.UniqueWithCounts(x, out_idx, name))
