"""The symbolic values that a function is traced on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat import _core, nest
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert
from tfcompat._tensor_spec import TensorSpec, TypeSpec, VariableSpec, composite_spec
from tfcompat._variables import Variable

if TYPE_CHECKING:
    from tfcompat._func_graph import FuncGraph


def is_array(value: Any) -> bool:
    """Whether an argument is NumPy's, or another library's, and is taken as a tensor."""
    if isinstance(value, np.ndarray):
        return True
    return hasattr(type(value), "__array__") and not isinstance(value, (Tensor, Variable, CompositeTensor, str, bytes))


class Placeholders:
    """Makes the symbolic values that a function is traced on."""

    def __init__(self, graph: FuncGraph, shapes: Sequence[Any] | None = None) -> None:
        self._graph = graph
        self._shapes: Iterator[Any] = iter(shapes or ())
        self._variables: dict[Any, Any] = {}

    def for_spec(self, spec: Any, name: str | None, value: Any = None) -> Any:
        """A symbolic value that fits `spec`. `value` is that of the call being traced, if there is one."""
        if isinstance(spec, TensorSpec):
            shape = next(self._shapes, None)
            dims = spec.shape._dims if shape is None else TensorSpec(shape).shape._dims
            tensor = self._graph._add_placeholder(spec.dtype, dims, spec.name or name)
            if spec.name:
                self._graph._given_names[tensor._id] = spec.name
            if value is not None:
                self._graph._first_values[tensor._id] = value
            return tensor
        if isinstance(spec, VariableSpec):
            self._refuse_shape(spec)
            return self._for_variable(spec, name, value)
        specs = nest.flatten(spec._component_specs)
        values = [None] * len(specs) if value is None else nest.flatten(spec._to_components(value))
        parts = [self.for_spec(part, name, given) for part, given in zip(specs, values, strict=True)]
        return spec._from_components(nest.pack_sequence_as(spec._component_specs, parts))

    def _for_variable(self, spec: VariableSpec, name: str | None, value: Any) -> Any:
        handle = self._graph._add_placeholder("resource", (), name)
        variable = self._variables.get(spec.alias_id)
        if variable is None:
            key = object() if spec.alias_id is None else spec.alias_id
            variable = self._variables[key] = spec._from_components(handle)
            if value is not None:
                variable._imitate(value)
                self._graph._first_values[handle._id] = value._handle_object
        return variable

    def for_value(self, value: Any, name: str | None) -> Any:
        """A symbolic value for a tensor, an array, a composite, a variable or a spec. Other values stay."""
        if isinstance(value, TypeSpec):
            return self.for_spec(value, name)
        if isinstance(value, Tensor) or is_array(value):
            value = convert(value)
            return self.for_spec(TensorSpec(value._dims, value.dtype), name, value)
        if spec := composite_spec(value):
            if isinstance(spec, VariableSpec):
                spec.alias_id = id(value)
            return self.for_spec(spec, name, value)
        self._refuse_shape(value)
        return value

    def _refuse_shape(self, value: Any) -> None:
        if next(self._shapes, None) is not None:
            raise RuntimeError(f"override_flat_arg_shapes has a shape for {value!r}, which is not a tensor")

    def close(self) -> None:
        """Ends the trace. No tape is to watch the stand-ins for variables when the graph is called later."""
        self._graph._first_values.clear()
        for variable in self._variables.values():
            _core.retire_variable(variable)
