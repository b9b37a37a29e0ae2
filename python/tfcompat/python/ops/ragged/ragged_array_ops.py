"""Array functions that take ragged tensors as well as dense ones."""

from __future__ import annotations

from tfcompat._api.creation import one_hot as ragged_one_hot
from tfcompat._api.creation import rank
from tfcompat._api.movement import tile
from tfcompat._api.reshaping import expand_dims
from tfcompat._core import Tensor, ops
from tfcompat._dtypes import int32
from tfcompat._typing import DTypeLike, TensorLike

__all__ = ["expand_dims", "ragged_one_hot", "rank", "size", "tile"]


def size(input: TensorLike, out_type: DTypeLike = int32, name: str | None = None) -> Tensor:
    """Returns the number of values that are held, as a scalar."""
    return ops.Size(input, out_type, name)
