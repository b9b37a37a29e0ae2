"""Derivatives through traced branches, loops and TensorArrays, to third order, against those of eager execution."""

import numpy as np
import pytest

import tfcompat as tf

POINTS = ([0.3, -0.7, 0.5], [-0.4, 0.9, 0.2])
ORDER = 3


def repeat(count, body, *first):
    return tf.while_loop(lambda i, *_: i < count, lambda i, *rest: (i + 1, *body(i, *rest)), (0, *first))[1:]


def array(size, **options):
    return tf.TensorArray(tf.float64, size, clear_after_read=False, **options)


def branch(x, w):
    return tf.cond(x[0] > 0, lambda: tf.sin(x * w), lambda: x * x * x)


def branches_of_different_shapes(x, w):
    return tf.cond(x[0] > 0, lambda: tf.sin(x * w)[:2], lambda: tf.exp(x)[None])


def switch(x, w):
    return tf.switch_case(tf.argmax(x, output_type=tf.int32), [lambda: x, lambda: tf.exp(x * w), lambda: w * tf.cos(x)])


def loop(x, w):
    return repeat(3, lambda i, y: [tf.sin(y * w) + x], x)[0]


def loop_without_passes(x, w):
    return repeat(tf.size(x) - 3, lambda i, y: [y * w], tf.sin(x))[0]


def loop_until_large(x, w):
    return tf.while_loop(lambda y: tf.reduce_sum(y) < 9, lambda y: [y * (1.2 + w * w)], [tf.exp(x)])[0]


def loop_that_swaps(x, w):
    return repeat(4, lambda i, a, b, c: [b, c, tf.tanh(a * w)], x, tf.ones_like(x), x * x)[1]


def loop_that_grows(x, w):
    def body(i, y):
        return i + 1, tf.concat([tf.sin(y), x * w], 0)

    return tf.while_loop(lambda i, _: i < 2, body, (0, x), (tf.TensorShape([]), tf.TensorShape(None)))[1]


def loop_over_parts(x, w):
    return repeat(3, lambda i, y: [tf.sin(y + x[i] * tf.gather(w, i) + tf.gather(x, 2 - i))], tf.zeros_like(x[0]))[0]


def nested_loops(x, w):
    return repeat(3, lambda i, y: repeat(i, lambda j, z: [tf.sin(z * y + w)], y), x)[0]


def branch_in_loop(x, w):
    return repeat(3, lambda i, y: [tf.cond(i % 2 == 0, lambda: branch(y, w), lambda: y + x)], x)[0]


def loop_in_branch(x, w):
    return tf.cond(x[0] > 0, lambda: loop(x, w), lambda: nested_loops(x, w))


def function_in_loop(x, w):
    inner = loop if tf.executing_eagerly() else tf.function(loop)
    return repeat(2, lambda i, y: [inner(y, w)], x)[0]


def custom_gradient_in_loop(x, w):
    @tf.custom_gradient
    def steep(y):
        return tf.sin(y), lambda upstream: 2 * upstream * tf.cos(y)

    return repeat(2, lambda i, y: [steep(y * w)], x)[0]


def array_in_loop(x, w):
    def step(i, results):
        return [results.write(i + 1, tf.sin(results.read(i) * w + results.read(0)))]

    return repeat(3, step, array(1, dynamic_size=True).write(0, x))[0].stack()


def array_overwritten(x, w):
    results = array(4).scatter([2, 0, 2], tf.exp(x * w)).write(0, x[1] ** 3)
    return results.gather([2, 0, 2, 3]) * results.stack()


def array_in_pieces(x, w):
    pieces = array(3, infer_shape=False).split(tf.exp(x * w), [1, 0, 2])
    return pieces.write(1, tf.sin(pieces.read(2))).concat() * array(2).split(tf.sin(x), [2, 1]).read(1)


def array_in_branch(x, w):
    rows = array(3).unstack(tf.sin(x * w))
    return tf.cond(x[0] > 0, lambda: rows.write(1, rows.read(0) * rows.read(2)), lambda: rows).stack()


def maps(x, w):
    rows = tf.map_fn(lambda row: tf.sin(row * w), x)
    return tf.scan(lambda total, row: tf.sin(total * row), rows, reverse=True) * tf.foldl(tf.multiply, x)


def vectorized(x, w):
    return tf.vectorized_map(lambda row: branch(loop(row * x, w), w), x)


def vectorized_shared_control(x, w):
    return tf.vectorized_map(lambda row: tf.cond(x[0] > 0, lambda: loop_that_swaps(row * x, w), lambda: loop(x, w)), x)


def vectorized_arrays(x, w):
    return tf.vectorized_map(lambda row: maps(row * x, w), x)


def vectorized_gradients(x, w):
    return tf.vectorized_map(lambda row: by_tape(branch_in_loop)(row * x, w), x)


PROGRAMS = pytest.mark.parametrize(
    "program",
    [
        *(branch, branches_of_different_shapes, switch, loop, loop_without_passes, loop_until_large, loop_that_swaps),
        *(loop_that_grows, loop_over_parts, nested_loops, branch_in_loop, loop_in_branch, function_in_loop),
        *(
            custom_gradient_in_loop,
            array_in_loop,
            array_overwritten,
            array_in_pieces,
            array_in_branch,
            maps,
            vectorized,
            vectorized_shared_control,
            vectorized_arrays,
            vectorized_gradients,
        ),
    ],
)
SHAPES = pytest.mark.parametrize("shape", [[3], [None]], ids=["known", "unknown"])


def mixed(gradients):
    """One value that depends on all the gradients, not linearly."""
    of_x, of_w = map(tf.convert_to_tensor, gradients)
    return tf.sin(0.2 * of_x) + 0.1 * of_w


def by_tape(function):
    def derivative(x, w):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.sin(function(x, w))
        return mixed(tape.gradient(y, [x, w], unconnected_gradients="zero"))

    return derivative


def by_graph(function):
    return lambda x, w: mixed(tf.gradients(tf.sin(function(x, w)), [x, w], unconnected_gradients="zero"))


def assert_same_derivatives(program, shape, inside, around):
    w = tf.Variable([0.6, -0.8, 0.4], dtype=tf.float64)
    expected = inner = program
    for differentiate in inside:
        inner, expected = differentiate(inner), by_tape(expected)
    traced = tf.function(lambda x: inner(x, w), input_signature=[tf.TensorSpec(shape, tf.float64)], autograph=False)

    def actual(x, _):
        return traced(x)

    for differentiate in around:
        actual, expected = differentiate(actual), by_tape(expected)
    for point in POINTS:
        x = tf.constant(point, tf.float64)
        np.testing.assert_allclose(actual(x, w), expected(x, w), rtol=1e-9, atol=1e-11)


@PROGRAMS
@SHAPES
@pytest.mark.parametrize("order", range(ORDER + 1))
def test_tapes_inside(program, shape, order):
    assert_same_derivatives(program, shape, [by_tape] * order, [])


@PROGRAMS
@SHAPES
def test_gradients_inside(program, shape):
    assert_same_derivatives(program, shape, [by_graph] * ORDER, [])


@PROGRAMS
@SHAPES
@pytest.mark.parametrize("around", range(1, ORDER + 1))
def test_tapes_around(program, shape, around):
    assert_same_derivatives(program, shape, [by_tape] * (ORDER - around), [by_tape] * around)


@PROGRAMS
@SHAPES
def test_hessians_jacobians_and_forward_mode(program, shape):
    w = tf.Variable([0.6, -0.8, 0.4], dtype=tf.float64)

    def by_jacobian(x, is_vectorized):
        with tf.GradientTape(persistent=True) as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                y = tf.sin(program(x, w))
            gradient = tf.convert_to_tensor(inner.gradient(y, x))
        return outer.jacobian(gradient, x, experimental_use_pfor=is_vectorized)

    def by_accumulator(x):
        with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as accumulator:
            y = program(x, w)
        return accumulator.jvp(y)

    @tf.function(input_signature=[tf.TensorSpec(shape, tf.float64)], autograph=False)
    def traced(x):
        return tf.hessians(tf.sin(program(x, w)), x)[0], by_jacobian(x, True), by_accumulator(x)

    x = tf.constant(POINTS[0], tf.float64)
    hessian = by_jacobian(x, False)
    for got, want in zip(traced(x), (hessian, hessian, by_accumulator(x)), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-11)


def test_a_variable_that_a_loop_changes_is_differentiated_at_each_value():
    w = tf.Variable(2.0)

    def body(i, y):
        product = y * w
        w.assign_add(1.0)
        return [product]

    @tf.function
    def gradients(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            (y,) = repeat(3, body, x)
        return tape.gradient(y, [x, w])

    assert [float(each) for each in gradients(tf.constant(1.0))] == [2 * 3 * 4, 3 * 4 + 2 * 4 + 2 * 3]
