"""Moments, quantiles, norms and the functions that are built on them."""

import numpy as np

from .inputs import (
    COMPLEX,
    FLOATS,
    INF,
    INTEGERS,
    LARGE_SHAPES,
    NAN,
    TAIL_LENGTHS,
    WIDE_FLOATS,
    Given,
    Random,
    bfloat16,
    complex64,
    data,
    float16,
    float32,
    float64,
    indices,
    int8,
    int32,
    int64,
    special,
    uint8,
    uint64,
)
from .row import Derivatives, Precision, Row, args, check, refuse

NONE, SUMMED, ROUNDED = Derivatives.NONE, Precision.SUMMED, Precision.ROUNDED


def positive(*shape):
    return data(*shape, low=0.5, high=3)


def _axes(axis):
    return tuple(axis) if isinstance(axis, list) else axis


def _moments(x, axes):
    return [np.mean(x, _axes(axes)), np.var(x, _axes(axes))]


def _cumulative_logsumexp(x, axis=0):
    return np.logaddexp.accumulate(x, axis)


def _unary(name, low, high):
    return Row(
        f"math.{name}",
        check(args(data(3, 7, low=low, high=high)), args(data(0)), dtypes=WIDE_FLOATS),
        check(args(data(331, 409, low=low, high=high)), derivatives=NONE),
        refuse(args(data(2)), dtypes=(int32,), raises="InvalidArgumentError"),
        precision=SUMMED,
    )


REDUCTIONS = (
    args(data(4, 5)),
    args(data(3, 4, 5), -1, True),
    args(data(3, 4, 5), [0, 2]),
    args(data(6, 3), Given(0, int32)),
)

ROWS = [
    *(
        Row(
            f"math.{name}",
            check(*REDUCTIONS, dtypes=(*FLOATS, *COMPLEX)),
            check(
                args(data()),
                args(data(3, 1), 1),
                args(data(3), []),
                args(data(0, 2), 0),
                args(data(0, 2), 1),
                args(special(30, 3), 1),
                derivatives=NONE,
            ),
            refuse(args(data(2), 1), args(data(2, 2), [0, 0])),
            refuse(args(data(2)), dtypes=(int32,)),
            precision=SUMMED,
        )
        for name in ("reduce_variance", "reduce_std")
    ),
    Row(
        "math.reduce_euclidean_norm",
        check(*REDUCTIONS, dtypes=(*WIDE_FLOATS, int32)),
        check(*REDUCTIONS, dtypes=COMPLEX, derivatives=Derivatives.DIFFERENCES),
        refuse(args(data(2), 1)),
        precision=SUMMED,
    ),
    Row(
        "nn.moments",
        check(args(data(3, 4, 5), [0, 1]), args(data(3, 4), [1], keepdims=True), dtypes=(*FLOATS, int32)),
        check(
            *(args(data(length, length, low=9_999, high=10_001), axis) for length in TAIL_LENGTHS for axis in (0, 1)),
            *(args(data(*shape, low=9_999, high=10_001), axis) for shape in LARGE_SHAPES for axis in (0, 1, None)),
            *(args(data(*shape), [0, 2, 4]) for shape in ((2, 3, 4, 5, 6), (301, 2, 2, 70, 3), (2, 2, 17_001, 1, 1))),
            args(Given([[INF, 1, 2], [NAN, 1, 2], [7, 7, 7]]), 1),
            dtypes=WIDE_FLOATS,
            by_numpy=True,
            derivatives=NONE,
        ),
        check(args(data(331, 409), 0), dtypes=(float16, bfloat16), by_numpy=True),
        refuse(args(data(2), [1])),
        reference=_moments,
        precision=SUMMED,
    ),
    Row("moments mean", check(args(data(3, 4))), function=lambda tf, x: tf.nn.moments(x, [0])[0], precision=SUMMED),
    Row(
        "nn.weighted_moments",
        check(
            args(data(3, 4), [0], positive(3, 1)),
            args(data(3, 4), [0, 1], positive(4), True),
            dtypes=(float16, *WIDE_FLOATS),
        ),
        check(args(data(2), [0], Given([0, 0])), derivatives=NONE),
        precision=SUMMED,
        derivatives=Derivatives.DIFFERENCES,
    ),
    Row(
        "nn.sufficient_statistics",
        check(args(data(3, 4, 2), [0, -1], data()), args(data(3, 4), [1], data(), True)),
        precision=SUMMED,
    ),
    Row(
        "nn.normalize_moments",
        check(args(positive(), data(3), positive(3), data(3)), args(positive(), data(3), positive(3), None)),
        precision=SUMMED,
    ),
    Row(
        "nn.batch_normalization",
        check(args(data(5, 3), data(3), positive(3), data(3), data(3), 1e-3), dtypes=FLOATS),
        check(
            args(data(5, 3), data(5, 1), positive(5, 1), None, None, 1e-3),
            args(data(45_007, 3), data(3), positive(3), None, data(3), 0.1),
        ),
        refuse(args(data(5, 3), data(2), positive(2), None, None, 1e-3)),
        precision=SUMMED,
    ),
    Row(
        "nn.local_response_normalization",
        check(
            args(data(2, 3, 2, 7)),
            args(data(1, 2, 2, 9), 2, 2.0, 0.1, 0.75),
            args(data(1, 1, 2, 3), 0),
            args(data(1, 1, 2, 3), 40),
            derivatives=Derivatives.DIFFERENCES,
        ),
        refuse(args(data(2, 2))),
        precision=SUMMED,
    ),
    Row(
        "nn.max_pool_with_argmax",
        check(
            args(data(2, 5, 7, 3), 2, 2, "SAME"),
            args(data(2, 5, 7, 3), [3, 2], [1, 2], "VALID", include_batch_in_index=True),
            dtypes=(float32, float64, int32),
        ),
        check(args(data(1, 4, 4, 1), [1, 2, 2, 1], [1, 2, 2, 1], "VALID", output_dtype=int32)),
        refuse(args(data(1, 2, 2, 1), 2, 2, "SAME", "NCHW")),
        derivatives=NONE,
    ),
    Row(
        "nn.compute_average_loss",
        check(
            args(data(4)),
            args(data(4, 1), data(4), 8),
            args(data(4), data(4, 1)),
            args(data(4, 3), data(4)),
            args(data(4), 2.0),
            args(data(0)),
        ),
        refuse(args(data(2), None, -1), args(data(2), None, 2.0), args(data(2), None, [2]), args(data())),
        precision=SUMMED,
        derivatives=Derivatives.DIFFERENCES,  # TensorFlow rounds the weights to float32.
    ),
    Row("nn.scale_regularization_loss", check(args(data(3))), precision=SUMMED),
    Row(
        "math.cumulative_logsumexp",
        check(args(data(9)), dtypes=FLOATS),
        check(
            *(
                args(data(3, 4, 2), axis, exclusive, reverse)
                for axis in (0, -1)
                for exclusive in (False, True)
                for reverse in (False, True)
            ),
            derivatives=Derivatives.FIRST_TENSORFLOW,
        ),
        check(args(data(0, 2)), args(Given([-INF, -INF, 1, -INF, 900])), derivatives=NONE),
        check(
            args(special(9, 70)), *(args(data(*shape), 1) for shape in LARGE_SHAPES), by_numpy=True, derivatives=NONE
        ),
        refuse(args(data(2), 1)),
        reference=_cumulative_logsumexp,
        precision=SUMMED,
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    ),
    _unary("erfinv", -0.95, 0.95),
    _unary("erfcinv", 0.05, 1.95),
    _unary("ndtri", 0.03, 0.97),
    _unary("log_sigmoid", -9, 9),
    *(_unary(f"bessel_{name}", -4, 4) for name in ("i0", "i1", "i0e", "i1e")),
    *(
        Row(
            f"math.{name}",
            check(args(data(3, 5), positive(5)), dtypes=(float16, *WIDE_FLOATS)),
            check(args(data(3, 5), positive(5)), dtypes=COMPLEX, derivatives=Derivatives.DIFFERENCES),
            check(args(Given([0, 0, 0, 0, 2, 2]), Given([0, -1, NAN, INF, 0, -1])), derivatives=NONE),
            check(args(Given([0, 0]), positive(2)), derivatives=Derivatives.FIRST_DIFFERENCES),
            refuse(args(data(2), data(3))),
            precision=SUMMED,
        )
        for name in ("xlogy", "xlog1py", "xdivy")
    ),
    Row(
        "math.reciprocal_no_nan",
        check(args(positive(5)), dtypes=(*WIDE_FLOATS, complex64)),
        check(args(special(40)), derivatives=NONE),
        precision=ROUNDED,
    ),
    Row(
        "math.nextafter",
        check(args(positive(3, 4), data(4)), dtypes=WIDE_FLOATS),
        check(args(Given([INF, NAN, 1]), Given([0, 0, 1])), derivatives=NONE),
    ),
    Row(
        "math.lbeta",
        check(args(positive(3, 4)), dtypes=WIDE_FLOATS),
        check(args(data(2, 0)), derivatives=NONE),
        refuse(args(data())),
        precision=SUMMED,
    ),
    Row(
        "math.polyval",
        check(args([data(), data(3), data(2, 1)], data(2, 3)), dtypes=(*WIDE_FLOATS, complex64, int32)),
        check(args([], data(2)), args([1.0, -2.0, 0.5], data(70)), derivatives=Derivatives.DIFFERENCES),
        refuse(args((1.0, 2.0), data(2))),
        precision=SUMMED,
    ),
    Row(
        "math.accumulate_n",
        check(args([data(2, 3)] * 3), args([data(2)], [2]), dtypes=(float32, int32)),
        refuse(args([]), args([data(2)], [3]), args([data(2)], None, int32)),
        precision=SUMMED,
    ),
    *(
        Row(
            f"bitwise.{name}",
            check(args(data(3, 70, low=-99, high=99), data(70, low=-3, high=70)), dtypes=INTEGERS),
            refuse(args(data(2), data(2))),
        )
        for name in ("left_shift", "right_shift")
    ),
    Row(
        "clip_by_norm",
        check(
            args(data(3, 4), 1.0), args(data(3, 4), 90.0), args(data(3, 4), 1.5, [1]), dtypes=(float16, *WIDE_FLOATS)
        ),
        check(args(Given([0, 0]), 1.0), args(data(2), INF), derivatives=Derivatives.FIRST_TENSORFLOW),
        check(args(data(2), -1.0), derivatives=Derivatives.NONE),
        refuse(args(data(2), [[1.0], [2.0]])),
        precision=SUMMED,
    ),
    Row(
        "clip_by_global_norm",
        check(
            args([data(3, 4), data(5)], 1.0),
            args([data(3), data()], 90.0),
            args([data(3)], 1.0, positive()),
            dtypes=WIDE_FLOATS,
        ),
        check(args([Given([1, INF]), data(2)], 1.0), args([Given([0, 0])], 1.0), derivatives=NONE),
        refuse(args(data(2), 1.0)),
        function=lambda tf, *a: (lambda clipped, norm: [*clipped, norm])(*tf.clip_by_global_norm(*a)),
        precision=SUMMED,
    ),
    Row(
        "saturate_cast",
        check(
            *(
                args(Given([-3e9, -300, -1.5, 0, 200, 7e4, 3e9, INF, -INF]), dtype)
                for dtype in (int8, uint8, int32, float16)
            ),
            dtypes=WIDE_FLOATS,
        ),
        check(
            *(args(Given([-(2**31), -1, 300, 2**31 - 1]), dtype) for dtype in (int8, uint8, uint64, float16, float32)),
            dtypes=(int32,),
        ),
        check(
            *(args(Given([-(2**40), -1, 300, 2**40]), dtype) for dtype in (int32, uint64)),
            dtypes=(int64,),
            by_numpy=True,
        ),
        check(args(Given([1e300 - 1e300j, 2j]), complex64), dtypes=COMPLEX[1:]),
        reference=lambda x, dtype: np.clip(x, np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**63 - 1)).astype(dtype),
        derivatives=NONE,
    ),
    *(
        Row(
            name,
            check(args(data(9, 30), Given([-1, 2]), 7), args(data(0), Given([0, 1])), dtypes=WIDE_FLOATS),
            check(args(data(45_007), [-1.0, 1.0], Given(16, int32))),
            refuse(args(data(2), [0.0, 1.0], 0)),
            refuse(args(data(2), [1.0, 1.0]), raises="InvalidArgumentError"),
            derivatives=NONE,
        )
        for name in ("histogram_fixed_width", "histogram_fixed_width_bins")
    ),
    Row(
        "math.confusion_matrix",
        check(
            args(indices(30, below=4), indices(30, below=5)),
            args(indices(9, 1, below=3), indices(9, below=3), 5),
            args([1, 1, 0], [0, 0, 2], None, Random((3,), dtype=float64), float64),
        ),
        refuse(args([2], [0], 2), args([-1], [0]), args([1, 1], [0]), args([1, 1], [0, 0], None, 2)),
        precision=SUMMED,
    ),
]
