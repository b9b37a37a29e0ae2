"""Functions that read and write diagonals, and products along chosen axes."""

import numpy as np

from .inputs import (
    EACH_WIDTH,
    NUMBERS,
    REALS,
    WIDE_FLOATS,
    Given,
    boolean,
    complex64,
    data,
    float16,
    int32,
    int64,
    special,
)
from .row import Derivatives, Precision, Row, args, check, refuse

ALIGNMENTS = ("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")
COMMON = (float16, *WIDE_FLOATS, complex64, int32, int64)

ROWS = [
    Row(
        "linalg.diag",
        check(args(data(2, 3)), dtypes=EACH_WIDTH),
        check(args(data(3), padding_value=True), args(data(3)), dtypes=(boolean,)),
        check(
            *(args(data(3), k=k) for k in (2, -1, (1, 1), [0])),
            *(args(data(2, 4, 3), k=(-2, 1), padding_value=7, align=align) for align in ALIGNMENTS),
            args(data(2, 2), k=(1, 2)),
            args(data(2, 2), k=(-3, -2), num_cols=2),
            args(data(2), k=1, num_rows=4),
            args(data(2), k=1, num_cols=5),
            args(data(2), k=-1, num_rows=3, num_cols=6),
            args(data(0, 2)),
            args(data(9_001, 3)),
        ),
        check(args(data(0), k=1), derivatives=Derivatives.DIFFERENCES),
        refuse(
            args(data()),
            args(data(2), num_rows=1),
            args(data(2), num_rows=-2),
            args(data(2), k=1, num_rows=4, num_cols=4),
            args(data(2, 2), k=(1, 0)),
            args(data(3, 2), k=(0, 1)),
            args(data(2), k=(0, 1, 2)),
            args(data(2), padding_value=[1.0]),
            args(data(2), align="UP"),
        ),
    ),
    Row(
        "linalg.diag_part",
        check(args(data(2, 3, 4)), dtypes=EACH_WIDTH),
        check(
            *(args(data(3, 5), k=k) for k in (4, -2, (1, 1), (1, 4), (-2, -1))),
            *(args(data(2, 5, 4), k=(-3, 2), padding_value=7, align=align) for align in ALIGNMENTS),
            args(data(0, 2)),
            args(data(9_001, 3, 3)),
        ),
        refuse(args(data(2)), args(data(2, 2), k=2), args(data(2, 2), k=-2), args(data(2, 2), k=(1, 0))),
    ),
    Row(
        "linalg.set_diag",
        check(args(data(2, 3, 4), data(2, 3)), dtypes=(*EACH_WIDTH, boolean)),
        check(
            args(data(3, 5), data(2), k=3),
            *(args(data(2, 5, 4), data(2, 6, 4), k=(-3, 2), align=align) for align in ALIGNMENTS),
            args(data(0, 2), data(0)),
            args(data(331, 409), data(331)),
        ),
        refuse(
            args(data(2), data(2)),
            args(data(2, 2), data(3)),
            args(data(2, 2, 2), data(2)),
            args(data(2, 2), data(1), k=2),
        ),
    ),
    Row(
        "linalg.tensor_diag",
        check(args(data(3)), args(data(2, 1, 3)), args(data(0)), dtypes=COMMON),
        refuse(args(data())),
    ),
    Row(
        "linalg.tensor_diag_part",
        check(args(data(3, 3)), args(data(2, 3, 2, 3)), args(data(0, 0)), dtypes=COMMON),
        check(args(data()), derivatives=Derivatives.NONE),
        refuse(args(data(2)), args(data(2, 3)), args(data(2, 2, 2))),
    ),
    Row(
        "linalg.band_part",
        check(args(data(2, 4, 5), 1, 2), args(data(37, 3, 3), -1, 0), dtypes=(*EACH_WIDTH, boolean)),
        check(
            *(args(data(*shape), *band) for shape in ((7, 3), (3, 7)) for band in ((0, 0), (0, -1), (-4, -1), (3, 3))),
            args(data(0, 3), 0, 0),
            args(data(3, 3), Given(1, int64), Given(0, int64)),
            args(data(331, 409), 5, -1),
            args(data(9_001, 3, 3), 0, 1),
        ),
        check(args(special(20, 5, 5), 0, 1), derivatives=Derivatives.NONE),
        refuse(args(data(2), 0, 0), args(data(2, 2), 3, 0), args(data(2, 2), 0, 3), args(data(2, 2), [0], 0)),
    ),
    Row(
        "linalg.trace",
        check(args(data(3, 3)), args(data(2, 3, 5)), args(data(2, 0, 0)), dtypes=COMMON),
        refuse(args(data(2))),
        precision=Precision.SUMMED,
    ),
    Row(
        "linalg.cross",
        check(args(data(2, 5, 3), data(2, 5, 3)), dtypes=tuple(dtype for dtype in REALS if dtype.kind != "u")),
        check(args(data(3), data(3)), args(data(0, 3), data(0, 3)), args(data(45_007, 3), data(45_007, 3))),
        refuse(args(data(3), data(1, 3)), args(data(2), data(2)), args(data(), data())),
        precision=Precision.SUMMED,
    ),
    Row(
        "tensordot",
        check(args(data(2, 3, 4), data(4, 5), 1), dtypes=COMMON),
        check(args(data(2, 3), data(3, 2), 1), dtypes=NUMBERS, by_numpy=True),
        check(
            *(args(data(2, 3, 4), data(3, 4, 2), axes) for axes in (0, 2, [0, 2], [[], []], [[0, -1], [2, 1]])),
            args(data(2, 3, 4), data(3, 4, 2), ((1, 2, 0), (0, 1, 2))),
            args(data(2, 3, 4), data(3, 4, 2), Given([[1], [0]], int32)),
            args(data(3, 2), data(4, 3), [[0], [1]]),
            args(data(3), data(3), 1),
            args(data(), data(3), 0),
            args(data(2, 0), data(0, 3), 1),
        ),
        refuse(
            *(args(data(2), data(2), axes) for axes in (3, -1, [[0], []], [[1], [0]], [0, 0, 0])),
            args(data(2), data(3), 1),
        ),
        refuse(args(data(2, 3), data(3, 2), 2), raises="ShapeMismatchError"),
        reference=np.tensordot,
        precision=Precision.SUMMED,
    ),
]
