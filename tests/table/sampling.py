"""Shuffles and the distributions with tensors for parameters, all of which draw TensorFlow's numbers."""

import numpy as np

from .inputs import FLOATS, INDICES, WIDE_FLOATS, Given, data, float16, float32, float64, int32, int64
from .random import SEED, _seeded
from .row import Derivatives, Precision, Row, args, check, refuse

NONE = Derivatives.NONE
BAD_SEEDS = (1, [1, 2, 3], [1.0, 2.0])
SHUFFLED = ((), (0, 3), (3, 0), (1,), (2,), (1025,), (37, 2), (37, 3), (9, 2, 5), (70_001,), (3001, 33))
SHUFFLED_DTYPES = (float16, float32, float64, int32, np.dtype("int8"), np.dtype("complex128"))
LOGITS = ((1, 1), (0, 3), (3, 2), (5, 7), (2, 67))
MASKED = Given([[-np.inf, 0, -np.inf, 1], [np.nan, 0, np.inf, -1], [-np.inf] * 4, [1e30, -1e30, 1e30, 0]], float32)
ALPHAS = Given([0.05, 0.7, 1, 1.01, 2.5, 300], float64)
RATES = Given([0, -1, 0.01, 3, 9.9, 10, 47.5, 1e6], float64)

ROWS = [
    Row(
        "random.shuffle",
        check(*(args(data(*shape)) for shape in SHUFFLED), args(["a", "b", "c" * 50, "d"])),
        check(args(data(19)), args(data(19, 2)), dtypes=SHUFFLED_DTYPES),
        function=_seeded("shuffle"),
        derivatives=NONE,
    ),
    Row(
        "random.experimental.stateless_shuffle",
        check(*(args(data(*shape), SEED) for shape in SHUFFLED), args(data(9), [3, 4], "philox")),
        refuse(*(args(data(3), seed) for seed in BAD_SEEDS)),
        derivatives=NONE,
    ),
    Row(
        "random.categorical",
        check(*(args(data(*shape), samples) for shape in LOGITS for samples in (0, 1, 11))),
        check(args(data(3, 9), 5), args(data(3, 9), Given(5, int32), int32), dtypes=FLOATS),
        check(args(MASKED, 9), args(data(1, 5003), 9001)),
        refuse(args(data(3), 1), args(data(2, 0), 1), args(data(2, 2), -1), args(data(2, 2), [1])),
        refuse(args(data(2, 2), 1, float32)),
        function=_seeded("categorical"),
        derivatives=NONE,
    ),
    Row(
        "random.stateless_categorical",
        check(*(args(data(*shape), 7, SEED, dtype) for shape in LOGITS for dtype in INDICES)),
        refuse(*(args(data(2, 2), 1, seed) for seed in BAD_SEEDS)),
        derivatives=NONE,
    ),
    Row(
        "random.gamma",
        check(args([3001], ALPHAS, dtype=float64), args([2, 3], 2), args([0], 2.0), args([2], data(0, dtype=float32))),
        check(args([9], [0.0, 1e-30, 3.0], dtype=float16), args([9], [0.0, 1e-30, 3.0], 4.0)),
        *(
            check(
                args([4], data(3, low=0.5, high=4), data(2, 1, low=0.5, high=2), dtype),
                args([], data(5, low=0.5, high=40), None, dtype),
                dtypes=(dtype,),
                derivatives=Derivatives.FIRST_TENSORFLOW if dtype == float64 else NONE,
            )
            for dtype in WIDE_FLOATS
        ),
        refuse(args(2, 1.0), args([-1], 1.0), args([2], 1, dtype=int32), args([2], Given(1.0, float64))),
        function=_seeded("gamma"),
        precision=Precision.SUMMED,
    ),
    Row(
        "random.stateless_gamma",
        check(args([501, 6], SEED, ALPHAS, dtype=float64), args([2, 3], SEED, [2.0], [1.0, 2.0, 3.0])),
        check(
            args([4, 3], SEED, data(3, low=0.5, high=4), data(low=0.5, high=2), float64),
            dtypes=(float64,),
            derivatives=Derivatives.FIRST_TENSORFLOW,
        ),
        refuse(args([2, 3], SEED, [1.0, 2.0]), args([3], SEED, [[1.0] * 3]), args([2], [1], 1.0)),
        precision=Precision.SUMMED,
    ),
    Row(
        "random.poisson",
        check(*(args([1501], RATES, dtype) for dtype in (float32, float64, int32, int64))),
        check(args([2, 3], 4), args([0], 2.0), args([2], data(0)), args([], data(7, 5, low=0, high=30))),
        refuse(args(2, 1.0), args([-1], 1.0), args([2], 1.0, np.dtype("int8"))),
        function=_seeded("poisson"),
        derivatives=NONE,
    ),
    Row(
        "random.stateless_poisson",
        check(args([301, 8], SEED, RATES), args([], SEED, 5), args([7], SEED, 50.0, float16)),
        refuse(args([2, 3], SEED, [1.0, 2.0]), args([2], [1], 1.0)),
    ),
    Row(
        "random.split",
        check(args(SEED), args([1, 2], 5), args(Given([-1, 2**40], int64), Given(3, int32)), args(SEED, 0)),
        refuse(args([1, 2, 3]), args(SEED, -1), args(SEED, 2, "other")),
    ),
    Row(
        "random.fold_in",
        check(args(SEED, 3), args([1, 2], Given(-3, int64)), args(Given([1, 2], int64), 7)),
        refuse(args(SEED, [3]), args(SEED, 3.0), args([1], 3)),
    ),
    Row(
        "nn.experimental.stateless_dropout",
        check(args(data(3, 43), 0.3, SEED), args(data(4, 5), 0.6, SEED, "philox", [None, 1]), dtypes=FLOATS),
        check(args(data(5), 0, SEED), args(data(3, 43), Given(0.3), SEED), args(data(331, 409), 0.5, [3, 4])),
        refuse(args(data(4), 1.0, SEED), args(data(4), 0.5, [1]), args(data(4), 0.5, SEED, "other")),
    ),
]
