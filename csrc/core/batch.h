// What a batching rule is given. It does at once what the op would do for each row of a batch.
#pragma once

#include "core/formula.h"

// A rule may decline any call, say for an unknown rank or a batched axis, by returning false before it applies an op.
struct Batch {
    const OpDef *op;
    const Attr *attrs;
    Tensor *const *in;
    const bool *is_batched;  // For each input: whether it has the batch as an extra first axis. At least one has.
    int n_in, n_out;
    Tensor *size;  // The batch size, an int64 scalar.
    Tensor **out;  // For the rule to set. Each has the batch as its first axis.
};

// Input `index` with the batch axis, repeated along it if it had none.
Tensor *batched_input(Scope *s, const Batch *b, int index);

// The rank that input `index` has without the batch axis, or UNKNOWN.
static inline int unbatched_rank(const Batch *b, int index) {
    return b->in[index]->rank == UNKNOWN ? UNKNOWN : b->in[index]->rank - b->is_batched[index];
}

// Input `index`, ready to broadcast against rows of rank `rank`: if it is batched, axes of size 1 follow the first.
Tensor *aligned_input(Scope *s, const Batch *b, int index, int rank);

// An axis, counted past a batch axis in front.
static inline int64_t past_batch(int64_t axis) { return axis + (axis >= 0); }

// Input `index`, which lists axes, counted past the batch axis. NULL, with no error, if it is batched or not known.
Tensor *shifted_axes(Scope *s, const Batch *b, int index);

// The vector `[first] + rest`, as int64, for a scalar `first`. For shapes, multiples and the like.
Tensor *prepend(Scope *s, Tensor *first, Tensor *rest);

// The rule of ops that treat their inputs' leading axes as a batch already.
bool batch_over_leading_axes(Scope *s, const Batch *b);
