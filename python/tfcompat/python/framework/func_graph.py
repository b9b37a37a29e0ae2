"""Tracing Python functions into graphs, and taking their arguments and results apart."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tfcompat._core import Tensor
from tfcompat._func_graph import (
    ALLOWLIST_COLLECTIONS,
    FuncGraph,
    UnknownArgument,
    check_mutation,
    convert_structure_to_signature,
    flatten,
    func_graph_from_py_func,
    pack_sequence_as,
)
from tfcompat._graph import graph_of
from tfcompat.python.eager import def_function, function

__all__ = [
    "ALLOWLIST_COLLECTIONS",
    "WHITELIST_COLLECTIONS",
    "FuncGraph",
    "UnknownArgument",
    "check_mutation",
    "convert_structure_to_signature",
    "def_function",
    "device_stack_has_callable",
    "dismantle_func_graph",
    "flatten",
    "func_graph_from_py_func",
    "function",
    "maybe_captured",
    "pack_sequence_as",
]

WHITELIST_COLLECTIONS = ALLOWLIST_COLLECTIONS


def maybe_captured(tensor: Any) -> Any:
    """Returns the outermost value that a placeholder is the capture of, or else `tensor` itself."""
    while isinstance(tensor, Tensor) and isinstance(graph := graph_of(tensor), FuncGraph):
        outer = next((outer for outer, inner in graph.captures if inner._id == tensor._id), None)
        if outer is None or tensor.op.type != "Placeholder":
            break
        tensor = outer
    return tensor


def device_stack_has_callable(device_stack: Iterable[Any]) -> bool:
    """Whether any entry is a function that picks a device, and not a device's name."""
    return any(map(callable, device_stack))


def dismantle_func_graph(func_graph: FuncGraph) -> None:
    """Drops the graph's operations and captures. It must not be used again."""
    func_graph.clear()
    func_graph._forget_notes()
    func_graph.structured_input_signature = func_graph.structured_outputs = None
