"""How functions take ragged tensors, sparse tensors and IndexedSlices, at no cost to dense calls.

Dispatch goes by op. When `ops.Name(...)` is about to convert an input, or an item of a list input, and finds a
composite, it looks `Name` up in that class's `Handlers`. The handler gets the op's arguments unconverted and by
position: inputs, attributes and name, with None for any that were left out. Its result is the op's. Without a handler
the value is converted as usual, by its `__tf_tensor__`. So a function that is one op, or a formula of ops, needs no
code of its own, and nor do a tensor's operators:

    handlers = Handlers(SparseTensor, "tfcompat._sparse.overloads")  # Next to the class.

    @handlers.register("Abs")  # In that module, which is imported when the first op meets a SparseTensor.
    def _abs(x, name):
        return x.with_values(ops.Abs(x.values, name))

A function that calls `convert` itself catches `NotDenseError`, and calls `dispatch` with a name of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


class NotDenseError(ValueError, TypeError):
    """What `__tf_tensor__` raises for a composite that does not stand for a dense tensor."""


class Handlers(dict[str, Any]):
    """What each op does with values of a subclass of CompositeTensor. Looking up an op without a handler gives None."""

    def __init__(self, cls: type[Any], module: str) -> None:
        self._module = module
        cls._handlers = self

    def __missing__(self, name: str) -> Any:
        import_module(self._module)
        return self.setdefault(name, None)

    def register(self, *names: str) -> Callable[[_Handler], _Handler]:
        """A decorator that makes a function the handler of the named ops or functions."""

        def add(handler: _Handler) -> _Handler:
            self.update(dict.fromkeys(names, handler))
            return handler

        return add


def dispatch(name: str, *args: Any) -> Any:
    """Passes `args` to the handler for `name` of the first of them that has one."""
    for value in args:
        handlers = getattr(type(value), "_handlers", None)
        if isinstance(handlers, Handlers) and (handler := handlers[name]):
            return handler(*args)
    raise NotDenseError(f"{name}: only dense tensors will do, not {[type(value).__name__ for value in args]}")
