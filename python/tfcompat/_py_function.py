"""Calling Python from a graph: the work of `py_function` and `numpy_function`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat import _core, errors, nest
from tfcompat._api.custom_gradients import attach_gradient
from tfcompat._composite import CompositeTensor
from tfcompat._core import Callback, Tensor, convert, ops
from tfcompat._dtypes import DType, as_dtype, string
from tfcompat._graph import last_operation
from tfcompat._tape import GradientTape
from tfcompat._tensor_spec import TensorSpec, TypeSpec

_OnTensors = Callable[[list[Tensor]], list[Tensor]]

_ERROR_CLASSES = (
    ((ValueError, TypeError), errors.InvalidArgumentError),
    (StopIteration, errors.OutOfRangeError),
    (MemoryError, errors.ResourceExhaustedError),
    (NotImplementedError, errors.UnimplementedError),
    (Exception, errors.UnknownError),
)


def _with_op_errors(function: _OnTensors) -> _OnTensors:
    def run(tensors: list[Tensor]) -> list[Tensor]:
        try:
            return function(tensors)
        except errors.OpError:
            raise
        except Exception as error:
            cls = next(cls for causes, cls in _ERROR_CLASSES if isinstance(error, causes))
            raise cls(None, None, f"{type(error).__name__}: {error}") from error

    return run


def add_node(
    op: Any, function: _OnTensors, inputs: Sequence[Tensor], dtypes: Sequence[DType], name: Any
) -> list[Tensor]:
    """Applies one of the ops that call Python."""

    def run(tensors: list[Tensor]) -> list[Tensor]:
        with _core.Unrecorded():  # A graph may be run op by op, under a tape.
            return function(tensors)

    return op(inputs, Callback(run), len(dtypes), [dtype.as_datatype_enum for dtype in dtypes], name)


def _has_gradient(tensor: Any) -> bool:
    return tensor.dtype.is_floating or tensor.dtype.is_complex


def _recorded(tape: GradientTape, function: _OnTensors, inputs: list[Tensor], earlier: list[Tensor]) -> list[Tensor]:
    """The function's results, followed by a box with what their gradient needs. The tape already watches `earlier`."""
    inputs = [ops.Identity(each) for each in inputs]  # An input that is given twice gets two gradients.
    sources = list(filter(_has_gradient, inputs))
    with tape:
        tape.watch(sources)
        results = function(inputs)
    return [*results, _core.box_object((tape, earlier + sources, list(filter(_has_gradient, results))))]


def _run_backward(values: list[Tensor]) -> list[Tensor]:
    tape, sources, targets = _core.unbox_object(values[0])
    return _recorded(
        tape, lambda up: list(map(convert, tape.gradient(targets, sources, up, "zero"))), values[1:], sources
    )


def _with_gradient(outputs: list[Tensor], sources: list[Tensor]) -> list[Tensor]:
    """Gives the results of a `_recorded` node their gradient: another such node, so the function runs only once."""
    *results, box = outputs
    targets = list(filter(_has_gradient, results))

    def backward(gradients: list[Tensor]) -> list[Any]:
        dtypes = [*(source.dtype for source in sources), string]
        outputs = add_node(ops.EagerPyFunc, _run_backward, [box, *gradients], dtypes, None)
        pairs = zip(_with_gradient(outputs, sources + gradients), sources, strict=True)
        return [ops.EnsureShape(gradient, source.shape, None) for gradient, source in pairs]

    attached = iter(attach_gradient(targets, sources, backward))
    return [next(attached) if _has_gradient(result) else result for result in results]


def _listed(results: Any, count: int) -> list[Any]:
    listed = [] if results is None or not count else list(results) if isinstance(results, (list, tuple)) else [results]
    if len(listed) != count:
        raise ValueError(f"the function returned {len(listed)} values, but Tout has {count}")
    return listed


def _declared(Tout: Any) -> list[Any]:
    listed = Tout if isinstance(Tout, (list, tuple)) else [Tout]
    return [each if isinstance(each, TypeSpec) else TensorSpec(None, as_dtype(each)) for each in listed]


def _as_declared(results: list[Any], Tout: Any) -> Any:
    if not isinstance(Tout, (list, tuple)):
        return results[0]
    return results or last_operation() or []


def call_on_tensors(func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None) -> Any:
    """`py_function`."""
    arguments = [each if isinstance(each, CompositeTensor) else convert(each) for each in inp]
    inputs = list(map(convert, nest.flatten(arguments, expand_composites=True)))
    specs = _declared(Tout)
    part_specs = [spec._component_specs for spec in specs]
    dtypes = [part.dtype for part in nest.flatten(part_specs)]

    @_with_op_errors
    def run(tensors: list[Tensor]) -> list[Tensor]:
        results = _listed(func(*nest.pack_sequence_as(arguments, tensors, expand_composites=True)), len(specs))
        parts = [
            part
            for spec, result in zip(specs, results, strict=True)
            for part in ([result] if isinstance(spec, TensorSpec) else nest.flatten(spec._to_components(result)))
        ]
        return [convert(part, dtype) for part, dtype in zip(parts, dtypes, strict=True)]

    if _core.executing_eagerly():
        outputs = run(inputs)
    elif any(map(_has_gradient, inputs)) and any(map(_has_gradient, nest.flatten(part_specs))):

        def forward(tensors: list[Tensor]) -> list[Tensor]:
            return _recorded(GradientTape(persistent=True, watch_accessed_variables=False), run, tensors, [])

        outputs = add_node(ops.EagerPyFunc, forward, inputs, [*dtypes, string], name)
        outputs = _with_gradient(outputs, list(filter(_has_gradient, inputs)))
    else:
        outputs = add_node(ops.EagerPyFunc, run, inputs, dtypes, name)
    parts = nest.pack_sequence_as(part_specs, outputs)
    return _as_declared([spec._from_components(each) for spec, each in zip(specs, parts, strict=True)], Tout)


def _from_array(value: Any, dtype: DType) -> Tensor:
    """Python's numbers and lists take the declared dtype. An array keeps its own."""
    return convert(value, None if isinstance(value, (np.ndarray, np.generic)) else dtype)


def call_on_arrays(func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None) -> Any:
    """`numpy_function`."""
    if _core.executing_eagerly():  # As in TensorFlow, the results then decide their own number and dtypes.
        results = func(*map(np.array, inp))
        if not isinstance(results, (list, tuple)):
            return None if results is None else convert(results)
        tensors = list(map(convert, results))
        return tensors[0] if len(tensors) == 1 else tensors
    dtypes = [spec.dtype for spec in _declared(Tout)]

    @_with_op_errors
    def run(tensors: list[Tensor]) -> list[Tensor]:
        return list(map(_from_array, _listed(func(*(each.numpy() for each in tensors)), len(dtypes)), dtypes))

    return _as_declared(add_node(ops.PyFunc, run, list(map(convert, inp)), dtypes, name), Tout)
