"""Reductions, argmax and argmin, and norms."""

import functools
import itertools

import numpy as np

from .inputs import (
    COMPLEX,
    FLOATS,
    HALVES,
    INDICES,
    INF,
    INTEGERS,
    LARGE_SHAPES,
    NAN,
    NUMBERS,
    RANK_32,
    REALS,
    TAIL_LENGTHS,
    WIDE_FLOATS,
    Given,
    Random,
    boolean,
    complex64,
    data,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    special,
    string,
    uint8,
    uint16,
)
from .row import Derivatives, Precision, Row, args, check, refuse

AXIS_SUBSETS = [list(axes) for count in range(5) for axes in itertools.combinations(range(4), count)]
NAN_ON_DIAGONAL = Given(np.where(np.eye(37), NAN, np.arange(37.0)))


def _with_axes(function):
    def reference(x, axis=None, keepdims=False):
        return function(x, axis=None if axis is None else tuple(np.ravel(axis).astype(int)), keepdims=keepdims)

    return reference


def reduction(name, function, dtypes, *groups, domain=data, large_domain=None, refused=(string,), **options):
    main = (float32,) if float32 in dtypes else dtypes
    floats = [dtype for dtype in dtypes if dtype in FLOATS]
    forms = [args(domain(5, 19), axis) for axis in (None, 0, 1)]
    large_domain = large_domain or domain
    large = [args(large_domain(*shape), axis) for shape in LARGE_SHAPES for axis in (None, 0, 1)]
    large += [args(large_domain(37, 61, 59), axis) for axis in (1, [0, 2])]
    return Row(
        name,
        check(*forms, dtypes=[dtype for dtype in dtypes if dtype not in HALVES]),
        # TensorFlow rounds to 16 bits along the way.
        check(
            *forms, dtypes=[dtype for dtype in dtypes if dtype in HALVES], by_numpy=True, derivatives=Derivatives.NONE
        ),
        check(
            *(args(domain(2, 3, 4, 5), axes) for axes in AXIS_SUBSETS),
            *(args(domain(2, 3, 4), axis=axis, keepdims=True) for axis in (None, -1, -3, (2, 0), [])),
            args(domain(2, 3, 4), Given([-1, 0], int64)),
            args(domain(2, 3, 4), Given(1, int32)),
            args(domain(2, 3, 4), np.array([1, 2])),
            args(domain(1, 4, 1), [0, 2]),
            args(domain()),
            args(domain(), []),
            dtypes=main,
        ),
        check(
            *(args(domain(n, n), axis) for n in TAIL_LENGTHS for axis in (0, 1)),
            dtypes=main,
            derivatives=Derivatives.NONE,
        ),
        check(
            *(args(domain(0, 3), axis) for axis in (None, 0, 1)),
            dtypes=[dtype for dtype in dtypes if dtype in (*main, int32)],
            derivatives=Derivatives.NONE,
        ),
        check(
            *(args(domain(*RANK_32), axes) for axes in (None, 31, [0, 16, 30])),
            args(domain(*[2] * 10), [0, 2, 4, 6, 8]),
            dtypes=main,
            by_numpy=True,
        ),
        # TensorFlow's long float32 sums drift.
        check(*large, dtypes=main, by_numpy=True),
        check(*large, dtypes=[dtype for dtype in dtypes if dtype == float64]),
        check(
            *(args(x, axis) for x in (special(37, 3), special(3, 37), NAN_ON_DIAGONAL) for axis in (None, 0, 1)),
            dtypes=floats,
            by_numpy=True,
            derivatives=Derivatives.NONE,
        ),
        refuse(*(args(data(2, 3), axis) for axis in (2, -3, [0, 0], [1, -1])), args(data(), 0), dtypes=main),
        refuse(args(data(2, 3)), dtypes=refused),
        *groups,
        reference=_with_axes(function),
        **options,
    )


def extremum(name, function):
    return reduction(
        name,
        function,
        REALS,
        check(
            *(args(Given([[1, 3, 3], [1, 1, 3]]), axis) for axis in (None, 0, 1)), derivatives=Derivatives.TENSORFLOW
        ),
        check(args(Given([[INF] * 3, [-INF] * 3]), 1), by_numpy=True, derivatives=Derivatives.NONE),
        check(*(args(data(331, 409, low=-99, high=99), axis) for axis in (None, 0, 1)), dtypes=(int8, int32, int64)),
        refused=(boolean, string),
    )


def _mostly(value):
    """Booleans that seldom differ from `value`, so that both answers occur over long axes."""

    class Mostly(Random):
        def array(self, dtype, rng):
            return np.array((rng.random(self.shape) < 0.5 / max(self.shape, default=1)) != value)

    return lambda *shape: Mostly(tuple(shape))


def _integer_mean(x, axis, keepdims):
    total = x.astype(object).sum(axis=axis, keepdims=keepdims)
    return np.asarray(total // (x.size // np.size(total))).astype(x.dtype)


def _mean(x, axis, keepdims):
    return (_integer_mean if x.dtype in INTEGERS else np.mean)(x, axis=axis, keepdims=keepdims)


def _logsumexp(x, axis, keepdims):
    return np.logaddexp.reduce(x, axis=axis, keepdims=keepdims)


def position(name, function, output_types):
    return Row(
        name,
        check(args(data(5, 19)), args(data(5, 19), 1), args(data(131)), dtypes=(boolean, *REALS)),
        check(*(args(data(2, 3, 4, 5), axis) for axis in range(-4, 4)), args(data(3, 4), Given(1, int64))),
        check(*(args(data(3, 4), axis=1, output_type=dtype) for dtype in output_types)),
        check(*(args(data(n, n), axis) for n in TAIL_LENGTHS for axis in (0, 1)), dtypes=(float32, int32)),
        check(*(args(data(*shape), axis) for shape in LARGE_SHAPES for axis in (0, 1)), dtypes=(*WIDE_FLOATS, int32)),
        check(args(data(300_007)), args(data(37, 61, 59), 1), args(data(0, 3), 1), dtypes=(float32, uint8)),
        check(*(args(data(*RANK_32), axis) for axis in (0, 1, 16, 31)), args(data(*[2] * 8), 3), by_numpy=True),
        check(
            *(args(x, axis) for x in (NAN_ON_DIAGONAL, data(37, 41, mixed_in=(NAN, INF, -INF))) for axis in (0, 1)),
            *(args(Given(values)) for values in ([NAN] * 37, [NAN, -INF], [NAN, INF], [INF] * 37, [-INF] * 37)),
            args(Given([0.0, -0.0, 0.0])),
            dtypes=WIDE_FLOATS,
        ),
        refuse(args(data(2, 3), 2), args(data(2, 3), -3), args(data(0, 3), 0), args(data()), args(data(2, 3), [0, 1])),
        refuse(args(data(3), output_type=float32)),
        refuse(args(data(3)), dtypes=(string,)),
        reference=function,
        derivatives=Derivatives.NONE,
    )


def _norm(x, ord="euclidean", axis=None, keepdims=False):
    ord = None if ord == "euclidean" else ord
    axis = tuple(axis) if isinstance(axis, list) else axis
    return np.linalg.norm(x.ravel() if axis is None else x, ord, axis, keepdims).astype(x.dtype)


VECTOR_ORDERS = ("euclidean", 1, 2, 3, 1.5, np.inf)
MATRIX_ORDERS = ("euclidean", "fro", 1, np.inf)

ROWS = [
    reduction(
        "reduce_sum",
        np.sum,
        NUMBERS,
        check(args(Given([200, 100])), dtypes=(uint8,)),
        check(args(Given([2048] + [1] * 512)), dtypes=HALVES, by_numpy=True, derivatives=Derivatives.NONE),
        check(*(args(data(331, 409), axis) for axis in (None, 0, 1)), dtypes=INDICES),
        large_domain=functools.partial(data, low=-1, high=3),
        refused=(boolean, string),
        precision=Precision.SUMMED,
    ),
    reduction(
        "reduce_mean",
        _mean,
        NUMBERS,
        check(args(Given([[-7, 0], [7, 0]]), 1), dtypes=INDICES),
        check(args(Given([17 * 10**17] * 8)), dtypes=(int64,), by_numpy=True),
        check(args(Given([2**31 - 1] * 8)), dtypes=(int32,), by_numpy=True),
        check(args(Given([255] * 300)), dtypes=(uint8,), by_numpy=True),
        check(args(Given([60_000] * 8)), dtypes=HALVES, by_numpy=True, derivatives=Derivatives.NONE),
        precision=Precision.SUMMED,
    ),
    reduction(
        "reduce_prod",
        np.prod,
        NUMBERS,
        check(
            *(args(Given([[3, 0, 5], [0, 0, 2], [1, 2, 4]]), axis) for axis in (None, 0, 1)),
            dtypes=(float32, complex64),
            derivatives=Derivatives.DIFFERENCES,
        ),
        check(*(args(data(5, 19, low=1, high=4), axis) for axis in (None, 0, 1)), dtypes=INTEGERS),
        domain=functools.partial(data, low=0.6, high=1.45),
        # Mostly ones, so that a long float32 product gathers few roundings.
        large_domain=functools.partial(data, low=1, high=1, mixed_in=(-1,)),
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
        precision=Precision.SUMMED,
    ),
    extremum("reduce_max", np.max),
    extremum("reduce_min", np.min),
    reduction("reduce_all", np.all, (boolean,), domain=_mostly(True), refused=(float32, int32)),
    reduction("reduce_any", np.any, (boolean,), domain=_mostly(False), refused=(float32, int32)),
    reduction(
        "reduce_logsumexp",
        _logsumexp,
        FLOATS,
        check(args(Given([[1000, 1001], [-1000, -1001], [-1000, 1000]]), 1), dtypes=WIDE_FLOATS),
        check(args(Given([[-INF, -INF], [-INF, 0]]), 1), derivatives=Derivatives.FIRST_TENSORFLOW),
        refused=(int32, string),
        precision=Precision.SUMMED,
    ),
    position("argmax", np.argmax, (int16, uint16, *INDICES)),
    position("argmin", np.argmin, INDICES),
    Row(
        "norm",
        check(
            *(args(data(5, 19), ord, axis) for ord in VECTOR_ORDERS for axis in (None, 0, -1)),
            dtypes=WIDE_FLOATS + COMPLEX,
        ),
        check(args(data(5, 19, low=0.5), 0.5, 1), dtypes=WIDE_FLOATS),
        check(*(args(data(5, 19), ord, 1) for ord in (1, 2, np.inf)), dtypes=HALVES, by_numpy=True),
        check(
            *(args(data(3, 4, 5), ord, axes) for ord in MATRIX_ORDERS for axes in ([0, 1], (-1, -2), [2, 0])),
            dtypes=(float32, complex64),
        ),
        check(
            *(args(data(3, 4, 5), 2, axes) for axes in ([0, 1], (-2, -1), [2, 0])),
            args(data(4, 4), 2, [0, 1]),
            dtypes=WIDE_FLOATS + COMPLEX,
            derivatives=Derivatives.NO_SECOND_TENSORFLOW,
        ),
        check(
            *(args(data(3, 4, 5), ord=ord, axis=axis, keepdims=True) for ord in (1, 2) for axis in (None, 1, [2, 0])),
            args(data()),
            derivatives=Derivatives.NO_SECOND_TENSORFLOW,
        ),
        check(*(args(data(n, n), axis=axis) for n in TAIL_LENGTHS for axis in (0, 1)), derivatives=Derivatives.NONE),
        check(*(args(data(0, 3), ord, axis) for ord in (1, 2) for axis in (None, 0, 1)), derivatives=Derivatives.NONE),
        check(
            *(args(special(37, 3), ord, 1) for ord in (1, 2, 3, np.inf)), by_numpy=True, derivatives=Derivatives.NONE
        ),
        check(args(data(*RANK_32), axis=16), args(data(*RANK_32), 1, [0, 31]), by_numpy=True),
        check(
            *(args(data(*shape), ord, axis) for shape in LARGE_SHAPES for ord in (1, 2) for axis in (None, 0, 1)),
            by_numpy=True,
        ),
        # TensorFlow's gradient at a zero row is NaN; central differences give the subgradient 0.
        check(args(Given([[0, 0], [6, 8]]), axis=1), derivatives=Derivatives.FIRST_DIFFERENCES),
        refuse(
            *(args(data(3, 4), ord) for ord in (0, -1, "fro", "nuclear")),
            *(args(data(3, 4), axis=axis) for axis in (2, [0, 0], [0, 1, 2], [0])),
            args(data(3, 4), 3, [0, 1]),
        ),
        refuse(args(data(3)), dtypes=(int32,)),
        reference=_norm,
        precision=Precision.SUMMED,
    ),
]
