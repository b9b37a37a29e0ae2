"""The RaggedTensorSpec class."""

from __future__ import annotations

from typing import Any

from tfcompat._core import Tensor
from tfcompat._dtypes import DType, as_dtype, float32, int64
from tfcompat._ragged.tensor import RaggedTensor, wrap
from tfcompat._tensor_spec import TensorSpec, _DenseSpec
from tfcompat._typing import DTypeLike, ShapeLike


class RaggedTensorSpec(_DenseSpec):
    """Describes ragged tensors. `ragged_rank` defaults to all axes but the first, and 0 describes dense ones."""

    __slots__ = ("_ragged_rank", "_row_splits_dtype")

    def __init__(
        self,
        shape: ShapeLike | None = None,
        dtype: DTypeLike = float32,
        ragged_rank: int | None = None,
        row_splits_dtype: DTypeLike = int64,
        flat_values_spec: TensorSpec | None = None,
    ) -> None:
        super().__init__(shape, dtype)
        rank = self._shape.rank
        if ragged_rank is None:
            if rank is None:
                raise ValueError("RaggedTensorSpec: give ragged_rank, or a shape of known rank")
            ragged_rank = rank - 1
        if not isinstance(ragged_rank, int):
            raise TypeError(f"RaggedTensorSpec: ragged_rank must be an int, not {ragged_rank!r}")
        if ragged_rank < 0 or (rank is not None and ragged_rank >= rank):
            raise ValueError(f"RaggedTensorSpec: shape {self._shape} cannot have ragged_rank {ragged_rank}")
        if flat_values_spec is not None:
            if flat_values_spec.dtype != self._dtype:
                raise ValueError(f"RaggedTensorSpec: {flat_values_spec} does not have dtype {self._dtype.name}")
            if flat_values_spec.shape.rank is not None:
                self._shape = self._shape.merge_with([None] * (ragged_rank + 1) + flat_values_spec.shape.as_list()[1:])
        self._ragged_rank = ragged_rank
        self._row_splits_dtype = as_dtype(row_splits_dtype)

    @classmethod
    def from_value(cls, value: RaggedTensor) -> RaggedTensorSpec:
        """The spec of a ragged tensor."""
        return cls(value._dims, value.dtype, value.ragged_rank, value._splits.dtype)

    @property
    def ragged_rank(self) -> int:
        """How many axes have row splits."""
        return self._ragged_rank

    @property
    def row_splits_dtype(self) -> DType:
        """int32 or int64."""
        return self._row_splits_dtype

    @property
    def flat_values_spec(self) -> None:
        """None, since flat values are always plain tensors, which the shape and dtype describe."""

    @property
    def value_type(self) -> type:
        """RaggedTensor, or Tensor if the ragged rank is 0."""
        return RaggedTensor if self._ragged_rank else Tensor

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether some value could fit both this spec and the other, or the spec of the given value."""
        if not self._ragged_rank and isinstance(spec_or_value, (Tensor, TensorSpec)):
            return TensorSpec(self._shape, self._dtype).is_compatible_with(spec_or_value)
        return super().is_compatible_with(spec_or_value)

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self._ragged_rank, self._row_splits_dtype

    @property
    def _component_specs(self) -> list[TensorSpec]:
        depth, dims = self._ragged_rank, self._shape._dims
        if not depth:
            return [TensorSpec(dims, self._dtype)]
        counts = [None if dims is None or dims[0] is None else dims[0] + 1] + [None] * (depth - 1)
        values = TensorSpec(dims and (None, *dims[depth + 1 :]), self._dtype)
        return [values, *(TensorSpec([count], self._row_splits_dtype) for count in counts)]

    def _to_components(self, value: Any) -> list[Tensor]:
        return value._components() if self._ragged_rank else [value]

    def _from_components(self, components: Any) -> Any:
        values, dims = components[0], self._shape._dims
        for axis in range(self._ragged_rank, 0, -1):
            values = wrap(values, components[axis], dims and dims[axis])
        return values
