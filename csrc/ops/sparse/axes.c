// Ops that work out which axes of a sparse tensor go where. Their results are constants wherever the rank is known.
#include "ops/sparse/sparse.h"

// Bit i says that input 1 names axis i. Without that input all are named.
static bool named_axes(Call *c, const Ints *axes, int64_t rank, uint64_t *named) {
    *named = c->n_in == 1 ? ((uint64_t)1 << rank) - 1 : 0;
    for (int i = 0; c->n_in > 1 && i < axes->count; i++) {
        const int64_t axis = axes->values[i];
        if (axis < -rank || axis >= rank) {
            return fail(ERROR_INVALID_SHAPE, "axis %lld is out of range for rank %lld", (long long)axis,
                        (long long)rank);
        }
        *named |= (uint64_t)1 << (axis < 0 ? axis + rank : axis);
    }
    return true;
}

typedef struct AxesPlan {
    uint64_t named;
} AxesPlan;

static bool other_axes_shape(Call *c) {
    const int64_t rank = c->in[0]->count;
    Ints axes;
    axes.is_complete = true;
    if (c->n_in > 1 && !read_ints(c, 1, "axis", 0, 1, &axes)) return false;
    if (rank > MAX_RANK)
        return fail(ERROR_INVALID_SHAPE, "rank %lld is above the limit of %d", (long long)rank, MAX_RANK);
    int64_t others = c->n_in == 1 ? 0 : UNKNOWN;
    if (rank != UNKNOWN && axes.is_complete) {
        if (!named_axes(c, &axes, rank, &PLAN(c, AxesPlan)->named)) return false;
        others = rank - __builtin_popcountll(PLAN(c, AxesPlan)->named);
    }
    return set_vector(c, 0, DT_INT64, others) && set_vector(c, 1, DT_INT64, rank);
}

static bool other_axes_kernel(Call *c) {
    int64_t *others = c->out[0]->data, *places = c->out[1]->data, count = 0;
    for (int64_t axis = 0; axis < c->out[1]->count; axis++) {
        const bool is_named = PLAN(c, AxesPlan)->named >> axis & 1;
        if (!is_named) others[count++] = axis;
        places[axis] = is_named ? 0 : count;
    }
    return true;
}

// The axes that are not named, and for every axis its place among them counted from 1, or 0 if it is named.
DEFINE_OP(SparseOtherAxes, .signature = "dense_shape: int64, axes?: Tidx=index -> others, places",
          .flags = OP_INTERNAL | OP_SHAPE_ONLY, .shape = other_axes_shape, .kernel = other_axes_kernel);
