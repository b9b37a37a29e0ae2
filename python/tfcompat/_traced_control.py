"""Branches and loops as nodes of a graph: structures are taken apart, and functions traced into nested graphs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tfcompat import _core, _dtypes, nest
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, ops
from tfcompat._tensor_array import TensorArray
from tfcompat._tensor_shape import TensorShape
from tfcompat.errors import InvalidDataTypeError, InvalidShapeError, ShapeMismatchError


def nested_graph(name: str) -> Any:
    """A new graph for a function that the current one calls."""
    from tfcompat._func_graph import FuncGraph

    return FuncGraph(name)


def as_carried(leaf: Any) -> Any:
    """A tensor, or an array or a composite of tensors. An operation is True, as in TensorFlow."""
    from tfcompat._graph import Operation

    if isinstance(leaf, TensorArray):
        return leaf._listed()
    if isinstance(leaf, CompositeTensor):
        return nest.map_structure(convert, leaf, expand_composites=True)
    return convert(True if isinstance(leaf, Operation) else leaf)


def _tensors(leaves: Sequence[Any]) -> list[Tensor]:
    parts = nest.flatten(leaves, expand_composites=True)
    return [part.flow if isinstance(part, TensorArray) else part for part in parts if part is not None]


def _rebuilt(leaves: Sequence[Any], tensors: Iterator[Tensor]) -> list[Any]:
    """The inverse of `_tensors`."""

    def replaced(part: Any) -> Any:
        if isinstance(part, TensorArray):
            return part._listed()._with_flow(next(tensors))
        return None if part is None else next(tensors)

    return nest.map_structure(replaced, list(leaves), expand_composites=True)


def as_condition(function: str, value: Any) -> Tensor:
    """A bool scalar, from a value that has one element."""
    tensor = convert(value)
    if tensor.dtype is not _dtypes.bool:
        raise InvalidDataTypeError(None, None, f"{function}: a condition must be a bool, not {tensor.dtype.name}")
    if any(size not in (1, None) for size in tensor._dims or ()):
        raise InvalidShapeError(None, None, f"{function}: a condition must have one element, not shape {tensor.shape}")
    return tensor if tensor._dims == () else ops.Reshape(tensor, convert((), _dtypes.int32))


def _covering(function: str, leaf: Any, other: Any) -> Any:
    """A leaf that can stand for both."""
    if (leaf is None) != (other is None):
        raise ValueError(f"{function}: None cannot be one value with {other if leaf is None else leaf!r}")
    if type(leaf) is not type(other):
        raise TypeError(f"{function}: one value cannot be both a {type(leaf).__name__} and a {type(other).__name__}")
    nest.assert_same_structure(leaf, other, expand_composites=True)
    for mine, theirs in zip(_tensors([leaf]), _tensors([other]), strict=True):
        if mine.dtype is not theirs.dtype:
            message = f"{function}: one value cannot have both dtype {mine.dtype.name} and dtype {theirs.dtype.name}"
            raise InvalidDataTypeError(None, None, message)
    return leaf._covering(other) if isinstance(leaf, TensorArray) else leaf


def _branch_leaf(function: str, leaf: Any) -> Any:
    try:
        return None if leaf is None else as_carried(leaf)
    except ValueError as error:
        raise TypeError(f"{function}: a branch must return tensors, not {leaf!r}") from error


def choose(function: str, index: Tensor, branches: Sequence[Callable[[], Any]], is_reversed: bool = False) -> Any:
    """The result of the branch at `index`, which counts from the end if `is_reversed`. They are traced in order."""
    graphs: list[Any] = []
    for position, branch in enumerate(branches):
        with nested_graph(f"{function}_{position}") as graph:
            result = branch()
            leaves = [_branch_leaf(function, leaf) for leaf in nest.flatten(result)]
            graph.set_outputs(_tensors(leaves))
        if not graphs:
            structure, common = result, leaves
        try:
            nest.assert_same_structure(structure, result)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{function}: all branches must return the same structure, but {error}") from None
        common = [_covering(function, *pair) for pair in zip(common, leaves, strict=True)]
        graphs.append(graph)
    results = _core.branch(index, graphs[::-1] if is_reversed else graphs)
    return nest.pack_sequence_as(structure, _rebuilt(common, iter(results)))


def choose_of_two(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    """`cond`."""
    return choose("cond", as_condition("cond", pred), (true_fn, false_fn), is_reversed=True)


def _invariant_shapes(leaf: Any, invariant: Any) -> list[TensorShape]:
    """One for each tensor of a loop variable. A composite may change its number of values, unless a spec says not."""
    from tfcompat._tensor_spec import TensorSpec, TypeSpec

    tensors = _tensors([leaf])
    if isinstance(leaf, TensorArray):
        return [tensors[0].shape]
    if isinstance(leaf, Tensor):
        if isinstance(invariant, TensorSpec):
            return [invariant.shape]
        if not (invariant is None or isinstance(invariant, TensorShape)):
            raise TypeError(f"while_loop: a tensor's invariant must be a TensorShape or a TensorSpec: {invariant!r}")
        return [leaf.shape if invariant is None else invariant]
    if isinstance(invariant, TypeSpec):
        return [spec.shape for spec in nest.flatten(invariant._component_specs, expand_composites=True)]
    if invariant is None:
        return [spec.shape for spec in nest.flatten(leaf._type_spec._component_specs, expand_composites=True)]
    # A plain shape is that of the values, which come first. The other parts then have as many rows as they need.
    return [TensorShape(invariant), *(TensorShape([None] * len(each.shape)) for each in tensors[1:])]


def _fitted(tensor: Tensor, shape: TensorShape) -> Tensor:
    return tensor if tensor.shape.is_subtype_of(shape) else ops.EnsureShape(tensor, shape)


class _Loop:
    """Traces a loop. Its graphs take the tensors of the loop variables, followed by a counter if there is a limit."""

    def __init__(self, loop_vars: Sequence[Any], invariants: Any, limit: Tensor | None) -> None:
        self.structure, self.limit = loop_vars, limit
        self.leaves = [as_carried(leaf) for leaf in nest.flatten(loop_vars)]
        if invariants is not None:
            nest.assert_same_structure(loop_vars, invariants, check_types=False)
        given = [None] * len(self.leaves) if invariants is None else nest.flatten(invariants)
        self.shapes = [shape for pair in zip(self.leaves, given, strict=True) for shape in _invariant_shapes(*pair)]
        self.firsts = [_fitted(*pair) for pair in zip(_tensors(self.leaves), self.shapes, strict=True)]
        if limit is not None:
            self.firsts.append(convert(0, limit.dtype))
            self.shapes.append(TensorShape(()))

    def packed(self, leaves: Sequence[Any], tensors: Sequence[Tensor]) -> Any:
        return nest.pack_sequence_as(self.structure, _rebuilt(leaves, iter(tensors)))

    def add_inputs(self, graph: Any) -> list[Tensor]:
        pairs = zip(self.firsts, self.shapes, strict=True)
        return [graph._add_placeholder(first.dtype, shape._dims, None) for first, shape in pairs]

    def trace_condition(self, cond: Callable[..., Any]) -> Any:
        with nested_graph("while_cond") as graph:
            inputs = self.add_inputs(graph)
            holds = as_condition("while_loop", cond(*self.packed(self.leaves, inputs)))
            graph.set_outputs([holds if self.limit is None else holds & (inputs[-1] < self.limit)])
        return graph

    def trace_body(self, body: Callable[..., Any], condition: Any) -> tuple[Any, list[Any]]:
        """The graph, and leaves that can stand for the loop variables after any number of passes."""
        with nested_graph("while_body") as graph:
            inputs = self.add_inputs(graph)
            result = body(*self.packed(self.leaves, inputs))
            result = result if isinstance(result, (list, tuple)) else [result]
            nest.assert_same_structure(self.structure, result, check_types=False)
            leaves = [as_carried(leaf) for leaf in nest.flatten(result)]
            common = [_covering("while_loop", *pair) for pair in zip(self.leaves, leaves, strict=True)]
            nexts = _tensors(leaves) + ([] if self.limit is None else [inputs[-1] + 1])
            for position, (tensor, shape) in enumerate(zip(nexts, self.shapes, strict=True)):
                if not tensor.shape.is_subtype_of(shape):
                    message = (
                        f"while_loop: loop variable {position} has shape {shape} before a pass and {tensor.shape} "
                        "after it; use shape_invariants to let it vary"
                    )
                    raise ShapeMismatchError(None, None, message)
            graph.set_outputs([*condition.inline(nexts), *nexts])
        return graph, common


def _has_assumed_too_much(before: Any, after: Any) -> bool:
    """Whether the body replaced an array with one that lacks the size or element shape that it was traced with."""
    return isinstance(before, TensorArray) and not (
        before._listed()._size == after._size and after.element_shape.is_subtype_of(before.element_shape)
    )


def repeat(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    invariants: Any = None,
    limit: Tensor | None = None,
    back_prop: bool = True,
) -> Any:
    """`while_loop`."""
    loop = _Loop(loop_vars, invariants, limit)
    while True:
        condition = loop.trace_condition(cond)
        graph, leaves = loop.trace_body(body, condition)
        if not any(map(_has_assumed_too_much, loop.leaves, leaves)):
            break
        loop.leaves = leaves
    lasts = _core.loop(condition.inline(loop.firsts)[0], loop.firsts, graph)
    return loop.packed(leaves, lasts if back_prop else [ops.StopGradient(last) for last in lasts])
