// One-hot encodings.
#include "core/batch.h"
#include "core/shape_rule.h"
#include "kernels/sequence.h"

static int one_hot_axis(const Call *c) { return c->attrs[0].i == -1 ? c->in[0]->rank : (int)c->attrs[0].i; }

static bool one_hot_shape(Call *c) {
    const Tensor *indices = c->in[0];
    int64_t depth, axis = c->attrs[0].i;
    if (!require_rank(c->in[1], "depth", 0, 0) || !require_rank(c->in[2], "on_value", 0, 0) ||
        !require_rank(c->in[3], "off_value", 0, 0) || !read_size(c, 1, "depth", &depth)) {
        return false;
    }
    if (axis < -1 || (indices->rank != UNKNOWN && axis > indices->rank)) {
        return fail(ERROR_INVALID_SHAPE, "axis %lld is neither -1 nor a place for a new axis in shape %s",
                    (long long)axis, SHAPE_TEXT(indices));
    }
    if (indices->rank == UNKNOWN) return set_output(c, 0, c->in[2]->dtype, UNKNOWN, NULL);
    int position = one_hot_axis(c);
    int64_t dims[MAX_RANK + 1];
    for (int i = 0; i <= indices->rank; i++) {
        dims[i] = i == position ? depth : indices->dims[i - (i > position)];
    }
    return set_output(c, 0, c->in[2]->dtype, indices->rank + 1, dims);
}

static bool one_hot_kernel(Call *c) {
    const Tensor *out = c->out[0];
    int axis = one_hot_axis(c);
    fill_one_hot(&(OneHot){
        .out = out->data,
        .indices = c->in[0]->data,
        .on = c->in[2]->data,
        .off = c->in[3]->data,
        .outer = dims_product(out->dims, 0, axis),
        .depth = out->dims[axis],
        .inner = dims_product(out->dims, axis + 1, out->rank),
        .index_dtype = c->in[0]->dtype,
        .element_bytes = dtype_size(out->dtype),
    });
    return true;
}

static bool one_hot_batch(Scope *s, const Batch *b) {
    if (b->is_batched[1] || b->is_batched[2] || b->is_batched[3]) return false;
    b->out[0] = scope_call(s, b->op, ATTRS({.i = past_batch(b->attrs[0].i)}), b->in, b->n_in);
    return true;
}

DEFINE_OP(OneHot, .signature = "indices: TI=int, depth: int32, on_value: T=any, off_value: T; axis: int=-1 -> output",
          .flags = OP_MOVES_DATA, .shape = one_hot_shape, .kernel = one_hot_kernel, .batch = one_hot_batch);
