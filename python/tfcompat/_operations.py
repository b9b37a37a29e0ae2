"""Turning a graph's nodes, and the notes taken while it was traced, into named operations."""

from __future__ import annotations

from typing import Any

from tfcompat._core import Tensor
from tfcompat._graph import Graph, Operation, UniqueNames
from tfcompat._op_schemas import find_schema
from tfcompat._turns import turn_at

_MAX_CONST_CAPTURE = 128

# TensorFlow's names for the ops that are not named after their type, and for those that an operator made.
_DEFAULT_NAMES = {"AddV2": "Add", "BatchMatMulV2": "MatMul", "ConcatV2": "concat", "StridedSlice": "strided_slice"}
_OPERATOR_NAMES = _DEFAULT_NAMES | {
    "AddV2": "add",
    "BatchMatMulV2": "matmul",
    "FloorDiv": "floordiv",
    "FloorMod": "mod",
    "Mul": "mul",
    "Pow": "pow",
    "Sub": "sub",
    "TrueDiv": "truediv",
}


def is_const_capture(outer: Tensor) -> bool:
    """Whether the operation for a captured tensor is a `Const`, and not a `Placeholder`."""
    is_plain = not outer._is_symbolic and outer.dtype.name not in ("string", "resource", "variant")
    return is_plain and (outer.shape.num_elements() or 0) <= _MAX_CONST_CAPTURE


def _reported_type(op_type: str, inputs: list[Tensor]) -> str:
    """The op that TensorFlow would have picked, where one of ours does the work of several."""
    if op_type == "BatchMatMulV2" and all(each.ndim == 2 for each in inputs):
        return "MatMul"
    return "RealDiv" if op_type == "TrueDiv" else op_type


class OperationIndex:
    """The operations of one graph, so far."""

    def __init__(self) -> None:
        self.by_name: dict[str, Operation] = {}
        self.by_position: list[Operation] = []  # Only those that are nodes.
        self.producers: dict[int, tuple[Operation, int]] = {}  # By tensor id, with the output's index.
        self._names = UniqueNames()
        self._n_sources = 0
        self._outer: dict[int, Tensor] = {}  # Of each capture, by the inner tensor's id.
        self._sources: dict[int, Tensor] = {}  # The arguments and the captures, by id.

    def catch_up(self, graph: Graph) -> None:
        """Adds what has been traced since the last call."""
        with turn_at(self):
            self._add_new_nodes(graph)

    def _add_new_nodes(self, graph: Graph) -> None:
        captures = graph.all_captures
        self._outer = {inner._id: outer for outer, inner in captures}
        self._sources = {each._id: each for each in (*graph.arguments, *(inner for _, inner in captures))}
        literals = graph._literal_ids()
        for op_type, inputs, values, outputs in graph.nodes(len(self.by_position)):
            position = len(self.by_position)
            self._add_named_sources(graph, literals, position)
            prefix, given = graph._node_names.get(position, ("", None))
            name = str(given or (_OPERATOR_NAMES if given is False else _DEFAULT_NAMES).get(op_type, op_type))
            name = name[:-1] if name.endswith("/") else self._names.take(prefix + name)
            schema = find_schema(op_type)
            for index, tensor in enumerate(inputs):
                role = schema.inputs[min(index, len(schema.inputs) - 1)].name
                self._add_source(graph, literals, tensor, f"{name}/{role}" if tensor._id in self._outer else None)
            attrs = schema.named_attributes(inputs, values)
            self.by_position.append(self._add(graph, _reported_type(op_type, inputs), name, inputs, attrs, outputs))
        self._add_named_sources(graph, literals, len(self.by_position))
        for tensor in self._sources.values():
            self._add_source(graph, literals, tensor, None)

    def _add(
        self, graph: Graph, op_type: str, name: str, inputs: list[Tensor], attrs: dict[str, Any], outputs: list[Tensor]
    ) -> Operation:
        name = self._names.take(name) if name in self.by_name else name
        inputs, outputs = list(map(graph._object_for, inputs)), list(map(graph._object_for, outputs))
        operation = self.by_name[name] = Operation(graph, op_type, name, inputs, attrs, outputs)
        for index, tensor in enumerate(outputs):
            self.producers[tensor._id] = operation, index
        return operation

    def _add_named_sources(self, graph: Graph, literals: set[int], position: int) -> None:
        while self._n_sources < len(graph._sources) and graph._sources[self._n_sources][0] <= position:
            _, tensor_id, name = graph._sources[self._n_sources]
            self._add_source(graph, literals, self._sources[tensor_id], name)
            self._n_sources += 1

    def _add_source(self, graph: Graph, literals: set[int], tensor: Tensor, name: str | None) -> None:
        """Adds the operation for an argument or a capture, unless the tensor has one."""
        if tensor._id in self.producers:
            return
        outer = self._outer.get(tensor._id)
        is_const = outer is not None and (tensor._id in literals or is_const_capture(outer))
        op_type, attrs = ("Const", {"value": outer}) if is_const else ("Placeholder", {"shape": tensor.shape})
        self._add(graph, op_type, self._names.take(name or op_type), [], attrs | {"dtype": tensor.dtype}, [tensor])
