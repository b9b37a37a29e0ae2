"""Functions that copy elements to places which depend on shapes alone."""

import itertools

import numpy as np

from .inputs import (
    ALL,
    ALTERNATING,
    COMPLEX,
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
    int32,
    int64,
    mask,
    string,
    uint8,
)
from .row import Derivatives, Row, args, check, refuse

MIRROR_MODES = ("REFLECT", "SYMMETRIC")
at = np.s_


def _pad(x, paddings, mode="CONSTANT"):
    return np.pad(x, paddings, mode.lower())


def _reverse_sequence(x, lengths, seq_axis, batch_axis):
    result = x.copy()
    for sequence, length in zip(np.moveaxis(result, (batch_axis, seq_axis), (0, 1)), lengths, strict=True):
        sequence[:length] = sequence[:length][::-1].copy()
    return result


def _block_slices(block_shape):
    """For each offset within a block, in order, the index that picks it from every block."""
    for offsets in np.ndindex(*block_shape):
        yield (slice(None), *(slice(offset, None, size) for offset, size in zip(offsets, block_shape, strict=True)))


def _space_to_batch(x, block_shape, paddings):
    padded = np.pad(x, [(0, 0), *paddings, *[(0, 0)] * (x.ndim - 1 - len(paddings))])
    return np.concatenate([padded[index] for index in _block_slices(block_shape)])


def _batch_to_space(x, block_shape, crops):
    parts = np.split(x, np.prod(block_shape))
    scales = [1, *block_shape, *[1] * (x.ndim - 1 - len(block_shape))]
    whole = np.empty(np.multiply(parts[0].shape, scales), x.dtype)
    for index, part in zip(_block_slices(block_shape), parts, strict=True):
        whole[index] = part
    return whole[(slice(None), *(slice(before, -after or None) for before, after in crops))]


def _joining(name, axes, *groups, reference):
    """The row of concat or stack, with the calls that they share."""
    return Row(
        name,
        check(*(args([data(3, 5), data(3, 5)], axis) for axis in (1, -2)), dtypes=ALL),
        check(
            *(args([data(2, 3, 4)] * 3, axis) for axis in axes),
            args((data(2, 3),), axis=1),
            args([data(0, 3)] * 2, 1),
            args([data(2)] * 40, 0),
            args([data(2), [1.0, 2.0]], 0),
            args([[1, 2], [3, 4]], 0),
            *(args([data(*shape)] * 2, axis) for shape in LARGE_SHAPES for axis in (0, 1, -1)),
        ),
        check(
            *(args([data(3, n)] * 2, 1) for n in TAIL_LENGTHS), dtypes=(uint8, float32), derivatives=Derivatives.NONE
        ),
        check(*(args([data(*RANK_32[1:])] * 2, axis) for axis in (0, 15, -1)), by_numpy=True),
        refuse(
            args([data(2, 3), data(3, 2)], 0),
            args([data(2, 3), data(3)], 0),
            args([data(2, 3)] * 2, 3),
            args([data(2, 3)] * 2, -4),
            args([data(2), data(2, dtype=float64)], 0),
        ),
        *groups,
        reference=reference,
    )


SLICES = (
    *(at[1], at[-1], at[1, 2], at[1, -2, 3], at[:], at[...], at[()], at[None], at[1:], at[:-1], at[1:3, 2:4, 1:5]),
    *(at[:, 1], at[..., 2], at[1, ..., 2], at[..., 1:, :], at[:, None, :, None], at[..., None], at[None, ..., None, 0]),
    *(at[::2], at[:, ::3], at[..., 1::2], at[::-1], at[..., ::-1], at[::-1, ::-2, ::-3], at[3:0:-1], at[:, -1:-4:-2]),
    *(at[-99:99], at[99:-99:-1], at[2:2], at[3:1], at[:, 9:], at[::99], at[1, 2, 3, ...], [1, 2], np.int64(1)),
    *(Given(1, int32), Given(-1, int64), at[Given(1, int32) : Given(3, int32), :: Given(-2, int32)]),
    *(mask(4), mask(4, 5), mask(4, 5, 6)),
)

ROWS = [
    Row(
        "transpose",
        check(args(data(19, 37)), args(data(3, 4, 5), [1, 0, 2]), dtypes=ALL),
        check(args(data(3, 5), conjugate=True), args(data(3, 5), [0, 1], True), dtypes=(float32, *COMPLEX)),
        check(
            *(args(data(2, 3, 4, 5), perm) for perm in itertools.permutations(range(4))),
            *(args(data(2, 3, 4), Given([2, 0, 1], dtype)) for dtype in INDICES),
            *(args(data(*shape)) for shape in ((), (5,), (0, 3), (1, 7), (2, 1, 3, 1))),
        ),
        check(args(data(2, 3, 4), perm=[-1, 0, 1]), derivatives=Derivatives.DIFFERENCES),
        check(
            *(args(data(n, 67)) for n in TAIL_LENGTHS),
            *(args(data(*shape)) for shape in LARGE_SHAPES),
            *(args(data(37, 61, 59), perm) for perm in ([0, 2, 1], [1, 0, 2], [2, 1, 0], [2, 0, 1])),
            dtypes=EACH_WIDTH,
            derivatives=Derivatives.NONE,
        ),
        check(args(data(*RANK_32)), args(data(*[2] * 10), [3, 9, 1, 7, 5, 0, 8, 2, 6, 4]), by_numpy=True),
        refuse(*(args(data(2, 3), perm) for perm in ([0], [0, 0], [0, 2], [0, 1, 2], [[0, 1]]))),
        reference=np.transpose,
    ),
    _joining(
        "concat",
        range(-3, 3),
        check(args([data(2, 1), data(2, 0), data(2, 5)], 1), args([data(1, 3), data(4, 3)], Given(0, int32))),
        refuse(args([data(), data()], 0), args([], 0)),
        reference=np.concatenate,
    ),
    _joining("stack", range(-4, 4), check(args([data(), data(), 1.0]), args([data(3), data(3)])), reference=np.stack),
    Row(
        "unstack",
        check(args(data(3, 5)), args(data(3, 5), axis=1), dtypes=ALL),
        check(
            *(args(data(2, 3, 4), axis=axis) for axis in range(-3, 3)),
            args(data(3), 3),
            args(data(2, 0)),
            args(data(45_007, 3), axis=1),
            args(data(3, 45_007)),
        ),
        check(args(data(0, 2)), derivatives=Derivatives.NONE),
        check(args(data(*RANK_32), axis=16), by_numpy=True),
        refuse(args(data()), args(data(2, 3), axis=2), args(data(2, 3), num=3)),
        reference=lambda x, axis: list(np.moveaxis(x, axis, 0)),
    ),
    Row(
        "split",
        check(args(data(4, 6), 2), args(data(4, 6), [1, 5], 1), dtypes=ALL),
        check(
            *(args(data(2, 4, 6), parts, axis) for parts in (1, 2, [1, -1], [0, -1, 2]) for axis in (0, 1, -1)),
            *(args(data(5, 2), Given([3, 2], dtype), Given(0, int32), num=2) for dtype in INDICES),
            args(data(0, 4), 2),
            args(data(45_007, 3), 3, 1),
            args(data(331, 409), [400, 9], 1),
        ),
        refuse(
            *(args(data(2, 3), parts, 1) for parts in (2, 0, -1, [1, 1], [-1, -1], [-1, 4], [-2, 5], Given(3, int32))),
            args(data(2, 3), [1, 2], 1, num=3),
            args(data(2, 3), 2, 2),
            args(data(), 1),
        ),
    ),
    Row(
        "slice",
        check(args(data(4, 5), [1, 2], [2, -1]), dtypes=ALL),
        check(
            *(args(data(4, 5), *box) for box in (([0, 0], [-1, -1]), ([1, 0], [2, 5]), ([2, 5], [1, 0]))),
            *(args(data(4, 5), Given([1, 2], dtype), Given([3, 1], dtype)) for dtype in INDICES),
            *(args(data(*shape), [1, 1], [-1, 2]) for shape in LARGE_SHAPES),
        ),
        refuse(
            *(args(data(2, 3), begin, [1, 1]) for begin in ([0], [0, -1], [0, 3], [[0, 0]])),
            *(args(data(2, 3), [0, 1], size) for size in ([1], [1, 3], [1, -2])),
        ),
    ),
    Row(
        "strided_slice",
        check(
            args(data(4, 5), [1, 0], [3, -1]),
            args(data(4, 5), [3, 0], [0, 9], [-1, 2]),
            args(data(4, 5), [1, 1], [3, 3], [1, -1], begin_mask=1, end_mask=2),
            args(data(3, 4, 5), [0, 0, -2], [0, 0, 0], [1, 1, 1], ellipsis_mask=2, new_axis_mask=1, shrink_axis_mask=4),
            args(data(4), [1], [0], [1], new_axis_mask=1, shrink_axis_mask=1),
            args(data(4), [1], [0], [1], new_axis_mask=1, ellipsis_mask=1),
            args(data(4), [1], [2], [1], ellipsis_mask=2),
        ),
        refuse(
            args(data(4), [1], [2, 3]),
            args(data(4), [1], [2], [0]),
            args(data(4), [1], [0], [-1], shrink_axis_mask=1),
            args(data(4), [1], [2], [1], ellipsis_mask=6),
        ),
    ),
    Row(
        "reverse",
        check(args(data(3, 5), [1]), dtypes=ALL),
        check(
            *(args(data(2, 3, 4), axes) for axes in ([0], [-2], [0, 2], [2, 1, 0], Given([], int32))),
            *(args(data(*shape), [axis]) for shape in LARGE_SHAPES for axis in (0, 1)),
            args(data(0, 3), [1]),
        ),
        check(args(data(*RANK_32), [0, 31]), by_numpy=True),
        refuse(*(args(data(2, 3), axes) for axes in (0, [2], [0, -2]))),
        reference=np.flip,
    ),
    Row(
        "linalg.matrix_transpose",
        check(args(data(2, 3, 5)), args(data(3, 5), conjugate=True), args(data(4, 1, 2)), dtypes=(float32, *COMPLEX)),
        refuse(args(data(3))),
    ),
    Row(
        "required_space_to_batch_paddings",
        check(args([5, 8], [3, 4]), args(Given([5, 0], int32), [3, 2], [[1, 1], [0, 3]])),
        refuse(args([5, 8], [3]), args([5], [3], [1, 1]), args(5, 3)),
    ),
    Row(
        "tile",
        check(args(data(3, 5), [2, 3]), dtypes=ALL, by_numpy=True),
        check(
            *(args(data(2, 1, 3), list(multiples)) for multiples in itertools.product((1, 3), repeat=3)),
            *(args(data(2, 3), Given([2, 1], dtype)) for dtype in INDICES),
            args(data(2, 3), [0, 2]),
            args(data(0, 3), [2, 2]),
            args(data(), Given([], int32)),
        ),
        check(
            args(data(3), [45_007]),
            args(data(45_007, 1), [1, 3]),
            args(data(331, 409), [2, 2]),
            derivatives=Derivatives.FIRST_TENSORFLOW,
        ),
        check(args(data(*RANK_32), [2, 3, *[1] * 29, 2]), args(data(*ALTERNATING[0]), ALTERNATING[1]), by_numpy=True),
        refuse(*(args(data(2, 3), multiples) for multiples in ([2], [1, 2, 3], [1, -1], [[1, 2]], 2))),
        refuse(args(data(2, 3), [2**40, 2**40]), args(data(4), [2**62]), raises="OpError"),
        reference=np.tile,
    ),
    Row(
        "broadcast_to",
        check(args(data(3, 1), [2, 3, 5]), dtypes=ALL),
        check(
            *(args(data(*shape), [2, 3, 4]) for shape in ((), (4,), (3, 1), (2, 1, 4), (1, 1, 1), (2, 3, 4))),
            *(args(data(3), Given([2, 3], dtype)) for dtype in INDICES),
            args(data(1, 3), [0, 3]),
        ),
        check(
            *(args(data(*shape), full) for full in LARGE_SHAPES for shape in (full[1:], (full[0], 1))),
            derivatives=Derivatives.FIRST_TENSORFLOW,
        ),
        check(args(data(*ALTERNATING[0]), [2] * 10), args(data(2, 1), RANK_32), by_numpy=True),
        refuse(*(args(data(2, 3), shape) for shape in ([3], [2, 4], [2, 1], [-1, 3], [[2, 3]]))),
        refuse(args(data(), [2**40, 2**40]), raises="OpError"),
        reference=np.broadcast_to,
    ),
    Row(
        "pad",
        check(args(data(3, 5), [[1, 2], [2, 0]]), dtypes=(boolean, *NUMBERS)),
        check(args(data(3, 5), [[1, 2], [2, 0]], constant_values=data()), dtypes=ALL, derivatives=Derivatives.NONE),
        check(*(args(data(3, 5), [[1, 2], [2, 0]], mode) for mode in MIRROR_MODES), dtypes=(*NUMBERS, string)),
        check(
            *(
                call
                for mode in ("CONSTANT", "reflect", "Symmetric")
                for call in (
                    args(data(5), [[4, 4]], mode),
                    args(data(3, 4, 5), [[0, 0], [0, 0], [0, 0]], mode),
                    args(data(3, 4, 5), [[1, 0], [0, 0], [0, 0]], mode),
                    args(data(3, 4, 5), [[0, 0], [1, 3], [0, 0]], mode),
                    args(data(3, 4, 5), Given([[2, 1], [0, 3], [4, 1]], int32), mode=mode),
                    args(data(3, 4), Given([[2, 1], [0, 3]], int64), mode),
                    *(args(data(*shape), [[2, 1], [1, 2]], mode) for shape in LARGE_SHAPES),
                )
            ),
            args(data(3), [[3, 3]], "SYMMETRIC"),
            args(data(2, 3), [[1, 1], [0, 9]], constant_values=-2.5),
            args(data(0, 3), [[1, 1], [0, 1]]),
            args(data(0, 3), [[0, 0], [1, 1]]),
        ),
        check(args(data(), np.zeros((0, 2), np.int32)), derivatives=Derivatives.NONE),
        check(
            *(args(data(*[2] * 7), [[1, 0], [0, 1]] * 3 + [[1, 1]], mode) for mode in ("CONSTANT", *MIRROR_MODES)),
            *(args(data(*RANK_32), [[1, 0], *[[0, 0]] * 30, [1, 2]], mode) for mode in ("CONSTANT", *MIRROR_MODES)),
            by_numpy=True,
        ),
        refuse(
            *(args(data(2, 3), paddings) for paddings in ([[1, 1]], [1, 1], [[1, -1], [0, 0]], [[1, 1, 1], [1, 1, 1]])),
            args(data(3), [[3, 0]], "REFLECT"),
            args(data(3), [[0, 4]], "SYMMETRIC"),
            args(data(3), [[1, 1]], "WRAP"),
            args(data(3), [[1, 1]], constant_values=data(2)),
        ),
        refuse(args(data(3), [[2**62, 2**62]]), args(data(2, 2), [[2**40, 0], [2**40, 0]]), raises="OpError"),
        reference=_pad,
    ),
    Row(
        "getitem",
        check(args(data(4, 5, 6), at[1:, ::-2, 3]), args(data(4, 5), 2), args(data(4), 2), dtypes=ALL),
        check(*(args(data(4, 5, 6), index) for index in SLICES)),
        check(args(data(), at[None]), args(data(), at[...]), args(data(0, 3), at[:, 1]), args(data(0, 3), at[::-1])),
        check(
            *(
                args(data(*shape), index)
                for shape in LARGE_SHAPES
                for index in (at[1:], at[:, 1:], at[::2, ::2], at[::-1, ::-1], at[:, 1])
            ),
            dtypes=(uint8, float32),
        ),
        check(args(data(*RANK_32), at[1, ..., ::-1, 1:]), args(data(*[3] * 9), (at[::-2],) * 9), by_numpy=True),
        check(args(data(5), at[-(2**63) : 2**63 - 1]), args(data(5), at[:: -(2**62)]), by_numpy=True),
        refuse(*(args(data(4, 5), index) for index in (4, -5, at[0, 5], at[0, 0, 0], at[::0], at[..., 0, ...]))),
        refuse(*(args(data(4, 5), index) for index in (1.5, "a", at[0.5:], Given([0, 1], int32))), args(data(), 0)),
        function=lambda tf, x, index: x[index],
        reference=lambda x, index: x[index],
        is_method=True,
        known_as=("slic", "ind", "getitem"),
    ),
    Row(
        "reverse_sequence",
        check(args(data(4, 5, 2), [5, 0, 3, 1], 1, 0), dtypes=ALL),
        check(
            *(
                args(data(4, 4, 4), indices(4, below=5, dtype=dtype), seq_axis=seq_axis, batch_axis=batch_axis)
                for seq_axis, batch_axis in itertools.permutations(range(3), 2)
                for dtype in INDICES
            ),
            args(data(3, 4), [4, 2, 3], seq_axis=1),
            args(data(0, 4), Given([], int32), 1, 0),
            args(data(2, 0), [0, 0], 1, 0),
            *(args(data(a, b), indices(a, below=b + 1), 1, 0) for a, b in LARGE_SHAPES),
            *(args(data(a, b), indices(b, below=a + 1), 0, 1) for a, b in LARGE_SHAPES),
        ),
        check(args(data(*RANK_32), [2, 3], 31, 0), args(data(*RANK_32), [2, 0, 1], 16, 3), by_numpy=True),
        refuse(
            *(args(data(2, 3), lengths, 1, 0) for lengths in ([1, 4], [1, -1], [1], [[1, 1]], [1.0, 1.0])),
            *(args(data(2, 3), [1, 1], *axes) for axes in ((0, 0), (2, 0), (1, 2))),
        ),
        reference=_reverse_sequence,
    ),
    Row(
        "space_to_batch",
        check(args(data(2, 3, 4, 2), [2, 3], [[1, 0], [1, 1]]), dtypes=REALS),
        check(
            args(data(2, 6), [3], [[0, 0]]),
            args(data(2, 5, 3, 2), [2], [[2, 1]]),
            args(data(1, 4, 4, 1), [2, 2], [[0, 0], [0, 0]]),
            args(data(2, 3, 4, 2), [1, 1], [[0, 0], [0, 0]]),
            args(data(2, 3, 4, 2), [1, 2], [[1, 1], [0, 0]]),
            args(data(1, 2, 3, 4, 2), [2, 3, 2], [[0, 0], [3, 0], [1, 1]]),
            *(args(data(2, 4, 2), Given([2], dtype), Given([[1, 1]], dtype)) for dtype in INDICES),
            args(data(0, 4, 2), [2], [[0, 0]]),
            args(data(2, 151, 149, 3), [2, 3], [[1, 0], [0, 1]]),
            args(data(3, 21, 22, 101), [3, 2], [[0, 0], [1, 1]]),
        ),
        check(args(data(1, *[3] * 5), [2] * 5, [[1, 0]] * 5), args(data(*RANK_32), [2], [[0, 1]]), by_numpy=True),
        refuse(
            *(args(data(2, 4, 2), block, [[0, 0]]) for block in ([3], [0], [-2], [2, 2], [[2]])),
            *(args(data(2, 4, 2), [2], paddings) for paddings in ([[-2, 0]], [0, 0], [[0, 0], [0, 0]])),
            args(data(4), [2], [[0, 0]]),
        ),
        reference=_space_to_batch,
    ),
    Row(
        "batch_to_space",
        check(args(data(12, 2, 2, 2), [2, 3], [[1, 0], [1, 1]]), dtypes=REALS),
        check(
            args(data(6, 2), [3], [[0, 0]]),
            args(data(4, 4, 3, 2), [2], [[2, 1]]),
            args(data(4, 2, 2, 1), 2, [[0, 0], [0, 1]]),
            args(data(2, 3, 4, 2), [1, 1], [[0, 0], [0, 0]]),
            args(data(4, 3, 4, 2), [1, 2], [[1, 1], [0, 0]]),
            args(data(12, 1, 2, 3, 2), [2, 3, 2], [[0, 0], [3, 0], [1, 1]]),
            *(args(data(4, 3, 2), Given([2], dtype), Given([[1, 1]], dtype)) for dtype in INDICES),
            args(data(0, 4, 2), [2], [[0, 0]]),
            args(data(2, 1, 2), [2], [[1, 1]]),
            args(data(12, 76, 50, 3), [2, 3], [[1, 0], [0, 1]]),
            args(data(18, 7, 12, 101), [3, 2], [[0, 0], [1, 1]]),
        ),
        check(args(data(32, *[2] * 5), [2] * 5, [[1, 0]] * 5), args(data(*RANK_32), [2], [[0, 1]]), by_numpy=True),
        refuse(
            *(args(data(4, 2, 2), block, [[0, 0]]) for block in ([3], [2, 2], [[2]])),
            *(args(data(4, 2, 2), [2], crops) for crops in ([[-1, 0]], [[3, 2]], [0, 0])),
        ),
        refuse(args(data(4, 2, 2), [0], [[0, 0]]), args(data(4, 2, 2), [-2], [[0, 0]]), raises="InvalidArgumentError"),
        reference=_batch_to_space,
    ),
]
