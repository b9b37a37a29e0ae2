"""Eager branches and loops, against TensorFlow."""

import numpy as np
import pytest

import tfcompat
from agreement import assert_agrees, cases


def one():
    return 1


def two():
    return 2


def pairs(tf, *truths):
    return [(tf.constant(truth), lambda position=position: [position]) for position, truth in enumerate(truths)]


def count(tf, loop_vars, body=lambda i, *rest: [i + 1, *rest], **options):
    return tf.while_loop(lambda i, *_: i < 3, body, loop_vars, **options)


def loop_gradient(tf):
    x = tf.constant(1.5)
    with tf.GradientTape() as tape:
        tape.watch(x)
        _, array = count(tf, [0, tf.TensorArray(tf.float32, 3)], lambda i, array: [i + 1, array.write(i, x * x * i)])
        result = array.stack()
    return result, tape.gradient(result, x)


@cases(
    lambda tf: tf.cond(True, one, two),
    lambda tf: tf.cond(tf.constant(False), one, two),
    lambda tf: tf.cond(tf.constant([True]), lambda: [1], two),
    lambda tf: tf.cond(tf.constant([True, True]), one, two),
    lambda tf: tf.cond(True, one),
    lambda tf: tf.cond(True, one, 2),
    lambda tf: tf.cond(None, one, two),
)
def test_cond(case):
    assert_agrees(case)


@cases(
    lambda tf: tf.case(pairs(tf, True)),
    lambda tf: tf.case(pairs(tf, False)),
    lambda tf: tf.case(pairs(tf, False, False)),
    lambda tf: tf.case(pairs(tf, False, True, True)),
    lambda tf: tf.case(pairs(tf, False, True), strict=True),
    lambda tf: tf.case(pairs(tf, True), two),
    lambda tf: tf.case(pairs(tf, False), two, exclusive=True),
    lambda tf: tf.case(pairs(tf, True, True), two, exclusive=True),
    lambda tf: tf.case([], two),
    lambda tf: tf.case([(True, one)]),
    lambda tf: tf.case([[tf.constant(True), one]]),
    lambda tf: tf.case(pairs(tf, True), 2),
    lambda tf: tf.case(iter([]), two),
)
def test_case(case):
    assert_agrees(case)


@cases(
    lambda tf: tf.switch_case(tf.constant(0), [one, two]),
    lambda tf: tf.switch_case(tf.constant(-1), [one, two]),
    lambda tf: tf.switch_case(tf.constant(2), (one, one), two),
    lambda tf: tf.switch_case(tf.constant(0, tf.int64), {1: one, 0: two}),
    lambda tf: tf.switch_case(tf.constant(0), [(1, one), (0, two)]),
    lambda tf: tf.switch_case(0, [one, two]),
    lambda tf: tf.switch_case(tf.constant(0.0), [one, two]),
    lambda tf: tf.switch_case(tf.constant([0]), [one, two]),
    lambda tf: tf.switch_case(tf.constant(0), {1: one, 2: two}),
    lambda tf: tf.switch_case(tf.constant(0), [(0, one), (0, two)]),
    lambda tf: tf.switch_case(tf.constant(0), [], one),
    lambda tf: tf.switch_case(tf.constant(0), [1]),
    lambda tf: tf.switch_case(tf.constant(0), one),
    lambda tf: tf.switch_case(tf.constant(0), {"a": one}),
    lambda tf: tf.switch_case(tf.constant(0), [one, (1, two)]),
)
def test_switch_case(case):
    assert_agrees(case)


@cases(
    lambda tf: count(tf, [0]),
    lambda tf: count(tf, [5]),
    lambda tf: count(tf, [0], lambda i: (i + 1,)),
    lambda tf: count(tf, (tf.constant(0),), lambda i: i + 1),
    lambda tf: count(tf, [0, "a", {"k": np.ones(1)}]),
    lambda tf: count(tf, [0, tf.Variable(1)]),
    lambda tf: count(tf, [0, tf.IndexedSlices(tf.ones([1]), tf.constant([0]))])[1].values,
    lambda tf: count(tf, [0, 1], maximum_iterations=2),
    lambda tf: count(tf, [0, 1], maximum_iterations=tf.constant(0)),
    lambda tf: count(tf, [0], maximum_iterations=[1]),
    lambda tf: count(tf, [0], parallel_iterations=0),
    lambda tf: count(tf, [0, [1]], lambda i, j: [i + 1, (1,)]),
    lambda tf: count(tf, [0, 1], lambda i, j: [i + 1, [j]]),
    lambda tf: count(tf, [0, 1], lambda i, j: [i + 1]),
    lambda tf: count(tf, [0, None]),
    lambda tf: count(tf, []),
    lambda tf: count(tf, tf.constant(0)),
    lambda tf: count(tf, [0], 1),
    lambda tf: loop_gradient(tf),
    lambda tf: tf.tuple([tf.constant(1), None], [tf.constant(2)]),
)
def test_while_loop_and_tuple(case):
    assert_agrees(case)


def test_exclusive_is_checked_without_a_default():
    with pytest.raises(tfcompat.errors.InvalidArgumentError, match=r"\[0, 1\]"):
        tfcompat.case(pairs(tfcompat, True, True), exclusive=True)
