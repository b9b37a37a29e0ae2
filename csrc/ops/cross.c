// The cross product.
#include "base/pool.h"
#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "ops/converted.h"

static bool cross_shape(Call *c) {
    const Tensor *a = c->in[0], *b = c->in[1];
    Shape shape;
    shape_copy(&shape, a);
    if (!merge_shape(&shape, b->rank, b->dims) || shape.rank == 0) {
        return fail(ERROR_SHAPE_MISMATCH, "shapes %s and %s must be equal and have an axis", SHAPE_TEXT(a),
                    SHAPE_TEXT(b));
    }
    if (shape.rank != UNKNOWN && !merge_dim(&shape.dims[shape.rank - 1], 3)) {
        return fail(c->is_symbolic ? ERROR_INVALID_SHAPE : ERROR_FAILED_PRECONDITION,
                    "the last axis must have size 3, but the shape is %s", SHAPE_TEXT(&shape));
    }
    return set_output(c, 0, a->dtype, shape.rank, shape.dims);
}

typedef struct CrossJob {
    const void *a, *b;
    void *out;
} CrossJob;

#define DEFINE_CROSS(name, T)                                      \
    static void name(void *context, int64_t begin, int64_t end) {  \
        const CrossJob *job = context;                             \
        const T *restrict a = job->a, *restrict b = job->b;        \
        T *restrict out = job->out;                                \
        for (int64_t i = 3 * begin; i < 3 * end; i += 3) {         \
            const T x = a[i + 1] * b[i + 2] - a[i + 2] * b[i + 1]; \
            const T y = a[i + 2] * b[i] - a[i] * b[i + 2];         \
            const T z = a[i] * b[i + 1] - a[i + 1] * b[i];         \
            out[i] = x, out[i + 1] = y, out[i + 2] = z;            \
        }                                                          \
    }
DEFINE_CROSS(cross_float32, float)
DEFINE_CROSS(cross_float64, double)
DEFINE_CROSS(cross_int32, int32_t)
DEFINE_CROSS(cross_int64, int64_t)

static bool cross_kernel(Call *c) {
    static const RangeTask tasks[DT_COUNT] = {
        [DT_FLOAT32] = cross_float32, [DT_FLOAT64] = cross_float64, [DT_INT32] = cross_int32, [DT_INT64] = cross_int64};
    Tensor *out = c->out[0], *wide_a, *wide_b, *wide_out;
    const DType dtype = dtype_for_arithmetic(out->dtype);
    CrossJob job = {elements_as(c->in[0], dtype, &wide_a), elements_as(c->in[1], dtype, &wide_b),
                    output_as(out, dtype, &wide_out)};
    const bool has_memory = job.a && job.b && job.out;
    if (has_memory) parallel_for_items(out->count / 3, 9 * (int64_t)dtype_size(dtype), tasks[dtype], &job);
    tensor_release(wide_a);
    tensor_release(wide_b);
    return finish_output(out, wide_out, has_memory);
}

static void cross_gradient(Scope *s, const Backward *b) {
    if (wants(b, 0)) give(s, b, 0, CALL(s, Cross, b->in[1], b->grad[0]));
    if (wants(b, 1)) give(s, b, 1, CALL(s, Cross, b->grad[0], b->in[0]));
}

DEFINE_OP(Cross, .signature = "a: T=real, b: T -> product", .shape = cross_shape, .kernel = cross_kernel,
          .gradient = cross_gradient, .needs = {NEEDS_IN(1), NEEDS_IN(0)}, .batch = batch_over_leading_axes);
