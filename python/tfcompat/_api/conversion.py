"""Making tensors from other values."""

from __future__ import annotations

from typing import Any

from tfcompat import _core, nest
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, ops
from tfcompat._direct import direct_for
from tfcompat._graph import as_constant
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, ShapeLike, TensorLike


def constant(
    value: TensorLike, dtype: DTypeLike | None = None, shape: ShapeLike | None = None, name: str | None = "Const"
) -> Tensor:
    """Returns a tensor with a copy of `value`. Given `shape`, the elements are reshaped to it, or one fills it."""
    tensor = _core.constant(value, dtype)
    if not _core.executing_eagerly():
        tensor = as_constant(tensor, name)
    if shape is None:
        return tensor
    wanted, count = TensorShape(shape), tensor.shape.num_elements()
    if count == wanted.num_elements():
        return ops.Reshape(tensor, wanted, name)
    if count != 1:
        raise TypeError(f"constant: the {count} elements of shape {tensor.shape} do not fit shape {wanted}")
    return ops.Fill(wanted, ops.Reshape(tensor, ()), name)


def convert_to_tensor(
    value: TensorLike, dtype: DTypeLike | None = None, dtype_hint: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """Returns `value` as a tensor: of `dtype` if that is given, else of `dtype_hint` if it can be."""
    return convert(value, dtype, dtype_hint)


@direct_for("Identity", "input", "name", first_is=(Tensor,))
def identity(input: Any, name: str | None = None) -> Any:
    """Returns a new tensor with the same value."""
    if type(input) is not Tensor and isinstance(input, CompositeTensor):
        return nest.map_structure(ops.Identity, input, expand_composites=True)
    return ops.Identity(input, name)


def ensure_shape(x: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """Returns `x`, which must fit `shape`. While tracing, the result's static shape is narrowed to it."""
    return ops.EnsureShape(x, TensorShape(shape), name)


def is_tensor(x: object) -> bool:
    """Whether `x` is a tensor, a variable or a value made of tensors."""
    return isinstance(x, (Tensor, _core.Variable, CompositeTensor))


def executing_eagerly() -> bool:
    """Whether ops run at once, and are not being traced."""
    return _core.executing_eagerly()
