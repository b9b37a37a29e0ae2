#include "kernels/factorize.h"

#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "base/status.h"
#include "kernels/layout.h"

enum { STACK_SCRATCH_BYTES = 16 << 10, CHUNK_WORK = 30000, CALL_WORK = 500 };

typedef struct Progress {
    const MatrixBatch *batch;
    _Atomic int64_t first_failed;
    atomic_bool lacks_memory;
} Progress;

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
        if (batch->task(batch->context, blas, i, scratch)) continue;
        int64_t first = progress->first_failed;
        while (i < first && !atomic_compare_exchange_weak(&progress->first_failed, &first, i)) continue;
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
    if (progress.first_failed == batch->count) return true;
    if (batch->count == 1) return fail(ERROR_INVALID_ARGUMENT, "the matrix %s", batch->failure);
    return fail(ERROR_INVALID_ARGUMENT, "matrix %lld of the batch of %lld %s", (long long)progress.first_failed,
                (long long)batch->count, batch->failure);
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
