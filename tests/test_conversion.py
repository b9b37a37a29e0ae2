"""Values become the tensors that TensorFlow makes of them, and come back out whole."""

import copy
import pickle

import numpy as np
import pandas
import pytest
import tensorflow
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tfcompat as tf

NUMERIC = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex64 complex128"

VALUES = [
    *(1, 2**40, -(2**63), 1.5, 1e-50, float("nan"), 1j, True, "é", b"a\0b", [], [[], []], (1, 2), range(3)),
    *([1, 2.5], [1, 2**40], [1, 1j], [[1, 2], [3, 4]], ["a", b"b"], [np.float64(1), 2.0], [np.int8(1), 2]),
    *(np.float16(1), np.uint64(2**63), np.array("a"), np.array(["a", "bc"]), np.array([b"x"], object)),
    *([np.ones(2), np.zeros(2)], 2**64, 1e40, None, [True, 2], [[1], [1, 2]], [1, "a"], {"a": 1}, object()),
]


def outcome(library, make):
    try:
        tensor = make(library)
    except (TypeError, ValueError) as error:
        return TypeError if isinstance(error, TypeError) and not isinstance(error, ValueError) else ValueError
    return tensor.dtype.name, tuple(tensor.shape), repr(np.asarray(tensor.numpy()).tolist())


def assert_same_outcome(make):
    got, want = outcome(tf, make), outcome(tensorflow, make)
    if isinstance(want, type):
        with pytest.raises(want):
            make(tf)
    else:
        assert got == want


@pytest.mark.parametrize("value", VALUES, ids=lambda value: repr(value)[:20].partition(" at")[0])
def test_natural_dtype(value):
    assert_same_outcome(lambda library: library.convert_to_tensor(value))


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float16", "float64", "complex64", "bool", "string"])
@pytest.mark.parametrize("value", [1, 1.5, True, [1, 2], np.array([1.5, 2.5]), np.array([1, 0])], ids=repr)
def test_required_dtype(value, dtype):
    if dtype == "string" and isinstance(value, np.ndarray):
        with pytest.raises((TypeError, ValueError)):
            tf.constant(value, dtype)
    elif value is True and dtype in ("uint8", "complex64"):  # TensorFlow takes a bool for the other numbers only.
        assert tf.constant(value, dtype) == 1
    else:
        assert_same_outcome(lambda library: library.constant(value, dtype))


@pytest.mark.parametrize(
    "make",
    [
        lambda tf: tf.constant(7, shape=[2, 3]),
        lambda tf: tf.constant([7], shape=[2]),
        lambda tf: tf.constant(range(6), shape=[2, 3]),
        lambda tf: tf.constant([1, 2], shape=[3]),
        lambda tf: tf.constant([tf.constant(1), tf.constant([2])]),
        lambda tf: tf.constant(tf.constant(1), tf.float32),
        lambda tf: tf.convert_to_tensor(tf.constant(1), tf.float32),
        lambda tf: tf.convert_to_tensor([[tf.constant(1.0), 2], [3, tf.Variable(4.0)]]),
        lambda tf: tf.convert_to_tensor(1, dtype_hint=tf.float64),
        lambda tf: tf.convert_to_tensor(1.5, dtype_hint=tf.int32),
        lambda tf: tf.convert_to_tensor(tf.TensorShape([2, 3])),
        lambda tf: tf.convert_to_tensor(pandas.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})),
        lambda tf: tf.convert_to_tensor(pandas.Series([1, 2, 3], index=[5, 3, 1])[::-1]),
        lambda tf: np.float64(2.5) * tf.constant([1.0]),
        lambda tf: np.ones(2) + tf.constant([1.0]),
        lambda tf: tf.constant([1.0], tf.float64) * 0.1,
        lambda tf: tf.constant([1, 2]) == tf.constant([1, 2, 3]),
        lambda tf: tf.constant([1]) * 1.5,
    ],
)
def test_rules(make):
    assert_same_outcome(make)


@pytest.mark.parametrize("value", [300, -1, [1, 256]])
def test_an_int_that_does_not_fit_is_refused(value):
    with pytest.raises((ValueError, TypeError, OverflowError), match="uint8"):
        tf.constant(value, tf.uint8)


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="32"):
        tf.constant(endless)


def test_a_memory_map_is_copied(tmp_path):
    mapped = np.memmap(tmp_path / "data", np.float32, "w+", shape=(3, 2))
    mapped[:] = 1
    tensor, total = tf.identity(mapped), tf.reduce_sum(mapped)
    mapped[:] = 2
    assert tensor.numpy().sum() == total.numpy() == 6


def test_ways_out():
    tensor = tf.constant([[1.0, 2.0]])
    view, own = np.asarray(tensor), tensor.numpy()
    assert not view.flags.writeable and memoryview(tensor).readonly
    assert np.shares_memory(view, np.asarray(tensor))
    own[:] = np.array(tensor)[:] = 0
    assert memoryview(tensor).tolist() == [[1.0, 2.0]]
    assert type(tf.constant(1).numpy()) is np.int32
    assert (int(tf.constant(2.7)), float(tf.constant(2)), complex(tf.constant(1j)), "abc"[tf.constant(1)]) == (
        2,
        2,
        1j,
        "b",
    )


@pytest.mark.parametrize("value", [1.0, "a", ["a"], [1, 2], [[1.0, 2.0], [3.0, 4.0]], True, []], ids=repr)
def test_text(value):
    def texts(library):
        tensor = library.constant(value)
        return repr(tensor), str(tensor), f"{tensor}", repr(library.Variable(value, name="v"))

    assert texts(tf) == texts(tensorflow)


@pytest.mark.parametrize("dtype", [*NUMERIC.split(), "string"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_pickle_and_deepcopy(dtype, shape):
    tensor = tf.fill(shape, b"a\0") if dtype == "string" else tf.cast(np.arange(np.prod(shape)).reshape(shape), dtype)
    for again in (pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor)):
        assert (again.dtype, again.shape) == (tensor.dtype, tensor.shape)
        assert np.array_equal(again, tensor)


def test_the_stored_form_does_not_change():
    stored = b"ctfcompat._pickling\nload_tensor\n(Vint16\n(I2\ntC\x04\x01\x00\xff\xfftR."
    assert pickle.loads(stored).numpy().tolist() == [1, -1]


@given(
    hnp.arrays(hnp.integer_dtypes(endianness="=") | hnp.floating_dtypes(endianness="="), hnp.array_shapes(min_dims=0))
)
def test_dlpack_round_trip(array):
    tensor = tf.experimental.dlpack.from_dlpack(array.T)
    np.testing.assert_array_equal(np.from_dlpack(tensor), array.T, strict=True)
    np.testing.assert_array_equal(tf.experimental.dlpack.from_dlpack(tf.experimental.dlpack.to_dlpack(tensor)), array.T)


def test_dlpack_never_lets_a_tensor_change():
    source = np.zeros(4)
    tensor = tf.experimental.dlpack.from_dlpack(source)
    source[:] = 1
    assert not np.shares_memory(np.from_dlpack(tensor), np.asarray(tensor))
    if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
        assert not np.from_dlpack(tensor, copy=False).flags.writeable
    assert not tensor.numpy().any()


def test_dlpack_from_a_producer_without_versions():
    class Producer:
        def __dlpack__(self, stream=None):
            return np.arange(3).__dlpack__()

    assert tf.experimental.dlpack.from_dlpack(Producer()).numpy().tolist() == [0, 1, 2]


@given(st.data())
def test_slicing_is_numpys(data):
    shape = data.draw(hnp.array_shapes(min_dims=0, max_dims=5, min_side=0))
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    np.testing.assert_array_equal(tf.constant(array)[key], array[key], strict=True)


def test_python_protocols():
    matrix = tf.constant([[1, 2], [3, 4]])
    assert [row.numpy().tolist() for row in matrix] == [[1, 2], [3, 4]]
    assert len(matrix) == 2 and 3 in matrix[1] and bool(matrix[:1, :1]) and not tf.constant([])
    assert {matrix.ref(): 1}[matrix.ref()] == 1 and matrix.ref().deref() is matrix
    for error, action in [
        (TypeError, hash),
        (ValueError, bool),
        (TypeError, float),
        (TypeError, lambda t: len(t[0, 0])),
    ]:
        with pytest.raises(error):
            action(matrix)


def test_a_large_copy_for_numpy_is_an_ordinary_array():
    tensor = tf.range(5_000_000)
    array = tensor.numpy()
    assert array.flags.owndata and array.flags.writeable
    array[0] = 7
    array.resize(6_000_000, refcheck=False)
    assert (array[0], array[4_999_999], array[-1], int(tensor[0])) == (7, 4_999_999, 0, 0)
