// Ops that read the slices of a tensor that indices pick.
#include "core/batch.h"
#include "core/gradient.h"
#include "ops/indexing/selecting.h"

static bool gather_kernel(Call *c) {
    const IndexingPlan *plan = PLAN(c, IndexingPlan);
    Tensor *out = c->out[0];
    if (gather_rows(&plan->selection, out->data, c->in[0]->data, c->in[1]->data, dtype_size(out->dtype)) ||
        plan->ignores_bad_indices) {
        return true;
    }
    return refuse_bad_index(plan, c->in[0], c->in[1]);
}

// The gradient of whole rows, one for each element of the indices.
static void give_gathered_rows(Scope *s, const Backward *b) {
    Tensor *params = b->in[0], *indices = b->in[1], *values = b->grad[0];
    if (indices->dtype == DT_INT16) indices = cast_to(s, indices, DT_INT32);
    if (b->in[1]->rank != 1 || b->op == OP(GatherNd)) {
        Tensor *one = int_scalar(s, 1), *row_shape;
        if (has_known_shape(params)) {
            row_shape = int_vector(s, params->rank - 1, params->dims + 1);
        } else {
            Tensor *row_axes = CALL(s, Range, one, rank_of(s, params), one);
            row_shape = CALL(s, Gather, shape_of(s, params), row_axes);
        }
        values = reshape(s, values, prepend(s, size_of(s, b->in[1]), row_shape));
        indices = reshape(s, indices, INT_VECTOR(s, -1));
    }
    give_rows(s, b, 0, values, indices);
}

static bool gather_shape(Call *c) {
    Shape part;
    return part_along_axis(c, c->in[0], c->in[1], 0, 0, &part) &&
           set_output(c, 0, c->in[0]->dtype, part.rank, part.dims);
}

// Indices are checked whatever `validate_indices` says.
DEFINE_OP(Gather, .signature = "params: Tparams=any, indices: Tindices=index; validate_indices: bool=true -> output",
          .flags = OP_MOVES_DATA, .shape = gather_shape, .plan = plan_table_and_indices, .kernel = gather_kernel,
          .gradient = give_gathered_rows);

static bool gather_v2_shape(Call *c) {
    int64_t axis;
    Shape part;
    if (c->in[2]->rank > 0) return require_rank(c->in[2], "axis", 0, 0);
    return read_int(c, 2, "axis", &axis) && part_along_axis(c, c->in[0], c->in[1], axis, c->attrs[0].i, &part) &&
           set_output(c, 0, c->in[0]->dtype, part.rank, part.dims);
}

static int64_t known_scalar(const Tensor *tensor) {
    Ints ints;
    return known_ints(tensor, &ints) && ints.count == 1 ? ints.values[0] : UNKNOWN_VALUE;
}

static void gather_v2_gradient(Scope *s, const Backward *b) {
    if (known_scalar(b->in[2]) == 0) {
        give_gathered_rows(s, b);
    } else {
        give_part(s, b, 0, OP(GatherAdd), b->attrs, INPUTS(b->in[1], b->in[2], b->grad[0]));
    }
}

// With one table for the whole batch, the batch is one more axis of picks, which then moves to the front.
static Tensor *gather_from_shared_table(Scope *s, const Batch *b, int axis) {
    Tensor *picked = CALL(s, GatherV2, b->in[0], b->in[1], b->in[2]);
    if (!picked || axis == 0) return picked;
    int64_t order[MAX_RANK];
    for (int i = 0; i < picked->rank; i++) order[i] = i == 0 ? axis : i - (i <= axis);
    return CALL(s, Transpose, picked, int_vector(s, picked->rank, order));
}

bool batch_along_axis(Scope *s, const Batch *b) {
    int64_t axis = b->is_batched[2] ? UNKNOWN_VALUE : known_scalar(b->in[2]), batch_dims = b->attrs[0].i;
    int rank = unbatched_rank(b, 0);
    if (axis == UNKNOWN_VALUE) return false;
    if (b->n_in == 3 && !b->is_batched[0] && batch_dims == 0 && rank != UNKNOWN && b->in[1]->rank != UNKNOWN) {
        b->out[0] = gather_from_shared_table(s, b, (int)(axis < 0 ? axis + rank : axis));
        return true;
    }
    Tensor *in[] = {batched_input(s, b, 0), b->in[1], int_scalar(s, past_batch(axis)), NULL};
    if (b->is_batched[1] || batch_dims != 0) {
        in[1] = batched_input(s, b, 1);
        batch_dims = past_batch(batch_dims);
    }
    if (b->n_in == 4) in[3] = batched_input(s, b, 3);
    b->out[0] = scope_call(s, b->op, ATTRS({.i = batch_dims}), in, b->n_in);
    return true;
}

DEFINE_OP(
    GatherV2,
    .signature = "params: Tparams=any, indices: Tindices=index|int16, axis: Taxis=index; batch_dims: int=0 -> output",
    .flags = OP_MOVES_DATA, .shape = gather_v2_shape, .plan = plan_table_and_indices, .kernel = gather_kernel,
    .gradient = gather_v2_gradient, .batch = batch_along_axis);

static bool gather_nd_shape(Call *c) {
    Shape part;
    return part_at_coordinates(c, c->in[0], c->in[1], c->attrs[0].text, c->attrs[1].i, &part) &&
           set_output(c, 0, c->in[0]->dtype, part.rank, part.dims);
}

static void gather_nd_gradient(Scope *s, const Backward *b) {
    if (b->in[1]->rank == 2 && dim_of(b->in[1], -1) == 1 && b->attrs[1].i == 0 && !policy_ignores(b->attrs[0].text)) {
        give_gathered_rows(s, b);
    } else {
        give_part(s, b, 0, OP(CombineNd), ATTRS(b->attrs[0], b->attrs[1], {.i = COMBINE_ADD}),
                  INPUTS(b->in[1], b->grad[0]));
    }
}

static bool gather_nd_batch(Scope *s, const Batch *b) {
    int64_t batch_dims = b->attrs[1].i;
    if (b->op == OP(GatherNd) && !b->is_batched[0] && batch_dims == 0) {
        b->out[0] = CALL_WITH(s, GatherNd, b->attrs, b->in[0], b->in[1]);
    } else {
        b->out[0] = scope_call(s, b->op, ATTRS(b->attrs[0], {.i = batch_dims + 1}),
                               INPUTS(batched_input(s, b, 0), batched_input(s, b, 1)));
    }
    return true;
}

DEFINE_OP(GatherNd,
          .signature =
              "params: Tparams=any, indices: Tindices=index|int16; bad_indices_policy: string=, "
              "batch_dims: int=0 -> output",
          .flags = OP_MOVES_DATA, .shape = gather_nd_shape, .plan = plan_table_and_indices, .kernel = gather_kernel,
          .gradient = gather_nd_gradient, .batch = gather_nd_batch);

static bool gather_last_kernel(Call *c) {
    return gather_kernel(c) && clear_superseded_rows(&PLAN(c, IndexingPlan)->selection, c->out[0]->data, c->in[1]->data,
                                                     dtype_size(c->out[0]->dtype));
}

static void gather_last_gradient(Scope *s, const Backward *b) {
    give(s, b, 0,
         CALL_WITH(s, CombineNd, ATTRS(b->attrs[0], b->attrs[1], {.i = COMBINE_UPDATE}), zeros_like(s, b->in[0]),
                   b->in[1], b->grad[0]));
}

// GatherNd, but of equal indices all except the last give zeros. It is the adjoint of replacing slices in order.
DEFINE_OP(GatherLastNd,
          .signature =
              "params: Tparams=number, indices: Tindices=index|int16; bad_indices_policy: string=, batch_dims: int=0 "
              "-> output",
          .flags = OP_INTERNAL, .shape = gather_nd_shape, .plan = plan_table_and_indices, .kernel = gather_last_kernel,
          .gradient = gather_last_gradient, .batch = gather_nd_batch);
