"""Valid calls of public functions and of registered ops, recorded from the op table."""

import collections
import contextlib
import functools
import inspect
import random
import types

import numpy as np

import tfcompat as tf
from table import FAMILIES
from tfcompat import _core
from tfcompat._op_schemas import all_schemas

from .calls import Call, Fed, children, with_children
from .values import MAX_ELEMENTS

CASES_PER_ROW, MAX_RECORDED_ELEMENTS = 16, 600


def _described(value):
    """The tree for a value that was passed to a function."""
    if isinstance(value, tf.Tensor):
        return Fed(np.array(value)) if value.dtype.is_numpy_compatible else value
    if isinstance(value, tf.RaggedTensor):
        parts = _described([value.values, value.row_splits])
        return Call("from_row_splits", tf.RaggedTensor.from_row_splits, parts, {"validate": False})
    if isinstance(value, tf.SparseTensor):
        return Call("SparseTensor", tf.SparseTensor, _described([value.indices, value.values, value.dense_shape]))
    if isinstance(value, tf.Variable):
        return Call("Variable", tf.Variable, [np.array(value)])
    items = children(value)
    return with_children(value, [_described(item) for item in items]) if items else value


class _Recording:
    """Passes for a namespace, and notes each call of its functions."""

    def __init__(self, module, calls):
        self._module, self._calls = module, calls

    def __getattr__(self, name):
        value = getattr(self._module, name)
        if isinstance(value, types.ModuleType):
            return _Recording(value, self._calls)
        if isinstance(value, type) or not callable(value):
            return value
        path = f"{self._module.__name__}.{name}"

        def recorded(*positional, **keywords):
            described = {key: _described(each) for key, each in keywords.items()}
            self._calls[path].append(Call(path, value, _described(list(positional)), described))
            return value(*positional, **keywords)

        return recorded


def _record_ops(function, tensors, calls):
    """Notes each op that the function and its gradient run, with the values that it gets."""

    def with_gradient(*inputs):
        with tf.GradientTape() as tape:
            tape.watch([each for each in inputs if each.dtype.is_floating])
            results = tf.nest.flatten(function(*inputs), expand_composites=True)
        with contextlib.suppress(LookupError):
            tape.gradient([each for each in results if each.dtype.is_floating], list(inputs))

    graph = _core.Graph()
    with graph:
        with_gradient(*[graph.add_input(each.dtype, tuple(each.shape)) for each in tensors])
    for name, inputs, attributes, _ in graph.nodes():
        inputs = _described(graph.evaluate(inputs, tensors))
        calls[name].append(op_call(name, inputs, attributes))


def op_call(name, inputs, attributes):
    declared = all_schemas()[name].inputs
    for position, (_, _, length_name, is_optional) in enumerate(declared):
        if length_name:
            end = position + len(inputs) - len(declared) + 1
            inputs = [*inputs[:position], inputs[position:end], *inputs[end:]]
        elif is_optional and position == len(inputs):
            inputs = [*inputs, None]
    return Call(f"ops.{name}", getattr(_core.ops, name), [*inputs, *attributes])


def _with_lists(x):
    """Reaches the ops on lists and variables, which the table does not."""
    rows = tf.TensorArray(x.dtype, 3, dynamic_size=True).unstack(x).write(3, x[0]).scatter([5, 4], x[:2])
    pieces = tf.TensorArray(x.dtype, 2, infer_shape=False).split(x, [1, 2])
    return rows.stack(), rows.gather([1, 0]), rows.read(2), rows.size(), pieces.concat()


class Corpus:
    def __init__(self):
        self.functions, self.ops = collections.defaultdict(list), collections.defaultdict(list)
        self.cases = []  # A list for each row.
        for row in (row for family in FAMILIES for row in family.ROWS):
            sizes = [(each, sum(x.size for x in each.arguments.inputs)) for each in row.value_cases()]
            self.cases.append([case for case, size in sizes if size < MAX_ELEMENTS])
            cases = [case for case, size in sizes if size < MAX_RECORDED_ELEMENTS]
            for case in random.Random(0).sample(cases, min(len(cases), CASES_PER_ROW)):
                self._record(case)
        _record_ops(_with_lists, [tf.ones([3, 2])], self.ops)

        # What parameters of each name were given, for the functions that the table does not call.
        self.arguments = collections.defaultdict(list)
        for call in (call for calls in self.functions.values() for call in calls):
            for name, value in (
                inspect.signature(call.function).bind(*call.positional, **call.keywords).arguments.items()
            ):
                self.arguments[name].append(value)

    def _record(self, case):
        tensors = [tf.constant(array) for array in case.arrays()]
        case(_Recording(tf, self.functions), *tensors)
        with contextlib.suppress(TypeError, ValueError, tf.errors.OpError):  # A few cases work only eagerly.
            _record_ops(functools.partial(case, tf), tensors, self.ops)
