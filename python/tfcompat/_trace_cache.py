"""Filling the cache that `_core.TraceCache` looks calls up in. `csrc/python/trace_cache.c` describes an entry."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from tfcompat import _core, nest
from tfcompat._core import Tensor, convert
from tfcompat._layout import LITERAL_TYPES
from tfcompat._tensor_spec import TensorSpec, VariableSpec

# An input signature lets any number of shapes and Python values reach one trace.
_MAX_ENTRIES = 1024

_DTYPE_BITS = 8


class _Leaf:
    """Stands for the tensor, array or variable at a position of the core's walk over a call."""

    def __init__(self, position: int) -> None:
        self.position = position


def _with_leaves(value: Any, positions: Iterator[int]) -> Any:
    if type(value) in (list, tuple):
        return type(value)([_with_leaves(item, positions) for item in value])
    if type(value) is dict:
        return {key: _with_leaves(item, positions) for key, item in value.items()}
    return value if type(value) in LITERAL_TYPES else _Leaf(next(positions))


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
    if issubclass(cls, tuple) and hasattr(cls, "_fields") and not hasattr(structure, "__dict__"):
        return tuple.__new__(cls, [result_template(item, positions) for item in structure])
    raise LookupError(cls)


def has_changeable_default(signature: inspect.Signature) -> bool:
    """Whether a default could make two calls that look alike need different traces or values."""
    pending = [parameter.default for parameter in signature.parameters.values()]
    for value in pending:
        if type(value) is tuple:
            pending += value
        elif type(value) not in LITERAL_TYPES and type(value) is not Tensor and not inspect.isroutine(value):
            if value is not inspect.Parameter.empty:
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
    try:
        sources = tuple(map(_source, concrete._specs, slots_of(*_with_leaves((args, kwargs), itertools.count()))))
    except TypeError:
        return
    if len(entries) >= _MAX_ENTRIES:
        entries.clear()
    entries[described[0]] = described[1], concrete.graph, sources, concrete._results
