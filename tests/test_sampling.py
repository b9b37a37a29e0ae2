"""Generators, initializers, and the distributions of samples where TensorFlow's own cannot be compared."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.stats
import tensorflow

import tfcompat as tf
from agreement import assert_agrees, assert_agrees_when_traced, cases


@pytest.fixture(autouse=True)
def no_global_seed():
    yield
    for library in (tf, tensorflow):
        library.random.set_seed(None)


def assert_follows(samples, distribution):
    """By the chi-squared test, on bins of about equal chances."""
    edges = np.unique(distribution.ppf(np.linspace(0, 1, 41)[1:-1]))
    edges = edges[distribution.cdf(edges) < 1]
    expected = np.diff(distribution.cdf(edges), prepend=0, append=1) * len(samples)
    observed = np.bincount(np.searchsorted(edges, samples), minlength=len(expected))
    assert scipy.stats.chisquare(observed, expected).pvalue > 1e-4


@pytest.mark.parametrize(
    ("count", "chance"), [(1, 0.5), (7, 0.9), (19, 0.5), (20, 0.5), (100, 0.11), (1000, 0.7), (1e9, 3e-9), (1e9, 0.3)]
)
def test_binomial_distribution(count, chance):
    samples = tf.random.Generator.from_seed(1).binomial([200_000], np.float64(count), np.float64(chance))
    assert_follows(samples.numpy(), scipy.stats.binom(int(count), chance))


@pytest.mark.parametrize("parameter", [0.1, 1.0, 1.2, 10.0, 1e5])
def test_gamma_and_poisson_distributions(parameter):
    assert_follows(tf.random.stateless_gamma([200_000], [1, 2], parameter).numpy(), scipy.stats.gamma(parameter))
    assert_follows(tf.random.stateless_poisson([200_000], [1, 2], parameter).numpy(), scipy.stats.poisson(parameter))


def test_parameters_out_of_range():
    nan, inf = np.nan, np.inf
    np.testing.assert_array_equal(tf.random.gamma([], [nan, inf, -0.5, -inf]), [nan, inf, nan, nan])
    np.testing.assert_array_equal(tf.random.poisson([], [nan, inf, -inf, 2.0**120]), [nan, inf, 0, 2.0**120])
    counts, chances = [0, 5, 5, -1, nan, inf, 5, 5, 5], [0.5, 0, 1, 0.5, 0.5, 0.5, 1.5, -1, nan]
    drawn = tf.random.Generator.from_seed(1).binomial([9], counts, chances, tf.float32)
    np.testing.assert_array_equal(drawn, [0, 0, 5] + [nan] * 6)


def test_binomial_parameters_broadcast():
    drawn = tf.random.Generator.from_seed(1).binomial([5000, 2, 3], [[10.0], [400.0]], [0.1, 0.5, 0.8])
    np.testing.assert_allclose(np.mean(drawn, 0), [[1, 5, 8], [40, 200, 320]], rtol=0.05)


def test_each_row_of_many_draws_its_class_from_its_own_uniform_numbers():
    logits = np.random.default_rng(0).normal(size=(701, 53))
    sums = np.exp(logits).cumsum(1)
    uniforms = tf.random.stateless_uniform([701, 3], [1, 2], dtype=tf.float64).numpy()
    expected = (sums[:, None] <= (uniforms * sums[:, -1:])[..., None]).sum(2)
    np.testing.assert_array_equal(tf.random.stateless_categorical(logits, 3, [1, 2]), expected)


@pytest.mark.parametrize("op_seed", [None, 2])
@pytest.mark.parametrize("is_traced", [False, True])
def test_streams_advance(op_seed, is_traced):
    def draws(tf):
        def each():
            return [
                tf.random.shuffle(tf.range(10), op_seed),
                tf.random.categorical(tf.zeros([2, 9]), 5, seed=op_seed),
                tf.random.gamma([9], [2.0, 3.0], seed=op_seed) > 2,
                tf.random.poisson([9], [2.0, 30.0], seed=op_seed),
            ]

        tf.random.set_seed(4)
        call = tf.function(each) if is_traced else each
        return [call() for _ in range(3)]

    assert_agrees(draws)


def test_an_op_seed_that_recurs_does_not_repeat_its_draw():
    tf.random.set_seed(1)
    draws = [tf.random.uniform([], dtype=tf.float64).numpy() for _ in range(300_000)]
    assert len(set(draws)) == len(draws)


def test_a_recurring_op_seed_goes_on_with_its_stream():
    def draws(tf):
        tf.random.set_seed(1)
        return tf.random.uniform([2]), tf.random.uniform([2], seed=577090037)  # The first op seed after seed 1.

    assert_agrees(draws)


@pytest.mark.parametrize("seed", [0, 1234, -1, 2**70 + 3, [1, 2], [2**64 - 1, -2, 3, 4], np.int64(3)])
def test_generator_draws(seed):
    def draws(tf):
        generator = tf.random.Generator.from_seed(seed)
        results = [generator.uniform([9]), generator.normal([9]) > 0, generator.truncated_normal([9], 1.0, 2.0) > 0]
        results += [generator.normal([2], tf.constant([0.0, 99.0])) > 9, generator.uniform([3], 1, 2, tf.float64)]
        results += [generator.uniform([5], -3, 9, tf.int64), generator.uniform([2], None, None, tf.int32)]
        results += [generator.uniform_full_int([3]), generator.skip(5), generator.make_seeds(2), generator.key]
        generator.binomial([5], 3.0, 0.5)
        results += [child.uniform([2]) for child in generator.split(2)]
        results += [tf.random.Generator(generator).uniform([2]), generator.state + 0, generator.algorithm]
        generator.reset_from_seed(seed)
        results += [tf.function(lambda: [generator.uniform([2]), generator.state + 0, generator.uniform([2])])()]
        generator.reset_from_key_counter(5, [1, 2])
        results += [generator.uniform([2])]
        generator.reset([7, 8, 9])
        return results, generator.uniform([2])

    assert_agrees(draws)


def test_a_traced_generator_advances_in_loops_and_between_calls():
    generator, eager = tf.random.Generator.from_seed(1), tf.random.Generator.from_seed(1)
    draw = tf.function(lambda: (generator.state + 0, tf.map_fn(lambda _: generator.normal([2]), tf.zeros([3]))))
    for _ in range(2):
        state, drawn = draw()
        np.testing.assert_array_equal(state, eager.state)
        np.testing.assert_array_equal(drawn, [eager.normal([2]) for _ in range(3)])


def test_threads_never_share_a_generators_numbers():
    generator = tf.random.Generator.from_seed(1)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: generator.normal([20_000]).numpy()[:4].tobytes(), range(200)))) == 200


def test_the_global_generator():
    tf.random.set_global_generator(None)
    draw = tf.function(lambda: tf.random.get_global_generator().uniform_full_int([]))
    assert draw() != draw()
    tf.random.set_global_generator(replacement := tf.random.Generator.from_seed(1))
    assert tf.random.experimental.get_global_generator() is replacement


def test_threefry_is_refused():
    with pytest.raises(tf.errors.UnimplementedError):
        tf.random.Generator.from_seed(1, "threefry")


@cases(
    lambda tf: [tf.random.create_rng_state(seed, "threefry") for seed in (-5, [1], [[1, 2, 3]], tf.constant([3]))],
    lambda tf: tf.random.create_rng_state(1, "other"),
    lambda tf: tf.random.create_rng_state(1, None),
    lambda tf: [(each.name, each.value) for each in tf.random.Algorithm],
    lambda tf: tf.random.Generator(),
    lambda tf: tf.random.Generator.from_state([1, 2], "philox"),
    lambda tf: tf.random.Generator.from_state(np.array([1, 2, 3]), tf.random.Algorithm.PHILOX).uniform([2]),
    lambda tf: tf.random.Generator.from_key_counter(5, [1], "philox"),
    lambda tf: tf.random.Generator.from_seed(1).uniform([2], dtype=tf.int32),
    lambda tf: tf.random.Generator.from_seed(1).binomial([2], [1.0, 2.0, 3.0], 0.5),
    lambda tf: [tf.zeros_initializer()([2]), tf.ones_initializer()([2], tf.bool), tf.ones_initializer().get_config()],
    lambda tf: tf.zeros_initializer()([4], partition_shape=[1], partition_offset=[1]),
    lambda tf: tf.zeros_initializer()([2], other=1),
    lambda tf: tf.zeros_initializer()([2], tf.string),
    lambda tf: [tf.constant_initializer(2)([2]), tf.constant_initializer([1, 2, 3, 4])([2, 2], tf.float32)],
    lambda tf: tf.constant_initializer([1, 2, 3])([2, 2]),
    lambda tf: tf.constant_initializer(tf.ones([2])),
    lambda tf: tf.constant_initializer(2)([2], partition_shape=[1]),
    lambda tf: tf.constant_initializer.from_config(tf.constant_initializer(1.5).get_config())([1]),
    lambda tf: [tf.random_uniform_initializer(seed=seed)([3]) for seed in (0, 3, 3)],
    lambda tf: tf.random_uniform_initializer(0, 5, 1)([9], tf.int32),
    lambda tf: tf.random_uniform_initializer()([2], tf.bool),
    lambda tf: (tf.random.set_seed(1), tf.random_uniform_initializer()([3]), tf.random_normal_initializer()([9]) > 0),
    lambda tf: [tf.random_normal_initializer(1.0, 2.0, 3)([19]) > 2, tf.random_normal_initializer().get_config()],
    lambda tf: tf.random_normal_initializer()([2], tf.int32),
)
def test_states_and_initializers(case):
    assert_agrees(case)


@cases(
    lambda tf, x: tf.random.experimental.stateless_shuffle(x.any_size, [1, 2]),
    lambda tf, x: tf.random.stateless_categorical(x.matrix, x.two, [1, x.two]),
    lambda tf, x: tf.random.stateless_categorical(x.any_rank[None], 3, [1, 2]),
    lambda tf, x: tf.random.stateless_poisson([x.two, 3], [1, 2], x.any_size),
    lambda tf, x: tf.random.stateless_gamma([4, 2], [1, 2], x.any_rank, x.any_rank) > 1,
    lambda tf, x: tf.random.poisson([x.two, 4], x.any_size) < 99,
    lambda tf, x: tf.random.gamma([2], x.any_rank) > 0,
    lambda tf, x: tf.random.split(tf.random.fold_in([1, 2], x.two), x.two),
)
def test_unknown_shapes(case):
    assert_agrees_when_traced(case)
