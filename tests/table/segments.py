"""Functions that reduce the rows which share an id."""

import numpy as np

from .inputs import (
    HALVES,
    INF,
    NAN,
    NUMBERS,
    REALS,
    WIDE_FLOATS,
    Given,
    Random,
    complex64,
    data,
    float32,
    float64,
    indices,
    int8,
    int16,
    int32,
    int64,
)
from .row import Derivatives, Precision, Row, args, check, refuse

# TensorFlow's second derivatives are NaN at empty segments.
DERIVATIVES = Derivatives.NO_SECOND_TENSORFLOW
HOT = (float32, int64)


class Sorted(Random):
    def array(self, dtype, rng):
        return np.sort(super().array(dtype, rng))


def ascending(count, below, dtype=int32):
    return Sorted((count,), 0, below, dtype)


def _by_segment(reduce, empty):
    def reference(values, ids, count=None):
        ids = np.asarray(ids)
        parts = [values[ids == segment] for segment in range(ids.max() + 1 if count is None else count)]
        return np.array([reduce(part, 0) if len(part) else empty for part in parts]).astype(values.dtype)

    return reference


def _sorted_row(name, dtypes, *groups, low=None, high=None, **options):
    def values(*shape):
        return data(*shape, low=low, high=high)

    return Row(
        f"math.segment_{name}",
        check(args(values(5), [1, 1, 3, 3, 4]), args(values(4, 3), [0, 0, 2, 2]), dtypes=dtypes),
        check(
            args(values(0, 2), indices(0, below=1)),
            args(values(2, 0), [0, 1]),
            args(values(60, 2, 9), ascending(60, 9, int64)),
            args(values(300), ascending(300, 25)),
        ),
        check(
            args(values(70_001), ascending(70_001, 30_000)),
            args(values(70_001), ascending(70_001, 300, int64)),
            args(values(9_001, 11), ascending(9_001, 70)),
            dtypes=(float64,),
            derivatives=Derivatives.NONE,
        ),
        *groups,
        refuse(
            *(args(data(2), ids) for ids in ([1, 0], [-1, 0], [-2, -1], [0], [[0, 0]], 0, [0.0, 0.0])),
            args(data(), [0]),
            args(data(40_000), Random((40_000,), 0, 9, int32)),
        ),
        precision=Precision.SUMMED,
        derivatives=DERIVATIVES,
        **options,
    )


def _unsorted_row(name, dtypes, *groups, low=None, high=None, **options):
    def values(*shape):
        return data(*shape, low=low, high=high)

    return Row(
        f"math.unsorted_segment_{name}",
        check(args(values(5), [3, 1, 3, -1, 0], 5), args(values(2, 2, 3), [[2, 0], [2, -4]], 3), dtypes=dtypes),
        check(
            args(values(3), 1, 3),
            args(values(0, 2), indices(0, below=1), 2),
            args(values(100), Random((100,), -1, 30, int64), Given(31, int64)),
        ),
        check(
            args(values(70_001), Random((70_001,), -1, 300, int32), 301),
            args(values(70_001), indices(70_001, below=50_000, dtype=int64), 50_000),
            args(values(9_001, 11), indices(9_001, below=20), 21),
            args(values(9_001, 11), indices(9_001, below=900), 900),
            dtypes=(float64,),
            derivatives=Derivatives.NONE,
        ),
        *groups,
        refuse(
            args(data(2), [0, 3], 3),
            args(data(2), [0, 0], 0),
            args(data(2), [0, 0], -1),
            args(data(2), [0, 0], [1]),
            args(data(2), [0], 1),
            args(data(2), [[0], [0]], 1),
            args(data(40_000), indices(40_000, below=10), 9),
        ),
        precision=Precision.SUMMED,
        derivatives=DERIVATIVES,
        **options,
    )


def _extreme_rows(name, reduce):
    ties = Given([2, 2, -1, -1, 0, 5])
    yield _sorted_row(
        name,
        REALS,
        check(args(ties, [0, 0, 1, 1, 1, 3]), derivatives=Derivatives.FIRST_TENSORFLOW),
        check(
            args(Given([NAN, 1, 1, NAN, -INF, INF]), [0, 0, 1, 1, 2, 4]), by_numpy=True, derivatives=Derivatives.NONE
        ),
        reference=_by_segment(reduce, 0),
    )
    empty = np.finfo(float32).min if name == "max" else np.finfo(float32).max
    yield _unsorted_row(
        name,
        REALS,
        check(args(ties, [0, 0, 1, 1, -1, 3], 4), derivatives=Derivatives.FIRST_TENSORFLOW),
        check(
            args(Given([NAN, 1, 1, NAN, -INF, INF]), [0, 0, 1, 1, 2, 4], 5), by_numpy=True, derivatives=Derivatives.NONE
        ),
        reference=_by_segment(reduce, empty),
    )


ZEROS = Given([0, 2, 3, 0, 0, 4, 0, 0, 0]), [0, 0, 0, 1, 1, 1, 2, 2, 2]
NEAR_ONE = {"low": 0.9, "high": 1.1}

ROWS = [
    _sorted_row(
        "sum",
        NUMBERS,
        check(args(data(200_000), ascending(200_000, 3)), dtypes=(*HOT, *HALVES, int8), by_numpy=True),
        reference=_by_segment(np.sum, 0),
    ),
    _sorted_row(
        "mean",
        (*WIDE_FLOATS, *HALVES, int32, int64, complex64),
        check(args(Given([100, 100, -7, -100]), [0, 0, 1, 1]), dtypes=(int8,), by_numpy=True),
        reference=_by_segment(np.mean, 0),
    ),
    _sorted_row(
        "prod",
        REALS,
        check(args(*ZEROS)),
        check(args(data(3), [0, 0, 2]), dtypes=(complex64,), derivatives=Derivatives.DIFFERENCES),
        **NEAR_ONE,
    ),
    *_extreme_rows("max", np.max),
    *_extreme_rows("min", np.min),
    _unsorted_row(
        "sum",
        NUMBERS,
        check(args(data(3), Given([1, -1, 1], int16), 2), args(data(2), [-1, -1], 0), derivatives=Derivatives.NONE),
        check(args(data(200_000, low=0), indices(200_000, below=2), 2), dtypes=(*HOT, int8), by_numpy=True),
        reference=_by_segment(np.sum, 0),
    ),
    _unsorted_row("mean", (*WIDE_FLOATS, *HALVES, int8, int32, int64)),
    _unsorted_row("sqrt_n", (*WIDE_FLOATS, *HALVES)),
    _unsorted_row(
        "prod",
        REALS,
        check(args(*ZEROS, 4)),
        check(args(data(3), [2, 0, 2], 3), dtypes=(complex64,), derivatives=Derivatives.DIFFERENCES),
        **NEAR_ONE,
    ),
    Row(
        "math.bincount",
        check(
            *(args(indices(*shape, below=9)) for shape in ((), (0,), (40,), (3, 4, 2))),
            *(
                args(indices(20, below=9), minlength=least, maxlength=most)
                for least, most in ((12, None), (None, 4), (5, 5), (-1, 30), (0, 0))
            ),
            args(indices(3, 20, below=9, dtype=int64), axis=-1),
            args(indices(3, 4, below=9), axis=-1, maxlength=4, binary_output=True),
            args(indices(20, below=9), binary_output=True, dtype=float32),
            args(indices(20, below=9), dtype=int64, axis=-1),
            args(indices(3, 4, below=9), axis=0),
            args(indices(4, below=9), data(0)),
            args(Given([1.5, 2.0])),
            *(args(indices(90_001, below=below), maxlength=40_000) for below in (3, 500, 50_000)),
            args(indices(301, 299, below=50), axis=-1),
            derivatives=Derivatives.NONE,
        ),
        check(
            args(indices(20, below=9), data(20), maxlength=7),
            args(indices(3, 20, below=9), data(3, 20), axis=-1),
            args(indices(90_001, below=500), data(90_001)),
            dtypes=(*WIDE_FLOATS, int32, int64),
        ),
        refuse(
            args([1, -1]),
            args([1, -2], data(2)),
            args([1, 2], data(1)),
            args([1, 2], data(2), binary_output=True),
            args([1, 2], minlength=5, maxlength=2),
            args([1, 2], maxlength=-5),
            args([[1, 2]], axis=1),
            args([[[1, 2]]], axis=-1),
        ),
        precision=Precision.SUMMED,
        derivatives=Derivatives.DIFFERENCES,
    ),
]
