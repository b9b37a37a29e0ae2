"""Sequences, block rearrangements, and functions that pass bytes on."""

import numpy as np

from .inputs import (
    EACH_WIDTH,
    FLOATS,
    INF,
    NAN,
    WIDE_FLOATS,
    Given,
    complex64,
    data,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint32,
)
from .row import Derivatives, Precision, Row, args, check, refuse


def _space_to_depth_nchw(x, block, data_format):
    n, c, h, w = x.shape
    blocks = x.reshape(n, c, h // block, block, w // block, block).transpose(0, 3, 5, 1, 2, 4)
    return blocks.reshape(n, -1, h // block, w // block)


def _depth_to_space_nchw(x, block, data_format):
    n, _, h, w = x.shape
    return x.reshape(n, block, block, -1, h, w).transpose(0, 3, 4, 1, 5, 2).reshape(n, -1, h * block, w * block)


ROWS = [
    Row(
        "linspace",
        check(args(data(), data(), 7), args(data(2, 1), data(3), 4, axis=-1), dtypes=(*FLOATS, complex64, int8, int32)),
        check(
            *(args(data(*shape), data(), count) for count in (0, 1, 2) for shape in ((), (2,))),
            args(data(2, 3), data(3), Given(5, int32), axis=1),
            args(0.0, 1.0, 50_001),
            args(0, 10, 4),
            args(0.5, 3, 4),
        ),
        check(args(0.0, INF, 3), args([0.0], INF, 3)),
        refuse(
            args(0.0, 1.0, -1),
            args(0, 1.5, 3),
            args(0.0, 1.0, 3.0),
            args(0.0, 1.0, 3, axis=1),
            args(data(2), data(3), 3),
        ),
        precision=Precision.SUMMED,
    ),
    Row(
        "sequence_mask",
        check(args(data(2, 3)), args(data(5), 4), args(data(), 3, float32), dtypes=(int32, int64, float32)),
        check(args(data(0)), args([-1, -2]), args(data(3), 0), args(data(301, high=400)), dtypes=(int32,)),
        check(args(Given([1, 200], uint8), 300)),
        refuse(args([1], -1), args([1], [2])),
        derivatives=Derivatives.NONE,
    ),
    Row(
        "parallel_stack",
        check(args([data(2, 3), data(2, 3)]), args([data()]), dtypes=(float32, int32), by_numpy=True),
        refuse(args([data(2), data(3)]), raises="InvalidArgumentError"),
        reference=np.stack,
    ),
    Row(
        "nn.space_to_depth",
        check(args(data(2, 4, 6, 3), 2), dtypes=EACH_WIDTH),
        check(args(data(1, 3, 3, 1), 3), args(data(0, 2, 2, 1), 2), args(data(3, 120, 124, 3), 4)),
        check(args(data(2, 3, 4, 6), 2, "NCHW"), by_numpy=True),
        refuse(
            args(data(1, 2, 2, 1), 1), args(data(1, 2, 3, 1), 2), args(data(2, 2, 1), 2), args(data(1, 2, 2, 1), 2, "x")
        ),
        reference=_space_to_depth_nchw,
    ),
    Row(
        "nn.depth_to_space",
        check(args(data(2, 2, 3, 8), 2), dtypes=EACH_WIDTH),
        check(args(data(1, 1, 1, 9), 3), args(data(0, 2, 2, 4), 2), args(data(3, 61, 59, 12), 2)),
        check(args(data(2, 8, 3, 2), 2, "NCHW"), by_numpy=True),
        refuse(args(data(1, 2, 2, 4), 1), args(data(1, 2, 2, 6), 2), args(data(2, 2, 4), 2)),
        reference=_depth_to_space_nchw,
    ),
    Row(
        "bitcast",
        check(*(args(data(3, 2), dtype) for dtype in (int32, uint32, uint8, int16, int64, complex64))),
        check(args(data(), int8), args(data(0, 2), int64), args(data(331, 409), int32)),
        refuse(args(data(3), float64), args(data(), float64), args(Given([True], np.dtype(bool)), uint8)),
        derivatives=Derivatives.NONE,
    ),
    Row(
        "unaligned bitcast",
        check(args(data(4_001)), dtypes=(uint8,)),
        function=lambda tf, x: tf.bitcast(tf.reshape(tf.convert_to_tensor(x)[1:], [-1, 8]), tf.int64),
    ),
    Row(
        "debugging.check_numerics",
        check(args(data(2, 3), "fine"), args(data(0), "fine"), args(data(331, 409), "fine"), dtypes=FLOATS),
        refuse(*(args(Given([1, bad, 2]), "not fine") for bad in (NAN, INF, -INF)), dtypes=(float16, *WIDE_FLOATS)),
        refuse(args([1], "not float")),
    ),
    Row("raw_ops.PreventGradient", check(args(input=data(2, 3), message="no")), derivatives=Derivatives.NONE),
]
