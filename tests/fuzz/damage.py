"""Small changes to a valid call, so that it gets past the first checks and fails a later one."""

import warnings

import numpy as np

import tfcompat as tf
from table.inputs import INTEGERS, int64, string

from . import values
from .calls import Call, Fed, children, fed_arrays, map_fed, with_children


def damage(rng, call):
    kind = rng.random()
    if kind < 0.2:
        return resize_everywhere(rng, call)
    if kind < 0.27:
        return _cast_everywhere(rng, call)
    return _damage_child(rng, call)


def resize_everywhere(rng, call):
    """Changes sizes in all the inputs that have them, which then still fit each other."""
    sizes = sorted({size for array in fed_arrays(call) for size in array.shape})
    if not sizes:
        return _damage_child(rng, call)
    changes = {rng.choice(sizes): values.size(rng) for _ in range(rng.choice((1, 1, 2, 3)))}
    if rng.random() < 0.25:
        changes = {rng.choice(sizes): rng.choice(values.HUGE[:6]), rng.choice(sizes): 0}
    return map_fed(call, lambda fed: Fed(values.refilled(fed.array, [changes.get(n, n) for n in fed.array.shape])))


def _cast_everywhere(rng, call):
    old, new = rng.choice([array.dtype for array in fed_arrays(call)] or [None]), values.dtype(rng)
    return map_fed(call, lambda fed: Fed(_cast(rng, fed.array, new)) if fed.array.dtype == old else fed)


def _cast(rng, array, dtype):
    if string in (dtype, array.dtype) or not array.size:
        return values.array(rng, dtype, array.shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return array.astype(dtype)


def _damage_child(rng, node):
    items = children(node)
    if items:
        position = rng.randrange(len(items))
        items[position] = _damage(rng, items[position])
    return with_children(node, items)


def _damage(rng, node):
    if node is None or rng.random() < 0.1:
        return values.anything(rng)
    if isinstance(node, Call | slice):
        return _damage_child(rng, node)
    if isinstance(node, Fed):
        return _passed_otherwise(rng, node) if rng.random() < 0.2 else Fed(_damage_array(rng, node.array))
    if isinstance(node, np.ndarray) and node.dtype in values.ALL:
        return _damage_array(rng, node)
    if type(node) in (list, tuple):
        return _damage_list(rng, node)
    if isinstance(node, bool):
        return not node
    if isinstance(node, int):
        return rng.choice((values.integer(rng), node + rng.choice((-1, 1)), Fed(np.array(values.element(rng, int64)))))
    if isinstance(node, float):
        return rng.choice(values.FLOATS)
    if isinstance(node, tf.DType):
        return values.tensor_dtype(rng)
    if isinstance(node, str | bytes):
        return damage_text(rng, node) if rng.random() < 0.6 else rng.choice(values.WORDS)
    return values.anything(rng)


def _passed_otherwise(rng, fed):
    kind = rng.random()
    if kind < 0.5:
        return values.composite(rng, fed)
    return fed.array.tolist() if kind < 0.65 and 0 < fed.array.size < 30 else _laid_out_otherwise(rng, fed.array)


def _laid_out_otherwise(rng, array):
    kind = rng.randrange(6)
    if kind == 0 or array.dtype == string or not array.size:
        return array
    if kind == 1:
        return np.flip(array)
    if kind == 2:
        return np.broadcast_to(array.flat[0], array.shape)
    if kind == 3:
        return array.astype(array.dtype.newbyteorder()) if array.dtype.kind in "iufc" else array.T
    # Unaligned, or with bools that are neither 0 nor 1.
    data = b"\0" + (array * np.uint8(rng.choice((2, 255))) if array.dtype == bool else array).tobytes()
    return np.frombuffer(data, array.dtype, offset=1).reshape(array.shape)


def _damage_list(rng, node):
    items, kind = list(node), rng.random()
    if kind < 0.1 and items and all(type(item) is int and abs(item) < 2**63 for item in items):
        return Fed(_damage_array(rng, np.array(items)))
    if kind < 0.7 and items:
        return _damage_child(rng, node)
    if kind < 0.8 and items:
        del items[rng.randrange(len(items))]
    elif kind < 0.95:
        items.insert(rng.randint(0, len(items)), rng.choice(items) if items else values.integer(rng))
    elif len(items) < 9:
        items *= rng.choice((0, 2, 11, 33))
    return type(node)(items)


def _damage_array(rng, array):
    kind, sizes = rng.random(), list(array.shape)
    if kind < (0.6 if array.dtype in INTEGERS else 0.25) and array.size:
        array = array.astype(int64 if array.dtype == np.int32 and rng.random() < 0.4 else array.dtype)
        for _ in range(rng.choice((1, 1, 2, 5))):
            with np.errstate(all="ignore"):
                array.flat[rng.choice((0, -1, rng.randrange(array.size)))] = values.element(rng, array.dtype)
        return array
    kind = rng.random()
    if kind < 0.15:
        return _cast(rng, array, values.dtype(rng))
    if kind < 0.55 and sizes:
        axis = rng.randrange(len(sizes))
        sizes[axis] = rng.choice((0, 1, sizes[axis] + 1, abs(sizes[axis] - 1), rng.choice(values.SIZES)))
    elif kind < 0.65 and sizes:
        del sizes[rng.randrange(len(sizes))]
    elif kind < 0.78:
        sizes.insert(rng.randint(0, len(sizes)), rng.choice((0, 1, 1, 2, 3)))
    elif kind < 0.83:
        sizes = [1] * (rng.choice((30, 31, 32)) - len(sizes)) + sizes
    elif kind < 0.92:
        sizes = values.empty_and_huge(rng, sizes)
    else:
        sizes = values.shape(rng)
    return values.refilled(array, sizes[:32])


_PIECES = (*"ijAz019.,-> /:*{}[]<\"'\\#\n\0é", "...", "->", "-1", "\\x", "\\777", "\\U99999999", "1e999", "9" * 19)


def damage_text(rng, text):
    """Replaces, drops or repeats a short run of a str or of bytes."""
    start = rng.randint(0, len(text))
    end = start + rng.choice((0, 1, 1, 1, 2, 8))
    other = rng.randint(0, len(text))
    if rng.random() < 0.4:
        piece = text[other : other + rng.choice((0, 1, 2, 16))] * rng.choice((1, 1, 1, 2, 40))
    elif isinstance(text, bytes):
        piece = bytes(rng.choice((0, 1, 2, 127, 128, 255, rng.randrange(256))) for _ in range(end - start))
    else:
        piece = rng.choice(_PIECES)
    return text[:start] + piece + text[end:]
