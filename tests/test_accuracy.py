"""The error of the vectorised functions in units in the last place, against NumPy's extended precision."""

import numpy as np
import pytest

import tfcompat as tf

pytestmark = [
    pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long double is no wider than float64"),
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
COUNT = 60_001
SELU_SCALE, SELU_DEPTH = np.longdouble("1.0507009873554804934"), np.longdouble("1.7580993408473768599")

# Each function with its reference and the bound that is stated beside its code.
FUNCTIONS = {
    "exp": (np.exp, 1.5),
    "log": (np.log, 1.5),
    "tanh": (np.tanh, 3),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 3),
    "sin": (np.sin, 3),
    "cos": (np.cos, 3),
    "sqrt": (np.sqrt, 0.5),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1.5),
    "floor": (np.floor, 0),
    "ceil": (np.ceil, 0),
    "rint": (np.rint, 0),
    "expm1": (np.expm1, 3),
    "log1p": (np.log1p, 2),
    "tan": (np.tan, 4),
    "asin": (np.arcsin, 3),
    "acos": (np.arccos, 2),
    "atan": (np.arctan, 4),
    "sinh": (np.sinh, 4),
    "cosh": (np.cosh, 4),
    "asinh": (np.arcsinh, 3),
    "acosh": (np.arccosh, 3),
    "atanh": (np.arctanh, 3),
    "softplus": (lambda x: np.logaddexp(x, 0), 3),
    "softsign": (lambda x: x / (1 + np.abs(x)), 1.5),
    "elu": (lambda x: np.where(x < 0, np.expm1(x), x), 3),
    "selu": (lambda x: np.where(x < 0, SELU_DEPTH * np.expm1(x), SELU_SCALE * x), 4),
}


def function_named(name):
    return getattr(tf.math, name, None) or getattr(tf.nn, name)


def corners(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 2, 2.5, 3]
    sizes += [1 / info.eps + 1, 2 / info.eps, info.max, np.inf, np.nan]
    return np.array([*sizes, *(-float(size) for size in sizes)], dtype)


def any_bits(rng, dtype):
    values = np.frombuffer(rng.bytes(COUNT * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isnan(values), dtype(np.nan), values)


def exponents(rng, dtype):
    """Arguments of exp from beyond its underflow to beyond its overflow."""
    info = np.finfo(dtype)
    return rng.uniform(np.log(info.smallest_subnormal) - 2, np.log(info.max) + 2, COUNT)


def arguments(dtype):
    rng = np.random.default_rng(0)
    quarter_turns = np.concatenate([np.arange(COUNT), np.rint(2 ** rng.uniform(16, 32, COUNT))])
    parts = [corners(dtype), any_bits(rng, dtype), exponents(rng, dtype), quarter_turns * np.arccos(np.longdouble(0))]
    parts += [rng.uniform(-scale, scale, COUNT) for scale in (0.6, 3, 20, 1e5)]
    parts.append(1 + rng.uniform(-1, 1, COUNT) * 2 ** rng.uniform(-50, 0, COUNT))
    return np.concatenate(parts).astype(dtype)


def assert_within(ulps, result, exact, *inputs):
    result = result.numpy()
    info, rounded = np.finfo(result.dtype), exact.astype(result.dtype)
    is_number = ~np.isnan(exact)
    np.testing.assert_array_equal(np.isnan(result), ~is_number)
    np.testing.assert_array_equal(np.signbit(result[is_number]), np.signbit(exact[is_number]))
    place = np.maximum(np.ldexp(np.longdouble(1), np.frexp(exact)[1] - info.nmant - 1), info.smallest_subnormal)
    place[exact == 0] = info.smallest_subnormal
    errors = np.where(is_number & (result != rounded), np.abs(result - exact) / place, 0)
    worst = np.argmax(errors)
    assert errors[worst] <= ulps + 0.001, f"{errors[worst]:.2f} ULP at {[each[worst] for each in inputs]}"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_is_within_the_stated_bound(name, dtype):
    reference, ulps = FUNCTIONS[name]
    x = arguments(dtype)
    assert_within(ulps, function_named(name)(x), reference(x.astype(np.longdouble)), x)


@pytest.mark.parametrize("name", [*FUNCTIONS, "erf", "erfc", "lgamma", "digamma", "gelu", "silu"])
def test_result_does_not_depend_on_neighbours(name, dtype):
    x = np.sort(np.random.default_rng(1).normal(0, 2, 1001) ** 3).astype(dtype)
    mixed = np.stack([x, np.resize(corners(dtype), len(x))], axis=1)
    function = function_named(name)
    np.testing.assert_array_equal(function(mixed).numpy()[:, 0], function(x).numpy())


def pairs(dtype):
    rng = np.random.default_rng(2)
    bases = [np.abs(any_bits(rng, dtype)), rng.uniform(0.5, 2, COUNT), 1 + rng.normal(0, 1e-4, COUNT)]
    parts = [(x, exponents(rng, dtype) / np.log(x)) for x in bases]
    parts.append((rng.uniform(-9, 9, COUNT), rng.integers(-60, 60, COUNT) / 2))
    parts.append((any_bits(rng, dtype), any_bits(rng, dtype)))
    parts.append([each.ravel() for each in np.meshgrid(corners(dtype), corners(dtype))])
    return [np.concatenate(side).astype(dtype) for side in zip(*parts, strict=True)]


def test_pow(dtype):
    x, y = pairs(dtype)
    assert_within(2, tf.pow(x, y), np.power(x.astype(np.longdouble), y), x, y)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, 5, -1, -2, 0.5, -0.5, 1.5])
def test_pow_with_a_scalar_exponent(exponent, dtype):
    x = arguments(dtype)[: 2 * COUNT]
    # An array of exponents keeps NumPy from taking its own shortcuts.
    exact = np.power(x.astype(np.longdouble), np.full(len(x), exponent))
    assert_within(3, tf.pow(tf.constant(x), exponent), exact, x)


def test_atan2(dtype):
    points = np.random.default_rng(4).normal(size=(2, 4 * COUNT)).astype(dtype)
    for y, x in pairs(dtype), points:
        exact = np.arctan2(y.astype(np.longdouble), x)
        assert_within(4, tf.atan2(y, x), exact, y, x)
        assert_within(4, tf.math.angle(tf.complex(x, y)), exact, y, x)


def test_remainders_are_exact(dtype):
    x, y = pairs(dtype)
    multiples = (y * np.random.default_rng(3).integers(-1000, 1000, len(y))).astype(dtype)
    for dividend in (x, multiples):
        np.testing.assert_array_equal(tf.math.floormod(dividend, y).numpy(), np.mod(dividend, y))
        np.testing.assert_array_equal(tf.truncatemod(dividend, y).numpy(), np.fmod(dividend, y))
