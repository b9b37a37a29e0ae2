"""Functions that make a tensor, describe one, or give it another shape without moving its elements."""

import numpy as np

from .inputs import (
    ALL,
    FLOATS,
    INDICES,
    INF,
    LARGE_SHAPES,
    NAN,
    NUMBERS,
    RANK_32,
    WIDE_FLOATS,
    Given,
    boolean,
    data,
    float32,
    float64,
    indices,
    int8,
    int32,
    int64,
    special,
    string,
    uint8,
)
from .row import Derivatives, Precision, Row, args, check, refuse

SHAPES = ((), (0,), (2, 0, 3), (5,), (2, 3, 4), RANK_32, LARGE_SHAPES[0])
EVERY_SHAPE = check(*(args(data(*shape)) for shape in SHAPES))
EVERY_DTYPE = check(args(data(3, 7)), dtypes=ALL)
PYTHON_VALUES = check(
    *map(args, (1, 2**40, 1.5, 1j, True, "é", b"\0", [], [[], []], [1, 2.5], [[1, 2], [3, 2**40]], (1, 2), [NAN, INF])),
    *map(args, (range(3), np.float64(1), np.int8(1), [np.arange(2), np.arange(2)], ["a", b"b"])),
    *(args([0, 1, 100], dtype=dtype) for dtype in NUMBERS),
    args(0.1, float64),
    args([True, False], float32),
    args(np.array([1.5, -2.5]), float32),
)
# TensorFlow would try to allocate these, or abort.
IMPOSSIBLE_SHAPES = ([2**40, 2**40], [2**62, 4])


def describing(name, *groups):
    return Row(name, EVERY_SHAPE, EVERY_DTYPE, check(args([[1, 2, 3]])), *groups, derivatives=Derivatives.NONE)


def filled(name):
    return Row(
        name,
        check(*(args([3, 7], dtype) for dtype in ALL if dtype != string or name == "zeros")),
        check(*map(args, SHAPES), args(3), args(Given([2, 3], int32)), args(Given([2, 3], int64), dtype=int8)),
        check(args([Given(2, int32), 3])),
        refuse(args([2, -1]), args([[2, 3]])),
        refuse(*map(args, IMPOSSIBLE_SHAPES), raises="OpError"),
    )


def filled_like(name):
    dtypes = [dtype for dtype in ALL if dtype != string or name == "zeros_like"]
    return Row(
        name,
        EVERY_SHAPE,
        check(args(data(3, 7)), dtypes=dtypes),
        check(
            args(special(37)),
            args([[1, 2]]),
            *(args(data(3), dtype=dtype) for dtype in dtypes),
            derivatives=Derivatives.NONE,
        ),
    )


def _on_device(tf, name, x):
    with tf.device(name):
        return x * x


def _one_hot(hot, depth):
    return (hot[..., None] == np.arange(depth)).astype(np.float32)


ROWS = [
    Row(
        "constant",
        PYTHON_VALUES,
        EVERY_DTYPE,
        check(
            args(7, shape=[2, 3]), args([1, 2, 3, 4], float32, (2, 2)), args(data(6), shape=[3, 2]), args(0, shape=[0])
        ),
        derivatives=Derivatives.NONE,
    ),
    Row(
        "convert_to_tensor",
        PYTHON_VALUES,
        EVERY_DTYPE,
        EVERY_SHAPE,
        check(args([data(3), data(3)]), args([[data(), 2.0], [3.0, data()]])),
        check(args(1, dtype_hint=float32), args(1.5, dtype_hint=int32), args(1, int64, float32)),
    ),
    Row(
        "device",
        check(*(args(name, data(3)) for name in ("/CPU:0", "cpu", "/device:CPU:0", "/GPU:0", None))),
        refuse(args("/no:such:thing:here", data(3))),
        function=_on_device,
        is_method=True,
    ),
    Row("identity", EVERY_DTYPE, EVERY_SHAPE, check(args([1, 2]))),
    Row("stop_gradient", EVERY_DTYPE, EVERY_SHAPE, derivatives=Derivatives.TENSORFLOW),
    describing(
        "shape", check(*(args(data(2, 3), out_type=dtype) for dtype in INDICES)), refuse(args(data(2), float32))
    ),
    describing("size", check(*(args(data(2, 3), out_type=dtype) for dtype in INDICES))),
    describing("rank"),
    Row(
        "reshape",
        check(args(data(3, 8), [2, -1, 3]), dtypes=ALL),
        check(
            *(args(data(2, 3, 4), shape) for shape in ([24], [-1], (4, 6), [1, -1, 1], np.array([12, 2]))),
            *(args(data(2, 3, 4), Given([6, -1], dtype)) for dtype in INDICES),
            args(data(2, 3, 4), [Given(4, int32), -1]),
            args(data(1, 1), []),
            args(data(), [1, -1]),
            args(data(0, 3), [3, 0, 5]),
            args(data(0, 3), [-1, 3]),
            args(data(72), RANK_32),
            args(data(*LARGE_SHAPES[0]), [-1]),
        ),
        refuse(*(args(data(2, 3), shape) for shape in ([5], [4, -1], [-1, -1], [-2, -3], [], [[2, 3]], [0, -1]))),
        refuse(args(data(0), [2**40, 2**40]), raises="InvalidArgumentError"),
    ),
    Row(
        "squeeze",
        check(args(data(1, 3, 1, 2)), dtypes=ALL),
        check(
            *(args(data(1, 3, 1, 2, 1), axis) for axis in (0, -1, [2], [0, -1], (4, 2, 0), [])),
            *(args(data(*shape)) for shape in (*SHAPES, (1, 1), (1, 0))),
        ),
        refuse(*(args(data(1, 3), axis) for axis in (1, 2, -3, [0, 1]))),
    ),
    Row(
        "expand_dims",
        check(args(data(3, 2), 1), dtypes=ALL),
        check(
            *(args(data(2, 3, 4), axis) for axis in (*range(-4, 4), [1], Given(1, int32), Given(-1, int64))),
            args(data(), 0),
            args(data(0), axis=-1),
            args(data(*RANK_32[1:]), 31),
        ),
        refuse(args(data(2, 3), 3), args(data(2, 3), -4), args(data(2, 3), [0, 1])),
    ),
    Row(
        "shape_n",
        check(args([data(2, 3), data(), data(0)]), args([data(4)], int64), dtypes=(float32, string)),
        derivatives=Derivatives.NONE,
    ),
    Row(
        "eye",
        check(*(args(3, 5, dtype=dtype) for dtype in (boolean, uint8, int32, *FLOATS))),
        check(args(0), args(4), args(5, 2), args(2, 3, [4, 1]), args(2, batch_shape=[]), args(Given(3, int32))),
        refuse(args(-1), args(2.0), args(2, batch_shape=[-1])),
    ),
    filled("zeros"),
    filled("ones"),
    filled_like("zeros_like"),
    filled_like("ones_like"),
    Row(
        "fill",
        check(args([3, 7], data()), dtypes=ALL),
        check(*(args(shape, data()) for shape in SHAPES), *(args(Given([2, 3], dtype), data()) for dtype in INDICES)),
        check(*(args([2], value) for value in (1, 2**40, 1.5, NAN, True, "a", 1j))),
        refuse(args([2, -1], 1.0), args([2], [1.0, 2.0]), args([[2, 3]], 1.0)),
        refuse(*(args(shape, 1.0) for shape in IMPOSSIBLE_SHAPES), raises="OpError"),
    ),
    Row(
        "range",
        check(
            *(
                args(*bounds)
                for bounds in ((0,), (5,), (2, 9), (2, 9, 3), (9, 2, -2), (3, 3), (135_001,), (2**40, 2**40 + 3))
            ),
            *(args(*bounds) for bounds in ((4.0,), (0, 1, 0.125), (1.5, -2, -0.3), (0, 2.5))),
            *(args(1, 20, 3, dtype=dtype) for dtype in (*INDICES, *FLOATS)),
            args(start=1, limit=4, delta=2),
            args(5, delta=2),
            args(Given(2, int32), Given(7, int64)),
            args(Given(2, int32), 4.5),
        ),
        check(args(Given(1), Given(40), Given(3)), args(Given(7)), dtypes=INDICES + WIDE_FLOATS),
        check(args(2**31 - 3, 2**31 - 1, 5), args(-(2**31), 2**31 - 1, 2**30), by_numpy=True),
        refuse(args(3, 1), args(1, 3, -1), args(1, 3, 0), args([1, 2], 5)),
        refuse(args(0, INF), args(0, NAN), args(0, 1e30), args(2**62), raises="OpError"),
        reference=lambda *bounds: np.array(range(*bounds), np.int32),
        precision=Precision.SUMMED,
        derivatives=Derivatives.NONE,
    ),
    Row(
        "one_hot",
        check(*(args(indices(3, 4, below=5, dtype=dtype), 5) for dtype in (uint8, int8, int32, int64))),
        check(*(args(indices(7, below=5), 5, dtype=dtype) for dtype in NUMBERS)),
        check(args(indices(7, below=5), 5, data(), data()), dtypes=ALL),
        check(
            *(args(indices(2, 3, 4, below=5), 5, axis=axis) for axis in (-1, 0, 1, 2, 3)),
            args(Given([-1, 0, 3, 99], int32), 3),
            args([0, 2], 3, on_value=5, off_value=-1),
            args([0, 2], 3, on_value=2.5),
            args([0, 2], 3, off_value=7, dtype=int64),
            args([0, 2], 3, "yes", "no"),
            args([0, 2], Given(3, int32)),
            args(1, 3),
            args([0, 1], 0),
            args(indices(0, 2, below=3), 3),
            *(args(indices(count, below=depth), depth, axis=axis) for count, depth in LARGE_SHAPES for axis in (0, -1)),
        ),
        check(args(indices(*RANK_32[1:], below=3), 3), by_numpy=True),
        refuse(args([0], -1), args([0], 3, axis=2), args([0], 3, axis=-2), args([0], [3, 3]), args([0.5], 3)),
        refuse(args([0], 3, [1.0, 2.0], 0.0), args([0], 3, data(), data(dtype=float64))),
        reference=_one_hot,
        derivatives=Derivatives.NONE,
    ),
]
