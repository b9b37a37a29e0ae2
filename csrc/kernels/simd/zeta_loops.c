// The Hurwitz zeta function, and the derivatives of digamma.
#include "kernels/simd/special.h"

// Polygamma has whole exponents, which are mostly small enough to be multiplied out.
static inline vf64 whole_power(vi64 lanes, vf64 base, vf64 exponent) {
    vf64 result = base;
    for (double i = 1; any(lanes &= exponent > i); i++) result = pick(lanes, result * base, result);
    return result;
}

// zeta(s, q) q^s for q > 0. The first terms are summed, and the Euler-Maclaurin formula gives the rest.
static inline vf64 scaled_zeta(vi64 lanes, vi64 is_whole, vf64 s, vf64 q, double tolerance) {
    // The Bernoulli number B(2k) over (2k)!.
    static const double bernoulli[] = {0.08333333333333333,    -0.001388888888888889,   3.306878306878307e-05,
                                       -8.267195767195768e-07, 2.08767569878681e-08,    -5.284190138687493e-10,
                                       1.3382536530684679e-11, -3.3896802963225827e-13, 8.586062056277845e-15,
                                       -2.174868698558062e-16, 5.5090028283602295e-18,  -1.3954464685812525e-19,
                                       3.534707039629467e-21};
    const bool is_rough = tolerance > DBL_EPSILON;
    const vf64 far_enough = 0.8 * s + (is_rough ? 4.0 : 9.0), inverse = 1 / q;
    vf64 sum = {0}, term = all(1), next = q;
    vi64 has_rest = lanes;
    for (double k = 1; any(lanes &= has_rest & (next < far_enough)); k++) {
        sum += only(lanes, term);
        next = pick(lanes, q + k, next);
        SET_LANES(term, lanes & is_whole, whole_power(is_whole, q / (q + k), s));
        SET_LANES(term, lanes & ~is_whole, exp_of(-s * log1p_of(k * inverse)));
        has_rest &= ~lanes | (term * (s - 1 + next) > tolerance * (s - 1));
    }
    const vf64 step = 1 / next;
    vf64 rest = {0}, factor = s * step;
    for (int k = 0; k < (is_rough ? 6 : 13); k++) {
        rest += factor * bernoulli[k];
        factor *= (s + (2 * k + 1.0)) * step * ((s + (2 * k + 2.0)) * step);
    }
    return sum + only(has_rest, term * (next / (s - 1) + 0.5 + rest));
}

// zeta(s, q) for q > 0, times Gamma(s) if asked for a whole s. Logarithms take over where a factor is out of range.
static vf64 zeta_of_positive(vi64 lanes, vf64 s, vf64 q, bool times_gamma, double tolerance) {
    const vi64 is_whole = lanes & (s <= 8) & (s == vf64_floor(s));
    const vf64 sum = scaled_zeta(lanes, is_whole, s, q, tolerance);
    vf64 scale = whole_power(is_whole, q, s), numerator = sum;
    SET_LANES(scale, lanes & ~is_whole, vf64_pow(q, s));
    for (double i = 2; times_gamma && any(lanes & (s > i) & (numerator < INFINITY)); i++)
        numerator *= pick(s > i, all(i), all(1));
    vf64 result = numerator / scale;
    const vi64 is_extreme = lanes & (vf64_is_not_positive_normal(scale) | ~(numerator < INFINITY));
    if (!any(is_extreme)) return result;
    const vf64 log_q = log_of(q), log_sum = pick(sum < INFINITY, log_of(sum), log_q - log_of(s - 1));
    return pick(is_extreme, only(q < INFINITY, exp_of((times_gamma ? lgamma_of(s) : all(0)) + log_sum - s * log_q)),
                result);
}

// For q < 0, the negative terms are the difference of two more such sums, however many they are.
static vf64 hurwitz_zeta(vi64 lanes, vf64 s, vf64 q, bool times_gamma, double tolerance) {
    vf64 result = pick((s == 1) & (q == q), all(INFINITY), all(NAN));
    lanes &= s > 1;
    SET_LANES(result, lanes & (q > 0), zeta_of_positive(lanes & (q > 0), s, q, times_gamma, tolerance));
    lanes &= (q <= 0) & (s == vf64_floor(s));
    if (!any(lanes)) return result;

    const vi64 is_even = s / 2 == vf64_floor(s / 2), is_pole = q == vf64_floor(q);
    result = pick(lanes & is_even, all(INFINITY), result);
    lanes &= ~is_pole;
    const vf64 sign = pick(is_even, all(1), all(-1)), above = q - vf64_floor(q), below = -q - vf64_floor(-q);
    // The first two sums nearly cancel for odd s.
    const vf64 nearest = only(is_even | (above != below),
                              zeta_of_positive(lanes, s, above, times_gamma, TOLERANCE_OF(double)) +
                                  sign * zeta_of_positive(lanes, s, below, times_gamma, TOLERANCE_OF(double)));
    const vf64 beyond = zeta_of_positive(lanes, s, 1 - q, times_gamma, tolerance);
    return pick(lanes, nearest - only(size_of(nearest) < INFINITY, sign * beyond), result);
}

static vf64 polygamma(vf64 n, vf64 x, double tolerance) {
    const vi64 lanes = (n > 0) & (n == vf64_floor(n)) & (n < INFINITY);
    vf64 result = all(NAN);
    SET_LANES(result, lanes,
              pick(n / 2 == vf64_floor(n / 2), all(-1), all(1)) * hurwitz_zeta(lanes, n + 1, x, true, tolerance));
    SET_LANES(result, (n == 0) & (x != 0), digamma_of(x));
    return result;
}

DEFINE_LOOPS(zeta, FLOATS, WIDE_BINARY, hurwitz_zeta(~(vi64){0}, x, y, false, tolerance));
DEFINE_LOOPS(polygamma, FLOATS, WIDE_BINARY, polygamma(x, y, tolerance));
