"""Branches and loops as nodes of a graph: structures are taken apart, and functions traced into nested graphs.

A *template* is what tracing knows of a leaf: None, a tensor, a TensorArray, or the spec of a composite.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tfcompat import _core, _dtypes, nest
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, ops
from tfcompat._func_graph import FuncGraph, flatten
from tfcompat._graph import Operation
from tfcompat._tensor_array import TensorArray
from tfcompat._tensor_shape import TensorShape
from tfcompat._tensor_spec import TensorSpec, TypeSpec, composite_spec
from tfcompat.errors import InvalidDataTypeError, InvalidShapeError, ShapeMismatchError


def as_carried(leaf: Any) -> Any:
    """A tensor, or an array or a composite of tensors. An operation is True, as in TensorFlow."""
    if isinstance(leaf, TensorArray):
        return leaf._listed()
    if isinstance(leaf, CompositeTensor):
        return nest.map_structure(convert, leaf, expand_composites=True)
    return convert(True if isinstance(leaf, Operation) else leaf)


def _tensors(leaves: Sequence[Any]) -> list[Tensor]:
    return [part for part in flatten(leaves) if part is not None]


def _template(leaf: Any) -> Any:
    return composite_spec(leaf) if isinstance(leaf, CompositeTensor) else leaf


def _rebuilt(template: Any, tensors: Iterator[Tensor]) -> Any:
    """A leaf made of the next tensors."""
    if isinstance(template, TypeSpec):
        return template._from_components(nest.map_structure(lambda _: next(tensors), template._component_specs))
    if isinstance(template, TensorArray):
        return template._listed()._with_flow(next(tensors))
    return None if template is None else next(tensors)


def _packed(structure: Any, templates: Sequence[Any], tensors: Sequence[Tensor]) -> Any:
    remaining = iter(tensors)
    return nest.pack_sequence_as(structure, [_rebuilt(template, remaining) for template in templates])


def as_condition(function: str, value: Any) -> Tensor:
    """A bool scalar, from a value that has one element."""
    tensor = convert(value)
    if tensor.dtype is not _dtypes.bool:
        raise InvalidDataTypeError(None, None, f"{function}: a condition must be a bool, not {tensor.dtype.name}")
    if any(size not in (1, None) for size in tensor._dims or ()):
        raise InvalidShapeError(None, None, f"{function}: a condition must have one element, not shape {tensor.shape}")
    return tensor if tensor._dims == () else ops.Reshape(tensor, convert((), _dtypes.int32))


def _covering(function: str, template: Any, leaf: Any) -> Any:
    """A template that can also stand for the leaf."""
    other = _template(leaf)
    if (template is None) != (other is None):
        raise ValueError(f"{function}: None cannot be one value with {other if template is None else template!r}")
    is_alike = type(template) is type(other)
    if is_alike and isinstance(template, TypeSpec) and (common := template.most_specific_common_supertype([other])):
        return common
    if not is_alike or isinstance(template, TypeSpec):
        raise TypeError(f"{function}: one value cannot be both {template!r} and {other!r}")
    if template is not None and template.dtype is not other.dtype:
        message = f"{function}: one value cannot have both dtype {template.dtype.name} and dtype {other.dtype.name}"
        raise InvalidDataTypeError(None, None, message)
    return template._listed()._covering(other) if isinstance(template, TensorArray) else template


def _branch_leaf(function: str, leaf: Any) -> Any:
    try:
        return None if leaf is None else as_carried(leaf)
    except ValueError as error:
        raise TypeError(f"{function}: a branch must return tensors, not {leaf!r}") from error


def choose(function: str, index: Tensor, branches: Sequence[Callable[[], Any]], is_reversed: bool = False) -> Any:
    """The result of the branch at `index`, which counts from the end if `is_reversed`. They are traced in order."""
    graphs: list[Any] = []
    for position, branch in enumerate(branches):
        with FuncGraph(f"{function}_{position}") as graph:
            result = branch()
            leaves = [_branch_leaf(function, leaf) for leaf in nest.flatten(result)]
            graph.set_outputs(_tensors(leaves))
        if not graphs:
            structure, common = result, list(map(_template, leaves))
        try:
            nest.assert_same_structure(structure, result)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{function}: all branches must return the same structure, but {error}") from None
        common = [_covering(function, *pair) for pair in zip(common, leaves, strict=True)]
        graphs.append(graph)
    results = _core.branch(index, graphs[::-1] if is_reversed else graphs)
    return _packed(structure, common, results)


def choose_of_two(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    """`cond`."""
    return choose("cond", as_condition("cond", pred), (true_fn, false_fn), is_reversed=True)


def _loop_template(leaf: Any, invariant: Any) -> Any:
    """Given a plain shape for its invariant, a composite keeps only its ranks."""
    if not (invariant is None or isinstance(invariant, (TensorShape, TypeSpec))):
        raise TypeError(f"while_loop: each of shape_invariants must be a TensorShape or a spec, not {invariant!r}")
    template = _template(leaf)
    if invariant is None or not isinstance(template, TypeSpec):
        return template
    if isinstance(invariant, TypeSpec):
        return _covering("while_loop", invariant, leaf)
    parts = template._serialize()
    return template._deserialize([_only_rank(part) if isinstance(part, TensorShape) else part for part in parts])


def _only_rank(shape: TensorShape) -> TensorShape:
    return TensorShape(None).with_rank(shape.rank)


def _invariant_shapes(template: Any, invariant: Any) -> list[TensorShape]:
    """One for each tensor of a loop variable."""
    if isinstance(template, TypeSpec):
        return [spec.shape for spec in nest.flatten(template._component_specs)]
    if isinstance(template, TensorArray):
        return [template.flow.shape]
    if invariant is None:
        return [template.shape]
    return [invariant.shape if isinstance(invariant, TensorSpec) else TensorShape(invariant)]


def _fitted(tensor: Tensor, shape: TensorShape) -> Tensor:
    return tensor if tensor.shape.is_subtype_of(shape) else ops.EnsureShape(tensor, shape)


class _Loop:
    """Traces a loop. Its graphs take the tensors of the loop variables, followed by a counter if there is a limit."""

    def __init__(self, loop_vars: Sequence[Any], invariants: Any, limit: Tensor | None) -> None:
        self.structure, self.limit = loop_vars, limit
        leaves = [as_carried(leaf) for leaf in nest.flatten(loop_vars)]
        if invariants is not None:
            nest.assert_same_structure(loop_vars, invariants, check_types=False)
        given = [None] * len(leaves) if invariants is None else nest.flatten(invariants)
        self.templates = list(map(_loop_template, leaves, given))
        self.shapes = [shape for pair in zip(self.templates, given, strict=True) for shape in _invariant_shapes(*pair)]
        self.firsts = [_fitted(*pair) for pair in zip(_tensors(leaves), self.shapes, strict=True)]
        if limit is not None:
            self.firsts.append(convert(0, limit.dtype))
            self.shapes.append(TensorShape(()))

    def add_inputs(self, graph: Any) -> list[Tensor]:
        pairs = zip(self.firsts, self.shapes, strict=True)
        return [graph._add_placeholder(first.dtype, shape._dims, None) for first, shape in pairs]

    def trace_condition(self, cond: Callable[..., Any]) -> Any:
        with FuncGraph("while_cond") as graph:
            inputs = self.add_inputs(graph)
            holds = as_condition("while_loop", cond(*_packed(self.structure, self.templates, inputs)))
            graph.set_outputs([holds if self.limit is None else holds & (inputs[-1] < self.limit)])
        return graph

    def trace_body(self, body: Callable[..., Any], condition: Any) -> tuple[Any, list[Any]]:
        """The graph, and templates that can stand for the loop variables after any number of passes."""
        with FuncGraph("while_body") as graph:
            inputs = self.add_inputs(graph)
            result = body(*_packed(self.structure, self.templates, inputs))
            result = result if isinstance(result, (list, tuple)) else [result]
            nest.assert_same_structure(self.structure, result, check_types=False)
            leaves = [as_carried(leaf) for leaf in nest.flatten(result)]
            common = [_covering("while_loop", *pair) for pair in zip(self.templates, leaves, strict=True)]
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
    """Whether the body gives an array or a composite that lacks a size which the body was traced with."""
    if isinstance(before, TypeSpec):
        return before != after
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
        graph, templates = loop.trace_body(body, condition)
        if not any(map(_has_assumed_too_much, loop.templates, templates)):
            break
        loop.templates = templates
    lasts = _core.loop(condition.inline(loop.firsts)[0], loop.firsts, graph)
    return _packed(loop_vars, templates, lasts if back_prop else [ops.StopGradient(last) for last in lasts])
