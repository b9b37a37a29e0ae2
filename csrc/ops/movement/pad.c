// Ops that add a border.
#include "kernels/pad.h"

#include "ops/movement/movement.h"

// The choices of the attribute `mode` are in the order of PadMode.
#define MODE "mode: {REFLECT|SYMMETRIC}"

// Pads the input, or takes the padding off it again if `removes`.
static bool padding_shape(Call *c, PadMode mode, bool removes) {
    const Tensor *x = c->in[0];
    Ints amounts;
    if (!read_margins(c, 1, "paddings", x->rank, &amounts)) return false;
    if (amounts.count == UNKNOWN) return set_output_of_rank(c, x, UNKNOWN);
    const int rank = amounts.count / 2;
    Padding *padding = PLAN(c, Padding);
    padding_start(padding, mode);
    int64_t dims[MAX_RANK];
    bool has_border = false;
    for (int i = 0; i < rank; i++) {
        const int64_t size = dim_of(x, i), before = amounts.values[2 * i], after = amounts.values[2 * i + 1];
        has_border |= before != 0 || after != 0;
        dims[i] = UNKNOWN;
        if (size == UNKNOWN || before == UNKNOWN_VALUE || after == UNKNOWN_VALUE) continue;
        int64_t border;
        bool fits = !__builtin_add_overflow(before, after, &border) &&
                    !__builtin_add_overflow(size, removes ? -border : border, &dims[i]) && dims[i] >= 0;
        const int64_t inner = removes ? dims[i] : size;
        if (fits && mode != PAD_CONSTANT && border > 0) fits = max_i64(before, after) <= inner - (mode == PAD_REFLECT);
        if (!fits) {
            return fail(ERROR_INVALID_SHAPE, "paddings of %lld and %lld are too wide for axis %d of shape %s",
                        (long long)before, (long long)after, i, SHAPE_TEXT(x));
        }
        padding_append(padding, inner, before, after);
    }
    return has_border ? set_output(c, 0, x->dtype, rank, dims) : set_output_view(c, rank, dims, 0);
}

static bool pad_shape(Call *c) {
    return (c->n_in < 3 || require_rank(c->in[2], "constant_values", 0, 0)) && padding_shape(c, PAD_CONSTANT, false);
}

static bool pad_kernel(Call *c) {
    const Tensor *x = c->in[0];
    pad_elements(c->out[0]->data, x->data, PLAN(c, Padding), c->n_in > 2 ? c->in[2]->data : zero_element,
                 dtype_size(x->dtype));
    return true;
}

static void pad_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *paddings = b->in[1];
    if (wants(b, 0)) {
        Tensor *sides[2];
        scope_apply(s, OP(Unpack), ATTRS({.i = 2}, {.i = 1}), INPUTS(cast_to(s, paddings, DT_INT64)), sides, 2);
        give(s, b, 0, CALL(s, Slice, b->grad[0], sides[0], shape_of(s, x)));
    }
    if (b->n_in > 2 && wants(b, 2)) {
        Tensor *inside = broadcast_like(s, scalar_of(s, DT_BOOL, true), x);
        Tensor *border = where(s, CALL(s, Pad, inside, paddings), scalar_like(s, 0, x), b->grad[0]);
        give(s, b, 2, sum_like(s, border, b->in[2]));
    }
}

static bool pad_batch(Scope *s, const Batch *b) {
    if (!only_input_is_batched(b, 0)) return false;
    Tensor *first_row = reshape(s, INT_VECTOR(s, 1, 0, 0, 0), INT_VECTOR(s, 2, 2));
    Tensor *in[] = {b->in[0], CALL(s, Pad, b->in[1], first_row), b->n_in > 2 ? b->in[2] : NULL};
    b->out[0] = scope_call(s, b->op, b->attrs, in, b->n_in);
    return true;
}

DEFINE_OP(Pad, .signature = "input: T=any, paddings: Tpaddings=index -> output", .flags = OP_MOVES_DATA,
          .shape = pad_shape, .kernel = pad_kernel, .gradient = pad_gradient, .batch = pad_batch);

DEFINE_OP(PadV2, .signature = "input: T=any, paddings: Tpaddings=index, constant_values: T -> output",
          .flags = OP_MOVES_DATA, .shape = pad_shape, .kernel = pad_kernel, .gradient = pad_gradient,
          .batch = pad_batch);

static bool mirror_shape(Call *c) { return padding_shape(c, (PadMode)c->attrs[0].i, false); }

static void mirror_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL_WITH(s, MirrorPadGrad, b->attrs, b->grad[0], b->in[1]));
}

DEFINE_OP(MirrorPad, .signature = "input: T=any, paddings: Tpaddings=index; " MODE " -> output", .flags = OP_MOVES_DATA,
          .shape = mirror_shape, .kernel = pad_kernel, .gradient = mirror_gradient, .batch = pad_batch);

static bool fold_shape(Call *c) { return padding_shape(c, (PadMode)c->attrs[0].i, true); }

static bool fold_kernel(Call *c) {
    fold_mirror_images(c->out[0]->data, c->in[0]->data, PLAN(c, Padding), c->in[0]->dtype);
    return true;
}

static void fold_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL_WITH(s, MirrorPad, b->attrs, b->grad[0], b->in[1]));
}

DEFINE_OP(MirrorPadGrad, .signature = "input: T=inexact, paddings: Tpaddings=index; " MODE " -> output",
          .shape = fold_shape, .kernel = fold_kernel, .gradient = fold_gradient, .batch = pad_batch);
