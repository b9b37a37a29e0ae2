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

static bool select_rows_shape(Call *c) {
    const Tensor *condition = c->in[0];
    Shape shape;
    if (!common_shape(c, 1, 2, &shape)) return false;
    bool fits = condition->rank == 0;
    if (condition->rank == 1) {
        fits = shape.rank == UNKNOWN || (shape.rank > 0 && merge_dim(&shape.dims[0], condition->dims[0]));
    } else if (!fits) {
        fits = merge_shape(&shape, condition->rank, condition->dims);
    }
    if (fits) return set_output(c, 0, c->in[1]->dtype, shape.rank, shape.dims);
    return fail(ERROR_SHAPE_MISMATCH,
                "a condition of shape %s picks neither all, the rows nor the elements of shape %s",
                SHAPE_TEXT(condition), SHAPE_TEXT(c->in[1]));
}

static void select_rows_plan(Call *c) {
    if (c->in[0]->rank == 1) {
        elementwise_plan_with_column(c, 0, c->out[0]->rank);
    } else {
        elementwise_plan(c);
    }
}

static void select_rows_gradient(Scope *s, const Backward *b) {
    Tensor *zeros = zeros_like(s, b->grad[0]);
    GIVE(1, CALL(s, Select, b->in[0], b->grad[0], zeros));
    GIVE(2, CALL(s, Select, b->in[0], zeros, b->grad[0]));
}

// Nothing broadcasts, but a vector of conditions picks whole rows.
DEFINE_OP(Select, .signature = "condition: bool, x: T=any, y: T -> output", .flags = OP_MOVES_DATA,
          .family = &select_function, .shape = select_rows_shape, .plan = select_rows_plan,
          .kernel = elementwise_kernel, .gradient = select_rows_gradient);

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

static bool clip_shape(Call *c) {
    const Tensor *t = c->in[0];
    for (int i = 1; i < c->n_in; i++) {
        const Tensor *bound = c->in[i];
        bool fits = t->rank == UNKNOWN || bound->rank <= t->rank;
        for (int back = 1; fits && back <= bound->rank; back++) {
            int64_t size = dim_of(bound, -back), target = dim_of(t, -back);
            fits = size == 1 || size == target || size == UNKNOWN || target == UNKNOWN;
        }
        if (!fits)
            return fail(ERROR_SHAPE_MISMATCH, "a bound of shape %s does not broadcast to %s", SHAPE_TEXT(bound),
                        SHAPE_TEXT(t));
    }
    return shape_like_input(c);
}

// That of maximum(minimum(t, high), low).
static void clip_gradient(Scope *s, const Backward *b) {
    Tensor *t = b->in[0], *low = b->in[1], *high = b->in[2], *grad = b->grad[0], *zero = scalar_like(s, 0, grad);
    GIVE(0, where(s, CALL(s, LogicalAnd, CALL(s, GreaterEqual, t, low), CALL(s, LessEqual, t, high)), grad, zero));
    if (!wants(b, 1) && !wants(b, 2)) return;
    Tensor *clears_low = CALL(s, GreaterEqual, CALL(s, Minimum, t, high), low);
    GIVE(1, where(s, clears_low, zero, grad));
    GIVE(2, where(s, CALL(s, LogicalAnd, clears_low, CALL(s, Greater, t, high)), grad, zero));
}

static bool clip_batch(Scope *s, const Batch *b) { return elementwise_batch_expanding(s, b, 1); }

DEFINE_FUNCTION(clip, SIMD);
DEFINE_STRICT_ELEMENTWISE(ClipByValue, clip, 0, "t: T=real, clip_value_min: T, clip_value_max: T -> output",
                          .shape = clip_shape, .batch = clip_batch, .gradient = clip_gradient,
                          .needs = {NEEDS_FIRST(3), NEEDS_FIRST(3), NEEDS_FIRST(3)});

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
