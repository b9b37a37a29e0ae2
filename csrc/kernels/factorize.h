// What factorisations on LAPACK share: the loop over a batch, scratch space, and copies to and from column-major order.
#pragma once

#include <complex.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/blas.h"
#include "kernels/layout.h"

// Handles one matrix of a batch, between `blas_enter` and `blas_leave`. False if that matrix has no result.
typedef bool MatrixTask(const void *context, const Blas *blas, int64_t index, char *scratch);

typedef struct MatrixBatch {
    DType dtype;
    int64_t count;
    double work;  // Roughly the multiplications for one matrix.
    size_t scratch_bytes;
    MatrixTask *task;
    const void *context;
    const char *failure;  // What is wrong with a matrix whose task fails, as in "is singular".
} MatrixBatch;

// Runs the task for each matrix, over the pool. If any fails, the error names the first of them.
bool for_each_matrix(const MatrixBatch *batch);

// Adds an array to a scratch area of `*bytes`, and returns its offset, which is aligned for vectors.
static inline size_t reserve_scratch(size_t *bytes, int64_t count, size_t element_bytes) {
    size_t offset = *bytes;
    *bytes += ((size_t)count * element_bytes + 63) & ~(size_t)63;
    return offset;
}

// Checks that LAPACK's 32-bit indices reach all `elements` of an array that a matrix of this shape needs.
bool require_lapack_size(double elements, int64_t rows, int64_t columns);

// Transposes a row-major matrix, which is also the change to or from column-major order.
void transpose_matrix(DType dtype, void *out, const void *in, int64_t rows, int64_t columns);

// Does nothing to real dtypes.
void conjugate_in_place(DType dtype, void *data, int64_t count);

bool is_all_finite(DType dtype, const void *data, int64_t count);
void fill_with_nan(DType dtype, void *out, int64_t count);
void fill_with_identities(DType dtype, void *out, int64_t count, int64_t side);

// Single elements of any of BLAS_TYPES, for the steps that cost little beside a factorisation.
double complex get_element(DType dtype, const void *data, int64_t index);
void set_element(DType dtype, void *data, int64_t index, double complex value);

static inline char *address_of(DType dtype, const void *data, int64_t index) {
    return (char *)data + index * (int64_t)dtype_size(dtype);
}

// -1, 0 or 1 as a scalar argument.
const void *blas_unit(DType dtype, int sign);

// `count` row-major matrices `a`, m by n, and perhaps right-hand sides `b`, m by `columns`. The count is not zero.
// Each kernel says which of the rest it uses.
typedef struct MatrixJob {
    DType dtype;
    int64_t count, m, n, columns;
    const void *a, *b;
    const Layout *a_matrices, *b_matrices;  // Which of its matrices each operand gives, if they broadcast.
    bool adjoint, is_lower;
    bool nudges;  // Zero pivots are replaced by numbers the size of a rounding error.
    void *solution, *factor, *values, *vectors, *determinant, *log_magnitude;
    int32_t *permutation;
} MatrixJob;

static inline int64_t matrix_position(const Layout *matrices, int64_t index) {
    if (!matrices) return index;
    int64_t position = 0;
    for (int axis = matrices->rank - 1; axis > 0; axis--) {
        position += index % matrices->axes[axis].size * matrices->axes[axis].stride;
        index /= matrices->axes[axis].size;
    }
    return matrices->rank ? position + index * matrices->axes[0].stride : 0;
}

// `for_each_matrix` with the job as the context.
bool run_on_lapack(const MatrixJob *job, MatrixTask *task, double work, int64_t scratch_elements, const char *failure);

// Handles matrices [begin, end) without LAPACK. Returns the first that has no result, or `end`.
typedef int64_t LaneTask(const MatrixJob *job, int64_t begin, int64_t end);

bool run_in_lanes(const MatrixJob *job, LaneTask *task, double work, const char *failure);

typedef void StripeTask(void *context, const Blas *blas, int first, int width);

// Within a MatrixTask: shares out columns [begin, end) of one matrix over the pool, unless the batch has it busy.
void for_each_stripe(const Blas *blas, DType dtype, int begin, int end, int width, StripeTask *task, void *context);

// A blocked factorisation of a column-major matrix, m by n, in `steps` eliminations. Each panel of `width` columns is
// factorised on one thread, and then applied to the stripes after it on all.
typedef struct Panels {
    DType dtype;
    int m, n, steps, width;
    StripeTask *factorize, *update;  // Their context is this struct.
    char *a, *extra;
    int first;  // Where the panel that is being applied starts.
    atomic_bool has_failed;
} Panels;

void factorize_by_panels(Panels *panels, const Blas *blas);

static inline char *panel_element(const Panels *panels, int row, int column) {
    return address_of(panels->dtype, panels->a, (int64_t)column * panels->m + row);
}

// Small matrices are one panel, since sharing them out would cost more than it gains.
static inline int panel_width(int64_t n) { return n < 192 ? (int)n : n < 800 ? 48 : n < 2000 ? 96 : 192; }
