// Products, quotients, remainders and rounding.
#include "ops/elementwise/engine.h"

static void multiply_gradient(Scope *s, const Backward *b) {
    GIVE(0, mul(s, b->grad[0], conj_of(s, b->in[1])));
    GIVE(1, mul(s, b->grad[0], conj_of(s, b->in[0])));
}

DEFINE_FUNCTION(multiply, BOTH);
DEFINE_ELEMENTWISE(Mul, multiply, "x: T=number, y: T -> z", .gradient = multiply_gradient,
                   .needs = {NEEDS_IN(1), NEEDS_IN(0)});

static void multiply_add_gradient(Scope *s, const Backward *b) {
    multiply_gradient(s, b);
    GIVE(2, b->grad[0]);
}

DEFINE_FUNCTION(multiply_add, BOTH);
DEFINE_ELEMENTWISE_WITH(MultiplyAdd, multiply_add, OP_INTERNAL, "x: T=number, y: T, z: T -> output",
                        .gradient = multiply_add_gradient, .needs = {NEEDS_IN(1), NEEDS_IN(0)});

static bool scalar_mul_shape(Call *c) { return require_rank(c->in[1], "scalar", 0, 0) && shape_like_input(c); }

static bool scalar_mul_batch(Scope *s, const Batch *b) {
    Batch product = *b;
    product.op = OP(Mul);
    return elementwise_batch(s, &product);
}

DEFINE_OP(ScalarMul, .signature = "x: T=number, scalar: T -> z", .flags = OP_ELEMENTWISE | OP_INTERNAL,
          .family = &multiply_function, .shape = scalar_mul_shape, .plan = elementwise_plan,
          .kernel = elementwise_kernel, .overwrites = 1, .gradient = multiply_gradient,
          .needs = {NEEDS_IN(1), NEEDS_IN(0)}, .batch = scalar_mul_batch);

static void multiply_no_nan_gradient(Scope *s, const Backward *b) {
    GIVE(0, CALL(s, MulNoNan, b->grad[0], conj_of(s, b->in[1])));
    GIVE(1, CALL(s, MulNoNan, conj_of(s, b->in[0]), b->grad[0]));
}

DEFINE_FUNCTION(multiply_no_nan, BOTH);
DEFINE_ELEMENTWISE(MulNoNan, multiply_no_nan, "x: T=inexact, y: T -> z", .gradient = multiply_no_nan_gradient,
                   .needs = {NEEDS_IN(1), NEEDS_IN(0)});

// For each op that divides: the gradient is divided in the same way.
static void divide_gradient(Scope *s, const Backward *b) {
    Tensor *share = scope_call(s, b->op, NULL, INPUTS(b->grad[0], conj_of(s, b->in[1])));
    if (wants(b, 1)) give(s, b, 1, neg(s, sum_like(s, mul(s, share, conj_of(s, b->out[0])), b->in[1])));
    GIVE(0, share);
}

#define DIVIDE_GRADIENT .gradient = divide_gradient, .needs = {NEEDS_IN(1), NEEDS_IN(1) | NEEDS_OUT(0)}
#define ZERO_DIVISOR "an integer is divided by 0"

DEFINE_FUNCTION(divide, BOTH, .cost = 4, .undefined = ZERO_DIVISOR);
DEFINE_ELEMENTWISE(RealDiv, divide, "x: T=number, y: T -> z", DIVIDE_GRADIENT);
DEFINE_ELEMENTWISE(Div, divide, "x: T=number, y: T -> z", DIVIDE_GRADIENT);

static const Elementwise true_divide_function = {BOTH_TABLES(divide), .result = RESULT_QUOTIENT, .cost = 4};
DEFINE_ELEMENTWISE_WITH(TrueDiv, true_divide, OP_INTERNAL, "x: T=number, y: T -> z", DIVIDE_GRADIENT);

DEFINE_FUNCTION(divide_no_nan, BOTH, .result = RESULT_QUOTIENT, .cost = 4);
DEFINE_ELEMENTWISE(DivNoNan, divide_no_nan, "x: T=number, y: T -> z", DIVIDE_GRADIENT);

DEFINE_FUNCTION(floor, SIMD);
DEFINE_ELEMENTWISE(Floor, floor, "x: T=float -> y");

DEFINE_FUNCTION(ceil, SIMD);
DEFINE_ELEMENTWISE(Ceil, ceil, "x: T=float -> y");

DEFINE_FUNCTION(nearest, SIMD, .identity_for = INTEGER_TYPES);
DEFINE_ELEMENTWISE(Round, nearest, "x: T=real -> y");
DEFINE_ELEMENTWISE(Rint, nearest, "x: T=float -> y");

static void next_after_gradient(Scope *s, const Backward *b) {
    GIVE(0, b->grad[0]);
    GIVE(1, zeros_like(s, b->in[1]));
}

DEFINE_FUNCTION(next_after, SIMD, .cost = 4);
DEFINE_ELEMENTWISE(NextAfter, next_after, "x1: T=float32|float64, x2: T -> output", .gradient = next_after_gradient);

DECLARE_PER_ISA(const LoopTable, truncate_divide_loops);
static const Elementwise truncate_divide_function = {SIMD_TABLES(truncate_divide), PLAIN_TABLES(divide), .cost = 8,
                                                     .undefined = ZERO_DIVISOR};
DEFINE_ELEMENTWISE(TruncateDiv, truncate_divide, "x: T=real, y: T -> z");

DEFINE_FUNCTION(floor_divide, BOTH, .cost = 8, .undefined = ZERO_DIVISOR);
DEFINE_ELEMENTWISE(FloorDiv, floor_divide, "x: T=real, y: T -> z");

static void remainder_gradient(Scope *s, const Backward *b) {
    const OpDef *quotient = b->op == OP(FloorMod) ? OP(FloorDiv) : OP(TruncateDiv);
    GIVE(0, b->grad[0]);
    GIVE(1, mul(s, b->grad[0], neg(s, scope_call(s, quotient, NULL, b->in, 2))));
}

#define REMAINDER_GRADIENT .gradient = remainder_gradient, .needs = {0, NEEDS_FIRST(2)}

DEFINE_FUNCTION(floor_mod, BOTH, .cost = 12, .undefined = ZERO_DIVISOR);
DEFINE_ELEMENTWISE(FloorMod, floor_mod, "x: T=real, y: T -> z", REMAINDER_GRADIENT);

DEFINE_FUNCTION(truncate_mod, BOTH, .cost = 12, .undefined = ZERO_DIVISOR);
DEFINE_ELEMENTWISE(TruncateMod, truncate_mod, "x: T=real, y: T -> z", REMAINDER_GRADIENT);
DEFINE_ELEMENTWISE(Mod, truncate_mod, "x: T=real, y: T -> z", REMAINDER_GRADIENT);
