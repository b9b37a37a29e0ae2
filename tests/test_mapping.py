"""`map_fn`, `scan`, the folds, `vectorized_map`, `gradients` and `hessians`, against TensorFlow."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow

import tfcompat
from agreement import ARGUMENTS, assert_agrees, assert_agrees_when_traced, cases


@pytest.fixture
def own_variable_scope():
    """When TensorFlow fails inside a map, it leaves the variable scope changed."""
    with tensorflow.compat.v1.variable_scope("maps"):
        yield


def add(total, row):
    return total + row


def horner(total, row):
    return total * 2 + row


def first(row):
    return row[0]


def product(row):
    return row[0] * row[1]


def magnitude(x):
    if x > 0:
        return x
    return -x


def row_gradient(tf, row):
    with tf.GradientTape() as tape:
        tape.watch(row)
        y = tf.reduce_sum(row * row)
    return tape.gradient(y, row)


MAPS = cases(
    lambda tf, a: tf.map_fn(tf.square, a.any_size),
    lambda tf, a: tf.map_fn(tf.square, a.any_rank),
    lambda tf, a: tf.map_fn(tf.square, np.ones((2, 1))),
    lambda tf, a: tf.map_fn(tf.square, a.vector[:0]),
    lambda tf, a: tf.map_fn(lambda x: tf.stack([x, x, x]), a.matrix[:0]),
    lambda tf, a: tf.map_fn(lambda x: 1, a.vector),
    lambda tf, a: tf.map_fn(lambda x: x > 1, a.vector),
    lambda tf, a: tf.map_fn(lambda x: x > 1, a.vector, tf.bool),
    lambda tf, a: tf.map_fn(lambda x: {"b": x["a"], "a": x["b"]}, {"a": a.vector, "b": -a.vector}),
    lambda tf, a: tf.map_fn(lambda x: [x, x[0]], a.matrix, fn_output_signature=[tf.TensorSpec([2]), tf.float32]),
    lambda tf, a: tf.map_fn(lambda x: tf.map_fn(tf.square, x), a.matrix),
    lambda tf, a: tf.map_fn(tf.square, a.matrix, fn_output_signature=tf.TensorSpec([3])),
    lambda tf, a: tf.map_fn(product, (a.vector, a.vector)),
    lambda tf, a: tf.map_fn(list, (a.vector, a.vector)),
    lambda tf, a: tf.map_fn(first, (a.vector, a.matrix), tf.float32),
    lambda tf, a: tf.map_fn(tf.range, a.vector),
    lambda tf, a: tf.map_fn(tf.square, a.two),
    lambda tf, a: tf.map_fn(tf.square, []),
    lambda tf, a: tf.scan(add, a.any_size),
    lambda tf, a: tf.scan(horner, a.matrix, reverse=True),
    lambda tf, a: tf.scan(horner, a.vector, 10.0, reverse=True),
    lambda tf, a: tf.scan(add, a.vector[:0], 10.0),
    lambda tf, a: tf.scan(add, a.any_size[:0]),
    lambda tf, a: tf.scan(add, a.two),
    lambda tf, a: tf.scan(add, a.matrix, 0.0),
    lambda tf, a: tf.scan(lambda t, x: (t[1], t[0] + x[0]), (a.vector, a.vector)),
    lambda tf, a: tf.scan(lambda t, x: [t[1], t[0] + x], a.vector, (0.0, 1.0)),
    lambda tf, a: tf.foldl(horner, a.any_size),
    lambda tf, a: tf.foldr(horner, a.matrix),
    lambda tf, a: tf.foldr(horner, a.vector, 1.0),
    lambda tf, a: tf.foldl(horner, a.any_size[:0]),
    lambda tf, a: tf.foldl(horner, a.vector[:0], tf.constant(1.0)),
    lambda tf, a: tf.foldl(add, a.matrix, 0.0),
    lambda tf, a: tf.foldl(lambda t, x: t + product(x), (a.vector, a.any_size), 0.0),
    lambda tf, a: tf.vectorized_map(tf.square, a.any_size),
    lambda tf, a: tf.vectorized_map(tf.square, a.any_rank),
    lambda tf, a: tf.vectorized_map(tf.square, a.vector[:0]),
    lambda tf, a: tf.vectorized_map(lambda x: (product(x), 1, None), (a.vector, a.vector[:1])),
    lambda tf, a: tf.vectorized_map(product, (a.any_size[:1], a.any_size)),
    lambda tf, a: tf.vectorized_map(product, (a.vector, a.matrix)),
    lambda tf, a: tf.vectorized_map(lambda x: row_gradient(tf, x), a.matrix),
    lambda tf, a: tf.vectorized_map(lambda x: tf.vectorized_map(lambda y: x * y, x), a.matrix),
    lambda tf, a: tf.vectorized_map(lambda x: tf.scan(horner, x), a.matrix),
    lambda tf, a: tf.vectorized_map(lambda x: tf.IndexedSlices(x, tf.constant([0, 0]), tf.constant([3])), a.matrix),
    lambda tf, a: tf.vectorized_map(tf.square, a.two),
)


@MAPS
def test_eager(case, own_variable_scope):
    def arguments(tf):
        return SimpleNamespace(**{name: tf.constant(value) for name, (value, _) in ARGUMENTS.items()})

    assert_agrees(lambda tf: case(tf, arguments(tf)))


@MAPS
def test_traced(case, own_variable_scope):
    assert_agrees_when_traced(case)


def stopped(tf, x):
    y = 2 * x
    return tf.gradients(x * y, [x, y], stop_gradients=y)


@cases(
    lambda tf, a: tf.gradients([a.vector**2, a.vector], (a.vector, a.any_size)),
    lambda tf, a: tf.gradients(a.vector**2, [a.vector, a.any_size], unconnected_gradients="zero"),
    lambda tf, a: tf.gradients(a.vector**2, a.vector, 2.0, gate_gradients=True),
    lambda tf, a: tf.gradients([a.vector**2] * 2, a.vector, [a.vector, None], aggregation_method=2),
    lambda tf, a: tf.gradients(a.vector, a.vector, [a.vector, a.vector]),
    lambda tf, a: tf.gradients(a.vector**2, a.vector, tf.constant([1, 1, 1])),
    lambda tf, a: tf.gradients(tf.complex(a.vector, a.vector), a.vector),
    lambda tf, a: tf.gradients(a.two * a.two, a.two),
    lambda tf, a: tf.gradients(tf.gather(a.vector, [2]), a.vector)[0].indices,
    lambda tf, a: tf.gradients(a.vector, a.vector, aggregation_method=17),
    lambda tf, a: tf.gradients(a.vector, a.vector, unconnected_gradients="all"),
    lambda tf, a: tf.gradients(tf.map_fn(tf.square, a.vector, back_prop=False), a.vector),
    lambda tf, a: stopped(tf, a.vector),
    lambda tf, a: tf.hessians(a.any_size**2 * a.any_size, a.any_size),
    lambda tf, a: tf.hessians(a.any_rank * a.any_rank * a.any_rank, a.any_rank),
    lambda tf, a: tf.hessians([tf.square(a.matrix @ a.matrix), tf.square(a.vector)], [a.matrix, a.vector]),
    lambda tf, a: tf.hessians(tf.foldl(tf.multiply, a.vector), a.vector),
    lambda tf, a: tf.hessians(a.matrix, a.vector),
)
def test_gradients_and_hessians(case):
    assert_agrees_when_traced(case)


@pytest.mark.parametrize("function", [tfcompat.gradients, tfcompat.hessians])
def test_graph_derivatives_are_refused_eagerly(function):
    with pytest.raises(RuntimeError, match="tracing"):
        function(tfcompat.ones([]), tfcompat.ones([]))


def test_hessians_of_a_variable_and_of_a_linear_function():
    variable = tfcompat.Variable([1.0, 2.0])
    cubic, linear = tfcompat.function(
        lambda: [tfcompat.hessians(y, variable)[0] for y in (variable**3, 2 * variable)]
    )()
    assert cubic.numpy().tolist() == [[6, 0], [0, 12]]
    assert linear.numpy().tolist() == [[0, 0], [0, 0]]


def test_row_counts_that_tracing_cannot_see_must_agree():
    specs = [tfcompat.TensorSpec([None])] * 2
    function = tfcompat.function(lambda *both: tfcompat.map_fn(product, both, tfcompat.float32), input_signature=specs)
    with pytest.raises(tfcompat.errors.InvalidArgumentError, match="numbers of rows"):
        function([1.0], [1.0, 2.0])


def test_a_mapped_function_may_branch_on_tensors():
    magnitudes = tfcompat.function(lambda x: tfcompat.map_fn(magnitude, x))
    assert magnitudes(tfcompat.constant([-1, 2])).numpy().tolist() == [
        1,
        2,
    ]


def test_a_loop_that_all_rows_share_is_not_run_row_by_row():
    tf = tfcompat

    def halved(x):
        def body(i, unrelated, y):
            return i + 1, unrelated + 1, tf.cond(i > 0, lambda: y / 2, lambda: x)

        return tf.while_loop(lambda i, *_: i < 3, body, (0, 0.0, tf.zeros([2])))[1:]

    function = tf.function(lambda rows: tf.vectorized_map(halved, rows)).get_concrete_function(tf.TensorSpec([None, 2]))
    assert not [op for op in function.graph.get_operations() if op.type.startswith("List")]
    counts, quarters = function(tf.constant([[4.0, 8.0], [12.0, 16.0]]))
    assert (counts.numpy().tolist(), quarters.numpy().tolist()) == ([3, 3], [[1, 2], [3, 4]])


def test_rows_may_loop_for_different_numbers_of_passes():
    def doubled_past_ten(x):
        return tfcompat.while_loop(lambda _, y: y < 10, lambda i, y: (i + 1, y + y * x), (0, 1.0))[0]

    assert tfcompat.vectorized_map(doubled_past_ten, tfcompat.constant([1.0, 3.0, 9.0])).numpy().tolist() == [4, 2, 1]


def test_each_vectorized_row_has_its_own_random_draw():
    draws = tfcompat.vectorized_map(lambda _: tfcompat.random.uniform([]), tfcompat.zeros([5]))
    assert len(set(draws.numpy())) == 5
