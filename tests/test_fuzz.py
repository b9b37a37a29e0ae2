"""A short run of the fuzzer, and the faults that long runs have found."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tfcompat as tf

HUGE = 2**40


def test_a_short_seeded_run():
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    command = [sys.executable, "-m", "fuzz", "--calls", "10000"]
    run = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.endswith(": 0 faults\n")


def test_a_malformed_equation_is_refused_without_backtracking():
    with pytest.raises(ValueError, match="not an equation"):
        tf.einsum("ij," * 60 + "#", *[tf.ones([2, 2])] * 61)


def test_an_empty_tensor_is_not_taken_apart_row_by_row():
    assert tf.stack(tf.zeros([HUGE, 0])).shape == (HUGE, 0)
    for function in (tf.shape_n, tf.identity_n, tf.add_n, iter):
        with pytest.raises(TypeError, match="too many"):
            function(tf.zeros([HUGE, 0]))


def test_too_many_partitions_are_refused_at_once():
    with pytest.raises(ValueError, match="num_partitions"):
        tf.dynamic_partition(tf.ragged.constant([[1]]), [0], HUGE)


def test_a_traced_sparse_tensor_of_impossible_rank_is_refused_at_once():
    function = tf.function(lambda shape: tf.SparseTensor(tf.zeros([0, HUGE], tf.int64), [], shape))
    with pytest.raises(ValueError, match="ranks are limited"):
        function.get_concrete_function(tf.TensorSpec([None], tf.int64))


def test_any_number_of_empty_coordinates():
    inputs = {"sparse_indices": tf.zeros([HUGE, 0], tf.int32), "output_shape": [], "sparse_values": 3}
    assert tf.raw_ops.SparseToDense(**inputs, default_value=0, validate_indices=False).numpy() == 3
    with pytest.raises(tf.errors.InvalidArgumentError, match="repeated"):
        tf.raw_ops.SparseToDense(**inputs, default_value=0)


def gradient(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tf.convert_to_tensor(tape.gradient(y, x))


@pytest.mark.parametrize(
    ("function", "shape", "dtype"),
    [
        (lambda x: tf.gather(x, [1]), (HUGE, 0), tf.float32),
        (tf.signal.irfft, (2, 1), tf.complex64),
        (lambda x: tf.linalg.tridiagonal_solve(x, tf.ones([0, 4, 1])), (0, 3, 4), tf.float32),
    ],
)
def test_gradients_through_empty_results_have_the_shape_of_the_source(function, shape, dtype):
    assert gradient(function, tf.ones(shape, dtype)).shape == shape


@pytest.mark.parametrize("radius", [40, 5000])
def test_a_wide_response_normalization_does_not_grow_the_graph(radius):
    x = np.random.default_rng(0).random((2, 1, 3, 100))
    function = tf.function(lambda x: tf.nn.local_response_normalization(x, radius))
    concrete = function.get_concrete_function(tf.TensorSpec([None] * 4, tf.float64))
    is_near = abs(np.arange(100) - np.arange(100)[:, None]) <= radius
    np.testing.assert_allclose(concrete(tf.constant(x)), x / np.sqrt(1 + x**2 @ is_near))
    assert len(concrete.graph.get_operations()) < 80
