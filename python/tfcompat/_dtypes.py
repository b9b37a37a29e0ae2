"""The element types of tensors."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfcompat.errors import InvalidDataTypeError

BY_NUMBER: dict[int, DType] = {}


class DType:
    """An element type. There is one instance for each, which `DType(enum_number)` returns."""

    # `_kind` is NumPy's letter for the family, with "O" for strings, "V" for handles and "q" for quantized types.
    __slots__ = ("__weakref__", "_kind", "_name", "_number", "_size")
    _kind: str
    _name: str
    _number: int
    _size: int

    def __new__(cls, type_enum: int | DType) -> DType:
        dtype = BY_NUMBER.get(int(type_enum))
        if dtype is None:
            raise InvalidDataTypeError(None, None, f"DType: no dtype has the number {type_enum}")
        return dtype

    @property
    def name(self) -> str:
        """The name, such as "float32"."""
        return self._name

    @property
    def size(self) -> int:
        """The bytes in one element, or 0 where that varies."""
        return self._size

    @property
    def as_datatype_enum(self) -> int:
        """The number that stands for this dtype in op attributes."""
        return self._number

    @property
    def as_numpy_dtype(self) -> Any:
        """The NumPy scalar type, or `object` for strings."""
        if self is bfloat16:
            import ml_dtypes

            return ml_dtypes.bfloat16
        if self is string:
            return object
        if self.is_quantized:
            return np.dtype([(self._name, self._name[1:])])
        if not self.is_numpy_compatible:
            raise KeyError(f"NumPy has no type for {self._name}")
        return np.dtype(self._name).type

    @property
    def base_dtype(self) -> DType:
        """This dtype, as there are no reference dtypes."""
        return self

    @property
    def real_dtype(self) -> DType:
        """The dtype of a complex number's parts; any other dtype gives itself."""
        if self is complex64:
            return float32
        return float64 if self is complex128 else self

    @property
    def is_bool(self) -> builtins.bool:
        """Whether this is `bool`."""
        return self._kind == "b"

    @property
    def is_integer(self) -> builtins.bool:
        """Whether this is a signed or unsigned integer."""
        return self._kind in "iu"

    @property
    def is_unsigned(self) -> builtins.bool:
        """Whether this is an unsigned integer."""
        return self._kind == "u"

    @property
    def is_floating(self) -> builtins.bool:
        """Whether this is a real floating-point type."""
        return self._kind == "f"

    @property
    def is_complex(self) -> builtins.bool:
        """Whether this is a complex type."""
        return self._kind == "c"

    @property
    def is_numeric(self) -> builtins.bool:
        """Whether this is an integer, floating-point or complex type."""
        return self._kind in "iufcq"

    @property
    def is_quantized(self) -> builtins.bool:
        """Whether this is a quantized integer. Those have names, but no tensor can hold them."""
        return self._kind == "q"

    @property
    def is_numpy_compatible(self) -> builtins.bool:
        """Whether a NumPy array can hold such elements."""
        return self._kind != "V"

    @property
    def min(self) -> Any:
        """The lowest finite value."""
        return self._range().min

    @property
    def max(self) -> Any:
        """The highest finite value."""
        return self._range().max

    @property
    def limits(self) -> tuple[Any, Any]:
        """The intensities of black and white in an image of this dtype."""
        if self.is_integer:
            return 0, self.max
        if self._kind in "bf":
            return 0, 1
        raise ValueError(f"{self._name} has no intensity limits")

    def _range(self) -> Any:
        if self is bfloat16:
            import ml_dtypes

            return ml_dtypes.finfo(ml_dtypes.bfloat16)
        if self.is_floating:
            return np.finfo(self._name)
        if self.is_integer:
            return np.iinfo(self._name)
        raise TypeError(f"{self._name} has no lowest or highest value")

    def is_compatible_with(self, other: Any) -> builtins.bool:
        """Whether `other` names this dtype."""
        return self is as_dtype(other)

    def is_subtype_of(self, other: Any) -> builtins.bool:
        """Whether a trace made for `other` serves this dtype, which is so only if they are equal."""
        return self == other

    def most_specific_common_supertype(self, types: Iterable[Any]) -> DType | None:
        """This dtype if all of `types` equal it, or else None."""
        return self if all(self == other for other in types) else None

    def __eq__(self, other: object) -> builtins.bool:
        return self is other or (type(other) is not DType and self is _lookup(other))

    def __hash__(self) -> int:
        return self._number

    def __int__(self) -> int:
        return self._number

    def __reduce__(self) -> tuple[Any, ...]:
        return DType, (self._number,)

    def __repr__(self) -> str:
        return f"tf.{self._name}"

    def __str__(self) -> str:
        return f"<dtype: '{self._name}'>"


def _define(name: str, number: int, kind: str, size: int) -> DType:
    dtype = object.__new__(DType)
    dtype._name, dtype._number, dtype._kind, dtype._size = name, number, kind, size
    BY_NUMBER[number] = dtype
    return dtype


bool = _define("bool", 10, "b", 1)
int8 = _define("int8", 6, "i", 1)
int16 = _define("int16", 5, "i", 2)
int32 = _define("int32", 3, "i", 4)
int64 = _define("int64", 9, "i", 8)
uint8 = _define("uint8", 4, "u", 1)
uint16 = _define("uint16", 17, "u", 2)
uint32 = _define("uint32", 22, "u", 4)
uint64 = _define("uint64", 23, "u", 8)
bfloat16 = _define("bfloat16", 14, "f", 2)
float16 = half = _define("float16", 19, "f", 2)
float32 = _define("float32", 1, "f", 4)
float64 = double = _define("float64", 2, "f", 8)
complex64 = _define("complex64", 8, "c", 8)
complex128 = _define("complex128", 18, "c", 16)
string = _define("string", 7, "O", 0)
resource = _define("resource", 20, "V", 0)
variant = _define("variant", 21, "V", 0)
qint8 = _define("qint8", 11, "q", 1)
qint16 = _define("qint16", 15, "q", 2)
qint32 = _define("qint32", 13, "q", 4)
quint8 = _define("quint8", 12, "q", 1)
quint16 = _define("quint16", 16, "q", 2)

QUANTIZED_DTYPES = frozenset((qint8, qint16, qint32, quint8, quint16))

_BY_NAME = {dtype.name: dtype for dtype in BY_NUMBER.values()} | {"half": half, "float": float32, "double": double}

# Keyed by Python and NumPy scalar types. NumPy's are added as they are met, since `np.dtype.name` is slow.
_BY_TYPE: dict[type, DType] = {float: float32, builtins.bool: bool, object: string}


def _of_numpy_type(scalar_type: type) -> DType | None:
    try:
        described = np.dtype(scalar_type)
    except TypeError:  # An abstract type, such as np.floating.
        return None
    dtype = string if described.kind in "OSU" else _BY_NAME.get(described.name)
    if dtype is not None:
        _BY_TYPE[scalar_type] = dtype
    return dtype


def _lookup(value: Any) -> DType | None:
    if isinstance(value, str):
        return _BY_NAME.get(value)
    if isinstance(value, int):
        return BY_NUMBER.get(value)
    if not isinstance(value, (type, np.dtype)):
        value = getattr(value, "dtype", None)
        if not isinstance(value, np.dtype):
            return None
    scalar_type = value.type if isinstance(value, np.dtype) else value
    dtype = _BY_TYPE.get(scalar_type)
    if dtype is None and issubclass(scalar_type, np.generic):
        return _of_numpy_type(scalar_type)
    return dtype


def as_dtype(type_value: Any) -> DType:
    """Returns the dtype for a DType, a name, an enum number, or a NumPy dtype, scalar type or array."""
    if type(type_value) is DType:
        return type_value
    dtype = _lookup(type_value)
    if dtype is None:
        raise InvalidDataTypeError(None, None, f"as_dtype: {type_value!r} does not name a dtype")
    return dtype
