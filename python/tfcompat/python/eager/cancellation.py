"""Refusing work once it has been called off."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfcompat._core import call_cancelable
from tfcompat.errors import CancelledError


class CancellationManager:
    """A switch that any thread may throw, once. A running graph stops, and a single op runs to its end."""

    def __init__(self) -> None:
        self._flag = bytearray(1)  # Running graphs read it.

    @property
    def is_cancelled(self) -> bool:
        """Whether `start_cancel` has been called."""
        return bool(self._flag[0])

    def start_cancel(self) -> None:
        """Cancels all work that is tied to this manager."""
        self._flag[0] = 1

    def get_cancelable_function(self, concrete_function: Callable[..., Any]) -> Callable[..., Any]:
        """Returns a function that calls `concrete_function`, or raises CancelledError once cancelled."""

        def _cancelable(*args: Any, **kwargs: Any) -> Any:
            self._raise_if_cancelled(getattr(concrete_function, "__name__", "the function"))
            return call_cancelable(self._flag, concrete_function, args, kwargs)

        return _cancelable

    def _raise_if_cancelled(self, work: str) -> None:
        if self.is_cancelled:
            raise CancelledError(None, None, f"{work} was cancelled before it began")
