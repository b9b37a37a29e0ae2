// Ops that sort along the last axis.
#include "kernels/sort.h"

#include "ops/converted.h"
#include "ops/reductions/axes.h"

enum { DIRECTION };
#define SIGNATURE "values: T=real; direction: {ASCENDING|DESCENDING}=ASCENDING -> output"

static bool sort_shape(Call *c) { return require_rank(c->in[0], "values", 1, MAX_RANK) && shape_like_input(c); }

static DType sorted_dtype(DType dtype) { return dtype_size(dtype) < 4 ? dtype_for_arithmetic(dtype) : dtype; }

static bool run_sort(const Call *c, bool (*run)(const Sort *), void *out) {
    const Tensor *x = c->in[0];
    const DType dtype = sorted_dtype(x->dtype);
    Tensor *copy;
    const Sort job = {
        out, elements_as(x, dtype, &copy), dtype, c->attrs[DIRECTION].i, x->count / dim_of(x, -1), dim_of(x, -1)};
    const bool is_done = job.in && run(&job);
    tensor_release(copy);
    return is_done;
}

static bool sort_kernel(Call *c) {
    Tensor *wide;
    void *out = output_as(c->out[0], sorted_dtype(c->out[0]->dtype), &wide);
    return finish_output(c->out[0], wide, out && run_sort(c, sort_rows, out));
}

static void sort_gradient(Scope *s, const Backward *b) {
    Tensor *order = CALL_WITH(s, ArgSort, b->attrs, b->in[0]);
    give_part(s, b, 0, OP(GatherAdd), ATTRS({.i = -1}), INPUTS(order, int_scalar(s, -1), b->grad[0]));
}

static bool sort_batch(Scope *s, const Batch *b) { return unbatched_rank(b, 0) >= 1 && batch_over_leading_axes(s, b); }

static bool sort_split(const Call *c, Split *split) {
    *split = (Split){.axes = c->in[0]->rank - 1, .inputs = 1};
    return true;
}

DEFINE_OP(Sort, .signature = SIGNATURE, .flags = OP_INTERNAL | OP_COSTLY, .shape = sort_shape, .kernel = sort_kernel,
          .gradient = sort_gradient, .needs = {NEEDS_IN(0)}, .batch = sort_batch, .split = sort_split);

static bool argsort_shape(Call *c) {
    const Tensor *x = c->in[0];
    if (!require_rank(x, "values", 1, MAX_RANK)) return false;
    if (dim_of(x, -1) > INT32_MAX) {
        return fail(ERROR_INVALID_SHAPE, "the rows of shape %s are too long for int32 indices", SHAPE_TEXT(x));
    }
    return set_output_like(c, 0, DT_INT32, x);
}

static bool argsort_kernel(Call *c) { return run_sort(c, argsort_rows, c->out[0]->data); }

DEFINE_OP(ArgSort, .signature = SIGNATURE, .flags = OP_INTERNAL | OP_COSTLY, .shape = argsort_shape,
          .kernel = argsort_kernel, .batch = sort_batch, .split = sort_split);
