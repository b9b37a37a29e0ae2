"""Random programs give the same values and gradients traced as eagerly, whatever the passes do to them.

A program is a list of steps. Each makes a matrix from earlier ones, which it picks by number, so any list is valid.
All matrices broadcast to one shape, and stay small in magnitude.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from helpers import assert_near

SMALL = [(1, 1), (1, 5), (3, 1), (4, 4), (7, 3), (0, 3)]
# Large enough to be fused, in blocks that do not divide them, and then to be threaded.
LARGE = [(96, 96), (1031, 17), (3, 9001), (20_011, 3), (40_003, 1), (700, 130), (2053, 129)]


class Run:
    """The state of one run of a program."""

    def __init__(self, variable, weights):
        self.variable, self.weights = variable, weights

    def whole(self, x):
        return tf.broadcast_to(x, self.variable.shape)

    def product(self, x, **options):
        if self.weights is None:
            return x
        return tf.matmul(self.whole(x), self.weights, **options)

    def gram(self, x, y):
        """A product whose inner axis is the rows."""
        if self.weights is None:
            return x
        return tf.tanh(
            tf.reduce_mean(tf.matmul(self.whole(x), self.whole(y), transpose_a=True), 0, keepdims=True) / 999
        )

    def updated(self, method, x):
        before = tf.identity(self.variable)
        getattr(self.variable, method)(self.whole(tf.sin(x)))
        return before - self.variable

    def branch(self, block, x, y):
        holds = tf.reduce_sum(self.whole(x)[:1, :1]) > 0.123
        return tf.cond(holds, lambda: self.whole(self.block(block, [x, y])[-1]), lambda: self.whole(y))

    def loop(self, block, x, y):
        def body(i, a, b):
            return i + 1, b, self.whole(tf.sin(self.block(block, [a, y, b])[-1]))

        first = (0, self.whole(x), self.whole(y))
        return tf.while_loop(lambda i, *_: i < len(block), body, first)[2]

    def block(self, steps, values):
        for name, first, second, *nested in steps:
            x, y = (values[-1 - number % len(values)] for number in (first, second))
            values.append(getattr(self, name)(*nested, x, y) if nested else STEPS[name](self, x, y))
        return values


def normalized(x, axis):
    centred = x - tf.reduce_mean(x, axis, keepdims=True)
    return centred * tf.math.rsqrt(tf.reduce_mean(centred * centred, axis, keepdims=True) + 0.5)


STEPS = {
    "add": lambda run, x, y: x + y,
    "subtract": lambda run, x, y: 0.5 * x - y,
    "multiply": lambda run, x, y: tf.tanh(x) * y,
    "divide": lambda run, x, y: x / (1 + y * y),
    "times one": lambda run, x, y: x * tf.ones_like(y) + tf.zeros_like(y),
    "add_n": lambda run, x, y: tf.add_n([run.whole(x), run.whole(y), run.whole(x)]) / 3,
    "sigmoid": lambda run, x, y: tf.sigmoid(x),
    "exp": lambda run, x, y: tf.exp(-tf.square(x)),
    "relu": lambda run, x, y: tf.nn.relu(x - 0.321),
    "where": lambda run, x, y: tf.where(x > 0.234, -x, y),
    "integers": lambda run, x, y: tf.cast(tf.cast(x + 0.345, tf.int32) % 3, x.dtype) + y,
    "stop": lambda run, x, y: tf.stop_gradient(x) + y,
    "constant": lambda run, x, y: x + tf.exp(tf.fill([1, 1], tf.constant(-1, x.dtype))),
    "row sums": lambda run, x, y: tf.sin(tf.reduce_sum(x, 1)[:, None] / 99),
    "column sums": lambda run, x, y: tf.sin(tf.reduce_sum(x * y, 0, keepdims=True) / 999),
    "total": lambda run, x, y: tf.reshape(tf.sin(tf.reduce_sum(x) / 9999), [1, 1]),
    "row means": lambda run, x, y: tf.reduce_mean(x, -1, keepdims=True),
    "row maxima": lambda run, x, y: tf.stop_gradient(tf.reduce_max(x, 1, keepdims=True)),
    "column minima": lambda run, x, y: tf.stop_gradient(tf.tanh(tf.reduce_min(x, 0, keepdims=True))),
    "logsumexp": lambda run, x, y: tf.reduce_logsumexp(x, 1, keepdims=True),
    "layer norm": lambda run, x, y: tf.tanh(normalized(x, 1)),
    "batch norm": lambda run, x, y: tf.tanh(normalized(x, 0)),
    "softmax": lambda run, x, y: tf.nn.softmax(x),
    "log_softmax": lambda run, x, y: tf.sin(tf.nn.log_softmax(x)),
    "cumsum": lambda run, x, y: tf.sin(tf.cumsum(x, 1) / 99),
    "matmul": lambda run, x, y: run.product(x),
    "dense layer": lambda run, x, y: tf.tanh(
        tf.nn.bias_add(run.whole(run.product(x, transpose_b=True)), tf.ones(run.variable.shape[1:], x.dtype))
    ),
    "gram": Run.gram,
    "flat": lambda run, x, y: tf.reshape(tf.sin(tf.reshape(x, [-1])), tf.shape(x)),
    "deep": lambda run, x, y: tf.reduce_sum(tf.sin(x[:, :, None] * y[:, :, None]), 2),
    "folded": lambda run, x, y: tf.reshape(tf.nn.softmax(tf.reshape(x, tf.shape(x)[::-1])), tf.shape(x)),
    "transposed": lambda run, x, y: tf.transpose(tf.cos(tf.transpose(x))),
    "rotated": lambda run, x, y: tf.concat([x[1:], x[:1]], 0),
    "read": lambda run, x, y: x + run.variable,
    "assign": lambda run, x, y: run.updated("assign", x),
    "assign_add": lambda run, x, y: run.updated("assign_add", x),
}

PICK = st.integers(0, 5)
PLAIN = st.tuples(st.sampled_from(list(STEPS)), PICK, PICK)


def blocks(depth, max_size):
    if not depth:
        return st.lists(PLAIN, min_size=1, max_size=max_size)
    nested = st.tuples(st.sampled_from(["branch", "loop"]), PICK, PICK, blocks(depth - 1, 3))
    return st.lists(
        st.integers(0, 5).flatmap(lambda kind: nested if kind == 5 else PLAIN), min_size=2, max_size=max_size
    )


def assert_same_traced(steps, shape, has_gradients, knows_rows):
    rng = np.random.default_rng(0)
    rows, columns = shape
    inputs = [tf.constant(rng.normal(size=each)) for each in ((1, columns), (rows, 1), shape, shape)]
    weights = tf.constant(rng.normal(size=(columns, columns)) / columns) if columns < 200 else None
    start = rng.normal(size=shape)
    variable = tf.Variable(start)

    def program(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            values = Run(variable, weights).block(steps, list(inputs))
            results = [values[-1], values[len(values) // 2 + 2]]
            loss = sum(tf.reduce_sum(tf.sin(result)) for result in results)
        return results + (tape.gradient(loss, [*inputs, variable], None, "zero") if has_gradients else [])

    def outcome(function):
        variable.assign(start)
        return [np.asarray(tf.convert_to_tensor(each)) for each in (*function(*inputs), variable)]

    specs = [tf.TensorSpec([each.shape[0] if knows_rows else None, each.shape[1]], tf.float64) for each in inputs]
    traced, expected = tf.function(program, input_signature=specs, autograph=False), outcome(program)
    for _ in range(2):
        for got, want in zip(outcome(traced), expected, strict=True):
            scale = np.abs(want[np.isfinite(want)]).max(initial=1)
            assert_near(got, want, rtol=1e-7, atol=1e-8 * scale)


@settings(max_examples=400)
@given(blocks(2, 12), st.sampled_from(SMALL), st.booleans(), st.booleans())
def test_small_graphs(steps, shape, has_gradients, knows_rows):
    assert_same_traced(steps, shape, has_gradients, knows_rows)


@pytest.mark.parametrize("shape", LARGE, ids=str)
@settings(max_examples=40)
@given(blocks(1, 10), st.booleans(), st.integers(0, 3))
def test_large_graphs(shape, steps, has_gradients, knows_rows):
    assert_same_traced(steps, shape, has_gradients, knows_rows)
