// The gamma, zeta and error functions and their kin. As in TensorFlow, there is no gradient for the order of polygamma,
// the exponent of zeta or the shapes of betainc.
#include "ops/elementwise/engine.h"

static void erf_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL(s, ErfGrad, b->in[0], b->op == OP(Erf) ? b->grad[0] : neg(s, b->grad[0])));
}

static void erf_grad_gradient(Scope *s, const Backward *b) {
    GIVE(0, mul(s, mul(s, b->grad[0], b->out[0]), scaled(s, -2, b->in[0])));
    GIVE(1, CALL(s, ErfGrad, b->in[0], b->grad[0]));
}

DEFINE_FUNCTION(erf, SIMD, .cost = 12);
DEFINE_ELEMENTWISE(Erf, erf, "x: T=float -> y", .gradient = erf_gradient, .needs = {NEEDS_IN(0)});
DEFINE_FUNCTION(erfc, SIMD, .cost = 22);
DEFINE_ELEMENTWISE(Erfc, erfc, "x: T=float -> y", .gradient = erf_gradient, .needs = {NEEDS_IN(0)});
DEFINE_FUNCTION(erf_grad, SIMD, .cost = 12);
DEFINE_ELEMENTWISE_WITH(ErfGrad, erf_grad, OP_INTERNAL, "x: T=float, dy: T -> z", .gradient = erf_grad_gradient,
                        .needs = {NEEDS_IN(0) | NEEDS_OUT(0), NEEDS_IN(0)});

static Tensor *digamma(Scope *s, Tensor *x) { return CALL(s, Digamma, x); }
static Tensor *plus_one(Scope *s, Tensor *x) { return add(s, x, scalar_like(s, 1, x)); }

static void lgamma_gradient(Scope *s, const Backward *b) { give(s, b, 0, mul(s, b->grad[0], digamma(s, b->in[0]))); }

DEFINE_FUNCTION(lgamma, SIMD, .cost = 30);
DEFINE_ELEMENTWISE(Lgamma, lgamma, "x: T=float -> y", .gradient = lgamma_gradient, .needs = {NEEDS_IN(0)});

static void digamma_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, mul(s, b->grad[0], CALL(s, Polygamma, scalar_like(s, 1, b->in[0]), b->in[0])));
}

DEFINE_FUNCTION(digamma, SIMD, .cost = 20);
DEFINE_ELEMENTWISE(Digamma, digamma, "x: T=float -> y", .gradient = digamma_gradient, .needs = {NEEDS_IN(0)});

// For the functions of several arguments, which iterate.
#define DEFINE_SPECIAL(Name, name, flags, inputs, rule)                                          \
    DEFINE_FUNCTION(name, SIMD, .cost = 255);                                                    \
    DEFINE_ELEMENTWISE_WITH(Name, name, OP_COSTLY | (flags), inputs " -> z", .gradient = (rule), \
                            .needs = {NEEDS_FIRST(3), NEEDS_FIRST(3), NEEDS_FIRST(3)})

static void polygamma_gradient(Scope *s, const Backward *b) {
    GIVE(1, mul(s, b->grad[0], CALL(s, Polygamma, plus_one(s, b->in[0]), b->in[1])));
}

DEFINE_SPECIAL(Polygamma, polygamma, 0, "a: T=float, x: T", polygamma_gradient);

static void zeta_gradient(Scope *s, const Backward *b) {
    GIVE(1, mul(s, mul(s, b->grad[0], neg(s, b->in[0])), CALL(s, Zeta, plus_one(s, b->in[0]), b->in[1])));
}

DEFINE_SPECIAL(Zeta, zeta, 0, "x: T=float, q: T", zeta_gradient);

static void igamma_gradient(Scope *s, const Backward *b) {
    Tensor *grad = b->op == OP(Igamma) ? b->grad[0] : neg(s, b->grad[0]);
    GIVE(0, mul(s, grad, CALL(s, IgammaGradA, b->in[0], b->in[1])));
    GIVE(1, mul(s, grad, CALL(s, GammaDensity, b->in[0], b->in[1])));
}

DEFINE_SPECIAL(Igamma, igamma, 0, "a: T=float, x: T", igamma_gradient);
DEFINE_SPECIAL(Igammac, igammac, 0, "a: T=float, x: T", igamma_gradient);

// The derivatives of a density are the density times those of its logarithm, which may be infinite where it is zero.
static Tensor *through_logarithm(Scope *s, const Backward *b, Tensor *density, Tensor *log_slope) {
    return mul(s, b->grad[0], CALL(s, MulNoNan, log_slope, density));
}

// The derivative of log(x^(a - 1)).
static Tensor *log_power_slope(Scope *s, Tensor *a, Tensor *x) {
    return CALL(s, MulNoNan, CALL(s, Reciprocal, x), sub(s, a, scalar_like(s, 1, a)));
}

static Tensor *log_less_digamma(Scope *s, Tensor *x, Tensor *a) { return sub(s, CALL(s, Log, x), digamma(s, a)); }

static void igamma_grad_a_gradient(Scope *s, const Backward *b) {
    Tensor *a = b->in[0], *x = b->in[1];
    if (wants(b, 0)) scope_fail(s, ERROR_LOOKUP, "igamma has no second derivative with respect to `a`");
    GIVE(1, through_logarithm(s, b, CALL(s, GammaDensity, a, x), log_less_digamma(s, x, a)));
}

DEFINE_SPECIAL(IgammaGradA, igamma_grad_a, 0, "a: T=float, x: T", igamma_grad_a_gradient);

static void gamma_density_gradient(Scope *s, const Backward *b) {
    Tensor *a = b->in[0], *x = b->in[1], *density = CALL(s, GammaDensity, a, x);
    GIVE(0, through_logarithm(s, b, density, log_less_digamma(s, x, a)));
    GIVE(1, through_logarithm(s, b, density, sub(s, log_power_slope(s, a, x), scalar_like(s, 1, x))));
}

DEFINE_SPECIAL(GammaDensity, gamma_density, OP_INTERNAL, "a: T=float, x: T", gamma_density_gradient);

static void betainc_gradient(Scope *s, const Backward *b) {
    GIVE(2, mul(s, b->grad[0], scope_call(s, OP(BetaDensity), NULL, b->in, 3)));
}

DEFINE_SPECIAL(Betainc, betainc, 0, "a: T=float, b: T, x: T", betainc_gradient);

static void beta_density_gradient(Scope *s, const Backward *b) {
    Tensor *sides[] = {b->in[2], one_minus(s, b->in[2])}, *density = scope_call(s, b->op, NULL, b->in, 3);
    for (int i = 0; i < 2; i++) {
        GIVE(i, through_logarithm(
                    s, b, density,
                    add(s, log_less_digamma(s, sides[i], b->in[i]), digamma(s, add(s, b->in[0], b->in[1])))));
    }
    GIVE(2, through_logarithm(s, b, density,
                              sub(s, log_power_slope(s, b->in[0], sides[0]), log_power_slope(s, b->in[1], sides[1]))));
}

DEFINE_SPECIAL(BetaDensity, beta_density, OP_INTERNAL, "a: T=float, b: T, x: T", beta_density_gradient);
