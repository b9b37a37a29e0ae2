"""Functions that read or change the parts of a tensor that indices or a mask pick."""

from __future__ import annotations

from tfcompat._core import Tensor, direct, ops
from tfcompat._direct import direct_for
from tfcompat._typing import TensorLike


@direct_for("GatherV2", "params", "indices", "axis", None, "name")
def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: TensorLike = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """Picks slices along `axis`, which defaults to `batch_dims`. The axes of `indices` take that axis's place.

    The first `batch_dims` axes of `params` and `indices` are matched with each other. Indices are always checked,
    whatever `validate_indices` says, and a negative one is an error.
    """
    return ops.GatherV2(params, indices, batch_dims if axis is None else axis, batch_dims, name)


@direct_for("GatherNd", "params", "indices", None, "batch_dims", "name")
def gather_nd(
    params: TensorLike,
    indices: TensorLike,
    batch_dims: int = 0,
    name: str | None = None,
    bad_indices_policy: str = "",
) -> Tensor:
    """Picks slices by the coordinates in the last axis of `indices`, after `batch_dims` axes that both share.

    Coordinates out of range are an error, or give zeros if `bad_indices_policy` is "IGNORE".
    """
    return ops.GatherNd(params, indices, bad_indices_policy, batch_dims, name)


@direct
def boolean_mask(
    tensor: TensorLike, mask: TensorLike, axis: TensorLike = None, name: str | None = "boolean_mask"
) -> Tensor:
    """Keeps the slices where `mask` is true. The mask covers the axes from `axis` on, and they become one axis."""
    return ops.BooleanMask(tensor, mask, axis, name)


@direct_for("SelectV2", "condition", "x", "y", "name")
def where(condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None) -> Tensor:
    """Returns `x` where `condition` is true and `y` elsewhere, or with neither the coordinates of nonzero elements."""
    if x is not None and y is not None:
        return ops.SelectV2(condition, x, y, name)
    if x is None and y is None:
        return ops.Where(condition, name)
    raise ValueError("where: give both x and y, or neither")


@direct
def scatter_nd(
    indices: TensorLike, updates: TensorLike, shape: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Adds `updates` into zeros of the given shape, at the coordinates in the last axis of `indices`.

    Coordinates out of range are an error, or are skipped if `bad_indices_policy` is "IGNORE".
    """
    return ops.ScatterNd(indices, updates, shape, bad_indices_policy, name)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """Returns `tensor` with the slices at `indices` replaced. Where an index repeats, its last update stays."""
    return ops.TensorScatterUpdate(tensor, indices, updates, None, name)


@direct
def tensor_scatter_nd_add(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Returns `tensor` with `updates` added to the slices at `indices`."""
    return ops.TensorScatterAdd(tensor, indices, updates, bad_indices_policy, name)


@direct
def tensor_scatter_nd_sub(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Returns `tensor` with `updates` subtracted from the slices at `indices`."""
    return ops.TensorScatterSub(tensor, indices, updates, bad_indices_policy, name)


@direct
def tensor_scatter_nd_min(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Returns `tensor` with the slices at `indices` lowered to `updates` wherever those are smaller."""
    return ops.TensorScatterMin(tensor, indices, updates, bad_indices_policy, name)


@direct
def tensor_scatter_nd_max(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Returns `tensor` with the slices at `indices` raised to `updates` wherever those are larger."""
    return ops.TensorScatterMax(tensor, indices, updates, bad_indices_policy, name)


@direct
def invert_permutation(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the position in `x` of each of 0, 1, ... `len(x) - 1`."""
    return ops.InvertPermutation(x, name)
