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


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64"])
def test_integer_division_is_exact_at_every_multiple(dtype):
    info, rng = np.iinfo(dtype), np.random.default_rng(0)
    for divisor in (1, 3, 7, 49, 127, info.max, -1, -6, 40_000, 2**30 + 1):
        if not info.min <= divisor <= info.max:
            continue
        reach = [max(info.min, -(2**29)), min(info.max, 2**29)], [info.min, info.max]
        values = np.concatenate([rng.integers(*ends, 2000, dtype, endpoint=True) for ends in reach])
        multiples = values - np.fmod(values, np.array(divisor, dtype))
        x = np.concatenate([values, multiples, multiples - 1, np.array([0, info.min, info.max], dtype)])
        for y in (np.array(divisor, dtype), np.full_like(x, divisor)):
            with np.errstate(over="ignore"):
                np.testing.assert_array_equal(tf.math.floordiv(x, y), x // y)
                np.testing.assert_array_equal(tf.math.floormod(x, y), x % y)
                np.testing.assert_array_equal(tf.truncatemod(x, y), np.fmod(x, y))
                np.testing.assert_array_equal(tf.truncatediv(x, y), (x - np.fmod(x, y)) // y)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_integer_powers_wrap(dtype):
    x, y = np.random.default_rng(0).integers([[-9], [0]], [[9], [127]], (2, 1001)).astype(dtype)
    np.testing.assert_array_equal(tf.pow(x, y), x**y)
    for exponent in (2, 3, 4):
        np.testing.assert_array_equal(tf.pow(y, exponent), y**exponent)
    with pytest.raises(tf.errors.InvalidArgumentError, match="negative power"):
        tf.pow(x, np.append(y[1:], np.array(-1, dtype)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nextafter_at_the_edges(dtype):
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, info.tiny, 1, info.max, np.inf, np.nan], dtype)
    x, y = np.meshgrid(*[np.concatenate([sizes, -sizes])] * 2)
    with np.errstate(all="ignore"):
        got, want = np.asarray(tf.math.nextafter(x, y)), np.nextafter(x, y)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


COMPLEX_FUNCTIONS = {name: name for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")}
COMPLEX_FUNCTIONS |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}


@pytest.mark.parametrize("name", COMPLEX_FUNCTIONS)
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_each_part_of_a_complex_function_is_accurate(name, dtype):
    """On the branch cuts from both sides, near the unit circle, and at the ends of the range."""
    rng = np.random.default_rng(0)
    sizes = np.array([0, 1e-300, 1e-30, 1e-9, 0.3, 1 - 1e-7, 1, 1 + 1e-7, 2.5, 40, 1e3, 1e30, 1e300, np.inf, np.nan])
    grid = np.stack(np.meshgrid(*[np.concatenate([sizes, -sizes])] * 2), -1).view(complex).ravel()
    with np.errstate(all="ignore"):
        x = np.concatenate([grid, rng.normal(size=4000).view(complex), np.exp(7j * rng.random(500))]).astype(dtype)
        if np.__version__.startswith("1."):  # It chooses otherwise where editions of C differ.
            x = x[~(np.isnan(x) & (np.isinf(x) | (x.real == 0)))]
        want = getattr(np, COMPLEX_FUNCTIONS[name])(x.astype(np.clongdouble)).astype(dtype)
    got, info = np.asarray(getattr(tf.math, name)(x)), np.finfo(dtype)
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(got), part(want), 12 * info.eps, info.eps**2 if name == "log" else info.tiny)


@pytest.mark.parametrize("name", ["pow", "asinh", "atanh", "log1p", "softplus", "erfinv", "sigmoid"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_rare_case_changes_no_other_element(name, dtype):
    function = (lambda x: x**x) if name == "pow" else getattr(tf.math, name)
    x = np.random.default_rng(0).uniform(0.01, 0.99, 300).astype(dtype)
    for rare in (0, -1, 1 - 1e-7, 800, -800, 1e30, np.inf, np.nan):
        mixed = np.where(np.arange(300) == 70, dtype(rare), x)
        want = np.where(np.arange(300) == 70, function(tf.constant(rare, dtype)), function(tf.constant(x)))
        np.testing.assert_array_equal(function(tf.constant(mixed)), want)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_floats_among_small_ones_become_int64(dtype):
    x = np.random.default_rng(0).uniform(-1e9, 1e9, 2001).astype(dtype)
    x[[255, 700, 2000]] = 2.0**31, -(2.0**40), 2.0**62
    np.testing.assert_array_equal(tf.cast(x, tf.int64), x.astype(np.int64))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_every_shift_of_every_byte(dtype):
    x, y = np.meshgrid(*[np.arange(256).astype(dtype)] * 2)
    np.testing.assert_array_equal(tf.bitwise.left_shift(x, y), x << y.clip(0, 7))
    np.testing.assert_array_equal(tf.bitwise.right_shift(x, y), x >> y.clip(0, 7))


def test_int64_of_every_magnitude_is_rounded_once_to_float64():
    x = np.random.default_rng(0).integers(-(2**63), 2**63, (100, 1)) >> np.arange(64)
    x = np.append(x, [-(2**63), 2**63 - 1, 2**53 + 1, 2**53 + 3, -(2**62) - 2**9])
    np.testing.assert_array_equal(tf.cast(x, tf.float64), x.astype(np.float64))


@pytest.mark.parametrize("degree", range(1, 9))
def test_polynomials_of_a_large_tensor(degree):
    x, coefficients = np.arange(50_000) % 7 - 3, [*range(2, degree + 3)]
    np.testing.assert_array_equal(tf.math.polyval(coefficients, x), np.polyval(coefficients, x))
