"""The special functions over their whole range, against SciPy and, where its digits do not suffice, mpmath."""

import mpmath
import numpy as np
import pytest
import scipy
from scipy import special

import tfcompat as tf
from test_accuracy import any_bits, assert_within, corners

pytestmark = [
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
COUNT = 40_000
DIGAMMA_ZERO = 1.4616321449683623


def spread(rng, low, high, count=COUNT):
    """Powers of ten with uniform exponents."""
    return 10 ** rng.uniform(low, high, count)


def jitter(rng, count=COUNT):
    return rng.choice([-1, 1], count) * spread(rng, -16, 0, count)


def arguments(dtype):
    rng = np.random.default_rng(0)
    near_zeros_and_poles = rng.choice([*range(-20, 3), DIGAMMA_ZERO, -2.4570247382208, -2.7476826467274], COUNT)
    parts = [any_bits(rng, dtype), near_zeros_and_poles + jitter(rng), -spread(rng, 0, 7)]
    return np.concatenate([*parts, *(rng.uniform(-size, size, COUNT) for size in (2, 9, 30))]).astype(dtype)


def precisely(function, *inputs):
    with mpmath.workdps(50):
        results = (function(*map(mpmath.mpf, point)) for point in zip(*(each.tolist() for each in inputs), strict=True))
        return np.array([np.longdouble(mpmath.nstr(result, 22)) for result in results])


def samples(dtype, by_scipy, by_mpmath, keep=np.isfinite):
    """Arguments and exact results. Those of SciPy are exact enough for float32 only."""
    x = arguments(dtype)
    x = x[keep(x)]
    if dtype == np.float32:
        return x, by_scipy(x.astype(np.float64)).astype(np.longdouble)
    x = x[:: len(x) // 3000]
    return x, precisely(by_mpmath, x)


def is_moderate(x):
    return np.abs(x) < 50


def is_positive(x):
    return (x > 0) & (x < np.inf)


def is_between_poles(x):
    return (x < 0) & (x != np.floor(x))


def log_gamma(x):
    return mpmath.loggamma(x).real


@pytest.mark.parametrize(
    ("name", "by_scipy", "by_mpmath", "keep", "ulps"),
    [
        ("erf", special.erf, mpmath.erf, is_moderate, 7),
        ("erfc", special.erfc, mpmath.erfc, is_moderate, 8),
        ("lgamma", special.gammaln, log_gamma, lambda x: is_positive(x) & (x > 1e-300), 8),
        ("lgamma", special.gammaln, log_gamma, is_between_poles, 16),
        ("digamma", special.digamma, mpmath.digamma, is_positive, 10),
    ],
)
def test_error_is_within_the_stated_bound(name, by_scipy, by_mpmath, keep, ulps, dtype):
    x, exact = samples(dtype, by_scipy, by_mpmath, keep)
    assert_within(ulps, getattr(tf.math, name)(x), exact, x)


def test_erf_reaches_one_and_never_passes_it(dtype):
    x = np.linspace(3, 7, COUNT).astype(dtype)
    result = tf.math.erf(x).numpy()
    assert np.all(result <= 1) and np.all(result[x > 6] == 1)


def test_gelu(dtype):
    lowest = -12.9 if dtype == np.float32 else -37
    x, exact = samples(
        dtype, lambda x: x * special.ndtr(x), lambda x: x * mpmath.ncdf(x), lambda x: (x > lowest) & (x < 50)
    )
    assert_within(10, tf.nn.gelu(x), exact, x)


def test_digamma_of_negative_numbers(dtype):
    x, exact = samples(dtype, special.digamma, mpmath.digamma, lambda x: is_between_poles(x) & (x < -1e-37))
    scale = np.maximum(np.abs(exact), np.maximum(special.digamma(1 - x.astype(np.float64)), 1))
    assert np.max(np.abs(tf.math.digamma(x).numpy() - exact) / scale) <= 8 * np.finfo(dtype).eps


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("erf", special.erf),
        ("erfc", special.erfc),
        (
            "lgamma",
            lambda x: np.where(
                (x != 0) & (abs(x) < 1e-300), -np.log(abs(x)), special.gammaln(np.where(np.isinf(x), 0, x))
            ),
        ),
        ("digamma", lambda x: special.digamma(x + 0)),
    ],
)
def test_poles_and_limits(name, reference, dtype):
    x = np.concatenate([corners(dtype), -np.arange(200), [1e10, -1e10, 1e30, -1e30]]).astype(dtype)
    x = x[(abs(x) == 1) | ~(abs(abs(x) - 1) < 0.01)]  # SciPy loses digits just beside these.
    want = reference(x.astype(np.float64)).astype(dtype)
    np.testing.assert_allclose(
        getattr(tf.math, name)(x).numpy(), want, 16 * np.finfo(dtype).eps, np.finfo(dtype).smallest_subnormal
    )


def assert_close(result, exact, float64_tolerance, *inputs):
    """Within 1 ULP for float32, and within a relative tolerance for float64."""
    result = result.numpy()
    info = np.finfo(result.dtype)
    tolerance = info.eps if result.dtype == np.float32 else float64_tolerance
    errors = np.abs(result - exact) / np.maximum(np.abs(exact), info.tiny)
    errors = np.where(result == exact.astype(result.dtype), 0, np.nan_to_num(errors, nan=np.inf))
    worst = np.argmax(errors / tolerance)
    assert np.all(errors <= tolerance), (
        f"{result[worst]} is not {exact[worst]}, by {errors[worst]:.1e} at {[each[worst] for each in inputs]}"
    )


def rounded(dtype, *inputs):
    """The inputs in `dtype`, and the same numbers in float64."""
    narrow = [np.asarray(each).astype(dtype) for each in inputs]
    return narrow, [each.astype(np.float64) for each in narrow]


def test_zeta(dtype):
    rng = np.random.default_rng(1)
    s = np.concatenate([1 + spread(rng, -6, 1.5), rng.integers(2, 12, COUNT), spread(rng, 1, 3)])
    q = np.concatenate([spread(rng, -8, 7, 2 * COUNT), rng.uniform(0.6, 1.9, COUNT)])
    inputs, wide = rounded(dtype, s, q)
    assert_close(tf.math.zeta(*inputs), special.zeta(*wide), 1e-14, *inputs)


def test_zeta_far_out(dtype):
    rng = np.random.default_rng(2)
    inputs, (s, q) = rounded(dtype, 1 + spread(rng, -3, 1.2), spread(rng, 12, np.log10(np.finfo(dtype).max)))
    q = q.astype(np.longdouble)
    assert_close(tf.math.zeta(*inputs), q ** (1 - s) * (1 / (s - 1) + 0.5 / q), 1e-12, *inputs)


def polygamma_by_mpmath(n, x):
    if x > 0:
        return mpmath.polygamma(int(n), x)
    cotangent = mpmath.diff(lambda t: mpmath.pi * mpmath.cot(mpmath.pi * t), x - mpmath.nint(x), int(n))
    return (-1) ** int(n) * mpmath.polygamma(int(n), 1 - x) - cotangent


def test_polygamma(dtype):
    rng = np.random.default_rng(3)
    inputs, (n, x) = rounded(dtype, rng.integers(1, 20, COUNT), spread(rng, -6, 7))
    assert_close(tf.math.polygamma(*inputs), special.polygamma(n, x), 1e-14, *inputs)
    # High orders, whose factorials overflow, and negative arguments, where SciPy takes a step for each pole.
    n = np.concatenate([rng.integers(100, 400, 40), rng.integers(1, 5, 60)])
    x = np.concatenate(
        [n[:40] * rng.uniform(0.3, 0.5, 40), -np.floor(spread(rng, 0, 5, 60)) - rng.uniform(0.1, 0.4, 60)]
    )
    inputs, wide = rounded(dtype, n, x)
    assert_close(tf.math.polygamma(*inputs), precisely(polygamma_by_mpmath, *wide), 1e-12, *inputs)


def gamma_points(rng, count, largest):
    """Shapes with points anywhere, near the mean and in the tails."""
    a = np.concatenate([spread(rng, -12, largest, count), spread(rng, -1, largest, 2 * count)])
    near = a[count:] + np.sqrt(a[count:] + 1) * rng.normal(size=2 * count) * np.repeat([1.5, 12], count)
    return a, np.concatenate([spread(rng, -12, 3, count), np.abs(near)])


def upper_gamma_by_mpmath(a, x):
    return mpmath.gammainc(a, x, regularized=True) if x > a or a < 1 else 1 - lower_gamma_by_mpmath(a, x)


def lower_gamma_by_mpmath(a, x):
    if x > a + 1:
        return 1 - upper_gamma_by_mpmath(a, x)
    return mpmath.exp(a * mpmath.log(x) - x - mpmath.loggamma(a + 1)) * mpmath.hyp1f1(1, a + 1, x, maxterms=10**5)


def stated_tolerance(exact):
    """Rounding its logarithm costs a tiny tail some digits."""
    return 5e-14 + 3e-15 * np.abs(np.log(np.maximum(np.abs(exact), 1e-308)))


@pytest.mark.parametrize(
    ("name", "by_scipy", "by_mpmath"),
    [("igamma", special.gammainc, lower_gamma_by_mpmath), ("igammac", special.gammaincc, upper_gamma_by_mpmath)],
)
def test_incomplete_gamma(name, by_scipy, by_mpmath, dtype):
    rng, function = np.random.default_rng(4), getattr(tf.math, name)
    inputs, wide = rounded(dtype, *gamma_points(rng, COUNT, 5))
    exact = by_scipy(*wide)
    kept = [each[exact > 1e-300] for each in inputs]  # SciPy gives up a little above underflow.
    assert_close(function(*kept), exact[exact > 1e-300], 1e-10, *kept)
    inputs, wide = rounded(dtype, *gamma_points(rng, 150, 3.7))
    exact = precisely(by_mpmath, *wide)
    assert_close(function(*inputs), exact, stated_tolerance(exact), *inputs)
    # Within a few deviations of the mean, SciPy is right for any shape.
    a = spread(rng, 5, 38)
    inputs, wide = rounded(dtype, a, a + np.sqrt(a) * rng.uniform(-3, 3, COUNT))
    is_near = np.abs(wide[0] - wide[1]) < 4 * np.sqrt(a)
    assert_close(function(*(each[is_near] for each in inputs)), by_scipy(*wide)[is_near], 1e-7, a[is_near])


def test_derivative_of_igamma_with_respect_to_the_shape(dtype):
    def by_mpmath(a, x):
        tail, sign = (upper_gamma_by_mpmath, -1) if x > a or (a < 1 and x > 1e-20) else (lower_gamma_by_mpmath, 1)
        step = a * mpmath.mpf(1e-15)
        return sign * (tail(a + step, x) - tail(a - step, x)) / (2 * step)

    a, x = gamma_points(np.random.default_rng(5), 80, 3.7)
    inputs, wide = rounded(dtype, [*a, 1, 2, 3], [*x, 4, 5, 9])
    assert_close(tf.raw_ops.IgammaGradA(a=inputs[0], x=inputs[1]), precisely(by_mpmath, *wide), 1e-12, *inputs)


def beta_points(rng, count, smallest, largest):
    a, b = (spread(rng, smallest, largest, 4 * count) for _ in range(2))
    deviation = np.sqrt(a * b / (a + b + 1)) / (a + b)
    near = (a / (a + b) + deviation * rng.normal(size=4 * count) * np.tile([1.5, 10], 2 * count))[: 2 * count]
    near = np.where((near > 0) & (near < 1), near, rng.random(2 * count))
    return a, b, np.concatenate([near, spread(rng, -20, 0, count), 1 - spread(rng, -7, 0, count)])


def beta_by_mpmath(a, b, x):
    if x > (a + 1) / (a + b + 2):
        return 1 - beta_by_mpmath(b, a, 1 - x)
    return x**a * (1 - x) ** b / (a * mpmath.beta(a, b)) * mpmath.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)


def test_betainc(dtype):
    rng = np.random.default_rng(6)
    trusted = 9 if np.lib.NumpyVersion(scipy.__version__) >= "1.16.0" else 7  # Older ones lose digits sooner.
    for smallest, largest in (-12, 2), (-2, 4), (0, trusted):
        inputs, wide = rounded(dtype, *beta_points(rng, COUNT // 4, smallest, largest))
        exact = special.betainc(*wide)
        kept = [each[exact > 1e-200] for each in inputs]
        assert_close(tf.math.betainc(*kept), exact[exact > 1e-200], 1e-8, *kept)
    for smallest, largest in (-9, 2), (0, 3.6):
        inputs, wide = rounded(dtype, *beta_points(rng, 40, smallest, largest))
        exact = precisely(beta_by_mpmath, *wide)
        assert_close(tf.math.betainc(*inputs), exact, stated_tolerance(exact), *inputs)


def test_any_valid_arguments_give_a_share(dtype):
    rng = np.random.default_rng(7)
    a, b, x = (np.abs(np.nan_to_num(any_bits(rng, dtype), nan=1)) for _ in range(3))
    lower, upper = tf.math.igamma(a, x).numpy(), tf.math.igammac(a, x).numpy()
    assert_close(tf.constant(lower + upper), np.ones(len(a)), 1e-13, a, x)
    x = np.minimum(x, 1 / x)
    for shares in lower, upper, tf.math.betainc(a, b, x).numpy(), tf.math.betainc(a, b, 1 - x).numpy():
        is_share = (shares >= 0) & (shares <= 1)
        assert np.all(is_share), f"{shares[~is_share][0]} at {[each[~is_share][0] for each in (a, b, x)]}"


@pytest.mark.parametrize(
    ("name", "arity"), [("zeta", 2), ("polygamma", 2), ("igamma", 2), ("igammac", 2), ("betainc", 3)]
)
def test_result_does_not_depend_on_neighbours(name, arity, dtype):
    rng, function = np.random.default_rng(8), getattr(tf.math, name)
    values = [*corners(dtype), *spread(rng, -3, 4, 20), *rng.random(30), *range(1, 12), 2000, 2010]
    inputs = rng.choice(values, (arity, COUNT)).astype(dtype)
    order = rng.permutation(COUNT)
    np.testing.assert_array_equal(function(*inputs).numpy()[order], function(*inputs[:, order]).numpy())


@pytest.mark.parametrize("order", range(1, 9))
def test_one_whole_order_gives_what_an_array_of_it_does(order, dtype):
    x = np.concatenate([np.geomspace(1e-35, 1e35, 301), np.linspace(-3.1, 30, 301), [0, np.inf, np.nan]]).astype(dtype)
    for function in (tf.math.polygamma, tf.math.zeta):
        want = function(np.full_like(x, order), x)
        np.testing.assert_allclose(function(dtype(order), x), want, 2e-7 if dtype == np.float32 else 1e-14)
