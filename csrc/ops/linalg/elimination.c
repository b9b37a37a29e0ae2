// Inverses, determinants and the triangular factorisations.
#include "kernels/solve.h"
#include "ops/converted.h"
#include "ops/linalg/factorizations.h"

static bool inverse_kernel(Call *c) {
    Tensor *copy, *wide;
    MatrixJob job = job_for(c->in[0]);
    job.dtype = dtype_widened(job.dtype);
    job.columns = job.n;
    job.adjoint = c->attrs[0].i;
    job.a = elements_as(c->in[0], job.dtype, &copy);
    job.solution = output_as(c->out[0], job.dtype, &wide);
    const bool is_done = job.a && job.solution && eliminate(&job);
    tensor_release(copy);
    return finish_output(c->out[0], wide, is_done);
}

static void give_through_inverse(Scope *s, const Backward *b, bool adjoint) {
    const Orientation outer = adjoint ? AS_STORED : ADJOINT, inner = adjoint ? ADJOINT : AS_STORED;
    give(s, b, 0, neg(s, matmul(s, b->out[0], outer, matmul(s, b->grad[0], inner, b->out[0], outer), AS_STORED)));
}

static void inverse_gradient(Scope *s, const Backward *b) { give_through_inverse(s, b, b->attrs[0].i); }

DEFINE_OP(MatrixInverse, .signature = "input: T=inexact; adjoint: bool=false -> output", .flags = OP_COSTLY,
          .shape = squares_shape, .kernel = inverse_kernel, .gradient = inverse_gradient, .needs = {NEEDS_OUT(0)},
          .batch = batch_over_matrices);

// Each matrix times its scalar.
static Tensor *scaled(Scope *s, Tensor *matrices, Tensor *scalars) {
    return mul(s, matrices, expand_dims(s, expand_dims(s, scalars, -1), -1));
}

static bool cofactors_shape(Call *c) {
    const Tensor *x = c->in[0];
    return squares_shape(c) && set_output(c, 1, x->dtype, x->rank == UNKNOWN ? UNKNOWN : x->rank - 2, x->dims);
}

static bool cofactors_kernel(Call *c) {
    MatrixJob job = job_for(c->in[0]);
    job.columns = job.n;
    job.adjoint = job.nudges = true;
    job.solution = c->out[0]->data;
    job.determinant = c->out[1]->data;
    return eliminate(&job);
}

static void cofactors_gradient(Scope *s, const Backward *b) {
    if (b->grad[0]) give_through_inverse(s, b, true);
    if (b->grad[1]) give(s, b, 0, scaled(s, b->out[0], mul(s, conj_of(s, b->grad[1]), b->out[1])));
}

// The inverse and the determinant of the adjoint, moved by a rounding error if it is singular. Their product is
// continuous, so it is the determinant's derivative even then.
DEFINE_OP(CofactorParts, .signature = "input: T=" LAPACK_DTYPES " -> inverse, determinant",
          .flags = OP_COSTLY | OP_INTERNAL, .shape = cofactors_shape, .kernel = cofactors_kernel,
          .gradient = cofactors_gradient, .needs = {NEEDS_OUT(0) | NEEDS_OUT(1)}, .batch = batch_over_matrices);

static bool determinant_shape(Call *c) {
    Shape batch;
    bool ok = read_squares(c->in[0], &batch, &(int64_t){0});
    for (int i = 0; ok && i < c->n_out; i++) ok = set_output(c, i, c->in[0]->dtype, batch.rank, batch.dims);
    return ok;
}

static bool determinant_kernel(Call *c) {
    MatrixJob job = job_for(c->in[0]);
    job.determinant = c->out[0]->data;
    job.log_magnitude = c->n_out == 2 ? c->out[1]->data : NULL;
    return eliminate(&job);
}

static void determinant_gradient(Scope *s, const Backward *b) {
    Tensor *parts[2];
    scope_apply(s, OP(CofactorParts), NULL, INPUTS(b->in[0]), parts, 2);
    give(s, b, 0, scaled(s, parts[0], mul(s, b->grad[0], parts[1])));
}

DEFINE_OP(MatrixDeterminant, .signature = "input: T=" LAPACK_DTYPES " -> output", .flags = OP_COSTLY,
          .shape = determinant_shape, .kernel = determinant_kernel, .gradient = determinant_gradient,
          .needs = {NEEDS_IN(0)}, .batch = batch_over_matrices);

// The logarithm of the determinant has the magnitude's as its real part, and the sign's angle as its imaginary part.
static void log_determinant_gradient(Scope *s, const Backward *b) {
    const DType dtype = b->in[0]->dtype;
    Tensor *grad = real_part(s, grad_or_zeros(s, b, 1), dtype);
    if (b->grad[0] && dtype_in(dtype, COMPLEX_TYPES)) {
        Tensor *turn = mul(s, b->grad[0], conj_of(s, b->out[0]));
        grad = add(s, grad, sub(s, turn, real_part(s, turn, dtype)));
    }
    give(s, b, 0, scaled(s, CALL_WITH(s, MatrixInverse, ATTRS({.i = true}), b->in[0]), grad));
}

DEFINE_OP(LogMatrixDeterminant, .signature = "input: T=" LAPACK_DTYPES " -> sign, log_abs_determinant",
          .flags = OP_COSTLY, .shape = determinant_shape, .kernel = determinant_kernel,
          .gradient = log_determinant_gradient, .needs = {NEEDS_IN(0) | NEEDS_OUT(0)}, .batch = batch_over_matrices);

static bool lu_shape(Call *c) {
    Shape batch;
    int64_t side;
    return read_squares(c->in[0], &batch, &side) && set_matrices(c, 0, c->in[0]->dtype, &batch, side, side) &&
           set_vectors(c, 1, (DType)c->attrs[0].i, &batch, side);
}

static bool lu_kernel(Call *c) {
    Tensor *narrow;
    MatrixJob job = job_for(c->in[0]);
    job.factor = c->out[0]->data;
    job.permutation = output_as(c->out[1], DT_INT32, &narrow);
    return finish_output(c->out[1], narrow, job.permutation && eliminate(&job));
}

static void lu_gradient(Scope *s, const Backward *b) { scope_fail(s, ERROR_LOOKUP, "Lu has no gradient"); }

DEFINE_OP(Lu, .signature = "input: T=" LAPACK_DTYPES "; output_idx_type: type(index)=int32 -> lu, p",
          .flags = OP_COSTLY, .shape = lu_shape, .kernel = lu_kernel, .gradient = lu_gradient,
          .batch = batch_over_matrices);

static bool cholesky_kernel(Call *c) {
    MatrixJob job = job_for(c->in[0]);
    job.factor = c->out[0]->data;
    return factorize_cholesky(&job);
}

// The Hermitian part of inverse(adjoint(l)) lower_half(adjoint(l) grad) inverse(l), so both triangles get a share.
static void cholesky_gradient(Scope *s, const Backward *b) {
    Tensor *l = b->out[0], *middle = lower_half(s, matmul(s, l, ADJOINT, b->grad[0], AS_STORED));
    Tensor *whole = solve_triangle(s, l, true, true, adjoint_of(s, solve_triangle(s, l, true, true, middle)));
    give(s, b, 0, mul(s, plus_adjoint(s, whole), scalar_like(s, 0.5, l)));
}

DEFINE_OP(Cholesky, .signature = "input: T=" LAPACK_DTYPES " -> output", .flags = OP_COSTLY, .shape = squares_shape,
          .kernel = cholesky_kernel, .gradient = cholesky_gradient, .needs = {NEEDS_OUT(0)},
          .batch = batch_over_matrices);
