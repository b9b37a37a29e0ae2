"""What a trace is made for: the layout of the arguments, which holds their Python values, and a spec for each slot.

A slot is the place of a tensor, an array, a variable or a composite.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import MethodType
from typing import Any, NamedTuple

from tfcompat._core import Tensor, check_stack, convert
from tfcompat._dtypes import DType
from tfcompat._placeholders import is_array
from tfcompat._structure import CUSTOM, KINDS, MAPPING, NAMEDTUPLE, SEQUENCE, children, is_leaf, rebuild, sorted_keys
from tfcompat._tensor_shape import TensorShape
from tfcompat._tensor_spec import TensorSpec, TypeSpec, VariableSpec, composite_spec
from tfcompat._variables import Variable

SLOT = "slot"

LITERAL_TYPES = frozenset((type(None), bool, int, float, complex, str, bytes, DType, range, TensorShape))


class Literal(NamedTuple):
    """A value that is known by its type and its text, which tell 1 from 1.0 and 0.0 from -0.0."""

    type: type
    text: Any


class Container(NamedTuple):
    """A list, tuple, mapping or the like. `keys` also holds what a custom container keeps besides its children."""

    type: type
    keys: Any
    children: tuple[Any, ...]


class Referent:
    """Any other object. One that is equal only to itself is held weakly, where that is possible."""

    __slots__ = ("_hash", "get")

    def __init__(self, value: Any) -> None:
        try:
            self._hash = id(value) if isinstance(value, Variable) else hash(value)
        except TypeError:
            raise TypeError(f"an argument must be a tensor, a structure or hashable, unlike {value!r}") from None
        self.get: Callable[[], Any] = lambda: value
        with suppress(TypeError):
            if isinstance(value, MethodType):
                self.get = weakref.WeakMethod(value)
            elif is_known_by_identity(value):
                self.get = weakref.ref(value)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        mine, theirs = self.get(), other.get() if isinstance(other, Referent) else None
        if mine is None or type(mine) is not type(theirs):
            return False
        return mine is theirs or (not is_known_by_identity(mine) and bool(mine == theirs))


def is_known_by_identity(value: Any) -> bool:
    """Whether no other object can stand for it."""
    return type(value).__eq__ is object.__eq__ or isinstance(value, Variable)


def _constant(value: Any) -> Literal | Referent:
    if type(value) in LITERAL_TYPES:
        return Literal(type(value), repr(value) if type(value) in (float, complex, range) else value)
    return Literal(type(value), repr(value)) if isinstance(value, (str, bytes, float)) else Referent(value)


def _keys(container: Any, kind: int) -> Any:
    if kind == MAPPING:
        return tuple([key if type(key) is str else Description(key).layout for key in sorted_keys(container)])
    return Description(container.__tf_flatten__()[0]).layout if kind == CUSTOM else None


class Description:
    """The `layout` of a structure, and the `specs` and `values` of its slots. A spec in a slot has no value."""

    def __init__(self, structure: Any) -> None:
        self.specs: list[Any] = []
        self.values: list[Any] = []
        self.referents: list[Referent] = []
        self._aliases: dict[int, int] = {}
        self.layout = self._describe(structure)

    def _describe(self, value: Any) -> Any:
        if type(value) in LITERAL_TYPES:
            return _constant(value)
        if not is_leaf(value):
            check_stack()
            kind = KINDS[type(value)]
            return Container(type(value), _keys(value, kind), tuple(map(self._describe, children(value, kind))))
        spec: Any
        if type(value) is Tensor or is_array(value):
            value = convert(value)
            spec = TensorSpec(value.shape, value.dtype)
        elif isinstance(value, TypeSpec):
            spec, value = value, None
        elif type(value) is Variable:
            alias = self._aliases.setdefault(id(value), len(self._aliases))
            spec = VariableSpec(value.shape, value.dtype, value.trainable, alias)
        elif isinstance(value, Variable) or not (spec := composite_spec(value)):
            # A subclass of Variable may do anything, so it is captured as the object that it is.
            constant = _constant(value)
            if isinstance(constant, Referent):
                self.referents.append(constant)
            return constant
        self.specs.append(spec)
        self.values.append(value)
        return SLOT


def fill_slots(layout: Any, structure: Any, values: Iterator[Any]) -> Any:
    """A copy of a structure of that layout, with the next of `values` in each slot."""
    if type(layout) is not Container:
        return next(values) if layout is SLOT else structure
    if layout.type not in (list, tuple, dict) and not count_slots(layout):
        return structure  # It may not be possible to rebuild it.
    kind = KINDS[type(structure)]
    pairs = zip(layout.children, children(structure, kind), strict=True)
    return rebuild(structure, kind, [fill_slots(*pair, values) for pair in pairs])


def count_slots(layout: Any) -> int:
    """How many slots a layout has."""
    return sum(map(count_slots, layout.children)) if type(layout) is Container else int(layout is SLOT)


class Omitted(NamedTuple):
    """Stands for an argument that the caller left out, and holds its default if it has one."""

    name: str
    default: tuple[Any, ...]


def read_slots(layout: Any, value: Any, found: list[Any]) -> list[Any]:
    """Appends what a structure has in the layout's slots. Raises TypeError if the rest of it does not match."""
    if type(value) is Omitted:
        if not count_slots(layout):
            return found
        if not value.default:
            raise TypeError(f"the argument {value.name!r} is missing")
        value = value.default[0]
    if layout is SLOT:
        found.append(value)
    elif type(layout) is Container:
        kind, wanted = KINDS[type(value)], KINDS[layout.type]
        is_alike = kind == wanted or (kind, wanted) == (NAMEDTUPLE, SEQUENCE)
        if not is_alike or _keys(value, kind) != layout.keys or len(children(value, kind)) != len(layout.children):
            keys = f" with the keys {list(layout.keys)}" if wanted == MAPPING else ""
            raise TypeError(f"expected a {layout.type.__name__} of {len(layout.children)}{keys}, but got {value!r}")
        for pair in zip(layout.children, children(value, kind), strict=True):
            read_slots(*pair, found)
    elif _constant(value) != layout:
        traced = layout.text if type(layout) is Literal else layout.get()
        raise TypeError(f"it was traced for the Python value {traced}, but got {value!r}")
    return found
