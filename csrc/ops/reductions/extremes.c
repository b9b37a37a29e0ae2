// The positions of the largest and smallest elements.
#include "kernels/reduce/reduce.h"
#include "ops/reductions/axes.h"

static bool arg_extreme_shape(Call *c) {
    const Tensor *x = c->in[0];
    DType dtype = (DType)c->attrs[0].i;
    int axis;
    if (!read_axis(c, 1, 0, &axis)) return false;
    Axes axes = {0, 1, axis != UNKNOWN};
    if (axes.is_complete) {
        if (x->dims[axis] == 0) return fail(ERROR_INVALID_SHAPE, "axis %d of shape %s is empty", axis, SHAPE_TEXT(x));
        int bits = 8 * (int)dtype_size(dtype) - dtype_in(dtype, SIGNED_TYPES);
        if ((x->dims[axis] - 1) >> bits > 0) {
            return fail(ERROR_INVALID_ARGUMENT, "positions along axis %d of shape %s do not fit %s", axis,
                        SHAPE_TEXT(x), dtype_name(dtype));
        }
        axes.bits = 1ULL << axis;
        *PLAN(c, Lanes) = lanes_along(axis, x->rank, x->dims);
    }
    return set_reduced_output(c, dtype, &axes, false, false);
}

static bool arg_extreme_kernel(Call *c) {
    const Tensor *x = c->in[0], *y = c->out[0];
    return find_extremes(*(const bool *)c->op->family, y->dtype, y->data, x->dtype, x->data, PLAN(c, Lanes));
}

#define DEFINE_ARG_EXTREME(Name, is_max)                                                                 \
    DEFINE_OP(Name,                                                                                      \
              .signature =                                                                               \
                  "input: T=real|bool, dimension?: Tidx=index|int16; "                                   \
                  "output_type: type(index|int16|uint16)=int64 -> output",                               \
              .family = &(const bool){is_max}, .shape = arg_extreme_shape, .kernel = arg_extreme_kernel, \
              .batch = batch_along_axes)

DEFINE_ARG_EXTREME(ArgMax, true);
DEFINE_ARG_EXTREME(ArgMin, false);
