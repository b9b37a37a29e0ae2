"""What is known of values and shapes before a graph runs."""

import tfcompat as tf


def test_static_values():
    assert [tf.get_static_value(each) for each in (3, tf.constant(2), tf.Variable(1), None)] == [3, 2, None, None]
    seen = []

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def look(x):
        shape = tf.shape(x)
        seen.extend([tf.get_static_value(each) for each in (x, shape, shape[1] * 2)])
        seen.extend(tf.get_static_value(shape, partial=True))

    look.get_concrete_function()
    assert seen == [None, None, 6, None, 3]


def test_broadcast_static_shape():
    shapes = tf.TensorShape([5, None, 1, None, 0]), tf.TensorShape([3, None, 1, 1])
    assert tf.broadcast_static_shape(*shapes).as_list() == [5, 3, None, None, 0]
    assert tf.broadcast_static_shape(shapes[0], tf.TensorShape(None)).rank is None
