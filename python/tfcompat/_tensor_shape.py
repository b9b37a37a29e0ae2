"""Shapes, in which sizes or the rank may be unknown."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from math import prod
from typing import Any

from tfcompat.errors import InvalidShapeError, ShapeMismatchError


def _on_sizes(function: Callable[[int, int], Any], is_arithmetic: bool = True) -> tuple[Any, Any]:
    """An operator of Dimension and its reflection. The result is unknown if either size is."""

    def apply(a: Any, b: Any) -> Any:
        try:
            a, b = _as_size(a), _as_size(b)
        except TypeError:
            return NotImplemented
        result = None if a is None or b is None else function(a, b)
        return Dimension(result) if is_arithmetic else result

    return apply, lambda a, b: apply(b, a)


class Dimension:
    """One entry of `TensorShape.dims`: a size, which is None where unknown."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = _as_size(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self.value,)

    def is_compatible_with(self, other: Any) -> bool:
        """Whether the sizes are equal, or either is unknown."""
        size = _as_size(other)
        return self.value is None or size is None or self.value == size

    def assert_is_compatible_with(self, other: Any) -> None:
        """Raises ValueError unless the sizes are compatible."""
        self.merge_with(other)

    def merge_with(self, other: Any) -> Dimension:
        """The size that either knows. Raises ValueError if they conflict."""
        return Dimension(TensorShape([self]).merge_with([other])[0])

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("an unknown size is not an integer")
        return self.value

    def __bool__(self) -> bool:
        return bool(self.value)

    def __eq__(self, other: object) -> Any:
        try:
            size = _as_size(other)
        except (TypeError, ValueError):
            return NotImplemented
        return None if self.value is None or size is None else self.value == size

    __add__, __radd__ = _on_sizes(operator.add)
    __sub__, __rsub__ = _on_sizes(operator.sub)
    __mul__, __rmul__ = _on_sizes(operator.mul)
    __floordiv__, __rfloordiv__ = _on_sizes(operator.floordiv)
    __mod__, __rmod__ = _on_sizes(operator.mod)
    __lt__, __gt__ = _on_sizes(operator.lt, is_arithmetic=False)
    __le__, __ge__ = _on_sizes(operator.le, is_arithmetic=False)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Any:
        from tfcompat._core import convert  # The extension imports this module.

        return convert(self.value, dtype)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)


def _as_size(value: Any) -> int | None:
    if value is None:
        return None
    if type(value) is Dimension:
        return value.value
    try:
        size = operator.index(value)
    except TypeError:
        raise TypeError(f"TensorShape: a size must be an integer or None, not {value!r}") from None
    if size < 0:
        raise InvalidShapeError(None, None, f"TensorShape: a size cannot be negative, but one is {size}")
    return size


def _as_dims(shape: Any) -> tuple[int | None, ...] | None:
    if isinstance(shape, TensorShape):
        return shape._dims
    if shape is None:
        return None
    try:
        sizes = iter(shape)
    except TypeError:
        return (_as_size(shape),)
    return tuple([size if type(size) is int and size >= 0 else _as_size(size) for size in sizes])


def _from_dims(dims: tuple[int | None, ...] | None) -> TensorShape:
    shape = object.__new__(TensorShape)
    shape._dims = dims
    return shape


class TensorShape:
    """A sequence of sizes, each an int or None for unknown. `TensorShape(None)` has an unknown rank."""

    __slots__ = ("_dims",)
    _dims: tuple[int | None, ...] | None

    def __init__(self, dims: Any) -> None:
        self._dims = _as_dims(dims)

    @property
    def rank(self) -> int | None:
        """The number of axes, or None if unknown."""
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        """The sizes as objects with a `value`, or None if the rank is unknown."""
        return None if self._dims is None else [Dimension(size) for size in self._dims]

    def as_list(self) -> list[Any]:
        """The sizes as a list. Raises ValueError if the rank is unknown."""
        return list(self)

    def is_fully_defined(self) -> bool:
        """Whether the rank and every size are known."""
        return self._dims is not None and None not in self._dims

    def assert_is_fully_defined(self) -> None:
        """Raises ValueError unless the rank and every size are known."""
        if not self.is_fully_defined():
            raise InvalidShapeError(None, None, f"shape {self} is not fully known")

    def num_elements(self) -> int | None:
        """The product of the sizes, or None if any is unknown."""
        return prod(self) if self.is_fully_defined() else None

    def concatenate(self, other: Any) -> TensorShape:
        """These axes followed by those of `other`."""
        dims = _as_dims(other)
        return _from_dims(None if self._dims is None or dims is None else self._dims + dims)

    def is_compatible_with(self, other: Any) -> bool:
        """Whether some tensor could have both shapes."""
        mine, theirs = self._dims, _as_dims(other)
        if mine == theirs or mine is None or theirs is None:
            return True
        return len(mine) == len(theirs) and all(
            a == b or a is None or b is None for a, b in zip(mine, theirs, strict=True)
        )

    def assert_is_compatible_with(self, other: Any) -> None:
        """Raises ValueError unless some tensor could have both shapes."""
        if not self.is_compatible_with(other):
            raise ShapeMismatchError(None, None, f"shapes {self} and {TensorShape(other)} are incompatible")

    def merge_with(self, other: Any) -> TensorShape:
        """All that either shape knows. Raises ValueError if they conflict."""
        other = TensorShape(other)
        self.assert_is_compatible_with(other)
        if not (self and other):
            return self or other
        return _from_dims(tuple(b if a is None else a for a, b in zip(self, other, strict=True)))

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        """Only what the two shapes agree on."""
        other = TensorShape(other)
        if not self or self.rank != other.rank:
            return _from_dims(None)
        return _from_dims(tuple(a if a == b else None for a, b in zip(self, other, strict=True)))

    def is_subtype_of(self, other: Any) -> bool:
        """Whether `other` is a TensorShape that every tensor of this shape also has."""
        return isinstance(other, TensorShape) and self.most_specific_compatible_shape(other) == other

    def most_specific_common_supertype(self, others: Iterable[Any]) -> TensorShape | None:
        """Only what this shape and all of `others` agree on, or None if one of them is not a TensorShape."""
        common = self
        for other in others:
            if not isinstance(other, TensorShape):
                return None
            common = common.most_specific_compatible_shape(other)
        return common

    def assert_same_rank(self, other: Any) -> None:
        """Raises ValueError if both ranks are known and differ."""
        other = TensorShape(other)
        if self and other and self.rank != other.rank:
            raise ShapeMismatchError(None, None, f"shapes {self} and {other} differ in rank")

    def assert_has_rank(self, rank: int) -> None:
        """Raises ValueError if the rank is known and is not `rank`."""
        if self.rank not in (None, rank):
            raise InvalidShapeError(None, None, f"shape {self} does not have rank {rank}")

    def with_rank(self, rank: int | None) -> TensorShape:
        """This shape, known to have `rank` axes. Raises ValueError if it cannot."""
        if rank is None:
            return self
        self.assert_has_rank(rank)
        return self or _from_dims((None,) * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        """This shape. Raises ValueError if it is known to have fewer axes than `rank`."""
        if self and len(self) < rank:
            raise InvalidShapeError(None, None, f"shape {self} has a rank below {rank}")
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        """This shape. Raises ValueError if it is known to have more axes than `rank`."""
        if self and len(self) > rank:
            raise InvalidShapeError(None, None, f"shape {self} has a rank above {rank}")
        return self

    def __getitem__(self, key: Any) -> Any:
        dims = self._dims
        if type(key) is not slice:
            return None if dims is None else dims[key]
        if dims is not None:
            return _from_dims(dims[key])
        if key.step is not None:
            raise InvalidShapeError(None, None, "a shape of unknown rank cannot be sliced with a step")
        start = key.start or 0
        if key.stop is None or start < 0 or key.stop < 0:
            return self
        return _from_dims((None,) * (key.stop - start))

    def __len__(self) -> int:
        if self._dims is None:
            raise InvalidShapeError(None, None, "a shape of unknown rank has no length")
        return len(self._dims)

    def __iter__(self) -> Iterator[Any]:
        if self._dims is None:
            raise InvalidShapeError(None, None, "a shape of unknown rank has no list of sizes")
        return iter(self._dims)

    def __bool__(self) -> bool:
        return self._dims is not None

    def __add__(self, other: Any) -> TensorShape:
        return self.concatenate(other)

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def __eq__(self, other: object) -> bool:
        if type(other) is TensorShape:
            return self._dims == other._dims
        try:
            return self._dims == _as_dims(other)
        except TypeError:
            return NotImplemented

    def __hash__(self) -> int:
        return hash(self._dims)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self._dims,)

    def __repr__(self) -> str:
        return f"TensorShape({None if self._dims is None else list(self._dims)})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(self._dims)
