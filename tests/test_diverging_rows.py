"""`vectorized_map` of branches and loops whose conditions differ from row to row."""

import numpy as np
import pytest

import tfcompat as tf


def _halve_until_small(x):
    return tf.while_loop(lambda x, _: tf.reduce_sum(x) > 1, lambda x, n: (tf.sqrt(x) / 2, n + 1), (x, 0))


def _switch_on_size(x):
    branches = [lambda: x * x, lambda: tf.ones_like(x), lambda: _halve_until_small(x)[0]]
    return tf.switch_case(tf.cast(x[0], tf.int32) - 2, branches), 0


def _guarded(x):
    whole = tf.cast(x[0], tf.int32)
    never = tf.cond(x[0] < 0, lambda: tf.gather(x, tf.size(tf.where(x > -1)) + 5), lambda: x[1])
    return x * never, tf.cond(whole > 0, lambda: 100 // whole, lambda: -1)


@pytest.mark.parametrize("function", [_halve_until_small, _switch_on_size, _guarded])
@pytest.mark.parametrize("spec", [None, [9, 2], [None, 2]])
def test_rows_that_take_their_own_paths(function, spec):
    rows = tf.reshape(tf.range(0.1, 7.2, 0.4), [9, 2])

    def with_gradient(mapper, rows):
        with tf.GradientTape() as tape:
            tape.watch(rows)
            values, counts = mapper(rows)
        return values, counts, tape.gradient(values, rows)

    def vectorized(rows):
        return with_gradient(lambda rows: tf.vectorized_map(function, rows), rows)

    if spec:
        vectorized = tf.function(vectorized, input_signature=[tf.TensorSpec(spec)])
    wanted = with_gradient(lambda rows: map(tf.stack, zip(*map(function, rows), strict=True)), rows)
    for got, want in zip(vectorized(rows), wanted, strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(got), want, rtol=1e-6)
