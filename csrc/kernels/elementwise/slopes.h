// The gradients of functions whose derivative is algebraic: y, the incoming gradient, times the slope at x. The same
// formulas serve real and complex numbers.
#pragma once

#define SLOPES(X)                                             \
    X(log1p_grad, y / (1 + x))                                \
    X(tan_grad, (1 + x * x) * y) /* Here x is the tangent. */ \
    X(asin_grad, y / sqrt((1 - x) * (1 + x)))                 \
    X(acos_grad, -y / sqrt((1 - x) * (1 + x)))                \
    X(atan_grad, y / (1 + x * x))                             \
    X(asinh_grad, y / sqrt(1 + x * x))                        \
    X(acosh_grad, y / (sqrt(x - 1) * sqrt(x + 1)))            \
    X(atanh_grad, y / ((1 - x) * (1 + x)))
