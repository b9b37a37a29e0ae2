"""Turning Python functions into graphs, and stepping out of a trace."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tfcompat import _core


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_implements: Any = None,
    experimental_autograph_options: Any = None,
    experimental_attributes: Any = None,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_follow_type_hints: bool | None = None,
) -> Any:
    """Returns a function that traces `func` into a graph and runs that, or without `func` a decorator that does.

    It is traced again for other Python values, dtypes or shapes. `input_signature` fixes the specs of the first
    arguments instead, and `reduce_retracing` leaves open the sizes that have been seen to vary. `autograph` turns
    Python's control flow on tensors into graph nodes. Every graph is optimised, whatever `jit_compile` says.
    """
    from tfcompat._function import Function

    def _decorate(func: Callable[..., Any]) -> Function:
        return Function(func, None, input_signature, autograph, bool(reduce_retracing or experimental_relax_shapes))

    return _decorate if func is None else _decorate(func)


@contextmanager
def init_scope() -> Iterator[None]:
    """Returns a context in which ops run at once, even while tracing, and no tape sees them."""
    with _core.Untraced(), _core.Unrecorded():
        yield


def inside_function() -> bool:
    """Whether a function is being traced."""
    return not _core.executing_eagerly() and getattr(_core.current_graph(), "building_function", True)


def is_symbolic_tensor(tensor: Any) -> bool:
    """Whether it is a tensor of a graph."""
    return isinstance(tensor, _core.Tensor) and tensor._is_symbolic
