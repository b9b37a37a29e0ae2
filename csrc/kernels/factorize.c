#include "kernels/factorize.h"

#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "base/status.h"
#include "kernels/cast.h"
#include "kernels/layout.h"

enum { STACK_SCRATCH_BYTES = 16 << 10, CHUNK_WORK = 30000, CALL_WORK = 500 };

typedef struct Progress {
    const MatrixBatch *batch;
    _Atomic int64_t first_failed;
    atomic_bool lacks_memory;
} Progress;

static void lower_to(_Atomic int64_t *least, int64_t value) {
    int64_t seen = *least;
    while (value < seen && !atomic_compare_exchange_weak(least, &seen, value)) continue;
}

static bool report_failure(int64_t first_failed, int64_t count, const char *failure) {
    if (first_failed == count) return true;
    if (count == 1) return fail(ERROR_INVALID_ARGUMENT, "the matrix %s", failure);
    return fail(ERROR_INVALID_ARGUMENT, "matrix %lld of the batch of %lld %s", (long long)first_failed,
                (long long)count, failure);
}

static void run_tasks(void *context, int64_t begin, int64_t end) {
    Progress *progress = context;
    const MatrixBatch *batch = progress->batch;
    _Alignas(64) char small[STACK_SCRATCH_BYTES];
    char *scratch = batch->scratch_bytes <= sizeof small ? small : memory_alloc(batch->scratch_bytes);
    if (!scratch) {
        progress->lacks_memory = true;
        return;
    }
    const Blas *blas = blas_enter(batch->dtype);
    for (int64_t i = begin; i < end && i < progress->first_failed; i++) {
        if (!batch->task(batch->context, blas, i, scratch)) lower_to(&progress->first_failed, i);
    }
    blas_leave();
    if (scratch != small) memory_free(scratch, batch->scratch_bytes);
}

bool for_each_matrix(const MatrixBatch *batch) {
    if (!blas_load()) return false;
    Progress progress = {batch, batch->count, false};
    parallel_for(batch->count, (int64_t)(CHUNK_WORK / (batch->work + CALL_WORK)) + 1, run_tasks, &progress);
    if (progress.lacks_memory) {
        return fail(ERROR_RESOURCE_EXHAUSTED, "cannot allocate %zu bytes of scratch space", batch->scratch_bytes);
    }
    return report_failure(progress.first_failed, batch->count, batch->failure);
}

bool require_lapack_size(double elements, int64_t rows, int64_t columns) {
    return elements <= INT_MAX || fail(ERROR_INVALID_ARGUMENT, "a matrix of shape (%lld, %lld) is too large for LAPACK",
                                       (long long)rows, (long long)columns);
}

void transpose_matrix(DType dtype, void *out, const void *in, int64_t rows, int64_t columns) {
    if (rows == 1 || columns == 1) {
        memcpy(out, in, (size_t)(rows * columns) * dtype_size(dtype));
    } else {
        transpose_block(out, rows, in, columns, rows, columns, dtype_size(dtype));
    }
}

void conjugate_in_place(DType dtype, void *data, int64_t count) {
    for (int64_t i = 0; dtype == DT_COMPLEX64 && i < count; i++) ((float *)data)[2 * i + 1] *= -1;
    for (int64_t i = 0; dtype == DT_COMPLEX128 && i < count; i++) ((double *)data)[2 * i + 1] *= -1;
}

bool is_all_finite(DType dtype, const void *data, int64_t count) {
    const DType real = dtype_real_part(dtype);
    if (real != dtype) count *= 2;
    bool is_finite = true;
    for (int64_t i = 0; real == DT_FLOAT32 && i < count; i++) is_finite &= isfinite(((const float *)data)[i]) != 0;
    for (int64_t i = 0; real == DT_FLOAT64 && i < count; i++) is_finite &= isfinite(((const double *)data)[i]) != 0;
    return is_finite;
}

void fill_with_nan(DType dtype, void *out, int64_t count) {
    const double nan[2] = {NAN, NAN};
    for (int64_t i = 0; i < count; i++)
        cast_elements(dtype, (char *)out + (size_t)i * dtype_size(dtype), DT_COMPLEX128, nan, 1);
}

void fill_with_identities(DType dtype, void *out, int64_t count, int64_t side) {
    const bool one = true;
    const size_t size = dtype_size(dtype);
    memset(out, 0, (size_t)(count * side * side) * size);
    for (int64_t row = 0; row < count * side; row++)
        cast_elements(dtype, (char *)out + (size_t)(row * side + row % side) * size, DT_BOOL, &one, 1);
}

double complex get_element(DType dtype, const void *data, int64_t index) {
    if (dtype == DT_FLOAT32) return ((const float *)data)[index];
    if (dtype == DT_FLOAT64) return ((const double *)data)[index];
    return dtype == DT_COMPLEX64 ? ((const float complex *)data)[index] : ((const double complex *)data)[index];
}

void set_element(DType dtype, void *data, int64_t index, double complex value) {
    if (dtype == DT_FLOAT32) ((float *)data)[index] = (float)creal(value);
    if (dtype == DT_FLOAT64) ((double *)data)[index] = creal(value);
    if (dtype == DT_COMPLEX64) ((float complex *)data)[index] = (float complex)value;
    if (dtype == DT_COMPLEX128) ((double complex *)data)[index] = value;
}

const void *blas_unit(DType dtype, int sign) {
    static const float singles[3][2] = {{-1}, {0}, {1}};
    static const double doubles[3][2] = {{-1}, {0}, {1}};
    return dtype_real_part(dtype) == DT_FLOAT32 ? (const void *)singles[sign + 1] : doubles[sign + 1];
}

typedef struct Stripes {
    DType dtype;
    int first;
    StripeTask *task;
    void *context;
} Stripes;

static void run_stripes(void *context, int64_t begin, int64_t end) {
    const Stripes *stripes = context;
    stripes->task(stripes->context, blas_enter(stripes->dtype), stripes->first + (int)begin, (int)(end - begin));
    blas_leave();
}

void for_each_stripe(const Blas *blas, DType dtype, int begin, int end, int width, StripeTask *task, void *context) {
    if (end - begin > width) {
        blas_leave();
        parallel_for(end - begin, width, run_stripes, &(Stripes){dtype, begin, task, context});
        blas_enter(dtype);
    } else if (end > begin) {
        task(context, blas, begin, end - begin);
    }
}

// The stripe next to the panel is the next panel, and is factorised while the others are still being updated.
static void advance_stripe(void *context, const Blas *blas, int first, int width) {
    Panels *panels = context;
    panels->update(panels, blas, first, width);
    if (first == panels->first + panels->width && first < panels->steps) panels->factorize(panels, blas, first, width);
}

void factorize_by_panels(Panels *panels, const Blas *blas) {
    panels->factorize(panels, blas, 0, (int)min_i64(panels->width, panels->n));
    for (panels->first = 0; panels->first < panels->steps; panels->first += panels->width)
        for_each_stripe(blas, panels->dtype, panels->first + panels->width, panels->n, panels->width, advance_stripe,
                        panels);
}

bool run_on_lapack(const MatrixJob *job, MatrixTask *task, double work, int64_t scratch_elements, const char *failure) {
    const int64_t widest = max_i64(job->n, job->columns);
    return require_lapack_size(fmax((double)job->m * (double)widest, (double)scratch_elements), job->m, widest) &&
           for_each_matrix(&(MatrixBatch){job->dtype, job->count, work,
                                          (size_t)scratch_elements * dtype_size(job->dtype), task, job, failure});
}

typedef struct LanePass {
    const MatrixJob *job;
    LaneTask *task;
    _Atomic int64_t first_failed;
} LanePass;

static void run_lanes(void *context, int64_t begin, int64_t end) {
    LanePass *pass = context;
    const int64_t failed = pass->task(pass->job, begin, end);
    if (failed < end) lower_to(&pass->first_failed, failed);
}

bool run_in_lanes(const MatrixJob *job, LaneTask *task, double work, const char *failure) {
    LanePass pass = {job, task, job->count};
    // Whole vectors of matrices, at any width.
    parallel_for(job->count, 8 * (1 + (int64_t)(CHUNK_WORK / 8.0 / (work + 30))), run_lanes, &pass);
    return report_failure(pass.first_failed, job->count, failure);
}
