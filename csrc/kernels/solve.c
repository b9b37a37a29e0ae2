#include "kernels/solve.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/simd/small_matrices.h"

// Right-hand sides go to the pool in stripes that are worth it, and wide enough to pay for reading the matrix again.
static int stripe_width(int64_t n, int64_t columns) {
    return (int)max_i64(max_i64(48, (1 << 18) / (n * n)), min_i64(256, ceil_div(columns, 64) * 16));
}

static void factorize_lu_panel(void *context, const Blas *blas, int first, int width) {
    Panels *p = context;
    int *pivots = (int *)p->extra + first, info;
    blas->getrf(&(int){p->m - first}, &width, panel_element(p, first, first), &p->m, pivots, &info);
    for (int i = 0; i < width; i++) pivots[i] += first;
    if (info != 0) p->has_failed = true;
}

static void swap_rows(const Panels *p, const Blas *blas, int first, int width, int first_row, int end_row) {
    blas->laswp(&width, panel_element(p, 0, first), &p->m, &(int){first_row + 1}, &end_row, (int *)p->extra, &(int){1});
}

static void update_lu_stripe(void *context, const Blas *blas, int first, int width) {
    const Panels *p = context;
    const int below = p->first + p->width;
    const void *one = blas_unit(p->dtype, 1);
    char *top = panel_element(p, p->first, first);
    swap_rows(p, blas, first, width, p->first, below);
    blas->trsm("L", "L", "N", "U", &p->width, &width, one, panel_element(p, p->first, p->first), &p->m, top, &p->m, 1,
               1, 1, 1);
    blas->gemm("N", "N", &(int){p->m - below}, &width, &p->width, blas_unit(p->dtype, -1),
               panel_element(p, below, p->first), &p->m, top, &p->m, one, panel_element(p, below, first), &p->m, 1, 1);
}

static void apply_later_swaps(void *context, const Blas *blas, int first, int width) {
    const Panels *p = context;
    if (first + width < p->m) swap_rows(p, blas, first, width, first + width, p->m);
}

static void nudge_zeros(DType dtype, char *pivots, int64_t count, int64_t stride) {
    const bool is_single = dtype_real_part(dtype) == DT_FLOAT32;
    double largest = 0;
    for (int64_t i = 0; i < count; i++) largest = fmax(largest, cabs(get_element(dtype, pivots, i * stride)));
    const double nudge = largest == 0 ? SMALLEST_NUDGE : largest * (is_single ? FLT_EPSILON : DBL_EPSILON);
    for (int64_t i = 0; i < count; i++) {
        if (get_element(dtype, pivots, i * stride) == 0) set_element(dtype, pivots, i * stride, nudge);
    }
}

// The sign, the fraction and the exponent are kept apart, so that no partial product overflows.
static void store_determinant(const MatrixJob *job, int64_t index, const char *factors, const int *pivots) {
    double complex sign = 1;
    double fraction = 1;
    int exponent = 0;
    for (int64_t i = 0; i < job->n; i++) {
        const double complex pivot = get_element(job->dtype, factors, i * (job->n + 1));
        const double magnitude = cimag(pivot) == 0 ? fabs(creal(pivot)) : cabs(pivot);
        int shift = 0;
        fraction = frexp(fraction * magnitude, &shift);
        exponent += shift;
        sign *= magnitude == 0 ? 0 : isinf(magnitude) ? copysign(1, creal(pivot)) : pivot / magnitude;
        if (pivots[i] != i + 1) sign = -sign;
    }
    if (job->log_magnitude) set_element(job->dtype, job->log_magnitude, index, log(fraction) + exponent * M_LN2);
    set_element(job->dtype, job->determinant, index, job->log_magnitude ? sign : sign * ldexp(fraction, exponent));
}

static void store_permutation(int32_t *rows, const int *pivots, int n) {
    for (int i = 0; i < n; i++) rows[i] = i;
    for (int i = 0; i < n; i++) {
        const int32_t row = rows[i];
        rows[i] = rows[pivots[i] - 1];
        rows[pivots[i] - 1] = row;
    }
}

typedef struct Substitution {
    const MatrixJob *job;
    const char *a, *b;
    char *x, *columns;
    const int *pivots;
} Substitution;

static void substitute_lu(void *context, const Blas *blas, int first, int width) {
    const Substitution *s = context;
    const DType dtype = s->job->dtype;
    const int n = (int)s->job->n;
    char *columns = address_of(dtype, s->columns, (int64_t)first * n);
    if (s->b) {
        transpose_block(columns, n, address_of(dtype, s->b, first), s->job->columns, n, width, dtype_size(dtype));
    } else {
        memset(columns, 0, (size_t)n * (size_t)width * dtype_size(dtype));
        for (int64_t j = 0; j < width; j++) set_element(dtype, columns, j * n + first + j, 1);
    }
    blas->getrs("N", &n, &width, s->a, &n, s->pivots, columns, &n, &(int){0}, 1);
    transpose_block(address_of(dtype, s->x, first), s->job->columns, columns, n, width, n, dtype_size(dtype));
}

static bool eliminate_one(const void *context, const Blas *blas, int64_t index, char *factors) {
    const MatrixJob *job = context;
    const DType dtype = job->dtype;
    const int n = (int)job->n;
    const int64_t area = job->n * n, b_area = job->columns * n;
    const char *a = address_of(dtype, job->a, index * area);
    char *columns = address_of(dtype, factors, area);
    int *pivots = (int *)address_of(dtype, columns, b_area);
    if (job->adjoint) {
        memcpy(factors, a, (size_t)area * dtype_size(dtype));
        conjugate_in_place(dtype, factors, area);
    } else {
        transpose_matrix(dtype, factors, a, n, n);
    }
    Panels panels = {dtype, n, n, n, panel_width(n), factorize_lu_panel, update_lu_stripe, factors, (char *)pivots};
    factorize_by_panels(&panels, blas);
    if (panels.has_failed && job->nudges) nudge_zeros(dtype, factors, n, n + 1);
    if (job->determinant) store_determinant(job, index, factors, pivots);
    if (!job->solution && !job->factor) return true;
    if (panels.has_failed && !job->nudges) return false;
    for_each_stripe(blas, dtype, 0, n, panels.width, apply_later_swaps, &panels);
    if (job->factor) {
        transpose_matrix(dtype, address_of(dtype, job->factor, index * area), factors, n, n);
        store_permutation(job->permutation + index * n, pivots, n);
        return true;
    }
    Substitution s = {job,
                      factors,
                      job->b ? address_of(dtype, job->b, index * b_area) : NULL,
                      address_of(dtype, job->solution, index * b_area),
                      columns,
                      pivots};
    for_each_stripe(blas, dtype, 0, (int)job->columns, stripe_width(n, job->columns), substitute_lu, &s);
    return true;
}

bool eliminate(const MatrixJob *job) {
    if (job->n == 0) {
        for (int64_t i = 0; i < job->count; i++) store_determinant(job, i, NULL, NULL);
        return true;
    }
    const double n = (double)job->n, work = n * n * (n / 3 + (double)job->columns);
    if (suits_lanes(job) && !job->factor)
        return run_in_lanes(job, FOR_CPU(small_matrices)->eliminate, work, "is singular");
    return run_on_lapack(job, eliminate_one, work, job->n * (job->n + job->columns + 1), "is singular");
}

// BLAS sees transposes, so the matrix is on the right and its other triangle is the one in use.
static void substitute_triangle(void *context, const Blas *blas, int first, int width) {
    const Substitution *s = context;
    const MatrixJob *job = s->job;
    const int n = (int)job->n, columns = (int)job->columns;
    const char *part = job->is_lower ? "U" : "L";
    if (columns == 1 && blas->trsv) {
        blas->trsv(part, job->adjoint ? "N" : "T", "N", &n, s->a, &n, s->x, &columns, 1, 1, 1);
    } else {
        blas->trsm("R", part, job->adjoint ? "C" : "N", "N", &width, &n, blas_unit(job->dtype, 1), s->a, &n,
                   address_of(job->dtype, s->x, first), &columns, 1, 1, 1, 1);
    }
}

static bool solve_one_triangle(const void *context, const Blas *blas, int64_t index, char *scratch) {
    const MatrixJob *job = context;
    const DType dtype = job->dtype;
    const int64_t b_area = job->n * job->columns;
    Substitution s = {job, address_of(dtype, job->a, matrix_position(job->a_matrices, index) * job->n * job->n),
                      .x = address_of(dtype, job->solution, index * b_area)};
    memcpy(s.x, address_of(dtype, job->b, matrix_position(job->b_matrices, index) * b_area),
           (size_t)b_area * dtype_size(dtype));
    for_each_stripe(blas, dtype, 0, (int)job->columns, stripe_width(job->n, job->columns), substitute_triangle, &s);
    return true;
}

bool solve_triangular(const MatrixJob *job) {
    const double work = (double)job->n * (double)job->n * (double)job->columns;
    if (suits_lanes(job)) return run_in_lanes(job, FOR_CPU(small_matrices)->solve_triangular, work, NULL);
    return run_on_lapack(job, solve_one_triangle, work, 0, NULL);
}

static bool solve_one_tridiagonal(const void *context, const Blas *blas, int64_t index, char *above) {
    const MatrixJob *job = context;
    const DType dtype = job->dtype;
    const int n = (int)job->n, count = (int)job->columns;
    const int64_t b_area = job->n * count;
    char *diagonal = address_of(dtype, above, n), *below = address_of(dtype, diagonal, n + 1),
         *fill = address_of(dtype, below, n - 1);
    char *columns = address_of(dtype, fill, n), *x = address_of(dtype, job->solution, index * b_area);
    int *pivots = (int *)address_of(dtype, columns, b_area), info;
    memcpy(above, address_of(dtype, job->a, index * 3 * n), 3 * (size_t)n * dtype_size(dtype));
    blas->gttrf(&n, below, diagonal, above, fill, pivots, &info);
    if (info != 0 && !job->nudges) {
        fill_with_nan(dtype, x, b_area);
        return true;
    }
    if (info != 0) nudge_zeros(dtype, diagonal, n, 1);
    transpose_matrix(dtype, columns, address_of(dtype, job->b, index * b_area), n, count);
    blas->gttrs(job->adjoint ? "C" : "N", &n, &count, below, diagonal, above, fill, pivots, columns, &n, &info, 1);
    transpose_matrix(dtype, x, columns, count, n);
    return true;
}

bool solve_tridiagonal(const MatrixJob *job) {
    const int64_t elements = job->n * (job->columns + 5);
    return run_on_lapack(job, solve_one_tridiagonal, 10 * (double)elements, elements, NULL);
}

// LAPACK sees the lower triangle as an upper one, so the panels are blocks of its rows.
static void factorize_cholesky_panel(void *context, const Blas *blas, int first, int width) {
    Panels *p = context;
    char *corner = panel_element(p, first, first);
    int rest = p->n - first - width, info;
    blas->potrf("U", &width, corner, &p->m, &info, 1);
    if (info != 0) p->has_failed = true;
    if (rest > 0)
        blas->trsm("L", "U", "C", "N", &width, &rest, blas_unit(p->dtype, 1), corner, &p->m,
                   panel_element(p, first, first + width), &p->m, 1, 1, 1, 1);
}

static void update_cholesky_stripe(void *context, const Blas *blas, int first, int width) {
    const Panels *p = context;
    const char *rows = panel_element(p, p->first, first);
    blas->gemm("C", "N", &width, &(int){p->n - first}, &p->width, blas_unit(p->dtype, -1), rows, &p->m, rows, &p->m,
               blas_unit(p->dtype, 1), panel_element(p, first, first), &p->m, 1, 1);
}

static bool factorize_one_cholesky(const void *context, const Blas *blas, int64_t index, char *scratch) {
    const MatrixJob *job = context;
    const DType dtype = job->dtype;
    const int n = (int)job->n;
    Panels panels = {dtype,
                     n,
                     n,
                     n,
                     panel_width(n),
                     factorize_cholesky_panel,
                     update_cholesky_stripe,
                     address_of(dtype, job->factor, index * n * n)};
    memcpy(panels.a, address_of(dtype, job->a, index * n * n), (size_t)n * (size_t)n * dtype_size(dtype));
    factorize_by_panels(&panels, blas);
    for (int i = 0; i < n; i++) {
        if (panels.has_failed) fill_with_nan(dtype, panel_element(&panels, 0, i), i + 1);
        memset(panel_element(&panels, i + 1, i), 0, (size_t)(n - i - 1) * dtype_size(dtype));
    }
    return true;
}

bool factorize_cholesky(const MatrixJob *job) {
    const double n = (double)job->n, work = n * n * (n / 6 + 2);
    if (suits_lanes(job)) return run_in_lanes(job, FOR_CPU(small_matrices)->cholesky, work, NULL);
    return run_on_lapack(job, factorize_one_cholesky, work, 0, NULL);
}
