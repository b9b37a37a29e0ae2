"""Fourier and cosine transforms, windows and frames."""

import numpy as np
import scipy.fft

from .inputs import COMPLEX, WIDE_FLOATS, complex128, data, float64, int32
from .row import Derivatives, Precision, Row, args, check, refuse

NONE = Derivatives.NONE


def _row(name, *groups, derivatives=Derivatives.DIFFERENCES, **options):
    return Row(f"signal.{name}", *groups, precision=Precision.SUMMED, derivatives=derivatives, **options)


def _transforms(rank, suffix):
    x, lengths = data(2, *(3, 4, 5)[-rank:]), [(4, 3, 8)[-rank:], (2, 5, 3)[-rank:]]
    for name in ("fft", "ifft"):
        yield _row(
            name + suffix,
            check(args(x), dtypes=COMPLEX, derivatives=Derivatives.NO_SECOND_TENSORFLOW),
            check(args(data(0, 2, 2)), dtypes=COMPLEX[:1], derivatives=NONE),
            refuse(args(x)),
            known_as=("fft", "FFT"),
        )
    for name, dtypes in (("rfft", WIDE_FLOATS), ("irfft", COMPLEX)):
        yield _row(name + suffix, check(args(x), *(args(x, list(each)) for each in lengths), dtypes=dtypes))


def _round_trip(tf, x, length, step):
    window_fn = tf.signal.inverse_stft_window_fn(step, tf.signal.hamming_window)
    return tf.signal.inverse_stft(
        tf.signal.stft(x, length, step, window_fn=tf.signal.hamming_window), length, step, window_fn=window_fn
    )


def _cosine_calls():
    for kind in (1, 2, 3, 4):
        yield from (
            args(data(2, 5), kind),
            args(data(5), kind, 8),
            args(data(5), kind, 4, norm=None if kind == 1 else "ortho"),
        )


ROWS = [
    *(row for rank, suffix in enumerate(("", "2d", "3d"), 1) for row in _transforms(rank, suffix)),
    *(
        _row(name, check(args(data(3, 4)), args(data(5, 3), 0), args(data(2, 3, 5), [-1, 1])))
        for name in ("fftshift", "ifftshift")
    ),
    *(
        _row(
            name,
            check(*_cosine_calls()),
            refuse(args(data(4), 5), args(data(1), 1), args(data(4), n=0), args(data(4), 1, norm="ortho")),
            known_as=("DCT",),
        )
        for name in ("dct", "idct")
    ),
    Row(
        "dct_float64",
        check(*_cosine_calls(), dtypes=(float64,), by_numpy=True),
        function=lambda tf, *a, **k: tf.signal.dct(*a, **k),
        reference=scipy.fft.dct,
        precision=Precision.SUMMED,
        derivatives=NONE,
    ),
    *(
        _row(
            name,
            check(*(args(n, periodic) for n in (0, 1, 2, 5, 8) for periodic in (True, False)), args(6, dtype=float64)),
        )
        for name in ("hann_window", "hamming_window")
    ),
    _row(
        "kaiser_window",
        check(args(1), args(8), args(5, 3.0)),
        check(args(33, 300.0, float64), dtypes=(float64,), by_numpy=True),
        reference=lambda n, beta, dtype: np.kaiser(n, beta),
    ),
    _row(
        "frame",
        check(
            args(data(2, 11), 4, 2),
            args(data(11), 3, 2, True, 9),
            args(data(9, 2), 4, 6, True, axis=0),
            args(data(2, 9, 3), 3, 3, axis=-2),
        ),
        check(args(data(2), 3, 2), args(data(9), 4, 2), dtypes=(int32,)),
    ),
    _row(
        "overlap_and_add", check(args(data(2, 4, 5), 2), args(data(3, 2), 3), args(data(3, 4), 4), args(data(1, 4), 1))
    ),
    _row("stft", check(args(data(2, 30), 6, 4), args(data(30), 8, 3, 12, None, True))),
    _row("inverse_stft", check(args(data(2, 3, 5), 6, 4), args(data(3, 3), 6, 2, 4, None), dtypes=(complex128,))),
    Row(
        "stft_round_trip",
        check(args(data(40), 8, 3)),
        function=_round_trip,
        precision=Precision.SUMMED,
        derivatives=NONE,
    ),
]
