"""A list of tensors of one dtype, for loops to fill and read."""

from __future__ import annotations

from contextlib import suppress
from operator import index as as_index
from typing import Any, TypeVar

from tfcompat._core import Tensor, convert, executing_eagerly, ops, static_value
from tfcompat._dtypes import DType, as_dtype, int32, int64, variant
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, ShapeLike, TensorLike
from tfcompat.errors import InvalidArgumentError, InvalidDataTypeError, InvalidShapeError, OutOfRangeError

_Array = TypeVar("_Array")


def _shallow_copy(array: _Array) -> _Array:
    duplicate = object.__new__(type(array))
    vars(duplicate).update(vars(array))
    return duplicate


def _integers(method: str, role: str, values: TensorLike) -> list[int]:
    vector = convert(values, None, int64)
    if vector.ndim != 1:
        raise InvalidShapeError(
            None, None, f"TensorArray.{method}: {role} must be a vector, not of shape {vector.shape}"
        )
    return [as_index(value) for value in vector.numpy().tolist()]


class TensorArray:
    """A list of `size` tensors, which grows on demand if `dynamic_size` is set. Gradients flow through it.

    Methods that write return the array to go on with: eagerly the same one, and while tracing a new one. An element
    that was never written is zeros. Eagerly each element can be `read` once, unless `clear_after_read` is False. All
    elements must fit `element_shape`, which `infer_shape` narrows to the shape of the first one written.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        has_flow = (args[6] if len(args) > 6 else kwargs.get("flow")) is not None
        is_listed = cls is TensorArray and (has_flow or not executing_eagerly())
        return super().__new__(ListedArray if is_listed else cls)

    def __init__(
        self,
        dtype: DTypeLike,
        size: TensorLike | None = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Any = None,
        infer_shape: bool = True,
        element_shape: ShapeLike | None = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if handle is not None:
            raise ValueError("TensorArray: handle belongs to TensorFlow 1 graphs")
        if (size is None) == (flow is None):
            raise ValueError("TensorArray: one of size and flow is required, and not both")
        self._dtype = as_dtype(dtype)
        self._dynamic_size = bool(dynamic_size)
        self._clear_after_read = clear_after_read is None or bool(clear_after_read)
        self._infer_shape = infer_shape
        self._element_shape = TensorShape(element_shape)
        self._allocate(size, flow)

    def _allocate(self, size: Any, flow: Any) -> None:
        self._elements: list[Tensor | None] = [None] * as_index(size)
        self._already_read: set[int] = set()

    @property
    def dtype(self) -> DType:
        """The dtype of the elements."""
        return self._dtype

    @property
    def dynamic_size(self) -> bool:
        """Whether a write past the end makes the array longer."""
        return self._dynamic_size

    @property
    def element_shape(self) -> TensorShape:
        """What is known of the shape of every element."""
        return self._element_shape

    @property
    def flow(self) -> Tensor:
        """The tensor that holds the elements in a graph. Eagerly it is a scalar 0."""
        return convert(0, int32) if executing_eagerly() else self._listed().flow

    @property
    def handle(self) -> None:
        """None, as the array is not a resource."""
        return None

    def size(self, name: str | None = None) -> Tensor:
        """Returns the number of elements as an int32 scalar."""
        return convert(len(self._elements), int32)

    def identity(self) -> TensorArray:
        """Returns this array."""
        return self

    def grad(self, source: str, flow: Any = None, name: str | None = None) -> TensorArray:
        """Raises NotImplementedError, as TensorFlow 2 does. Use a `GradientTape`."""
        raise NotImplementedError("TensorArray.grad belongs to TensorFlow 1 graphs; use a GradientTape")

    def close(self, name: str | None = None) -> None:
        """Drops all elements."""
        self._elements.clear()
        self._already_read.clear()

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        """Returns the element at `index`."""
        position = as_index(index)
        self._check_position("read", position, may_grow=False)
        if position in self._already_read:
            message = f"TensorArray.read: element {position} was read before; set clear_after_read=False to allow that"
            raise InvalidArgumentError(None, None, message)
        element = self._element(position)
        if self._clear_after_read:
            self._already_read.add(position)
        return element

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        """Sets the element at `index`."""
        return self._store("write", [as_index(index)], [self._converted("write", value)])

    def stack(self, name: str | None = None) -> Tensor:
        """Returns all elements, stacked along a new first axis."""
        return self._stacked(range(len(self._elements)), name)

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """Returns the elements at `indices`, stacked along a new first axis."""
        positions = _integers("gather", "indices", indices)
        for position in positions:
            if not -len(self._elements) <= position < len(self._elements):
                raise IndexError(f"TensorArray.gather: index {position} is out of range for size {len(self._elements)}")
        return self._stacked(positions, name)

    def concat(self, name: str | None = None) -> Tensor:
        """Returns all elements, joined along their first axis."""
        elements = [self._element(position) for position in range(len(self._elements))]
        if not elements:
            return self._without_rows(self._element_shape[1:])
        if elements[0].ndim == 0:
            raise InvalidShapeError(None, None, "TensorArray.concat: scalars have no axis to be joined along")
        return elements[0] if len(elements) == 1 else ops.ConcatV2(elements, 0, name)

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        """Makes the rows of `value` the elements, and their number the size."""
        rows = self._rows("unstack", value)
        if len(rows) > len(self._elements) and not self._dynamic_size:
            raise ValueError(f"TensorArray.unstack: {len(rows)} rows do not fit the fixed size {len(self._elements)}")
        return self._replace(rows)

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        """Sets the element at `indices[i]` to row i of `value`."""
        positions, rows = _integers("scatter", "indices", indices), self._rows("scatter", value)
        if len(positions) != len(rows):
            raise InvalidShapeError(None, None, f"TensorArray.scatter: {len(positions)} indices for {len(rows)} rows")
        return self._store("scatter", positions, rows)

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> TensorArray:
        """Cuts `value` along its first axis into pieces of the given lengths, which become the elements."""
        value, sizes = self._converted("split", value), _integers("split", "lengths", lengths)
        if not value.ndim or sum(sizes) != len(value) or min(sizes, default=0) < 0:
            raise InvalidShapeError(
                None, None, f"TensorArray.split: cannot cut shape {value.shape} into lengths {sizes}"
            )
        if len(sizes) != len(self._elements) and not self._dynamic_size:
            message = f"TensorArray.split: {len(sizes)} lengths do not match the fixed size {len(self._elements)}"
            raise InvalidArgumentError(None, None, message)
        return self._replace(ops.SplitV(value, sizes, 0, len(sizes), name) if sizes else [])

    def _listed(self) -> ListedArray:
        """The same elements in a form that a graph can carry."""
        listed = ListedArray(self._dtype, len(self._elements), self._dynamic_size, infer_shape=self._infer_shape)
        listed._element_shape = self._element_shape
        for position, element in enumerate(self._elements):
            if element is not None:
                listed = listed.write(position, element)
        return listed

    def _converted(self, method: str, value: TensorLike) -> Tensor:
        tensor = convert(value, None, self._dtype)
        if tensor.dtype is not self._dtype:
            message = f"TensorArray.{method}: the array holds {self._dtype.name}, but the value is {tensor.dtype.name}"
            raise InvalidDataTypeError(None, None, message)
        return tensor

    def _with_rows(self, method: str, value: TensorLike) -> Tensor:
        tensor = self._converted(method, value)
        if tensor._dims == ():
            raise InvalidShapeError(None, None, f"TensorArray.{method}: a scalar has no rows")
        return tensor

    def _rows(self, method: str, value: TensorLike) -> list[Tensor]:
        tensor = self._with_rows(method, value)
        return ops.Unpack(tensor, len(tensor), 0, None)

    def _check_position(self, method: str, position: int, may_grow: bool) -> None:
        if position < 0 or (position >= len(self._elements) and not may_grow):
            message = f"TensorArray.{method}: index {position} is out of range for size {len(self._elements)}"
            raise OutOfRangeError(None, None, message)

    def _store(self, method: str, positions: list[int], values: list[Tensor]) -> TensorArray:
        for position in positions:
            self._check_position(method, position, self._dynamic_size)
        if values and values[0]._dims != self._element_shape._dims:  # They all have one shape.
            self._element_shape.assert_is_compatible_with(values[0].shape)
            if self._infer_shape:
                self._element_shape = values[0].shape
        for position, value in zip(positions, values, strict=True):
            self._elements += [None] * (position + 1 - len(self._elements))
            self._elements[position] = value
            self._already_read.discard(position)
        return self

    def _replace(self, values: list[Tensor]) -> TensorArray:
        self.close()
        self._elements += values
        return self

    def _zeros(self, shape: TensorShape) -> Tensor:
        return ops.Zeros(shape.as_list(), self._dtype, None)

    def _without_rows(self, row_shape: TensorShape) -> Tensor:
        return self._zeros(TensorShape([0, *row_shape] if row_shape.is_fully_defined() else [0]))

    def _element(self, position: int) -> Tensor:
        element = self._elements[position]
        if element is not None:
            return element
        if not self._element_shape.is_fully_defined():
            message = f"TensorArray: element {position} was never written, and its shape is only known as "
            raise InvalidShapeError(None, None, message + str(self._element_shape))
        return self._zeros(self._element_shape)

    def _stacked(self, positions: range | list[int], name: str | None) -> Tensor:
        if not positions:
            return self._without_rows(self._element_shape)
        return ops.Pack([self._element(position) for position in positions], 0, name)


class ListedArray(TensorArray):
    """The array of a trace. Its elements are in a list, which a run changes in place unless an older array is used."""

    def _allocate(self, size: Any, flow: Any) -> None:
        self._size: int | None = None  # If tracing knows it.
        self._is_blank = flow is None and self._element_shape.rank is None  # Any element shape would suit it.
        if flow is None:
            size = convert(size, None, int32)
            flow = ops.ListReserve(size)
            if not self._dynamic_size and (known := static_value(size)) is not None:
                self._size = max(int(known), 0)
        elif not isinstance(flow, Tensor) or flow.dtype is not variant:
            raise TypeError(f"TensorArray: flow must be a tensor of dtype variant, not {flow!r}")
        self._flow: Tensor = flow

    @property
    def flow(self) -> Tensor:
        """The list."""
        return self._flow

    def size(self, name: str | None = None) -> Tensor:
        """Returns the number of elements as an int32 scalar."""
        return ops.ListLength(self._flow, name) if self._size is None else convert(self._size, int32)

    def close(self, name: str | None = None) -> None:
        """Does nothing: a list is freed after its last use."""

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        """Returns the element at `index`."""
        return ops.ListGet(self._flow, index, None, self._dtype, self._element_shape, name)

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> ListedArray:
        """Returns an array with `value` at `index`."""
        value = self._converted("write", value)
        return self._written(ops.ListSet(self._flow, index, value, self._dynamic_size, name), value.shape)

    def stack(self, name: str | None = None) -> Tensor:
        """Returns all elements, stacked along a new first axis."""
        return self.gather(ops.Range(0, self.size(), 1), name)

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """Returns the elements at `indices`, stacked along a new first axis."""
        return ops.ListGather(self._flow, convert(indices, None, int32), None, self._dtype, self._element_shape, name)

    def concat(self, name: str | None = None) -> Tensor:
        """Returns all elements, joined along their first axis."""
        return ops.ListConcat(self._flow, self.size(), self._dtype, self._element_shape, name)[0]

    def unstack(self, value: TensorLike, name: str | None = None) -> ListedArray:
        """Returns an array whose first elements are the rows of `value`."""
        value = self._with_rows("unstack", value)
        return self._scattered(ops.Range(0, ops.Shape(value, int32)[0], 1), value, name)

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> ListedArray:
        """Returns an array with row i of `value` at `indices[i]`."""
        value = self._with_rows("scatter", value)
        # Of the rows for one index only the last counts, so the others must get no gradient.
        distinct, groups = ops.Unique(convert(indices, None, int32), int32)
        last = ops.UnsortedSegmentMax(ops.Range(0, ops.Shape(value, int32)[0], 1), groups, ops.Size(distinct, int32))
        return self._scattered(distinct, ops.GatherV2(value, last, 0), name)

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> ListedArray:
        """Returns an array of the pieces of `value`, which is cut along its first axis."""
        value, lengths = self._with_rows("split", value), convert(lengths, None, int64)
        if not self._dynamic_size:
            lengths = ops.Reshape(ops.EnsureShape(lengths, TensorShape([self._size])), ops.ExpandDims(self.size(), 0))
        array = self._with_flow(ops.ListSplit(value, lengths, name))
        array._element_shape, array._is_blank = TensorShape([None]) + value.shape[1:], False
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        """The copy of an array that a function has returned is an eager one."""
        array = TensorArray(self._dtype, self.size(), self._dynamic_size, False, infer_shape=self._infer_shape)
        array._element_shape = self._element_shape
        for position in range(len(array._elements)):
            with suppress(InvalidArgumentError):  # It was never written, and its shape is unknown.
                array._elements[position] = self.read(position)
        return TensorArray, (self._dtype, 0), vars(array)

    def __copy__(self) -> ListedArray:
        return _shallow_copy(self)

    def _listed(self) -> ListedArray:
        return self

    def _with_flow(self, flow: Tensor) -> ListedArray:
        array = _shallow_copy(self)
        array._flow = flow
        return array

    def _scattered(self, indices: Tensor, rows: Tensor, name: str | None) -> ListedArray:
        return self._written(
            ops.ListScatter(self._flow, indices, rows, self._dynamic_size, False, name), rows.shape[1:]
        )

    def _written(self, flow: Tensor, shape: TensorShape) -> ListedArray:
        array, narrowed = self._with_flow(flow), self._element_shape.merge_with(shape)
        array._is_blank = False
        if self._infer_shape:
            array._element_shape = narrowed
        return array

    def _covering(self, other: ListedArray) -> ListedArray:
        """This array, with only what is also known of `other`."""
        array = _shallow_copy(other if self._is_blank else self)
        array._size = self._size if self._size == other._size else None
        array._dynamic_size = self._dynamic_size or other._dynamic_size
        if not (self._is_blank or other._is_blank):
            array._element_shape = self._element_shape.most_specific_compatible_shape(other._element_shape)
        return array
