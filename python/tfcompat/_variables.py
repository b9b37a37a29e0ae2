"""`tf.Variable`."""

from __future__ import annotations

import enum
import functools
import itertools
from _thread import _local
from abc import ABCMeta
from collections.abc import Callable, Iterator
from typing import Any

from tfcompat import _core, _pickling
from tfcompat._core import Tensor, convert, ops
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._name_scope import name_scope
from tfcompat._tensor import OperandMembers, value_text
from tfcompat._tensor_shape import TensorShape
from tfcompat._typing import DTypeLike, ShapeLike, TensorLike

_serials = itertools.count()


class VariableSynchronization(enum.Enum):
    """When the replicas of a variable are combined. With one device, there is nothing to combine."""

    AUTO, NONE, ON_WRITE, ON_READ = range(4)


class VariableAggregation(enum.Enum):
    """How the replicas of a variable are combined."""

    NONE, SUM, MEAN, ONLY_FIRST_REPLICA = range(4)


def _scatter_method(combine: str, effect: str) -> Callable[..., Variable]:
    def scatter(
        self: Variable, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Variable:
        if not isinstance(sparse_delta, IndexedSlices):
            raise TypeError(f"{scatter.__name__}: sparse_delta must be IndexedSlices, not {sparse_delta!r}")
        values = convert(sparse_delta.values, self.dtype)
        ops.ResourceScatterRows(self.handle, sparse_delta.indices, values, combine, name)
        return self

    return _named(scatter, f"scatter_{combine.lower()}", f"{effect} the rows of `sparse_delta`, in place.")


def _scatter_nd_method(combine: str, effect: str) -> Callable[..., Variable]:
    op = getattr(ops, f"ResourceScatterNd{combine}")

    def scatter_nd(self: Variable, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Variable:
        op(self.handle, indices, convert(updates, self.dtype), None, name)
        return self

    return _named(scatter_nd, f"scatter_nd_{combine.lower()}", f"{effect} `updates` at `indices`, in place.")


def _named(method: Any, name: str, doc: str) -> Any:
    method.__code__ = method.__code__.replace(co_name=name)  # Error messages name the running function.
    method.__name__, method.__qualname__, method.__doc__ = name, f"Variable.{name}", doc
    return method


class _Creators(_local):
    """The functions of this thread's `variable_creator_scope` blocks, outermost first."""

    active: tuple[Callable[..., Any], ...] = ()


creators = _Creators()


class _VariableType(ABCMeta):  # So that a subclass may have abstract bases too.
    """Sends `Variable(...)`, but not a call of a subclass, through the creators."""

    __instancecheck__ = type.__instancecheck__  # ABCMeta's is several times slower.

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        create = super().__call__
        if not creators.active or cls is not Variable:
            return create(*args, **kwargs)
        import inspect

        bound = inspect.signature(Variable.__init__).bind(None, *args, **kwargs)
        bound.apply_defaults()
        del bound.arguments["self"]
        for creator in creators.active:
            create = functools.partial(creator, create)
        return create(**bound.arguments)


class Variable(_core.Variable, OperandMembers, metaclass=_VariableType):
    """A tensor that can be replaced or updated. Each use reads the value of that moment, which then never changes.

    All values have the dtype of the first, and fit `shape`, which is the first's unless it is given or
    `validate_shape` is False. Every update is atomic, whatever `use_locking` says, and returns the variable.
    """

    __slots__ = ("__dict__", "__weakref__", "_handle_object", "_name", "_options", "_serial", "_shape")
    _is_argument = False
    _handle_object: Tensor

    def __init__(
        self,
        initial_value: TensorLike | Callable[[], TensorLike] | None = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: DTypeLike | None = None,
        import_scope: str | None = None,
        constraint: Callable[[Tensor], Tensor] | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        shape: ShapeLike | None = None,
        experimental_enable_variable_lifting: bool = True,
    ) -> None:
        if initial_value is None or variable_def is not None:
            raise ValueError("Variable: initial_value is required, and variable_def is not supported")
        if constraint is not None and not callable(constraint):
            raise ValueError(f"Variable: constraint must be callable, not {constraint!r}")
        synchronization, aggregation = VariableSynchronization(synchronization), VariableAggregation(aggregation)
        if trainable is None:
            trainable = synchronization is not VariableSynchronization.ON_READ
        value = convert(initial_value() if callable(initial_value) else initial_value, dtype)
        if not _core.executing_eagerly():
            from tfcompat._initial_values import initial_value_of_new_variable

            value = initial_value_of_new_variable(value)
        self._shape = value.shape if shape is None and validate_shape else TensorShape(shape)
        self._options = {"constraint": constraint, "synchronization": synchronization, "aggregation": aggregation}
        with _core.Untraced(), name_scope(name or "Variable") as scope:
            self._name = scope
        self._serial = next(_serials)
        self._initialize(value, self._shape._dims, trainable)
        with _core.Untraced(), _core.Unrecorded():
            self._handle_object = super().handle

    @classmethod
    def _from_symbolic_handle(cls, handle: Tensor, spec: Any) -> Variable:
        """What a function is traced on in the place of a variable among its arguments."""
        self = cls.__new__(cls)
        self._is_argument, self._handle_object = True, handle
        _core.bind_variable(self, handle, spec.dtype, spec.shape._dims, spec.trainable)
        self._shape, self._name, self._serial = spec.shape, "Variable/", next(_serials)
        synchronization, aggregation = VariableSynchronization.AUTO, VariableAggregation.NONE
        self._options = {"constraint": None, "synchronization": synchronization, "aggregation": aggregation}
        return self

    def _imitate(self, other: Variable) -> None:
        self._name, self._options = other._name, other._options
        vars(self).update(vars(other) | vars(self))

    @property
    def handle(self) -> Tensor:
        """The tensor through which ops reach the variable. Getting it tells tapes and graphs that it is used."""
        super().handle  # noqa: B018
        return self._handle_object

    @property
    def name(self) -> str:
        """The name, within the name scope that the variable was made in."""
        return f"{self._name[:-1]}:0"

    @property
    def shape(self) -> TensorShape:
        """The shape that all its values fit."""
        return self._shape

    @property
    def constraint(self) -> Any:
        """The function that an optimizer should apply to each new value, if any."""
        return self._options["constraint"]

    @property
    def synchronization(self) -> Any:
        """As it was given."""
        return self._options["synchronization"]

    @property
    def aggregation(self) -> Any:
        """As it was given."""
        return self._options["aggregation"]

    def set_shape(self, shape: ShapeLike) -> None:
        """Narrows `shape`."""
        self._shape = self._shape.merge_with(shape)

    def read_value(self) -> Tensor:
        """Returns the present value."""
        return convert(self)

    value = read_value

    def numpy(self) -> Any:
        """Returns a copy of the present value as an array."""
        if not _core.executing_eagerly():
            raise NotImplementedError("Variable.numpy: a variable has no value in Python while tracing")
        return convert(self).numpy()

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """Returns the rows at `indices`."""
        return ops.GatherV2(self, indices, 0, 0, name)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """Returns the slices at the coordinates `indices`."""
        return ops.GatherNd(self, indices, None, 0, name)

    def assign(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Variable | None:
        """Replaces the value."""
        self._assign(value)
        return self if read_value else None

    def assign_add(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Variable | None:
        """Adds `delta`, which has the shape of the value."""
        self._assign_add(delta)
        return self if read_value else None

    def assign_sub(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Variable | None:
        """Subtracts `delta`, which has the shape of the value."""
        self._assign_sub(delta)
        return self if read_value else None

    scatter_update = _scatter_method("UPDATE", "Writes")
    scatter_add = _scatter_method("ADD", "Adds")
    scatter_sub = _scatter_method("SUB", "Subtracts")
    scatter_mul = _scatter_method("MUL", "Multiplies by")
    scatter_div = _scatter_method("DIV", "Divides by")
    scatter_min = _scatter_method("MIN", "Takes the minimum with")
    scatter_max = _scatter_method("MAX", "Takes the maximum with")
    scatter_nd_update = _scatter_nd_method("Update", "Writes")
    scatter_nd_add = _scatter_nd_method("Add", "Adds")
    scatter_nd_sub = _scatter_nd_method("Sub", "Subtracts")
    scatter_nd_min = _scatter_nd_method("Min", "Takes the minimum with")
    scatter_nd_max = _scatter_nd_method("Max", "Takes the maximum with")

    def batch_scatter_update(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Variable:
        """Sets `self[i, ..., indices[i, ..., j]]` to `values[i, ..., j]`."""
        if not isinstance(sparse_delta, IndexedSlices):
            raise TypeError(f"batch_scatter_update: sparse_delta must be IndexedSlices, not {sparse_delta!r}")
        indices = convert(sparse_delta.indices)
        shape = ops.Shape(indices, indices.dtype)
        coordinates = []
        for axis in range(indices.ndim - 1):
            counting = ops.Reshape(ops.Range(0, shape[axis], 1), [-1] + [1] * (indices.ndim - 1 - axis))
            coordinates.append(ops.BroadcastTo(counting, shape))
        return self.scatter_nd_update(ops.Pack([*coordinates, indices], -1), sparse_delta.values, name)

    def _assignable_part(
        self, part: Any, key: Any, find_bounds: Callable[[Any], Any] = _core.slice_arguments
    ) -> Tensor:
        """Gives `part`, which is `self[key]`, its `assign` method."""

        def assign(value: TensorLike, name: str | None = None) -> Variable:
            """Replaces this part of the variable."""
            bounds, masks = find_bounds(key)
            ops.ResourceStridedSliceAssign(self.handle, *bounds, convert(value, self.dtype), *masks, name)
            return self

        part.assign = assign
        return part

    def _refuse_in_place_operator(self, other: Any) -> Any:
        raise RuntimeError("operators such as += do not change a variable: use assign, assign_add or assign_sub")

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _refuse_in_place_operator

    def __iter__(self) -> Iterator[Tensor]:
        return iter(convert(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return convert(self).__array__(dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return convert(self).__dlpack__(**options)

    def __repr__(self) -> str:
        value = f", numpy={value_text(convert(self), as_repr=True)}" if _core.executing_eagerly() else ""
        return f"<tf.Variable '{self.name}' shape={self._shape} dtype={self.dtype.name}{value}>"

    def __reduce__(self) -> tuple[Any, ...]:
        options = {key: value.value if isinstance(value, enum.Enum) else value for key, value in self._options.items()}
        options |= {"name": self._name, "trainable": self.trainable}
        arguments = type(self), convert(self), self._shape._dims, options
        return _pickling.load_variable, arguments, _pickling.variable_attributes(self, Variable)

    def __copy__(self) -> Variable:
        return self


Variable.__module__ = "tfcompat"
