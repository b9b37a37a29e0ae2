// Exponentials, logarithms and trigonometry.
#include "ops/elementwise/fused_gradient.h"

static void give_times_slope(Scope *s, const Backward *b, Tensor *slope) {
    give(s, b, 0, mul(s, b->grad[0], conj_of(s, slope)));
}

static void exp_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, b->out[0]); }

DEFINE_FUNCTION(exp, BOTH, .cost = 10);
DEFINE_ELEMENTWISE(Exp, exp, "x: T=inexact -> y", .gradient = exp_gradient, .needs = {NEEDS_OUT(0)});

static void log_gradient(Scope *s, const Backward *b) { give(s, b, 0, divide(s, b->grad[0], conj_of(s, b->in[0]))); }

DEFINE_FUNCTION(log, BOTH, .cost = 12);
DEFINE_ELEMENTWISE(Log, log, "x: T=inexact -> y", .gradient = log_gradient, .needs = {NEEDS_IN(0)});

// The slope is 1 - y^2.
DEFINE_FUSED_GRADIENT(Tanh, tanh, 0, b->out[0], scaled(s, -2, y));
DEFINE_FUNCTION(tanh, BOTH, .cost = 14);
DEFINE_ELEMENTWISE(Tanh, tanh, "x: T=inexact -> y", .gradient = tanh_gradient, .needs = {NEEDS_OUT(0)});

// The slope is y - y^2.
DEFINE_FUSED_GRADIENT(Sigmoid, sigmoid, 0, b->out[0], sub(s, scalar_like(s, 1, y), add(s, y, y)));
DEFINE_FUNCTION(sigmoid, BOTH, .cost = 14);
DEFINE_ELEMENTWISE(Sigmoid, sigmoid, "x: T=inexact -> y", .gradient = sigmoid_gradient, .needs = {NEEDS_OUT(0)});

static void sin_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, CALL(s, Cos, b->in[0])); }

DEFINE_FUNCTION(sin, BOTH, .cost = 12);
DEFINE_ELEMENTWISE(Sin, sin, "x: T=inexact -> y", .gradient = sin_gradient, .needs = {NEEDS_IN(0)});

static void cos_gradient(Scope *s, const Backward *b) { give_times_slope(s, b, neg(s, CALL(s, Sin, b->in[0]))); }

DEFINE_FUNCTION(cos, BOTH, .cost = 12);
DEFINE_ELEMENTWISE(Cos, cos, "x: T=inexact -> y", .gradient = cos_gradient, .needs = {NEEDS_IN(0)});
