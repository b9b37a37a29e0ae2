// The losses that work element by element, and the sum of squares.
#include "base/memory.h"
#include "kernels/cast.h"
#include "kernels/reduce/reducer.h"
#include "ops/elementwise/engine.h"

// Predictions and targets have the same shape. A weight broadcasts against them.
static bool loss_shape(Call *c) {
    Shape shape;
    if (!common_shape(c, 0, 1, &shape)) return false;
    return c->n_in > 2 ? elementwise_shape(c) : set_output(c, 0, c->in[0]->dtype, shape.rank, shape.dims);
}

// A weight of higher rank would meet the batch axis.
static bool loss_batch(Scope *s, const Batch *b) {
    return unbatched_rank(b, b->n_in - 1) <= unbatched_rank(b, 0) && elementwise_batch_expanding(s, b, 2);
}

#define DEFINE_LOSS(Name, name, WHERE, signature, ...)                                                      \
    DEFINE_FUNCTION(name, WHERE, .cost = 20);                                                               \
    DEFINE_STRICT_ELEMENTWISE(Name, name, OP_INTERNAL, signature, .shape = loss_shape, .batch = loss_batch, \
                              .gradient = name##_gradient, __VA_ARGS__)

static void logistic_loss_gradient(Scope *s, const Backward *b) {
    GIVE(0, mul(s, b->grad[0], sub(s, CALL(s, Sigmoid, b->in[0]), b->in[1])));
    GIVE(1, mul(s, b->grad[0], neg(s, b->in[0])));
}

DEFINE_LOSS(LogisticLoss, logistic_loss, SIMD, "logits: T=float, labels: T -> loss",
            .needs = {NEEDS_FIRST(2), NEEDS_IN(0)});

// The loss is (1 - label) softplus(x) + weight label softplus(-x).
static void weighted_logistic_loss_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *label = b->in[1], *weight = b->in[2], *minus_x = neg(s, x), *grad = b->grad[0];
    GIVE(0, mul(s, grad,
                sub(s, CALL(s, SoftplusGrad, one_minus(s, label), x),
                    CALL(s, SoftplusGrad, mul(s, weight, label), minus_x))));
    GIVE(1, mul(s, grad, sub(s, mul(s, weight, CALL(s, Softplus, minus_x)), CALL(s, Softplus, x))));
    GIVE(2, mul(s, grad, mul(s, label, CALL(s, Softplus, minus_x))));
}

DEFINE_LOSS(WeightedLogisticLoss, weighted_logistic_loss, SIMD, "logits: T=float, labels: T, pos_weight: T -> loss",
            .needs = {NEEDS_FIRST(3), NEEDS_IN(0) | NEEDS_IN(2), NEEDS_FIRST(2)});

static void poisson_loss_gradient(Scope *s, const Backward *b) {
    GIVE(0, mul(s, b->grad[0], conj_of(s, sub(s, CALL(s, Exp, b->in[0]), b->in[1]))));
    GIVE(1, mul(s, b->grad[0], conj_of(s, neg(s, b->in[0]))));
}

DEFINE_LOSS(PoissonLoss, poisson_loss, BOTH, "log_input: T=inexact, targets: T -> loss",
            .needs = {NEEDS_FIRST(2), NEEDS_IN(0)});

static bool l2_loss_shape(Call *c) { return set_output(c, 0, c->in[0]->dtype, 0, NULL); }

static bool l2_loss_kernel(Call *c) {
    const Tensor *t = c->in[0];
    const DType working = dtype_widened(t->dtype);
    const size_t widened_bytes = t->dtype == working ? 0 : (size_t)t->count * sizeof(float);
    void *widened = widened_bytes ? memory_alloc(widened_bytes) : NULL;
    if (widened_bytes && !widened) return false;
    if (widened) cast_elements(DT_FLOAT32, widened, t->dtype, t->data, t->count);
    double sum = 0;
    const bool has_succeeded = t->count == 0 || fold_lanes(FOLD_SUM_SQUARES, working, &sum, widened ? widened : t->data,
                                                           &(Lanes){1, t->count, 1});
    memory_free(widened, widened_bytes);
    WITH_FLOAT_TYPE(working, *(T *)&sum /= 2)
    cast_elements(t->dtype, c->out[0]->data, working, &sum, 1);
    return has_succeeded;
}

static void l2_loss_gradient(Scope *s, const Backward *b) { give(s, b, 0, mul(s, b->in[0], b->grad[0])); }

DEFINE_OP(L2Loss, .signature = "t: T=float -> output", .shape = l2_loss_shape, .kernel = l2_loss_kernel,
          .gradient = l2_loss_gradient, .needs = {NEEDS_IN(0)});
