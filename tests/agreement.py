"""Runs a function of `tf` on both libraries, and checks that it has the same outcome."""

from collections.abc import Mapping

import numpy as np
import pytest
import tensorflow

import tfcompat


def plain(tf, value):
    """The value with the library's own objects replaced by ones that compare exactly, types included."""
    if isinstance(value, tf.Tensor):
        return "tensor", value.dtype.name, tuple(value.shape), np.asarray(value.numpy()).tolist()
    if isinstance(value, (tf.DType, tf.TensorShape)):
        return repr(value)
    if isinstance(value, Mapping):
        return type(value).__name__, [(key, plain(tf, item)) for key, item in value.items()]
    if isinstance(value, (list, tuple)):
        return type(value).__name__, [plain(tf, item) for item in value]
    return type(value).__name__, value


def assert_agrees(function):
    try:
        expected = function(tensorflow)
    except Exception as error:
        with pytest.raises(getattr(tfcompat.errors, type(error).__name__, type(error))):
            function(tfcompat)
    else:
        assert plain(tfcompat, function(tfcompat)) == plain(tensorflow, expected)


def cases(*functions):
    """Parametrizes a test's `case` argument, naming each case by its line."""
    return pytest.mark.parametrize("case", functions, ids=lambda function: f"line{function.__code__.co_firstlineno}")
