// Ops that give the same elements another shape, or the same one. Their outputs are views.
#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"

static void identity_gradient(Scope *s, const Backward *b) { give(s, b, 0, b->grad[0]); }

DEFINE_OP(Identity, .signature = "input: T=any -> output", .flags = OP_MOVES_DATA, .shape = view_of_input,
          .gradient = identity_gradient, .batch = batch_over_leading_axes);

DEFINE_OP(StopGradient, .signature = "input: T=any -> output", .flags = OP_MOVES_DATA, .shape = view_of_input,
          .batch = batch_over_leading_axes);

static bool ensure_shape_shape(Call *c) {
    const Attr wanted = c->attrs[0];
    Shape shape;
    shape_copy(&shape, c->in[0]);
    if (wanted.ints.count <= MAX_RANK && merge_shape(&shape, wanted.ints.count, wanted.ints.values)) {
        return set_output_view(c, shape.rank, shape.dims, 0);
    }
    return fail(ERROR_SHAPE_MISMATCH, "shape %s does not fit shape %s", SHAPE_TEXT(c->in[0]),
                DIMS_TEXT(wanted.ints.count, wanted.ints.values));
}

static bool ensure_shape_batch(Scope *s, const Batch *b) {
    const Attr row = b->attrs[0];
    int64_t dims[MAX_RANK + 1] = {UNKNOWN};
    for (int i = 0; i < row.ints.count; i++) dims[i + 1] = row.ints.values[i];
    b->out[0] =
        CALL_WITH(s, EnsureShape, ATTRS({.ints = {dims, row.ints.count + (row.ints.count != UNKNOWN)}}), b->in[0]);
    return true;
}

DEFINE_OP(EnsureShape, .signature = "input: T=any; shape: shape -> output", .flags = OP_MOVES_DATA | OP_CHECKS,
          .shape = ensure_shape_shape, .gradient = identity_gradient, .batch = ensure_shape_batch);

static void reshape_gradient(Scope *s, const Backward *b) { give(s, b, 0, reshape_like(s, b->grad[0], b->in[0])); }

static bool reshape_shape(Call *c) {
    const Tensor *x = c->in[0];
    Ints sizes;
    if (!read_ints(c, 1, "shape", 0, 1, &sizes)) return false;
    int free_axis = UNKNOWN;
    int64_t product = 1;
    for (int i = 0; i < sizes.count; i++) {
        int64_t size = sizes.values[i];
        if (size == -1 && free_axis == UNKNOWN) {
            free_axis = i;
        } else if (size != UNKNOWN_VALUE && (size < 0 || __builtin_mul_overflow(product, size, &product))) {
            return fail(ERROR_INVALID_SHAPE, "%s is not a shape: sizes must be possible, with at most one -1",
                        INTS_TEXT(sizes.count, sizes.values));
        }
    }
    if (sizes.is_complete && has_known_shape(x)) {
        int64_t count = x->count;
        if (free_axis != UNKNOWN && product == 0 && count == 0) {
            // Any size would fit, so the sizes that are not zero decide it.
            count = product = 1;
            for (int i = 0; i < x->rank; i++) count *= max_i64(x->dims[i], 1);
            for (int i = 0; i < sizes.count; i++) {
                if (__builtin_mul_overflow(product, max_i64(sizes.values[i], 1), &product)) product = INT64_MAX;
            }
            count -= count % product;
        }
        if (free_axis == UNKNOWN ? product != count : product == 0 || count % product != 0) {
            return fail(ERROR_SHAPE_MISMATCH, "the %lld elements of shape %s do not fit shape %s", (long long)x->count,
                        SHAPE_TEXT(x), INTS_TEXT(sizes.count, sizes.values));
        }
        if (free_axis != UNKNOWN) sizes.values[free_axis] = count / product;
    }
    for (int i = 0; i < sizes.count; i++) sizes.values[i] = max_i64(sizes.values[i], UNKNOWN);
    return set_output_view(c, sizes.count, sizes.values, 0);
}

static bool reshape_batch(Scope *s, const Batch *b) {
    if (b->is_batched[1] || b->in[1]->rank != 1) return false;
    b->out[0] = reshape(s, b->in[0], prepend(s, b->size, b->in[1]));
    return true;
}

DEFINE_OP(Reshape, .signature = "tensor: T=any, shape: Tshape=index -> output", .flags = OP_MOVES_DATA,
          .shape = reshape_shape, .gradient = reshape_gradient, .batch = reshape_batch);

static bool expand_dims_shape(Call *c) {
    const Tensor *x = c->in[0];
    int64_t axis;
    if (!read_int(c, 1, "axis", &axis)) return false;
    if (x->rank == UNKNOWN) return set_output_view(c, UNKNOWN, NULL, 0);
    int position = UNKNOWN;
    if (axis != UNKNOWN_VALUE && !normalize_axis(axis, x->rank + 1, x, &position)) return false;
    int64_t dims[MAX_RANK + 1];
    for (int i = 0; i <= x->rank; i++) {
        dims[i] = position == UNKNOWN ? UNKNOWN : i == position ? 1 : x->dims[i - (i > position)];
    }
    return set_output_view(c, x->rank + 1, dims, 0);
}

static bool expand_dims_batch(Scope *s, const Batch *b) {
    Tensor *axis = shifted_axes(s, b, 1);
    if (axis) b->out[0] = CALL(s, ExpandDims, b->in[0], axis);
    return axis != NULL;
}

DEFINE_OP(ExpandDims, .signature = "input: T=any, axis: Tdim=index -> output", .flags = OP_MOVES_DATA,
          .shape = expand_dims_shape, .gradient = reshape_gradient, .batch = expand_dims_batch);

static bool squeeze_shape(Call *c) {
    const Tensor *x = c->in[0];
    const Attr axes = c->attrs[0];
    if (x->rank == UNKNOWN || (axes.ints.count == 0 && !has_known_shape(x)))
        return set_output_view(c, UNKNOWN, NULL, 0);
    uint64_t listed = 0;
    for (int i = 0; i < axes.ints.count; i++) {
        int axis;
        if (!normalize_axis(axes.ints.values[i], x->rank, x, &axis)) return false;
        if (x->dims[axis] != 1 && x->dims[axis] != UNKNOWN) {
            return fail(ERROR_INVALID_SHAPE, "axis %d of shape %s does not have size 1", axis, SHAPE_TEXT(x));
        }
        listed |= 1ULL << axis;
    }
    Shape shape;
    shape.rank = 0;
    for (int i = 0; i < x->rank; i++) {
        if (listed ? !(listed >> i & 1) : x->dims[i] != 1) shape.dims[shape.rank++] = x->dims[i];
    }
    return set_output_view(c, shape.rank, shape.dims, 0);
}

static bool squeeze_batch(Scope *s, const Batch *b) {
    const Tensor *x = b->in[0];
    const Attr listed = b->attrs[0];
    if (x->rank == UNKNOWN || listed.ints.count > MAX_RANK) return false;
    int64_t axes[MAX_RANK];
    int count = 0;
    for (; count < listed.ints.count; count++) axes[count] = past_batch(listed.ints.values[count]);
    for (int i = 1; listed.ints.count == 0 && i < x->rank; i++) {
        if (x->dims[i] == UNKNOWN) return false;
        if (x->dims[i] == 1) axes[count++] = i;
    }
    b->out[0] = count ? CALL_WITH(s, Squeeze, ATTRS({.ints = {axes, count}}), b->in[0]) : b->in[0];
    return true;
}

DEFINE_OP(Squeeze, .signature = "input: T=any; axis: ints=[] -> output", .flags = OP_MOVES_DATA, .shape = squeeze_shape,
          .gradient = reshape_gradient, .batch = squeeze_batch);
