// Functions whose gradient is a single op, `NameGrad(y, dy)`, which is `conj(slope(y)) * dy`.
#pragma once

#include "ops/elementwise/engine.h"

// The gradient of such an op, given the derivative of its slope with respect to y. That is evaluated only if wanted.
#define GIVE_THROUGH_SLOPE(slope_derivative)                                                \
    do {                                                                                    \
        Tensor *y = b->in[0], *dy = b->in[1];                                               \
        GIVE(0, mul(s, dy, conj_of(s, mul(s, b->grad[0], slope_derivative))));              \
        GIVE(1, conj_of(s, scope_call(s, b->op, NULL, INPUTS(y, conj_of(s, b->grad[0]))))); \
    } while (0)

// Defines the op `NameGrad` from the loops `name_grad`, and `name_gradient`, which applies it to `argument`.
// `slope_derivative` is a formula in `y`.
#define DEFINE_FUSED_GRADIENT(Name, name, flags, argument, slope_derivative)                                \
    static void name##_grad_gradient(Scope *s, const Backward *b) { GIVE_THROUGH_SLOPE(slope_derivative); } \
    static void name##_gradient(Scope *s, const Backward *b) {                                              \
        give(s, b, 0, CALL(s, Name##Grad, argument, b->grad[0]));                                           \
    }                                                                                                       \
    DEFINE_FUNCTION(name##_grad, BOTH, .cost = 2);                                                          \
    DEFINE_ELEMENTWISE_WITH(Name##Grad, name##_grad, flags, "y: T=inexact, dy: T -> z",                     \
                            .gradient = name##_grad_gradient, .needs = {NEEDS_IN(0) | NEEDS_IN(1), NEEDS_IN(0)})
