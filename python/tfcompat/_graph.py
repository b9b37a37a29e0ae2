"""`tf.Graph` and `tf.Operation`. Tracing only takes notes; operations and their names are worked out on request."""

from __future__ import annotations

import re
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from tfcompat import _core, _name_scope
from tfcompat._core import Tensor
from tfcompat.errors import IllegalNameError, OpBuilderUsedError

if TYPE_CHECKING:
    from tfcompat._operations import OperationIndex

_Self = TypeVar("_Self", bound="Graph")

_NO_SCOPE = _name_scope.name_scope("")

_graphs_by_id: weakref.WeakValueDictionary[int, Graph] = weakref.WeakValueDictionary()


def graph_of(tensor: Tensor) -> Graph | None:
    """The graph of a symbolic tensor, as long as that exists."""
    return _graphs_by_id.get(tensor._graph_id)


def _check_name(name: str, prefix: str) -> None:
    if not re.fullmatch(r"[\w.\-/>\\]*" if prefix else r"[A-Za-z0-9.][\w.\-/>\\]*", name, re.ASCII):
        raise IllegalNameError(None, None, f"{name!r} cannot be the name of an op or a scope in a graph")


class UniqueNames(dict[str, int]):
    """Hands out each name once, whatever its case, and then with `_1`, `_2` and so on after it."""

    def take(self, name: str) -> str:
        """The name, or the first free variant of it."""
        unique, key = name, name.lower()
        while unique.lower() in self:
            self[key] += 1
            unique = f"{name}_{self[key]}"
        self[unique.lower()] = 0
        return unique


class Operation:
    """A node of a graph, an argument or a constant: its `name`, `type`, `inputs`, `outputs` and `graph`."""

    device = ""

    def __init__(
        self, graph: Graph, type: str, name: str, inputs: Sequence[Tensor], attrs: dict[str, Any], outputs: list[Tensor]
    ) -> None:
        self.graph = graph
        self._attrs = attrs
        self.type = type
        self.name = name
        self.inputs = tuple(inputs)
        self.outputs = outputs

    @property
    def control_inputs(self) -> list[Operation]:
        """Empty, since effects always happen in program order."""
        return []

    def values(self) -> tuple[Tensor, ...]:
        """Returns the outputs."""
        return tuple(self.outputs)

    def get_attr(self, name: str) -> Any:
        """Returns the value of an attribute. Raises ValueError if it has none of that name."""
        if name not in self._attrs:
            raise ValueError(f"get_attr: operation {self.name!r} has no attribute {name!r}, only {list(self._attrs)}")
        return self._attrs[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operation) and self.outputs is other.outputs

    def __hash__(self) -> int:
        return id(self.outputs)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"


class Graph(_core.Graph):
    """A record of ops. Inside `with graph.as_default():` they are added to it instead of being run."""

    building_function = False
    capture_by_value = False
    seed: int | None = None
    _id: int

    def __init__(self) -> None:
        self._collections: dict[Any, list[Any]] = {}
        self._device_function_stack: list[Any] = []
        self._is_finalized = False
        self._depth = 0
        self._forget_notes()

    def _forget_notes(self) -> None:
        _graphs_by_id[self._id] = self
        self._node_names: dict[int, tuple[str, str | bool | None]] = {}  # By position: the scope, and the name.
        self._sources: list[tuple[int, int, str]] = []  # Of arguments and constants: the next position, id and name.
        self._literals: set[int] = set()  # The ids of the captures that were made while tracing, from Python values.
        self._new_objects: list[Tensor] = []  # Python's objects for the tensors that ops have taken and given.
        self._objects: dict[int, Tensor] = {}  # Those of them that have been sorted by id.
        self._scope_names = UniqueNames()
        self._index: OperationIndex | None = None

    def __enter__(self: _Self) -> _Self:
        if _core.current_graph() is not self:
            super().__enter__()
            _NO_SCOPE.__enter__()
        self._depth += 1
        return self

    def __exit__(self, *exception: object) -> None:
        if self._depth <= 1:
            try:
                self._literal_ids()
            finally:
                super().__exit__(*exception)
                self._depth = 0
                _NO_SCOPE.__exit__()
        else:
            self._depth -= 1

    def as_default(self: _Self) -> _Self:
        """Returns a context in which ops are added to this graph."""
        return self

    def _literal_ids(self) -> set[int]:
        self._literals.update(_core.literal_captures(self._id))
        return self._literals

    def _check_addition(self, name: Any) -> str:
        """Checks that something of this name can be added, and returns the prefix that it gets."""
        if self._is_finalized:
            raise OpBuilderUsedError(None, None, "nothing can be added to a graph after finalize()")
        prefix = _name_scope.current_prefix()
        if name:
            _check_name(name, prefix)
        return prefix

    def _before_op(self, position: int, name: str | bool | None) -> bool:
        """Called by the core, with False for an operator's name. The result is whether variables are read at once."""
        self._node_names[position] = self._check_addition(name), name
        return self.capture_by_value

    def _unique_scope(self, prefix: str, name: str) -> str:
        _check_name(name, prefix)
        return self._scope_names.take(prefix + name)

    def _add_placeholder(self, dtype: Any, dims: Any, name: str | None) -> Tensor:
        tensor = self.add_input(dtype, dims)
        self._new_objects.append(tensor)
        self._sources.append((_core.trace_position(), tensor._id, name or "Placeholder"))
        return tensor

    def _capture(self, outer: Tensor) -> Tensor:
        inner = super().capture(outer)
        self._new_objects += outer, inner
        return inner

    def _object_for(self, tensor: Tensor) -> Tensor:
        """The one object that stands for a tensor. From now on, one of this graph's keeps the graph alive."""
        for each in self._new_objects:
            self._objects.setdefault(each._id, each)
        self._new_objects.clear()
        known = self._objects.setdefault(tensor._id, tensor)
        if known._id != tensor._id:  # `set_shape` has moved it on to another tensor.
            known = self._objects[tensor._id] = tensor
        if known._graph_id == self._id:
            vars(known)["_graph"] = self
        return known

    def _add_constant(self, value: Tensor, name: str | None) -> Tensor:
        """The symbolic tensor for an eager one, under a name of its own."""
        prefix, inner = self._check_addition(name), self._capture(value)
        self._sources.append((_core.trace_position(), inner._id, prefix + (name or "Const")))
        return inner

    @property
    def arguments(self) -> list[Tensor]:
        """The placeholders that a run is given values for."""
        return super().inputs

    @property
    def all_captures(self) -> list[tuple[Tensor, Tensor]]:
        """The outer and the inner tensor of each capture, those of constants included."""
        return super().captures

    def _operations(self) -> OperationIndex:
        if self._index is None:
            from tfcompat._operations import OperationIndex

            new = OperationIndex()
            self._index = self._index or new  # Another thread may have been quicker.
        self._index.catch_up(self)
        return self._index

    def get_operations(self) -> list[Operation]:
        """Returns the operations in the order in which they were made."""
        return list(self._operations().by_name.values())

    def get_operation_by_name(self, name: str) -> Operation:
        """Returns the operation of that name. Raises KeyError if there is none."""
        if not isinstance(name, str):
            raise TypeError(f"get_operation_by_name: name must be a string, not {name!r}")
        if ":" in name:
            raise ValueError(f"get_operation_by_name: {name!r} is the name of a tensor")
        operation = self._operations().by_name.get(name)
        if operation is None:
            raise KeyError(f"the graph has no operation named {name!r}")
        return operation

    def get_tensor_by_name(self, name: str) -> Tensor:
        """Returns the tensor called "operation:index". Raises KeyError if there is none."""
        if not isinstance(name, str):
            raise TypeError(f"get_tensor_by_name: name must be a string, not {name!r}")
        operation, colon, index = name.rpartition(":")
        if not colon or not index.isdecimal():
            raise ValueError(f"get_tensor_by_name: {name!r} does not have the form 'operation:index'")
        outputs = self.get_operation_by_name(operation).outputs
        if int(index) >= len(outputs):
            raise KeyError(f"operation {operation!r} has {len(outputs)} outputs, so there is no {name!r}")
        return outputs[int(index)]

    def finalize(self) -> None:
        """Makes adding an op an error."""
        self._is_finalized = True

    @property
    def finalized(self) -> bool:
        """Whether `finalize` has been called."""
        return self._is_finalized

    @contextmanager
    def device(self, device_name_or_function: Any) -> Iterator[None]:
        """Returns a context that notes a device, or a function that picks one. All work runs on the CPU."""
        self._device_function_stack.append(device_name_or_function)
        try:
            yield
        finally:
            self._device_function_stack.pop()

    def name_scope(self, name: str | None) -> _name_scope.name_scope:
        """Returns a context that prefixes the names of ops."""
        return _name_scope.name_scope(name or "")

    @property
    def collections(self) -> list[Any]:
        """The keys of the collections."""
        return list(self._collections)

    def add_to_collection(self, name: Any, value: Any) -> None:
        """Appends a value to the list that the graph keeps under a key."""
        self._check_addition(None)
        self.get_collection_ref(name).append(value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        """Returns the list itself, which is made if need be."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """Returns a copy of the list, or those of its values whose names begin with a match for `scope`."""
        values = self._collections.get(name, ())
        return [each for each in values if scope is None or (hasattr(each, "name") and re.match(scope, each.name))]


def as_constant(tensor: Tensor, name: str | None) -> Tensor:
    """While tracing, makes an eager tensor a `Const` operation of the graph."""
    graph = _core.current_graph()
    return graph._add_constant(tensor, name) if isinstance(graph, Graph) and not tensor._is_symbolic else tensor


class LastOperation(Operation):
    """The operation that has just been added. Few callers look at it, so it is found only when they do."""

    def __init__(self, graph: Graph) -> None:
        self._place = graph, _core.trace_position() - 1

    def __getattr__(self, name: str) -> Any:
        graph, position = object.__getattribute__(self, "_place")
        return getattr(graph._operations().by_position[position], name)


def last_operation() -> Operation | None:
    """What a function whose op has no outputs returns: that operation while tracing, and None eagerly."""
    graph = _core.current_graph()
    return LastOperation(graph) if isinstance(graph, Graph) else None
