// Convolutions and their gradients. Each op takes the input, the filter and the output in that order, but for the one
// that it computes: in place of the input or the filter stands its shape.
#include "kernels/window/convolution.h"

#include "ops/movement/movement.h"
#include "ops/window/window.h"

static bool read_operand_shape(Call *c, Operand operand, Shape *shape) {
    if (window_op(c->op)->computes == (int)operand) return read_shape(c, operand, shape);
    shape_copy(shape, c->in[operand]);
    return true;
}

// Conv2DBackpropInput may be given only the height and width.
static bool complete_input_shape(const Call *c, const Attr *attrs, Shape *in) {
    if (!require_rank(c->in[1], "filter", 4, 4) || !require_rank(c->in[2], "out_backprop", 4, 4)) return false;
    const int first = first_spatial_axis(attrs, 4, 2);
    in->rank = 4;
    in->dims[first + 1] = in->dims[1];
    in->dims[first] = in->dims[0];
    in->dims[0] = dim_of(c->in[2], 0);
    in->dims[channel_axis(attrs, 4, 2)] = dim_of(c->in[1], 2);
    return true;
}

static bool count_groups(Window *w, const Shape *in, const Shape *filter) {
    const int64_t depth = filter->dims[filter->rank - 2];
    w->out_channels = filter->dims[filter->rank - 1];
    if (depth == UNKNOWN || w->in_channels == UNKNOWN) return true;
    w->groups = depth && w->in_channels % depth == 0 ? w->in_channels / depth : 0;
    if (w->groups && (w->out_channels == UNKNOWN || w->out_channels % w->groups == 0)) return true;
    return fail(ERROR_SHAPE_MISMATCH,
                "the channels of input shape %s and filter shape %s do not fall into equal groups", SHAPE_TEXT(in),
                SHAPE_TEXT(filter));
}

static bool convolution_shape(Call *c) {
    const Operand wanted = window_op(c->op)->computes;
    const DType dtype = c->in[wanted == CONVOLUTION_INPUT]->dtype;
    Attr buffer[MAX_ATTRS];
    const Attr *attrs = internal_attrs(c->op, c->attrs, buffer);
    Shape shapes[OPERAND_COUNT], *in = &shapes[CONVOLUTION_INPUT], *filter = &shapes[CONVOLUTION_FILTER];
    if (!read_operand_shape(c, CONVOLUTION_INPUT, in) || !read_operand_shape(c, CONVOLUTION_FILTER, filter))
        return false;
    if (c->op == OP(Conv2DBackpropInput) && in->rank == 2 && !complete_input_shape(c, attrs, in)) return false;

    // Only the filter tells spatial axes from batch axes.
    if (!attrs[AXES].i && filter->rank == UNKNOWN) {
        return set_output_of_rank(c, c->in[wanted == CONVOLUTION_INPUT],
                                  wanted == CONVOLUTION_FILTER ? UNKNOWN : in->rank);
    }
    const int axes = attrs[AXES].i ? (int)attrs[AXES].i : filter->rank - 2;
    if (axes < 1 || axes > SPATIAL_AXES) {
        return fail(ERROR_INVALID_SHAPE, "there must be 1 to 3 spatial axes, but the filter has shape %s",
                    SHAPE_TEXT(filter));
    }
    // The internal ops take any number of batch axes.
    const bool is_internal = c->op->flags & OP_INTERNAL, rank_is_open = is_internal && in->rank == UNKNOWN;
    assume_rank(filter, axes + 2);
    assume_rank(in, axes + 2);
    if (filter->rank != axes + 2 || in->rank < axes + 2 || (in->rank > axes + 2 && !is_internal)) {
        return fail(ERROR_INVALID_SHAPE, "input and filter must have rank %d, but have shapes %s and %s", axes + 2,
                    SHAPE_TEXT(in), SHAPE_TEXT(filter));
    }
    Window *w = PLAN(c, Window);
    Shape *out = &shapes[CONVOLUTION_OUTPUT];
    if (!place_window(c, attrs, axes, filter->dims, in, w, out) || !count_groups(w, in, filter)) return false;
    out->dims[channel_axis(attrs, out->rank, axes)] = w->out_channels;
    if (rank_is_open) in->rank = out->rank = UNKNOWN;
    if (wanted != CONVOLUTION_OUTPUT && !require_shape(c->in[CONVOLUTION_OUTPUT], "the output side", out, in))
        return false;
    return set_output(c, 0, dtype, shapes[wanted].rank, shapes[wanted].dims);
}

static bool convolution_kernel(Call *c) {
    const int wanted = window_op(c->op)->computes;
    void *operands[OPERAND_COUNT];
    for (int i = 0; i < OPERAND_COUNT; i++) operands[i] = (i == wanted ? c->out[0] : c->in[i])->data;
    return convolve(PLAN(c, Window), c->out[0]->dtype, operands, wanted);
}

static Tensor *compute_operand(Scope *s, const Attr *attrs, Operand wanted, Tensor *const *in) {
    const OpDef *ops[] = {OP(ConvolutionInputGradient), OP(ConvolutionFilterGradient), OP(Convolution)};
    return scope_call(s, ops[wanted], attrs, in, wanted == CONVOLUTION_OUTPUT ? 2 : 3);
}

// With the result's gradient in the result's place, each operand's gradient is that operand computed from the others.
static void convolution_gradient(Scope *s, const Backward *b) {
    const int computed = window_op(b->op)->computes;
    Attr buffer[MAX_ATTRS];
    const Attr *attrs = internal_attrs(b->op, b->attrs, buffer);
    for (int wanted = 0; wanted < b->n_in; wanted++) {
        if (wanted == computed || !wants(b, wanted)) continue;
        Tensor *in[OPERAND_COUNT];
        for (int i = 0; i < OPERAND_COUNT; i++) in[i] = i == computed ? b->grad[0] : b->in[i];
        if (wanted != CONVOLUTION_OUTPUT) in[wanted] = shape_of(s, in[wanted]);
        give(s, b, wanted, compute_operand(s, attrs, wanted, in));
    }
}

// With one filter for the whole batch, that is one more batch axis of the images.
static bool convolution_batch(Scope *s, const Batch *b) {
    const Operand wanted = window_op(b->op)->computes;
    const int images = wanted == CONVOLUTION_OUTPUT ? CONVOLUTION_INPUT : CONVOLUTION_OUTPUT;
    const int rank = unbatched_rank(b, images), filter_rank = b->in[CONVOLUTION_FILTER]->rank;
    if (wanted == CONVOLUTION_FILTER || !only_input_is_batched(b, images)) return false;
    if (filter_rank == UNKNOWN || rank < filter_rank || (wanted == CONVOLUTION_INPUT && b->in[0]->count != rank))
        return false;
    Tensor *first = wanted == CONVOLUTION_INPUT ? prepend(s, b->size, b->in[0]) : b->in[0];
    Attr buffer[MAX_ATTRS];
    b->out[0] = compute_operand(s, internal_attrs(b->op, b->attrs, buffer), wanted,
                                (Tensor *[]){first, b->in[1], b->in[images]});
    return true;
}

#define CONVOLUTION_NEEDS_OUTPUT {NEEDS_IN(1), NEEDS_IN(0)}
#define CONVOLUTION_NEEDS_INPUT {0, NEEDS_IN(2), NEEDS_IN(1)}
#define CONVOLUTION_NEEDS_FILTER {NEEDS_IN(2), 0, NEEDS_IN(0)}
#define CONVOLUTION_INPUTS_OUTPUT "input: T=float|int32, filter: T; "
#define CONVOLUTION_INPUTS_INPUT "input_sizes: index, filter: T=float|int32, out_backprop: T; "
#define CONVOLUTION_INPUTS_FILTER "input: T=float|int32, filter_sizes: index, out_backprop: T; "

#define DEFINE_CONVOLUTION(Name, OPERAND, attrs, axes, places)                                                      \
    DEFINE_OP(Name, .signature = CONVOLUTION_INPUTS_##OPERAND attrs " -> output",                                   \
              .flags = OP_COSTLY | ((axes) ? 0 : OP_INTERNAL), .shape = convolution_shape,                          \
              .kernel = convolution_kernel, .gradient = convolution_gradient, .needs = CONVOLUTION_NEEDS_##OPERAND, \
              .batch = convolution_batch, .family = &(const WindowOp){CONVOLUTION_##OPERAND, axes, places})

DEFINE_CONVOLUTION(Convolution, OUTPUT, INTERNAL_ATTRS, 0, NULL);
DEFINE_CONVOLUTION(ConvolutionInputGradient, INPUT, INTERNAL_ATTRS, 0, NULL);
DEFINE_CONVOLUTION(ConvolutionFilterGradient, FILTER, INTERNAL_ATTRS, 0, NULL);

#define ATTRS_2D                                                                                                    \
    "strides: ints, " PADDINGS_OR_EXPLICIT ", use_cudnn_on_gpu: bool=true, explicit_paddings: ints=[], " FORMATS_2D \
    ", dilations: ints=[1 1 1 1]"
static const int8_t places_2d[WINDOW_ATTRS] = {
    [STRIDES] = 1, [PADDING] = 2, [EXPLICIT_PADDINGS] = 4, [DATA_FORMAT] = 5, [DILATIONS] = 6};

DEFINE_CONVOLUTION(Conv2D, OUTPUT, ATTRS_2D, 2, places_2d);
DEFINE_CONVOLUTION(Conv2DBackpropInput, INPUT, ATTRS_2D, 2, places_2d);
DEFINE_CONVOLUTION(Conv2DBackpropFilter, FILTER, ATTRS_2D, 2, places_2d);

#define ATTRS_3D "strides: ints, " PADDINGS ", " FORMATS_3D ", dilations: ints=[1 1 1 1 1]"
static const int8_t places_3d[WINDOW_ATTRS] = {[STRIDES] = 1, [PADDING] = 2, [DATA_FORMAT] = 3, [DILATIONS] = 4};

DEFINE_CONVOLUTION(Conv3D, OUTPUT, ATTRS_3D, 3, places_3d);
DEFINE_CONVOLUTION(Conv3DBackpropInputV2, INPUT, ATTRS_3D, 3, places_3d);
DEFINE_CONVOLUTION(Conv3DBackpropFilterV2, FILTER, ATTRS_3D, 3, places_3d);
