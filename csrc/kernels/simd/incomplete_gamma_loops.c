// The regularised incomplete gamma functions and their derivatives. See `incomplete.h`.
#include "kernels/simd/incomplete.h"

// The logarithm of x^a exp(-x) / Gamma(a + 1).
static vf64 log_factor(vf64 a, vf64 x) {
    vf64 result = {0};
    SET_LANES(result, a < STIRLING_SHAPE, a * vf64_log(x) - x - vf64_small_lgamma1p(a));
    SET_LANES(result, a >= STIRLING_SHAPE,
              a * log_less_excess(x / a, (x - a) / a) - vf64_stirling_rest(a) - (log_of(a) + log(2 * M_PI)) / 2);
    return result;
}

// log(x) - digamma(a), which is small where x is near a large `a`.
static vf64 log_less_digamma(vf64 x, vf64 a) {
    vf64 result = log_of(x) - digamma_of(a);
    SET_LANES(result, (a >= STIRLING_SHAPE) & (size_of(x - a) < a / 2),
              log1p_of((x - a) / a) + vf64_digamma_rest(a, 0.5));
    return result;
}

// The next three give a tail or, with `wants_slope`, its derivative with respect to `a`.

ALWAYS_INLINE vf64 lower_by_series(vi64 lanes, vf64 a, vf64 x, double tolerance, bool wants_slope) {
    const vf64 factor = exp_of(log_factor(a, x));
    vf64 term = all(1), sum = all(1), harmonic = {0}, sum_slope = {0};
    for (double k = 1; any(lanes &= term > tolerance * sum) && k < MAX_STEPS; k++) {
        const vf64 inverse = 1 / (a + k);
        term *= x * inverse;
        sum += only(lanes, term);
        harmonic += inverse;
        sum_slope -= only(lanes, term * harmonic);
    }
    return wants_slope ? factor * (log_less_digamma(x, a + 1) * sum + sum_slope) : vf64_at_most(factor * sum, all(1));
}

// Legendre's fraction, as a product of the ratios of successive numerators and denominators. A rate is the derivative
// of a logarithm.
ALWAYS_INLINE vf64 upper_by_fraction(vi64 lanes, vf64 a, vf64 x, double tolerance, bool wants_slope) {
    const vf64 factor = exp_of(log_factor(a, x) + log_of(a));
    vf64 base = x - a + 1, numerator = base, denominator = all(INFINITY), fraction = base;
    vf64 numerator_rate = -1 / base, denominator_rate = {0}, rate = numerator_rate;
    lanes &= factor > 0;
    for (double k = 1; any(lanes) && k < MAX_STEPS; k++) {
        const vf64 over_numerator = k / numerator, over_denominator = k / denominator;
        base += 2;
        numerator = base + (a - k) * over_numerator;
        denominator = base + (a - k) * over_denominator;
        const vf64 ratio = numerator / denominator;
        fraction = pick(lanes, fraction * ratio, fraction);
        vi64 goes_on = size_of(ratio - 1) > 2 * tolerance;
        if (wants_slope) {
            numerator_rate = (over_numerator * (1 - (a - k) * numerator_rate) - 1) / numerator;
            denominator_rate = (over_denominator * (1 - (a - k) * denominator_rate) - 1) / denominator;
            rate += only(lanes, numerator_rate - denominator_rate);
            goes_on |= size_of(numerator_rate - denominator_rate) > 4 * tolerance * size_of(rate);
        }
        lanes &= goes_on;
    }
    return wants_slope ? only(factor > 0, factor / fraction * (log_less_digamma(x, a) - rate)) : factor / fraction;
}

// The tail that starts at x and leads away from the mean. Distances are in standard deviations.
static vf64 tail_by_quadrature(vf64 a, vf64 x, bool wants_slope) {
    const vf64 root = vf64_sqrt(a), step = pick(x < a, -root, root), factor = exp_of(log_factor(a, x)) * root * (a / x);
    const Tail tail = {(x - a + 1) / x * step, {a - 1}, {step / x}, 1};
    vf64 log_moment = {0}, integral = tail_integral(&tail, wants_slope ? &log_moment : NULL);
    return only(factor > 0, factor * (wants_slope ? log_less_digamma(x, a) * integral + log_moment : integral));
}

typedef enum Wanted { LOWER, UPPER, LOWER_SLOPE } Wanted;

// Where `a` or x is zero, infinite or outside the domain.
static vf64 at_the_edges(vf64 a, vf64 x, Wanted wanted) {
    vf64 result = wanted == LOWER_SLOPE ? all(0) : only(wanted == UPPER ? x < a : x > a, all(1));
    result = pick((a > 0) & (x >= 0) & (x != a), result, all(NAN));
    return wanted == UPPER ? result : only((x != 0) | (a != a), result);
}

ALWAYS_INLINE vf64 incomplete_gamma(vf64 a, vf64 x, Wanted wanted, double tolerance) {
    const bool wants_slope = wanted == LOWER_SLOPE, is_rough = tolerance > DBL_EPSILON;
    const vi64 is_inside = (a > 0) & (x > 0) & (a < INFINITY) & (x < INFINITY);
    const vi64 is_small = wanted == UPPER ? is_inside & (a < 0.1) & (x < 1.5) : (vi64){0};
    const vi64 is_central = is_inside & (a > LARGE_SHAPE) & (size_of(x - a) < 0.3 * a);
    // The series is the faster, so it goes on for as long as the result has bits to lose.
    const vf64 reach = wanted == LOWER ? all(8) : is_rough ? pick(a > 0.1, all(8), all(1)) : all(1);
    const vi64 is_lower = x < a + only(~is_central, reach), iterates = is_inside & ~is_small & ~is_central;

    vf64 tail = {0};
    SET_LANES(
        tail, iterates & is_lower,
        lower_by_series(iterates & is_lower, a, x, wanted == LOWER ? tolerance : TOLERANCE_OF(double), wants_slope));
    SET_LANES(tail, iterates & ~is_lower, upper_by_fraction(iterates & ~is_lower, a, x, tolerance, wants_slope));
    SET_LANES(tail, is_central, tail_by_quadrature(a, x, wants_slope));
    vf64 result = pick(wanted == UPPER ? ~is_lower : is_lower, tail, wants_slope ? -tail : 1 - tail);
    SET_LANES(result, is_small, upper_tail_of_small(is_small, a * log_of(x) - vf64_small_lgamma1p(a), a, all(0), x));
    SET_LANES(result, ~is_inside, at_the_edges(a, x, wanted));
    return result;
}

static vf64 density(vf64 a, vf64 x) {
    vf64 result = only((a < INFINITY) & (x < INFINITY), exp_of(log_factor(a, x) + log_of(a) - log_of(x)));
    result = pick(x == 0, pick(a < 1, all(INFINITY), only(a == 1, all(1))), result);
    return pick((a > 0) & (x >= 0), result, all(NAN));
}

DEFINE_LOOPS(igamma, FLOATS, WIDE_BINARY, incomplete_gamma(x, y, LOWER, tolerance));
DEFINE_LOOPS(igammac, FLOATS, WIDE_BINARY, incomplete_gamma(x, y, UPPER, tolerance));
DEFINE_LOOPS(igamma_grad_a, FLOATS, WIDE_BINARY, incomplete_gamma(x, y, LOWER_SLOPE, tolerance));
DEFINE_LOOPS(gamma_density, FLOATS, WIDE_BINARY, density(x, y));
