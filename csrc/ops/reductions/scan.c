// Running sums and products, and the linear recurrence that the gradient of a running product is made of.
#include "kernels/reduce/scan.h"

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

#define SCAN_SIGNATURE "x: T=number, axis: Tidx=index; exclusive: bool=false, reverse: bool=false -> out"

DEFINE_OP(Cumsum, .signature = SCAN_SIGNATURE, .shape = cumsum_shape, .kernel = scan_kernel,
          .gradient = cumsum_gradient, .batch = batch_along_axes);

static Tensor *recur(Scope *s, Tensor *factors, Tensor *addends, Tensor *axis, bool is_reversed) {
    return CALL_WITH(s, LinearRecurrence, ATTRS({.i = is_reversed}), factors, addends, axis);
}

static bool cumprod_shape(Call *c) { return plan_scan(c, SCAN_PRODUCT, c->attrs[EXCLUSIVE].i, c->attrs[REVERSE].i); }

// The product of what comes before an element, times the gradient carried back through what comes after it. Nothing
// is divided, so zeros are no exception.
static void cumprod_gradient(Scope *s, const Backward *b) {
    Tensor *x = conj_of(s, b->in[0]), *axis = b->in[1], *grad = b->grad[0];
    bool backward = !b->attrs[REVERSE].i;
    Tensor *before = CALL_WITH(s, Cumprod, ATTRS({.i = true}, b->attrs[REVERSE]), x, axis);
    Tensor *after = b->attrs[EXCLUSIVE].i ? recur(s, x, grad, axis, backward)
                                          : add(s, grad, recur(s, x, mul(s, grad, x), axis, backward));
    give(s, b, 0, mul(s, before, after));
}

DEFINE_OP(Cumprod, .signature = SCAN_SIGNATURE, .shape = cumprod_shape, .kernel = scan_kernel,
          .gradient = cumprod_gradient, .needs = {NEEDS_IN(0)}, .batch = batch_along_axes);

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
