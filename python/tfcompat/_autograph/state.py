"""The places that a staged statement assigns, and how their values pass through a graph node."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from types import CellType
from typing import Any

import numpy as np

import tfcompat as tf
from tfcompat import nest
from tfcompat._composite import CompositeTensor
from tfcompat._traced_control import as_carried, as_condition

UNDEFINED: Any = type("Undefined", (), {})()

_OPERANDS = (tf.Tensor, tf.Variable)
_CARRIED = (*_OPERANDS, tf.TensorArray, tf.Operation, int, float, complex, str, bytes, np.ndarray, np.generic)


def is_staged(value: Any) -> bool:
    """Whether control flow on this value belongs in a graph."""
    return issubclass(type(value), _OPERANDS) and not tf.executing_eagerly()


class Place:
    """An attribute of an object. A variable is the attribute `cell_contents` of its cell."""

    read: Any = getattr
    write: Any = setattr
    delete: Any = delattr

    def __init__(self, label: str, owner: Any, key: Any) -> None:
        self.label, self.owner, self.key = label, owner, key  # The label is for messages.
        self.needed_after: frozenset[int] | None = None  # The exits after which it is read, or None for all.
        self.is_optional = False  # It may never be read, so it is left unassigned where that spares an error.
        self.is_read_by_body = False  # Of a loop: a pass reads what the one before it left.

    @staticmethod
    def new(label: str, value: Any = UNDEFINED) -> Place:
        return Place(label, CellType(value), "cell_contents")

    def is_needed(self, exits: frozenset[int]) -> bool:
        return self.needed_after is None or not self.needed_after.isdisjoint(exits)

    def get(self) -> Any:
        try:
            return self.read(self.owner, self.key)
        except (AttributeError, LookupError, ValueError):
            return UNDEFINED

    def set(self, value: Any) -> None:
        if self.get() is value:
            return
        if value is UNDEFINED:
            self.delete(self.owner, self.key)
        else:
            self.write(self.owner, self.key, value)


class Item(Place):
    """An item of a container, or a global variable."""

    read, write, delete = operator.getitem, operator.setitem, operator.delitem


def _zeros_like(carried: Any) -> Any:
    if isinstance(carried, tf.TensorArray):
        return tf.TensorArray(carried.dtype, 0, carried.dynamic_size, element_shape=carried.element_shape)
    return tf.zeros([size or 0 for size in carried.shape.as_list()] if carried.shape.rank else [], carried.dtype)


def shape_of(carried: Any) -> tf.TensorShape:
    return tf.TensorShape(None) if isinstance(carried, tf.TensorArray) else carried.shape


class Snapshot:
    """A value taken apart. A graph can carry some leaves, as tensors or TensorArrays; the rest must stay the same."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.leaves = nest.flatten(value, expand_composites=True)
        self._slots = [as_carried(leaf) if isinstance(leaf, _CARRIED) else None for leaf in self.leaves]
        self.carried = [slot for slot in self._slots if slot is not None]

    def zeros(self) -> list[Any]:
        """What stands for `carried` on a path that has no such value, and never reads it."""
        return [_zeros_like(each) for each in self.carried]

    def shapes(self, declared: dict[int, tf.TensorShape]) -> list[tf.TensorShape]:
        """The shapes of `carried`, or those declared for the leaves' ids. A composite keeps only to its spec."""
        for value in nest.flatten(self.value):
            if isinstance(value, CompositeTensor):
                parts = nest.flatten(value, expand_composites=True), nest.flatten(value._type_spec._component_specs)
                declared = {id(part): spec.shape for part, spec in zip(*parts, strict=True)} | declared
        pairs = zip(self.leaves, self._slots, strict=True)
        return [declared.get(id(leaf), shape_of(slot)) for leaf, slot in pairs if slot is not None]

    def rebuilt(self, carried: Iterator[Any], other: Snapshot | None = None) -> Any:
        """The value with its carried leaves replaced, but for those that it shares with `other`."""
        leaves = list(self.leaves)
        for index, slot in enumerate(self._slots):
            replacement = None if slot is None else next(carried)
            if replacement is not None and not (other and other.leaves[index] is leaves[index]):
                leaves[index] = replacement
        if all(map(operator.is_, leaves, self.leaves)):
            return self.value
        return nest.pack_sequence_as(self.value, leaves, expand_composites=True)

    def has_layout_of(self, other: Snapshot) -> bool:
        """Whether either's `carried` could stand for the other's at no loss of static shapes."""
        return len(self.carried) == len(other.carried) and all(
            _kind(a) == _kind(b) and shape_of(a).is_compatible_with(shape_of(b))
            for a, b in zip(self.carried, other.carried, strict=True)
        )

    def conflict(self, other: Snapshot, label: str, here: str, there: str) -> Exception | None:
        """The error that says why one graph value cannot be both. `here` and `there` say where each was seen."""
        for first, second, where, elsewhere in ((self, other, here, there), (other, self, there, here)):
            if first.value is not second.value and (first.value is UNDEFINED or first.value is None):
                state = "None" if first.value is None else "not set"
                return ValueError(f"{label} is {state} {where}, but has a value {elsewhere}")
        try:
            nest.assert_same_structure(self.value, other.value, expand_composites=True)
        except (TypeError, ValueError) as error:
            return type(error)(f"{label} must have the same structure {here} and {there}: {error}")
        if len(self.leaves) != len(other.leaves):
            return ValueError(f"{label} was resized in place between being seen {here} and {there}")
        for a, b, slot, other_slot in zip(self.leaves, other.leaves, self._slots, other._slots, strict=True):
            if slot is None or other_slot is None or _kind(slot) != _kind(other_slot):
                if a is b or (type(a) is type(b) is tf.TensorShape and a == b):
                    continue
                kinds = [repr(leaf) if each is None else _kind(each) for leaf, each in ((a, slot), (b, other_slot))]
                error_type = ValueError if a is None or b is None else TypeError
                return error_type(f"{label} holds {kinds[0]} {here}, but {kinds[1]} {there}")
        return None


def _kind(carried: Any) -> str:
    return f"a {'TensorArray' if isinstance(carried, tf.TensorArray) else 'tensor'} of dtype {carried.dtype.name}"


def as_predicate(value: Any) -> tf.Tensor:
    """A condition as a bool scalar."""
    return as_condition("function", value)
