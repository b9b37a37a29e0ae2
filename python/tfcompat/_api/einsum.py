"""Einstein summation, planned as a list of ops once for each equation and shapes."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat import errors
from tfcompat._api.diagonals import diag_part
from tfcompat._checks import require
from tfcompat._core import Tensor, Variable, convert, ops
from tfcompat._dtypes import int32
from tfcompat._sizes import Size, size_along
from tfcompat._typing import TensorLike

# A letter, or the position from the end of an axis that the ellipsis stands for.
_Label = str | int

# An op, the slot that it reads and replaces, a second slot that it uses up, and its further arguments.
_Step = tuple[Any, int, int | None, tuple[Any, ...]]

_TERM = r"[a-zA-Z]*(?:\.\.\.[a-zA-Z]*)?"
_ASSUMED_SIZE, _MAX_PATH_LABELS, _MAX_OPTIMAL_OPERANDS = 32, 52, 5


def einsum(equation: str, *inputs: TensorLike, **kwargs: Any) -> Tensor:
    """Multiplies the inputs and sums over the labels that the output lacks, as in `einsum("ij,jk->ik", a, b)`.

    Without `->` the output has the labels that occur once, in alphabetical order. Only the axes that `...` stands for
    broadcast. It takes `name`, and `optimize`, which is a hint: the order of the products is always optimised.
    """
    if kwargs and (unknown := kwargs.keys() - {"name", "optimize"}):
        raise TypeError(f"einsum: unexpected keyword arguments {sorted(unknown)}")
    slots: list[Any] = list(inputs)
    for each in inputs:
        if type(each) is not Tensor:
            slots = _converted(inputs)
            break
    steps = _cached_plan(equation, *[each._dims for each in slots])
    if steps is None:
        return _with_unknown_sizes(equation, slots)
    return _run(steps, slots)


def _converted(inputs: Sequence[Any]) -> list[Tensor]:
    dtype = next((each.dtype for each in inputs if isinstance(each, (Tensor, Variable))), None)
    tensors = []
    for each in inputs:
        tensors.append(convert(each, None, dtype))
        dtype = tensors[-1].dtype if dtype is None else dtype
    return tensors


def _run(steps: list[_Step], slots: list[Any]) -> Tensor:
    for op, slot, other, arguments in steps:
        if other is None:
            slots[slot] = op(slots[slot], *arguments)
        else:
            slots[slot], slots[other] = op(slots[slot], slots[other], *arguments), None
    return slots[slot]


@functools.lru_cache(256)
def _parse(equation: str, count: int) -> tuple[list[str], str]:
    """The inputs' terms and the output's, with a single dot for an ellipsis."""
    match = re.fullmatch(rf"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?", "".join(equation.split()))
    if not match:
        raise ValueError(f"einsum: {equation!r} is not an equation")
    left = match[1].replace("...", ".")
    terms = left.split(",")
    if len(terms) != count:
        raise ValueError(f"einsum: {equation!r} takes {len(terms)} inputs, but got {count}")
    if match[2] is None:
        return terms, "." + "".join(sorted(each for each in left if each.isalpha() and left.count(each) == 1))
    output = match[2].replace("...", ".")
    if len(set(output)) < len(output) or not set(output) <= {*left, "."}:
        raise ValueError(f"einsum: the output of {equation!r} must have distinct labels, which the inputs have too")
    return terms, output


def _labels(term: str, ellipsis_rank: int) -> list[_Label]:
    before, dot, after = term.partition(".")
    return [*before, *range(-ellipsis_rank if dot else 0, 0), *after]


def _is_one(size: Size) -> bool:
    return type(size) is int and size == 1


class _Operand:
    """The axes of the tensor in a slot, after the steps so far. Each method adds a step only if one is needed."""

    def __init__(self, steps: list[_Step], slot: int, labels: list[_Label], sizes: Sequence[Size]) -> None:
        self.steps, self.slot, self.labels, self.sizes = steps, slot, labels, dict(zip(labels, sizes, strict=True))

    def apply(self, op: Any, *arguments: Any, other: _Operand | None = None) -> None:
        self.steps.append((op, self.slot, None if other is None else other.slot, (*arguments, None)))

    def permute(self, axes: list[int]) -> None:
        if axes != sorted(axes):
            self.apply(ops.Transpose, tuple(axes))
            self.labels = [self.labels[axis] for axis in axes]

    def arrange(self, labels: list[_Label]) -> None:
        self.permute([self.labels.index(label) for label in labels])

    def take_diagonals(self) -> None:
        for label in self.sizes:
            while len(pair := [axis for axis, each in enumerate(self.labels) if each == label][:2]) == 2:
                self.permute([axis for axis in range(len(self.labels)) if axis not in pair] + pair)
                self.apply(diag_part)
                self.labels = self.labels[:-1]

    def keep_only(self, needed: set[_Label]) -> None:
        if axes := tuple(axis for axis, label in enumerate(self.labels) if label not in needed):
            self.apply(ops.Sum, axes, False)
            self.labels = [label for label in self.labels if label in needed]

    def group(self, groups: list[list[_Label]]) -> None:
        """Gives the tensor one axis for each group of labels."""
        self.arrange([label for group in groups for label in group])
        if any(len(group) != 1 for group in groups):
            self.apply(ops.Reshape, [math.prod(self.sizes[label] for label in group) for group in groups])

    def as_matrices(self, batch: list[_Label], rows: list[_Label], columns: list[_Label]) -> bool:
        """Returns whether the matrices were left transposed, which spares a copy."""
        is_transposed = bool(rows and columns) and self.labels[-1] in rows
        self.group([[label] for label in batch] + ([columns, rows] if is_transposed else [rows, columns]))
        return is_transposed

    def take_sizes(self, other: _Operand) -> None:
        for label in other.labels:
            own, size = self.sizes.get(label, 1) if label in self.labels else 1, other.sizes[label]
            if type(own) is int:
                self.sizes[label] = size if own == 1 else own
            elif not _is_one(size):
                self.sizes[label] = size if type(size) is int else ops.SelectV2(own == 1, size, own, None)


def _multiply(a: _Operand, b: _Operand, needed: set[_Label], output: list[_Label]) -> _Operand:
    """Contracts two operands down to the `needed` labels, in an order close to the output's."""
    a.keep_only(needed | set(b.labels))
    b.keep_only(needed | set(a.labels))
    shared = [label for label in a.labels if label in b.labels]
    batch, summed = [each for each in shared if each in needed], [each for each in shared if each not in needed]
    rows, columns = ([label for label in each.labels if label not in shared] for each in (a, b))
    if not summed or (batch and not rows and not columns):
        labels = a.labels + columns
        if set(labels) == set(output):
            labels = output
        for each in (a, b):
            each.group([[label] if label in each.labels else [] for label in labels])
        a.apply(ops.Mul, other=b)
        a.take_sizes(b)
        a.labels = labels
        a.keep_only(needed)
        return a
    if output == batch + columns + rows != batch + rows + columns:
        a, b, rows, columns = b, a, columns, rows
    flags = a.as_matrices(batch, rows, summed), b.as_matrices(batch, summed, columns)
    a.apply(ops.MatrixProduct, *flags, False, False, other=b)
    a.take_sizes(b)
    a.labels = batch + rows + columns
    if not len(rows) == len(columns) == 1:
        a.apply(ops.Reshape, [a.sizes[label] for label in a.labels])
    return a


def _order(operands: list[_Operand], output: list[_Label]) -> Sequence[Sequence[int]]:
    """The operands that each round takes from the list, to whose end their product goes."""
    numbers = {label: i for i, label in enumerate(dict.fromkeys(label for each in operands for label in each.labels))}
    if len(operands) <= 2 or len(numbers) > _MAX_PATH_LABELS:
        return [range(len(operands))]
    arguments: list[Any] = []
    known = {label: size for each in operands for label, size in each.sizes.items() if type(size) is int and size > 1}
    for each in operands:
        shape = [1 if _is_one(each.sizes[label]) else known.get(label, _ASSUMED_SIZE) for label in each.labels]
        arguments += [np.broadcast_to(False, shape), [numbers[label] for label in each.labels]]
    method = "optimal" if len(operands) <= _MAX_OPTIMAL_OPERANDS else "greedy"
    return np.einsum_path(*arguments, [numbers[label] for label in output], optimize=(method, 2**62))[0][1:]


def _plan(equation: str, terms: list[str], output_term: str, shapes: Sequence[Sequence[Size]]) -> list[_Step]:
    def mismatch(problem: str) -> Exception:
        shown = [tuple(size if type(size) is int else None for size in shape) for shape in shapes]
        return errors.ShapeMismatchError(None, None, f"einsum: {equation!r} does not fit shapes {shown}: {problem}")

    steps: list[_Step] = []
    operands: list[_Operand] = []
    known: dict[_Label, int] = {}
    widest = 0
    for slot, (term, shape) in enumerate(zip(terms, shapes, strict=True)):
        extra = len(shape) - len(term.replace(".", ""))
        if extra < 0 or (extra and not ("." in term and "." in output_term)):
            raise mismatch(f"input {slot} has too {'few' if extra < 0 else 'many'} axes")
        widest, labels = max(widest, extra), _labels(term, extra)
        for label, size in zip(labels, shape, strict=True):
            if type(size) is int and (size != 1 or type(label) is str) and known.setdefault(label, size) != size:
                raise mismatch(f"axis {label} has sizes {known[label]} and {size}")
        operands.append(_Operand(steps, slot, labels, shape))
        operands[-1].take_diagonals()
    output = _labels(output_term, widest)
    for positions in _order(operands, output):
        product, *factors = reversed([operands.pop(position) for position in sorted(positions, reverse=True)])
        while factors:
            factor = factors.pop(0)
            product = _multiply(
                product, factor, set(output).union(*(each.labels for each in operands + factors)), output
            )
        operands.append(product)
    product.keep_only(set(output))
    product.arrange(output)
    return steps or [(ops.Identity, 0, None, (None,))]


@functools.lru_cache(1024)
def _cached_plan(equation: str, *shapes: Any) -> list[_Step] | None:
    """None unless all sizes are known."""
    terms, output = _parse(equation, len(shapes))
    return None if any(shape is None or None in shape for shape in shapes) else _plan(equation, terms, output, shapes)


def _with_unknown_sizes(equation: str, tensors: list[Tensor]) -> Tensor:
    terms, output = _parse(equation, len(tensors))
    batch = None
    if any(x.ndim is None and "." in term for x, term in zip(tensors, terms, strict=True)) and "." in output:
        tensors, batch = _merge_ellipses(terms, tensors)
    for i, term in enumerate(terms):
        if tensors[i].ndim is None:
            tensors[i] = ops.EnsureShape(
                tensors[i], [None] * len(term.replace(".", "") if batch is None else term), None
            )
    shapes = [[size_along(x, axis) for axis in range(x.ndim)] for x in tensors]
    steps = _plan(equation, terms, output, shapes)
    _check_when_run(equation, terms, shapes)
    result = _run(steps, list(tensors))
    if batch is None:
        return result
    shape, axis = ops.Shape(result, int32, None), output.index(".")
    return ops.Reshape(result, _joined(shape[:axis], batch, shape[axis + 1 :]), None)


def _check_when_run(equation: str, terms: list[str], shapes: list[list[Size]]) -> None:
    """Keeps a letter's sizes from broadcasting, which the ops of a plan would let them."""
    first: dict[_Label, Size] = {}
    for term, shape in zip(terms, shapes, strict=True):
        for label, size in zip(_labels(term, len(shape) - len(term.replace(".", ""))), shape, strict=True):
            expected = first.setdefault(label, size)
            if type(label) is str and expected is not size and not type(expected) is type(size) is int:
                require(expected == size, f"einsum: the sizes of axis {label} in {equation!r} differ:", expected, size)


def _joined(*sizes: Any) -> Tensor:
    return ops.ConcatV2(list(sizes), 0, None)


def _merge_ellipses(terms: list[str], tensors: list[Tensor]) -> tuple[list[Tensor], Tensor]:
    """Broadcasts the axes of each ellipsis, however many, and makes one of them. Also returns their sizes."""
    parts = {}
    for i, term in enumerate(terms):
        if (begin := term.find(".")) >= 0:
            shape = ops.Shape(tensors[i], int32, None)
            end = ops.Rank(tensors[i], None) - (len(term) - begin - 1)
            parts[i] = shape[:begin], shape[begin:end], shape[end:]
    batch = ops.Shape(sum(ops.Fill(own, 0, None) for _, own, _ in parts.values()), int32, None)
    merged = list(tensors)
    for i, (before, own, after) in parts.items():
        ones = ops.Fill(ops.Shape(batch, int32, None) - ops.Shape(own, int32, None), 1, None)
        x = ops.BroadcastTo(
            ops.Reshape(tensors[i], _joined(before, ones, own, after), None), _joined(before, batch, after), None
        )
        merged[i] = ops.Reshape(x, _joined(before, ops.Prod(batch, 0, True, None), after), None)
    return merged, batch
