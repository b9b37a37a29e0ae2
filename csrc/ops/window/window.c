#include "ops/window/window.h"

static const char *const attr_names[] = {[STRIDES] = "strides", [DILATIONS] = "dilations", [KSIZE] = "ksize"};

const Attr *internal_attrs(const OpDef *op, const Attr *attrs, Attr buffer[MAX_ATTRS]) {
    static const int64_t one = 1;
    const int8_t *places = window_op(op)->places;
    if (!places) return attrs;
    for (int i = 0; i < WINDOW_ATTRS; i++) {
        buffer[i] = places[i] ? attrs[places[i] - 1] : (Attr){.ints = {&one, i == DILATIONS}};
    }
    buffer[AXES].i = window_op(op)->axes;
    return buffer;
}

bool read_spatial_values(const Call *c, const Attr *attrs, int attr, int axes, int64_t *values) {
    const int64_t *given = attrs[attr].ints.values;
    const int count = attrs[attr].ints.count;
    const int8_t *places = window_op(c->op)->places;
    const bool is_full = count == axes + 2, must_be_full = places && places[attr];
    if (!is_full && (must_be_full || (count != 1 && count != axes))) {
        return fail(ERROR_INVALID_SHAPE, "%s %s has the wrong length for %d spatial axes", attr_names[attr],
                    INTS_TEXT(count, given), axes);
    }
    for (int i = 0; i < count; i++) {
        if (given[i] < 1 || given[i] > INT32_MAX) {
            return fail(ERROR_INVALID_SHAPE, "%s %s must be from 1 to 2^31 - 1", attr_names[attr],
                        INTS_TEXT(count, given));
        }
    }
    if (is_full && (given[0] != 1 || given[channel_axis(attrs, count, axes)] != 1)) {
        return fail(ERROR_UNIMPLEMENTED, "%s %s must be 1 for the batch and the channels", attr_names[attr],
                    INTS_TEXT(count, given));
    }
    for (int i = 0; i < axes; i++)
        values[i] = given[is_full ? first_spatial_axis(attrs, count, axes) + i : count == 1 ? 0 : i];
    return true;
}

static bool check_paddings(const Attr *attrs, int axes) {
    const int64_t *pads = attrs[EXPLICIT_PADDINGS].ints.values;
    const int count = attrs[EXPLICIT_PADDINGS].ints.count,
              wanted = attrs[PADDING].i == PADDING_EXPLICIT ? 2 * axes + 4 : 0;
    if (count != wanted) {
        return fail(ERROR_INVALID_SHAPE, "explicit paddings %s must have %d values", INTS_TEXT(count, pads), wanted);
    }
    for (int i = 0; i < count; i++) {
        const bool is_spatial = i / 2 != 0 && i / 2 != channel_axis(attrs, axes + 2, axes);
        if (pads[i] < 0 || pads[i] > (is_spatial ? INT32_MAX : 0)) {
            return fail(ERROR_INVALID_SHAPE,
                        "explicit paddings %s must be from 0 to 2^31 - 1, and 0 for the batch and the channels",
                        INTS_TEXT(count, pads));
        }
    }
    return true;
}

// Sets `out` and `before`. False if the window is so much longer than the input that the output's size is negative.
static bool fit_axis(WindowAxis *a, int64_t padding, const int64_t *pads) {
    const int64_t span = (a->taps - 1) * a->dilation + 1;
    a->out = UNKNOWN;
    a->before = padding == PADDING_EXPLICIT ? pads[0] : 0;
    if (a->in == UNKNOWN) return true;
    if (padding == PADDING_SAME) {
        a->out = a->in / a->stride + (a->in % a->stride != 0);
        a->before = max_i64((a->out - 1) * a->stride - a->in + span, 0) / 2;
        return true;
    }
    if (a->taps == UNKNOWN) return true;
    a->out = (a->in + (padding == PADDING_EXPLICIT ? pads[0] + pads[1] : 0) - span + a->stride) / a->stride;
    return a->out >= 0;
}

bool place_window(const Call *c, const Attr *attrs, int axes, const int64_t *taps, const Shape *in, Window *w,
                  Shape *out) {
    // The names for two axes stand for any number.
    const int format_axes = (const int[]){axes, 1, 3}[attrs[DATA_FORMAT].i / 2];
    if (format_axes != axes) {
        return fail(ERROR_INVALID_SHAPE, "data_format is for %d spatial axes, but shape %s has %d", format_axes,
                    SHAPE_TEXT(in), axes);
    }
    int64_t strides[SPATIAL_AXES], dilations[SPATIAL_AXES];
    if (!read_spatial_values(c, attrs, STRIDES, axes, strides) ||
        !read_spatial_values(c, attrs, DILATIONS, axes, dilations) || !check_paddings(attrs, axes)) {
        return false;
    }
    w->batch = dims_product(in->dims, 0, in->rank - axes - 1);
    w->in_channels = w->out_channels = in->dims[channel_axis(attrs, in->rank, axes)];
    w->groups = 1;
    w->channels_first = has_channels_first(attrs);
    out->rank = in->rank;
    for (int i = 0; i < in->rank; i++) out->dims[i] = in->dims[i];
    for (int i = 0; i < SPATIAL_AXES - axes; i++) w->axes[i] = (WindowAxis){1, 1, 1, 1, 1, 0};

    const int first = first_spatial_axis(attrs, in->rank, axes), first_pair = first_spatial_axis(attrs, axes + 2, axes);
    const int64_t padding = attrs[PADDING].i;
    for (int i = 0; i < axes; i++) {
        WindowAxis *a = &w->axes[SPATIAL_AXES - axes + i];
        *a = (WindowAxis){.in = in->dims[first + i], .taps = taps[i], strides[i], dilations[i]};
        if (taps[i] == 0 || taps[i] > INT32_MAX) {
            return fail(ERROR_INVALID_SHAPE, "the window's sizes %s must be from 1 to 2^31 - 1", DIMS_TEXT(axes, taps));
        }
        if (!fit_axis(
                a, padding,
                padding == PADDING_EXPLICIT ? attrs[EXPLICIT_PADDINGS].ints.values + 2 * (first_pair + i) : NULL)) {
            return fail(ERROR_INVALID_SHAPE, "a window of shape %s with dilations %s does not fit into shape %s",
                        DIMS_TEXT(axes, taps), INTS_TEXT(axes, dilations), SHAPE_TEXT(in));
        }
        out->dims[first + i] = a->out;
    }
    return true;
}

bool require_shape(const Tensor *tensor, const char *what, Shape *expected, const Shape *in) {
    const Shape before = *expected;
    return merge_shape(expected, tensor->rank, tensor->dims) ||
           fail(ERROR_SHAPE_MISMATCH, "%s has shape %s, but images of shape %s call for %s", what, SHAPE_TEXT(tensor),
                SHAPE_TEXT(in), SHAPE_TEXT(&before));
}
