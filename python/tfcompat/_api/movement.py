"""Functions that copy elements to places which depend on shapes alone."""

from __future__ import annotations

from math import copysign
from numbers import Integral
from typing import Any

from tfcompat import errors
from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._direct import direct_for
from tfcompat._tensor_shape import Dimension
from tfcompat._typing import TensorLike

# Small ints are shared, so this spots the default of `pad` without a call.
_DEFAULT_FILL = 0


@direct_for("Transpose", "a", "perm", "name")
def transpose(
    a: TensorLike, perm: TensorLike = None, conjugate: bool = False, name: str | None = "transpose"
) -> Tensor:
    """Permutes the axes: axis `i` of the result is axis `perm[i]` of `a`. By default it reverses them."""
    if conjugate:
        return ops.ConjugateTranspose(a, perm, name)
    return ops.Transpose(a, perm, name)


def matrix_transpose(a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Swaps the last two axes."""
    if conjugate and (a := convert(a)).dtype.is_complex:
        a = ops.Conj(a, name)
    return ops.MatrixTranspose(a, name)


@direct_for("ConcatV2", "values", "axis", "name", first_is=(list, tuple))
def concat(values: TensorLike, axis: TensorLike, name: str | None = "concat") -> Tensor:
    """Joins tensors along an axis that they have."""
    if not isinstance(values, (list, tuple)):
        values = [values]
    return ops.ConcatV2(values, axis, name)


@direct_for("Pack", "values", "axis", "name")
def stack(values: TensorLike, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors of one shape along a new axis."""
    try:
        return ops.Pack(values, axis, name)
    except (TypeError, IndexError):
        if axis != 0 or (isinstance(values, (list, tuple)) and any(isinstance(each, Tensor) for each in values)):
            raise
    # Along the first axis anything that converts will do: no values, a mix of Python numbers, or one tensor.
    return convert(values)


def parallel_stack(values: TensorLike, name: str | None = "parallel_stack") -> Tensor:
    """Joins tensors of one shape along a new first axis."""
    return ops.Pack(values, 0, name)


def unstack(value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack") -> list[Tensor]:
    """Returns the slices along `axis`. `num`, their number, is needed only where tracing does not know it."""
    if num is None:
        value = convert(value)
        dims = value._dims
        if dims is not None and not -len(dims) <= axis < len(dims):
            raise errors.InvalidShapeError(None, None, f"unstack: shape {dims} has no axis {axis}")
        num = None if dims is None else dims[axis]
        if num is None:
            raise ValueError(f"unstack: pass num, since the size of axis {axis} of shape {value.shape} is not known")
    return ops.Unpack(value, num, axis, name)


def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """Cuts along `axis` into a number of equal parts, or into parts of the listed sizes, one of which may be -1."""
    if isinstance(num_or_size_splits, (int, Integral, Dimension)):
        return ops.Split(axis, value, num_or_size_splits, name)
    sizes = convert(num_or_size_splits)
    dims = sizes._dims
    if dims == ():
        raise ValueError("split: num_or_size_splits must be an int or a vector of sizes, not a tensor of shape ()")
    if num is None:
        num = dims and dims[0]
        if num is None:
            raise ValueError(f"split: pass num, since the length of sizes of shape {sizes.shape} is not known")
    return ops.SplitV(value, sizes, axis, num, name)


@direct
def tile(input: TensorLike, multiples: TensorLike, name: str | None = None) -> Tensor:
    """Repeats the whole tensor `multiples[i]` times along each axis `i`."""
    return ops.Tile(input, multiples, name)


@direct
def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """Repeats axes of size 1, and adds leading axes, to reach `shape`."""
    return ops.BroadcastTo(input, shape, name)


def _is_plain_zero(value: Any) -> bool:
    """Whether `value` is a Python zero, which serves for every dtype. A negative zero has to keep its sign."""
    return isinstance(value, (int, float)) and value == 0 and copysign(1, value) > 0


@direct_for("Pad", "tensor", "paddings", "name")
def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Adds `paddings[i][0]` elements before each axis `i` and `paddings[i][1]` after it.

    They are `constant_values`, or a mirror image that leaves out the edge (REFLECT) or repeats it (SYMMETRIC).
    """
    if mode != "CONSTANT":
        mode = mode.upper()
        if mode in ("REFLECT", "SYMMETRIC"):
            return ops.MirrorPad(tensor, paddings, mode, name)
        if mode != "CONSTANT":
            raise ValueError(f"pad: mode must be CONSTANT, REFLECT or SYMMETRIC, not {mode!r}")
    if constant_values is _DEFAULT_FILL or constant_values is None or _is_plain_zero(constant_values):
        return ops.Pad(tensor, paddings, name)
    return ops.PadV2(tensor, paddings, constant_values, name)


@direct
def slice(input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None) -> Tensor:
    """Returns `size[i]` elements from `begin[i]` on along each axis `i`. A size of -1 means the rest."""
    return ops.Slice(input_, begin, size, name)


def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """Returns `input_[begin[0]:end[0]:strides[0], ...]`.

    Bit `i` of a mask changes index `i`: it leaves out its begin or its end, or makes it `...`, `None` or the plain
    integer `begin[i]`. Given the variable `var`, the result has an `assign` method, which replaces that part of it.
    """
    if strides is None:
        strides = ops.OnesLike(begin, None)
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    part = ops.StridedSlice(input_, begin, end, strides, *masks, name)
    return part if var is None else var._assignable_part(part, (begin, end, strides), lambda bounds: (bounds, masks))


@direct
def reverse(tensor: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Reverses the order along each of the listed axes."""
    return ops.ReverseV2(tensor, axis, name)


@direct
def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps along `seq_axis` of each slice `i` along `batch_axis`."""
    return ops.ReverseSequence(input, seq_lengths, seq_axis, batch_axis, name)


@direct
def space_to_batch(input: TensorLike, block_shape: TensorLike, paddings: TensorLike, name: str | None = None) -> Tensor:
    """Pads the axes after the first, cuts them into blocks, and makes a batch of each position within a block."""
    return ops.SpaceToBatchND(input, block_shape, paddings, name)


@direct
def space_to_batch_nd(
    input: TensorLike, block_shape: TensorLike, paddings: TensorLike, name: str | None = None
) -> Tensor:
    """The same as `space_to_batch`."""
    return ops.SpaceToBatchND(input, block_shape, paddings, name)


def batch_to_space(input: TensorLike, block_shape: TensorLike, crops: TensorLike, name: str | None = None) -> Tensor:
    """Undoes `space_to_batch`. An int for `block_shape` means a square block."""
    if isinstance(block_shape, int):
        block_shape = (block_shape, block_shape)
    return ops.BatchToSpaceND(input, block_shape, crops, name)


def required_space_to_batch_paddings(
    input_shape: TensorLike, block_shape: TensorLike, base_paddings: TensorLike = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns the least paddings, from `base_paddings` up, that make whole blocks, and the crops of what was added."""
    sizes, block = convert(input_shape, "int32"), convert(block_shape, "int32")
    zeros = ops.ZerosLike(block, name)
    base = ops.Pack([zeros, zeros], 1, name) if base_paddings is None else convert(base_paddings, "int32")
    if not (
        block.shape.is_compatible_with([None])
        and block.shape.is_fully_defined()
        and sizes.shape.is_compatible_with(block.shape)
        and base.shape.is_compatible_with([*block.shape, 2])
    ):
        raise ValueError(
            "required_space_to_batch_paddings: the shapes must be (n,), (n,) and (n, 2) for a known n, "
            f"not {sizes.shape}, {block.shape} and {base.shape}"
        )
    before, after = ops.Unpack(base, 2, 1, name)
    extra = -(sizes + before + after) % block
    return ops.Pack([before, after + extra], 1, name), ops.Pack([zeros, extra], 1, name)


@direct
def space_to_depth(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Makes each square block of pixels one pixel, whose channels go by row, column and channel within the block."""
    return ops.SpaceToDepth(input, block_size, data_format, name)


@direct
def depth_to_space(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Undoes `space_to_depth`."""
    return ops.DepthToSpace(input, block_size, data_format, name)
