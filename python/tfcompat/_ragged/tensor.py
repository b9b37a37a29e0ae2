"""The RaggedTensor class."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tfcompat import _dtypes, _ragged
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, ops
from tfcompat._dispatch import Handlers, NotDenseError
from tfcompat._dtypes import DType, int64
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, TensorLike


def _operators(op: Callable[..., Any], on_bools: Callable[..., Any] | None = None) -> tuple[Any, Any]:
    """An operator and its reflection. The op hands ragged inputs to its handler."""

    # Error messages name the outermost function without an underscore.
    def _forward(self: Any, other: Any) -> Any:
        return (on_bools if on_bools and self.dtype is _dtypes.bool else op)(self, other)

    def _reflected(self: Any, other: Any) -> Any:
        return (on_bools if on_bools and self.dtype is _dtypes.bool else op)(other, self)

    return _forward, _reflected


class RaggedTensor(CompositeTensor):
    """A tensor whose rows may differ in length: row `i` is `values[row_splits[i]:row_splits[i + 1]]`.

    `values` may itself be ragged. Make one with `ragged.constant` or a `from_*` method. Those always check the
    partition, whatever `validate` says.
    """

    __slots__ = ("__weakref__", "_length", "_row_lengths", "_splits", "_values")
    __array_ufunc__ = None  # So that an array on the left of an operator gives way.

    _values: Any
    _splits: Tensor
    _row_lengths: Tensor | None  # If it was made from them.
    _length: Any  # That of every row if the axis is uniform, as an int or else an int64 scalar. None if it is ragged.

    def __init__(self, values: Any, row_partition: Any, internal: bool = False) -> None:
        raise ValueError("RaggedTensor: use ragged.constant or a method such as RaggedTensor.from_row_lengths")

    @classmethod
    def from_row_splits(
        cls, values: TensorLike, row_splits: TensorLike, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row `i` is `values[row_splits[i]:row_splits[i + 1]]`."""
        return _ragged.partitions.from_splits(values, row_splits)

    @classmethod
    def from_row_lengths(
        cls, values: TensorLike, row_lengths: TensorLike, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row `i` has the next `row_lengths[i]` values."""
        return _ragged.partitions.from_lengths(values, row_lengths)

    @classmethod
    def from_row_starts(
        cls, values: TensorLike, row_starts: TensorLike, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row `i` starts at `values[row_starts[i]]`."""
        return _ragged.partitions.from_starts(values, row_starts)

    @classmethod
    def from_row_limits(
        cls, values: TensorLike, row_limits: TensorLike, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row `i` ends before `values[row_limits[i]]`."""
        return _ragged.partitions.from_limits(values, row_limits)

    @classmethod
    def from_value_rowids(
        cls,
        values: TensorLike,
        value_rowids: TensorLike,
        nrows: TensorLike = None,
        name: str | None = None,
        validate: bool = True,
    ) -> RaggedTensor:
        """`values[j]` is in row `value_rowids[j]`. The ids ascend, and `nrows` allows for empty rows at the end."""
        return _ragged.partitions.from_ids(values, value_rowids, nrows)

    @classmethod
    def from_uniform_row_length(
        cls,
        values: TensorLike,
        uniform_row_length: TensorLike,
        nrows: TensorLike = None,
        validate: bool = True,
        name: str | None = None,
    ) -> RaggedTensor:
        """All rows have one length. `nrows` is needed only if that is 0."""
        return _ragged.partitions.from_uniform_length(values, uniform_row_length, nrows)

    @classmethod
    def from_nested_row_splits(
        cls,
        flat_values: TensorLike,
        nested_row_splits: Sequence[TensorLike],
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """`from_row_splits` for each of several axes, outermost first."""
        return _ragged.partitions.from_nested(cls.from_row_splits, flat_values, nested_row_splits)

    @classmethod
    def from_nested_row_lengths(
        cls,
        flat_values: TensorLike,
        nested_row_lengths: Sequence[TensorLike],
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """`from_row_lengths` for each of several axes, outermost first."""
        return _ragged.partitions.from_nested(cls.from_row_lengths, flat_values, nested_row_lengths)

    @classmethod
    def from_nested_value_rowids(
        cls,
        flat_values: TensorLike,
        nested_value_rowids: Sequence[TensorLike],
        nested_nrows: Sequence[TensorLike] | None = None,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """`from_value_rowids` for each of several axes, outermost first."""
        counts = () if nested_nrows is None else (nested_nrows,)
        return _ragged.partitions.from_nested(cls.from_value_rowids, flat_values, nested_value_rowids, *counts)

    @classmethod
    def from_tensor(
        cls,
        tensor: TensorLike,
        lengths: TensorLike = None,
        padding: TensorLike = None,
        ragged_rank: int = 1,
        name: str | None = None,
        row_splits_dtype: DTypeLike = int64,
    ) -> RaggedTensor:
        """Cuts the rows to `lengths`, or drops `padding` from their ends. `lengths` may list a vector for each axis."""
        return _ragged.padding.from_tensor(tensor, lengths, padding, ragged_rank, row_splits_dtype)

    @classmethod
    def from_sparse(cls, st_input: Any, name: str | None = None, row_splits_dtype: DTypeLike = int64) -> RaggedTensor:
        """From a sparse matrix whose entries are in order, and fill each row from the left."""
        return _ragged.padding.from_sparse(st_input, row_splits_dtype)

    @classmethod
    def from_arrow(cls, array: Any, row_splits_dtype: DTypeLike = int64) -> RaggedTensor:
        """Copies an Arrow list array, such as one of pyarrow, a Polars Series or an Awkward Array."""
        return _ragged.arrow.from_arrow(array, row_splits_dtype)

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._values.dtype

    @property
    def _dims(self) -> Any:
        inner, count, length = self._values._dims, (self._splits._dims or (None,))[0], self._length
        return inner and (count and count - 1, length if type(length) is int else None, *inner[1:])

    @property
    def shape(self) -> TensorShape:
        """The static shape, with None for each ragged axis."""
        return TensorShape(self._dims)

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    @property
    def ragged_rank(self) -> int:
        """How many axes have row splits."""
        return 1 if type(self._values) is Tensor else self._values.ragged_rank + 1

    @property
    def values(self) -> Any:
        """The rows, joined."""
        return self._values

    @property
    def flat_values(self) -> Tensor:
        """The innermost `values`, which are dense."""
        values = self._values
        return values if type(values) is Tensor else values.flat_values

    @property
    def row_splits(self) -> Tensor:
        """Where each row starts among `values`, and then where the last ends."""
        return self._splits

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        """The splits of each axis that has them, outermost first."""
        return tuple(level._splits for level in levels_of(self))

    @property
    def uniform_row_length(self) -> Tensor | None:
        """The length of every row, or None if the axis is ragged."""
        return None if self._length is None else _ragged.rows.as_index(self._length, self._splits.dtype)

    def nrows(self, out_type: DTypeLike = None, name: str | None = None) -> Tensor:
        """The number of rows."""
        return _ragged.rows.as_index(_ragged.rows.row_count(self), out_type or self._splits.dtype)

    def row_starts(self, name: str | None = None) -> Tensor:
        """Where each row starts among `values`."""
        return self._splits[:-1]

    def row_limits(self, name: str | None = None) -> Tensor:
        """Where each row ends among `values`."""
        return self._splits[1:]

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Any:
        """The length of each list along `axis`, in the shape of the axes before it."""
        if axis == 1:
            return self._splits[1:] - self._splits[:-1] if self._row_lengths is None else self._row_lengths
        return _ragged.partitions.lengths_along(self, axis)

    def nested_row_lengths(self, name: str | None = None) -> tuple[Tensor, ...]:
        """The row lengths of each axis that has splits, outermost first."""
        return tuple(level.row_lengths() for level in levels_of(self))

    def value_rowids(self, name: str | None = None) -> Tensor:
        """The row of each of `values`."""
        return _ragged.rows.row_ids(self._splits)

    def nested_value_rowids(self, name: str | None = None) -> tuple[Tensor, ...]:
        """The row ids of each axis that has splits, outermost first."""
        return tuple(level.value_rowids() for level in levels_of(self))

    def bounding_shape(self, axis: TensorLike = None, name: str | None = None, out_type: DTypeLike = None) -> Tensor:
        """The shape of the smallest dense tensor that holds it, or the entries of that at `axis`."""
        return _ragged.padding.bounding_shape(self, axis, out_type or self._splits.dtype)

    def with_values(self, new_values: TensorLike) -> RaggedTensor:
        """The same rows, over equally many other values."""
        return _ragged.partitions.with_values(self, new_values)

    def with_flat_values(self, new_values: TensorLike) -> RaggedTensor:
        """The same rows at every depth, over equally many other flat values."""
        values = self._values
        return self.with_values(new_values if type(values) is Tensor else values.with_flat_values(new_values))

    def with_row_splits_dtype(self, dtype: DTypeLike) -> RaggedTensor:
        """The same tensor with int32 or int64 splits."""
        dtype = _ragged.rows.splits_dtype(dtype)
        values = self._values if type(self._values) is Tensor else self._values.with_row_splits_dtype(dtype)
        return wrap(values, ops.Cast(self._splits, dtype), self._length)

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """Flattens the axes from `outer_axis` to `inner_axis`, both included, into one."""
        return _ragged.reshaping.merge_dims(self, outer_axis, inner_axis)

    def to_tensor(self, default_value: TensorLike = None, name: str | None = None, shape: Any = None) -> Tensor:
        """Pads with `default_value`, or zeros. It is cut or padded to `shape`, in which None means the longest."""
        return _ragged.padding.to_tensor(self, default_value, shape)

    def to_sparse(self, name: str | None = None) -> Any:
        """A SparseTensor with the same values at the same indices."""
        return _ragged.padding.to_sparse(self)

    def to_list(self) -> list[Any]:
        """The rows as nested Python lists."""
        return _ragged.lists.to_list(self)

    def numpy(self) -> Any:
        """A plain array if all rows are equally long, and otherwise an object array of rows."""
        return _ragged.lists.to_array(self)

    def consumers(self) -> list[Any]:
        """The operations of a graph that read any of its tensors."""
        return list(dict.fromkeys(op for part in self._components() for op in part.consumers()))

    def _components(self) -> list[Any]:
        return [self.flat_values, *self.nested_row_splits]

    def _with_components(self, components: Any) -> RaggedTensor:
        values, *nested_splits = components
        for level, splits in zip(levels_of(self)[::-1], nested_splits[::-1], strict=True):
            # A length that is a tensor may belong to another graph than the new splits.
            values = wrap(values, splits, level._length if type(level._length) is int else None)
        return values

    @property
    def _type_spec(self) -> Any:
        return _ragged.RaggedTensorSpec.from_value(self)

    def __getitem__(self, key: Any) -> Any:
        return _ragged.indexing.get_item(self, key)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(_ragged.rows.row_count(self)))

    def __len__(self) -> int:
        # Without this method Polars would take it for a generator, and not ask for Arrow data.
        raise TypeError("a RaggedTensor has no len; use nrows")

    def __repr__(self) -> str:
        return _ragged.lists.describe(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return wrap, (self._values, self._splits, self._length)

    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[Any, Any]:
        return _ragged.arrow.to_arrow(self)

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
        raise NotDenseError(
            f"a RaggedTensor of shape {self.shape} was given where only a dense one will do: use to_tensor"
        )

    def __bool__(self) -> bool:
        raise TypeError("a RaggedTensor has no single truth value; use reduce_any or reduce_all")

    def __eq__(self, other: Any) -> Any:
        return other is not None and ops.Equal(self, other, False)

    def __ne__(self, other: Any) -> Any:
        return other is None or ops.NotEqual(self, other, False)

    def __neg__(self) -> RaggedTensor:
        return wrap(-self._values, self._splits, self._length)

    def __abs__(self) -> RaggedTensor:
        return wrap(abs(self._values), self._splits, self._length)

    def __invert__(self) -> RaggedTensor:
        return wrap(~self._values, self._splits, self._length)

    __add__, __radd__ = _operators(ops.AddV2)
    __sub__, __rsub__ = _operators(ops.Sub)
    __mul__, __rmul__ = _operators(ops.Mul)
    __truediv__, __rtruediv__ = _operators(ops.TrueDiv)
    __floordiv__, __rfloordiv__ = _operators(ops.FloorDiv)
    __mod__, __rmod__ = _operators(ops.FloorMod)
    __pow__, __rpow__ = _operators(ops.Pow)
    __matmul__, __rmatmul__ = _operators(ops.MatrixProduct)
    __and__, __rand__ = _operators(ops.BitwiseAnd, ops.LogicalAnd)
    __or__, __ror__ = _operators(ops.BitwiseOr, ops.LogicalOr)
    __xor__, __rxor__ = _operators(ops.BitwiseXor, ops.LogicalXor)
    __lt__, __gt__ = _operators(ops.Less)
    __le__, __ge__ = _operators(ops.LessEqual)


handlers = Handlers(RaggedTensor, "tfcompat._ragged.overloads")
_new = object.__new__


def wrap(values: Any, splits: Tensor, length: Any = None) -> RaggedTensor:
    """A ragged tensor from parts that are known to fit."""
    ragged = _new(RaggedTensor)
    ragged._values = values
    ragged._splits = splits
    ragged._length = length
    ragged._row_lengths = None
    return ragged


def levels_of(x: Any) -> list[RaggedTensor]:
    """`x`, its values, and so on, for as long as they are ragged."""
    levels = []
    while type(x) is RaggedTensor:
        levels.append(x)
        x = x._values
    return levels


def wrap_like(levels: Sequence[RaggedTensor], values: Any) -> Any:
    """`values` under the partitions of `levels`."""
    for level in reversed(levels):
        values = wrap(values, level._splits, level._length)
    return values


def operand(value: Any, dtype_hint: DTypeLike = None) -> Any:
    """A tensor, ragged or not."""
    return value if type(value) is RaggedTensor else convert(value, None, dtype_hint)
