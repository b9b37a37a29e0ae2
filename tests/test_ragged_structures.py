"""Ragged tensors in `map_fn`, as sources of gradients, in `for` loops and under dropout."""

import numpy as np
import pytest
import tensorflow

import test_ragged
import tfcompat
from test_ragged import assert_same, inputs, lines


@pytest.mark.parametrize(
    "expression",
    lines("""
        tf.map_fn(lambda x: x * 2, r); tf.map_fn(tf.reduce_sum, q, fn_output_signature=tf.float32); tf.map_fn(abs, w)
        tf.map_fn(abs, q); tf.map_fn(abs, u); tf.map_fn(abs, r[:0]); tf.map_fn(lambda x: (x[0] + x[1], x[1]), (r, r))
        tf.map_fn(tf.range, k, fn_output_signature=tf.RaggedTensorSpec([None], tf.int32))
    """),
)
def test_map_fn(expression):
    test_ragged.test_results(expression)


def test_ragged_sources_and_output_gradients():
    def gradients(tf):
        x, unused = inputs(tf)["q"], inputs(tf)["r"]
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x * x
        return tape.gradient(y, [x, unused], x + 1)

    assert_same(gradients(tfcompat), gradients(tensorflow))


def test_for_loop_over_unknown_rows():
    @tfcompat.function(input_signature=[tfcompat.RaggedTensorSpec([None, None])])
    def total(x):
        result = 0.0
        for row in x:
            result += tfcompat.reduce_prod(row)
        return result

    assert float(total(inputs(tfcompat)["r"])) == 2 + 1 - 60


def test_dropout():
    x = tfcompat.RaggedTensor.from_row_lengths(np.ones(100), [30, 70])
    for y in (tfcompat.nn.dropout(x, 0.5), tfcompat.nn.experimental.stateless_dropout(x, 0.5, [1, 2])):
        assert [set(row) for row in y.to_list()] == [{0, 2}] * 2


@pytest.mark.parametrize("run", [lambda function: function, tfcompat.function])
def test_broadcasting_shapes(run):
    tf = tfcompat
    x = tf.ragged.constant([[1, 2], [], [3]])

    def ones(other):
        return run(lambda x: tf.ones(tf.broadcast_dynamic_shape(other, tf.shape(x)), tf.int32))(x).to_list()

    assert ones([3, 1]) == ones(tf.constant([1])) == [[1, 1], [], [1]]
    assert ones([2, 1, 1]) == [[[1, 1], [], [1]]] * 2
    assert tf.broadcast_dynamic_shape(tf.shape(x), tf.shape(x)).static_lengths() == [3, (2, 0, 1)]
    with pytest.raises(tf.errors.InvalidArgumentError):
        ones([3, 2])
