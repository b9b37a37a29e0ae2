// The functions that densities, entropies and quantiles are written with.
#include <math.h>

#include "ops/elementwise/engine.h"

// One over the derivative of the function that is inverted.
static void quantile_gradient(Scope *s, const Backward *b) {
    const bool is_normal = b->op == OP(Ndtri);
    Tensor *square = CALL(s, Square, b->out[0]);
    Tensor *growth = CALL(s, Exp, is_normal ? scaled(s, 0.5, square) : square);
    give(s, b, 0, mul(s, scaled(s, is_normal ? sqrt(2 * M_PI) : 1 / M_2_SQRTPI, b->grad[0]), growth));
}

DEFINE_FUNCTION(erfinv, SIMD, .cost = 24);
DEFINE_ELEMENTWISE(Erfinv, erfinv, "x: T=float -> y", .gradient = quantile_gradient, .needs = {NEEDS_OUT(0)});
DEFINE_FUNCTION(ndtri, SIMD, .cost = 24);
DEFINE_ELEMENTWISE(Ndtri, ndtri, "x: T=float -> y", .gradient = quantile_gradient, .needs = {NEEDS_OUT(0)});

static Tensor *is_zero(Scope *s, Tensor *x) { return CALL(s, Equal, x, scalar_like(s, 0, x)); }

// I0' = I1, and I1' = I0 - I1 / x, where the quotient tends to 1/2 at zero.
static void bessel_gradient(Scope *s, const Backward *b) {
    const bool is_scaled = b->op == OP(BesselI0e) || b->op == OP(BesselI1e);
    Tensor *x = b->in[0], *y = b->out[0], *slope;
    if (b->op == OP(BesselI0) || b->op == OP(BesselI0e)) {
        slope = is_scaled ? CALL(s, BesselI1e, x) : CALL(s, BesselI1, x);
    } else {
        Tensor *quotient = where(s, is_zero(s, x), scalar_like(s, 0.5, x), CALL(s, DivNoNan, y, x));
        slope = sub(s, is_scaled ? CALL(s, BesselI0e, x) : CALL(s, BesselI0, x), quotient);
    }
    give(s, b, 0, mul(s, b->grad[0], is_scaled ? sub(s, slope, mul(s, CALL(s, Sign, x), y)) : slope));
}

#define DEFINE_BESSEL(Name, name)                                                  \
    DEFINE_FUNCTION(name, SIMD, .cost = 30);                                       \
    DEFINE_ELEMENTWISE(Name, name, "x: T=float -> y", .gradient = bessel_gradient, \
                       .needs = {NEEDS_IN(0) | NEEDS_OUT(0)})

DEFINE_BESSEL(BesselI0, bessel_i0);
DEFINE_BESSEL(BesselI1, bessel_i1);
DEFINE_BESSEL(BesselI0e, bessel_i0e);
DEFINE_BESSEL(BesselI1e, bessel_i1e);

static void xlogy_gradient(Scope *s, const Backward *b) {
    const bool adds_one = b->op == OP(Xlog1py);
    Tensor *x = b->in[0], *y = b->in[1];
    GIVE(0, mul(s, b->grad[0], conj_of(s, adds_one ? CALL(s, Log1p, y) : CALL(s, Log, y))));
    GIVE(1, mul(s, b->grad[0], conj_of(s, CALL(s, Xdivy, x, adds_one ? add(s, y, scalar_like(s, 1, y)) : y))));
}

// The gradient for x is zero where both are.
static void xdivy_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *y = b->in[1], *grad = b->grad[0];
    GIVE(0, CALL(s, Xdivy, where(s, CALL(s, LogicalAnd, is_zero(s, x), is_zero(s, y)), scalar_like(s, 0, x), grad),
                 conj_of(s, y)));
    GIVE(1, mul(s, neg(s, grad), conj_of(s, CALL(s, Xdivy, CALL(s, Xdivy, x, y), y))));
}

#define DEFINE_GUARDED(Name, name, work, rule)                                    \
    DEFINE_FUNCTION(name, BOTH, .cost = (work));                                  \
    DEFINE_ELEMENTWISE(Name, name, "x: T=inexact, y: T -> z", .gradient = (rule), \
                       .needs = {NEEDS_FIRST(2), NEEDS_FIRST(2)})

DEFINE_GUARDED(Xlogy, xlogy, 12, xlogy_gradient);
DEFINE_GUARDED(Xlog1py, xlog1py, 16, xlogy_gradient);
DEFINE_GUARDED(Xdivy, xdivy, 4, xdivy_gradient);
