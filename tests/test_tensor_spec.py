"""Type specs."""

import copy
import pickle

import numpy as np

from agreement import assert_agrees, cases


def specs(tf):
    return [
        *(tf.TensorSpec(shape) for shape in (None, [], [2], [3], [None], [2, None])),
        tf.TensorSpec([2], tf.int32),
        tf.TensorSpec([2], name="a"),
        tf.TensorSpec([3], name="a"),
        tf.IndexedSlicesSpec(),
        tf.IndexedSlicesSpec([4, 2], dense_shape_dtype=tf.int32, indices_shape=[1]),
        tf.IndexedSlicesSpec([4, 3], dense_shape_dtype=tf.int32),
    ]


def for_all_pairs(tf, relation):
    return [repr(relation(a, b)) for a in specs(tf) for b in specs(tf)]


def described(tf, value):
    return repr(tf.type_spec_from_value(value))


@cases(
    lambda tf: [*map(repr, specs(tf)), repr(tf.TensorArraySpec([2], tf.int32, True))],
    lambda tf: for_all_pairs(tf, lambda a, b: a == b),
    lambda tf: for_all_pairs(tf, lambda a, b: a.is_subtype_of(b)),
    lambda tf: for_all_pairs(tf, lambda a, b: type(a) is type(b) and a.is_compatible_with(b)),
    lambda tf: for_all_pairs(tf, lambda a, b: a.most_specific_common_supertype([b])),
    lambda tf: tf.TensorSpec([1]).most_specific_compatible_type(tf.TensorSpec([1], tf.int32)),
    lambda tf: [len({*specs(tf), *specs(tf)}), pickle.loads(pickle.dumps(specs(tf))) == copy.deepcopy(specs(tf))],
    lambda tf: [tf.TensorSpec([None]).is_compatible_with(x) for x in (tf.ones(2), tf.ones(()), np.ones(1, "f"), 1)],
    lambda tf: repr([tf.TensorSpec.from_tensor(tf.ones(2), "n"), tf.TensorSpec.from_spec(tf.TensorSpec([], name="a"))]),
    lambda tf: tf.TensorSpec.from_tensor(np.ones(1)),
    lambda tf: tf.TensorSpec([-1]),
    lambda tf: tf.TensorSpec([1], "nothing"),
    lambda tf: [described(tf, x) for x in ([1, 2], np.ones(2), tf.Variable([1]), tf.TensorArray(tf.int32, 1))],
    lambda tf: described(tf, tf.IndexedSlices(tf.ones([1, 2]), tf.constant([0]), tf.constant([3, 2]))),
    lambda tf: described(tf, tf.IndexedSlices(tf.ones([1, 2]), tf.constant([0]))),
    lambda tf: described(tf, object()),
    lambda tf: [spec.value_type.__name__ for spec in (*specs(tf), tf.TensorArraySpec())],
)
def test_specs(case):
    assert_agrees(case)
