"""`map_fn` with ragged inputs or results."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfcompat import nest
from tfcompat._api.control_flow import while_loop
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import as_dtype, int32
from tfcompat._ragged import rows
from tfcompat._ragged.spec import RaggedTensorSpec
from tfcompat._ragged.tensor import levels_of, operand, wrap
from tfcompat._tensor_array import TensorArray
from tfcompat._tensor_spec import TensorSpec


def row_signature(x: Any) -> Any:
    if type(x) is Tensor:
        return x.dtype
    return RaggedTensorSpec(rows.loosened(x).shape[1:], x.dtype, x.ragged_rank - 1, x._splits.dtype)


def _arrays(signature: Any, count: Any, infer_shape: bool) -> list[TensorArray]:
    """Where the results for one leaf go. Ragged ones take an array for the values, and one for each axis."""
    if isinstance(signature, TensorSpec):
        return [TensorArray(signature.dtype, count, infer_shape=infer_shape, element_shape=signature.shape)]
    if not isinstance(signature, RaggedTensorSpec):
        return [TensorArray(as_dtype(signature), count, infer_shape=infer_shape)]
    dims, depth = signature.shape._dims, signature.ragged_rank
    parts = [
        (signature.dtype, dims and (None, *dims[depth + 1 :])),
        *[(signature.row_splits_dtype, [None])] * (depth + 1),
    ]
    return [TensorArray(dtype, count, infer_shape=False, element_shape=shape) for dtype, shape in parts]


def _parts(signature: Any, value: Any) -> list[Any]:
    if not isinstance(signature, RaggedTensorSpec):
        return [value]
    dtype, depth = signature.row_splits_dtype, signature.ragged_rank
    value = rows.as_ragged(operand(value, signature.dtype), dtype, depth)
    if rows.depth_of(value) != depth or not signature.shape.is_compatible_with(value.shape):
        raise ValueError(f"map_fn: a result of shape {value.shape} does not fit {signature}")
    lengths = [ops.Cast(level.row_lengths(), dtype) for level in levels_of(value)]
    return [value.flat_values if depth else value, convert([rows.row_count(value)], dtype), *lengths]


def _joined(array: TensorArray, shape: Any, count: Any) -> Tensor:
    if rows.is_known_as(count, 0):
        return ops.Zeros([size or 0 for size in shape or (0,)], array.dtype)
    return array.concat()


def _stacked(signature: Any, arrays: list[TensorArray], count: Any) -> Any:
    if not isinstance(signature, RaggedTensorSpec):
        return arrays[0].stack()
    x: Any
    x, *nested_lengths = (_joined(array, array.element_shape._dims, count) for array in arrays)
    dims = signature.shape._dims
    for axis, lengths in reversed(list(enumerate(nested_lengths))):
        if axis == 0 and type(count) is int:
            lengths = ops.Reshape(lengths, [count])
        x = wrap(x, ops.RaggedSplitsOfLengths(lengths), dims and dims[axis])
    return x


def map_fn(
    fn: Callable[[Any], Any], elems: Any, signature: Any, back_prop: bool = True, infer_shape: bool = True
) -> Any:
    """`map_fn`."""
    inputs = [operand(leaf) for leaf in nest.flatten(elems)]
    count = rows.row_count(inputs[0])
    for other in map(rows.row_count, inputs[1:]):
        rows.require(other == count, "map_fn: elems differ in their numbers of rows:", count, other)
    if signature is None:
        signature = nest.pack_sequence_as(elems, [row_signature(x) for x in inputs])
    leaves = nest.flatten(signature)
    size = count if type(count) is int else ops.Cast(count, int32)

    def step(row: Any, outputs: list[list[TensorArray]]) -> tuple[Any, Any]:
        result = fn(nest.pack_sequence_as(elems, [x[row] for x in inputs]))
        nest.assert_same_structure(signature, result)
        return row + 1, [
            [array.write(row, part) for array, part in zip(arrays, _parts(leaf, value), strict=True)]
            for leaf, value, arrays in zip(leaves, nest.flatten(result), outputs, strict=True)
        ]

    start = 0, [_arrays(leaf, size, infer_shape) for leaf in leaves]
    _, outputs = while_loop(lambda row, _: row < size, step, start, back_prop=back_prop)
    return nest.pack_sequence_as(signature, [_stacked(*pair, count) for pair in zip(leaves, outputs, strict=True)])
