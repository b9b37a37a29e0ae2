#include "ops/linalg/factorizations.h"

bool read_squares(const Tensor *x, Shape *batch, int64_t *side) {
    if (!require_matrices(x, "the matrix")) return false;
    copy_batch_shape(batch, x);
    *side = dim_of(x, -1);
    return merge_dim(side, dim_of(x, -2)) ||
           fail(ERROR_INVALID_SHAPE, "the matrix must be square, but has shape %s", SHAPE_TEXT(x));
}

bool squares_shape(Call *c) {
    Shape batch;
    int64_t side;
    return read_squares(c->in[0], &batch, &side) && set_matrices(c, 0, c->in[0]->dtype, &batch, side, side);
}

bool set_vectors(Call *c, int index, DType dtype, Shape *batch, int64_t length) {
    if (batch->rank == UNKNOWN) return set_output(c, index, dtype, UNKNOWN, NULL);
    batch->dims[batch->rank] = length;
    return set_output(c, index, dtype, batch->rank + 1, batch->dims);
}

Tensor *lower_half(Scope *s, Tensor *x) {
    return sub(s, band(s, x, -1, 0), mul(s, band(s, x, 0, 0), scalar_like(s, 0.5, x)));
}

Tensor *reciprocal_or_zero(Scope *s, Tensor *x, DType dtype) {
    Tensor *is_zero = cast_to(s, CALL(s, Equal, x, scalar_of(s, dtype, 0)), dtype);
    return divide(s, sub(s, scalar_of(s, dtype, 1), is_zero), add(s, x, is_zero));
}

void split_in_two(Scope *s, Tensor *x, Tensor *sizes, int axis, Tensor *parts[2]) {
    scope_apply(s, OP(SplitV), ATTRS({.i = 2}), INPUTS(x, sizes, scalar_of(s, DT_INT32, axis)), parts, 2);
}
