"""The members of `Tensor` that are not worth writing in C, and those that variables share with it."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from tfcompat import _pickling
from tfcompat._core import Tensor, narrow_shape, ops, to_dlpack
from tfcompat._graph import Graph, Operation, graph_of
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import ShapeLike
from tfcompat.errors import ShapeMismatchError

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"
_DLPACK_CPU = (1, 0)

_Members = TypeVar("_Members", bound=type)


class Reference:
    """A hashable stand-in for a tensor or a variable, which compares by identity."""

    __slots__ = ("_wrapped",)

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def deref(self) -> Any:
        """Returns the tensor or variable."""
        return self._wrapped

    def __hash__(self) -> int:
        return id(self._wrapped)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self._wrapped is other._wrapped

    def __reduce__(self) -> tuple[Any, ...]:
        return Reference, (self._wrapped,)

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._wrapped!r}>"


def value_text(tensor: Tensor, as_repr: bool) -> str:
    """The elements as NumPy prints them, starting on a new line if they take several."""
    if tensor.dtype.name in ("resource", "variant"):
        return f"<{tensor.dtype.name}>"
    value = tensor.numpy() if tensor.ndim == 0 else np.asarray(tensor)
    text = repr(value) if as_repr and not isinstance(value, np.generic) else str(value)
    return f"\n{text}" if "\n" in text else text


class OperandMembers:
    """What tensors and variables have in common."""

    __slots__ = ()
    __array_priority__ = 100  # `array + tensor` is then the tensor's to compute.

    @property
    def device(self) -> str:
        """The name of the CPU, where all values are."""
        return CPU

    def get_shape(self: Any) -> TensorShape:
        """Returns `shape`."""
        return self.shape

    def ref(self) -> Reference:
        """Returns a hashable reference, for use as a key."""
        return Reference(self)

    experimental_ref = ref

    def __complex__(self: Any) -> complex:
        return complex(self.numpy())

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU


def add_to_tensor(members: _Members) -> _Members:
    """Gives `Tensor` the members of a class."""
    for name, member in vars(members).items():
        if name not in ("__module__", "__doc__", "__dict__", "__weakref__", "__slots__", "__firstlineno__"):
            setattr(Tensor, name, member)
    return members


add_to_tensor(OperandMembers)


@add_to_tensor
class _TensorMembers:
    def set_shape(self: Any, shape: ShapeLike) -> None:
        """Checks that the tensor fits `shape`. A symbolic one takes on what that adds, and is checked when run."""
        if not self.shape.is_compatible_with(shape):
            message = f"set_shape: a tensor of shape {self.shape} does not fit shape {TensorShape(shape)}"
            raise ShapeMismatchError(None, None, message)
        if not self.shape.is_subtype_of(TensorShape(shape)):
            narrow_shape(self, TensorShape(shape)._dims)

    @property
    def graph(self: Any) -> Graph:
        """The graph of a symbolic tensor."""
        graph = graph_of(self)
        if graph is None:
            raise AttributeError("only a symbolic tensor has a graph, an op and a name, while its graph exists")
        return graph

    @property
    def op(self: Any) -> Operation:
        """The operation that makes a symbolic tensor."""
        return self.graph._operations().producers[self._id][0]

    @property
    def value_index(self: Any) -> int:
        """The position of a symbolic tensor among the outputs of its operation."""
        return self.graph._operations().producers[self._id][1]

    @property
    def name(self: Any) -> str:
        """The name of a symbolic tensor: that of its operation, a colon and `value_index`."""
        return f"{self.op.name}:{self.value_index}"

    def consumers(self: Any) -> list[Operation]:
        """Returns the operations that read a symbolic tensor, once for each use."""
        return [op for op in self.graph.get_operations() for each in op.inputs if each._id == self._id]

    def __repr__(self: Any) -> str:
        if self._is_symbolic:
            return f"<tf.Tensor '{getattr(self, 'name', '')}' shape={self.shape} dtype={self.dtype.name}>"
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={value_text(self, as_repr=True)}>"

    def __str__(self: Any) -> str:
        if self._is_symbolic:
            shape = f", shape={self.shape}" if self.shape else ""
            return f'Tensor("{getattr(self, "name", "")}"{shape}, dtype={self.dtype.name})'
        return f"tf.Tensor({value_text(self, as_repr=False)}, shape={self.shape}, dtype={self.dtype.name})"

    def __format__(self: Any, spec: str) -> str:
        return format(str(self) if self._is_symbolic else self.numpy(), spec)

    def __round__(self: Any, ndigits: int = 0) -> Tensor:
        if ndigits == 0 or (ndigits > 0 and self.dtype.is_integer):
            return ops.Round(self)
        wide = ops.Cast(self, "float64")
        scaled = wide * 10.0**ndigits
        return ops.Cast(ops.SelectV2(ops.IsFinite(scaled), ops.Round(scaled) / 10.0**ndigits, wide), self.dtype)

    def __copy__(self) -> Any:
        return self

    def __reduce__(self: Any) -> tuple[Any, ...]:
        # A slice of a variable can assign to that, but its copy is a plain tensor.
        attributes = {name: value for name, value in vars(self).items() if name != "assign"}
        return _pickling.load_tensor, _pickling.tensor_state(self), attributes or None

    def __dlpack__(
        self: Any,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None or dl_device not in (None, _DLPACK_CPU):
            raise BufferError(f"tensors are on the CPU, not on device {dl_device} with stream {stream}")
        # Not every consumer honours the read-only flag, so memory is shared only on request.
        return to_dlpack(self, max_version is not None and max_version[0] >= 1, copy is False)
