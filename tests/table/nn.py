"""The ops of a small neural network."""

import numpy as np
import scipy.special

from .elementwise import unary
from .inputs import (
    HALVES,
    INF,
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
    data,
    float64,
    indices,
    int32,
    int64,
    string,
)
from .row import Derivatives, Precision, Row, args, check, refuse

EXTREME_LOGITS = Given([[1000, 1001, 999], [-1000, -1001, -999], [-1000, 0, 1000]])


class Distributions(Random):
    """Non-negative values that sum to one along the last axis."""

    def array(self, dtype, rng):
        weights = rng.random(self.shape)
        return (weights / weights.sum(-1, keepdims=True)).astype(dtype)


def _soft(*shape):
    return args(Distributions(shape), data(*shape))


def _sparse(*shape, dtype=int32):
    return args(indices(*shape[:-1], below=shape[-1], dtype=dtype), data(*shape))


def _cross_entropy(labels, logits, axis=-1):
    return -np.sum(labels * scipy.special.log_softmax(logits, axis), axis)


def _sparse_cross_entropy(labels, logits):
    return _cross_entropy(labels[..., None] == np.arange(logits.shape[-1]), logits)


def normalising(name, function):
    return Row(
        name,
        check(args(data(5, 19)), args(data(5, 19), 0), dtypes=WIDE_FLOATS),
        check(args(data(5, 19)), args(data(5, 19), 0), dtypes=HALVES, by_numpy=True),
        check(
            *(args(data(3, 4, 5), axis=axis) for axis in range(-3, 3)),
            args(data(7)),
            args(data(0, 3)),
            args(EXTREME_LOGITS),
        ),
        check(
            *(args(data(n, n), axis) for n in TAIL_LENGTHS for axis in (0, 1)),
            args(data(3, 0)),
            derivatives=Derivatives.NONE,
        ),
        check(
            args(Given([[-INF, -INF], [-INF, 0], [INF, 0], [NAN, 0], [0, NAN]])),
            dtypes=WIDE_FLOATS,
            derivatives=Derivatives.NONE,
        ),
        check(*(args(data(*shape), axis) for shape in LARGE_SHAPES for axis in (0, 1)), dtypes=WIDE_FLOATS),
        check(args(data(*RANK_32)), args(data(*RANK_32), 3), by_numpy=True),
        refuse(args(data()), args(data(2, 3), 2), args(data(2, 3), -3)),
        refuse(args(data(2, 3)), dtypes=(int32,)),
        reference=lambda x, axis=-1: function(x, axis),
        precision=Precision.SUMMED,
    )


def cross_entropy(name, make, *groups, reference, derivatives):
    return Row(
        name,
        check(make(5, 19), dtypes=WIDE_FLOATS),
        check(make(5, 19), dtypes=HALVES, by_numpy=True),
        check(make(7), make(2, 3, 4), make(0, 3), make(4, 1), *(make(*shape) for shape in LARGE_SHAPES)),
        check(*(make(5, n) for n in TAIL_LENGTHS), derivatives=Derivatives.NONE),
        check(make(*RANK_32), by_numpy=True),
        *groups,
        reference=reference,
        precision=Precision.SUMMED,
        derivatives=derivatives,
    )


ROWS = [
    unary(
        "nn.relu",
        lambda x: np.maximum(x, 0),
        REALS,
        check(args(Given([-1, 0, 1])), derivatives=Derivatives.TENSORFLOW),
        refused=(boolean, string),
    ),
    Row(
        "nn.bias_add",
        check(args(data(3, 19), data(19)), dtypes=NUMBERS),
        check(
            args(data(2, 3, 4), data(4)),
            args(data(2, 3, 4, 5), data(5), "NHWC"),
            args(data(2, 3, 4, 5), data(3), data_format="NCHW"),
            args(data(2, 3, 4), data(3), "NCW"),
            args(data(2, 3), data(3), "NC..."),
            args(data(2, 3, 2, 2, 2), data(3), "NCDHW"),
            args(data(0, 3), data(3)),
            args(data(2, 3), [1.0, 2.0, 3.0]),
            *(args(data(*shape), data(shape[1])) for shape in LARGE_SHAPES),
            args(data(37, 61, 59), data(61), "NCW"),
        ),
        check(*(args(data(5, n), data(n)) for n in TAIL_LENGTHS), derivatives=Derivatives.NONE),
        check(args(data(*RANK_32), data(3)), by_numpy=True),
        refuse(
            *(args(data(2, 3), bias) for bias in (data(2), data(1), data(1, 3), data(), data(3, dtype=float64))),
            args(data(3), data(3)),
            args(data(2, 3), data(3), "CN"),
        ),
        reference=np.add,
        precision=Precision.ROUNDED,
    ),
    normalising("nn.softmax", scipy.special.softmax),
    normalising("nn.log_softmax", scipy.special.log_softmax),
    cross_entropy(
        "nn.softmax_cross_entropy_with_logits",
        _soft,
        check(args(labels=Given(np.eye(3)), logits=EXTREME_LOGITS), derivatives=Derivatives.FIRST_TENSORFLOW),
        # TensorFlow's gradient assumes that the labels sum to one.
        check(
            *(args(data(3, 4, 5, low=0), data(3, 4, 5), axis) for axis in (0, 1, -1)),
            args(Given([[0, 0]]), data(1, 2)),
            derivatives=Derivatives.DIFFERENCES,
        ),
        check(args(Given([[0, 1]], int32), data(1, 2)), args([[0.0, 1.0]], data(3, 2))),
        refuse(args(data(2, 3), data(2, 4)), args(data(2, 3), data(3, 3))),
        reference=_cross_entropy,
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    ),
    cross_entropy(
        "nn.sparse_softmax_cross_entropy_with_logits",
        _sparse,
        check(_sparse(5, 3, dtype=int64), args(labels=[1, 0, 0], logits=EXTREME_LOGITS)),
        check(args([1, 0, 0], Given([[-INF, 0], [-INF, 0], [0, NAN]])), derivatives=Derivatives.NONE),
        refuse(
            *(args(labels, data(2, 3)) for labels in ([0, 3], [0, -1], [0], [[0], [1]], [0.0, 1.0])),
            args(0, data()),
            args([0, 0], data(2, 0)),
        ),
        reference=_sparse_cross_entropy,
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    ),
]
