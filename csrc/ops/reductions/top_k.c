// Ops that rank the elements of each row.
#include "kernels/top_k.h"

#include "base/pool.h"
#include "kernels/selection.h"
#include "kernels/simd/ranking.h"
#include "ops/reductions/axes.h"

enum { SORTED, INDEX_TYPE };

static bool top_k_shape(Call *c) {
    const Tensor *x = c->in[0];
    const DType index_dtype = (DType)c->attrs[INDEX_TYPE].i;
    int64_t k;
    if (!require_rank(x, "input", 1, MAX_RANK) || !require_rank(c->in[1], "k", 0, 0) || !read_int(c, 1, "k", &k)) {
        return false;
    }
    const int64_t length = dim_of(x, -1);
    if (k != UNKNOWN_VALUE && (k < 0 || (length != UNKNOWN && k > length))) {
        return fail(ERROR_INVALID_SHAPE, "k = %lld is out of range for shape %s", (long long)k, SHAPE_TEXT(x));
    }
    if (length > (index_dtype == DT_INT16 ? INT16_MAX + 1 : INT32_MAX)) {
        return fail(ERROR_INVALID_SHAPE, "the rows of shape %s are too long to rank with %s indices", SHAPE_TEXT(x),
                    dtype_name(index_dtype));
    }
    Shape shape;
    shape_copy(&shape, x);
    if (shape.rank != UNKNOWN) shape.dims[shape.rank - 1] = max_i64(k, UNKNOWN);
    return set_output(c, 0, x->dtype, shape.rank, shape.dims) && set_output(c, 1, index_dtype, shape.rank, shape.dims);
}

static bool top_k_kernel(Call *c) {
    const Tensor *x = c->in[0];
    return top_k(&(TopK){c->out[0]->data, c->out[1]->data, x->data, x->dtype, (int)dtype_size(c->out[1]->dtype),
                         dims_product(x->dims, 0, x->rank - 1), dim_of(x, -1), dim_of(c->out[0], -1)});
}

static void top_k_gradient(Scope *s, const Backward *b) {
    if (b->grad[0])
        give_part(s, b, 0, OP(GatherAdd), ATTRS({.i = -1}), INPUTS(b->out[1], int_scalar(s, -1), b->grad[0]));
}

static bool top_k_batch(Scope *s, const Batch *b) {
    if (b->is_batched[1] || unbatched_rank(b, 0) < 1) return false;
    scope_apply(s, b->op, b->attrs, b->in, b->n_in, b->out, b->n_out);
    return true;
}

// The results are sorted whatever `sorted` says.
DEFINE_OP(
    TopKV2,
    .signature =
        "input: T=real, k: Tk=index|int16; sorted: bool=true, index_type: type(index|int16)=int32 -> values, indices",
    .flags = OP_COSTLY, .shape = top_k_shape, .kernel = top_k_kernel, .gradient = top_k_gradient,
    .needs = {NEEDS_OUT(1)}, .batch = top_k_batch);

static bool in_top_k_shape(Call *c) {
    const Tensor *predictions = c->in[0], *targets = c->in[1];
    if (!require_rank(predictions, "predictions", 2, 2) || !require_rank(targets, "targets", 1, 1) ||
        !require_rank(c->in[2], "k", 0, 0)) {
        return false;
    }
    int64_t rows = dim_of(predictions, 0);
    if (!merge_dim(&rows, dim_of(targets, 0))) {
        return fail(ERROR_SHAPE_MISMATCH, "predictions of shape %s do not match targets of shape %s",
                    SHAPE_TEXT(predictions), SHAPE_TEXT(targets));
    }
    return set_output(c, 0, DT_BOOL, 1, &rows);
}

static void in_top_k_task(void *context, int64_t begin, int64_t end) {
    const Call *c = context;
    const int index_bytes = (int)dtype_size(c->in[1]->dtype);
    const int64_t classes = c->in[0]->dims[1], k = load_index(c->in[2]->data, 0, index_bytes);
    FOR_CPU(ranking_loops)
        ->in_top_k((bool *)c->out[0]->data + begin, (const float *)c->in[0]->data + begin * classes, end - begin,
                   classes, (const char *)c->in[1]->data + begin * index_bytes, index_bytes, k);
}

static bool in_top_k_kernel(Call *c) {
    parallel_for_items(c->out[0]->count, 4 * c->in[0]->dims[1] + 64, in_top_k_task, c);
    return true;
}

DEFINE_OP(InTopKV2, .signature = "predictions: float32, targets: T=index, k: T -> precision", .shape = in_top_k_shape,
          .kernel = in_top_k_kernel);
