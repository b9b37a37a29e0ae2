"""The reduction, scan and softmax kernels against NumPy, on shapes that reach each of their regimes."""

import functools

import numpy as np
import pytest
import scipy.special

import tfcompat as tf
from tfcompat import _core

# As (outer, length, inner), around the sizes of vectors, groups of rows and tiles.
LANES = [
    *((outer, length, 1) for outer in (1, 7, 37) for length in (1, 2, 3, 4, 8, 10, 16, 31, 33, 64, 65, 130, 300, 1100)),
    *((outer, length, inner) for outer in (1, 3) for length in (1, 2, 9, 128, 129, 160) for inner in (2, 3, 8, 17, 70)),
    *((9001, 3, 1), (3000, 3, 3), (1, 40_001, 1), (3, 16_385, 1), (1, 70_001, 1), (5, 5000, 4), (1, 4097, 31)),
    *((2, 64, 1025), (1, 3, 9001), (1, 300, 600), (1, 2_100, 513), (1, 1_100_001, 1)),
]
REALS = ["float32", "float64", "int32", "int64", "uint8", "int8", "uint16", "uint32", "uint64", "float16"]


def samples(dtype, limit=np.inf):
    """Small whole numbers, whose sums are exact and which often tie."""
    rng = np.random.default_rng(0)
    low = 0 if np.dtype(dtype).kind in "ub" else -100
    limit = limit if dtype == "float32" else min(limit, 200_000)
    return [rng.integers(low, 100, shape).astype(dtype) for shape in LANES if np.prod(shape) < limit]


def assert_equal(got, want, x):
    np.testing.assert_array_equal(got.numpy(), want, err_msg=str(x.shape), strict=True)


def assert_close(got, want, x, tolerance):
    np.testing.assert_allclose(got.numpy(), want, tolerance, tolerance, err_msg=str(x.shape))


@pytest.mark.parametrize("dtype", REALS)
def test_sums_and_means(dtype):
    for x in samples(dtype):
        total = x.sum(1, dtype=np.float64)
        is_float = x.dtype.kind == "f"
        with np.errstate(over="ignore"):
            assert_equal(tf.reduce_sum(x, 1), (total if is_float else total.astype(np.int64)).astype(dtype), x)
        mean = (total / x.shape[1]).astype(dtype)
        assert_close(tf.reduce_mean(x, 1), mean, x, np.finfo(dtype).eps if is_float else 0)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int8", "int64", "complex64"])
def test_products(dtype):
    for x in samples("int8"):
        signs = np.where(x < 0, -1, 1).astype(dtype) * (1j if dtype == "complex64" else 1)
        assert_equal(tf.reduce_prod(signs, 1), signs.prod(1, dtype=dtype), x)
        assert_equal(tf.math.cumprod(signs, 1), signs.cumprod(1, dtype=dtype), x)


@pytest.mark.parametrize("dtype", REALS)
def test_extremes_and_their_positions(dtype):
    rng = np.random.default_rng(1)
    for x in samples(dtype):
        x = x // 2 + 1 if x.dtype.kind == "u" else x
        for value in (120, 120, 0 if x.dtype.kind == "u" else -120):
            np.put_along_axis(x, rng.integers(0, x.shape[1], x[:, :1].shape), value, 1)
        assert_equal(tf.reduce_max(x, 1), x.max(1), x)
        assert_equal(tf.reduce_min(x, 1), x.min(1), x)
        assert_equal(tf.argmax(x, 1), x.argmax(1), x)
        assert_equal(tf.argmin(x, 1), x.argmin(1), x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_reaches_extremes_but_not_positions(dtype):
    rng = np.random.default_rng(2)
    for x in samples(dtype):
        x[rng.random(x.shape) < 0.7 / x.shape[1]] = np.nan
        assert_equal(tf.reduce_max(x, 1), x.max(1), x)
        assert_equal(tf.reduce_min(x, 1), x.min(1), x)
        assert_equal(tf.argmax(x, 1), np.nan_to_num(x, nan=-np.inf).argmax(1), x)


def test_any_and_all():
    rng = np.random.default_rng(3)
    for shape in LANES:
        x = rng.random(shape) < 0.7 / shape[1]
        assert_equal(tf.reduce_any(x, 1), x.any(1), x)
        assert_equal(tf.reduce_all(~x, 1), ~x.any(1), x)
        assert_equal(tf.argmax(x, 1), x.argmax(1), x)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "int8", "complex128"])
@pytest.mark.parametrize("reverse", [False, True])
def test_running_sums(dtype, reverse):
    order = slice(None, None, -1 if reverse else 1)
    for x in samples(dtype):
        sums = x[:, order].cumsum(1, dtype=dtype)[:, order]
        assert_equal(tf.cumsum(x, 1, reverse=reverse), sums, x)
        assert_equal(tf.cumsum(x, 1, exclusive=True, reverse=reverse), sums - x, x)


def test_running_sums_of_weights_never_decrease():
    rng = np.random.default_rng(4)
    weights = (rng.random(1_200_000) * (rng.random(1_200_000) < 0.5)).astype(np.float32)
    steps = np.diff(tf.cumsum(weights).numpy())
    assert steps.min() == 0
    assert not steps[weights[1:] == 0].any()


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-13), ("float16", 1e-3)])
def test_exponential_family(dtype, tolerance):
    for x in samples(dtype):
        x /= 16
        logs = scipy.special.log_softmax(x.astype(np.float64), 1)
        assert_close(tf.nn.softmax(x, 1), np.exp(logs), x, tolerance)
        assert_close(tf.nn.log_softmax(x, 1), logs, x, tolerance)
        assert_close(tf.reduce_logsumexp(x, 1), (x - logs)[:, 0], x, tolerance)
        labels = np.abs(x[::-1, ::-1]) / 1024
        assert_close(tf.nn.softmax_cross_entropy_with_logits(labels, x, 1), -(labels * logs).sum(1), x, tolerance)
        if x.shape[2] == 1:
            rows = np.arange(len(x))
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(rows % x.shape[1], x[..., 0])
            assert_close(loss, -logs[rows, rows % x.shape[1], 0], x, tolerance)


def test_a_bad_label_is_reported_from_any_block():
    labels = np.zeros(50_000, np.int64)
    labels[49_000] = 2**62
    with pytest.raises(tf.errors.InvalidArgumentError, match="position 49000"):
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels, np.zeros((50_000, 3), np.float32))


@pytest.mark.parametrize("order", [1, 2, 3, np.inf])
@pytest.mark.parametrize(("dtype", "scale"), [("float32", 1), ("float32", 2.0**90), ("float64", 2.0**-900)])
def test_norms_neither_overflow_nor_underflow(order, dtype, scale):
    for x in samples(dtype, limit=200_000):
        want = np.linalg.norm(x.astype(np.float64), order, 1)
        assert_close(
            tf.norm(x * scale, order, 1) / scale, want, x, 10 * np.finfo(dtype).eps * (dtype == "float32") + 1e-13
        )


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int64"])
def test_separate_axes(dtype):
    x = np.random.default_rng(5).integers(0, 9, (3, 130, 2, 5, 1, 40, 2)).astype(dtype)
    for axes in ((0, 2), (1, 3, 6), (0, 2, 4, 6), (1, 5), (0, 3, 5)):
        assert_equal(tf.reduce_sum(x, axes), x.sum(axes), x)
        assert_close(tf.reduce_mean(x, axes), x.mean(axes).astype(dtype), x, 1e-6)


@pytest.mark.parametrize("value", [0.1, 1.7321])
def test_a_float32_sum_of_1e8_equal_values_is_accurate(value):
    x = tf.fill([10**8], value)
    for shape, axis in (([-1], 0), ([-1, 2], 0), ([-1, 40], 0), ([-1, 10**4], 0), ([-1, 10**4], 1), ([4, -1, 5], 1)):
        sums = tf.reduce_sum(tf.reshape(x, shape), axis).numpy()
        np.testing.assert_allclose(sums, float(np.float32(value)) * 10**8 / sums.size, rtol=1e-6)


def test_results_do_not_depend_on_the_number_of_threads():
    x = np.random.default_rng(6).normal(size=300_000).astype(np.float32)
    functions = (tf.reduce_sum, tf.reduce_logsumexp, tf.cumsum, tf.nn.softmax, tf.norm)
    views = [(x, 0), *((x.reshape(-1, width), axis) for width in (3, 500) for axis in (0, 1))]
    threads = _core.pool_size()
    results = []
    try:
        for count in (1, 3):
            _core.set_pool_size(count)
            results.append([f(view, axis=axis).numpy().tobytes() for f in functions for view, axis in views])
    finally:
        _core.set_pool_size(threads)
    assert results[0] == results[1]


@pytest.mark.parametrize("shape", [(1003, 2, 1), (4099, 5, 1), (517, 11, 1), (333, 4, 3), (70, 16, 2), (99, 90, 1)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_short_lanes(shape, dtype):
    x = np.random.default_rng(0).integers(4, 12, shape).astype(dtype) / 8  # with ties
    wide, close = x.astype(float), functools.partial(np.testing.assert_allclose, rtol=2e-5, atol=1e-6)
    close(tf.nn.softmax(x, 1), np.exp(wide) / np.exp(wide).sum(1, keepdims=True))
    close(tf.reduce_logsumexp(x, 1), np.log(np.exp(wide).sum(1)))
    close(tf.math.reduce_variance(x, 1), wide.var(1))
    close(tf.cumsum(x, 1, reverse=True, exclusive=True), wide[:, ::-1].cumsum(1)[:, ::-1] - wide)
    close(tf.math.cumprod(x, 1), wide.cumprod(1))
    close(tf.math.cumulative_logsumexp(x, 1), np.logaddexp.accumulate(wide, 1))
    np.testing.assert_array_equal(tf.argmax(x, 1), x.argmax(1))
    np.testing.assert_array_equal(tf.sort(x, 1), np.sort(x, 1))
    np.testing.assert_array_equal(tf.argsort(x, 1, stable=True), x.argsort(1, kind="stable"))
    rows, labels = x[..., 0], np.arange(len(x)) % shape[1]
    for k in (1, 2):
        np.testing.assert_array_equal(tf.math.top_k(rows, k).indices, (-rows).argsort(1, kind="stable")[:, :k])
    own = rows[np.arange(len(x)), labels]
    np.testing.assert_array_equal(tf.math.in_top_k(labels, np.float32(rows), 2), (rows > own[:, None]).sum(1) < 2)
    losses = np.log(np.exp(wide[..., 0]).sum(1)) - own
    close(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, rows), losses)
    close(tf.nn.softmax_cross_entropy_with_logits(np.eye(shape[1], dtype=dtype)[labels], rows), losses)


@pytest.mark.parametrize("dtype", ["bool", "float32"])
def test_counts_along_an_axis(dtype):
    for values in samples("int32"):
        x = (values % 3).astype(dtype)
        assert_equal(tf.math.count_nonzero(x, 1), np.count_nonzero(x, 1), x)


@pytest.mark.parametrize("width", [2, 3, 4, 7, 8, 9, 17, 31, 32])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_short_and_empty_segments_of_rows(dtype, width):
    rng = np.random.default_rng(0)
    lengths = np.append(rng.choice([0, 1, 2, 3, 4, 5, 16, 17], 2_000), [0, 0, 1])
    ids = np.repeat(np.arange(len(lengths)), lengths)
    x = rng.integers(-9, 9, (len(ids), width)).astype(dtype)
    parts = np.split(x, np.cumsum(lengths)[:-1])
    for name in ("sum", "min", "max", "mean"):
        want = [getattr(part, name)(0) if len(part) else np.zeros(width) for part in parts]
        assert_close(getattr(tf.math, f"segment_{name}")(x, ids), np.array(want).astype(dtype), x, 1e-6)
