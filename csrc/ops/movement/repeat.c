// Ops that repeat elements.
#include "ops/movement/movement.h"

static bool tile_shape(Call *c) {
    Shape x;
    shape_copy(&x, c->in[0]);
    Ints multiples;
    if (!read_axis_values(c, 1, "multiples", &x, &multiples)) return false;
    int64_t strides[MAX_RANK], dims[MAX_RANK];
    contiguous_strides(x.rank, x.dims, strides);
    View *view = start_view(c, 0);
    for (int i = 0; i < x.rank; i++) {
        const int64_t multiple = multiples.values[i];
        if (multiple == UNKNOWN_VALUE || (x.dims[i] == UNKNOWN && multiple >= 0)) {
            dims[i] = multiple == 0 || x.dims[i] == 0 ? 0 : UNKNOWN;
        } else if (multiple < 0 || __builtin_mul_overflow(x.dims[i], multiple, &dims[i])) {
            return fail(ERROR_INVALID_SHAPE, "shape %s cannot be repeated %s times", SHAPE_TEXT(&x),
                        INTS_TEXT(multiples.count, multiples.values));
        }
        layout_append(&view->layout, multiple, 0);
        layout_append(&view->layout, x.dims[i], strides[i]);
    }
    return set_output_from_view(c, x.rank, dims, multiples.is_complete);
}

// Removes the sizes of 1 from a shape that only a run knows, and renumbers those of `axes` that remain.
static void drop_unit_axes(Scope *s, Tensor **shape, Tensor **axes) {
    Tensor *is_kept = CALL(s, NotEqual, *shape, int_scalar(s, 1));
    Tensor *places = CALL_WITH(s, Cumsum, ATTRS({.i = true}), cast_to(s, is_kept, DT_INT64), int_scalar(s, 0));
    *axes = CALL(s, BooleanMask, CALL(s, Gather, places, *axes), CALL(s, Gather, is_kept, *axes));
    *shape = CALL(s, BooleanMask, *shape, is_kept);
}

// Splits each axis of the gradient into the repeats and the input's axis, and sums over the repeats.
static void tile_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *split_shape, *repeat_axes;
    Ints multiples;
    if (b->grad[0]->count == 0) {
        give(s, b, 0, zeros_like(s, x));
        return;
    }
    if (has_known_shape(x) && known_ints(b->in[1], &multiples) && multiples.is_complete) {
        // Leaving out the axes of size 1 keeps the rank within bounds.
        int64_t dims[2 * MAX_RANK], axes[MAX_RANK];
        int rank = 0, count = 0;
        for (int i = 0; i < x->rank; i++) {
            if (multiples.values[i] != 1) {
                axes[count++] = rank;
                dims[rank++] = multiples.values[i];
            }
            if (x->dims[i] != 1) dims[rank++] = x->dims[i];
        }
        split_shape = int_vector(s, rank, dims);
        repeat_axes = int_vector(s, count, axes);
    } else {
        Tensor *pairs = CALL_WITH(s, Pack, ATTRS({.i = 1}), cast_to(s, b->in[1], DT_INT64), shape_of(s, x));
        split_shape = reshape(s, pairs, INT_VECTOR(s, -1));
        repeat_axes = CALL(s, Range, int_scalar(s, 0), size_of(s, split_shape), int_scalar(s, 2));
        if (x->rank == UNKNOWN || x->rank > MAX_RANK / 2) drop_unit_axes(s, &split_shape, &repeat_axes);
    }
    give(s, b, 0, reshape_like(s, sum_over(s, reshape(s, b->grad[0], split_shape), repeat_axes, false), x));
}

static bool tile_batch(Scope *s, const Batch *b) {
    if (!only_input_is_batched(b, 0)) return false;
    b->out[0] = CALL(s, Tile, b->in[0], prepend_int(s, 1, b->in[1]));
    return true;
}

DEFINE_OP(Tile, .signature = "input: T=any, multiples: Tmultiples=index -> output", .flags = OP_MOVES_DATA,
          .shape = tile_shape, .kernel = read_view, .gradient = tile_gradient, .batch = tile_batch);

static bool broadcast_to_shape(Call *c) {
    const Tensor *x = c->in[0];
    Shape shape;
    if (!require_rank(c->in[1], "shape", 1, 1) || !read_shape(c, 1, &shape)) return false;
    if (x->rank == UNKNOWN || shape.rank == UNKNOWN) return set_output(c, 0, x->dtype, shape.rank, shape.dims);
    bool fits = x->rank <= shape.rank;
    for (int i = 1; fits && i <= x->rank; i++) {
        fits = x->dims[x->rank - i] == 1 || merge_dim(&shape.dims[shape.rank - i], x->dims[x->rank - i]);
    }
    if (!fits) {
        return fail(ERROR_SHAPE_MISMATCH, "shape %s cannot be broadcast to %s", SHAPE_TEXT(x), SHAPE_TEXT(&shape));
    }
    layout_broadcast(&start_view(c, 0)->layout, x->rank, x->dims, shape.rank, shape.dims);
    return set_output_from_view(c, shape.rank, shape.dims, true);
}

static void broadcast_to_gradient(Scope *s, const Backward *b) { give(s, b, 0, sum_like(s, b->grad[0], b->in[0])); }

static bool broadcast_to_batch(Scope *s, const Batch *b) {
    const int64_t rank = b->in[1]->count;
    if (!only_input_is_batched(b, 0) || rank == UNKNOWN || rank >= MAX_RANK || b->in[0]->rank == UNKNOWN) return false;
    b->out[0] = CALL(s, BroadcastTo, aligned_input(s, b, 0, (int)rank), prepend(s, b->size, b->in[1]));
    return true;
}

DEFINE_OP(BroadcastTo, .signature = "input: T=any, shape: Tidx=index -> output", .flags = OP_MOVES_DATA,
          .shape = broadcast_to_shape, .kernel = read_view, .gradient = broadcast_to_gradient,
          .batch = broadcast_to_batch);
