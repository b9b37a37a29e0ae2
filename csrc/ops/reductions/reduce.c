// Ops that reduce over a set of axes, which is all of them if it is left out.
#include <math.h>

#include "kernels/reduce/moments.h"
#include "kernels/reduce/reduce.h"
#include "ops/converted.h"
#include "ops/reductions/axes.h"

enum { KEEP_DIMS, ORDER };

typedef struct ReductionPlan {
    Axes axes;
    Reduction reduction;
} ReductionPlan;

#define KIND(kind) (&(const ReductionKind){kind})

static ReductionKind kind_of(const OpDef *op) { return *(const ReductionKind *)op->family; }

static bool reduction_shape(Call *c) {
    const Tensor *x = c->in[0];
    Axes *axes = &PLAN(c, ReductionPlan)->axes;
    bool keep_dims = c->attrs[KEEP_DIMS].i, is_norm = kind_of(c->op) == REDUCE_NORM;
    bool may_be_view = !is_norm && kind_of(c->op) != REDUCE_COUNT && c->n_out == 1;
    // As in TensorFlow, the Euclidean norm of complex numbers is complex, and their other norms are real.
    DType dtype =
        is_norm && c->attrs[ORDER].f != 2 ? dtype_real_part(x->dtype) : reduced_dtype(kind_of(c->op), x->dtype);
    if (x->rank == UNKNOWN && c->n_in == 1 && !keep_dims) return set_output(c, 0, dtype, 0, NULL);
    return read_axes(c, 1, x->rank, axes) && set_reduced_output(c, dtype, axes, keep_dims, may_be_view);
}

static void reduction_plan(Call *c) {
    const Tensor *x = c->in[0];
    ReductionPlan *plan = PLAN(c, ReductionPlan);
    plan->reduction.kind = kind_of(c->op);
    plan->reduction.dtype = x->dtype;
    plan->reduction.order = plan->reduction.kind == REDUCE_NORM ? c->attrs[ORDER].f : 0;
    plan_reduction(&plan->reduction, x->rank, x->dims, plan->axes.bits);
}

static bool reduction_kernel(Call *c) {
    return reduce(&PLAN(c, ReductionPlan)->reduction, c->out[0]->data, c->in[0]->data);
}

// The reduction that joins this one's results for parts of the input without losing precision, or NULL.
static const OpDef *joiner_of(const Call *c) {
    const ReductionKind kind = kind_of(c->op);
    const DType dtype = c->in[0]->dtype;
    if (kind == REDUCE_MAX || kind == REDUCE_MIN) return c->op;
    const bool is_sum =
        kind == REDUCE_SUM || kind == REDUCE_COUNT || (kind == REDUCE_MEAN && dtype_in(dtype, FLOAT_TYPES));
    return is_sum && !dtype_in(dtype, HALF_TYPES) ? OP(Sum) : NULL;
}

static bool reduction_split(const Call *c, Split *split) {
    const Tensor *x = c->in[0];
    const uint64_t axes = PLAN(c, ReductionPlan)->axes.bits;
    const bool is_leading = axes & 1;
    *split = (Split){.inputs = 1, .takes_shape = c->op == OP(SumToShape)};
    while (split->axes < x->rank && (axes >> split->axes & 1) == is_leading) split->axes++;
    if (!is_leading) return !split->takes_shape || x->rank == c->out[0]->rank;
    split->combine = joiner_of(c);
    split->is_average = kind_of(c->op) == REDUCE_MEAN;
    return split->combine != NULL;
}

#define DEFINE_REDUCTION(Name, kind, dtypes, ...)                                                                 \
    DEFINE_OP(Name, .signature = "input: " dtypes ", axis?: Tidx=index; keep_dims: bool=false -> output",         \
              .family = KIND(kind), .shape = reduction_shape, .plan = reduction_plan, .kernel = reduction_kernel, \
              .batch = batch_reduction, .split = reduction_split, __VA_ARGS__)

// Makes a tensor of the output's shape broadcast against the input.
static Tensor *unreduce(Scope *s, const Backward *b, Tensor *reduced) {
    return b->n_in == 1 || b->attrs[KEEP_DIMS].i ? reduced : CALL(s, RestoreAxes, reduced, b->in[1]);
}

static void sum_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, broadcast_like(s, unreduce(s, b, b->grad[0]), b->in[0]));
}

DEFINE_REDUCTION(Sum, REDUCE_SUM, "T=number", .gradient = sum_gradient);

// Divides by a count that may be too large for the 16-bit float dtype of `x`.
static Tensor *divide_by_count(Scope *s, Tensor *x, Tensor *count) {
    if (!x || !count) return NULL;
    return cast_to(s, divide(s, cast_to(s, x, count->dtype), count), x->dtype);
}

// A gradient for an output, divided by the number of terms, and ready to broadcast against the input.
static Tensor *share_per_term(Scope *s, const Backward *b, Tensor *grad) {
    Tensor *x = b->in[0], *y = b->out[0], *terms;
    DType dtype = dtype_widened(x->dtype);
    if (has_known_shape(x) && has_known_shape(y)) {
        terms = scalar_of(s, dtype, (double)x->count / (double)max_i64(y->count, 1));
    } else {
        terms = divide(s, cast_to(s, size_of(s, x), dtype), cast_to(s, size_of(s, y), dtype));
    }
    return unreduce(s, b, divide_by_count(s, grad, terms));
}

static void mean_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, broadcast_like(s, share_per_term(s, b, b->grad[0]), b->in[0]));
}

DEFINE_REDUCTION(Mean, REDUCE_MEAN, "T=number", .gradient = mean_gradient);

static bool moments_shape(Call *c) { return reduction_shape(c) && set_output_like(c, 1, c->in[0]->dtype, c->out[0]); }

static bool moments_kernel(Call *c) {
    const DType dtype = dtype_widened(c->in[0]->dtype);
    Tensor *wide[2];
    void *means = output_as(c->out[0], dtype, &wide[0]), *variances = output_as(c->out[1], dtype, &wide[1]);
    const bool is_done =
        means && variances && find_moments(&PLAN(c, ReductionPlan)->reduction, means, variances, c->in[0]->data);
    finish_output(c->out[0], wide[0], is_done);
    return finish_output(c->out[1], wide[1], is_done);
}

static void moments_gradient(Scope *s, const Backward *b) {
    if (!b->grad[1]) {
        mean_gradient(s, b);
        return;
    }
    Tensor *centred = sub(s, b->in[0], unreduce(s, b, b->out[0]));
    Tensor *slope = share_per_term(s, b, add(s, b->grad[1], b->grad[1]));
    give(s, b, 0,
         b->grad[0] ? CALL(s, MultiplyAdd, centred, slope, share_per_term(s, b, b->grad[0])) : mul(s, centred, slope));
}

DEFINE_OP(Moments, .signature = "input: T=float, axis?: Tidx=index; keep_dims: bool=false -> mean, variance",
          .flags = OP_INTERNAL, .family = KIND(REDUCE_MOMENTS), .shape = moments_shape, .plan = reduction_plan,
          .kernel = moments_kernel, .gradient = moments_gradient, .needs = {NEEDS_IN(0) | NEEDS_OUT(0)},
          .batch = batch_reduction, .split = reduction_split);

// For each element, the product of the others in its lane. It does not divide, so zeros are no exception.
static Tensor *product_of_others(Scope *s, Tensor *x, Tensor *axis) {
    return mul(s, CALL_WITH(s, Cumprod, ATTRS({.i = true}, {.i = false}), x, axis),
               CALL_WITH(s, Cumprod, ATTRS({.i = true}, {.i = true}), x, axis));
}

static void prod_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *others;
    if (b->n_in == 1) {
        others = reshape_like(s, product_of_others(s, reshape(s, x, INT_VECTOR(s, -1)), int_scalar(s, 0)), x);
    } else if (b->in[1]->rank == 0) {
        others = product_of_others(s, x, b->in[1]);
    } else {
        enum { PERMUTATION, INVERSE, MATRIX_SHAPE, OUTPUTS };
        Tensor *order[OUTPUTS];
        scope_apply(s, OP(AxesLast), NULL, b->in, 2, order, OUTPUTS);
        Tensor *moved = CALL(s, Transpose, x, order[PERMUTATION]);
        if (!moved) return;
        others = product_of_others(s, reshape(s, moved, order[MATRIX_SHAPE]), int_scalar(s, 1));
        others = reshape_like(s, CALL(s, Transpose, reshape_like(s, others, moved), order[INVERSE]), x);
    }
    give(s, b, 0, mul(s, unreduce(s, b, b->grad[0]), conj_of(s, others)));
}

DEFINE_REDUCTION(Prod, REDUCE_PROD, "T=number", .gradient = prod_gradient, .needs = {NEEDS_IN(0)});

// Shares the gradient evenly among the elements of `candidates` that equal the output.
static Tensor *share_among_ties(Scope *s, const Backward *b, Tensor *candidates) {
    DType dtype = b->out[0]->dtype;
    Tensor *is_tied = cast_to(s, CALL(s, Equal, candidates, unreduce(s, b, b->out[0])), dtype_widened(dtype));
    Tensor *ties = b->n_in == 1 ? CALL(s, Sum, is_tied) : sum_over(s, is_tied, b->in[1], true);
    return mul(s, divide_by_count(s, unreduce(s, b, b->grad[0]), ties), cast_to(s, is_tied, dtype));
}

static void extreme_gradient(Scope *s, const Backward *b) { give(s, b, 0, share_among_ties(s, b, b->in[0])); }

DEFINE_REDUCTION(Max, REDUCE_MAX, "T=real", .gradient = extreme_gradient, .needs = {NEEDS_IN(0) | NEEDS_OUT(0)});
DEFINE_REDUCTION(Min, REDUCE_MIN, "T=real", .gradient = extreme_gradient, .needs = {NEEDS_IN(0) | NEEDS_OUT(0)});
DEFINE_REDUCTION(Any, REDUCE_MAX, "bool");
DEFINE_REDUCTION(All, REDUCE_MIN, "bool");
DEFINE_REDUCTION(CountTrue, REDUCE_COUNT, "bool", .flags = OP_INTERNAL);

// The output is rounded at the scale of the inputs, so the weights are normalised again.
static void logsumexp_gradient(Scope *s, const Backward *b) {
    Tensor *weights = CALL(s, Exp, sub(s, b->in[0], unreduce(s, b, CALL(s, StopGradient, b->out[0]))));
    Tensor *total = b->n_in == 1 ? CALL(s, Sum, weights) : sum_over(s, weights, b->in[1], true);
    give(s, b, 0, mul(s, divide(s, unreduce(s, b, b->grad[0]), total), weights));
}

DEFINE_REDUCTION(LogSumExp, REDUCE_LOGSUMEXP, "T=float", .flags = OP_INTERNAL, .gradient = logsumexp_gradient,
                 .needs = {NEEDS_IN(0) | NEEDS_OUT(0)});

static bool norm_shape(Call *c) {
    double order = c->attrs[ORDER].f;
    if (!(order > 0)) return fail(ERROR_VALUE, "ord must be positive, not %g", order);
    if (dtype_in(c->in[0]->dtype, INTEGER_TYPES) && order != 1 && !isinf(order)) {
        return fail(ERROR_INVALID_DTYPE, "%s has norms of ord 1 and inf only, not %g", dtype_name(c->in[0]->dtype),
                    order);
    }
    return reduction_shape(c);
}

static bool norm_kernel(Call *c) {
    Tensor *out = c->out[0], *real;
    void *results = output_as(out, dtype_real_part(out->dtype), &real);
    return finish_output(out, real, results && reduce(&PLAN(c, ReductionPlan)->reduction, results, c->in[0]->data));
}

static Tensor *ones_for_zeros(Scope *s, Tensor *x) {
    if (!x) return NULL;
    return where(s, CALL(s, Equal, x, scalar_like(s, 0, x)), scalar_like(s, 1, x), x);
}

// sign(x) (|x| / norm) ^ (order - 1), which is taken as zero wherever x is.
static void norm_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *y = b->out[0];
    double order = b->attrs[ORDER].f;
    Tensor *scale = isinf(order) ? NULL : unreduce(s, b, b->grad[0]), *direction;
    if (order == 2) {
        scale = cast_to(s, scale, dtype_real_part(x->dtype));
        direction = divide(s, x, cast_to(s, unreduce(s, b, ones_for_zeros(s, y)), x->dtype));
    } else {
        direction = CALL(s, Sign, x);
        if (isinf(order)) {
            // The magnitudes are found as the kernel found them, so that one equals the output exactly.
            scale = share_among_ties(s, b, scope_call(s, b->op, b->attrs, INPUTS(x, int_vector(s, 0, NULL))));
        } else if (order != 1) {
            Tensor *ratio = divide(s, CALL(s, Abs, x), unreduce(s, b, ones_for_zeros(s, y)));
            scale = mul(s, scale, CALL(s, Pow, ones_for_zeros(s, ratio), scalar_like(s, order - 1, y)));
        }
    }
    give(s, b, 0, mul(s, cast_to(s, scale, x->dtype), direction));
}

DEFINE_OP(Norm, .signature = "input: T=number, axis?: Tidx=index; keep_dims: bool=false, ord: float=2 -> output",
          .flags = OP_INTERNAL, .family = KIND(REDUCE_NORM), .shape = norm_shape, .plan = reduction_plan,
          .kernel = norm_kernel, .gradient = norm_gradient, .needs = {NEEDS_IN(0) | NEEDS_OUT(0)},
          .batch = batch_reduction, .split = reduction_split);

static bool sum_to_shape_shape(Call *c) {
    const Tensor *x = c->in[0];
    Shape shape;
    if (!read_shape(c, 1, &shape)) return false;
    if (x->rank == UNKNOWN || shape.rank == UNKNOWN) return set_output(c, 0, x->dtype, shape.rank, shape.dims);
    int added = x->rank - shape.rank;
    bool fits = added >= 0, is_view = true;
    uint64_t axes = 0;
    for (int i = 0; fits && i < x->rank; i++) {
        int64_t size = i < added ? 1 : shape.dims[i - added];
        bool is_known = size != UNKNOWN && x->dims[i] != UNKNOWN;
        if (is_known && size == x->dims[i]) continue;
        fits = !is_known || size == 1;
        is_view = false;
        axes |= 1ULL << i;
    }
    if (!fits)
        return fail(ERROR_SHAPE_MISMATCH, "shape %s does not broadcast to %s", SHAPE_TEXT(&shape), SHAPE_TEXT(x));
    PLAN(c, ReductionPlan)->axes.bits = axes;
    return is_view ? set_output_view(c, shape.rank, shape.dims, 0) : set_output(c, 0, x->dtype, shape.rank, shape.dims);
}

static void sum_to_shape_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, broadcast_like(s, b->grad[0], b->in[0]));
}

static bool sum_to_shape_batch(Scope *s, const Batch *b) {
    Tensor *x = b->in[0], *shape = b->in[1];
    if (b->is_batched[1] || x->rank == UNKNOWN || shape->rank != 1 || !has_known_shape(shape)) return false;
    int64_t added[MAX_RANK];
    int count = 0;
    for (; count < x->rank - 1 - shape->count; count++) added[count] = count + 1;
    if (count) x = sum_over(s, x, int_vector(s, count, added), false);
    b->out[0] = CALL(s, SumToShape, x, prepend(s, b->size, shape));
    return true;
}

// Undoes a broadcast from `shape`.
DEFINE_OP(SumToShape, .signature = "input: T=number, shape: Tshape=index -> output", .flags = OP_INTERNAL,
          .family = KIND(REDUCE_SUM), .shape = sum_to_shape_shape, .plan = reduction_plan, .kernel = reduction_kernel,
          .gradient = sum_to_shape_gradient, .batch = sum_to_shape_batch, .split = reduction_split);
