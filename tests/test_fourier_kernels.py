"""The Fourier transforms against SciPy's in long double, on each way that a length is taken apart."""

import numpy as np
import pytest
import scipy.fft

import tfcompat as tf
from tfcompat import _core

# Each radix, the largest, convolutions, matrices, and a convolution that is a matrix.
LENGTHS = [*range(1, 18), 30, 64, 77, 125, 127, 131, 254, 262, 300, 1000, 1009, 4096, 4099, 6000, 2**16, 70_001]
SHAPES = [(count, length) for length in LENGTHS for count in (1, 3, 19) if count * length < 250_000]
SHAPES += [(2, 5, 8), (3, 131, 6), (1, 5000, 3), (9, 7, 131), (2, 3, 4, 5), (1, 131, 1, 2), (1, 40, 33, 32)]


def assert_accurate(got, want, dtype):
    got = np.asarray(got)
    assert got.shape == want.shape and np.finfo(got.dtype).dtype == dtype
    allowed = 0.5 * np.finfo(np.float32).eps if dtype == np.float32 else 5 * np.finfo(np.float64).eps
    assert np.linalg.norm((got - want).ravel()) <= allowed * np.linalg.norm(want.ravel())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_transforms(shape, dtype):
    parts = np.random.default_rng(0).normal(size=(*shape, 2)).astype(dtype)
    real, z = parts[..., 0], parts.view(np.promote_types(dtype, np.complex64))[..., 0]
    lengths, exact = list(shape[1:]), z.astype(np.clongdouble)
    half = np.s_[..., : lengths[-1] // 2 + 1]
    ours = {
        name: getattr(tf.signal, name + ("", "2d", "3d")[len(lengths) - 1]) for name in ("fft", "ifft", "rfft", "irfft")
    }
    assert_accurate(ours["fft"](z), scipy.fft.fftn(exact, lengths), dtype)
    assert_accurate(ours["ifft"](z), scipy.fft.ifftn(exact, lengths), dtype)
    assert_accurate(ours["rfft"](real), scipy.fft.rfftn(exact.real, lengths), dtype)
    assert_accurate(ours["irfft"](z[half], lengths), scipy.fft.irfftn(exact[half], lengths), dtype)


def test_a_nan_stays_in_its_own_signal():
    x = np.ones((9, 16), np.float32)
    x[4, 3] = np.nan
    np.testing.assert_array_equal(np.isnan(tf.signal.rfft(x)).any(1), np.arange(9) == 4)


def test_a_traced_length_past_int32_is_refused():
    transform = tf.function(lambda length: tf.signal.rfft(tf.ones(4), [length]))
    np.testing.assert_array_equal(transform(tf.constant(4, tf.int64)), [4, 0, 0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="4294967300"):
        transform(tf.constant(2**32 + 4, tf.int64))


def test_an_empty_input_must_fit_the_length_too():
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not fit fft_length 3"):
        _core.ops.Fourier(tf.zeros([0, 1]), 3, 1, False, True, False)
