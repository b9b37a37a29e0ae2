"""Module, against TensorFlow."""

import tfcompat
from agreement import assert_agrees, cases


def tree(tf):
    """Modules that share variables, nest them in containers, and refer back to their parent."""
    root, left, right, leaf = (tf.Module(name) for name in ("root", "left", "right", "leaf"))
    root.z = tf.Variable(1)
    root.children = {"b": left, "a": [right]}
    root.a = (tf.Variable(2, trainable=False), "text", tf.constant(0), [tf.Variable(3)])
    left.weight, left.shared, left.parent = tf.Variable(4), root.z, root
    right.child, right.weight = leaf, tf.Variable(5)
    leaf.weight = tf.Variable(6, trainable=False)
    return root


def values(variables):
    return type(variables).__name__, [int(variable.numpy()) for variable in variables]


def scoped_names(tf):
    class DenseLayer(tf.Module):
        @tf.Module.with_name_scope
        def build(self, name):
            return tf.get_current_name_scope(), tf.Variable(0, name=name).name

    with tf.name_scope("outer"):
        layer = DenseLayer()
    with tf.name_scope("elsewhere"):
        return layer.name, layer.name_scope.name, layer.build("w"), layer.build.__name__


@cases(
    lambda tf: values(tree(tf).variables),
    lambda tf: values(tree(tf).trainable_variables),
    lambda tf: values(tree(tf).non_trainable_variables),
    lambda tf: [module.name for module in tree(tf).submodules],
    lambda tf: (tf.Module().name, tf.Module().variables, tf.Module().submodules),
    lambda tf: [type(name, (tf.Module,), {})().name for name in ("MyHTTPNet2D", "MLP", "_Private", "A_B", "Conv2d")],
    lambda tf: tf.Module("a b"),
    lambda tf: tf.Module("1a"),
    lambda tf: tf.Module(""),
    lambda tf: tf.Module(1),
    lambda tf: scoped_names(tf),
)
def test_module(case):
    assert_agrees(case)


def test_a_long_chain_of_modules():
    head = tfcompat.Module()
    for _ in range(5000):
        rest, head = head, tfcompat.Module()
        head.rest = rest
    assert len(head.submodules) == 5000
