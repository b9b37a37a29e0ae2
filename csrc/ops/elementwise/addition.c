// Sums and differences.
#include "kernels/elementwise/add_many.h"
#include "ops/elementwise/engine.h"

static void add_gradient(Scope *s, const Backward *b) {
    for (int i = 0; i < b->n_in; i++) GIVE(i, b->grad[0]);
}

DEFINE_FUNCTION(add, BOTH);
DEFINE_ELEMENTWISE(AddV2, add, "x: T=number|string, y: T -> z", .gradient = add_gradient);
DEFINE_ELEMENTWISE(Add, add, "x: T=number|string, y: T -> z", .gradient = add_gradient);

static void subtract_gradient(Scope *s, const Backward *b) {
    GIVE(0, b->grad[0]);
    if (wants(b, 1)) give(s, b, 1, neg(s, sum_like(s, b->grad[0], b->in[1])));
}

DEFINE_FUNCTION(subtract, BOTH);
DEFINE_ELEMENTWISE(Sub, subtract, "x: T=number, y: T -> z", .gradient = subtract_gradient);

static void negative_gradient(Scope *s, const Backward *b) { give(s, b, 0, neg(s, b->grad[0])); }

DEFINE_FUNCTION(negative, BOTH);
DEFINE_ELEMENTWISE(Neg, negative, "x: T=signed|inexact -> y", .gradient = negative_gradient);

static bool add_n_shape(Call *c) {
    if (c->n_in == 0) return fail(ERROR_INVALID_ARGUMENT, "there must be at least one input");
    Shape shape;
    shape_copy(&shape, c->in[0]);
    if (c->n_in == 1) return set_output_view(c, shape.rank, shape.dims, 0);
    for (int i = 1; i < c->n_in; i++) {
        if (!merge_shape(&shape, c->in[i]->rank, c->in[i]->dims)) {
            return fail(ERROR_SHAPE_MISMATCH, "input %d has shape %s, but those before it have shape %s", i,
                        SHAPE_TEXT(c->in[i]), SHAPE_TEXT(&shape));
        }
    }
    return set_output(c, 0, c->in[0]->dtype, shape.rank, shape.dims);
}

static const void *input_data(const void *inputs, int index) { return ((Tensor *const *)inputs)[index]->data; }

static bool add_n_kernel(Call *c) {
    Tensor *out = c->out[0];
    Loop loop = elementwise_loop(&add_function, dtype_widened(out->dtype));
    add_many(loop, out->dtype, out->data, (const void *)c->in, input_data, c->n_in, out->count);
    return true;
}

static void add_n_gradient(Scope *s, const Backward *b) {
    for (int i = 0; i < b->n_in; i++) {
        if (wants(b, i)) give(s, b, i, b->grad[0]);
    }
}

DEFINE_OP(AddN, .signature = "inputs: N*T=number -> sum", .shape = add_n_shape, .kernel = add_n_kernel,
          .gradient = add_n_gradient, .batch = batch_over_leading_axes);

static bool has_channels_first(const Attr *attrs) { return attrs[0].i == 1; }

static bool bias_add_shape(Call *c) {
    const Tensor *value = c->in[0], *bias = c->in[1];
    if (!require_rank(value, "value", 2, MAX_RANK) || !require_rank(bias, "bias", 1, 1)) return false;
    Shape shape;
    shape_copy(&shape, value);
    int axis = has_channels_first(c->attrs) ? 1 : shape.rank - 1;
    if (shape.rank != UNKNOWN && !merge_dim(&shape.dims[axis], dim_of(bias, 0))) {
        return fail(ERROR_SHAPE_MISMATCH, "a bias of shape %s does not fit axis %d of shape %s", SHAPE_TEXT(bias), axis,
                    SHAPE_TEXT(value));
    }
    return set_output(c, 0, value->dtype, shape.rank, shape.dims);
}

static void bias_add_plan(Call *c) {
    elementwise_plan_with_column(c, 1, has_channels_first(c->attrs) ? c->in[0]->rank - 1 : 1);
}

static void bias_add_gradient(Scope *s, const Backward *b) {
    if (wants(b, 0)) give(s, b, 0, b->grad[0]);
    if (!has_channels_first(b->attrs)) {
        GIVE(1, b->grad[0]);
    } else if (wants(b, 1)) {
        Tensor *later_axes = CALL(s, Range, int_scalar(s, 2), rank_of(s, b->grad[0]), int_scalar(s, 1));
        give(s, b, 1, sum_over(s, b->grad[0], prepend(s, int_scalar(s, 0), later_axes), false));
    }
}

static bool bias_add_batch(Scope *s, const Batch *b) {
    int rank = unbatched_rank(b, 0);
    if (rank == UNKNOWN || unbatched_rank(b, 1) == UNKNOWN) return false;
    Tensor *bias = b->is_batched[1] ? aligned_input(s, b, 1, has_channels_first(b->attrs) ? 2 : rank) : b->in[1];
    for (int axis = 2; has_channels_first(b->attrs) && axis < rank; axis++) bias = expand_dims(s, bias, -1);
    b->out[0] = add(s, b->in[0], bias);
    return true;
}

DEFINE_OP(BiasAdd, .signature = "value: T=number, bias: T; data_format: {NHWC|NCHW}=NHWC -> output",
          .family = &add_function, .shape = bias_add_shape, .plan = bias_add_plan, .kernel = elementwise_kernel,
          .overwrites = 1, .gradient = bias_add_gradient, .batch = bias_add_batch);
