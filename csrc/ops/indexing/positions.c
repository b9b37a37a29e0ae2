// Ops that find where values stand: in a permutation, or among boundaries.
#include "base/pool.h"
#include "core/batch.h"
#include "core/shape_rule.h"
#include "kernels/layout.h"
#include "kernels/reduce/reduce.h"
#include "kernels/search.h"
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

// Searches the rows of `sorted` for those of `values`, comparing them as `dtype`.
static bool search(Tensor *out, const Tensor *sorted, const Tensor *values, int64_t rows, DType dtype, bool is_upper) {
    Tensor *copy;
    const Search job = {out->data,          elements_as(sorted, dtype, &copy),
                        values->data,       out->dtype,
                        values->dtype,      dtype,
                        is_upper,           rows,
                        dim_of(sorted, -1), values->count / rows};
    if (job.sorted) search_rows(&job);
    tensor_release(copy);
    return job.sorted;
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
    return search(c->out[0], boundaries, c->in[0], 1, DT_FLOAT64, true);
}

static bool bucketize_batch(Scope *s, const Batch *b) {
    if (!b->is_batched[1]) b->out[0] = CALL(s, Bucketize, b->in[0], b->in[1]);
    return !b->is_batched[1];
}

// TensorFlow has the boundaries as an attribute.
DEFINE_OP(Bucketize, .signature = "input: T=real, boundaries: float32 -> output", .shape = bucketize_shape,
          .kernel = bucketize_kernel, .batch = bucketize_batch);

static int64_t count_rows(const Tensor *x) {
    return x->rank == UNKNOWN ? UNKNOWN : dims_product(x->dims, 0, x->rank - 1);
}

static bool bound_shape(Call *c) {
    const Tensor *sorted = c->in[0], *values = c->in[1];
    if (!require_rank(sorted, "the sorted sequence", 1, MAX_RANK) || !require_rank(values, "values", 1, MAX_RANK))
        return false;
    int64_t rows = count_rows(sorted);
    if (!merge_dim(&rows, count_rows(values))) {
        return fail(ERROR_SHAPE_MISMATCH, "sorted rows of shape %s do not match values of shape %s", SHAPE_TEXT(sorted),
                    SHAPE_TEXT(values));
    }
    if (c->attrs[0].i == DT_INT32 && dim_of(sorted, -1) > INT32_MAX) {
        return fail(ERROR_INVALID_SHAPE, "the rows of shape %s are too long for int32 indices", SHAPE_TEXT(sorted));
    }
    return set_output_like(c, 0, (DType)c->attrs[0].i, values);
}

static bool bound_kernel(Call *c) {
    return search(c->out[0], c->in[0], c->in[1], count_rows(c->in[0]), dtype_widened(c->in[0]->dtype),
                  c->op == OP(UpperBound));
}

static bool bound_batch(Scope *s, const Batch *b) {
    if (unbatched_rank(b, 0) < 1 || unbatched_rank(b, 1) < 1) return false;
    if (b->is_batched[0] || b->in[0]->rank > 1) {
        b->out[0] = scope_call(s, b->op, b->attrs, INPUTS(batched_input(s, b, 0), batched_input(s, b, 1)));
    } else {
        Tensor *found = scope_call(s, b->op, b->attrs, INPUTS(b->in[0], reshape(s, b->in[1], INT_VECTOR(s, -1))));
        b->out[0] = reshape_like(s, found, b->in[1]);
    }
    return true;
}

// TensorFlow's ops take matrices only.
#define DEFINE_BOUND(Name)                                                                                  \
    DEFINE_OP(Name, .signature = "sorted_inputs: T=real, values: T; out_type: type(index)=int32 -> output", \
              .flags = OP_COSTLY, .shape = bound_shape, .kernel = bound_kernel, .batch = bound_batch)

DEFINE_BOUND(LowerBound);
DEFINE_BOUND(UpperBound);
