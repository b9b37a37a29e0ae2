"""The gamma, zeta and error functions. Their accuracy is tested in test_special_functions.py."""

import functools

import numpy as np
import scipy.special

from .elementwise import positive, unary
from .inputs import FLOATS, HALVES, INF, NAN, WIDE_FLOATS, Given, complex64, data, float64, int32
from .row import Derivatives, Precision, Row, args, check, refuse

above_one = functools.partial(data, low=1.5, high=6)
share = functools.partial(data, low=0.05, high=0.95)


def of_one(name, reference, dtypes, *groups, **options):
    halves = check(args(positive(37)), dtypes=HALVES, by_numpy=True, derivatives=Derivatives.NONE)
    return unary(
        f"math.{name}",
        reference,
        dtypes,
        halves,
        *groups,
        refused=(int32, complex64),
        precision=Precision.SUMMED,
        **options,
    )


def of_several(name, domains, *groups, corners, **options):
    """`corners` lists the arguments of each corner case."""
    return Row(
        f"math.{name}",
        check(*(args(*(domain(*shape) for domain in domains)) for shape in ((3, 23), ())), dtypes=WIDE_FLOATS),
        check(*(args(*(domain(*shape) for domain in domains)) for shape in ((0, 2), (20_011,)))),
        check(args(*(domain() for domain in domains[:-1]), domains[-1](5))),
        check(args(*map(Given, zip(*corners, strict=True))), dtypes=WIDE_FLOATS, derivatives=Derivatives.NONE),
        refuse(args(*(data(n) for n in range(2, 2 + len(domains))))),
        refuse(args(*(data(3) for _ in domains)), dtypes=(int32, complex64)),
        *groups,
        precision=Precision.SUMMED,
        **options,
    )


def held(*shape, low, high):
    """An argument that has no gradient, and so is not moved by finite differences."""
    return data(*shape, low=low, high=high, dtype=float64)


def whole(*shape):
    return Given(np.arange(np.prod(shape, dtype=int)).reshape(shape) % 4)


def incomplete_gamma(name):
    return of_several(
        name,
        (positive, positive),
        check(args(positive(3, 1), positive(5)), args(data(9, low=20, high=40), data(9, low=10, high=50))),
        check(args(Given([0.5, 1, 2]), Given([0, 0, 0])), derivatives=Derivatives.FIRST_TENSORFLOW),
        check(
            *(args(held(19, low=low, high=1.1 * low), data(19, low=low, high=1.1 * low)) for low in (0.3, 5, 3000)),
            dtypes=(float64,),
            derivatives=Derivatives.DIFFERENCES,
            by_numpy=True,
        ),
        corners=[(0, 0), (0, 1), (1, 0), (-1, 1), (1, -1), (1, INF), (INF, 1), (NAN, 1), (1, NAN)],
        reference=scipy.special.gammainc if name == "igamma" else scipy.special.gammaincc,
        derivatives=Derivatives.FIRST_TENSORFLOW | Derivatives.FIRST_DIFFERENCES,
    )


POLES = check(args(Given([0, -1, -2, INF, -INF, NAN])), dtypes=WIDE_FLOATS, derivatives=Derivatives.NONE)
BETWEEN_POLES = check(args(data(19, low=-2.9, high=-2.1)), args(data(19, low=5, high=50)), dtypes=WIDE_FLOATS)

ROWS = [
    of_one("erf", scipy.special.erf, FLOATS),
    of_one("erfc", scipy.special.erfc, FLOATS),
    of_one("lgamma", scipy.special.gammaln, WIDE_FLOATS, POLES, BETWEEN_POLES, domain=positive, specials=()),
    of_one("digamma", scipy.special.digamma, WIDE_FLOATS, POLES, BETWEEN_POLES, domain=positive, specials=()),
    of_several(
        "polygamma",
        (whole, positive),
        check(args(2.0, positive(19)), args(0.0, positive(19)), derivatives=Derivatives.DIFFERENCES),
        corners=[
            (0, 0),
            (1, 0),
            (2, 0),
            (1, -1),
            (2, -1),
            (1, -1.5),
            (2, -1.5),
            (1.5, 1),
            (-1, 1),
            (1, INF),
            (1, -INF),
            (NAN, 1),
            (1, NAN),
        ],
        derivatives=Derivatives.TENSORFLOW,
    ),
    of_several(
        "zeta",
        (above_one, positive),
        check(args(2.5, positive(19)), args(3.0, data(19, low=-2.9, high=-2.1)), derivatives=Derivatives.DIFFERENCES),
        corners=[
            (1, 1),
            (0.5, 1),
            (2, 0),
            (3, 0),
            (2, -1),
            (3, -1),
            (2.5, -1.5),
            (2, INF),
            (INF, 0.5),
            (INF, 1),
            (INF, 2),
            (NAN, 1),
            (2, NAN),
        ],
        derivatives=Derivatives.TENSORFLOW,
    ),
    incomplete_gamma("igamma"),
    incomplete_gamma("igammac"),
    of_several(
        "betainc",
        (positive, positive, share),
        check(
            args(held(19, low=0.5, high=30), held(19, low=0.5, high=30), share(19)),
            dtypes=(float64,),
            derivatives=Derivatives.DIFFERENCES,
        ),
        check(
            args(Given([1, 2, 2, 3]), Given([3, 1, 3, 2]), Given([0, 1, 0, 1])),
            derivatives=Derivatives.FIRST_TENSORFLOW,
        ),
        corners=[
            (0, 1, 0.5),
            (1, 0, 0.5),
            (1, 1, 0),
            (1, 1, 1),
            (1, 1, -1),
            (1, 1, 2),
            (-1, 1, 0.5),
            (INF, 1, 0.5),
            (NAN, 1, 0.5),
            (1, 1, NAN),
        ],
        derivatives=Derivatives.TENSORFLOW,
    ),
]
