// The vocabulary of gradient and batching rules. Everything here works on unknown shapes and on tensors of which a
// tape kept only the shape, and costs nothing where there is nothing to do.
#pragma once

#include "core/scope.h"

// Constants. Integer ones are int64.
Tensor *scalar_of(Scope *s, DType dtype, double value);
Tensor *scalar_like(Scope *s, double value, const Tensor *like);
Tensor *int_scalar(Scope *s, int64_t value);
Tensor *int_vector(Scope *s, int count, const int64_t *values);
#define INT_VECTOR(s, ...) \
    int_vector(s, (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (int64_t[]){__VA_ARGS__})

// The shape, the size of an axis (from the end if negative), the element count and the rank as int64 tensors, which are
// constants where they are known.
Tensor *shape_of(Scope *s, Tensor *x);
Tensor *axis_size(Scope *s, Tensor *x, int axis);
Tensor *size_of(Scope *s, Tensor *x);
Tensor *rank_of(Scope *s, Tensor *x);

Tensor *cast_to(Scope *s, Tensor *x, DType dtype);
Tensor *conj_of(Scope *s, Tensor *x);
Tensor *zeros_like(Scope *s, Tensor *like);
Tensor *ones_like(Scope *s, Tensor *like);
Tensor *reshape_like(Scope *s, Tensor *x, Tensor *like);
Tensor *broadcast_like(Scope *s, Tensor *x, Tensor *like);

// `x`, checked to fit the static shape of `like`.
Tensor *fitted(Scope *s, Tensor *x, const Tensor *like);

// Undoes a broadcast: sums `x` down to the shape of `like`.
Tensor *sum_like(Scope *s, Tensor *x, Tensor *like);

static inline Tensor *add(Scope *s, Tensor *x, Tensor *y) { return CALL(s, AddV2, x, y); }
static inline Tensor *sub(Scope *s, Tensor *x, Tensor *y) { return CALL(s, Sub, x, y); }
static inline Tensor *mul(Scope *s, Tensor *x, Tensor *y) { return CALL(s, Mul, x, y); }
static inline Tensor *divide(Scope *s, Tensor *x, Tensor *y) { return CALL(s, RealDiv, x, y); }
static inline Tensor *neg(Scope *s, Tensor *x) { return CALL(s, Neg, x); }
static inline Tensor *reshape(Scope *s, Tensor *x, Tensor *shape) { return CALL(s, Reshape, x, shape); }

static inline Tensor *where(Scope *s, Tensor *condition, Tensor *yes, Tensor *no) {
    return CALL(s, SelectV2, condition, yes, no);
}

static inline Tensor *expand_dims(Scope *s, Tensor *x, int64_t axis) {
    return CALL(s, ExpandDims, x, int_scalar(s, axis));
}

static inline Tensor *sum_over(Scope *s, Tensor *x, Tensor *axes, bool keep_dims) {
    return CALL_WITH(s, Sum, ATTRS({.i = keep_dims}), x, axes);
}
