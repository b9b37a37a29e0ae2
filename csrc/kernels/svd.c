#include "kernels/svd.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "kernels/cast.h"
#include "kernels/factorize.h"
#include "kernels/layout.h"
#include "kernels/simd/small_svd.h"

typedef struct Decomposer {
    const Svd *svd;
    int m, n, k, u_columns, v_columns, work_count;
    size_t copy, values, v_adjoint, work, real_work, int_work;  // Offsets in the scratch space.
} Decomposer;

// LAPACK sees the transpose of a, which is conj(v) diag(s) transpose(u). So its left factor, read by rows, is the
// adjoint of v, and its right factor is u.
static int call_lapack(const Decomposer *d, const Blas *blas, char *scratch, void *u, int work_count) {
    const char *job = !d->svd->has_vectors ? "N" : d->svd->is_full ? "A" : "S";
    const int u_stride = (int)max_i64(d->u_columns, 1);
    void *a = scratch + d->copy, *s = scratch + d->values, *v_adjoint = scratch + d->v_adjoint,
         *work = scratch + d->work;
    int *int_work = (int *)(scratch + d->int_work), info;
    if (blas->real_gesdd) {
        blas->real_gesdd(job, &d->n, &d->m, a, &d->n, s, v_adjoint, &d->n, u, &u_stride, work, &work_count, int_work,
                         &info, 1);
    } else {
        blas->complex_gesdd(job, &d->n, &d->m, a, &d->n, s, v_adjoint, &d->n, u, &u_stride, work, &work_count,
                            scratch + d->real_work, int_work, &info, 1);
    }
    return info;
}

static bool is_small(const Svd *svd) {
    return dtype_in(svd->dtype, FLOAT_TYPES) && (!svd->is_full || svd->m == svd->n) &&
           min_i64(svd->m, svd->n) <= SMALL_SVD_MAX_VALUES && max_i64(svd->m, svd->n) <= SMALL_SVD_MAX_LENGTH;
}

typedef struct SmallPass {
    const Svd *svd;
    atomic_bool has_declined;
} SmallPass;

static void decompose_small(void *context, int64_t begin, int64_t end) {
    SmallPass *pass = context;
    if (!FOR_CPU(small_svd)(pass->svd, begin, end)) pass->has_declined = true;
}

static bool was_declined(DType dtype, const void *s) {
    return (dtype == DT_FLOAT32 ? *(const float *)s : *(const double *)s) < 0;
}

static bool decompose_one(const void *context, const Blas *blas, int64_t index, char *scratch) {
    const Decomposer *d = context;
    const Svd *svd = d->svd;
    const DType dtype = svd->dtype;
    const int64_t count = svd->m * svd->n, u_count = svd->m * d->u_columns, v_count = svd->n * d->v_columns;
    const int64_t step = index * (int64_t)dtype_size(dtype);
    const char *a = (const char *)svd->a + step * count;
    char *s = (char *)svd->s + step * d->k, *u = (char *)svd->u + step * u_count, *v = (char *)svd->v + step * v_count;
    if (is_small(svd) && !was_declined(dtype, s)) return true;
    // LAPACK may loop for ever on such input.
    if (!is_all_finite(dtype, a, count)) {
        fill_with_nan(dtype, s, d->k);
        fill_with_nan(dtype, u, u_count);
        fill_with_nan(dtype, v, v_count);
        return true;
    }
    memcpy(scratch + d->copy, a, (size_t)count * dtype_size(dtype));
    if (call_lapack(d, blas, scratch, u, d->work_count) != 0) return false;
    cast_elements(dtype, s, dtype_real_part(dtype), scratch + d->values, d->k);
    if (svd->has_vectors) {
        transpose_matrix(dtype, v, scratch + d->v_adjoint, d->v_columns, d->n);
        conjugate_in_place(dtype, v, v_count);
    }
    return true;
}

// Asks LAPACK how much work space it wants, while all of the decomposer's offsets are still zero.
static double query_work_count(const Decomposer *d) {
    double answer[2] = {0}, count;
    call_lapack(d, blas_enter(d->svd->dtype), (char *)answer, answer, -1);
    blas_leave();
    cast_elements(DT_FLOAT64, &count, dtype_real_part(d->svd->dtype), answer, 1);
    return count;
}

bool decompose_svd(const Svd *svd) {
    const DType dtype = svd->dtype;
    const int64_t k = min_i64(svd->m, svd->n), longer = max_i64(svd->m, svd->n);
    if (k == 0) {
        if (svd->has_vectors && svd->is_full) fill_with_identities(dtype, svd->m ? svd->u : svd->v, svd->count, longer);
        return true;
    }
    if (is_small(svd)) {
        SmallPass pass = {svd, false};
        // Whole vectors of matrices, at any width.
        parallel_for(svd->count, 8 * (1 + 300 / (k * k * longer)), decompose_small, &pass);
        if (!pass.has_declined) return true;
    }
    const int64_t u_columns = !svd->has_vectors ? 0 : svd->is_full ? svd->m : k;
    const int64_t v_columns = !svd->has_vectors ? 0 : svd->is_full ? svd->n : k;
    // The size that complex matrices need of real work space. With a block's width more, it bounds all work space.
    const double area = (double)k * (double)longer, square = (double)k * (double)k;
    const double real_count = 7 * (double)k + (svd->has_vectors ? fmax(5 * square, 2 * area + 2 * square) : 0);
    const double largest = fmax(fmax(area, real_count), (double)longer * (double)max_i64(u_columns, v_columns));
    if (!require_lapack_size(largest + 64 * (double)(svd->is_full ? longer : k) + (double)longer, svd->m, svd->n) ||
        !blas_load())
        return false;

    Decomposer d = {svd, (int)svd->m, (int)svd->n, (int)k, (int)u_columns, (int)v_columns};
    const double work_count = query_work_count(&d);
    if (!require_lapack_size(work_count >= 1 ? work_count : INFINITY, svd->m, svd->n)) return false;
    d.work_count = (int)work_count;
    MatrixBatch batch = {dtype,
                         svd->count,
                         10 * area * (double)(k + 10),
                         0,
                         decompose_one,
                         &d,
                         "has singular values that did not converge"};
    const size_t size = dtype_size(dtype), real_size = dtype_size(dtype_real_part(dtype));
    d.copy = reserve_scratch(&batch.scratch_bytes, svd->m * svd->n, size);
    d.values = reserve_scratch(&batch.scratch_bytes, k, real_size);
    d.v_adjoint = reserve_scratch(&batch.scratch_bytes, v_columns * svd->n, size);
    d.work = reserve_scratch(&batch.scratch_bytes, d.work_count, size);
    d.real_work = reserve_scratch(&batch.scratch_bytes, size == real_size ? 0 : (int64_t)real_count, real_size);
    d.int_work = reserve_scratch(&batch.scratch_bytes, 8 * k, sizeof(int));
    return for_each_matrix(&batch);
}
