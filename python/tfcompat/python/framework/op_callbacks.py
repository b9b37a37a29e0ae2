"""Functions that are called after each op of a thread, as `fn(op_type, inputs, attrs, outputs, op_name)`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._core import Tensor, set_op_observer
from tfcompat._op_schemas import find_schema
from tfcompat.python.eager.context import context


def _observe(
    op_name: str, inputs: Sequence[Tensor], attr_values: Sequence[Any], outputs: list[Tensor], name: str | None
) -> None:
    attrs = find_schema(op_name).flat_attributes(inputs, attr_values)
    context()._call_op_callbacks(op_name, inputs, attrs, outputs, name)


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
