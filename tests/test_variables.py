"""Variables change as TensorFlow's do, atomically and in place, and what was read from them never changes."""

import copy
import pickle
import threading

import numpy as np
import pytest
import tensorflow

import tfcompat as tf


def rows(library):
    return library.IndexedSlices(library.constant([[2.0, 3.0], [4.0, 5.0]]), library.constant([2, 0]))


UPDATES = {
    "assign": lambda tf, v: v.assign(np.ones((3, 2))),
    "assign_add": lambda tf, v: v.assign_add(v),
    "assign_sub": lambda tf, v: v.assign_sub([[1, 2]] * 3),
    "part": lambda tf, v: v[::-2, 1].assign([7, 8]),
    "element": lambda tf, v: v[1, 0].assign(7),
    "batch": lambda tf, v: v.batch_scatter_update(tf.IndexedSlices(tf.ones([3, 1]), tf.constant([[1], [0], [1]]))),
    **{
        f"scatter_{how}": lambda tf, v, how=how: getattr(v, f"scatter_{how}")(rows(tf))
        for how in ("update", "add", "sub", "mul", "div", "min", "max")
    },
    **{
        f"scatter_nd_{how}": lambda tf, v, how=how: getattr(v, f"scatter_nd_{how}")([[0, 1], [2, 0]], [2.5, 3.5])
        for how in ("update", "add", "sub", "min", "max")
    },
}

MISTAKES = {
    "shape": (ValueError, lambda v: v.assign([1.0])),
    "broadcast": (tf.errors.InvalidArgumentError, lambda v: v.assign_add(1.0)),
    "dtype": (ValueError, lambda v: v.assign(tf.ones([3, 2], tf.int32))),
    "row": (tf.errors.InvalidArgumentError, lambda v: v.scatter_add(tf.IndexedSlices(tf.ones([2, 2]), [0, 3]))),
    "cell": (tf.errors.InvalidArgumentError, lambda v: v.scatter_nd_update([[0, 0], [0, 2]], [9.0, 9.0])),
    "part": (tf.errors.InvalidArgumentError, lambda v: v[0].assign([1.0, 2.0, 3.0])),
    "not slices": (TypeError, lambda v: v.scatter_add(tf.ones([3, 2]))),
    "in place": (RuntimeError, lambda v: v.__iadd__(1)),
}

START = np.arange(6, dtype=np.float32).reshape(3, 2)


@pytest.mark.parametrize("update", UPDATES.values(), ids=UPDATES)
@pytest.mark.parametrize("is_read_before", [False, True])
def test_updates(update, is_read_before):
    variable, oracle = tf.Variable(START), tensorflow.Variable(START)
    before = variable.read_value() if is_read_before else START
    np.testing.assert_array_equal(update(tf, variable), update(tensorflow, oracle))
    np.testing.assert_array_equal(variable, oracle)
    np.testing.assert_array_equal(before, np.arange(6).reshape(3, 2))


@pytest.mark.parametrize(("error", "mistake"), MISTAKES.values(), ids=MISTAKES)
def test_a_failed_update_changes_nothing(error, mistake):
    variable = tf.Variable(START)
    with pytest.raises(error):
        mistake(variable)
    np.testing.assert_array_equal(variable, START)


def test_the_first_value_is_not_shared():
    first = tf.constant(START)
    tf.Variable(first).assign_add(first)
    np.testing.assert_array_equal(first, START)


def test_updates_keep_the_buffer():
    variable = tf.Variable(np.zeros((1000, 2), np.float32))
    address = np.asarray(variable).ctypes.data
    variable.scatter_add(rows(tf))
    variable.assign_sub(tf.ones([1000, 2]))
    variable.scatter_nd_update([[5, 1]], [3.0])
    variable[7:9].assign(tf.ones([2, 2]))
    assert np.asarray(variable).ctypes.data == address


def test_properties():
    def describe(library):
        with library.name_scope("layer"):
            v = library.Variable(lambda: [1, 2], dtype="float64", name="w", trainable=False, shape=[None])
        v.assign([1, 2, 3])
        return v.name, v.shape.as_list(), v.dtype.name, v.trainable, v.device, v.numpy().tolist(), float(2 ** v[1] - 1)

    assert describe(tf) == describe(tensorflow)


def test_pickle_and_deepcopy():
    variable = tf.Variable(START, name="w", trainable=False, shape=[None, 2])
    variable.note = "kept"
    for again in (pickle.loads(pickle.dumps(variable)), copy.deepcopy(variable)):
        assert (again.name, again.trainable, again.shape.as_list(), again.note) == ("w:0", False, [None, 2], "kept")
        again.assign_add(START)
        np.testing.assert_array_equal(again, 2 * START)
        np.testing.assert_array_equal(variable, START)


def test_no_update_is_lost_among_threads():
    variable, ones = tf.Variable(tf.zeros([300_000])), tf.ones([300_000])
    is_whole = []

    def work():
        for _ in range(50):
            variable.assign_add(ones)
            value = variable.read_value()
            is_whole.append(bool(tf.reduce_min(value) == tf.reduce_max(value)))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert is_whole == [True] * 200
    assert (variable.numpy() == 200).all()
