"""Descriptions of values: all that a trace may rely on, and no more."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from tfcompat import _core, nest
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert
from tfcompat._dtypes import DType, as_dtype, float32, int64, resource, variant
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._tensor_array import TensorArray
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, ShapeLike

_NO_COMMON_PART = object()


def _pairwise(relation: str, mine: Any, theirs: Any) -> bool:
    """Whether two serializations are equal, except that their shapes and specs need only be in `relation`."""
    if isinstance(mine, (TensorShape, TypeSpec)):
        return isinstance(theirs, (TensorShape, TypeSpec)) and getattr(mine, relation)(theirs)
    if isinstance(mine, (tuple, list)) and isinstance(theirs, (tuple, list)):
        return len(mine) == len(theirs) and all(_pairwise(relation, a, b) for a, b in zip(mine, theirs, strict=True))
    return type(mine) is type(theirs) and mine == theirs


def _common_part(mine: Any, theirs: Any) -> Any:
    if isinstance(mine, (TensorShape, TypeSpec)):
        common = mine.most_specific_common_supertype([theirs])
        return _NO_COMMON_PART if common is None else common
    if isinstance(mine, (tuple, list)) and isinstance(theirs, (tuple, list)) and len(mine) == len(theirs):
        parts = tuple(map(_common_part, mine, theirs))
        return _NO_COMMON_PART if any(part is _NO_COMMON_PART for part in parts) else parts
    return mine if type(mine) is type(theirs) and mine == theirs else _NO_COMMON_PART


class TypeSpec(ABC):
    """The base of the specs. Comparing, relaxing, printing and pickling all follow from `_serialize`."""

    __slots__ = ()

    @property
    @abstractmethod
    def value_type(self) -> type:
        """The class of the values that it describes."""

    @abstractmethod
    def _serialize(self) -> tuple[Any, ...]:
        """The constructor's arguments."""

    @property
    @abstractmethod
    def _component_specs(self) -> Any:
        """The specs of the parts of a value, in any structure."""

    def _to_components(self, value: Any) -> Any:
        """The parts of a value, in the structure of `_component_specs`."""
        return value._components()

    @abstractmethod
    def _from_components(self, components: Any) -> Any:
        """The inverse of `_to_components`."""

    @classmethod
    def _deserialize(cls, serialization: Sequence[Any]) -> Any:
        return cls(*serialization)

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether some value could fit both this spec and the other, or the spec of the given value."""
        other = spec_or_value if isinstance(spec_or_value, TypeSpec) else type_spec_from_value(spec_or_value)
        return type(self) is type(other) and _pairwise("is_compatible_with", self._serialize(), other._serialize())

    def is_subtype_of(self, other: Any) -> bool:
        """Whether every value that fits this spec fits `other`."""
        return type(self) is type(other) and _pairwise("is_subtype_of", self._serialize(), other._serialize())

    def most_specific_common_supertype(self, others: Sequence[Any]) -> Any:
        """The narrowest spec of which this one and all of `others` are subtypes, or None."""
        common: Any = self._serialize()
        for other in others:
            common = _common_part(common, other._serialize()) if type(other) is type(self) else _NO_COMMON_PART
            if common is _NO_COMMON_PART:
                return None
        return self._deserialize(common)

    def most_specific_compatible_type(self, other: TypeSpec) -> Any:
        """The common supertype with `other`. Raises ValueError if there is none."""
        common = self.most_specific_common_supertype([other])
        if common is None:
            raise ValueError(f"no spec covers both {self} and {other}")
        return common

    def __eq__(self, other: Any) -> bool:
        return type(self) is type(other) and _pairwise("__eq__", self._serialize(), other._serialize())

    def __hash__(self) -> int:
        return hash(tuple(nest.flatten(self._serialize())))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._deserialize, (self._serialize(),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._serialize()!r}"


class _DenseSpec(TypeSpec):
    __slots__ = ("_dtype", "_shape")

    def __init__(self, shape: ShapeLike, dtype: DTypeLike = float32) -> None:
        self._shape = TensorShape(shape)
        self._dtype = as_dtype(dtype)

    @property
    def shape(self) -> TensorShape:
        """What is known of the shape."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._dtype


class TensorSpec(_DenseSpec):
    """Describes tensors by their dtype and what is known of their shape. `name` names a placeholder."""

    __slots__ = ("_name",)
    value_type = Tensor

    def __init__(self, shape: ShapeLike, dtype: DTypeLike = float32, name: str | None = None) -> None:
        super().__init__(shape, dtype)
        self._name = name

    @classmethod
    def from_spec(cls, spec: Any, name: str | None = None) -> TensorSpec:
        """A copy of `spec`, under another name if one is given."""
        return cls(spec.shape, spec.dtype, name or spec.name)

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> TensorSpec:
        """The spec of a tensor. That of a symbolic one is named after its operation, unless a name is given."""
        if not isinstance(tensor, Tensor):
            raise ValueError(f"TensorSpec.from_tensor: expected a tensor, not {type(tensor).__name__}")
        return cls(tensor.shape, tensor.dtype, name or (tensor.op.name if hasattr(tensor, "op") else None))

    @property
    def name(self) -> str | None:
        """The name, if it was given one."""
        return self._name

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        """Whether it is a tensor or a TensorSpec with this dtype and a compatible shape."""
        other = spec_or_tensor
        is_alike = isinstance(other, (Tensor, TensorSpec)) and other.dtype == self._dtype
        return is_alike and self._shape.is_compatible_with(other.shape)

    def is_subtype_of(self, other: Any) -> bool:
        """Whether every tensor that fits this spec fits `other`, which must share its name if it has one."""
        is_alike = isinstance(other, TensorSpec) and other._dtype == self._dtype and self._name in (None, other._name)
        return is_alike and self._shape.is_subtype_of(other._shape)

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self._name

    @property
    def _component_specs(self) -> Any:
        return self

    def _to_components(self, value: Any) -> Any:
        return value

    def _from_components(self, components: Any) -> Any:
        return components

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and self._serialize() == other._serialize()

    def __hash__(self) -> int:
        return hash((self._shape._dims, self._dtype))

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self._shape}, dtype={self._dtype!r}, name={self._name!r})"


class VariableSpec(_DenseSpec):
    """Describes variables. Among the arguments of one call, those with the same `alias_id` are the same variable."""

    __slots__ = ("alias_id", "trainable")
    value_type = _core.Variable

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike = float32, trainable: bool = True, alias_id: int | None = None
    ) -> None:
        super().__init__(shape, dtype)
        self.trainable = trainable
        self.alias_id = alias_id

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self.trainable, self.alias_id

    @property
    def _component_specs(self) -> Any:
        return TensorSpec((), resource)

    def _to_components(self, value: Any) -> Any:
        return value.handle

    def _from_components(self, components: Any) -> Any:
        from tfcompat._variables import Variable

        return Variable._from_symbolic_handle(components, self)

    def __repr__(self) -> str:
        options = f"trainable={self.trainable}, alias_id={self.alias_id}"
        return f"VariableSpec(shape={self._shape}, dtype={self._dtype!r}, {options})"


class IndexedSlicesSpec(_DenseSpec):
    """Describes IndexedSlices. A `dense_shape_dtype` of None means that they have no dense shape."""

    __slots__ = ("_dense_shape_dtype", "_indices_dtype", "_indices_shape")
    value_type = IndexedSlices

    def __init__(
        self,
        shape: ShapeLike | None = None,
        dtype: DTypeLike = float32,
        indices_dtype: DTypeLike = int64,
        dense_shape_dtype: DTypeLike | None = None,
        indices_shape: ShapeLike | None = None,
    ) -> None:
        super().__init__(shape, dtype)
        self._indices_dtype = as_dtype(indices_dtype)
        self._dense_shape_dtype = None if dense_shape_dtype is None else as_dtype(dense_shape_dtype)
        self._indices_shape = TensorShape(indices_shape).with_rank(1)

    @classmethod
    def from_value(cls, value: IndexedSlices) -> IndexedSlicesSpec:
        """The spec of the given slices."""
        values, indices, *dense_shape = map(convert, value._components())
        shape = value.shape.merge_with([None] + values.shape[1:])  # noqa: RUF005
        rows = indices.shape.merge_with(values.shape[:1])
        return cls(shape, values.dtype, indices.dtype, dense_shape[0].dtype if dense_shape else None, rows)

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self._indices_dtype, self._dense_shape_dtype, self._indices_shape

    @property
    def _component_specs(self) -> Any:
        specs = (
            TensorSpec(self._indices_shape + self._shape[1:], self._dtype),
            TensorSpec(self._indices_shape, self._indices_dtype),
        )
        if self._dense_shape_dtype is None:
            return specs
        return *specs, TensorSpec([self._shape.rank], self._dense_shape_dtype)

    def _from_components(self, components: Any) -> Any:
        return IndexedSlices(*components)


class TensorArraySpec(TypeSpec):
    """Describes TensorArrays, whatever their size."""

    __slots__ = ("_dtype", "_dynamic_size", "_element_shape", "_infer_shape")
    value_type = TensorArray

    def __init__(
        self,
        element_shape: ShapeLike | None = None,
        dtype: DTypeLike = float32,
        dynamic_size: bool = False,
        infer_shape: bool = True,
    ) -> None:
        self._element_shape = TensorShape(element_shape)
        self._dtype = as_dtype(dtype)
        self._dynamic_size = bool(dynamic_size)
        self._infer_shape = bool(infer_shape)

    @staticmethod
    def from_value(value: Any) -> TensorArraySpec:
        """The spec of the given array."""
        if not isinstance(value, TensorArray):
            raise TypeError(f"TensorArraySpec.from_value: expected a TensorArray, not {type(value).__name__}")
        return TensorArraySpec(value.element_shape, value.dtype, value.dynamic_size, value._infer_shape)

    def _serialize(self) -> tuple[Any, ...]:
        return self._element_shape, self._dtype, self._dynamic_size, self._infer_shape

    @property
    def _component_specs(self) -> Any:
        return TensorSpec((), variant)

    def _to_components(self, value: Any) -> Any:
        return value._listed().flow

    def _from_components(self, components: Any) -> Any:
        return TensorArray(
            self._dtype,
            None,
            self._dynamic_size,
            flow=components,
            infer_shape=self._infer_shape,
            element_shape=self._element_shape,
        )


def composite_spec(value: Any) -> Any:
    """The spec of a composite, a variable or a TensorArray, and None for anything else."""
    if isinstance(value, _core.Variable):
        return VariableSpec(value.shape, value.dtype, value.trainable)
    if isinstance(value, TensorArray):
        return TensorArraySpec.from_value(value)
    return value._type_spec if isinstance(value, CompositeTensor) else None


def type_spec_from_value(value: Any) -> TypeSpec:
    """Returns the narrowest spec that `value`, or the tensor that it converts to, fits."""
    if spec := composite_spec(value):
        return spec
    try:
        tensor = convert(value)
    except (TypeError, ValueError):
        raise TypeError(f"type_spec_from_value: no spec describes {value!r}") from None
    return TensorSpec(tensor.shape, tensor.dtype)
