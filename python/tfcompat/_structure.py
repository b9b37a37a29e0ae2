"""One level of a nested structure: what kind of container a value is, its children, and how to rebuild it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, MappingView, MutableMapping, Sequence
from typing import Any

from tfcompat._composite import CompositeTensor

# The kinds are ordered: those up to COMPOSITE are leaves, unless composites are expanded.
LEAF, COMPOSITE, SEQUENCE, NAMEDTUPLE, MAPPING, ATTRS, CUSTOM = range(7)

_MAX_CACHED_TYPES = 1024


def _classify(cls: type) -> int:
    if issubclass(cls, (str, bytes)):
        return LEAF
    if issubclass(cls, CompositeTensor):
        return COMPOSITE
    if issubclass(cls, Mapping):
        return MAPPING
    if hasattr(cls, "__attrs_attrs__"):
        return ATTRS
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return NAMEDTUPLE
    if issubclass(cls, (Sequence, MappingView)):
        return SEQUENCE
    if hasattr(cls, "__tf_flatten__") and hasattr(cls, "__tf_unflatten__"):
        return CUSTOM
    return LEAF


class _Kinds(dict[type, int]):
    """The kind of each type, worked out on first sight."""

    def __missing__(self, cls: type) -> int:
        if len(self) >= _MAX_CACHED_TYPES:  # Programs that keep making classes must not leak them.
            self.clear()
        kind = self[cls] = _classify(cls)
        return kind


KINDS = _Kinds()


def sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    """The keys in the order in which a mapping is walked."""
    try:
        return sorted(mapping)
    except TypeError:
        raise TypeError(f"the keys of a mapping in a structure must be sortable, unlike {list(mapping)}") from None


def children(container: Any, kind: int) -> Any:
    """The values directly inside a container, as an iterable with a length."""
    if kind in (SEQUENCE, NAMEDTUPLE):
        return container
    if kind == MAPPING:
        return [container[key] for key in sorted_keys(container)]
    if kind == ATTRS:
        return [getattr(container, field.name) for field in container.__attrs_attrs__]
    if kind == CUSTOM:
        return container.__tf_flatten__()[1]
    return (container._components(),)


def rebuild(container: Any, kind: int, values: list[Any]) -> Any:
    """A container like the given one, with `values` for its children."""
    cls = type(container)
    if cls is list:
        return values
    if kind == SEQUENCE:
        return values if isinstance(container, (range, MappingView)) else cls(values)
    if kind in (NAMEDTUPLE, ATTRS):
        return cls(*values)
    if kind == MAPPING:
        return _rebuild_mapping(container, values)
    if kind == CUSTOM:
        return container.__tf_unflatten__(container.__tf_flatten__()[0], tuple(values))
    return container._with_components(values[0])


def _rebuild_mapping(mapping: Any, values: list[Any]) -> Any:
    by_key = dict(zip(sorted_keys(mapping), values, strict=True))
    ordered = {key: by_key[key] for key in mapping}
    cls = type(mapping)
    if cls is dict:
        return ordered
    if not isinstance(mapping, MutableMapping):
        return cls(ordered)
    result = cls(mapping.default_factory) if type(mapping) is defaultdict else cls()
    for key, value in ordered.items():  # A subclass may give its constructor and `update` other meanings.
        result[key] = value
    return result


def is_leaf(value: Any) -> bool:
    """Whether an argument is not a container. A range, which may be huge, is not taken for one."""
    return KINDS[type(value)] <= COMPOSITE or type(value) is range


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """`nest.map_structure` for one structure, in which a range counts as a leaf."""
    if is_leaf(value):
        return function(value)
    kind = KINDS[type(value)]
    return rebuild(value, kind, [map_leaves(function, child) for child in children(value, kind)])
