// Rotating along axes.
#include "kernels/copy.h"
#include "ops/movement/movement.h"

// The plan is the shift of each axis, from 0 to less than its size.
static bool roll_shape(Call *c) {
    const Tensor *x = c->in[0];
    Ints shifts, axes;
    if (!require_rank(x, "input", 1, MAX_RANK) || !read_ints(c, 1, "shift", 0, 1, &shifts) ||
        !read_ints(c, 2, "axis", 0, 1, &axes)) {
        return false;
    }
    if (!may_have_shape(c->in[1], c->in[2]->rank, c->in[2]->dims)) {
        return fail(ERROR_SHAPE_MISMATCH, "shift has shape %s, but axis has shape %s", SHAPE_TEXT(c->in[1]),
                    SHAPE_TEXT(c->in[2]));
    }
    int64_t *totals = PLAN(c, Shape)->dims;
    for (int i = 0; i < x->rank; i++) totals[i] = 0;
    for (int i = 0; x->rank != UNKNOWN && i < axes.count; i++) {
        int axis;
        if (axes.values[i] == UNKNOWN_VALUE) continue;
        if (!normalize_axis(axes.values[i], x->rank, x, &axis)) return false;
        const int64_t size = x->dims[axis];
        if (size > 0 && shifts.is_complete) totals[axis] = (totals[axis] + shifts.values[i] % size + size) % size;
    }
    return shape_like_input(c);
}

// Each shifted axis is cut in two, and each combination of halves is one copy.
static bool roll_kernel(Call *c) {
    const Tensor *x = c->in[0];
    const int64_t *shifts = PLAN(c, Shape)->dims, bytes = (int64_t)dtype_size(x->dtype);
    int64_t strides[MAX_RANK];
    contiguous_strides(x->rank, x->dims, strides);
    uint32_t shifted = 0, wrapping = 0;
    for (int i = 0; i < x->rank; i++) shifted |= (uint32_t)(shifts[i] != 0) << i;
    do {
        Copy copy;
        copy_start(&copy, c->out[0]->data, x->data, bytes);
        for (int i = 0; i < x->rank; i++) {
            const int64_t staying = x->dims[i] - shifts[i];
            const bool wraps = wrapping >> i & 1;
            copy.in += wraps ? staying * strides[i] * bytes : 0;
            copy.out += wraps ? 0 : shifts[i] * strides[i] * bytes;
            copy_append(&copy, wraps ? shifts[i] : staying, strides[i], strides[i]);
        }
        copy_run(&copy);
    } while ((wrapping = (wrapping - shifted) & shifted));
    return true;
}

static void roll_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL(s, Roll, b->grad[0], neg(s, cast_to(s, b->in[1], DT_INT64)), b->in[2]));
}

static bool roll_batch(Scope *s, const Batch *b) {
    Tensor *axes = b->is_batched[1] ? NULL : shifted_axes(s, b, 2);
    if (axes) b->out[0] = CALL(s, Roll, b->in[0], b->in[1], reshape_like(s, axes, b->in[2]));
    return axes;
}

DEFINE_OP(Roll, .signature = "input: T=any, shift: Tshift=index, axis: Taxis=index -> output", .flags = OP_MOVES_DATA,
          .shape = roll_shape, .kernel = roll_kernel, .gradient = roll_gradient, .batch = roll_batch);
