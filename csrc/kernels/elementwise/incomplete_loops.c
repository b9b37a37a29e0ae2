// The regularised incomplete gamma and beta functions, and their derivatives.
//
// Each finds the smaller tail, as a series or a continued fraction. Those take about sqrt(shape) steps near the mean,
// so for large shapes the density is integrated there instead. No element takes more than a few hundred steps.
#include <float.h>

#include "kernels/elementwise/loop.h"
#include "kernels/elementwise/special.h"

enum { STIRLING_SHAPE = 10, LARGE_SHAPE = 1000, MAX_STEPS = 2000 };

// Stirling's series: B(2k) / (2k (2k - 1)), the factor of a^(1 - 2k).
static const double stirling[] = {1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                  1.0 / 1188, -691.0 / 360360, 1.0 / 156};
enum { STIRLING_TERMS = sizeof stirling / sizeof *stirling };

// lgamma(a) - (a - 1/2) log(a) + a - log(2 pi) / 2, from STIRLING_SHAPE on.
static double stirling_rest(double a) {
    const double inverse = 1 / a;
    double sum = 0;
    for (int k = STIRLING_TERMS - 1; k >= 0; k--) sum = sum * inverse * inverse + stirling[k];
    return sum * inverse;
}

// log(ratio) - excess, for a ratio of 1 + excess. Near 1, it sums the series of 2 atanh(s) after its first term.
static double log_less_excess(double ratio, double excess) {
    if (fabs(excess) > 0.3) return ratio < INFINITY ? log(ratio) - excess : -INFINITY;
    const double s = excess / (2 + excess), z = s * s;
    double sum = 0;
    _Pragma("GCC unroll 11") for (int k = 23; k >= 3; k -= 2) sum = sum * z + 2.0 / k;
    return s * (z * sum - excess);
}

static double log1p_less_x(double x) { return log_less_excess(1 + x, x); }

// lgamma(a + b) - lgamma(a) - b log(a), with an error that shrinks with b.
static double log_gamma_growth(double a, double b) {
    double shifted = a, sum = 0;
    for (; shifted < STIRLING_SHAPE; shifted++) sum -= log1p(b / shifted);
    const double log_ratio = log1p(b / shifted), inverse_square = 1 / (shifted * shifted);
    if (a < STIRLING_SHAPE) sum += b * (log(shifted) - log(a));
    sum += shifted * log1p_less_x(b / shifted) + (b - 0.5) * log_ratio;
    if (b > 0.1) return sum + stirling_rest(shifted + b) - stirling_rest(shifted);
    double power = 1 / shifted;
    for (int k = 0; k < STIRLING_TERMS; k++, power *= inverse_square)
        sum += stirling[k] * power * expm1(-(2 * k + 1) * log_ratio);
    return sum;
}

// lgamma(1 + a), with what rounding takes from a small `a` put back.
static double log_gamma1p(double a) {
    const double euler = 0.5772156649015329, sum = 1 + a;
    return log_gamma(sum) - (a < 0.1 ? (euler - a * (M_PI * M_PI / 6)) * (a - (sum - 1)) : 0);
}

// A density near its peak, relative to its value at some point. At a distance t from there, its logarithm is
// -slope t + the sum of power (log(1 + rate t) - rate t) over its factors.
typedef struct Tail {
    double slope;
    int factor_count;
    double power[2], rate[2];
} Tail;

// Its integral by Gauss-Legendre quadrature, to where nothing is left. `*log_moment` gets the same with each value
// weighted by log(1 + rate[0] t).
static double tail_integral(const Tail *tail, double *log_moment) {
    static const double nodes_and_weights[][2] = {
        {0.06405689286260563, 0.12793819534675216}, {0.1911188674736163, 0.1258374563468283},
        {0.3150426796961634, 0.12167047292780339},  {0.4337935076260451, 0.1155056680537256},
        {0.5454214713888396, 0.10744427011596563},  {0.6480936519369755, 0.09761865210411388},
        {0.7401241915785544, 0.08619016153195327},  {0.820001985973903, 0.0733464814110803},
        {0.8864155270044011, 0.05929858491543678},  {0.9382745520027328, 0.04427743881741981},
        {0.9747285559713095, 0.028531388628933663}, {0.9951872199970213, 0.0123412297999872}};
    const double depth = 48;
    double curvature = 0, sum = 0, moment = 0;
    for (int i = 0; i < tail->factor_count; i++) curvature += tail->power[i] * tail->rate[i] * tail->rate[i];
    const double half_length = depth / (tail->slope + sqrt(tail->slope * tail->slope + 2 * depth * curvature));
    for (size_t point = 0; point < 2 * sizeof nodes_and_weights / sizeof *nodes_and_weights; point++) {
        const double *node = nodes_and_weights[point / 2], t = half_length * (1 + (point % 2 ? node[0] : -node[0]));
        double exponent = -tail->slope * t;
        for (int i = 0; i < tail->factor_count; i++) exponent += tail->power[i] * log1p_less_x(tail->rate[i] * t);
        const double value = node[1] * exp(exponent);
        sum += value;
        if (log_moment) moment += value * log1p(tail->rate[0] * t);
    }
    if (log_moment) *log_moment = moment * half_length;
    return sum * half_length;
}

// The logarithm of x^a exp(-x) / Gamma(a + 1).
static double log_gamma_factor(double a, double x) {
    if (a < STIRLING_SHAPE) return a * log(x) - x - log_gamma1p(a);
    return a * log_less_excess(x / a, (x - a) / a) - stirling_rest(a) - log(sqrt(2 * M_PI) * sqrt(a));
}

// log(x) - digamma(a), which is small where x is near a large `a`.
static double log_less_digamma(double x, double a) {
    if (a < LARGE_SHAPE || fabs(x - a) > a / 2) return log(x) - digamma(a);
    return log1p((x - a) / a) + (0.5 + (1 - 0.1 / (a * a)) / (12 * a)) / a;
}

// In the next three, `*slope` gets the derivative with respect to `a` unless it is NULL.
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED double lower_gamma_series(double a, double x, double tolerance, double *slope) {
    double term = 1, sum = 1, harmonic = 0, sum_slope = 0;
    for (int k = 1; k < MAX_STEPS && term > tolerance * sum; k++) {
        const double inverse = 1 / (a + k);
        term *= x * inverse;
        sum += term;
        harmonic += inverse;
        sum_slope -= term * harmonic;
    }
    const double factor = exp(log_gamma_factor(a, x));
    if (slope) *slope = factor * (log_less_digamma(x, a + 1) * sum + sum_slope);
    return factor * sum;
}

// Legendre's fraction, as a product of the ratios of successive numerators and denominators.
SPECIALISED double upper_gamma_fraction(double a, double x, double tolerance, double *slope) {
    const double factor = exp(log_gamma_factor(a, x) + log(a));
    double base = x - a + 1, numerator = base, denominator = INFINITY, fraction = base;
    double numerator_rate = -1 / base, denominator_rate = 0, rate = numerator_rate;
    for (int k = 1; k < MAX_STEPS && factor > 0; k++) {
        const double over_numerator = k / numerator, over_denominator = k / denominator;
        base += 2;
        numerator = base + (a - k) * over_numerator;
        denominator = base + (a - k) * over_denominator;
        const double ratio = numerator / denominator;
        fraction *= ratio;
        if (slope) {
            numerator_rate = (over_numerator * (1 - (a - k) * numerator_rate) - 1) / numerator;
            denominator_rate = (over_denominator * (1 - (a - k) * denominator_rate) - 1) / denominator;
            rate += numerator_rate - denominator_rate;
            if (fabs(numerator_rate - denominator_rate) > 4 * tolerance * fabs(rate)) continue;
        }
        if (fabs(ratio - 1) <= 2 * tolerance) break;
    }
    if (slope) *slope = factor > 0 ? factor / fraction * (log_less_digamma(x, a) - rate) : 0;
    return factor / fraction;
}

// The tail that starts at x and leads away from the mean. Distances are in standard deviations.
static double gamma_tail_by_quadrature(double a, double x, double *slope) {
    const double step = x < a ? -sqrt(a) : sqrt(a), factor = exp(log_gamma_factor(a, x)) * sqrt(a) * (a / x);
    double log_moment = 0;
    if (slope) *slope = 0;
    if (factor == 0) return 0;
    const Tail tail = {(x - a + 1) / x * step, 1, {a - 1}, {step / x}};
    const double integral = tail_integral(&tail, slope ? &log_moment : NULL);
    if (slope) *slope = factor * (log_less_digamma(x, a) * integral + log_moment);
    return factor * integral;
}

// The upper tail for a small `a` and x, where the lower one is too near 1 to be subtracted.
static double upper_gamma_of_small(double a, double x) {
    const double exponent = a * log(x) - log_gamma1p(a);
    double term = 1, sum = 0;
    for (int k = 1; fabs(term) > DBL_EPSILON * x / 4 && k < MAX_STEPS; k++) {
        term *= -x / k;
        sum += term / (a + k);
    }
    return -expm1(exponent) - exp(exponent) * a * sum;
}

typedef enum Wanted { LOWER, UPPER, LOWER_SLOPE } Wanted;

SPECIALISED double incomplete_gamma(double a, double x, Wanted wanted, double tolerance) {
    if (x == 0 && wanted != UPPER && !isnan(a)) return 0;
    if (!(a > 0 && x >= 0) || (isinf(a) && isinf(x))) return NAN;
    if (x == 0 || isinf(a) || isinf(x)) return wanted == (x < a ? UPPER : LOWER);
    if (wanted == UPPER && a < 0.1 && x < 1.5) return upper_gamma_of_small(a, x);

    double tail, slope = 0, *const wanted_slope = wanted == LOWER_SLOPE ? &slope : NULL;
    // The series is the faster, so it goes on for as long as the result has bits to lose.
    const bool has_bits_to_lose = wanted == LOWER || (tolerance > DBL_EPSILON && a > 0.1);
    bool is_lower = x < a + (has_bits_to_lose ? 8 : 1);
    if (a > LARGE_SHAPE && fabs(x - a) < 0.3 * a) {
        is_lower = x < a;
        tail = gamma_tail_by_quadrature(a, x, wanted_slope);
    } else if (is_lower) {
        tail = fmin(lower_gamma_series(a, x, wanted == LOWER ? tolerance : TOLERANCE_OF(double), wanted_slope), 1);
    } else {
        tail = upper_gamma_fraction(a, x, tolerance, wanted_slope);
    }
    if (wanted == LOWER_SLOPE) return is_lower ? slope : -slope;
    return is_lower == (wanted == LOWER) ? tail : 1 - tail;
}

static double gamma_density(double a, double x) {
    if (!(a > 0 && x >= 0)) return NAN;
    if (x == 0) return a < 1 ? INFINITY : a == 1;
    return isinf(a) || isinf(x) ? 0 : exp(log_gamma_factor(a, x) + log(a) - log(x));
}

// A beta distribution and a point x in it. One of x and y = 1 - x is exact, and that is the smaller unless both are.
typedef struct Beta {
    double a, b, x, y;
    double shortfall;  // a y - b x: how far x is below the mean, times a + b.
} Beta;

static Beta beta_at(double a, double b, double x) {
    const double y = 1 - x, product = b * x;
    return (Beta){a, b, x, y, fma(a, y, -product) - fma(b, x, -product) + a * (1 - y - x)};
}

static Beta mirrored(Beta p) { return (Beta){p.b, p.a, p.y, p.x, -p.shortfall}; }

static double log_of_x(Beta p) { return p.x < p.y ? log(p.x) : log1p(-p.y); }

// The logarithm of x^a y^b / B(a, b).
static double log_beta_factor(Beta p) {
    if (p.a < p.b) p = mirrored(p);
    const double a = p.a, b = p.b;
    if (b >= STIRLING_SHAPE) {
        return a * log_less_excess(p.x * (1 + b / a), -p.shortfall / a) +
               b * log_less_excess(p.y * (1 + a / b), p.shortfall / b) + log(b / (1 + b / a) / (2 * M_PI)) / 2 +
               stirling_rest(a + b) - stirling_rest(a) - stirling_rest(b);
    }
    const double rest = a * log_of_x(p) - log_gamma(b);
    if (a >= STIRLING_SHAPE) return rest + b * log(p.y * a) + log_gamma_growth(a, b);
    return rest + b * log_of_x(mirrored(p)) + log_gamma(a + b) - log_gamma(a);
}

// The lower tail, for x up to about the mean. The fraction is DiDonato and Morris's, in which nothing cancels.
static double lower_beta(Beta p, double tolerance) {
    const double a = p.a, b = p.b, x = p.x, log_factor = log_beta_factor(p);
    if (log_factor < -1500) return 0;
    if (a > LARGE_SHAPE && b > LARGE_SHAPE && p.shortfall < 0.3 * fmin(a, b)) {
        const double deviation = sqrt(a * p.y), slope = (p.shortfall - p.y + x) / deviation;
        const Tail tail = {slope, 2, {a - 1, b - 1}, {-p.y / deviation, x / deviation}};
        return exp(log_factor) / deviation * tail_integral(&tail, NULL);
    }
    double fraction = (p.shortfall + 1) / (a + 1), numerator = fraction, denominator = INFINITY;
    for (int k = 1; k < MAX_STEPS; k++) {
        const double share = k * ((b - k) * x / (a + (2 * k - 1)));
        const double part = (k == 1 ? 1 : a + (k - 1)) / (a + (2 * k - 1)) * (a * x + (b + (k - 1)) * x) * share;
        const double base = k + share + (a + k) / (a + (2 * k + 1)) * (p.shortfall + 1 + k * (1 + p.y));
        numerator = base + part / numerator;
        denominator = base + part / denominator;
        fraction *= numerator / denominator;
        if (fabs(numerator - denominator) <= 2 * tolerance * fabs(denominator)) break;
    }
    return fmin(exp(log_factor - log(a) - log(fraction)), 1);
}

// The upper tail for a small `a` and b x, where the lower one is too near 1 to be subtracted.
static double upper_beta_of_small(Beta p) {
    const double exponent = p.a * (log_of_x(p) + log(p.b)) + log_gamma_growth(p.b, p.a) - log_gamma1p(p.a);
    double term = 1, sum = 0;
    for (int k = 1; fabs(term) > DBL_EPSILON / 4 && k < MAX_STEPS; k++) {
        term *= (k - p.b) * p.x / k;
        sum += term / (p.a + k);
    }
    return -expm1(exponent) - exp(exponent) * p.a * sum;
}

static bool is_beta(double a, double b, double x) {
    return a >= 0 && b >= 0 && a + b > 0 && a < INFINITY && b < INFINITY && x >= 0 && x <= 1;
}

static double incomplete_beta(double a, double b, double x, double tolerance) {
    if (!is_beta(a, b, x)) return NAN;
    if (x == 0 || x == 1) return x;
    if (a == 0 || b == 0) return a == 0;
    const Beta p = beta_at(a, b, x);
    if (p.shortfall > x - p.y) return lower_beta(p, tolerance);
    return b < 0.1 ? upper_beta_of_small(mirrored(p)) : 1 - lower_beta(mirrored(p), tolerance / 16);
}

static double beta_density(double a, double b, double x) {
    if (!is_beta(a, b, x)) return NAN;
    Beta p = beta_at(a, b, x);
    if (x > 0 && x < 1) return exp(log_beta_factor(p) - log(x * p.y));
    if (x == 1) p = mirrored(p);
    return p.a < 1 ? INFINITY : p.a == 1 ? p.b : 0;
}

DEFINE_LOOPS(igamma, FLOATS, BINARY, incomplete_gamma(x, y, LOWER, TOLERANCE_OF(T)));
DEFINE_LOOPS(igammac, FLOATS, BINARY, incomplete_gamma(x, y, UPPER, TOLERANCE_OF(T)));
DEFINE_LOOPS(igamma_grad_a, FLOATS, BINARY, incomplete_gamma(x, y, LOWER_SLOPE, TOLERANCE_OF(T)));
DEFINE_LOOPS(gamma_density, FLOATS, BINARY, gamma_density(x, y));
DEFINE_LOOPS(betainc, FLOATS, TERNARY, incomplete_beta(x, y, z, TOLERANCE_OF(T)));
DEFINE_LOOPS(beta_density, FLOATS, TERNARY, beta_density(x, y, z));
