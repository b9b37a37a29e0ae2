"""Functions on nested structures.

Sequences other than strings, mappings (in sorted key order), attrs classes and classes with `__tf_flatten__` and
`__tf_unflatten__` are containers; anything else is a leaf. With `expand_composites`, values such as `IndexedSlices` are
containers of their tensors. A structure that contains itself raises RecursionError.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from tfcompat._structure import COMPOSITE, KINDS, LEAF, MAPPING, NAMEDTUPLE, SEQUENCE, children, rebuild

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]

# In the helpers, `last_leaf` is the highest kind that counts as a leaf.


def is_nested(seq: Any) -> bool:
    """Returns whether `seq` is a container."""
    return KINDS[type(seq)] > COMPOSITE


def _collect(values: Any, last_leaf: int, leaves: list[Any]) -> list[Any]:
    for value in values:
        kind = KINDS[type(value)]
        if kind <= last_leaf:
            leaves.append(value)
        else:
            _collect(children(value, kind), last_leaf, leaves)
    return leaves


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """Returns the leaves as a list."""
    values = structure if type(structure) in (list, tuple) else (structure,)
    return _collect(values, LEAF if expand_composites else COMPOSITE, [])


def _pack(container: Any, kind: int, last_leaf: int, leaves: Iterator[Any]) -> Any:
    values = []
    for child in children(container, kind):
        child_kind = KINDS[type(child)]
        values.append(next(leaves) if child_kind <= last_leaf else _pack(child, child_kind, last_leaf, leaves))
    return rebuild(container, kind, values)


def pack_sequence_as(structure: Any, flat_sequence: Any, expand_composites: bool = False) -> Any:
    """Returns `structure` with its leaves replaced, in order, by those of `flat_sequence`."""
    if KINDS[type(flat_sequence)] <= COMPOSITE or KINDS[type(flat_sequence)] == MAPPING:
        raise TypeError(f"pack_sequence_as: flat_sequence must be a sequence, not {type(flat_sequence).__name__}")
    count = len(flatten(structure, expand_composites))
    if count != len(flat_sequence):
        raise ValueError(f"pack_sequence_as: the structure has {count} leaves, but {len(flat_sequence)} were given")
    return _pack([structure], SEQUENCE, LEAF if expand_composites else COMPOSITE, iter(flat_sequence))[0]


def _have_same_type(a: Any, b: Any, kind: int, other_kind: int) -> bool:
    if type(a) is type(b) or kind == other_kind == MAPPING:
        return True
    if kind == other_kind == NAMEDTUPLE:
        return type(a).__name__ == type(b).__name__ and a._fields == b._fields
    return isinstance(a, list) and isinstance(b, list)


def _difference(a: Any, b: Any, check_types: bool, last_leaf: int) -> tuple[type[Exception], str] | None:
    """The first way in which two structures differ, with the exception that reports it."""
    kind, other_kind = KINDS[type(a)], KINDS[type(b)]
    if kind <= last_leaf and other_kind <= last_leaf:
        return None
    if kind <= last_leaf or other_kind <= last_leaf:
        return ValueError, f"only one of {type(a).__name__} and {type(b).__name__} is a container"
    if (check_types or COMPOSITE in (kind, other_kind)) and not _have_same_type(a, b, kind, other_kind):
        return TypeError, f"the container types {type(a).__name__} and {type(b).__name__} differ"
    if check_types and kind == MAPPING and set(a) != set(b):
        return ValueError, f"the keys {list(a)} and {list(b)} differ"
    mine, theirs = children(a, kind), children(b, other_kind)
    if len(mine) != len(theirs):
        return ValueError, f"the lengths {len(mine)} and {len(theirs)} differ"
    for child, other_child in zip(mine, theirs, strict=True):
        if difference := _difference(child, other_child, check_types, last_leaf):
            return difference
    return None


class _Dot:
    """Stands for a leaf in messages."""

    def __repr__(self) -> str:
        return "."


def _outline(structure: Any) -> str:
    try:
        return repr(map_structure(lambda _: _Dot(), structure))
    except (TypeError, ValueError):  # A container that validates its contents.
        return repr(structure)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False) -> None:
    """Raises ValueError unless both nest alike and, with `check_types`, TypeError unless their containers match."""
    if difference := _difference(nest1, nest2, check_types, LEAF if expand_composites else COMPOSITE):
        error, reason = difference
        raise error(f"the structures {_outline(nest1)} and {_outline(nest2)} do not match: {reason}")


def map_structure(func: Callable[..., Any], *structure: Any, **kwargs: bool) -> Any:
    """Calls `func` on the corresponding leaves of the structures, and returns the results in the form of the first.

    The keywords are `check_types` and `expand_composites`, as for `assert_same_structure`.
    """
    if not callable(func):
        raise TypeError(f"map_structure: func must be callable, not {func!r}")
    if not structure:
        raise ValueError("map_structure: at least one structure is required")
    check_types = kwargs.pop("check_types", True)
    expand_composites = kwargs.pop("expand_composites", False)
    if kwargs:
        raise ValueError(f"map_structure: unknown keyword arguments {list(kwargs)}")
    first = structure[0]
    for other in structure[1:]:
        assert_same_structure(first, other, check_types, expand_composites)
    columns = [flatten(each, expand_composites) for each in structure]
    results = [func(*leaves) for leaves in zip(*columns, strict=True)]
    return _pack([first], SEQUENCE, LEAF if expand_composites else COMPOSITE, iter(results))[0]
