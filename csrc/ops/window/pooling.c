// Pooling and its gradients. The first input is the images, or for the gradient of a mean their shape. A gradient's
// last input is what it passes on; TensorFlow's ops for maxima also take the pooled images, but only check their shape.
#include "kernels/window/pooling.h"

#include "ops/movement/movement.h"
#include "ops/window/window.h"

static bool is_mean(Pooling kind) { return kind == TAKE_MEAN || kind == ADD_SHARES; }

// The size of a window that spans nothing but channels, which are last; else 1.
static int64_t channels_in_window(const Attr *attrs, int axes) {
    if (has_channels_first(attrs) || attrs[PADDING].i == PADDING_EXPLICIT) return 1;
    const int64_t *ksize = attrs[KSIZE].ints.values, *strides = attrs[STRIDES].ints.values;
    if (attrs[KSIZE].ints.count != axes + 2 || attrs[STRIDES].ints.count != axes + 2) return 1;
    for (int i = 0; i <= axes; i++) {
        if (ksize[i] != 1 || strides[i] != 1) return 1;
    }
    return ksize[axes + 1] == strides[axes + 1] ? ksize[axes + 1] : 1;
}

// Takes all the elements as one long line with a single channel.
static bool place_over_channels(int64_t taps, const Shape *in, Window *w, Shape *out) {
    const int64_t channels = in->dims[in->rank - 1], count = dims_product(in->dims, 0, in->rank);
    if (channels != UNKNOWN && channels % taps != 0) {
        return fail(ERROR_UNIMPLEMENTED, "a window of %lld channels must divide those of shape %s", (long long)taps,
                    SHAPE_TEXT(in));
    }
    *out = *in;
    if (channels != UNKNOWN) out->dims[out->rank - 1] /= taps;
    const WindowAxis unit = {1, 1, 1, 1, 1, 0};
    *w = (Window){1, 1, 1, 1, false, {unit, unit, {count, count / taps, taps, taps, 1, 0}}};
    return true;
}

// Refuses windows that could hold nothing but padding.
static bool check_padded_windows(const Attr *attrs, int axes, const Window *w, const Shape *in) {
    if (attrs[PADDING].i == PADDING_VALID) return true;
    const int64_t *pads = attrs[EXPLICIT_PADDINGS].ints.values;
    for (int i = 0; i < axes; i++) {
        const WindowAxis *a = &w->axes[SPATIAL_AXES - axes + i];
        if (a->dilation > 1)
            return fail(ERROR_VALUE, "dilations need VALID padding, but one is %lld", (long long)a->dilation);
        if (attrs[PADDING].i != PADDING_EXPLICIT) continue;
        const int64_t *pair = pads + 2 * (first_spatial_axis(attrs, axes + 2, axes) + i);
        if (max_i64(pair[0], pair[1]) >= a->taps || (a->in == 0 && a->out > 0)) {
            return fail(ERROR_INVALID_SHAPE, "with paddings %s, a window of size %lld may hold no element of shape %s",
                        INTS_TEXT(2 * axes + 4, pads), (long long)a->taps, SHAPE_TEXT(in));
        }
    }
    return true;
}

static bool place_pooling(const Call *c, const Attr *attrs, Shape *in, Shape *out) {
    const int axes = attrs[AXES].i ? (int)attrs[AXES].i : in->rank - 2;
    if (axes < 1 || axes > SPATIAL_AXES) {
        return fail(ERROR_INVALID_SHAPE, "input must have rank 3 to 5, but has shape %s", SHAPE_TEXT(in));
    }
    assume_rank(in, axes + 2);
    if (in->rank != axes + 2) {
        return fail(ERROR_INVALID_SHAPE, "input must have rank %d, but has shape %s", axes + 2, SHAPE_TEXT(in));
    }
    Window *w = PLAN(c, Window);
    const int64_t channels = channels_in_window(attrs, axes);
    if (channels > 1 && !is_mean(window_op(c->op)->computes)) return place_over_channels(channels, in, w, out);
    int64_t taps[SPATIAL_AXES];
    return read_spatial_values(c, attrs, KSIZE, axes, taps) && place_window(c, attrs, axes, taps, in, w, out) &&
           check_padded_windows(attrs, axes, w, in);
}

static bool pooling_shape(Call *c) {
    const Pooling kind = window_op(c->op)->computes;
    const Tensor *last = c->in[c->n_in - 1];
    Attr buffer[MAX_ATTRS];
    const Attr *attrs = internal_attrs(c->op, c->attrs, buffer);
    Shape in, out;
    shape_copy(&in, c->in[0]);
    if (kind == ADD_SHARES && !read_shape(c, 0, &in)) return false;
    if (!attrs[AXES].i && in.rank == UNKNOWN) return set_output(c, 0, last->dtype, UNKNOWN, NULL);
    if (!place_pooling(c, attrs, &in, &out)) return false;
    if (c->n_in == 3 && !require_shape(c->in[1], "orig_output", &out, &in)) return false;
    if (c->n_in > 1 && !require_shape(last, "grad", kind == TAKE_AT_MAXIMUM ? &in : &out, &in)) return false;
    const Shape *result = pooling_adds(kind) ? &in : &out;
    return set_output(c, 0, last->dtype, result->rank, result->dims);
}

static bool pooling_kernel(Call *c) {
    const Pooling kind = window_op(c->op)->computes;
    void *given = c->in[c->n_in - 1]->data, *result = c->out[0]->data;
    return pool_windows(PLAN(c, Window), kind, c->out[0]->dtype, c->in[0]->data, pooling_adds(kind) ? result : given,
                        pooling_adds(kind) ? given : result);
}

// While the maxima stay in their places, each op is linear in its last input, and its transpose is another of them.
static void pooling_gradient(Scope *s, const Backward *b) {
    const Pooling kind = window_op(b->op)->computes;
    const int last = b->n_in - 1;
    for (int i = 0; i < last && !is_mean(kind); i++) {
        if (wants(b, i)) give(s, b, i, zeros_like(s, b->in[i]));
    }
    if (!wants(b, last)) return;
    Attr buffer[MAX_ATTRS];
    const Attr *attrs = internal_attrs(b->op, b->attrs, buffer);
    Tensor *images = b->in[0], *grad = b->grad[0];
    give(s, b, last,
         kind == ADD_SHARES       ? CALL_WITH(s, MeanPooling, attrs, grad)
         : kind == TAKE_MEAN      ? CALL_WITH(s, MeanPoolingGradient, attrs, shape_of(s, images), grad)
         : kind == ADD_AT_MAXIMUM ? CALL_WITH(s, MaxPoolingSelection, attrs, images, grad)
                                  : CALL_WITH(s, MaxPoolingGradient, attrs, images, grad));
}

#define NEEDS_IMAGES(kind) ((kind) == TAKE_MEAN || (kind) == ADD_SHARES ? 0 : NEEDS_IN(0))
#define DEFINE_POOLING(Name, kind, inputs, attrs, axes, places)                                     \
    DEFINE_OP(Name, .signature = inputs "; " attrs " -> output", .flags = (axes) ? 0 : OP_INTERNAL, \
              .shape = pooling_shape, .kernel = pooling_kernel, .gradient = pooling_gradient,       \
              .needs = {NEEDS_IMAGES(kind), NEEDS_IMAGES(kind), NEEDS_IMAGES(kind)},                \
              .family = &(const WindowOp){kind, axes, places})

#define ORDERED "T=float|signed|uint8|uint16|uint32"
#define MAXIMUM_GRADIENT_INPUTS "orig_input: " ORDERED ", orig_output: T, grad: T"
#define MEAN_GRADIENT_INPUTS "orig_input_shape: index, grad: T=float"

#define POOLING_ATTRS INTERNAL_ATTRS ", ksize: ints=[1]"
DEFINE_POOLING(MaxPooling, TAKE_MAXIMUM, "input: " ORDERED, POOLING_ATTRS, 0, NULL);
DEFINE_POOLING(MaxPoolingGradient, ADD_AT_MAXIMUM, "input: " ORDERED ", grad: T", POOLING_ATTRS, 0, NULL);
DEFINE_POOLING(MaxPoolingSelection, TAKE_AT_MAXIMUM, "input: " ORDERED ", grad: T", POOLING_ATTRS, 0, NULL);
DEFINE_POOLING(MeanPooling, TAKE_MEAN, "input: T=float", POOLING_ATTRS, 0, NULL);
DEFINE_POOLING(MeanPoolingGradient, ADD_SHARES, MEAN_GRADIENT_INPUTS, POOLING_ATTRS, 0, NULL);

#define PADDED_ATTRS "ksize: ints, strides: ints, " PADDINGS_OR_EXPLICIT ", explicit_paddings: ints=[], " FORMATS_2D
static const int8_t padded[WINDOW_ATTRS] = {
    [KSIZE] = 1, [STRIDES] = 2, [PADDING] = 3, [EXPLICIT_PADDINGS] = 4, [DATA_FORMAT] = 5};
DEFINE_POOLING(MaxPool, TAKE_MAXIMUM, "input: " ORDERED, PADDED_ATTRS, 2, padded);
DEFINE_POOLING(MaxPoolGrad, ADD_AT_MAXIMUM, MAXIMUM_GRADIENT_INPUTS, PADDED_ATTRS, 2, padded);

#define PLAIN_ATTRS(formats) "ksize: ints, strides: ints, " PADDINGS ", " formats
static const int8_t plain[WINDOW_ATTRS] = {[KSIZE] = 1, [STRIDES] = 2, [PADDING] = 3, [DATA_FORMAT] = 4};
DEFINE_POOLING(MaxPoolGradGrad, TAKE_AT_MAXIMUM, MAXIMUM_GRADIENT_INPUTS, PLAIN_ATTRS(FORMATS_2D), 2, plain);
DEFINE_POOLING(AvgPool, TAKE_MEAN, "value: T=float", PLAIN_ATTRS(FORMATS_2D), 2, plain);
DEFINE_POOLING(AvgPoolGrad, ADD_SHARES, MEAN_GRADIENT_INPUTS, PLAIN_ATTRS(FORMATS_2D), 2, plain);
DEFINE_POOLING(MaxPool3D, TAKE_MAXIMUM, "input: T=float", PLAIN_ATTRS(FORMATS_3D), 3, plain);
DEFINE_POOLING(AvgPool3D, TAKE_MEAN, "input: T=float", PLAIN_ATTRS(FORMATS_3D), 3, plain);
