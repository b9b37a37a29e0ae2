"""One function for each op that TensorFlow also has, made from the registry on first use. They take only keywords."""

from __future__ import annotations

from collections import namedtuple as _namedtuple
from keyword import iskeyword as _iskeyword
from typing import Any as _Any  # `Any` is an op.

from tfcompat import _core
from tfcompat._op_schemas import all_schemas as _all_schemas
from tfcompat.errors import InvalidDataTypeError as _InvalidDataTypeError

# Compiling a function gives it a real signature, and leaves the binding of keywords to the interpreter.
_TEMPLATE = """\
def {op}(*, {parameters}):
    if {any_input_is_none}:
        raise ValueError("{op}: none of the inputs {inputs} may be None")
    return {call}
"""


def _parameter(name: str) -> str:
    return f"{name}_" if _iskeyword(name) else name


def _docstring(schema: _Any) -> str:
    lines = [f"Runs the op {schema.name}, which returns {', '.join(schema.outputs) or 'nothing'}.", ""]
    for entry in schema.inputs:
        dtype = f" of dtype {entry.type_variable}" if entry.type_variable else ""
        lines.append(f"{_parameter(entry.name)}: {'a list of tensors' if entry.length_name else 'a tensor'}{dtype}")
    lines += [f"{_parameter(entry.name)}: an attribute of kind {entry.kind}" for entry in schema.attributes]
    return "\n".join(lines)


def _of_dtype(result: _core.Tensor, wanted: _Any) -> _core.Tensor:
    if wanted is not None and result.dtype != wanted:
        raise _InvalidDataTypeError(None, None, f"these inputs give {result.dtype.name}, but Tout is {wanted!r}")
    return result


def _make_function(schema: _Any) -> _Any:
    inputs = [_parameter(entry.name) for entry in schema.inputs]
    parameters = ", ".join([*inputs, *(_parameter(entry.name) for entry in schema.attributes), "name"])
    namespace: dict[str, _Any] = {"__name__": __name__, "_op": getattr(_core.ops, schema.name)}
    call = f"_op({parameters})"
    if "Tout" in schema.redundant:
        namespace["_of_dtype"] = _of_dtype
        call = f"_of_dtype({call}, Tout)"
    parameters = ", ".join([parameters, *schema.redundant])
    inputs, optional_inputs = inputs[: schema.n_required_inputs], inputs[schema.n_required_inputs :]
    if len(schema.outputs) > 1:
        namespace["_Outputs"] = _namedtuple(schema.name, schema.outputs)
        namespace["_Outputs"].__qualname__ = f"{schema.name}._Outputs"  # Where pickle finds it.
        call = f"_Outputs(*{call})"
    any_input_is_none = " or ".join(f"{name} is None" for name in inputs) or "False"
    source = _TEMPLATE.format(
        op=schema.name, parameters=parameters, any_input_is_none=any_input_is_none, inputs=inputs, call=call
    )
    exec(compile(source, f"<raw_ops.{schema.name}>", "exec"), namespace)
    function = namespace[schema.name]
    defaults = {_parameter(entry.name): entry.default for entry in schema.attributes if not entry.is_required}
    defaults |= {name: value.decode() for name, value in defaults.items() if isinstance(value, bytes)}
    function.__kwdefaults__ = defaults | schema.redundant | dict.fromkeys([*optional_inputs, "name"])
    function._Outputs = namespace.get("_Outputs")
    function.__doc__ = _docstring(schema)
    return function


def __dir__() -> list[str]:
    return [name for name, schema in _all_schemas().items() if not schema.is_internal]


def __getattr__(name: str) -> _Any:
    if name == "__all__":
        return __dir__()
    schema = _all_schemas().get(name)
    if schema is None or schema.is_internal:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, _make_function(schema))
