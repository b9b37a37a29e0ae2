"""Functions that bring their own gradient."""

from __future__ import annotations

import functools
import inspect
from _thread import _local
from collections.abc import Callable
from typing import Any

from tfcompat import _core, nest
from tfcompat._core import Callback, Graph, Tensor, Variable, convert, ops
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._ragged.tensor import RaggedTensor, operand
from tfcompat._sparse import SparseTensor
from tfcompat._tape import GradientTape, flat_leaves, with_rows_of
from tfcompat.errors import ResourceExhaustedError

_Backward = Callable[[list[Tensor]], list[Tensor | None]]

# A gradient may call the function that it belongs to. While tracing, that is followed to this order.
_MAX_TRACED_ORDER = 4


class _ThreadState(_local):
    traced_order = 0


_state = _ThreadState()


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(each.name == "variables" or each.kind is each.VAR_KEYWORD for each in parameters)


def _raising(error: Exception) -> _Backward:
    origin = error.__traceback__  # Each `raise` would add to it, and keep its callers' frames alive.

    def backward(gradients: list[Tensor]) -> list[Tensor | None]:
        raise error.with_traceback(origin)

    return backward


def _traced(backward: _Backward, results: list[Tensor]) -> tuple[_Backward, list[Tensor]]:
    """`backward` as a function of the gradients and then of the tensors that it reads, which are returned too.

    A graph may be differentiated after it was copied into another, so its gradients cannot rely on Python closures.
    """
    if _state.traced_order == _MAX_TRACED_ORDER:
        message = f"custom_gradient: a traced gradient that calls its own function stops at order {_MAX_TRACED_ORDER}"
        return _raising(NotImplementedError(message)), []
    _state.traced_order += 1
    try:
        with Graph() as graph:
            graph.set_outputs(backward([graph.add_input(result.dtype, result._dims) for result in results]))
    except (MemoryError, RecursionError, ResourceExhaustedError):  # Another trace might succeed.
        raise
    except Exception as error:  # It matters only to a caller who asks for the gradient.
        return _raising(error), []
    finally:
        _state.traced_order -= 1
    count = len(results)
    return lambda given: graph.inline(given[:count], given[count:]), [outer for outer, _ in graph.captures]


def _in_parts(gradient: Any, argument: Tensor | Variable) -> tuple[Tensor | None, ...]:
    """A gradient as the op takes it: its values and, if they are rows, their indices and a tensor like the whole."""
    if isinstance(gradient, IndexedSlices) and (indices := convert(gradient.indices)).ndim == 1:
        return convert(gradient.values, argument.dtype), indices, convert(argument)
    return None if gradient is None else convert(gradient, None, argument.dtype), None, None


def attach_gradient(
    results: list[Tensor], arguments: list[Any], gradients_for: Callable[[list[Tensor]], list[Any]]
) -> list[Tensor]:
    """Returns the results as tensors whose gradients `gradients_for` turns into those of the tensors and variables."""

    def in_parts(gradients: list[Tensor]) -> list[Tensor | None]:
        return [part for pair in zip(gradients_for(gradients), arguments, strict=True) for part in _in_parts(*pair)]

    backward: _Backward = in_parts
    also_read: list[Tensor] = []
    inputs = [each.handle if isinstance(each, Variable) else each for each in arguments]
    if not _core.executing_eagerly():
        backward, also_read = _traced(backward, results)
    return ops.CustomGradient([*results, *inputs, *also_read], Callback(backward), len(results), len(arguments))


def _variables_used(function: Callable[[], Any], args: Any) -> tuple[Any, list[Any]]:
    """Calls `function`, and also returns the trainable variables that it used, apart from those among `args`."""
    watcher = GradientTape()
    watcher._ignore_ops()
    with watcher:
        result = function()
    given = set(map(id, nest.flatten(args)))
    return result, [variable for variable in watcher.watched_variables() if id(variable) not in given]


def _values_in(structure: Any) -> list[Any]:
    """The leaves, with a ragged or sparse one as its values."""
    return [each.values if isinstance(each, SparseTensor) else each for each in flat_leaves(structure)]


def _result_parts(result: Any) -> list[Any]:
    """The tensors of a result, of which ragged ones stay whole, since their gradients are ragged too."""
    parts = ([leaf] if type(leaf) is RaggedTensor else nest.flatten(leaf, True) for leaf in nest.flatten(result))
    return [operand(part) for each in parts for part in each]


def _call_with_custom_gradient(f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    (result, grad_fn), variables = _variables_used(lambda: f(*args, **kwargs), (args, list(kwargs.values())))
    if variables and not _takes_variables(grad_fn):
        names = [variable.name for variable in variables]
        raise TypeError(f"custom_gradient: the function uses {names}, so its gradient needs a `variables` parameter")
    # Arguments that are not tensors get no gradient, so any constant stands in.
    arguments = [each if isinstance(each, (Tensor, Variable)) else convert(0) for each in _values_in(args)]
    parts = _result_parts(result)

    def backward(gradients: list[Tensor]) -> list[Any]:
        gradients = with_rows_of(parts, gradients)
        returned, of_variables = grad_fn(*gradients, variables=variables) if variables else (grad_fn(*gradients), [])
        returned = _values_in(returned)
        if len(returned) != len(arguments) or len(of_variables) != len(variables):
            raise ValueError(
                f"custom_gradient: got {len(returned)} gradients for {len(arguments)} arguments, "
                f"and {len(of_variables)} for {len(variables)} variables"
            )
        return [*returned, *of_variables]

    results = with_rows_of(parts, attach_gradient(flat_leaves(parts), [*arguments, *variables], backward))
    return nest.pack_sequence_as(result, nest.flatten(results, expand_composites=True), expand_composites=True)


def custom_gradient(f: Callable[..., Any] | None = None) -> Any:
    """Decorates a function that returns `(result, grad_fn)`, so that it returns `result` with that gradient.

    `grad_fn` takes the gradient of each result and returns that of each positional argument. If the function uses
    variables, `grad_fn` also takes them as `variables`, and returns `(argument_gradients, variable_gradients)`.
    A gradient may be IndexedSlices, and that of a ragged tensor is ragged.
    """
    if f is None:
        return custom_gradient

    @functools.wraps(f)
    def _decorated(*args: Any, **kwargs: Any) -> Any:
        if args and _is_method_of(args[0], _decorated):
            return _call_with_custom_gradient(functools.partial(f, args[0]), args[1:], kwargs)
        return _call_with_custom_gradient(f, args, kwargs)

    return _decorated


def _is_method_of(instance: Any, function: Callable[..., Any]) -> bool:
    """Whether `instance` is the `self` of a decorated method, which gets no gradient."""
    return any(vars(cls).get(function.__name__) is function for cls in type(instance).__mro__)


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a function like `f` that keeps nothing for its gradient but its arguments, and runs `f` again for it."""

    def _with_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Callable[..., Any]]:
        with _core.Unrecorded():
            result, used = _variables_used(lambda: f(*args, **kwargs), args)
        for variable in used:
            variable.handle  # noqa: B018 - announces it to the tapes that were set aside.

        def backward(*gradients: Tensor, variables: list[Any] | None = None) -> Any:
            copies = nest.map_structure(
                lambda each: ops.Identity(each) if type(each) is Tensor else each, args, expand_composites=True
            )
            sources = [each if isinstance(each, (Tensor, Variable)) else None for each in _values_in(copies)]
            with GradientTape() as tape:
                tape.watch([each for each in sources if each is not None])
                again = f(*copies, **kwargs)
            both = tape.gradient(again, (sources, variables or []), list(gradients), "zero")
            return both if variables else both[0]

        return result, backward

    @functools.wraps(f)
    def _recomputing(*args: Any, **kwargs: Any) -> Any:
        return _call_with_custom_gradient(_with_gradient, args, kwargs)

    return _recomputing
