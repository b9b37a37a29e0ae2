"""The state that eager ops run in."""

from __future__ import annotations

from _thread import _local
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat import executing_eagerly
from tfcompat._core import Tensor
from tfcompat._device import current_device_name

__all__ = ["Context", "context", "executing_eagerly"]


class Context(_local):
    """The calling thread's device, mode and op callbacks."""

    def __init__(self) -> None:
        self._op_callbacks: list[Callable[..., Any]] = []
        self._in_callback = False

    @property
    def device_name(self) -> str:
        """The device that `device` blocks select, or "" outside them."""
        return current_device_name()

    @property
    def op_callbacks(self) -> list[Callable[..., Any]]:
        """The callbacks, which `python.framework.op_callbacks` adds and removes."""
        return self._op_callbacks

    post_execution_callbacks = op_callbacks

    def executing_eagerly(self) -> bool:
        """Whether ops run at once, and are not being traced."""
        return executing_eagerly()

    def _call_op_callbacks(
        self, op_name: str | bytes, inputs: Sequence[Tensor], attrs: Any, outputs: list[Tensor], name: str | None
    ) -> None:
        # The ops that a callback runs are not reported, or it would never finish.
        if self._in_callback:
            return
        self._in_callback = True
        try:
            for callback in tuple(self._op_callbacks):
                callback(op_name, tuple(inputs), attrs, outputs, name)
        finally:
            self._in_callback = False


_CONTEXT = Context()


def context() -> Context:
    """Returns the one context."""
    return _CONTEXT
