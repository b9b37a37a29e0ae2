"""What the op table cannot say about the array and segment functions."""

import numpy as np
import pytest

import tfcompat as tf
from helpers import gradient
from tfcompat._core import Graph


def test_check_numerics_checks_the_gradient():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"gradient for the root.*Inf"):
        gradient(lambda x: tf.sqrt(tf.debugging.check_numerics(x, "the root")), 0.0)


def test_prevent_gradient_raises_its_message():
    with pytest.raises(LookupError, match="stay out"):
        gradient(lambda x: tf.raw_ops.PreventGradient(input=x, message="stay out"), 1.0)


def test_unique_sends_gradient_to_first_appearances():
    assert gradient(lambda x: tf.unique(x).y, [3.0, 3.0, 1.0, 3.0]).numpy().tolist() == [1, 0, 1, 0]


def test_invert_permutation_on_many_threads():
    x = np.arange(2_200_003, dtype=np.int64) * 7 % 2_200_003
    np.testing.assert_array_equal(tf.math.invert_permutation(x).numpy()[x], np.arange(x.size))


def test_large_counts_in_float32_do_not_saturate():
    assert tf.math.bincount(tf.zeros([2**24 + 2], tf.int8), dtype=tf.float32).numpy().tolist() == [2**24 + 2]


@pytest.mark.parametrize("last", [2**50, 2**63 - 1])
def test_huge_ids_raise(last):
    for call in (lambda ids: tf.math.segment_sum([1.0, 2.0], ids), tf.math.bincount):
        with pytest.raises((tf.errors.ResourceExhaustedError, tf.errors.InvalidArgumentError)):
            call(np.array([0, last]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.math.segment_mean(x, [0, 0, 2]),
        lambda x: tf.math.unsorted_segment_max(x, [1, -1, 1], 2),
        lambda x: tf.math.top_k(x, 2).values,
        lambda x: tf.linalg.diag(x, k=1),
        lambda x: tf.linalg.set_diag(x, tf.linalg.diag_part(x, k=(0, 1)) * 2, k=(-1, 0)),
        lambda x: tf.linalg.band_part(x, 0, 1),
        lambda x: tf.linalg.cross(x, x * x),
        lambda x: tf.tensordot(x, x, [0, 1]),
    ],
)
def test_batches_agree_with_single_calls(function):
    batch = tf.constant(np.random.default_rng(0).random((4, 3, 3)))

    def with_gradient(x):
        return function(x), gradient(function, x)

    with Graph() as graph:
        graph.set_outputs(with_gradient(graph.add_input(tf.float64, (3, 3))))
    for got, want in zip(
        graph.vectorize([batch], tf.constant(4, tf.int64)), zip(*map(with_gradient, batch), strict=True), strict=True
    ):
        np.testing.assert_allclose(got, want, atol=1e-12)


@pytest.mark.parametrize("dims", [(5_000,), (None,)])
def test_passed_bytes_outlive_a_graph_run(dims):
    with Graph() as graph:
        doubled = graph.add_input(tf.float32, dims) * 2
        graph.set_outputs([tf.bitcast(doubled, tf.uint8), tf.debugging.check_numerics(doubled + 1, "x") * 3])
    as_bytes, checked = graph.run([tf.ones([5_000])])
    graph.run([tf.zeros([5_000])])
    assert (as_bytes.numpy().view(np.float32) == 2).all()
    assert (checked.numpy() == 9).all()
    with pytest.raises(tf.errors.InvalidArgumentError, match="NaN"):
        graph.run([tf.fill([5_000], np.nan)])
