"""Every bad call of the op table raises TensorFlow's exception class, and names the function."""

import builtins

import pytest
import tensorflow

import tfcompat as tf
from table import parameters
from table.compare import to_tensors
from table.row import Row


def tensorflow_error_name(case):
    tensors = to_tensors(tensorflow, case.arrays())
    with pytest.raises(Exception) as raised:
        case(tensorflow, *tensors)
    return raised.type.__name__


@pytest.mark.parametrize("case", parameters(Row.error_cases))
def test_bad_arguments(case):
    name = case.group.raises or tensorflow_error_name(case)
    expected = getattr(builtins, name, None) or getattr(tf.errors, name)
    tensors = to_tensors(tf, case.arrays())
    with pytest.raises(expected) as raised:
        case(tf, *tensors)
    assert any(known in str(raised.value) for known in case.row.known_as), f"{case.row.name} not in: {raised.value}"
