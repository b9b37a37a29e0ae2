// Ops that find where values stand: in a permutation, or among boundaries.
#include "base/pool.h"
#include "core/batch.h"
#include "core/shape_rule.h"
#include "kernels/cast.h"
#include "kernels/layout.h"
#include "kernels/reduce/reduce.h"
#include "kernels/selection.h"
#include "ops/converted.h"

static bool invert_shape(Call *c) {
    const Tensor *x = c->in[0];
    if (x->dtype == DT_INT32 && x->count > INT32_MAX) {
        return fail(ERROR_INVALID_SHAPE, "shape %s is too long for a permutation of int32", SHAPE_TEXT(x));
    }
    return require_rank(x, "x", 1, 1) && set_output(c, 0, x->dtype, 1, (int64_t[]){dim_of(x, 0)});
}

// Threads meet at an element only if `x` is no permutation.
#define DEFINE_INVERT(name, T)                                                            \
    static void name(void *context, int64_t begin, int64_t end) {                         \
        const Call *c = context;                                                          \
        const T *x = c->in[0]->data;                                                      \
        T *inverse = c->out[0]->data;                                                     \
        const uint64_t count = c->in[0]->count;                                           \
        for (int64_t i = begin; i < end; i++) {                                           \
            const uint64_t value = x[i];                                                  \
            if (value < count) __atomic_store_n(&inverse[value], (T)i, __ATOMIC_RELAXED); \
        }                                                                                 \
    }
DEFINE_INVERT(invert_int32, int32_t)
DEFINE_INVERT(invert_int64, int64_t)

static bool invert_kernel(Call *c) {
    enum { UNCACHED_ELEMENTS = 1 << 21 };  // Below this, threads would fight over the cache lines of the output.
    const Tensor *out = c->out[0];
    const int bytes = (int)dtype_size(out->dtype);
    fill_elements(out->data, &(int64_t){-1}, bytes, out->count);
    parallel_for(out->count, out->count < UNCACHED_ELEMENTS ? out->count : 1 << 14,
                 bytes == 4 ? invert_int32 : invert_int64, c);
    int64_t least, missing = 0;
    if (!reduce_all(REDUCE_MIN, out->dtype, &least, out->data, out->count)) return false;
    if (load_index(&least, 0, bytes) >= 0) return true;
    while (load_index(out->data, missing, bytes) >= 0) missing++;
    return fail(ERROR_INVALID_ARGUMENT, "x of shape %s is not a permutation, since it lacks %lld", SHAPE_TEXT(out),
                (long long)missing);
}

DEFINE_OP(InvertPermutation, .signature = "x: T=index -> y", .shape = invert_shape, .kernel = invert_kernel);

static bool bucketize_shape(Call *c) {
    return require_rank(c->in[1], "boundaries", 1, 1) && set_output_like(c, 0, DT_INT32, c->in[0]);
}

typedef struct Buckets {
    const Tensor *x;
    const double *boundaries;
    int32_t count, *out;
} Buckets;

// The searches of a block go step by step together, so none waits for its last load and none branches.
static void bucketize_task(void *context, int64_t begin, int64_t end) {
    enum { BLOCK = 256 };
    const Buckets job = *(const Buckets *)context;
    double values[BLOCK];
    for (; begin < end; begin += BLOCK) {
        const int64_t count = min_i64(BLOCK, end - begin);
        int32_t *buckets = job.out + begin;
        cast_elements(DT_FLOAT64, values, job.x->dtype, element_at(job.x->data, begin, dtype_size(job.x->dtype)),
                      count);
        for (int64_t i = 0; i < count; i++) buckets[i] = 0;
        for (int32_t choices = job.count + 1; choices > 1; choices -= choices / 2) {
            const int32_t half = choices / 2;
            for (int64_t i = 0; i < count; i++)
                buckets[i] += half & -!(values[i] < job.boundaries[buckets[i] + half - 1]);
        }
    }
}

static bool bucketize_kernel(Call *c) {
    const Tensor *boundaries = c->in[1];
    const float *listed = boundaries->data;
    if (boundaries->count >= INT32_MAX) return fail(ERROR_INVALID_ARGUMENT, "there are too many boundaries");
    for (int64_t i = 1; i < boundaries->count; i++) {
        if (!(listed[i - 1] <= listed[i])) {
            return fail(ERROR_INVALID_ARGUMENT, "boundaries must ascend, but %g follows %g", listed[i], listed[i - 1]);
        }
    }
    Tensor *wide;
    Buckets job = {c->in[0], elements_as(boundaries, DT_FLOAT64, &wide), (int32_t)boundaries->count, c->out[0]->data};
    if (job.boundaries) parallel_for(job.x->count, 4096, bucketize_task, &job);
    tensor_release(wide);
    return job.boundaries;
}

static bool bucketize_batch(Scope *s, const Batch *b) {
    if (!b->is_batched[1]) b->out[0] = CALL(s, Bucketize, b->in[0], b->in[1]);
    return !b->is_batched[1];
}

// TensorFlow has the boundaries as an attribute.
DEFINE_OP(Bucketize, .signature = "input: T=real, boundaries: float32 -> output", .shape = bucketize_shape,
          .kernel = bucketize_kernel, .batch = bucketize_batch);
