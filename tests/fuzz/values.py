"""Random arguments, most of them small and many of them at some limit."""

import math

import numpy as np

import tfcompat as tf
from table.inputs import ALL, INEXACT, INTEGERS, Random, dtype_name, float32, float64, int32, int64

from .calls import Call, Fed

# No size lies between those that are quick and those that no memory holds.
HUGE = (2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**40, 2**53, 2**57, 2**61, 2**62, 2**63 - 2, 2**63 - 1)
SIZES = (0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 7, 8, 9, 16, 17, 33, 65)
FLOATS = (0.0, -0.0, 0.5, 1.0, -1.0, 2.5, 1e-45, 1e-320, 1e10, -1e19, 3e38, 1e308, math.inf, -math.inf, math.nan)
WORDS = (
    "",
    "SAME",
    "VALID",
    "EXPLICIT",
    "NCHW",
    "NHWC",
    "NCW",
    "NCDHW",
    "REFLECT",
    "SYMMETRIC",
    "left",
    "\0",
    "\udc80",
)
MAX_ELEMENTS = 70_000  # Enough for threads to share.


def integer(rng):
    kind = rng.random()
    if kind < 0.6:
        return rng.randint(-4, 6)
    if kind < 0.7:
        return rng.choice((-33, -32, 31, 32, 33, 64, 127, 128, 255, 256))
    huge = rng.choice(HUGE)
    return rng.choice((huge, huge, huge, -huge, -huge - 1, huge + 1))


def size(rng):
    return rng.choice(SIZES) if rng.random() < 0.7 else rng.randrange(rng.choice((40, 140, 140, 1100, 5000)))


def dtype(rng):
    return rng.choice(ALL if rng.random() < 0.5 else (float32, float32, float64, int32, int64))


def tensor_dtype(rng):
    return (
        getattr(tf, dtype_name(dtype(rng))) if rng.random() < 0.9 else rng.choice((tf.variant, tf.resource, tf.qint8))
    )


def shape(rng):
    if rng.random() < 0.04:
        return [rng.choice((1,) * 7 + (2,)) for _ in range(rng.choice((8, 16, 17, 30, 31, 32)))]
    rank = rng.choice((0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5))
    sizes = [rng.choice(SIZES if rank < 3 else SIZES[:14]) for _ in range(rank)]
    return empty_and_huge(rng, sizes) if rng.random() < 0.06 else sizes


def empty_and_huge(rng, sizes):
    """The shape of a tensor that takes no memory, but would take years to walk."""
    sizes = [*sizes, 1, 1][: max(2, len(sizes))]
    empty, huge = rng.sample(range(len(sizes)), 2)
    sizes[empty], sizes[huge] = 0, rng.choice(HUGE[:6])
    return sizes


def element(rng, kind):
    if kind in INTEGERS:
        limits = np.iinfo(kind)
        return min(max(integer(rng), limits.min), limits.max)
    return rng.choice(FLOATS) if kind in INEXACT else rng.choice((b"", b"\xff"))


_SOURCES = {kind: Random((2000,), -1, 4).array(kind, np.random.default_rng(0)) for kind in ALL}


def refilled(elements, sizes):
    """An array of about that shape, which repeats the given elements."""
    sizes = list(sizes)
    while math.prod(sizes) > MAX_ELEMENTS or math.prod(filter(None, sizes)) > 2**57:
        sizes[sizes.index(max(sizes))] = min(max(sizes) // 2, 300)
    elements = elements.ravel() if elements.size else _SOURCES[elements.dtype]
    return elements[np.arange(math.prod(sizes)) % elements.size].reshape(sizes)


def array(rng, kind=None, sizes=None):
    source = _SOURCES[dtype(rng) if kind is None else kind]
    return refilled(source[rng.randrange(1000) :], shape(rng) if sizes is None else sizes)


def ragged(rng, values):
    """A valid ragged tensor of these values, which stays unchecked when its parts are damaged."""
    if isinstance(values, Fed) and values.array.ndim == 0:
        values = Fed(values.array.reshape(1))
    count = len(values.array)
    for _ in range(rng.choice((1, 1, 1, 2))):
        splits = np.array([0, *sorted(rng.randint(0, count) for _ in range(rng.randrange(4))), count], int64)
        partitions = {
            "row_splits": splits,
            "row_lengths": np.diff(splits),
            "row_starts": splits[:-1],
            "row_limits": splits[1:],
            "uniform_row_length": np.array(1),
        }
        if count < MAX_ELEMENTS:
            partitions["value_rowids"] = np.repeat(np.arange(len(splits) - 1), np.diff(splits))
        kind = "row_splits" if rng.random() < 0.6 else rng.choice(list(partitions))
        function = getattr(tf.RaggedTensor, f"from_{kind}")
        values = Call(f"from_{kind}", function, [values, Fed(partitions[kind])], {"validate": False})
        count = count if kind == "uniform_row_length" else len(splits) - 1
    return values


def sparse(rng, values):
    """A valid sparse tensor with the shape and some of the elements of `values`."""
    dense = np.atleast_1d(values.array)
    positions = sorted(rng.sample(range(dense.size), min(dense.size, rng.randrange(9))))
    indices = np.transpose(np.unravel_index(positions, dense.shape)) if positions else np.zeros((0, dense.ndim), int64)
    parts = indices, dense.ravel()[positions], np.array(dense.shape, int64)
    return Call("SparseTensor", tf.SparseTensor, [Fed(part) for part in parts])


def slices(rng, values):
    dense = np.atleast_1d(values.array)
    parts = dense, np.arange(min(len(dense), MAX_ELEMENTS)), np.array(dense.shape)
    return Call("IndexedSlices", tf.IndexedSlices, [Fed(part) for part in parts])


def variable(rng, values):
    return Call("Variable", tf.Variable, [values.array])


def tensor_array(rng, values):
    def unstacked(value, size, **options):
        return tf.TensorArray(value.dtype, size, **options).unstack(value)

    options = {name: rng.random() < 0.5 for name in ("dynamic_size", "clear_after_read", "infer_shape")}
    return Call("TensorArray", unstacked, [values, len(np.atleast_1d(values.array))], options)


def composite(rng, values):
    return rng.choice((ragged, ragged, ragged, sparse, sparse, variable, slices))(rng, values)


def key(rng):
    """What might stand between square brackets."""

    def bound():
        return integer(rng) if rng.random() < 0.5 else None

    def part():
        return rng.choice((integer(rng), slice(bound(), bound(), bound()), slice(bound(), bound()), None, ...))

    return tuple(part() for _ in range(rng.randrange(4))) if rng.random() < 0.7 else part()


_MAKERS = (
    *(integer,) * 4,
    *(lambda rng: Fed(array(rng)),) * 4,
    *(lambda rng: [integer(rng) for _ in range(rng.randrange(5))],) * 2,
    lambda rng: [Fed(array(rng)) for _ in range(rng.randrange(3))],
    lambda rng: [[integer(rng), integer(rng)] for _ in range(rng.randrange(4))],
    lambda rng: composite(rng, Fed(array(rng))),
    lambda rng: rng.choice(FLOATS),
    lambda rng: rng.choice((None, None, True, False)),
    lambda rng: rng.choice((*WORDS, b"\xff", 1j, 2**64, -(2**200), {}, [[], [1]], [None], [0] * 70, tf.identity)),
    array,
    shape,
    tensor_dtype,
)


def anything(rng):
    return rng.choice(_MAKERS)(rng)
