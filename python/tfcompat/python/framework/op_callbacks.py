"""Functions that are called after each op of a thread, as `fn(op_type, inputs, attrs, outputs, op_name)`.

While tracing they get `op_name` and `graph` by keyword, and may return tensors to use in the place of the outputs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._core import Tensor, current_graph, executing_eagerly, set_op_observer
from tfcompat._graph import last_operation
from tfcompat._op_schemas import find_schema
from tfcompat.python.eager.context import context


def _observe(
    op_name: str, inputs: Sequence[Tensor], attr_values: Sequence[Any], outputs: list[Tensor], name: str | None
) -> list[Tensor] | None:
    attrs = find_schema(op_name).flat_attributes(inputs, attr_values)
    if executing_eagerly():
        context()._call_op_callbacks(op_name, inputs, attrs, outputs, name)
        return None
    if outputs and not outputs[0]._is_symbolic:  # A variable that was captured by value.
        return None
    name = getattr(last_operation(), "name", name)
    for callback in tuple(context().op_callbacks):
        returned = callback(op_name, tuple(inputs), attrs, outputs, op_name=name, graph=current_graph())
        if returned is not None and len(returned) != len(outputs):
            raise ValueError(
                f"an op callback returned {len(returned)} tensors for the {len(outputs)} outputs of {name}"
            )
        outputs = outputs if returned is None else list(returned)
    return outputs


def add_op_callback(callback_fn: Callable[..., Any]) -> None:
    """Adds a callback after this thread's others, unless it is already among them."""
    if not callable(callback_fn):
        raise ValueError(f"add_op_callback: callback_fn must be callable, not {callback_fn!r}")
    callbacks = context().op_callbacks
    if callback_fn not in callbacks:
        callbacks.append(callback_fn)
    set_op_observer(_observe)


def remove_op_callback(op_callback: Callable[..., Any]) -> None:
    """Removes one of this thread's callbacks. Raises KeyError if it is not among them."""
    callbacks = context().op_callbacks
    if op_callback not in callbacks:
        raise KeyError(f"remove_op_callback: {op_callback!r} is not one of this thread's callbacks")
    callbacks.remove(op_callback)
    if not callbacks:
        set_op_observer(None)


def clear_op_callbacks() -> None:
    """Removes all of this thread's callbacks."""
    context().op_callbacks.clear()
    set_op_observer(None)
