// Exponentials, logarithms, and the trigonometric and hyperbolic functions with their inverses.
#include "ops/elementwise/fused_gradient.h"

// For a function whose gradient reads its input.
#define DEFINE_ELEMENTARY(Name, name, work)      \
    DEFINE_FUNCTION(name, BOTH, .cost = (work)); \
    DEFINE_ELEMENTWISE(Name, name, "x: T=inexact -> y", .gradient = name##_gradient, .needs = {NEEDS_IN(0)})

static void give_times_slope(Scope *s, const Backward *b, Tensor *slope) {
    give(s, b, 0, mul(s, b->grad[0], conj_of(s, slope)));
}

static void exp_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, b->out[0]); }

DEFINE_FUNCTION(exp, BOTH, .cost = 10);
DEFINE_ELEMENTWISE(Exp, exp, "x: T=inexact -> y", .gradient = exp_gradient, .needs = {NEEDS_OUT(0)});

static void log_gradient(Scope *s, const Backward *b) { give(s, b, 0, divide(s, b->grad[0], conj_of(s, b->in[0]))); }

DEFINE_ELEMENTARY(Log, log, 12);

// The slope is 1 - y^2.
DEFINE_FUSED_GRADIENT(Tanh, tanh, 0, b->out[0], scaled(s, -2, y));
DEFINE_FUNCTION(tanh, BOTH, .cost = 14);
DEFINE_ELEMENTWISE(Tanh, tanh, "x: T=inexact -> y", .gradient = tanh_gradient, .needs = {NEEDS_OUT(0)});

// The slope is y - y^2.
DEFINE_FUSED_GRADIENT(Sigmoid, sigmoid, 0, b->out[0], sub(s, scalar_like(s, 1, y), add(s, y, y)));
DEFINE_FUNCTION(sigmoid, BOTH, .cost = 14);
DEFINE_ELEMENTWISE(Sigmoid, sigmoid, "x: T=inexact -> y", .gradient = sigmoid_gradient, .needs = {NEEDS_OUT(0)});

static void sin_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, CALL(s, Cos, b->in[0])); }

DEFINE_ELEMENTARY(Sin, sin, 12);

static void cos_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, neg(s, CALL(s, Sin, b->in[0]))); }

DEFINE_ELEMENTARY(Cos, cos, 12);

static void expm1_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, CALL(s, Exp, b->in[0])); }
static void sinh_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, CALL(s, Cosh, b->in[0])); }
static void cosh_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, CALL(s, Sinh, b->in[0])); }

DEFINE_ELEMENTARY(Expm1, expm1, 10);
DEFINE_ELEMENTARY(Sinh, sinh, 14);
DEFINE_ELEMENTARY(Cosh, cosh, 14);

// The slope is 1 + y^2.
DEFINE_FUSED_GRADIENT(Tan, tan, OP_INTERNAL, b->out[0], scaled(s, 2, y));
DEFINE_FUNCTION(tan, BOTH, .cost = 16);
DEFINE_ELEMENTWISE(Tan, tan, "x: T=inexact -> y", .gradient = tan_gradient, .needs = {NEEDS_OUT(0)});

// In the gradient of an op `NameGrad`: `factor` times a power of its slope.
static Tensor *times_slope_power(Scope *s, const Backward *b, Tensor *factor, int power) {
    Tensor *product = conj_of(s, factor);
    for (int i = 0; i < power; i++) product = scope_call(s, b->op, NULL, INPUTS(b->in[0], product));
    return conj_of(s, product);
}

// The second derivative of an inverse function is `factor`, a formula in its argument `y`, times a power of the first.
#define DEFINE_INVERSE(Name, name, work, factor, power)                                               \
    DEFINE_FUSED_GRADIENT(Name, name, OP_INTERNAL, b->in[0], times_slope_power(s, b, factor, power)); \
    DEFINE_ELEMENTARY(Name, name, work)

DEFINE_INVERSE(Log1p, log1p, 14, scalar_like(s, -1, y), 2);
DEFINE_INVERSE(Asin, asin, 14, y, 3);
DEFINE_INVERSE(Acos, acos, 14, y, 3);
DEFINE_INVERSE(Atan, atan, 14, scaled(s, -2, y), 2);
DEFINE_INVERSE(Asinh, asinh, 26, neg(s, y), 3);
DEFINE_INVERSE(Acosh, acosh, 22, neg(s, y), 3);
DEFINE_INVERSE(Atanh, atanh, 20, scaled(s, 2, y), 2);

static void atan2_gradient(Scope *s, const Backward *b) {
    Tensor *y = b->in[0], *x = b->in[1];
    Tensor *share = divide(s, b->grad[0], add(s, CALL(s, Square, x), CALL(s, Square, y)));
    GIVE(0, mul(s, share, x));
    GIVE(1, mul(s, share, neg(s, y)));
}

DEFINE_FUNCTION(atan2, SIMD, .cost = 16);
DEFINE_ELEMENTWISE(Atan2, atan2, "y: T=float, x: T -> z", .gradient = atan2_gradient,
                   .needs = {NEEDS_FIRST(2), NEEDS_FIRST(2)});
