"""Runs a function of `tf` on both libraries, and checks that it has the same outcome."""

from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow

import tfcompat

# The value and the static shape of each argument of a traced case.
ARGUMENTS = {
    "yes": (True, []),
    "two": (2, []),
    "vector": ([1.0, 2.0, 3.0], [3]),
    "matrix": ([[1.0, 2.0], [3.0, 4.0]], [2, 2]),
    "any_size": ([1.0, 2.0, 3.0], [None]),
    "any_rank": ([1.0, 2.0], None),
}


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


def assert_agrees_when_traced(function):
    """Compares static shapes too. `function` takes `tf` and a namespace of the symbolic `ARGUMENTS`."""

    def outcome(tf):
        static = []

        def call(*tensors):
            result = function(tf, SimpleNamespace(**dict(zip(ARGUMENTS, tensors, strict=True))))
            static.extend(str(getattr(leaf, "shape", None)) for leaf in tf.nest.flatten(result))
            return result

        specs = [tf.TensorSpec(shape, tf.constant(value).dtype) for value, shape in ARGUMENTS.values()]
        values = [tf.constant(value) for value, _ in ARGUMENTS.values()]
        return tf.function(call, input_signature=specs, autograph=False)(*values), static

    assert_agrees(outcome)
