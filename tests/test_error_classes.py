"""The exception classes, and the messages that the extension builds with them."""

import pickle

import pytest
import tensorflow

import tfcompat as tf
from agreement import assert_agrees
from tfcompat import errors


def test_codes():
    names = [name for name in dir(tensorflow.errors) if name.isupper()]
    assert_agrees(lambda tf: {name: getattr(tf.errors, name) for name in names})


def test_members_survive_pickling():
    def members(tf, name):
        error = pickle.loads(pickle.dumps(getattr(tf.errors, name)("node", None, "text")))
        return type(error).__name__, error.node_def, error.op, error.message, error.error_code, str(error)

    names = [name for name in dir(tensorflow.errors) if name.endswith("Error") and not name.startswith("Op")]
    assert_agrees(lambda tf: [members(tf, name) for name in names])


def test_op_error_takes_a_code_and_payloads():
    error = pickle.loads(pickle.dumps(errors.OpError(None, None, "text", errors.ABORTED, {"key": b"value"})))
    assert (error.error_code, error.experimental_payloads) == (errors.ABORTED, {"key": b"value"})


@pytest.mark.parametrize(
    ("cls", "bases"),
    [
        (errors.CheckpointNotFoundError, (errors.NotFoundError, ValueError)),
        (errors.GraphMismatchError, (errors.InvalidArgumentError, ValueError, TypeError)),
        (errors.IllegalNameError, (errors.InvalidArgumentError, ValueError)),
        (errors.InvalidDataTypeError, (errors.InvalidArgumentError, ValueError, TypeError)),
        (errors.InvalidDeviceError, (errors.InvalidArgumentError, ValueError)),
        (errors.InvalidIndexerError, (errors.InvalidArgumentError, ValueError, IndexError)),
        (errors.InvalidShapeError, (errors.InvalidArgumentError, ValueError)),
        (errors.OpBuilderUsedError, (errors.InvalidArgumentError, RuntimeError)),
        (errors.ShapeMismatchError, (errors.InvalidArgumentError, ValueError)),
    ],
)
def test_either_base_catches(cls, bases):
    error = pickle.loads(pickle.dumps(cls(None, None, "text")))
    assert all(isinstance(error, base) for base in bases)
    assert (str(error), error.error_code) == ("text", bases[0](None, None, "").error_code)


def test_message_names_the_called_function_and_the_op():
    with pytest.raises(errors.InvalidArgumentError, match=r"^reduce_sum: .*\[op Sum\]$"):
        tf.reduce_sum([1], 3)


def test_message_names_the_function_that_a_callback_called():
    with pytest.raises(errors.InvalidArgumentError, match=r"^reshape: "):
        tf.cond(True, lambda: tf.reshape([1], [2]), lambda: 0)


def test_message_of_an_operator_names_the_op_once():
    with pytest.raises(errors.InvalidArgumentError, match=r"^AddV2: ") as raised:
        tf.constant([1, 2]) + tf.constant([1, 2, 3])
    assert "[op" not in raised.value.message
