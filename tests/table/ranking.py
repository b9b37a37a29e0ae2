"""Functions that rank elements, find the distinct ones or find where they stand."""

import numpy as np

from .inputs import (
    INF,
    NAN,
    REALS,
    TAIL_LENGTHS,
    WIDE_FLOATS,
    Given,
    Random,
    boolean,
    data,
    float16,
    float32,
    float64,
    indices,
    int16,
    int32,
    int64,
    special,
    string,
    uint8,
)
from .row import Derivatives, Row, args, check, refuse


class Permutation(Random):
    def array(self, dtype, rng):
        return rng.permutation(self.size).astype(dtype)


def _top_k(values, k):
    order = np.lexsort((-np.where(np.isnan(values), 0, values), ~np.isnan(values)))[..., :k]
    return [np.take_along_axis(values, order, -1), order.astype(int32)]


def _unique_row(name):
    return Row(
        name,
        check(args(data(40)), dtypes=(*REALS, boolean, string)),
        check(args(data(0)), args(data(9), int64), args(special(300)), args(special(50_000)), dtypes=WIDE_FLOATS),
        check(*(args(data(90_001, low=-high, high=high)) for high in (3, 700, 4_000, 10**9)), dtypes=(int32, int64)),
        check(args(data(90_001)), dtypes=(float16, string)),
        refuse(args(data(2, 2)), args(data()), args(data(2), float32)),
        derivatives=Derivatives.NONE,
    )


ROWS = [
    Row(
        "math.top_k",
        check(args(data(3, 70), 5), args(data(2, 3, 4)), args(data(300), 300), dtypes=REALS),
        check(
            *(args(data(5, length), min(k, length)) for length in TAIL_LENGTHS for k in (1, 9)),
            args(data(3, 4), 0),
            args(data(0, 4), 2),
            args(data(3, 40), Given(7, int64), index_type=int64),
            args(data(3, 40), 7, index_type=int16),
        ),
        check(
            *(args(data(*shape), k) for shape, k in (((331, 409), 10), ((9_001, 3), 2), ((3, 45_007), 7))),
            *(args(data(150_001), k) for k in (1, 100, 3_000, 70_000)),
            dtypes=(float32, int64, uint8),
        ),
        check(*(args(special(4, 700), k) for k in (1, 90, 700)), dtypes=(float16, *WIDE_FLOATS), by_numpy=True),
        refuse(
            args(data(2), 3), args(data(2), -1), args(data(2), [1]), args(data()), args(data(40_000), index_type=int16)
        ),
        reference=_top_k,
        derivatives=Derivatives.NONE,
    ),
    Row(
        "top_k values",
        check(args(data(9), 3), args(data(2, 3, 40), 4), args(data(3, 4), 0)),
        check(args(Given([1, 3, 3, 3]), 2), derivatives=Derivatives.TENSORFLOW),
        function=lambda tf, x, k: tf.math.top_k(x, k).values,
    ),
    Row(
        "math.in_top_k",
        check(
            *(args(Random((30,), -1, length + 1, int32), data(30, length), 3) for length in TAIL_LENGTHS),
            *(args([0, 1, 2], Given([[1, 1, 1], [2, 1, 1], [3, 2, 1]]), k) for k in (-1, 0, 1, 2)),
            args(indices(40, below=3, dtype=int64), special(40, 3), 2),
            args(indices(331, below=409), data(331, 409), 200),
            args(indices(2, below=3), data(2, 0), 2),
        ),
        refuse(args([0], data(2, 2), 1), args([0], data(1), 1), args([[0]], data(1, 1), 1), args([0], data(1, 1), [1])),
        derivatives=Derivatives.NONE,
    ),
    _unique_row("unique"),
    _unique_row("unique_with_counts"),
    Row(
        "unique values",
        check(args(data(7))),
        function=lambda tf, x: tf.unique(x).y,
        derivatives=Derivatives.DIFFERENCES,
    ),
    Row(
        "raw_ops.ListDiff",
        check(args(x=data(30), y=data(3)), dtypes=(int32, int64, uint8, float32, string)),
        check(args(x=special(30), y=Given([NAN, -0.0, INF])), args(x=data(0), y=data(3)), args(x=data(3), y=data(0))),
        check(args(x=data(70_001, high=9_000), y=data(5_000, high=9_000), out_idx=int64), dtypes=(int32,)),
        refuse(args(x=data(2, 2), y=data(2)), args(x=data(2), y=data())),
        derivatives=Derivatives.NONE,
    ),
    Row(
        "ListDiff values",
        check(args(data(7))),
        function=lambda tf, x: tf.raw_ops.ListDiff(x=x, y=[5.0]).out,
        derivatives=Derivatives.DIFFERENCES,
    ),
    Row(
        "math.invert_permutation",
        check(*(args(Permutation((length,))) for length in (0, 1, 9, 5_000)), dtypes=(int32, int64)),
        refuse(args([0, 0]), args([1, 2]), args([-1, 0]), args([[0]]), args(0), args(data(1))),
    ),
    Row(
        "raw_ops.Bucketize",
        check(
            *(args(input=data(5, 9), boundaries=edges) for edges in ([], [0.5], [-1, 0, 0, 1, 1.5], [*range(-4, 4)])),
            dtypes=(float32, float64, int32, int64),
        ),
        check(args(input=special(30_001), boundaries=[-INF, -1.0, 0.0, 0.1]), args(input=data(), boundaries=[0.0])),
        refuse(args(input=data(2), boundaries=[1.0, 0.0])),
        derivatives=Derivatives.NONE,
    ),
]
