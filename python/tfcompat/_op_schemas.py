"""The registry's description of each op, and TensorFlow's flat `(name, value, ...)` form of attributes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from tfcompat import _core
from tfcompat._core import Tensor
from tfcompat._dtypes import complex64, float32
from tfcompat.errors import InvalidArgumentError, NotFoundError

# Attributes that TensorFlow's op definitions and its `raw_ops` functions call by different names.
_DEFINITION_NAMES = {("Squeeze", "axis"): "squeeze_dims"}

# Keywords of TensorFlow's `raw_ops` that ours do not need, with their defaults. The inputs decide `Tout`, shapes are
# always validated, and updates always take the lock.
_REDUNDANT: dict[str, dict[str, Any]] = {
    **{name: {"Tout": float32} for name in ("Angle", "ComplexAbs", "Imag", "Real")},
    **{f"ResourceScatterNd{name}": {"use_locking": True} for name in ("Add", "Max", "Min", "Sub", "Update")},
    "AssignVariableOp": {"validate_shape": False},
    "Complex": {"Tout": complex64},
}

# TensorFlow's type variables for inputs that have none here.
_UNUSED_TYPE_VARIABLES = {"Assert": ("T",), "Conv3DBackpropInputV2": ("Tshape",)}

# The ops whose last input is an attribute in TensorFlow, and those whose last input it does not have at all.
_LAST_INPUT_IS_ATTRIBUTE = ("Bucketize",)
_LAST_INPUT_IS_OURS = ("LogSoftmax", "Softmax", "SoftmaxCrossEntropyWithLogits")


class Input(NamedTuple):
    """An input, with the names of the attributes that its dtype and, for a list, its length imply."""

    name: str
    type_variable: str | None
    length_name: str | None
    is_optional: bool


class Attribute(NamedTuple):
    """An attribute that the inputs do not imply."""

    name: str
    kind: str
    is_required: bool
    default: Any


class Schema:
    """What an op takes and gives."""

    def __init__(self, name: str, inputs: Any, attributes: Any, outputs: Sequence[str], is_internal: bool) -> None:
        self.name = name
        self.inputs = [Input(*entry) for entry in inputs]
        self.attributes = [Attribute(*entry) for entry in attributes]
        self.outputs = outputs
        self.is_internal = is_internal
        self._keys = [_DEFINITION_NAMES.get((name, entry.name), entry.name) for entry in self.attributes]
        self._known_keys = {*self._keys, *(key for entry in self.inputs for key in entry[1:3] if key)}
        self.redundant = _REDUNDANT.get(name, {})
        self._known_keys |= {*self.redundant, *_UNUSED_TYPE_VARIABLES.get(name, ())}
        self.n_required_inputs = len(self.inputs) - (name in _LAST_INPUT_IS_OURS)
        if name in _LAST_INPUT_IS_ATTRIBUTE:
            self._known_keys.add(self.inputs[-1].name)

    def _refuse(self, reason: str) -> InvalidArgumentError:
        return InvalidArgumentError(None, None, f"{self.name}: {reason}")

    def all_inputs(self, inputs: list[Tensor], attrs: tuple[Any, ...] | None) -> list[Tensor]:
        """Our op's inputs for those of TensorFlow's, for which none is optional. Raises if their number is wrong."""
        if (
            self.name in _LAST_INPUT_IS_ATTRIBUTE
            and (given := self._given(attrs).get(self.inputs[-1].name)) is not None
        ):
            inputs = [*inputs, _core.convert(given, float32)]
        count, singles = len(inputs), sum(entry.length_name is None for entry in self.inputs[: self.n_required_inputs])
        if count < singles or (count > singles and singles == self.n_required_inputs):
            raise self._refuse(f"it takes the inputs {[entry.name for entry in self.inputs]}, but {count} were given")
        return inputs

    def _given(self, attrs: tuple[Any, ...] | None) -> dict[str, Any]:
        if attrs is None:
            attrs = ()
        if not isinstance(attrs, tuple) or len(attrs) % 2:
            raise self._refuse(f"attrs must be None or a tuple of names and values in turn, not {attrs!r}")
        given = {}
        for key, value in zip(attrs[::2], attrs[1::2], strict=True):
            key = key.decode(errors="replace") if isinstance(key, bytes) else key
            if not isinstance(key, str) or key not in self._known_keys:
                raise self._refuse(f"there is no attribute {key!r}; there are {sorted(self._known_keys)}")
            given[key] = value
        return given

    def attribute_values(self, attrs: tuple[Any, ...] | None) -> tuple[Any, ...]:
        """The values of flat attributes in the order of `attributes`, with None for those left out."""
        given = self._given(attrs)
        for key, attribute in zip(self._keys, self.attributes, strict=True):
            if attribute.is_required and key not in given:
                raise self._refuse(f"the attribute {key!r} is required")
        return tuple(map(given.get, self._keys))

    def named_attributes(self, inputs: Sequence[Tensor], values: Sequence[Any]) -> dict[str, Any]:
        """The values by name, with the defaults and what the inputs imply filled in."""
        named = {
            key: attribute.default if value is None else value
            for key, attribute, value in zip(self._keys, self.attributes, values, strict=True)
        }
        position = 0
        for entry in self.inputs:
            count = 1
            if entry.length_name:
                count = named[entry.length_name] = len(inputs) - len(self.inputs) + 1
            if entry.type_variable and count and position < len(inputs):
                named[entry.type_variable] = inputs[position].dtype
            position += count
        return named

    def flat_attributes(self, inputs: Sequence[Tensor], values: Sequence[Any]) -> tuple[Any, ...]:
        """The inverse of `attribute_values`. The dtypes that the inputs imply are given by their numbers."""
        named = self.named_attributes(inputs, values)
        named |= {
            key: named[key].as_datatype_enum
            for key in named.keys() & {entry[1] for entry in self.inputs} - {*self._keys}
        }
        return tuple(item for pair in named.items() for item in pair)


@cache
def all_schemas() -> dict[str, Schema]:
    """The schema of every op, by name."""
    return {name: Schema(name, *description) for name, description in _core.op_schemas().items()}


def find_schema(op_name: str | bytes) -> Schema:
    """The schema of an op. Raises NotFoundError if there is none."""
    if isinstance(op_name, bytes):
        op_name = op_name.decode(errors="replace")
    if not isinstance(op_name, str):
        raise TypeError(f"op_name must be a str or bytes, not {op_name!r}")
    schema = all_schemas().get(op_name)
    if schema is None:
        raise NotFoundError(None, None, f"there is no op named {op_name!r}")
    return schema
