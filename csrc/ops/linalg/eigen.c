// Eigendecompositions and the matrix square root.
#include "kernels/eigen.h"

#include "ops/linalg/factorizations.h"

enum { COMPUTE_V, TOUT };

// Without `compute_v`, the vectors are an empty placeholder.
static bool eigen_shape(Call *c) {
    DType dtype = c->in[0]->dtype;
    if (c->op == OP(Eig)) {
        dtype = (DType)c->attrs[TOUT].i;
        if (dtype_real_part(dtype) != dtype_real_part(c->in[0]->dtype))
            return fail(ERROR_INVALID_DTYPE, "a matrix of dtype %s has no eigenvalues of dtype %s",
                        dtype_name(c->in[0]->dtype), dtype_name(dtype));
    }
    Shape batch;
    int64_t side;
    if (!read_squares(c->in[0], &batch, &side) || !set_vectors(c, 0, dtype, &batch, side)) return false;
    return c->attrs[COMPUTE_V].i ? set_matrices(c, 1, dtype, &batch, side, side) : set_vectors(c, 1, dtype, &batch, 0);
}

static bool eigen_kernel(Call *c) {
    MatrixJob job = job_for(c->in[0]);
    job.values = c->out[0]->data;
    job.vectors = c->attrs[COMPUTE_V].i ? c->out[1]->data : NULL;
    return c->op == OP(Eig) ? decompose_general(&job) : decompose_hermitian(&job);
}

static Tensor *eigenvectors(Scope *s, const Backward *b) {
    if (b->attrs[COMPUTE_V].i) return b->out[1];
    Tensor *pairs[2];
    scope_apply(s, b->op, ATTRS({.i = true}, {.i = b->out[0]->dtype}), INPUTS(b->in[0]), pairs, 2);
    return pairs[1];
}

// x[i, j] / conj(values[j] - values[i]), and zero where those are equal.
static Tensor *over_gaps(Scope *s, Tensor *x, Tensor *values) {
    Tensor *gaps = conj_of(s, sub(s, expand_dims(s, values, -2), expand_dims(s, values, -1)));
    return mul(s, x, reciprocal_or_zero(s, gaps, values->dtype));
}

static bool reaches_vectors(const Backward *b) { return b->attrs[COMPUTE_V].i && b->grad[1]; }

// Only the lower triangle was read, so it gets the share of both.
static void hermitian_gradient(Scope *s, const Backward *b) {
    Tensor *v = eigenvectors(s, b), *left = mul(s, v, expand_dims(s, grad_or_zeros(s, b, 0), -2));
    if (reaches_vectors(b)) {
        Tensor *turns = over_gaps(s, matmul(s, v, ADJOINT, b->grad[1], AS_STORED), b->out[0]);
        left = add(s, left, matmul(s, v, AS_STORED, turns, AS_STORED));
    }
    give(s, b, 0, lower_half(s, plus_adjoint(s, matmul(s, left, AS_STORED, v, ADJOINT))));
}

#define EIGEN_RULES                                                   \
    .flags = OP_COSTLY, .shape = eigen_shape, .kernel = eigen_kernel, \
    .needs = {NEEDS_IN(0) | NEEDS_OUT(0) | NEEDS_OUT(1)}, .batch = batch_over_matrices

DEFINE_OP(SelfAdjointEigV2, .signature = "input: T=" LAPACK_DTYPES "; compute_v: bool=true -> e, v",
          .gradient = hermitian_gradient, EIGEN_RULES);

static void general_gradient(Scope *s, const Backward *b) {
    Tensor *v = eigenvectors(s, b), *v_adjoint = adjoint_of(s, v);
    Tensor *right = mul(s, expand_dims(s, grad_or_zeros(s, b, 0), -1), v_adjoint);
    if (reaches_vectors(b)) {
        // The vectors keep their unit length, so what would stretch them is taken out.
        Tensor *stretch = sum_over(s, mul(s, conj_of(s, v), b->grad[1]), int_scalar(s, -2), true);
        Tensor *grad = sub(s, b->grad[1], mul(s, v, real_part(s, stretch, b->out[0]->dtype)));
        Tensor *turns = over_gaps(s, matmul(s, v, ADJOINT, grad, AS_STORED), b->out[0]);
        right = add(s, right, matmul(s, turns, AS_STORED, v, ADJOINT));
    }
    give(s, b, 0, cast_to(s, CALL(s, MatrixSolve, v_adjoint, right), b->in[0]->dtype));
}

DEFINE_OP(Eig, .signature = "input: T=" LAPACK_DTYPES "; compute_v: bool=true, Tout: type(complex) -> e, v",
          .gradient = general_gradient, EIGEN_RULES);

static bool square_root_kernel(Call *c) {
    MatrixJob job = job_for(c->in[0]);
    job.factor = c->out[0]->data;
    return take_square_root(&job);
}

// The root of [[a, 0], [e, a]] has in its corner the derivative of the root of a in the direction e.
static void square_root_gradient(Scope *s, const Backward *b) {
    Tensor *a = adjoint_of(s, b->in[0]), *rows[2], *corners[2];
    Tensor *blocks = join(s, join(s, a, zeros_like(s, a), -1), join(s, b->grad[0], a, -1), -2);
    Tensor *sizes = prepend(s, axis_size(s, a, -1), INT_VECTOR(s, -1));
    split_in_two(s, CALL(s, MatrixSquareRoot, blocks), sizes, -2, rows);
    split_in_two(s, rows[1], sizes, -1, corners);
    give(s, b, 0, corners[0]);
}

DEFINE_OP(MatrixSquareRoot, .signature = "input: T=" LAPACK_DTYPES " -> output", .flags = OP_COSTLY,
          .shape = squares_shape, .kernel = square_root_kernel, .gradient = square_root_gradient,
          .needs = {NEEDS_IN(0)}, .batch = batch_over_matrices);
