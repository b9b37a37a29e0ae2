"""Running a raw op by name, and checking and converting its attributes and inputs.

The attribute `execute` is `execute_with_callbacks` on a thread that has op callbacks, and `quick_execute` otherwise.
`attrs` is None or a flat tuple `(name, value, name, value, ...)`. There is one context, so `ctx` carries no choice.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from numbers import Real
from typing import Any

from tfcompat import _core
from tfcompat._core import Tensor, convert
from tfcompat._dtypes import DType, as_dtype
from tfcompat._op_schemas import Schema, find_schema
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, TensorLike
from tfcompat.errors import InvalidArgumentError, InvalidShapeError, OpError
from tfcompat.python.eager import _tensor_proto
from tfcompat.python.eager.cancellation import CancellationManager
from tfcompat.python.eager.context import Context, context

Attrs = tuple[Any, ...] | None


def __getattr__(name: str) -> Any:
    if name != "execute":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return execute_with_callbacks if context().op_callbacks else quick_execute


def _attribute_values(schema: Schema, attrs: Attrs) -> tuple[Any, ...]:
    values = schema.attribute_values(attrs)
    return tuple(_tensor_proto.to_tensor(value) if _tensor_proto.is_proto(value) else value for value in values)


def _run(schema: Schema, num_outputs: int, inputs: list[Tensor], attrs: Attrs) -> list[Tensor]:
    inputs = schema.all_inputs(inputs, attrs)
    try:
        outputs = _core.execute(schema.name, inputs, _attribute_values(schema, attrs))
    except (TypeError, ValueError, OverflowError) as error:
        if isinstance(error, OpError):
            raise
        raise InvalidArgumentError(None, None, str(error)) from None  # An attribute's value is of the wrong kind.
    if len(outputs) > num_outputs:
        message = f"{schema.name}: there are {len(outputs)} outputs, but num_outputs is {num_outputs}"
        raise InvalidArgumentError(None, None, message)
    return outputs


def quick_execute(
    op_name: str | bytes, num_outputs: int, inputs: list[Tensor], attrs: Attrs, ctx: Context, name: str | None = None
) -> list[Tensor]:
    """Runs an op at once, unseen by tapes and callbacks, and returns its outputs. `name` goes into error messages."""
    if not isinstance(inputs, list):
        raise TypeError(f"quick_execute: inputs must be a list, not {type(inputs).__name__}")
    for value in inputs:
        if not isinstance(value, Tensor) or value._is_symbolic:
            raise TypeError(f"quick_execute: each input must be an eager tensor, not {value!r}")
    try:
        return _run(find_schema(op_name), num_outputs, inputs, attrs)
    except OpError as error:
        if name is None:
            raise
        cls: Any = type(error)
        raise cls(None, None, f"{error.message} [name {name}]") from None


def execute_with_callbacks(
    op_name: str | bytes, num_outputs: int, inputs: list[Tensor], attrs: Attrs, ctx: Context, name: str | None = None
) -> list[Tensor]:
    """`quick_execute`, followed by this thread's op callbacks."""
    outputs = quick_execute(op_name, num_outputs, inputs, attrs, ctx, name)
    context()._call_op_callbacks(op_name, inputs, attrs, outputs, name)
    return outputs


def execute_with_cancellation(
    op_name: str | bytes,
    num_outputs: int,
    inputs: list[Tensor],
    attrs: Attrs,
    ctx: Context,
    cancellation_manager: CancellationManager,
    name: str | None = None,
) -> list[Tensor]:
    """`quick_execute`, but raises CancelledError if the manager has been cancelled."""
    cancellation_manager._raise_if_cancelled(name or find_schema(op_name).name)
    return quick_execute(op_name, num_outputs, inputs, attrs, ctx, name)


_OLD_KEYWORDS = {
    "unused_op_name": "op_name",
    "unused_inputs": "inputs",
    "unused_attrs": "attrs",
    "unused_results": "outputs",
    "unused_name": "name",
}


def _with_old_keywords(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def _renaming(*args: Any, **kwargs: Any) -> None:
        current = {key: value for key, value in kwargs.items() if key not in _OLD_KEYWORDS}
        function(*args, **current, **{new: kwargs[old] for old, new in _OLD_KEYWORDS.items() if old in kwargs})

    return _renaming


@_with_old_keywords
def record_gradient(
    op_name: str | bytes, inputs: Sequence[Tensor], attrs: Attrs, outputs: Sequence[Tensor], name: str | None = None
) -> None:
    """Tells the active tapes about an op that this module ran. TensorFlow 1's `unused_...` keywords also work."""
    schema = find_schema(op_name)
    _core.record_operation(schema.name, list(inputs), _attribute_values(schema, attrs), list(outputs))


def _wrong_kind(v: Any, arg_name: str, expected: str) -> TypeError:
    return TypeError(f"the argument {arg_name!r} must be {expected}, not {v!r}")


def make_bool(v: Any, arg_name: str) -> bool:
    """Returns `v`, which must be a Python bool."""
    if not isinstance(v, bool):
        raise _wrong_kind(v, arg_name, "a bool")
    return v


def make_str(v: Any, arg_name: str) -> bytes:
    """Returns bytes as they are, and a str as UTF-8."""
    if not isinstance(v, (bytes, str)):
        raise _wrong_kind(v, arg_name, "a string")
    return v.encode() if isinstance(v, str) else v


def make_float(v: Any, arg_name: str) -> float:
    """Returns a real Python or NumPy scalar as a float."""
    if not isinstance(v, Real):
        raise _wrong_kind(v, arg_name, "a real number")
    return float(v)


def make_int(v: Any, arg_name: str) -> int:
    """Returns `int(v)` for anything but a str."""
    if isinstance(v, str):
        raise _wrong_kind(v, arg_name, "an integer")
    try:
        return int(v)
    except (TypeError, ValueError):
        raise _wrong_kind(v, arg_name, "an integer") from None


def make_type(v: Any, arg_name: str) -> int:
    """Returns the enum number of the dtype that `v` names."""
    try:
        return as_dtype(v).as_datatype_enum
    except TypeError:
        raise _wrong_kind(v, arg_name, "a dtype") from None


def make_shape(v: Any, arg_name: str) -> list[int | None] | None:
    """Returns the sizes as a list, or None for an unknown rank."""
    try:
        shape = TensorShape(v)
    except TypeError:
        raise _wrong_kind(v, arg_name, "a shape") from None
    except ValueError as error:
        raise InvalidShapeError(None, None, f"the argument {arg_name!r} is not a shape: {error}") from None
    return shape.as_list() if shape else None


def make_tensor(v: Any, arg_name: str) -> Any:
    """Returns a TensorProto as it is, and parses a str as one in protobuf text format."""
    if _tensor_proto.is_proto(v):
        return v
    if not isinstance(v, str):
        raise _wrong_kind(v, arg_name, "a TensorProto or its text")
    try:
        return _tensor_proto.parse(v)
    except ValueError as error:
        raise ValueError(f"the argument {arg_name!r} is not the text of a TensorProto: {error}") from None


def _convert_alike(values: Sequence[TensorLike], allowed_dtypes: Any = None, default_dtype: Any = None) -> list[Tensor]:
    """Converts all values to the dtype of the first tensor among them, or else to the one that the first value gets."""
    dtype = next((value.dtype for value in values if isinstance(value, Tensor)), None)
    if dtype is not None:
        return [convert(value, dtype) for value in values]
    first = convert(values[0]) if allowed_dtypes else None
    if first is None or first.dtype not in allowed_dtypes:
        first = convert(values[0], None, default_dtype)
    return [first, *(convert(value, first.dtype) for value in values[1:])]


def args_to_matching_eager(
    l: Sequence[TensorLike],  # noqa: E741
    ctx: Context,
    allowed_dtypes: Sequence[DType] | DType | None = None,
    default_dtype: DTypeLike | None = None,
) -> tuple[Any, Sequence[Tensor]]:
    """Converts the values to one dtype, and returns its enum number and the tensors.

    The first tensor sets the dtype. Without one, the first value keeps its own if that is among `allowed_dtypes`, and
    else prefers `default_dtype`. A single DType in third place is `default_dtype`, as in TensorFlow 1.
    """
    if isinstance(allowed_dtypes, DType) and default_dtype is None:
        allowed_dtypes, default_dtype = None, allowed_dtypes
    if not l:
        if default_dtype is None:
            raise IndexError("args_to_matching_eager: there are no values, and no default_dtype")
        return default_dtype, []
    tensors = l if all(isinstance(value, Tensor) for value in l) else _convert_alike(l, allowed_dtypes, default_dtype)
    return tensors[0].dtype.as_datatype_enum, tensors


def convert_to_mixed_eager_tensors(values: Sequence[TensorLike], ctx: Context) -> tuple[list[int], list[Tensor]]:
    """Converts each value by itself, and returns the enum numbers of the dtypes and the tensors."""
    tensors = [convert(value) for value in values]
    return [tensor.dtype.as_datatype_enum for tensor in tensors], tensors


def args_to_mixed_eager_tensors(
    lists: Sequence[Sequence[TensorLike]], ctx: Context
) -> tuple[list[int], list[list[Tensor]]]:
    """Converts lists of one length to one dtype for each position, and returns the enum numbers and the lists."""
    if len(lists) < 2:
        raise AssertionError(f"args_to_mixed_eager_tensors: at least two lists are required, not {len(lists)}")
    lengths = [len(values) for values in lists]
    if len(set(lengths)) > 1:
        raise ValueError(f"args_to_mixed_eager_tensors: the lists must have one length, not {lengths}")
    columns = [_convert_alike(column) for column in zip(*lists, strict=True)]
    numbers = [column[0].dtype.as_datatype_enum for column in columns]
    return numbers, [[column[row] for column in columns] for row in range(len(lists))]
