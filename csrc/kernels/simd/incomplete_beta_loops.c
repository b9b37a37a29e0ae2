// The regularised incomplete beta function and its derivative. See `incomplete.h`.
#include "kernels/simd/incomplete.h"

// A beta distribution and a point x in it. Of x and y = 1 - x, the smaller is exact.
typedef struct Beta {
    vf64 a, b, x, y;
    vf64 shortfall;  // a y - b x: how far x is below the mean, times a + b.
} Beta;

static inline Beta beta_at(vf64 a, vf64 b, vf64 x) {
    vf64 y = 1 - x, ay_error, bx_error;
    const vf64 ay = vf64_exact_product(a, y, &ay_error), bx = vf64_exact_product(b, x, &bx_error);
    return (Beta){a, b, x, y, ay - bx + (ay_error - bx_error + a * (1 - y - x))};
}

// Exchanges the two ends in those lanes.
static inline Beta mirrored(vi64 lanes, Beta p) {
    return (Beta){pick(lanes, p.b, p.a), pick(lanes, p.a, p.b), pick(lanes, p.y, p.x), pick(lanes, p.x, p.y),
                  pick(lanes, -p.shortfall, p.shortfall)};
}

// The logarithm of y^b Gamma(a + b) / Gamma(a). It raises `a` to `least` and takes the difference of Stirling's series
// there. For a `least` of 32, the error shrinks with b.
static vf64 log_gamma_ratio(vi64 lanes, vf64 a, vf64 b, vf64 y, double least) {
    vf64 excess = {0};
    for (; any(lanes &= a < least); a += only(lanes, all(1))) excess += only(lanes, b / a * (excess + 1));
    const vf64 ratio = b / a, curve = log1p_less_x(ratio);
    vf64 rests = vf64_stirling_rest(a + b) - vf64_stirling_rest(a);
    if (least > STIRLING_SHAPE) rests = pick(b < 2e-4, -b * vf64_digamma_rest(a + b / 2, 0), rests);
    return b * log_of(y * a) + a * curve + (b - 0.5) * (curve + ratio) + rests - log1p_of(excess);
}

// The logarithm of x^a y^b / B(a, b).
static vf64 log_factor(vi64 lanes, const Beta *unordered) {
    const Beta p = mirrored(unordered->a < unordered->b, *unordered);
    const vf64 a = p.a, b = p.b;
    vf64 result = {0};
    if (any(lanes & (b < STIRLING_SHAPE))) {
        // The second term is what rounding took from x.
        const vf64 log_x = log_of(p.x) + only(p.x > p.y, (1 - p.x - p.y) / p.x);
        result = a * log_x - lgamma_of(b) + log_gamma_ratio(lanes, a, b, p.y, STIRLING_SHAPE);
    }
    SET_LANES(result, lanes & (b >= STIRLING_SHAPE),
              a * log_less_excess(p.x * (1 + b / a), -p.shortfall / a) +
                  b * log_less_excess(p.y * (1 + a / b), p.shortfall / b) + log_of(b / (1 + b / a) / (2 * M_PI)) / 2 +
                  vf64_stirling_rest(a + b) - vf64_stirling_rest(a) - vf64_stirling_rest(b));
    return result;
}

// The lower tail over x^a y^b / B(a, b), for x up to about the mean. The fraction is DiDonato and Morris's, in which
// nothing cancels. This gives its logarithm.
static vf64 log_tail_by_fraction(vi64 lanes, const Beta *p, double tolerance) {
    const vf64 a = p->a, b = p->b, x = p->x;
    vf64 inverse = 1 / (a + 1), fraction = (p->shortfall + 1) * inverse, numerator = fraction,
         denominator = all(INFINITY);
    vf64 lead = inverse;
    for (double k = 1; any(lanes) && k < MAX_STEPS; k++) {
        const vf64 share = (b - k) * x * inverse * k, part = lead * (a * x + (b + (k - 1)) * x) * share;
        inverse = 1 / (a + (2 * k + 1));
        lead = (a + k) * inverse;
        const vf64 base = k + share + lead * (p->shortfall + 1 + k * (1 + p->y));
        numerator = base + part / numerator;
        denominator = base + part / denominator;
        const vf64 ratio = numerator / denominator;
        fraction = pick(lanes, fraction * ratio, fraction);
        lanes &= size_of(ratio - 1) > 2 * tolerance;
    }
    return -log_of(a) - log_of(fraction);
}

// The same near the peak of a narrow distribution. Distances are in about its standard deviations.
static vf64 log_tail_by_quadrature(const Beta *p) {
    const vf64 scale = 1 / vf64_sqrt(p->a * p->y);
    const Tail tail = {(p->shortfall - p->y + p->x) * scale, {p->a - 1, p->b - 1}, {-p->y * scale, p->x * scale}, 2};
    return log_of(scale * tail_integral(&tail, NULL));
}

static inline vi64 is_valid(vf64 a, vf64 b, vf64 x) {
    return (a >= 0) & (b >= 0) & (a + b > 0) & (a < INFINITY) & (b < INFINITY) & (x >= 0) & (x <= 1);
}

static vf64 incomplete_beta(vf64 a, vf64 b, vf64 x, double tolerance) {
    const vi64 has_value = is_valid(a, b, x), is_inside = has_value & (x > 0) & (x < 1) & (a > 0) & (b > 0);
    Beta p = beta_at(a, b, x);
    const vi64 is_upper = p.shortfall <= x - p.y, is_small = is_inside & is_upper & (b < 0.1);
    p = mirrored(is_upper, p);

    const vf64 log_scale = log_factor(is_inside & ~is_small, &p), least = vf64_at_most(a, b);
    const vi64 has_tail = is_inside & ~is_small & (log_scale > -1500);
    const vi64 is_central = has_tail & (least > LARGE_SHAPE) & (p.shortfall < 0.3 * least);
    vf64 log_tail = log_tail_by_fraction(has_tail & ~is_central, &p, tolerance);
    SET_LANES(log_tail, is_central, log_tail_by_quadrature(&p));
    const vf64 tail = only(has_tail, vf64_at_most(exp_of(log_scale + log_tail), all(1)));

    vf64 result = pick(is_upper, 1 - tail, tail);
    SET_LANES(result, is_small,
              upper_tail_of_small(is_small, log_gamma_ratio(is_small, a, b, p.x, 32) - vf64_small_lgamma1p(b), b, p.x,
                                  a * p.x));
    SET_LANES(result, ~is_inside, pick(has_value, only((x == 1) | ((a == 0) & (x > 0)), all(1)), all(NAN)));
    return result;
}

static vf64 density(vf64 a, vf64 b, vf64 x) {
    const Beta p = mirrored(x == 1, beta_at(a, b, x));
    const vi64 has_value = is_valid(a, b, x);
    const vf64 at_the_end = pick(p.a < 1, all(INFINITY), only(p.a == 1, p.b));
    return pick(has_value, pick(p.x == 0, at_the_end, exp_of(log_factor(has_value, &p) - log_of(p.x * p.y))), all(NAN));
}

// An upper tail is subtracted from 1, which takes a few more bits.
DEFINE_LOOPS(betainc, FLOATS, WIDE_TERNARY, incomplete_beta(x, y, z, fmax(tolerance / 16, TOLERANCE_OF(double))));
DEFINE_LOOPS(beta_density, FLOATS, WIDE_TERNARY, density(x, y, z));
