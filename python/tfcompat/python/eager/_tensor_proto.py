"""Plain objects with the fields of TensorFlow's TensorProto, and the tensors that they describe."""

from __future__ import annotations

from math import prod
from typing import Any, ClassVar

import numpy as np

from tfcompat import _dtypes
from tfcompat._core import Tensor, convert
from tfcompat._dtypes import DType
from tfcompat.python.eager._text_format import Message, boolean, integer, parse_message, real

_ENUM_SPELLINGS = {"float16": "half", "float32": "float", "float64": "double"}
_DTYPE_NUMBERS = {"DT_INVALID": 0} | {
    f"DT_{_ENUM_SPELLINGS.get(dtype.name, dtype.name).upper()}": number for number, dtype in _dtypes.BY_NUMBER.items()
}

# The narrower integers share `int_val`. The 16-bit floats are stored as their bits, and complex numbers as pairs.
_VALUE_FIELDS = {
    "bool": "bool_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "float16": "half_val",
    "bfloat16": "half_val",
    "float32": "float_val",
    "float64": "double_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    "string": "string_val",
}

_int32 = integer(32)


def _dtype_number(token: str) -> int:
    if not token.startswith("DT_"):
        return _int32(token)
    if token not in _DTYPE_NUMBERS:
        raise ValueError(f"there is no dtype {token}")
    return _DTYPE_NUMBERS[token]


def _single_precision(token: str) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(real(token)))


class Dim(Message):
    """One axis."""

    FIELDS: ClassVar = {"size": (integer(64), 0), "name": (str, "")}


class TensorShapeProto(Message):
    """The axes of a tensor."""

    FIELDS: ClassVar = {"dim": (Dim, list), "unknown_rank": (boolean, False)}


class TensorProto(Message):
    """A dtype, a shape, and the elements as raw bytes or in the list that belongs to the dtype."""

    FIELDS: ClassVar = {
        "dtype": (_dtype_number, 0),
        "tensor_shape": (TensorShapeProto, TensorShapeProto),
        "version_number": (_int32, 0),
        "tensor_content": (bytes, b""),
        "half_val": (_int32, list),
        "float_val": (_single_precision, list),
        "double_val": (real, list),
        "int_val": (_int32, list),
        "string_val": (bytes, list),
        "scomplex_val": (_single_precision, list),
        "int64_val": (integer(64), list),
        "bool_val": (boolean, list),
        "dcomplex_val": (real, list),
        "uint32_val": (integer(32, signed=False), list),
        "uint64_val": (integer(64, signed=False), list),
    }


def parse(text: str) -> TensorProto:
    """Reads a TensorProto in protobuf text format. Raises ValueError if it is malformed."""
    return parse_message(TensorProto, text)


def is_proto(value: Any) -> bool:
    """Whether `value` is a TensorProto, either this module's or protobuf's."""
    return type(value).__name__ == "TensorProto"


def _listed_elements(proto: Any, dtype: DType) -> Any:
    field = _VALUE_FIELDS.get(dtype.name, "int_val")
    values = list(getattr(proto, field))
    if field == "half_val":
        return np.array(values, np.uint16).view(dtype.as_numpy_dtype)
    return np.array(values, dtype.real_dtype.as_numpy_dtype).view(dtype.as_numpy_dtype)


def to_tensor(proto: Any) -> Tensor:
    """The tensor that a TensorProto describes. A short list repeats its last element, and an empty one gives zeros."""
    dtype = DType(proto.dtype)
    shape = [dim.size for dim in proto.tensor_shape.dim]
    if proto.tensor_shape.unknown_rank or min(shape, default=0) < 0 or not dtype.is_numpy_compatible:
        raise ValueError(f"a TensorProto of dtype {dtype.name} and shape {shape} describes no constant")
    if proto.tensor_content:
        return convert(np.frombuffer(proto.tensor_content, dtype.as_numpy_dtype).reshape(shape))
    listed = _listed_elements(proto, dtype)
    if len(listed) > prod(shape):
        raise ValueError(f"a TensorProto of shape {shape} cannot hold {len(listed)} elements")
    filler = listed[-1] if len(listed) else b"" if dtype is _dtypes.string else 0
    elements = np.empty(prod(shape), listed.dtype)
    elements[: len(listed)] = listed
    elements[len(listed) :] = filler
    return convert(elements.reshape(shape), dtype)
