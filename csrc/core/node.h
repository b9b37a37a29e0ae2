// The record of one use of an op. Tapes and graphs are both lists of these.
#pragma once

#include "core/op.h"

typedef struct Node {
    const OpDef *op;
    const Attr *attrs;
    Tensor *const *in;
    Tensor **out;
    int n_in, n_out;
} Node;

enum { NEEDS_EVERYTHING = 0xFFFF };

// A copy that owns its attributes and tensors. Differentiable tensors that are not in `needs` become stand-ins.
Node *node_copy(const Node *node, unsigned needs);
void node_free(Node *node);

// Whether gradients flow through tensors of this dtype.
static inline bool is_differentiable(DType dtype) {
    return dtype_in(dtype, INEXACT_TYPES | DTYPE_BIT(DT_RESOURCE) | DTYPE_BIT(DT_VARIANT));
}
