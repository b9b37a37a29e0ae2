"""The first value of a variable that is made while tracing, which has to be computed at once."""

from __future__ import annotations

from _thread import _local
from collections.abc import Callable

from tfcompat import _core
from tfcompat._core import Tensor
from tfcompat._graph import graph_of


class _ThreadState(_local):
    on_new_variable: Callable[[], None] | None = None  # Of the innermost `tf.function` being traced.


thread_state = _ThreadState()


def _lift(tensor: Tensor) -> Tensor:
    """Computes a symbolic tensor now, from the arguments of the calls being traced. ValueError if it cannot be."""
    if not tensor._is_symbolic:
        return tensor
    graph = graph_of(tensor)
    if graph is None:
        raise ValueError("its graph is not being traced")
    values = getattr(graph, "_first_values", {})
    # The scratch graph finds out which tensors of the enclosing graphs are needed.
    with _core.Graph() as scratch:
        arguments = [values[each._id] if each._id in values else _input_like(scratch, each) for each in graph.arguments]
        scratch.set_outputs(graph.evaluate([tensor], arguments))
    captures = [_lift(outer) for outer, _ in scratch.captures]
    with _core.Untraced(), _core.Unrecorded():
        if not scratch.inputs:
            return scratch.inline([], captures)[0]
        # Some arguments have no value. The passes may find that only their shapes matter.
        with _core.Graph() as closed:
            closed.set_outputs(scratch.inline([_input_like(closed, each) for each in scratch.inputs], captures))
        optimized = closed.optimized()
        return optimized.evaluate(optimized.outputs, [None] * len(scratch.inputs))[0]


def _input_like(graph: _core.Graph, tensor: Tensor) -> Tensor:
    return graph.add_input(tensor.dtype, tensor._dims)


def initial_value_of_new_variable(value: Tensor) -> Tensor:
    """Tells the function being traced of a new variable, and returns its first value as an eager tensor."""
    if thread_state.on_new_variable:
        thread_state.on_new_variable()
    try:
        return _lift(value)
    except ValueError as error:
        raise ValueError("Variable: the initial value depends on tensors that have no value yet") from error
