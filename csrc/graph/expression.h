// Eager elementwise ops whose results have not been computed yet. A tree of them runs one block at a time, so that
// only the results that somebody holds reach memory. Callers take turns (they hold the GIL), except during a run.
#pragma once

#include "core/node.h"
#include "kernels/elementwise/step.h"

typedef struct Expression {
    Object object;
    Step step;
    Tensor *out;                               // NULL once nobody but later expressions can read it.
    Tensor *in[MAX_OPERANDS];                  // Each operand is one of these,
    struct Expression *sources[MAX_OPERANDS];  // or the result of one of these.
    int n_terms, n_blocks;                     // The ops of the tree, and the temporary blocks that they need.
    bool has_user, is_computed;                // The user holds one more reference to `out`.
} Expression;

// Whether the op can be part of an expression if all its operands have this dtype. Such an op cannot fail.
bool suits_expressions(const OpDef *op, DType dtype);

// Whether a tree is small enough to become an operand.
bool expression_may_grow(const Expression *e);

// The elements of the node's output are left for later. `sources[i]` is NULL unless input i is the `out` of an
// expression, which must have as many elements.
Expression *expression_new(const Node *node, Expression *const *sources);

// Fills `out`, and any other results in the tree that a tape has kept.
void expression_compute(Expression *e, bool may_unlock);

// Releases the user's reference to the expression. That to `out` is released after this.
void expression_leave(Expression *e);
