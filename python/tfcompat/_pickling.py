"""How tensors, variables and functions are stored. Pickles name the `load_` functions, which must never change."""

from __future__ import annotations

import sys
from functools import reduce, update_wrapper
from types import FunctionType, MemberDescriptorType
from typing import Any

import numpy as np

from tfcompat._core import Tensor, convert
from tfcompat._dtypes import as_dtype, string


def tensor_state(tensor: Tensor) -> tuple[str, tuple[int, ...], bytes | list[bytes]]:
    """The dtype's name, the shape, and the elements: little-endian bytes, or a list for strings."""
    array = np.asarray(tensor)
    return tensor.dtype.name, array.shape, array.ravel().tolist() if tensor.dtype is string else array.tobytes()


def load_tensor(dtype_name: str, shape: tuple[int, ...], elements: bytes | list[bytes]) -> Tensor:
    """The inverse of `tensor_state`."""
    dtype = as_dtype(dtype_name)
    array = np.frombuffer(elements, dtype.as_numpy_dtype) if isinstance(elements, bytes) else np.array(elements, object)
    return convert(array.reshape(shape), dtype)


def load_variable(cls: Any, value: Tensor, shape: tuple[int | None, ...] | None, options: dict[str, Any]) -> Any:
    """A variable of class `cls`, whose own constructor is not called. `options` go to that of `Variable`."""
    from tfcompat._tensor_shape import TensorShape
    from tfcompat._variables import Variable

    variable = cls.__new__(cls)
    Variable.__init__(variable, value, shape=TensorShape(shape), **options)
    return variable


def variable_attributes(variable: Any, base: type) -> Any:
    """What a variable holds beyond that which the class `base` gives it, in the form of `__getstate__`."""
    cls: Any = type(variable)
    if getattr(cls, "__getstate__", None) is not getattr(base, "__getstate__", None):
        return variable.__getstate__()
    members = [item for each in cls.__mro__ if each not in base.__mro__ for item in vars(each).items()]
    names = [name for name, member in members if type(member) is MemberDescriptorType and hasattr(variable, name)]
    return (vars(variable), {name: getattr(variable, name) for name in names}) if names else vars(variable) or None


def look_up(module: str, qualified_name: str) -> Any:
    """What a module that is loaded has under a dotted name, or None."""
    return reduce(lambda at, part: getattr(at, part, None), qualified_name.split("."), sys.modules.get(module))


def twin_of(function: Any) -> Any:
    """For a function of the main script, a copy for its `tf.function` to keep as `_twin`.

    pickle stores the copy by that name. cloudpickle stores it by value, for processes that run another script.
    """
    if type(function) is not FunctionType or function.__module__ != "__main__":
        return None
    twin = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    update_wrapper(twin, function)
    twin.__kwdefaults__ = function.__kwdefaults__
    twin.__dict__ = vars(function)  # Without the `__wrapped__` that it was just given, which cannot be stored by name.
    twin.__qualname__ += "._twin"
    return twin


def load_function(twin: Any, *options: Any) -> Any:
    """The `tf.function` that keeps `twin` or, if that came by value, a new one."""
    from tfcompat._function import Function

    name = twin.__qualname__.removesuffix("._twin")
    keeper = look_up("__main__", name)
    if getattr(keeper, "_twin", None) is twin:
        return keeper
    twin.__qualname__ = name
    return Function(twin, *options)
