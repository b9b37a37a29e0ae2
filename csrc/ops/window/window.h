// What convolutions and pooling share: their attributes, and the sizes that follow from those.
#pragma once

#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/window/window.h"

// TensorFlow has an op for each number of spatial axes, and each has its own attributes. The internal ops, which the
// shims and the gradients use, have all of these. Their lists may also hold one value for all the spatial axes, or one
// for each, and their `axes` is zero if the ranks are to tell. Convolutions have no `ksize`.
enum { AXES, STRIDES, PADDING, EXPLICIT_PADDINGS, DATA_FORMAT, DILATIONS, KSIZE, WINDOW_ATTRS };
enum { PADDING_SAME, PADDING_VALID, PADDING_EXPLICIT };

#define PADDINGS "padding: {SAME|VALID}"
#define PADDINGS_OR_EXPLICIT "padding: {SAME|VALID|EXPLICIT}"
#define FORMATS_2D "data_format: {NHWC|NCHW}=NHWC"
#define FORMATS_3D "data_format: {NDHWC|NCDHW}=NDHWC"
#define INTERNAL_ATTRS                                    \
    "axes: int, strides: ints=[1], " PADDINGS_OR_EXPLICIT \
    ", explicit_paddings: ints=[], "                      \
    "data_format: {NHWC|NCHW|NWC|NCW|NDHWC|NCDHW}=NHWC, dilations: ints=[1]"

// The family of such an op.
typedef struct WindowOp {
    int computes;  // An Operand or a Pooling.
    int axes;      // Zero for an internal op.
    // For one of TensorFlow's ops: where it has each attribute, counting from 1, or zero where it has none.
    const int8_t *places;
} WindowOp;

static inline const WindowOp *window_op(const OpDef *op) { return op->family; }

// The attributes as an internal op takes them, in `buffer` unless they are so already.
const Attr *internal_attrs(const OpDef *op, const Attr *attrs, Attr buffer[MAX_ATTRS]);

static inline bool has_channels_first(const Attr *attrs) { return attrs[DATA_FORMAT].i % 2; }

// Where images with `axes` spatial axes have their channels, and the first of those axes.
static inline int channel_axis(const Attr *attrs, int rank, int axes) {
    return rank - 1 - (has_channels_first(attrs) ? axes : 0);
}
static inline int first_spatial_axis(const Attr *attrs, int rank, int axes) {
    return rank - axes - !has_channels_first(attrs);
}

// Checks a list of positive values, and gives those of the spatial axes.
bool read_spatial_values(const Call *c, const Attr *attrs, int attr, int axes, int64_t *values);

// Describes a window of `taps` over `in`, whose rank is known, and gives the shape of its output. Any size may be
// UNKNOWN. The window has one group, and as many channels in the output as in the input.
bool place_window(const Call *c, const Attr *attrs, int axes, const int64_t *taps, const Shape *in, Window *w,
                  Shape *out);

// Checks a tensor against the shape that the window gives it, to which it adds what it knows.
bool require_shape(const Tensor *tensor, const char *what, Shape *expected, const Shape *in);
