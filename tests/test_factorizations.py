"""What the table cannot say about factorisations, einsum and transforms."""

import string

import numpy as np
import pytest

import tfcompat as tf
from helpers import assert_near
from tfcompat import _core

FUNCTIONS = ("cholesky", "inv", "slogdet", "lu", "qr", "eigh", "eig", "sqrtm", "expm", "pinv")


def results(name, matrix):
    return [each.numpy() for each in tf.nest.flatten(getattr(tf.linalg, name)(matrix))]


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("side", [3, 50])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 3e38])
def test_extreme_elements_stay_in_their_matrix(name, side, bad, capfd):
    batch = np.random.default_rng(0).random((2, side, side), np.float32) + side * np.eye(side, dtype=np.float32)
    expected = results(name, batch)
    batch[0, 1:, :2] = bad
    try:
        for got, want in zip(results(name, batch), expected, strict=True):
            np.testing.assert_array_equal(got[1], want[1])
    except tf.errors.InvalidArgumentError as error:
        assert "matrix 0 of the batch" in str(error) and name in ("eigh", "eig", "inv", "lu")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["cholesky", "inv", "lu", "qr"])
def test_panels_do_not_depend_on_threads(name):
    matrix = np.random.default_rng(0).random((333, 333), np.float32) + 333 * np.eye(333, dtype=np.float32)
    original = _core.pool_size()
    try:
        _core.set_pool_size(1)
        expected = results(name, matrix)
        _core.set_pool_size(3)
        np.testing.assert_equal(results(name, matrix), expected)
    finally:
        _core.set_pool_size(original)


def test_perturbed_tridiagonal_solution_is_a_null_vector():
    x = tf.linalg.tridiagonal_solve([[1.0, 1.0], [1.0, 1.0]], [1.0, 0.0], "matrix", perturb_singular=True).numpy()
    np.testing.assert_allclose(x / x[0], [1, -1], rtol=1e-5)


def test_jacobian_of_a_composition():
    x = tf.constant(np.random.default_rng(0).random((3, 3)))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        factor = tf.linalg.cholesky(tf.einsum("ij,kj", x, x))
        y = tf.signal.dct(tf.linalg.qr(factor).r * tf.linalg.det(x)) + tf.linalg.eigvalsh(x)
    np.testing.assert_allclose(tape.jacobian(y, x), tape.jacobian(y, x, experimental_use_pfor=False), atol=1e-10)


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("known", ["all", "ranks", "nothing"])
def test_random_einsum(seed, known):
    rng = np.random.default_rng(seed)
    sizes = dict(zip(string.ascii_lowercase, rng.integers(1, 4, 5), strict=False))
    terms = ["".join(rng.choice(list(sizes), rng.integers(4))) for _ in range(rng.integers(1, 5))]
    output = "".join(each for each in rng.permutation(sorted(set("".join(terms)))) if rng.random() < 0.6)
    batches = [[(), (1,), (3,), (2, 1), (2, 3)][rng.integers(5)] for _ in terms]
    arrays = [rng.random((*batch, *map(sizes.get, term))) for batch, term in zip(batches, terms, strict=True)]
    equation = ",".join(f"...{term}" for term in terms) + f"->{output[:1]}...{output[1:]}"
    shapes = [{"all": each.shape, "ranks": [None] * each.ndim, "nothing": None}[known] for each in arrays]
    traced = tf.function(lambda *x: tf.einsum(equation, *x), [tf.TensorSpec(shape, tf.float64) for shape in shapes])
    assert_near(traced(*arrays), np.einsum(equation, *arrays))
