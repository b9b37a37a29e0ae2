// Powers and roots.
#include "ops/elementwise/fused_gradient.h"

// The slope is 2x.
DEFINE_FUSED_GRADIENT(Square, square, OP_INTERNAL, b->in[0], scalar_like(s, 2, y));
DEFINE_FUNCTION(square, BOTH);
DEFINE_ELEMENTWISE(Square, square, "x: T=number -> y", .gradient = square_gradient, .needs = {NEEDS_IN(0)});

// The slope is 1 / 2y.
DEFINE_FUSED_GRADIENT(Sqrt, sqrt, 0, b->out[0], divide(s, scalar_like(s, -0.5, y), mul(s, y, y)));
DEFINE_FUNCTION(sqrt, BOTH, .cost = 6);
DEFINE_ELEMENTWISE(Sqrt, sqrt, "x: T=inexact -> y", .gradient = sqrt_gradient, .needs = {NEEDS_OUT(0)});

// A standard deviation is a norm, so at zero its gradient is taken as zero.
static void deviation_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL(s, DivNoNan, b->grad[0], conj_of(s, add(s, b->out[0], b->out[0]))));
}

DEFINE_ELEMENTWISE_WITH(RootOfVariance, sqrt, OP_INTERNAL, "x: T=inexact -> y", .gradient = deviation_gradient,
                        .needs = {NEEDS_OUT(0)});

// The slope is -y^3 / 2.
DEFINE_FUSED_GRADIENT(Rsqrt, rsqrt, 0, b->out[0], scaled(s, -1.5, mul(s, y, y)));
DEFINE_FUNCTION(rsqrt, BOTH, .cost = 10);
DEFINE_ELEMENTWISE(Rsqrt, rsqrt, "x: T=inexact -> y", .gradient = rsqrt_gradient, .needs = {NEEDS_OUT(0)});

// The slope is -y^2.
DEFINE_FUSED_GRADIENT(Reciprocal, reciprocal, 0, b->out[0], scaled(s, -2, y));
DEFINE_FUNCTION(reciprocal, BOTH, .cost = 4);
DEFINE_ELEMENTWISE(Reciprocal, reciprocal, "x: T=inexact -> y", .gradient = reciprocal_gradient,
                   .needs = {NEEDS_OUT(0)});

// The output is real whatever its dtype, so only the real part of its gradient counts.
static void squared_difference_gradient(Scope *s, const Backward *b) {
    Tensor *grad = b->grad[0];
    if (dtype_in(grad->dtype, COMPLEX_TYPES)) grad = cast_to(s, CALL(s, Real, grad), grad->dtype);
    Tensor *share = CALL(s, SquareGrad, grad, sub(s, b->in[0], b->in[1]));
    if (wants(b, 1)) give(s, b, 1, neg(s, sum_like(s, share, b->in[1])));
    GIVE(0, share);
}

DEFINE_FUNCTION(squared_difference, BOTH);
DEFINE_ELEMENTWISE(SquaredDifference, squared_difference, "x: T=int32|int64|inexact, y: T -> z",
                   .gradient = squared_difference_gradient,
                   .needs = {NEEDS_IN(0) | NEEDS_IN(1), NEEDS_IN(0) | NEEDS_IN(1)});

// A zero factor wins over an infinite power, so that whole powers have every derivative at 0.
static void pow_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *y = b->in[1], *one = scalar_like(s, 1, x);
    if (wants(b, 0)) {
        Tensor *slope = CALL(s, MulNoNan, CALL(s, Pow, x, sub(s, y, one)), y);
        GIVE(0, CALL(s, MulNoNan, conj_of(s, slope), b->grad[0]));
    }
    if (wants(b, 1)) {
        Tensor *zero = scalar_like(s, 0, x);
        Tensor *has_log = dtype_in(x->dtype, COMPLEX_TYPES) ? CALL(s, NotEqual, x, zero) : CALL(s, Greater, x, zero);
        Tensor *slope = CALL(s, MulNoNan, b->out[0], CALL(s, Log, where(s, has_log, x, one)));
        GIVE(1, mul(s, b->grad[0], conj_of(s, slope)));
    }
}

DEFINE_FUNCTION(pow, BOTH, .cost = 30, .undefined = "an integer is raised to a negative power");
DEFINE_ELEMENTWISE(Pow, pow, "x: T=signed|inexact, y: T -> z", .gradient = pow_gradient,
                   .needs = {NEEDS_IN(0) | NEEDS_IN(1), NEEDS_IN(0) | NEEDS_OUT(0)});
