// Square linear systems.
#include "kernels/solve.h"

#include "ops/linalg/matrices.h"

static bool solve_shape(Call *c) {
    const Tensor *matrix = c->in[0], *rhs = c->in[1];
    if (!require_matrices(matrix, "matrix") || !require_matrices(rhs, "rhs")) return false;
    int64_t side = dim_of(matrix, -1);
    if (!merge_dim(&side, dim_of(matrix, -2))) {
        return fail(ERROR_INVALID_SHAPE, "matrix must be square, but has shape %s", SHAPE_TEXT(matrix));
    }
    Shape batch;
    copy_batch_shape(&batch, matrix->rank == UNKNOWN ? rhs : matrix);
    if (!merge_dim(&side, dim_of(rhs, -2)) ||
        (rhs->rank != UNKNOWN && !merge_shape(&batch, rhs->rank - 2, rhs->dims))) {
        return fail(ERROR_SHAPE_MISMATCH, "matrix of shape %s and rhs of shape %s must agree in all but the last axis",
                    SHAPE_TEXT(matrix), SHAPE_TEXT(rhs));
    }
    return set_matrices(c, 0, rhs->dtype, &batch, side, dim_of(rhs, -1));
}

static bool solve_kernel(Call *c) {
    const Tensor *rhs = c->in[1];
    return solve_systems(&(Systems){rhs->dtype, c->attrs[0].i, matrix_count(rhs), dim_of(rhs, -2), dim_of(rhs, -1),
                                    c->in[0]->data, rhs->data, c->out[0]->data});
}

static void solve_gradient(Scope *s, const Backward *b) {
    const bool adjoint = b->attrs[0].i;
    Tensor *for_rhs = CALL_WITH(s, MatrixSolve, ATTRS({.i = !adjoint}), b->in[0], b->grad[0]), *x = b->out[0];
    if (wants(b, 0)) give(s, b, 0, neg(s, matmul(s, adjoint ? x : for_rhs, AS_STORED, adjoint ? for_rhs : x, ADJOINT)));
    if (wants(b, 1)) give(s, b, 1, for_rhs);
}

DEFINE_OP(MatrixSolve, .signature = "matrix: T=" LAPACK_DTYPES ", rhs: T; adjoint: bool=false -> output",
          .flags = OP_COSTLY, .shape = solve_shape, .kernel = solve_kernel, .gradient = solve_gradient,
          .needs = {NEEDS_IN(0) | NEEDS_OUT(0), NEEDS_IN(0)}, .batch = batch_over_matrices);
