"""The stored form of tensors and variables. Pickles name the `load_` functions, so these must never change."""

from __future__ import annotations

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
