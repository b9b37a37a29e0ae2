"""What the op table cannot show about quantile and Bessel functions, moments, histograms and clipping."""

import numpy as np
import pytest
from scipy import special

import tfcompat as tf


def points(name, dtype):
    tiny = np.geomspace(np.finfo(dtype).tiny, 1, 20_000)
    if name.startswith("bessel"):
        sizes = np.concatenate(
            [tiny[1000:], np.linspace(0, 30, 20_000), np.linspace(30, 88 if dtype == np.float32 else 700, 5_000)]
        )
        return np.concatenate([sizes, -sizes, [np.nan]])
    shares = np.concatenate([tiny, np.linspace(0, 1, 20_000), 1 - np.geomspace(1e-17, 1, 20_000), [1.5, 2, 3, np.nan]])
    return np.concatenate([shares, -shares])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "ulps"),
    [("erfinv", 8), ("ndtri", 8), ("erfcinv", 8), *((f"bessel_{n}", 16) for n in ("i0", "i1", "i0e", "i1e"))],
)
def test_accuracy(name, ulps, dtype):
    x = points(name, dtype).astype(dtype)
    want = getattr(special, name.removeprefix("bessel_"))(x.astype(np.float64))
    got = getattr(tf.math, name)(x).numpy()
    finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~finite], want[~finite])
    errors = np.abs(got[finite] - want[finite]) / np.spacing(np.abs(want[finite]).astype(dtype))
    # SciPy's float64 results have errors of their own.
    assert errors.max() <= ulps * (1 if dtype == np.float32 else 2), x[finite][errors.argmax()]


def test_bessel_functions_overflow_only_when_they_must():
    np.testing.assert_allclose(tf.math.bessel_i1([-91.0, 92.0, -np.inf]), [-special.i1(91.0), np.inf, -np.inf], 1e-6)
    np.testing.assert_array_equal(tf.math.bessel_i0e([np.inf, -np.inf]), [0, 0])


def test_variance_is_accurate_far_from_zero():
    x = (1e5 + np.random.default_rng(0).normal(size=(40_001, 5))).astype(np.float32)
    for axis in (0, 1, None):
        np.testing.assert_allclose(tf.math.reduce_variance(x, axis), x.astype(float).var(axis), 1e-5)
    assert not np.any(tf.math.reduce_std(np.full((999, 333), 0.1), 0))


def test_fused_moments():
    def normalize(x):
        mean, variance = tf.nn.moments(x * 2, [1], keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, None, None, 1e-3), tf.sort(x + mean)

    x = tf.constant(np.random.default_rng(0).normal(size=(3_001, 257)))
    for got, want in zip(tf.function(normalize)(x), normalize(x), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-12)


def test_clipping_keeps_slices_and_gaps():
    slices = tf.IndexedSlices(tf.constant([[3.0]]), tf.constant([1]), tf.constant([4, 1]))
    (first, gap, last), norm = tf.clip_by_global_norm([slices, None, tf.constant(4.0)], 2.5)
    assert (first.values.numpy().item(), first.indices is slices.indices, gap, float(last), float(norm)) == (
        1.5,
        True,
        None,
        2,
        5,
    )
    assert tf.clip_by_norm(slices, 1.0).values.numpy().item() == 1


def test_a_value_on_an_edge_is_in_the_bin_above():
    values = np.arange(100, dtype=np.float32)
    np.testing.assert_array_equal(tf.histogram_fixed_width_bins(values, [0, 100]), values)
    np.testing.assert_array_equal(tf.histogram_fixed_width(values, [0, 100]), np.ones(100))


def test_ragged_arguments():
    rows = tf.ragged.constant([[1.0, 3.0], [4.0]])
    assert tf.math.reduce_std(rows, 1).numpy().tolist() == [1, 0]
    assert tf.math.reciprocal_no_nan(rows - 3).to_list() == [[-0.5, 0], [1]]
    assert [part.to_list() for part in tf.dynamic_partition(rows, [1, 0], 2)] == [[[4]], [[1, 3]]]
    tf.debugging.assert_near(rows, rows)
    with pytest.raises(tf.errors.InvalidArgumentError, match="assert_less"):
        tf.assert_less(rows, 4.0)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_grad_pass_through(wrap):
    x, v = tf.constant([1.2, 2.7]), tf.Variable([0.0, 0.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = wrap(lambda x: tf.grad_pass_through(v.assign)(tf.grad_pass_through(tf.round)(x)) * [2.0, 5.0])(x)
    assert (y.numpy().tolist(), tape.gradient(y, x).numpy().tolist()) == ([2, 15], [2, 5])
