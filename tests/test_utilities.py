"""The names that compute nothing: `compat`, `test`, protos and registered conversions."""

import pathlib

import numpy as np
import pytest
import tensorflow

import tfcompat
from agreement import assert_agrees, cases


@cases(
    lambda tf: [tf.compat.as_bytes(each) for each in ("é", b"a", bytearray(b"b"))],
    lambda tf: [tf.compat.as_text("é".encode("latin-1"), "latin-1"), tf.compat.as_str("a"), tf.compat.as_str_any(1)],
    lambda tf: tf.compat.as_bytes(1),
    lambda tf: tf.compat.as_text(None),
    lambda tf: [tf.compat.path_to_str(each) for each in (pathlib.Path("a/b"), b"c")],
    lambda tf: [tf.compat.dimension_at_index(tf.TensorShape(each), 1).value for each in (None, [2, 3], [2, None])],
    lambda tf: [tf.compat.dimension_value(each) for each in (None, 2, tf.TensorShape([3]).dims[0])],
    lambda tf: [tf.compat.integral_types, tf.compat.real_types, tf.compat.complex_types],
    lambda tf: [
        (each, each.size, each.as_datatype_enum, each.as_numpy_dtype, each.is_integer, each.is_quantized)
        for each in map(tf.as_dtype, ("qint8", "qint16", "qint32", "quint8", "quint16"))
    ],
    lambda tf: isinstance(tf.function(lambda: 1).get_concrete_function(), tf.types.experimental.ConcreteFunction),
    lambda tf: tf.get_logger().name,
    lambda tf: tf.make_tensor_proto([1, 2, 3], shape=[2]),
    lambda tf: tf.make_tensor_proto([1, 2], shape=[2, 1], verify_shape=True),
    lambda tf: tf.make_tensor_proto([1, 2], shape=[4], allow_broadcast=True),
)
def test_agrees(case):
    assert_agrees(case)


def test_tensors_cannot_be_quantized():
    with pytest.raises(TypeError, match="qint8"):
        tfcompat.constant(1, tfcompat.dtypes.qint8)


@pytest.mark.parametrize(
    "arguments",
    [
        (1.5,),
        ([[1, 2]],),
        ([1, 2], "float64", [2, 2]),
        (["a", "b"],),
        ([True, False],),
        ([1j, 2],),
        (np.float16(3),),
        ([],),
    ],
)
def test_tensor_protos(arguments):
    ours, theirs = tfcompat.make_tensor_proto(*arguments), tensorflow.make_tensor_proto(*arguments)
    for field in ours.FIELDS.keys() - {"tensor_shape"}:
        assert getattr(ours, field) == getattr(theirs, field)
    for proto in (ours, theirs):
        np.testing.assert_array_equal(tfcompat.make_ndarray(proto), tensorflow.make_ndarray(theirs), strict=True)


def test_registered_conversions():
    def program(tf):
        class Base:
            value = 2

        class Derived(Base):
            value = 3

        def convert(value, dtype=None, name=None, as_ref=False):
            return tf.constant(value.value, dtype)

        tf.register_tensor_conversion_function(Base, convert)
        tf.register_tensor_conversion_function(Derived, lambda *_, **__: NotImplemented, 1)
        first = tf.constant(1.5) * Derived(), tf.convert_to_tensor(Base()), tf.function(lambda: tf.square(Base()))()
        tf.register_tensor_conversion_function(Derived, lambda *_, **__: tf.constant(7), 2)
        return first, tf.convert_to_tensor(Derived())

    assert_agrees(program)


@cases(
    lambda tf: (lambda x, y: x * y, [tf.constant([1 + 2j, 3j]), tf.constant(2 + 1j)]),
    lambda tf: (lambda x, unused: tf.gather(tf.sin(x), [2, 2]), [np.arange(6.0).reshape(3, 2), np.ones(1)]),
    lambda tf: (lambda x: x * tf.stop_gradient(x), [np.float32([1, 2])]),
)
def test_compute_gradient(case):
    ours, theirs = (tf.nest.flatten(tf.test.compute_gradient(*case(tf))) for tf in (tfcompat, tensorflow))
    for got, expected in zip(ours, theirs, strict=True):
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(got, expected, atol=1e-6)


ASSERTIONS = {
    "AllEqual": [([1, 2], [1, 2]), ([1, 2], [1, 3]), ([1], [[1]]), ([np.nan], [np.nan]), ([b"a"], ["a"]), ("a", "b")],
    "NotAllEqual": [([1, 2], [1, 2]), ([1, 2], [1, 3])],
    "AllClose": [
        *((1.0, 1 + 1e-7), (1.0, 1.001), (1.0, 1.001, 0.01), ([1, 1], 1), ([np.inf], [np.inf]), (np.nan, 1.0)),
        *(({"a": [1.0]}, {"a": [1]}), ({"a": 1}, {"b": 1}), ([[1], [2, 3]], [[1], [2, 3]]), ([{"a": 1}], [{"a": 2}])),
    ],
    "NotAllClose": [(1.0, 1.0), (1.0, 2.0)],
    "AllCloseAccordingToType": [(np.float16(1), 1.0005), (np.float32(1), 1.0005)],
    "Near": [(1, 1.5, 0.5), (1, 1.5, 0.4)],
    "ArrayNear": [([1, 2], [1, 2.1], 0.2), ([1, 2], [1, 3], 0.2)],
    "NDArrayNear": [(np.ones(4), np.zeros(4), 2.1), (np.ones(4), np.zeros(4), 1.9)],
    **{name: [([1, 2], 1), ([1, 2], 2), ([1, 2], 0), ([1, 2], 3)] for name in ("AllGreater", "AllLessEqual")},
    **{name: [([1, 2], 1), ([1, 2], 2), ([1, 2], 3)] for name in ("AllGreaterEqual", "AllLess")},
    "AllInRange": [(np.array([1, 2]), 1, 2), (np.array([1, 2]), 1, 2, True), (np.array([1, 2]), 1, 2, False, True)],
    "AllInSet": [([1, 2], {1, 2, 3}), ([1, 2], {1})],
    "DTypeEqual": [(np.ones(1), np.float64), (np.ones(1), np.float32)],
    "ShapeEqual": [(np.ones(2), np.zeros(2)), (np.ones(2), np.ones(3))],
    "Len": [([1], 1), ([1], 2)],
    "SameElements": [([1, 1, 2], [2, 1]), ([1], [1, 2])],
}


@pytest.mark.parametrize("name, arguments", [(name, each) for name, rows in ASSERTIONS.items() for each in rows])
def test_assertions(name, arguments):
    assert_agrees(lambda tf: getattr(tf.test.TestCase(), f"assert{name}")(*arguments))


def test_a_test_case_on_tensors():
    def program(tf):
        case = tf.test.TestCase()
        case.setUp()
        case.assertAllClose({"a": tf.Variable([1.0])}, {"a": tf.constant([1.0], tf.bfloat16)})
        case.assertAllEqual(tf.constant(["é"]), ["é"])
        with case.assertRaisesIncompatibleShapesError():
            tf.ones([2]) + tf.ones([3])
        return case.evaluate([tf.random.uniform([], maxval=1000, dtype=tf.int32), None]), np.random.rand()

    assert_agrees(program)


def test_variable_creators():
    def program(tf):
        seen = []

        def creator(label):
            def create(next_creator, **arguments):
                seen.append((label, sorted(arguments), arguments["name"]))
                return next_creator(**arguments | {"name": label, "trainable": False})

            return create

        with tf.variable_creator_scope(creator("outer")), tf.variable_creator_scope(creator("inner")):
            made = tf.Variable(1.0, name="given")
            with tf.variable_creator_scope(lambda next_creator, **arguments: "anything"):
                other = tf.Variable(2.0)
        return seen, made.name, made.trainable, isinstance(made, tf.Variable), other, tf.Variable(1.0).trainable

    assert_agrees(program)


def test_device_settings():
    config = tfcompat.config
    cpus = config.get_visible_devices()
    assert cpus == tensorflow.config.get_visible_devices("CPU") and config.get_soft_device_placement()
    config.set_visible_devices([], "GPU")
    assert config.get_visible_devices() == cpus
    config.set_visible_devices([])
    assert config.get_visible_devices() == []
    config.set_visible_devices(cpus[0], "CPU")
    assert config.get_visible_devices("CPU") == cpus
    with pytest.raises(ValueError, match="CPU:0"):
        config.set_visible_devices(cpus, "GPU")
