"""raw_ops and the registry's signatures, against TensorFlow's."""

import inspect

import pytest
import tensorflow

import tfcompat
from agreement import assert_agrees, cases
from tfcompat._op_schemas import find_schema


def defaults(function):
    def comparable(default):
        if isinstance(default, bytes):
            return default.decode()
        return list(default) if isinstance(default, tuple) else getattr(default, "as_datatype_enum", default)

    return {name: comparable(each.default) for name, each in inspect.signature(function).parameters.items()}


@pytest.mark.parametrize("name", dir(tfcompat.raw_ops))
def test_signature(name):
    ours, theirs = defaults(getattr(tfcompat.raw_ops, name)), defaults(getattr(tensorflow.raw_ops, name))
    assert inspect.Parameter.empty not in [ours.pop(key) for key in ours.keys() - theirs.keys()]
    assert ours == {key: pytest.approx(value) if isinstance(value, float) else value for key, value in theirs.items()}


@pytest.mark.parametrize("name", dir(tfcompat.raw_ops))
def test_attributes_and_outputs_have_the_names_of_the_op_definition(name):
    from tensorflow.python.framework import op_def_registry

    definition, schema = op_def_registry.get(name), find_schema(name)
    assert {attribute.name for attribute in definition.attr} <= schema._known_keys
    if len(definition.output_arg) > 1:
        assert list(schema.outputs) == [output.name for output in definition.output_arg]


def test_internal_ops_are_hidden():
    assert not hasattr(tfcompat.raw_ops, "SumToShape")
    assert "Sum" in dir(tfcompat.raw_ops)


@cases(
    lambda tf: tf.raw_ops.AddV2(x=1, y=2, name="sum"),
    lambda tf: tf.raw_ops.AddV2(1, 2),
    lambda tf: tf.raw_ops.AddV2(x=1),
    lambda tf: tf.raw_ops.AddV2(x=None, y=1),
    lambda tf: tf.raw_ops.Sum(input=[[1, 2]], axis=1, keep_dims=None),
    lambda tf: tf.raw_ops.Sum(input=[[1, 2]], axis=1, keep_dims=True),
    lambda tf: tf.raw_ops.Sum(input=[1], axis=None),
    lambda tf: tf.raw_ops.Cast(x=1.5, DstT=tf.int32),
    lambda tf: tf.raw_ops.Cast(x=1, DstT=None),
    lambda tf: tf.raw_ops.Unpack(value=[1], num=1),
    lambda tf: tf.raw_ops.Pack(values=[1, 2]),
    lambda tf: tf.raw_ops.Svd(input=[[2.0]]).s,
    lambda tf: tf.raw_ops.Any(input=[True], axis=0),
    lambda tf: tf.raw_ops.Softmax(logits=[[0.0, 0.0]]),
    lambda tf: tf.raw_ops.Real(input=1j, Tout=tf.float64),
    lambda tf: tf.raw_ops.NoOp(),
    lambda tf: tf.raw_ops.NoSuchOp,
)
def test_calls(case):
    assert_agrees(case)


def test_a_result_of_another_dtype_than_was_asked_for_is_refused():
    with pytest.raises(tfcompat.errors.InvalidArgumentError, match="Tout"):
        tfcompat.raw_ops.Real(input=1j)
