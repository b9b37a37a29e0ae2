"""Derivatives of what has been traced so far, without a tape."""

from __future__ import annotations

from typing import Any

from tfcompat import _core
from tfcompat._core import Tensor, Variable, convert
from tfcompat._jacobian import arranged
from tfcompat._jacobian import rows as stacked_rows
from tfcompat._ragged import RaggedTensor
from tfcompat._tape import UnconnectedGradients, wants_zeros, with_rows_of, with_zeros


class AggregationMethod:
    """The ways in which TensorFlow can sum gradients. Here each term is added in place, whichever is asked for."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


def _as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, (list, tuple)) else [values]


def _flat(values: Any) -> list[Any]:
    return [each.flat_values if type(each) is RaggedTensor else each for each in _as_list(values)]


def _operands(values: Any) -> list[Any]:
    return [value if isinstance(value, Variable) else convert(value) for value in _flat(values)]


def _graph(function: str, aggregation_method: int | None) -> _core.Graph:
    graph = _core.current_graph()
    if graph is None:
        raise RuntimeError(f"{function} works only while tracing; use a GradientTape, or call it in a tf.function")
    if aggregation_method not in (None, 0, 1, 2):
        raise ValueError(f"{function}: {aggregation_method!r} is not an AggregationMethod")
    return graph


def _weight(target: Tensor, weight: Any) -> Tensor | None:
    if weight is None and target.dtype.is_complex:
        raise TypeError(f"gradients: a target of dtype {target.dtype.name} needs an entry in grad_ys")
    return None if weight is None else convert(weight, None, target.dtype)


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Any = None,
    unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
) -> list[Any]:
    """Returns the gradient of the sum of `ys`, weighted by `grad_ys`, for each of `xs`. Only while tracing.

    The tensors in `stop_gradients` count as constants.
    """
    graph, gives_zeros = _graph("gradients", aggregation_method), wants_zeros(unconnected_gradients)
    targets, sources = [convert(y) for y in _flat(ys)], _operands(xs)
    weights = [None] * len(targets) if grad_ys is None else _flat(grad_ys)
    if len(weights) != len(targets):
        raise ValueError(f"gradients: {len(targets)} ys were given {len(weights)} grad_ys")
    stops = [] if stop_gradients is None else _operands(stop_gradients)
    results = graph.gradients(targets, sources, list(map(_weight, targets, weights)), stops)
    pairs = zip(_as_list(xs), with_zeros(results, sources) if gives_zeros else results, strict=True)
    return [with_rows_of(x, [result]) if type(x) is RaggedTensor else result for x, result in pairs]


def hessians(
    ys: Any, xs: Any, gate_gradients: bool = False, aggregation_method: int | None = None, name: str = "hessians"
) -> list[Tensor]:
    """Returns a Hessian of the sum of `ys` for each x, of shape `x.shape + x.shape`. Only while tracing."""
    graph, sources = _graph("hessians", aggregation_method), _operands(xs)

    def hessian(source: Any, gradient: Any) -> Tensor:
        if gradient is None:
            raise ValueError(f"hessians: ys do not depend on {source!r}")
        first = convert(gradient)
        (rows,) = stacked_rows(lambda unit: graph.gradients([first], [source], [unit], []), first, False, None, True)
        return arranged(rows, source, first, False, gives_zeros=True)

    return list(map(hessian, sources, gradients(ys, sources)))
