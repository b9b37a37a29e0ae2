#include "core/formula.h"

#include "core/shape_rule.h"
#include "kernels/cast.h"

static Tensor *new_constant(Scope *s, DType dtype, int rank, int64_t count) {
    return s->has_failed ? NULL : scope_own(s, tensor_new(dtype, rank, &count));
}

Tensor *scalar_of(Scope *s, DType dtype, double value) {
    Tensor *scalar = new_constant(s, dtype, 0, 1);
    if (scalar) cast_elements(dtype, scalar->data, DT_FLOAT64, &value, 1);
    return scalar;
}

Tensor *scalar_like(Scope *s, double value, const Tensor *like) {
    return like ? scalar_of(s, like->dtype, value) : NULL;
}

Tensor *int_scalar(Scope *s, int64_t value) {
    Tensor *scalar = new_constant(s, DT_INT64, 0, 1);
    if (scalar) *(int64_t *)scalar->data = value;
    return scalar;
}

Tensor *int_vector(Scope *s, int count, const int64_t *values) {
    Tensor *vector = new_constant(s, DT_INT64, 1, count);
    for (int i = 0; vector && i < count; i++) ((int64_t *)vector->data)[i] = values[i];
    return vector;
}

Tensor *shape_of(Scope *s, Tensor *x) {
    if (x && has_known_shape(x)) return int_vector(s, x->rank, x->dims);
    return CALL_WITH(s, Shape, ATTRS({.i = DT_INT64}), x);
}

Tensor *axis_size(Scope *s, Tensor *x, int axis) {
    if (x && dim_of(x, axis) != UNKNOWN) return int_scalar(s, dim_of(x, axis));
    return CALL(s, Gather, shape_of(s, x), axis < 0 ? add(s, rank_of(s, x), int_scalar(s, axis)) : int_scalar(s, axis));
}

Tensor *size_of(Scope *s, Tensor *x) {
    if (x && has_known_shape(x)) return int_scalar(s, x->count);
    return CALL_WITH(s, Size, ATTRS({.i = DT_INT64}), x);
}

Tensor *rank_of(Scope *s, Tensor *x) {
    if (x && x->rank != UNKNOWN) return int_scalar(s, x->rank);
    return cast_to(s, CALL(s, Rank, x), DT_INT64);
}

Tensor *cast_to(Scope *s, Tensor *x, DType dtype) {
    return !x || x->dtype == dtype ? x : CALL_WITH(s, Cast, ATTRS({.i = dtype}), x);
}

Tensor *conj_of(Scope *s, Tensor *x) { return x && dtype_in(x->dtype, COMPLEX_TYPES) ? CALL(s, Conj, x) : x; }

Tensor *zeros_like(Scope *s, Tensor *like) { return CALL(s, ZerosLike, like); }
Tensor *ones_like(Scope *s, Tensor *like) { return CALL(s, OnesLike, like); }

static Tensor *take_shape(Scope *s, const OpDef *op, Tensor *x, Tensor *like) {
    if (x && like && same_shape(x, like)) return x;
    Tensor *shape = shape_of(s, like);
    return scope_call(s, op, NULL, INPUTS(x, shape));
}

Tensor *reshape_like(Scope *s, Tensor *x, Tensor *like) { return take_shape(s, OP(Reshape), x, like); }
Tensor *broadcast_like(Scope *s, Tensor *x, Tensor *like) { return take_shape(s, OP(BroadcastTo), x, like); }
Tensor *sum_like(Scope *s, Tensor *x, Tensor *like) { return take_shape(s, OP(SumToShape), x, like); }

Tensor *fitted(Scope *s, Tensor *x, const Tensor *like) {
    return !x || is_known_to_fit(x, like) ? x : CALL_WITH(s, EnsureShape, ATTRS({.ints = {like->dims, like->rank}}), x);
}
