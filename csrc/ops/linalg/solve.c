// Square linear systems.
#include "kernels/solve.h"

#include "ops/linalg/factorizations.h"

// `batch` and `side` are those of the matrix.
static bool set_solution(Call *c, Shape *batch, int64_t side, bool broadcasts) {
    const Tensor *matrix = c->in[0], *rhs = c->in[1];
    if (!require_matrices(rhs, "rhs")) return false;
    bool fits = merge_dim(&side, dim_of(rhs, -2));
    if (rhs->rank != UNKNOWN && batch->rank != UNKNOWN) {
        fits &= (broadcasts ? broadcast_shape : merge_shape)(batch, rhs->rank - 2, rhs->dims);
    } else if (broadcasts) {
        batch->rank = UNKNOWN;
    } else if (batch->rank == UNKNOWN) {
        copy_batch_shape(batch, rhs);
    }
    if (!fits)
        return fail(ERROR_SHAPE_MISMATCH, "a matrix of shape %s does not fit an rhs of shape %s", SHAPE_TEXT(matrix),
                    SHAPE_TEXT(rhs));
    return set_matrices(c, 0, rhs->dtype, batch, side, dim_of(rhs, -1));
}

static MatrixJob systems_of(const Call *c, bool adjoint) {
    const Tensor *x = c->out[0];
    return (MatrixJob){x->dtype,       matrix_count(x), dim_of(c->in[0], -2), dim_of(x, -2),      dim_of(x, -1),
                       c->in[0]->data, c->in[1]->data,  .adjoint = adjoint,   .solution = x->data};
}

// The matrix gets -left adjoint(right), and the right-hand side `for_rhs`.
typedef struct SystemGradient {
    Tensor *for_rhs, *left, *right;
} SystemGradient;

// Solves the adjoint system with the same op, whose attribute `adjoint_attr` is its last.
static SystemGradient solve_backwards(Scope *s, const Backward *b, int adjoint_attr) {
    const bool adjoint = b->attrs[adjoint_attr].i;
    Attr attrs[MAX_ATTRS] = {b->attrs[0]};
    attrs[adjoint_attr].i = !adjoint;
    Tensor *for_rhs = scope_call(s, b->op, attrs, INPUTS(b->in[0], b->grad[0])), *x = b->out[0];
    return (SystemGradient){for_rhs, adjoint ? x : for_rhs, adjoint ? for_rhs : x};
}

#define SYSTEM_NEEDS {NEEDS_IN(0) | NEEDS_OUT(0), NEEDS_IN(0)}

static bool solve_shape(Call *c) {
    Shape batch;
    int64_t side;
    return read_squares(c->in[0], &batch, &side) && set_solution(c, &batch, side, c->op == OP(MatrixTriangularSolve));
}

static bool solve_kernel(Call *c) {
    const MatrixJob job = systems_of(c, c->attrs[0].i);
    return eliminate(&job);
}

static void solve_gradient(Scope *s, const Backward *b) {
    const SystemGradient g = solve_backwards(s, b, 0);
    if (wants(b, 0)) give(s, b, 0, matmul(s, neg(s, g.left), AS_STORED, g.right, ADJOINT));
    if (wants(b, 1)) give(s, b, 1, g.for_rhs);
}

DEFINE_OP(MatrixSolve, .signature = "matrix: T=" LAPACK_DTYPES ", rhs: T; adjoint: bool=false -> output",
          .flags = OP_COSTLY, .shape = solve_shape, .kernel = solve_kernel, .gradient = solve_gradient,
          .needs = SYSTEM_NEEDS, .batch = batch_over_matrices);

static bool triangular_kernel(Call *c) {
    const Tensor *a = c->in[0], *b = c->in[1], *x = c->out[0];
    Layout a_matrices, b_matrices;
    layout_broadcast(&a_matrices, a->rank - 2, a->dims, x->rank - 2, x->dims);
    layout_broadcast(&b_matrices, b->rank - 2, b->dims, x->rank - 2, x->dims);
    MatrixJob job = systems_of(c, c->attrs[1].i);
    job.is_lower = c->attrs[0].i;
    job.a_matrices = &a_matrices;
    job.b_matrices = &b_matrices;
    return solve_triangular(&job);
}

static void triangular_gradient(Scope *s, const Backward *b) {
    const bool is_lower = b->attrs[0].i;
    const SystemGradient g = solve_backwards(s, b, 1);
    if (wants(b, 0)) {
        Tensor *whole = sum_like(s, matmul(s, neg(s, g.left), AS_STORED, g.right, ADJOINT), b->in[0]);
        give(s, b, 0, band(s, whole, is_lower ? -1 : 0, is_lower ? 0 : -1));
    }
    if (wants(b, 1)) give(s, b, 1, sum_like(s, g.for_rhs, b->in[1]));
}

static bool triangular_batch(Scope *s, const Batch *b) {
    const int a_rank = unbatched_rank(b, 0), b_rank = unbatched_rank(b, 1), rank = (int)max_i64(a_rank, b_rank);
    if (a_rank < 2 || b_rank < 2 || rank == MAX_RANK) return false;
    b->out[0] = scope_call(s, b->op, b->attrs, INPUTS(aligned_input(s, b, 0, rank), aligned_input(s, b, 1, rank)));
    return true;
}

DEFINE_OP(MatrixTriangularSolve,
          .signature = "matrix: T=" LAPACK_DTYPES ", rhs: T; lower: bool=true, adjoint: bool=false -> output",
          .flags = OP_COSTLY, .shape = solve_shape, .kernel = triangular_kernel, .gradient = triangular_gradient,
          .needs = SYSTEM_NEEDS, .batch = triangular_batch);

static bool tridiagonal_shape(Call *c) {
    const Tensor *diagonals = c->in[0];
    if (!require_matrices(diagonals, "diagonals")) return false;
    if (!merge_dim(&(int64_t){3}, dim_of(diagonals, -2)))
        return fail(ERROR_INVALID_SHAPE, "expected 3 diagonals, but got shape %s", SHAPE_TEXT(diagonals));
    Shape batch;
    copy_batch_shape(&batch, diagonals);
    return set_solution(c, &batch, dim_of(diagonals, -1), false);
}

static bool tridiagonal_kernel(Call *c) {
    MatrixJob job = systems_of(c, c->attrs[1].i);
    job.nudges = c->attrs[0].i;
    return solve_tridiagonal(&job);
}

// A diagonal of left adjoint(right), where `right` is conjugated already.
static Tensor *row_products(Scope *s, Tensor *left, Tensor *right) {
    return expand_dims(s, sum_over(s, mul(s, left, right), int_scalar(s, -1), false), -2);
}

static void tridiagonal_gradient(Scope *s, const Backward *b) {
    const SystemGradient g = solve_backwards(s, b, 1);
    if (wants(b, 1)) give(s, b, 1, g.for_rhs);
    if (!wants(b, 0)) return;
    if (b->in[0]->count == 0) {
        give(s, b, 0, zeros_like(s, b->in[0]));
        return;
    }
    Tensor *right = conj_of(s, g.right), *first[2], *last[2];
    split_in_two(s, right, INT_VECTOR(s, 1, -1), -2, first);
    split_in_two(s, right, INT_VECTOR(s, -1, 1), -2, last);
    Tensor *zeros = zeros_like(s, first[0]), *next = join(s, first[1], zeros, -2),
           *previous = join(s, zeros, last[0], -2);
    give(s, b, 0,
         neg(s, CALL(s, ConcatV2, row_products(s, g.left, next), row_products(s, g.left, right),
                     row_products(s, g.left, previous), int_scalar(s, -2))));
}

DEFINE_OP(TridiagonalSystem,
          .signature = "diagonals: T=" LAPACK_DTYPES
                       ", rhs: T; perturb_singular: bool=false, adjoint: bool=false -> output",
          .flags = OP_INTERNAL, .shape = tridiagonal_shape, .kernel = tridiagonal_kernel,
          .gradient = tridiagonal_gradient, .needs = SYSTEM_NEEDS, .batch = batch_over_matrices);
