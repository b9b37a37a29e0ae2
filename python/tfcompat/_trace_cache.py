"""Filling the cache that `_core.TraceCache` looks calls up in. `csrc/python/trace_cache.c` describes an entry."""

from __future__ import annotations

import functools
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfcompat import _core, nest
from tfcompat._core import Tensor, convert
from tfcompat._layout import is_known_by_identity
from tfcompat._placeholders import is_array
from tfcompat._structure import KINDS, LEAF, NAMEDTUPLE, is_leaf
from tfcompat._tensor_spec import TensorSpec, VariableSpec, composite_spec
from tfcompat._variables import Variable

# An input signature lets any number of shapes and Python values reach one trace.
_MAX_ENTRIES = 1024

_DTYPE_BITS = 8


class _Leaf:
    """Stands for the tensor, array or variable at a position of the core's walk over a call."""

    def __init__(self, position: int) -> None:
        self.position = position


class _Walk:
    """Follows the core's walk over a call, and raises TypeError where the key would not be safe to rely on."""

    def __init__(self, forget: Callable[[Any], Any]) -> None:
        self._positions = itertools.count()
        self._forget = forget
        self.held: list[Any] = []  # The key has the addresses of objects, so it must not outlive them.

    def with_leaves(self, value: Any) -> Any:
        """A copy of the value, with a `_Leaf` for each tensor, array and variable."""
        cls = type(value)
        if cls in (list, tuple) or KINDS[cls] == NAMEDTUPLE:
            self.held.append(cls)
            items = list(map(self.with_leaves, value))
            return items if cls is list else tuple.__new__(cls, items)
        if cls is dict:
            return {key: self.with_leaves(item) for key, item in value.items()}
        if cls in (Tensor, np.ndarray, Variable) or isinstance(value, (np.number, np.bool_)):
            return _Leaf(next(self._positions))
        if not _core.is_spelt_out(value):
            if KINDS[cls] != LEAF or not is_known_by_identity(value) or is_array(value) or composite_spec(value):
                raise TypeError("the value is more than its address")
            self.held.append(weakref.ref(value, self._forget))
        return value


def result_template(structure: Any, positions: Iterator[int]) -> Any:
    """The results with each tensor replaced by its position. Raises LookupError if the core cannot build them."""
    cls = type(structure)
    if cls is Tensor or structure is None:
        return None if structure is None else next(positions)
    if cls is dict:
        by_key = {key: result_template(structure[key], positions) for key in sorted(structure)}
        return {key: by_key[key] for key in structure}
    if cls in (list, tuple):
        return cls([result_template(item, positions) for item in structure])
    if KINDS[cls] == NAMEDTUPLE and not hasattr(structure, "__dict__"):
        return tuple.__new__(cls, [result_template(item, positions) for item in structure])
    raise LookupError(cls)


def has_changeable_default(signature: inspect.Signature) -> bool:
    """Whether a default could make two calls that look alike need different traces or values."""
    pending = [parameter.default for parameter in signature.parameters.values()]
    for value in pending:
        if isinstance(value, tuple):
            pending += value
        elif not is_leaf(value) or is_array(value) or isinstance(value, Variable):
            return True
    return False


def _source(spec: Any, value: Any) -> Any:
    if type(value) is _Leaf and type(spec) in (TensorSpec, VariableSpec):
        dtype = spec.dtype if type(spec) is TensorSpec else spec._component_specs.dtype
        return value.position << _DTYPE_BITS | dtype.as_datatype_enum
    if type(spec) is not TensorSpec or any(type(leaf) is _Leaf for leaf in nest.flatten(value)):
        raise TypeError("the argument is not one tensor")
    return convert(value, spec.dtype)


def remember(
    entries: dict[int, Any], args: Any, kwargs: Any, concrete: Any, slots_of: Callable[[Any, Any], list[Any]]
) -> None:
    """Has later calls like this one go straight to the concrete function's graph, if the core can tell them."""
    described = _core.call_key(args, kwargs)
    if described is None or not _core.executing_eagerly():
        return
    number, key = described
    walk = _Walk(functools.partial(entries.pop, number))
    try:
        sources = tuple(map(_source, concrete._specs, slots_of(*walk.with_leaves((args, kwargs)))))
    except TypeError:
        return
    if len(entries) >= _MAX_ENTRIES:
        entries.clear()
    entries[number] = key, concrete.graph, sources, concrete._results, walk.held
