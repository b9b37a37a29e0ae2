// The activations of neural networks.
#include "kernels/elementwise/activation_constants.h"
#include "ops/elementwise/engine.h"

// Defines the ops `Name` and `NameGrad(gradients, y)` from the loops `name` and `name_grad`. `y` is the input of `Name`
// if `KEPT` is IN, and its output for OUT. `slope_derivative` is a formula in `y`, evaluated only if wanted.
#define DEFINE_ACTIVATION(Name, name, flags, work, KEPT, slope_derivative)                                         \
    DEFINE_FUNCTION(name, SIMD, .cost = (work));                                                                   \
    DEFINE_FUNCTION(name##_grad, SIMD, .cost = (work));                                                            \
    static void name##_gradient(Scope *s, const Backward *b) {                                                     \
        give(s, b, 0, CALL(s, Name##Grad, b->grad[0], KEPT##_TENSOR));                                             \
    }                                                                                                              \
    static void name##_grad_gradient(Scope *s, const Backward *b) {                                                \
        Tensor *y = b->in[1];                                                                                      \
        GIVE(0, CALL(s, Name##Grad, b->grad[0], y));                                                               \
        GIVE(1, mul(s, mul(s, b->grad[0], b->in[0]), slope_derivative));                                           \
    }                                                                                                              \
    DEFINE_ELEMENTWISE_WITH(Name, name, flags, "features: T=float -> activations", .gradient = name##_gradient,    \
                            .needs = {NEEDS_##KEPT(0)});                                                           \
    DEFINE_ELEMENTWISE_WITH(Name##Grad, name##_grad, flags, "gradients: T=float, " KEPT##_NAME ": T -> backprops", \
                            .gradient = name##_grad_gradient, .needs = {NEEDS_IN(1), NEEDS_FIRST(2)})
#define IN_TENSOR b->in[0]
#define IN_NAME "features"
#define OUT_TENSOR b->out[0]
#define OUT_NAME "outputs"

// Where the slope is constant on each piece, the output tells the pieces apart, so the input need not be kept.
#define DEFINE_RECTIFIER(Name, name)                                                               \
    static void name##_gradient(Scope *s, const Backward *b) {                                     \
        give(s, b, 0, CALL(s, Name##Grad, b->grad[0], b->out[0]));                                 \
    }                                                                                              \
    DEFINE_ELEMENTWISE(Name, name, "features: T=real -> activations", .gradient = name##_gradient, \
                       .needs = {NEEDS_OUT(0)});                                                   \
    DEFINE_FUNCTION(name##_grad, BOTH);                                                            \
    DEFINE_ELEMENTWISE(Name##Grad, name##_grad, "gradients: T=real, features: T -> backprops",     \
                       .gradient = rectifier_grad_gradient, .needs = {NEEDS_IN(1)})

static void rectifier_grad_gradient(Scope *s, const Backward *b) {
    GIVE(0, scope_call(s, b->op, NULL, INPUTS(b->grad[0], b->in[1])));
    GIVE(1, zeros_like(s, b->in[1]));
}

DEFINE_FUNCTION(relu, SIMD, .identity_for = UNSIGNED_TYPES);
DEFINE_RECTIFIER(Relu, relu);

DEFINE_FUNCTION(relu6, SIMD);
DEFINE_RECTIFIER(Relu6, relu6);

// The slope below zero is an input, since the loop of an elementwise op sees no attributes. The activation is its own
// gradient's op with the features as the gradient, so one rule serves both.
static void parametric_relu_gradient(Scope *s, const Backward *b) {
    const int slope = b->n_in - 1;
    Tensor *features = b->in[slope - 1], *zero = scalar_like(s, 0, features);
    GIVE(0, CALL(s, ParametricReluGrad, b->grad[0], features, b->in[slope]));
    if (slope == 2) GIVE(1, zeros_like(s, features));
    GIVE(slope, mul(s, b->grad[0], where(s, CALL(s, Greater, features, zero), zero, b->in[0])));
}

DEFINE_FUNCTION(parametric_relu, SIMD);
DEFINE_ELEMENTWISE_WITH(ParametricRelu, parametric_relu, OP_INTERNAL, "features: T=float, alpha: T -> activations",
                        .gradient = parametric_relu_gradient, .needs = {NEEDS_FIRST(2), NEEDS_IN(0)});
DEFINE_FUNCTION(parametric_relu_grad, SIMD);
DEFINE_ELEMENTWISE_WITH(ParametricReluGrad, parametric_relu_grad, OP_INTERNAL,
                        "gradients: T=float, features: T, alpha: T -> backprops", .gradient = parametric_relu_gradient,
                        .needs = {NEEDS_IN(1) | NEEDS_IN(2), 0, NEEDS_FIRST(2)});

static Tensor *sigmoid_slope(Scope *s, Tensor *x) { return mul(s, CALL(s, Sigmoid, x), CALL(s, Sigmoid, neg(s, x))); }

static Tensor *softsign_curvature(Scope *s, Tensor *x) {
    Tensor *denominator = add(s, CALL(s, Abs, x), scalar_like(s, 1, x));
    return CALL(s, SoftsignGrad, divide(s, scaled(s, -2, CALL(s, Sign, x)), denominator), x);
}

static Tensor *gelu_curvature(Scope *s, Tensor *x) {
    Tensor *square = CALL(s, Square, x), *bell = CALL(s, Exp, scaled(s, -0.5, square));
    return mul(s, scaled(s, M_2_SQRTPI * M_SQRT1_2 / 2, bell), sub(s, scalar_like(s, 2, x), square));
}

// The second derivative of x sigmoid(u) for u = linear x + cubic x^3.
static Tensor *gate_curvature(Scope *s, Tensor *x, double linear, double cubic) {
    Tensor *bend = scaled(s, cubic, CALL(s, Square, x)), *u = mul(s, x, add(s, bend, scalar_like(s, linear, x)));
    Tensor *rate = add(s, scaled(s, 3, bend), scalar_like(s, linear, x));
    Tensor *turn = mul(s, mul(s, x, CALL(s, Square, rate)), CALL(s, Tanh, scaled(s, -0.5, u)));
    return mul(s, sigmoid_slope(s, u), add(s, add(s, scaled(s, 2, rate), scaled(s, 6, bend)), turn));
}

#define ONE_WHERE(Comparison, y) cast_to(s, CALL(s, Comparison, y, scalar_like(s, 0, y)), (y)->dtype)

DEFINE_ACTIVATION(Softplus, softplus, 0, 20, IN, sigmoid_slope(s, y));
DEFINE_ACTIVATION(Softsign, softsign, 0, 4, IN, softsign_curvature(s, y));
DEFINE_ACTIVATION(Elu, elu, 0, 10, OUT, ONE_WHERE(LessEqual, y));
DEFINE_ACTIVATION(Selu, selu, 0, 10, OUT, ONE_WHERE(Less, y));
DEFINE_ACTIVATION(Silu, silu, OP_INTERNAL, 14, IN, gate_curvature(s, y, 1, 0));
DEFINE_ACTIVATION(Gelu, gelu, OP_INTERNAL, 22, IN, gelu_curvature(s, y));
DEFINE_ACTIVATION(ApproximateGelu, approximate_gelu, OP_INTERNAL, 18, IN,
                  gate_curvature(s, y, GELU_LINEAR, GELU_CUBIC));

static void log_sigmoid_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL(s, SoftplusGrad, b->grad[0], neg(s, b->in[0])));
}

DEFINE_FUNCTION(log_sigmoid, SIMD, .cost = 20);
DEFINE_ELEMENTWISE_WITH(LogSigmoid, log_sigmoid, OP_INTERNAL, "x: T=float -> y", .gradient = log_sigmoid_gradient,
                        .needs = {NEEDS_IN(0)});
