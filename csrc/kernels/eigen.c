#include "kernels/eigen.h"

#include <math.h>
#include <string.h>

#include "kernels/cast.h"
#include "kernels/simd/small_matrices.h"

// Work space for each row, with which LAPACK's blocked algorithms run at full speed.
enum { WORK_PER_ROW = 72 };

static const char NO_EIGENVALUES[] = "has no eigendecomposition: it may not be finite";

static double cube(int64_t n) { return (double)n * (double)n * (double)(n + 10); }

// Enough for each of the work arrays of divide and conquer.
static int64_t hermitian_work_count(const MatrixJob *job) {
    return (job->vectors ? 2 * job->n * job->n : 0) + WORK_PER_ROW * job->n + (job->n > 32 ? 4200 : 0);
}

static bool has_nan(DType dtype, const void *data, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const double complex element = get_element(dtype, data, i);
        if (isnan(creal(element)) || isnan(cimag(element))) return true;
    }
    return false;
}

static bool decompose_one_hermitian(const void *context, const Blas *blas, int64_t index, char *copy) {
    const MatrixJob *job = context;
    const DType dtype = job->dtype;
    const int n = (int)job->n, work_count = (int)hermitian_work_count(job), int_count = 5 * n + 3;
    const char *a = address_of(dtype, job->a, index * n * n), *wanted = job->vectors ? "V" : "N";
    char *values = address_of(dtype, job->values, index * n),
         *vectors = job->vectors ? address_of(dtype, job->vectors, index * n * n) : NULL;
    bool is_finite = true;
    for (int64_t i = 0; i < n; i++) {
        if (is_all_finite(dtype, address_of(dtype, a, i * n), i + 1)) continue;
        if (has_nan(dtype, address_of(dtype, a, i * n), i + 1)) return false;
        is_finite = false;
    }
    if (!is_finite) {
        fill_with_nan(dtype, values, n);
        if (vectors) fill_with_identities(dtype, vectors, 1, n);
        return true;
    }
    char *reals = address_of(dtype, copy, job->n * n), *work = address_of(dtype, reals, n);
    int *int_work = (int *)address_of(dtype, work, work_count), info;
    transpose_matrix(dtype, copy, a, n, n);
    if (blas->syevd) {
        blas->syevd(wanted, "L", &n, copy, &n, reals, work, &work_count, int_work, &int_count, &info, 1, 1);
    } else {
        blas->heevd(wanted, "L", &n, copy, &n, reals, work, &work_count, address_of(dtype, int_work, int_count),
                    &work_count, int_work, &int_count, &info, 1, 1);
    }
    cast_elements(dtype, values, dtype_real_part(dtype), reals, n);
    if (vectors) transpose_matrix(dtype, vectors, copy, n, n);
    return info == 0;
}

bool decompose_hermitian(const MatrixJob *job) {
    const int64_t n = job->n, work_arrays = dtype_in(job->dtype, COMPLEX_TYPES) ? 2 : 1;
    if (suits_lanes(job) && n <= (job->count < MIN_FULL_LANES ? 4 : 12))
        return run_in_lanes(job, FOR_CPU(small_matrices)->eigh, 10 * cube(n), NO_EIGENVALUES);
    return run_on_lapack(job, decompose_one_hermitian, 10 * cube(n),
                         n * n + 6 * n + 3 + work_arrays * hermitian_work_count(job), NO_EIGENVALUES);
}

// A conjugate pair's vectors come as two real columns. Complex matrices get their values in order of magnitude.
static void store_eigenpairs(const MatrixJob *job, int64_t index, const char *values, const char *vectors) {
    const DType dtype = job->dtype, out = dtype_real_part(dtype) == DT_FLOAT32 ? DT_COMPLEX64 : DT_COMPLEX128;
    const int64_t n = job->n;
    for (int64_t j = 0; j < n; j++) {
        const double complex value = get_element(dtype, values, j);
        const double imaginary = dtype == out ? 0 : creal(get_element(dtype, values, n + j)), magnitude = cabs(value);
        int64_t place = dtype == out ? 0 : j;
        for (int64_t other = 0; dtype == out && other < n; other++) {
            const double rival = cabs(get_element(dtype, values, other));
            place += other < j ? rival <= magnitude : rival < magnitude;
        }
        set_element(out, job->values, index * n + place, value + imaginary * I);
        for (int64_t i = 0; job->vectors && i < n; i++) {
            const int64_t at = (j - (imaginary < 0)) * n + i;
            double complex element = get_element(dtype, vectors, at);
            if (imaginary != 0) element += copysign(1, imaginary) * creal(get_element(dtype, vectors, at + n)) * I;
            set_element(out, job->vectors, (index * n + i) * n + place, element);
        }
    }
}

static bool decompose_one_general(const void *context, const Blas *blas, int64_t index, char *copy) {
    const MatrixJob *job = context;
    const DType dtype = job->dtype;
    const int n = (int)job->n, work_count = 2 * WORK_PER_ROW * n;
    const char *a = address_of(dtype, job->a, index * n * n), *wanted = job->vectors ? "V" : "N";
    char *vectors = address_of(dtype, copy, job->n * n), *values = address_of(dtype, vectors, job->n * n);
    char *second = address_of(dtype, values, n), *work = address_of(dtype, second, n);
    int info;
    if (!is_all_finite(dtype, a, job->n * n)) return false;
    transpose_matrix(dtype, copy, a, n, n);
    if (blas->real_geev) {
        blas->real_geev("N", wanted, &n, copy, &n, values, second, vectors, &n, vectors, &n, work, &work_count, &info,
                        1, 1);
    } else {
        blas->complex_geev("N", wanted, &n, copy, &n, values, vectors, &n, vectors, &n, work, &work_count, second,
                           &info, 1, 1);
    }
    if (info != 0 || has_nan(dtype, values, n)) return false;
    store_eigenpairs(job, index, values, vectors);
    return true;
}

bool decompose_general(const MatrixJob *job) {
    return run_on_lapack(job, decompose_one_general, 30 * cube(job->n), 2 * job->n * (job->n + 1 + WORK_PER_ROW),
                         NO_EIGENVALUES);
}

// Replaces a column-major upper triangle by its root, column by column and from the diagonal up.
static void root_of_triangle(double complex *t, int64_t n) {
    for (int64_t j = 0; j < n; j++) {
        double complex *column = t + j * n;
        // Adding zero turns -0 into 0, so that the root of a negative number is on the principal side.
        column[j] = csqrt(__builtin_complex(creal(column[j]), cimag(column[j]) + 0.0));
        for (int64_t i = j - 1; i >= 0; i--) {
            if (column[i] == 0) continue;
            column[i] /= t[i * n + i] + column[j];
            for (int64_t k = 0; k < i; k++) column[k] -= t[i * n + k] * column[i];
        }
    }
}

static bool is_nearly_real(const double complex *x, int64_t count) {
    double real = 0, imaginary = 0;
    for (int64_t i = 0; i < count; i++) {
        real += fabs(creal(x[i]));
        imaginary += fabs(cimag(x[i]));
    }
    return imaginary <= 1e-6 * real;
}

// By the Schur form in complex128. LAPACK sees the transpose, whose root is the transpose of the root.
static bool take_one_root(const void *context, const Blas *blas, int64_t index, char *scratch) {
    const MatrixJob *job = context;
    const DType dtype = job->dtype;
    const int n = (int)job->n, work_count = WORK_PER_ROW * n;
    const int64_t area = job->n * n;
    double complex *t = (double complex *)scratch, *q = t + area, *product = q + area, *values = product + area;
    const double complex one = 1, zero = 0;
    int info = 1;
    cast_elements(DT_COMPLEX128, t, dtype, address_of(dtype, job->a, index * area), area);
    if (is_all_finite(DT_COMPLEX128, t, area))
        blas->gees("V", "N", NULL, &n, t, &n, &(int){0}, values, q, &n, values + n, &work_count, product, NULL, &info,
                   1, 1);
    if (info == 0) {
        root_of_triangle(t, n);
        blas->gemm("N", "N", &n, &n, &n, &one, q, &n, t, &n, &zero, product, &n, 1, 1);
        blas->gemm("N", "C", &n, &n, &n, &one, product, &n, q, &n, &zero, t, &n, 1, 1);
    }
    if (info != 0 || !(dtype_in(dtype, COMPLEX_TYPES) || is_nearly_real(t, area)))
        fill_with_nan(DT_COMPLEX128, t, area);
    cast_elements(dtype, address_of(dtype, job->factor, index * area), DT_COMPLEX128, t, area);
    return true;
}

bool take_square_root(const MatrixJob *job) {
    const int64_t n = job->n, elements = n * (3 * n + 1 + WORK_PER_ROW);
    return require_lapack_size((double)elements, n, n) &&
           for_each_matrix(&(MatrixBatch){DT_COMPLEX128, job->count, 100 * cube(n),
                                          (size_t)elements * sizeof(double complex), take_one_root, job});
}
