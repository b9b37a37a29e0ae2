// What a gradient rule is given, and how it hands back its results.
#pragma once

#include "core/formula.h"

// A sum of gradients: a dense tensor, rows that have not been added to one yet, or nothing (all zeros).
typedef struct Gradient {
    Tensor *dense;
    Tensor *like;  // With rows: it has the dtype and shape of the whole.
    struct Rows {
        Tensor *values, *indices;
    } *rows;
    size_t n_rows, row_capacity;
} Gradient;

void gradient_clear(Gradient *total);
void gradient_add(Scope *s, Gradient *total, Tensor *gradient);

// The sum as one tensor, which the total still owns, or NULL if it is empty.
Tensor *gradient_dense(Scope *s, Gradient *total);

struct Backward {
    const OpDef *op;
    const Attr *attrs;
    Tensor *const *in;    // Values only as far as `needs` asked for them; dtypes and shapes always.
    Tensor *const *out;   // Likewise.
    Tensor *const *grad;  // For each output. With several outputs, those that nothing depends on are NULL.
    int n_in, n_out;
    Gradient *const *totals;  // For each input: where its gradient is summed, or NULL if nobody wants it.
};

static inline bool wants(const Backward *b, int input) { return b->totals[input] != NULL; }

// `b->grad[output]`, or zeros in place of NULL.
Tensor *grad_or_zeros(Scope *s, const Backward *b, int output);

// Adds `gradient`, which has the input's shape and dtype, to the total of an input that is wanted.
void give(Scope *s, const Backward *b, int input, Tensor *gradient);

// Adds a gradient that is zero but for some rows: `values[i]` belongs to row `indices[i]`, and `indices` is a vector.
// If an input gets nothing else, users see IndexedSlices.
void give_rows(Scope *s, const Backward *b, int input, Tensor *values, Tensor *indices);

// Adds a gradient that is zero but for a part, at the cost of that part. `op` is applied to the total so far followed
// by `rest`, may overwrite the total, and returns the new one.
void give_part(Scope *s, const Backward *b, int input, const OpDef *op, const Attr *attrs, Tensor *const *rest,
               int n_rest);

// Adds `op(grad[0], rest...)`, which may overwrite `grad[0]`: the rule must not read that again.
void give_updated(Scope *s, const Backward *b, int input, const OpDef *op, const Attr *attrs, Tensor *const *rest,
                  int n_rest);
