// Softmax and its cross entropies. Unlike TensorFlow's raw ops they take any rank, and an axis that defaults to the
// last.
#include "kernels/reduce/softmax.h"

#include "kernels/layout.h"
#include "kernels/reduce/workspace.h"
#include "ops/reductions/axes.h"

enum { LOGITS, LABELS };
enum { LOSS, BACKPROP };

// Reads the axis from input `index`, and plans the lanes along it.
static bool read_lanes(Call *c, int index, int *axis) {
    const Tensor *x = c->in[LOGITS];
    if (!require_rank(x, "logits", 1, MAX_RANK) || !read_axis(c, index, -1, axis)) return false;
    if (*axis != UNKNOWN) *PLAN(c, Lanes) = lanes_along(*axis, x->rank, x->dims);
    return true;
}

static Tensor *axis_input(Scope *s, const Backward *b, int index) {
    return index < b->n_in ? b->in[index] : int_scalar(s, -1);
}

static bool softmax_shape(Call *c) { return read_lanes(c, 1, &(int){0}) && shape_like_input(c); }

static bool softmax_kernel(Call *c) {
    const Tensor *x = c->in[LOGITS];
    return run_softmax(&(Softmax){*(const SoftmaxKind *)c->op->family, x->dtype, .lanes = *PLAN(c, Lanes),
                                  .logits = x->data, .out = c->out[0]->data});
}

static bool softmax_batch(Scope *s, const Batch *b) {
    if (b->n_in > 1) return batch_along_axes(s, b);
    return unbatched_rank(b, LOGITS) >= 1 && batch_over_leading_axes(s, b);
}

// Rows are split as far as the axis. Labels go with the logits, unless they are broadcast.
static bool lanes_split(const Call *c, Split *split) {
    const Tensor *x = c->in[LOGITS];
    const bool has_labels = c->n_out == 2;
    if (x->count == 0) return false;
    *split = (Split){.inputs = has_labels ? 3 : 1};
    for (int64_t rest = PLAN(c, Lanes)->outer; rest > 1; split->axes++) rest /= x->dims[split->axes];
    return c->op != OP(SoftmaxCrossEntropyWithLogits) || same_shape(x, c->in[LABELS]);
}

// The gradient for the logits, given that for their softmax `p`.
static Tensor *through_softmax(Scope *s, Tensor *grad, Tensor *p, Tensor *axis) {
    return mul(s, sub(s, grad, sum_over(s, mul(s, grad, p), axis, true)), p);
}

static void softmax_gradient(Scope *s, const Backward *b) {
    give(s, b, LOGITS, through_softmax(s, b->grad[0], b->out[0], axis_input(s, b, 1)));
}

static void log_softmax_gradient(Scope *s, const Backward *b) {
    Tensor *total = sum_over(s, b->grad[0], axis_input(s, b, 1), true);
    give(s, b, LOGITS, sub(s, b->grad[0], mul(s, CALL(s, Exp, b->out[0]), total)));
}

DEFINE_OP(Softmax, .signature = "logits: T=float, axis?: Tidx=index -> softmax",
          .family = &(const SoftmaxKind){SOFTMAX}, .shape = softmax_shape, .kernel = softmax_kernel,
          .gradient = softmax_gradient, .needs = {NEEDS_OUT(0)}, .batch = softmax_batch, .split = lanes_split);

DEFINE_OP(LogSoftmax, .signature = "logits: T=float, axis?: Tidx=index -> logsoftmax",
          .family = &(const SoftmaxKind){LOG_SOFTMAX}, .shape = softmax_shape, .kernel = softmax_kernel,
          .gradient = log_softmax_gradient, .needs = {NEEDS_OUT(0)}, .batch = softmax_batch, .split = lanes_split);

static bool run_cross_entropy(Call *c, SoftmaxKind kind, const void *labels) {
    const Tensor *x = c->in[LOGITS];
    return run_softmax(&(Softmax){kind, x->dtype, c->in[LABELS]->dtype, *PLAN(c, Lanes), x->data, labels,
                                  c->out[BACKPROP]->data, c->out[LOSS]->data});
}

static bool broadcasts_to(const Tensor *x, const Tensor *target) {
    if (x->rank == UNKNOWN || target->rank == UNKNOWN) return true;
    bool fits = x->rank <= target->rank;
    for (int i = -x->rank; fits && i < 0; i++) {
        int64_t size = dim_of(x, i);
        fits = size == 1 || merge_dim(&size, dim_of(target, i));
    }
    return fits;
}

static bool dense_shape(Call *c) {
    const Tensor *x = c->in[LOGITS], *labels = c->in[LABELS];
    int axis;
    if (!read_lanes(c, 2, &axis)) return false;
    if (!broadcasts_to(labels, x)) {
        return fail(ERROR_SHAPE_MISMATCH, "labels of shape %s do not broadcast to logits of shape %s",
                    SHAPE_TEXT(labels), SHAPE_TEXT(x));
    }
    Axes axes = {axis == UNKNOWN ? 0 : 1ULL << axis, 1, axis != UNKNOWN};
    return set_reduced_output(c, x->dtype, &axes, false, false) && set_output_like(c, BACKPROP, x->dtype, x);
}

static bool dense_kernel(Call *c) {
    const Tensor *x = c->in[LOGITS], *labels = c->in[LABELS];
    if (x->count == 0) {
        fill_elements(c->out[LOSS]->data, &(double){0}, dtype_size(x->dtype), c->out[LOSS]->count);
        return true;
    }
    if (labels->count == x->count) return run_cross_entropy(c, DENSE_CROSS_ENTROPY, labels->data);
    Workspace space;
    void *repeated = workspace_take(&space, (size_t)x->count * dtype_size(labels->dtype));
    if (!repeated) return false;
    Layout layout;
    layout_broadcast(&layout, labels->rank, labels->dims, x->rank, x->dims);
    layout_read(repeated, labels->data, &layout, dtype_size(labels->dtype));
    bool is_done = run_cross_entropy(c, DENSE_CROSS_ENTROPY, repeated);
    workspace_release(&space);
    return is_done;
}

// The second output is the gradient of the first, so only higher orders need more than a product.
static void give_through_loss(Scope *s, const Backward *b, Tensor *axis) {
    if (!b->grad[LOSS] || !wants(b, LOGITS)) return;
    give(s, b, LOGITS, mul(s, CALL(s, RestoreAxes, b->grad[LOSS], axis), b->out[BACKPROP]));
}

static void give_to_labels(Scope *s, const Backward *b, Tensor *gradient) {
    give(s, b, LABELS, cast_to(s, sum_like(s, gradient, b->in[LABELS]), b->in[LABELS]->dtype));
}

static void dense_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[LOGITS], *axis = axis_input(s, b, 2), *grad = b->grad[BACKPROP];
    give_through_loss(s, b, axis);
    if (b->grad[LOSS] && wants(b, LABELS)) {
        give_to_labels(s, b, mul(s, CALL(s, RestoreAxes, neg(s, b->grad[LOSS]), axis), CALL(s, LogSoftmax, x, axis)));
    }
    if (!grad) return;
    Tensor *p = CALL(s, Softmax, x, axis);
    if (wants(b, LOGITS)) {
        Tensor *label_sums = sum_over(s, broadcast_like(s, cast_to(s, b->in[LABELS], x->dtype), x), axis, true);
        give(s, b, LOGITS, mul(s, through_softmax(s, grad, p, axis), label_sums));
    }
    if (wants(b, LABELS)) give_to_labels(s, b, sub(s, sum_over(s, mul(s, grad, p), axis, true), grad));
}

static bool dense_batch(Scope *s, const Batch *b) {
    int rank = unbatched_rank(b, LOGITS), label_rank = unbatched_rank(b, LABELS);
    if (label_rank == UNKNOWN || rank < 1 || rank < label_rank) return false;
    Tensor *axis = b->n_in > 2 ? shifted_axes(s, b, 2) : int_scalar(s, -1);
    if (axis)
        scope_apply(s, b->op, b->attrs, INPUTS(batched_input(s, b, LOGITS), aligned_input(s, b, LABELS, rank), axis),
                    b->out, b->n_out);
    return axis != NULL;
}

DEFINE_OP(SoftmaxCrossEntropyWithLogits,
          .signature = "features: T=float, labels: Tlabels=real|bool, axis?: Tidx=index -> loss, backprop",
          .shape = dense_shape, .kernel = dense_kernel, .gradient = dense_gradient,
          .needs = {NEEDS_IN(LOGITS) | NEEDS_IN(LABELS) | NEEDS_OUT(BACKPROP), NEEDS_IN(LOGITS)}, .batch = dense_batch,
          .split = lanes_split);

static bool sparse_shape(Call *c) {
    const Tensor *x = c->in[LOGITS], *labels = c->in[LABELS];
    if (!read_lanes(c, 2, &(int){0})) return false;
    Shape shape;
    shape_copy(&shape, labels);
    if (x->rank != UNKNOWN && !merge_shape(&shape, x->rank - 1, x->dims)) {
        return fail(ERROR_SHAPE_MISMATCH,
                    "labels have shape %s, which is not that of the logits, %s, without its last axis",
                    SHAPE_TEXT(labels), SHAPE_TEXT(x));
    }
    if (dim_of(x, -1) == 0) return fail(ERROR_INVALID_SHAPE, "logits of shape %s have no classes", SHAPE_TEXT(x));
    return set_output(c, LOSS, x->dtype, shape.rank, shape.dims) && set_output_like(c, BACKPROP, x->dtype, x);
}

static bool sparse_kernel(Call *c) { return run_cross_entropy(c, SPARSE_CROSS_ENTROPY, c->in[LABELS]->data); }

static void sparse_gradient(Scope *s, const Backward *b) {
    Tensor *axis = int_scalar(s, -1);
    give_through_loss(s, b, axis);
    if (b->grad[BACKPROP])
        give(s, b, LOGITS, through_softmax(s, b->grad[BACKPROP], CALL(s, Softmax, b->in[LOGITS]), axis));
}

static bool sparse_batch(Scope *s, const Batch *b) {
    scope_apply(s, b->op, b->attrs, INPUTS(batched_input(s, b, LOGITS), batched_input(s, b, LABELS)), b->out, b->n_out);
    return true;
}

DEFINE_OP(SparseSoftmaxCrossEntropyWithLogits,
          .signature = "features: T=float, labels: Tlabels=index -> loss, backprop", .shape = sparse_shape,
          .kernel = sparse_kernel, .gradient = sparse_gradient, .needs = {NEEDS_IN(LOGITS) | NEEDS_OUT(BACKPROP)},
          .batch = sparse_batch, .split = lanes_split);
