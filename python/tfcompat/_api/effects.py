"""Ops that are there for their effects. In a graph these always run, and in program order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tfcompat import _core, _dtypes, nest
from tfcompat._core import Tensor, ops
from tfcompat._graph import Operation, last_operation
from tfcompat._typing import TensorLike


def no_op(name: str | None = None) -> Operation | None:
    """Does nothing."""
    ops.NoOp(name)
    return last_operation()


def group(*inputs: Any, **kwargs: Any) -> Operation | None:
    """Returns an operation that follows all of `inputs`. The only keyword is `name`."""
    name = kwargs.pop("name", None)
    if kwargs:
        raise ValueError(f"group: unknown keyword arguments {list(kwargs)}")
    if _core.executing_eagerly():
        return None
    for each in nest.flatten(inputs, expand_composites=True):
        if each is not None and not isinstance(each, (Tensor, _core.Variable, Operation)):
            raise TypeError(f"group: inputs must be tensors, variables or operations, not {each!r}")
    return no_op(name or "group_deps")


def control_dependencies(control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
    """Returns a context whose ops follow `control_inputs`, as all ops do. Eagerly, functions among them are called."""
    if control_inputs is not None and _core.executing_eagerly():
        for each in control_inputs:
            if callable(each):
                each()
    return nullcontext()


def Assert(
    condition: TensorLike, data: Sequence[TensorLike], summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError, showing `summarize` elements of each of `data`, unless all of `condition` holds."""
    condition = _core.convert(condition)
    if condition._dims == () and _core.executing_eagerly() and condition:
        return None
    if condition.dtype is not _dtypes.bool:
        condition = ops.Cast(condition, _dtypes.bool)
    ops.Assert(condition, data, summarize, name)
    return last_operation()


def print(*inputs: Any, **kwargs: Any) -> Operation | None:
    """Prints its inputs, with the values that the tensors among them have when the op runs.

    The keywords are `output_stream` (`sys.stderr` by default, another open file or "file://path"), `sep`, `end`, `name`
    and `summarize`, the number of entries shown at each end of an axis: 3 by default, or -1 for all.
    """
    from tfcompat._printing import print_values

    print_values(inputs, **kwargs)
    return last_operation()
