// The Hurwitz zeta function, and the derivatives of digamma.
#include <float.h>

#include "kernels/elementwise/loop.h"
#include "kernels/elementwise/special.h"

double digamma(double x) {
    DECLARE_PER_ISA(const LoopTable, digamma_loops);
    FOR_CPU(digamma_loops)->of[DT_FLOAT64](&x, (const void *[]){&x}, 0, 1);
    return x;
}

// Polygamma has whole exponents, which are mostly small.
static inline double power(double base, double exponent) {
    if (!(exponent <= 8) || exponent != (int)exponent) return pow(base, exponent);
    double result = base;
    for (int i = 1; i < (int)exponent; i++) result *= base;
    return result;
}

// zeta(s, q) q^s for q > 0. The first terms are summed, and the Euler-Maclaurin formula gives the rest.
static double scaled_zeta(double s, double q, double tolerance) {
    // The Bernoulli number B(2k) over (2k)!.
    static const double bernoulli[] = {0.08333333333333333,    -0.001388888888888889,   3.306878306878307e-05,
                                       -8.267195767195768e-07, 2.08767569878681e-08,    -5.284190138687493e-10,
                                       1.3382536530684679e-11, -3.3896802963225827e-13, 8.586062056277845e-15,
                                       -2.174868698558062e-16, 5.5090028283602295e-18,  -1.3954464685812525e-19,
                                       3.534707039629467e-21};
    const double far_enough = (tolerance > DBL_EPSILON ? 4 : 9) + 0.8 * s;
    double sum = 0, term = 1, next = q;
    for (int k = 1; next < far_enough || isinf(s); k++) {
        sum += term;
        next = q + k;
        term = s > 8 ? exp(-s * log1p(k / q)) : power(q / next, s);
        if (term * (s - 1 + next) < tolerance * (s - 1) || term == 0) return sum;
    }
    double rest = next / (s - 1) + 0.5, factor = s / next;
    const double inverse_square = 1 / next / next;
    for (size_t k = 0; k < sizeof bernoulli / sizeof *bernoulli && fabs(factor * bernoulli[k]) > tolerance; k++) {
        rest += factor * bernoulli[k];
        factor *= (s + 2 * k + 1) * inverse_square * (s + 2 * k + 2);
    }
    return sum + term * rest;
}

// factor * zeta(s, q) for q > 0, where the factor is Gamma(s) or 1. Either part may overflow where the product does
// not.
static double zeta_of_positive(double s, double q, bool times_gamma, double tolerance) {
    if (isinf(q)) return 0;
    const double sum = scaled_zeta(s, q, tolerance), scale = power(q, s);
    double factor = 1;
    for (int i = 2; times_gamma && i < s && factor < INFINITY; i++) factor *= i;
    if (isnormal(scale) && factor * sum < INFINITY) return factor * sum / scale;
    if (isinf(s)) return sum / scale;
    if (!times_gamma && sum < INFINITY) return sum * pow(q, -s / 2) * pow(q, -s / 2);
    return exp((times_gamma ? log_gamma(s) : 0) + (sum < INFINITY ? log(sum) : log(q) - log(s - 1)) - s * log(q));
}

// For q < 0, the negative terms are the difference of two more such sums, however many they are.
static double hurwitz_zeta(double s, double q, bool times_gamma, double tolerance) {
    if (!(s > 1) || isnan(q)) return s == 1 && !isnan(q) ? INFINITY : NAN;
    if (q > 0) return zeta_of_positive(s, q, times_gamma, tolerance);
    if (s != floor(s)) return NAN;
    const double sign = fmod(s, 2) == 1 ? -1 : 1, above = q - floor(q), below = ceil(q) - q;
    if (q == floor(q)) return sign > 0 ? INFINITY : NAN;
    // The first two sums nearly cancel for odd s.
    const double nearest = sign < 0 && above == below
                               ? 0
                               : zeta_of_positive(s, above, times_gamma, TOLERANCE_OF(double)) +
                                     sign * zeta_of_positive(s, below, times_gamma, TOLERANCE_OF(double));
    return isinf(nearest) ? nearest : nearest - sign * zeta_of_positive(s, 1 - q, times_gamma, tolerance);
}

static double polygamma(double n, double x, double tolerance) {
    if (n < 0 || n != floor(n) || isinf(n)) return NAN;
    if (n == 0) return x == 0 ? NAN : digamma(x);
    return (n / 2 == floor(n / 2) ? -1 : 1) * hurwitz_zeta(n + 1, x, true, tolerance);
}

DEFINE_LOOPS(zeta, FLOATS, BINARY, hurwitz_zeta(x, y, false, TOLERANCE_OF(T)));
DEFINE_LOOPS(polygamma, FLOATS, BINARY, polygamma(x, y, TOLERANCE_OF(T)));
