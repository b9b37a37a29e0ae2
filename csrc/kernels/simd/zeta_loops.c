// The Hurwitz zeta function, and the derivatives of digamma.
#include "kernels/simd/special.h"

// The Bernoulli number B(2k) over (2k)!.
static const double bernoulli[] = {0.08333333333333333,    -0.001388888888888889,   3.306878306878307e-05,
                                   -8.267195767195768e-07, 2.08767569878681e-08,    -5.284190138687493e-10,
                                   1.3382536530684679e-11, -3.3896802963225827e-13, 8.586062056277845e-15,
                                   -2.174868698558062e-16, 5.5090028283602295e-18,  -1.3954464685812525e-19,
                                   3.534707039629467e-21};
#define CORRECTIONS(is_rough) ((is_rough) ? 6 : 13)
#define FAR_ENOUGH(s, is_rough) (0.8 * (s) + ((is_rough) ? 4.0 : 9.0))

// Polygamma has whole exponents, which are mostly small enough to be multiplied out.
static inline vf64 whole_power(vi64 lanes, vf64 base, vf64 exponent) {
    vf64 result = base;
    for (double i = 1; any(lanes &= exponent > i); i++) result = pick(lanes, result * base, result);
    return result;
}

// zeta(s, q) q^s for q > 0. The first terms are summed, and the Euler-Maclaurin formula gives the rest.
static inline vf64 scaled_zeta(vi64 lanes, vi64 is_whole, vf64 s, vf64 q, double tolerance) {
    const bool is_rough = tolerance > DBL_EPSILON;
    const vf64 far_enough = FAR_ENOUGH(s, is_rough), inverse = 1 / q;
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
    for (int k = 0; k < CORRECTIONS(is_rough); k++) {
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

// `factor` zeta(s, q) for a small whole s and a q far from the ends of the range. This is the sum of `scaled_zeta` with
// the same steps for every q, so it takes no branch that depends on one.
ALWAYS_INLINE vf64 whole_zeta(int s, vf64 q, const double *corrections, double factor, bool is_rough) {
    const int terms = (int)FAR_ENOUGH(s, is_rough) + 1;
    vf64 sum = {0};
    for (int k = terms; k >= 0; k--) {
        const vf64 next = q + (double)k, step = 1 / next;
        vf64 term = step * step;
        for (int i = 2; i < s; i++) term *= step;
        if (k == terms) {
            term *= next / (s - 1.0) + 0.5 + step * vf64_polynomial(step * step, corrections, CORRECTIONS(is_rough));
        }
        sum += term;
    }
    return factor * sum;
}

// The exponent s is the first operand plus `shift`, which is 1 for polygamma.
#define ZETA_LOOP(dtype, Type, name, shift, formula)                                                        \
    WIDE_LOOP(any_##name##_##dtype, 2, Type, formula)                                                       \
    static bool name##_##dtype(void *out, const void *const *in, unsigned scalars, int64_t count) {         \
        enum { L = LANES(double), IS_ROUGH = sizeof(Type) == sizeof(float) };                               \
        typedef Type Narrow __attribute__((vector_size(L * sizeof(Type))));                                 \
        const double s = (double)*(const Type *)in[0] + (shift);                                            \
        if (!(scalars & 1) || !(s >= 2 && s <= 8 && s == floor(s)))                                         \
            return any_##name##_##dtype(out, in, scalars, count);                                           \
        double corrections[CORRECTIONS(IS_ROUGH)], rising = s, factor = 1;                                  \
        for (int k = 0; k < CORRECTIONS(IS_ROUGH); rising *= (s + 2 * k + 1) * (s + 2 * k + 2), k++) {      \
            corrections[k] = rising * bernoulli[k];                                                         \
        }                                                                                                   \
        for (int i = 2; (shift) && i < s; i++) factor *= -i;                                                \
        for (int64_t done = 0; done < count; done += L) {                                                   \
            const int64_t size = min_i64(L, count - done);                                                  \
            const Type *from = (const Type *)in[1] + (scalars & 2 ? 0 : done);                              \
            Narrow given = *from - (Narrow){0};                                                             \
            if (!(scalars & 2))                                                                             \
                size == L ? memcpy(&given, from, sizeof given) : memcpy(&given, from, size * sizeof(Type)); \
            const vf64 x = all(s - (shift)), y = __builtin_convertvector(given, vf64);                      \
            const double tolerance = TOLERANCE_OF(Type);                                                    \
            vf64 result = whole_zeta((int)s, y, corrections, factor, IS_ROUGH);                             \
            SET_LANES(result, ~((y > 0x1p-100) & (y < 0x1p100)), formula);                                  \
            given = __builtin_convertvector(result, Narrow);                                                \
            size == L ? memcpy((Type *)out + done, &given, sizeof given)                                    \
                      : memcpy((Type *)out + done, &given, size * sizeof(Type));                            \
        }                                                                                                   \
        return true;                                                                                        \
    }

FLOATS(ZETA_LOOP, zeta, 0, hurwitz_zeta(~(vi64){0}, x, y, false, tolerance))
LOOP_TABLE(zeta, FLOATS);
FLOATS(ZETA_LOOP, polygamma, 1, polygamma(x, y, tolerance))
LOOP_TABLE(polygamma, FLOATS);
