"""The kernels behind matmul, svd and solve: every path and edge, and their accuracy."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import tfcompat as tf
from helpers import small_integers

LAPACK_DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
FLIPS = list(itertools.product((False, True), repeat=2))


def adjoint(x):
    return np.conj(np.swapaxes(x, -1, -2))


def normal(rng, shape, dtype):
    x = rng.normal(size=shape)
    return (x + 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def assert_exact_products(rng, a_shape, b_shape, dtype):
    a, b = small_integers(rng, a_shape, dtype), small_integers(rng, b_shape, dtype)
    expected = a @ b
    for flip_a, flip_b in FLIPS:
        stored = adjoint(a) if flip_a else a, adjoint(b) if flip_b else b
        product = tf.matmul(*stored, adjoint_a=flip_a, adjoint_b=flip_b).numpy()
        assert product.dtype == dtype
        assert np.array_equal(product, expected), (a_shape, b_shape, flip_a, flip_b)


@pytest.mark.parametrize("dtype", [*LAPACK_DTYPES, np.int32, np.int64])
def test_every_tile_and_edge(dtype):
    rng = np.random.default_rng(0)
    widths = [*range(1, 10), 15, 16, 17, 24, 25, 32, 33, 48, 49, 65]
    for m, k, n in itertools.product([*range(1, 10), 17, 29], [1, 3, 16, 37], widths):
        assert_exact_products(rng, (m, k), (k, n), dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.int32])
@pytest.mark.parametrize(
    "sizes",
    [(50, 300, 401), (2, 70, 2100), (2100, 70, 2), (1, 70_001, 1), (3, 9001, 2), (40, 5000, 33), (410, 397, 403)],
    ids=str,
)
def test_blocks_and_parts(sizes, dtype):
    m, k, n = sizes
    assert_exact_products(np.random.default_rng(0), (m, k), (k, n), dtype)


@pytest.mark.parametrize("sizes", [(3, 2, 4), (9, 20, 1), (11, 7, 19), (130, 150, 140)], ids=str)
@pytest.mark.parametrize(
    "batches", [((5,), ()), ((), (5,)), ((2, 1, 3), (2, 1)), ((3, 1), (3, 4)), ((1, 1), (2,)), ((2,), (2,))], ids=str
)
def test_broadcast_batches(batches, sizes):
    m, k, n = sizes
    assert_exact_products(np.random.default_rng(0), (*batches[0], m, k), (*batches[1], k, n), np.float32)


def test_chunks_that_start_inside_a_broadcast_axis():
    assert_exact_products(np.random.default_rng(0), (101, 1, 7, 3, 3), (13, 1, 3, 3), np.float32)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64])
def test_integers_wrap_around(dtype):
    limits = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(limits.min, limits.max, (2, 21, 21), dtype)
    np.testing.assert_array_equal(tf.matmul(a, b), a @ b, strict=True)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_floats_accumulate_in_float32(dtype):
    assert tf.matmul(np.ones((1, 8192), dtype), np.ones((8192, 1), dtype)).numpy() == 8192


def test_output_type_takes_mixed_signs():
    product = tf.matmul(np.full((1, 3), 255, np.uint8), np.full((3, 1), -128, np.int8), output_type=tf.int32)
    np.testing.assert_array_equal(product, np.int32([[-97920]]), strict=True)
    with pytest.raises(TypeError, match="float32"):
        tf.matmul([[1.0]], [[1.0]], output_type=tf.int32)


@pytest.mark.parametrize("sizes", [(1, 4_000_000, 1), (12, 300_000, 12)], ids=str)
def test_long_sums_stay_accurate(sizes):
    m, k, n = sizes
    rng = np.random.default_rng(0)
    a, b = rng.random((m, k), np.float32), rng.random((k, n), np.float32)
    np.testing.assert_allclose(tf.matmul(a, b), a.astype(np.float64) @ b, rtol=1e-6)


def assert_decomposes(x, full_matrices):
    s, u, v = (part.numpy() for part in tf.linalg.svd(x, full_matrices))
    k, tolerance = s.shape[-1], 60 * np.finfo(x.dtype).eps
    expected = np.linalg.svd(x.astype(np.complex128), compute_uv=False)
    for values in (s, tf.linalg.svd(x, compute_uv=False).numpy()):
        assert np.all(np.abs(values - expected) <= tolerance * expected[..., :1])
    assert np.all(np.diff(s) <= 0)
    assert np.all(np.abs(u[..., :k] * s[..., None, :] @ adjoint(v[..., :k]) - x) <= tolerance * s[..., :1, None])
    for basis, side in zip((u, v), x.shape[-2:], strict=True):
        assert basis.shape[-2:] == (side, side if full_matrices else k)
        assert np.abs(adjoint(basis) @ basis - np.eye(basis.shape[-1])).max() <= tolerance


@pytest.mark.parametrize("dtype", LAPACK_DTYPES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 2), (3, 3), (4, 7), (8, 8), (32, 8), (33, 3), (9, 40)], ids=str)
def test_svd_of_awkward_matrices(shape, dtype):
    rng = np.random.default_rng(0)
    x = normal(rng, (43, *shape), dtype)
    x[1] = 0
    x[2] = 1
    x[3] = np.eye(*shape)
    x[4] *= np.finfo(dtype).max / 100
    x[5] *= np.finfo(dtype).tiny * 1e4
    x[6] *= np.logspace(0, -12, shape[1])
    x[7, :, -1] = x[7, :, 0]
    x[8:20] = small_integers(rng, (12, *shape), dtype) * (rng.random((12, *shape)) < 0.4)
    for full_matrices in (False, True):
        assert_decomposes(x, full_matrices)


@pytest.mark.parametrize("dtype", LAPACK_DTYPES)
@pytest.mark.parametrize("side", [3, 30])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_svd_of_a_matrix_that_is_not_finite_is_nan(value, side, dtype):
    x = normal(np.random.default_rng(0), (3, side, side), dtype)
    x[1, 0, 1] = value
    for part in (*tf.linalg.svd(x), tf.linalg.svd(x, compute_uv=False)):
        assert np.isnan(part.numpy()[1]).all()
        assert np.isfinite(part.numpy()[::2]).all()


def test_full_bases_of_empty_matrices_are_identities():
    _, u, v = tf.linalg.svd(np.zeros((2, 3, 0)), full_matrices=True)
    np.testing.assert_array_equal(u, [np.eye(3)] * 2)
    assert v.shape == (2, 0, 0)


def test_gradient_of_the_polar_factor_where_singular_values_tie():
    x, weights = tf.constant(np.eye(3)), np.arange(9.0).reshape(3, 3)
    with tf.GradientTape() as tape:
        tape.watch(x)
        _, u, v = tf.linalg.svd(x)
        y = tf.matmul(u, v, adjoint_b=True) * weights
    np.testing.assert_allclose(tape.gradient(y, x), (weights - weights.T) / 2, atol=1e-14)


def test_solve_names_the_first_singular_matrix():
    matrices = np.tile(np.eye(2), (5000, 1, 1))
    matrices[[1234, 4321]] = 1
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"1234 .* singular"):
        tf.linalg.solve(matrices, np.ones((5000, 2, 1)))


JACOBIAN_CASES = {
    "matmul": lambda x: tf.matmul(x, x[0], transpose_a=True),
    "singular values": lambda x: tf.linalg.svd(x, compute_uv=False),
    "singular vectors": lambda x: tf.linalg.svd(x, full_matrices=True)[1],
    "solve": lambda x: tf.linalg.solve(x[:, :3], x[:, 1:, :2], adjoint=True),
}


@pytest.mark.parametrize("name", JACOBIAN_CASES)
def test_batched_jacobians_agree_with_a_loop(name):
    x = tf.constant(np.random.default_rng(0).normal(size=(2, 4, 3)))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = JACOBIAN_CASES[name](x)
    np.testing.assert_allclose(tape.jacobian(y, x), tape.jacobian(y, x, experimental_use_pfor=False), atol=1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.complex64, np.complex128])
@pytest.mark.parametrize(("k", "n"), [(1, 1), (2, 3), (3, 1), (7, 4), (8, 2), (33, 1), (5, 17)])
def test_tall_times_tiny(dtype, k, n):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-4, 5, (*shape, 2)) @ [1, 1j * (np.dtype(dtype).kind == "c")] for shape in ((2503, k), (k, n)))
    a, b = (np.real_if_close(each).astype(dtype) for each in (a, b))
    np.testing.assert_array_equal(tf.matmul(a, b), a @ b)
    np.testing.assert_array_equal(tf.matmul(a.T.copy(), b.conj().T.copy(), transpose_a=True, adjoint_b=True), a @ b)
