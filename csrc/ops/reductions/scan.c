// Running sums and products, and the linear recurrence that the gradient of a running product is made of.
#include "kernels/reduce/scan.h"

#include <math.h>

#include "ops/reductions/axes.h"

enum { EXCLUSIVE, REVERSE };

static bool plan_scan(Call *c, ScanKind kind, bool is_exclusive, bool is_reversed) {
    const Tensor *x = c->in[0];
    int axis;
    if (!read_axis(c, c->n_in - 1, 0, &axis)) return false;
    if (axis != UNKNOWN)
        *PLAN(c, Scan) = (Scan){kind, x->dtype, is_exclusive, is_reversed, lanes_along(axis, x->rank, x->dims)};
    return shape_like_input(c);
}

static bool scan_kernel(Call *c) {
    return run_scan(PLAN(c, Scan), c->out[0]->data, c->in[0]->data, c->n_in == 3 ? c->in[1]->data : NULL);
}

static bool cumsum_shape(Call *c) { return plan_scan(c, SCAN_SUM, c->attrs[EXCLUSIVE].i, c->attrs[REVERSE].i); }

static void cumsum_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL_WITH(s, Cumsum, ATTRS(b->attrs[EXCLUSIVE], {.i = !b->attrs[REVERSE].i}), b->grad[0], b->in[1]));
}

#define SCAN_SIGNATURE(dtypes) "x: T=" dtypes ", axis: Tidx=index; exclusive: bool=false, reverse: bool=false -> out"

DEFINE_OP(Cumsum, .signature = SCAN_SIGNATURE("number"), .shape = cumsum_shape, .kernel = scan_kernel,
          .gradient = cumsum_gradient, .batch = batch_along_axes);

static Tensor *recur(Scope *s, Tensor *factors, Tensor *addends, Tensor *axis, bool is_reversed) {
    return CALL_WITH(s, LinearRecurrence, ATTRS({.i = is_reversed}), factors, addends, axis);
}

static bool cumprod_shape(Call *c) { return plan_scan(c, SCAN_PRODUCT, c->attrs[EXCLUSIVE].i, c->attrs[REVERSE].i); }

// The gradient of each running total, where each step multiplies a change in the total by its factor.
static Tensor *carry_back(Scope *s, const Backward *b, Tensor *factors) {
    Tensor *axis = b->in[1], *grad = b->grad[0];
    bool backward = !b->attrs[REVERSE].i;
    return b->attrs[EXCLUSIVE].i ? recur(s, factors, grad, axis, backward)
                                 : add(s, grad, recur(s, factors, mul(s, grad, factors), axis, backward));
}

// The product of what comes before an element, times the gradient carried back through what comes after it. Nothing
// is divided, so zeros are no exception.
static void cumprod_gradient(Scope *s, const Backward *b) {
    Tensor *x = conj_of(s, b->in[0]);
    Tensor *before = CALL_WITH(s, Cumprod, ATTRS({.i = true}, b->attrs[REVERSE]), x, b->in[1]);
    give(s, b, 0, mul(s, before, carry_back(s, b, x)));
}

DEFINE_OP(Cumprod, .signature = SCAN_SIGNATURE("number"), .shape = cumprod_shape, .kernel = scan_kernel,
          .gradient = cumprod_gradient, .needs = {NEEDS_IN(0)}, .batch = batch_along_axes);

static bool logsumexp_shape(Call *c) {
    return plan_scan(c, SCAN_LOGSUMEXP, c->attrs[EXCLUSIVE].i, c->attrs[REVERSE].i);
}

static void logsumexp_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *totals[2];
    for (int is_exclusive = 0; is_exclusive < 2; is_exclusive++) {
        totals[is_exclusive] = is_exclusive == b->attrs[EXCLUSIVE].i
                                   ? b->out[0]
                                   : scope_call(s, b->op, ATTRS({.i = is_exclusive}, b->attrs[REVERSE]), b->in, 2);
    }
    // Terms of -inf have no weight, even in a total of -inf.
    Tensor *total = where(s, CALL(s, Equal, totals[0], scalar_like(s, -INFINITY, x)), scalar_like(s, 0, x), totals[0]);
    give(s, b, 0, mul(s, CALL(s, Exp, sub(s, x, total)), carry_back(s, b, CALL(s, Exp, sub(s, totals[1], total)))));
}

DEFINE_OP(CumulativeLogsumexp, .signature = SCAN_SIGNATURE("float"), .flags = OP_COSTLY, .shape = logsumexp_shape,
          .kernel = scan_kernel, .gradient = logsumexp_gradient, .needs = {NEEDS_IN(0) | NEEDS_OUT(0)},
          .batch = batch_along_axes);

static bool recurrence_shape(Call *c) {
    Shape shape;
    shape_copy(&shape, c->in[0]);
    if (!merge_shape(&shape, c->in[1]->rank, c->in[1]->dims)) {
        return fail(ERROR_SHAPE_MISMATCH, "factors of shape %s do not match addends of shape %s", SHAPE_TEXT(c->in[0]),
                    SHAPE_TEXT(c->in[1]));
    }
    return plan_scan(c, SCAN_RECURRENCE, true, c->attrs[0].i);
}

static void recurrence_gradient(Scope *s, const Backward *b) {
    Tensor *carried = recur(s, conj_of(s, b->in[0]), b->grad[0], b->in[2], !b->attrs[0].i);
    if (wants(b, 0)) give(s, b, 0, mul(s, carried, conj_of(s, b->out[0])));
    if (wants(b, 1)) give(s, b, 1, carried);
}

// out[0] = 0 and out[i + 1] = factors[i] * out[i] + addends[i].
DEFINE_OP(LinearRecurrence, .signature = "factors: T=inexact, addends: T, axis: Tidx=index; reverse: bool=false -> out",
          .flags = OP_INTERNAL, .shape = recurrence_shape, .kernel = scan_kernel, .gradient = recurrence_gradient,
          .needs = {NEEDS_IN(0) | NEEDS_OUT(0), NEEDS_IN(0)}, .batch = batch_along_axes);
