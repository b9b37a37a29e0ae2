"""A tensor given by some of its rows."""

from __future__ import annotations

from typing import Any

from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, ops, static_value
from tfcompat._dtypes import DType
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, TensorLike


class IndexedSlices(CompositeTensor):
    """Stands for a tensor of zeros with `values[i]` added to row `indices[i]`. Gradients of `gather` take this form."""

    def __init__(self, values: TensorLike, indices: TensorLike, dense_shape: TensorLike | None = None) -> None:
        self._values = values
        self._indices = indices
        self._dense_shape = dense_shape

    @property
    def values(self) -> Tensor:
        """The rows."""
        return self._values

    @property
    def indices(self) -> Tensor:
        """The position of each row. Positions may repeat."""
        return self._indices

    @property
    def dense_shape(self) -> Tensor | None:
        """The shape of the whole tensor as a vector, if it was given."""
        return self._dense_shape

    @property
    def shape(self) -> TensorShape:
        """What is known of the shape of the whole tensor."""
        return TensorShape(None if self._dense_shape is None else static_value(convert(self._dense_shape)))

    @property
    def dtype(self) -> DType:
        """The dtype of `values`."""
        return self._values.dtype

    @property
    def device(self) -> str:
        """The device of `values`."""
        return self._values.device

    @property
    def name(self) -> str:
        """The name of `values`, which only a symbolic tensor has."""
        return self._values.name

    @property
    def op(self) -> Any:
        """The operation that makes `values`, which only a symbolic tensor has."""
        return self._values.op

    @property
    def graph(self) -> Any:
        """The graph of `values`, which only a symbolic tensor has."""
        return self._values.graph

    def consumers(self) -> list[Any]:
        """The operations of a graph that read any of the components."""
        symbolic = [part for part in self._components() if hasattr(part, "graph")]
        return list(dict.fromkeys(op for part in symbolic for op in part.consumers()))

    def _components(self) -> tuple[Tensor, ...]:
        if self._dense_shape is None:
            return self._values, self._indices
        return self._values, self._indices, self._dense_shape

    def _with_components(self, components: Any) -> IndexedSlices:
        return IndexedSlices(*components)

    @property
    def _type_spec(self) -> Any:
        from tfcompat._tensor_spec import IndexedSlicesSpec

        return IndexedSlicesSpec.from_value(self)

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
        if self._dense_shape is None:
            raise ValueError(f"IndexedSlices without a dense_shape cannot become a tensor: {self}")
        values = convert(self._values, dtype)
        zeros = ops.Zeros(self._dense_shape, values.dtype, None)
        return ops.GatherAdd(zeros, self._indices, 0, values, 0, name)

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(-self._values, self._indices, self._dense_shape)

    def __str__(self) -> str:
        dense_shape = "" if self._dense_shape is None else f", dense_shape={self._dense_shape!s}"
        return f"IndexedSlices(indices={self._indices!s}, values={self._values!s}{dense_shape})"
