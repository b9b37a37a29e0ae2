// Ops that reverse the order along an axis. Each is its own gradient.
#include <string.h>

#include "kernels/simd/reverse_sequence.h"
#include "ops/movement/movement.h"

static void reverse_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, scope_call(s, b->op, b->attrs, INPUTS(b->grad[0], b->in[1])));
}

static bool reverse_shape(Call *c) {
    const Tensor *x = c->in[0];
    Ints axes;
    if (!read_ints(c, 1, "axis", 1, 1, &axes)) return false;
    if (x->rank == UNKNOWN || !axes.is_complete) return shape_like_input(c);
    uint64_t reversed = 0;
    for (int i = 0; i < axes.count; i++) {
        int axis;
        if (!normalize_axis(axes.values[i], x->rank, x, &axis)) return false;
        if (reversed >> axis & 1) {
            return fail(ERROR_INVALID_SHAPE, "axes %s list axis %d twice", INTS_TEXT(axes.count, axes.values), axis);
        }
        reversed |= 1ULL << axis;
    }
    int64_t strides[MAX_RANK];
    contiguous_strides(x->rank, x->dims, strides);
    View *view = start_view(c, 0);
    for (int i = 0; i < x->rank; i++) {
        if (reversed >> i & 1) view->offset += (x->dims[i] - 1) * strides[i];
        layout_append(&view->layout, x->dims[i], reversed >> i & 1 ? -strides[i] : strides[i]);
    }
    return set_output_from_view(c, x->rank, x->dims, true);
}

static bool reverse_batch(Scope *s, const Batch *b) {
    Tensor *axes = shifted_axes(s, b, 1);
    if (axes) b->out[0] = CALL(s, ReverseV2, b->in[0], axes);
    return axes != NULL;
}

DEFINE_OP(ReverseV2, .signature = "tensor: T=any, axis: Tidx=index -> output", .flags = OP_MOVES_DATA,
          .shape = reverse_shape, .kernel = read_view, .gradient = reverse_gradient, .batch = reverse_batch);

static bool reverse_sequence_shape(Call *c) {
    const Tensor *x = c->in[0], *lengths = c->in[1];
    if (!require_rank(lengths, "seq_lengths", 1, 1)) return false;
    if (x->rank == UNKNOWN) return shape_like_input(c);
    int step_axis, batch_axis;
    if (!normalize_axis(c->attrs[0].i, x->rank, x, &step_axis) ||
        !normalize_axis(c->attrs[1].i, x->rank, x, &batch_axis)) {
        return false;
    }
    if (step_axis == batch_axis) return fail(ERROR_INVALID_SHAPE, "seq_axis and batch_axis are both %d", step_axis);
    Shape shape;
    shape_copy(&shape, x);
    if (!merge_dim(&shape.dims[batch_axis], lengths->count)) {
        return fail(ERROR_SHAPE_MISMATCH, "there are %lld lengths for axis %d of shape %s", (long long)lengths->count,
                    batch_axis, SHAPE_TEXT(x));
    }
    const int first = (int)min_i64(step_axis, batch_axis), second = (int)max_i64(step_axis, batch_axis);
    *PLAN(c, Sequences) = (Sequences){
        .outer = dims_product(x->dims, 0, first),
        .first = x->dims[first],
        .between = dims_product(x->dims, first + 1, second),
        .second = x->dims[second],
        .unit_bytes = dims_product(x->dims, second + 1, x->rank) * (int64_t)dtype_size(x->dtype),
        .steps_come_first = step_axis < batch_axis,
    };
    return set_output(c, 0, x->dtype, shape.rank, shape.dims);
}

static bool reverse_sequence_kernel(Call *c) {
    const Tensor *x = c->in[0], *lengths = c->in[1];
    const int64_t bad = FOR_CPU(reverse_sequences)(c->out[0]->data, x->data, PLAN(c, Sequences), lengths->data,
                                                   lengths->dtype == DT_INT64);
    if (bad == NO_BAD_LENGTH) return true;
    // The output must not be left holding objects that it has no references to.
    memset(c->out[0]->data, 0, tensor_bytes(x));
    return fail(ERROR_INVALID_ARGUMENT, "seq_lengths[%lld] is %lld, which does not fit axis %lld of shape %s",
                (long long)bad, (long long)length_at(lengths->data, lengths->dtype == DT_INT64, bad),
                (long long)c->attrs[0].i, SHAPE_TEXT(x));
}

static bool reverse_sequence_batch(Scope *s, const Batch *b) {
    if (!only_input_is_batched(b, 0)) return false;
    const Attr axes[] = {{.i = past_batch(b->attrs[0].i)}, {.i = past_batch(b->attrs[1].i)}};
    b->out[0] = scope_call(s, b->op, axes, b->in, 2);
    return true;
}

DEFINE_OP(ReverseSequence,
          .signature = "input: T=any, seq_lengths: Tlen=index; seq_dim: int, batch_dim: int=0 -> output",
          .flags = OP_MOVES_DATA, .shape = reverse_sequence_shape, .kernel = reverse_sequence_kernel,
          .gradient = reverse_gradient, .batch = reverse_sequence_batch);
