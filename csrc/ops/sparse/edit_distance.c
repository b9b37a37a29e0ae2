// Distances between the sequences that lie along sparse tensors' last axes.
#include "kernels/reduce/runs.h"
#include "kernels/reduce/workspace.h"
#include "kernels/sparse/edit_distance.h"
#include "ops/sparse/sparse.h"

static bool distances_shape(Call *c) {
    for (int i = 0; i < 4; i += 2) {
        const Tensor *tokens = c->in[i], *ids = c->in[i + 1];
        if (!require_rank(tokens, "tokens", 1, 1)) return false;
        if (!may_have_shape(ids, 1, &tokens->count)) {
            return fail(ERROR_SHAPE_MISMATCH, "tokens of shape %s have ids of shape %s", SHAPE_TEXT(tokens),
                        SHAPE_TEXT(ids));
        }
    }
    Shape shape;
    return read_shape(c, 4, &shape) && set_output(c, 0, DT_FLOAT32, shape.rank, shape.dims);
}

static bool distances_kernel(Call *c) {
    const int64_t count = c->out[0]->count;
    Workspace space;
    int64_t *splits = workspace_take(&space, 2 * (count + 1) * sizeof *splits);
    if (!splits) return false;
    const Sequences hypotheses = {c->in[0]->data, splits}, truths = {c->in[2]->data, splits + count + 1};
    const bool is_done =
        ((splits_of_sorted_ids(splits, count, c->in[1]->data, 8, c->in[1]->count) &&
          splits_of_sorted_ids(splits + count + 1, count, c->in[3]->data, 8, c->in[3]->count)) ||
         fail(ERROR_INVALID_ARGUMENT, "sequence ids must ascend within [0, %lld)", (long long)count)) &&
        edit_distances(c->out[0]->data, count, hypotheses, truths, c->attrs[0].i);
    workspace_release(&space);
    return is_done;
}

// Each token has the id of the element of the output that it counts towards.
DEFINE_OP(EditDistances,
          .signature =
              "hypothesis: int32, hypothesis_ids: int64, truth: int32, truth_ids: int64, shape: int64; normalize: "
              "bool=true -> output",
          .flags = OP_INTERNAL | OP_COSTLY, .shape = distances_shape, .kernel = distances_kernel);
