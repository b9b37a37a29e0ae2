// Ops that choose between values.
#include "ops/elementwise/engine.h"

// Gives the gradient to input `first` where `is_first` holds, and to the next input elsewhere.
static void give_to_chosen(Scope *s, const Backward *b, Tensor *is_first, int first) {
    Tensor *zero = scalar_like(s, 0, b->grad[0]);
    GIVE(first, where(s, is_first, b->grad[0], zero));
    GIVE(first + 1, where(s, is_first, zero, b->grad[0]));
}

static void select_gradient(Scope *s, const Backward *b) { give_to_chosen(s, b, b->in[0], 1); }

DEFINE_FUNCTION(select, BOTH);
DEFINE_ELEMENTWISE_WITH(SelectV2, select, OP_MOVES_DATA, "condition: bool, t: T=any, e: T -> output",
                        .gradient = select_gradient);

#define NEEDS_BOTH .needs = {NEEDS_IN(0) | NEEDS_IN(1), NEEDS_IN(0) | NEEDS_IN(1)}

static void maximum_gradient(Scope *s, const Backward *b) {
    give_to_chosen(s, b, CALL(s, GreaterEqual, b->in[0], b->in[1]), 0);
}

DEFINE_FUNCTION(maximum, SIMD);
DEFINE_ELEMENTWISE(Maximum, maximum, "x: T=real, y: T -> z", .gradient = maximum_gradient, NEEDS_BOTH);

static void minimum_gradient(Scope *s, const Backward *b) {
    give_to_chosen(s, b, CALL(s, LessEqual, b->in[0], b->in[1]), 0);
}

DEFINE_FUNCTION(minimum, SIMD);
DEFINE_ELEMENTWISE(Minimum, minimum, "x: T=real, y: T -> z", .gradient = minimum_gradient, NEEDS_BOTH);

static void relu_gradient(Scope *s, const Backward *b) { give(s, b, 0, CALL(s, ReluGrad, b->grad[0], b->out[0])); }

DEFINE_FUNCTION(relu, SIMD, .identity_for = UNSIGNED_TYPES);
DEFINE_ELEMENTWISE(Relu, relu, "features: T=real -> activations", .gradient = relu_gradient, .needs = {NEEDS_OUT(0)});

static void relu_grad_gradient(Scope *s, const Backward *b) {
    GIVE(0, CALL(s, ReluGrad, b->grad[0], b->in[1]));
    GIVE(1, zeros_like(s, b->in[1]));
}

DEFINE_FUNCTION(relu_grad, BOTH);
DEFINE_ELEMENTWISE(ReluGrad, relu_grad, "gradients: T=real, features: T -> backprops", .gradient = relu_grad_gradient,
                   .needs = {NEEDS_IN(1)});

static void abs_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, mul(s, cast_to(s, b->grad[0], b->in[0]->dtype), CALL(s, Sign, b->in[0])));
}

DEFINE_FUNCTION(abs, BOTH, .result = RESULT_REAL_PART);
DEFINE_ELEMENTWISE(Abs, abs, "x: T=signed|inexact -> y", .gradient = abs_gradient, .needs = {NEEDS_IN(0)});
DEFINE_ELEMENTWISE(ComplexAbs, abs, "x: T=complex -> y", .gradient = abs_gradient, .needs = {NEEDS_IN(0)});

// A complex sign moves only along the unit circle, so the part of the gradient across the circle is dropped.
static void sign_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *grad = b->grad[0];
    if (!dtype_in(x->dtype, COMPLEX_TYPES)) {
        give(s, b, 0, zeros_like(s, x));
        return;
    }
    Tensor *along = sub(s, grad, mul(s, CALL(s, Square, CALL(s, Sign, x)), conj_of(s, grad)));
    give(s, b, 0, CALL(s, DivNoNan, along, cast_to(s, scaled(s, 2, CALL(s, Abs, x)), x->dtype)));
}

DEFINE_FUNCTION(sign, BOTH, .cost = 2);
DEFINE_ELEMENTWISE(Sign, sign, "x: T=signed|inexact -> y", .gradient = sign_gradient, .needs = {NEEDS_IN(0)});
