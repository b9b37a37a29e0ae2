// Reading axes, and the ops with which gradients rearrange them even where tracing does not know them.
#include "ops/reductions/axes.h"

bool read_axes(Call *c, int index, int rank, Axes *axes) {
    if (index >= c->n_in) {
        *axes = (Axes){rank == UNKNOWN ? 0 : (1ULL << rank) - 1, rank, rank != UNKNOWN};
        return true;
    }
    Ints listed;
    if (!read_ints(c, index, "axis", 0, MAX_RANK, &listed)) return false;
    *axes = (Axes){0, listed.count, listed.is_complete && rank != UNKNOWN};
    if (rank == UNKNOWN) return true;
    for (int i = 0; i < listed.count; i++) {
        int axis;
        if (listed.values[i] == UNKNOWN_VALUE) continue;
        if (!normalize_axis(listed.values[i], rank, c->in[0], &axis)) return false;
        if (axes->bits >> axis & 1) {
            return fail(ERROR_INVALID_SHAPE, "axes %s name axis %d of shape %s twice",
                        INTS_TEXT(listed.count, listed.values), axis, SHAPE_TEXT(c->in[0]));
        }
        axes->bits |= 1ULL << axis;
    }
    return listed.count <= rank ||
           fail(ERROR_INVALID_SHAPE, "shape %s does not have %d axes", SHAPE_TEXT(c->in[0]), listed.count);
}

bool read_axis(Call *c, int index, int fallback, int *axis) {
    const Tensor *x = c->in[0];
    int64_t value = fallback;
    if (index < c->n_in) {
        if (c->in[index]->rank > 0)
            return fail(ERROR_INVALID_DTYPE, "axis must be one integer, but has shape %s", SHAPE_TEXT(c->in[index]));
        if (!read_int(c, index, "axis", &value)) return false;
    }
    *axis = UNKNOWN;
    if (x->rank == UNKNOWN) return true;
    return value == UNKNOWN_VALUE ? require_rank(x, "the input", 1, MAX_RANK) : normalize_axis(value, x->rank, x, axis);
}

bool set_reduced_output(Call *c, DType dtype, const Axes *axes, bool keep_dims, bool may_be_view) {
    const Tensor *x = c->in[0];
    int64_t dims[MAX_RANK];
    int rank = 0;
    if (x->rank == UNKNOWN || (!keep_dims && axes->count == UNKNOWN)) return set_output(c, 0, dtype, UNKNOWN, NULL);
    if (!axes->is_complete) {
        for (; rank < (keep_dims ? x->rank : x->rank - axes->count); rank++) {
            dims[rank] = keep_dims && (x->dims[rank] == 1 || axes->bits >> rank & 1) ? 1 : UNKNOWN;
        }
        return set_output(c, 0, dtype, rank, dims);
    }
    for (int i = 0; i < x->rank; i++) {
        if (axes->bits >> i & 1) {
            may_be_view &= x->dims[i] == 1;
            if (keep_dims) dims[rank++] = 1;
        } else {
            dims[rank++] = x->dims[i];
        }
    }
    return may_be_view ? set_output_view(c, rank, dims, 0) : set_output(c, 0, dtype, rank, dims);
}

bool batch_along_axes(Scope *s, const Batch *b) {
    Tensor *in[MAX_ARGUMENTS];
    int last = b->n_in - 1;
    if (last == 0 || !(in[last] = shifted_axes(s, b, last))) return false;
    for (int i = 0; i < last; i++) in[i] = batched_input(s, b, i);
    scope_apply(s, b->op, b->attrs, in, b->n_in, b->out, b->n_out);
    return true;
}

bool batch_reduction(Scope *s, const Batch *b) {
    if (b->n_in > 1) return batch_along_axes(s, b);
    int rank = unbatched_rank(b, 0);
    if (rank == UNKNOWN) return false;
    int64_t axes[MAX_RANK];
    for (int i = 0; i < rank; i++) axes[i] = i + 1;
    scope_apply(s, b->op, b->attrs, INPUTS(b->in[0], int_vector(s, rank, axes)), b->out, b->n_out);
    return true;
}

static bool restore_axes_shape(Call *c) {
    const Tensor *x = c->in[0];
    int64_t added = c->in[1]->count, dims[MAX_RANK];
    if (x->rank == UNKNOWN || added == UNKNOWN) return set_output_view(c, UNKNOWN, NULL, 0);
    if (added > MAX_RANK - x->rank) {
        return fail(ERROR_INVALID_SHAPE, "shape %s has no room for %lld more axes", SHAPE_TEXT(x), (long long)added);
    }
    int rank = x->rank + (int)added;
    Axes axes;
    if (!read_axes(c, 1, rank, &axes)) return false;
    for (int i = 0, kept = 0; i < rank; i++)
        dims[i] = axes.bits >> i & 1 ? 1 : axes.is_complete ? x->dims[kept++] : UNKNOWN;
    return set_output_view(c, rank, dims, 0);
}

static void restore_axes_gradient(Scope *s, const Backward *b) { give(s, b, 0, reshape_like(s, b->grad[0], b->in[0])); }

// Puts back, with size 1, the axes that a reduction removed.
DEFINE_OP(RestoreAxes, .signature = "input: T=any, axis: Tidx=index -> output", .flags = OP_INTERNAL | OP_MOVES_DATA,
          .shape = restore_axes_shape, .gradient = restore_axes_gradient, .batch = batch_along_axes);

static bool axes_last_shape(Call *c) {
    int64_t rank = c->in[0]->rank;
    return read_axes(c, 1, (int)rank, PLAN(c, Axes)) && set_output(c, 0, DT_INT64, 1, &rank) &&
           set_output(c, 1, DT_INT64, 1, &rank) && set_output(c, 2, DT_INT64, 1, &(int64_t){2});
}

static bool axes_last_kernel(Call *c) {
    const Tensor *x = c->in[0];
    int64_t *permutation = c->out[0]->data, *inverse = c->out[1]->data, *matrix_shape = c->out[2]->data;
    for (int is_listed = 0, next = 0; is_listed < 2; is_listed++) {
        matrix_shape[is_listed] = 1;
        for (int axis = 0; axis < x->rank; axis++) {
            if ((int)(PLAN(c, Axes)->bits >> axis & 1) != is_listed) continue;
            matrix_shape[is_listed] *= x->dims[axis];
            inverse[axis] = next;
            permutation[next++] = axis;
        }
    }
    return true;
}

// The permutation that moves some axes to the end, its inverse, and the matrix shape with those axes as the rows.
DEFINE_OP(AxesLast, .signature = "input: T=any, axis?: Tidx=index -> permutation, inverse, matrix_shape",
          .flags = OP_INTERNAL | OP_SHAPE_ONLY, .shape = axes_last_shape, .kernel = axes_last_kernel);
