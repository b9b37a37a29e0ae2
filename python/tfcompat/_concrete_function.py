"""One trace of a function, as something to call, print and profile."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Sequence
from typing import Any

from tfcompat import _core, _trace_cache, nest
from tfcompat._core import Tensor, convert, ops
from tfcompat._func_graph import FuncGraph, flatten, pack_sequence_as
from tfcompat._layout import Description, Omitted, read_slots
from tfcompat._tensor_spec import TensorSpec, TypeSpec, VariableSpec, composite_spec

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)

ANY_ARGUMENTS = inspect.signature(lambda *args, **kwargs: None)


def _pack_results(structure: Any, outputs: list[Tensor]) -> Any:
    remaining = iter(outputs)
    return pack_sequence_as(structure, [None if leaf is None else next(remaining) for leaf in flatten(structure)])


def append_tensors(spec: Any, value: Any, tensors: list[Tensor]) -> None:
    """Appends the graph's arguments for the value in one slot. Raises TypeError unless it fits the spec."""
    if isinstance(spec, TensorSpec):
        try:
            tensor = value if type(value) is Tensor else convert(value, spec.dtype)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{value!r} does not fit {spec}: {error}") from None
        if not spec.is_compatible_with(tensor):
            raise TypeError(f"a tensor of shape {tensor.shape} and dtype {tensor.dtype.name} does not fit {spec}")
        is_known_to_fit = not tensor._is_symbolic or tensor.shape.is_subtype_of(spec.shape)
        tensors.append(tensor if is_known_to_fit else ops.EnsureShape(tensor, spec.shape, None))
    elif isinstance(spec, VariableSpec):
        is_variable = isinstance(value, _core.Variable)
        if not (is_variable and value.dtype == spec.dtype and value.shape.is_compatible_with(spec.shape)):
            raise TypeError(f"{value!r} does not fit {spec}")
        tensors.append(value.handle)
    else:
        if not spec.is_compatible_with(composite_spec(value) or TensorSpec(None)):
            raise TypeError(f"{composite_spec(value) or value!r} does not fit {spec}")
        for pair in zip(nest.flatten(spec._component_specs), nest.flatten(spec._to_components(value)), strict=True):
            append_tensors(*pair, tensors)


class ConcreteFunction(_core.TraceCache):
    """A graph, called with arguments that fit those that it was traced for. Python values among them may be left out.

    It also takes just its tensors, in a row or by the names of their placeholders. `print` shows its nodes.
    """

    def __init__(
        self, graph: FuncGraph, signature: inspect.Signature = ANY_ARGUMENTS, traced: Description | None = None
    ) -> None:
        if traced is None:
            args, kwargs = graph.structured_input_signature
            traced = Description((tuple(args), kwargs))
        self.graph = graph
        self.__name__ = graph.name
        self.__signature__ = signature
        self._layout, self._specs = traced.layout, tuple(traced.specs)
        try:
            self._results = _trace_cache.result_template(graph.structured_outputs, itertools.count())
        except LookupError:
            self._results = functools.partial(_pack_results, graph.structured_outputs)

    def _slots(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        """What a call with the function's own parameters has in each slot."""
        bound = self.__signature__.bind_partial(*args, **kwargs)
        for name, parameter in self.__signature__.parameters.items():
            if name not in bound.arguments and parameter.kind not in _VARIADIC:
                default = () if parameter.default is parameter.empty else (parameter.default,)
                bound.arguments[name] = Omitted(name, default)
        return read_slots(self._layout, (bound.args, bound.kwargs), [])

    def _slots_in_any_form(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        try:
            return self._slots(args, kwargs)
        except TypeError as error:
            names = [argument.op.name for argument in self.graph.arguments[len(args) :]]
            values = [*args, *(kwargs[name] for name in names if name in kwargs)]
            is_complete = len(args) + len(kwargs) == len(values) == len(self._specs)
            if not is_complete or any(value is None or nest.is_nested(value) for value in values):
                raise TypeError(f"{self.graph.name}: {error}") from None
            return values

    def _tensors(self, values: Sequence[Any]) -> list[Tensor]:
        """The graph's arguments for the values of the slots."""
        tensors: list[Tensor] = []
        try:
            for spec, value in zip(self._specs, values, strict=True):
                append_tensors(spec, value, tensors)
        except TypeError as error:
            raise TypeError(f"{self.graph.name}: {error}") from None
        return tensors

    def _run(self, tensors: list[Tensor]) -> Any:
        return _core.pack_results(self._results, self.graph.run(tensors))

    def _call_uncached(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors = self._tensors(self._slots_in_any_form(args, kwargs))
        if not _trace_cache.has_changeable_default(self.__signature__):
            _trace_cache.remember(self._entries, args, kwargs, self, self._slots_in_any_form)
        return self._run(tensors)

    @property
    def name(self) -> bytes:
        """The name of the graph, as bytes."""
        return self.graph.name.encode()

    @property
    def inputs(self) -> list[Tensor]:
        """The graph's arguments, and then its captures."""
        return self.graph.inputs

    @property
    def outputs(self) -> list[Tensor]:
        """The graph's results in a row, without the Nones."""
        return self.graph.outputs

    @property
    def structured_input_signature(self) -> Any:
        """The `(args, kwargs)` that it was traced for, with specs in the place of tensors."""
        return self.graph.structured_input_signature

    @property
    def structured_outputs(self) -> Any:
        """The graph's results in their own structure."""
        return self.graph.structured_outputs

    @property
    def output_dtypes(self) -> Any:
        """The dtype of each result, in the structure of the results."""
        return nest.map_structure(lambda result: getattr(result, "dtype", None), self.structured_outputs)

    @property
    def output_shapes(self) -> Any:
        """The static shape of each result, in the structure of the results."""
        unknown = TensorSpec(None).shape
        return nest.map_structure(lambda result: getattr(result, "shape", unknown), self.structured_outputs)

    @property
    def captured_inputs(self) -> list[Tensor]:
        """The tensors from outside that it reads."""
        return self.graph.external_captures

    @property
    def variables(self) -> tuple[Any, ...]:
        """The variables that it uses, other than its arguments."""
        return self.graph.variables

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        """Those of `variables` that are trainable."""
        return self.graph.trainable_variables

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        """Returns the name, what the arguments were traced for, and the specs of the results."""

        def spec_of(result: Any) -> TypeSpec | None:
            return TensorSpec(result.shape, result.dtype) if type(result) is Tensor else composite_spec(result)

        args, kwargs = self.structured_input_signature
        arguments = ", ".join([*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())])
        return f"{self.graph.name}({arguments}) -> {nest.map_structure(spec_of, self.structured_outputs)}"

    def listing(self, optimized: bool = False) -> str:
        """Returns the nodes as text, a line for each: as they were traced, or as they run after the passes."""
        from tfcompat._listing import listing

        return listing(self.graph, optimized)

    def profile(self, /, *args: Any, **kwargs: Any) -> Any:
        """Calls the function once, and returns the `node` and `seconds` of each step, in a list that prints well."""
        from tfcompat._listing import profile

        return profile(self.graph, self._tensors(self._slots_in_any_form(args, kwargs)))

    def __str__(self) -> str:
        return f"{self.listing()}\n\nafter the passes:\n{self.listing(optimized=True)}"

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.pretty_printed_signature()}>"
