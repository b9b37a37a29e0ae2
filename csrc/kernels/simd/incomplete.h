// What the incomplete gamma and beta functions share.
//
// Each finds the smaller tail, as a series or a continued fraction. Those take about sqrt(shape) steps near the mean,
// so for large shapes the density is integrated there instead. No element takes more than a few hundred steps.
#pragma once

#include "kernels/simd/special.h"

#define STIRLING_SHAPE 7.0
#define LARGE_SHAPE 1000.0
#define MAX_STEPS 2000.0

// log(ratio) - excess, for a ratio of 1 + excess. Near 1, it sums the series of 2 atanh(s) after its first term.
static vf64 log_less_excess(vf64 ratio, vf64 excess) {
    static const double series[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13,
                                    2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23};
    const vf64 s = excess / (2 + excess), z = s * s;
    vf64 result = s * (z * vf64_polynomial(z, series, sizeof series / sizeof *series) - excess);
    SET_LANES(result, size_of(excess) > 0.3, log_of(vf64_at_most(ratio, all(DBL_MAX))) - excess);
    return result;
}

static inline vf64 log1p_less_x(vf64 x) { return log_less_excess(1 + x, x); }

// A density near its peak, relative to its value at some point. At a distance t from there, its logarithm is
// -slope t + the sum of power (log(1 + rate t) - rate t) over its factors.
typedef struct Tail {
    vf64 slope, power[2], rate[2];
    int factor_count;
} Tail;

// Its integral by Gauss-Legendre quadrature, to where nothing is left. Unless it is NULL, `*log_moment` gets the same
// with each value weighted by log(1 + rate[0] t).
static vf64 tail_integral(const Tail *tail, vf64 *log_moment) {
    static const double nodes_and_weights[][2] = {
        {0.06405689286260563, 0.12793819534675216}, {0.1911188674736163, 0.1258374563468283},
        {0.3150426796961634, 0.12167047292780339},  {0.4337935076260451, 0.1155056680537256},
        {0.5454214713888396, 0.10744427011596563},  {0.6480936519369755, 0.09761865210411388},
        {0.7401241915785544, 0.08619016153195327},  {0.820001985973903, 0.0733464814110803},
        {0.8864155270044011, 0.05929858491543678},  {0.9382745520027328, 0.04427743881741981},
        {0.9747285559713095, 0.028531388628933663}, {0.9951872199970213, 0.0123412297999872}};
    const double depth = 48;
    vf64 curvature = {0}, sum = {0}, moment = {0};
    for (int i = 0; i < tail->factor_count; i++) curvature += tail->power[i] * tail->rate[i] * tail->rate[i];
    const vf64 half_length = depth / (tail->slope + vf64_sqrt(tail->slope * tail->slope + 2 * depth * curvature));
    for (size_t point = 0; point < 2 * sizeof nodes_and_weights / sizeof *nodes_and_weights; point++) {
        const double *node = nodes_and_weights[point / 2];
        const vf64 t = half_length * (1 + (point % 2 ? node[0] : -node[0]));
        vf64 exponent = -tail->slope * t;
        for (int i = 0; i < tail->factor_count; i++) exponent += tail->power[i] * log1p_less_x(tail->rate[i] * t);
        const vf64 value = node[1] * exp_of(exponent);
        sum += value;
        if (log_moment) moment += value * log1p_of(tail->rate[0] * t);
    }
    if (log_moment) *log_moment = moment * half_length;
    return sum * half_length;
}

// 1 - exp(exponent) (1 + a times the sum over k >= 1 of term / (a + k)), where step k multiplies the term by
// (k x - product) / k. Both upper tails have this form for a small `a`, where the lower is too near 1 to be subtracted.
static vf64 upper_tail_of_small(vi64 lanes, vf64 exponent, vf64 a, vf64 x, vf64 product) {
    vf64 term = all(1), sum = {0};
    for (double k = 1; any(lanes &= size_of(term) > DBL_EPSILON / 4) && k < MAX_STEPS; k++) {
        term *= x - product / k;
        sum += only(lanes, term / (a + k));
    }
    return -expm1_of(exponent) - exp_of(exponent) * a * sum;
}
