"""Sorting, searching, and functions that rearrange or deal out elements."""

import numpy as np

from .inputs import (
    ALL,
    EACH_WIDTH,
    INDICES,
    INF,
    LARGE_SHAPES,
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
    int8,
    int32,
    int64,
    special,
    string,
    uint8,
    uint64,
)
from .row import Derivatives, Row, args, check, refuse


class Ascending(Random):
    def array(self, dtype, rng):
        return np.sort(super().array(dtype, rng))


class Descending(Random):
    def array(self, dtype, rng):
        return np.sort(super().array(dtype, rng))[..., ::-1].copy()


def _argsort(values, axis=-1, direction="ASCENDING"):
    if direction == "ASCENDING":
        return np.argsort(values, axis, kind="stable").astype(int32)
    return (values.shape[axis] - 1 - np.flip(np.argsort(np.flip(values, axis), axis, kind="stable"), axis)).astype(
        int32
    )


def _sort(values, axis=-1, direction="ASCENDING"):
    return np.take_along_axis(values, _argsort(values, axis, direction), axis)


def _sorting_row(name, reference, derivatives):
    return Row(
        name,
        check(args(data(3, 7)), args(data(4, 3, 2), 0, "DESCENDING"), args(data(2, 5, 3), -2), args(data(2, 5), 1)),
        check(
            args(data(0, 3)), args(data(3, 0)), args(data(3, 2), np.int64(0)), dtypes=(float32, int32), by_numpy=True
        ),
        check(
            args(data(3, 700)),
            args(data(700), 0, "DESCENDING"),
            dtypes=REALS,
            by_numpy=True,
            derivatives=Derivatives.NONE,
        ),
        check(
            *(args(data(3, length)) for length in (*TAIL_LENGTHS, 200, 256, 257, 513)),
            *(args(special(2, 900), -1, direction) for direction in ("ASCENDING", "DESCENDING")),
            args(Given([NAN, 1, -NAN, -INF, INF, 1e-40, -1e-40])),
            dtypes=WIDE_FLOATS,
            by_numpy=True,
            derivatives=Derivatives.NONE,
        ),
        check(
            *(args(data(*shape)) for shape in LARGE_SHAPES),
            args(Ascending((70_001,))),
            args(Descending((70_001,))),
            args(data(530_001), 0, "DESCENDING"),
            dtypes=(float32, float64, int32),
            by_numpy=True,
        ),
        check(args(Given([2**63 - 1, -(2**63), 0] * 200)), dtypes=(int64,), by_numpy=True),
        check(args(Given([2**64 - 1, 2**63, 0] * 200)), dtypes=(uint64,), by_numpy=True),
        refuse(
            args(data()), args(data(2), 1), args(data(2), [0]), args(data(2), 0, "UP"), args(data(2, dtype=boolean))
        ),
        reference=reference,
        derivatives=derivatives,
    )


ROWS = [
    _sorting_row("sort", _sort, Derivatives.BOTH),
    _sorting_row("argsort", _argsort, Derivatives.NONE),
    Row(
        "searchsorted",
        check(
            *(args(Ascending((2, 3, 20)), data(2, 3, 11), side) for side in ("left", "right")),
            dtypes=(float16, *WIDE_FLOATS, int8, uint8, int32, int64),
        ),
        check(
            *(args(Ascending((length,)), special(300), "right", int64) for length in (0, *TAIL_LENGTHS)),
            args(Ascending((9,)), special(1, 40)),
            args(Ascending((9,)), data(0)),
            args(Ascending((3, 45_007)), data(3, 9_001)),
        ),
        refuse(args(data(2), data()), args(data(2), data(2, 1)), args(data(2), data(2), "middle")),
        derivatives=Derivatives.NONE,
    ),
    *(
        Row(
            f"math.{name}",
            check(
                args(Ascending((2, 3))), args(Ascending((30,))), args(data()), args(data(0)), dtypes=(float32, int32)
            ),
            check(args(Given([1, NAN])), args(Given([INF, INF]))),
            derivatives=Derivatives.NONE,
        )
        for name in ("is_non_decreasing", "is_strictly_increasing")
    ),
    Row(
        "repeat",
        check(args(data(2, 3), 2), args(data(2, 3), [2, 0, 19], -1), dtypes=(*EACH_WIDTH, string, boolean)),
        check(
            args(data(2, 3), [2, 0, 199], 1), args(data(2, 2, 3), [150, 1], 1), dtypes=(*EACH_WIDTH, string, boolean)
        ),
        check(
            args(data(), 3),
            args(data(), [2], 0),
            args(data(2, 3, 2), [3], 1),
            args(data(2, 3), 0, 0),
            args(data(0, 3), 2, 0),
            args(data(4, 3), indices(4, below=4), 0),
            args(data(2, 2), indices(4, below=3, dtype=int64)),
            args(data(3), Given(2, int32)),
            args(data(331, 409), 3, 1),
            args(data(45_007), indices(45_007, below=4)),
        ),
        refuse(
            args(data(2), [1, 2, 3]),
            args(data(2), [[1, 2]]),
            args(data(2), 2, 1),
            args(data(2), 2.0),
            args(data(2), -1),
        ),
        refuse(args(data(2), [1, -1]), args(data(4), 2**62), raises="InvalidArgumentError"),
    ),
    Row(
        "roll",
        check(args(data(3, 5), 2, 1), dtypes=(*EACH_WIDTH, string, boolean)),
        check(
            args(data(3, 4, 5), [1, -6, 7], [0, -1, 1]),
            args(data(5), [1, 2], [0, 0]),
            args(data(4, 2), 8, 0),
            args(data(0, 2), 1, 0),
            args(data(3, 4), Given(-5, int64), Given(1, int32)),
            *(args(data(*shape), [100, 1], [0, 1]) for shape in LARGE_SHAPES),
        ),
        refuse(args(data(), 1, 0), args(data(3), [1, 1], 0), args(data(3), 1, 1), args(data(3), [[1]], [[0]])),
    ),
    Row(
        "meshgrid",
        check(args(data(2), data(3)), dtypes=(float32, int32, int64)),
        check(
            args(data(2)),
            args(data(2), data(3), data(4)),
            args(data(2, 2), data(), data(3), indexing="ij"),
            args(data(0), data(2)),
        ),
        refuse(args(data(2), indexing="yx"), args(data(2), sparse=True)),
    ),
    Row(
        "dynamic_partition",
        check(args(data(9, 2), indices(9, below=3), 4), dtypes=ALL),
        check(
            args(data(4, 5, 2), indices(4, 5, below=11), 11),
            args(data(3), 1, 2),
            args(data(0, 2), indices(0, below=1), 2),
            args(data(45_007), indices(45_007, below=20), 20),
        ),
        refuse(
            args(data(2), [0, 2], 2),
            args(data(2), [0, -1], 20),
            args(data(2), [0], 2),
            args(data(2, 3), indices(3, 2, below=2), 2),
        ),
    ),
    Row(
        "dynamic_stitch",
        check(args([[3, 0], 1, [[2], [4]]], [data(2, 3), data(3), data(2, 1, 3)]), dtypes=(*EACH_WIDTH, string)),
        check(
            args([Given([0, 1, 1], int32), Given([2, 0], int32)], [data(3), data(2)]),
            args([indices(0, below=1)], [data(0, 2)]),
        ),
        refuse(args([[-1, 0]], [data(2)]), args([[0, 1]], [data(3)]), args([[0], [1]], [data(1, 2), data(1, 3)])),
    ),
    Row(
        "unravel_index",
        check(args(Given(17), Given([2, 3, 4])), args(Random((9,), 0, 24), [2, 3, 4]), dtypes=INDICES),
        refuse(args(6, [2, 3]), args(-1, [2, 3]), args([[1]], [2, 3]), args(0, [2, 0])),
    ),
    Row(
        "broadcast_dynamic_shape",
        check(args(Given([2, 1, 0]), Given([5, 1])), args(Given([]), [3]), args([1], Given([4, 3])), dtypes=INDICES),
        refuse(args([2], [3]), args(2, [2])),
    ),
    Row("identity_n", check(args([data(2), data(1, 3)]))),
    Row("guarantee_const", check(args(data(2))), derivatives=Derivatives.DIFFERENCES),
]
