"""Graphs as text: a line for each node, and how long each takes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfcompat import _core
from tfcompat._core import Tensor
from tfcompat._dtypes import DType
from tfcompat._func_graph import FuncGraph
from tfcompat._op_schemas import find_schema

_MAX_SHOWN_ELEMENTS = 8


def _type_text(tensor: Tensor) -> str:
    sizes = "..." if tensor._dims is None else ", ".join("?" if size is None else str(size) for size in tensor._dims)
    return f"{tensor.dtype.name}[{sizes}]"


def _graphs_in(value: Any) -> list[_core.Graph]:
    return [each for each in value if isinstance(each, _core.Graph)] if isinstance(value, list) else []


class _Writer:
    """Numbers the tensors of a graph and of those inside it, in the order in which they appear."""

    def __init__(self, graph: FuncGraph) -> None:
        self._numbers = itertools.count()
        self._names = {variable._handle_object._id: f"<{variable.name}>" for variable in graph.variables}

    def _declare(self, tensor: Tensor, name: str | None = None) -> str:
        self._names[tensor._id] = name or f"%{next(self._numbers)}"
        return f"{self._names[tensor._id]}: {_type_text(tensor)}"

    def _use(self, tensor: Tensor | None) -> str:
        if tensor is None or tensor._id in self._names:
            return "None" if tensor is None else self._names[tensor._id]
        is_small = not tensor._is_symbolic and (tensor.shape.num_elements() or 0) <= _MAX_SHOWN_ELEMENTS
        if is_small and tensor.dtype.name not in ("resource", "variant"):
            return " ".join(str(tensor.numpy()).split())
        return f"<{_type_text(tensor)}>"

    def _attribute(self, value: Any) -> str:
        if isinstance(value, Tensor):
            return self._use(value)
        return value.name if isinstance(value, DType) else repr(value)

    def header(self, graph: _core.Graph, names: Sequence[str] = ()) -> str:
        """The arguments. Captures are shown where they are used, as the values or names that they have outside."""
        for outer, inner in _core.Graph.captures.__get__(graph):
            self._names[inner._id] = self._use(outer)
        inputs = _core.Graph.inputs.__get__(graph)
        return f"({', '.join(itertools.starmap(self._declare, itertools.zip_longest(inputs, names)))}):"

    def node(self, op_type: str, inputs: list[Tensor], values: Sequence[Any], outputs: list[Tensor]) -> Iterator[str]:
        """The line of a node, followed by those of the graphs that it holds."""
        arguments = list(map(self._use, inputs))
        for attribute, value in zip(find_schema(op_type).attributes, values, strict=True):
            if attribute.kind != "object" and value is not None and value != attribute.default:
                arguments.append(f"{attribute.name}={self._attribute(value)}")
        results = ", ".join(map(self._declare, outputs))
        yield f"{results}{' = ' if results else ''}{op_type}({', '.join(arguments)})"
        for graph in itertools.chain.from_iterable(map(_graphs_in, values)):
            yield from (f"    {line}" for line in self.graph(graph, "graph"))

    def graph(self, graph: _core.Graph, title: str, names: Sequence[str] = ()) -> Iterator[str]:
        """All lines of a graph."""
        yield title + self.header(graph, names)
        for node in graph.nodes():
            yield from (f"    {line}" for line in self.node(*node))
        yield f"    return {', '.join(map(self._use, graph.outputs))}".rstrip()


def _argument_names(graph: FuncGraph) -> list[str]:
    return [argument.op.name for argument in graph.arguments]


def listing(graph: FuncGraph, is_optimized: bool) -> str:
    """The text of the graph, before or after the passes."""
    shown = graph.optimized() if is_optimized else graph
    return "\n".join(_Writer(graph).graph(shown, graph.name, _argument_names(graph)))


class Step(NamedTuple):
    """The line of a node in the listing after the passes, and the time that it took."""

    node: str
    seconds: float


class Profile(list[Step]):
    """The steps of one run, in order."""

    def __str__(self) -> str:
        total = sum(step.seconds for step in self)
        rows = [f"{step.seconds * 1e6:10.1f} us {step.seconds / (total or 1):4.0%}  {step.node}" for step in self]
        return "\n".join([*rows, f"{total * 1e6:10.1f} us in all"])


def profile(graph: FuncGraph, arguments: list[Tensor]) -> Profile:
    """Runs the graph once."""
    seconds, optimized, writer = graph.profile(arguments), graph.optimized(), _Writer(graph)
    writer.header(optimized, _argument_names(graph))
    lines = [list(writer.node(*node))[0] for node in optimized.nodes()]  # noqa: RUF015 - inner graphs take numbers too.
    return Profile(itertools.starmap(Step, zip(lines, seconds, strict=True)))
