// Activations, and the losses that work element by element. In a gradient's loop, x is the incoming one.
#include "kernels/elementwise/activation_constants.h"
#include "kernels/simd/vector_loop.h"

#define MATH_BODY "kernels/simd/vector_math_erf.h"
#include "kernels/simd/vector_math_types.h"
#define MATH_BODY "kernels/simd/vector_math_activations.h"
#include "kernels/simd/vector_math_types.h"

DEFINE_LOOPS(softplus, FLOATS, LONG_UNARY, MATH(softplus)(x));
DEFINE_LOOPS(softplus_grad, FLOATS, VECTOR_BINARY, MATH(sigmoid)(y) * x);

DEFINE_LOOPS(softsign, FLOATS, VECTOR_UNARY, x / (MATH(magnitude)(x) + 1));
DEFINE_LOOPS(softsign_grad, FLOATS, VECTOR_BINARY, x / ((MATH(magnitude)(y) + 1) * (MATH(magnitude)(y) + 1)));

// These two gradients are given the activation's output.
DEFINE_LOOPS(elu, FLOATS, VECTOR_UNARY, MATH(elu)(x, 1, 1));
DEFINE_LOOPS(elu_grad, FLOATS, VECTOR_BINARY, MATH(select)(y > 0, x, (y + 1) * x));
DEFINE_LOOPS(selu, FLOATS, VECTOR_UNARY, MATH(elu)(x, (T)SELU_SCALE, (T)SELU_DEPTH));
DEFINE_LOOPS(selu_grad, FLOATS, VECTOR_BINARY, MATH(select)(y >= 0, (T)SELU_SCALE *x, (y + (T)SELU_DEPTH) * x));

DEFINE_LOOPS(parametric_relu, FLOATS, VECTOR_BINARY, MATH(select)(x > 0, x, (x * y)));
DEFINE_LOOPS(parametric_relu_grad, FLOATS, VECTOR_TERNARY, MATH(select)(y > 0, x, (x * z)));

DEFINE_LOOPS(silu, FLOATS, VECTOR_UNARY, MATH(sigmoid)(x) * x);
DEFINE_LOOPS(silu_grad, FLOATS, LONG_BINARY, MATH(gate_slope)(y, y) * x);

DEFINE_LOOPS(gelu, FLOATS, LONG_UNARY, MATH(gelu)(x));
DEFINE_LOOPS(gelu_grad, FLOATS, LONG_BINARY, MATH(gelu_slope)(y) * x);

DEFINE_LOOPS(approximate_gelu, FLOATS, LONG_UNARY, MATH(sigmoid)(MATH(gelu_gate)(x, 1)) * x);
DEFINE_LOOPS(approximate_gelu_grad, FLOATS, LONG_BINARY,
             MATH(gate_slope)(MATH(gelu_gate)(y, 1), MATH(gelu_gate)(y, 3)) * x);

// The operands are logits, labels and, if there is one, the weight of positive labels.
DEFINE_LOOPS(logistic_loss, FLOATS, LONG_BINARY, MATH(logistic_loss)(x, y, MATH(splat)(1)));
DEFINE_LOOPS(weighted_logistic_loss, FLOATS, VECTOR_TERNARY, MATH(logistic_loss)(x, y, z));
DEFINE_LOOPS(poisson_loss, FLOATS, VECTOR_BINARY, MATH(exp)(x) - x * y);

DEFINE_LOOPS(log_sigmoid, FLOATS, LONG_UNARY, -MATH(softplus)(-x));
