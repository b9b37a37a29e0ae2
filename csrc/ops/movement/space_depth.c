// Ops that move the positions within square blocks of an image to its channels and back. Each is the other's gradient.
#include "ops/movement/movement.h"

enum { BLOCK_SIZE, DATA_FORMAT };
enum { BATCH, ROW, ROW_IN_BLOCK, COLUMN, COLUMN_IN_BLOCK, CHANNEL, AXIS_COUNT };

// The order of those axes, by data format, with the blocks in space and in depth.
static const int ORDERS[2][2][AXIS_COUNT] = {
    {{BATCH, ROW, ROW_IN_BLOCK, COLUMN, COLUMN_IN_BLOCK, CHANNEL},
     {BATCH, ROW, COLUMN, ROW_IN_BLOCK, COLUMN_IN_BLOCK, CHANNEL}},
    {{BATCH, CHANNEL, ROW, ROW_IN_BLOCK, COLUMN, COLUMN_IN_BLOCK},
     {BATCH, ROW_IN_BLOCK, COLUMN_IN_BLOCK, CHANNEL, ROW, COLUMN}},
};

static bool scale_size(int64_t *size, int64_t factor, bool divides) {
    if (*size == UNKNOWN) return true;
    if (!divides) return !__builtin_mul_overflow(*size, factor, size);
    const bool fits = *size % factor == 0;
    *size /= factor;
    return fits;
}

static bool space_depth_shape(Call *c) {
    const Tensor *x = c->in[0];
    const int64_t block = c->attrs[BLOCK_SIZE].i;
    const bool to_depth = c->op == OP(SpaceToDepth), channels_first = c->attrs[DATA_FORMAT].i;
    const int row = 1 + channels_first, channel = channels_first ? 1 : 3;
    if (!require_rank(x, "input", 4, 4)) return false;
    if (block < 2 || block > INT32_MAX)
        return fail(ERROR_INVALID_SHAPE, "block_size %lld is out of range", (long long)block);
    int64_t dims[4];
    for (int i = 0; i < 4; i++) dims[i] = dim_of(x, i);
    if (!scale_size(&dims[row], block, to_depth) || !scale_size(&dims[row + 1], block, to_depth) ||
        !scale_size(&dims[channel], block * block, !to_depth)) {
        return fail(ERROR_SHAPE_MISMATCH, "blocks of size %lld do not fit shape %s", (long long)block, SHAPE_TEXT(x));
    }
    if (x->count > 0) {
        const int64_t *in_depth = to_depth ? dims : x->dims, *in_space = to_depth ? x->dims : dims;
        const int64_t sizes[AXIS_COUNT] = {dims[0], in_depth[row], block, in_depth[row + 1], block, in_space[channel]};
        const int *from = ORDERS[channels_first][!to_depth], *to = ORDERS[channels_first][to_depth];
        int64_t strides[AXIS_COUNT], stride = 1;
        for (int i = AXIS_COUNT - 1; i >= 0; stride *= sizes[from[i--]]) strides[from[i]] = stride;
        View *view = start_view(c, 0);
        for (int i = 0; i < AXIS_COUNT; i++) layout_append(&view->layout, sizes[to[i]], strides[to[i]]);
    }
    return set_output_from_view(c, 4, dims, x->count > 0);
}

static void space_depth_gradient(Scope *s, const Backward *b) {
    const OpDef *undo = b->op == OP(SpaceToDepth) ? OP(DepthToSpace) : OP(SpaceToDepth);
    give(s, b, 0, scope_call(s, undo, b->attrs, INPUTS(b->grad[0])));
}

#define DEFINE_SPACE_DEPTH(Name)                                                                           \
    DEFINE_OP(Name, .signature = "input: T=any; block_size: int, data_format: {NHWC|NCHW}=NHWC -> output", \
              .flags = OP_MOVES_DATA, .shape = space_depth_shape, .kernel = read_view,                     \
              .gradient = space_depth_gradient)

DEFINE_SPACE_DEPTH(SpaceToDepth);
DEFINE_SPACE_DEPTH(DepthToSpace);
