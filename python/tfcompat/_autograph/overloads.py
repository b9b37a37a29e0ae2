"""What builtins do with tensors while tracing, and what a staged `for` goes over."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tfcompat as tf
from tfcompat._autograph.state import is_staged
from tfcompat.errors import InvalidDataTypeError


class Indexed:
    """A sequence that is never built: its length and its items are tensors."""

    def __init__(self, count: Any, item: Callable[[tf.Tensor], Any], build: Callable[[], Iterable[Any]]) -> None:
        self.count, self.item, self.build = tf.convert_to_tensor(count), item, build

    def __iter__(self) -> Iterator[Any]:
        return iter(self.build())


def as_indexed(iterable: Any) -> Indexed | None:
    """None for what Python should iterate over."""
    if type(iterable) is tf.RaggedTensor and not tf.executing_eagerly():
        return Indexed(iterable.nrows(tf.int32), iterable.__getitem__, lambda: iterable)
    if not is_staged(iterable):
        return iterable if type(iterable) is Indexed else None
    tensor = tf.convert_to_tensor(iterable)
    return Indexed(_len(tensor), tensor.__getitem__, lambda: tensor)


def _len(tensor: Any) -> Any:
    if tensor.shape.rank == 0:
        raise InvalidDataTypeError(None, None, "a scalar tensor has no length, and cannot be iterated over")
    size = tensor.shape[0] if tensor.shape.rank else None
    return tf.shape(tensor)[0] if size is None else size


def _integer_range(bounds: tuple[Any, ...], dtype: Any = None) -> Indexed | None:
    """The range for the arguments of `range`, or None unless they are integer scalars."""
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    tensors = [tf.convert_to_tensor(each) for each in (start, stop, step)]
    dtype = tf.as_dtype(dtype or (tf.int64 if any(each.dtype == tf.int64 for each in tensors) else tf.int32))
    if dtype not in (tf.int32, tf.int64) or any(not each.dtype.is_integer or each.shape.rank for each in tensors):
        return None
    first, limit, delta = (tf.cast(each, dtype) for each in tensors)

    def build() -> Any:
        return first + tf.range(tf.cast(tf.maximum(indexed.count, 0), dtype)) * delta

    if type(start) is int and type(step) is int and (start, step) == (0, 1):
        indexed = Indexed(limit, lambda index: index, build)
    else:
        # In 64 bits, where the distance between any int32 bounds fits.
        count = -((tf.cast(first, tf.int64) - tf.cast(limit, tf.int64)) // tf.cast(delta, tf.int64))
        indexed = Indexed(count, lambda index: first + tf.cast(index, dtype) * delta, build)
    return indexed


def _range(*bounds: Any) -> Indexed:
    indexed = _integer_range(bounds) if len(bounds) <= 3 else None
    if indexed is None:
        raise TypeError(f"range takes one to three integer scalars, not {bounds}")
    return indexed


def _tensor_range(start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: Any = "range") -> Any:
    bounds = (0, start, delta) if limit is None else (start, limit, delta)
    return _integer_range(bounds, dtype) or tf.range(start, limit, delta, dtype, name)


def _is_only_in_graph(value: Any) -> bool:
    return type(value) is Indexed or (is_staged(value) and getattr(value, "_is_symbolic", True))


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    indexed = as_indexed(iterable) if _is_only_in_graph(iterable) else None
    if indexed is None:
        return enumerate(iterable, start)

    def item(index: tf.Tensor) -> Any:
        return tf.cast(index, getattr(start, "dtype", tf.int32)) + start, indexed.item(index)

    return Indexed(indexed.count, item, lambda: enumerate(iterable, start))


def _zip(*iterables: Any, strict: bool = False) -> Any:
    is_indexed = all(type(each) is Indexed or is_staged(each) for each in iterables)
    if not is_indexed or not any(map(_is_only_in_graph, iterables)):
        return zip(*iterables, strict=strict)
    parts = list(filter(None, map(as_indexed, iterables)))
    counts = [tf.maximum(tf.cast(part.count, tf.int64), 0) for part in parts]
    for count in counts[1:] if strict else ():
        tf.Assert(tf.equal(count, counts[0]), ["zip: the lengths differ:", counts[0], count])

    def item(index: tf.Tensor) -> Any:
        return tuple(part.item(tf.cast(index, part.count.dtype)) for part in parts)

    return Indexed(functools.reduce(tf.minimum, counts), item, lambda: zip(*iterables, strict=strict))


def _extreme(builtin: Any, pairwise: Any, reduction: Any, *values: Any, **keywords: Any) -> Any:
    if not keywords and len(values) == 1 and is_staged(values[0]):
        return reduction(values[0], 0)
    if len(values) == 1 and isinstance(values[0], Iterator) and not keywords:
        values = (list(values[0]),)
    items = values[0] if len(values) == 1 else values
    if keywords or type(items) not in (list, tuple) or not any(map(is_staged, items)):
        return builtin(*values, **keywords)
    return functools.reduce(pairwise, sorted(items, key=is_staged, reverse=True))  # A tensor goes first, for its dtype.


def _on_tensors(builtin: Any, overload: Any) -> Any:
    def dispatch(*values: Any, **keywords: Any) -> Any:
        return (overload if any(map(is_staged, values)) else builtin)(*values, **keywords)

    return dispatch


def _locals(*values: Any) -> Any:
    """`locals` and `vars`, without the names that the rewriting adds."""
    if values:
        return vars(*values)
    return {name: value for name, value in sys._getframe(1).f_locals.items() if not name.startswith(".")}


# By the id of the function that they replace, since a callable need not be hashable. `abs` needs none.
IN_CALLS: dict[int, Any] = {
    id(len): _on_tensors(len, _len),
    id(int): _on_tensors(int, lambda tensor: tf.cast(tensor, tf.int32)),
    id(float): _on_tensors(float, lambda tensor: tf.cast(tensor, tf.float32)),
    id(range): _on_tensors(range, lambda *bounds: _range(*bounds).build()),
    id(min): functools.partial(_extreme, min, tf.minimum, tf.reduce_min),
    id(max): functools.partial(_extreme, max, tf.maximum, tf.reduce_max),
    id(locals): _locals,
    id(vars): _locals,
}

# For a call whose result a `for` goes over.
IN_LOOPS: dict[int, Any] = {
    id(range): _on_tensors(range, _range),
    id(tf.range): _tensor_range,
    id(enumerate): _enumerate,
    id(zip): _zip,
}
