"""Each way in which the elementwise engine walks its operands, and the conversions that it makes."""

import ml_dtypes
import numpy as np
import pytest

import tfcompat as tf

DTYPES = [np.uint8, np.int16, np.float16, np.float32, np.int64, np.complex128]
BROADCASTS = [
    *(
        ((rows, row), other)
        for rows, row in [(90, 3), (9001, 7), (700, 63), (700, 65), (130, 300)]
        for other in [(row,), (rows, 1)]
    ),
    ((301, 1), (1, 211)),
    ((37, 1, 3), (1, 401, 3)),
    ((211, 5, 1, 3), (5, 11, 1)),
    ((7, 1, 13, 1), (1, 5, 1, 257)),
    ((3, 1, 50_001), (2, 1)),
]


def sample(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 100, shape, np.uint8).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shapes", BROADCASTS, ids=str)
def test_broadcasts(shapes, dtype):
    x, y = sample(shapes[0], dtype), sample(shapes[1], dtype, 1)
    np.testing.assert_array_equal(tf.subtract(x, y), x - y)
    np.testing.assert_array_equal(tf.subtract(y, x), y - x)
    np.testing.assert_array_equal(tf.equal(x, y), x == y)
    condition = sample(shapes[1][-1:], np.uint8, 2) < 50
    np.testing.assert_array_equal(tf.where(condition, x, y), np.where(condition, x, y))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32, np.float64])
def test_every_tail_with_every_mix_of_scalars(dtype):
    for count in range(1, 270):
        array, scalar = sample(count, dtype), np.array(50, dtype)
        for x, y in (array, array[::-1]), (array, scalar), (scalar, array):
            np.testing.assert_array_equal(tf.subtract(x, y), x - y)
            np.testing.assert_array_equal(tf.greater(x, y), x > y)
            np.testing.assert_array_equal(tf.where(array > 30, x, y), np.where(array > 30, x, y))


@pytest.mark.parametrize(("shape", "other"), [((7_000_003,), ()), ((7001, 1001), (7001, 1)), ((2_400_001, 3), (3,))])
def test_outputs_that_are_streamed(shape, other):
    x, y = sample(shape, np.float32), sample(other, np.float32, 1)
    assert np.array_equal(tf.subtract(x, y), x - y)


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, np.uint32, np.uint64])
def test_integer_division_at_the_limits(dtype):
    info = np.iinfo(dtype)
    values = np.array(
        [v for v in (info.min, info.min + 1, -7, -2, -1, 0, 1, 2, 7, info.max - 1, info.max) if v >= info.min], dtype
    )
    x, y = values[:, None], values[values != 0]
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(tf.math.floordiv(x, y), x // y)
    np.testing.assert_array_equal(tf.math.floormod(x, y), x % y)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("position", [0, 50_000, 100_002])
def test_a_zero_divisor_is_found_in_any_chunk(position, dtype):
    y = np.ones(100_003, dtype)
    y[position] = 0
    with pytest.raises(tf.errors.InvalidArgumentError, match="divided by 0"):
        tf.math.floordiv(y, y)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_16_bit_float_converts_and_every_tie_rounds_to_even(dtype):
    halves = np.arange(2**16, dtype=np.uint16).view(dtype)
    wide = halves.astype(np.float32)
    np.testing.assert_array_equal(tf.cast(halves, tf.float32), wide)
    ties = wide[:-1] + np.diff(wide) / 2
    x = np.concatenate(
        [wide, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), np.float32([65519, 65520])]
    )
    np.testing.assert_array_equal(tf.cast(x, dtype).numpy().astype(np.float32), x.astype(dtype).astype(np.float32))


def test_floats_that_do_not_fit_give_the_lowest_integer():
    x = np.tile(np.float32([np.nan, np.inf, -np.inf, 1e30]), 9)
    for dtype in np.int32, np.int64:
        np.testing.assert_array_equal(tf.cast(x, dtype), np.iinfo(dtype).min)


@pytest.mark.parametrize(("dtype", "bits"), [(tf.float32, 23), (tf.float16, 10), (tf.bfloat16, 7)])
def test_a_truncating_cast_rounds_toward_zero(dtype, bits):
    result = tf.raw_ops.Cast(x=np.array([2 - 1e-12, 1e-12 - 2]), DstT=dtype, Truncate=True)
    assert tf.cast(result, tf.float64).numpy().tolist() == [2 - 2.0**-bits, 2.0**-bits - 2]


def test_strings_broadcast_in_blocks():
    x, y = np.array([[b"%d" % i] for i in range(900)], object), np.array([b"", b"a", b"\0b"], object)
    joined = tf.add(x, y)
    assert joined.numpy().tolist() == (x + y).tolist()
    chosen = tf.where(tf.equal(joined, x), y, joined)
    del joined
    assert chosen.numpy().tolist() == np.where(y == b"", y, x + y).tolist()
