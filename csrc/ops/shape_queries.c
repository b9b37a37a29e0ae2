// Ops that report a tensor's shape.
#include "core/batch.h"
#include "core/shape_rule.h"

static bool require_fit(Call *c, const Tensor *x, int64_t size) {
    if (size <= INT32_MAX || c->attrs[0].i == DT_INT64) return true;
    return fail(ERROR_INVALID_ARGUMENT, "the size %lld, from shape %s, does not fit int32; use out_type int64",
                (long long)size, SHAPE_TEXT(x));
}

static void store_size(Tensor *out, int position, int64_t size) {
    if (out->dtype == DT_INT32) {
        ((int32_t *)out->data)[position] = (int32_t)size;
    } else {
        ((int64_t *)out->data)[position] = size;
    }
}

// Repeats a scalar, or a vector of the given length, for each row of the batch.
static Tensor *repeated(Scope *s, const Batch *b, Tensor *result, int64_t length) {
    Tensor *shape = prepend(s, b->size, int_vector(s, length != UNKNOWN, &length));
    return CALL(s, BroadcastTo, result, shape);
}

// The shape of one row of the batched input, whose rank is known.
static Tensor *row_shape(Scope *s, const Batch *b) {
    Tensor *axes = CALL(s, Range, int_scalar(s, 1), int_scalar(s, b->in[0]->rank), int_scalar(s, 1));
    return CALL(s, GatherV2, CALL_WITH(s, Shape, b->attrs, b->in[0]), axes, int_scalar(s, 0));
}

static bool shapes_shape(Call *c) {
    for (int i = 0; i < c->n_in; i++) {
        const Tensor *x = c->in[i];
        for (int axis = 0; axis < x->rank; axis++) {
            if (!require_fit(c, x, x->dims[axis])) return false;
        }
        if (!set_output(c, i, (DType)c->attrs[0].i, 1, &(int64_t){x->rank})) return false;
    }
    return true;
}

static bool shapes_kernel(Call *c) {
    for (int i = 0; i < c->n_in; i++) {
        for (int axis = 0; axis < c->in[i]->rank; axis++) store_size(c->out[i], axis, c->in[i]->dims[axis]);
    }
    return true;
}

static bool shape_batch(Scope *s, const Batch *b) {
    if (b->in[0]->rank == UNKNOWN) return false;
    b->out[0] = repeated(s, b, row_shape(s, b), unbatched_rank(b, 0));
    return true;
}

DEFINE_OP(Shape, .signature = "input: T=any; out_type: type(index)=int32 -> output", .flags = OP_SHAPE_ONLY,
          .shape = shapes_shape, .kernel = shapes_kernel, .batch = shape_batch);

DEFINE_OP(ShapeN, .signature = "input: N*T=any; out_type: type(index)=int32 -> output: N*", .shape = shapes_shape,
          .kernel = shapes_kernel);

static bool size_shape(Call *c) {
    return require_fit(c, c->in[0], c->in[0]->count) && set_output(c, 0, (DType)c->attrs[0].i, 0, NULL);
}

static bool size_kernel(Call *c) {
    store_size(c->out[0], 0, c->in[0]->count);
    return true;
}

static bool size_batch(Scope *s, const Batch *b) {
    if (b->in[0]->rank == UNKNOWN) return false;
    b->out[0] = repeated(s, b, CALL(s, Prod, row_shape(s, b), int_scalar(s, 0)), UNKNOWN);
    return true;
}

DEFINE_OP(Size, .signature = "input: T=any; out_type: type(index)=int32 -> output", .flags = OP_SHAPE_ONLY,
          .shape = size_shape, .kernel = size_kernel, .batch = size_batch);

static bool rank_shape(Call *c) { return set_output(c, 0, DT_INT32, 0, NULL); }

static bool rank_kernel(Call *c) {
    store_size(c->out[0], 0, c->in[0]->rank);
    return true;
}

static bool rank_batch(Scope *s, const Batch *b) {
    b->out[0] = repeated(s, b, sub(s, CALL(s, Rank, b->in[0]), scalar_of(s, DT_INT32, 1)), UNKNOWN);
    return true;
}

DEFINE_OP(Rank, .signature = "input: T=any -> output", .flags = OP_SHAPE_ONLY, .shape = rank_shape,
          .kernel = rank_kernel, .batch = rank_batch);
