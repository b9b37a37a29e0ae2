"""Eager arithmetic on large tensors, which is computed an expression at a time, against the same ops one by one."""

import operator
import subprocess
import sys
import threading

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._intermediates import is_intermediate

SIZE = 70_001
LEAVES = ["x", "y", "v", "s", "x", "y"]
FLOAT_FORMS = ["tf.tanh({})", "tf.nn.relu({})", "tf.cumsum({} + y) * 0.001", "tf.maximum({}, {})", "{} / 3", "{} * row"]
FORMS = ["-{}", "{} + {}", "{} - {}", "{} * {}", "2 * {}", "{} + 1", "{} + {}"]


def _operands(dtype="float32", size=SIZE):
    rng = np.random.default_rng(0)
    x, y, v = (tf.cast(rng.uniform(-2, 2, (size, 2)), dtype) for _ in range(3))
    return {"tf": tf, "x": x, "y": y, "v": tf.Variable(v), "s": x[0, 0], "row": y[0]}


def _random_program(rng, forms, size):
    """One expression, and statements that give each of its results a name."""
    statements = []

    def grow(size):
        if size == 0:
            return (leaf := rng.choice(LEAVES)), leaf
        form = rng.choice(forms)
        first = rng.integers(size) if form.count("{}") == 2 else size - 1
        nested, names = zip(*map(grow, [first, size - 1 - first][: form.count("{}")]), strict=True)
        statements.append(f"t{len(statements)} = {form.format(*names)}")
        return f"({form.format(*nested)})", f"t{len(statements) - 1}"

    expression, name = grow(size)
    return f"result = {expression} + x", "\n".join([*statements, f"result = {name} + x"])


def _result(source, names):
    exec(source, names := dict(names))
    return names["result"]


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int32"])
def test_results_are_those_of_single_ops(dtype):
    rng, names = np.random.default_rng(1), _operands(dtype)
    for size in [1, 2, 3, 5, 8, 13, 40, 90]:
        nested, flat = _random_program(rng, FORMS + FLOAT_FORMS * (dtype != "int32"), size)
        np.testing.assert_array_equal(_result(nested, names), _result(flat, names), nested)


@pytest.mark.parametrize("size", [2, 4, 7, 12, 30])
def test_tapes_and_accumulators_see_every_value(size):
    names = _operands("float64")
    x, sources = names["x"], [names[name] for name in "xyvs"]

    def derivatives(source):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(sources)
                total = tf.reduce_sum(_result(source, names))
            gradients = inner.gradient(total, sources, unconnected_gradients="zero")
        with tf.autodiff.ForwardAccumulator(x, names["y"]) as accumulator:
            result = _result(source, names)
        return [*gradients, outer.gradient(gradients[0], x, unconnected_gradients="zero"), accumulator.jvp(result)]

    nested, flat = _random_program(np.random.default_rng(size), FORMS + FLOAT_FORMS, size)
    for got, wanted in zip(derivatives(nested), derivatives(flat), strict=True):
        np.testing.assert_array_equal(got, wanted, nested)


@pytest.mark.parametrize("size", [3, 9, 25])
def test_a_backward_pass_that_recurs_gives_the_same_bits_and_follows_its_values(size):
    names = _operands()
    source, _ = _random_program(np.random.default_rng(size), FORMS + FLOAT_FORMS, size)

    def gradients(**changed):
        given = names | changed
        with tf.GradientTape() as tape:
            tape.watch(sources := [given[name] for name in ("x", "y", "s", "row")])
            total = tf.reduce_sum(tf.gather(_result(source, given), given["picks"], axis=1) * given["s"])
        return [each.numpy() for each in tape.gradient(total, sources, unconnected_gradients="zero")]

    changes = [{"picks": [0, 1]}, {"picks": [1, 1]}, {"picks": [0, 1], "s": tf.constant(1.0), "x": -names["x"]}]
    with tf.GradientTape():  # Under another tape, a backward pass runs op by op.
        wanted = [gradients(**change) for change in changes]
    for _ in range(3):
        np.testing.assert_equal([gradients(**change) for change in changes], wanted)


def test_results_that_outlive_their_expression_keep_their_values():
    names = _operands()
    x, v = names["x"], names["v"]
    before, kept = v.numpy(), []
    exp = kept.append  # The name passes for that of an elementwise function, so the results stay pending.
    for factor in range(20):
        exp(v * factor + x)
    v.assign_add(v * 2 + 1)
    holder = np.empty(1, object)
    add = holder.__setitem__
    add(0, x * 2)
    np.testing.assert_array_equal((holder + 1)[0], x.numpy() * 2 + 1)
    np.testing.assert_array_equal(holder[0], x.numpy() * 2)
    for factor, each in enumerate(kept):
        np.testing.assert_array_equal(each, before * factor + x.numpy())
    negative = tf.function(operator.neg)
    np.testing.assert_array_equal(negative(x * 2 + 1), -(x.numpy() * 2 + 1))


def test_errors_come_from_the_op_that_fails():
    x = _operands("int32")["x"]
    with pytest.raises(tf.errors.InvalidArgumentError):
        abs(x // (x * 0))
    with pytest.raises(TypeError):
        abs(x * 2 + 0.5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="broadcast"):
        abs(x * 2 + x[1:])


def test_threads_share_unfinished_results():
    x, shared, results = _operands(size=300_000)["x"], [], []
    exp = shared.append
    exp(tf.tanh(x * 2) + 1)
    threads = [threading.Thread(target=lambda: results.append((shared[0] * 2 + x).numpy())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_allclose(results, [(np.tanh(x.numpy() * 2) + 1) * 2 + x.numpy()] * 4, atol=1e-5)


@pytest.mark.parametrize("shape", [(7, 100_003, 3), (11, 301, 701)])
def test_operands_that_broadcast(shape):
    rng = np.random.default_rng(0)
    shapes = [shape, shape[2:], (shape[1], 1), (shape[0], 1, shape[2]), (2, 1, 1, 1)]
    arrays = [rng.integers(100, size=each, dtype=np.int32) for each in shapes]

    def formula(x, row, column, planes, pair):
        return ((x - column) * row + (planes * 2 - x) * column) * pair + 1

    np.testing.assert_array_equal(formula(*map(tf.constant, arrays)), formula(*arrays))


def test_an_expression_takes_the_memory_of_its_result_alone():
    program = """
import tfcompat as tf
peaks = []
for size in (1, 25_000_000):
    x = tf.ones([size])
    y = tf.tanh(x * x + 1.0) * x - 2 * tf.exp(-x)
    peaks.append(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
print(peaks[1] - peaks[0])
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 250_000  # In KiB: x, y and some slack.


def test_streamed_results():
    x = tf.range(5_000_003, dtype=tf.float32)
    np.testing.assert_array_equal(x * 2 + (x + 1), x.numpy() * 2 + (x.numpy() + 1))


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("a * 2 + 1", True),
        ("1 + a * 2", True),
        ("a * 2 + abs(-1).real", True),
        ("abs(a * 2)", True),
        ("tf.nn.relu(a * 2)", True),
        ("tf.maximum(a * 2, abs(1).real)", True),
        ("tf.math.squared_difference(abs(1), a * 2)", True),
        ("str(a * 2)", False),
        ("[].append(a * 2)", False),
        ("a * 2", False),
        ("b = a * 2", False),
        ("a * 2, 1", False),
        ("(a * 2).conjugate()", False),
    ],
)
def test_only_operands_wait(source, wanted):
    class Probe:
        def __mul__(self, other):
            frame = sys._getframe(1)
            answers.append(is_intermediate(frame.f_code, frame.f_lasti))
            return 1

    answers = []
    exec(source, {"a": Probe(), "tf": tf})
    assert answers == [wanted]
