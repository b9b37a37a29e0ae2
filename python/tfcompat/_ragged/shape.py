"""The shape of a ragged tensor, and the functions that take one."""

from __future__ import annotations

from typing import Any

from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, ops, static_value
from tfcompat._dispatch import Handlers, NotDenseError
from tfcompat._dtypes import DType, int32
from tfcompat._ragged import rows
from tfcompat._ragged.broadcasting import broadcast
from tfcompat._ragged.tensor import RaggedTensor, handlers, levels_of, operand, wrap, wrap_like
from tfcompat._typing import DTypeLike


class DynamicRaggedShape(CompositeTensor):
    """What `shape` returns for a ragged tensor: the partition of each axis that has one, and the shape of the values.

    An index gives the size of an axis that is not ragged, and `[:n]` the shape of the first `n` axes.
    """

    def __init__(self, levels: list[RaggedTensor], inner_shape: Tensor) -> None:
        self._levels = [wrap(None, level._splits, level._length) for level in levels]
        self._inner_shape = inner_shape

    @property
    def inner_shape(self) -> Tensor:
        """The shape of the flat values."""
        return self._inner_shape

    @property
    def dtype(self) -> DType:
        """The type of the sizes."""
        return self._inner_shape.dtype

    @property
    def num_row_partitions(self) -> int:
        """The ragged rank."""
        return len(self._levels)

    @property
    def inner_rank(self) -> Any:
        """The rank of the flat values, if it is known."""
        return self._inner_shape.shape[0]

    @property
    def rank(self) -> Any:
        """The number of axes, if it is known."""
        return None if self.inner_rank is None else self.inner_rank + len(self._levels)

    def is_uniform(self, axis: int) -> bool:
        """Whether the axis has one size."""
        return not 0 < axis <= len(self._levels) or self._levels[axis - 1]._length is not None

    def with_dtype(self, dtype: DTypeLike) -> DynamicRaggedShape:
        """The same shape in int32 or int64."""
        return DynamicRaggedShape(self._levels, ops.Cast(self._inner_shape, rows.splits_dtype(dtype)))

    def static_lengths(self, ragged_lengths: bool = True) -> list[Any]:
        """For each axis its size, or a tuple of its row lengths, or None where tracing does not know them."""

        def known(axis: int) -> Any:
            if not self.is_uniform(axis) and not ragged_lengths:
                return None
            value = static_value(self[axis] if self.is_uniform(axis) else self._levels[axis - 1].row_lengths())
            return value if value is None else tuple(value.tolist()) if value.ndim else int(value)

        return [known(axis) for axis in range(self.rank)]

    def __getitem__(self, key: int | slice) -> Any:
        depth = len(self._levels)
        if isinstance(key, slice):
            start, stop, step = key.indices(self.rank)
            if step != 1 or (start and depth):
                raise ValueError(f"only the leading axes of a ragged shape can be sliced out, not {key}")
            if stop > depth or not depth:
                return DynamicRaggedShape(self._levels, self._inner_shape[start : stop - depth])
            counts = [rows.row_count(self._levels[stop - 1])] if stop else []
            return DynamicRaggedShape(self._levels[: max(stop - 1, 0)], convert(counts, self.dtype))
        axis = key if self.rank is None else range(self.rank)[key]
        if axis > depth or not depth:
            return self._inner_shape[axis - depth]
        if not self.is_uniform(axis):
            raise ValueError(f"axis {axis} is ragged, so it has no one size")
        return rows.as_index(self._levels[axis - 1]._length if axis else rows.row_count(self._levels[0]), self.dtype)

    def _components(self) -> list[Tensor]:
        return [self._inner_shape, *(level._splits for level in self._levels)]

    def _with_components(self, components: Any) -> DynamicRaggedShape:
        return DynamicRaggedShape(levels_of(wrap_like(self._levels, None)._with_components(components)), components[0])

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
        if not all(map(self.is_uniform, range(len(self._levels) + 1))):
            raise NotDenseError(f"{self} cannot be a vector of sizes")
        return convert([self[axis] for axis in range(self.rank)], dtype or self.dtype)

    def __repr__(self) -> str:
        return f"<DynamicRaggedShape lengths={self.static_lengths()} num_row_partitions={len(self._levels)}>"


_shape_handlers = Handlers(DynamicRaggedShape, __name__)


@handlers.register("Shape")
def _shape(x: RaggedTensor, dtype: DTypeLike, name: str | None) -> DynamicRaggedShape:
    return DynamicRaggedShape(levels_of(x), ops.Shape(x.flat_values, dtype or int32, name))


def _register_filler(op: Any) -> None:
    _shape_handlers[op.__name__] = lambda shape, *rest: wrap_like(shape._levels, op(shape._inner_shape, *rest))


for _op in (ops.Zeros, ops.Ones, ops.Fill):
    _register_filler(_op)


@handlers.register("Reshape")
@_shape_handlers.register("Reshape")
def _reshape(x: Any, shape: Any, name: str | None) -> Any:
    values = x.flat_values if type(x) is RaggedTensor else x
    if type(shape) is not DynamicRaggedShape:
        return ops.Reshape(values, shape, name)
    return wrap_like(shape._levels, ops.Reshape(values, shape._inner_shape, name))


@handlers.register("BroadcastTo")
@_shape_handlers.register("BroadcastTo")
def _broadcast_to(x: Any, shape: Any, name: str | None) -> Any:
    x, model = operand(x), ops.Zeros(shape, "bool")
    if type(x) is type(model) is Tensor:
        return ops.BroadcastTo(x, shape._inner_shape, name)
    levels, (_, values) = broadcast([model, x])
    model = rows.as_ragged(model, levels[0]._splits.dtype, len(levels))
    for level, wanted in zip(levels, levels_of(model), strict=True):
        rows.match_rows(level, wanted)
    return wrap_like(levels, ops.BroadcastTo(values, ops.Shape(model.flat_values), name))


@_shape_handlers.register("BroadcastArgs")
def _broadcast_shapes(a: Any, b: Any, name: str | None) -> DynamicRaggedShape:
    both = ops.Zeros(a, "bool") | ops.Zeros(b, "bool")
    dtype = (a if type(a) is DynamicRaggedShape else b).dtype
    return DynamicRaggedShape(levels_of(both), ops.Shape(getattr(both, "flat_values", both), dtype, name))
