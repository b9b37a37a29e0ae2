"""DType and as_dtype, against TensorFlow."""

import copy
import pickle

import ml_dtypes
import numpy as np
import pytest

import tfcompat
from agreement import assert_agrees, cases

NAMES = [dtype.name for dtype in tfcompat._dtypes.BY_NUMBER.values()] + ["half", "double"]
MEMBERS = [
    "name",
    "size",
    "as_datatype_enum",
    "as_numpy_dtype",
    "base_dtype",
    "real_dtype",
    "min",
    "max",
    "is_bool",
    "is_integer",
    "is_unsigned",
    "is_floating",
    "is_complex",
    "is_numeric",
    "is_quantized",
    "is_numpy_compatible",
]


@pytest.mark.parametrize("name", NAMES)
def test_members(name):
    for member in MEMBERS:
        assert_agrees(lambda tf, member=member: getattr(getattr(tf.dtypes, name), member))
    assert_agrees(lambda tf: [function(getattr(tf, name)) for function in (str, repr, hash, int)])


@pytest.mark.parametrize("name", NAMES)
def test_there_is_one_instance(name):
    dtype = getattr(tfcompat, name)
    copies = pickle.loads(pickle.dumps(dtype)), copy.deepcopy(dtype), tfcompat.DType(dtype.as_datatype_enum)
    assert all(each is dtype for each in copies)


@pytest.mark.parametrize(
    "value",
    [
        float,
        int,
        bool,
        complex,
        str,
        object,
        None,
        0,
        3,
        99,
        [1],
        "float",
        "half",
        "int",
        "f4",
        b"float32",
        np.zeros(2),
        np.dtype(">f4"),
        np.dtype("U3"),
        np.dtype("S3"),
        np.str_,
        np.object_,
        np.bool_,
        np.longlong,
        np.longdouble,
        np.floating,
        ml_dtypes.bfloat16,
    ],
    ids=repr,
)
def test_as_dtype(value):
    assert_agrees(lambda tf: tf.as_dtype(value))
    assert_agrees(lambda tf: (tf.float32 == value, tf.float32 != value))


@cases(
    lambda tf: tf.DType(99),
    lambda tf: tf.float32.is_compatible_with(np.float32),
    lambda tf: tf.float32.is_compatible_with(tf.int32),
    lambda tf: tf.float32.is_compatible_with("x"),
    lambda tf: [dtype.limits for dtype in (tf.uint8, tf.int16, tf.float32)],
    lambda tf: tf.complex64.limits,
    lambda tf: tf.int32.is_subtype_of(tf.int32),
    lambda tf: tf.int32.most_specific_common_supertype([tf.int32, tf.int64]),
)
def test_methods(case):
    assert_agrees(case)


def test_dtype_of():
    values = [True, 1, 2**40, 1.0, 1j, "a", np.int8(1), tfcompat.Variable([1.0], dtype=tfcompat.float64)]
    want = ["bool", "int32", "int64", "float32", "complex128", "string", "int8", "float64"]
    assert [tfcompat.dtypes.dtype_of(value).name for value in values] == want
    with pytest.raises(ValueError):
        tfcompat.dtypes.dtype_of(None)


def test_most_and_least_precise():
    assert tfcompat.dtypes.most_precise(tfcompat.uint8, "int8") is tfcompat.int8
    assert tfcompat.dtypes.most_precise(np.float16, tfcompat.bfloat16, tfcompat.int64) is tfcompat.float16
    assert tfcompat.dtypes.least_precise(tfcompat.string, tfcompat.uint64, tfcompat.complex64) is tfcompat.uint64
    with pytest.raises(ValueError, match="at least one"):
        tfcompat.dtypes.least_precise()
    with pytest.raises(tfcompat.errors.InvalidDataTypeError, match="variant"):
        tfcompat.dtypes.most_precise(tfcompat.int8, tfcompat.variant)
