// The QR decomposition.
#include "kernels/qr.h"

#include "ops/converted.h"
#include "ops/linalg/factorizations.h"

static bool qr_shape(Call *c) {
    const Tensor *x = c->in[0];
    if (!require_matrices(x, "the input")) return false;
    // UNKNOWN is less than any size, so the minimum passes it on.
    const int64_t m = dim_of(x, -2), n = dim_of(x, -1), inner = c->attrs[0].i ? m : min_i64(m, n);
    Shape batch;
    copy_batch_shape(&batch, x);
    return set_matrices(c, 0, x->dtype, &batch, m, inner) && set_matrices(c, 1, x->dtype, &batch, inner, n);
}

static bool qr_kernel(Call *c) {
    Tensor *copy, *wide_q, *wide_r;
    MatrixJob job = job_for(c->in[0]);
    job.dtype = dtype_widened(job.dtype);
    job.columns = dim_of(c->out[0], -1);
    job.a = elements_as(c->in[0], job.dtype, &copy);
    job.vectors = output_as(c->out[0], job.dtype, &wide_q);
    job.factor = output_as(c->out[1], job.dtype, &wide_r);
    const bool is_done = job.a && job.vectors && job.factor && factorize_qr(&job);
    tensor_release(copy);
    return finish_output(c->out[0], wide_q, finish_output(c->out[1], wide_r, is_done));
}

// The gradient where r is square.
static Tensor *tall_gradient(Scope *s, Tensor *q, Tensor *r, Tensor *q_grad, Tensor *r_grad) {
    Tensor *inner = sub(s, matmul(s, r, AS_STORED, r_grad, ADJOINT), matmul(s, q_grad, ADJOINT, q, AS_STORED));
    Tensor *outer = add(s, q_grad, matmul(s, q, AS_STORED, plus_adjoint(s, lower_half(s, inner)), AS_STORED));
    return adjoint_of(s, solve_triangle(s, r, false, false, adjoint_of(s, outer)));
}

// The further columns of a wide r are adjoint(q) times those of the input.
static void qr_gradient(Scope *s, const Backward *b) {
    const int64_t m = dim_of(b->in[0], -2), n = dim_of(b->in[0], -1);
    const bool is_known = m != UNKNOWN && n != UNKNOWN;
    if (b->attrs[0].i && (!is_known || m > n)) {
        scope_fail(s, ERROR_UNIMPLEMENTED, "Qr with full_matrices has no gradient for shape %s, which may be tall",
                   SHAPE_TEXT(b->in[0]));
        return;
    }
    Tensor *q = b->out[0], *q_grad = grad_or_zeros(s, b, 0), *r_grad = grad_or_zeros(s, b, 1);
    if (is_known && m >= n) {
        give(s, b, 0, tall_gradient(s, q, b->out[1], q_grad, r_grad));
        return;
    }
    Tensor *sizes = prepend(s, axis_size(s, q, -1), INT_VECTOR(s, -1)), *r[2], *r_grads[2];
    split_in_two(s, b->out[1], sizes, -1, r);
    split_in_two(s, r_grad, sizes, -1, r_grads);
    q_grad = add(s, q_grad, matmul(s, q, AS_STORED, matmul(s, r[1], AS_STORED, r_grads[1], ADJOINT), AS_STORED));
    give(s, b, 0,
         join(s, tall_gradient(s, q, r[0], q_grad, r_grads[0]), matmul(s, q, AS_STORED, r_grads[1], AS_STORED), -1));
}

DEFINE_OP(Qr, .signature = "input: T=inexact; full_matrices: bool=false -> q, r", .flags = OP_COSTLY, .shape = qr_shape,
          .kernel = qr_kernel, .gradient = qr_gradient, .needs = {NEEDS_OUT(0) | NEEDS_OUT(1)},
          .batch = batch_over_matrices);
