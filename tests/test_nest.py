"""nest and IndexedSlices, against TensorFlow."""

import dataclasses
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest

import tfcompat
from agreement import assert_agrees, cases

Pair = namedtuple("Pair", "a b")
Twin = namedtuple("Pair", "a b")
Other = namedtuple("Other", "a b")


class ListSubclass(list):
    pass


@dataclasses.dataclass
class Plain:
    value: object


@dataclasses.dataclass
class Labelled:
    label: str
    value: object

    def __tf_flatten__(self):
        return (self.label,), (self.value,)

    @classmethod
    def __tf_unflatten__(cls, metadata, components):
        return cls(*metadata, *components)


@dataclasses.dataclass
class LikeAttrs:
    __attrs_attrs__ = (SimpleNamespace(name="b"), SimpleNamespace(name="a"))
    b: object
    a: object


CONTAINERS = [
    1,
    None,
    [],
    [1, 2],
    (1, 2),
    [1, [2]],
    [[1], 2],
    ListSubclass([1, 2]),
    Pair(1, 2),
    Twin(1, 2),
    Other(1, 2),
    {"b": 1, "a": 2},
    {"b": 1, "c": 2},
    {"a": 1},
    OrderedDict(b=1, a=2),
    Labelled("x", [1, 2]),
]
STRUCTURES = [
    *CONTAINERS,
    "ab",
    b"ab",
    {1, 2},
    range(2),
    deque([1]),
    {"b": 1, "a": 2}.items(),
    defaultdict(list, b=1),
    Counter("aab"),
    {1: 1, "a": 2},
    Plain(1),
    [{"z": (1, Pair(2, [])), "y": None}, 3],
]


@pytest.mark.parametrize("structure", STRUCTURES, ids=repr)
def test_one_structure(structure):
    assert_agrees(lambda tf: tf.nest.is_nested(structure))
    assert_agrees(lambda tf: tf.nest.flatten(structure))
    assert_agrees(lambda tf: tf.nest.map_structure(str, structure))
    for count in range(5):
        assert_agrees(lambda tf, count=count: tf.nest.pack_sequence_as(structure, list(range(count))))


@pytest.mark.parametrize("first", CONTAINERS, ids=repr)
@pytest.mark.parametrize("check_types", [True, False])
def test_two_structures(first, check_types):
    for second in CONTAINERS:
        assert_agrees(lambda tf, second=second: tf.nest.assert_same_structure(first, second, check_types))
        assert_agrees(lambda tf, second=second: tf.nest.map_structure(Pair, first, second, check_types=check_types))


def test_attrs_classes_and_read_only_mappings():
    structure = LikeAttrs(1, MappingProxyType({"k": 2}))
    assert tfcompat.nest.flatten(structure) == [1, 2]
    assert tfcompat.nest.map_structure(str, structure) == LikeAttrs("1", MappingProxyType({"k": "2"}))


def test_a_structure_that_contains_itself_raises():
    loop = []
    loop.append({"again": loop})
    with pytest.raises(RecursionError):
        tfcompat.nest.flatten(loop)
    with pytest.raises(RecursionError):
        tfcompat.nest.assert_same_structure(loop, loop)


def slices(tf, has_shape=True):
    values = tf.constant([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    return tf.IndexedSlices(values, tf.constant([2, 0, 2]), tf.constant([4, 2]) if has_shape else None)


def gradient_through_slices(tf):
    rows = slices(tf)
    with tf.GradientTape() as tape:
        tape.watch(rows.values)
        result = tf.convert_to_tensor(rows) ** 2
    return tf.convert_to_tensor(tape.gradient(result, rows.values))


@cases(
    lambda tf: tf.nest.map_structure(1, [1]),
    lambda tf: tf.nest.map_structure(str),
    lambda tf: tf.nest.map_structure(str, [1], unknown=1),
    lambda tf: tf.nest.pack_sequence_as([1], 1),
    lambda tf: tf.nest.pack_sequence_as([1], "a"),
    lambda tf: tf.nest.pack_sequence_as([1, 2], np.array([1, 2])),
)
def test_bad_arguments(case):
    assert_agrees(case)


@cases(
    lambda tf: (tf.nest.is_nested(slices(tf)), len(tf.nest.flatten([slices(tf)]))),
    lambda tf: tf.nest.flatten([slices(tf), {"k": slices(tf, False)}], expand_composites=True),
    lambda tf: tf.nest.map_structure(lambda t: t * 2, slices(tf), expand_composites=True).dense_shape,
    lambda tf: tf.nest.pack_sequence_as(slices(tf, False), [1, 2], expand_composites=True).indices,
    lambda tf: tf.nest.assert_same_structure(slices(tf), slices(tf, False)),
    lambda tf: tf.nest.assert_same_structure(slices(tf), slices(tf, False), expand_composites=True),
    lambda tf: tf.nest.assert_same_structure(slices(tf), [1, 2, 3], expand_composites=True),
    lambda tf: (slices(tf).shape, slices(tf, False).shape, slices(tf).dtype, slices(tf).device, slices(tf).consumers()),
    lambda tf: (str(slices(tf)), str(slices(tf, False))),
    lambda tf: slices(tf).name,
    lambda tf: slices(tf).op,
    lambda tf: slices(tf).graph,
    lambda tf: tf.convert_to_tensor(-slices(tf)),
    lambda tf: tf.convert_to_tensor(slices(tf, False)),
    lambda tf: tf.convert_to_tensor(slices(tf), tf.int32),
    lambda tf: tf.ones([4, 2]) * slices(tf),
    lambda tf: gradient_through_slices(tf),
)
def test_indexed_slices(case):
    assert_agrees(case)
