"""Tensors to and from objects with the fields of a TensorProto."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfcompat._core import convert
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, ShapeLike, TensorLike


def make_tensor_proto(
    values: TensorLike,
    dtype: DTypeLike | None = None,
    shape: ShapeLike | None = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    """Returns a plain object with the fields of a TensorProto. If `shape` has more elements, the last value repeats.

    With `verify_shape` the values must have that shape; with `allow_broadcast`, its size or a single element.
    """
    from tfcompat.python.eager import _tensor_proto as protos

    if verify_shape and allow_broadcast:
        raise ValueError("make_tensor_proto: verify_shape and allow_broadcast exclude each other")
    if protos.is_proto(values):
        return values
    tensor = convert(values, dtype)
    array = np.asarray(tensor)
    wanted = tensor.shape if shape is None else TensorShape(shape)
    count = wanted.num_elements()
    if (verify_shape and wanted != tensor.shape) or (allow_broadcast and array.size not in (1, count)):
        raise TypeError(f"make_tensor_proto: values of shape {tensor.shape} do not have shape {wanted}")
    if count is None or array.size > count:
        raise ValueError(f"make_tensor_proto: the {array.size} values do not fit shape {wanted}")

    proto: Any = protos.TensorProto()
    proto.dtype = tensor.dtype.as_datatype_enum
    for size in wanted:
        proto.tensor_shape.dim.append(dim := protos.Dim())
        vars(dim)["size"] = size
    field = protos._VALUE_FIELDS.get(tensor.dtype.name, "int_val")
    if array.size == count > 1 and (tensor.dtype.is_floating or tensor.dtype.is_integer):
        proto.tensor_content = array.tobytes()
    else:
        stored = np.uint16 if field == "half_val" else tensor.dtype.real_dtype.as_numpy_dtype
        setattr(proto, field, array.ravel().view(stored).tolist())
    return proto


def make_ndarray(tensor: Any) -> np.ndarray:
    """Returns the array that a TensorProto describes, whether it is protobuf's or from `make_tensor_proto`."""
    from tfcompat.python.eager._tensor_proto import to_tensor

    return np.array(to_tensor(tensor))
