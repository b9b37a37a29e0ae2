"""Printing, assertions, and calls back into Python."""

import collections
import gc
import io
import sys
import weakref

import numpy as np
import pytest
import tensorflow

import tfcompat
from agreement import assert_agrees, cases


@pytest.fixture(params=["eager", "traced"])
def run(request):
    """Calls a function of no arguments, eagerly or as a graph."""
    return lambda tf, function: function() if request.param == "eager" else tf.function(function, autograph=False)()


@cases(
    lambda tf: ([tf.ones(2), "a", b"b", 3, None, [tf.ones(1), "s", {"k": tf.constant(1.5)}], np.ones(2)], {}),
    lambda tf: ([tf.constant("x"), tf.constant(["x", 'y\n"']), tf.constant([True]), tf.Variable([1, 2])], {}),
    lambda tf: ([tf.constant("alone")], {}),
    lambda tf: ([], {}),
    lambda tf: ([tf.range(10)], {"summarize": None}),
    lambda tf: ([tf.ragged.constant([[each], []]) for each in (1, 1.5, True, "a b")], {}),
    lambda tf: ([tf.ragged.constant([list(range(5))] * 5)], {"summarize": 2}),
    lambda tf: (["x", [tf.sparse.from_dense([[1, 0], [0, 2]])]], {}),
    lambda tf: (["{} %s", tf.ones(())], {"sep": "|", "end": "$"}),
    lambda tf: ([tf.reshape(tf.range(100), [10, 10]), tf.ones([2, 2, 2]), tf.ones([0, 2])], {}),
    lambda tf: ([tf.reshape(tf.range(27), [3, 3, 3])], {"summarize": 1}),
    lambda tf: ([tf.range(20, dtype=tf.int64)], {"summarize": -1}),
    lambda tf: (
        [tf.constant([1 / 3, 0.1, 1e-8, 1e10, 123456.7, np.nan, -np.inf], t) for t in ("float32", "float64")],
        {},
    ),
    lambda tf: ([tf.constant(0.1, tf.half), tf.constant(0.1, tf.bfloat16), tf.constant(-3, tf.int8)], {}),
    lambda tf: ([collections.namedtuple("Pair", "a b")(tf.ones(1), 1), {"b": 1, "a": [tf.ones(1)] * 30}], {}),
)
def test_print(case, run, capfd):
    texts = []
    for tf in (tensorflow, tfcompat):
        inputs, options = case(tf)
        run(tf, lambda: [tf.print(*inputs, output_stream=sys.stdout, **options), None][1])  # noqa: B023
        texts.append(capfd.readouterr().out)
    assert texts[0] and texts[1] == texts[0]


def test_print_runs_in_program_order_on_every_call(capsys, tmp_path):
    tf, stream = tfcompat, io.StringIO()
    v = tf.Variable(0)

    @tf.function
    def count():
        tf.print("before", v)
        v.assign_add(1)
        tf.print(v, output_stream=stream)
        return tf.print("after", v, output_stream=f"file://{tmp_path}/log")

    assert [count(), count()] == [None, None]
    assert (capsys.readouterr().err, stream.getvalue()) == ("before 0\nbefore 1\n", "1\n2\n")
    assert (tmp_path / "log").read_text() == "after 1\nafter 2\n"


def raising(error):
    def function(*args):
        raise error("no")

    return function


def slices(tf):
    return tf.IndexedSlices(tf.ones([1, 2]), tf.constant([1], tf.int64))


@cases(
    lambda tf: tf.print(1, color=2),
    lambda tf: tf.print(1, output_stream=3),
    lambda tf: [tf.Assert(tf.constant(True), [1]), 1][1],
    lambda tf: [tf.Assert(tf.constant(False), ["why", tf.range(9)]), 1][1],
    lambda tf: [isinstance(op, tf.Operation) for op in (tf.no_op(), tf.group(tf.ones(1), [tf.no_op()], name="g"))],
    lambda tf: tf.py_function(lambda x, s: x * len(s.numpy()), [tf.ones(2), "abc"], tf.float32),
    lambda tf: tf.py_function(lambda x: (x * 2, 1), [np.ones(1)], (tf.float64, tf.int64)),
    lambda tf: tf.py_function(lambda: [np.ones(1)], [], [tf.float32]),
    lambda tf: tf.py_function(lambda: tf.executing_eagerly(), [], tf.TensorSpec([], tf.bool)),
    lambda tf: tf.py_function(lambda x: -x, [slices(tf)], tf.IndexedSlicesSpec()).values,
    lambda tf: tf.py_function(Tout=tf.int32)(lambda x, y: x + y)(1, 2),
    lambda tf: tf.py_function(lambda x: x, [1.0], tf.int32),
    lambda tf: tf.py_function(lambda x: x, [1.0], [tf.float32] * 2),
    lambda tf: tf.py_function(lambda x: x, [1.0]),
    lambda tf: tf.py_function(raising(ValueError), [], tf.int32),
    lambda tf: tf.py_function(raising(KeyError), [], tf.int32),
    lambda tf: tf.py_function(raising(StopIteration), [], tf.int32),
    lambda tf: tf.py_function(raising(NotImplementedError), [], tf.int32),
    lambda tf: tf.numpy_function(np.cumsum, [tf.ones(3)], tf.float32),
    lambda tf: tf.numpy_function(np.cumsum, [tf.ones(3)], [tf.float32]),
    lambda tf: tf.numpy_function(lambda x: (x.sum(), 1, "s"), [tf.ones(3)], [tf.float32, tf.int64, tf.string]),
    lambda tf: tf.numpy_function(lambda *x: repr(x), [1.0, "a", ["a"]], tf.string),
    lambda tf: tf.numpy_function(lambda: np.ones(1), [], tf.float32),
    lambda tf: tf.numpy_function(raising(ValueError), [], tf.float32),
)
def test_ops(case, run):
    assert_agrees(lambda tf: run(tf, lambda: case(tf)))


def test_assert_shows_its_data_and_is_not_pruned():
    tf = tfcompat

    @tf.function
    def checked(x):
        with tf.control_dependencies([tf.Assert(x > 0, ["x is", x, tf.range(9), 1j, "long" * 1000], summarize=2)]):
            return 1

    assert int(checked(tf.constant([1.0, 2.0]))) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[x is\] \[1 -2.5\] \[0 1...\] \[0\+1j\] \[longlong"):
        checked(tf.constant([1.0, -2.5]))


def first_derivatives(tf, is_inside):
    calls = []

    def product(x, n, y):
        calls.append(1)
        return x * x * y * float(n)

    def forward(x):
        return tf.py_function(product, [x, 2.0, x], tf.float32)

    def gradient(x, forward=forward if is_inside else tf.function(forward)):  # noqa: B008
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = forward(x)
        return tape.gradient(y, x)

    return (tf.function(gradient) if is_inside else gradient)(tf.constant([1.0, 2.0])), len(calls)


@pytest.mark.parametrize("is_inside", [True, False])
def test_py_function_is_differentiated_without_a_second_call(is_inside):
    assert_agrees(lambda tf: first_derivatives(tf, is_inside))


def test_py_function_has_higher_derivatives_and_works_in_loops(run):
    tf = tfcompat

    def derivatives():
        x = tf.constant(1.5)
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                square = lambda y: tf.ensure_shape(tf.py_function(tf.square, [y], tf.float32), [])  # noqa: E731
                _, y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, square(y)), (0, x))
            first = inner.gradient(y, x)
        return first, outer.gradient(first, x)

    assert [*map(float, run(tf, derivatives))] == [4 * 1.5**3, 12 * 1.5**2]


def test_a_function_that_calls_back_into_its_owner_is_collected():
    tf = tfcompat

    class Owner:
        def __init__(self):
            self.function = tf.function(lambda x: tf.py_function(self.double, [x], tf.float32))

        def double(self, x):
            return x * 2

    owner = Owner()
    owner.function(tf.ones(1))
    gc.collect()
    assert owner.function(tf.ones(1)).numpy() == 2
    reference = weakref.ref(owner)
    del owner
    gc.collect()
    assert reference() is None
