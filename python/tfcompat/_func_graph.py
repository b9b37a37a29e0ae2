"""Tracing a Python function into a graph. `python.framework.func_graph` is the public face of this."""

from __future__ import annotations

import itertools
import operator
import re
import weakref
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from tfcompat import _core, _random_seeds, nest
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import DType
from tfcompat._graph import Graph, Operation, graph_of
from tfcompat._placeholders import Placeholders
from tfcompat._structure import (
    ATTRS,
    KINDS,
    MAPPING,
    NAMEDTUPLE,
    children,
    is_leaf,
    map_leaves,
    rebuild,
    sorted_keys,
)
from tfcompat._tensor_array import TensorArray
from tfcompat._tensor_spec import TensorSpec, TypeSpec, VariableSpec, composite_spec
from tfcompat._variables import Variable

ALLOWLIST_COLLECTIONS = ["variables", "local_variables", "trainable_variables", ("__variable_store",), ("__varscope",)]

_MUTATION_MESSAGE = "a traced function must not change the lists and dicts that it is given; it may change a copy"

_top_level_graph = Graph()


class UnknownArgument:
    """Stands, in a signature, for an argument that no spec describes."""


class FuncGraph(Graph):
    """The graph of a function. Tensors from outside it are captured on first use."""

    building_function = True

    def __init__(
        self,
        name: str,
        collections: dict[Any, list[Any]] | None = None,
        capture_by_value: bool | None = None,
        structured_input_signature: Any = None,
        structured_outputs: Any = None,
    ) -> None:
        super().__init__()
        outer = _core.current_graph()
        outer = outer if isinstance(outer, Graph) else _top_level_graph
        self.name = name
        self.capture_by_value = outer.capture_by_value if capture_by_value is None else capture_by_value
        self.structured_input_signature = structured_input_signature
        self.structured_outputs = structured_outputs
        self.seed = _random_seeds.current and _random_seeds.current.seed  # type: ignore[assignment]
        self._outer_graph = weakref.ref(outer)
        self._orders_effects = False
        self._given_names: dict[int, str] = {}  # Of the placeholders whose specs had names, by tensor id.
        self._first_values: dict[int, Any] = {}  # What the call that is being traced gave each placeholder, by id.
        if collections is None:
            collections = {key: list(values) for key, values in outer._collections.copy().items()}
            collections |= {key: outer.get_collection_ref(key) for key in ALLOWLIST_COLLECTIONS}
        self._collections = collections

    @property
    def outer_graph(self) -> Graph:
        """The graph that was being traced when this one was made, or else one that stands for eager execution."""
        return self._outer_graph() or _top_level_graph

    @property
    def captures(self) -> list[tuple[Tensor, Tensor]]:
        """The outer and the inner tensor of each capture, in order of first use. Constants are not among them."""
        literals = self._literal_ids()
        self._new_objects += [variable._handle_object for variable in self._variables]
        pairs = [pair for pair in self.all_captures if pair[1]._id not in literals]
        return [(self._object_for(outer), self._object_for(inner)) for outer, inner in pairs]

    @property
    def external_captures(self) -> list[Tensor]:
        """The outer tensors of `captures`."""
        return [outer for outer, _ in self.captures]

    @property
    def internal_captures(self) -> list[Tensor]:
        """The inner tensors of `captures`."""
        return [inner for _, inner in self.captures]

    def capture(self, tensor: Tensor, name: str | None = None) -> Tensor:
        """Returns the tensor that stands for `tensor` in this graph."""
        with nullcontext() if self._depth else self:
            is_named = name and _core.current_graph() is self
            return self._object_for(self._add_constant(tensor, name) if is_named else self._capture(tensor))

    @property
    def inputs(self) -> list[Tensor]:
        """The arguments, and then the inner tensors of the captures."""
        return [*map(self._object_for, self.arguments), *self.internal_captures]

    @property
    def outputs(self) -> list[Any]:
        """The results in a row, without the Nones."""
        return [output if output is None else self._object_for(output) for output in super().outputs]

    @property
    def output_types(self) -> list[DType]:
        """The dtype of each output."""
        return [output.dtype for output in self.outputs]

    @property
    def output_shapes(self) -> list[Any]:
        """The static shape of each output."""
        return [output.shape for output in self.outputs]

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables that it uses, other than its arguments."""
        return tuple(variable for variable in self._variables if not variable._is_argument)

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are trainable."""
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def control_outputs(self) -> list[Operation]:
        """The operations that run for their effects, whether or not an output depends on them."""
        operations = self._operations().by_position if self._orders_effects else []
        return [operation for operation in operations if _core.is_stateful(operation.type)]

    def __str__(self) -> str:
        return f"FuncGraph(name={self.name}, id={id(self)})"


def flatten(sequence: Any) -> list[Any]:
    """Returns the leaves, with composites opened into their tensors and each TensorArray replaced by its flow."""
    leaves = nest.flatten(sequence, expand_composites=True)
    return [leaf.flow if isinstance(leaf, TensorArray) else leaf for leaf in leaves]


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """The inverse of `flatten`. Raises ValueError if the counts differ."""
    leaves = list(flat_sequence)
    for position, old in enumerate(nest.flatten(structure, expand_composites=True)[: len(leaves)]):
        if isinstance(old, TensorArray):
            leaves[position] = old._listed()._with_flow(leaves[position])
    return nest.pack_sequence_as(structure, leaves, expand_composites=True)


def check_mutation(n1: Any, n2: Any) -> None:
    """Raises ValueError unless the two structures have the same layout and the very same leaves."""
    try:
        nest.assert_same_structure(n1, n2, expand_composites=True)
    except ValueError as error:
        raise ValueError(f"{_MUTATION_MESSAGE} ({error})") from None
    if any(a is not b for a, b in zip(nest.flatten(n1, True), nest.flatten(n2, True), strict=True)):
        raise ValueError(_MUTATION_MESSAGE)


def _child_keys(container: Any, kind: int) -> Any:
    if kind == MAPPING:
        return sorted_keys(container)
    if kind == NAMEDTUPLE:
        return container._fields
    return (
        [field.name for field in container.__attrs_attrs__] if kind == ATTRS else range(len(children(container, kind)))
    )


def _name_from_path(path: tuple[Any, ...]) -> str:
    name = re.sub(r"\W", "_", "_".join(map(str, path)).lower(), flags=re.ASCII) or "unknown"
    return name if name[0].isalpha() else f"tensor_{name}"


def _signature_of(value: Any, path: tuple[Any, ...], aliases: dict[int, int], names: Any = None) -> Any:
    if not is_leaf(value):
        kind = KINDS[type(value)]
        pairs = zip(names or _child_keys(value, kind), children(value, kind), strict=True)
        parts = [_signature_of(child, (*path, key), aliases) for key, child in pairs]
        is_same = not isinstance(value, (list, dict)) and all(map(operator.is_, parts, children(value, kind)))
        return value if is_same else rebuild(value, kind, parts)
    if isinstance(value, Tensor):
        given = getattr(graph_of(value), "_given_names", {}).get(value._id) if value._is_symbolic else None
        return TensorSpec(value._dims, value.dtype, given or _name_from_path(path))
    if value is None or isinstance(value, (int, float, str, DType, TypeSpec)):
        return value
    if isinstance(value, Variable):
        return VariableSpec(value.shape, value.dtype, value.trainable, aliases.setdefault(id(value), len(aliases)))
    return composite_spec(value) or UnknownArgument()


def convert_structure_to_signature(
    structure: Any, arg_names: Sequence[str] | None = None, signature_context: Any = None
) -> Any:
    """Returns the structure with specs for its tensors, composites and variables. Each is named by its path."""
    if arg_names and len(arg_names) != len(structure):
        raise ValueError(f"convert_structure_to_signature: {len(arg_names)} arg_names for {len(structure)} values")
    return _signature_of(structure, (), {}, arg_names)


def _as_result(value: Any, name: str, op_return_value: Any, adds_identity: bool) -> Any:
    if isinstance(value, Operation) and op_return_value is not None:
        value = None if op_return_value is NO_RESULT else op_return_value
    if value is None or isinstance(value, TensorArray):
        return value and value._listed()
    try:
        tensor = convert(value)
    except (TypeError, ValueError):
        raise TypeError(f"{name} is traced, so it must return tensors or None, but it returned {value!r}") from None
    return ops.Identity(tensor, None) if adds_identity else tensor


# As `op_return_value`, it turns an Operation into None.
NO_RESULT = object()


def _contents(value: Any, found: list[Any]) -> list[Any]:
    """Appends the value and, for a list, tuple or dict, all the keys and values within it."""
    found.append(value)
    if isinstance(value, (list, tuple, dict)):
        for item in itertools.chain(*value.items()) if isinstance(value, dict) else value:
            _contents(item, found)
        found.append(_contents)
    return found


def trace(
    graph: FuncGraph,
    function: Callable[..., Any],
    arguments: tuple[Sequence[Any], dict[str, Any]],
    arg_names: Sequence[str] | None,
    op_return_value: Any = None,
    orders_effects: bool = True,
) -> None:
    """Calls the function inside the graph, which is being traced, and makes its results the graph's outputs."""
    args, kwargs = arguments
    aliases: dict[int, int] = {}
    graph.structured_input_signature = _signature_of(args, (), aliases, arg_names), _signature_of(kwargs, (), aliases)
    graph._orders_effects = orders_effects
    before = _contents(arguments, [])
    result = function(*args, **kwargs)
    if list(map(id, before)) != list(map(id, _contents(arguments, []))):
        raise ValueError(f"{graph.name}: {_MUTATION_MESSAGE}")

    def as_output(value: Any) -> Any:
        value = _as_result(value, graph.name, op_return_value, orders_effects)
        return graph._capture(value) if type(value) is Tensor else value

    graph.structured_outputs = nest.map_structure(as_output, result, expand_composites=True)
    graph.set_outputs([output for output in flatten(graph.structured_outputs) if output is not None])


def with_autograph(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with its control flow on tensors turned into graph nodes."""
    from tfcompat._autograph import converted

    return converted(function)


def func_graph_from_py_func(
    name: str,
    python_func: Callable[..., Any],
    args: Sequence[Any] | None,
    kwargs: dict[str, Any] | None,
    signature: Sequence[Any] | None = None,
    func_graph: FuncGraph | None = None,
    autograph: bool = False,
    autograph_options: Any = None,
    add_control_dependencies: bool = True,
    arg_names: Sequence[str] | None = None,
    op_return_value: Tensor | None = None,
    collections: dict[Any, list[Any]] | None = None,
    capture_by_value: bool | None = None,
    override_flat_arg_shapes: Sequence[Any] | None = None,
    *,
    create_placeholders: bool = True,
) -> FuncGraph:
    """Calls `python_func` once, on placeholders for the tensors among its arguments, and returns the graph recorded.

    `signature` replaces `args` and `kwargs`. `op_return_value` stands in for an Operation among the results.
    """
    if op_return_value is not None and not isinstance(op_return_value, Tensor):
        raise AssertionError(f"op_return_value must be a tensor, not {op_return_value!r}")
    if signature is not None:
        if override_flat_arg_shapes is not None:
            raise ValueError("func_graph_from_py_func: signature and override_flat_arg_shapes cannot both be given")
        args, kwargs = signature, None
    args, kwargs = () if args is None else args, kwargs or {}
    if arg_names and len(arg_names) != len(args):
        raise ValueError(f"func_graph_from_py_func: {len(arg_names)} arg_names for {len(args)} arguments")
    if override_flat_arg_shapes is not None and len(override_flat_arg_shapes) != len(flatten((args, kwargs))):
        count = len(flatten((args, kwargs)))
        raise RuntimeError(f"override_flat_arg_shapes has {len(override_flat_arg_shapes)} entries for {count} values")
    graph = FuncGraph(name, collections, capture_by_value) if func_graph is None else func_graph
    placeholders = Placeholders(graph, override_flat_arg_shapes)

    def symbolic(value: Any, name: str | None) -> Any:
        return map_leaves(lambda leaf: placeholders.for_value(leaf, name), value) if create_placeholders else value

    try:
        with graph:
            symbolic_args = tuple(map(symbolic, args, arg_names or itertools.repeat(None)))
            symbolic_kwargs = {key: symbolic(kwargs[key], key) for key in sorted(kwargs)}
            arguments = symbolic_args, symbolic_kwargs
            function = with_autograph(python_func) if autograph else python_func
            trace(graph, function, arguments, arg_names, op_return_value, add_control_dependencies)
    finally:
        placeholders.close()
    return graph
