"""Traced branches, loops and TensorArrays, against TensorFlow."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow

import tfcompat
from agreement import assert_agrees_when_traced, cases


def twice(tf, body, *loop_vars, **options):
    return tf.while_loop(lambda i, *_: i < 2, lambda i, *rest: [i + 1, body(*rest)], [0, *loop_vars], **options)[1]


def array(tf, size=2, **options):
    return tf.TensorArray(tf.float32, size, **options)


def filled(tf, first, value):
    return tf.while_loop(lambda i, _: i < 2, lambda i, each: (i + 1, each.write(i, value)), (0, first))[1]


def slices(tf, values):
    return tf.IndexedSlices(values, tf.constant([0, 2]), tf.constant([3, 2]))


def sparse(tf, values):
    return tf.SparseTensor([[0, 1], [2, 0], [2, 2]], values, [3, 4])


def test_branches_and_loops_assign_a_variable():
    variables = {tf: tf.Variable(0.0) for tf in (tfcompat, tensorflow)}

    def assigned(tf, a):
        variable = variables[tf]
        variable.assign(1.0)
        tf.cond(a.yes, lambda: variable.assign_add(1.0), lambda: variable.assign(0.0))
        twice(tf, lambda _: variable.assign(variable * 3), 0.0)
        return variable + 0

    assert_agrees_when_traced(assigned)


@cases(
    lambda tf, a: tf.cond(a.yes, lambda: [1], lambda: [2]),
    lambda tf, a: tf.cond(~a.yes, lambda: {"a": (None, "x")}, lambda: {"a": (None, "y")}),
    lambda tf, a: tf.cond(a.yes, lambda: None, lambda: None),
    lambda tf, a: tf.cond(a.yes, tf.no_op, tf.no_op),
    lambda tf, a: tf.cond(a.yes, lambda: a.vector, lambda: a.matrix),
    lambda tf, a: tf.cond(a.yes, lambda: a.vector, lambda: a.vector[:2]),
    lambda tf, a: tf.cond(a.any_rank[:1] > 3, lambda: 1, lambda: 2),
    lambda tf, a: tf.cond(a.yes, lambda: a.vector, lambda: tf.gather(a.vector, [a.two + 9] * 3)),
    lambda tf, a: tf.convert_to_tensor(tf.cond(a.yes, lambda: slices(tf, a.matrix), lambda: slices(tf, -a.matrix)))[
        0, 0
    ],
    lambda tf, a: tf.cond(a.yes, lambda: slices(tf, a.matrix), lambda: a.matrix),
    lambda tf, a: tf.zeros(tf.cond(a.yes, lambda: sparse(tf, a.vector), lambda: sparse(tf, -a.vector)).shape),
    lambda tf, a: tf.cond(a.yes, lambda: sparse(tf, a.vector), lambda: a.vector),
    lambda tf, a: tf.cond(a.yes, lambda: 1, lambda: 2.0),
    lambda tf, a: tf.cond(a.yes, lambda: [1], lambda: 2),
    lambda tf, a: tf.cond(a.yes, lambda: [1, 2], lambda: (1, 2)),
    lambda tf, a: tf.cond(a.yes, lambda: {"a": 1}, lambda: {"b": 1}),
    lambda tf, a: tf.cond(a.yes, lambda: None, lambda: 1),
    lambda tf, a: tf.cond(a.yes, object, object),
    lambda tf, a: tf.cond(True, lambda: 1, lambda: 2),
    lambda tf, a: tf.cond(a.two, lambda: 1, lambda: 2),
    lambda tf, a: tf.case([(~a.yes, lambda: [1]), (a.yes, lambda: [2]), (a.yes, lambda: [3])]),
    lambda tf, a: tf.case([(~a.yes, lambda: 1)], lambda: 2, exclusive=True),
    lambda tf, a: tf.case([(a.yes, lambda: 1), (a.yes, lambda: 2)], lambda: 3, exclusive=True),
    lambda tf, a: tf.case([(~a.yes, lambda: 1), (~a.yes, lambda: 2)]),
    lambda tf, a: tf.case([(a.yes, lambda: 1)], lambda: 2.0),
    lambda tf, a: tf.switch_case(a.two - 1, [lambda: [1], lambda: [2], lambda: [3]]),
    lambda tf, a: tf.switch_case(-a.two, {1: lambda: 1, 0: lambda: 2}, lambda: 3),
    lambda tf, a: tf.switch_case(a.two, [lambda: 1, lambda: 2.0]),
    lambda tf, a: tf.tuple([a.vector, a.two]),
    lambda tf, a: tf.tuple([]),
)
def test_branches(case):
    assert_agrees_when_traced(case)


@cases(
    lambda tf, a: tf.while_loop(lambda i: i < a.two, lambda i: i + 1, [0]),
    lambda tf, a: tf.while_loop(lambda i: i < a.two, lambda i: [i + 1], (5,)),
    lambda tf, a: tf.while_loop(lambda i: True, lambda i: i + 1, [0], maximum_iterations=a.two),
    lambda tf, a: tf.while_loop(lambda i: i < 9, lambda i: i + 1, [0], maximum_iterations=-1),
    lambda tf, a: tf.while_loop(lambda i: i < 3, lambda i: i + 1, [tf.constant([0])]),
    lambda tf, a: tf.while_loop(lambda i: i < 3, lambda i: [3.5], [0]),
    lambda tf, a: tf.while_loop(lambda i, j: i < 3, lambda i, j: [i + 1], [0, 1]),
    lambda tf, a: tf.while_loop(lambda i: a.two - i, lambda i: i + 1, [0]),
    lambda tf, a: twice(tf, lambda x: {"k": (x["k"][1], x["k"][0] + 1)}, {"k": [1.0, 5.0]}),
    lambda tf, a: twice(tf, lambda x: twice(tf, lambda y: y * x, x), a.any_rank),
    lambda tf, a: twice(tf, lambda x: slices(tf, x.values * 2), slices(tf, a.matrix)).values[0, 0],
    lambda tf, a: twice(tf, lambda x: x.with_values(x.values[::-1] * 2), sparse(tf, a.vector)).values,
    lambda tf, a: (
        twice(
            tf,
            lambda x: tf.SparseTensor(x.indices[1:], x.values[1:], x.dense_shape + 1),
            sparse(tf, a.vector),
            shape_invariants=[None, tf.SparseTensorSpec([None, None])],
        ).dense_shape
    ),
    lambda tf, a: twice(tf, lambda x: x, None),
    lambda tf, a: twice(tf, lambda x: tf.concat([x, x], 0), a.vector),
    lambda tf, a: twice(tf, lambda x: a.any_size, a.vector),
    lambda tf, a: twice(tf, lambda x: a.vector, a.any_size),
    lambda tf, a: twice(
        tf, lambda x: tf.concat([x, x], 0), a.vector, shape_invariants=[tf.TensorShape([]), tf.TensorShape([None])]
    ),
    lambda tf, a: twice(tf, lambda x: x[None], a.vector, shape_invariants=[None, tf.TensorSpec(None)]),
    lambda tf, a: twice(tf, lambda x: x, a.vector, shape_invariants=[tf.TensorShape([])]),
    lambda tf, a: tf.gradients(twice(tf, tf.square, a.vector, back_prop=False), a.vector),
)
def test_loops(case):
    assert_agrees_when_traced(case)


@cases(
    lambda tf, a: filled(tf, array(tf), a.vector).stack(),
    lambda tf, a: filled(tf, array(tf, a.two), a.any_size).stack(),
    lambda tf, a: filled(tf, array(tf, 0, dynamic_size=True), a.matrix).concat(),
    lambda tf, a: filled(tf, array(tf, 0, dynamic_size=True), a.any_rank).size(),
    lambda tf, a: filled(tf, array(tf, 1), a.vector).stack(),
    lambda tf, a: tf.cond(a.yes, lambda: array(tf).write(0, a.vector), lambda: array(tf)).read(1),
    lambda tf, a: array(tf).read(0),
    lambda tf, a: array(tf).stack(),
    lambda tf, a: array(tf, None),
    lambda tf, a: array(tf, 0, element_shape=[2]).stack(),
    lambda tf, a: array(tf).write(0, 1).stack(),
    lambda tf, a: array(tf).write(0, a.two).stack(),
    lambda tf, a: array(tf).write(0, a.vector).read(a.two),
    lambda tf, a: array(tf).write(0, a.vector).read(-1),
    lambda tf, a: array(tf).write(0, a.vector).write(1, a.matrix),
    lambda tf, a: array(tf).write(0, a.any_size).write(1, a.any_size[:2]).stack(),
    lambda tf, a: array(tf).write(0, a.any_size).stack(),
    lambda tf, a: array(tf).write(0, a.any_size).read(1),
    lambda tf, a: array(tf).write(0, a.vector).concat(),
    lambda tf, a: array(tf, infer_shape=False).write(0, a.vector).write(1, a.any_rank).concat(),
    lambda tf, a: array(tf, dynamic_size=True).write(3, a.vector).stack(),
    lambda tf, a: array(tf).write(0, a.vector).gather([1, 0, 0]),
    lambda tf, a: array(tf).write(0, a.vector).gather([2]),
    lambda tf, a: array(tf).unstack(a.vector).stack(),
    lambda tf, a: array(tf, 3).unstack(a.any_size).stack(),
    lambda tf, a: array(tf, 3).scatter([1, 2, 1], a.vector).stack(),
    lambda tf, a: array(tf).scatter([3], [1.0]).stack(),
    lambda tf, a: array(tf).split(a.any_rank, [0, 2]).read(1),
    lambda tf, a: array(tf).split(a.vector, [1, 1]).concat(),
    lambda tf, a: tf.TensorArray(tf.string, 2).write(1, "a").stack(),
)
def test_tensor_arrays(case):
    assert_agrees_when_traced(case)


def test_an_older_array_keeps_its_elements():
    @tfcompat.function
    def both(x):
        older = array(tfcompat).write(0, x)
        return older.write(0, -x).read(0), older.read(0)

    assert [float(each) for each in both(tfcompat.constant(1.0))] == [-1, 1]


def test_a_body_may_replace_an_array_with_one_of_another_size():
    @tfcompat.function
    def grown(x):
        first = array(tfcompat, 1).write(0, x)
        return twice(tfcompat, lambda old: array(tfcompat, 3).write(0, x * float_size(old)), first).stack()

    def float_size(old):
        return tfcompat.cast(old.size(), tfcompat.float32)

    assert grown(tfcompat.constant(1.0)).numpy().tolist() == [3, 0, 0]


def test_an_eager_array_can_enter_a_loop_and_a_traced_one_can_be_returned():
    first = array(tfcompat, 3).write(2, 5.0)
    result = tfcompat.function(lambda x: filled(tfcompat, first, x))(tfcompat.constant(1.0))
    assert result.stack().numpy().tolist() == [1, 1, 5]


def test_the_condition_runs_once_more_than_the_body():
    tests = tfcompat.Variable(0)
    tfcompat.function(lambda: tfcompat.while_loop(lambda _: tests.assign_add(1) < 4, lambda i: i + 1, [0]))()
    assert int(tests) == 4


@pytest.mark.parametrize("order", [0, 1, 2])
def test_reading_and_writing_one_element_a_pass_takes_linear_time(order):
    tf = tfcompat

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def derivative(x):
        size = tf.size(x)
        rows = array(tf, size).unstack(x)

        def step(i, results):
            return i + 1, results.write(i, tf.sin(rows.read(i) * x[i] + results.read(i - 1)))

        first = array(tf, 0, dynamic_size=True).write(0, 0.0)
        y = tf.while_loop(lambda i, _: i < size, step, (1, first))[1].stack()
        y = tf.scan(lambda total, row: tf.sin(total + row), y)
        for _ in range(order):
            (y,) = tf.gradients(y, x)
        return y

    # The recurrence forgets, so its end is the same at any length. In quadratic time this would take many minutes.
    np.testing.assert_allclose(derivative(tf.ones([200_000]))[-5:], derivative(tf.ones([500]))[-5:], rtol=1e-4)


ENDLESS = """
import tfcompat as tf
spin = tf.function(lambda n: tf.while_loop(lambda i: i < n, lambda i: i * 1, [0]))
spin(tf.constant(0))
try:
    print("running", flush=True)
    spin(tf.constant(1))
except KeyboardInterrupt:
    print("interrupted", int(spin(tf.constant(0))[0]))
"""


def test_ctrl_c_stops_an_endless_loop():
    def with_default_handler():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=with_default_handler) as child:
        try:
            assert child.stdout.readline() == "running\n"
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == "interrupted 0\n"
        finally:
            child.kill()


def test_one_function_runs_on_several_threads():
    tf, n_threads, n_calls = tfcompat, 4, 50
    calls, together = tf.Variable(0), threading.Barrier(n_threads)

    def program(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            rows = tf.map_fn(lambda row: tf.cond(row[0] > 0, lambda: tf.tanh(row), lambda: row * row), x)
            total = tf.reduce_sum(tf.nn.softmax(rows) * x)
        calls.assign_add(1)
        return tape.gradient(total, x)

    inputs = [tf.constant(np.random.default_rng(seed).normal(size=(5 + seed % 2, 9001))) for seed in range(n_threads)]
    expected, function = [program(x) for x in inputs], tf.function(program)

    def work(x, want):
        together.wait()
        for _ in range(n_calls):
            np.testing.assert_allclose(function(x), want, atol=1e-12)

    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(work, inputs, expected))
    assert int(calls) == n_threads * (n_calls + 1)
