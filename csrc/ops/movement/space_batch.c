// Ops that move the positions within spatial blocks to the batch axis and back. Each is the other's gradient.
#include "kernels/space_batch.h"

#include "ops/movement/movement.h"

static bool moves_to_batch(const OpDef *op) { return op == OP(SpaceToBatchND); }

// The output's size on a spatial axis, or a negative number if there is none.
static int64_t spatial_size(bool to_batch, int64_t size, int64_t block, int64_t before, int64_t after) {
    int64_t margin, padded;
    if (__builtin_add_overflow(before, after, &margin)) return -1;
    if (!to_batch) return __builtin_mul_overflow(size, block, &padded) ? -1 : padded - margin;
    return __builtin_add_overflow(size, margin, &padded) || padded % block != 0 ? -1 : padded / block;
}

static bool space_batch_shape(Call *c) {
    const Tensor *x = c->in[0];
    const bool to_batch = moves_to_batch(c->op);
    const char *margins_name = to_batch ? "paddings" : "crops";
    Ints block, margins;
    if (!read_ints(c, 1, "block_shape", 1, 1, &block) || !read_margins(c, 2, margins_name, block.count, &margins)) {
        return false;
    }
    if (x->rank == UNKNOWN || block.count == UNKNOWN) return set_output_of_rank(c, x, x->rank);
    if (!require_rank(x, "input", block.count + 1, MAX_RANK)) return false;
    Shape shape;
    shape_copy(&shape, x);
    SpaceBlocks *plan = PLAN(c, SpaceBlocks);
    int64_t positions = 1;
    for (int i = 0; i < block.count; i++) {
        const int64_t length = block.values[i], size = x->dims[i + 1];
        const int64_t before = margins.values[2 * i], after = margins.values[2 * i + 1];
        if (length != UNKNOWN_VALUE && (length < 1 || __builtin_mul_overflow(positions, length, &positions))) {
            return fail(ERROR_INVALID_SHAPE, "%s is not a possible block shape", INTS_TEXT(block.count, block.values));
        }
        shape.dims[i + 1] = UNKNOWN;
        if (size == UNKNOWN || length == UNKNOWN_VALUE || before == UNKNOWN_VALUE || after == UNKNOWN_VALUE) continue;
        const int64_t result = shape.dims[i + 1] = spatial_size(to_batch, size, length, before, after);
        if (result < 0) {
            return fail(ERROR_SHAPE_MISMATCH, "blocks of %lld and %s of %lld and %lld do not fit axis %d of shape %s",
                        (long long)length, margins_name, (long long)before, (long long)after, i + 1, SHAPE_TEXT(x));
        }
        plan->axes[i] = (BlockedAxis){to_batch ? size : result, before, length, to_batch ? result : size};
    }
    const int64_t batch = x->dims[0];
    if (batch == UNKNOWN || !block.is_complete) {
        shape.dims[0] = UNKNOWN;
    } else if (to_batch ? __builtin_mul_overflow(batch, positions, &shape.dims[0]) : batch % positions != 0) {
        return fail(ERROR_SHAPE_MISMATCH, "blocks of shape %s do not fit the batch of shape %s",
                    INTS_TEXT(block.count, block.values), SHAPE_TEXT(x));
    } else if (!to_batch) {
        shape.dims[0] = batch / positions;
    }
    plan->rank = block.count;
    plan->batch = to_batch ? batch : shape.dims[0];
    plan->depth = dims_product(x->dims, block.count + 1, x->rank);
    return set_output(c, 0, x->dtype, shape.rank, shape.dims);
}

static bool space_batch_kernel(Call *c) {
    move_space_blocks(c->out[0]->data, c->in[0]->data, PLAN(c, SpaceBlocks), dtype_size(c->in[0]->dtype),
                      moves_to_batch(c->op));
    return true;
}

static void space_batch_gradient(Scope *s, const Backward *b) {
    const OpDef *undo = moves_to_batch(b->op) ? OP(BatchToSpaceND) : OP(SpaceToBatchND);
    give(s, b, 0, scope_call(s, undo, NULL, INPUTS(b->grad[0], b->in[1], b->in[2])));
}

// Trailing axes are carried along, so the rows of the batch go there.
static bool space_batch_batch(Scope *s, const Batch *b) {
    const int rank = b->in[0]->rank;
    if (!only_input_is_batched(b, 0) || rank == UNKNOWN) return false;
    int64_t rotated[MAX_RANK];
    for (int i = 0; i < rank; i++) rotated[i] = (i + 1) % rank;
    Tensor *perm = int_vector(s, rank, rotated);
    Tensor *moved = scope_call(s, b->op, NULL, INPUTS(CALL(s, Transpose, b->in[0], perm), b->in[1], b->in[2]));
    b->out[0] = CALL(s, InverseTranspose, moved, perm);
    return true;
}

DEFINE_OP(SpaceToBatchND,
          .signature = "input: T=any, block_shape: Tblock_shape=index, paddings: Tpaddings=index -> output",
          .flags = OP_MOVES_DATA, .shape = space_batch_shape, .kernel = space_batch_kernel,
          .gradient = space_batch_gradient, .batch = space_batch_batch);

DEFINE_OP(BatchToSpaceND, .signature = "input: T=any, block_shape: Tblock_shape=index, crops: Tcrops=index -> output",
          .flags = OP_MOVES_DATA, .shape = space_batch_shape, .kernel = space_batch_kernel,
          .gradient = space_batch_gradient, .batch = space_batch_batch);
