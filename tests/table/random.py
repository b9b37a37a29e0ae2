"""Random ops. The stateful ones are called with both seeds, which fixes their first draw."""

import numpy as np

from .inputs import FLOATS, INDICES, TAIL_LENGTHS, WIDE_FLOATS, Given, data, float16, float32, float64, int32, int64
from .inputs import special as special_values
from .row import Derivatives, Precision, Row, args, check, refuse

SEED = Given([1, 2], int32)
SHAPES = ([], [0], [3, 0], [2, 3, 5], [331, 409], *([length] for length in TAIL_LENGTHS))


def _seeded(name):
    def call(tf, *positional, **keywords):
        tf.random.set_seed(11)
        function = tf.nn.dropout if name == "dropout" else getattr(tf.random, name)
        return function(*positional, seed=5, **keywords)

    return call


def _rows(name, groups, precision):
    """The rows of a function and its stateless form. `groups` takes what stands for `args`."""

    def stateless(shape, *rest, **keywords):
        return args(shape, SEED, *rest, **keywords)

    seeds = (Given([-1, -(2**40)], int64), Given([-7, 2**31 - 1], int32), [0, 0], (3, 2**35))
    yield Row(f"random.{name}", *groups(args), function=_seeded(name), precision=precision)
    yield Row(
        f"random.stateless_{name}",
        *groups(stateless),
        check(*(args([9], seed) for seed in seeds), args([9], SEED, alg="philox")),
        refuse(*(args([2], seed) for seed in (1, [1, 2, 3], [[1, 2]], [1.0, 2.0]))),
        refuse(args([2], SEED, alg="threefry"), args([2], SEED, alg="other")),
        precision=precision,
    )


def _common(call):
    yield check(*(call(shape) for shape in SHAPES), call(Given([2, 3], int32)), call(Given([2, 3], int64)))
    yield check(*(call(shape, dtype=dtype) for shape in ([7], [20_011]) for dtype in FLOATS))
    yield refuse(*(call(shape) for shape in (2, [[2]], [-1], [2.0])))
    yield refuse(call([2], data(3), 2.0), call([2], dtype=np.dtype("complex64")))


def _uniform(call):
    yield from _common(call)
    yield check(*(call([131], -0.3, 1.7, dtype) for dtype in FLOATS), call([9], 5, 1), call([9], 5, 5), call([9], -2))
    for dtype in WIDE_FLOATS:
        yield check(
            call([2, 5], data(high=0), data(low=1), dtype),
            call([5], data(2, 1, high=0), data(5, low=1), dtype),
            dtypes=(dtype,),
            derivatives=Derivatives.DIFFERENCES if dtype == float64 else Derivatives.NONE,
        )
    for dtype in INDICES:
        limits = np.iinfo(dtype)
        bounds = ((0, 1), (-5, 7), (0, 256), (3, limits.max), (limits.min, limits.max), (Given(2, dtype), 9))
        yield check(*(call([20_011], *pair, dtype) for pair in bounds), call([0], 0, 0, dtype))
        yield refuse(call([2], dtype=dtype), call([2], 3, 3, dtype), call([2], [0, 1], 5, dtype))
    yield refuse(call([2], 0, 5, np.dtype("uint32")), call([2], 0, 5, np.dtype("int8")))


def _normal(call):
    yield from _common(call)
    yield check(*(call([131], -3.0, 0.5, dtype) for dtype in FLOATS), call([9], 1, 0), call([9], stddev=-2.0))
    yield check(call([2, 5], data(), data(), float64), call([5], data(2, 1), data(5), float64), dtypes=(float64,))


ROWS = [
    *_rows("uniform", _uniform, Precision.EXACT),
    *_rows("normal", _normal, Precision.SUMMED),
    *_rows("truncated_normal", _normal, Precision.SUMMED),
    Row(
        "whole_range",
        check(*(args([1029], SEED, None, None, np.dtype(name)) for name in ("int32", "int64", "uint32", "uint64"))),
        function=lambda tf, *arguments: tf.random.stateless_uniform(*arguments),
    ),
    Row(
        "nn.dropout",
        check(args(data(3, 43), 0.3), args(data(4, 5), 0.6, [4, 1]), args(data(5), 0), dtypes=FLOATS),
        check(args(data(3, 43), Given(0.3)), dtypes=WIDE_FLOATS),
        check(*(args(data(*shape), 0.5) for shape in SHAPES)),
        check(args(special_values(131), 0.5), dtypes=(float16, float32), derivatives=Derivatives.NONE),
        check(*(args(data(4, 5), 0.5, shape) for shape in ([None, 1], (1, None), [5], [], Given([4, 1], int32)))),
        refuse(*(args(data(4), rate) for rate in (1.0, -0.1, None, [0.5], Given([0.5]), Given(0.5, float64)))),
        refuse(args(data(4, 5), 0.5, [None]), args(data(4, dtype=int32), 0.5)),
        function=_seeded("dropout"),
    ),
]
