"""Calls that each load something on first use, for new processes to make from several threads and across forks."""

import pickle

import numpy as np

import tfcompat as tf


def absolute(x):
    if x < 0:
        x = -x
    return x


def ragged():
    return tf.ragged.constant([[1, 2], [], [3]])


def sparse():
    return tf.SparseTensor([[0, 1]], [2.0], [2, 2])


def jacobian():
    x = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        y = x * x
    return tape.jacobian(y, x)


def traced():
    return tf.function(absolute).get_concrete_function(tf.TensorSpec([]))


# Each is true.
FIRST_USES = [
    lambda: tf.function(absolute)(tf.constant(-2)) == 2,
    lambda: "tf__absolute" in tf.autograph.to_code(absolute),
    lambda: traced().graph.get_operations()[0].name == "x",
    lambda: "Less" in str(traced()),
    lambda: tf.constant(1.5, tf.bfloat16).numpy() == 1.5,
    lambda: tf.signal.rfft(tf.ones([4]))[0] == 4,
    lambda: tf.signal.dct(tf.ones([1]))[0] == 2,
    lambda: tf.linalg.det(np.eye(100)) == 1,
    lambda: tf.norm(tf.eye(2), 2, (0, 1)) == 1,
    lambda: tf.einsum("i,i", [1, 2], [3, 4]) == 11,
    lambda: tf.reduce_sum(ragged() + 1) == 9,
    lambda: tf.concat([ragged(), ragged()], 1)[2].shape == [2],
    lambda: tf.ragged.range([2]).to_sparse().values[1] == 1,
    lambda: tf.sparse.reduce_sum(tf.abs(sparse())) == 2,
    lambda: tf.sparse.to_dense(tf.sparse.transpose(sparse()))[1, 0] == 2,
    lambda: jacobian()[1, 1] == 4,
    lambda: tf.vectorized_map(tf.square, tf.range(3))[2] == 4,
    lambda: tf.numpy_function(np.negative, [1], tf.int32) == -1,
    lambda: tf.raw_ops.AddV2(x=1, y=2) == 3,
    lambda: tf.make_ndarray(tf.make_tensor_proto(5)) == 5,
    lambda: tf.random.set_seed(1) or tf.random.uniform([]) < 1,
    lambda: tf.random.get_global_generator().uniform([]) < 1,
    lambda: pickle.loads(pickle.dumps(tf.nn.relu))(-1) == 0,
    lambda: tf.get_logger().name,
    lambda: tf.test.TestCase.assertAllClose,
]


def use_everything(first=0):
    for use in FIRST_USES[first:] + FIRST_USES[:first]:
        assert use(), use
