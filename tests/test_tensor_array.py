"""The eager TensorArray, against TensorFlow."""

import numpy as np
import pytest

import tfcompat
from agreement import assert_agrees, cases


def empty(tf, size=2, **options):
    return tf.TensorArray(tf.float32, size, **options)


def written(tf, **options):
    return empty(tf, **options).write(0, [1.0, 2.0])


def read_twice(array):
    return array.read(0), array.read(0)


def gradient(tf):
    x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    with tf.GradientTape() as tape:
        tape.watch(x)
        rows = empty(tf).unstack(x)
        array = empty(tf, 3).write(0, rows.read(0) * rows.read(1)).scatter([2, 1], x * x)
        pieces = empty(tf).split(array.concat(), [3, 3])
        result = tf.reduce_sum(array.stack() ** 2) + tf.reduce_sum(pieces.gather([1, 1]))
    return tape.gradient(result, x)


@cases(
    lambda tf: (
        empty(tf).flow,
        empty(tf).handle,
        empty(tf).dynamic_size,
        empty(tf).dtype,
        empty(tf, tf.constant(3)).size(),
    ),
    lambda tf: (empty(tf).element_shape, written(tf).element_shape, written(tf, infer_shape=False).element_shape),
    lambda tf: empty(tf, None),
    lambda tf: empty(tf, flow=tf.constant(1.0), handle=tf.constant(1.0)),
    lambda tf: empty(tf).read(0),
    lambda tf: empty(tf).stack(),
    lambda tf: empty(tf, 0).stack(),
    lambda tf: empty(tf, 0, element_shape=[2]).stack(),
    lambda tf: empty(tf, 0, element_shape=[None]).stack(),
    lambda tf: empty(tf, element_shape=[1]).stack(),
    lambda tf: tf.TensorArray(tf.string, 2).write(1, "a").stack(),
    lambda tf: written(tf).identity().stack(),
    lambda tf: written(tf).read(tf.constant(1)),
    lambda tf: written(tf).read(2),
    lambda tf: written(tf).read(-1),
    lambda tf: written(tf).write(-1, [1.0, 2.0]),
    lambda tf: written(tf).write(2, [1.0, 2.0]),
    lambda tf: written(tf).write(0.0, [1.0, 2.0]),
    lambda tf: written(tf).write(0, [3, 4]).write(1, np.ones(2)).stack(),
    lambda tf: written(tf).write(1, [1.0]),
    lambda tf: written(tf).write(1, tf.constant([1, 2])),
    lambda tf: written(tf, infer_shape=False).write(1, [1.0]).concat(),
    lambda tf: written(tf, infer_shape=False).write(1, [1.0]).stack(),
    lambda tf: written(tf, infer_shape=False, element_shape=[2]).write(1, [1.0]),
    lambda tf: written(tf, dynamic_size=True).write(3, [3.0, 4.0]).stack(),
    lambda tf: written(tf, dynamic_size=True).read(4),
    lambda tf: read_twice(written(tf)),
    lambda tf: read_twice(written(tf, clear_after_read=False)),
    lambda tf: written(tf).gather([1, 0, -2]),
    lambda tf: written(tf).gather([5]),
    lambda tf: empty(tf, 1).write(0, [1.0]).concat(),
    lambda tf: empty(tf).unstack([1.0, 2.0]).concat(),
    lambda tf: empty(tf).unstack([1.0, 2.0, 3.0]),
    lambda tf: empty(tf, dynamic_size=True).unstack([1, 2, 3]).stack(),
    lambda tf: empty(tf).unstack([1.0]).size(),
    lambda tf: empty(tf).unstack(1.0),
    lambda tf: empty(tf, 3).scatter([2, 0], [1.0, 2.0]).stack(),
    lambda tf: empty(tf).scatter([3], [1.0]),
    lambda tf: empty(tf).split([1.0, 2.0, 3.0], [1, 2]).read(1),
    lambda tf: empty(tf).split([1.0, 2.0, 3.0], [1, 1]),
    lambda tf: empty(tf).split([1.0, 2.0, 3.0], [1, 1, 1]),
    lambda tf: empty(tf, dynamic_size=True).split([1.0, 2.0, 3.0], [1, 1, 1]).size(),
    lambda tf: empty(tf).split([1.0, 2.0], [[1, 1]]),
    lambda tf: empty(tf).split(1.0, [1, 1]),
    lambda tf: empty(tf).grad("source"),
    lambda tf: gradient(tf),
)
def test_tensor_array(case):
    assert_agrees(case)


def test_writes_happen_in_place_until_closed():
    array = empty(tfcompat)
    array.write(0, 1.0)
    assert array.read(0) == 1.0
    array.write(0, 2.0)
    assert array.read(0) == 2.0
    array.close()
    assert array.size() == 0


def test_stack_keeps_an_element_that_was_read():
    array = written(tfcompat)
    array.read(0)
    assert array.stack().numpy().tolist() == [[1, 2], [0, 0]]


def test_no_rows_have_the_element_shape():
    assert written(tfcompat).gather([]).shape == (0, 2)
    assert empty(tfcompat, 0, element_shape=[None, 3]).concat().shape == (0, 3)


def test_scatter_needs_a_row_for_each_index():
    with pytest.raises(tfcompat.errors.InvalidArgumentError, match="2 indices for 1 rows"):
        empty(tfcompat).scatter([1, 0], [1.0])


def test_a_scatter_that_fails_writes_nothing():
    array = empty(tfcompat, element_shape=[])
    with pytest.raises(tfcompat.errors.OutOfRangeError):
        array.scatter([0, 5], [1.0, 2.0])
    assert array.stack().numpy().tolist() == [0, 0]
