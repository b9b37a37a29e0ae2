"""Tapes, forward accumulators and custom gradients behave as TensorFlow's do. The table tests each op's gradient."""

import gc
import weakref

import numpy as np
import pytest
import tensorflow

import tfcompat as tf
from helpers import assert_near

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def point(tf):
    return tf.constant([[0.5, -1.0, 2.0], [1.5, 0.25, -0.5]], tf.float64)


@program
def structures(tf):
    x, v, unused = point(tf), tf.Variable(point(tf)), tf.Variable(1.0)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch({"x": x})
        y = x * v
        z = tf.sin(y)
    sources = {"a": (x, v), "b": [y, unused, x]}
    weights = [x * 2, x + 1]
    return [tape.gradient([z, y], sources, weights, how) for how in ("none", "zero")], tape.gradient(v, v)


@program
def watching(tf):
    x, trained, frozen, count = point(tf), tf.Variable(2.0), tf.Variable(3.0, trainable=False), tf.Variable(1)
    results = []
    for is_automatic in (True, False):
        with tf.GradientTape(watch_accessed_variables=is_automatic) as tape:
            y = trained * frozen * tf.cast(x, tf.float32) * tf.cast(count, tf.float32)
        results.append(tape.gradient(y, [x, trained, frozen, count]))
    with tf.GradientTape() as tape:
        tape.watch(frozen)
        y = frozen * trained
    return results, [v.numpy() for v in tape.watched_variables()], tape.gradient(y, frozen)


@program
def own_source(tf):
    x = point(tf)
    with tf.GradientTape() as tape:
        y = x * x
    return tape.gradient(y, [x, y])


@program
def pausing(tf):
    v = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        forgotten = v * v
        tape.reset()
        with tape.stop_recording():
            unseen = v * 3
        y = forgotten + unseen * v + tf.stop_gradient(v) * v
    return tape.gradient(y, v)


@program
def one_tape_for_all_orders(tf):
    x = point(tf)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        first = tape.gradient(tf.sin(x) * x, x)
        second = tape.gradient(first, x)
    return first, second, tape.gradient(second, x)


@program
def variable_changed_while_recording(tf):
    v = tf.Variable([2.0, 3.0])
    with tf.GradientTape() as tape:
        y = v * v
        v.assign_add([1.0, 1.0])
        y *= v
    return tape.gradient(y, v)


@program
def rows(tf):
    table = tf.Variable(point(tf))
    with tf.GradientTape(persistent=True) as tape:
        picked = tf.reduce_sum(tf.gather(table, [1, 1, 0]) ** 2) + tf.reduce_sum(table.sparse_read([0]))
        mixed = picked + tf.reduce_sum(table)
    sparse = tape.gradient(picked, table)
    return type(sparse).__name__, tf.convert_to_tensor(sparse), tf.convert_to_tensor(tape.gradient(mixed, table))


@program
def jacobians(tf):
    x, w, unused = point(tf), tf.Variable(tf.transpose(point(tf))), tf.Variable(1.0)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.nn.softmax(tf.tanh(x @ w) * tf.gather(x, [2, 0], axis=1)) * tf.reduce_max(x, 1, keepdims=True)
    options = [{}, {"parallel_iterations": 3}, {"experimental_use_pfor": False}]
    return (
        [(tape.jacobian(y, [x, w], **each), tape.batch_jacobian(y, x, **each)) for each in options],
        tape.jacobian(y, unused),
    )


@program
def hessian_and_its_gradient(tf):
    x = point(tf)
    with tf.GradientTape() as outermost:
        outermost.watch(x)
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                y = tf.reduce_logsumexp(x * x[::-1])
            gradient = inner.gradient(y, x)
        hessian = outer.jacobian(gradient, x)
        size = tf.reduce_sum(hessian**2)
    return hessian, outermost.gradient(size, x)


@program
def forward_mode(tf):
    x, v = point(tf), tf.Variable(point(tf))
    with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as outer:
        with tf.autodiff.ForwardAccumulator([x, v], [x, 2 * x]) as inner:
            with tf.GradientTape() as tape:
                y = tf.reduce_sum(tf.exp(x * v), 0)
            gradient = tape.gradient(y, v)
    constant = tf.constant(1.0)
    return inner.jvp([y, gradient]), outer.jvp(inner.jvp(y)), inner.jvp(constant), inner.jvp(constant, "zero")


@program
def custom_gradients(tf):
    x, w = point(tf), tf.Variable(point(tf))

    @tf.custom_gradient
    def scaled(a, b):
        def gradient(first, second, variables):
            return (first * w * 2, second * tf.cos(a)), [first * a * 3]

        return (a * w, a + b), gradient

    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as tape:
            tape.watch(x)
            first, second = scaled(x, x * x)
            y = first * second
        gradients = tape.gradient(y, [x, w])
    return y, gradients, outer.gradient(gradients[0], x)


@program
def custom_gradient_of_a_method(tf):
    class Layer:
        factor = 3.0

        @tf.custom_gradient
        def apply(self, x):
            return x * x, lambda upstream: upstream * self.factor

    x = point(tf)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = Layer().apply(x)
    return tape.gradient(y, x)


@program
def custom_gradient_of_a_ragged_tensor(tf):
    x = tf.RaggedTensor.from_row_lengths(point(tf)[0], [2, 0, 1])

    @tf.custom_gradient
    def squared(a):
        return a * a, lambda upstream: upstream * a * tf.cast(upstream.row_lengths()[:, None], a.dtype)

    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.sin(squared(x))
    return y.flat_values, tape.gradient(y, x).flat_values


@pytest.mark.parametrize("trace", [lambda function: function, tf.function])
@pytest.mark.parametrize("make", [tf.constant, tf.Variable])
def test_a_custom_gradient_may_be_rows(make, trace):
    @tf.custom_gradient
    def second_row(table):
        return table[1:2], lambda upstream: tf.IndexedSlices(upstream * 2, [1])

    @trace
    def gradients(table):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(table)
            rows = second_row(table) + tf.gather(table, [0])
            whole = table * rows
        return tape.gradient(rows, table), tape.gradient(whole, table), tape.jacobian(rows, table)

    rows, whole, jacobian = gradients(make([1.0, 2.0, 3.0]))
    assert sorted(zip(rows.indices.numpy(), rows.values.numpy(), strict=True)) == [(0, 1), (1, 2)]
    assert [each.numpy().tolist() for each in (rows.dense_shape, whole, jacobian)] == [[3], [9, 15, 3], [[1, 2, 0]]]


@pytest.mark.parametrize("make", [tf.ragged.constant, tf.sparse.from_dense])
def test_recomputing_reaches_the_values_of_a_composite(make):
    x = make([[1.0, 2.0]])
    with tf.GradientTape() as tape:
        tape.watch(x.values)
        y = tf.recompute_grad(lambda a: a.values**2)(x)
    assert tape.gradient(y, x.values).numpy().tolist() == [2, 4]


@program
def recomputing(tf):
    x, w, calls = point(tf), tf.Variable(point(tf)), []

    @tf.recompute_grad
    def block(a):
        calls.append(1)
        return tf.tanh(a * w)

    with tf.GradientTape() as tape:
        tape.watch(x)
        y = block(block(x))
    return tape.gradient(y, [x, w]), len(calls)


@pytest.mark.parametrize("run", PROGRAMS)
def test_agrees_with_tensorflow(run):
    got, want = run(tf), run(tensorflow)
    tf.nest.assert_same_structure(got, want)
    for ours, theirs in zip(tf.nest.flatten(got), tf.nest.flatten(want), strict=True):
        if theirs is None or isinstance(theirs, str):
            assert ours is theirs or ours == theirs
        else:
            assert_near(ours, theirs, rtol=1e-6, atol=1e-12)


def recorded(library):
    x = library.constant(1.0)
    with library.GradientTape() as tape:
        tape.watch(x)
        y = x * x
    return tape, y, x


def entered_twice(tf):
    with tf.GradientTape() as tape, tape:
        pass


def gradient_without_variables(tf):
    v = tf.Variable(1.0)
    tf.custom_gradient(lambda x: (x * v, lambda upstream: upstream))(tf.constant(1.0))


def too_few_custom_gradients(tf):
    x = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.custom_gradient(lambda a, b: (a * b, lambda upstream: upstream))(x, x)
    tape.gradient(y, x)


@pytest.mark.parametrize(
    "misuse",
    [
        entered_twice,
        gradient_without_variables,
        too_few_custom_gradients,
        lambda tf: [tape.gradient(y, x) for tape, y, x in [recorded(tf)] * 2],
        lambda tf: [tape.jacobian(y, x) for tape, y, x in [recorded(tf)] * 2],
        lambda tf: [tape.gradient(None, x) for tape, _, x in [recorded(tf)]],
        lambda tf: [tape.gradient(y, x, unconnected_gradients="nothing") for tape, y, x in [recorded(tf)]],
        lambda tf: recorded(tf)[0].batch_jacobian(tf.ones([2, 2]), tf.ones([3, 2])),
        lambda tf: recorded(tf)[0].watch(np.ones(2)),
        lambda tf: recorded(tf)[0].reset(),
        lambda tf: tf.GradientTape().stop_recording().__enter__(),
        lambda tf: [tf.autodiff.ForwardAccumulator([x, x], [x, x]) for x in [tf.constant(1.0)]],
    ],
)
def test_misuse(misuse):
    with pytest.raises(Exception) as oracle:
        misuse(tensorflow)
    with pytest.raises(oracle.type):
        misuse(tf)
    tape, y, x = recorded(tf)
    assert tape.gradient(y, x) == 2


def test_a_million_ops():
    x = y = tf.constant(1.0, tf.float64)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        for _ in range(1_000_000):
            y = y * 1.000001
    assert float(tape.gradient(y, x)) == pytest.approx(float(y))
    del tape


def test_a_tape_does_not_keep_what_its_rules_do_not_read():
    variable = tf.Variable(tf.zeros([1000]))
    address = np.asarray(variable).ctypes.data
    with tf.GradientTape() as tape:
        y = tf.reduce_sum(variable + 1.0)
    variable.assign_add(tf.ones([1000]))
    assert np.asarray(variable).ctypes.data == address
    assert tape.gradient(y, variable).numpy().sum() == 1000


def test_an_array_may_change_after_it_was_recorded():
    array, x = np.full(3, 2.0, np.float32), tf.ones([3])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = x * array
    array[:] = 0
    assert tape.gradient(y, x).numpy().tolist() == [2, 2, 2]


def test_a_cycle_through_a_custom_gradient_is_collected():
    x = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        tf.custom_gradient(lambda a, tape: (a, lambda upstream: (tape, upstream)[1]))(x, tape=tape)
    reference = weakref.ref(tape)
    del tape
    gc.collect()
    assert reference() is None


def test_a_cycle_through_a_python_function_under_two_tapes_is_collected():
    def record():
        x = tf.constant(1.0)
        with tf.GradientTape() as outer, tf.GradientTape() as inner:
            outer.watch(x)
            inner.watch(x)
            tf.py_function(lambda a: (outer, inner, a * a)[2], [x], tf.float32)
        return weakref.ref(outer), weakref.ref(inner)

    references = record()
    gc.collect()
    assert [each() for each in references] == [None, None]


@pytest.mark.parametrize("gathers", [False, True])
def test_a_backward_pass_over_large_tensors(gathers):
    def gradients(library):
        rng = np.random.default_rng(0)
        x, row = library.constant(rng.standard_normal((601, 333))), library.Variable(rng.standard_normal(333))
        table, unused = library.Variable(rng.standard_normal((7, 333))), library.Variable(1.0)
        with library.GradientTape() as tape:
            tape.watch(x)
            y = library.tanh(x * row) * library.exp(-x) + library.sqrt(x * x + 1)
            y *= library.gather(table, np.arange(601) % 7) if gathers else table[3]
            loss = library.reduce_mean(y * y, 1)
        return tape.gradient(loss, [x, row, table, y, unused], rng.standard_normal(601))

    (*got, none), (*want, _) = gradients(tf), gradients(tensorflow)
    assert none is None and isinstance(got[2], tf.IndexedSlices) == gathers
    for ours, theirs in zip(got, want, strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(ours), tensorflow.convert_to_tensor(theirs), atol=1e-10)
