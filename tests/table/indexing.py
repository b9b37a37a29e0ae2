"""Functions that pick elements by indices or by a mask."""

import numpy as np

from .inputs import (
    ALL,
    ALTERNATING,
    EACH_WIDTH,
    INDICES,
    LARGE_SHAPES,
    NUMBERS,
    RANK_32,
    REALS,
    TAIL_LENGTHS,
    Given,
    boolean,
    data,
    float32,
    float64,
    indices,
    int16,
    int32,
    int64,
    mask,
    special,
    uint8,
)
from .row import Derivatives, Row, args, check, refuse


def _where(condition, *choices):
    return np.where(condition, *choices) if choices else np.argwhere(condition)


def _scatter_calls(call):
    return (
        call((5,), [[4], [0], [2]], data(3)),
        call((3, 4, 2), [[2], [0]], data(2, 4, 2)),
        call((3, 4, 2), Given([[[2, 1], [0, 3]]], int64), data(1, 2, 2)),
        call((3, 4), indices(0, 1, below=3), data(0, 4)),
    )


def _bad_scatter_calls(call):
    return refuse(
        *(call((3, 4), index, data(1)) for index in ([[3, 0]], [[0, 4]], [[-1, 0]], [[0, 0, 0]], [[0.0, 0.0]], 0)),
        call((3, 4), [[0]], data(1, 3)),
        call((3, 4), [[0]], data(2, 4)),
        call((3, 4), [[0]], data()),
        call((0, 4), [[0]], data(1, 4)),
    )


def _into_zeros(shape, index, updates, **keywords):
    return args(index, updates, list(shape), **keywords)


def _into_tensor(shape, index, updates, **keywords):
    return args(data(*shape), index, updates, **keywords)


def _tensor_scatter(name, dtypes, *groups):
    return Row(
        f"tensor_scatter_nd_{name}",
        check(_into_tensor((4, 37), [[3], [1]], data(2, 37)), _into_tensor((4,), [[3], [1]], data(2)), dtypes=dtypes),
        check(*_scatter_calls(_into_tensor)),
        _bad_scatter_calls(_into_tensor),
        *groups,
    )


def _accumulating(call):
    return check(
        call((3, 2), indices(9, 1, below=3), data(9, 2)),
        call((3,), [[5], [1], [-1]], data(3), bad_indices_policy="IGNORE"),
        derivatives=Derivatives.DIFFERENCES,
    )


ROWS = [
    Row(
        "gather",
        check(*(args(data(5, 7), indices(9, below=5), axis=axis) for axis in (0, 1)), dtypes=ALL),
        check(
            *(
                args(data(3, 4, 5), indices(*shape, below=3), axis=axis)
                for axis in range(-3, 3)
                for shape in ((), (7,), (2, 3))
            ),
            *(args(data(5, 2), indices(7, below=5, dtype=dtype)) for dtype in (int16, int32, int64)),
            args(data(5), 3),
            args(data(5, 2), [[4, 4], [0, 4]]),
            args(data(3, 4), [1, 0], axis=Given(1, int32)),
            args(data(3, 4), indices(0, below=3)),
            args(data(3, 0), [1, 2]),
            args(data(0, 4), [1, 2], axis=1),
        ),
        check(
            args(data(3, 5), indices(3, below=5), batch_dims=1),
            args(data(3, 5, 2), indices(3, 4, below=5), batch_dims=1),
            args(data(3, 5, 2), indices(3, 4, below=5), axis=1, batch_dims=-1),
            args(data(2, 3, 5, 2), indices(2, 3, 4, 2, below=5, dtype=int64), axis=2, batch_dims=2),
            derivatives=Derivatives.DIFFERENCES,
        ),
        # TensorFlow's gradient is wrong when axis > batch_dims.
        check(
            args(data(2, 5, 3), indices(2, below=3), axis=2, batch_dims=1),
            args(data(2, 5, 3, 2), indices(2, 4, below=3), axis=-2, batch_dims=1),
            derivatives=Derivatives.DIFFERENCES,
        ),
        check(
            *(args(data(9, n), indices(n, below=9)) for n in TAIL_LENGTHS),
            dtypes=(uint8, float32),
            derivatives=Derivatives.NONE,
        ),
        check(
            *(args(data(n), indices(n, below=n)) for n in TAIL_LENGTHS), dtypes=EACH_WIDTH, derivatives=Derivatives.NONE
        ),
        check(
            *(
                args(data(*shape), indices(shape[axis], below=shape[axis]), axis=axis)
                for shape in LARGE_SHAPES
                for axis in (0, 1)
            ),
            args(data(1000), indices(135_001, below=1000, dtype=int64)),
        ),
        check(args(data(331, 409), indices(331, 401, below=409), batch_dims=1), derivatives=Derivatives.NONE),
        check(*(args(data(*RANK_32), [1, 0, 1], axis=axis) for axis in (0, 16, 31)), by_numpy=True),
        refuse(
            *(args(data(3, 4), index) for index in ([3], [-1], 3, [2**40], [0.0], [0] * 40 + [3])),
            args(data(3, 4), [4], axis=1),
            args(data(3, 4), [0], axis=2),
            args(data(3, 4), [0], axis=-3),
            args(data(), [0]),
            args(data(0, 4), [0]),
            args(data(3, 4), [[0], [0]], batch_dims=1),
            args(data(3, 4), [[0], [0], [4]], batch_dims=1),
            args(data(3, 4), [0, 0, 0], axis=1, batch_dims=2),
            args(data(3), Given([0] * 135_000 + [3], int32)),
        ),
        reference=np.take,
    ),
    Row(
        "gather_nd",
        check(*(args(data(4, 5), indices(7, depth, below=4)) for depth in (1, 2)), dtypes=ALL),
        check(
            *(args(data(3, 4, 5), indices(*outer, depth, below=3)) for depth in (1, 2, 3) for outer in ((7,), (2, 3))),
            *(args(data(3, 4), indices(5, 2, below=3, dtype=dtype)) for dtype in INDICES),
            args(data(3, 4), [[0, 1], [0, 1]]),
            args(data(3, 4), indices(0, 2, below=3)),
            args(data(331, 409), indices(135_001, 2, below=331)),
            *(args(data(*shape), indices(shape[0], 1, below=shape[0])) for shape in LARGE_SHAPES),
        ),
        check(
            args(data(3, 4), [[5], [1], [-1]], bad_indices_policy="IGNORE"),
            args(data(3, 4), indices(2, 0, below=1)),
            args(data(3, 4), indices(5, 2, below=3, dtype=int16)),
            derivatives=Derivatives.NONE,
        ),
        # TensorFlow's gradient fails for a single index vector.
        check(
            *(args(data(3, 4, 5), indices(depth, below=3)) for depth in (1, 2, 3)), derivatives=Derivatives.DIFFERENCES
        ),
        check(
            args(data(3, 4, 5), indices(3, 1, below=4), 1),
            args(data(3, 4, 5), indices(3, 6, 2, below=4), batch_dims=1),
            args(data(2, 3, 4, 5), indices(2, 3, 6, 1, below=4, dtype=int64), batch_dims=2),
            args(data(37, 61, 59), indices(37, 101, 1, below=61), batch_dims=1),
        ),
        check(args(data(*[2] * 9), indices(5, 8, below=2)), args(data(*RANK_32), [[1, 0, 0, 2]]), by_numpy=True),
        refuse(
            *(args(data(3, 4), index) for index in ([[3, 0]], [[0, 4]], [[-1, 0]], [[0, 0, 0]], 0, [[0.0]])),
            args(data(), [[0]]),
            args(data(3, 4), [[0], [0]], batch_dims=1),
            args(data(3, 4), [[0], [0], [4]], batch_dims=1),
            args(data(3, 4), [[0], [0], [0]], batch_dims=2),
            args(data(3, 4), [[0], [0], [0]], batch_dims=-1),
        ),
        reference=lambda x, index: x[tuple(np.moveaxis(index, -1, 0))],
    ),
    Row(
        "boolean_mask",
        check(args(data(37), mask(37)), args(data(9, 3), mask(9)), dtypes=ALL),
        check(
            *(
                args(data(3, 4, 5), mask(*(3, 4, 5)[start:stop]), start)
                for start in range(3)
                for stop in range(start + 1, 4)
            ),
            args(data(3, 2), [True] * 3),
            args(data(3, 2), [False] * 3),
            args(data(3, 2), [2, 0, 1]),
            args(data(0, 2), mask(0)),
            args(data(3, 0), mask(3)),
            args(data(331, 409), mask(331, 409)),
            *(args(data(*shape), mask(shape[axis]), axis=axis) for shape in LARGE_SHAPES for axis in (0, 1)),
        ),
        check(
            *(args(data(n), mask(n)) for n in (*TAIL_LENGTHS, 135_001)), dtypes=EACH_WIDTH, derivatives=Derivatives.NONE
        ),
        check(args(data(*RANK_32), mask(*RANK_32)), args(data(*RANK_32), [False, True]), by_numpy=True),
        refuse(
            args(data(3, 4), mask(4)),
            args(data(3, 4), mask(4, 3)),
            args(data(3, 4), mask()),
            args(data(3), mask(3, 1)),
            args(data(3, 4), mask(3), axis=1),
            args(data(3, 4), mask(4), axis=2),
        ),
        reference=lambda x, keep: x[np.asarray(keep)],
    ),
    Row(
        "where",
        check(args(mask(3, 23), data(3, 23), data(3, 23)), args(mask(3, 1), data(), data(23)), dtypes=ALL),
        check(
            args(mask(), data(2, 3), data(2, 3)),
            args(mask(), data(), data()),
            args(mask(4), data(3, 4), data(3, 1)),
            args(mask(2, 3, 4), data(4), data()),
            args(mask(0, 3), data(3), data(1, 1)),
            args(mask(5), data(5), 0),
            args(mask(5), 1.0, data(5)),
            args(mask(5), 1, 2),
            args([True, False], x=data(2), y=data(2)),
            *(args(mask(*shape), data(*shape), data(*other)) for shape in LARGE_SHAPES for other in (shape, shape[1:])),
        ),
        check(
            *(args(mask(n), data(n), data(n)) for n in TAIL_LENGTHS), dtypes=EACH_WIDTH, derivatives=Derivatives.NONE
        ),
        check(args(mask(131), special(131), special(131)), derivatives=Derivatives.NONE),
        check(
            args(mask(*ALTERNATING[0]), data(*ALTERNATING[1]), data(2)),
            args(mask(*RANK_32), data(3), data()),
            by_numpy=True,
        ),
        check(args(data(5, 7, mixed_in=(0,))), dtypes=(boolean, *NUMBERS), by_numpy=True, derivatives=Derivatives.NONE),
        check(*(args(mask(*shape)) for shape in ((0, 3), (131,), (2, 3, 4), (135_001,), *LARGE_SHAPES))),
        check(args(special(37)), derivatives=Derivatives.NONE),
        check(args(mask(*RANK_32)), args(Given(True, boolean)), by_numpy=True),
        refuse(
            args(mask(2), data(3), data(3)),
            args(mask(3), data(3), data(2)),
            args(mask(3), data(3)),
            args(data(3), data(3), data(3)),
            args(mask(3), data(3), data(3, dtype=float64)),
        ),
        reference=_where,
    ),
    Row(
        "scatter_nd",
        check(_into_zeros((4, 5), [[3], [1], [3]], data(3, 5)), dtypes=ALL),
        check(*_scatter_calls(_into_zeros)),
        _accumulating(_into_zeros),
        _bad_scatter_calls(_into_zeros),
        refuse(args([[0]], data(1), [-1]), args([[0]], data(1), 2)),
    ),
    _tensor_scatter(
        "update",
        ALL,
        # TensorFlow also gives gradients to updates that a later one replaces.
        check(_into_tensor((3, 2), indices(9, 1, below=3), data(9, 2)), derivatives=Derivatives.DIFFERENCES),
    ),
    *(_tensor_scatter(name, NUMBERS, _accumulating(_into_tensor)) for name in ("add", "sub")),
    *(_tensor_scatter(name, REALS, _accumulating(_into_tensor)) for name in ("min", "max")),
]
