"""Small tools that several test files share."""

import numpy as np

import tfcompat as tf


def small_integers(rng, shape, dtype=np.float32):
    """Values whose products and sums are exact in any order."""
    x = rng.integers(-3, 4, shape)
    return (x + 1j * rng.integers(-3, 4, shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def gradient(function, values):
    x = tf.convert_to_tensor(values)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


def assert_same(tensor, expected):
    """Equal values, dtypes and shapes."""
    np.testing.assert_array_equal(np.asarray(tensor), expected, strict=True)


def assert_near(tensor, expected, **tolerances):
    """Close values, and equal dtypes and shapes."""
    got, want = np.asarray(tensor), np.asarray(expected)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got, want, **tolerances)
