"""TensorShape, against TensorFlow."""

import operator
import pickle

import numpy as np
import pytest

import tfcompat
from agreement import assert_agrees, cases

SHAPES = [None, [], [2], [None], [3], [2, 3], [2, None], [None, 3], [0, 1, 2]]


@pytest.mark.parametrize(
    "use",
    [
        str,
        repr,
        len,
        list,
        bool,
        lambda s: (s.rank, s.ndims, s.num_elements(), s.is_fully_defined()),
        lambda s: s.as_list(),
        lambda s: s.assert_is_fully_defined(),
        lambda s: s.dims and [(d.value, str(d), repr(d), d == 2, d.is_compatible_with(2)) for d in s.dims],
        lambda s: s.dims and s.dims[0].merge_with(2).value,
        lambda s: pickle.loads(pickle.dumps(s)),
        lambda s: s[0],
        lambda s: s[-1],
        lambda s: (s[1:], s[:2], s[-2:], s[3:1], s[1:3]),
        lambda s: s[::-1],
        lambda s: (s + 2, operator.add((1,), s)),
    ],
)
def test_uses_of_one_shape(use):
    for dims in SHAPES:
        assert_agrees(lambda tf, dims=dims: use(tf.TensorShape(dims)))


@pytest.mark.parametrize(
    "method",
    [
        "__eq__",
        "__ne__",
        "__add__",
        "concatenate",
        "merge_with",
        "is_compatible_with",
        "assert_is_compatible_with",
        "assert_same_rank",
        "most_specific_compatible_shape",
        "is_subtype_of",
    ],
)
@pytest.mark.parametrize("dims", SHAPES, ids=str)
def test_uses_of_two_shapes(method, dims):
    for other in SHAPES:
        assert_agrees(lambda tf, other=other: getattr(tf.TensorShape(dims), method)(other))
        assert_agrees(lambda tf, other=other: getattr(tf.TensorShape(dims), method)(tf.TensorShape(other)))


@pytest.mark.parametrize("method", ["assert_has_rank", "with_rank", "with_rank_at_least", "with_rank_at_most"])
def test_rank_checks(method):
    for dims in SHAPES:
        assert_agrees(lambda tf, dims=dims: getattr(tf.TensorShape(dims), method)(1))


def test_hash_follows_equality():
    assert {tfcompat.TensorShape([1, None]): "found"}[1, None] == "found"


@cases(
    lambda tf: tf.TensorShape(3),
    lambda tf: tf.TensorShape([-1]),
    lambda tf: tf.TensorShape([1.0]),
    lambda tf: tf.TensorShape("1"),
    lambda tf: tf.TensorShape([[1]]),
    lambda tf: tf.TensorShape(np.array([1, 2])),
    lambda tf: tf.TensorShape(tf.constant([1, 2])),
    lambda tf: tf.TensorShape(tf.constant(2)),
    lambda tf: tf.TensorShape(tf.TensorShape([1, None]).dims),
    lambda tf: tf.TensorShape([1]) == "a",
    lambda tf: tf.TensorShape([1]) == [-1],
    lambda tf: tf.TensorShape([1, 2]).most_specific_common_supertype([tf.TensorShape([1, 3])]),
    lambda tf: tf.TensorShape([1]).most_specific_common_supertype([[1]]),
    lambda tf: [repr((a + 1, 7 - a, a * a, a // 2, 7 % a, a > 2, a >= 3)) for a in tf.TensorShape([3, None]).dims],
    lambda tf: tf.TensorShape([3]).dims[0] - 4,
    lambda tf: tf.reshape(tf.range(6), [tf.TensorShape([3]).dims[0], -1]),
    lambda tf: tf.zeros([2, 3]).shape,
    lambda tf: tf.zeros(tf.TensorShape([2, 1])),
)
def test_construction_and_comparison(case):
    assert_agrees(case)
