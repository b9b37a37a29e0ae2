"""A tensor given by the coordinates and values of some of its elements."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NoReturn

from tfcompat._checks import require
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, executing_eagerly, ops, static_value
from tfcompat._dispatch import Handlers, NotDenseError
from tfcompat._dtypes import DType, float32, int64
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._tensor_shape import TensorShape
from tfcompat._tensor_spec import TensorSpec, _DenseSpec
from tfcompat._typing import DTypeLike, ShapeLike, TensorLike
from tfcompat.errors import GraphMismatchError

_MAX_RANK = 32


def known_elements(vector: Tensor) -> list[int | None] | None:
    """The elements of an integer vector, with None for those that tracing does not know, or for all if their count."""
    if (whole := static_value(vector)) is not None:
        return whole.tolist()
    if vector._dims is None or vector._dims[0] is None:
        return None
    if vector._dims[0] > _MAX_RANK:
        raise ValueError(f"SparseTensor: a shape cannot have {vector._dims[0]} sizes: ranks are limited to {_MAX_RANK}")
    if not executing_eagerly():
        with suppress(GraphMismatchError):  # Its graph is finished.
            return [None if (one := static_value(vector[i])) is None else int(one) for i in range(vector._dims[0])]
    return [None] * vector._dims[0]


def _agreeing(indices: Tensor, values: Tensor, dense_shape: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The parts, with shapes that agree. While tracing, what is known of one narrows the others."""
    if indices.ndim == 2 and indices._dims[:1] == values._dims and indices._dims[1:] == dense_shape._dims:
        return indices, values, dense_shape
    try:
        whole = indices.shape.with_rank(2).merge_with(values.shape.with_rank(1) + dense_shape.shape.with_rank(1))
    except ValueError:
        raise ValueError(
            "SparseTensor: indices, values and dense_shape must have shapes (n, rank), (n,) and (rank,), "
            f"not {indices.shape}, {values.shape} and {dense_shape.shape}"
        ) from None
    return _narrowed(indices, whole), _narrowed(values, whole[:1]), _narrowed(dense_shape, whole[1:])


def _narrowed(part: Tensor, shape: TensorShape) -> Tensor:
    return part if part._dims == shape._dims or executing_eagerly() else ops.EnsureShape(part, shape)


class SparseTensor(CompositeTensor):
    """Stands for zeros of shape `dense_shape` with `values[i]` at coordinates `indices[i]`.

    The coordinates are checked against the shape by the functions that use them.
    """

    _shape: TensorShape | None = None  # Worked out on first use, unless the dense shape is symbolic.

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        parts = _agreeing(convert(indices, int64), convert(values), convert(dense_shape, int64))
        self._indices, self._values, self._dense_shape = parts
        if self._dense_shape._is_symbolic:
            self._shape = TensorShape(known_elements(self._dense_shape))
        elif min(sizes := self._dense_shape.numpy().tolist(), default=0) < 0:
            raise ValueError(f"SparseTensor: dense_shape {sizes} has a negative size")

    @classmethod
    def from_value(cls, sparse_tensor_value: SparseTensor) -> SparseTensor:
        """A copy of a sparse tensor."""
        return cls(*require_sparse("SparseTensor.from_value", sparse_tensor_value)._components())

    @property
    def indices(self) -> Tensor:
        """The coordinates of each value: an int64 matrix with a column for each axis."""
        return self._indices

    @property
    def values(self) -> Tensor:
        """The vector of stored elements."""
        return self._values

    @property
    def dense_shape(self) -> Tensor:
        """The shape as an int64 vector."""
        return self._dense_shape

    @property
    def shape(self) -> TensorShape:
        """What is known of the shape."""
        if self._shape is None:
            self._shape = TensorShape(known_elements(self._dense_shape))
        return self._shape

    @property
    def dtype(self) -> DType:
        """The dtype of `values`."""
        return self._values.dtype

    @property
    def op(self) -> Any:
        """The operation that makes `values`, which only a symbolic tensor has."""
        return self._values.op

    @property
    def graph(self) -> Any:
        """The graph of `indices`, which only a symbolic tensor has."""
        return self._indices.graph

    consumers = IndexedSlices.consumers

    def get_shape(self) -> TensorShape:
        """Returns `shape`."""
        return self.shape

    def set_shape(self, shape: ShapeLike) -> None:
        """Narrows the static shape. Raises ValueError if it contradicts what is known."""
        merged = self.shape.merge_with(shape)
        if merged._dims != self.shape._dims and not executing_eagerly():
            # Sizes that are constants in the vector stay known in all that is computed from it.
            sizes = [self._dense_shape[i] if size is None else size for i, size in enumerate(merged.as_list())]
            self._dense_shape = convert(sizes, int64)
        self._shape = merged

    def with_values(self, new_values: TensorLike) -> SparseTensor:
        """Returns a sparse tensor with other values, of any dtype, at the same coordinates."""
        values = convert(new_values)
        make = assemble if values._dims == self._values._dims else SparseTensor
        return make(self._indices, values, self._dense_shape)

    def _elements_of(self, dense: TensorLike) -> Tensor:
        """The elements of `dense`, broadcast to this shape, at the stored coordinates."""
        dense = convert(dense, self.dtype)
        if dense._dims == ():
            return dense
        offsets, _ = ops.SparseOffsets(self._indices, self._dense_shape, ops.Shape(dense, int64))
        return take(ops.Reshape(dense, (-1,)), offsets)

    def __mul__(self, dense: TensorLike) -> SparseTensor:
        return self.with_values(self._values * self._elements_of(dense))

    def __truediv__(self, dense: TensorLike) -> SparseTensor:
        return self.with_values(self._values / self._elements_of(dense))

    def _components(self) -> tuple[Tensor, Tensor, Tensor]:
        return self._indices, self._values, self._dense_shape

    def _with_components(self, components: Any) -> SparseTensor:
        return SparseTensor(*components)

    @property
    def _type_spec(self) -> SparseTensorSpec:
        return SparseTensorSpec(self.shape, self.dtype)

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> NoReturn:
        raise NotDenseError(f"expected a dense tensor, not a SparseTensor of shape {self.shape}: see sparse.to_dense")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._components()

    def __repr__(self) -> str:
        return f"SparseTensor(indices={self._indices!s}, values={self._values!s}, dense_shape={self._dense_shape!s})"


class SparseTensorSpec(_DenseSpec):
    """Describes sparse tensors by their dtype and what is known of their shape."""

    __slots__ = ()
    value_type = SparseTensor

    def __init__(self, shape: ShapeLike | None = None, dtype: DTypeLike = float32) -> None:
        super().__init__(shape, dtype)

    @classmethod
    def from_value(cls, value: SparseTensor) -> SparseTensorSpec:
        """The spec of the given sparse tensor."""
        return require_sparse("SparseTensorSpec.from_value", value)._type_spec

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype

    @property
    def _component_specs(self) -> Any:
        rank = self._shape.rank
        return TensorSpec((None, rank), int64), TensorSpec((None,), self._dtype), TensorSpec((rank,), int64)

    def _from_components(self, components: Any) -> SparseTensor:
        value = SparseTensor(*components)
        if value._dense_shape._is_symbolic:
            value.set_shape(self._shape)
        return value


def assemble(indices: Tensor, values: Tensor, dense_shape: Tensor) -> SparseTensor:
    """The sparse tensor of parts that are known to agree."""
    if dense_shape._is_symbolic or indices._is_symbolic:
        return SparseTensor(indices, values, dense_shape)
    made = object.__new__(SparseTensor)
    made._indices, made._values, made._dense_shape = indices, values, dense_shape
    return made


def require_sparse(function: str, value: Any) -> SparseTensor:
    """Returns `value`, or raises TypeError if it is not sparse."""
    if type(value) is SparseTensor or isinstance(value, SparseTensor):
        return value
    raise TypeError(f"{function}: expected a SparseTensor, not {type(value).__name__}")


def require_equal(message: str, a: Tensor, b: Tensor) -> None:
    """Requires two int64 vectors to be the same."""
    if a is not b and (a._is_symbolic or b._is_symbolic or a.numpy().tolist() != b.numpy().tolist()):
        require(ops.Size(a) == ops.Size(b), message, a, b)
        require(a == b, message, a, b)


def matrix_of(*columns: TensorLike) -> Tensor:
    """Coordinates from a vector for each axis."""
    return ops.Pack(columns, 1)


def column_of(indices: Tensor, axis: TensorLike) -> Tensor:
    """The coordinates along one axis, or along each of a vector of axes."""
    return ops.GatherV2(indices, axis, 1)


def row_numbers(sparse: SparseTensor) -> list[Tensor]:
    """Numbers the rows along the last axis. Returns that of each entry, and how many there are."""
    shape = sparse._dense_shape
    return ops.SparseOffsets(sparse._indices, shape, ops.PadV2(shape[:-1], ((0, 1),), 1))


def take(values: Tensor, positions: Tensor) -> Tensor:
    """Gathers along the last axis, so that the gradient is dense."""
    return ops.GatherV2(values, positions, -1)


handlers = Handlers(SparseTensor, "tfcompat._sparse.overloads")
slices_handlers = Handlers(IndexedSlices, "tfcompat._sparse.overloads")
