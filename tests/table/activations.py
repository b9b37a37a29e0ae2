"""Activations, the losses that are not built on softmax, and counting."""

import functools

import numpy as np
import scipy.special

from .elementwise import positive, unary
from .inputs import (
    ALL,
    COMPLEX,
    FLOATS,
    HALVES,
    INDICES,
    INEXACT,
    LARGE_SHAPES,
    NAN,
    RANK_32,
    REALS,
    SIGNED,
    WIDE_FLOATS,
    Given,
    Random,
    boolean,
    complex64,
    data,
    float32,
    float64,
    int32,
    special,
    string,
)
from .row import Derivatives, Precision, Row, args, check, refuse

share = functools.partial(data, low=0, high=1)
wide = functools.partial(data, low=-8, high=8)
SHAPES = ((), (0, 3), (131,), LARGE_SHAPES[0])
KINKS = check(args(Given([-1, 0, 1, 6])), dtypes=WIDE_FLOATS, derivatives=Derivatives.TENSORFLOW)
FAR_OUT = Given([-1e30, -1000, -90, -30, 30, 90, 1000, 1e30])


def activation(name, reference, *groups, refused=(int32, complex64), **options):
    far_out = check(args(FAR_OUT), dtypes=WIDE_FLOATS, by_numpy=True, derivatives=Derivatives.NONE)
    return unary(
        f"nn.{name}", reference, FLOATS, far_out, *groups, refused=refused, precision=Precision.SUMMED, **options
    )


def with_float32_constant(name, reference, *groups, calls=(), refused):
    """For functions in which TensorFlow rounds a constant to float32, whatever the dtype."""
    calls = args(wide(3, 23)), *calls
    return Row(
        f"nn.{name}",
        check(*calls, dtypes=(*HALVES, float32), derivatives=Derivatives.NONE),
        check(*calls, *(args(wide(*shape)) for shape in SHAPES), dtypes=WIDE_FLOATS, by_numpy=True),
        check(args(special(131)), args(FAR_OUT), dtypes=WIDE_FLOATS, by_numpy=True, derivatives=Derivatives.NONE),
        refuse(args(data(3)), dtypes=refused),
        *groups,
        reference=reference,
        precision=Precision.SUMMED,
    )


def _gelu(x, approximate=False):
    return x * (
        scipy.special.expit(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3)) if approximate else scipy.special.ndtr(x)
    )


def _logistic_loss(labels, logits, pos_weight=1):
    return (1 - labels) * np.logaddexp(0, logits) + pos_weight * labels * np.logaddexp(0, -logits)


def loss(name, *groups, rest=(), dtypes=FLOATS, **options):
    return Row(
        f"nn.{name}",
        check(args(share(3, 23), data(3, 23), *rest), dtypes=dtypes),
        check(*(args(share(*shape), wide(*shape), *rest) for shape in SHAPES)),
        refuse(
            args(data(1), data(2), *rest),
            args(data(2, 3), data(3), *rest),
            args(data(2, dtype=float64), data(2), *rest),
        ),
        refuse(args(data(2), data(2), *rest), dtypes=(int32,)),
        *groups,
        precision=Precision.SUMMED,
        **options,
    )


def confident(*rest):
    """Logits whose losses are huge or tiny, and 0, where TensorFlow's second derivative is wrong."""
    return (
        check(
            *(args(Given([label] * 8), FAR_OUT, *rest) for label in (0, 1)),
            dtypes=WIDE_FLOATS,
            by_numpy=True,
            derivatives=Derivatives.NONE,
        ),
        check(args(Given([0, 0.3, 1]), Given([0, 0, 0]), *rest), derivatives=Derivatives.DIFFERENCES),
    )


def sparse(*shape):
    return Random(shape, mixed_in=(0, 0, 0))


def _l2_normalize(x, axis=None):
    return x / np.sqrt(np.maximum(np.sum(np.abs(x) ** 2, axis, keepdims=True), 1e-12))


ROWS = [
    unary("nn.relu6", lambda x: np.clip(x, 0, 6), REALS, KINKS, domain=wide, refused=(boolean, complex64)),
    activation("elu", lambda x: np.where(x < 0, np.expm1(x), x), KINKS),
    activation("selu", lambda x: np.where(x < 0, 1.7580993408473768 * np.expm1(x), 1.0507009873554805 * x), KINKS),
    activation("softplus", lambda x: np.logaddexp(x, 0), domain=wide),
    # TensorFlow cannot differentiate this twice.
    activation("softsign", lambda x: x / (1 + np.abs(x)), derivatives=Derivatives.NO_SECOND_TENSORFLOW),
    activation(
        "silu",
        lambda x: x * scipy.special.expit(x),
        check(args(data(3, 23), 0.5), args(data(3, 23), 2), args(data(3, 23), data()), dtypes=WIDE_FLOATS),
        refused=(int32,),
    ),
    with_float32_constant(
        "leaky_relu",
        lambda x, alpha=0.2: np.where(x > 0, x, alpha * x),
        check(*(args(Given([-1, 0, 1]), alpha) for alpha in (0, 0.25, 2, -1)), derivatives=Derivatives.TENSORFLOW),
        check(args(data(37)), args(data(37), 2), args([1, -2]), dtypes=INDICES),
        check(args(data(3, 23), data(23)), by_numpy=True),
        calls=(args(wide(37), alpha=0.01),),
        refused=(boolean, complex64),
    ),
    with_float32_constant(
        "gelu",
        _gelu,
        check(args(FAR_OUT, True), by_numpy=True, derivatives=Derivatives.NONE),
        calls=(args(wide(3, 23), True),),
        refused=(int32, complex64),
    ),
    Row(
        "nn.crelu",
        check(args(data(3, 23)), dtypes=SIGNED + FLOATS),
        check(args(data(2, 3, 4), 0), args(data(2, 3, 4), axis=-2), args(data(0, 2)), args(data(*LARGE_SHAPES[0]))),
        refuse(args(data()), args(data(2), 1)),
    ),
    loss("sigmoid_cross_entropy_with_logits", *confident(), refuse(args(logits=data(2))), reference=_logistic_loss),
    loss(
        "weighted_cross_entropy_with_logits",
        *confident(3),
        check(args(share(3, 5), data(3, 5), positive(5)), args(share(5), data(5), positive(2, 1))),
        rest=(2,),
        reference=_logistic_loss,
    ),
    loss(
        "log_poisson_loss",
        check(
            args(data(3, 23, low=0, high=9), data(3, 23), True), dtypes=(float32,), derivatives=Derivatives.DIFFERENCES
        ),
        check(args(Given([0, 1, 2, -1]), data(4), compute_full_loss=True), derivatives=Derivatives.NONE),
        dtypes=INEXACT,
    ),
    Row(
        "nn.l2_loss",
        check(args(data(3, 23)), dtypes=WIDE_FLOATS),
        check(args(data(3, 23)), args(data(0)), args(data(9001)), dtypes=HALVES, by_numpy=True),
        check(*(args(data(*shape)) for shape in SHAPES)),
        check(args(special(131)), derivatives=Derivatives.NONE),
        refuse(args(data(3)), dtypes=(int32, complex64)),
        reference=lambda x: np.sum(x * x) / 2,
        precision=Precision.ROUNDED,
    ),
    Row(
        "math.l2_normalize",
        check(args(data(3, 23)), args(data(3, 23), 1), dtypes=WIDE_FLOATS + COMPLEX),
        check(args(data(3, 23), 0), args(Given([0, 0])), dtypes=HALVES, by_numpy=True, derivatives=Derivatives.NONE),
        check(
            args(data(2, 3, 4), [0, -1]),
            args(data(2, 3), dim=0),
            args(data(2, 3), 1, 100.0),
            args(data()),
            args(data(0, 2), 1),
            *(args(data(*shape), 1) for shape in LARGE_SHAPES),
        ),
        check(args(Given([[0, 0], [0, 1e-7], [3, 4]]), 1), derivatives=Derivatives.FIRST_TENSORFLOW),
        # TensorFlow's squares overflow.
        check(args(Given([3e30, 4e30])), by_numpy=True, derivatives=Derivatives.NONE),
        refuse(args(data(2), 1), args(data(2), 0, dim=0)),
        refuse(args(data(2)), dtypes=(int32,)),
        reference=_l2_normalize,
        precision=Precision.SUMMED,
    ),
    Row(
        "math.count_nonzero",
        check(args(data(5, 19)), args(data(5, 19), 1), dtypes=ALL),
        check(*(args(Given([[0, -0.0, NAN], [1, 0, 2]]), axis) for axis in (None, 0)), dtypes=INEXACT),
        check(*(args(Given([0, 1j, 1]), axis) for axis in (None, 0)), dtypes=COMPLEX),
        check(*(args(sparse(*shape)) for shape in SHAPES), dtypes=(float32, boolean)),
        check(
            args(sparse(2, 3, 4), [0, -1], True),
            args(sparse(2, 3), keepdims=True),
            args(sparse(2, 3), []),
            args(sparse(37), dtype=float32),
            args(sparse(3, 4), 0, dtype=int32),
            args(sparse(*LARGE_SHAPES[0]), 1),
        ),
        check(args(sparse(*RANK_32), 3), by_numpy=True),
        refuse(args(data(2), 1)),
        reference=np.count_nonzero,
        derivatives=Derivatives.NONE,
    ),
    Row(
        "math.zero_fraction",
        check(*(args(sparse(*shape)) for shape in SHAPES), dtypes=(float32, int32, boolean)),
        check(args(data(37)), dtypes=(string,)),
        check(args([0.0, 1.0]), args(0)),
        precision=Precision.ROUNDED,
        derivatives=Derivatives.NONE,
    ),
]
