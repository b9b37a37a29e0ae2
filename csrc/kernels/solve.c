#include "kernels/solve.h"

#include <string.h>

#include "base/shape.h"
#include "kernels/factorize.h"

typedef struct Solver {
    const Systems *systems;
    size_t factors, solution, pivots;  // Offsets in the scratch space.
} Solver;

static bool solve_one(const void *context, const Blas *blas, int64_t index, char *scratch) {
    const Solver *solver = context;
    const Systems *s = solver->systems;
    const int n = (int)s->n, columns = (int)s->columns;
    const int64_t a_bytes = s->n * n * (int64_t)dtype_size(s->dtype),
                  b_bytes = s->n * columns * (int64_t)dtype_size(s->dtype);
    const char *a = (const char *)s->a + index * a_bytes;
    char *factors = scratch + solver->factors, *solution = scratch + solver->solution;
    int *pivots = (int *)(scratch + solver->pivots), info;
    if (s->adjoint) {
        memcpy(factors, a, (size_t)a_bytes);
        conjugate_in_place(s->dtype, factors, s->n * n);
    } else {
        transpose_matrix(s->dtype, factors, a, n, n);
    }
    blas->getrf(&n, &n, factors, &n, pivots, &info);
    if (info != 0) return false;
    transpose_matrix(s->dtype, solution, (const char *)s->b + index * b_bytes, n, columns);
    blas->getrs("N", &n, &columns, factors, &n, pivots, solution, &n, &info, 1);
    transpose_matrix(s->dtype, (char *)s->x + index * b_bytes, solution, columns, n);
    return true;
}

bool solve_systems(const Systems *s) {
    const int64_t widest = max_i64(s->n, s->columns);
    const double n = (double)s->n;
    if (!require_lapack_size(n * (double)widest, s->n, widest)) return false;
    Solver solver = {s};
    MatrixBatch batch = {s->dtype, s->count,     n * n * (n / 3 + (double)s->columns), 0, solve_one,
                         &solver,  "is singular"};
    solver.factors = reserve_scratch(&batch.scratch_bytes, s->n * s->n, dtype_size(s->dtype));
    solver.solution = reserve_scratch(&batch.scratch_bytes, s->n * s->columns, dtype_size(s->dtype));
    solver.pivots = reserve_scratch(&batch.scratch_bytes, s->n, sizeof(int));
    return for_each_matrix(&batch);
}
