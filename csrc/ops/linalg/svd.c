// The singular value decomposition.
#include "kernels/svd.h"

#include <string.h>

#include "ops/linalg/factorizations.h"

enum { COMPUTE_UV, FULL_MATRICES };

static bool svd_shape(Call *c) {
    const Tensor *x = c->in[0];
    if (!require_matrices(x, "the input")) return false;
    // UNKNOWN is less than any size, so the minimum passes it on.
    const int64_t m = dim_of(x, -2), n = dim_of(x, -1), k = m == 0 || n == 0 ? 0 : min_i64(m, n);
    Shape batch;
    copy_batch_shape(&batch, x);
    if (!set_vectors(c, 0, x->dtype, &batch, k)) return false;
    if (!c->attrs[COMPUTE_UV].i) return set_output(c, 1, x->dtype, 0, NULL) && set_output(c, 2, x->dtype, 0, NULL);
    const bool is_full = c->attrs[FULL_MATRICES].i;
    return set_matrices(c, 1, x->dtype, &batch, m, is_full ? m : k) &&
           set_matrices(c, 2, x->dtype, &batch, n, is_full ? n : k);
}

static bool svd_kernel(Call *c) {
    const Tensor *x = c->in[0];
    const Svd svd = {x->dtype,        c->attrs[COMPUTE_UV].i, c->attrs[COMPUTE_UV].i && c->attrs[FULL_MATRICES].i,
                     matrix_count(x), dim_of(x, -2),          dim_of(x, -1),
                     x->data,         c->out[0]->data,        c->out[1]->data,
                     c->out[2]->data};
    for (int i = 1; !svd.has_vectors && i <= 2; i++) memset(c->out[i]->data, 0, dtype_size(x->dtype));
    return svd.count == 0 || decompose_svd(&svd);
}

// u or v, with its gradient, which may be NULL.
typedef struct Basis {
    Tensor *vectors, *grad;
    bool is_tall;  // It may have more rows than there are singular values.
} Basis;

// Cuts a square basis down to the singular vectors. The other columns only move to stay orthogonal to those, which
// is how their gradient passes to them.
static void drop_complement(Scope *s, Basis *basis, Tensor *values) {
    Tensor *sizes = prepend(s, axis_size(s, values, -1), INT_VECTOR(s, -1)), *vectors[2], *grads[2];
    split_in_two(s, basis->vectors, sizes, -1, vectors);
    basis->vectors = vectors[0];
    if (!basis->grad) return;
    split_in_two(s, basis->grad, sizes, -1, grads);
    Tensor *overlap = matmul(s, grads[1], ADJOINT, vectors[0], AS_STORED);
    basis->grad = sub(s, grads[0], matmul(s, vectors[1], AS_STORED, overlap, AS_STORED));
}

// The gradient for rotations of the vectors among themselves: j - adjoint(j), where j = adjoint(vectors) grad.
static Tensor *rotation_gradient(Scope *s, const Basis *basis, DType dtype) {
    if (!basis->grad) return scalar_of(s, dtype, 0);
    return sub(s, matmul(s, basis->vectors, ADJOINT, basis->grad, AS_STORED),
               matmul(s, basis->grad, ADJOINT, basis->vectors, AS_STORED));
}

// The part of the gradient that points out of the vectors' span, over the singular values.
static Tensor *outward_gradient(Scope *s, const Basis *basis, Tensor *row, DType dtype) {
    Tensor *within =
        matmul(s, basis->vectors, AS_STORED, matmul(s, basis->vectors, ADJOINT, basis->grad, AS_STORED), AS_STORED);
    return mul(s, sub(s, basis->grad, within), reciprocal_or_zero(s, row, dtype));
}

// Gives the input what reaches it through u and v. With p and q their rotation gradients, the part within their spans
// is u w adjoint(v), where 2 w[i, j] = (p + q)[i, j] / (s[j] - s[i]) + (p - q)[i, j] / (s[j] + s[i]).
static void give_through_vectors(Scope *s, const Backward *b, const Basis *u, const Basis *v) {
    const DType dtype = b->in[0]->dtype;
    Tensor *row = expand_dims(s, b->out[0], -2), *column = expand_dims(s, b->out[0], -1);
    Tensor *p = rotation_gradient(s, u, dtype), *q = rotation_gradient(s, v, dtype);
    Tensor *together = mul(s, add(s, p, q), reciprocal_or_zero(s, sub(s, row, column), dtype));
    Tensor *opposed = mul(s, sub(s, p, q), reciprocal_or_zero(s, add(s, row, column), dtype));
    Tensor *left =
        matmul(s, u->vectors, AS_STORED, mul(s, add(s, together, opposed), scalar_of(s, dtype, 0.5)), AS_STORED);
    if (u->grad && u->is_tall) left = add(s, left, outward_gradient(s, u, row, dtype));
    give(s, b, 0, matmul(s, left, AS_STORED, v->vectors, ADJOINT));
    if (v->grad && v->is_tall)
        give(s, b, 0, matmul(s, u->vectors, AS_STORED, outward_gradient(s, v, row, dtype), ADJOINT));
}

static void svd_gradient(Scope *s, const Backward *b) {
    const DType dtype = b->in[0]->dtype;
    const int64_t m = dim_of(b->in[0], -2), n = dim_of(b->in[0], -1);
    Basis u = {b->out[1], b->grad[1], m == UNKNOWN || m > n}, v = {b->out[2], b->grad[2], n == UNKNOWN || n > m};
    if (!b->attrs[COMPUTE_UV].i) {
        Tensor *factors[3];
        scope_apply(s, OP(Svd), ATTRS({.i = true}), INPUTS(b->in[0]), factors, 3);
        u = (Basis){factors[1]};
        v = (Basis){factors[2]};
    }
    if (b->attrs[FULL_MATRICES].i && u.is_tall) drop_complement(s, &u, b->out[0]);
    if (b->attrs[FULL_MATRICES].i && v.is_tall) drop_complement(s, &v, b->out[0]);
    if (b->grad[0]) {
        // The values are real even where their dtype is not.
        Tensor *grad = real_part(s, b->grad[0], dtype);
        give(s, b, 0, matmul(s, mul(s, u.vectors, expand_dims(s, grad, -2)), AS_STORED, v.vectors, ADJOINT));
    }
    if (u.grad || v.grad) give_through_vectors(s, b, &u, &v);
}

static bool svd_batch(Scope *s, const Batch *b) {
    if (!batch_over_matrices(s, b)) return false;
    for (int i = 1; !b->attrs[COMPUTE_UV].i && i <= 2; i++) {
        b->out[i] = CALL(s, BroadcastTo, b->out[i], expand_dims(s, b->size, 0));
    }
    return true;
}

DEFINE_OP(Svd, .signature = "input: T=" LAPACK_DTYPES "; compute_uv: bool=true, full_matrices: bool=false -> s, u, v",
          .flags = OP_COSTLY, .shape = svd_shape, .kernel = svd_kernel, .gradient = svd_gradient,
          .needs = {NEEDS_IN(0) | NEEDS_OUT(0) | NEEDS_OUT(1) | NEEDS_OUT(2)}, .batch = svd_batch);
