"""Kinds of arguments that the op table has no rows for, against TensorFlow."""

import tfcompat
from agreement import assert_agrees, cases


def assigned_part(tf):
    variable = tf.Variable([[1, 2, 3], [4, 5, 6]])
    tf.strided_slice(variable, [1, 1], [2, 0], end_mask=2, shrink_axis_mask=1, var=variable, name="part").assign([7, 8])
    return variable.read_value()


def in_a_branch_not_taken(tf, fault):
    return tf.function(lambda x: tf.cond(x > 0, fault, lambda: 0))(tf.constant(0))


@cases(
    assigned_part,
    lambda tf: in_a_branch_not_taken(tf, lambda: tf.unravel_index(9, [2, 2])[0]),
    lambda tf: in_a_branch_not_taken(tf, lambda: tf.sparse.split(tf.sparse.from_dense([1, 2]), 3, 0)[0].values[0]),
    lambda tf: tf.function(lambda x: tf.gradients(x * x, x))(tf.ragged.constant([[1.0, 2.0], []]))[0].to_list(),
    lambda tf: tf.math.polyval([2.0], tf.ones(3)),
    lambda tf: tf.saturate_cast(tf.ragged.constant([[300.0, -1.0], []]), tf.uint8).to_list(),
    lambda tf: tf.nn.embedding_lookup(tf.constant([[0.0, 4.0]], tf.float64), [0], max_norm=tf.constant(2.0)),
    lambda tf: [round(tf.constant([0.5, 1.5, -2.6])), round(tf.constant(1.26), 1), round(tf.constant(3))],
    lambda tf: tf.split(tf.range(6), tf.TensorShape([3]).dims[0]),
)
def test_agrees(case):
    assert_agrees(case)


def test_rounding_to_digits_does_not_overflow():
    for value, dtype, digits in (
        (1.25, "float16", 6),
        (2.0**127, "float32", 2),
        (1e308, "float64", 2),
        (150, "int32", -1),
    ):
        assert float(round(tfcompat.constant(value, dtype), digits)) == value
