// Ops that pass their input's bytes on: as another dtype, after a check, or with no way back for gradients.
#include <math.h>
#include <stdio.h>

#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/cast.h"
#include "kernels/layout.h"
#include "kernels/reduce/reduce.h"

// Sets a traced output. An eager one is left for `pass_bytes`, which can share the input's buffer.
static bool defer_output(Call *c, DType dtype, int rank, const int64_t *dims) {
    return !c->is_symbolic || set_output(c, 0, dtype, rank, dims);
}

static bool pass_bytes(Call *c, DType dtype, int rank, const int64_t *dims) {
    Tensor *x = c->in[0];
    if (!c->out[0] && x->storage != STORAGE_BORROWED && (uintptr_t)x->data % dtype_size(dtype) == 0) {
        Tensor *view = c->out[0] = tensor_new_header(STORAGE_VIEW, dtype, rank, dims);
        if (!view) return false;
        view->data = x->data;
        view->base = tensor_retain(x->storage == STORAGE_VIEW ? x->base : x);
        return true;
    }
    if (!c->out[0] && !set_output(c, 0, dtype, rank, dims)) return false;
    if (c->out[0]->data != x->data) copy_bytes(c->out[0]->data, x->data, tensor_bytes(x));
    return true;
}

typedef struct BitcastPlan {
    int rank;
    int64_t dims[MAX_RANK + 1];
} BitcastPlan;

static bool bitcast_shape(Call *c) {
    const Tensor *x = c->in[0];
    const DType dtype = (DType)c->attrs[0].i;
    const int64_t from = (int64_t)dtype_size(x->dtype), to = (int64_t)dtype_size(dtype);
    BitcastPlan *out = PLAN(c, BitcastPlan);
    out->rank = (int)x->rank;
    for (int i = 0; i < x->rank; i++) out->dims[i] = x->dims[i];
    if (x->rank != UNKNOWN && from > to) out->dims[out->rank++] = from / to;
    if (x->rank != UNKNOWN && from < to && (x->rank == 0 || !merge_dim(&out->dims[--out->rank], to / from))) {
        return fail(ERROR_INVALID_SHAPE, "%s becomes %s from a last axis of size %lld, but the shape is %s",
                    dtype_name(x->dtype), dtype_name(dtype), (long long)(to / from), SHAPE_TEXT(x));
    }
    return defer_output(c, dtype, out->rank, out->dims);
}

static bool bitcast_kernel(Call *c) {
    const BitcastPlan *out = PLAN(c, BitcastPlan);
    return pass_bytes(c, (DType)c->attrs[0].i, out->rank, out->dims);
}

DEFINE_OP(Bitcast, .signature = "input: T=number; type: type(number) -> output", .shape = bitcast_shape,
          .kernel = bitcast_kernel, .batch = batch_over_leading_axes);

static bool check_shape(Call *c) { return defer_output(c, c->in[0]->dtype, c->in[0]->rank, c->in[0]->dims); }

static bool check_kernel(Call *c) {
    const Tensor *x = c->in[0];
    double narrow, largest;
    if (!reduce_all(REDUCE_NORM, x->dtype, &narrow, x->data, x->count)) return false;
    cast_elements(DT_FLOAT64, &largest, x->dtype, &narrow, 1);
    if (isfinite(largest)) return pass_bytes(c, x->dtype, x->rank, x->dims);
    return fail(ERROR_INVALID_ARGUMENT, "%.800s: a tensor of shape %s has %s values", c->attrs[0].text, SHAPE_TEXT(x),
                isnan(largest) ? "NaN" : "Inf");
}

static void check_gradient(Scope *s, const Backward *b) {
    char message[800];
    (void)snprintf(message, sizeof message, "in the gradient for %s", b->attrs[0].text);
    give(s, b, 0, CALL_WITH(s, CheckNumerics, ATTRS({.text = message}), b->grad[0]));
}

DEFINE_OP(CheckNumerics, .signature = "tensor: T=float; message: string -> output", .flags = OP_CHECKS,
          .shape = check_shape, .kernel = check_kernel, .gradient = check_gradient, .batch = batch_over_leading_axes);

static void prevent_gradient(Scope *s, const Backward *b) {
    scope_fail(s, ERROR_LOOKUP, "PreventGradient forbids this gradient: %.800s", b->attrs[0].text);
}

DEFINE_OP(PreventGradient, .signature = "input: T=any; message: string= -> output", .flags = OP_MOVES_DATA,
          .shape = view_of_input, .gradient = prevent_gradient, .batch = batch_over_leading_axes);
