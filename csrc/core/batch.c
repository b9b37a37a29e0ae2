#include "core/batch.h"

#include "core/shape_rule.h"

Tensor *prepend(Scope *s, Tensor *first, Tensor *rest) {
    Tensor *head = expand_dims(s, cast_to(s, first, DT_INT64), 0);
    return CALL(s, ConcatV2, head, cast_to(s, rest, DT_INT64), int_scalar(s, 0));
}

Tensor *batched_input(Scope *s, const Batch *b, int index) {
    Tensor *x = b->in[index];
    return b->is_batched[index] ? x : CALL(s, BroadcastTo, x, prepend(s, b->size, shape_of(s, x)));
}

Tensor *aligned_input(Scope *s, const Batch *b, int index, int rank) {
    Tensor *x = b->in[index];
    for (int i = unbatched_rank(b, index); b->is_batched[index] && i < rank; i++) x = expand_dims(s, x, 1);
    return x;
}

Tensor *shifted_axes(Scope *s, const Batch *b, int index) {
    const Tensor *listed = b->in[index];
    Ints axes;
    if (b->is_batched[index] || listed->rank > 1 || !known_ints(listed, &axes) || !axes.is_complete) return NULL;
    for (int i = 0; i < axes.count; i++) axes.values[i] += axes.values[i] >= 0;
    return listed->rank == 0 && axes.count == 1 ? int_scalar(s, axes.values[0])
                                                : int_vector(s, axes.count, axes.values);
}

bool batch_over_leading_axes(Scope *s, const Batch *b) {
    if (b->n_in > MAX_ARGUMENTS) return false;
    Tensor *in[MAX_ARGUMENTS];
    for (int i = 0; i < b->n_in; i++) in[i] = batched_input(s, b, i);
    scope_apply(s, b->op, b->attrs, in, b->n_in, b->out, b->n_out);
    return true;
}
