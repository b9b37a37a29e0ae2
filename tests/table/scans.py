"""Running sums and products."""

import functools
import itertools

import numpy as np

from .inputs import HALVES, LARGE_SHAPES, NUMBERS, TAIL_LENGTHS, WIDE_FLOATS, Given, data, int32, int64, special, string
from .row import Derivatives, Precision, Row, args, check, refuse

WAYS = [
    {"exclusive": exclusive, "reverse": reverse} for exclusive, reverse in itertools.product((False, True), repeat=2)
]


def _reference(ufunc):
    def reference(x, axis=0, exclusive=False, reverse=False):
        lanes = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            lanes = np.concatenate([np.full_like(lanes[:1], ufunc.identity), lanes[:-1]])
        return np.moveaxis(ufunc.accumulate(lanes, dtype=x.dtype)[:: -1 if reverse else 1], 0, axis)

    return reference


def scan(name, ufunc, long_domain, *groups, **options):
    shapes = (*LARGE_SHAPES, (150_001,), (5003, 4, 3))
    return Row(
        name,
        check(
            args(data(5, 7), 1),
            dtypes=[dtype for dtype in NUMBERS if dtype not in HALVES],
            derivatives=Derivatives.DIFFERENCES,
        ),
        # TensorFlow rounds to 16 bits along the way.
        check(args(data(5, 7), 1), dtypes=HALVES, by_numpy=True, derivatives=Derivatives.NONE),
        check(
            *(args(data(3, 4, 5), axis, **way) for axis in (0, -2, 2) for way in WAYS), args(data(4), Given(0, int64))
        ),
        check(
            *(args(long_domain(n, n), axis, **way) for n in TAIL_LENGTHS for axis in (0, 1) for way in WAYS[::3]),
            *(args(data(0, 3), axis) for axis in (0, 1)),
            derivatives=Derivatives.NONE,
        ),
        check(
            *(
                args(long_domain(*shape), axis, **way)
                for shape in shapes
                for axis in range(len(shape))
                for way in WAYS[::3]
            ),
            dtypes=(WIDE_FLOATS[1], int32),
            by_numpy=True,
            derivatives=Derivatives.NONE,
        ),
        check(args(special(37, 3), 1), dtypes=WIDE_FLOATS, by_numpy=True, derivatives=Derivatives.NONE),
        refuse(args(data(2, 3), 2), args(data(2, 3), -3), args(data(), 0), args(data(2, 3), [0, 1])),
        refuse(args(data(2, 3)), dtypes=(string,)),
        *groups,
        reference=_reference(ufunc),
        precision=Precision.SUMMED,
        **options,
    )


ROWS = [
    scan("cumsum", np.add, data),
    scan(
        "math.cumprod",
        np.multiply,
        functools.partial(data, low=0.999, high=1.001),
        # TensorFlow's gradient divides by the elements, and so is wrong at a zero.
        check(args(Given([2.0, 0.0, 3.0, 0.0, 5.0])), by_numpy=True),
    ),
]
