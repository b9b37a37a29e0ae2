// Ops that choose classes or an order at random.
#include "kernels/choice.h"

#include <string.h>

#include "core/schema.h"
#include "core/shape_rule.h"
#include "kernels/reduce/workspace.h"
#include "kernels/selection.h"
#include "ops/random/generator.h"

static bool categorical_shape(Call *c) {
    const Tensor *logits = c->in[0];
    int64_t samples;
    if (!require_rank(logits, "logits", 2, 2) || !require_rank(c->in[1], "num_samples", 0, 0) ||
        !read_size(c, 1, "num_samples", &samples) || !check_seeds(c)) {
        return false;
    }
    if (dim_of(logits, 1) == 0)
        return fail(ERROR_INVALID_SHAPE, "logits of shape %s have no class", SHAPE_TEXT(logits));
    return set_output(c, 0, (DType)c->attrs[0].i, 2, (int64_t[]){dim_of(logits, 0), samples});
}

static bool categorical_kernel(Call *c) {
    const Tensor *logits = c->in[0], *out = c->out[0];
    if (out->count == 0) return true;
    ClassDraw draw = {{0},       logits->dtype, out->dtype,      logits->data,
                      out->data, out->dims[0],  logits->dims[1], out->dims[1]};
    // TensorFlow's streams move on by this much.
    const int64_t reserved = draw.rows * ceil_div(draw.samples, 4) * 8;
    return take_generator(c, logits->dtype, blocks_for(reserved), &draw.philox) && draw_classes(&draw);
}

#define DEFINE_CATEGORICAL(Name, op_flags, inputs, attributes, seeds, stream)                                          \
    DEFINE_OP(Name,                                                                                                    \
              .signature = "logits: T=float, num_samples: int32" inputs "; output_dtype: type(index)=int64" attributes \
                           " -> output",                                                                               \
              .flags = (op_flags) | OP_COSTLY, .shape = categorical_shape, .kernel = categorical_kernel,               \
              .family = SAMPLER(DISTRIBUTION_CATEGORICAL, seeds, stream, NONE))

DEFINE_CATEGORICAL(Multinomial, OP_STATEFUL, "", ", " SEEDS, 1, NONE);
DEFINE_CATEGORICAL(MultinomialFromStream, OP_STATEFUL | OP_INTERNAL, "", ", " STREAM, 1, 3);
DEFINE_CATEGORICAL(StatelessMultinomial, 0, ", seed: Tseed=index", "", NONE, NONE);

static bool shuffle_shape(Call *c) {
    if (c->in[0]->rank > 0 && c->in[0]->dims[0] > UINT32_MAX && c->in[0]->count > 0) {
        return fail(ERROR_UNIMPLEMENTED, "a value of shape %s has too many rows to shuffle", SHAPE_TEXT(c->in[0]));
    }
    return check_seeds(c) && shape_like_input(c);
}

// Rows of one word are swapped themselves. For others, their indices are.
static bool shuffle_kernel(Call *c) {
    const Tensor *in = c->in[0], *out = c->out[0];
    if (in->count == 0) return true;
    const int64_t rows = in->rank ? in->dims[0] : 1;
    const size_t row_bytes = tensor_bytes(in) / (size_t)rows;
    Philox philox;
    if (!take_generator(c, in->dtype, (uint64_t)ceil_div(rows - 1, 4), &philox)) return false;
    if (row_bytes == 4 || row_bytes == 8) {
        memcpy(out->data, in->data, tensor_bytes(in));
        shuffle_items(&philox, out->data, rows, row_bytes);
        return true;
    }
    Workspace space;
    int64_t *order = workspace_take(&space, (size_t)rows * sizeof *order);
    if (!order) return false;
    for (int64_t i = 0; i < rows; i++) order[i] = i;
    shuffle_items(&philox, order, rows, sizeof *order);
    const Selection selection = {1, 1, rows, rows, in->count / rows, sizeof *order, .depth = 1, .limits = {rows}};
    gather_rows(&selection, out->data, in->data, order, dtype_size(in->dtype));
    workspace_release(&space);
    return true;
}

#define DEFINE_SHUFFLE(Name, op_flags, rest, seeds, stream)                                                         \
    DEFINE_OP(Name, .signature = "value: T=any" rest " -> output", .flags = (op_flags) | OP_MOVES_DATA | OP_COSTLY, \
              .shape = shuffle_shape, .kernel = shuffle_kernel,                                                     \
              .family = SAMPLER(DISTRIBUTION_PERMUTATION, seeds, stream, NONE))

DEFINE_SHUFFLE(RandomShuffle, OP_STATEFUL, "; " SEEDS, 0, NONE);
DEFINE_SHUFFLE(RandomShuffleFromStream, OP_STATEFUL | OP_INTERNAL, "; " STREAM, 0, 2);
DEFINE_SHUFFLE(ShuffleBySeed, OP_INTERNAL, ", seed: Tseed=index", NONE, NONE);
