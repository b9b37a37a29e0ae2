"""Functions that call another for each row of some tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat import _sparse, _traced_control, nest
from tfcompat._checks import require
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, executing_eagerly, ops
from tfcompat._dtypes import DType, as_dtype, int64
from tfcompat._func_graph import FuncGraph
from tfcompat._sizes import size_along
from tfcompat._tensor_array import TensorArray
from tfcompat._tensor_shape import TensorShape
from tfcompat._tensor_spec import TensorSpec, TypeSpec
from tfcompat.errors import InvalidIndexerError, OutOfRangeError, ShapeMismatchError


def _with_rows(function: str, elems: Any) -> list[Tensor]:
    tensors = [convert(leaf) for leaf in nest.flatten(elems)]
    if not tensors or any(tensor._dims == () for tensor in tensors):
        shapes = ", ".join(str(tensor.shape) for tensor in tensors)
        raise InvalidIndexerError(None, None, f"{function}: elems must be tensors with rows, not of shapes [{shapes}]")
    return tensors


class _Rows:
    """A structure of tensors with equally many rows."""

    def __init__(self, function: str, fn: Any, elems: Any) -> None:
        if not callable(fn):
            raise TypeError(f"{function}: fn must be callable, not {fn!r}")
        self.function, self.structure, self.tensors = function, elems, _with_rows(function, elems)
        counts = [size_along(tensor, 0) for tensor in self.tensors]
        known = {count for count in counts if isinstance(count, int)}
        if len(known) > 1:
            raise ShapeMismatchError(None, None, f"{function}: elems differ in their numbers of rows: {sorted(known)}")
        self.count = min(known) if known else counts[0]
        if others := [count for count in counts if not isinstance(count, int) and count is not self.count]:
            message = f"{function}: elems differ in their numbers of rows:"
            require(ops.Pack(others, 0) == self.count, message, self.count, *others)
        self.unpacked = [ops.Unpack(each, self.count, 0) for each in self.tensors] if executing_eagerly() else None

    def __getitem__(self, index: Any) -> Any:
        if self.unpacked is None:
            row = [ops.GatherV2(tensor, index, 0) for tensor in self.tensors]
        else:
            row = [rows[index] for rows in self.unpacked]
        return row[0] if type(self.structure) is Tensor else nest.pack_sequence_as(self.structure, row)

    def position(self, step: Any, reverse: bool) -> Any:
        return self.count - 1 - step if reverse else step

    def start(self, initializer: Any, reverse: bool) -> tuple[Any, int]:
        """The first accumulator, and how many rows it has used up."""
        if initializer is not None:
            return nest.map_structure(_traced_control.as_carried, initializer), 0
        if self.unpacked is not None and not self.count:
            raise OutOfRangeError(None, None, f"{self.function}: elems has no rows, and there is no initializer")
        return self[self.position(0, reverse)], 1

    def repeat(self, step: Callable[[Any, Any], Any], state: Any, first: int, reverse: bool, back_prop: bool) -> Any:
        """The state after `state = step(position, state)` for each row from the `first` on."""
        if self.unpacked is not None:
            for index in range(first, self.count):
                state = step(self.position(index, reverse), state)
            return state
        return _traced_control.repeat(
            lambda index, _: index < self.count,
            lambda index, state: (index + 1, step(self.position(index, reverse), state)),
            (first, state),
            back_prop=back_prop,
        )[1]

    def arrays(self, specs: Sequence[tuple[DType, TensorShape]], infer_shape: bool) -> list[TensorArray]:
        return [TensorArray(dtype, self.count, infer_shape=infer_shape, element_shape=shape) for dtype, shape in specs]


def _written(arrays: list[TensorArray], position: Any, values: Any) -> list[TensorArray]:
    return [array.write(position, value) for array, value in zip(arrays, nest.flatten(values), strict=True)]


def _dtype_and_shape(signature: Any) -> tuple[DType, TensorShape]:
    if isinstance(signature, TensorSpec):
        return signature.dtype, signature.shape
    return as_dtype(signature), TensorShape(None)


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """Returns `fn(row)` for each row of `elems`, stacked.

    The results have the structure and dtypes of `elems`, or else of `fn_output_signature` (once called `dtype`), which
    holds dtypes or specs.
    """
    signature = dtype if fn_output_signature is None else fn_output_signature
    leaves = nest.flatten((elems, signature))
    if any(isinstance(leaf, (CompositeTensor, TypeSpec)) and not isinstance(leaf, TensorSpec) for leaf in leaves):
        return _sparse.mapping.map_fn(fn, elems, signature, back_prop, infer_shape)  # It takes ragged ones too.
    rows = _Rows("map_fn", fn, elems)
    if signature is None:
        signature = nest.pack_sequence_as(elems, [tensor.dtype for tensor in rows.tensors])

    def step(position: Any, arrays: list[TensorArray]) -> list[TensorArray]:
        result = fn(rows[position])
        nest.assert_same_structure(signature, result)
        return _written(arrays, position, result)

    arrays = rows.arrays([_dtype_and_shape(each) for each in nest.flatten(signature)], infer_shape)
    return nest.pack_sequence_as(signature, [each.stack() for each in rows.repeat(step, arrays, 0, False, back_prop)])


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Returns every value of `total = fn(total, row)`, stacked. The first total is `initializer`, or a row."""
    rows = _Rows("scan", fn, elems)
    first, used = rows.start(initializer, reverse)

    def step(position: Any, state: tuple[Any, list[TensorArray]]) -> tuple[Any, list[TensorArray]]:
        total = fn(state[0], rows[position])
        nest.assert_same_structure(first, total)
        return total, _written(state[1], position, total)

    specs = [(each.dtype, each.shape if infer_shape else TensorShape(None)) for each in nest.flatten(first)]
    arrays = rows.arrays(specs, infer_shape)
    if used:
        arrays = _written(arrays, rows.position(0, reverse), first)
    _, arrays = rows.repeat(step, (first, arrays), used, reverse, back_prop)
    return nest.pack_sequence_as(first, [array.stack() for array in arrays])


def _fold(rows: _Rows, fn: Callable[[Any, Any], Any], initializer: Any, reverse: bool, back_prop: bool) -> Any:
    first, used = rows.start(initializer, reverse)
    return rows.repeat(lambda position, total: fn(total, rows[position]), first, used, reverse, back_prop)


def foldl(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """Returns the last value of `total = fn(total, row)`, from the first row to the last."""
    return _fold(_Rows("foldl", fn, elems), fn, initializer, False, back_prop)


def foldr(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """Returns the last value of `total = fn(total, row)`, from the last row to the first."""
    return _fold(_Rows("foldr", fn, elems), fn, initializer, True, back_prop)


def _batch_size(tensors: list[Tensor]) -> Tensor:
    """The number of rows that all of them broadcast to."""
    counts = [size_along(tensor, 0) for tensor in tensors]
    known = {count for count in counts if isinstance(count, int)} - {1}
    if len(known) > 1:
        raise ShapeMismatchError(None, None, f"vectorized_map: elems differ in their numbers of rows: {sorted(known)}")
    unknown = [ops.Cast(count, int64) for count in counts if not isinstance(count, int)]
    if known or not unknown:
        return convert(min(known, default=1), int64)
    size = unknown[0]
    for count in unknown[1:]:
        size = ops.SelectV2(ops.Equal(size, 1), count, size)
    return size


def _with_batch_size(tensor: Tensor, size: Tensor) -> Tensor:
    if tensor.shape[0] not in (None, 1):
        return tensor
    return ops.BroadcastTo(tensor, ops.ConcatV2([ops.ExpandDims(size, 0), ops.Shape(tensor, int64)[1:]], 0))


def vectorized_map(fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True) -> Any:
    """Returns `fn(row)` for each row of `elems`, stacked. `fn` is traced once, and each op then runs on all rows.

    A tensor with one row is repeated. Ops that cannot take a whole batch always run in a loop, without a warning.
    """
    tensors = _with_rows("vectorized_map", elems)
    size = _batch_size(tensors)
    if len(tensors) > 1:
        tensors = [_with_batch_size(tensor, size) for tensor in tensors]
    with FuncGraph("vectorized_map") as graph:
        row = [graph._add_placeholder(tensor.dtype, tensor.shape[1:]._dims, None) for tensor in tensors]
        result = fn(nest.pack_sequence_as(elems, row))
        leaves = [None if leaf is None else _traced_control.as_carried(leaf) for leaf in nest.flatten(result)]
        graph.set_outputs([None if leaf is None else convert(leaf) for leaf in leaves])
    return nest.pack_sequence_as(result, graph.vectorize(tensors, size))
